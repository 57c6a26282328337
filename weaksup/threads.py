"""Keeping every core busy. The runtime works outside Python's lock, so threads are enough."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def core_count() -> int:
    """OMP_NUM_THREADS limits it, as it does for torch."""
    limit = os.environ.get("OMP_NUM_THREADS", "")
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, int(limit)) if limit.isdecimal() else usable


@cache
def _cores(count: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(count)


# A child has its parent's pool, but not its threads.
os.register_at_fork(after_in_child=_cores.cache_clear)


def parallel_map(work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    return map(work, items) if len(items) < 2 or core_count() == 1 else _cores(core_count()).map(work, items)


def map_with_prefetch(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """As `map`, but the next item is worked on while the caller uses a result. The caller's thread draws the items."""
    if core_count() == 1:
        yield from map(work, items)
        return
    with ThreadPoolExecutor(2) as pool:
        begun: deque[Future[Result]] = deque()
        for item in items:
            begun.append(pool.submit(work, item))
            if len(begun) == 2:
                yield begun.popleft().result()
        yield from (last.result() for last in begun)
