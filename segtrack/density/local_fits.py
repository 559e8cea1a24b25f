"""The Gaussian-weighted mean and quadratic fit about each query, in whitened coordinates."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from segtrack.core.kd_tree import NO_ROW
from segtrack.core.neighbours import NO_AXIS, sum_polynomials
from segtrack.density.climbing import cell_numbers
from segtrack.density.gauss_transform import (
    Results,
    Term,
    has_lattices,
    in_order,
    powers_of,
    rows_left,
    sum_on_lattices,
)
from segtrack.density.samples import Samples

_MOST_TERMS = 66  # a full quadratic in ten dimensions; past that, only the slope is fitted
_CONSTANT = (NO_AXIS, NO_AXIS)
_SAME_POINT = 1e-12  # bandwidths
# A lattice's small errors grow in a fit that the points hardly settle, or that has lost its point.
_MOST_SENSITIVITY, _LEAST_WEIGHT = 50.0, 1.0


class LocalFit(NamedTuple):
    """As in `Regression`, but in whitened coordinates."""

    fitted: np.ndarray
    bias: np.ndarray
    gradient: np.ndarray
    shift: np.ndarray


def fit_locally(
    samples: Samples,
    values: np.ndarray,
    queries: np.ndarray,
    left_out: np.ndarray | None = None,
    *,
    with_bias: bool = True,
) -> LocalFit:
    """With `left_out`, each query is the sample in that row, and is fitted without it.

    Without `with_bias`, only `fitted` is estimated, and the rest is 0.
    """
    median = np.median(values)
    monomials = _monomials(*samples.points.shape) if with_bias else np.array([_CONSTANT])
    widths = _derivative_widths(samples.points, queries, len(monomials))
    rows = np.full(len(queries), NO_ROW) if left_out is None else left_out
    problem = _Problem(samples, values - median, queries, rows, monomials, widths)
    batches = list(problem.on_lattices())
    fit = LocalFit(*in_order([*batches, problem.over_pairs(rows_left(batches, len(queries)))]))
    return fit._replace(fitted=fit.fitted + median)


def _monomials(count: int, dimensions: int) -> np.ndarray:
    """The constant, the linear terms and, if there are points enough, the quadratic ones."""
    linear = [_CONSTANT, *((NO_AXIS, axis) for axis in range(dimensions))]
    quadratic = linear + list(itertools.combinations_with_replacement(range(dimensions), 2))
    return np.array(quadratic if len(quadratic) <= min(count - 1, _MOST_TERMS) else linear)


def _derivative_widths(points: np.ndarray, queries: np.ndarray, terms: int) -> np.ndarray:
    """A window for each query that holds enough points, even at an end or in a gap."""
    from scipy.spatial import KDTree

    if terms == 1:
        return np.ones(len(queries))
    distinct = points[cell_numbers(points, _SAME_POINT)[0]]
    enough = min(len(distinct), 2 * terms)
    # Those that share a small cell with enough points need no search.
    _, cells = cell_numbers(np.vstack([distinct, queries]), 2 / np.sqrt(points.shape[1]))
    counts = np.bincount(cells[: len(distinct)], minlength=cells.max() + 1)
    is_sparse, widths = counts[cells[len(distinct) :]] < enough, np.ones(len(queries))
    if is_sparse.any():
        tree = KDTree(distinct, balanced_tree=False)
        widths[is_sparse] = np.maximum(tree.query(queries[is_sparse], [enough])[0][:, 0] / 2, 1)
    return widths


class _Problem(NamedTuple):
    """Both ways of solving it give some queries' rows, and then the fields of their fits."""

    samples: Samples
    values: np.ndarray
    queries: np.ndarray
    left_out: np.ndarray
    monomials: np.ndarray
    widths: np.ndarray  # of each query's window for the derivatives

    def over_pairs(self, rows: np.ndarray) -> Results:
        tree, queries, left_out = self.samples.tree, self.queries[rows], self.left_out[rows]
        values, widths = self.values[tree.rows], self.widths[rows]
        # Far from all points, rounding could put even the nearest outside the window.
        baselines = self.samples.nearest_squares(queries, left_out) * (1 + 1e-14)

        def fit_block(block: slice) -> Results:
            def normal_equations(widths: np.ndarray, count: int) -> np.ndarray:
                own = queries[block], baselines[block], widths, left_out[block]
                return sum_polynomials(tree, values, *own, self.monomials, count)

            sums = normal_equations(widths[block], len(self.monomials))
            is_wide = (widths[block] > 1).any()
            means = normal_equations(np.ones_like(widths[block]), 1) if is_wide else sums
            return self._fit(means[:, 0], sums, widths[block])

        return rows, *self.samples.in_blocks(fit_block, len(rows))

    def on_lattices(self) -> Iterator[Results]:
        if not has_lattices(self.samples):
            return
        dimensions, count = self.queries.shape[1], len(self.monomials)
        terms = [
            Term(powers_of([*first, *second], dimensions), has_value)
            for first in self.monomials
            for second, has_value in [*((one, False) for one in self.monomials), ((), True)]
        ]

        def finish(rows: np.ndarray, sums: np.ndarray) -> Results:
            sums, own = sums.reshape(-1, count, count + 1), self.left_out[rows]
            # A query's own point has no offset, so it is only in the constant's sums.
            sums[:, 0, 0] -= own != NO_ROW
            sums[:, 0, -1] -= np.where(own != NO_ROW, self.values[own], 0)
            is_sound = (sums[:, 0, 0] > _LEAST_WEIGHT) & (self.widths[rows] == 1)
            if count > 1:
                is_sound[is_sound] = _sensitivity(sums[is_sound], dimensions) < _MOST_SENSITIVITY
            rows, sums = rows[is_sound], sums[is_sound]
            return rows, *self._fit(sums[:, 0], sums, self.widths[rows])

        yield from sum_on_lattices(self.samples, self.queries, terms, finish, self.values)

    def _fit(self, first_equation: np.ndarray, sums: np.ndarray, widths: np.ndarray) -> LocalFit:
        """`sums` are the normal equations in each query's own width. The constant's equation, in
        a width of 1, holds the weight sum, and then the sums of the monomials and of the values.
        """
        dimensions, means = self.queries.shape[1], first_equation / first_equation[:, :1]
        moments, fitted = means[:, 1:-1], means[:, -1]
        if len(self.monomials) == 1:
            zeros = np.zeros((len(fitted), dimensions))
            return LocalFit(fitted, bias=np.zeros_like(fitted), gradient=zeros, shift=zeros)
        coefficients = np.linalg.solve(*_covariances(sums, dimensions))[..., 0]
        coefficients /= widths[:, None] ** (self.monomials[1:] != NO_AXIS).sum(1)
        # The gradient times the mean shift vector, plus half the Hessian times the second moment.
        bias = (coefficients * moments).sum(1)
        return LocalFit(fitted, bias, coefficients[:, :dimensions], shift=moments[:, :dimensions])


