"""Practice for the clip voter: the product's own tracker follows many short clips at once."""

import itertools
from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from fitting.masks.clips import any_clip
from fitting.masks.cutting import drawn_box
from fitting.masks.labelled import Labelled
from fitting.masks.pictures import Subjects
from fitting.masks.voter import Examiner
from segtrack import defaults
from segtrack.shapes import Outline, overlap
from segtrack.tracking.footage import Reel
from segtrack.tracking.mask_tracker import MaskTracker

AT_ONCE = 40
FRAMES = (12, 60)  # the least and the most of a clip
LEAST_AREA = 30
PATIENCE = 9  # frames in a row without the object, after which there is little more to learn


def practise(
    labelled: Labelled, subjects: Subjects, examiner: Examiner, rng: Generator
) -> Iterator[None]:
    def follow_clips() -> Iterator[None]:
        while True:
            yield from _follow(any_clip(labelled, subjects, rng), examiner, rng)

    for turns in itertools.cycle([follow_clips() for _ in range(AT_ONCE)]):
        yield next(turns)


def _follow(shots: Iterator, examiner: Examiner, rng: Generator) -> Iterator[None]:
    frame, truth = next(shots)
    if truth is None or np.count_nonzero(truth) < LEAST_AREA:
        return
    thing, missed = Outline.from_mask(truth), 0
    start = thing if rng.random() < 0.45 else drawn_box(thing, rng)
    tracker = MaskTracker(frame, start, defaults.CUES, examiner)
    reel = Reel()
    reel.advance(frame)
    for frame, truth in itertools.islice(shots, rng.integers(*FRAMES)):
        examiner.truth = thing = None if truth is None else Outline.from_mask(truth)
        tracker.advance(reel.advance(frame), None, ())
        is_on_it = tracker.status.state == "tracked" and (
            thing is None or overlap(tracker.last.votes.box, thing.box) > 0.1
        )
        missed = 0 if is_on_it else missed + 1
        yield
        if missed > PATIENCE:
            return
