"""The files that an index's documents came from."""

import json
import os
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass

from nextgram.errors import FormatError, InputError
from nextgram.files import STANDARD_STREAM, input_name
from nextgram.progress import Job
from nextgram.text.corpus import Corpus, CorpusLike, as_corpus, paths_of, read_blocks
from nextgram.text.lines import Block


@dataclass
class Source:
    name: str | None  # None for texts that came from an iterable
    first: int  # the id of its first record
    has_lines: bool  # whether it is plain text with a document on each line
    records: int = 0
    digest: int = 0  # of its texts, or of an array of ids, which lists no records
    details_digest: int = 0


def read(
    corpus: CorpusLike, sources: list[Source], first_id: int, with_fields: bool, job: Job
) -> Iterator[Block]:
    """A corpus's blocks. Before the first of each file, that file is appended to `sources`."""
    _refuse_repeated_paths(paths_of(corpus))
    corpus = as_corpus(corpus)
    by_line = isinstance(corpus, Corpus) and corpus.unit == "line"
    for block in read_blocks(corpus, job.progress, with_fields):
        if not sources or block.source != sources[-1].name:
            sources.append(Source(block.source, first_id, by_line and block.records is None))
        yield block
        first_id += len(block.texts)


def sources_to_bytes(sources: Sequence[Source]) -> bytes:
    return json.dumps([astuple(source) for source in sources]).encode()


def sources_from_bytes(stored: bytes) -> list[Source]:
    try:
        return [Source(*fields) for fields in json.loads(stored)]
    except (ValueError, TypeError) as error:
        raise FormatError(f"its list of sources cannot be read: {error}") from error


def locate(sources: Sequence[Source], document: int) -> tuple[str | None, int | None]:
    """A document's file, and the number of its record there, from 1."""
    index = bisect_right(sources, document, key=lambda source: source.first) - 1
    if (
        index < 0
        or (source := sources[index]).name is None
        or document >= source.first + source.records
    ):
        return None, None
    return source.name, document - source.first + 1


def stretches(sources: Sequence[Source], records: int) -> Iterator[tuple[bool, int]]:
    """All records, as (has_lines, how many): each file of lines, and what lies between them."""
    done = 0
    for source in sources:
        if source.has_lines:
            yield False, source.first - done
            yield True, source.records
            done = source.first + source.records
    yield False, records - done


def _refuse_repeated_paths(paths: Sequence[str]) -> None:
    seen: set[str] = set()
    for path in paths:
        real = path if path == STANDARD_STREAM else os.path.realpath(path)
        if real in seen:
            raise InputError(f"{path} is given twice, which would count its text twice")
        seen.add(real)


def by_path(sources: Sequence[Source]) -> dict[str, Source]:
    named = (s for s in sources if s.name not in (None, input_name(STANDARD_STREAM)) and s.records)
    return {os.path.realpath(source.name or ""): source for source in named}


def refuse_known(added: Sequence[Source], known: Sequence[Source]) -> None:
    """Refuse files that the index has already under any name.

    Files that are one document each may repeat, as licences do, unless all of them are known.
    """
    names = {(source.records, source.digest): source.name for source in known if source.name}
    repeats = [s for s in added if s.name and (s.records, s.digest) in names]
    for source in repeats:
        if source.records > 1 or len(repeats) == len(added):
            earlier = names[source.records, source.digest]
            alias = "" if earlier == source.name else f", as {earlier}"
            raise InputError(f"{source.name} is in the index already{alias}; nothing was added")
