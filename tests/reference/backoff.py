"""What an ARPA file means, and a plain reader and writer for it."""

import re
from collections.abc import Sequence

from .ngrams import BOS, EOS, UNK, Ngram

Table = dict[Ngram, tuple[float, float]]
"""Each n-gram's log10 probability and log10 back-off."""

MISSING_UNK_LOG10_PROB = -100.0


def score_word(table: Table, context: Ngram, word: str) -> tuple[float, int]:
    """A word's log10 probability, and the length of the longest n-gram that matched."""
    ngram = (*context, word)
    if ngram in table:
        return table[ngram][0], len(ngram)
    if not context:
        return MISSING_UNK_LOG10_PROB, 1
    log10_prob, length = score_word(table, context[1:], word)
    return log10_prob + (table[context][1] if context in table else 0.0), length


def score_tokens(
    table: Table, order: int, tokens: Sequence[str], bos: bool = True, eos: bool = True
) -> list[tuple[float, int]]:
    """`score_word` for each token and then `</s>`, with unknown tokens read as `<unk>`."""
    words = [BOS] * bos + [token if (token,) in table else UNK for token in tokens] + [EOS] * eos
    return [
        score_word(table, tuple(words[max(0, at - order + 1) : at]), words[at])
        for at in range(bos, len(words))
    ]


def read_arpa(text: str) -> Table:
    """The table in a well-formed ARPA text. A back-off that is left out is 0."""
    table: Table = {}
    sections = re.findall(r"^\\(\d+)-grams:\n(.*?)(?=^\\)", text, re.MULTILINE | re.DOTALL)
    for digits, body in sections:
        n = int(digits)
        for line in filter(None, body.split("\n")):
            prob, *fields = re.findall(r"[^ \t]+", line)
            table[tuple(fields[:n])] = (float(prob), float(fields[n]) if fields[n:] else 0.0)
    return table


def write_arpa(table: Table, order: int) -> str:
    """A table as ARPA text, with each order's n-grams in the table's sequence."""
    sections = {n: [ngram for ngram in table if len(ngram) == n] for n in range(1, order + 1)}
    lines = ["\\data\\", *(f"ngram {n}={len(ngrams)}" for n, ngrams in sections.items())]
    for n, ngrams in sections.items():
        lines += ["", f"\\{n}-grams:"]
        for ngram in ngrams:
            prob, backoff = table[ngram]
            lines.append(f"{prob}\t{' '.join(ngram)}" + (f"\t{backoff}" if n < order else ""))
    return "\n".join([*lines, "", "\\end\\", ""])
