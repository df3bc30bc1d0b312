"""N-gram counts, kept for queries and for training."""

import io
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import IO, TYPE_CHECKING, Any

from nextgram import _core
from nextgram.errors import InputError, InputTypeError, check_integer, warn
from nextgram.files import StrPath, checked_path, format_suffix, open_output
from nextgram.ngram.draft import Draft, warn_of_lost_tokenizer
from nextgram.ngram.smoothing import Smoothing
from nextgram.progress import Job, running
from nextgram.text.corpus import CorpusLike, Text
from nextgram.text.token_stream import Tokenization, TokenOptions
from nextgram.text.tokenizer import Tokenizer

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray
    from typing_extensions import Unpack

    from nextgram.ngram.model import NgramModel

DEFAULT_ORDER = 5


def count(
    corpus: CorpusLike,
    order: int = DEFAULT_ORDER,
    *,
    threads: int | None = None,
    **options: "Unpack[TokenOptions]",
) -> "Counts":
    """Count every n-gram of up to `order` tokens, with each text between `<s>` and `</s>`.

    `options` choose the tokenizer and the vocabulary, as for `train`.
    """
    with running(threads) as job:
        return count_corpus(corpus, order, Tokenization(**options), job)


def count_corpus(corpus: CorpusLike, order: int, tokenization: Tokenization, job: Job) -> "Counts":
    order = check_integer("order", order, 1, _core.MAX_ORDER)
    table = _core.count(tokenization.read(corpus, job), order, job)
    return Counts(table, tokenization.tokenizer, is_whole=True)


def is_ngc(path: str) -> bool:
    """Whether counts saved under this name are written in nextgram's own format."""
    return format_suffix(path) == ".ngc"


