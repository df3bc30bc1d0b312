"""Reading and writing users' files: compression, standard streams, and atomic replacement."""

import io
import os
import stat
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import IO, TYPE_CHECKING, Literal, cast

from nextgram.errors import (
    FileError,
    FormatError,
    InputError,
    InputTypeError,
    MissingFileError,
    NextgramError,
)
from nextgram.progress import Progress

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

StrPath = str | os.PathLike[str]
Compression = Literal["gz", "bz2", "xz", "zst"]

STANDARD_STREAM = "-"
COMPRESSIONS: tuple[Compression, ...] = ("gz", "bz2", "xz", "zst")


def checked_path(path: object) -> str:
    if not isinstance(path, str | bytes | os.PathLike):
        raise InputTypeError(f"expected a path, not {type(path).__name__}")
    text = os.fsdecode(path)
    if "\0" in text:
        raise InputError(f"{text[:60]!r} is not a path: it holds a NUL")
    return os.path.expanduser(text)


def input_name(path: str) -> str:
    """What a message calls this input."""
    return "standard input" if path == STANDARD_STREAM else path


def compression_of(path: str) -> Compression | None:
    return next((kind for kind in COMPRESSIONS if path.lower().endswith(f".{kind}")), None)


def format_suffix(path: str) -> str:
    """The suffix that tells a file's format: ".arpa" for "Model.ARPA.gz"."""
    plain = os.path.splitext(path)[0] if compression_of(path) else path
    return os.path.splitext(plain)[1].lower()


@contextmanager
def file_errors(action: str, name: str) -> Iterator[None]:
    """Turn the system's errors into ours, keeping `errno`."""
    try:
        yield
    except (NextgramError, BrokenPipeError):
        raise
    except OSError as error:
        kind = MissingFileError if isinstance(error, FileNotFoundError) else FileError
        shown = name if len(name) < 300 else name[:60] + "..."
        ours = kind(f"cannot {action} {shown}: {error.strerror or error}")
        ours.errno = error.errno
        raise ours from error


@contextmanager
def naming_file(name: str) -> Iterator[None]:
    """The engine reads bytes, so its errors get the file's name here."""
    try:
        yield
    except FormatError as error:
        separator = ", " if str(error).startswith("line ") else ": "
        raise FormatError(f"{name}{separator}{error}") from None


@contextmanager
def open_raw(path: str) -> Iterator[io.BufferedReader]:
    """A file's stored bytes, or standard input for "-"."""
    if path == STANDARD_STREAM:
        yield cast(io.BufferedReader, sys.stdin.buffer)
        return
    with file_errors("read", path):
        file = open(path, "rb")  # noqa: SIM115
    with file:
        # Without a name, xopen goes by content: browsers unpack a .gz and keep its suffix.
        file.raw.name = ""  # type: ignore[attr-defined]
        yield file


def regular_size(file: IO[bytes]) -> int | None:
    """The size of a regular file, and None for a pipe or anything else."""
    try:
        status = os.fstat(file.fileno())
    except io.UnsupportedOperation:
        return None
    return status.st_size if stat.S_ISREG(status.st_mode) else None


class Decompressed(io.RawIOBase):
    """A file's content, whatever its compression. Damage raises; it never ends the file early."""

    def __init__(self, raw: io.BufferedReader, name: str) -> None:
        from xopen import xopen

        self._raw = raw
        self._name = name
        self._stored_size = regular_size(raw)
        self._size_read = 0
        with file_errors("read", name):
            self._content = cast(io.BufferedReader, xopen(raw, "rb", threads=0))

    def report(self, stage: str, progress: Progress) -> None:
        done = self._size_read if self._stored_size is None else self._raw.tell()
        progress(stage, done, self._stored_size, "B")

    def reporting_reader(self, progress: Progress) -> "Callable[[WriteableBuffer], int]":
        """`readinto`, for the engine to call."""

        def readinto(buffer: "WriteableBuffer") -> int:
            self.report("reading", progress)
            return self.readinto(buffer)

        return readinto

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: "WriteableBuffer") -> int:
        with self._damage_reported():
            size = self._content.readinto(buffer)
        self._size_read += size
        return size

    def read(self, size: int = -1) -> bytes:
        with self._damage_reported():
            data = self._content.read(size)
        self._size_read += len(data)
        return data

    def peek(self) -> bytes:
        """Some of what will be read next."""
        with self._damage_reported():
            return self._content.peek(64)

    def starts_with(self, prefix: bytes) -> bool:
        return self.peek().startswith(prefix)

    @contextmanager
    def _damage_reported(self) -> Iterator[None]:
        try:
            with file_errors("read", self._name):
                yield
        except (NextgramError, MemoryError):
            raise
        except Exception as error:  # each decompressor has exceptions of its own
            raise FileError(f"{self._name} is truncated or damaged: {error}") from error


@contextmanager
def open_output(
    path: str, *, inputs: Iterable[str] = (), threads: int | None = None
) -> Iterator[IO[bytes]]:
    """Write a file that appears whole or not at all, compressed if its name says so.

    "-" is standard output. An output that is one of `inputs` is refused.
    """
    refuse_overwriting(path, inputs)
    with file_errors("write", path), _open_destination(path) as file:
        if compression := compression_of(path):
            from xopen import xopen

            with xopen(file, "wb", format=compression, threads=threads) as compressed:
                yield compressed
        else:
            yield file


def refuse_overwriting(output: str, inputs: Iterable[str]) -> None:
    if output == STANDARD_STREAM or not os.path.isfile(output):
        return
    for path in inputs:
        with suppress(OSError):
            status = os.fstat(sys.stdin.fileno()) if path == STANDARD_STREAM else os.stat(path)
            if os.path.samestat(status, os.stat(output)):
                raise InputError(f"{output} is also an input; choose another name for the output")


@contextmanager
def _open_destination(path: str) -> Iterator[IO[bytes]]:
    if path == STANDARD_STREAM:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    elif os.path.exists(path) and not os.path.isfile(path):
        with open(path, "wb") as device:
            yield device
    else:
        with _replacing(os.path.realpath(path)) as file:
            yield file


@contextmanager
def _replacing(path: str) -> Iterator[IO[bytes]]:
    """A rename leaves the old file whole until the end, and for whoever has it open."""
    folder, name = os.path.split(path)
    partial = os.path.join(folder, f".{name[:50]}.{os.urandom(4).hex()}.partial")
    try:
        with open(partial, "xb") as file:
            with suppress(OSError):
                os.fchmod(file.fileno(), stat.S_IMODE(os.stat(path).st_mode))
            # A compressor may close what it is given, so it gets a second handle.
            with open(file.fileno(), "wb", closefd=False) as handle:
                yield handle
            os.fsync(file.fileno())
        os.replace(partial, path)
    except BaseException:
        with suppress(OSError):
            os.unlink(partial)
        raise
