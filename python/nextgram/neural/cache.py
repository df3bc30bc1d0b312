"""What the layers remember of a sequence, so that one more token costs one more row."""

from __future__ import annotations

import numpy as np

from nextgram._core import scratch
from nextgram.neural.batch import Floats


class Cache:
    """The rows that each layer stored for the first `past` tokens, with room up to `length`.

    Stored rows never change, so a continuation shares its parent's buffers. Only when a second one
    branches from the same point are they copied.
    """

    def __init__(self) -> None:
        self.past = self.length = 0
        self._buffers: dict[str, Floats] = {}
        self._writers: dict[int, object] = {}  # who claimed the buffers from each row on

    def continued(self, tokens: int) -> Cache:
        """The cache for a pass over this many more tokens."""
        child, claim = Cache(), object()
        child.past, child.length = self.length, self.length + tokens
        if self._writers.setdefault(self.length, claim) is claim:
            child._buffers, child._writers = self._buffers, self._writers
        else:
            child._buffers = {name: child._copy(rows) for name, rows in self._buffers.items()}
        return child

    def extend(self, name: str, rows: Floats) -> Floats:
        """Stores the new tokens' rows and returns those of all tokens."""
        buffer = self._buffers.get(name, rows[:0])
        if len(buffer) < self.length:
            buffer = self._buffers[name] = self._copy(buffer)
        buffer[self.past : self.length] = rows
        return buffer[: self.length]

    def latest(self, name: str, width: int) -> Floats:
        """The row of the last token before the new ones, or zeros."""
        return self._buffers[name][self.past - 1] if self.past else np.zeros(width, np.float32)

    def _copy(self, buffer: Floats) -> Floats:
        roomier = scratch(self.length + self.length // 2 + 8, buffer.shape[1])
        roomier[: self.past] = buffer[: self.past]
        return roomier
