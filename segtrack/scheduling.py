"""How Dask computes for the work at hand. Dask's own settings are shared by a whole process."""

import contextlib
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import Any

_scheduler: ContextVar[str | None] = ContextVar("scheduler", default=None)
tile_listener: ContextVar[Callable[[int], None] | None] = ContextVar("listener", default=None)


@contextlib.contextmanager
def _setting(variable: ContextVar[Any], value: Any) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


def in_this_thread() -> contextlib.AbstractContextManager[None]:
    """Inside the block, tiles are computed here, one by one, and not sent to any other worker."""
    return _setting(_scheduler, "synchronous")


def on_tile(advance: Callable[[int], None]) -> contextlib.AbstractContextManager[None]:
    """Inside the block, call `advance(total)` for each tile that a stage finishes."""
    return _setting(tile_listener, advance)


def scheduler() -> str | None:
    """The `scheduler` to pass to Dask; None leaves the choice to it."""
    return _scheduler.get()


def _forget_threads() -> None:
    """A forked child inherits Dask's pools without their threads, and would wait for ever."""
    threaded: Any = sys.modules.get("dask.threaded")
    if threaded:
        threaded.default_pool, threaded.pools_lock = None, threading.Lock()
        threaded.pools.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_threads)
