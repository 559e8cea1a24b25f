"""Sources and arrays as streams of frames, with the part that was asked for selected exactly."""

import math
import re
from collections import deque
from collections.abc import Generator, Iterable, Iterator, Sequence, Sized
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import msgspec
import numpy as np

from segtrack.axes import name_axes
from segtrack.errors import DataError, UsageError, require_count, require_positive
from segtrack.io.description import Description
from segtrack.io.source import Picture, Source, Stream
from segtrack.pipeline.frame import Frame, Origin

_READ_AHEAD = 4
_TIME = re.compile(r"(?:(\d+):)??(?:(\d+):)?(\d+(?:\.\d*)?|\.\d+)(s?)")
_TIME_SLACK = 1e-6  # a time copied from a tracks file finds its own frame


class Selection(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """How to read a source. See `segtrack.run`."""

    start: int | str | None = None
    end: int | str | None = None
    step: int = 1
    fps: float | None = None
    bands: Sequence[int] | None = None
    series: int | None = None

    def __post_init__(self) -> None:
        start, end = _moment("start", self.start, 0), _moment("end", self.end, math.inf)
        if type(start) is type(end) and end <= start:
            raise UsageError(f"end ({self.end}) must come after start ({self.start or 0})")
        require_count("step", self.step)
        if self.series is not None:
            require_count("series", self.series)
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


def source_frames(
    source: Source, stem: str, selection: Selection, lazy: bool
) -> Generator[Frame, None, None]:
    is_cut = (selection.start, selection.end, selection.step) != (None, None, 1)
    if is_cut and not source.is_clip and "Z" in source.description.axes:
        raise UsageError(
            f"{source.path}: start, end and step choose frames, but this stack is read as one "
            "volume: save it with its axis called time, or leave them out"
        )
    origin = Origin(stem, not source.is_clip, source.is_timed, source.count, source.rate)
    origin.notes = source.notes
    frames = _select(source.frames(selection.bands, lazy), origin, selection, str(source.path))
    yield from _read_ahead(frames) if source.is_clip else frames


def array_frames(images: Any, selection: Selection) -> Generator[Frame, None, None]:
    """Frames from one image, or from an iterable of images or of `Frame`s."""
    shape = getattr(images, "shape", None)
    is_still = shape is not None and "T" not in name_axes(shape, is_clip=True)
    if is_still:
        images = [images]
    elif not isinstance(images, Iterable):
        raise UsageError(f"a source is a path, an image or an iterable of images, not {images!r}")
    if selection.series not in (None, 1):
        raise UsageError(f"an array has one series, so there is no series {selection.series}")

    def load(item: Any) -> Frame | Picture:
        is_frame = isinstance(item, Frame)
        image = item.image if is_frame else item if is_still else np.asanyarray(item)
        described = item.description if is_frame else Description.of_array(image.shape).named()
        picture = Picture(image, described)
        if selection.bands is not None:
            picture = picture.select(selection.bands, "the source")
        return item.replace(**picture._asdict()) if is_frame else picture

    stream = ((float(index), partial(load, item)) for index, item in enumerate(images))
    origin = Origin(is_still=is_still, count=len(images) if isinstance(images, Sized) else None)
    yield from _select(stream, origin, selection, "the source")


def _select(
    stream: Stream, origin: Origin, selection: Selection, name: str
) -> Generator[Frame, None, None]:
    start, end = _moment("start", selection.start, 0), _moment("end", selection.end, math.inf)
    if origin.count:
        stop = min(origin.count, end) if isinstance(end, int) else origin.count
        origin.count = len(range(start if isinstance(start, int) else 0, stop, selection.step))
    origin.is_timed = origin.is_timed or selection.fps is not None
    origin.rate = origin.rate / selection.step if origin.rate and not selection.fps else None
    index, first = -1, None
    for index, (stamp, load) in enumerate(stream):
        time = index / selection.fps if selection.fps else stamp
        if _has_passed(end, index, time):
            break
        if first is None and _has_passed(start, index, time):
            first = index
        if first is not None and (index - first) % selection.step == 0:
            item = load()
            if isinstance(item, Picture):
                item = Frame(index, time, item.image, origin=origin, description=item.description)
            yield item
    else:
        origin.length = index + 1
    if first is None:
        cause = (
            f"none of the {index + 1} frames read lies between start and end"
            if index >= 0
            else "there are no frames"
        )
        raise DataError(f"{name}: {cause}")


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