class Counts:
    """How often each n-gram occurs, from `count` or `load_counts`. Immutable and thread-safe."""

    def __init__(self, table: _core.CountTable, tokenizer: Tokenizer, is_whole: bool) -> None:
        self._table = table
        self._tokenizer = tokenizer
        self._is_whole = is_whole  # whether it is known to need no mending

    @property
    def order(self) -> int:
        return len(self._table.sizes)

    @property
    def ngram_counts(self) -> tuple[int, ...]:
        """How many distinct n-grams of each order it holds, from 1-grams up."""
        return tuple(self._table.sizes)

    @property
    def tokens(self) -> int:
        """How many tokens were counted, with each text's `</s>`."""
        return self._table.tokens

    @property
    def vocab(self) -> _core.Vocabulary:
        return self._table.vocab

    @property
    def tokenizer(self) -> Tokenizer:
        return self._tokenizer

    def count(self, ngram: Text) -> int:
        """How often a text, or a sequence of tokens or ids, occurs. It may hold the markers."""
        return self._lookup.count(ngram)

    def count_batch(
        self, ngrams: Iterable[Text], threads: int | None = None
    ) -> "NDArray[np.int64]":
        """`count` for each of many n-grams."""
        return self._lookup.count_batch(ngrams, _core.Job(threads))

    def most_common(
        self, k: int | None = 10, order: int | None = None
    ) -> list[tuple[tuple[str, ...], int]]:
        """The `k` most frequent n-grams of one order, by default the highest, with their counts.

        Ties go by their tokens' ids. With `k=None`, it lists them all.
        """
        n = self._checked_order(order)
        size = self.ngram_counts[n - 1]
        k = size if k is None else min(check_integer("k", k, 0), size)
        return self._table.most_frequent(n, k, _core.Job(1))

    def merge(self, *others: "Counts", threads: int | None = None) -> "Counts":
        """The sum of these counts and others of the same order and tokenizer; also `a + b`."""
        with running(threads) as job:
            return merge_counts([self, *others], job)

    def __add__(self, other: "Counts") -> "Counts":
        return self.merge(other) if isinstance(other, Counts) else NotImplemented

    def train(self, order: int | None = None, **options: Any) -> "NgramModel":
        """The same as `ng.train(counts, order, **options)`."""
        from nextgram.ngram.training import train

        return train(self, order, **options)

    def save(
        self, path: StrPath, *, only_order: int | None = None, threads: int | None = None
    ) -> None:
        """Write the counts atomically: as .ngc if the name says so, else as `words TAB count`.

        A further .gz, .bz2, .xz or .zst compresses the file. `only_order` writes the text of one
        order, as Web 1T's files have it.
        """
        path = checked_path(path)
        with running(threads) as job, open_output(path, threads=job.threads) as file:
            self.write(file, path, job, only_order)

    def write(self, file: IO[bytes], path: str, job: Job, only_order: int | None = None) -> None:
        """Write the format that `path` names to an open file."""
        if not is_ngc(path):
            highest = self._checked_order(only_order)
            self._table.write_text(1 if only_order is None else highest, highest, file.write, job)
            warn_of_lost_tokenizer(self._tokenizer, "a text file of counts")
        elif only_order is None:
            self._table.write(self._tokenizer.to_bytes(), file.write, job)
        else:
            raise InputError("a .ngc file holds every order; only_order is for text files")

    def up_to(self, order: int | None) -> "Counts":
        """These counts without the n-grams that are longer than `order`."""
        order = self._checked_order(order)
        if order == self.order:
            return self
        return Counts(self._table.truncated(order), self._tokenizer, self._is_whole)

    def _for_training(self, order: int | None, job: Job) -> "Counts":
        """The orders up to `order`, with whatever a file left out filled in from all orders."""
        order = self._checked_order(order)
        whole = self if self._is_whole else Counts(self._mended(job), self._tokenizer, True)
        return whole.up_to(order)

    def _estimate(self, smoothing: Smoothing, job: Job) -> Draft:
        """Requires counts that came from `_for_training` or straight from a corpus."""
        return Draft(smoothing.estimate(self._table, job), self._tokenizer, smoothing.name)

    def _mended(self, job: Job) -> _core.CountTable:
        table, raised = self._table.mended(job)
        if raised:
            warn(
                f"{raised:,} counts were missing, or lower than the longer n-grams imply, and were "
                "raised to that; if the shorter n-grams have files of their own, load those too"
            )
        if table.has_cutoffs:
            warn(
                "the counts lack some n-grams, as after a cut-off; their occurrences are trained "
                "as pruned n-grams that were seen once each"
            )
        return table

    def _checked_order(self, order: int | None) -> int:
        order = self.order if order is None else check_integer("order", order, 1)
        if order > self.order:
            raise InputError(f"these counts go up to order {self.order}, not {order}")
        return order

    @cached_property
    def _lookup(self) -> _core.CountLookup:
        return _core.CountLookup(self._table, self._tokenizer.engine, _core.Job(None))

    def __reduce__(self) -> tuple[Callable[..., "Counts"], tuple[Any, ...]]:
        image = io.BytesIO()
        self._table.write(self._tokenizer.to_bytes(), image.write, _core.Job(1))
        return _from_bytes, (image.getvalue(),)

    def __repr__(self) -> str:
        return (
            f"<Counts: order {self.order}, {self.tokens:,} tokens, "
            f"{sum(self.ngram_counts):,} n-grams>"
        )


def merge_counts(parts: list[Counts], job: Job) -> Counts:
    first = parts[0]
    for part in parts:
        if not isinstance(part, Counts):
            raise InputTypeError(f"counts merge with other Counts, not a {type(part).__name__}")
        if part.order != first.order:
            raise InputError(
                f"counts of orders {first.order} and {part.order} cannot be merged; count with one "
                "order or, for text files with one order each, pass them all to load_counts"
            )
        if part.tokenizer != first.tokenizer:
            raise InputError(
                f"counts with different tokenizers ({first.tokenizer} and {part.tokenizer}) "
                "cannot be merged; count with one"
            )
    if len(parts) == 1:
        return first
    table = _core.merge_counts([part._table for part in parts], job)
    return Counts(table, first.tokenizer, all(part._is_whole for part in parts))


def read_ngc(readinto: Callable[[Any], int], job: _core.Job) -> Counts:
    table, tokenizer = _core.CountTable.read(readinto, job)
    return Counts(table, Tokenizer.from_bytes(tokenizer), is_whole=False)


def _from_bytes(image: bytes) -> Counts:
    return read_ngc(io.BytesIO(image).readinto, _core.Job(1))
