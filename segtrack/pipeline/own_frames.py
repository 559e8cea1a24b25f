"""What a program hands to `run` in place of a path: arrays, frames with times, or a camera."""

import math
import time
from collections.abc import Iterable, Iterator
from numbers import Real
from typing import Any

import cv2
import numpy as np

from segtrack.errors import DataError
from segtrack.pipeline.frame import Frame, Origin

_USUAL_RATE = 30.0  # for a video's header; each frame still keeps its own time


def captured(capture: Any, origin: Origin, color: str) -> Iterator[tuple[float, np.ndarray]]:
    """The frames of a `cv2.VideoCapture` with their times, in RGB unless BGR is asked for."""
    if not capture.isOpened():
        raise DataError("the VideoCapture is not open: check its device or its address")
    count, rate = capture.get(cv2.CAP_PROP_FRAME_COUNT), capture.get(cv2.CAP_PROP_FPS)
    origin.is_live, origin.rate = count <= 0, rate if 0 < rate < math.inf else None
    now, last_stamp, last_clock = 0.0, math.nan, math.nan
    while (image := capture.read()[1]) is not None:
        stamp, clock = capture.get(cv2.CAP_PROP_POS_MSEC) / 1000, time.monotonic()
        if stamp > last_stamp:
            now += stamp - last_stamp
        elif not math.isnan(last_clock):  # many cameras give no stamps
            now += max(clock - last_clock, 1 / (origin.rate or _USUAL_RATE))
        last_stamp, last_clock = stamp, clock
        is_as_wanted = color == "bgr" or image.shape[2:] != (3,)
        yield now, image if is_as_wanted else cv2.cvtColor(image, cv2.COLOR_BGR2RGB)


def with_times(items: Iterable[Any], origin: Origin) -> Iterator[tuple[float, Any]]:
    """Each image or `Frame`, with its own time if it has one, and else its number."""
    last, is_timed = -math.inf, False
    for index, item in enumerate(items):
        seconds, item = _own_time(item)
        if not index and seconds is not None:
            origin.is_timed = is_timed = True
            origin.rate = origin.rate or _USUAL_RATE
        if (seconds is not None) != is_timed and not isinstance(item, Frame):
            raise DataError(f"frame {index}: give every frame a time, or none")
        if seconds is not None and not last <= seconds < math.inf:
            raise DataError(
                f"frame {index}: its time is {seconds:g}, but times must go forward, in seconds"
            )
        last = last if seconds is None else seconds
        yield float(index) if seconds is None else seconds, item


def _own_time(item: Any) -> tuple[float | None, Any]:
    if isinstance(item, Frame):
        # One that an earlier run made already knows what its time means.
        return (float(item.time) if item.origin == Origin() else None), item
    if isinstance(item, tuple | list) and len(item) == 2:
        for seconds, image in (item, item[::-1]):
            if isinstance(seconds, Real) and not isinstance(image, Real):
                return float(seconds), image
    return None, item
