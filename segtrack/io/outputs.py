"""Writing safely: every path is checked before any work, and no file is ever seen half written."""

import contextlib
import itertools
import os
import secrets
import shutil
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from segtrack.errors import DataError, UsageError

StrPath = str | os.PathLike[str]


class Output(NamedTuple):
    path: Path
    is_folder: bool = False


def expand(pattern: StrPath, stem: str) -> Path:
    return Path(os.fspath(pattern).replace("{stem}", stem)).expanduser()


def require_suffix(path: StrPath, suffixes: Collection[str], what: str) -> None:
    if Path(path).suffix.lower() not in suffixes:
        raise UsageError(
            f"{path}: the suffix picks the format of {what}: use {', '.join(suffixes)}"
        )


def check_outputs(inputs: Iterable[Path], outputs: Sequence[Output], overwrite: bool) -> None:
    """Refuse to replace an input, to share a path, or to replace a file unasked."""
    sources = {_identity(path): path for path in inputs if path.exists()}
    homes = {home: path for path in sources.values() for home in path.resolve().parents}
    claimed: set[str] = set()
    parents = {parent for path, _ in outputs for parent in path.resolve().parents}
    for path, is_folder in outputs:
        real = path.resolve()  # as `staged` sees it: missing/../name is name
        key = str(real).casefold()  # on macOS and Windows, two spellings are one file
        if key in claimed or (not is_folder and real in parents):
            raise UsageError(
                f"{path}: two outputs would share this path: put {{stem}} in it, "
                "or give inputs of the same name separate runs"
            )
        claimed.add(key)
        if real.exists():
            if _identity(real) in sources or (is_folder and real in homes):
                raise UsageError(f"{path}: an input is never replaced: choose another output path")
            if not (real.is_dir() if is_folder else real.is_file()):
                raise DataError(
                    f"{path}: not a {'folder' if is_folder else 'file'}: choose another path"
                )
            if not overwrite and (not is_folder or any(map(_is_numbered, real.iterdir()))):
                raise DataError(f"{path}: already exists: pass --overwrite to replace it")
        home = next(parent for parent in real.parents if parent.exists())
        if not home.is_dir() or not os.access(home, os.W_OK | os.X_OK):
            raise DataError(f"{path}: cannot write in {home}: choose another folder")


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


def numbered(folder: Path, index: int, suffix: str) -> Path:
    """The file for one frame in a folder of frames."""
    return folder / f"frame_{index:06d}{suffix}"


def _is_numbered(path: Path) -> bool:
    return path.stem.startswith("frame_") and path.stem[6:].isdigit() and len(path.stem) >= 12


@contextlib.contextmanager
def staged(
    path: Path, worth_keeping: Callable[[], bool] = bool, *, is_folder: bool = False
) -> Iterator[Path]:
    """Yield a hidden path to write to, which takes the place of `path` if all goes well.

    If not, it is removed; or, if it is `worth_keeping()`, renamed to `NAME.partial.SUFFIX`. A
    failed write of its own is never worth keeping.
    """
    named, path = path, path.resolve()
    draft = path.with_name(f".{secrets.token_hex(6)}.writing{'' if is_folder else path.suffix}")
    (draft if is_folder else path.parent).mkdir(parents=True, exist_ok=True)
    try:
        yield draft
        if is_folder and path.exists():
            # Only our own numbered frames are replaced: whatever else is in there stays.
            for old in filter(_is_numbered, list(path.iterdir())):
                old.unlink()
            for new in list(draft.iterdir()):
                shutil.move(new, path / new.name)
        else:
            draft.replace(path)
    except BaseException as error:
        if isinstance(error, OSError) and draft.name in str(error.filename or draft.name):
            raise DataError(
                f"{named}: cannot write ({error.strerror or error}): "
                "free space, or choose another path"
            ) from error
        if draft.exists() and worth_keeping():
            draft.rename(_free_partial_name(path))
        raise
    finally:
        if draft.is_dir():
            shutil.rmtree(draft, ignore_errors=True)
        with contextlib.suppress(OSError):
            draft.unlink()


def _free_partial_name(path: Path) -> Path:
    marks = itertools.chain(["partial"], (f"{number}.partial" for number in itertools.count(2)))
    names = (path.with_name(f"{path.stem}.{mark}{path.suffix}") for mark in marks)
    return next(name for name in names if not name.exists())
