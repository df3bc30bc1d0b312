"""Debian packages, as sources of text and as the peers' build dependencies."""

import os
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory


@contextmanager
def unpacked(*packages: str) -> Iterator[Path]:
    """Download packages and unpack them into a temporary root, without installing them."""
    _refresh_lists(packages)
    with TemporaryDirectory() as scratch:
        subprocess.run(["apt-get", "download", "-qq", *packages], cwd=scratch, check=True)
        root = Path(scratch, "root")
        for archive in Path(scratch).glob("*.deb"):
            subprocess.run(["dpkg-deb", "-x", archive, root], check=True)
        yield root


def require(*packages: str) -> None:
    """Install the packages that are missing or, without the right to, name the command."""
    missing = [package for package in packages if not _is_installed(package)]
    if not missing:
        return
    _refresh_lists(missing)
    command = ["apt-get", "install", "-y", "--no-install-recommends", *missing]
    if os.geteuid() != 0:
        raise RuntimeError(f"The benchmarks need more packages. Run: sudo {' '.join(command)}")
    subprocess.run(command, check=True)


def _is_installed(package: str) -> bool:
    query = ["dpkg-query", "--show", "--showformat=${db:Status-Status}", package]
    return (
        shutil.which("dpkg-query") is not None
        and subprocess.run(query, capture_output=True, check=False).stdout == b"installed"
    )


def _refresh_lists(packages: Sequence[str]) -> None:
    """Bring apt's lists up to date if we may: stale ones name versions that are gone."""
    if not shutil.which("apt-get"):
        raise RuntimeError(f"This benchmark needs Debian, for {', '.join(packages)}.")
    if os.geteuid() == 0:
        subprocess.run(["apt-get", "update", "-qq"], check=True)
