"""Regions through a clip: how well they keep their labels, and what that costs."""

import itertools
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

import segtrack
from benchmarks.bench import Bench, Method
from benchmarks.data import find
from benchmarks.figures import TIME, Measure, Table, percent, whole
from benchmarks.scoring.bsds import compare
from benchmarks.timing import timed
from segtrack import stages

KEPT = Measure("Pixels that keep their label", percent, better="higher", tolerance=0.01)
COVERING = Measure("Covering of the still result", better="higher", tolerance=0.03)
LABELS = Measure("Labels used", whole)
FRAMES, COMPARED = 60, 5  # of a stretch; and one frame in so many is compared with its still


class Stretch(NamedTuple):
    folder: str
    pattern: str
    start: int


STRETCHES = {
    "Fixed camera": [Stretch("walkers", "*.avi", start) for start in (0, 500)],
    "Moving camera": [Stretch("masks", f"{name}.mp4", 0) for name in ("camel", "tennis")],
}


def as_a_clip(frames: list[np.ndarray]) -> list[np.ndarray]:
    return [frame.segmentation.labels for frame in segtrack.run(frames, stages.Segment())]


def as_stills(frames: list[np.ndarray]) -> list[np.ndarray]:
    return [segtrack.segment(frame).labels for frame in frames]


METHODS = [Method("as a clip", as_a_clip, gated=True), Method("frame by frame", as_stills)]


def score(method: Callable[..., list[np.ndarray]], item: tuple[str, int]) -> list[float]:
    path, start = item
    frames = [frame.image for frame in segtrack.run(path, start=start, end=start + FRAMES)]
    labels, seconds = timed(method, frames)
    pairs = zip(labels[::COMPARED], as_stills(frames[::COMPARED]), strict=True)
    return [
        np.mean([(one == following).mean() for one, following in itertools.pairwise(labels)]),
        np.mean([compare(ours, still)[0] for ours, still in pairs]),
        np.max(labels),
        seconds / len(frames),
    ]


def run(bench: Bench) -> Iterator[Table]:
    table = Table("Regions in clips")
    for name, stretches in STRETCHES.items():
        items = [(str(find(bench.data / at.folder, at.pattern)[0]), at.start) for at in stretches]
        for method, results in bench.compare(METHODS, score, items, warm_up=True):
            values = zip((KEPT, COVERING, LABELS, TIME), np.mean(results, axis=0), strict=True)
            table.add(f"{name}, {method.name}", dict(values), gated=method.gated)
    yield table
