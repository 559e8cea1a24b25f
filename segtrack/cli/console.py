"""What the commands say, all on stderr."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from segtrack.errors import SegtrackError, UsageError
from segtrack.stopping import Stopped

EXPECTED_ERRORS = (SegtrackError, OSError, MemoryError)
_SIGPIPE = 13
_QUIET_SECONDS = 1.0
_LOG_SECONDS = 5.0


def say(line: str) -> None:
    """Print one line, in place of any progress bar."""
    _Stderr().write(f"{wipe()}{' '.join(line.splitlines())}\n")


def wipe() -> str:
    """What clears a progress bar from a terminal."""
    return "\r\x1b[K" if sys.stderr.isatty() else ""


def describe(error: BaseException, path: Path | None = None) -> str:
    """An error in one line, naming the file that it is about."""
    text = str(error)
    if isinstance(error, MemoryError):
        text = "out of memory: use a smaller input, or --tile-size for a large image"
    elif isinstance(error, OSError) and error.strerror:
        text = f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    if path is not None and path.name not in text and str(path) != "-":
        text = f"{path}: {text}"
    return "; ".join([text, *getattr(error, "__notes__", [])])


def status_of(error: BaseException) -> int:
    return 2 if isinstance(error, UsageError) else 1


def stopped_by(error: BrokenPipeError) -> Stopped:
    """A closed standard output, as the signal that would end any other command."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python's last flush fails
    stop = Stopped(_SIGPIPE)
    stop.__notes__ = getattr(error, "__notes__", [])
    return stop


class _Stderr:
    """Stderr, except that a closed pipe does not stop the work."""

    def __getattr__(self, name: str) -> Any:
        return getattr(sys.stderr, name)

    def write(self, text: str) -> None:
        try:
            sys.stderr.write(text)
            sys.stderr.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())


def progress(items: Iterable[Any] | None = None, **options: Any) -> Any:
    """A bar that appears only for long work, and in a log only now and then."""
    from tqdm import tqdm

    seconds = _QUIET_SECONDS if sys.stderr.isatty() else _LOG_SECONDS
    interval = 0.1 if sys.stderr.isatty() else _LOG_SECONDS
    return tqdm(
        items,
        file=_Stderr(),
        position=0,
        delay=seconds,
        mininterval=interval,
        leave=False,
        dynamic_ncols=True,
        **options,
    )


def announce_compiling() -> Any:
    from segtrack.core.jit import on_compile

    return on_compile(lambda: say("compiling for this machine; later runs start at once"))


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
