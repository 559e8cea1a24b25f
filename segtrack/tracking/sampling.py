"""From frames of any type to the small upright 8-bit patches that the tracker looks at."""

import math
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import ArrayLike

from segtrack.core.histograms import colour_bins
from segtrack.core.hog import CELL
from segtrack.errors import DataError
from segtrack.tracking.pose import CellGrid, Pose

_HOT = 2  # a pixel this many times the range of its surroundings beyond them is hot
_COARSE_STEP = 3.2  # frame pixels to a patch pixel, past which samples are averaged
_LEVELS, _BLACK = 240, 8  # where the target and its surroundings lie among a patch's 256 levels
_LATTICE = 24  # samples along each side of a frame, from which its level is followed


def check_frame(image: ArrayLike) -> np.ndarray:
    """Return a frame in a form that OpenCV can sample: grey or three channels, contiguous."""
    frame = np.asarray(image)
    if frame.dtype.kind not in "biuf" or frame.ndim not in (2, 3) or not frame.size:
        raise DataError(
            "a frame must be an array of numbers, (height, width) or (height, width, channels), "
            f"not {frame.dtype} of shape {frame.shape}"
        )
    if frame.ndim == 3:
        frame = frame[..., :3] if frame.shape[2] >= 3 else frame[..., 0]
    if frame.dtype not in (np.uint8, np.uint16, np.float32):
        with np.errstate(over="ignore"):
            frame = frame.astype(np.float32)
    return np.ascontiguousarray(frame)


class Sampler:
    """Cuts 8-bit RGB patches from frames, with black and white fixed by the first frame."""

    def __init__(self, frame: np.ndarray, pose: Pose) -> None:
        self._gain, self._offset = 1.0, 0.0
        self._lattice: np.ndarray | None = None
        if frame.dtype == np.uint8 and frame.ndim == 3:
            return
        # Scientific frames seldom fill their type, and a dim target must still span many levels.
        x, y, width, height = pose.box
        rows = slice(max(0, int(y - pose.side)), math.ceil(y + height + pose.side))
        near = frame[rows, max(0, int(x - pose.side)) : math.ceil(x + width + pose.side)]
        (low, high), (least, most) = _finite_range(_without_hot(near)), _finite_range(frame)
        low, high = max(least, 2 * low - high), min(most, 2 * high - low)
        self._gain = _LEVELS / ((high - low) or (most - least) or 1)
        self._offset = _BLACK - low * self._gain
        self._lattice = _lattice_of(frame)

    @property
    def limits(self) -> tuple[float, float]:
        """The values that become black and white."""
        return -self._offset / self._gain, (255 - self._offset) / self._gain

    def follow_level(self, frame: np.ndarray) -> None:
        """Take out flicker and bleaching: a change that the whole of a measured frame shares."""
        if self._lattice is not None:
            before, self._lattice = self._lattice, _lattice_of(frame)
            low, change, high = np.sort(self._lattice - before)[len(before) * np.arange(1, 4) // 4]
            if abs(change) > (high - low) / 2:
                self._offset -= change * self._gain

    def patch(self, frame: np.ndarray, pose: Pose, grid: CellGrid, cell: int = CELL) -> np.ndarray:
        """Sample the grid with `cell` pixels to a cell's side."""
        step_x, step_y = pose.width / grid.width / cell, pose.height / grid.height / cell
        # Averaging four samples to a pixel tames aliasing at a cost that does not grow.
        fine = 2 if step_x * step_y > _COARSE_STEP**2 else 1
        width, height = grid.columns * cell * fine, grid.rows * cell * fine
        cos, sin = math.cos(pose.angle) / fine, math.sin(pose.angle) / fine
        a, b, c, d = cos * step_x, -sin * step_y, sin * step_x, cos * step_y
        mid_x, mid_y = (width - 1) / 2, (height - 1) / 2
        left, top = pose.x - 0.5 - a * mid_x - b * mid_y, pose.y - 0.5 - c * mid_x - d * mid_y
        patch = cv2.warpAffine(
            frame,
            np.array([[a, b, left], [c, d, top]]),
            (width, height),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        )
        if fine > 1:
            patch = cv2.resize(patch, (width // 2, height // 2), interpolation=cv2.INTER_AREA)
        return self._in_levels(patch)

    def points(self, frame: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Sample a frame at any points, given as two arrays of (rows, columns)."""
        x, y = (np.asarray(one - 0.5, np.float32) for one in (x, y))
        return self._in_levels(cv2.remap(frame, x, y, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE))

    def _in_levels(self, patch: np.ndarray) -> np.ndarray:
        if patch.dtype != np.uint8 or patch.ndim == 2 or self._gain != 1:
            patch = cv2.addWeighted(patch, self._gain, patch, 0, self._offset, dtype=cv2.CV_8U)
        return patch if patch.ndim == 3 else cv2.cvtColor(patch, cv2.COLOR_GRAY2RGB)


def _lattice_of(frame: np.ndarray) -> np.ndarray:
    sample = frame[:: -(-frame.shape[0] // _LATTICE), :: -(-frame.shape[1] // _LATTICE)]
    return np.nan_to_num(sample.astype(float).ravel(), posinf=0, neginf=0)


def _without_hot(patch: np.ndarray) -> np.ndarray:
    """A patch's values, but for lone pixels far outside the range of everything larger."""
    low, high = _finite_range(cv2.medianBlur(patch, 3) if patch.size else patch)
    reach = _HOT * (high - low) or math.inf
    return patch[(patch >= low - reach) & (patch <= high + reach)]


def _finite_range(values: np.ndarray) -> tuple[float, float]:
    values = values[np.isfinite(values)] if values.dtype.kind == "f" else values
    return (float(values.min()), float(values.max())) if values.size else (0.0, 0.0)


class SearchWindow:
    """The part of a frame in which the cues look, resampled so that the target is upright.

    Attributes:
        grid: The window's cells, and how many of them the target spans in its middle.
        patch: (grid.rows * CELL, grid.columns * CELL, 3) uint8.
    """

    def __init__(self, sampler: Sampler, frame: np.ndarray, pose: Pose, grid: CellGrid) -> None:
        self.grid = grid
        self.patch = sampler.patch(frame, pose, grid)

    @cached_property
    def bins(self) -> np.ndarray:
        """Each pixel's colour bin."""
        return colour_bins(self.patch)
