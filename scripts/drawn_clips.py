"""Clips drawn from photos, with the events that the public clips have too few of.

Each has a target that moves over a photo, and one event in its middle. Half of them are grey, and
half have a plain disc for a target in place of a piece of another photo.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from benchmarks.data import Clip, find, read_rgb

EVENTS = (
    "passes behind",
    "passes its twin",
    "jumps",
    "comes back elsewhere",
    "is cut away",
    "zooms",
    "changes its look",
)
WIDTH, HEIGHT, FRAMES, RATE = 480, 320, 70, 30.0
EVENT = 30  # the frame at which it happens
PAN = 4  # pixels a frame
NOISE = 3.0  # grey levels


class _Script(NamedTuple):
    """Where things are in each frame."""

    centres: np.ndarray  # (FRAMES, 2)
    sides: np.ndarray  # (FRAMES,)
    is_there: np.ndarray  # (FRAMES,) bool
    twin: np.ndarray | None = None  # the centre of a copy of the target, which stands still
    screen: slice = slice(0, 0)  # the columns that a third photo covers
    cut: int = FRAMES  # from this frame on, the camera pans over that photo
    changes: bool = False  # whether the target slowly turns into another


@dataclass(frozen=True, eq=False)
class DrawnClip(Clip):
    """`path` is the folder of photos. The box is all zeros while the target is mostly hidden."""

    seed: int
    script: _Script

    def frames(self) -> list[np.ndarray]:
        rng, script = np.random.default_rng(self.seed), self.script
        paths = rng.choice(np.array(find(self.path, "*.jpg")), 3, replace=False)
        ground, face, screen = (cv2.resize(read_rgb(path), (WIDTH, HEIGHT)) for path in paths)
        is_grey, is_plain = rng.random(2) < 0.5
        face = np.full((96, 96, 3), rng.integers(0, 256, 3), np.uint8) if is_plain else face
        face = cv2.getRectSubPix(face, (96, 96), (face.shape[1] / 2, face.shape[0] / 2))
        other = cv2.resize(screen, (96, 96)) if not is_plain else face[..., [1, 2, 0]]
        if script.twin is not None:
            ground = _with_disc(ground, face, script.twin, script.sides[0])

        frames = []
        for number, (centre, side, is_there) in enumerate(zip(*script[:3], strict=True)):
            share = script.changes * number / FRAMES
            look = cv2.addWeighted(face, 1 - share, other, share, 0)
            frame = _with_disc(ground, look, centre, side) if is_there else ground.copy()
            frame[:, script.screen] = screen[:, script.screen]
            frame = np.roll(screen, PAN * number, axis=1) if number >= script.cut else frame
            frame = cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) if is_grey else frame
            noise = NOISE * rng.standard_normal(frame.shape, np.float32)
            frames.append(np.uint8((frame + noise).clip(0, 255)))
        return frames


def drawn_clips(data: Path, count: int = 70) -> list[Clip]:
    clips: list[Clip] = []
    for seed in range(count):
        event = EVENTS[seed // 2 % len(EVENTS)]  # in pairs, so that each is also held out
        script = _write_script(event, np.random.default_rng([seed, 1]))
        sizes = np.column_stack([script.sides, script.sides])
        boxes = np.hstack([script.centres - sizes / 2, sizes])
        is_screened = (script.screen.start < script.centres[:, 0]) & (
            script.centres[:, 0] < script.screen.stop
        )
        boxes[is_screened | ~script.is_there] = 0
        photos = data / "bsds" / "train" / "images"
        clips.append(DrawnClip(f"{event} {seed}", photos, RATE, boxes, seed % 2 == 1, seed, script))
    return clips


def _write_script(event: str, rng: np.random.Generator) -> _Script:
    side, times = rng.uniform(20, 50), np.arange(FRAMES) - EVENT
    middle = rng.uniform((200, 110), (260, 210))
    velocity = np.array([rng.uniform(2.5, 4.5), rng.uniform(-0.8, 0.8)])
    centres = middle + np.outer(times, velocity)
    script = _Script(centres, np.full(FRAMES, side), np.ones(FRAMES, bool))
    away = side * np.array([0, rng.choice([-1, 1])])
    if event == "passes behind":
        half = rng.uniform(0.6, 1.0) * side
        return script._replace(screen=slice(round(middle[0] - half), round(middle[0] + half)))
    if event == "passes its twin":
        script.is_there[EVENT : EVENT + rng.integers(0, 5)] = False  # a blink makes it harder
        return script._replace(twin=middle + rng.uniform(1.0, 2.0) * away)
    if event == "changes its look":
        return script._replace(changes=True)
    if event == "jumps":
        centres[EVENT:] += rng.uniform(1.0, 1.7) * away
    elif event == "comes back elsewhere":
        script.is_there[EVENT : EVENT + rng.integers(5, 20)] = False
        centres[EVENT:] = rng.uniform((60, 60), (280, 260)) + np.outer(times[EVENT:], velocity)
    elif event == "is cut away":
        script.is_there[EVENT // 3 :] = False
        return script._replace(cut=EVENT // 3)
    else:
        growth = rng.uniform(1.03, 1.08)
        script.sides[:] *= growth ** np.clip(times, 0, np.log(2.5) / np.log(growth))
    return script


def _with_disc(ground: np.ndarray, face: np.ndarray, centre: np.ndarray, side: float) -> np.ndarray:
    zoom = side / len(face)
    warp = np.column_stack([zoom * np.eye(2), centre - side / 2 + (zoom - 1) / 2])
    blurred = cv2.GaussianBlur(face, (0, 0), max(0.4 / zoom, 0.1))
    moved = cv2.warpAffine(blurred, warp, (WIDTH, HEIGHT), borderMode=cv2.BORDER_REPLICATE)
    rows, columns = np.ogrid[:HEIGHT, :WIDTH]
    inside = side / 2 - np.hypot(columns + 0.5 - centre[0], rows + 0.5 - centre[1])
    cover = np.float32((inside + 0.5).clip(0, 1))
    return cv2.blendLinear(moved, ground, cover, 1 - cover)
