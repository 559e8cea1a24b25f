"""Clustering, densities and regression of points, beside scikit-learn and SciPy."""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree
from scipy.stats import gaussian_kde
from sklearn.cluster import MeanShift
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import KernelDensity

import segtrack
from benchmarks.bench import Bench, Method
from benchmarks.data import find
from benchmarks.figures import SLOWER, TIME, Measure, Table, duration, ratio
from benchmarks.processes import measure_process
from benchmarks.timing import best_of, timed

MEAN_ARI = Measure("Mean", better="higher", tolerance=0.005)
APART = Measure("Main modes agree within")
MAIN_MODE_POINTS = 100
MILLION = """import numpy as np, segtrack
rng = np.random.default_rng(0)
points = rng.uniform(-10, 10, (8, 3))[rng.integers(8, size=10**6)] + rng.normal(size=(10**6, 3))
segtrack.mean_shift(points)"""


def cluster(points: np.ndarray) -> np.ndarray:
    return segtrack.mean_shift(points).labels


def scikit_learn(points: np.ndarray) -> np.ndarray:
    return MeanShift(bin_seeding=True).fit(points).labels_


METHODS = [Method("Default", cluster, gated=True), Method("scikit-learn", scikit_learn)]


def score(method: Callable[[np.ndarray], np.ndarray], path: Path) -> tuple[str, float]:
    rows = np.loadtxt(path, delimiter=",", skiprows=1)
    return path.stem, adjusted_rand_score(rows[:, -1], method(rows[:, :-1]))


def speed() -> Table:
    table = Table("10,000 points in 3-D, bandwidth 2")
    points, _ = make_blobs(10000, 3, centers=8, random_state=0)
    ours, our_seconds = best_of(5, segtrack.mean_shift, points, bandwidth=2, kernel="epanechnikov")
    main_modes = ours.modes[np.bincount(ours.labels) > MAIN_MODE_POINTS]
    table.add("segtrack", {TIME: our_seconds})
    for name, binned, runs in (("scikit-learn", False, 1), ("With `bin_seeding`", True, 3)):
        theirs, seconds = best_of(runs, MeanShift(bandwidth=2, bin_seeding=binned).fit, points)
        apart = KDTree(theirs.cluster_centers_).query(main_modes)[0].max()
        table.add(name, {TIME: seconds, SLOWER: seconds / our_seconds, APART: apart})
    return table


def million() -> Table:
    table, cost = Table("Whole process"), measure_process([sys.executable, "-c", MILLION], runs=2)
    table.add("A million points in 3-D, automatic bandwidth", cost.values)
    return table


def two_blobs(count: int, dimensions: int) -> np.ndarray:
    rng = np.random.default_rng(1)
    return rng.normal(size=(count, dimensions)) + 4 * (rng.random((count, 1)) < 0.3)


def at_every_point() -> Table:
    table = Table("At every point, in 2-D")
    for count in (10**4, 10**5, 10**6):
        x = two_blobs(count, 2)
        y = np.sin(2 * x[:, 0]) + x[:, 1] + np.random.default_rng(2).normal(0, 0.2, count)
        calls = {
            "`kde`": partial(segtrack.kde, x, x),
            "`regress`": partial(segtrack.regress, x, y, bandwidth=0.2),
            "`regress`, choosing its bandwidth": partial(segtrack.regress, x, y),
        }
        seconds = {name: best_of(2, call).seconds for name, call in calls.items()}
        table.add(f"{count:,}", {Measure(name, duration): time for name, time in seconds.items()})
    return table


def densities() -> Table:
    """scikit-learn is allowed the error that segtrack's lattices may have."""
    table = Table("A density at 10,000 points")
    for dimensions in (2, 50):
        x = two_blobs(10**4, dimensions)
        ours, seconds = best_of(3, segtrack.kde, x, x)
        whitened = x @ np.linalg.inv(np.linalg.cholesky(ours.bandwidth)).T
        peers = {
            "SciPy": partial(gaussian_kde(x.T), x.T),
            "scikit-learn": partial(KernelDensity(rtol=1e-4).fit(whitened).score_samples, whitened),
        }
        values = {TIME: seconds}
        for name, call in peers.items():
            values[Measure(f"{name}, times as long", ratio)] = timed(call).seconds / seconds
        table.add(f"{dimensions}-D", values)
    return table


def run(bench: Bench) -> Iterator[Table]:
    table = Table("Adjusted Rand index")
    for method, results in bench.compare(METHODS, score, find(bench.data, "points/*.csv")):
        values = {MEAN_ARI: np.mean([index for _, index in results])}
        values |= {Measure(name, "{:.2f}".format): index for name, index in results}
        table.add(method.name, values, gated=method.gated)
    yield table
    if bench.is_full:
        yield speed()
        yield million()
        yield at_every_point()
        yield densities()
