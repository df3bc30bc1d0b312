"""Writing rows for a spreadsheet or a program."""

import codecs
import csv
import io
import json
import math
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import IO, Any

from nextgram.files.names import STANDARD_STREAM, format_suffix

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?")
_ROWS_AT_ONCE = 1 << 16


def write_rows(
    file: IO[bytes], path: str, columns: list[str], rows: Iterable[dict[str, Any]], as_json: bool
) -> None:
    """Write the format that `path` names: TSV, JSON Lines, or otherwise CSV."""
    suffix = format_suffix(path)
    if as_json or suffix in (".jsonl", ".ndjson", ".json"):
        file.writelines(f"{_json(row)}\n".encode() for row in rows)
        return
    for index, text in enumerate(_table(columns, iter(rows), "\t" if suffix == ".tsv" else ",")):
        # Without the mark, Excel takes a file for the local code page.
        if index == 0 and path != STANDARD_STREAM and not text.isascii():
            file.write(codecs.BOM_UTF8)
        file.write(text.encode(errors="backslashreplace"))


def as_cell(value: object) -> object:
    """What a spreadsheet would run as a formula gets an apostrophe, which makes it text."""
    if isinstance(value, str):
        is_formula = value.startswith(_FORMULA_STARTS) or value.lstrip().startswith("=")
        return f"'{value}" if is_formula and not _NUMBER.fullmatch(value) else value
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return value


def _table(columns: list[str], rows: Iterator[dict[str, Any]], delimiter: str) -> Iterator[str]:
    lines = ([as_cell(row.get(name)) for name in columns] for row in rows)
    batch = [list(map(as_cell, columns)), *islice(lines, _ROWS_AT_ONCE)]
    while batch:
        text = io.StringIO()
        csv.writer(text, delimiter=delimiter).writerows(batch)
        yield text.getvalue()
        batch = list(islice(lines, _ROWS_AT_ONCE))


def _json(row: dict[str, Any]) -> str:
    """JSON has no infinity, so it becomes null."""
    finite = {
        name: None if isinstance(value, float) and not math.isfinite(value) else value
        for name, value in row.items()
    }
    return json.dumps(finite, default=str)
