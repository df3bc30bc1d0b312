"""Interpolated modified Kneser-Ney (Chen and Goodman 1998), with lmplz's conventions."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from fractions import Fraction

from .backoff import Table
from .ngrams import BOS, EOS, UNK, Ngram, adjusted_counts, raw_counts

FALLBACK_DISCOUNTS = (0.0, 0.5, 1.0, 1.5)


def discounts(counts: Iterable[int]) -> tuple[float, ...]:
    """What one order takes off adjusted counts of 0, 1, 2, and 3 or more."""
    t = Counter(counts)
    if not (t[1] and t[2] and t[3]):
        return FALLBACK_DISCOUNTS
    y = Fraction(t[1], t[1] + 2 * t[2])
    amounts = {k: k - (k + 1) * y * t[k + 1] / t[k] for k in (1, 2, 3)}
    if not all(0 < amount <= k for k, amount in amounts.items()):
        return FALLBACK_DISCOUNTS
    return (0.0, *map(float, amounts.values()))


def estimate(sentences: Iterable[Sequence[str]], order: int, prune: Sequence[int] = ()) -> Table:
    """Estimate a model. A literal `<unk>` is counted like any other word.

    `prune` drops n-grams whose raw count is at most their order's threshold, but never a marker's
    unigram. Thresholds must not fall as the order rises, and the last one repeats.
    """
    raw = raw_counts(sentences, order)
    adjusted = adjusted_counts(raw, order)
    thresholds = [*prune, *[prune[-1] if prune else 0] * order]
    kept = {ngram for ngram in adjusted if raw[ngram] > thresholds[len(ngram) - 1]}
    kept |= {(UNK,), (EOS,)}

    amounts = {
        n: discounts(count for ngram, count in adjusted.items() if len(ngram) == n)
        for n in range(1, order + 1)
    }

    def discounted(ngram: Ngram) -> float:
        count = adjusted[ngram]
        return count - amounts[len(ngram)][min(count, 3)] if ngram in kept else 0.0

    total: Counter[Ngram] = Counter()
    freed: defaultdict[Ngram, float] = defaultdict(float)
    for ngram, count in adjusted.items():
        total[ngram[:-1]] += count
        freed[ngram[:-1]] += count - discounted(ngram)
    gamma = {context: freed[context] / total[context] for context in total}

    prob: dict[Ngram, float] = {(): 1 / sum(len(ngram) == 1 for ngram in kept)}
    for ngram in sorted(kept, key=len):
        context = ngram[:-1]
        prob[ngram] = discounted(ngram) / total[context] + gamma[context] * prob[ngram[1:]]
    del prob[()]
    prob[(BOS,)] = 1.0
    return {ngram: (_log10(prob[ngram]), _log10(gamma.get(ngram, 1))) for ngram in sorted(prob)}


def _log10(value: float) -> float:
    return math.log10(value) if value else -math.inf
