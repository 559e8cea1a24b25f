"""Size, aspect and turn, from how well a tight template matches when each is changed a little."""

import math

import numpy as np

from segtrack.core import patches
from segtrack.tracking.pose import Grid, Pose, Sampler

_CELLS = 10
_GRID = Grid(_CELLS, _CELLS, _CELLS / 1.3, _CELLS / 1.3)
_EDGE = np.sqrt(np.sin((np.arange(_CELLS) + 0.5) / _CELLS * np.pi))
_TAPER = np.outer(_EDGE, _EDGE)[..., None].repeat(patches.CHANNELS, 2).astype(np.float32)
# For scale, aspect and angle: how far to try, in logarithms and radians, and how far to follow.
_STEPS = np.array([0.05, 0.06, 0.12])
_GAINS = np.array([0.6, 0.4, 0.6])
_SPRINT = 2.5
_RATE, _ANCHOR = 0.02, 0.002
_RETURN = 0.01  # aspect and angle lean back to the first frame's


def _changed(pose: Pose, scale: float, aspect: float, angle: float) -> Pose:
    width, height = pose.width * math.exp(scale + aspect), pose.height * math.exp(scale - aspect)
    return Pose(pose.x, pose.y, width, height, pose.angle + angle)


class ShapeModel:
    def __init__(self, sampler: Sampler, frame: np.ndarray, pose: Pose) -> None:
        self._sampler, self._aspect = sampler, pose.width / pose.height
        self._first = self._template = self._latest = self._describe(frame, pose)
        self._outran = False
        self.likeness = 1.0  # of the latest frame to the template

    def _describe(self, frame: np.ndarray, pose: Pose) -> np.ndarray:
        cells = patches.gradient_cells(self._sampler.patch(frame, pose, _GRID))
        return cells.ravel() / np.float32(patches.centre_cells(cells, _TAPER) + 1e-6)

    def fit(self, frame: np.ndarray, pose: Pose) -> Pose:
        """Move toward the top of a parabola through three matches, along each of the three."""
        self._latest = self._describe(frame, pose)
        match = self.likeness = float(self._latest @ self._template)
        less, more = np.array(
            [
                [self._describe(frame, _changed(pose, *step)) @ self._template for step in steps]
                for steps in (-np.diag(_STEPS), np.diag(_STEPS))
            ]
        )
        tops = ((more - less) / (2 * (2 * match - less - more).clip(0) + 1e-6)).clip(-1, 1)
        # Growth that outruns the step twice running is followed faster. Shrinking is not, since
        # an occluder looks like that.
        outran, self._outran = self._outran, bool(tops[0] == 1 and match > 0.5)
        tops[0] *= _SPRINT if outran and self._outran else 1
        scale, aspect, angle = (
            _GAINS * _STEPS * tops * math.sqrt(min(max(match, 0) / 0.6, 1))
        ).tolist()
        aspect -= _RETURN * math.log(pose.width / pose.height / self._aspect)
        return _changed(pose, scale, aspect, angle - _RETURN * math.sin(pose.angle))

    def learn(self, trust: float) -> None:
        template = self._template
        self._template = (
            template
            + _RATE * trust * (self._latest - template)
            + _ANCHOR * (self._first - template)
        )
