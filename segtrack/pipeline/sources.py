"""Sources and arrays as streams of frames, with the part that was asked for selected exactly."""

from collections import deque
from collections.abc import Generator, Iterable, Iterator, Sized
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import Any

import cv2
import numpy as np

from segtrack.axes import name_axes
from segtrack.errors import DataError, UsageError
from segtrack.io.description import RGB_BANDS, Description
from segtrack.io.source import Picture, Source, Stream
from segtrack.options.frames import Selection
from segtrack.pipeline.frame import Frame, Origin
from segtrack.pipeline.own_frames import captured, with_times

_READ_AHEAD = 4
_TIME_SLACK = 1e-6  # a time copied from a tracks file finds its own frame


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
    origin.notes, origin.is_live = source.notes, source.is_live
    frames = _select(source.frames(selection.bands, lazy), origin, selection, str(source.path))
    yield from _read_ahead(frames) if source.is_clip and not source.is_live else frames


def array_frames(images: Any, selection: Selection, color: str) -> Generator[Frame, None, None]:
    """Frames from one image, from a `cv2.VideoCapture`, or from what `with_times` takes."""
    shape = getattr(images, "shape", None)
    is_still = shape is not None and "T" not in name_axes(shape, is_clip=True)
    origin = Origin(is_still=is_still, is_live=shape is None and not isinstance(images, Sized))
    if is_still:
        images = [images]
    elif isinstance(images, cv2.VideoCapture):
        images = captured(images, origin, color)
    elif not isinstance(images, Iterable):
        raise UsageError(f"a source is a path, an image or an iterable of images, not {images!r}")
    if selection.series not in (None, 1):
        raise UsageError(f"an array has one series, so there is no series {selection.series}")

    def load(item: Any) -> Frame | Picture:
        is_frame = isinstance(item, Frame)
        image = item.image if is_frame else item if is_still else np.asanyarray(item)
        described = item.description if is_frame else Description.of_array(image.shape).named()
        picture = Picture(image, _as_bgr(described) if color == "bgr" else described)
        if selection.bands is not None:
            picture = picture.select(selection.bands, "the source")
        if not is_frame:
            return picture
        return item.replace(
            **picture._asdict(), origin=origin if item.origin == Origin() else item.origin
        )

    origin.count = len(images) if isinstance(images, Sized) else None
    stream = ((time, partial(load, item)) for time, item in with_times(images, origin))
    yield from _select(stream, origin, selection, "the source")


def _as_bgr(image: Description) -> Description:
    image = image.with_bands_known()
    if image.band_count not in (1, 3):
        raise DataError(f'color="bgr" needs three channels, but a frame has {image.band_count}')
    return replace(image, bands=RGB_BANDS[::-1]) if image.band_count == 3 else image


def _select(
    stream: Stream, origin: Origin, selection: Selection, name: str
) -> Generator[Frame, None, None]:
    start, end = selection.span
    if origin.count:
        stop = min(origin.count, end) if isinstance(end, int) else origin.count
        origin.count = len(range(start if isinstance(start, int) else 0, stop, selection.step))
    index, first = -1, None
    for index, (stamp, load) in enumerate(stream):
        if not index:  # by when a stream has said how it is timed
            origin.is_timed = origin.is_timed or selection.fps is not None
            origin.rate = (
                origin.rate / selection.step if origin.rate and not selection.fps else None
            )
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
        if isinstance(end, int) and index + 1 >= end:  # the next frame may be damaged
            break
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
