"""Reading JSON Lines, and files that hold one JSON array of records."""

import codecs
import json
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain
from operator import attrgetter
from typing import Any

import msgspec

from nextgram.errors import InputError
from nextgram.text.decoding import remedy
from nextgram.text.lines import Chunks
from nextgram.text.records import Problem, Records, set_problems_aside, text_in

_SURROGATE = re.compile("[\ud800-\udfff]")
_SURROGATE_BUT_NO_BYTE = re.compile("[\ud800-\udc7f\udd00-\udfff]")
_OPENS_ARRAY = re.compile(rb"\s*\[\s*\{")
_ARRAY_BLOCK = 4096


def read_json_lines(chunks: Chunks, name: str, field: str, errors: str) -> Iterator[Records]:
    """Blank lines are not records."""
    # The other fields are checked, but never built.
    shape = msgspec.defstruct("Record", [("text", str)], rename={"text": field}, gc=False)
    decode = msgspec.json.Decoder(shape).decode
    chunks = iter(chunks)
    for first, chunk in chunks:
        if first == 1 and _OPENS_ARRAY.match(chunk):
            whole = b"".join(chain([chunk], (rest for _, rest in chunks)))
            yield from _read_array(whole, name, field, errors)
            return
        lines = chunk.split(b"\n")
        if not lines[-1]:
            lines.pop()
        numbers: Sequence[int] = range(first, first + len(lines))
        try:
            texts = list(map(attrgetter("text"), map(decode, lines)))
            problems = {}
        except (ValueError, RecursionError):
            lines = [line.removeprefix(codecs.BOM_UTF8) for line in lines]  # from joined files
            numbers = [number for number, line in zip(numbers, lines, strict=True) if line.strip()]
            lines = [line for line in lines if line.strip()]
            texts = [_text_of_line(line, decode, field, errors) for line in lines]
            problems = set_problems_aside(texts)
        if lines:
            yield Records(name, field, numbers, texts, problems, lines, partial(_parse_all, lines))


def _parse(line: bytes) -> Any:
    # Unlike msgspec, this takes the NaN and the lone surrogates that Python's own writer emits.
    return json.loads(line.decode(errors="surrogateescape"))


def _parse_all(lines: list[bytes]) -> list[dict[str, Any]]:
    return list(map(_parse, lines))


def _text_of_line(line: bytes, decode: Callable[[bytes], Any], field: str, errors: str) -> Any:
    try:
        return decode(line).text
    except (ValueError, RecursionError):
        pass
    try:
        return _text_of_record(_parse(line), field, errors)
    except json.JSONDecodeError as error:
        cause = f"{error.msg}: column {error.colno}"
    except (ValueError, RecursionError) as error:
        cause = str(error)
    return Problem(f"the line is not one whole JSON record ({cause})", is_broken=True)


def _text_of_record(record: object, field: str, errors: str) -> Any:
    if not isinstance(record, dict):
        found = "null" if record is None else type(record).__name__
        return Problem(f"a record must be a JSON object, not {found}", is_broken=True)
    text = text_in(record, field)
    pattern = _SURROGATE_BUT_NO_BYTE if errors == "surrogateescape" else _SURROGATE
    if not isinstance(text, str) or not (lone := pattern.search(text)):
        return text
    if errors == "strict":
        cause = f"\\u{ord(lone[0]):04x} is half of a character. {remedy('utf-8')}"
        return Problem(cause, is_broken=True)
    return pattern.sub("" if errors == "ignore" else "\ufffd", text)


def _read_array(content: bytes, name: str, field: str, errors: str) -> Iterator[Records]:
    try:
        records = _parse(content)
    except json.JSONDecodeError as error:
        raise InputError(f"{name}, line {error.lineno}: invalid JSON ({error.msg})") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name}: invalid JSON ({error})") from error
    for start in range(0, len(records), _ARRAY_BLOCK):
        block = records[start : start + _ARRAY_BLOCK]
        texts = [_text_of_record(record, field, errors) for record in block]
        numbers = range(start + 1, start + 1 + len(block))
        lines = [json.dumps(record).encode() for record in block]
        problems = set_problems_aside(texts)
        yield Records(name, field, numbers, texts, problems, lines, block.copy, "record")
