"""Indexing an array of ids."""

import mmap
from bisect import bisect_right
from collections.abc import Iterator
from functools import partial
from typing import Any, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray

from nextgram import _core
from nextgram.errors import InputError, InputTypeError, check_integer
from nextgram.index.limits import Limits
from nextgram.index.manifest import IndexFiles
from nextgram.index.sources import Source, sources_to_bytes
from nextgram.index.words import lexicon_of
from nextgram.index.writer import IndexWriter, Write
from nextgram.progress import Job
from nextgram.text.tokenizer import Tokenizer

Ids: TypeAlias = NDArray[np.integer[Any]]

_CHUNK_BYTES = 1 << 22
_USUAL_SEPARATORS = {"uint16": 0xFFFF, "uint32": 0xFFFF_FFFF}


def is_id_array(corpus: object) -> bool:
    if isinstance(corpus, list | tuple):
        return bool(corpus) and isinstance(corpus[0], int | np.integer)
    return isinstance(corpus, np.ndarray) and corpus.dtype.kind in "iu"


def as_ids(ids: Any) -> Ids:
    if isinstance(ids, str | bytes) or not hasattr(ids, "__len__"):
        raise InputTypeError(
            f"expected an array of ids, not {type(ids).__name__}; open a file of ids with "
            "numpy.load(path, mmap_mode='r') or numpy.memmap(path, dtype, mode='r')"
        )
    array: Ids | None
    try:
        array = np.asanyarray(ids)
    except ValueError:
        array = None
    if array is not None and array.size == 0:
        raise InputError("the array of ids is empty")
    if array is None or array.ndim != 1 or array.dtype.kind not in "iu":
        raise InputTypeError(
            "expected a flat array of integers, with the separator between documents"
            + ("" if array is None else f", not one of {array.dtype} with shape {array.shape}")
        )
    return cast(Ids, array)


def index_ids(
    writer: IndexWriter,
    ids: Ids,
    separator: int | None,
    tokenizer: Tokenizer | None,
    limits: Limits,
    job: Job,
) -> IndexFiles:
    if separator is None:
        separator = _USUAL_SEPARATORS.get(ids.dtype.name, -1)
    separator = check_integer("separator", separator, -(1 << 62), (1 << 63) - 1)
    lexicon, stored = None, b""
    if tokenizer is not None:
        if (pieces := tokenizer.pieces) is None:
            raise InputError(f"{tokenizer!r} has no ids of its own; use Index.build on the text")
        lexicon, stored = lexicon_of(pieces, range(len(pieces)), separator), tokenizer.to_bytes()
    return _write_shards(writer, ids, separator, lexicon, stored, limits, job)


def add_ids(
    writer: IndexWriter, base: IndexFiles, ids: Ids, limits: Limits, job: Job
) -> IndexFiles:
    lexicon = base.lexicon
    if lexicon and lexicon.is_learned:
        raise InputTypeError("this index learns its ids from its texts, so it takes only texts")
    tokenizer = base.from_catalog(lambda catalog: catalog.tokenizer)
    return _write_shards(writer, ids, base.manifest.separator, lexicon, tokenizer, limits, job)


