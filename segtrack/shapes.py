"""Points, boxes and outlines, in a picture's coordinates, where pixel 0 spans 0 to 1."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cv2
import numpy as np

from segtrack.errors import DataError, UsageError, check_numbers

Box = tuple[float, float, float, float]
Point = tuple[float, float]

_LEAST_SIDE, _MOST_SIDE = 0.5, 4  # in pixels, and in pictures; past them, a box is in other units


@dataclass(frozen=True)
class Clicks:
    """Points on an object, and points that are not on it."""

    points: Sequence[Point] = ()
    exclude: Sequence[Point] = ()


@dataclass(frozen=True, eq=False)
class Outline:
    """An object's pixels, stored only within their own box."""

    left: int
    top: int
    pixels: np.ndarray  # bool
    frame_shape: tuple[int, int]

    @classmethod
    def from_mask(
        cls,
        mask: np.ndarray,
        left: int = 0,
        top: int = 0,
        frame_shape: tuple[int, int] | None = None,
    ) -> "Outline":
        """Trim a mask, or the part of one that starts at (left, top)."""
        x, y, width, height = cv2.boundingRect(mask.astype(np.uint8))
        pixels = mask[y : y + height, x : x + width].astype(bool)
        return cls(left + x, top + y, pixels, frame_shape or mask.shape[:2])

    @property
    def box(self) -> Box:
        x, y, width, height = map(float, self.bounds)
        return x, y, width, height

    @property
    def bounds(self) -> tuple[int, int, int, int]:
        """The box, in whole numbers."""
        return self.left, self.top, self.pixels.shape[1], self.pixels.shape[0]

    @cached_property
    def area(self) -> int:
        return int(np.count_nonzero(self.pixels))

    @cached_property
    def centroid(self) -> Point:
        """The mean of its pixels' middles."""
        moments = cv2.moments(self.pixels.astype(np.uint8))
        count = moments["m00"] or 1
        return self.left + moments["m10"] / count + 0.5, self.top + moments["m01"] / count + 0.5

    @property
    def window(self) -> tuple[slice, slice]:
        height, width = self.pixels.shape
        return slice(self.top, self.top + height), slice(self.left, self.left + width)

    @property
    def mask(self) -> np.ndarray:
        """The whole frame, true on the object."""
        return self.within((0, 0, *self.frame_shape[::-1]))

    def within(self, box: Sequence[int]) -> np.ndarray:
        """The pixels of a box in the frame, true on the object."""
        x, y, width, height = box
        pixels = np.zeros((height, width), bool)
        shared = self.pixels[
            max(y - self.top, 0) : max(y + height - self.top, 0),
            max(x - self.left, 0) : max(x + width - self.left, 0),
        ]
        pixels[max(self.top - y, 0) :, max(self.left - x, 0) :][*map(slice, shared.shape)] = shared
        return pixels

    def hull(self) -> "Outline":
        pixels = self.pixels.astype(np.uint8)
        cv2.fillConvexPoly(pixels, cv2.convexHull(cv2.findNonZero(pixels)), (1,))
        return Outline(self.left, self.top, pixels.astype(bool), self.frame_shape)

    def trimmed(self) -> "Outline":
        return self.from_mask(self.pixels, self.left, self.top, self.frame_shape)

    def resampled(self, box: Box, frame_shape: tuple[int, int]) -> "Outline":
        """Stretch the pixels over `box` in another frame, and cut off what lies outside it.

        Outlines that share no pixel still share none, if their boxes were all moved alike.
        """
        if tuple(box) == self.box and frame_shape == self.frame_shape:
            return self
        cover, corner = np.pad(self.pixels, 1).astype(np.float32), []
        for start, length, limit in zip(box[:2], box[2:], frame_shape[::-1], strict=True):
            cover, first = _stretched_rows(cover.T, start, length, limit)
            corner.append(first)
        return Outline.from_mask(cover > 0.501, corner[0], corner[1], frame_shape)


