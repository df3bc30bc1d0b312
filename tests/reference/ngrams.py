"""N-gram counts, with every order in one dictionary."""

from collections import Counter
from collections.abc import Iterable, Sequence

UNK, BOS, EOS = "<unk>", "<s>", "</s>"

Ngram = tuple[str, ...]


def raw_counts(sentences: Iterable[Sequence[str]], order: int) -> Counter[Ngram]:
    """How often each n-gram of up to `order` tokens occurs in sentences wrapped in markers."""
    counts: Counter[Ngram] = Counter()
    for sentence in sentences:
        tokens = (BOS, *sentence, EOS)
        for n in range(1, order + 1):
            counts.update(tokens[start : start + n] for start in range(len(tokens) - n + 1))
    return counts


def adjusted_counts(raw: Counter[Ngram], order: int) -> Counter[Ngram]:
    """Kneser-Ney's counts: how many different tokens precede each n-gram.

    The top order and n-grams that start with `<s>` keep their raw counts. `<s>` itself is never
    predicted, so it has no entry.
    """
    adjusted = Counter(ngram[1:] for ngram in raw if len(ngram) > 1)
    for ngram, count in raw.items():
        if len(ngram) == order or ngram[0] == BOS:
            adjusted[ngram] = count
    del adjusted[(BOS,)]
    return adjusted
