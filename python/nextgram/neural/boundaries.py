"""The probability of a word, under a tokenizer that marks where words begin.

After the tokens of " mark", GPT-2 may still go on to " marking". The word is over only once a token
that begins a word follows, so the chance of that belongs to this word and not to the next
(Pimentel and Meister 2024, "How to Compute the Probability of a Word").
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from nextgram import _core
from nextgram.neural.batch import Batch, Floats, Ints
from nextgram.neural.network import Network
from nextgram.neural.scoring import score_ids
from nextgram.neural.windows import BEGIN, END
from nextgram.text.tokenizer import Tokenizer

_SPACE_SIGNS = "Ġ▁"  # of byte-level BPE and of SentencePiece
_SMALLEST_SHARE = 1e-30


def space_sign(tokenizer: Tokenizer) -> str | None:
    """What a token starts with if it begins a word; None if the tokenizer has no such sign."""
    signs = [token[:1] for token in tokenizer.split("a b")[1:] if token[:1] in _SPACE_SIGNS]
    return signs[0] if signs else None


class CorrectedScorer:
    """Token scores whose sums over words are the words' log10 probabilities."""

    def __init__(self, network: Network, vocab: _core.Vocabulary, sign: str) -> None:
        self._network = network
        self._ends_a_word = np.array([token.startswith(sign) for token in vocab], np.float32)
        self._ends_a_word[END] = 1
        opening = Batch(np.array([BEGIN]), np.array([0, 1]), np.array([END]))
        log_prob, _, share = network.score(opening, 1, self._ends_a_word)[:, 0]
        # A first word has no sign, so it is one of the texts that start without one, or are empty.
        self._first_word_share = max(1 - share + np.exp(log_prob), _SMALLEST_SHARE)

    def __call__(self, ids: NDArray[np.int32], offsets: Ints) -> tuple[Floats, None]:
        # Without its </s>, a text's last word would not be known to be over.
        is_open = ids[offsets[1:] - 1] != END
        is_given = np.insert(np.ones(len(ids), bool), offsets[1:][is_open], False)
        ids = np.insert(ids, offsets[1:][is_open], END)
        offsets = offsets + np.concatenate([[0], np.cumsum(is_open)])
        scores = score_ids(self._network, ids, offsets, _core.engine_threads(), self._ends_a_word)

        is_boundary = self._ends_a_word[np.maximum(ids, BEGIN)] > 0
        shares = np.where(is_boundary, np.maximum(scores.marked_share, _SMALLEST_SHARE), 1)
        firsts = offsets[:-1] + 1
        shares[firsts[~is_boundary[firsts] | (ids[firsts] == END)]] = self._first_word_share
        moved = np.log10(shares)
        corrected = scores.log10_probs - moved
        corrected[:-1] += moved[1:]
        return corrected[is_given], None
