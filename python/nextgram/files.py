"""Reading and writing users' files: compression, standard streams, and atomic replacement."""

import io
import os
import select
import stat
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import IO, TYPE_CHECKING, Literal, TextIO, cast

from nextgram import _core
from nextgram.errors import (
    FileError,
    FormatError,
    InputError,
    InputTypeError,
    MissingFileError,
    NextgramError,
)
from nextgram.progress import Progress
from nextgram.write_behind import WriteBehind

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer, WriteableBuffer

StrPath = str | os.PathLike[str]
Compression = Literal["gz", "bz2", "xz", "zst"]

STANDARD_STREAM = "-"
COMPRESSIONS: tuple[Compression, ...] = ("gz", "bz2", "xz", "zst")
KENLM_MAGIC = b"mmap lm http://kheafield.com/code"

_FIRST_BYTES = b"\x1f\xfd\x28"  # of gzip, xz and Zstandard
_BZIP2_MARKS = (b"1AY&SY", b"\x17rE8P\x90")
# These are mapped as soon as they are written, and belong in the cache.
_MAPPED_FORMATS = _core.MAGIC, KENLM_MAGIC
# A stream that is silent for this long may be waiting for our answer.
_PAUSE_SECONDS = 0.005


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
        if name == STANDARD_STREAM:
            shown = "standard output" if action == "write" else "standard input"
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


def _bytes_of(stream: TextIO | None, name: str) -> IO[bytes]:
    if stream is None or stream.closed:
        raise FileError(f"{name} is closed; name a file in its place")
    return stream.buffer


@contextmanager
def open_raw(path: str) -> Iterator[io.BufferedReader]:
    """A file's stored bytes, or standard input for "-"."""
    if path == STANDARD_STREAM:
        yield cast(io.BufferedReader, _bytes_of(sys.stdin, "standard input"))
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


def _may_be_compressed(start: bytes) -> bool:
    """Most text cannot be, and is spared the import of xopen: a quarter of a short command."""
    if not start.startswith(b"BZh"):
        return start[:1] in _FIRST_BYTES
    # xopen looks at these letters alone. A digit and the mark of a block or of the end follow them.
    level, mark = start[3:4], start[4:10]
    return level in b"123456789" and any(known.startswith(mark) for known in _BZIP2_MARKS)


class Decompressed(io.RawIOBase):
    """A file's content, whatever its compression. Damage raises; it never ends the file early."""

    def __init__(self, raw: io.BufferedReader, name: str) -> None:
        self._raw = raw
        self._name = name
        self._stored_size = regular_size(raw)
        self._size_read = 0
        self._has_ended = False
        self._content = raw
        with file_errors("read", name):
            if _may_be_compressed(raw.peek() if hasattr(raw, "peek") else b""):
                from xopen import xopen

                self._content = cast(io.BufferedReader, xopen(raw, "rb", threads=0))

    @property
    def is_compressed(self) -> bool:
        return self._content is not self._raw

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

    def read_arrived(self, size: int) -> bytes:
        """`read`, but a pipe or a terminal gives what it has as soon as its writer pauses."""
        if self._stored_size is not None or self._raw.seekable():
            return self.read(size)
        data = bytearray()
        with self._damage_reported():
            while len(data) < size and not self._has_ended:
                if data and not self._more_arrives():
                    break
                part = self._content.read1(size - len(data))
                self._has_ended = not part  # a terminal says so only once
                data += part
        self._size_read += len(data)
        return bytes(data)

    def _more_arrives(self) -> bool:
        try:
            return bool(select.select([self._raw], [], [], _PAUSE_SECONDS)[0])
        except ValueError:  # it has no descriptor that can be watched
            return True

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
                yield cast(IO[bytes], _Compressing(compressed))
        else:
            yield file


class _Compressing(io.RawIOBase):
    """A pending Ctrl-C is raised here. A compressor would report it as a write to a closed file."""

    def __init__(self, compressor: IO[bytes]) -> None:
        self._compressor = compressor
        self._size = 0

    def writable(self) -> bool:
        return True

    def write(self, data: "ReadableBuffer", /) -> int:
        size = self._compressor.write(data)
        self._size += size
        return size

    def tell(self) -> int:
        return self._size


def refuse_overwriting(output: str, inputs: Iterable[str]) -> None:
    """Standard output counts too: a command that appends to its input would never end."""
    if (written := _regular_file(output, sys.stdout)) is None:
        return
    for path in inputs:
        if (read := _regular_file(path, sys.stdin)) and os.path.samestat(read, written):
            name = "standard output" if output == STANDARD_STREAM else output
            raise InputError(f"{name} is also an input; choose another name for the output")


def _regular_file(path: str, stream: IO[str] | None) -> os.stat_result | None:
    if path == STANDARD_STREAM and (stream is None or stream.closed):
        return None
    try:
        status = os.stat(stream.fileno() if stream and path == STANDARD_STREAM else path)
    except OSError:
        return None
    return status if stat.S_ISREG(status.st_mode) else None


@contextmanager
def _open_destination(path: str) -> Iterator[IO[bytes]]:
    if path == STANDARD_STREAM:
        yield _bytes_of(sys.stdout, "standard output")
        sys.stdout.buffer.flush()
    elif path.endswith(os.sep) or (os.path.exists(path) and not os.path.isfile(path)):
        with open(path, "wb") as device:
            yield device
    else:
        with replacing(os.path.realpath(path)) as file:
            yield file


@contextmanager
def replacing(path: str, durable: bool = True) -> Iterator[IO[bytes]]:
    """A rename leaves the old file whole until the end, and for whoever has it open."""
    from nextgram.leftovers import holding, partial_name

    folder, name = os.path.split(path)
    partial = os.path.join(folder, partial_name(name))
    try:
        with holding(partial, _create_file) as descriptor:
            with suppress(OSError):
                os.fchmod(descriptor, stat.S_IMODE(os.stat(path).st_mode))
            # A compressor may close what it is given, so it gets a second handle.
            with io.BufferedWriter(WriteBehind(descriptor, _MAPPED_FORMATS)) as handle:
                yield handle
            if durable:
                os.fsync(descriptor)
            os.replace(partial, path)
    except BaseException:
        with suppress(OSError):
            os.unlink(partial)
        raise


def _create_file(path: str) -> int:
    return os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666)


@contextmanager
def locked(folder: str, refusal: str) -> Iterator[None]:
    """Hold a folder against other processes. A killed one's lock goes with it."""
    import fcntl

    descriptor = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(refusal) from None
        except OSError:  # some cluster file systems have no locks
            pass
        try:
            yield
        finally:
            with suppress(OSError):
                fcntl.flock(descriptor, fcntl.LOCK_UN)  # a forked child may share the descriptor
    finally:
        os.close(descriptor)
