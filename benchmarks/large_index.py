"""Byte-level indexes of the kernel's source: python -m benchmarks.large_index 10M 100M 1B

Each is built by the command, in 2 GB, and then checked against a scan of its text.
"""

import mmap
import random
import resource
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import nextgram as ng

from . import corpora
from .measure import Figure, nextgram, peak_memory, size

MEMORY = "2G"
SAMPLES = 40


def build(text: Path, folder: Path) -> ng.Index:
    command = nextgram("index", "build", text, "-o", folder, "--tokenizer=byte", "--memory", MEMORY)
    start, before = time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    peak = peak_memory(command)
    wall = Figure(time.perf_counter() - start, "s")
    cpu = Figure(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before, "s")
    ix = ng.Index.open(folder)
    print(ix, f"in {ix.shard_count} shards")
    print(f"  time {wall}, CPU time {cpu} ({cpu.per(ix.token_count)}), peak memory {peak}")
    print(f"  disk {size(folder)} ({size(folder).per(ix.token_count)})")
    return ix


def scan(text: mmap.mmap, query: bytes) -> int:
    count, at = 0, -1
    while (at := text.find(query, at + 1)) >= 0:
        count += 1
    return count


def check(ix: ng.Index, path: Path) -> None:
    rng, model = random.Random(0), ix.model()
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as text:
        queries: list[bytes] = []
        while len(queries) < SAMPLES:
            at = rng.randrange(len(text))
            query = text[at : at + rng.choice([8, 12, 20, 40])]
            if b"\n" not in query and len(set(query)) > 2:
                queries.append(query)
        counts = [scan(text, query) for query in queries]
    assert ix.count_batch([list(query) for query in queries]).tolist() == counts
    assert [sum(ix.next_counts(list(query)).values()) for query in queries] == counts
    sums = np.array(
        [model.next_probs(model.tokens_of(query)).sum(dtype=float) for query in queries]
    )
    assert np.allclose(sums, 1, rtol=0, atol=1e-5)
    print(f"  {SAMPLES} counts, from {min(counts):,} to {max(counts):,}, equal a scan's")
    print(f"  their distributions sum to 1 within {abs(sums - 1).max():.1g}")


def main() -> None:
    for name in sys.argv[1:] or corpora.KERNEL_SIZES:
        text = corpora.kernel_bytes(name)
        with TemporaryDirectory() as scratch:
            check(build(text, Path(scratch, "kernel.ngi")), text)


if __name__ == "__main__":
    main()
