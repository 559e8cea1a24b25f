"""What a box looks like, and how much that says of whether two boxes hold the same thing.

A *signature* is the square root of a kernel-weighted colour histogram, in three stripes. So the dot
product of two is their Bhattacharyya coefficient, which the colour cue climbs.
"""

from typing import Any

import cv2
import numpy as np

from segtrack.core.histograms import stripe_signatures
from segtrack.tracking.association.config import LikenessConfig
from segtrack.tracking.sampling import Sampler

_ROWS, _COLUMNS, _STRIPES = 24, 16, 3
_LEVELS = np.arange(256)
_LIGHTS, _TINTS = 8, 5
# Fine among dark and drab colours, of which most things are.
_LIGHT_BINS = (np.sqrt(_LEVELS) * _LIGHTS / 16).astype(int)
_TINT_BINS = np.digitize(_LEVELS - 128, [-20, -6, 6, 20])
_BINS = np.uint8(np.dstack([_LIGHT_BINS * _TINTS**2, _TINT_BINS * _TINTS, _TINT_BINS]))
_COLOURS = _LIGHTS * _TINTS**2
LENGTH = _STRIPES * _COLOURS

_SPAN = 1.4  # of the samples, in the box's width: the outer ones are of its surroundings
_SURROUND_WEIGHT = 4.0
_DOWN, _ACROSS = (np.indices((_ROWS, _COLUMNS)).reshape(2, -1) + 0.5) / [[_ROWS], [_COLUMNS]]
_ACROSS = _SPAN * (_ACROSS - 0.5)
_KERNEL = np.exp(-((_ACROSS / 0.22) ** 2)) * (1 - (2 * _DOWN - 1) ** 4) * (abs(_ACROSS) < 0.5)

_LEAST_DISTANCE = 0.02  # sampling alone makes about this much
_FIRST_GUESS = np.array([[-2.0, 4.3], [-1.0, 1.3]])  # as `Likeness._moments`
_FIRST_COUNT, _MEMORY = 5, 300  # pairs
_LEAST_VARIANCE = 0.1
_MOST_DEVIATIONS = 2.5
_FADED = 0.4  # of the way from the same thing's distance to another's


def signatures_of(sampler: Sampler, frame: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """(boxes, LENGTH) float32."""
    if not len(boxes):
        return np.zeros((0, LENGTH), np.float32)
    x, y, width, height = boxes.T[..., None]
    colours = sampler.points(frame, x + width * (0.5 + _ACROSS), y + height * _DOWN)
    parts = cv2.LUT(cv2.cvtColor(colours, cv2.COLOR_RGB2YCrCb), _BINS)
    bins = cv2.transform(parts, np.ones((1, 3))).reshape(len(boxes), _STRIPES, -1)
    return stripe_signatures(bins, _KERNEL.reshape(_STRIPES, -1), _COLOURS, _SURROUND_WEIGHT)


def blended(old: np.ndarray, new: np.ndarray, rate: float) -> np.ndarray:
    mean = old + np.float32(rate) * (new - old)
    return mean / np.sqrt(mean @ mean)


def log_distances(coefficients: Any) -> Any:
    return np.log(1 + _LEAST_DISTANCE - coefficients)


class Likeness:
    """Learns how far one thing's signatures lie apart in this scene, and how far two things'.

    Where all look alike, as cells do, the two are the same, and signatures then count for nothing.
    """

    def __init__(self, config: LikenessConfig) -> None:
        self._config = config
        # For the same thing and for others: the mean log distance, and the mean of its square.
        self._moments, self._counts = _FIRST_GUESS.copy(), np.full(2, _FIRST_COUNT)
        self._tally()

    def _tally(self) -> None:
        (same, self._other), squares = self._moments.T.tolist()
        self._variance = max((sum(squares) - same**2 - self._other**2) / 2, _LEAST_VARIANCE)
        self._apart = max(self._other - same, 0)

    @property
    def can_tell_apart(self) -> bool:
        return self._apart**2 > self._variance

    def evidence(self, distances: np.ndarray, unseen: np.ndarray) -> np.ndarray:
        """That pairs are the same thing, given for how many frames each track was `unseen`."""
        config = self._config
        evidence = config.weight * self._log_odds(distances, -np.expm1(-unseen / config.fading))
        return evidence.clip(-config.most_against, config.most_for)

    def evidence_later(self, distance: float) -> float:
        """Likewise for the means of several looks, taken long apart."""
        return float(self._log_odds(distance, 1.0))

    def _log_odds(self, distances: Any, staleness: Any) -> Any:
        """Of two normal laws with one variance."""
        apart = self._apart * (1 - _FADED * staleness)
        return apart / self._variance * (self._other - apart / 2 - distances)

    def learn(self, same: np.ndarray, others: np.ndarray) -> None:
        for row, distances in enumerate([same, others]):
            if count := len(distances):
                # Or one pair of mixed-up tracks would spoil what is needed to notice that they are.
                mean, reach = self._moments[row, 0], _MOST_DEVIATIONS * self._variance**0.5
                distances = distances.clip(mean - reach, mean + reach)
                self._counts[row] = min(self._counts[row] + count, _MEMORY)
                moments = distances.sum() / count, distances @ distances / count
                rate = min(count / self._counts[row], 0.5)
                self._moments[row] += rate * (moments - self._moments[row])
        self._tally()
