"""Points, boxes and outlines, in a picture's coordinates, where pixel 0 spans 0 to 1."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from segtrack.errors import UsageError

Box = tuple[float, float, float, float]
Point = tuple[float, float]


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
        return (
            float(self.left),
            float(self.top),
            float(self.pixels.shape[1]),
            float(self.pixels.shape[0]),
        )

    @property
    def window(self) -> tuple[slice, slice]:
        height, width = self.pixels.shape
        return slice(self.top, self.top + height), slice(self.left, self.left + width)

    def trimmed(self) -> "Outline":
        return self.from_mask(self.pixels, self.left, self.top, self.frame_shape)

    def resampled(self, box: Box, frame_shape: tuple[int, int]) -> "Outline":
        """Stretch the pixels over `box` in another frame, and cut off what lies outside it."""
        left, top, right, bottom = map(round, (box[0], box[1], box[0] + box[2], box[1] + box[3]))
        if right <= left or bottom <= top or not self.pixels.size:
            return Outline(0, 0, np.zeros((0, 0), bool), frame_shape)
        pixels = cv2.resize(self.pixels.astype(np.float32), (right - left, bottom - top)) > 0.5
        rows = slice(max(0, -top), max(0, frame_shape[0] - top))
        pixels = pixels[rows, max(0, -left) : max(0, frame_shape[1] - left)]
        return Outline(max(0, left), max(0, top), pixels, frame_shape)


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


def check_numbers(name: str, form: str, values: Any) -> tuple[float, ...]:
    try:
        numbers = () if isinstance(values, str) else tuple(float(value) for value in values)
    except (TypeError, ValueError):
        numbers = ()
    if len(numbers) != form.count(",") + 1 or not all(map(math.isfinite, numbers)):
        raise UsageError(f"a {name} is the numbers {form}, not {values!r}")
    return numbers


def check_box(box: Any) -> Box:
    x, y, width, height = check_numbers("box", "x, y, width, height", box)
    if width <= 0 or height <= 0:
        raise UsageError(f"a box needs a width and height above 0, not {width:g} and {height:g}")
    return x, y, width, height
