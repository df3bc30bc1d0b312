"""Sequences of ids, laid end to end without padding."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Ints = NDArray[np.int64]

NO_TARGET = -1


def offsets_of(lengths: Ints) -> Ints:
    """Where runs of these lengths start when laid end to end, then their total."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def positions_in(offsets: Ints) -> Ints:
    """Each item's place in its own run."""
    return np.arange(offsets[-1]) - np.repeat(offsets[:-1], np.diff(offsets))


def gather(offsets: Ints, chosen: Ints) -> tuple[Ints, Ints]:
    """Where the items of the chosen runs are, and their offsets once laid end to end."""
    lengths = offsets[chosen + 1] - offsets[chosen]
    gathered = offsets_of(lengths)
    return np.repeat(offsets[chosen], lengths) + positions_in(gathered), gathered


def even_ranges(offsets: Ints, parts: int) -> list[tuple[int, int]]:
    """Up to `parts` ranges of runs, none empty, that hold about as many items each."""
    middles = (offsets[:-1] + offsets[1:]) / 2
    cuts = np.searchsorted(middles, np.arange(1, parts) * (offsets[-1] / parts))
    return list(pairwise(sorted({0, *cuts.tolist(), len(middles)})))


@dataclass(frozen=True)
class Batch:
    """Sequence i is `ids[offsets[i]:offsets[i + 1]]`. Every layer has one row for each id."""

    ids: Ints
    offsets: Ints
    targets: Ints
    """For each row, the class that it should predict, or NO_TARGET."""

    @classmethod
    def of(cls, sequences: Sequence[Sequence[int] | Ints]) -> Batch:
        """These sequences, with nothing to predict."""
        ids = np.concatenate([np.asarray(sequence, np.int64) for sequence in sequences])
        lengths = np.array([len(sequence) for sequence in sequences])
        return cls(ids, offsets_of(lengths), np.full(len(ids), NO_TARGET))

    def subset(self, chosen: Ints) -> Batch:
        """The chosen sequences."""
        rows, offsets = gather(self.offsets, chosen)
        return Batch(self.ids[rows], offsets, self.targets[rows])

    @property
    def target_rows(self) -> Ints:
        return np.flatnonzero(self.targets != NO_TARGET)
