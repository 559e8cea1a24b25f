"""Drafts: a file is written under a hidden name, so that it is never seen half written.

A run holds a lock beside each of its drafts. The system frees the lock however the run ends, so a
draft whose lock is free is dead.
"""

import contextlib
import itertools
import re
import secrets
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

from filelock import FileLock

from segtrack import stopping
from segtrack.errors import DataError

SIGNATURE = "segtrack"  # the software that our images name
CLAIM_SUFFIX = ".claim"
SIDE_SUFFIX = ".aux.xml"  # GDAL's side file, which goes wherever its image goes

_LEFT_OVER = re.compile(rf"(\.[0-9a-f]{{12}})(\.writing.*|\{CLAIM_SUFFIX})")


@contextlib.contextmanager
def locked(path: Path, timeout: float = 0) -> Iterator[None]:
    """Hold a lock file, and remove it afterwards. Raises TimeoutError if another run holds it."""
    with contextlib.ExitStack() as stack:
        with stopping.indivisible():
            stack.enter_context(FileLock(path, timeout, thread_local=False))
            stack.enter_context(stopping.scratch(path))
        yield


def clear_dead_drafts(folder: Path) -> None:
    for path in folder.glob(".*"):
        if match := _LEFT_OVER.fullmatch(path.name):
            lock = path if path.suffix == CLAIM_SUFFIX else folder / f"{match[1]}.lock"
            with contextlib.suppress(OSError), locked(lock):  # it is in use, or not ours to clear
                stopping.remove(path)


@contextlib.contextmanager
def draft_file(path: Path, worth_keeping: Callable[[], bool] | None = None) -> Iterator[Path]:
    """Yield a hidden path to write to, which takes the place of `path` if all goes well.

    If not, it is removed; or, if it is `worth_keeping()`, renamed to `NAME.partial.SUFFIX`.
    """
    with _draft(path, path.suffix, Path.touch, _move_file, worth_keeping) as draft:
        yield draft


@contextlib.contextmanager
def draft_folder(path: Path, stale: Callable[[Path], list[Path]]) -> Iterator[Path]:
    """As `draft_file`, for files in a folder. Of those already there, only `stale(folder)` go."""

    def move(draft: Path, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        for old in stale(folder):
            _remove_placement(old)
            old.unlink()
        for new in [file for file in draft.rglob("*") if file.is_file()]:
            (place := folder / new.relative_to(draft)).parent.mkdir(exist_ok=True)
            shutil.move(new, place)

    with _draft(path, "", Path.mkdir, move, lambda: any(draft.iterdir())) as draft:
        yield draft


@contextlib.contextmanager
def _draft(
    named: Path,
    suffix: str,
    create: Callable[[Path], None],
    move: Callable[[Path, Path], None],
    worth_keeping: Callable[[], bool] | None,
) -> Iterator[Path]:
    path, token = named.resolve(), f".{secrets.token_hex(6)}"
    draft = path.with_name(f"{token}.writing{suffix}")
    path.parent.mkdir(parents=True, exist_ok=True)
    with contextlib.ExitStack() as stack:
        if worth_keeping:
            stack.enter_context(stopping.orderly())
        try:
            with stopping.indivisible():
                stack.enter_context(locked(path.with_name(f"{token}.lock")))
                stack.enter_context(stopping.scratch(side_file(draft)))
                create(stack.enter_context(stopping.scratch(draft)))
            yield draft
            with stopping.indivisible():
                move(draft, path)
        except BaseException as error:
            # A write that failed is never worth keeping.
            if isinstance(error, OSError) and _is_about(error, token):
                raise DataError(
                    f"{named}: cannot write ({error.strerror or error}): "
                    "free space, or choose another path"
                ) from error
            if worth_keeping and draft.exists() and worth_keeping():
                with stopping.indivisible():
                    move(draft, _free_partial_name(path))
            raise


def _is_about(error: OSError, token: str) -> bool:
    """A failed write names no file. But a pipe that has closed is no draft's."""
    return token in str(error.filename or token) and not isinstance(error, BrokenPipeError)


def side_file(path: Path) -> Path:
    return path.with_name(path.name + SIDE_SUFFIX)


def _move_file(draft: Path, path: Path) -> None:
    _remove_placement(path)
    if side_file(draft).exists():
        side_file(draft).replace(side_file(path))
    draft.replace(path)


def _remove_placement(old: Path) -> None:
    """A CRS in the side file of an earlier TIFF would overrule the new one's. GDAL does so too."""
    side = side_file(old)
    if old.suffix.lower() in (".tif", ".tiff") and side.exists() and b"<SRS" in side.read_bytes():
        side.unlink()


def _free_partial_name(path: Path) -> Path:
    marks = itertools.chain(["partial"], (f"{number}.partial" for number in itertools.count(2)))
    names = (path.with_name(f"{path.stem}.{mark}{path.suffix}") for mark in marks)
    return next(name for name in names if not name.exists())
