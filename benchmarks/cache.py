"""The folder that keeps corpora and the peers' programs between runs."""

import os
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(os.environ.get("NEXTGRAM_BENCH_CACHE", "~/.cache/nextgram-bench")).expanduser()


def cached(name: str, fill: Callable[[Path], object]) -> Path:
    """Return the cache's folder `name`, first calling `fill` on an empty one if it is missing.

    The folder appears only when it is complete, so an interrupted run leaves nothing half made.
    """
    folder = ROOT.resolve() / name
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".partial-", dir=folder.parent) as scratch:
            partial = Path(scratch, name)
            partial.mkdir()
            fill(partial)
            if not folder.exists():  # another run may have finished first
                partial.rename(folder)
    return folder
