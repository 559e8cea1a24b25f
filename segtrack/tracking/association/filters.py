"""Where each track's box should be: an interacting multiple model (Blom and Bar-Shalom 1988).

Each of a box's four coordinates has a bank of Kalman filters, one for each kind of motion, from a
steady drift to a jump of several widths. How common each kind is, and how much the detector's boxes
jitter, are learned from the scene. So one setting suits people, cells and balls at any frame rate.

The coordinates are the centre's x and y, and the logarithms of the width and the height. A track's
*belief* is (7, kinds, 4): each filter's mean and velocity, their three covariances, its weight, and
its last miss.
The functions here take a stack of them, with the tracks along axis 1. Times are frames.
"""

import math

import numpy as np

from segtrack.tracking.association.config import FilterConfig
from segtrack.tracking.similarity import STILL, Similarity

# A row for each kind of motion, of deviations in sides: of the velocity's change in a frame; of a
# random step, as a cell takes, or a detector's error that lasts; and of a new track's velocity.
_KINDS = np.array(
    [
        [0.002, 0.0, 0.05],
        [0.01, 0.0, 0.15],
        [0.003, 0.03, 0.05],
        [0.003, 0.15, 0.05],
        [0.04, 0.0, 0.5],
        [0.25, 0.0, 1.5],
        [2.0, 0.0, 3.0],
    ]
)
_PUSH, _WANDER, _FIRST_SPEED = _KINDS.T[..., None] ** 2
_OUTLIER = 9  # times the usual variance, for a box that is cut short or swollen by a neighbour
_LEAST_JITTER, _MOST_JITTER = 1e-3, 0.3  # sides
_FIRST_COUNT = 10.0  # the detections that the first guesses at the statistics are worth
_TINY = 1e-300


def coordinates(boxes: np.ndarray) -> np.ndarray:
    return np.concatenate([boxes[..., :2] + boxes[..., 2:] / 2, np.log(boxes[..., 2:])], -1)


def boxes_at(coordinates: np.ndarray) -> np.ndarray:
    sizes = np.exp(coordinates[..., 2:])
    return np.concatenate([coordinates[..., :2] - sizes / 2, sizes], -1)


def stacked(beliefs: list[np.ndarray]) -> np.ndarray:
    return np.array(beliefs).reshape(-1, 7, len(_KINDS), 4).swapaxes(0, 1).copy()


