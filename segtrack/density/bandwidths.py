"""A bandwidth for clustering: wide enough to lose the modes of noise, and no wider.

Rules made for density estimation look at the whole spread, and so blur many clusters into one.
Here the modes are followed up a ladder of widths, and those that stand significantly above their
saddles are counted. Of the widths that keep that many modes, the choice is the middle of the
longest stretch over which the number of modes does not change.
"""

import itertools
import math
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import pdist

from segtrack.core.profiles import GAUSSIAN
from segtrack.density.climbing import MODE_RADIUS, climb, group_modes
from segtrack.density.estimate import radius_per_sigma
from segtrack.density.samples import Samples, spreads

_MOST_POINTS = 5000
_MOST_STARTS = 1200
_RUNG = 1.12
_FEW_DIMENSIONS = 16
_MOST_PROBES = 150
_FINE_RUNG = 1.03
_RIVALS = 8  # the nearest higher modes toward which a saddle is sought
_WAY = np.linspace(0.1, 0.9, 9)[:, None]


class _Rung(NamedTuple):
    width: float
    modes: np.ndarray
    significant: int
    crowded: int = 0  # modes of more than a stray point or two


def choose_widths(
    points: np.ndarray, weights: np.ndarray, kernel: int, threads: int | None
) -> np.ndarray:
    """Return the kernel's width on each axis. Rescaling an axis rescales its width."""
    rng = np.random.default_rng(0)
    if len(points) > _MOST_POINTS:
        rows = rng.choice(len(points), _MOST_POINTS, replace=False)
        points, weights = points[rows], weights[rows]
    points, dimensions = points - points[0], points.shape[1]
    scales = spreads(points)
    if not np.ptp(points, axis=0).any():
        return scales * radius_per_sigma(kernel, dimensions)
    if dimensions > (_FEW_DIMENSIONS if kernel == GAUSSIAN else _FEW_DIMENSIONS // 2):
        return scales * _match_projection(points / scales, weights, kernel, threads)
    sigmas = scales * _choose_sigmas(points / scales, weights, threads)
    return sigmas * radius_per_sigma(kernel, dimensions)


def _choose_sigmas(points: np.ndarray, weights: np.ndarray, threads: int | None) -> np.ndarray:
    best = _choose_rung(points, weights, threads)
    if best.significant > 1:
        # The spread between clusters says nothing of their shape; try the spread within them.
        nearest = best.modes[KDTree(best.modes).query(points)[1]]
        within = np.median(np.abs(points - nearest), axis=0).clip(1e-300)
        within = (within / within.max()).clip(0.05)
        if within[np.ptp(points, axis=0) > 0].min() < 0.7:
            other = _choose_rung(points / within, weights, threads)
            if other.significant >= best.significant:
                return other.width * within
    return np.full(points.shape[1], best.width)


def _match_projection(
    points: np.ndarray, weights: np.ndarray, kernel: int, threads: int | None
) -> float:
    """The width at which the clusters are most like those of the first principal components.

    In many dimensions all distances are nearly equal. The widths that show the clusters are then a
    narrow band, in which the saddles are too shallow to test, and which differs with the kernel.
    """
    centred = points - points.mean(0)
    _, _, components = np.linalg.svd(centred[:: -(-len(points) // 1000)], full_matrices=False)
    projected = centred @ components[:_FEW_DIMENSIONS].T
    modes = _choose_rung(projected, weights, threads).modes
    probes = slice(None, None, -(-len(points) // _MOST_PROBES))
    wanted = KDTree(modes).query(projected[probes])[1]
    are_wanted_together = wanted == wanted[:, None]

    ends, clusters = points[probes], np.arange(len(wanted))
    gaps = pdist(ends)
    nearest = np.quantile(gaps[gaps > 0], 0.01) if gaps.any() else 1.0
    width = nearest / (5 if kernel == GAUSSIAN else 1.5)  # so narrow that each probe is a mode
    agreements: dict[float, float] = {}
    while len(ends) > 1 or not agreements:
        samples = Samples(points / width, weights, kernel, threads)
        found = climb(samples, ends / width, 1e-3, 100).points
        rows, groups = group_modes(found, samples.moments(found, 0).density, MODE_RADIUS[kernel])
        ends, clusters = found[rows] * width, groups[clusters]
        are_together = clusters == clusters[:, None]
        shared = (are_together & are_wanted_together).sum()
        agreements[width] = shared / (are_together | are_wanted_together).sum()
        width *= _FINE_RUNG
    best = [width for width, share in agreements.items() if share == max(agreements.values())]
    return _RUNG**2 * best[-1] if len(modes) == 1 else best[len(best) // 2]


def _choose_rung(points: np.ndarray, weights: np.ndarray, threads: int | None) -> _Rung:
    ladder = _climb_ladder(points, weights, threads)
    counts = np.array([rung.significant for rung in ladder])
    # A count must hold for two rungs running, or it is a fluke.
    most = int(np.minimum(counts, np.append(counts[1:], 1)).max())
    if most <= 1:
        return _Rung(_RUNG**2 * ladder[-1].width, ladder[-1].modes, 1)
    kept = [rung for rung in ladder if max(rung.significant, rung.crowded) >= most]
    stretches = itertools.groupby(kept, key=lambda rung: len(rung.modes))
    longest = max([list(rungs) for _, rungs in stretches][::-1], key=len)
    return longest[len(longest) // 2]._replace(significant=most)


def _climb_ladder(points: np.ndarray, weights: np.ndarray, threads: int | None) -> list[_Rung]:
    distinct = np.unique(points, axis=0)
    neighbour = min(6, max(2, len(distinct) // 4))
    gaps = KDTree(distinct).query(distinct[:: -(-len(distinct) // 500)], [neighbour])[0]
    width = max(0.7 * np.median(gaps) / max(1, points.shape[1] / 2) ** 0.5, 1e-6)
    if len(distinct) < len(points) / 2:  # on a lattice, a narrower kernel would find its nodes
        width = max(width, 0.7 * np.median(gaps))
    # A few values, each repeated, are clusters and not a lattice.
    width = min(width, 0.3 * max(1, points.shape[1] / 2) ** 0.5)
    modes = distinct[:: -(-len(distinct) // _MOST_STARTS)]
    # Few points can never give much evidence, and many give more chances of a fluke.
    threshold = np.clip(math.log(len(points)) / 2, 1.3, 3.3)
    crowd = (threshold**2 / 4 + 1) * weights.mean()
    ladder: list[_Rung] = []
    while len(modes) > 1 or not ladder:
        samples = Samples(points / width, weights, GAUSSIAN, threads)
        tol = 3e-3 if len(modes) > 30 else 1e-4  # a crawl along a shoulder must not pass for a mode
        ends = climb(samples, modes / width, tol, 300, 0.1, 25.0).points
        heights = samples.moments(ends, 0).density
        rows, _ = group_modes(ends, heights, 0.5)
        modes = ends[rows] * width
        significant = int((_evidence(samples, ends[rows], heights[rows]) > threshold).sum())
        ladder.append(_Rung(width, modes, significant, int((heights[rows] > crowd).sum())))
        width *= _RUNG if ladder[-1].significant > 1 or len(ladder) < 30 else 1.5
    return ladder


def _evidence(samples: Samples, modes: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """How many standard errors each mode stands above its highest way to a higher one."""
    order = np.argsort(-heights, kind="stable")
    modes, heights = modes[order], heights[order]
    distances = np.array([((modes - mode) ** 2).sum(1) for mode in modes])
    distances[np.triu_indices(len(modes))] = np.inf
    rivals = np.argsort(distances[1:], axis=1)[:, :_RIVALS]
    rivals = np.where(np.take_along_axis(distances[1:], rivals, 1) < np.inf, rivals, 0)
    ways = modes[1:, None, None] * (1 - _WAY) + modes[rivals][:, :, None] * _WAY
    along = samples.moments(ways.reshape(-1, modes.shape[1]), 0, reach=25).density.reshape(
        ways.shape[:3]
    )
    lower = np.arange(len(ways))
    best = along.min(2).argmax(1) if len(ways) else lower
    dips = along[lower, best].argmin(1) if len(ways) else lower
    # The variance of a kernel sum is the sum of its squared terms: a kernel narrower by root 2.
    squared = Samples(samples.points * 2**0.5, samples.weights**2, GAUSSIAN, samples.threads)
    places = np.concatenate([modes[1:], ways[lower, best, dips]]) * 2**0.5
    variances = squared.moments(places, 0).density.reshape(2, -1).sum(0)
    return np.append(np.inf, (heights[1:] - along[lower, best, dips]) / np.sqrt(variances + 1e-300))
