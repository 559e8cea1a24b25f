"""Short clips of one object, to practise following its mask: filmed, or set in motion here."""

import itertools
from collections.abc import Iterator

import cv2
import numpy as np
from numpy.random import Generator

from fitting.chance import clouds, log_uniform
from fitting.masks.labelled import Film, Labelled
from fitting.masks.pictures import Subject, Subjects, plain_ground
from fitting.masks.sprites import Sprite
from fitting.masks.tones import Tone
from segtrack.shapes import Outline

Shot = tuple[np.ndarray, np.ndarray | None]  # a frame, and the object's mask if it is known

SHARES = {"true": 0.34, "taught": 0.13, "panned": 0.17, "sprite": 0.27, "plain": 0.09}
SHARE_INTERRUPTED = 0.07
MOST_SIDE = 520


class Drift:
    """A smooth random motion about 0, with a deviation of about 1 and some shake."""

    def __init__(self, shape: int | tuple[int, ...], rng: Generator, pace: float) -> None:
        self._rng, self._pace = rng, pace
        self._speeds = pace * rng.uniform(0.5, 2, (2, *np.atleast_1d(shape)))
        self._phases = rng.uniform(0, 2 * np.pi, self._speeds.shape)
        self._first = np.sin(self._phases).sum(0)

    def __call__(self) -> np.ndarray:
        self._phases += self._speeds * self._rng.normal(1, 0.25, self._speeds.shape)
        return np.sin(self._phases).sum(0) - self._first


def any_clip(labelled: Labelled, subjects: Subjects, rng: Generator) -> Iterator[Shot]:
    kind = rng.choice(list(SHARES), p=list(SHARES.values()))
    films = labelled.taught_films if kind == "taught" else labelled.true_films
    if kind == "panned" or (kind == "sprite" and rng.random() < 0.6):
        subject = subjects.any()[0]
        shots = panned(subject, rng)
    elif kind == "plain":
        shots = itertools.repeat((plain_ground(rng), None))
    else:
        subject, shots = None, filmed(films[rng.integers(len(films))], rng)
    shapes = 0.8 if kind == "plain" else 0.2
    if kind in ("sprite", "plain"):
        subject = subjects.thing_or_shape(shapes)
        shots = with_sprite(shots, Sprite(*subject, rng), rng, is_wanted=True)
    for _ in range(rng.choice(3, p=[0.65, 0.3, 0.05] if kind in ("true", "taught") else None)):
        other = subject if subject and rng.random() < 0.35 else subjects.thing_or_shape(shapes)
        shots = with_sprite(shots, Sprite(*other, rng), rng, is_wanted=False)
    if rng.random() < SHARE_INTERRUPTED:
        shots = interrupted(shots, panned((subjects.thing()), rng), rng)
    tone, light, sway = Tone(rng), Drift(3, rng, 0.1), log_uniform(rng, 0.005, 0.1)
    for frame, truth in shots:
        gains = np.exp(sway * (light() @ (0.25 * np.eye(3) + 0.33)))
        yield tone(cv2.transform(frame, np.diag(gains))), truth


def interrupted(shots: Iterator[Shot], other: Iterator[Shot], rng: Generator) -> Iterator[Shot]:
    """A cut to another scene, and back."""
    gap = _gap(rng)
    for number, (frame, truth) in enumerate(shots):
        if number in gap:
            frame = cv2.resize(next(other)[0], frame.shape[1::-1])
            truth = np.zeros(frame.shape[:2], bool)
        yield frame, truth


def _gap(rng: Generator) -> range:
    start = rng.integers(2, 16)
    return range(start, start + rng.integers(2, 8))


def filmed(film: Film, rng: Generator) -> Iterator[Shot]:
    """Forward or backward from any frame, and back again at the end."""
    shape = np.array(film.frames[0].shape[1::-1])
    zoom = min(1, MOST_SIDE / shape.max()) * rng.choice([1, 1, log_uniform(rng, 0.35, 1)])
    size, mirrored = np.int_(shape * zoom * np.exp(rng.normal(0, 0.08, 2))), rng.random() < 0.5
    order = [*range(len(film.frames)), *range(len(film.frames) - 2, 0, -1)]
    step = 1 if film.step > 1 else rng.choice([1, 2, 3, 4], p=[0.4, 0.35, 0.17, 0.08])

    def fitted(picture: np.ndarray) -> np.ndarray:
        picture = cv2.resize(picture, size)
        return cv2.flip(picture, 1) if mirrored else picture

    for at in itertools.islice(itertools.cycle(order), rng.integers(len(order)), None, step):
        mask = film.masks[at]
        truth = mask and fitted(mask.within((0, 0, *shape)).view(np.uint8) * np.uint8(255)) > 127
        yield fitted(film.frames[at]), truth


