"""Scores by white-space word, whatever the model's tokens."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from nextgram import _core
from nextgram.results.result import Columns, Result, span_columns
from nextgram.text.word_ids import END

_WORDS = _core.WhiteSpaceTokenizer()


@dataclass(frozen=True, eq=False, repr=False)
class WordScores(Result):
    """A text's scores: one entry for each white-space word, then `</s>`.

    White space counts towards the word after it, so the entries add up to the text's score.

    Attributes:
        words: The words as typed, with their punctuation.
        offsets: Each word's (start, end) in a str; otherwise None.
        log10_probs: The sum over each word's tokens.
        oov: Whether any of them was scored as `<unk>`.
        ngram_lengths: The length of the n-gram that matched the first of them.
        token_counts: How many tokens each word has; 0 if the tokenizer discards it.
    """

    words: list[str]
    offsets: NDArray[np.int64] | None
    log10_probs: NDArray[np.float64]
    oov: NDArray[np.bool_]
    ngram_lengths: NDArray[np.int32]
    token_counts: NDArray[np.int64]

    @classmethod
    def of(cls, text: object, scores: _core.TokenScores) -> "WordScores":
        """Sum the scores of a text's tokens. In a text of tokens or ids, each is a word."""
        spans = scores.offsets
        if spans is None or not isinstance(text, str | bytes):
            ones = np.ones(len(scores), np.int64)
            return cls(
                scores.tokens, None, scores.log10_probs, scores.oov, scores.ngram_lengths, ones
            )
        has_end = len(scores) > 0 and scores.ids[-1] == END
        words, offsets = _words_of(text, has_end, len(scores) > 0)
        count = len(words)
        owners = np.minimum(offsets[:, 1].searchsorted(spans[:, 0], side="right"), count - 1)
        if has_end:
            owners[-1] = count - 1
        lengths = np.zeros(count, np.int32)
        lengths[owners[::-1]] = scores.ngram_lengths[::-1]
        return cls(
            words,
            offsets,
            np.bincount(owners, scores.log10_probs, count).astype(np.float64, copy=False),
            np.bincount(owners, scores.oov, count) > 0,
            lengths,
            np.bincount(owners, minlength=count),
        )

    @property
    def tokens(self) -> list[str]:
        """The same list as `words`."""
        return self.words

    @property
    def surprisal(self) -> NDArray[np.float64]:
        """Each word's surprisal, in bits."""
        return 0 - self.log10_probs * math.log2(10)

    @property
    def total(self) -> float:
        """The text's log10 probability."""
        return float(self.log10_probs.sum())

    def _columns(self) -> Columns:
        return {
            "word": self.words,
            "log10_prob": self.log10_probs,
            "surprisal": self.surprisal,
            "oov": self.oov,
            "ngram_length": self.ngram_lengths,
            "token_count": self.token_counts,
            **span_columns(self.offsets),
        }

    def __len__(self) -> int:
        return len(self.words)

    def __repr__(self) -> str:
        return f"<WordScores of {len(self)} words, log10 probability {self.total:.4f}>"


def _words_of(
    text: str | bytes, has_end: bool, has_tokens: bool
) -> tuple[list[str], NDArray[np.int64]]:
    words, spans = _WORDS.split(text), _WORDS.spans(text)
    if words[:1] == ["<s>"]:
        del words[0], spans[0]
    if has_end and words[-1:] != ["</s>"]:
        words.append("</s>")
        spans.append((len(text), len(text)))
    if has_tokens and not words:  # white space alone, which the model scored
        words, spans = [""], [(0, len(text))]
    return words, np.array(spans, np.int64).reshape(-1, 2)
