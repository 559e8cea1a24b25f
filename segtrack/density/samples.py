"""Checked points, weights and bandwidths, and the whitened samples that estimates sum over."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from segtrack import defaults
from segtrack.core import kd_tree, neighbours
from segtrack.core.profiles import GAUSSIAN, GAUSSIAN_END
from segtrack.core.threads import blocks, map_threads
from segtrack.errors import DataError, UsageError, require_threads

_QUERIES_PER_TASK = 512
_PAIRS_PER_TASK = 4e6  # of query and sample, so that Ctrl-C is answered soon
_FENCE = 3  # times the range of the middle 80%: nine deviations from a normal mean
_WIDEST = 1e100  # squares of more bandwidths than this would overflow


def as_points(name: str, values: Any, dimensions: int | None = None) -> np.ndarray:
    """Return finite (count, dimensions) floats. A flat list is points on a line, or one query."""
    try:
        given = np.ma.asanyarray(values)
        if given.dtype.kind in "cMm":
            raise TypeError(f"convert them from {given.dtype}")
        points = np.array(given.astype(float).filled(np.nan), ndmin=1, order="C")
    except (TypeError, ValueError) as error:
        raise DataError(f"{name} must be an array of real numbers: {error}") from error
    if points.ndim == 1:
        points = points[:, None] if dimensions in (None, 1) else points[None]
    if points.ndim != 2 or points.shape[1] != (dimensions or points.shape[1] or 1):
        raise DataError(
            f"{name} must have shape (count, {dimensions or 'dimensions'}), not {np.shape(values)}"
        )
    if dimensions is None and not len(points):
        raise DataError(f"{name} is empty")
    if points.shape[1] > defaults.MAX_DIMENSIONS:
        raise DataError(
            f"{name} has {points.shape[1]} dimensions, past the limit of {defaults.MAX_DIMENSIONS}"
        )
    for row in np.flatnonzero(~(np.abs(points) < _WIDEST).all(1))[:1]:
        raise DataError(
            f"{name} row {row} is NaN, masked, infinite or past {_WIDEST:g}: drop or fix it"
        )
    return points


def as_weights(weights: Any, count: int) -> np.ndarray:
    """Return weights whose mean is 1."""
    if weights is None:
        return np.ones(count)
    values = as_points("weights", weights, 1)[:, 0]
    if len(values) != count or values.min() < 0 or not values.any():
        raise DataError(f"weights must be {count} numbers, none below 0 and not all zero")
    return values / values.mean()


def are_inliers(points: np.ndarray) -> np.ndarray:
    """Which values are not far from all the rest on their axis, as a typing slip or a 9999 is."""
    low, high = np.quantile(points, [0.1, 0.9], axis=0)
    margin = np.where(high > low, _FENCE * (high - low), np.inf)
    return (points >= low - margin) & (points <= high + margin)


def axis_scales(points: np.ndarray) -> np.ndarray:
    """Each axis's standard deviation without its outliers; 1 if it does not vary."""
    deviations = points.std(0, where=are_inliers(points))
    return np.where(deviations > 0, deviations, 1)


def as_matrix(bandwidth: Any, dimensions: int) -> np.ndarray:
    """Return H, from a width, a width per axis, or H itself."""
    try:
        value = np.array(bandwidth, float)
        if value.ndim < 2 and value.size in (1, dimensions) and (value > 0).all():
            value = np.diag(np.resize(value, dimensions) ** 2)
        if value.shape != (dimensions, dimensions) or not np.isfinite(value).all():
            raise ValueError
        scale = np.linalg.cholesky(value).diagonal()
        if not np.allclose((value - value.T) / np.outer(scale, scale), 0):
            raise ValueError
    except (TypeError, ValueError) as error:
        raise UsageError(
            f"bandwidth must be a number above 0, {dimensions} of them, or a symmetric positive "
            f"definite matrix of that size, not {np.asarray(bandwidth, object).tolist()!r}"
        ) from error
    return value


