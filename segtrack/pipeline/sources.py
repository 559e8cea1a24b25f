"""Paths and arrays as streams of frames, with the part that was asked for selected exactly."""

import math
import os
import re
from collections import deque
from collections.abc import Generator, Iterable, Iterator, Sequence, Sized
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from segtrack.errors import DataError, UsageError, require_count, require_positive
from segtrack.io.clips import Clip, open_clip
from segtrack.io.picture import Tags
from segtrack.pipeline.frame import Frame, Source

_READ_AHEAD = 4
_TIME = re.compile(r"(?:(\d+):)??(?:(\d+):)?(\d+(?:\.\d*)?|\.\d+)(s?)")
_TIME_SLACK = 1e-6  # a time copied from a tracks file finds its own frame


class Selection(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """How to read a source. See `segtrack.run`."""

    start: int | str | None = None
    end: int | str | None = None
    fps: float | None = None
    bands: Sequence[int] | None = None

    def __post_init__(self) -> None:
        start, end = _moment("start", self.start, 0), _moment("end", self.end, math.inf)
        if type(start) is type(end) and end <= start:
            raise UsageError(f"end ({self.end}) must come after start ({self.start or 0})")
        if self.fps is not None:
            require_positive("fps", self.fps)
        for band in self.bands or ():
            require_count("bands", band)


def _moment(name: str, value: int | str | None, default: float) -> float:
    """A frame number as an int, or a time as a float."""
    if value is None:
        return default
    if isinstance(value, int | np.integer) or (isinstance(value, str) and value.isdecimal()):
        require_count(name, int(value), least=0)
        return int(value)
    match = _TIME.fullmatch(value) if isinstance(value, str) else None
    if not match or not (match[2] or match[4]):
        raise UsageError(
            f"{name} is a frame, such as 120, or a time, such as 4.5s or 1:30, not {value!r}"
        )
    return int(match[1] or 0) * 3600 + int(match[2] or 0) * 60 + float(match[3])


def _has_passed(moment: float, index: int, time: float) -> bool:
    return index >= moment if isinstance(moment, int) else time >= moment - _TIME_SLACK


def source_path(source: Any) -> Path | None:
    return Path(source) if isinstance(source, str | os.PathLike) else None


def stem_of(path: Path | None) -> str:
    if path is None:
        return Source().stem
    return path.resolve().name if path.is_dir() else path.stem


def read_frames(
    source: Any, selection: Selection, is_tracked: bool, is_tiled: bool
) -> Generator[Frame, None, None]:
    path = source_path(source)
    if path is None:
        yield from _select(_array_clip(source), None, selection)
        return
    clip = open_clip(path, stacks_are_clips=is_tracked, bands=selection.bands, lazy=is_tiled)
    frames = _select(clip, path, selection)
    yield from frames if clip.is_still else _read_ahead(frames)


def _array_clip(source: Any) -> Clip:
    shape = getattr(source, "shape", None)
    if shape is not None and (len(shape) < 3 or (len(shape) == 3 and shape[2] <= 4)):
        return Clip(lambda: iter([(0.0, lambda: source)]), Tags(), 1, is_still=True)
    if not isinstance(source, Iterable):
        raise UsageError(f"a source is a path, an image or an iterable of images, not {source!r}")

    def frames() -> Iterator[tuple[float, Any]]:
        for index, item in enumerate(source):
            yield index, lambda item=item: item if isinstance(item, Frame) else np.asanyarray(item)

    return Clip(frames, Tags(), len(source) if isinstance(source, Sized) else None)


def _select(clip: Clip, path: Path | None, selection: Selection) -> Generator[Frame, None, None]:
    start, end = _moment("start", selection.start, 0), _moment("end", selection.end, math.inf)
    count = clip.count
    if count and isinstance(start, int):
        count = max(0, (min(count, end) if isinstance(end, int) else count) - start)
    rate = None if selection.fps else clip.rate
    source = Source(stem_of(path), path, clip.is_still, count, rate)
    index, selected = -1, False
    for index, (stamp, load) in enumerate(clip.frames()):
        time = index / selection.fps if selection.fps else float(stamp)
        if _has_passed(end, index, time):
            break
        if _has_passed(start, index, time):
            selected, item = True, load()
            yield (
                item
                if isinstance(item, Frame)
                else Frame(index, time, item, source=source, tags=clip.tags)
            )
    if not selected:
        cause = (
            f"none of the {index + 1} frames read lies between start and end"
            if index >= 0
            else "there are no frames"
        )
        raise DataError(f"{path or 'the source'}: {cause}")


def _read_ahead(frames: Generator[Frame, None, None]) -> Iterator[Frame]:
    """Decode on another thread, a few frames ahead of whatever is computing."""
    pool = ThreadPoolExecutor(1)
    try:
        coming = deque(pool.submit(next, frames, None) for _ in range(_READ_AHEAD))
        while (frame := coming.popleft().result()) is not None:
            coming.append(pool.submit(next, frames, None))
            yield frame
    finally:
        pool.shutdown(cancel_futures=True)
        frames.close()