def expected(beliefs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each track's coordinates and their velocities: both (tracks, 4)."""
    means, velocities = (beliefs[:2] * beliefs[5]).sum(-2)
    return means, velocities


def spreads(beliefs: np.ndarray) -> np.ndarray:
    """How far each centre is usually off, in sides. Rare jumps count for little."""
    means, _, variances, _, _, weights, _ = beliefs
    usual = np.exp((weights * np.log(variances)).sum(1))
    return np.sqrt(usual[:, :2].sum(1) / np.exp((weights * means).sum(1)[:, 2:].sum(1)))


def extents(coordinates: np.ndarray) -> np.ndarray:
    """The squared units of a box's jitter: its own width and height, and 1 for the logarithms."""
    extents = np.ones_like(coordinates)
    extents[..., :2] = np.exp(2 * coordinates[..., 2:])
    return extents


class BoxFilters:
    """What the tracks of one scene share."""

    def __init__(self, config: FilterConfig) -> None:
        self._config = config
        self._shares = np.full((len(_KINDS), 4), 1 / len(_KINDS))
        self._jitter = config.first_jitter**2 * np.array([1.0, 1.0, 4.0, 4.0])
        self._pace = np.zeros(4)  # the mean squared velocity, in the units of `_units`
        self._count = _FIRST_COUNT

    def _units(self, coordinates: np.ndarray) -> np.ndarray:
        """The squared units of motion: the box's side, and a constant for the logarithms."""
        units = np.full_like(coordinates, self._config.size_noise**2)
        units[..., :2] = np.exp(coordinates[..., 2:].sum(-1, keepdims=True))
        return units

    def noise(self, seen: np.ndarray, scores: np.ndarray, purity: np.ndarray) -> np.ndarray:
        """The variances of detections' coordinates."""
        config = self._config
        doubt = (1 + config.doubt_jitter * (1 - scores)) * (1 + config.crowd_jitter * (1 - purity))
        return self._jitter * extents(seen) * doubt[:, None] ** 2

    def start(self, seen: np.ndarray, noise: np.ndarray) -> np.ndarray:
        """The beliefs of new tracks."""
        beliefs = np.zeros((7, len(seen), len(_KINDS), 4))
        beliefs[0], beliefs[2], beliefs[5] = seen[:, None], noise[:, None], self._shares
        beliefs[4] = (_FIRST_SPEED + self._pace) * self._units(seen)[:, None]
        return beliefs

    def predict(self, beliefs: np.ndarray, camera: Similarity, frames: float) -> None:
        """Move the beliefs on, in place."""
        mean, velocity, variance, covariance, velocity_variance, weight, _ = beliefs
        if camera != STILL:
            centres = camera.factor * (mean[..., 0] + 1j * mean[..., 1]) + camera.shift
            mean[..., 0], mean[..., 1] = centres.real, centres.imag
            mean[..., 2:] += math.log(abs(camera.factor))
        kept = (1 - self._config.drag) ** frames
        velocity *= kept
        covariance *= kept
        velocity_variance *= kept**2
        units = self._units((mean * weight).sum(1))[:, None] * frames
        push = _PUSH * units
        mean += velocity * frames
        variance += frames * (2 * covariance + frames * (velocity_variance + push / 3))
        variance += _WANDER * units
        covariance += frames * (velocity_variance + push / 2)
        velocity_variance += push
        weight += (1 - (1 - self._config.switching) ** frames) * (self._shares - weight)

    def densities(self, beliefs: np.ndarray, seen: np.ndarray, noise: np.ndarray) -> np.ndarray:
        """Of each coordinate of some detections for each track. All are (tracks, some, 4)."""
        mean, _, variance, _, _, weight = beliefs[:6, :, None]
        usual, odd = self._two_ways(seen[:, :, None] - mean, variance, noise[:, :, None])
        return (weight * (usual + odd)).sum(2)

    def _two_ways(
        self, miss: np.ndarray, variance: np.ndarray, noise: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The density of a miss if the detection is a usual one, and if it is an outlier."""
        share = self._config.outliers
        return (1 - share) * normal(miss, variance + noise), share * normal(
            miss, variance + _OUTLIER * noise
        )

    def correct(self, beliefs: np.ndarray, seen: np.ndarray, noise: np.ndarray) -> None:
        """Take in a detection for each belief, in place."""
        mean, velocity, variance, covariance, velocity_variance, weight, last_miss = beliefs
        miss, noise = seen[:, None] - mean, noise[:, None]
        usual, odd = self._two_ways(miss, variance, noise)
        zigzag = -(weight * np.sign(miss * last_miss)).sum(1).mean(0)
        last_miss[:] = miss
        oddness = (odd + _TINY) / (usual + odd + _TINY)
        total = 1 / ((1 - oddness) / (variance + noise) + oddness / (variance + _OUTLIER * noise))
        weight *= usual + odd + _TINY
        weight /= weight.sum(1, keepdims=True)
        gain, velocity_gain = variance / total, covariance / total
        mean += gain * miss
        velocity += velocity_gain * miss
        velocity_variance -= velocity_gain * covariance
        covariance *= 1 - gain
        variance *= 1 - gain
        self._learn(beliefs, seen, miss**2 / total, weight * (1 - gain), zigzag)
        self._interact(beliefs)

    def _learn(
        self,
        beliefs: np.ndarray,
        seen: np.ndarray,
        surprise: np.ndarray,
        telling: np.ndarray,
        zigzag: np.ndarray,
    ) -> None:
        """A miss tells of the jitter as far as the filter puts it down to the detector.

        But filters that take jitter for motion never do. They give themselves away by missing to
        one side and then the other, since a right filter's misses are independent (Mehra 1970).
        """
        velocity, weight = beliefs[1], beliefs[5]
        self._count = min(self._count + len(seen), self._config.memory)
        rate = min(len(seen) / self._count, 0.5)
        self._shares += rate * (np.maximum(weight.mean(0), self._config.least_share) - self._shares)
        self._shares /= self._shares.sum(0)
        speeds = (velocity * weight).sum(1) ** 2 / self._units(seen)
        self._pace += rate * (speeds.mean(0) - self._pace)
        # MacKay's fixed point, which unlike plain EM goes quickly to 0 for exact boxes.
        prior = 0.01 * len(seen)
        ratio = ((telling * surprise.clip(max=9)).sum((0, 1)) + prior) / (
            telling.sum((0, 1)) + prior
        )
        self._jitter *= (ratio * np.exp(self._config.zigzag * zigzag)) ** min(4 * rate, 1)
        self._jitter = self._jitter.clip(_LEAST_JITTER**2, _MOST_JITTER**2)

    def _interact(self, beliefs: np.ndarray) -> None:
        """Each filter starts the next step from a mix of its own state and the whole bank's."""
        weight, switching = beliefs[5], self._config.switching
        away = beliefs[:2] - (beliefs[:2] * weight).sum(2, keepdims=True)
        products = away[[0, 0, 1]] * away[[0, 1, 1]]
        overall = ((beliefs[2:5] + products) * weight).sum(2, keepdims=True)
        joining = switching * self._shares
        share = joining / (joining + (1 - switching) * weight)
        beliefs[:2] -= share * away
        beliefs[2:5] += share * (overall - beliefs[2:5] + (1 - share) * products)


def normal(miss: np.ndarray, variance: np.ndarray) -> np.ndarray:
    return np.exp(-0.5 * miss**2 / variance) / np.sqrt(2 * math.pi * variance)
