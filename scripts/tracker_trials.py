"""Run the tracker with many configurations over the clips that have true boxes."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import msgspec
import numpy as np
from drawn_clips import drawn_clips
from threadpoolctl import threadpool_limits

from benchmarks.data import Clip, mask_clips, tracking_clips
from benchmarks.scoring.boxes import overlaps, success_auc
from segtrack import defaults
from segtrack.tracking.config import TrackerConfig
from segtrack.tracking.kernel_tracker import KernelTracker

Changes = Mapping[str, Any]  # new values, by names such as "state.hold_confidence"

_LEAST_START = 4  # pixels; a smaller box is of a target that is hidden


class Run(NamedTuple):
    """One pass over a clip, with a value for each frame after the first."""

    auc: float
    overlap: np.ndarray  # with the true box
    is_tracked: np.ndarray
    confidence: np.ndarray
    missing: np.ndarray
    match: np.ndarray

    @property
    def honesty(self) -> float:
        """The share of frames in which the state is right about whether the box is on target."""
        return float((self.is_tracked == (self.overlap > 0)).mean())


Trials = list[list[list[Run]]]  # by clip, and then by configuration


def all_clips(data: Path) -> list[Clip]:
    return drawn_clips(data) + tracking_clips(data) + mask_clips(data)


def constants(config: TrackerConfig) -> dict[str, float]:
    sections = msgspec.to_builtins(config).items()
    return {f"{section}.{name}": value for section, own in sections for name, value in own.items()}


def changed(config: TrackerConfig, changes: Changes) -> TrackerConfig:
    sections = msgspec.to_builtins(config)
    for address, value in changes.items():
        section, name = address.split(".")
        sections[section][name] = value
    return msgspec.convert(sections, TrackerConfig)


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


def standard_error(per_clip: np.ndarray) -> np.ndarray:
    return per_clip.std(0, ddof=1) / np.sqrt(len(per_clip))


def _run_clip(
    clip: Clip, configs: Sequence[TrackerConfig], nudges: Sequence[float]
) -> list[list[Run]]:
    cv2.setNumThreads(1)
    frames = clip.frames()
    passes = [slice(None), slice(3 * len(frames) // 4, None, -1)]
    passes = [part for part in passes if clip.boxes[part][0, 2:].min() >= _LEAST_START]
    with threadpool_limits(1):
        return [
            [
                _follow(frames[part], clip.boxes[part], nudge, 1 / clip.rate, config)
                for nudge in nudges
                for part in passes
            ]
            for config in configs
        ]


def _follow(
    frames: list[np.ndarray], truth: np.ndarray, nudge: float, dt: float, config: TrackerConfig
) -> Run:
    start = tuple((truth[0] + [nudge, nudge, 0, 0]).tolist())
    tracker = KernelTracker(frames[0], start, defaults.CUES, config)
    boxes, rows = [], []
    for frame in frames[1:]:
        boxes.append(tracker.update(frame, dt).box or [np.nan] * 4)
        state, confidence, missing = tracker.status
        rows.append((state == "tracked", confidence, missing, tracker.scale.match))
    found, (is_tracked, *rest) = np.array(boxes), np.array(rows).T
    return Run(success_auc(found, truth[1:]), overlaps(found, truth[1:]), is_tracked > 0, *rest)
