"""Which pictures the detector's models are fitted on, and how much each kind counts."""

from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from benchmarks.data import read_image, samples
from fitting.objects import scenes
from segtrack.objects.contrast import estimate_contrast
from segtrack.options.images import FilterOptions
from segtrack.segmentation.pixels import Pixels, read_layout
from segtrack.segmentation.statistics import take_sample

# Each kind of generated scene: how many are made, and its share of the crops.
GENERATED = {
    scenes.flat: (700, 0.075),
    scenes.solids: (800, 0.08),
    scenes.coins: (500, 0.045),
    scenes.bubbles: (400, 0.04),
    scenes.packed: (150, 0.015),
    scenes.glowing: (600, 0.06),
    scenes.stained: (300, 0.035),
    scenes.empty: (400, 0.03),
    scenes.volume: (90, 0.05),
}
REAL = {"fluorescence": 0.38, "stained": 0.14, "brightfield": 0.05}
_SLICES = 6  # along each axis of a volume


class Picture(NamedTuple):
    planes: np.ndarray  # (height, width, 1 or 3) float16, as `Contrast.planes` gives them
    truth: np.ndarray  # uint16
    diameter: float  # of its usual object; NaN if it has none


class Kind(NamedTuple):
    pictures: list[Picture]
    share: float
    name: str


def prepared(image: np.ndarray, truth: np.ndarray) -> Picture:
    pixels = Pixels(np.atleast_3d(image)[None], None)
    layout = read_layout(pixels.data.shape[1:], image.dtype, FilterOptions(channel_axis=-1))
    planes = estimate_contrast([take_sample(pixels, layout)], layout).planes(pixels)
    planes = np.ascontiguousarray(np.moveaxis(planes[:, 0], 0, -1), np.float16)
    return Picture(planes, np.uint16(truth), usual_diameter(truth))


def usual_diameter(truth: np.ndarray) -> float:
    """A geometric mean in which large objects count for more, so that slivers count for little."""
    areas = np.bincount(truth.ravel())[1:]
    diameters = 2 * np.sqrt(areas[areas > 0] / np.pi)
    return (
        float(np.exp(np.average(np.log(diameters), weights=diameters))) if areas.any() else np.nan
    )


def real_nuclei(data: Path) -> dict[str, list[scenes.Scene]]:
    kinds: dict[str, list[scenes.Scene]] = {name: [] for name in REAL}
    for sample in samples(data / "cells" / "dsb" / "train"):
        image = read_image(sample.image)
        grey = "fluorescence" if np.median(image) < image.mean() else "brightfield"
        kinds["stained" if image.ndim == 3 else grey].append((image, read_image(sample.truth)))
    return kinds


def _generate(make: Callable[[Generator], scenes.Scene], seed: tuple[int, ...]) -> list[Picture]:
    rng = np.random.default_rng(seed)
    image, truth = make(rng)
    if truth.ndim == 2:
        return [prepared(image, truth)]
    return [
        prepared(image.take(place, axis), truth.take(place, axis))
        for axis in range(3)
        for place in rng.integers(truth.shape[axis], size=_SLICES)
    ]


def all_kinds(data: Path, seed: int) -> list[Kind]:
    kinds = [
        Kind([prepared(*scene) for scene in real], REAL[name], name)
        for name, real in real_nuclei(data).items()
    ]
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        for number, (make, (count, share)) in enumerate(GENERATED.items()):
            seeds = [(seed, number, one) for one in range(count)]
            made = pool.map(_generate, [make] * count, seeds, chunksize=10)
            kinds.append(
                Kind([one for some in made for one in some], share, f"drawn {make.__name__}")
            )
    return kinds
