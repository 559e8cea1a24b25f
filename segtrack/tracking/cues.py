"""What the tracker climbs. A cue turns a view into a surface over the target's possible moves.

On a surface, cell (0, 0) stands for no movement, and negative moves wrap around.
"""

import math
from collections.abc import Callable
from typing import Protocol

import numpy as np
from scipy import fft

from segtrack.core import patches
from segtrack.core.patches import CELL
from segtrack.core.profiles import EPANECHNIKOV, profile
from segtrack.tracking.pose import Grid, Pose, View


class Cue(Protocol):
    # How well it usually tells the target from its surround: its usual `evidence`.
    usual: float

    def learn(self, view: View, trust: float) -> None:
        """Adapt to a view that is centred on the target; `trust` runs from 0 to 1."""

    def respond(self, view: View) -> tuple[np.ndarray, np.ndarray]:
        """Return the surface to climb, and the evidence for the target at each of its cells."""

    @property
    def pull(self) -> float:
        """Its weight in the sum of surfaces, each divided by its usual evidence."""

    @property
    def say(self) -> float:
        """Its weight in the tracker's confidence."""

    def match(self, evidence: float) -> float:
        """Evidence as a share of the usual. A floor keeps one cue from vetoing another."""

    def expect(self, evidence: float, age: int) -> None:
        """Move `usual` toward the evidence of a tracked frame."""


def _offsets(grid: Grid) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's offset from the middle of the patch: across as a row, down as a column."""
    return np.arange(grid.columns) - (grid.columns - 1) / 2, np.arange(grid.rows)[:, None] - (
        grid.rows - 1
    ) / 2


def moves(grid: Grid) -> tuple[np.ndarray, np.ndarray]:
    """The move that each cell of a surface stands for: across as a row, down as a column."""
    return fft.fftfreq(grid.columns, 1 / grid.columns), fft.fftfreq(grid.rows, 1 / grid.rows)[
        :, None
    ]


class ColourCue:
    """The kernel histogram of Comaniciu, Ramesh and Meer (2003), against its surround's."""

    _RATE = 0.03
    _ANCHOR = 0.01  # each frame also leans back to the first, so a drift is not learned for good
    _SURROUND = 0.7  # in mean sides
    _RING = 0.3

    def __init__(self, view: View) -> None:
        grid = view.grid
        self.target, self.surround, self._scratch = np.zeros((3, patches.COLOUR_BINS), np.float32)
        self._across, self._down = _offsets(grid)
        self._side = math.sqrt(grid.width * grid.height)
        u = (2 * self._across / grid.width) ** 2 + (2 * self._down / grid.height) ** 2
        reach = self._RING * self._side
        ring = (
            (abs(self._across) < grid.width / 2 + reach)
            & (abs(self._down) < grid.height / 2 + reach)
            & (u > 1.2)
        )
        kernel = profile(EPANECHNIKOV, u)
        self._kernel, self._ring = kernel / kernel.sum(), ring / ring.sum()
        filters = np.array([self._kernel - self._ring / 2, self._kernel - self._ring], np.float32)
        self._filters = fft.rfft2(filters).conj()
        self._add(view, 1.0)
        self._first = self._ANCHOR * self.target
        self.usual = max(float(self.respond(view)[1][0, 0]), 0.0)
        self._first_rim = self._rim(view)

    def _ellipse(
        self, grid: Grid, x: float = 0.0, y: float = 0.0
    ) -> tuple[float, float, float, float]:
        centre_x, centre_y = (grid.columns / 2 + x) * CELL - 0.5, (grid.rows / 2 + y) * CELL - 0.5
        return centre_x, centre_y, grid.width * CELL / 2, grid.height * CELL / 2

    def _add(self, view: View, rate: float) -> None:
        reach = self._SURROUND * self._side * CELL
        patches.add_histograms(
            view.bins, self._ellipse(view.grid), reach, rate, self.target, self.surround
        )

    def learn(self, view: View, trust: float) -> None:
        self._add(view, self._RATE * trust)
        self.target *= 1 - self._ANCHOR
        self.target += self._first
        view.likelihood = self.likelihood(view.bins, CELL)

    def likelihood(self, bins: np.ndarray, cell: int) -> np.ndarray:
        return patches.likelihood_cells(bins, self.target, self.surround, cell)

    def respond(self, view: View) -> tuple[np.ndarray, np.ndarray]:
        cells = view.likelihood = self.likelihood(view.bins, CELL)
        surface, contrast = fft.irfft2(fft.rfft2(cells) * self._filters, cells.shape)
        return surface, contrast

    @property
    def pull(self) -> float:
        return 2.4 * self.usual**3

    @property
    def say(self) -> float:
        return 1.6 * self.usual

    def match(self, evidence: float) -> float:
        return max(evidence / max(self.usual, 0.05), 0.25)

    def expect(self, evidence: float, age: int) -> None:
        # Falling slowly keeps a gradual occlusion from becoming the norm.
        rate = max(0.03 if evidence > self.usual else 0.015, (age + 2) ** -2)
        self.usual = max(self.usual + rate * (evidence - self.usual), 0.0)

    def likeness(self, other: "ColourCue") -> float:
        """The Bhattacharyya coefficient of two targets."""
        return float(np.sqrt(self.target) @ np.sqrt(other.target))

    def refine(self, view: View, across: float, down: float) -> tuple[float, float]:
        """Climb the Bhattacharyya coefficient by mean shift, from a move in cells."""
        x0, y0, half_width, half_height = self._ellipse(view.grid)
        x, y = x0 + across * CELL, y0 + down * CELL
        for _ in range(10):
            kernel = (x, y, half_width, half_height)
            x, y, _ = patches.shift_histogram(
                view.bins, kernel, self.target, self.surround, self._scratch
            )
            if math.hypot(x - kernel[0], y - kernel[1]) < 0.3:
                break
        return (x - x0) / CELL, (y - y0) / CELL

    def _rim(self, view: View) -> np.ndarray:
        """How like the target the box's sides and ends look: 0 as the surround, 1 as its middle."""
        cells, grid = self.likelihood(view.bins, CELL), view.grid
        x, y = abs(2 * self._across / grid.width), abs(2 * self._down / grid.height)
        rims = [(1 - 2 * abs(a - 1)).clip(0) * (1.1 - b).clip(0, 0.5) for a, b in ((x, y), (y, x))]
        low, high = (cells * self._ring).sum(), (cells * self._kernel).sum()
        return np.array([(cells * rim).sum() / rim.sum() - low for rim in rims]) / max(
            high - low, 0.1
        )

    def resize(self, view: View) -> Pose:
        """Grow the box if its rim looks more like the target than at first; else shrink it."""
        wider, taller = np.exp(
            0.4 * self.usual**2 * (self._rim(view) - self._first_rim).clip(-0.5, 0.5)
        )
        return view.pose._replace(
            width=view.pose.width * float(wider), height=view.pose.height * float(taller)
        )