def _stretched_rows(
    padded: np.ndarray, start: float, length: float, limit: int
) -> tuple[np.ndarray, int]:
    """Interpolate all but the outer rows over a span. Returns its rows within 0 to `limit`, and the
    first one's number.
    """
    first, count = max(math.floor(start), 0), len(padded) - 2
    middles = np.arange(first, min(math.ceil(start + length), limit)) + 0.5
    places = ((middles - start) * count / (length or 1) + 0.5).clip(0, count + 0.999)
    before, past = places.astype(int), (places % 1).astype(np.float32)[:, None]
    return padded[before] * (1 - past) + padded[before + 1] * past, first


def joined(outlines: Sequence[Outline]) -> Outline:
    boxes = np.array([outline.bounds for outline in outlines])
    start, end = boxes[:, :2].min(0), (boxes[:, :2] + boxes[:, 2:]).max(0)
    bounds = [*start.tolist(), *(end - start).tolist()]
    pixels = np.any([outline.within(bounds) for outline in outlines], axis=0)
    return Outline(bounds[0], bounds[1], pixels, outlines[0].frame_shape)


def outlines_of(labels: np.ndarray) -> list[Outline]:
    """One for each value above 0 in a label image, in order of value."""
    from scipy import ndimage

    values, numbers = np.unique(labels[labels > 0], return_inverse=True)
    compact = np.zeros(labels.shape, np.int32)  # since the values can be huge
    compact[labels > 0] = numbers + 1
    return [
        Outline(columns.start, rows.start, labels[rows, columns] == value, labels.shape)
        for value, (rows, columns) in zip(values, ndimage.find_objects(compact), strict=True)
    ]


def centre_of(box: Sequence[float]) -> Point:
    return box[0] + box[2] / 2, box[1] + box[3] / 2


def shared_area(first: Sequence[float], second: Sequence[float]) -> float:
    width = min(first[0] + first[2], second[0] + second[2]) - max(first[0], second[0])
    height = min(first[1] + first[3], second[1] + second[3]) - max(first[1], second[1])
    return max(width, 0) * max(height, 0)


def overlap(first: Sequence[float], second: Sequence[float]) -> float:
    """Intersection over union."""
    shared = shared_area(first, second)
    return shared / (first[2] * first[3] + second[2] * second[3] - shared) if shared else 0.0


def clipped(box: Sequence[float], shape: Sequence[int]) -> Box:
    """The part of a box that lies in a picture of this shape."""
    x, y, width, height = box
    left, top = max(x, 0.0), max(y, 0.0)
    return left, top, min(x + width, shape[1]) - left, min(y + height, shape[0]) - top


def check_box(box: Any) -> Box:
    x, y, width, height = check_numbers("box", "x, y, width, height", box)
    if width <= 0 or height <= 0:
        raise UsageError(f"a box needs a width and height above 0, not {width:g} and {height:g}")
    return x, y, width, height


def suits(box: Box, shape: Sequence[int]) -> bool:
    """Whether there is something to look at in a box of a picture of this shape."""
    height, width = shape[:2]
    is_too_large = box[2] > _MOST_SIDE * width or box[3] > _MOST_SIDE * height
    is_inside = shared_area(box, (0, 0, width, height)) > 0
    return is_inside and min(box[2:]) >= _LEAST_SIDE and not is_too_large


def check_box_suits(box: Box, shape: Sequence[int]) -> None:
    height, width = shape[:2]
    spelled = ",".join(f"{value:g}" for value in box)
    if not shared_area(box, (0, 0, width, height)):
        raise DataError(
            f"the box {spelled} lies outside the {width} x {height} picture: "
            f"give x,y,width,height within it"
        )
    if not suits(box, shape):
        raise DataError(
            f"the box {spelled} does not suit the {width} x {height} picture: "
            "give its size in pixels"
        )


def check_point_suits(point: Point, shape: Sequence[int]) -> None:
    (x, y), (height, width) = point, shape[:2]
    if not (0 <= x < width and 0 <= y < height):
        raise DataError(
            f"the point {x:g},{y:g} lies outside the {width} x {height} picture: give x,y within it"
        )


def each_of(values: Any) -> list[Any]:
    """One box or point, or several."""
    if values is None:
        return []
    is_many = np.iterable(values) and all(np.iterable(value) for value in values)
    return list(values) if is_many and not isinstance(values, str) else [values]


def check_point(point: Any) -> Point:
    x, y = check_numbers("point", "x, y", point)
    return x, y
