"""The camera's motion, from spots of the background that are followed by optical flow.

The spots lie on a lattice, so they vote by area, and one busy thing cannot outvote the rest. They
are followed from a keyframe, not from the frame before, so errors do not add up while the view
stays about the same. The model is a similarity: it holds for a camera that pans, tilts, rolls,
zooms or shakes, and not for one that moves through a scene with depth.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from segtrack.shapes import Box
from segtrack.tracking.similarity import STILL, Similarity


class Effort(NamedTuple):
    """How closely the background is looked at. Lengths are in pixels of the shrunken frame."""

    side: int  # of a square with as many pixels as that frame
    averaged: int  # samples along each side of one of them
    spacing: int  # of the spots
    spots: int  # the most that are followed
    window: int  # a spot's side
    levels: int  # of the optical flow's pyramid, above the first
    steps: int  # the most that it takes at each
    rests: bool = False  # whether a camera that goes on as it did is looked at every second frame


# One is enough to predict with, and the other to measure with.
ROUGH = Effort(side=96, averaged=1, spacing=10, spots=24, window=8, levels=2, steps=3, rests=True)
EXACT = Effort(side=400, averaged=2, spacing=18, spots=600, window=16, levels=4, steps=10)

# Lengths are in pixels of the shrunken frame.
_TOLERANCE = 0.7  # a spot that ends this near to where a motion puts it agrees with that motion
_AT_REST = 0.2  # and one that moves less than this has not moved
_LEAST_SLOPE = 1.2  # grey levels a pixel, whichever way a spot is crossed
_MOST_MISMATCH = 1.8  # pixels' worth of that slope; noise, which is never found again, has more
_SLOPE_UNIT = 32  # OpenCV's eigenvalues are of slopes in this many grey levels
_LEAST_SPOTS = 7
_PARALLAX = 0.1  # the share of the latest step by which the tolerance grows
_SIGNIFICANT = 3.0  # a camera starts to move when the spots go this many times what is unexplained
_MOST_AGREEING = 0.55  # and when this share of them agree
_LEAST_AGREEING = 0.2  # of the keyframe's spots
_LEAST_SPREAD = 0.1  # the share of the frame that lies among them
_LEAST_AT_REST, _WIDE_SPREAD = 0.04, 0.25  # likewise: with so many at rest, the others are a crowd
_LEAST_CENTRAL = 3  # of those, away from the picture's edges
_RENEW_BELOW = 0.7  # the share of the most spots that agreed, below which a keyframe is old
_CALM_FRAMES = 3  # before it rests
_CONTRAST = 40  # grey levels to a deviation, for frames that are not 8-bit


class Camera:
    """Follows the background through frames that have been through `check_frame`.

    Attributes:
        step: From the frame before to the latest, in their pixels. It is exactly `STILL` for a
            fixed camera, and where the background has given nothing to hold on to for two frames.
        is_held: Whether it gave something in the latest frame.
    """

    _keyframe: np.ndarray
    _spots: np.ndarray  # (spots, 2) float32: the centres of those with texture, in the keyframe
    _slopes: np.ndarray  # (spots,)
    _from_keyframe: Similarity  # to the latest frame, in shrunken pixels
    _most_agreeing: int  # since the keyframe

    def __init__(self, frame: np.ndarray, effort: Effort, targets: Sequence[Box] = ()) -> None:
        height, width = frame.shape[:2]
        self._effort, self._zoom = effort, min(1.0, effort.side / math.sqrt(width * height))
        self._zoom = max(self._zoom, 1 / min(width, height))
        self._to_small = Similarity(self._zoom, -0.5 - 0.5j)  # where a pixel's middle is whole
        grey = self._shrunken(frame)
        lines = [np.arange(effort.spacing / 2, side, effort.spacing) for side in grey.shape[::-1]]
        self._lattice = np.stack(np.meshgrid(*lines), -1, dtype=np.float32).reshape(-1, 2)
        self._start_keyframe(grey, targets)
        self.step, self._is_resting = STILL, False
        self._pace = STILL  # the step that is expected next, in shrunken pixels
        self._calm = 0  # frames in a row in which it went on as it did
        self.is_held = self._is_enough(self._spots, _LEAST_AGREEING, _LEAST_SPREAD)

    def update(self, frame: np.ndarray, targets: Sequence[Box] = ()) -> Similarity:
        """Return `step`. `targets` are in this frame, and are known not to be background."""
        before, guess = self._from_keyframe, self._from_keyframe.then(self._pace)
        was_resting = self._is_resting
        self._is_resting = self._effort.rests and self._calm >= _CALM_FRAMES and not was_resting
        if self._is_resting:
            self._from_keyframe = guess
            return self._take_step(self._pace)
        grey = self._shrunken(frame)
        motion, agreeing = self._find_motion(grey, guess)
        # One frame that is blurred or blocked does not stop a camera.
        now = self._from_keyframe = motion or (guess if self.is_held else before)
        self.is_held = motion is not None
        step = STILL if now == before else before.inverse.then(now)
        # A step after a rest also makes up for that one's error.
        self._pace = step.mean_with(self._pace) if was_resting else step
        middle = grey.shape[1] / 2, grey.shape[0] / 2
        self._calm = self._calm + 1 if math.dist(guess(middle), now(middle)) < _TOLERANCE / 2 else 0
        self._most_agreeing = max(self._most_agreeing, agreeing)
        if agreeing <= _RENEW_BELOW * self._most_agreeing:
            self._start_keyframe(grey, targets)
        return self._take_step(step)

    def _take_step(self, small: Similarity) -> Similarity:
        to_small = self._to_small
        self.step = STILL if small == STILL else to_small.then(small).then(to_small.inverse)
        return self.step

    def _shrunken(self, frame: np.ndarray) -> np.ndarray:
        """Small, grey and 8-bit, with any change of exposure taken out."""
        fine = self._effort.averaged
        small = cv2.resize(frame, None, None, fine * self._zoom, fine * self._zoom)
        small = small if small.ndim == 2 else cv2.cvtColor(small, cv2.COLOR_RGB2GRAY)
        if fine > 1:
            small = cv2.resize(small, None, None, 1 / fine, 1 / fine, cv2.INTER_AREA)
        gain = 1.0
        if small.dtype != np.uint8:
            small = np.nan_to_num(small.astype(float), posinf=0, neginf=0)
            small -= small.mean()
            gain = _CONTRAST / (float(small.std()) or 1)
        level = cv2.blur(small, (self._effort.side // 3 | 1,) * 2)
        return cv2.addWeighted(small, gain, level, -gain, 128, dtype=cv2.CV_8U)

    def _start_keyframe(self, grey: np.ndarray, targets: Sequence[Box]) -> None:
        self._keyframe, self._from_keyframe, self._most_agreeing = grey, STILL, 0
        spots = self._lattice
        for x, y, width, height in targets:
            reach = self._zoom * np.array([width, height]) / 2 + self._effort.window / 2
            away = abs(spots - self._to_small((x + width / 2, y + height / 2)))
            spots = spots[(away > reach).any(1)]
        slopes = np.zeros(len(spots))
        if len(spots):
            _, _, eigenvalues = self._flow(grey, spots, spots, 0, cv2.OPTFLOW_LK_GET_MIN_EIGENVALS)
            slopes = _SLOPE_UNIT * np.sqrt(eigenvalues.ravel().clip(0))
        kept = np.flatnonzero(slopes > _LEAST_SLOPE)
        kept = kept[:: -(-len(kept) // self._effort.spots) or 1]
        self._spots, self._slopes = spots[kept], slopes[kept]

    def _find_motion(self, grey: np.ndarray, guess: Similarity) -> tuple[Similarity | None, int]:
        """From the keyframe to this frame, and how many spots agree with it."""
        if len(self._spots) < _LEAST_SPOTS:
            return None, 0
        if guess == STILL:
            # With no pyramid, whose coarse levels would let a crowd drag the spots beside it.
            moves = np.hypot(*(self._follow_spots(grey, STILL, levels=0) - self._spots).T)
            if self._is_fixed(self._spots[moves < _AT_REST]):
                is_kept = moves < _TOLERANCE  # the others are on a crowd, or behind it
                self._spots, self._slopes = self._spots[is_kept], self._slopes[is_kept]
                return STILL, len(self._spots)
        ends = self._follow_spots(grey, guess, self._effort.levels)
        is_found = np.isfinite(ends[:, 0])
        starts, ends = self._spots[is_found], ends[is_found]
        if len(starts) < _LEAST_SPOTS:
            return None, 0
        matrix, agrees = cv2.estimateAffinePartial2D(
            starts,
            ends,
            None,
            cv2.RANSAC,
            self._tolerance(starts, ends),
            maxIters=self._effort.spots,
            refineIters=1,
        )
        agreeing = starts[agrees.ravel() > 0]
        if matrix is None or not self._is_enough(agreeing, _LEAST_AGREEING, _LEAST_SPREAD):
            return None, 0
        motion = Similarity(complex(*matrix[:, 0]), complex(*matrix[:, 2]))
        if guess != STILL:
            return motion, len(agreeing)
        # A camera that starts to move takes along most of what is not at rest, far and wide.
        # Before a bare wall, a few passers-by do not.
        old, new = starts.view(np.complex64), ends.view(np.complex64)
        moves, misses = abs(new - old), abs(motion.factor * old + motion.shift - new)
        moving = 1 - np.count_nonzero((moves < _AT_REST) & (misses > _TOLERANCE)) / len(self._spots)
        if not self._is_enough(agreeing, _MOST_AGREEING * moving, _WIDE_SPREAD):
            return None, 0
        # Things that mill about, as cells do, always have some mean motion. It explains little.
        is_significant = np.median(moves) > _SIGNIFICANT * np.median(misses)
        return motion if is_significant else STILL, len(agreeing)

    def _tolerance(self, starts: np.ndarray, ends: np.ndarray) -> float:
        """A camera that moves fast blurs its spots, and shows parallax."""
        start, end = (cv2.mean(spots[:, None])[:2] for spots in (starts, ends))
        return _TOLERANCE + _PARALLAX * math.dist(self._from_keyframe(start), end)

    def _follow_spots(self, grey: np.ndarray, guess: Similarity, levels: int) -> np.ndarray:
        """Where each is now; NaN if it is not found again."""
        guesses = (self._spots.view(np.complex64) * guess.factor + guess.shift).view(np.float32)
        ends, is_inside, errors = self._flow(grey, self._spots, guesses, levels)
        is_found = (is_inside.ravel() > 0) & (errors.ravel() < _MOST_MISMATCH * self._slopes)
        ends[~is_found] = np.nan
        return ends

    def _flow(
        self, grey: np.ndarray, spots: np.ndarray, guesses: np.ndarray, levels: int, flags: int = 0
    ) -> Sequence[np.ndarray]:
        return cv2.calcOpticalFlowPyrLK(
            self._keyframe,
            grey,
            spots,
            guesses.copy(),
            winSize=(self._effort.window,) * 2,
            maxLevel=levels,
            criteria=(cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, self._effort.steps, 0.01),
            flags=flags | cv2.OPTFLOW_USE_INITIAL_FLOW,
        )

    def _is_fixed(self, resting: np.ndarray) -> bool:
        """A crowd may move most spots. But logos and captions keep to the picture's edges."""
        if 2 * len(resting) > len(self._spots):
            return True
        if not self._is_enough(resting, _LEAST_AT_REST, _WIDE_SPREAD):
            return False
        is_central = (abs(resting / self._keyframe.shape[::-1] - 0.5) < 0.35).all(1)
        return int(np.count_nonzero(is_central)) >= _LEAST_CENTRAL

    def _is_enough(self, spots: np.ndarray, share: float, spread: float) -> bool:
        if len(spots) < max(_LEAST_SPOTS, share * len(self._spots)):
            return False
        return cv2.contourArea(cv2.convexHull(spots)) > spread * self._keyframe.size
