"""What the tracker asks of a cue. No cue knows of any other."""

import math
from abc import ABC, abstractmethod
from typing import Self

import numpy as np

from segtrack.shapes import Point
from segtrack.tracking.config import TrackerConfig, learning_rate
from segtrack.tracking.sampling import SearchWindow


class Cue(ABC):
    """A model of the target's appearance, made from the first window, which is centred on it.

    Attributes:
        baseline: The response that it usually finds for this target. A subclass passes in that of
            the first frame, and it then follows the tracked frames. If that is only a guess, the
            subclass also says how many frames it `counts_for`, and the next few soon replace it.
    """

    def __init__(
        self, baseline: float, config: TrackerConfig, counts_for: float = math.inf
    ) -> None:
        self.baseline = max(float(baseline), 0.0)
        self._baseline_config = config.baseline
        self._samples = counts_for

    @abstractmethod
    def respond(self, window: SearchWindow) -> np.ndarray:
        """Say how well the target fits at each shift from the window's middle, from about 0 to 1.

        The map is (grid.rows, grid.columns) float32, laid out as `CellGrid.shifts` says.
        """

    @abstractmethod
    def learn(self, window: SearchWindow, trust: float, dt: float) -> None:
        """Adapt to a window that is centred on the target. `trust`, up to 1, scales the rate."""

    @property
    def response_weight(self) -> float:
        """The weight of its response, once that has been divided by the baseline."""
        return 1.0

    @property
    def confidence_weight(self) -> float:
        """The weight of its match in the tracker's confidence."""
        return 1.0

    def match(self, response: float) -> float:
        """A response as a share of the baseline."""
        config = self._baseline_config
        return max(response / max(self.baseline, config.least), config.least_match)

    def update_baseline(self, response: float, dt: float) -> None:
        """Take in the response in a tracked frame."""
        self._samples += 1
        rate = max(learning_rate(dt, self._baseline_config.memory), 1 / self._samples)
        self.baseline = max(self.baseline + rate * (response - self.baseline), 0.0)

    def fade_baseline(self, missing: float, dt: float) -> None:
        """Ask a little less of a target that has been missing for this many seconds."""
        if missing < self._baseline_config.fading_for:
            self.baseline *= 1 - learning_rate(dt, self._baseline_config.fading_memory)

    # What follows is optional.

    def refine(self, window: SearchWindow, shift: Point) -> Point:
        """Improve on the peak of its response, in cells. It is asked only if it is the only cue."""
        return shift

    @property
    def can_scan(self) -> bool:
        """Whether `scan` is worth calling for this target."""
        return False

    def scan(self, patch: np.ndarray, width: int, height: int) -> np.ndarray:
        """Score each pixel of a wide, coarse patch as the centre of a target of this size."""
        raise NotImplementedError

    def resembles(self, other: Self) -> bool:
        """Whether it could take another target, which has this cue too, for its own."""
        return True
