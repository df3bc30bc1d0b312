"""Figures, and the ways to take them: time, size on disk and peak memory."""

import os
import resource
import subprocess
import sysconfig
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

from . import debian

ROUNDS = 5

_PREFIXES = {
    "s": [(1, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns")],
    "B": [(1e9, "GB"), (1e6, "MB"), (1e3, "kB"), (1, "B")],
}


@dataclass(frozen=True)
class Figure:
    """A cost, so less is better, with the result of the work that was measured.

    `unit` is "s" or "B", alone or per item as in "s/token"; any other is printed as it is.
    """

    value: float
    unit: str
    result: Any = None

    def per(self, count: int, item: str = "token") -> "Figure":
        return Figure(self.value / count, f"{self.unit}/{item}", self.result)

    def __add__(self, other: "Figure") -> "Figure":
        return Figure(self.value + other.value, self.unit)

    def __str__(self) -> str:
        base, slash, item = self.unit.partition("/")
        prefixes = _PREFIXES.get(base, [(1, base)])
        scale, name = next((pair for pair in prefixes if self.value >= pair[0]), prefixes[-1])
        return f"{rounded(self.value / scale)} {name}{slash}{item}".strip()


def rounded(value: float) -> str:
    """A number to three significant digits, or to a whole one if it is larger."""
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def timed(work: Callable[[], object], rounds: int = ROUNDS) -> Figure:
    """The best wall time of several rounds."""
    best = float("inf")
    for _ in range(rounds):
        result = None  # frees the last round's result outside the timed span
        start = time.perf_counter()
        result = work()
        best = min(best, time.perf_counter() - start)
    return Figure(best, "s", result)


def size(path: Path) -> Figure:
    """The size of a file, or of all the files in a folder."""
    files = path.rglob("*") if path.is_dir() else [path]
    return Figure(sum(file.stat().st_size for file in files if file.is_file()), "B")


def peak_memory(command: Sequence[object]) -> Figure:
    """The most memory that a command holds at once, mapped files included."""
    # A direct child would inherit this large process's peak; GNU time starts it from a small one.
    debian.require("time")
    with NamedTemporaryFile("r") as report:
        process = run(["time", "--format=%M", f"--output={report.name}", *command])
        return Figure(int(report.read()) * 1024, "B", process)


def whole_cost(command: Sequence[object], folder: Path) -> str:
    """The time and peak memory of one run, and the most that it keeps in `folder` at once."""
    start, cpu_before = time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    disk = Figure(0, "B")
    with ThreadPoolExecutor(1) as pool:
        peak = pool.submit(peak_memory, command)
        is_done = False
        while not is_done:
            is_done = bool(wait([peak], timeout=0.2).done)
            with suppress(FileNotFoundError):
                disk = max(disk, size(folder), key=lambda figure: figure.value)
    wall = Figure(time.perf_counter() - start, "s")
    cpu = Figure(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - cpu_before, "s")
    return f"time {wall}, CPU time {cpu}, peak memory {peak.result()}, peak disk {disk}"


def run(command: Sequence[object], stdin: Path | None = None) -> subprocess.CompletedProcess[bytes]:
    """Run a command to its end and capture its output. A failure shows its standard error."""
    words = [str(word) for word in command]
    with open(stdin or os.devnull, "rb") as source:
        process = subprocess.run(words, stdin=source, capture_output=True, check=False)
    if process.returncode:
        raise RuntimeError(f"{' '.join(words)} failed:\n{process.stderr.decode(errors='replace')}")
    return process


def nextgram(*arguments: object) -> list[object]:
    """A command line for the `nextgram` program of this environment."""
    return [Path(sysconfig.get_path("scripts"), "nextgram"), *arguments]
