"""From a corpus to counts on disk."""

import os
from copy import copy
from typing import NamedTuple

from nextgram import __version__, _core
from nextgram.errors import InputError
from nextgram.ngram.spilling.counts import SpilledCounts
from nextgram.ngram.spilling.sizes import bytes_per_position, choose_sizes
from nextgram.ngram.spilling.stages import Files, Stages
from nextgram.ngram.spilling.trie import merge_runs
from nextgram.progress import Job
from nextgram.resources import Resources
from nextgram.tasks import check_shared
from nextgram.text.corpus import Corpus, CorpusLike, as_corpus
from nextgram.text.decoding import Span
from nextgram.text.spans import cut_into_spans
from nextgram.text.token_stream import Encoding, Markers, Tokenization

_LARGEST_PART = 256 << 20  # bytes of text
_SMALLEST_PART = 1 << 16

Stretch = tuple[str, Span | None]


class _Allowance(NamedTuple):
    """What one task may spend on its words. It can go to another process."""

    resources: Resources
    room: int

    def check(self, needed: int) -> None:
        remedy = "train on fewer distinct words, as with a subword tokenizer"
        self.resources.require(needed, "the vocabulary", remedy, self.room)


def finish_counting(
    started: Encoding | _core.TokenStream, order: int, tokenization: Tokenization, job: Job
) -> SpilledCounts:
    """Go on with a corpus that turned out not to fit in memory."""
    stages = Stages(job)
    size = stages.here("encode", _spill_started, started, _allowance(stages))
    return _count_parts(stages, [size], order, tokenization)


def count_in_tasks(
    corpus: CorpusLike, order: int, tokenization: Tokenization, use: object, job: Job
) -> SpilledCounts:
    """`use` is JSON that says what will be done with the counts in the same work folder."""
    corpus = as_corpus(corpus)
    paths = corpus.paths if isinstance(corpus, Corpus) else []
    if not paths and job.resources.work_dir is not None:
        raise InputError("work_dir needs files as input, since only those can be seen to change")
    settings = [__version__, job.resources.memory, order, tokenization.digest(), use]
    stages = Stages(job, paths, [*settings, corpus.options() if isinstance(corpus, Corpus) else []])
    if not isinstance(corpus, Corpus) or not all(map(os.path.isfile, paths)):
        size = stages.here(
            "encode", _spill_started, Encoding(tokenization, corpus, job), _allowance(stages)
        )
        return _count_parts(stages, [size], order, tokenization)

    parts = stages.here("parts", _cut_into_parts, corpus, stages)
    at_once = 1 if stages.workers.is_local else stages.workers.slots_per_process
    allowance = _allowance(stages, stages.process_room() // at_once)
    corpora = [
        corpus.within([(path, span and Span(*span)) for path, span in each]) for each in parts
    ]
    tasks = [(part, some, tokenization, allowance) for part, some in enumerate(corpora)]
    sizes, markers = zip(*stages.run("reading", "encode", _encode, tasks), strict=True)
    Markers.joined(Markers(*each) for each in markers).report(corpus, any(sizes))
    return _count_parts(stages, list(sizes), order, tokenization)


def _allowance(stages: Stages, room: int | None = None) -> _Allowance:
    resources = copy(stages.resources)
    resources.executor = None
    return _Allowance(resources, room or stages.resources.room)


def _cut_into_parts(_: Files, corpus: Corpus, stages: Stages, job: Job) -> list[list[Stretch]]:
    """Each part has a vocabulary to be joined, so there are as few as keep every worker busy."""
    slots = 1 if stages.workers.is_local else stages.workers.slots
    total = sum(map(os.path.getsize, corpus.paths))
    count = max(-(-total // (_LARGEST_PART * slots)), 1) * slots
    size = max(-(-total // count), _SMALLEST_PART)
    parts: list[list[Stretch]] = []
    filled = size
    for path, span in cut_into_spans(corpus, size, stages.workers):
        if filled >= size:
            parts.append([])
            filled = 0
        parts[-1].append((path, span))
        filled += span.end - span.start if span else os.path.getsize(path)
    return parts


def _encode(
    files: Files,
    part: int,
    corpus: Corpus,
    tokenization: Tokenization,
    allowance: _Allowance,
    job: Job,
) -> tuple[int, Markers]:
    check_shared(corpus.paths)
    encoding = Encoding(tokenization, corpus, job)
    return _drain(files, part, encoding, allowance, job), encoding.markers


def _spill_started(
    files: Files, started: Encoding | _core.TokenStream, allowance: _Allowance, job: Job
) -> int:
    if isinstance(started, _core.TokenStream):
        return _core.spill.PartWriter(files, 0).take_all(started, job)
    size = _drain(files, 0, started, allowance, job)
    started.markers.report(started.corpus, size > 0)
    return size


def _drain(files: Files, part: int, encoding: Encoding, allowance: _Allowance, job: Job) -> int:
    writer = _core.spill.PartWriter(files, part)
    while True:
        writer.drain(encoding.builder, job)
        allowance.check(encoding.builder.memory_to_rank)
        if not encoding.advance():
            return writer.finish(encoding.builder)


def _count_parts(
    stages: Stages, parts: list[int], order: int, tokenization: Tokenization
) -> SpilledCounts:
    join = _core.spill.join_vocabularies
    words = stages.here("join", join, len(parts), tokenization.limits, _allowance(stages).check)
    stages.remove("words")
    limits = choose_sizes(stages, sum(parts), bytes_per_position(order), words)
    chunks = []
    for part, size in enumerate(parts):
        count = -(-size // limits.run_items)
        chunks += [(part, size * i // count, size * (i + 1) // count) for i in range(count)]
    tasks = [(run, *chunk, order, words, limits.spacing) for run, chunk in enumerate(chunks)]
    stages.run("counting", "count", _core.spill.count_run, tasks)
    stages.remove("ids", "new-ids")
    merged = merge_runs(stages, limits, len(chunks), order, sum(parts))
    stages.remove("run")
    return SpilledCounts(merged.trie)
