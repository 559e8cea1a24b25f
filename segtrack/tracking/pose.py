"""Where a target is, and the grid of cells that is laid over it."""

import cmath
import math
from typing import NamedTuple

import numpy as np

from segtrack.shapes import Box, Point, shared_area
from segtrack.tracking.similarity import Similarity

_FAST_SIZES = np.array([16, 18, 20, 24, 30, 32, 36, 40, 48, 54, 60, 64])  # for the FFT
_MOST_ASPECT = 8  # a thinner target is stretched to this


class Pose(NamedTuple):
    """A turned rectangle about (x, y), in frame coordinates, where pixel 0 spans 0 to 1."""

    x: float
    y: float
    width: float
    height: float
    angle: float = 0.0

    @classmethod
    def from_box(cls, box: Box) -> "Pose":
        x, y, width, height = box
        return cls(x + width / 2, y + height / 2, width, height)

    @property
    def side(self) -> float:
        """That of a square of the same area. The tracker's lengths are in these."""
        return math.sqrt(self.width * self.height)

    @property
    def box(self) -> Box:
        """The upright box around the ellipse that the rectangle holds."""
        cos, sin = math.cos(self.angle), math.sin(self.angle)
        width = math.hypot(self.width * cos, self.height * sin)
        height = math.hypot(self.width * sin, self.height * cos)
        return self.x - width / 2, self.y - height / 2, width, height

    def at(self, x: float, y: float) -> "Pose":
        return Pose(x, y, self.width, self.height, self.angle)

    def carried(self, motion: Similarity) -> "Pose":
        """As it lies after the whole picture has moved so."""
        zoom, turn = cmath.polar(motion.factor)
        x, y = motion((self.x, self.y))
        return Pose(x, y, zoom * self.width, zoom * self.height, self.angle + turn)

    def toward(self, other: "Pose", share: float) -> "Pose":
        """Moved this share of the way to another's centre."""
        return self.at(self.x + share * (other.x - self.x), self.y + share * (other.y - self.y))

    def distance_to(self, other: "Pose") -> float:
        return math.hypot(other.x - self.x, other.y - self.y)

    def touches(self, other: "Pose") -> bool:
        return shared_area(self.box, other.box) > 0

    def within(self, shape: tuple[int, ...]) -> "Pose":
        """Moved, if need be, so that its centre lies in a frame of this shape."""
        height, width = shape[:2]
        return self.at(min(max(self.x, 0.0), float(width)), min(max(self.y, 0.0), float(height)))


class CellGrid(NamedTuple):
    """A patch of cells, in whose middle the target spans `width` by `height` of them."""

    columns: int
    rows: int
    width: float
    height: float

    @classmethod
    def around(cls, pose: Pose, cells: float, margin: float) -> "CellGrid":
        """About `cells` squared cells, which reach `margin` sides past the target."""
        aspect = math.sqrt(min(max(pose.width / pose.height, 1 / _MOST_ASPECT), _MOST_ASPECT))
        extents = np.array([aspect, 1 / aspect]) + 2 * margin
        unit = cells / math.sqrt(extents.prod())
        columns, rows = _FAST_SIZES[np.abs(_FAST_SIZES - unit * extents[:, None]).argmin(1)]
        return cls(int(columns), int(rows), unit * aspect, unit / aspect)

    @property
    def side(self) -> float:
        """The target's, in cells."""
        return math.sqrt(self.width * self.height)

    def offsets(self) -> tuple[np.ndarray, np.ndarray]:
        """Each cell's offset from the middle of the patch: across as a row, down as a column."""
        across, down = (np.arange(size) - (size - 1) / 2 for size in (self.columns, self.rows))
        return across, down[:, None]

    def shifts(self) -> tuple[np.ndarray, np.ndarray]:
        """The target's shift that each cell of a response map stands for, laid out likewise.

        Cell (0, 0) is no shift, and negative ones wrap around, as an FFT gives them.
        """
        across, down = (np.fft.fftfreq(size, 1 / size) for size in (self.columns, self.rows))
        return across, down[:, None]

    def to_frame(self, pose: Pose, across: float, down: float) -> Point:
        """Turn an offset in cells from the middle of the patch into frame coordinates."""
        dx, dy = across * pose.width / self.width, down * pose.height / self.height
        cos, sin = math.cos(pose.angle), math.sin(pose.angle)
        return pose.x + cos * dx - sin * dy, pose.y + sin * dx + cos * dy

    def to_cells(self, pose: Pose, x: float, y: float) -> Point:
        cos, sin = math.cos(pose.angle), math.sin(pose.angle)
        dx, dy = cos * (x - pose.x) + sin * (y - pose.y), cos * (y - pose.y) - sin * (x - pose.x)
        return dx * self.width / pose.width, dy * self.height / pose.height
