"""Output paths: all are checked before any work, and each belongs to one run at a time."""

import contextlib
import hashlib
import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from segtrack.errors import DataError, UsageError
from segtrack.io.drafts import CLAIM_SUFFIX, SIGNATURE, clear_dead_drafts, locked

STANDARD = "-"  # as a path: standard input, or standard output

StrPath = str | os.PathLike[str]

# Long enough for another run's clear-up to let go of a lock that it was only testing.
_CLAIM_SECONDS = 0.1
_SIGNED_BYTES = 2**15


class Output(NamedTuple):
    """A file; or a folder, given a call that lists its files that have this output's names."""

    path: Path
    namesakes: Callable[[Path], list[Path]] | None = None


def expand(pattern: StrPath, stem: str) -> Path:
    return Path(os.fspath(pattern).replace("{stem}", stem)).expanduser()


def require_suffix(path: StrPath, suffixes: Collection[str], what: str) -> None:
    if Path(path).suffix.lower() not in suffixes:
        raise UsageError(
            f"{path}: the suffix picks the format of {what}: use {', '.join(suffixes)}"
        )


def frame_file(folder: Path, index: int, suffix: str) -> Path:
    """The file for one frame in a folder of frames."""
    return folder / f"frame_{index:06d}{suffix}"


def frame_files(folder: Path, suffix: str) -> list[Path]:
    """The files in a folder that are named as `frame_file` would name them."""
    name = re.compile(rf"frame_[0-9]{{6,}}{re.escape(suffix)}")
    return [path for path in folder.iterdir() if name.fullmatch(path.name)]


def own_frames(folder: Path, suffix: str) -> list[Path]:
    """The frames that an earlier run wrote. Other people number their files in the same way."""
    return list(filter(is_signed, frame_files(folder, suffix)))


def is_signed(image: Path) -> bool:
    if not image.is_file():
        return False
    with image.open("rb") as file:
        return SIGNATURE.encode() in file.read(_SIGNED_BYTES)


def prepare_outputs(inputs: Iterable[Path], outputs: Sequence[Output], overwrite: bool) -> None:
    """Refuse to replace an input, to share a path, or to replace a file unasked.

    Then clear what killed runs have left in the outputs' folders.
    """
    sources = {_identity(path): path for path in inputs if path.exists()}
    homes = {home: path for path in sources.values() for home in path.resolve().parents}
    taken: set[str] = set()
    parents = {parent for path, _ in outputs for parent in path.resolve().parents}
    for output in outputs:
        path, is_folder = output.path, bool(output.namesakes)
        real = path.resolve()  # as a draft sees it: missing/../name is name
        key = str(real).casefold()  # on macOS and Windows, two spellings are one file
        if key in taken or (not is_folder and real in parents):
            raise UsageError(
                f"{path}: two outputs would share this path: put {{stem}} in it, "
                "or give inputs of the same name separate runs"
            )
        taken.add(key)
        if real.exists():
            if _identity(real) in sources or (is_folder and real in homes):
                raise UsageError(f"{path}: an input is never replaced: choose another output path")
            if not (real.is_dir() if is_folder else real.is_file()):
                raise DataError(
                    f"{path}: not a {'folder' if is_folder else 'file'}: choose another path"
                )
        if not overwrite:
            _require_free(output)
        # A drive that is missing has no folder that exists.
        home = next((parent for parent in real.parents if parent.exists()), Path(real.anchor))
        if not home.is_dir() or not os.access(home, os.W_OK | os.X_OK):
            raise DataError(f"{path}: cannot write in {home}: choose another folder")
    for folder in {path.resolve().parent for path, _ in outputs}:
        clear_dead_drafts(folder)


@contextlib.contextmanager
def claimed(outputs: Sequence[Output], overwrite: bool) -> Iterator[None]:
    """Keep other runs from these paths until the block ends."""
    with contextlib.ExitStack() as stack:
        for output in outputs:
            real = output.path.resolve()
            real.parent.mkdir(parents=True, exist_ok=True)
            token = hashlib.sha256(os.fsencode(real.name)).hexdigest()[:12]
            try:
                stack.enter_context(
                    locked(real.with_name(f".{token}{CLAIM_SUFFIX}"), _CLAIM_SECONDS)
                )
            except TimeoutError:
                raise DataError(
                    f"{output.path}: another run is writing it: wait, or choose another path"
                ) from None
            if not overwrite:
                _require_free(output)  # another run may have ended since the first check
        yield


def _require_free(output: Output) -> None:
    real = output.path.resolve()
    if real.exists() and (not output.namesakes or output.namesakes(real)):
        raise DataError(f"{output.path}: already exists: pass --overwrite to replace it")


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino
