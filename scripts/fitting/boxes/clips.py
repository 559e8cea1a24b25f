"""Short clips of one target, with its true box: filmed, set in motion here, or drawn."""

import dataclasses
import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from benchmarks import data
from benchmarks.drawn_balls import any_ball
from fitting.chance import clouds, log_uniform
from fitting.masks.clips import Drift, Shot, filmed, interrupted, panned, with_sprite
from fitting.masks.labelled import Labelled
from fitting.masks.pictures import Subjects, plain_ground
from fitting.masks.sprites import Sprite
from fitting.masks.tones import Tone
from segtrack.shapes import Outline

SHARES = {
    "boxed": 0.17,
    "filmed": 0.11,
    "panned": 0.185,
    "patch": 0.04,
    "sprite": 0.28,
    "plain": 0.04,
    "swimmer": 0.05,
    "ball": 0.11,
    "nothing": 0.015,
}
MOST_SHUTTER = 0.8  # of a ball's clip
MOST_SIDE = 480  # of a boxed clip's frames


class Scene(NamedTuple):
    """One frame of a clip."""

    frame: np.ndarray
    box: np.ndarray | None  # around the whole target, hidden or not; None if it is not there
    shown: float  # the share of it that can be seen
    mask: np.ndarray | None = None  # of what can be seen, if that is known

    @property
    def can_start(self) -> bool:
        return self.box is not None and self.shown > 0.75 and self.box[2:].min() >= 4


class Clips:
    """Only the benchmarks' clips that are not held out are used."""

    def __init__(
        self, folder: Path, labelled: Labelled, subjects: Subjects, rng: Generator
    ) -> None:
        self._films, self._subjects, self._rng = labelled.true_films, subjects, rng
        self._photos = data.find(folder / "bsds" / "train" / "images", "*.jpg")
        self._boxed = [_shrunken(c) for c in data.tracking_clips(folder) if not c.is_held_out]

    def any(self, can_leap: bool) -> Iterator[Scene]:
        """If it `can_leap`, the first frame may be from long before the others."""
        rng = self._rng
        kind = rng.choice(list(SHARES), p=list(SHARES.values()))
        if kind == "ball":
            ball = any_ball(self._photos, rng, MOST_SHUTTER)
            if rng.random() < 0.3:
                ball = dataclasses.replace(ball, colour=tuple(rng.integers(256, size=3)))
            scenes = map(Scene, ball.draw(), ball.boxes, itertools.repeat(1.0))
        elif kind == "nothing":
            scenes = _noise(rng)
        else:
            scenes = self._with_intruders(kind, can_leap)
            if kind != "boxed" and rng.random() < 0.45:
                scenes = _boxed_otherwise(scenes, rng, can_be_part=kind == "panned")
            if can_leap and rng.random() < 0.2:
                scenes = _turned_round(scenes)
        is_grey, is_shaken, is_coded = rng.random(3) < (0.08, 0.12, 0.15)
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(20, 70))]
        tone, light = Tone(rng), Drift(3, rng, log_uniform(rng, 0.05, 0.4))
        sway = log_uniform(rng, 0.01, 0.35) * (0.3 if kind == "ball" else 1)
        for scene in scenes:
            gains = np.exp(sway * (light() @ (0.25 * np.eye(3) + 0.33)))
            frame = tone(cv2.transform(scene.frame, np.diag(gains)))
            if is_shaken and kind != "ball" and rng.random() < 0.6:
                frame = cv2.blur(frame, rng.permutation([1, rng.integers(3, 14) | 1]))
            if is_coded:
                frame = cv2.imdecode(cv2.imencode(".jpg", frame, quality)[1], cv2.IMREAD_COLOR)
            yield scene._replace(frame=frame[..., [1, 1, 1]].copy() if is_grey else frame)

    def _with_intruders(self, kind: str, can_leap: bool) -> Iterator[Scene]:
        rng, subjects = self._rng, self._subjects
        shots, subject = self._shots(kind, can_leap)
        shots, wholes = itertools.tee(shots)
        for _ in range(rng.choice(3, p=[0.45, 0.4, 0.15])):
            is_twin = subject and (kind == "swimmer" or rng.random() < 0.35)
            other = subject if is_twin else subjects.thing_or_shape(0.2)
            pace = 1 if can_leap else rng.uniform(0.3, 1)
            shots = with_sprite(shots, Sprite(*other, rng), rng, is_wanted=False, pace=pace)
        if rng.random() < 0.1:
            shots = interrupted(shots, panned(subjects.thing(), rng), rng)
        for (frame, mask), (_, whole) in zip(shots, wholes, strict=True):
            if not (area := np.count_nonzero(whole)):
                yield Scene(frame, None, 0.0, mask)
                continue
            box = np.array(cv2.boundingRect(whole.view(np.uint8)), float)
            is_mask = kind not in ("boxed", "patch")
            yield Scene(frame, box, np.count_nonzero(mask) / area, mask if is_mask else None)

    def _shots(
        self, kind: str, can_leap: bool
    ) -> tuple[Iterator[Shot], tuple[np.ndarray, Outline] | None]:
        rng, subjects = self._rng, self._subjects
        film = self._films[rng.integers(len(self._films))]
        if kind == "boxed":
            return _from_boxes(*self._boxed[rng.integers(len(self._boxed))], rng, can_leap), None
        if kind == "filmed":
            return filmed(film, rng), None
        if kind == "swimmer":
            ground = plain_ground(rng)
            subject, spin = _swimmer(ground, rng), rng.normal(0, 0.3)
            still = itertools.repeat((ground, None))
            return with_sprite(
                still, Sprite(*subject, rng), rng, is_wanted=True, spin=spin
            ), subject
        subject = subjects.any()[0]
        if kind == "patch":  # people also box a part of a surface
            shape = np.array(subject[0].shape[:2])
            sides = np.int_(rng.uniform(0.1, 0.35, 2) * shape.min() + 4)
            top, left = np.int_(rng.uniform(0.15, 0.85, 2) * (shape - sides)).tolist()
            subject = subject[0], Outline(left, top, np.ones(sides, bool), tuple(shape))
        if kind in ("panned", "patch"):
            return panned(subject, rng), subject
        if kind == "plain":
            shots: Iterator[Shot] = itertools.repeat((plain_ground(rng), None))
        else:
            shots = panned(subject, rng) if rng.random() < 0.7 else filmed(film, rng)
        subject = subjects.thing_or_shape(0.6 if kind == "plain" else 0.12)
        spin = rng.normal(0, 0.2) * (rng.random() < 0.3)
        return with_sprite(shots, Sprite(*subject, rng), rng, is_wanted=True, spin=spin), subject


def _swimmer(ground: np.ndarray, rng: Generator) -> tuple[np.ndarray, Outline]:
    """A thin, bent thing, a little darker or lighter than its ground: a worm, a fish or a rod."""
    mask, along = np.zeros((200, 200), np.uint8), np.linspace(-1, 1, 60)
    radii = rng.uniform(7, 22) * (1 - rng.uniform(0, 0.8) * (along + 1) / 2)
    spine = 100 + np.column_stack(
        [75 * along, 25 * np.sin(rng.normal(0, 1.2) * along + rng.uniform(0, 6))]
    )
    for centre, radius in zip(spine.astype(int).tolist(), radii.astype(int).tolist(), strict=True):
        cv2.circle(mask, centre, radius, 1, cv2.FILLED)
    colour = ground.mean((0, 1))
    colour += log_uniform(rng, 25, 130) * np.sign(rng.uniform(0, 255) - colour.mean())
    image = colour + clouds(mask.shape, log_uniform(rng, 8, 80), rng)[..., None] * rng.uniform(
        0, 15
    )
    return np.uint8(image.clip(0, 255)), Outline.from_mask(mask)


def _noise(rng: Generator) -> Iterator[Scene]:
    """A box on a ground that has nothing to follow."""
    ground = cv2.blur(plain_ground(rng), (99, 99))
    box, grain = np.array([80, 80, *rng.uniform(10, 70, 2)]), log_uniform(rng, 0.3, 60)
    depth = rng.choice([1, 3])
    for number in itertools.count():
        noise = grain * rng.standard_normal((*ground.shape[:2], depth), np.float32)
        yield Scene(np.uint8((ground + noise).clip(0, 255)), box, float(number == 0))


def _turned_round(scenes: Iterator[Scene]) -> Iterator[Scene]:
    """In the first frame, the target faces the other way."""
    frame, box, shown, _ = next(scenes)
    mirrored = None if box is None else np.array([frame.shape[1] - box[0] - box[2], *box[1:]])
    yield Scene(cv2.flip(frame, 1), mirrored, shown)
    yield from scenes


def _shrunken(clip: data.Clip) -> tuple[list[np.ndarray], np.ndarray]:
    frames = clip.frames()
    # But a small target keeps its pixels.
    zoom = min(1, max(MOST_SIDE / max(frames[0].shape), 30 / np.median(clip.boxes[:, 2:])))
    frames = [cv2.resize(one, None, None, zoom, zoom, cv2.INTER_AREA) for one in frames]
    return frames, zoom * clip.boxes


def _from_boxes(
    frames: list[np.ndarray], boxes: np.ndarray, rng: Generator, can_leap: bool
) -> Iterator[Shot]:
    """A run from any frame, forward or backward. A box stands for a mask."""
    order = [*range(len(frames)), *range(len(frames) - 2, 0, -1)]
    run = itertools.islice(
        itertools.cycle(order), rng.integers(len(order)), None, rng.choice([1, 1, 2, 3])
    )
    is_mirrored, is_turned = rng.random(2) < (0.5, 0.15)
    for at in itertools.chain([rng.integers(len(frames))] * can_leap, run):
        frame, (x, y, width, height) = frames[at], boxes[at].round().astype(int)
        mask = Outline(x, y, np.ones((height, width), bool), frame.shape[:2]).mask.view(np.uint8)
        if is_turned:
            frame, mask = cv2.transpose(frame), cv2.transpose(mask)
        if is_mirrored:
            frame, mask = cv2.flip(frame, 1), cv2.flip(mask, 1)
        yield frame, mask.view(bool)


def _boxed_otherwise(scenes: Iterator[Scene], rng: Generator, can_be_part: bool) -> Iterator[Scene]:
    """People box loosely, or tightly, or only a part. The first box says what they mean."""
    edges = (
        np.array([0, 0, 1, 1])
        + rng.normal(0, 0.06, 4)
        + rng.normal(0.02, 0.04) * np.array([-1, -1, 1, 1])
    )
    if can_be_part and rng.random() < 0.4:
        sides = rng.uniform(0.35, 1, 2)
        edges[:2] = rng.choice([0, 1, 0.5], 2) * (1 - sides)
        edges[2:] = edges[:2] + sides
    for scene in scenes:
        if scene.box is not None:
            corner, sides = scene.box[:2], scene.box[2:]
            box = np.concatenate([corner + edges[:2] * sides, (edges[2:] - edges[:2]) * sides])
            scene = scene._replace(box=box)
        yield scene
