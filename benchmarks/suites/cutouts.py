"""One object's mask in a photo, from its bounding box or from clicks."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import cv2
import numpy as np

import segtrack
from benchmarks.bench import Bench, Method
from benchmarks.data import Sample, box_of, read_mask, read_rgb, samples
from benchmarks.figures import SLOWER, TIME, Measure, Table, whole
from benchmarks.scoring.clicks import correcting_click, deepest_point
from benchmarks.scoring.objects import mask_iou
from benchmarks.timing import timed

IOU = Measure("Mask IoU", better="higher", tolerance=0.004)
CLICKS = [
    Measure(name, better="higher", tolerance=0.015)
    for name in ("At first", "After one correction", "After two", "After three")
]
GRABCUT_ROUNDS = 3
SCORE_BINS = (0, 0.6, 0.7, 0.8, 0.9, 1)


def cutout(image: np.ndarray, box: Sequence[float]) -> np.ndarray:
    return segtrack.cutout(image, box=box).mask


def first_outline(image: np.ndarray, box: Sequence[float]) -> np.ndarray | None:
    return segtrack.Tracker(image, box, outline=True).target.mask


def filled_box(image: np.ndarray, box: Sequence[float]) -> np.ndarray:
    mask = np.zeros(image.shape[:2], np.uint8)
    return cv2.rectangle(mask, [round(value) for value in box], 1, cv2.FILLED) > 0


def grabcut(image: np.ndarray, box: Sequence[float]) -> np.ndarray:
    inside = filled_box(image, box)
    if inside.all() or not inside.any():  # GrabCut needs pixels on both sides
        return inside
    labels = np.where(inside, cv2.GC_PR_FGD, cv2.GC_BGD).astype(np.uint8)
    cv2.setRNGSeed(0)  # it starts with k-means
    cv2.grabCut(image, labels, None, None, None, GRABCUT_ROUNDS, cv2.GC_INIT_WITH_MASK)
    return labels == cv2.GC_PR_FGD


METHODS = [
    Method("`cutout`", cutout, gated=True),
    Method("A tracker's first outline", first_outline, gated=True),
    Method("OpenCV GrabCut", grabcut),
    Method("The box, filled", filled_box),
]


def score(method: Callable[..., np.ndarray | None], photo: Sample) -> tuple[float, float]:
    truth = read_mask(photo.truth)
    mask, seconds = timed(method, read_rgb(photo.image), box_of(truth))
    return mask_iou(mask, truth), seconds


def from_a_point(truth: np.ndarray) -> dict[str, Any]:
    return {"points": [deepest_point(truth)], "exclude": []}


def from_the_box(truth: np.ndarray) -> dict[str, Any]:
    return {"box": box_of(truth), "points": [], "exclude": []}


def click(start: Callable[[np.ndarray], dict[str, Any]], photo: Sample) -> np.ndarray:
    """A row for each answer: its IoU, its score and its time."""
    image, truth = read_rgb(photo.image), read_mask(photo.truth)
    prompt, rows = start(truth), []
    for _ in CLICKS:
        cut, seconds = timed(segtrack.cutout, image, **prompt)
        rows.append((mask_iou(cut.mask, truth), cut.score, seconds))
        if (cut.mask != truth).any():
            point, is_on = correcting_click(cut.mask, truth)
            prompt["points" if is_on else "exclude"].append(point)
    return np.array(rows)


def calibration(ious: np.ndarray, scores: np.ndarray) -> Table:
    table = Table("Score")
    for least, most in itertools.pairwise(SCORE_BINS):
        if (chosen := (least < scores) & (scores <= most)).any():
            values = {
                Measure("Masks", whole): chosen.sum(),
                Measure("Mean score", "{:.2f}".format): scores[chosen].mean(),
                Measure("Mean IoU", "{:.2f}".format): ious[chosen].mean(),
            }
            table.add(f"{least:g} to {most:g}", values)
    return table


def run(bench: Bench) -> Iterator[Table]:
    photos = samples(bench.data / "cutouts")[1::2]  # the voter was fitted on the others
    table, ours = Table("COCO objects"), None
    for method, results in bench.compare(METHODS, score, photos, warm_up=True):
        iou, seconds = np.mean(results, axis=0)
        ours = ours or seconds
        slower = {SLOWER: seconds / ours} if method.run is grabcut else {}
        table.add(method.name, {IOU: iou, TIME: seconds} | slower, gated=method.gated)
    yield table

    table, answers = Table("With clicks"), []
    starts = [
        Method("From the deepest point", from_a_point, gated=True),
        Method("From the box", from_the_box),
    ]
    for method, results in bench.compare(starts, click, photos, warm_up=True):
        ious, _, seconds = np.mean(results, axis=0).T
        values = dict(zip(CLICKS, ious, strict=True)) | {TIME: seconds.mean()}
        table.add(method.name, values, gated=method.gated)
        answers += results
    yield table
    yield calibration(*np.concatenate(answers).T[:2])
