"""The colour cue: a kernel-weighted histogram of the target, against that of its background.

The histogram and its mean shift are those of Comaniciu, Ramesh and Meer, "Kernel-based object
tracking" (2003). It is blind to shape, so it holds on to things that bend and turn.
"""

import math
from typing import Self

import cv2
import numpy as np

from segtrack.core import histograms
from segtrack.core.hog import CELL
from segtrack.core.profiles import EPANECHNIKOV, profile
from segtrack.shapes import Point
from segtrack.tracking.config import TrackerConfig
from segtrack.tracking.cues.colour_model import ColourModel
from segtrack.tracking.cues.cue import Cue
from segtrack.tracking.pose import CellGrid
from segtrack.tracking.sampling import SearchWindow

_RING_GAP = 1.2  # the ring starts at this squared radius, where the target's ellipse is at 1
_MOST_STEPS, _TOLERANCE = 10, 0.3  # of mean shift, in pixels of the patch


class ColourCue(Cue):
    def __init__(self, window: SearchWindow, config: TrackerConfig) -> None:
        self._config, self._colours = config.colour, ColourModel(window, config.colour)
        self._scratch = np.zeros(histograms.COLOUR_BINS, np.float32)
        self._filter = self._centre_surround_filter(window.grid)
        super().__init__(self.respond(window)[0, 0], config)

    def _centre_surround_filter(self, grid: CellGrid) -> np.ndarray:
        """The spectrum that takes a map's mean over the target, less its mean in a ring around."""
        across, down = grid.offsets()
        radii = (2 * across / grid.width) ** 2 + (2 * down / grid.height) ** 2
        margin = self._config.ring_margin * grid.side
        is_near = (abs(across) < grid.width / 2 + margin) & (abs(down) < grid.height / 2 + margin)
        kernel, ring = profile(EPANECHNIKOV, radii), is_near & (radii > _RING_GAP)
        return cv2.dft((kernel / kernel.sum() - ring / ring.sum()).astype(np.float32))

    def respond(self, window: SearchWindow) -> np.ndarray:
        cells = self._colours.likelihood(window.bins, CELL)
        # On one small map, OpenCV's transforms take a fifth of the time of SciPy's.
        return cv2.idft(
            cv2.mulSpectrums(cv2.dft(cells), self._filter, 0, conjB=True), None, cv2.DFT_SCALE
        )

    def learn(self, window: SearchWindow, trust: float, dt: float) -> None:
        self._colours.learn(window, trust, dt)

    # The baseline is the target's contrast with its ring. Where that is low, colour says little.

    @property
    def response_weight(self) -> float:
        return self._config.response_weight * self.baseline**3

    @property
    def confidence_weight(self) -> float:
        return self._config.confidence_weight * self.baseline

    @property
    def can_scan(self) -> bool:
        return self.baseline > self._config.scan_baseline

    def scan(self, patch: np.ndarray, width: int, height: int) -> np.ndarray:
        chances = self._colours.likelihood(histograms.colour_bins(patch), 1)
        surround = cv2.blur(chances, (2 * width + 1, 2 * height + 1))
        return cv2.blur(chances, (width, height)) - surround

    def refine(self, window: SearchWindow, shift: Point) -> Point:
        """Climb the Bhattacharyya coefficient by mean shift."""
        colours, centred = self._colours, self._colours.ellipse
        x, y = centred.x + shift[0] * CELL, centred.y + shift[1] * CELL
        for _ in range(_MOST_STEPS):
            kernel = centred._replace(x=x, y=y)
            x, y, _ = histograms.shift_histogram(
                window.bins, kernel, colours.target, colours.background, self._scratch
            )
            if math.hypot(x - kernel.x, y - kernel.y) < _TOLERANCE:
                break
        return (x - centred.x) / CELL, (y - centred.y) / CELL

    def resembles(self, other: Self) -> bool:
        bhattacharyya = float(np.sqrt(self._colours.target) @ np.sqrt(other._colours.target))
        return bhattacharyya > self._config.distractor_similarity
