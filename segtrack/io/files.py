"""What all readers share: checks on a path, one form for errors, and files that stay open."""

import contextlib
import errno
import logging
import os
import threading
import weakref
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from segtrack.errors import DataError, SegtrackError


def require_file(path: Path) -> None:
    if not path.exists():
        raise FileNotFoundError(errno.ENOENT, "no such file: check the path", os.fspath(path))
    if not path.is_file():
        raise DataError(
            f"{path}: this is {'a folder' if path.is_dir() else 'a device'}: name a file"
        )
    if not path.stat().st_size:
        raise DataError(f"{path}: the file is empty: copy or export it again")


def read_tail(path: Path, size: int) -> bytes:
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - size))
        return file.read()


@contextlib.contextmanager
def decoding(path: Path, what: str) -> Iterator[None]:
    """Decoders fail on damaged files with errors of every type; give them all one form."""
    try:
        yield
    except (SegtrackError, MemoryError, PermissionError):
        raise
    except Exception as error:
        cause = getattr(error, "strerror", None) or str(error.__cause__ or error)
        cause = cause.replace(f" {str(path)!r}", "").splitlines()[0] if cause else "damaged"
        raise DataError(
            f"{path}: cannot be read as {what} ({cause}): check that it is one, and complete"
        ) from error


@contextlib.contextmanager
def overhearing(logger_name: str) -> Iterator[list[logging.LogRecord]]:
    """Collect what a library logs from this thread, which it would otherwise print."""
    records: list[logging.LogRecord] = []
    thread, logger = threading.get_ident(), logging.getLogger(logger_name)

    def note(record: logging.LogRecord) -> bool:
        if record.thread == thread:
            records.append(record)
        return record.thread != thread

    logger.addFilter(note)
    try:
        yield records
    finally:
        logger.removeFilter(note)


def unreadable(path: Path, name: str, tool: str) -> DataError:
    """The error for a sound file in a format that we do not read."""
    return DataError(f"{path}: this is {name}, which is not read: convert it to TIFF with {tool}")


class Handles:
    """Keeps a file open between reads. Threads that read at once each get a handle of their own.

    A copy in another process, pickled or forked, opens the file for itself.
    """

    def __init__(self, open_file: Callable[[], Any]) -> None:
        self._open_file, self._process = open_file, os.getpid()
        self._idle: list[Any] = []
        weakref.finalize(self, _close_all, self._idle)

    def __reduce__(self) -> tuple[Any, ...]:
        return Handles, (self._open_file,)

    @contextlib.contextmanager
    def borrow(self) -> Iterator[Any]:
        if self._process != os.getpid():  # the parent shares these handles' positions
            self._idle.clear()
            self._process = os.getpid()
        handle = None
        with contextlib.suppress(IndexError):
            handle = self._idle.pop()
        handle = self._open_file() if handle is None else handle
        try:
            yield handle
        finally:
            self._idle.append(handle)

    def close(self) -> None:
        """Close the file until it is next read."""
        _close_all(self._idle)


def _close_all(handles: list[Any]) -> None:
    while handles:
        handles.pop().close()
