"""Every smoother as its textbook recursion over counts, with no table of back-offs."""

from collections import Counter
from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import cache

from . import kneser_ney
from .ngrams import BOS, EOS, UNK, Ngram, adjusted_counts, raw_counts


def absolute_discount(counts: Iterable[int]) -> float:
    t = Counter(counts)
    return t[1] / (t[1] + 2 * t[2]) if t[1] and t[2] else 0.5


def good_turing_ratios(counts: Iterable[int]) -> dict[int, Fraction] | None:
    """Katz's d_r for the largest limit, up to 5, at which all are proper fractions."""
    t = Counter(counts)
    for limit in (5, 4, 3, 2):
        if all(t[r] for r in range(1, limit + 1)) and t[1] > (limit + 1) * t[limit + 1]:
            a = Fraction((limit + 1) * t[limit + 1], t[1])
            ratios = {
                r: (Fraction((r + 1) * t[r + 1], r * t[r]) - a) / (1 - a)
                for r in range(1, limit + 1)
            }
            if all(0 < ratio < 1 for ratio in ratios.values()):
                return ratios
    return None


class Model:
    """`prob(word, context)` for one smoother. A pruned count goes whole to backing off."""

    def __init__(
        self,
        sentences: Iterable[Sequence[str]],
        order: int,
        smoothing: str,
        prune: Sequence[int] = (),
        k: float = 1,
        discount: float | None = None,
        alpha: float = 0.4,
    ) -> None:
        self.order, self.smoothing = order, smoothing
        self.k, self.discount, self.alpha = k, discount, alpha
        raw = raw_counts(sentences, order)
        self.counts = adjusted_counts(raw, order) if "kneser-ney" in smoothing else raw.copy()
        del self.counts[(BOS,)]
        thresholds = [*prune, *[prune[-1] if prune else 0] * order]
        self.kept = {gram for gram in self.counts if raw[gram] > thresholds[len(gram) - 1]}
        self.kept |= {gram for gram in [(UNK,), (EOS,)] if raw[gram]}
        self.words = sorted({UNK, EOS} | {gram[0] for gram in self.kept if len(gram) == 1})
        self.after = cache(self._after)

    def prob(self, word: str, context: Sequence[str]) -> float:
        known = [t if t in self.words or t == BOS else UNK for t in (*context, word)]
        *before, last = known[-self.order :]
        return float(self.after(tuple(before))[last])

    def _after(self, context: Ngram) -> dict[str, float]:
        seen = {gram[-1]: count for gram, count in self.counts.items() if gram[:-1] == context}
        kept = {word: count for word, count in seen.items() if (*context, word) in self.kept}
        total, size = sum(seen.values()), len(self.words)
        pruned = total - sum(kept.values())
        shorter = (
            self.after(context[1:]) if context else dict.fromkeys(self.words, Fraction(1, size))
        )
        peers = [count for gram, count in self.counts.items() if len(gram) == len(context) + 1]

        if self.smoothing == "laplace":
            added = self.k + pruned / size
            return {w: (kept.get(w, 0) + added) / (total + self.k * size) for w in self.words}
        if self.smoothing == "stupid-backoff":
            unseen = shorter if context else dict.fromkeys(self.words, 1 / total)
            return {w: kept[w] / total if w in kept else self.alpha * unseen[w] for w in self.words}
        if context and not kept:
            return shorter
        if self.smoothing == "katz":
            return self._katz(kept, total, shorter, good_turing_ratios(peers))

        amounts = [0.0] * 4
        if self.smoothing == "witten-bell":
            total += len(seen)
        elif self.smoothing == "modified-kneser-ney":
            amounts = list(kneser_ney.discounts(peers))
        elif self.smoothing != "mle":
            amounts[1:] = [self.discount or absolute_discount(peers)] * 3
        own = {word: count - amounts[min(count, 3)] for word, count in kept.items()}
        freed = total - sum(own.values())
        return {w: (own.get(w, 0) + freed * shorter[w]) / total for w in self.words}

    def _katz(self, kept, total, shorter, ratios):
        if len(kept) == len(self.words):
            return {word: Fraction(count, sum(kept.values())) for word, count in kept.items()}
        own = {
            word: count * ratios.get(count, 1) if ratios else count - Fraction(1, 2)
            for word, count in kept.items()
        }
        total += sum(own.values()) == total
        left = 1 - Fraction(sum(own.values()), total)
        weight = left / sum(shorter[word] for word in self.words if word not in own)
        return {w: Fraction(own[w], total) if w in own else weight * shorter[w] for w in self.words}