def _sensitivity(sums: np.ndarray, dimensions: int) -> np.ndarray:
    """About how many times an error in the normal equations grows in the bias."""
    inverses = np.linalg.inv(_covariances(sums, dimensions)[0])
    largest_moments = abs(sums[:, 0, :-1]).max(1, initial=0) / sums[:, 0, 0]
    return abs(inverses).max((1, 2), initial=0) * largest_moments**2


def _covariances(sums: np.ndarray, dimensions: int) -> tuple[np.ndarray, np.ndarray]:
    """The two sides of the least squares system for all but the constant term.

    Only the upper triangle of the normal equations is read.
    """
    means = sums / sums[:, :1, :1]
    # Covariances in place of raw products take the constant out of the system.
    covariances = means[:, 1:, 1:] - means[:, 0, 1:-1, None] * means[:, 0, None, 1:]
    upper, right_side = covariances[..., :-1], covariances[..., -1:]
    gram = np.triu(upper) + np.triu(upper, 1).swapaxes(1, 2)
    # Where the points cannot tell a curve from a line, a faint ridge penalty picks the line.
    ridge = np.where(np.arange(gram.shape[1]) < dimensions, 1e-14, 1e-9)
    mean_squares = np.einsum("qii->qi", means[:, 1:, 1:-1]) + 1e-6
    return gram + (ridge * mean_squares)[..., None] * np.eye(len(ridge)), right_side
