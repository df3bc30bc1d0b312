"""Byte-level models of the kernel's source: python -m benchmarks.large_model 10M 100M 1B

Each is counted and trained by the commands, in 1 GB, and then checked against a scan of its text.
"""

import mmap
import random
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import nextgram as ng

from . import corpora
from .large_index import scan
from .measure import nextgram, run, size, whole_cost

OPTIONS = "--tokenizer=byte", "--order=8", "--memory=1G"
SAMPLES = 40


def check(counts: ng.Counts, lm: ng.LanguageModel, path: Path) -> None:
    rng = random.Random(0)
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as text:
        queries: list[bytes] = []
        while len(queries) < SAMPLES:
            at = rng.randrange(len(text))
            query = text[at : at + rng.randint(5, counts.order)]
            if b"\n" not in query and query.isascii() and len(set(query)) > 2:
                queries.append(query)
        scanned = [scan(text, query) for query in queries]
    assert counts.count_batch(queries).tolist() == scanned
    sums = np.array([lm.next_probs(query, bos=False).sum(dtype=float) for query in queries])
    assert np.allclose(sums, 1, rtol=0, atol=1e-5)
    print(f"  {SAMPLES} counts, from {min(scanned):,} to {max(scanned):,}, equal a scan's")
    print(f"  their distributions sum to 1 within {abs(sums - 1).max():.1g}")


def main() -> None:
    for name in sys.argv[1:] or corpora.KERNEL_SIZES:
        text = corpora.kernel_bytes(name)
        with TemporaryDirectory() as scratch:
            model, counts = Path(scratch, "kernel.ngm"), Path(scratch, "kernel.ngc")
            cost = whole_cost(nextgram("train", text, *OPTIONS, "-o", model), Path(scratch))
            lm = ng.load(model, verify=False)
            print(f"{name}: {lm}\n  {cost}, model {size(model)}")
            run(nextgram("count", text, *OPTIONS, "-o", counts))
            check(ng.load_counts(counts), lm, text)


if __name__ == "__main__":
    main()
