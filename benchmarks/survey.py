"""Time the public calls and commands on tiny, usual and larger inputs of many kinds of text.

    python -m benchmarks.survey [--calls REGEX] [--kinds REGEX]

A line gives the CPU time for the tiny input, the cost per item at the two other sizes, the growth
of that cost, its ratio to the same call on prose, and how many times as fast it is as KenLM's
`score`. It ends with what stands out. Everything runs on one core, and commands run in this
process, so start-up is not counted. All of it takes about five minutes.
"""

import argparse
import os
import pickle
import re
import shutil
import time
import warnings
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout, suppress
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import kenlm
import nextgram as ng
from nextgram.cli import command

from . import corpora
from .measure import Figure

SIZES = (100, 100_000, 1_000_000)  # tokens
TOKENS_PER_QUERY = 1000
MOST_GROWTH, MOST_OVER_PROSE, LEAST_OVER_KENLM = 2, 3, 2
NEGLIGIBLE_SECONDS = 0.01
PEER, RIVALS = "KenLM's score", ("score", "score_batch")

Costs = dict[str, tuple[float, int]]  # seconds and items, by call


def in_lines(lines: list[str], words: int) -> list[str]:
    tokens = " ".join(lines).split()
    return [" ".join(tokens[at : at + words]) for at in range(0, len(tokens), words)]


def in_chinese(lines: list[str]) -> list[str]:
    """Each word becomes two of 3,000 Han characters, so the statistics stay those of a language."""

    @cache
    def spell(word: str) -> str:
        code = int.from_bytes(word.encode(), "big")
        return chr(0x4E00 + code % 2999) + chr(0x4E00 + code % 2971)

    return ["".join(map(spell, line.split())) for line in lines]


def in_cyrillic(lines: list[str]) -> list[str]:
    letters = {ord("a") + i: ord("\u0430") + i for i in range(26)}
    letters |= {ord("A") + i: ord("\u0410") + i for i in range(26)}
    return [line.translate(letters) for line in lines]


@dataclass(frozen=True)
class Kind:
    reshape: Callable[[list[str]], list[str]] = list
    tokens_per_word: float = 1
    order: int = 5
    tokenizer: dict[str, Any] = field(default_factory=dict)


KINDS = {
    "prose": Kind(),
    "short lines": Kind(lambda lines: in_lines(lines, 1), 2),
    "one document": Kind(lambda lines: [" ".join(lines)]),
    "Chinese": Kind(in_chinese, 2, tokenizer={"tokenizer": "char"}),
    "Cyrillic": Kind(
        in_cyrillic, tokenizer={"tokenizer": "word", "lowercase": True, "normalize": "NFKC"}
    ),
    "bytes": Kind(tokens_per_word=4.5, tokenizer={"tokenizer": "byte"}),
    "order 2": Kind(order=2),
    "order 12": Kind(order=12),
}


