"""`segtrack.detect` on nuclei, against Otsu's threshold and a watershed."""

import itertools
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np

import segtrack
from benchmarks.bench import Bench, Method
from benchmarks.data import Sample, read_image, samples
from benchmarks.figures import TIME, Measure, Table, percent, whole
from benchmarks.scoring.objects import count_matches, overlaps
from benchmarks.suites import nuclei
from benchmarks.timing import timed

ZOOMS = (0.5, 3)
COUNT_ERROR = Measure("Error of the count", percent, better="lower", tolerance=0.005)
SCORE_BINS = (0, 0.2, 0.4, 0.6, 0.8, 0.9, 0.97, 1)


class Result(NamedTuple):
    counts: tuple[int, int, int]  # matched, true and found
    is_fluorescence: bool
    seconds: float

    @property
    def f1(self) -> float:
        matched, true, found = self.counts
        return 2 * matched / (true + found)


def detect(image: np.ndarray) -> np.ndarray:
    return segtrack.detect(image, channel_axis=-1 if nuclei.is_rgb(image) else None).labels


METHODS = [
    Method("`detect`", detect, gated=True),
    Method("Otsu and watershed", nuclei.otsu_watershed),
]


def score(method: Callable[[np.ndarray], np.ndarray], sample: Sample, zoom: float = 1) -> Result:
    image, truth = read_image(sample.image), read_image(sample.truth)
    if zoom != 1:
        image = cv2.resize(
            image, None, None, zoom, zoom, cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC
        )
        truth = cv2.resize(
            np.uint16(truth), image.shape[1::-1], None, 0, 0, cv2.INTER_NEAREST_EXACT
        )
    labels, seconds = timed(method, image)
    return Result(count_matches(labels, truth), nuclei.has_dark_background(image), seconds)


def on_bbbc038(bench: Bench, images: list[Sample]) -> Table:
    table = Table("BBBC038 val")
    for zoom in (1, *ZOOMS):
        methods = (
            [method._replace(gate_step=4) for method in METHODS[:1]] if zoom > 1 else METHODS[:1]
        )
        scorer = partial(score, zoom=zoom)
        for method, results in bench.compare(methods + METHODS[1:], scorer, images, warm_up=True):
            _, true, found = np.transpose([result.counts for result in results])
            f1 = np.array([result.f1 for result in results])
            is_dark = np.array([result.is_fluorescence for result in results])
            values = {
                nuclei.F1_ALL: f1.mean(),
                nuclei.F1_FLUORESCENCE: f1[is_dark].mean(),
                nuclei.F1_REST: f1[~is_dark].mean(),
                COUNT_ERROR: np.mean(np.abs(found / true - 1)),
                TIME: np.mean([result.seconds for result in results]),
            }
            name = method.name if zoom == 1 else f"At {zoom}×: {method.name}"
            table.add(name, values, gated=method.gated)
    return table


def on_other_nuclei(bench: Bench) -> Table:
    table = Table("Other nuclei")
    for name, images in nuclei.small_sets(bench.data / "cells").items():
        for method, results in bench.compare(METHODS, score, images, warm_up=True):
            values = {nuclei.F1_FEW: np.mean([result.f1 for result in results])}
            values |= zip(nuclei.COUNTS, np.sum([r.counts for r in results], axis=0), strict=True)
            values[TIME] = np.mean([result.seconds for result in results])
            table.add(f"{name}, {method.name}", values, gated=method.gated)
    return table


def calibration(images: list[Sample]) -> Table:
    """Of the objects with each score, how many match a true one."""
    scores, are_true = [], []
    for sample in images:
        found = segtrack.detect(read_image(sample.image), min_score=0)
        scores += found.table()["score"].tolist()
        are_true += (overlaps(found.labels, read_image(sample.truth))[0] > 0.5).any(0).tolist()
    table, bins = Table("Score"), np.digitize(scores, SCORE_BINS[1:-1])
    measures = Measure("Objects", whole), Measure("Mean score", percent), Measure("True", percent)
    for number, (low, high) in enumerate(itertools.pairwise(SCORE_BINS)):
        own = bins == number
        values = own.sum(), np.mean(scores, where=own), np.mean(are_true, where=own)
        table.add(f"{low} to {high}", dict(zip(measures, values, strict=True)))
    return table


def run(bench: Bench) -> Iterator[Table]:
    images = samples(bench.data / "cells/dsb/val")
    yield on_bbbc038(bench, images)
    yield on_other_nuclei(bench)
    if bench.is_full:
        yield calibration(images[:: bench.every])
