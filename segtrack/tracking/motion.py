"""The motion model: several guesses at a target's next step, each believed as far as it was right.

A camera on a tripod, one that shakes and one that follows the target each suit another guess, and
so do a thing at rest, a walker and a falling ball. How far the guesses have missed says how widely
to search. Points, steps and velocities are complex numbers, x + iy, in pixels and seconds.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from segtrack.tracking.config import MotionConfig, learning_rate
from segtrack.tracking.footage import Footage
from segtrack.tracking.pose import Pose
from segtrack.tracking.similarity import Similarity

_LEAST_MISS = 0.01  # sides, so that no guess is ever taken for exact
_SMALL = 0.03  # of the frame's longer side
_LAUNCH_STEPS = 4  # a velocity that is given counts as the mean of so many steps
_IMPACT = 3.0  # a miss of this many usual ones is a bounce or a hit, and no steady acceleration


def small_side(pose: Pose, frame: np.ndarray) -> float:
    """The unit of sudden moves: only a small thing goes several of its own sides in a frame."""
    return min(pose.side, _SMALL * max(frame.shape))


@dataclass(slots=True)
class _Guess:
    """An alpha-beta-gamma filter, whose position is always the measured one."""

    is_on_background: bool  # or else in the picture
    velocity_gain: float
    acceleration_gain: float = 0.0
    velocity: complex = 0  # the mean over the latest step
    acceleration: complex = 0
    variance: float = 0.0  # the running mean of its squared misses


class Forecast(NamedTuple):
    """What is expected of a target in a frame. Lengths are in pixels."""

    pose: Pose
    last: Pose  # in the frame before
    spread: float  # by how much `pose` can be expected to miss, if the target goes on as it has
    surprise: float  # and if it bounces, stops or swerves
    missing: float  # seconds for which it has not been seen

    def log_odds(self, pose: Pose) -> float:
        """Of a place, against the predicted one, by a law with heavy tails: Student's."""
        return -1.5 * math.log1p((pose.distance_to(self.pose) / self.surprise) ** 2)


class MotionModel:
    def __init__(self, config: MotionConfig) -> None:
        self._config, quick, slow = config, config.quick_gain, config.slow_gain
        self._guesses = [
            *(_Guess(False, gain) for gain in (0.0, quick)),
            *(_Guess(True, gain) for gain in (0.0, slow, quick)),
            _Guess(True, 1.0, config.acceleration_gain),
        ]
        self._steps, self._last_dt = 0, 0.0

    def predict(self, pose: Pose, camera: Similarity, dt: float) -> Pose:
        """Where a target that had this pose should be, `dt` seconds and a camera's step later."""
        steps, weights = self._guess_steps(pose, camera, dt), self._weights(pose)
        step = sum(step * weight for step, weight in zip(steps, weights, strict=True))
        return pose.at(pose.x + step.real, pose.y + step.imag)

    def forecast(self, pose: Pose, footage: Footage, dt: float, missing: float) -> Forecast:
        """Likewise, with how sure that is. The target has not been seen for `missing` seconds."""
        config = self._config
        predicted = self.predict(pose, footage.step, dt).within(footage.frame.shape)
        if self._steps < 2:
            spread = config.first_spread * small_side(pose, footage.frame)
        else:
            pairs = zip(self._guesses, self._weights(pose), strict=True)
            spread = math.sqrt(sum(guess.variance * weight for guess, weight in pairs))
            spread *= max(dt / self._last_dt, 1)
        wander = pose.side * (config.wander + config.wander_speed * missing)
        return Forecast(
            predicted, pose, spread, wander + spread + predicted.distance_to(pose), missing
        )

    def observe(
        self, before: Pose, now: Pose, camera: Similarity, dt: float, trust: float = 1.0
    ) -> None:
        """Take in a step. `trust`, up to 1, scales the gains, for boxes that jitter."""
        self._steps += 1
        rate = max(learning_rate(dt, self._config.miss_memory), 1 / self._steps)
        step, between = complex(now.x - before.x, now.y - before.y), (self._last_dt + dt) / 2
        for guess, guessed in zip(
            self._guesses, self._guess_steps(before, camera, dt), strict=True
        ):
            miss, gain = step - guessed, trust * guess.velocity_gain
            is_steady = self._steps > 1 and abs(miss) ** 2 < _IMPACT**2 * guess.variance
            guess.velocity += guess.acceleration * between
            guess.acceleration += is_steady * trust * guess.acceleration_gain * miss / dt / between
            if gain and self._steps == 1:  # it had no velocity, so most of the miss is not its own
                guess.velocity, miss = trust * miss / dt, self._config.first_miss * miss
            elif gain:
                guess.velocity += max(gain, trust / self._steps) * miss / dt
            guess.variance += rate * (abs(miss) ** 2 - guess.variance)
        self._last_dt = dt

    def launch(self, velocity: complex, spread: float, dt: float) -> None:
        """Take a velocity against the background as known. A step misses by `spread` pixels."""
        for guess in self._guesses:
            guess.velocity, guess.acceleration = velocity * bool(guess.velocity_gain), 0
            miss = abs(velocity - guess.velocity) * dt
            guess.variance = (spread**2 + miss**2) * (1 if guess.is_on_background else 2)
        self._steps, self._last_dt = _LAUNCH_STEPS, dt

    def coast(self, dt: float) -> None:
        """Slow down, over a frame in which the target was not seen."""
        kept = 1 - learning_rate(dt, self._config.coasting_memory)
        for guess in self._guesses:
            guess.velocity = kept * (guess.velocity + guess.acceleration * dt)
            guess.acceleration *= kept

    def _guess_steps(self, pose: Pose, camera: Similarity, dt: float) -> list[complex]:
        carried = (camera.factor - 1) * complex(pose.x, pose.y) + camera.shift
        between = (self._last_dt + dt) / 2
        return [
            guess.is_on_background * carried + (guess.velocity + guess.acceleration * between) * dt
            for guess in self._guesses
        ]

    def _weights(self, pose: Pose) -> list[float]:
        least = _LEAST_MISS**2 * pose.width * pose.height
        weights = [(guess.variance + least) ** -self._config.sharpness for guess in self._guesses]
        total = sum(weights)
        return [weight / total for weight in weights]
