"""Figures for a byte-level index of `code`, which has no peer: python -m benchmarks.byte_index"""

from tempfile import TemporaryDirectory

import nextgram as ng

from . import corpora
from .measure import Figure, timed


def main() -> None:
    corpus = corpora.prepare("code")
    lines = corpus.test.read_text(encoding="utf-8").splitlines()
    queries = [line[:20] for line in lines[::20] if len(line) >= 20]
    documents = [" ".join(lines[at : at + 30]) for at in range(0, len(lines), 10_000)]
    with TemporaryDirectory() as folder:
        build = timed(lambda: ng.Index.build(corpus.train, folder, "byte"), rounds=1)
        ix = build.result
        ix.verify()
        print(ix)
        print("build", build, build.per(ix.token_count))
        print("size", Figure(ix.nbytes, "B").per(ix.token_count))
        print("count", timed(lambda: list(map(ix.count, queries))).per(len(queries), "query"))
        print("count_batch", timed(lambda: ix.count_batch(queries, 1)).per(len(queries), "query"))
        estimates = timed(lambda: list(map(ix.infinigram, documents)))
        print("infinigram", estimates.per(sum(map(len, estimates.result))))


if __name__ == "__main__":
    main()