def _write_shards(
    writer: IndexWriter,
    ids: Ids,
    separator: int,
    lexicon: _core.Lexicon | None,
    tokenizer: bytes,
    limits: Limits,
    job: Job,
) -> IndexFiles:
    if ids.dtype.kind == "u" and ids.itemsize == 8:
        ids = ids.view(ids.dtype.str.replace("u", "i"))
    # A separator at either end only opens the first document or closes the last.
    ids = ids[int(ids[0] == separator) : len(ids) - int(ids[-1] == separator)]
    largest, digest = _survey(ids, separator, job)
    if lexicon and largest > lexicon.largest_symbol:
        raise InputError(
            "the array holds an id that the tokenizer does not have; "
            f"if it stands between documents, it must be the separator, which is {separator}"
        )
    known, first = (writer.base.sources, writer.base.record_count) if writer.base else ([], 0)
    if isinstance(ids, np.memmap) and any(source.digest == digest for source in known):
        raise InputError(f"{ids.filename} is in the index already; nothing was added")
    listed = sources_to_bytes([*known, Source(None, first, has_lines=False, digest=digest)])
    catalog = partial(_core.write_catalog, lexicon, tokenizer, listed)

    settings = {"separator": separator, "ids": digest}
    unfinished, done = writer.unfinished(settings)
    if unfinished:
        writer.resume(unfinished)
    for begin, end in list(_plan(ids, done, separator, largest, limits)):
        writer.add_shard(partial(_write_shard, ids[begin:end], separator, largest, job))
        if end < len(ids):
            writer.checkpoint(separator, catalog, settings, end + 1)
    return writer.commit(separator, catalog)


def _write_shard(ids: Ids, separator: int, largest: int, job: Job, write: Write) -> None:
    """The file of one shard, which depends on nothing but the arguments."""
    text = _core.ShardText(len(ids) + 2, largest)
    for begin, chunk in _chunks(ids):
        text.copy_ids(chunk, separator, 1 + begin)
    text.write(write, job)


def _survey(ids: Ids, separator: int, job: Job) -> tuple[int, int]:
    """The largest symbol, and a checksum."""
    largest, checksums, has_tokens = 0, [], False
    for begin, chunk in _chunks(ids):
        symbol, checksum = _core.survey_ids(chunk, separator)
        largest = max(largest, symbol)
        checksums.append(checksum)
        has_tokens = has_tokens or bool((chunk != separator).any())
        job.progress("reading", begin, len(ids), " tokens")
    if not has_tokens:
        raise InputError(f"the array of ids holds nothing but the separator, {separator}")
    return largest, _core.checksum(repr((ids.itemsize, checksums)).encode())


def _plan(
    ids: Ids, begin: int, separator: int, largest: int, limits: Limits
) -> Iterator[tuple[int, int]]:
    """Each shard's ids. The one separator between two shards belongs to neither."""

    def memory_for(tokens: int) -> int:
        return _core.memory_to_write(tokens + 2, largest)

    fitting = bisect_right(range(len(ids) + 1), limits.memory, key=memory_for) - 1
    wanted = max(min(fitting, limits.symbols - 2), 0)
    while begin <= len(ids):
        end = len(ids)
        if end - begin > wanted:
            # At the last separator that fits or, without one, the first that does not.
            end = begin + wanted - _find(ids[begin : begin + wanted + 1][::-1], separator)
            if end < begin:
                end = begin + _find(ids[begin:], separator)
        if memory_for(end - begin) > limits.memory:
            raise limits.exceeded_by(f"the document of {end - begin:,} ids at position {begin:,}")
        yield begin, end
        begin = end + 1


def _find(ids: Ids, separator: int) -> int:
    """The position of the first separator, or the length."""
    for begin, chunk in _chunks(ids):
        if (found := chunk == separator).any():
            return begin + int(found.argmax())
    return len(ids)


def _chunks(ids: Ids) -> Iterator[tuple[int, Ids]]:
    """Contiguous pieces in the machine's byte order, with their positions."""
    step = _CHUNK_BYTES // ids.itemsize
    for begin in range(0, len(ids), step):
        yield begin, np.require(ids[begin : begin + step], ids.dtype.newbyteorder("="), ["C", "A"])
        _release_pages(ids)


def _release_pages(ids: Ids) -> None:
    """What has been read of a mapped file would otherwise count as the build's memory."""
    owner: object = ids
    while isinstance(owner, np.ndarray):
        owner = owner.base
    if isinstance(owner, mmap.mmap) and isinstance(ids, np.memmap) and ids.mode != "c":
        owner.madvise(mmap.MADV_DONTNEED)
