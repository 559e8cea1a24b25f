"""Clips of a small, fast ball, drawn over a photo.

The ball is thrown, or hit from rest. It falls, and bounces off the picture's sides. The shutter
smears it into a streak. The camera is fixed or held in the hand, and some clips drop frames.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from benchmarks.data import Clip, find, read_rgb

SIZE, FRAMES, RATE = np.array([800, 450]), 40, 30.0
DIAMETERS = 12, 24  # pixels
SPEEDS = 1.0, 4.0  # the least and the most that a clip's top speed can be, in diameters a frame
MOST_SHUTTER = 0.5  # the share of a frame's time in which it is exposed
COLOURS = {
    "tennis": (205, 240, 70),
    "orange": (245, 125, 25),
    "red": (215, 35, 40),
    "blue": (40, 90, 225),
    "yellow": (250, 215, 40),
    "white": (240, 240, 235),
    "black": (25, 25, 28),
}
MARGIN = 40  # pixels of photo past each side, for the camera to move over
NOISE, QUALITY = 2, 88  # grey levels, and JPEG's
_STEPS = 32  # of the flight, to a frame


@dataclass(frozen=True, eq=False)
class BallClip(Clip):
    """`path` is the photo, and `times` are the frames' own, in seconds."""

    times: np.ndarray
    exposures: np.ndarray  # (frames, moments, 2): the ball's centre while the shutter is open
    views: np.ndarray  # (frames, 2): how far the camera has moved
    colour: tuple[int, int, int]
    shading: float

    @property
    def intervals(self) -> np.ndarray:
        return np.diff(self.times)

    def frames(self) -> list[np.ndarray]:
        return list(self.draw())

    def draw(self) -> Iterator[np.ndarray]:
        photo = cv2.resize(read_rgb(self.path), SIZE + 2 * MARGIN, interpolation=cv2.INTER_CUBIC)
        grain = np.random.default_rng(0).normal(0, NOISE, (SIZE[1] + FRAMES, SIZE[0], 3))
        grain = grain.round().astype(np.int8)
        for number, (centres, view) in enumerate(zip(self.exposures, self.views, strict=True)):
            frame = cv2.getRectSubPix(photo, SIZE, SIZE / 2 + MARGIN - 0.5 + view)
            self._expose(frame, centres)
            frame = cv2.add(frame, grain[number : number + SIZE[1]], dtype=cv2.CV_8U)
            coded = cv2.imencode(".jpg", frame[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, QUALITY])[1]
            yield cv2.imdecode(coded, cv2.IMREAD_COLOR_RGB)

    def _expose(self, frame: np.ndarray, centres: np.ndarray) -> None:
        radius = self.boxes[0, 2] / 2
        left, top = np.int_(centres.min(0) - radius - 1).clip(0)
        part = frame[top:, left:][*map(slice, np.int_(np.ptp(centres, 0) + 2 * radius + 4)[::-1])]
        rows, columns = np.indices(part.shape[:2]) + 0.5
        xs, ys = centres.T[..., None, None]
        across, down = columns + left - xs, rows + top - ys
        cover = (radius + 0.5 - np.hypot(across, down)).clip(0, 1)[..., None]
        light = 1 - self.shading * np.hypot(across / radius + 0.4, down / radius + 0.4) ** 2 / 2.5
        part[:] = (cover * light[..., None] * self.colour + (1 - cover) * part).mean(0).round()


def drawn_balls(photos: Path, count: int, seed: int = 0) -> list[BallClip]:
    paths = find(photos, "*.jpg")
    return [any_ball(paths, np.random.default_rng([seed, number])) for number in range(count)]


def any_ball(photos: list[Path], rng: Generator, most_shutter: float = MOST_SHUTTER) -> BallClip:
    diameter, name = rng.uniform(*DIAMETERS), str(rng.choice(list(COLOURS)))
    flight = _fly(diameter, rng.uniform(*SPEEDS) * diameter, rng)
    rest = rng.choice([0, 0, rng.integers(2, 8)]) * _STEPS
    flight = np.vstack([flight[[0] * rest], flight])
    is_uneven, is_held = rng.random(2) < (0.25, 0.4)
    numbers = np.cumsum(1 + is_uneven * (rng.random(FRAMES) < 0.2))
    # A frame that is dropped must not take the ball past the top speed.
    steps = numbers * _STEPS // (2 if is_uneven else 1)
    shutter = round(max(rng.uniform(-0.1, most_shutter), 0) * _STEPS / 2)
    views = np.zeros((FRAMES, 2))
    if is_held:
        sway = 20 * np.sin(np.outer(numbers, rng.uniform(0.05, 0.3, 2)) + rng.uniform(0, 6, 2))
        views = (sway + rng.normal(0, rng.uniform(0.5, 3), (FRAMES, 2))).clip(-25, 25)
    exposures = flight[steps[:, None] + np.arange(-shutter, shutter + 1)] - views[:, None]
    boxes = np.hstack([flight[steps] - views - diameter / 2, np.full((FRAMES, 2), diameter)])
    photo, times = photos[rng.integers(len(photos))], (numbers - numbers[0]) / RATE
    shading = rng.uniform(0, 0.5)
    return BallClip(name, photo, RATE, boxes, True, times, exposures, views, COLOURS[name], shading)


def _fly(diameter: float, top_speed: float, rng: Generator) -> np.ndarray:
    """The ball's centre at each step. Speeds are in pixels a frame."""
    low, high = diameter + MARGIN / 2, SIZE - diameter - MARGIN / 2
    place = rng.uniform(low, high)
    gravity = rng.uniform(0.1, 0.5) * top_speed**2 / (high[1] - low)
    # With this much energy, it has the top speed at the floor.
    speed = np.sqrt(top_speed**2 - 2 * gravity * (high[1] - place[1]))
    angle, bounce = rng.uniform(0, 2 * np.pi), rng.uniform(0.7, 1)
    velocity, places = speed * np.array([np.cos(angle), np.sin(angle)]), []
    for _ in range((2 * FRAMES + 1) * _STEPS):
        velocity[1] += gravity / _STEPS
        for axis in (0, 1):
            if not low <= place[axis] + velocity[axis] / _STEPS <= high[axis]:
                velocity[axis] *= -bounce
        place = place + velocity / _STEPS
        places.append(place)
    return np.array(places)
