"""What relative-entropy pruning (Stolcke 1998) measures, by brute force over the vocabulary."""

import math

from .backoff import Table, score_word
from .ngrams import BOS, EOS, Ngram


def perplexity_rise(table: Table, ngram: Ngram) -> float:
    """The share by which perplexity rises in its context if this n-gram alone is dropped."""
    context = ngram[:-1]
    words = [gram[0] for gram in table if len(gram) == 1 and gram != (BOS,)]
    before = {word: 10 ** score_word(table, context, word)[0] for word in words}
    shorter = {word: 10 ** score_word(table, context[1:], word)[0] for word in words}
    backing_off = [w for w in words if w == ngram[-1] or (*context, w) not in table]
    weight = sum(before[w] for w in backing_off) / sum(shorter[w] for w in backing_off)
    divergence = sum(before[w] * math.log(before[w] / (weight * shorter[w])) for w in backing_off)
    chance = 10 ** sum(
        score_word(table, context[:i], EOS if word == BOS else word)[0]
        for i, word in enumerate(context)
    )
    return math.expm1(chance * divergence)


def worths(table: Table) -> dict[Ngram, float]:
    """For each n-gram above the first order, the largest rise of any n-gram that holds it."""
    worth = {ngram: perplexity_rise(table, ngram) for ngram in table if len(ngram) > 1}
    for ngram in sorted(worth, key=len, reverse=True):
        for part in (ngram[:-1], ngram[1:]):
            if part in worth:
                worth[part] = max(worth[part], worth[ngram])
    return worth
