"""What a check for contamination finds."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias, overload

from nextgram.index.documents import Origin
from nextgram.text.corpus import Text

Status: TypeAlias = Literal["contaminated", "short", "clean"]


@dataclass(frozen=True)
class Place(Origin):
    offset: int  # where the span starts in that document: in tokens or, if loose, in letters


@dataclass(frozen=True)
class Span:
    """Tokens [begin, end) of a text: a document holds them, and none holds them with one more."""

    begin: int
    end: int
    text: Text  # as it was typed
    documents: list[Place]  # the first in the corpus


@dataclass(frozen=True)
class TextOverlap:
    """What one text shares with the corpus."""

    text: Text
    tokens: int
    short: bool  # it has fewer than n tokens, so it was matched whole, as one n-gram
    ngrams: int
    ngrams_found: int
    spans: list[Span]  # the longest first
    covered: list[tuple[int, int]]  # the slices of `text` that the n-grams found cover
    # What it shares by its letters alone, wherever words and lines break, if that is more.
    loose: "TextOverlap | None" = None

    @property
    def share(self) -> float:
        """The share of its n-grams that stand within a document. NaN if it has no tokens."""
        return self.ngrams_found / self.ngrams if self.ngrams else math.nan

    @property
    def fullest(self) -> "TextOverlap":
        """`loose` if there is one, and otherwise this."""
        return self.loose or self

    @property
    def contaminated(self) -> bool:
        return self.fullest.ngrams_found > 0

    @property
    def status(self) -> Status:
        """A short text that was not found is "short": no test of n-grams can call it clean."""
        return "contaminated" if self.contaminated else "short" if self.short else "clean"


@dataclass(frozen=True, repr=False)
class Overlap(Sequence[TextOverlap]):
    """A `TextOverlap` for each text, in order."""

    n: int
    unit: str  # what n counts, such as "normalised words"
    texts: list[TextOverlap]

    @property
    def shares(self) -> list[float]:
        return [text.share for text in self.texts]

    def having(self, status: Status) -> list[int]:
        """The indexes of the texts with that status."""
        return [i for i, text in enumerate(self.texts) if text.status == status]

    def summary(self) -> str:
        return (
            f"{len(self.having('contaminated')):,} of {len(self):,} texts contaminated, "
            f"{len(self.having('clean')):,} clean, {len(self.having('short')):,} too short to "
            f"tell (n = {self.n:,} {self.unit})"
        )

    def __len__(self) -> int:
        return len(self.texts)

    @overload
    def __getitem__(self, index: int) -> TextOverlap: ...
    @overload
    def __getitem__(self, index: slice) -> list[TextOverlap]: ...
    def __getitem__(self, index: int | slice) -> TextOverlap | list[TextOverlap]:
        return self.texts[index]

    def __repr__(self) -> str:
        return f"<Overlap: {self.summary()}>"
