"""Indexing a corpus of texts."""

import os
from collections.abc import Iterator
from copy import copy
from functools import partial

from nextgram import _core
from nextgram.errors import InputError
from nextgram.files import STANDARD_STREAM
from nextgram.index import sources
from nextgram.index.documents import stored_details
from nextgram.index.limits import Limits
from nextgram.index.manifest import IndexFiles
from nextgram.index.words import lexicon_of, usual_separator
from nextgram.index.writer import Content, IndexWriter
from nextgram.progress import Job
from nextgram.text.corpus import Corpus, CorpusLike, paths_of
from nextgram.text.lines import Block
from nextgram.text.token_stream import empty_corpus_error
from nextgram.text.tokenizer import Tokenizer

_END_OF_TEXT = 2  # the id of </s>


class _InputChanged(Exception):
    """The corpus does not begin with what a stopped build has indexed."""


def index_texts(
    writer: IndexWriter,
    corpus: CorpusLike,
    tokenizer: Tokenizer,
    with_fields: bool,
    limits: Limits,
    job: Job,
) -> IndexFiles:
    corpus = _without_files_in(writer.folder, corpus)
    try:
        return _TextBuild(writer, tokenizer, with_fields, limits, job).run(corpus)
    except _InputChanged:
        writer.discard_unfinished()
    if isinstance(corpus, Iterator) or STANDARD_STREAM in paths_of(corpus):
        raise InputError(
            f"the unfinished build in {writer.folder} was of other texts, and has been "
            "discarded; run this one again"
        )
    return _TextBuild(writer, tokenizer, with_fields, limits, job).run(corpus)


def _without_files_in(folder: str, corpus: CorpusLike) -> CorpusLike:
    """An index may stand inside the folder that it indexes."""
    if isinstance(corpus, Corpus):
        corpus, own = copy(corpus), os.path.realpath(folder)
        corpus.paths = [
            path for path in corpus.paths if os.path.dirname(os.path.realpath(path)) != own
        ]
    return corpus


class _TextBuild:
    """Tokenises a corpus and cuts it into shards.

    To resume, it reads the records that the finished shards hold only to compare their digests.
    """

    def __init__(
        self, writer: IndexWriter, tokenizer: Tokenizer, with_fields: bool, limits: Limits, job: Job
    ) -> None:
        self._writer, self._tokenizer, self._limits, self._job = writer, tokenizer, limits, job
        self._with_fields = with_fields
        self._stored_tokenizer = tokenizer.to_bytes()
        self._settings = {"tokenizer": _core.checksum(self._stored_tokenizer)}
        self._unfinished, self._done = writer.unfinished(self._settings)

        base = writer.base
        self._known = base.sources if base else []
        self._known_by_path = sources.by_path(self._known)
        self._added: list[sources.Source] = []
        self._first_id = base.record_count if base else 0
        self._read = 0
        self._pending = _core.PendingShard()
        self._separator, self._words = _words_of(self._unfinished or base, tokenizer)

    def run(self, corpus: CorpusLike) -> IndexFiles:
        blocks = sources.read(corpus, self._added, self._first_id, self._with_fields, self._job)
        for block in blocks:
            self._add(block)
        if self._unfinished:
            raise _InputChanged
        if not self._pending.has_documents:
            raise _InputChanged if self._done else empty_corpus_error(corpus)
        try:
            sources.refuse_known(self._added, self._known)
        except InputError:
            self._writer.discard_unfinished()
            raise
        self._write_shard()
        return self._writer.commit(self._separator, self._catalog())

    def _add(self, block: Block) -> None:
        metadata = stored_details(block, self._added[-1].records + 1, self._with_fields)
        at, size = 0, len(block.texts)
        self._refuse_if_known(block)
        if self._unfinished:
            at = self._note(block, metadata, 0, min(size, self._done - self._read))
            if self._read < self._done:
                return
            if [*self._known, *self._added] != self._unfinished.sources:
                raise _InputChanged
            self._writer.resume(self._unfinished)
            self._unfinished = None

        records = self._words.read(block.texts, self._tokenizer.engine, self._job)
        while at < size:
            taken = self._pending.fill(records, metadata, at, self._limits.symbols, self._memory())
            at = self._note(block, metadata, at, taken)
            if at < size:
                if not self._pending.has_documents:
                    raise self._limits.exceeded_by(block.where(at))
                self._write_shard()
                self._writer.checkpoint(
                    self._separator, self._catalog(), self._settings, self._read
                )

    def _refuse_if_known(self, block: Block) -> None:
        """Refuse a file that starts with all that the index has from the same path."""
        source = self._added[-1]
        known = self._known_by_path.get(os.path.realpath(source.name)) if source.name else None
        if not known or not 0 < (rest := known.records - source.records) <= len(block.texts):
            return
        if _core.digest_texts(source.digest, block.texts, 0, rest) == known.digest:
            self._writer.discard_unfinished()
            raise InputError(
                f"{source.name} is in the index already; nothing was added. If the file has "
                "grown, add only its new part, or build the index again"
            )

    def _note(self, block: Block, metadata: list[bytes], begin: int, end: int) -> int:
        source = self._added[-1]
        source.digest = _core.digest_texts(source.digest, block.texts, begin, end)
        details = _core.Texts.of(filter(None, metadata[begin:end]))
        source.details_digest = _core.digest_texts(source.details_digest, details, 0, len(details))
        source.records += end - begin
        self._read += end - begin
        return end

    def _memory(self) -> int:
        growing = self._words.nbytes if isinstance(self._words, _core.GrowingLexicon) else 0
        return self._limits.memory_beside(growing)

    def _write_shard(self) -> None:
        self._writer.add_shard(lambda write: self._pending.write(write, self._job))

    def _catalog(self) -> Content:
        listed = sources.sources_to_bytes(
            [*self._known, *(source for source in self._added if source.records)]
        )
        words = self._words
        lexicon = words.snapshot() if isinstance(words, _core.GrowingLexicon) else words
        return partial(_core.write_catalog, lexicon, self._stored_tokenizer, listed)


def _words_of(
    earlier: IndexFiles | None, tokenizer: Tokenizer
) -> tuple[int, _core.Lexicon | _core.GrowingLexicon]:
    """The separator, and what gives tokens their symbols."""
    if earlier is None:
        if (pieces := tokenizer.pieces) is None:
            return _END_OF_TEXT, _core.GrowingLexicon(_core.Vocabulary([]), 0)
        separator = usual_separator(pieces)
        return separator, lexicon_of(pieces, range(len(pieces)), separator)
    lexicon = earlier.lexicon
    assert lexicon
    if lexicon.is_learned:
        # A stopped build may have learned words from beyond its last shard.
        in_use = max(shard.largest_symbol for shard in earlier.shards) + 1
        return _END_OF_TEXT, _core.GrowingLexicon(lexicon.vocab, in_use)
    return earlier.manifest.separator, lexicon
