"""One object's mask and box through DAVIS clips, and its first box from a point."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import cv2
import numpy as np

import segtrack
from benchmarks.bench import Bench, Method
from benchmarks.data import BUNDLED_PHOTO, Clip, mask_clips, read_rgb
from benchmarks.figures import FRAME_RATE, TIME, Measure, Table, percent, ratio
from benchmarks.scoring.boxes import overlaps
from benchmarks.scoring.clicks import correcting_click, deepest_point
from benchmarks.scoring.objects import mask_iou
from benchmarks.suites.tracking import (
    COLOUR,
    CSRT,
    DEFAULT,
    SPEED,
    accuracy,
    frames_a_second,
    track_clip,
)
from benchmarks.timing import best_of, limited_threads, timed
from segtrack import Target, stages

IOU = Measure("Mask IoU", better="higher", tolerance=0.02)
HELD_OUT_IOU = Measure("On the half not fitted on", better="higher", tolerance=0.025)
TOUCHING = Measure("`tracked` masks that touch the truth", percent)
BOX_IOU = Measure("Box IoU", better="higher", tolerance=0.02)
FOUND = Measure("Clips with 0.5 or more", percent)
TARGET_COUNTS, CROWD_FRAMES = (10, 100), 10
CLICKS, CLICKED_FRAMES, POOR = 3, slice(6, None, 12), 0.75


class Result(NamedTuple):
    is_held_out: bool
    ious: np.ndarray  # by frame
    is_tracked: np.ndarray
    seconds: float


def from_box(frames: list[np.ndarray], clip: Clip, first_mask: np.ndarray) -> list[Target]:
    return list(segtrack.track(frames, clip.boxes[0], outline=True, fps=clip.rate))


def from_mask(frames: list[np.ndarray], clip: Clip, first_mask: np.ndarray) -> list[Target]:
    tracker = segtrack.Tracker(frames[0], mask=first_mask, outline=True)
    return [tracker.target, *(tracker.update(frame, dt=1 / clip.rate) for frame in frames[1:])]


METHODS = [
    Method("From the first box", from_box, gated=True),
    Method("From the first mask", from_mask, gated=True),
]


def score_masks(method: Callable[..., list[Target]], clip: Clip) -> Result:
    truths, frames = clip.masks(), clip.frames()
    with limited_threads(1):
        targets, seconds = timed(method, frames, clip, truths[0])
    ious = [mask_iou(target.mask, truth) for target, truth in zip(targets, truths, strict=True)]
    is_tracked = [target.state == "tracked" for target in targets]
    return Result(clip.is_held_out, np.array(ious), np.array(is_tracked), seconds)


def outlines(bench: Bench, clips: list[Clip], csrt_rate: float | None) -> Table:
    """Every clip counts the same, whatever its length."""
    table = Table("DAVIS masks")
    for method, results in bench.compare(METHODS, score_masks, clips, warm_up=True):
        values = {IOU: np.mean([result.ious.mean() for result in results])}
        if held_out := [result for result in results if result.is_held_out]:
            values[HELD_OUT_IOU] = np.mean([result.ious.mean() for result in held_out])
            tracked = np.concatenate([result.ious[result.is_tracked] for result in held_out])
            values[TOUCHING] = (tracked > 0).mean()
        frames = sum(len(result.ious) for result in results)
        values[FRAME_RATE] = frames / sum(result.seconds for result in results)
        if csrt_rate:
            values[SPEED] = values[FRAME_RATE] / csrt_rate
        table.add(method.name, values, gated=method.gated)
    return table


def follow_crowd(count: int) -> None:
    """Coloured discs on a grid, which drift over a photo."""
    ground, rng = cv2.resize(read_rgb(BUNDLED_PHOTO), (1280, 720)), np.random.default_rng(0)
    places = (np.argwhere(np.ones((10, 10))) * (120, 66) + (60, 50))[:count]
    colours, several = rng.integers(256, size=(count, 3)), segtrack.MultiTracker(outline=True)
    for number in range(CROWD_FRAMES):
        frame = ground.copy()
        for place, colour in zip(places.tolist(), colours.tolist(), strict=True):
            cv2.circle(frame, (place[0] + 3 * number, place[1]), 20, colour, cv2.FILLED)
        several.update(frame)
        for x, y in () if number else places:
            several.add(frame, (x - 20, y - 20, 41, 41))


def crowds() -> Table:
    table, times = Table("Outlined targets"), [best_of(2, follow_crowd, n) for n in TARGET_COUNTS]
    for count, (_, seconds) in zip(TARGET_COUNTS, times, strict=True):
        against = Measure(f"Against {TARGET_COUNTS[0]}", ratio)
        table.add(str(count), {TIME: seconds, against: seconds / times[0].seconds})
    return table


def box_from_point(clip: Clip, point: tuple[int, int]) -> tuple[float, ...]:
    (frame,) = segtrack.run(clip.path, stages.Track(point=point), end=1)
    return frame.targets[0].box


def score_point(method: Callable[..., tuple[float, ...]], clip: Clip) -> float:
    box = method(clip, deepest_point(clip.masks()[0]))
    return overlaps(np.array([box]), clip.boxes[:1])[0]


def first_boxes(bench: Bench, clips: list[Clip]) -> Table:
    table = Table("DAVIS first frames")
    methods = [Method("From the deepest point", box_from_point, gated=True)]
    for method, ious in bench.compare(methods, score_point, clips):
        values = {BOX_IOU: np.mean(ious), FOUND: np.mean(np.array(ious) >= 0.5)}
        table.add(method.name, values, gated=method.gated)
    return table


def clicked(frame: np.ndarray, mask: np.ndarray, truth: np.ndarray) -> Iterator[np.ndarray]:
    """The mask, and then as each further click corrects it."""
    yield (latest := mask)
    clicks: dict[str, list[tuple[int, int]]] = {"points": [], "exclude": []}
    for _ in range(CLICKS):
        point, is_on = correcting_click(latest, truth)
        clicks["points" if is_on else "exclude"].append(point)
        several = segtrack.MultiTracker(outline=True)
        several.correct(several.add(frame, mask=mask), frame, **clicks)
        yield (latest := several.targets[0].mask)


def corrections(clips: list[Clip]) -> Table:
    ious = []
    for clip in (clip for clip in clips if clip.is_held_out):
        truths, frames = clip.masks(), clip.frames()
        tracked = zip(frames, from_box(frames, clip, truths[0]), truths, strict=True)
        for frame, target, truth in list(tracked)[CLICKED_FRAMES]:
            if target.area and truth.any():
                ious.append([mask_iou(one, truth) for one in clicked(frame, target.mask, truth)])
    table, ious = Table("Correcting a tracked mask"), np.array(ious)
    measures = [Measure("As tracked"), *(Measure(f"Click {n + 1}") for n in range(CLICKS))]
    for name, rows in (("Every mask", ious), (f"Those below {POOR}", ious[ious[:, 0] < POOR])):
        table.add(f"{name} ({len(rows)})", dict(zip(measures, rows.mean(0), strict=True)))
    return table


def run(bench: Bench) -> Iterator[Table]:
    clips = mask_clips(bench.data)
    runs = dict(bench.compare([DEFAULT, COLOUR, CSRT], track_clip, clips, warm_up=True))
    yield outlines(bench, clips, frames_a_second(runs[CSRT]) if CSRT in runs else None)
    yield accuracy("DAVIS boxes", runs)
    yield first_boxes(bench, clips)
    if bench.is_full:
        yield corrections(clips)
        yield crowds()
