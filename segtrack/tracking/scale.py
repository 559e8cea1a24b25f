"""The scale estimator: a target's size, aspect and angle, once its place is known.

It keeps a tight HOG template of its own, and correlates that with the frame at a small change of
each of the three, either way. It works the same whatever the cues are. Estimating scale apart from
position follows Danelljan, Häger, Khan and Felsberg, "Accurate scale estimation for robust visual
tracking" (2014).
"""

import itertools
import math

import numpy as np

from segtrack.core import hog
from segtrack.tracking.config import ScaleConfig, learning_rate
from segtrack.tracking.pose import CellGrid, Pose
from segtrack.tracking.sampling import Sampler

_CELLS = 10  # along each side of the template
_EDGE = np.sqrt(np.sin((np.arange(_CELLS) + 0.5) / _CELLS * np.pi))
_TAPER = np.outer(_EDGE, _EDGE)[..., None].repeat(hog.CHANNELS, 2).astype(np.float32)
_TURNS = "size", "", "aspect", "size", "", "angle"
_LEAST_SIDE = 4.0  # pixels
_MOST_SIDE = 1.5  # of the frame's longer side


class ScaleEstimator:
    """
    Attributes:
        match: The correlation of the target in the latest frame with the template, up to 1.
    """

    def __init__(
        self, sampler: Sampler, frame: np.ndarray, pose: Pose, config: ScaleConfig
    ) -> None:
        self._sampler, self._first_pose, self._config = sampler, pose, config
        self._grid = CellGrid(_CELLS, _CELLS, _CELLS / config.context, _CELLS / config.context)
        self._first = self._template = self._latest = self._describe(frame, pose)
        self._was_zooming, self._turns = False, itertools.cycle(_TURNS)
        self._steps = {
            "size": config.size_step,
            "aspect": config.aspect_step,
            "angle": config.angle_step,
        }
        self._changes = dict(self._steps)  # the latest that was found of each
        self.match = 1.0

    @property
    def first_match(self) -> float:
        """Likewise, with the first frame."""
        return float(self._latest @ self._first)

    def _describe(self, frame: np.ndarray, pose: Pose) -> np.ndarray:
        """A unit vector of features."""
        cells = hog.hog_cells(self._sampler.patch(frame, pose, self._grid))
        return cells.ravel() / np.float32(hog.centre_cells(cells, _TAPER) + 1e-6)

    def estimate(self, frame: np.ndarray, pose: Pose, dt: float) -> Pose:
        """Observe the target, and return its pose with a better size, aspect and angle."""
        config, first = self._config, self._first_pose
        if not (names := self._due()):
            return pose
        self._latest = self._describe(frame, pose)
        self.match = float(self._latest @ self._template)
        for name in names:
            self._changes[name] = self._best_change(frame, pose, name, self._steps[name])
        growth, aspect, angle = (self._changes[name] * (name in names) for name in self._steps)
        # Growth by a whole step, twice running, means that the box is falling behind.
        is_zooming = growth == config.size_step and self.match > config.zoom_match
        size = growth * (config.zoom_gain if is_zooming and self._was_zooming else config.size_gain)
        self._was_zooming = is_zooming
        aspect, angle = config.aspect_gain * aspect, config.angle_gain * angle

        trust = math.sqrt(min(max(self.match, 0) / config.full_match, 1))
        returning = learning_rate(dt, config.return_memory)
        stretch = math.log(pose.width / pose.height * first.height / first.width)
        pose = _changed(
            pose,
            size=trust * size,
            aspect=trust * aspect - returning * stretch,
            angle=trust * angle - returning * math.sin(pose.angle),
        )
        most = _MOST_SIDE * max(frame.shape[:2])
        return pose._replace(
            width=_limited(pose.width, first.width, most),
            height=_limited(pose.height, first.height, most),
        )

    def _due(self) -> list[str]:
        """To save time, the size, aspect and angle take turns, unless they are changing."""
        turn, share = next(self._turns), self._config.busy_share
        return [
            name
            for name, step in self._steps.items()
            if name == turn or abs(self._changes[name]) > share * step
        ]

    def _best_change(self, frame: np.ndarray, pose: Pose, name: str, step: float) -> float:
        """The top of the parabola through the matches at -step, 0 and step, but within those."""
        less, more = (
            float(self._describe(frame, _changed(pose, **{name: change})) @ self._template)
            for change in (-step, step)
        )
        curvature = max(2 * self.match - less - more, 0)
        return step * min(max((more - less) / (2 * curvature + 1e-6), -1), 1)

    def learn(self, trust: float, dt: float) -> None:
        """Adapt the template to what was last observed."""
        rate = trust * learning_rate(dt, self._config.memory)
        anchoring = learning_rate(dt, self._config.anchor_memory)
        old = self._template
        self._template = old + rate * (self._latest - old) + anchoring * (self._first - old)


def _changed(pose: Pose, size: float = 0.0, aspect: float = 0.0, angle: float = 0.0) -> Pose:
    width, height = pose.width * math.exp(size + aspect), pose.height * math.exp(size - aspect)
    return Pose(pose.x, pose.y, width, height, pose.angle + angle)


def _limited(side: float, first: float, most: float) -> float:
    """A target that started past a limit may stay as it was."""
    return min(max(side, min(_LEAST_SIDE, first)), max(most, first))
