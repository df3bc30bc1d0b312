"""Changing an index's folder, so that a kill at any moment leaves the earlier index whole.

Files are never changed in place. New ones get new names, and count only once the manifest, which
is replaced in one step, lists them. Until then a second manifest lists them for a later run.
"""

import fcntl
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeAlias

from nextgram import _core
from nextgram.errors import FileError, FormatError, InputError, NextgramError
from nextgram.files import file_errors, open_output
from nextgram.index.manifest import (
    DATA_FILE,
    MANIFEST,
    IndexFiles,
    Manifest,
    entry_of,
    map_file,
)

UNFINISHED = "unfinished.json"

_PARTIAL_FILE = re.compile(rf"\.({DATA_FILE.pattern}|{MANIFEST}|{UNFINISHED})\.\w+\.partial")
_FINDER_FILE = ".DS_Store"

Write: TypeAlias = Callable[[Any], object]
# Sends a file's bytes to the function that it is given.
Content: TypeAlias = Callable[[Write], None]


class IndexWriter:
    """Adds shards to `base`, or makes a new index. Get one from `writing`."""

    def __init__(self, folder: str, base: IndexFiles | None) -> None:
        self.folder = folder
        self.base = base
        self._continue_from(base)

    def unfinished(self, settings: dict[str, Any]) -> tuple[IndexFiles | None, int]:
        """What a stopped run with these settings left, and how much of its input that holds."""
        with suppress(NextgramError):
            manifest = Manifest.read(self._path(UNFINISHED))
            state = manifest.unfinished or {}
            if state.get("base") == self._base_checksum and state.get("settings") == settings:
                return IndexFiles(self.folder, manifest), state["done"]
        self.discard_unfinished()
        return None, 0

    def resume(self, unfinished: IndexFiles) -> None:
        self._continue_from(unfinished)

    def discard_unfinished(self) -> None:
        self._continue_from(self.base)
        with suppress(FileNotFoundError):
            os.unlink(self._path(UNFINISHED))
        self.remove_unlisted()

    def add_shard(self, content: Content) -> _core.Shard:
        name = self._write("shard", content)
        shard = map_file(_core.Shard, self._path(name))
        self._shards.append(entry_of(shard, name))
        return shard

    def checkpoint(
        self, separator: int, catalog: Content, settings: dict[str, Any], done: int
    ) -> None:
        state = {"base": self._base_checksum, "settings": settings, "done": done}
        self._publish(UNFINISHED, separator, catalog, state)
        self.remove_unlisted()

    def commit(self, separator: int, catalog: Content) -> IndexFiles:
        manifest = self._publish(MANIFEST, separator, catalog, None)
        self.discard_unfinished()
        return IndexFiles(self.folder, manifest)

    def remove_unlisted(self) -> None:
        listed: set[str] = set()
        for name in (MANIFEST, UNFINISHED):
            if os.path.exists(self._path(name)):
                try:
                    listed |= Manifest.read(self._path(name)).names
                except FormatError:
                    return  # any file may be one of its
        for name in os.listdir(self.folder):
            if _PARTIAL_FILE.fullmatch(name) or (DATA_FILE.fullmatch(name) and name not in listed):
                os.unlink(self._path(name))

    @property
    def _base_checksum(self) -> str | None:
        return self.base.manifest.checksum if self.base else None

    def _continue_from(self, files: IndexFiles | None) -> None:
        self._shards = list(files.manifest.shards) if files else []

    def _path(self, name: str) -> str:
        return os.path.join(self.folder, name)

    def _write(self, kind: str, content: Content) -> str:
        matches = map(DATA_FILE.fullmatch, os.listdir(self.folder))
        numbers = [int(match[1]) for match in matches if match and match[2] == kind]
        name = f"{max(numbers, default=-1) + 1:05}.{kind}"
        with open_output(self._path(name)) as file:
            content(file.write)
        return name

    def _publish(
        self, name: str, separator: int, catalog: Content, state: dict[str, Any] | None
    ) -> Manifest:
        catalog_name = self._write("catalog", catalog)
        entry = entry_of(map_file(_core.Catalog, self._path(catalog_name)), catalog_name)
        manifest = Manifest(separator, entry, tuple(self._shards), state)
        self._sync()  # after a power cut too, a manifest lists only files that exist
        manifest.write(self._path(name))
        self._sync()
        return manifest

    def _sync(self) -> None:
        with _opened(self.folder) as descriptor:
            os.fsync(descriptor)


@contextmanager
def writing(folder: str, *, append: bool) -> Iterator[IndexWriter]:
    """The right to change an index. A failure keeps only what a later run can resume from."""
    with file_errors("write the index", folder):
        is_new = not append and not os.path.lexists(folder)
        if is_new:
            os.mkdir(folder)
        elif not append:
            _refuse_other_content(folder)
        with _opened(folder) as descriptor:
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise FileError(f"another build is writing {folder}; wait for it to end") from None
            writer = IndexWriter(folder, IndexFiles.open(folder) if append else None)
            try:
                yield writer
            except BaseException:
                with suppress(OSError):
                    writer.remove_unlisted()
                    if is_new:
                        os.rmdir(folder)
                raise
            finally:
                fcntl.flock(descriptor, fcntl.LOCK_UN)  # a forked child may share the descriptor


@contextmanager
def _opened(folder: str) -> Iterator[int]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _refuse_other_content(folder: str) -> None:
    if not os.path.isdir(folder):
        raise InputError(f"{folder} is a file, and an index is a folder; choose another name")
    names = [
        name
        for name in os.listdir(folder)
        if name != _FINDER_FILE and not _PARTIAL_FILE.fullmatch(name)
    ]
    data = {name for name in names if _is_data_file(os.path.join(folder, name))}
    others = set(names) - data - ({MANIFEST, UNFINISHED} if data else set())
    if others:
        raise InputError(
            f"{folder} holds something other than an index ({min(others)}); "
            "choose an empty or a new folder"
        )


def _is_data_file(path: str) -> bool:
    if not DATA_FILE.fullmatch(os.path.basename(path)) or not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        return _core.MAGIC.startswith(file.read(len(_core.MAGIC)))
