"""One object's box through a clip, from the true box in the first frame."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

import segtrack
from benchmarks.bench import Bench, Method
from benchmarks.data import Clip, tracking_clips
from benchmarks.figures import FRAME_RATE, Measure, Table, percent, ratio
from benchmarks.peers import call_peer
from benchmarks.scoring.boxes import overlaps, success_auc
from benchmarks.timing import Timed, limited_threads, timed

# A tracker is chaotic, so its figures are means over runs whose first box is moved by these pixels.
NUDGES = (0.0, 0.1, -0.2, 0.3)
AUC = Measure("AUC", better="higher", tolerance=0.01)
AUC_FITTED, AUC_HELD_OUT = Measure("On the fitted half"), Measure("On the other half")
SPEED = Measure("Speed against CSRT", ratio)
CALLED_TRACKED = Measure("Called `tracked`", percent, better="higher", tolerance=0.02)
TOUCHING = Measure("Of those, touch the truth", percent, better="higher", tolerance=0.02)
CLOSE = Measure("IoU 0.3 or more", percent, better="higher", tolerance=0.02)
CORRELATION = Measure("Score against IoU, r", "{:.2f}".format, better="higher", tolerance=0.05)


class Track(NamedTuple):
    """A box for each frame, NaN while lost. A peer has no states or scores."""

    boxes: np.ndarray
    is_tracked: np.ndarray | None = None
    scores: np.ndarray | None = None


class Result(NamedTuple):
    clip: Clip
    tracks: list[Track]  # one for each run
    seconds: float  # of them all

    @property
    def auc(self) -> float:
        return float(np.mean([success_auc(track.boxes, self.clip.boxes) for track in self.tracks]))


def follow(frames: list[np.ndarray], clip: Clip, **options: Any) -> list[Track]:
    tracks = []
    for nudge in NUDGES:
        tracker = segtrack.Tracker(frames[0], clip.boxes[0] + (nudge, nudge, 0, 0), **options)
        steps = zip(frames[1:], clip.intervals.tolist(), strict=True)
        targets = [tracker.target, *(tracker.update(frame, dt=dt) for frame, dt in steps)]
        tracks.append(
            Track(
                np.array([target.box or [np.nan] * 4 for target in targets]),
                np.array([target.state == "tracked" for target in targets]),
                np.array([target.score for target in targets]),
            )
        )
    return tracks


def csrt(frames: list[np.ndarray], clip: Clip) -> Timed:
    """It runs once: it takes whole pixels, so a nudge would change nothing."""
    bgr = [frame[..., ::-1] for frame in frames]
    boxes, seconds = call_peer("contrib", "csrt", bgr, clip.boxes[0].tolist())
    return Timed([Track(boxes)], seconds)


DEFAULT = Method("Default", follow, gated=True)
COLOUR = Method("Colour alone", partial(follow, cues=("color",)), gated=True)
CSRT = Method("OpenCV CSRT", csrt)
# On these long clips, colour alone is too sensitive to rounding to gate. `masks` gates it.
METHODS = [DEFAULT, COLOUR._replace(gated=False), CSRT]


def track_clip(method: Callable[..., Any], clip: Clip) -> Result:
    frames = clip.frames()  # beforehand, so that the time leaves out decoding
    with limited_threads(1):
        return Result(clip, *timed(method, frames, clip))


def frames_a_second(results: Sequence[Result]) -> float:
    frames = sum(len(track.boxes) for result in results for track in result.tracks)
    return frames / sum(result.seconds for result in results)


def accuracy(heading: str, runs: dict[Method, list[Result]]) -> Table:
    table = Table(heading)
    for method, results in runs.items():
        values = {AUC: np.mean([result.auc for result in results])}
        for measure, held_out in ((AUC_FITTED, False), (AUC_HELD_OUT, True)):
            if aucs := [result.auc for result in results if result.clip.is_held_out == held_out]:
                values[measure] = np.mean(aucs)
        values[FRAME_RATE] = frames_a_second(results)
        if CSRT in runs:
            values[SPEED] = values[FRAME_RATE] / frames_a_second(runs[CSRT])
        table.add(method.name, values, gated=method.gated)
    return table


def honesty(runs: dict[Method, list[Result]]) -> Table:
    """How far the state and the score can be believed, over the frames of all clips."""
    table = Table("State and score")
    for method, results in runs.items():
        if method == CSRT:
            continue
        pairs = [(track, result.clip) for result in results for track in result.tracks]
        iou = np.concatenate([overlaps(track.boxes, clip.boxes) for track, clip in pairs])
        is_tracked = np.concatenate([track.is_tracked for track, _ in pairs])
        scores = np.concatenate([track.scores for track, _ in pairs])
        values = {
            CALLED_TRACKED: is_tracked.mean(),
            TOUCHING: (iou[is_tracked] > 0).mean(),
            CLOSE: (iou[is_tracked] >= 0.3).mean(),
            CORRELATION: np.corrcoef(iou, scores)[0, 1],
        }
        table.add(method.name, values, gated=method.gated)
    return table


def by_clip(runs: dict[Method, list[Result]]) -> Table:
    """It is not gated: one clip's figure can jump with the last bit of a sum."""
    table, columns = (
        Table("AUC by clip"),
        [Measure(method.name, "{:.2f}".format) for method in runs],
    )
    for results in zip(*runs.values(), strict=True):
        aucs = [result.auc for result in results]
        table.add(results[0].clip.name, dict(zip(columns, aucs, strict=True)))
    return table


def run(bench: Bench) -> Iterator[Table]:
    runs = dict(bench.compare(METHODS, track_clip, tracking_clips(bench.data), warm_up=True))
    yield accuracy("OTB, VOT and TLP", runs)
    yield honesty(runs)
    yield by_clip(runs)
