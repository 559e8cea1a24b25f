"""A file of a detector's boxes."""

import bisect
from collections import Counter, defaultdict
from itertools import pairwise
from pathlib import Path

import numpy as np

from segtrack.errors import DataError
from segtrack.io.annotations import read_annotations
from segtrack.tracking.detections import Detection

_LEAST_RANKED = 0.3  # the score that the least sure box gets, where the file's are on another scale


class DetectionsFile:
    """A file does not say whether the detector ran on a frame that has no rows. So it is taken to
    run as often as the rows most often come: with rows in every fifth frame, the others are idle.
    """

    def __init__(self, path: Path) -> None:
        kind, boxes = read_annotations(path, with_scores=True)
        if kind == "truth" or any(one.frame is None for one in boxes):
            raise DataError(
                f"{path}: each detection needs its frame: give MOTChallenge's rows, "
                "or a frame column"
            )
        boxes = [one for one in boxes if not (one.is_outside or one.click)]
        self._found: dict[int, list[Detection]] = defaultdict(list)
        for one, score in zip(boxes, _as_chances([one.score for one in boxes]), strict=True):
            self._found[one.frame or 0].append(
                Detection(one.box, score=score, category=one.category)
            )
        self._frames = sorted(self._found)
        steps = Counter(later - earlier for earlier, later in pairwise(self._frames))
        self._period = min(steps, key=lambda step: (-steps[step], step), default=0)

    @property
    def last_frame(self) -> int:
        return self._frames[-1] if self._frames else 0

    def in_frame(self, index: int) -> list[Detection] | None:
        if index in self._found:
            return self._found[index]
        before = bisect.bisect(self._frames, index)
        has_run = before and self._period and (index - self._frames[before - 1]) % self._period == 0
        return [] if has_run else None


def _as_chances(scores: list[float | None]) -> list[float | None]:
    """Older detectors give margins or votes, of which only the order counts; and -1 means none."""
    if (
        not scores
        or None in scores
        or (values := np.array(scores, float)).max() == values.min() <= 0
    ):
        return [None] * len(scores)
    if values.min() >= 0 and values.max() <= 1:
        return scores
    ranks = np.searchsorted(np.sort(values), values, "right") / len(values)
    return (_LEAST_RANKED + (1 - _LEAST_RANKED) * ranks).round(3).tolist()
