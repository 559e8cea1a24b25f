"""Run compiled, GIL-free functions side by side.

Numba's own `parallel=True` aborts under concurrent callers or after a fork; plain threads do not.
"""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def map_threads(
    work: Callable[[Item], Result], items: Iterable[Item], threads: int | None
) -> list[Result]:
    """Return `work(item)` for each item, in order. Ctrl-C waits only for the items under way."""
    items = list(items)
    threads = min(threads or usable_cores(), len(items))
    if threads <= 1:
        return [work(item) for item in items]
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, items))


def blocks(count: int, size: int) -> list[slice]:
    """Split `range(count)` by size alone, so that results cannot depend on the thread count."""
    size = max(1, size)
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]
