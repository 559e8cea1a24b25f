"""Stopping a run from outside, as Ctrl-C does, without raising at an arbitrary line.

An exception that is raised inside a signal handler can land anywhere, even inside a lock that the
clean-up then waits for. So a stop is only noted here. Work that has something to save declares it
with `orderly`, and calls `check` where it is safe to stop. Other work is simply abandoned.
"""

import contextlib
import os
import shutil
import threading
from collections.abc import Iterator
from pathlib import Path


class Stopped(BaseException):
    """Raised by `check`, so that every writer keeps what it has. Its argument is the signal."""


class _State:
    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.signal = 0
        self.orderly_blocks = 0
        self.scratch: set[Path] = set()


_state = _State()


def reset() -> None:
    """Forget any stop, and all work under way."""
    global _state
    _state = _State()


if hasattr(os, "register_at_fork"):  # a child has none of its parent's work
    os.register_at_fork(after_in_child=reset)


def request(signal: int) -> bool:
    """Ask for a stop. Returns whether any work wants to end in order."""
    with _state.lock:
        _state.signal = _state.signal or signal
        return _state.orderly_blocks > 0


def is_requested() -> bool:
    return bool(_state.signal)


def check() -> None:
    """A safe point. Only the main thread stops; it ends the others as it unwinds."""
    if _state.signal and threading.current_thread() is threading.main_thread():
        raise Stopped(_state.signal)


@contextlib.contextmanager
def orderly() -> Iterator[None]:
    """Inside the block, a stop waits for the next `check`."""
    state = _state
    with state.lock:
        state.orderly_blocks += 1
    try:
        yield
    finally:
        with state.lock:
            state.orderly_blocks -= 1


def indivisible() -> contextlib.AbstractContextManager[bool]:
    """The process is never abandoned inside this block, so keep it short."""
    return _state.lock


@contextlib.contextmanager
def scratch(path: Path) -> Iterator[Path]:
    """Remove a file or a folder when the block ends, or when the process is abandoned."""
    state = _state
    with state.lock:
        state.scratch.add(path)
    try:
        yield path
    finally:
        with state.lock:
            remove(path)
            state.scratch.discard(path)


def remove(path: Path) -> None:
    shutil.rmtree(path, ignore_errors=True)
    with contextlib.suppress(OSError):
        path.unlink()


def abandon(status: int) -> None:
    """End the process now, and leave no scratch file."""
    with _state.lock:
        for path in _state.scratch:
            remove(path)
        os._exit(status)
