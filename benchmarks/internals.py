"""The measurements that need segtrack's private names. All others use its public ones."""

import pickle

import dask
import numpy as np

import segtrack
from benchmarks.suites.photos import PLAIN
from benchmarks.timing import best_of
from segtrack.core import climb, climb_cpu, lanes
from segtrack.core.jit import compiled

ROW_OPERATIONS = 15  # the vector arithmetic in one row of a three-band Epanechnikov window
WINDOW_ROWS = 16
SPIN_OPERATIONS, SPIN_ROUNDS = 16, 10**7


def filter_rate(photo: np.ndarray) -> float:
    """Return the vector operations a second that the filter does in its windows, on one core."""
    image = segtrack.segment(photo, **PLAIN, stride=1)._plain.image
    window = climb.make_window(0, (8, 8, 8), image.features.shape, 0.1, 100)
    operations = image.modes.steps.sum() * WINDOW_ROWS * ROW_OPERATIONS
    arguments = image.features, image.modes.starts, window, 1
    return operations / best_of(5, climb_cpu.climb_pixels, *arguments).seconds


@compiled
def _spin(rounds: int, start: np.ndarray) -> float:
    """As many independent multiply-adds and adds as the CPU can take."""
    products = sums = lanes.load(start, 0, (0, 1, 2, 3, 4, 5, 6, 7))
    step = lanes.load(start, 8, (0,))
    for _ in range(rounds):
        products, sums = products * step + step, sums + step
    return lanes.total(products + sums)


def arithmetic_rate() -> float:
    """Return the vector operations a second of bare arithmetic, on one core."""
    start = np.linspace(0.1, 0.9, 32, dtype=np.float32)
    return SPIN_OPERATIONS * SPIN_ROUNDS / best_of(5, _spin, SPIN_ROUNDS, start).seconds


def held_bytes(result: segtrack.TiledSegmentation) -> int:
    """Return the bytes of labels that stay on the workers."""
    return len(pickle.dumps(dask.compute(result._pieces, result._numbering.lookups)))