class Case:
    """Training and held-out text of one kind and size, in the current folder, and their models."""

    def __init__(self, kind: Kind, size: int, corpus: corpora.Corpus) -> None:
        self.order, self.options = kind.order, kind.tokenizer
        for path in (corpus.train, corpus.test):
            lines, words = [], size / kind.tokens_per_word
            with path.open(encoding="utf-8") as file:
                while words > 0:
                    lines.append(next(file).strip())
                    words -= lines[-1].count(" ") + 2
            self.texts = kind.reshape(lines)
            Path(path.name).write_text("\n".join(self.texts) + "\n", encoding="utf-8")
        self.train(output="model.ngm")
        self.lm: Any = ng.load("model.ngm")
        self.encoded = self.lm.encode(self.texts)
        self.tokens = len(self.encoded.ids) + len(self.texts)
        self.ngrams = sum(self.lm.ngram_counts)
        self.queries = max(size // TOKENS_PER_QUERY, 1)
        self.probabilities = self.queries * len(self.lm.vocab)
        self.words = [self.lm.vocab[id] for id in self.encoded.ids.tolist()]
        pairs = zip(self.words[::7], self.words[1::7], strict=False)
        self.contexts = [list(pair) for pair in islice(pairs, self.queries)]

    def train(self, **options: Any) -> Any:
        return ng.train("train.txt", self.order, **self.options, **options)

    @cached_property
    def counts(self) -> Any:
        return ng.count("train.txt", self.order, **self.options)

    @cached_property
    def mixed(self) -> Any:
        return ng.mix([self.lm, ng.train("test.txt", 2, **self.options)])

    def decode(self) -> None:
        state, advance = self.lm.start(), self.lm.advance
        for word in self.words:
            _, state = advance(state, word)

    def sample(self, **options: Any) -> None:
        for seed in range(self.queries):
            self.lm.generate(max_tokens=10, seed=seed, **options)

    def run(self, line: str) -> None:
        flags = [f"--{k}" if v is True else f"--{k}={v}" for k, v in self.options.items()]
        line = line.format(order=self.order, tokenizer=" ".join(flags))
        if line.startswith("index build"):
            shutil.rmtree("index.ngi", ignore_errors=True)
        with open(os.devnull, "w") as sink, redirect_stdout(sink), redirect_stderr(sink):
            command.main(line.split(), standalone_mode=False)


# By the attribute of a case that counts their items. A call may read the files of those before it.
CALLS: dict[str, dict[str, Callable[[Case], object] | str]] = {
    "tokens": {
        "train": lambda c: c.train(),
        "train katz, pruned": lambda c: c.train(smoothing="katz", prune=[0, 1]),
        "train min_count": lambda c: c.train(min_count=2),
        "count": lambda c: c.counts,
        "split": lambda c: [list(part) for part in ng.split("train.txt")],
        "encode": lambda c: c.lm.encode(c.texts),
        "score": lambda c: list(map(c.lm.score, c.texts)),
        "score_batch": lambda c: c.lm.score_batch(c.texts),
        "score_batch ids": lambda c: c.lm.score_batch(c.encoded),
        "score_tokens": lambda c: [c.lm.score_tokens(text).surprisal for text in c.texts],
        "score_tokens_batch": lambda c: c.lm.score_tokens_batch(c.texts),
        "offsets": lambda c: [c.lm.score_tokens(text).offsets for text in c.texts],
        "score_words_batch": lambda c: c.lm.score_words_batch(c.texts),
        "perplexity": lambda c: list(map(c.lm.perplexity, c.texts)),
        "evaluate": lambda c: c.lm.evaluate("test.txt"),
        "advance": Case.decode,
        "mix": lambda c: c.mixed,
        "mix tune_on": lambda c: ng.mix([c.lm, c.mixed], tune_on="test.txt"),
        "mix score_batch": lambda c: c.mixed.score_batch(c.texts),
        "compare": lambda c: ng.compare({"lm": c.lm}, "test.txt"),
        "overlap": lambda c: ng.overlap(c.texts, "train.txt"),
        "$ train": "train train.txt --order {order} {tokenizer} -o copy.ngm",
        "$ eval": "eval model.ngm test.txt",
        "$ count": "count train.txt --order {order} {tokenizer} --top 10",
        "$ score": "score model.ngm test.txt",
        "$ score --json": "score model.ngm test.txt --json",
        "$ surprisal": "surprisal model.ngm test.txt -o words.csv",
        "$ filter": "filter model.ngm test.txt --max-percentile 50 -o kept.txt",
        "$ index build": "index build train.txt {tokenizer} -o index.ngi",
        "$ index overlap": "index overlap index.ngi test.txt --json",
        "$ overlap --html": "overlap test.txt train.txt --html overlap.html",
    },
    "ngrams": {
        "save": lambda c: c.lm.save("copy.ngm"),
        "load": lambda c: ng.load("model.ngm"),
        "save ARPA": lambda c: c.lm.save("model.arpa"),
        "load ARPA": lambda c: ng.load("model.arpa"),
        "save quantised": lambda c: c.lm.save("small.ngm", quantize=8),
        "save KenLM": lambda c: c.lm.save("model.bin", format="kenlm"),
        "prune": lambda c: c.lm.prune(max_ngrams=max(c.ngrams // 2, len(c.lm.vocab))),
        "mix merge": lambda c: c.mixed.merge(),
        "counts train": lambda c: c.counts.train(),
        "counts add": lambda c: c.counts + c.counts,
        "counts most_common": lambda c: c.counts.most_common(10),
        "counts save text": lambda c: c.counts.save("all.counts"),
        "counts load text": lambda c: ng.load_counts("all.counts"),
        "counts pickle": lambda c: pickle.loads(pickle.dumps(c.counts)),
        "$ verify": "verify model.ngm",
    },
    "probabilities": {
        "next_probs": lambda c: [c.lm.next_probs(pair)[0] for pair in c.contexts],
    },
    "queries": {
        "prob": lambda c: [c.lm.prob(pair[1], pair) for pair in c.contexts],
        "predict": lambda c: [c.lm.predict(pair) for pair in c.contexts],
        "generate": Case.sample,
        "generate top_p": lambda c: c.sample(top_p=0.9),
        "generate top_k": lambda c: c.sample(top_k=40),
        "beam_search": lambda c: [c.lm.beam_search(pair) for pair in c.contexts],
        "mix predict": lambda c: [c.mixed.predict(pair) for pair in c.contexts],
        "counts count": lambda c: [c.counts.count(pair) for pair in c.contexts],
        "$ index next": "index next index.ngi the",
        "$ index search": "index search index.ngi the",
    },
}


def measure(case: Case, wanted: str) -> Costs:
    """The calls that the case allows: ARPA cannot hold a space, nor can one text be split."""
    costs = {}
    for items, calls in CALLS.items():
        for name in filter(re.compile(wanted).search, calls):
            call, start = calls[name], time.process_time()
            with suppress(ng.InputError, ng.FileError):
                case.run(call) if isinstance(call, str) else call(case)
                costs[name] = time.process_time() - start, getattr(case, items)
    if any(name in costs for name in RIVALS):
        with suppress(ng.InputError, OSError):  # its module is built for orders up to 6
            case.lm.save("peer.bin", format="kenlm")
            score = kenlm.Model("peer.bin").score
            texts = [" ".join(case.lm.tokenizer.split(text)) for text in case.texts]
            start = time.process_time()
            list(map(score, texts))
            costs[PEER] = time.process_time() - start, case.tokens
    return costs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", default="")
    parser.add_argument("--kinds", default="")
    arguments = parser.parse_args()
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    warnings.simplefilter("ignore", ng.NextgramWarning)
    corpus, on_prose = corpora.prepare("prose"), {}

    def costs_of(kind: Kind, size: int) -> Costs:
        with TemporaryDirectory() as folder:
            os.chdir(folder)
            return measure(Case(kind, size, corpus), arguments.calls)

    costs_of(KINDS["prose"], SIZES[0])  # imports everything
    print(f"{'':34}{'tiny':>10}{'usual':>10}{'larger':>10}{'growth':>8}{'/ prose':>8}{'KenLM':>7}")
    for kind in filter(re.compile(arguments.kinds).search, KINDS):
        tiny, usual, larger = (costs_of(KINDS[kind], size) for size in SIZES)
        for call in larger:
            before, after = (costs[call][0] / costs[call][1] for costs in (usual, larger))
            over_prose = after / on_prose.setdefault(call, after)
            seconds = larger[call][0]
            speed = larger[PEER][0] / seconds if call in RIVALS and PEER in larger else None
            flags = {
                "FIXED": tiny[call][0] > NEGLIGIBLE_SECONDS,
                "GROWS": seconds > NEGLIGIBLE_SECONDS and after / before > MOST_GROWTH,
                "SLOW": seconds > NEGLIGIBLE_SECONDS and over_prose > MOST_OVER_PROSE,
                "BEHIND": speed and speed < LEAST_OVER_KENLM,
            }
            figures = "".join(f"{Figure(s, 's')!s:>10}" for s in (tiny[call][0], before, after))
            line = f"{kind:14}{call:20}{figures}{after / before:8.1f}{over_prose:8.1f}"
            line += f"{speed:7.1f}" if speed else ""
            print(line, *filter(flags.get, flags), flush=True)


if __name__ == "__main__":
    main()
