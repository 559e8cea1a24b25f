"""Many people before a fixed camera, from their motion and from a detector's boxes."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import segtrack
from benchmarks import detected
from benchmarks.bench import Bench, Method
from benchmarks.data import find, frame_rate
from benchmarks.detected import MEASURES, PEERS, Detected
from benchmarks.figures import Table
from benchmarks.suites.tracking import NUDGES
from segtrack import stages

FROM_ONE = np.array([1, 0, 1, 1, 0, 0])  # what MOTChallenge's rows have over ours


class Run(NamedTuple):
    """Each moves every detection by other pixels, and starts a seldom detector at another frame."""

    folder: Path
    number: int


def read_walkers(folder: Path) -> Detected:
    (video,), (truth,), (boxes,) = (find(folder, name) for name in ("*.avi", "gt.txt", "det.txt"))
    frames, rows = [frame.image for frame in segtrack.run(video)], np.loadtxt(boxes, delimiter=",")
    found = [rows[rows[:, 0] == at + 1, 2:7] - (1, 1, 0, 0, 0) for at in range(len(frames))]
    return Detected(
        frames, frame_rate(video), found, np.loadtxt(truth, delimiter=",")[:, :6] - FROM_ONE
    )


def from_motion(clip: Detected, run: Run) -> np.ndarray:
    def nudged(frames: Iterator[segtrack.Frame]) -> Iterator[segtrack.Frame]:
        shift = NUDGES[run.number] * np.array([1, 1, 0, 0])
        for frame in frames:
            moved = [replace(one, box=tuple(shift + one.box)) for one in frame.detections]
            yield frame.replace(detections=moved)

    steps = stages.Detect(motion=True), nudged, stages.Track()
    frames = segtrack.run(clip.frames, *steps, fps=clip.rate)
    return np.array([[frame.index, one.id, *one.box] for frame in frames for one in frame.targets])


def from_boxes(follow: Callable[[Detected], Any], period: int, clip: Detected, run: Run) -> Any:
    shift = NUDGES[run.number] * np.array([1, 1, 0, 0, 0])
    clip = clip._replace(detections=[rows + shift for rows in clip.detections])
    return follow(clip.every(period, run.number % period))


def with_peers(name: str, period: int) -> list[Method]:
    return [
        Method(f"From {name}", partial(from_boxes, detected.follow, period), gated=True),
        *(
            Method(f"{peer.name}, from {name}", partial(from_boxes, peer.run, period))
            for peer in PEERS
        ),
    ]


METHODS = [
    Method("From motion", from_motion, gated=True),
    *with_peers("`det.txt`", 1),
    *with_peers("every fifth frame of it", 5),
]


def score(method: Callable[..., Any], run: Run) -> tuple[float, ...]:
    return detected.score(partial(method, run=run), read_walkers(run.folder))


def run(bench: Bench) -> Iterator[Table]:
    table = Table("PETS 2009 S2L1")
    runs = [Run(bench.data / "walkers", number) for number in range(len(NUDGES))]
    for method, results in bench.compare(METHODS, score, runs, warm_up=True):
        means = np.mean(results, axis=0)
        table.add(method.name, dict(zip(MEASURES, means, strict=True)), gated=method.gated)
    yield table
