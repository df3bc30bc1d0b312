"""The two tasks of filtering: scoring records into a file, and writing those that are kept."""

import json
from collections import Counter, deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from functools import partial
from itertools import groupby
from operator import itemgetter
from typing import IO, Any, NamedTuple, TypeVar

from nextgram import _core
from nextgram.filtering.cutoffs import Cutoffs
from nextgram.filtering.judges import Judge, Scores
from nextgram.filtering.layout import EVERY_BUCKET, UNSCORED
from nextgram.filtering.reading import Batch, Reader, Source
from nextgram.filtering.score_files import Scored, ScoreReader, ScoreWriter
from nextgram.filtering.selection import BUCKET_FIELD, Selection
from nextgram.filtering.summary import count_bins
from nextgram.filtering.writing import open_outputs, render
from nextgram.progress import Job

Result = TypeVar("Result")
Step = tuple[Callable[[_core.Job], Result], bool]  # and whether it may run on another thread

REJECTS = "rejects"


class Plan(NamedTuple):
    """What every task of a run shares."""

    reader: Reader
    judge: Judge
    selection: Selection
    histogram: bool

    @property
    def columns(self) -> int:
        return len(self.reader.stored) or 1 + (self.judge.against is not None)


class Order(NamedTuple):
    """One output to write.

    Attributes:
        paths: Its file for each bucket, and the one for `REJECTS`.
        scores: For each source, its files from `score_source`; or None, to score it on the way.
        tally: The counts that those tasks gave.
        on_finish: Called with all the counts, once the files are in place.
    """

    sources: list[Source]
    paths: dict[str, str]
    scores: list[Scored] | None = None
    tally: Counter[str] | None = None
    on_finish: Callable[[Counter[str]], None] | None = None


def score_source(
    job: Job, plan: Plan, source: Source, file: IO[bytes]
) -> tuple[list[str], Counter[str]]:
    """Write a score file, and return its languages and the counts."""

    def score(batch: Batch, job: _core.Job) -> tuple[Batch, Scores, Counter[str]]:
        tally: Counter[str] = Counter()
        return batch, plan.judge.score(batch, tally, job), tally

    steps = (
        (partial(score, batch), plan.judge.prepare(batch.languages, job.threads))
        for batch in plan.reader.batches(source, job.progress, writable=False)
    )
    total: Counter[str] = Counter()
    writer = ScoreWriter(file)
    with closing(_in_order(steps, job)) as results:
        for batch, scores, tally in results:
            writer.write(batch.languages, scores)
            total.update(tally)
    return [language for language in writer.languages if language is not None], total


def write_orders(job: Job, plan: Plan, cutoffs: Cutoffs, orders: list[Order]) -> Counter[str]:
    """The threads run on from one input to the next, so that small files keep them busy too."""

    def steps() -> Iterator[Step[tuple[int, Any]]]:
        for number, order in enumerate(orders):
            yield partial(lambda number, _: (number, None), number), True  # even if it is empty
            for index, source in enumerate(order.sources):
                for batch, scores in _batches(plan, order, index, job):
                    is_free = bool(scores) or plan.judge.prepare(batch.languages, job.threads)
                    yield partial(step, number, source.name, batch, scores), is_free

    def step(number: int, name: str, batch: Batch, scores: Scores, job: _core.Job) -> Any:
        return number, (name, *_filtered(plan, cutoffs, orders[number].paths, batch, scores, job))

    total: Counter[str] = Counter()
    with closing(_in_order(steps(), job)) as results:
        for number, group in groupby(results, itemgetter(0)):
            order = orders[number]
            tally = Counter(order.tally)
            with open_outputs(order.paths) as outputs:
                for name, parts, counts in filter(None, map(itemgetter(1), group)):
                    tally.update(counts)
                    for key, part in parts.items():
                        outputs[key].write(part, name)
            if order.on_finish:
                order.on_finish(tally)
            total.update(tally)
    return total


def _batches(plan: Plan, order: Order, index: int, job: Job) -> Iterator[tuple[Batch, Scores]]:
    """Those of one source, with their scores if they are known."""
    source = order.sources[index]
    batches = plan.reader.batches(source, job.progress)
    if order.scores is None:
        yield from ((batch, []) for batch in batches)
        return
    scores = ScoreReader(order.scores[index], plan.columns, source)
    yield from ((batch, scores.take(len(batch.languages))) for batch in batches)
    scores.finish()


def _filtered(
    plan: Plan, cutoffs: Cutoffs, keys: Iterable[str], batch: Batch, scores: Scores, job: _core.Job
) -> tuple[dict[str, Any], Counter[str]]:
    """A batch's part of each output, and its counts."""
    tally = Counter(records=len(batch.languages), rejected=len(batch.rejected))
    scores = scores or plan.judge.score(batch, tally, job)
    selection = plan.selection
    kept, buckets = selection.choose(batch, scores, cutoffs, tally)
    tally["kept"] = len(kept)
    if plan.histogram:
        count_bins(scores[selection.column], selection.by, tally)
    fields = {
        name: buckets if name == BUCKET_FIELD else scores[at]
        for at, name in enumerate(plan.reader.added)
    }
    parts = {}
    for key in keys:
        if key == REJECTS:
            lines = (json.dumps(entry, default=str) + "\n" for entry in batch.rejected.values())
            parts[key] = "".join(lines).encode()
        elif key == EVERY_BUCKET:
            parts[key] = render(batch, kept, fields)
        else:
            parts[key] = render(batch, [i for i in kept if (buckets[i] or UNSCORED) == key], fields)
    return parts, tally


def _in_order(steps: Iterator[Step[Result]], job: Job) -> Generator[Result, None, None]:
    """Run steps on the job's threads, a few ahead. Results and errors come in their order."""
    pending: deque[Future[Result]] = deque()
    pool = ThreadPoolExecutor(job.threads)
    try:
        while True:
            try:
                work, is_free = next(steps)
            except Exception as error:
                while pending:
                    yield pending.popleft().result()
                if isinstance(error, StopIteration):
                    return
                raise
            is_inline = job.threads == 1 or not is_free
            if not is_inline:
                pending.append(pool.submit(lambda work: work(_core.Job(1)), work))
            while pending and (is_inline or pending[0].done() or len(pending) > 2 * job.threads):
                yield pending.popleft().result()
            if is_inline:
                yield work(job)
    finally:
        pool.shutdown(cancel_futures=True)