class Whitening:
    """The change of coordinates in which the bandwidth is 1 in every direction.

    Attributes:
        matrix: The bandwidth matrix H.
        root: Its Cholesky factor L, with H = LLᵀ.
        inverse: L⁻¹, which whitens.
    """

    def __init__(self, matrix: np.ndarray, points: np.ndarray) -> None:
        self.matrix = matrix
        self.root = np.linalg.cholesky(matrix)
        self.inverse = np.linalg.inv(self.root)
        self._centre = points[len(points) // 2].copy()

    def apply(self, points: np.ndarray) -> np.ndarray:
        whitened = (points - self._centre) @ self.inverse.T
        if not (np.abs(whitened) < _WIDEST).all():
            raise DataError("the bandwidth is vanishingly small for these points: raise it")
        return whitened

    def undo(self, whitened: np.ndarray) -> np.ndarray:
        return whitened @ self.root.T + self._centre


class Moments(NamedTuple):
    """Sums over the samples, for each query; `core.neighbours.sum_moments` has the equations."""

    density: np.ndarray  # not normalised
    weight_sum: np.ndarray
    first_moment: np.ndarray
    second_moment: np.ndarray

    @property
    def shift(self) -> np.ndarray:
        """The mean shift vector; 0 where the window is empty."""
        return self.first_moment / np.where(self.weight_sum > 0, self.weight_sum, 1)[:, None]


@dataclass(frozen=True, eq=False)
class Samples:
    """Whitened points with weights above 0, and a kernel."""

    points: np.ndarray
    weights: np.ndarray
    kernel: int
    threads: int | None = None

    def __post_init__(self) -> None:
        require_threads(self.threads)

    @cached_property
    def tree(self) -> kd_tree.Tree:
        return kd_tree.build_tree(self.points, self.weights)

    def stretched(self, factors: np.ndarray) -> "Samples":
        """With each axis multiplied. The tree is stretched too, which is quicker than a new one."""
        samples, tree = replace(self, points=self.points * factors), self.tree
        vars(samples)["tree"] = tree._replace(
            points=tree.points * factors[:, None],
            lows=tree.lows * factors,
            highs=tree.highs * factors,
        )
        return samples

    def nearest_squares(
        self, queries: np.ndarray, left_out: np.ndarray | None = None
    ) -> np.ndarray:
        """The squared distance to the nearest sample, other than each query's row in `left_out`."""
        tree = self.tree
        rows = np.full(len(queries), kd_tree.NO_ROW) if left_out is None else left_out

        def search(block: slice) -> tuple[np.ndarray]:
            return (kd_tree.nearest_squares(tree, queries[block], rows[block]),)

        (squares,) = self.in_blocks(search, len(queries))
        return squares

    def moments(
        self,
        queries: np.ndarray,
        wanted: int,
        baselines: np.ndarray | float = 0.0,
        cutoff: float = GAUSSIAN_END,
    ) -> Moments:
        """Run `core.neighbours.sum_moments`. Only the Gaussian needs a `cutoff`."""
        tree, queries = self.tree, np.ascontiguousarray(queries)
        each_baseline = np.zeros(len(queries)) + baselines
        cutoff = float(cutoff) if self.kernel == GAUSSIAN else 1.0

        def add_up(block: slice) -> tuple[np.ndarray, ...]:
            return neighbours.sum_moments(
                tree, self.kernel, queries[block], each_baseline[block], cutoff, wanted
            )

        return Moments(*self.in_blocks(add_up, len(queries)))

    def density(self, queries: np.ndarray, cutoff: float = GAUSSIAN_END) -> np.ndarray:
        """The density at each query, not normalised."""
        return self.moments(queries, neighbours.DENSITY, cutoff=cutoff).density

    def in_blocks(
        self, work: Callable[[slice], tuple[np.ndarray, ...]], count: int
    ) -> list[np.ndarray]:
        """Share `count` queries among the threads, and join each array that `work` returns."""
        size = math.ceil(min(_QUERIES_PER_TASK, _PAIRS_PER_TASK / len(self.points) + 1))
        parts = map_threads(work, blocks(count, size) or [slice(0, 0)], self.threads)
        return [np.concatenate(column) for column in zip(*parts, strict=True)]


def make_samples(
    points: np.ndarray, weights: np.ndarray, whitening: Whitening, kernel: int, threads: int | None
) -> Samples:
    """Whiten the points, and drop those of weight 0."""
    counted = weights > 0
    return Samples(whitening.apply(points[counted]), weights[counted], kernel, threads)
