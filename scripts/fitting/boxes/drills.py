"""Questions from a make-believe tracker, whose errors are drawn at random."""

import itertools
from collections.abc import Iterator

import cv2
import numpy as np
from numpy.random import Generator

from fitting.boxes.clips import Clips, Scene
from fitting.boxes.examples import Question
from fitting.chance import log_uniform
from segtrack.core import histograms
from segtrack.tracking.footage import Footage, Reel
from segtrack.tracking.looks import Hinter, Look
from segtrack.tracking.pose import Pose
from segtrack.tracking.sampling import Sampler

FRAMES, PASSES = 13, 2  # of each clip
# The deviation of the tracker's drift, in sides, and how often each is drawn.
DRIFTS = {0.015: 0.2, 0.06: 0.32, 0.12: 0.28, 0.2: 0.2}
# The chance, in each frame, of each thing that the tracker can do.
MOVES = {"follow": 0.51, "skip": 0.25, "slip": 0.13, "stray": 0.03, "lure": 0.05, "stick": 0.03}


def drill(clips: Clips, rng: Generator) -> list[Question]:
    scenes = list(itertools.islice(clips.any(can_leap=True), FRAMES))
    if not scenes[0].can_start:
        return []
    footages = map(Reel().advance, (scene.frame for scene in scenes))
    # Many clips repeat a frame now and then.
    footages = [Footage(one.frame, one.frame) if rng.random() < 0.04 else one for one in footages]
    sampler = Sampler(scenes[0].frame, Pose.from_box(scenes[0].box))
    return [one for _ in range(PASSES) for one in _follow(scenes, footages, sampler, rng)]


def _follow(
    scenes: list[Scene], footages: list[Footage], sampler: Sampler, rng: Generator
) -> Iterator[Question]:
    start = scenes[0].box + np.tile(scenes[0].box[2:], 2) * rng.normal(0, 0.01, 4)
    look = Look.at(sampler, footages[0], tuple(start.tolist()))
    hinter, drifter, asked, clear = Hinter(look), _Drifter(start, rng), 0, 0
    yield Question(look, hinter.hints(look), scenes[0], (0, 0))
    stuck, is_gullible = None, rng.random() < 0.25
    for scene, footage in zip(scenes[1:], footages[1:], strict=True):
        pose, move = drifter.follow(scene.box), rng.choice(list(MOVES), p=list(MOVES.values()))
        is_off = move in ("stray", "lure", "stick")
        if stuck and rng.random() < 0.75:  # on the background, which it now learns
            pose = stuck = stuck.carried(footage.step)._replace(angle=0.0).within(scene.frame.shape)
            move, is_off = "stick", True
        elif move == "skip":
            continue
        else:
            pose = _moved(pose, move, scene.frame, hinter, rng).within(scene.frame.shape)
            stuck = pose if move == "stick" else None
        look, asked = Look.at(sampler, footage, pose.box), asked + 1
        yield Question(look, hinter.hints(look), scene, (asked, asked - clear))
        is_seen = scene.shown > 0.4 and not is_off
        if is_seen or move == "stick" or (is_gullible and not is_off):
            hinter.learn(look, 0.1)
            is_clear = is_gullible or (is_seen and move == "follow" and scene.shown > 0.7)
            clear = asked if is_clear and rng.random() < 0.6 else clear


class _Drifter:
    """A box that lags behind the true one's size, and whose errors last."""

    def __init__(self, start: np.ndarray, rng: Generator) -> None:
        self._rng, self._drift = rng, rng.choice(list(DRIFTS), p=list(DRIFTS.values()))
        self._haste, self._jitter = rng.uniform(0.2, 1), log_uniform(rng, 0.003, 0.05)
        self._errors, self._box = self._any_errors() * rng.choice([0, 1, 1]), start
        self._log_sides = None

    def _any_errors(self) -> np.ndarray:
        """Across and down in sides, and the logarithms of the width and height."""
        x, y, size, width, height = self._rng.normal(0, self._drift, 5)
        return np.array([0.6 * x, 0.6 * y, size + 0.8 * width, size + 0.8 * height])

    def follow(self, box: np.ndarray | None) -> Pose:
        self._box = self._box if box is None else box
        true = np.log(np.maximum(self._box[2:], 4))
        before = true if self._log_sides is None else self._log_sides
        self._log_sides = before + self._haste * (true - before)
        self._errors = 0.94 * self._errors + 0.34 * self._any_errors()
        sides = np.exp(self._log_sides + self._errors[2:])
        shift = (
            (self._errors[:2] + self._rng.normal(0, self._jitter, 2)) * (sides + sides.mean()) / 2
        )
        return Pose(*(self._box[:2] + self._box[2:] / 2 + shift).tolist(), *sides.tolist())


def _moved(pose: Pose, move: str, frame: np.ndarray, hinter: Hinter, rng: Generator) -> Pose:
    centre, sides = np.reshape(pose[:4], (2, 2))
    if move == "slip":
        centre = centre + rng.normal(0, 0.25, 2) * (sides + sides.mean()) / 2
        sides = sides * np.exp(rng.normal(0, 0.12, 2))
    elif move == "lure" or (move == "stick" and rng.random() < 0.5):
        centre = _likest_elsewhere(pose, frame, hinter)
    elif move != "follow":
        angle = rng.uniform(0, 2 * np.pi)
        centre = centre + np.array([np.cos(angle), np.sin(angle)]) * sides * rng.uniform(1.2, 3)
    return Pose(*centre.tolist(), *sides.tolist())


def _likest_elsewhere(pose: Pose, frame: np.ndarray, hinter: Hinter) -> np.ndarray:
    """The place, off the target, that most has its colours."""
    zoom = min(1, 5 / pose.side)
    small = cv2.resize(frame, np.int_(np.multiply(frame.shape[1::-1], zoom) + 1))
    chances = histograms.likelihood_cells(histograms.colour_bins(small & 0xF0), *hinter.colours, 1)
    scores = cv2.blur(chances, (5, 5)) - 0.8 * cv2.blur(chances, (11, 11))
    centre, sides = zoom * np.reshape(pose[:4], (2, 2))
    cv2.rectangle(scores, np.int_(centre - 1.2 * sides), np.int_(centre + 1.2 * sides), -1, -1)
    return np.add(cv2.minMaxLoc(scores)[3], 0.5) / zoom
