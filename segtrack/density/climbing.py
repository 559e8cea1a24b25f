"""Many mean shift paths at once, in whitened coordinates."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from segtrack.core.profiles import BIWEIGHT, EPANECHNIKOV, GAUSSIAN, GAUSSIAN_END
from segtrack.density.samples import Samples

# End points closer than this are one mode. An Epanechnikov density is bumpy within a window.
MODE_RADIUS = {GAUSSIAN: 0.1, BIWEIGHT: 0.1, EPANECHNIKOV: 1.0}

# Paths that share a cell go on as one. Cells grow with the work, from exact to a fraction of
# a bandwidth; past the third size the samples are pooled in them too.
_CELLS = (1e-4, 0.02, 0.1, 0.2, 0.35, 0.5)
_WORK = (2e6, 1e7, 2e8, 3e8, 3e8, np.inf)  # pairs of path and sample, in the first step
_POOLED_FROM = 3
_ROUGH_REACH = 20.0  # a Gaussian weight of 5e-5
_ROUGH_TOL = 1e-3


class Ends(NamedTuple):
    points: np.ndarray  # distinct
    numbers: np.ndarray  # which is each start's
    steps: int  # of the longest path


def cell_numbers(points: np.ndarray, cell: float) -> tuple[np.ndarray, np.ndarray]:
    """Return one point's row for each occupied cell, and each point's cell."""
    corners = np.floor(points / cell)
    # Cells are hashed, since no array could hold a grid in many dimensions.
    mixers = np.random.default_rng(0).integers(2**63, size=points.shape[1], dtype=np.uint64) | 1
    bits = (corners + 0.0).view(np.uint64)
    keys = (bits ^ (bits >> 32)) * mixers
    order = np.argsort(keys := (keys ^ (keys >> 29)) @ mixers)
    starts = np.concatenate([[True], np.diff(keys[order]) != 0])
    numbers = np.empty(len(points), np.int64)
    numbers[order] = np.cumsum(starts) - 1
    return order[starts], numbers


def pool(
    points: np.ndarray, weights: np.ndarray, cell: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each cell's centroid and weight, and each point's cell."""
    _, numbers = cell_numbers(points, cell)
    totals = np.bincount(numbers, weights)
    sums = np.column_stack([np.bincount(numbers, weights * axis) for axis in points.T])
    return sums / totals[:, None], totals, numbers


def climb(
    samples: Samples,
    starts: np.ndarray,
    tol: float,
    max_iter: int,
    cell: float = 0.0,
    reach: float = GAUSSIAN_END,
) -> Ends:
    """Iterate equation 6 from each start. Paths that meet in a `cell` go on as one."""
    points = np.array(starts)
    leaders, moving = np.arange(len(points)), np.arange(len(points))
    step = 0
    while step < max_iter and len(moving):
        here = points[moving]
        sums = samples.moments(here, 1, reach=reach)
        shifts = sums.shift
        if not step and samples.kernel == GAUSSIAN and (far := sums.mass < 1e-3).any():
            shifts[far] = samples.moments(here[far], 1, samples.nearest(here[far]), reach).shift
        points[moving], step = here + shifts, step + 1
        moving = moving[np.einsum("ij,ij->i", shifts, shifts) >= tol**2]
        if cell and len(moving) > 1:
            kept, numbers = cell_numbers(points[moving], cell)
            leaders[moving] = moving[kept[numbers]]
            moving = np.sort(moving[kept])
    while not np.array_equal(leaders, further := leaders[leaders]):
        leaders = further
    ends, numbers = np.unique(leaders, return_inverse=True)
    return Ends(points[ends], numbers, step)


class Climber:
    """Climbs from any number of starts in close to linear time, and ends on the exact density."""

    def __init__(self, samples: Samples, tol: float, max_iter: int) -> None:
        self.samples, self.tol, self.max_iter = samples, tol, max_iter
        self._rough, self._level = samples, 0
        # A compact kernel's bandwidth is its radius, about 2.5 of a Gaussian's.
        self._unit = 1.0 if samples.kernel == GAUSSIAN else 0.6
        neighbours = _mean_neighbours(samples)
        for self._level, work in enumerate(_WORK):
            if self._level >= _POOLED_FROM:
                points, weights, _ = pool(samples.points, samples.weights, self._cell)
                self._rough = replace(samples, points=points, weights=weights)
                neighbours = _mean_neighbours(self._rough)
            if len(self._rough.points) * neighbours <= work:
                break

    @property
    def _cell(self) -> float:
        return _CELLS[self._level] * self._unit

    def __call__(self, starts: np.ndarray) -> Ends:
        numbers, steps = np.arange(len(starts)), 0
        if self._level and len(starts):
            if self._level >= _POOLED_FROM:
                starts, _, numbers = pool(starts, np.ones(len(starts)), self._cell)
            tol = max(self.tol, _ROUGH_TOL)
            starts, ends, steps = climb(
                self._rough, starts, tol, self.max_iter, self._cell, _ROUGH_REACH
            )
            numbers = ends[numbers]
        cell = _CELLS[min(self._level, 1)]
        points, ends, more = climb(self.samples, starts, self.tol, self.max_iter - steps, cell)
        return Ends(points, ends[numbers], steps + more)


def _mean_neighbours(samples: Samples) -> float:
    """About how many samples one step looks at, from a probe of the samples."""
    rng = np.random.default_rng(0)
    probes, others = (samples.points[rng.integers(len(samples.points), size=n)] for n in (32, 1024))
    squares = (probes**2).sum(1)[:, None] + (others**2).sum(1) - 2 * probes @ others.T
    reach = _ROUGH_REACH if samples.kernel == GAUSSIAN else 1.5
    return float((squares < reach).mean()) * len(samples.points)


def group_modes(
    ends: np.ndarray, heights: np.ndarray, radius: float
) -> tuple[np.ndarray, np.ndarray]:
    """Join each end to the highest within `radius`. Return the modes' rows, and each end's."""
    from scipy.spatial import KDTree

    tree = KDTree(ends)
    heads = np.full(len(ends), -1)
    alone = tree.query(ends, [2], distance_upper_bound=radius)[0][:, 0] == np.inf
    heads[alone] = np.flatnonzero(alone)
    for end in np.flatnonzero(~alone)[np.argsort(-heights[~alone], kind="stable")]:
        if heads[end] < 0:
            near = np.array(tree.query_ball_point(ends[end], radius))
            heads[near[heads[near] < 0]] = end
    return np.unique(heads, return_inverse=True)
