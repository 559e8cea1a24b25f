"""The part of a picture that is looked at, and what the networks see of it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from segtrack.drawing.regions import to_rgb
from segtrack.masks.networks import CELLS, ENCODER, SIDE
from segtrack.shapes import Box, Outline, Point, clipped

Limits = tuple[float, float] | None  # the values of black and white; None takes the window's own

_MOST_ASPECT = 2.2  # a window is squashed into a square, which the encoder bears up to here
_LEAST_SIDE = 24
_MOST_AVERAGED = 3  # pixels along each side of a patch's pixel; of more, some are passed over


class ViewWindow(NamedTuple):
    """Whole pixels, all within the picture."""

    left: int
    top: int
    width: int
    height: int

    @classmethod
    def whole(cls, shape: Sequence[int]) -> "ViewWindow":
        return cls(0, 0, shape[1], shape[0])

    @classmethod
    def around(cls, box: Box, margin: float, shape: Sequence[int]) -> "ViewWindow":
        """`margin` is a share of the box's mean side."""
        x, y, width, height = box
        sides = [side + margin * (width + height) for side in (width, height)]
        least = max(max(sides) / _MOST_ASPECT, _LEAST_SIDE)
        left, across = _span(x + width / 2, max(sides[0], least), shape[1])
        top, down = _span(y + height / 2, max(sides[1], least), shape[0])
        return cls(left, top, across, down)

    @classmethod
    def beyond(cls, box: Box, pixels: int, shape: Sequence[int]) -> "ViewWindow":
        x, y, width, height = box
        wider = x - pixels, y - pixels, width + 2 * pixels, height + 2 * pixels
        return cls(*map(int, clipped(wider, shape)))

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.top, self.top + self.height), slice(self.left, self.left + self.width)

    def to_cells(self, point: Point) -> Point:
        x, y = point
        return (x - self.left) * CELLS / self.width, (y - self.top) * CELLS / self.height

    def box_of(self, cells: np.ndarray) -> Box:
        """The box, in the picture, around the cells that are true."""
        x, y, width, height = cv2.boundingRect(cells.view(np.uint8))
        across, down = self.width / CELLS, self.height / CELLS
        return self.left + x * across, self.top + y * down, width * across, height * down

    def cover_of_box(self, box: Box) -> np.ndarray:
        """(CELLS, CELLS) float32: the share of each cell that lies in a box."""
        starts, ends = self.to_cells(box[:2]), self.to_cells((box[0] + box[2], box[1] + box[3]))
        cells = np.arange(CELLS, dtype=np.float32)
        across, down = (
            (np.minimum(cells + 1, float(end)) - np.maximum(cells, float(start))).clip(0)
            for start, end in zip(starts, ends, strict=True)
        )
        return np.outer(down, across)

    def cover_of(self, outline: Outline) -> np.ndarray:
        """Likewise, for an outline."""
        pixels = outline.within(self).view(np.uint8) * np.uint8(255)
        return resized(pixels, CELLS, CELLS) / np.float32(255)

    def moved_from(self, other: "ViewWindow", cells: np.ndarray) -> np.ndarray:
        """A map over another window's cells, as it lies in this one, with 0 elsewhere."""
        across, down = other.width / self.width, other.height / self.height
        x, y = self.to_cells((other.left, other.top))
        matrix = np.array([[across, 0, x + (across - 1) / 2], [0, down, y + (down - 1) / 2]])
        return cv2.warpAffine(cells, matrix, (CELLS, CELLS))


def _span(middle: float, length: float, limit: int) -> tuple[int, int]:
    """The start and the length of as much of a span as there is room for, but never too little."""
    start = min(max(round(middle - length / 2), 0), max(limit - _LEAST_SIDE, 0))
    return start, min(max(round(middle + length / 2), start + _LEAST_SIDE), limit) - start


def resized(picture: np.ndarray, width: int, height: int) -> np.ndarray:
    """Averaging by a whole factor is many times quicker than by any other, so it comes last."""
    across, down = (
        min(math.ceil(old / new), _MOST_AVERAGED)
        for old, new in zip(picture.shape[1::-1], (width, height), strict=True)
    )
    fine = cv2.resize(picture, (across * width, down * height))
    return cv2.resize(fine, (width, height), interpolation=cv2.INTER_AREA)


@dataclass(frozen=True, eq=False)
class View:
    """A window of one picture. It keeps no reference to that picture.

    Attributes:
        patch: (SIDE, SIDE, 3) uint8.
    """

    window: ViewWindow
    patch: np.ndarray
    is_mirrored: bool = False

    @classmethod
    def of(cls, image: np.ndarray, window: ViewWindow, limits: Limits) -> "View":
        return cls(window, to_rgb(resized(image[window.slices], SIDE, SIDE), limits))

    def mirrored(self) -> "View":
        return View(self.window, cv2.flip(self.patch, 1), not self.is_mirrored)

    @cached_property
    def colours(self) -> np.ndarray:
        """The patch in cells: (CELLS, CELLS, 3) uint8."""
        return resized(self.patch, CELLS, CELLS)

    @cached_property
    def features(self) -> Sequence[np.ndarray]:
        """The encoder's outputs, each channel of which has a mean of 0 and a deviation of 1."""
        return ENCODER(cv2.dnn.blobFromImage(self.patch, 1 / 255))
