"""Random numbers and fields that generated pictures are made from."""

import cv2
import numpy as np
from numpy.random import Generator
from scipy import ndimage

Shape = tuple[int, ...]


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def clouds(shape: Shape, size: float, rng: Generator) -> np.ndarray:
    """Smooth noise of about unit deviation, whose blotches are this many pixels across."""
    coarse = rng.normal(0, 1.2, [int(side / size) + 2 for side in shape]).astype(np.float32)
    if len(shape) == 2:
        return cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC)
    return ndimage.zoom(coarse, np.divide(shape, coarse.shape), order=1)
