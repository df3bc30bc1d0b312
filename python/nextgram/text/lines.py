"""Text files, as blocks of whole lines."""

import codecs
from collections.abc import Iterator
from typing import NamedTuple

from nextgram import _core
from nextgram.errors import InputError
from nextgram.files import Decompressed, input_name, open_raw
from nextgram.progress import Progress

_FIRST_READ = 1 << 16
_LARGEST_READ = 1 << 21


class Block(NamedTuple):
    """Consecutive texts of a corpus."""

    texts: _core.Texts
    source: str | None  # a file's name, or None for an iterable
    first: int  # the number of the first line or text, from 1

    def where(self, index: int) -> str:
        """Where a message says that one of the texts is."""
        number = self.first + index
        return f"text {number}" if self.source is None else f"{self.source}, line {number}"


def read_lines(path: str, encoding: str, errors: str, progress: Progress) -> Iterator[Block]:
    name = input_name(path)
    decoder = codecs.getincrementaldecoder(encoding)(errors)
    line = 1
    unfinished: list[str] = []
    with open_raw(path) as raw:
        file = Decompressed(raw, name)
        size = _FIRST_READ
        data = file.read(size)
        _refuse_models(data, name)
        while True:
            try:
                text = decoder.decode(data, final=not data)
            except UnicodeError as error:
                raise _undecodable(error, name, line, encoding) from error
            if not data:
                break
            lines, newline, rest = text.rpartition("\n")
            if newline:
                texts = _core.Texts.lines("".join([*unfinished, lines, newline]))
                unfinished.clear()
                yield Block(texts, name, line)
                line += len(texts)
            unfinished.append(rest)
            file.report("reading", progress)
            size = min(4 * size, _LARGEST_READ)
            data = file.read(size)
    if last := "".join([*unfinished, text]):
        # Only in a file with no \n at all does \r end lines, as on old Macs.
        yield Block(_core.Texts.lines(last.replace("\r", "\n") if line == 1 else last), name, line)


def _refuse_models(start: bytes, name: str) -> None:
    is_arpa = start.split(maxsplit=2)[:2] == [b"\\data\\", b"ngram"]
    if is_arpa or start.startswith((_core.MAGIC, b"mmap lm http://kheafield.com/code")):
        raise InputError(f"{name} is a model, not a corpus; load it, or check the arguments' order")


def _undecodable(error: UnicodeError, name: str, line: int, encoding: str) -> InputError:
    if isinstance(error, UnicodeDecodeError):
        line += error.object[: error.start].decode(encoding, "replace").count("\n")
    return InputError(
        f"{name}, line {line}: the text is not valid {encoding}. Name its encoding, as in "
        "ng.Corpus(path, encoding='latin-1') or --encoding latin-1 (or utf-16), or pass over "
        "stray bytes with errors='replace' or --errors replace"
    )
