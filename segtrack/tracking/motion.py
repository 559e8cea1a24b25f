"""A constant-velocity motion model, which is believed only as far as it has been right."""

from segtrack.shapes import Point
from segtrack.tracking.config import MotionConfig, learning_rate

_STILL = 1e-3  # square pixels, which keep the reliability defined for a target at rest


class MotionModel:
    """A shaking camera makes the last step a poor guide, and steady motion a perfect one.

    So each step is regressed on the one that the velocity foretold. The slope is its reliability.
    """

    def __init__(self, config: MotionConfig) -> None:
        self._config = config
        self._velocity_x = self._velocity_y = 0.0  # pixels a second
        self._covariance, self._variance = _STILL, 2 * _STILL  # the regression's running sums

    def predict(self, dt: float) -> Point:
        """The step to expect in `dt` seconds, in pixels."""
        reliability = min(max(self._covariance / self._variance, 0), 1)
        return reliability * self._velocity_x * dt, reliability * self._velocity_y * dt

    def observe(self, dx: float, dy: float, dt: float, gain: float) -> None:
        """Take in a step of (dx, dy) pixels. The velocity moves toward it by `gain`."""
        x, y = self._velocity_x * dt, self._velocity_y * dt
        kept = 1 - learning_rate(dt, self._config.reliability_memory)
        self._covariance = kept * self._covariance + dx * x + dy * y
        self._variance = kept * self._variance + x * x + y * y + _STILL
        self._velocity_x += gain * (dx - x) / dt
        self._velocity_y += gain * (dy - y) / dt

    def coast(self, dt: float) -> None:
        """Slow down, over a frame in which the target was not seen."""
        kept = 1 - learning_rate(dt, self._config.coasting_memory)
        self._velocity_x *= kept
        self._velocity_y *= kept
