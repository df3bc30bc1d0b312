"""Threads. Each takes whole sequences through the network, so none waits for another's layer."""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

_controller = functools.cache(ThreadpoolController)
_lock = threading.Lock()
_original_limit = ExitStack()
_users = 0


@contextmanager
def blas_threads(count: int) -> Iterator[None]:
    """The limit is global, so of overlapping calls the first sets it and the last lifts it."""
    global _users
    with _lock:
        if _users == 0:
            _original_limit.enter_context(_controller().limit(limits=count, user_api="blas"))
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if _users == 0:
                _original_limit.close()


class Workers:
    """Maps functions over batches, inside a `with` block."""

    def __init__(self, threads: int) -> None:
        self.threads = threads
        self._pool = ThreadPoolExecutor(threads, "nextgram")

    def __enter__(self) -> Workers:
        return self

    def __exit__(self, kind: object, *exception: object) -> None:
        self._pool.shutdown(wait=kind is None, cancel_futures=True)  # Ctrl-C waits for no batch

    def map(
        self,
        work: Callable[[Item, int], Result],
        items: Sequence[Item],
        on_done: Callable[[int], None] = lambda count: None,
    ) -> list[Result]:
        """`work` also gets the threads that it may use itself: all of them for a lone item."""
        alone, results = len(items) == 1 or self.threads == 1, []
        each = self.threads if alone else 1
        with blas_threads(each):
            for result in (map if alone else self._pool.map)(lambda item: work(item, each), items):
                results.append(result)
                on_done(len(results))
        return results
