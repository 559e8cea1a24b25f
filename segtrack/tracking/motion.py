"""Constant velocity, believed only as far as it has been right."""

from segtrack.tracking.target import Point

_COASTING = 0.95


class Motion:
    """A shaking camera makes the last step a poor guide, and steady motion a perfect one."""

    def __init__(self) -> None:
        self._x = self._y = 0.0
        # Running sums for the regression of each step on the velocity before it.
        self._agreement, self._energy = 1e-3, 2e-3

    @property
    def step(self) -> Point:
        belief = min(max(self._agreement / self._energy, 0), 1)
        return belief * self._x, belief * self._y

    def observe(self, dx: float, dy: float, gain: float = 0.5) -> None:
        self._agreement = 0.9 * self._agreement + dx * self._x + dy * self._y
        self._energy = 0.9 * self._energy + self._x**2 + self._y**2 + 1e-3
        self._x += gain * (dx - self._x)
        self._y += gain * (dy - self._y)

    def coast(self) -> None:
        self._x *= _COASTING
        self._y *= _COASTING
