"""Following a detector's boxes, with segtrack and with its peers."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

import segtrack
from benchmarks.bench import Method
from benchmarks.drawn_crowds import Crowd
from benchmarks.figures import Measure, duration
from benchmarks.peers import call_peer
from benchmarks.scoring.mot import score_rows
from benchmarks.timing import Timed, limited_threads, timed

MEASURES = (
    Measure("HOTA", better="higher", tolerance=0.015),
    Measure("MOTA", better="higher", tolerance=0.015),
    Measure("IDF1", better="higher", tolerance=0.03),
    Measure("Time for a frame", duration),
)


class Detected(NamedTuple):
    """A clip with a detector's results. Frames and pixels count from 0."""

    frames: Sequence[np.ndarray]
    rate: float
    detections: Sequence[np.ndarray | None]  # rows of x, y, width, height and score
    truth: np.ndarray  # rows of frame, id, x, y, width and height

    @classmethod
    def of_crowd(cls, crowd: Crowd) -> "Detected":
        frames, truths, detections = zip(*crowd.shots(), strict=True)
        truth = [[frame, *row] for frame, rows in enumerate(truths) for row in rows]
        return cls(frames, crowd.rate, detections, np.array(truth))

    def every(self, period: int, phase: int = 0) -> "Detected":
        """With the detector run on the first frame, and then on only one in so many."""
        found = [
            one if at == 0 or at % period == phase else None
            for at, one in enumerate(self.detections)
        ]
        return self._replace(detections=found)


def follow(clip: Detected) -> np.ndarray:
    tracker, rows = segtrack.MultiTracker(), []
    for number, (frame, found) in enumerate(zip(clip.frames, clip.detections, strict=True)):
        rows += [
            [number, one.id, *one.box] for one in tracker.update(frame, found, dt=1 / clip.rate)
        ]
    return np.array(rows)


def _peer(name: str, clip: Detected, sees_frames: bool = False) -> Timed:
    found = [one if one is None else one.tolist() for one in clip.detections]
    return call_peer("trackers", "many", clip.frames if sees_frames else [], name, found, clip.rate)


PEERS = [
    Method("ByteTrack", partial(_peer, "ByteTrackTracker")),
    Method("OC-SORT", partial(_peer, "OCSORTTracker")),
    Method("BoT-SORT", partial(_peer, "BoTSORTTracker", sees_frames=True)),
]


def score(method: Callable[[Detected], np.ndarray | Timed], clip: Detected) -> tuple[float, ...]:
    with limited_threads(1):
        rows, seconds = timed(method, clip)
    return *score_rows(rows, clip.truth, len(clip.frames)), seconds / len(clip.frames)
