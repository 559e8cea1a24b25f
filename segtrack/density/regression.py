"""Nadaraya-Watson regression, and its bias from the mean shift vector and the curvature.

The link is the subject of Aliyari Ghassabeh and Rudzicz, "The mean shift algorithm and its
relation to kernel regression" (2016). docs/density.md derives the form used here.
"""

import itertools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from segtrack.core import neighbours
from segtrack.core.profiles import GAUSSIAN
from segtrack.density.samples import Samples, Whitening, are_inliers, as_matrix, as_points, spreads
from segtrack.errors import DataError, require_count

_MOST_HELD_OUT = 1000
_MOST_TERMS = 66  # a full quadratic in ten dimensions; past that, only the slope is fitted


@dataclass(frozen=True, repr=False, eq=False)
class Regression:
    """The fit at each query.

    Attributes:
        fitted: The Nadaraya-Watson estimate.
        bias: The estimate of `fitted` less the true function.
        corrected: `fitted - bias`.
        gradient: (count, dimensions), from a local quadratic fit.
        shift: (count, dimensions): the mean shift vector of the inputs.
        bandwidth: The matrix H, in squared units.
    """

    fitted: np.ndarray
    bias: np.ndarray
    corrected: np.ndarray
    gradient: np.ndarray
    shift: np.ndarray
    bandwidth: np.ndarray

    def __repr__(self) -> str:
        return f"Regression(at {len(self.fitted)} points in {len(self.bandwidth)} dimensions)"


def regress(
    x: ArrayLike,
    y: ArrayLike,
    at: ArrayLike | None = None,
    *,
    bandwidth: ArrayLike | None = None,
    threads: int | None = None,
) -> Regression:
    """Estimate the mean of `y`, (count,), given `x`, (count, dimensions), with a Gaussian kernel.

    Args:
        at: Where to estimate; by default at `x`.
        bandwidth: Sigma or one per axis, in the units of `x`; or the matrix H, in squared units.
            None chooses by leave-one-out cross-validation.
    """
    if threads is not None:
        require_count("threads", threads)
    inputs, values = as_points("x", x), as_points("y", y, 1)[:, 0]
    if len(values) != len(inputs):
        raise DataError(f"x has {len(inputs)} rows, but y has {len(values)}")
    queries = inputs if at is None else as_points("at", at, inputs.shape[1])
    if bandwidth is None:
        bandwidth = cross_validate(inputs, values, threads=threads)
    whitening = Whitening(as_matrix(bandwidth, inputs.shape[1]), inputs)
    fit = _fit(whitening.apply(inputs), values, whitening.apply(queries), None, True, threads)
    gradient, shift = fit.slope @ whitening.inverse, fit.shift @ whitening.root.T
    return Regression(
        fit.fitted, fit.bias, fit.fitted - fit.bias, gradient, shift, whitening.matrix
    )


class _Fit(NamedTuple):
    fitted: np.ndarray
    bias: np.ndarray
    slope: np.ndarray
    shift: np.ndarray


def _terms(count: int, dimensions: int) -> np.ndarray:
    """The constant, the linear terms and, if the data can bear them, the quadratic ones."""
    linear = [(-1, axis) for axis in range(-1, dimensions)]
    quadratic = list(itertools.combinations_with_replacement(range(dimensions), 2))
    return np.array(linear + quadratic * (len(linear + quadratic) <= min(count - 1, _MOST_TERMS)))


