"""What a search asks for and finds."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import Any

from nextgram.errors import FormatError
from nextgram.index import sources
from nextgram.text.corpus import Text
from nextgram.text.lines import Block

# Values that JSON lacks, such as the dates of a Parquet file, are kept as text.
_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=str).encode


class AnyOf:
    """Alternative phrases, as an item of `all_of`: a document needs only one of them."""

    def __init__(self, *phrases: Text) -> None:
        self.phrases = phrases

    def __repr__(self) -> str:
        return f"AnyOf({', '.join(map(repr, self.phrases))})"


@dataclass(frozen=True)
class Origin:
    """Which document of a corpus something is in."""

    id: int  # its place in the corpus, from 0, blank texts included
    source: str | None  # its file
    line: int | None  # the line or row of that file where it starts
    metadata: dict[str, Any]  # the other fields of its record

    @property
    def where(self) -> str:
        """For people, as in "docs.jsonl:17"."""
        return f"document {self.id}" if self.source is None else f"{self.source}:{self.line}"


@dataclass(frozen=True)
class Document(Origin):
    ids: list[int]
    text: str | None  # its tokens put together again; None without a tokenizer


@dataclass(frozen=True)
class Hit(Origin):
    """A document that a search found."""

    length: int  # in tokens
    offsets: list[int]  # the tokens at which the phrases start
    snippet: str | list[int]  # around the first; ids if the index has no tokenizer


def stored_details(block: Block, source: sources.Source, with_fields: bool) -> list[bytes]:
    """What a shard keeps of each record: its line and its other fields, as JSON.

    There is nothing to keep for a record without fields whose line is its number in the file.
    `source` has the records before the block.
    """
    if source.has_lines or block.piece:
        return []
    fields = block.fields if with_fields else None
    usual = range(source.records + 1, source.records + 1 + len(block.texts))
    if block.source is None or (fields is None and block.numbers == usual):
        return []
    return [
        _encode([line, others]).encode(errors="backslashreplace")
        if others or line != record
        else b""
        for line, record, others in zip(block.numbers, usual, fields or repeat({}), strict=False)
    ]


def origin_of(id: int, files: Sequence[sources.Source], details: bytes) -> Origin:
    source, line = sources.locate(files, id)
    try:
        line, metadata = json.loads(details) if details else (line, {})
        return Origin(id, source, line, dict(metadata))
    except (ValueError, TypeError) as error:
        raise FormatError(
            f"document {id}'s metadata is damaged; `verify` names the file"
        ) from error
