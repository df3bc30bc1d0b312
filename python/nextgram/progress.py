"""Progress bars, which appear only for long work and only where a person can see them."""

import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import TYPE_CHECKING, NoReturn

from nextgram import _core
from nextgram.resources import Resources

if TYPE_CHECKING:
    from tqdm import tqdm

_QUIET_SECONDS = 1.0
_SHARE_FORMAT = "{l_bar}{bar}| {elapsed}<{remaining}"


class Progress:
    """One bar, reused by each stage of a piece of work."""

    def __init__(self, shown: bool = True) -> None:
        is_watched = "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())
        self._visible = shown and is_watched
        self._quiet_until = time.monotonic() + _QUIET_SECONDS
        self._bar: tqdm[NoReturn] | None = None
        self._stage = ""

    def __call__(
        self, stage: str, done: int, total: int | None, unit: str = "", note: str = ""
    ) -> None:
        """Without a unit, the bar shows only the share that is done. A note follows it."""
        if not (self._visible and stage) or total == 0 or time.monotonic() < self._quiet_until:
            return
        if self._bar is None or stage != self._stage:
            from tqdm.auto import tqdm

            self.close()
            self._stage = stage
            self._bar = tqdm(
                desc=stage,
                initial=done,
                total=total,
                unit=unit,
                unit_scale=True,
                leave=False,
                bar_format=None if unit else _SHARE_FORMAT,
            )
        self._bar.total = total
        self._bar.set_postfix_str(note, refresh=False)
        self._bar.update(done - self._bar.n)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
            self._bar = None


class Job(_core.Job):
    """The threads and the progress bar of one piece of work. Ctrl-C stops the engine's part of it.

    Use it only on the thread that made it.
    """

    def __init__(
        self, threads: int | None, progress: Progress, resources: Resources | None = None
    ) -> None:
        super().__init__(threads, progress)
        self.progress = progress
        self.resources = resources or Resources()
        self.cleanup = ExitStack()  # of temporary files


@contextmanager
def running(
    threads: int | None = None, resources: Resources | None = None, shown: bool = True
) -> Iterator[Job]:
    """A job on that many threads, or on every core. Unless `shown`, it has no bar."""
    with closing(Progress(shown)) as progress:
        job = Job(threads, progress, resources)
        with job.cleanup:
            yield job
