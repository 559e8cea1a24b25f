"""All in a generated scene that is no object: the ground, the light and the camera's flaws.

`contrast` is how far the objects stand out, by which the rest is scaled so as not to hide them.
"""

import string

import cv2
import numpy as np
from numpy.random import Generator

from fitting.chance import Shape, clouds, log_uniform


def blurred(picture: np.ndarray, sigma: float) -> np.ndarray:
    picture = np.float32(picture)
    return cv2.GaussianBlur(picture, (0, 0), sigma).reshape(picture.shape) if sigma else picture


def grain(shape: Shape, diameter: float, rng: Generator) -> np.ndarray:
    """A texture of about unit deviation, finer than the objects."""
    sizes = [max(diameter / log_uniform(rng, 3, 25), 1) for _ in range(2)]
    return sum(clouds(shape, size, rng) for size in sizes) / np.float32(1.5)


def ground(
    shape: Shape, colour: np.ndarray, contrast: float, diameter: float, rng: Generator
) -> tuple[np.ndarray, np.ndarray]:
    """A surface, and where objects may lie on it."""
    pattern, is_usable = np.zeros(shape, np.float32), np.ones(shape, bool)
    kind = rng.choice(["plain", "paper", "wood", "cloth"], p=[0.5, 0.28, 0.14, 0.08])
    if kind == "paper":
        pattern += grain(shape, diameter, rng)
    elif kind == "wood":
        streaks = grain((shape[0], max(shape[1] // rng.integers(6, 40), 2)), 2 * diameter, rng)
        pattern += cv2.resize(streaks, shape[::-1]) + 0.3 * grain(shape, diameter, rng)
    elif kind == "cloth":
        threads = np.sin(np.indices(shape) * 2 * np.pi / max(diameter / rng.uniform(4, 12), 2.5))
        pattern += threads.sum(0) + 0.5 * grain(shape, diameter, rng)
    pattern *= log_uniform(rng, 0.03, 0.25)
    if rng.random() < 0.2:
        pattern += rng.choice([-1, 1]) * rng.uniform(0.2, 1) * _markings(shape, diameter, rng)
    if rng.random() < 0.3 and shape[0] > max(
        5 * diameter, 280
    ):  # a dish, or a microscope's round field
        centre = np.multiply(shape, rng.uniform(0.4, 0.6, 2))[:, None, None]
        outside = np.hypot(*(np.indices(shape) - centre)) - shape[0] * rng.uniform(0.38, 0.6)
        rim = np.exp(-((outside / (shape[0] * rng.uniform(0.004, 0.02))) ** 2))
        pattern += rng.normal(0, 1.3) * outside.clip(0, 1) + rng.normal(0, 0.8) * rim
        is_usable = outside < -0.02 * shape[0]
    elif rng.random() < 0.2:  # past the edge of a sheet or a tray, which may be askew or rounded
        y, x = np.abs(np.indices(shape) / shape[0] * 2 - rng.uniform(0.93, 1.07, (2, 1, 1)))
        power = rng.choice([4, 8, 30])
        outside = (y**power + x**power) ** (1 / power) - rng.uniform(0.85, 1) * 1.7 ** (1 / power)
        pattern += rng.normal(0, 1.3) * (outside * log_uniform(rng, 15, 200)).clip(0, 1)
        is_usable = outside < 0.02
    if rng.random() < 0.3:  # a corner that the film, the lens or the crop has nicked
        y, x = np.indices(shape)[:, :: rng.choice([-1, 1]), :: rng.choice([-1, 1])]
        down, across = diameter * rng.uniform(0.08, 0.6, 2)
        pattern += rng.normal(0, 1.3) * (3 * (1 - y / down - x / across)).clip(0, 1)
    return np.float32(colour + contrast * pattern[..., None]), is_usable


def _markings(shape: Shape, diameter: float, rng: Generator) -> np.ndarray:
    """Scratches, a counting grid, or a caption with its scale bar."""
    ink, kind = np.zeros(shape, np.uint8), rng.integers(3)
    width = int(max(diameter * rng.uniform(0.02, 0.1), 1))
    if kind == 0:
        for _ in range(rng.integers(1, 8)):
            ends = rng.integers(0, shape[::-1], (2, 2)).tolist()
            cv2.line(ink, *ends, 255, width, cv2.LINE_AA)
    elif kind == 1:
        pitch = int(diameter * rng.uniform(3.5, 7))
        ink[(np.indices(shape) % pitch < width).any(0)] = 255
    else:
        x, y = rng.integers(0, shape[::-1]).tolist()
        text = "".join(rng.choice(list(string.digits + "umx. "), rng.integers(3, 9)))
        cv2.putText(ink, text, (x, y), 0, rng.uniform(0.3, 0.9), 255, 1, cv2.LINE_AA)
        ink[y + 5 : y + 5 + rng.integers(2, 6), x : x + rng.integers(40, 90)] = 255
    return ink / np.float32(255)


def lit_unevenly(
    picture: np.ndarray, contrast: float, diameter: float, rng: Generator
) -> np.ndarray:
    """A slope, a vignette or patches of light, which may outweigh the objects themselves."""
    shape = picture.shape[:2]
    y, x = np.indices(shape, np.float32) / shape[0] - 0.5
    light = [
        rng.normal() * y + rng.normal() * x,
        -3 * (y**2 + x**2),
        0.3 * clouds(shape, max(diameter * rng.uniform(3, 8), 40), rng),
    ][rng.integers(3)][..., None]
    if rng.random() < 0.5:
        return np.float32(picture * np.exp(rng.choice([0, 0.2, 0.7]) * light))
    return np.float32(picture + contrast * rng.choice([0, 0.4, 1, 2.5]) * light)


def recorded(picture: np.ndarray, contrast: float, diameter: float, rng: Generator) -> np.ndarray:
    """Blur and noise, hot pixels, and often 8 bits and JPEG."""
    picture = blurred(picture, rng.choice([0, 0.6, *diameter * rng.uniform(0.01, 0.09, 2)]))
    # Large objects are seen through more noise, since it averages out over them.
    level = contrast * rng.choice([0, 0.02, 0.05, 0.1, 0.2, 0.3]) * min(diameter / 16, 2.5) ** 0.7
    noise = blurred(rng.standard_normal(picture.shape), rng.choice([0, 0, 0, 0.7]))
    if rng.random() < 0.4:  # shot noise
        noise *= np.sqrt(picture.clip(0.02) / max(np.quantile(picture[::4, ::4], 0.9), 0.02))
    picture = picture + np.float32(level) * noise
    if rng.random() < 0.1:
        picture[*rng.integers(0, picture.shape[:2], (rng.integers(1, 150), 2)).T] += 1
    if rng.random() < 0.4:
        return picture
    low, high = np.quantile(picture[::4, ::4], [0.02, 0.98])
    low, high = min(low, 0), max(high, 1)
    stored = np.uint8(((picture - low) / (high - low) * 255).round().clip(0, 255))
    if rng.random() < 0.4:
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(50, 96))]
        stored = cv2.imdecode(cv2.imencode(".jpg", stored, quality)[1], cv2.IMREAD_UNCHANGED)
    return np.float32(stored).reshape(picture.shape) / 255
