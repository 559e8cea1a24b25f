"""Nuclei in microscope images and in a volume, found as objects."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import ndimage
from skimage.feature import peak_local_max
from skimage.filters import threshold_otsu
from skimage.segmentation import watershed

import segtrack
from benchmarks.bench import Bench, Method
from benchmarks.data import Sample, find, read_image, samples, widened
from benchmarks.figures import Measure, Table, whole
from benchmarks.scoring.objects import count_matches, f1, without_largest

F1_ALL = Measure("F1", better="higher", tolerance=0.005)
F1_FLUORESCENCE = Measure("Fluorescence", better="higher", tolerance=0.005)
F1_REST = Measure("Brightfield and H&E", better="higher", tolerance=0.01)
F1_FEW = Measure("F1", better="higher", tolerance=0.02)  # where one nucleus counts for much
COUNTS = (Measure("Matched", whole), Measure("True", whole), Measure("Found", whole))
WIDE_SIDE = 2048  # that of a common microscope camera


class Result(NamedTuple):
    f1: float
    counts: tuple[int, int, int]
    is_fluorescence: bool


def is_rgb(image: np.ndarray) -> bool:
    """Any other image with three axes is a volume."""
    return image.ndim == 3 and image.shape[2] == 3


def segment(image: np.ndarray) -> np.ndarray:
    result = segtrack.segment(image, channel_axis=-1 if is_rgb(image) else None)
    return without_largest(result.labels)


def to_grey(image: np.ndarray) -> np.ndarray:
    return image.mean(2) if is_rgb(image) else image.astype(float)


def has_dark_background(image: np.ndarray) -> bool:
    """True of fluorescence, and not of brightfield or stains.

    Most pixels are background, so the nuclei pull the mean away from the median.
    """
    grey = to_grey(image)
    return bool(np.median(grey) < grey.mean())


def bright_on_dark(image: np.ndarray) -> np.ndarray:
    grey = to_grey(image)
    return grey if has_dark_background(image) else -grey


def otsu(image: np.ndarray) -> np.ndarray:
    grey = bright_on_dark(image)
    return ndimage.label(grey > threshold_otsu(grey))[0]


def otsu_watershed(image: np.ndarray) -> np.ndarray:
    """The usual recipe: threshold, then split the blobs at the peaks of their distance map."""
    grey = ndimage.gaussian_filter(bright_on_dark(image), 1)
    blobs = ndimage.binary_fill_holes(grey > threshold_otsu(grey))
    distance = ndimage.gaussian_filter(ndimage.distance_transform_edt(blobs), 2)
    peaks = peak_local_max(distance, 5, labels=ndimage.label(blobs)[0], exclude_border=False)
    markers = np.zeros(blobs.shape, int)
    markers[tuple(peaks.T)] = np.arange(1, len(peaks) + 1)
    return watershed(-distance, markers, mask=blobs)


METHODS = [
    Method("`segment`", segment, gated=True),
    Method("Otsu and watershed", otsu_watershed),
    Method("Otsu alone", otsu),
]


def score(method: Callable[[np.ndarray], np.ndarray], sample: Sample) -> Result:
    image, truth = read_image(sample.image), read_image(sample.truth)
    labels = method(image)
    return Result(f1(labels, truth), count_matches(labels, truth), has_dark_background(image))


def score_widened(method: Callable[[np.ndarray], np.ndarray], sample: Sample) -> float:
    image, truth = widened(read_image(sample.image), read_image(sample.truth), WIDE_SIDE)
    return f1(method(image), truth)


def small_sets(cells: Path) -> dict[str, list[Sample]]:
    def stardist(kind: str) -> list[Sample]:
        (image,), (truth,) = (find(cells, f"nuclei/{name}{kind}.tif") for name in ("img", "mask"))
        return [Sample(image, truth)]

    gowt1 = [
        Sample(cells / "gowt1" / "frames" / truth.name.replace("man_seg", "t"), truth)
        for truth in find(cells, "gowt1/outlines/*.tif")
    ]
    return {"GOWT1": gowt1, "StarDist's image": stardist("2d"), "StarDist's volume": stardist("3d")}


def run(bench: Bench) -> Iterator[Table]:
    table = Table("BBBC038 val")
    for method, results in bench.compare(METHODS, score, samples(bench.data / "cells/dsb/val")):
        values = {
            F1_ALL: np.mean([result.f1 for result in results]),
            F1_FLUORESCENCE: np.mean([result.f1 for result in results if result.is_fluorescence]),
            F1_REST: np.mean([result.f1 for result in results if not result.is_fluorescence]),
        }
        table.add(method.name, values, gated=method.gated)
    yield table

    if bench.is_full:
        table, some = Table("A wide field of view"), samples(bench.data / "cells/dsb/val")[::6]
        for method, scores in bench.compare(METHODS[:2], score_widened, some):
            table.add(method.name, {F1_FEW: np.mean(scores)})
        yield table

    table = Table("Other nuclei")
    for name, images in small_sets(bench.data / "cells").items():
        for method, results in bench.compare(METHODS, score, images):
            counts = np.sum([result.counts for result in results], axis=0)
            values = {F1_FEW: np.mean([result.f1 for result in results])}
            values |= zip(COUNTS, counts, strict=True)
            table.add(f"{name}, {method.name}", values, gated=method.gated)
    yield table