class TemplateCue:
    """A correlation filter on gradient and colour cells, confined to the box.

    The confinement is by ADMM, one round a frame. Frequencies that vary from frame to frame are
    played down, which makes the filter that of all past frames and not merely of their mean.
    """

    _RATE = 0.02
    _PEAK_WIDTH = 0.09  # in mean sides
    _STIFFNESS = 0.1
    _CAUTION = 8.0
    _LEAST_USUAL = 0.2  # noise alone reaches 0.08, and that must never pass for a target
    _GAINS = (*[1.0] * patches.DIRECTIONS, 2.0, 2.5, 2.5, 1.0)
    pull = say = 1.0

    def __init__(self, view: View) -> None:
        grid = view.grid
        across, down = _offsets(grid)
        taper = np.cos(np.pi * across / grid.columns) * np.cos(np.pi * down / grid.rows)
        self._taper = (taper[..., None] * self._GAINS / math.sqrt(taper.size)).astype(np.float32)
        inside = (grid.width / 2 + 0.5 - abs(across)).clip(0, 1) * (
            grid.height / 2 + 0.5 - abs(down)
        ).clip(0, 1)
        self._inside = inside[..., None].repeat(patches.CHANNELS, 2).astype(np.float32)
        x, y = moves(grid)
        peak = np.exp(-(x**2 + y**2) / (2 * self._PEAK_WIDTH**2 * grid.width * grid.height))
        self._goal = fft.rfft2(peak).real.astype(np.float32)
        self._mean = self._spectrum(view)
        self._variance = np.zeros(self._mean.shape, np.float32)
        self._filter, self._dual = np.zeros_like(self._mean), np.zeros_like(self._mean)
        self._lessons = 0
        for _ in range(4):
            self._solve()
        # The frame that it was made from flatters it.
        self.usual = max(0.7 * float(self.respond(view)[1][0, 0]), 0.02)

    def _spectrum(self, view: View) -> np.ndarray:
        cells = patches.gradient_cells(view.patch)
        if view.likelihood is not None:
            cells[..., patches.SPARE] = view.likelihood
        patches.centre_cells(cells, self._taper)
        return fft.rfft2(cells, axes=(0, 1))

    def _solve(self) -> None:
        prior = self._filter - self._dual
        free = patches.solve_filter(
            self._mean, self._variance, self._goal, prior, self._STIFFNESS, self._CAUTION
        )
        free += self._dual
        confined = fft.irfft2(free, self._inside.shape[:2], axes=(0, 1)) * self._inside
        self._filter = fft.rfft2(confined, axes=(0, 1))
        self._dual = free - self._filter

    def learn(self, view: View, trust: float) -> None:
        self._lessons += 1
        rate = max(self._RATE, 0.5 / (self._lessons + 1)) * trust
        patches.blend_spectrum(self._spectrum(view), rate, self._mean, self._variance)
        self._solve()

    def respond(self, view: View) -> tuple[np.ndarray, np.ndarray]:
        surface = fft.irfft2(
            patches.correlate(self._spectrum(view), self._filter), self._inside.shape[:2]
        )
        return surface, surface

    def match(self, evidence: float) -> float:
        return max(evidence / max(self.usual, self._LEAST_USUAL), 0.15)

    def expect(self, evidence: float, age: int) -> None:
        self.usual = max(self.usual + max(0.03, 1 / (age + 2)) * (evidence - self.usual), 0.02)


# In the order in which they run: the template also looks at the colour cue's likelihood.
CUES: dict[str, Callable[[View], Cue]] = {"color": ColourCue, "template": TemplateCue}