def _fit(
    points: np.ndarray,
    values: np.ndarray,
    queries: np.ndarray,
    skipped: np.ndarray | None,
    correct: bool,
    threads: int | None,
) -> _Fit:
    """Fit in whitened coordinates, leaving out each query's row in `skipped`."""
    from scipy.spatial import KDTree

    samples = Samples(points, np.ones(len(points)), GAUSSIAN, threads)
    rows = np.full(len(queries), -1) if skipped is None else skipped
    tree, level, dimensions = samples.tree, np.median(values), points.shape[1]
    centred = values[tree.rows] - level
    # Far from all points, rounding could put even the nearest outside the window.
    nearest = samples.nearest(queries, rows) * (1 + 1e-14)
    terms = _terms(len(points), dimensions) if correct else np.array([(-1, -1)])
    widths = np.ones(len(queries))
    if correct and len(queries):
        # At an end, in a gap or among sparse points, derivatives need a window that holds enough.
        distinct = np.unique(points, axis=0)
        enough = min(len(distinct), 2 * len(terms))
        widths = np.maximum(KDTree(distinct).query(queries, [enough])[0][:, 0] / 2, 1)

    def fit_block(part: slice) -> _Fit:
        block, width = (tree, centred, queries[part], nearest[part]), widths[part]
        means = neighbours.sum_polynomials(*block, np.ones_like(width), rows[part], terms, 1)[:, 0]
        means /= means[:, :1]
        shift = means[:, 1 : 1 + dimensions]
        if not correct:
            return _Fit(means[:, -1] + level, np.zeros(len(means)), shift, shift)
        sums = neighbours.sum_polynomials(*block, width, rows[part], terms, len(terms))
        coefficients = _solve(sums, dimensions) / width[:, None] ** (terms[1:] >= 0).sum(1)
        # The slope times the mean shift vector, plus half the curvature times the second moment.
        bias = (coefficients * means[:, 1:-1]).sum(1)
        return _Fit(means[:, -1] + level, bias, coefficients[:, :dimensions], shift)

    return _Fit(*samples.in_blocks(fit_block, len(queries)))


def _solve(sums: np.ndarray, dimensions: int) -> np.ndarray:
    """Least squares from the upper triangle of the normal equations; all but the constant term."""
    sums = sums / sums[:, :1, :1]
    centred = sums[:, 1:, 1:] - sums[:, 0, 1:-1, None] * sums[:, 0, None, 1:]
    gram = np.triu(centred[..., :-1]) + np.triu(centred[..., :-1], 1).swapaxes(1, 2)
    # Where the points cannot tell a curve from a line, a faint ridge picks the line.
    ridge = np.where(np.arange(gram.shape[1]) < dimensions, 1e-14, 1e-9)
    size = np.einsum("qii->qi", sums[:, 1:, 1:-1]) + 1e-6
    return np.linalg.solve(
        gram + (ridge * size)[..., None] * np.eye(len(ridge)), centred[..., -1:]
    )[..., 0]


def cross_validate(
    inputs: np.ndarray,
    values: np.ndarray,
    *,
    corrected: bool = False,
    least: float = 0.0,
    threads: int | None = None,
) -> np.ndarray:
    """Return the sigma per axis, not below `least`, whose fit best predicts points left out."""
    from scipy.optimize import minimize_scalar

    inputs = inputs - np.median(inputs, axis=0)
    # Nothing predicts a point that lies far from the rest, so it has no say in the bandwidth.
    if (is_near := are_inliers(inputs).all(1)).sum() >= 3:
        inputs, values = inputs[is_near], values[is_near]
    count, dimensions = inputs.shape
    scales = spreads(inputs)
    if count < 3:
        return scales
    rows = np.sort(np.random.default_rng(0).permutation(count)[:_MOST_HELD_OUT])

    def error(widths: np.ndarray) -> float:
        points = inputs / np.maximum(widths, least)
        fit = _fit(points, values, points[rows], rows, corrected, threads)
        return float(((fit.fitted - fit.bias - values[rows]) ** 2).mean())

    # The error can have several minima, so a coarse ladder comes first.
    ladder = np.arange(np.log(4), np.log(0.5 / count ** (1 / dimensions)), -0.7)
    widths = scales * np.exp(min(ladder, key=lambda rung: error(scales * np.exp(rung))))
    reach = 0.7 if dimensions == 1 else 2.0
    for axis in np.eye(dimensions).tolist() * (1 if dimensions == 1 else 2):
        step = minimize_scalar(
            lambda t: error(widths * np.exp(t * np.array(axis))),  # noqa: B023
            bounds=(-reach, reach),
            options={"xatol": 0.02},
        )
        widths = widths * np.exp(step.x * np.array(axis))
    return np.maximum(widths, least)
