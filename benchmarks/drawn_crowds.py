"""Crowds of large people who hide each other, drawn over a photo, and a detector that errs.

The camera is at about eye level, and is fixed or held in the hand. Most clothes are dark or drab,
as in a street. The detector misses those who are mostly hidden, and is less sure of them. Its boxes
jitter and shrink toward what can be seen, and it also finds things that are nobody.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from benchmarks.data import find, read_rgb
from segtrack.shapes import shared_area

SIZE, FRAMES, MARGIN = np.array([800, 450]), 150, 120
RATES = 10, 15, 25, 30  # frames a second
PEOPLE = 8, 22  # in sight at once
DEPTHS, FOCAL_LENGTH = (4.0, 14.0), 750  # metres, and pixels
SKINS = (225, 185, 160), (190, 140, 110), (120, 80, 60)
_SUBPIXELS = 3  # bits


class Shot(NamedTuple):
    """One frame. Boxes are zero-based."""

    image: np.ndarray
    truth: np.ndarray  # rows of id, x, y, width and height, of the hidden too, as in MOT17
    detections: np.ndarray  # rows of x, y, width, height and score


@dataclass
class _Person:
    id: int
    place: np.ndarray  # across and in depth, in metres
    velocity: np.ndarray
    wish: np.ndarray  # the velocity that they would like
    height: float
    girth: float
    colours: np.ndarray  # of the coat, what is under it, the trousers, the hair and the skin
    stride: float  # the phase of their steps
    errors: np.ndarray  # the detector's, in each edge and in the score; they last a few frames


@dataclass(frozen=True)
class Crowd:
    photo: Path
    seed: tuple[int, ...]
    rate: float
    count: int = FRAMES

    def shots(self) -> Iterator[Shot]:
        return _Street(self).film()


def drawn_crowds(photos: Path, count: int, seed: int = 0) -> list[Crowd]:
    paths = find(photos, "*.jpg")
    return [
        Crowd(paths[(7 * number + seed) % len(paths)], (seed, number), RATES[number % len(RATES)])
        for number in range(count)
    ]


class _Street:
    def __init__(self, crowd: Crowd) -> None:
        self._crowd, self._rng = crowd, np.random.default_rng(crowd.seed)
        rng = self._rng
        self._ground = cv2.resize(read_rgb(crowd.photo), SIZE + 2 * MARGIN)
        self._eye, self._horizon = rng.uniform(1.5, 2.8), rng.uniform(0.15, 0.3) * SIZE[1]
        self._jitter, self._sureness = rng.uniform(0.02, 0.06), rng.uniform(0.8, 1.05)
        self._blunders = rng.choice([0, 0.03, 0.1])  # the share of boxes that are far worse
        self._sway = rng.choice([0, 1]) * rng.uniform(0.2, 1.2, 2)  # radians a second
        self._shake = self._sway.any() * rng.uniform(0, 3)
        self._born = 0
        self._people = [self._anyone(is_entering=False) for _ in range(rng.integers(*PEOPLE))]
        self._lookalikes = [self._any_box() for _ in range(rng.integers(4))]

    def film(self) -> Iterator[Shot]:
        rng, dt = self._rng, 1 / self._crowd.rate
        grain = rng.normal(0, 3, (SIZE[1] + self._crowd.count, SIZE[0], 3)).astype(np.int8)
        for number in range(self._crowd.count):
            view = (100, 20) * np.sin(self._sway * number * dt) + rng.normal(0, self._shake, 2)
            image = cv2.getRectSubPix(self._ground, SIZE, SIZE / 2 + MARGIN - 0.5 + view)
            ids, truth, drawn = np.zeros(SIZE[::-1], np.uint16), [], []
            for person in sorted(self._people, key=lambda person: -person.place[1]):
                box = self._box_of(person) - (*view, 0, 0)
                if shared_area(box, (0, 0, *SIZE)) > box[2] * box[3] / 3:
                    truth.append([person.id, *box])
                drawn.append((person, box, self._draw(image, ids, person, box)))
            found = [self._detect(ids, *one, dt) for one in drawn] + self._false_alarms(view, truth)
            image = cv2.add(image, grain[number : number + SIZE[1]], dtype=cv2.CV_8U)
            found = np.reshape([row for row in found if row[4] > 0.1], (-1, 5))
            yield Shot(cv2.GaussianBlur(image, (3, 3), 0), np.reshape(truth, (-1, 5)), found)
            self._people = [self._walk(person, dt) for person in self._people]

    def _half_width(self, depth: float) -> float:
        return (SIZE[0] / 2 + MARGIN) * depth / FOCAL_LENGTH + 0.4

    def _anyone(self, is_entering: bool) -> _Person:
        rng, self._born = self._rng, self._born + 1
        depth, way = rng.uniform(*DEPTHS), rng.choice([-1, 1])
        across = -way if is_entering else rng.uniform(-1, 1)
        heading = rng.normal(0, 0.5 if is_entering else 1)
        speed = rng.uniform(0.7, 1.7) * (is_entering or rng.random() > 0.15)
        wish = speed * np.array([way * np.cos(heading), np.sin(heading)])
        greys = rng.choice([25, 40, 60, 100, 190], (4, 1), p=[0.3, 0.25, 0.2, 0.15, 0.1])
        tints = rng.normal(0, 1, (4, 3)) * rng.choice([4, 10, 50], (4, 1), p=[0.5, 0.3, 0.2])
        colours = np.vstack([greys + tints, SKINS[rng.integers(len(SKINS))]])
        place = np.array([across * self._half_width(depth), depth])
        build = rng.normal(1.72, 0.09), rng.uniform(0.85, 1.2)
        return _Person(self._born, place, wish, wish, *build, colours, rng.random(), np.zeros(5))

    def _walk(self, person: _Person, dt: float) -> _Person:
        rng = self._rng
        if rng.random() < 0.12 * dt:  # they stop, or turn
            person.wish = rng.normal(0, 0.8, 2) * (rng.random() > 0.3)
        if not DEPTHS[0] < person.place[1] < DEPTHS[1]:
            person.wish = np.array([person.wish[0], np.sign(np.mean(DEPTHS) - person.place[1])])
        wobble = rng.normal(0, 0.2 * dt**0.5, 2)
        person.velocity = person.velocity + 2 * dt * (person.wish - person.velocity) + wobble
        person.place = person.place + person.velocity * dt
        person.stride += 4.5 * np.hypot(*person.velocity) * dt
        has_left = abs(person.place[0]) > self._half_width(person.place[1]) + 0.2
        return self._anyone(is_entering=True) if has_left else person

    def _box_of(self, person: _Person) -> np.ndarray:
        zoom = FOCAL_LENGTH / person.place[1]
        height = zoom * person.height * (1 + 0.01 * np.cos(2 * person.stride))
        width = 0.36 * height * person.girth
        x, foot = SIZE[0] / 2 + zoom * person.place[0], self._horizon + zoom * self._eye
        return np.array([x - width / 2, foot - height, width, height])

    def _draw(self, image: np.ndarray, ids: np.ndarray, person: _Person, box: np.ndarray) -> float:
        """Returns how many pixels they would cover if nothing hid them."""
        light = 1 + 0.25 * np.sin(person.place @ (0.9, 0.6))  # sun and shade
        coat, under, trousers, hair, skin = (light * person.colours).clip(0, 255).tolist()
        swing = 0.3 * np.sin(person.stride) * min(abs(person.velocity[0]) + 0.1, 1)
        front = 0.5 + 0.2 * np.tanh(person.velocity[0])
        # Strokes from (x, y) to (x, y), and their width, in the box's own width and height.
        strokes = [
            ((0.4, 0.52), (0.38 + swing, 0.95), 0.26, trousers),
            ((0.6, 0.52), (0.62 - swing, 0.95), 0.26, trousers),
            ((0.5, 0.26), (0.5, 0.44), 0.66, coat),
            ((0.2, 0.21), (0.15 - swing / 4, 0.48), 0.18, coat),
            ((0.8, 0.21), (0.85 + swing / 4, 0.48), 0.18, coat),
            ((0.5, 0.06), (0.5, 0.08), 0.32, hair),
        ]
        if person.velocity[1] < 0.3:  # they face the camera
            strokes += [((front, 0.2), (front, 0.46), 0.16, under)]
            strokes += [((front / 2 + 0.25, 0.085), (front / 2 + 0.25, 0.1), 0.22, skin)]
        for *ends, width, colour in strokes:
            ends = np.int32((box[:2] + box[2:] * ends - 0.5) * 2**_SUBPIXELS).tolist()
            thickness = max(round(width * box[2]), 1)
            cv2.line(image, *ends, colour, thickness, cv2.LINE_AA, _SUBPIXELS)
            cv2.line(ids, *ends, (person.id,), thickness, cv2.LINE_8, _SUBPIXELS)
        return 0.55 * box[2] * box[3]

    def _detect(
        self, ids: np.ndarray, person: _Person, box: np.ndarray, pixels: float, dt: float
    ) -> list[float]:
        kept = np.exp(-dt / 0.08)
        person.errors = kept * person.errors + np.sqrt(1 - kept**2) * self._rng.normal(0, 1, 5)
        left, top, right, bottom = np.int_([*box[:2], *(box[:2] + box[2:])]).clip(0)
        seen = np.uint8(ids[top:bottom, left:right] == person.id)
        if not seen.any():
            return [0.0] * 5
        visible = min(seen.sum() / pixels, 1)
        x, y, width, height = cv2.boundingRect(seen)
        corners = np.array([*box[:2], *(box[:2] + box[2:])])
        corners += 0.3 * ((left + x, top + y, left + x + width, top + y + height) - corners)
        spread = self._jitter * (2 - visible) * np.tile(box[2:] * (1.5, 0.6), 2)
        spread *= 4 if self._rng.random() < self._blunders else 1
        corners += spread * person.errors[:4]
        score = self._sureness * np.interp(visible, [0.2, 0.5, 0.9], [0, 0.55, 0.9])
        score = (score + 0.1 * person.errors[4]) * (visible > 0.2 and self._rng.random() > 0.05)
        return [*corners[:2], *np.maximum(corners[2:] - corners[:2], 2), min(score, 1)]

    def _any_box(self) -> np.ndarray:
        height = self._rng.uniform(80, 250)
        size = np.array([self._rng.uniform(0.3, 0.5) * height, height])
        return np.array([*self._rng.uniform(0, SIZE - size), *size])

    def _false_alarms(self, view: np.ndarray, truth: list[list[float]]) -> list[list[float]]:
        """Things in the photo that it takes for people again and again; others; and doubles."""
        rng = self._rng
        boxes = [box - (*view, 0, 0) for box in self._lookalikes if rng.random() < 0.3]
        boxes += [self._any_box() for _ in range(rng.poisson(0.7))]
        for _, x, y, width, height in truth:
            if rng.random() < 0.02:
                boxes.append(np.array([x + rng.normal(0, 0.4) * width, y, width, 0.8 * height]))
        return [[*(box + rng.normal(0, 2, 4)), 0.1 + 0.8 * rng.beta(1.3, 3)] for box in boxes]
