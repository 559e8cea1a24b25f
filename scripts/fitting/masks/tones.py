"""A picture as another camera might have taken it."""

import cv2
import numpy as np
from numpy.random import Generator

from fitting.chance import log_uniform


class Tone:
    """One random camera, for a picture or for all the frames of a clip."""

    def __init__(self, rng: Generator) -> None:
        self._rng = rng
        chance, mix = rng.random(), np.eye(3)
        if chance < 0.08:
            mix = np.full((3, 3), 1 / 3)
        elif chance < 0.2:  # the tracker takes OpenCV's order too
            mix = mix[::-1]
        elif chance < 0.3:
            mix = mix[rng.permutation(3)]
        self._mix = (mix + rng.normal(0, 0.2) * (mix - 1 / 3)) * np.exp(rng.normal(0, 0.05, (3, 1)))
        levels = np.linspace(0, 1, 256) ** np.exp(rng.normal(0, 0.25))
        levels = levels * log_uniform(rng, 0.6, 1.2) + rng.normal(0.03, 0.05)
        self._curve = np.uint8(255 * levels.clip(0, 1))
        self._blur = rng.uniform(0.5, 1.3) * (rng.random() < 0.15)
        self._noise = log_uniform(rng, 2, 14) * (rng.random() < 0.15)

    def __call__(self, image: np.ndarray) -> np.ndarray:
        image = cv2.LUT(cv2.transform(image, self._mix), self._curve)
        if self._blur:
            image = cv2.GaussianBlur(image, (0, 0), self._blur)
        if self._noise:
            grain = self._rng.integers(256, size=image.shape, dtype=np.uint8)
            image = cv2.addWeighted(image, 1, grain, self._noise / 74, -self._noise * 128 / 74)
        return image
