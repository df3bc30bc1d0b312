"""Corpora: where texts come from."""

import codecs
import os
from collections.abc import Iterable, Iterator, Sequence, Sized
from typing import TypeAlias

from nextgram import _core
from nextgram.errors import InputError
from nextgram.files import StrPath, checked_path, format_suffix
from nextgram.progress import Progress
from nextgram.text.lines import Block, read_lines

Text: TypeAlias = str | bytes | Sequence[str] | Sequence[int]
CorpusLike: TypeAlias = "StrPath | Corpus | Iterable[Text]"

_RECORD_SUFFIXES = {".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".parquet"}
_BLOCK_SIZE = 1 << 20


class Corpus:
    """Text files, plain or compressed, with one text per line. "-" is standard input.

    `encoding` and `errors` are those of `open`.
    """

    def __init__(
        self, paths: StrPath | Iterable[StrPath], *, encoding: str = "utf-8", errors: str = "strict"
    ) -> None:
        many = [paths] if isinstance(paths, str | bytes | os.PathLike) else paths
        self.paths = [checked_path(path) for path in many]
        self.encoding = encoding
        self.errors = errors
        try:
            "".encode(encoding)
            codecs.lookup_error(errors)
        except LookupError as error:
            raise InputError(str(error)) from error
        for path in self.paths:
            if format_suffix(path) in _RECORD_SUFFIXES:
                raise InputError(f"{path} holds records, not lines of text; pass its text field")

    def blocks(self, progress: Progress) -> Iterator[Block]:
        for path in self.paths:
            yield from read_lines(path, self.encoding, self.errors, progress)

    def __repr__(self) -> str:
        return f"Corpus({self.paths!r})"


def as_corpus(corpus: CorpusLike) -> "Corpus | Iterable[Text]":
    """A path becomes a Corpus. Anything that is not a corpus is refused."""
    if isinstance(corpus, str | os.PathLike):
        return Corpus(corpus)
    if not isinstance(corpus, Corpus):
        _core.check_iterable_of_texts(corpus)
        if isinstance(corpus, list | tuple) and corpus and all(map(_is_path, corpus)):
            raise InputError("these are paths, not texts; to read the files, pass ng.Corpus(paths)")
    return corpus


def paths_of(corpus: CorpusLike) -> list[str]:
    corpus = as_corpus(corpus)
    return corpus.paths if isinstance(corpus, Corpus) else []


def read_blocks(corpus: CorpusLike, progress: Progress) -> Iterator[Block]:
    """Stream any corpus. Blank texts are kept."""
    corpus = as_corpus(corpus)
    return corpus.blocks(progress) if isinstance(corpus, Corpus) else _gather(corpus, progress)


def _is_path(text: object) -> bool:
    return isinstance(text, os.PathLike) or (isinstance(text, str) and os.path.isfile(text))


def _gather(texts: Iterable[Text], progress: Progress) -> Iterator[Block]:
    total = len(texts) if isinstance(texts, Sized) else None
    remaining = iter(texts)
    done = 0
    while block := _core.Texts.take(remaining, _BLOCK_SIZE):
        yield Block(block, None, done + 1)
        done += len(block)
        progress("reading", done, total, " texts")
