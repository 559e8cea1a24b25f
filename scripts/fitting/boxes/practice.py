"""Questions from the product's own tracker, which follows a clip with the network as it is so far.

Its errors are not random: a box takes in the hand that holds a thing, or keeps to what an occluder
leaves of it, and then stays so.
"""

import itertools
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace
from numpy.random import Generator

from fitting.boxes.clips import Clips, Scene
from fitting.boxes.examples import Question
from fitting.chance import log_uniform
from segtrack import defaults
from segtrack.networks import Network
from segtrack.shapes import overlap
from segtrack.tracking.config import CONFIG, TrackerConfig
from segtrack.tracking.footage import Reel
from segtrack.tracking.kernel_tracker import KernelTracker
from segtrack.tracking.looks import Look, ask_box_network

FRAMES = 16, 48  # the least and the most of a clip
PATIENCE = 8  # frames in a row off the target, after which there is little more to learn
EASY, SHARE_OF_EASY = 0.85, 0.35  # most looks whose box has such an overlap already are left out


class _Recorder:
    """Answers the tracker's questions, and keeps them."""

    def __init__(self, network: Network, scene: Scene, rng: Generator) -> None:
        self._network, self._rng, self.scene = network, rng, scene
        self.questions: list[Question] = []
        self._asked: list[tuple[np.ndarray, Question]] = []  # each with its descriptor
        self._rows: dict[int, int] = {}  # of the questions that are kept, by their descriptors' ids

    def __call__(
        self, look: Look, hints: np.ndarray, first: np.ndarray, clear: np.ndarray
    ) -> Sequence[np.ndarray]:
        answer, descriptor = ask_box_network(look, hints, first, clear, self._network)
        question = Question(look, hints, self.scene, (0, 0))
        self._asked.append((descriptor, question))
        if first.any() and (self._is_hard(look) or self._rng.random() < SHARE_OF_EASY):
            rows = self._row_of(first), self._row_of(clear)
            self._rows[id(descriptor)] = row = len(self.questions)
            self.questions.append(question._replace(references=(row - rows[0], row - rows[1])))
        return answer, descriptor

    def _is_hard(self, look: Look) -> bool:
        corner, sides = np.reshape(look.window, (2, 2))
        box = [*(corner + sides * (1 - np.array(look.shares)) / 2), *(sides * look.shares)]
        true = self.scene.box
        return true is None or self.scene.shown < EASY or overlap(box, true) < EASY

    def _row_of(self, descriptor: np.ndarray) -> int:
        if id(descriptor) not in self._rows:
            self._rows[id(descriptor)] = len(self.questions)
            self.questions.append(next(one for own, one in self._asked if own is descriptor))
        return self._rows[id(descriptor)]


def practise(clips: Clips, network: Network, rng: Generator) -> list[Question]:
    scenes = itertools.islice(clips.any(can_leap=False), rng.integers(*FRAMES))
    first = next(scenes)
    height, width = first.frame.shape[:2]
    if not (first.can_start and overlap(first.box, (0, 0, width, height))):
        return []
    recorder, reel, missed = _Recorder(network, first, rng), Reel(), 0
    reel.advance(first.frame)
    box = tuple(first.box.tolist())
    tracker = KernelTracker(first.frame, box, defaults.CUES, _any_config(rng), recorder)
    for recorder.scene in scenes:
        target, true = tracker.update(reel.advance(recorder.scene.frame), None), recorder.scene.box
        missed = 0 if target.box and true is not None and overlap(target.box, true) else missed + 1
        if missed > PATIENCE:
            break
    return recorder.questions


def _any_config(rng: Generator) -> TrackerConfig:
    """A hastier tracker than the product's, which goes as far wrong in a second as that in ten."""
    refiner = replace(
        CONFIG.refiner,
        interval=rng.uniform(0.03, 0.15),
        gain=log_uniform(rng, 0.3, 2),
        dead_zone=0.1,
        pose_memory=log_uniform(rng, 0.05, 0.4),
        colour_memory=log_uniform(rng, 0.2, 1),
        clear_worth=rng.uniform(0.3, 0.75),
    )
    search = replace(CONFIG.search, worth_weight=rng.uniform(0, 0.8))
    return replace(CONFIG, refiner=refiner, search=search)
