"""A model on its way to a file or to memory."""

import json
from typing import IO, NamedTuple

from nextgram import _core
from nextgram.errors import InputError, check_integer, warn
from nextgram.files import format_suffix
from nextgram.ngram.smoothing import check_exportable
from nextgram.progress import Job
from nextgram.text.tokenizer import Tokenizer


def is_arpa(path: str) -> bool:
    """Whether a model saved under this name is written as ARPA."""
    return format_suffix(path) in (".arpa", ".lm") or path == "-"


def check_quantize(bits: int | None, path: str) -> int | None:
    if bits is not None and is_arpa(path):
        raise InputError("ARPA has no quantised form; save as .ngm")
    return None if bits is None else check_integer("quantize", bits, 2, 16)


def warn_of_lost_tokenizer(tokenizer: Tokenizer, format_name: str) -> None:
    if tokenizer != Tokenizer():
        warn(
            f"{format_name} cannot record a tokenizer, so load this file with "
            f"{tokenizer.arguments()}, or with the options of the same names on the command line"
        )


class Draft(NamedTuple):
    """A model as plain arrays. It can be written in any format, but cannot score."""

    table: _core.BackoffTable
    tokenizer: Tokenizer
    smoothing: str | None  # None if it came from ARPA, which does not say

    def write(self, file: IO[bytes], path: str, job: Job, quantize: int | None = None) -> None:
        """Write the format that `path` names."""
        quantize = check_quantize(quantize, path)
        if is_arpa(path):
            check_exportable(self.smoothing, "ARPA")
            self.table.write_arpa(file.write, job)
            warn_of_lost_tokenizer(self.tokenizer, "ARPA")
        else:
            self.table.write_model(
                self._about(), self.tokenizer.to_bytes(), quantize, file.write, job
            )

    def build(self, job: Job) -> _core.ModelFile:
        return self.table.to_model(self._about(), self.tokenizer.to_bytes(), job)

    def _about(self) -> bytes:
        return json.dumps({"smoothing": self.smoothing}).encode()
