"""Run the tracker with many configurations over the clips that have true boxes."""

from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from drawn_clips import drawn_clips
from threadpoolctl import threadpool_limits

from benchmarks.data import Clip, mask_clips, tracking_clips
from benchmarks.drawn_balls import drawn_balls
from benchmarks.scoring.boxes import overlaps, success_auc
from segtrack import defaults
from segtrack.tracking.config import TrackerConfig
from segtrack.tracking.footage import Footage, Reel
from segtrack.tracking.kernel_tracker import KernelTracker
from segtrack.tracking.state import Evidence

_BALLS = 24
_MOST_FRAMES = 300  # of a run, so that a few long clips do not take most of the time
_LEAST_START = 4  # pixels; a smaller box is of a target that is hidden


class Run(NamedTuple):
    """One pass over a clip, with a value for each frame after the first."""

    auc: float
    overlap: np.ndarray  # with the true box
    is_tracked: np.ndarray
    evidence: list[Evidence]
    identity: np.ndarray
    is_lost: np.ndarray

    @property
    def honesty(self) -> float:
        """The share of frames in which the state is right about whether the box is on target."""
        return float((self.is_tracked == (self.overlap > 0)).mean())


Trials = list[list[list[Run]]]  # by clip, and then by configuration


def all_clips(data: Path) -> list[Clip]:
    balls = drawn_balls(data / "bsds" / "train" / "images", _BALLS, seed=2)
    balls = [replace(ball, is_held_out=number % 2 == 1) for number, ball in enumerate(balls)]
    return [*drawn_clips(data), *balls, *tracking_clips(data), *mask_clips(data)]


def run_trials(
    clips: Sequence[Clip], configs: Sequence[TrackerConfig], nudges: Sequence[float] = (0.0,)
) -> Trials:
    """For each clip and each configuration: the runs forward, and backward from late in the clip.

    The tracker is chaotic: a box moved by a millionth of a pixel gives another track. So small
    differences between configurations show only over many runs. Each of `nudges` gives both runs
    again, with the first box moved by that many pixels.
    """
    longest_first = sorted(clips, key=lambda clip: -len(clip.boxes))
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        results = pool.map(partial(_run_clip, configs=configs, nudges=nudges), longest_first)
        by_clip = dict(zip(longest_first, results, strict=True))
    return [by_clip[clip] for clip in clips]


def tabulate(trials: Trials, measure: str) -> np.ndarray:
    """(clips, configurations): the mean of one of a `Run`'s figures."""
    return np.array(
        [[np.mean([getattr(run, measure) for run in runs]) for runs in clip] for clip in trials]
    )


def _run_clip(
    clip: Clip, configs: Sequence[TrackerConfig], nudges: Sequence[float]
) -> list[list[Run]]:
    cv2.setNumThreads(1)
    frames, times = clip.frames(), np.cumsum([0, *clip.intervals])
    runs: list[list[Run]] = [[] for _ in configs]
    late = 3 * len(frames) // 4
    for part in (range(len(frames))[:_MOST_FRAMES], range(late, -1, -1)[:_MOST_FRAMES]):
        truth, intervals = clip.boxes[part], abs(np.diff(times[part])).tolist()
        if truth[0, 2:].min() < _LEAST_START:
            continue
        footages = list(map(Reel().advance, (frames[number] for number in part)))
        with threadpool_limits(1):
            for own, config in zip(runs, configs, strict=True):
                own += [_follow(footages, truth, nudge, intervals, config) for nudge in nudges]
    return runs


def _follow(
    footages: list[Footage],
    truth: np.ndarray,
    nudge: float,
    intervals: list[float],
    config: TrackerConfig,
) -> Run:
    start = tuple((truth[0] + [nudge, nudge, 0, 0]).tolist())
    tracker = KernelTracker(footages[0].frame, start, defaults.CUES, config)
    targets, evidence, identity = [], [], []
    for footage, dt in zip(footages[1:], intervals, strict=True):
        targets.append(tracker.update(footage, dt))
        evidence.append(tracker.evidence)
        identity.append(tracker.twins.identity)
    found = np.array([target.box or [np.nan] * 4 for target in targets])
    states = np.array([target.state for target in targets])
    auc, overlap = success_auc(found, truth[1:]), overlaps(found, truth[1:])
    return Run(auc, overlap, states == "tracked", evidence, np.array(identity), states == "lost")