def panned(subject: Subject, rng: Generator) -> Iterator[Shot]:
    """A camera moves before a still picture, which ripples a little."""
    image, thing = subject
    size, side = image.shape[1::-1], np.sqrt(thing.pixels.size)
    mask = thing.within((0, 0, *size)).view(np.uint8) * np.uint8(255)
    middle = thing.left + thing.box[2] / 2, thing.top + thing.box[3] / 2
    camera = Drift(4, rng, log_uniform(rng, 0.01, 0.15))
    reach = np.array([side, side, 15, 0.3]) * rng.random(4) * (rng.random() < 0.85)
    places = np.dstack(np.meshgrid(*(np.arange(length, dtype=np.float32) for length in size)))
    ripple = np.dstack([clouds(mask.shape, side / 2 + 8, rng) for _ in range(2)])
    swell, depth = Drift(1, rng, 0.15), rng.uniform(0, 0.04) * side
    while True:
        x, y, angle, zoom = reach * camera()
        matrix = cv2.getRotationMatrix2D(middle, angle, np.exp(zoom))
        matrix[:, 2] += x, y
        sources = cv2.scaleAdd(ripple, depth * swell().item(), cv2.transform(places, matrix))
        frame, truth = (
            cv2.remap(picture, sources, None, cv2.INTER_LINEAR, None, cv2.BORDER_CONSTANT)
            for picture in (image, mask)
        )
        yield frame, truth > 127


def with_sprite(
    shots: Iterator[Shot],
    sprite: Sprite,
    rng: Generator,
    is_wanted: bool,
    spin: float = 0.0,
    pace: float = 1.0,
) -> Iterator[Shot]:
    """The wanted sprite wanders about. Any other crosses the object, before it or behind it.

    It tumbles by `spin` radians a frame, and crosses at `pace` times the usual speed.
    """
    first = next(shots)
    shape = np.array(first[0].shape[1::-1])
    if is_wanted or first[1] is None or not first[1].any():
        side = max(log_uniform(rng, 0.05, 0.55) * shape.min(), 8)
        start, velocity = rng.uniform(0.15, 0.85, 2) * shape, np.zeros(2)
    else:
        x, y, width, height = Outline.from_mask(first[1]).box
        side = np.sqrt(width * height) * log_uniform(rng, 0.6, 2.5)
        velocity = rng.normal(0, 0.12, 2) * (1, 0.4) * side
        start = (x + width / 2, y + height / 2) - velocity * rng.uniform(5, 16)
    motion = Drift(4, rng, log_uniform(rng, 0.02, 0.2))
    bends = Drift(sprite.bends.shape, rng, log_uniform(rng, 0.08, 0.4))
    reach = np.array([side, side, 0.3, 0.5]) * rng.random(4) * (1 if is_wanted else 0.4)
    suppleness, shutter = np.clip([rng.uniform(-0.02, 0.06), rng.uniform(-0.3, 0.6)], 0, 1)
    is_behind, last = not is_wanted and rng.random() < 0.35, start
    absent = _gap(rng) if is_wanted and rng.random() < 0.2 else ()
    for number, (frame, truth) in enumerate(itertools.chain([first], shots)):
        *offset, zoom, angle = reach * motion()
        place = start + number * pace * velocity + offset
        sprite.bends = np.float32(suppleness * bends())
        drawn = frame.copy()
        mask = np.zeros(frame.shape[:2], bool) if is_wanted or truth is None else truth.copy()
        placing = *place, side * np.exp(zoom), angle + spin * number
        if number not in absent:
            sprite.paste(drawn, mask, placing, is_wanted, shutter * (place - last))
        if is_behind and truth is not None:
            drawn, mask = cv2.copyTo(frame, truth.view(np.uint8), drawn), truth
        last = place
        yield drawn, mask if is_wanted or truth is not None else None
