"""These helpers keep every core busy. ONNX Runtime and torch release the GIL, so threads are enough."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def core_count() -> int:
    """Return the number of usable cores. OMP_NUM_THREADS limits it, as it does for torch."""
    limit = os.environ.get("OMP_NUM_THREADS", "")
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, int(limit)) if limit.isdecimal() else usable


@cache
def _thread_pool(count: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(count)


# A child has its parent's pool, but not its threads.
os.register_at_fork(after_in_child=_thread_pool.cache_clear)


def parallel_map(func: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    return map(func, items) if len(items) < 2 or core_count() == 1 else _thread_pool(core_count()).map(func, items)


def map_with_prefetch(func: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Map, working on the next item while the caller uses a result. `items` is iterated on the caller's thread."""
    if core_count() == 1:
        yield from map(func, items)
        return
    with ThreadPoolExecutor(2) as pool:
        pending: deque[Future[Result]] = deque()
        for item in items:
            pending.append(pool.submit(func, item))
            if len(pending) == 2:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)
