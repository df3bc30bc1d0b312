"""The interface that every engine shares."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias

from nextgram import _core
from nextgram.model.evaluation import Evaluation, perplexity_of
from nextgram.progress import running
from nextgram.text.corpus import CorpusLike, Text, read_blocks
from nextgram.text.token_stream import empty_corpus_error
from nextgram.text.tokenizer import Tokenizer

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import ArrayLike, NDArray

# An engine written in Python maps (ids, offsets) to (log10_probs, ngram_lengths or None), both
# aligned with the ids. Sequence i is ids[offsets[i]:offsets[i + 1]]. Its first id is context only,
# and is <s> or, without it, -1; the results at that position are ignored.
ScoreFunction: TypeAlias = Callable[
    ["NDArray[np.int32]", "NDArray[np.int64]"], "tuple[ArrayLike, ArrayLike | None]"
]


class LanguageModel(_core.TextScorer):
    """Gives P(next token | context). Scores are log10.

    A text is a `str`, a sequence of tokens or a sequence of ids, and is scored from a fresh state.
    `score`, `score_batch`, `score_tokens` and `encode` are inherited from the C++ core, so that no
    Python frame stands in their way.

    An engine passes its vocabulary, tokenizer and scorer here, and overrides `start` and `advance`.
    """

    def __init__(
        self, vocab: _core.Vocabulary, tokenizer: Tokenizer, scorer: "_core.Scorer | ScoreFunction"
    ) -> None:
        super().__init__(vocab, tokenizer.engine, scorer)
        self._vocab = vocab
        self._tokenizer = tokenizer
        self._scorer = scorer  # the core only borrows a function

    @property
    def vocab(self) -> _core.Vocabulary:
        """The tokens by id, with `<unk>`, `<s>` and `</s>` first."""
        return self._vocab

    @property
    def tokenizer(self) -> Tokenizer:
        return self._tokenizer

    def start(self, bos: bool = True) -> Any:
        """The state at the start of a sentence, or with no context if `bos` is false."""
        raise NotImplementedError

    def advance(self, state: Any, token: str | int) -> tuple[float, Any]:
        """The log10 probability of one token or id after `state`, and the state that follows."""
        raise NotImplementedError

    def perplexity(self, text: Text) -> float:
        """The perplexity of one text, with its `</s>`. For a corpus, use `evaluate`."""
        scores = self.score_tokens(text)
        return perplexity_of(scores.total, len(scores))

    def evaluate(self, corpus: CorpusLike, *, threads: int | None = None) -> Evaluation:
        """Score a whole corpus, in constant memory. Blank texts are skipped."""
        totals = _core.Totals()
        with running(threads) as job:
            if isinstance(corpus, _core.Encoded):
                self._add_totals(corpus, totals, job)
            else:
                for block in read_blocks(corpus, job.progress):
                    self._add_totals(block.texts, totals, job)
        if totals.texts == 0:
            raise empty_corpus_error(corpus)
        return Evaluation.of(totals)
