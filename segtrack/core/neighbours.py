"""Kernel-weighted sums over the points near each query, found with a k-d tree.

All coordinates are in bandwidths. For a query y and a point xᵢ of weight wᵢ, the equations use

    dᵢ = xᵢ − y         the offset
    uᵢ = |dᵢ|² − b      its squared length, less the query's baseline b
    k, g = −k', k''     the kernel's profile and its derivatives (see `profiles.py`)

The baseline is usually 0. Far from all points a Gaussian underflows, so callers pass the squared
distance to the nearest point, as in the log-sum-exp trick: each sum is then exp(b / 2) times its
true value.

The steps that add up a leaf are `compiled_sums`, since LLVM may not reorder the sums of an
`inlined` function, and so would not vectorise them.
"""

import numpy as np

from segtrack.core.jit import compiled_sums, inlined
from segtrack.core.kd_tree import (
    NO_NODE,
    ROOT,
    Tree,
    earliest,
    fill_squares,
    group_size,
    leaf_of,
    next_leaf,
    skip_subtree,
)
from segtrack.core.profiles import GAUSSIAN, GAUSSIAN_END, curvature, profile, weight

# The sums that `sum_moments` can be asked for. Join them with |.
DENSITY, FIRST_MOMENT, SECOND_MOMENT = 1, 2, 4

NO_AXIS = -1  # in `monomials`: this factor is 1. It indexes a row of ones after the last axis.


@compiled_sums
def sum_moments(
    tree: Tree, kernel: int, queries: np.ndarray, baselines: np.ndarray, cutoff: float, wanted: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Return the sums from which a density, its mean shift vector and its Hessian are made.

    Args:
        tree: The points and their weights.
        kernel: One of `profiles.KERNEL_NUMBERS`.
        queries: (count, dimensions) float64.
        baselines: (count,) float64: b.
        cutoff: A leaf is passed over if u is above this throughout its box.
        wanted: `DENSITY`, `FIRST_MOMENT`, `SECOND_MOMENT`, or several. Other sums stay 0.

    Returns:
        density: (count,) float64: Σ wᵢ k(uᵢ).
        weight_sum: (count,) float64: Σ wᵢ g(uᵢ). It comes with the first moment.
        first_moment: (count, dimensions) float64: Σ wᵢ g(uᵢ) dᵢ.
        second_moment: (count, dimensions, dimensions) float64: Σ wᵢ k''(uᵢ) dᵢdᵢᵀ. It is large,
            so it has no rows unless it is wanted.
    """
    count, dimensions = queries.shape
    density, weight_sum = np.zeros(count), np.zeros(count)
    first_moment = np.zeros((count, dimensions))
    second_moment = np.zeros((count if wanted & SECOND_MOMENT else 0, dimensions, dimensions))
    leaf_size = tree.weights.shape[1]
    squares, kernel_weights = np.empty(leaf_size), np.empty(leaf_size)
    size = group_size(dimensions)
    waiting = np.full(size, NO_NODE)  # the next leaf of each query in a group
    for start in range(0, count, size):
        members = range(start, min(start + size, count))
        for index in members:
            waiting[index - start] = next_leaf(
                tree, queries[index], cutoff + baselines[index], ROOT
            )
        node = earliest(waiting)
        while node != NO_NODE:
            leaf = leaf_of(tree, node)
            points, weights = tree.points[leaf], tree.weights[leaf]
            for index in members:
                if waiting[index - start] != node:
                    continue
                query, limit = queries[index], cutoff + baselines[index]
                fill_squares(points, query, baselines[index], squares)
                if wanted & DENSITY:
                    density[index] += _sum_profile(kernel, weights, squares)
                if wanted & FIRST_MOMENT:
                    total = _fill_shift_weights(kernel, weights, squares, kernel_weights)
                    if total > 0:
                        weight_sum[index] += total
                        _add_first_moment(points, query, kernel_weights, first_moment[index])
                if wanted & SECOND_MOMENT:
                    _fill_hessian_weights(kernel, weights, squares, kernel_weights)
                    _add_second_moment(points, query, kernel_weights, second_moment[index])
                waiting[index - start] = next_leaf(tree, query, limit, skip_subtree(node))
            node = earliest(waiting)
    return density, weight_sum, first_moment, second_moment


@compiled_sums
def _sum_profile(kernel: int, weights: np.ndarray, squares: np.ndarray) -> float:
    """Return Σ wᵢ k(uᵢ) over a leaf. Both arrays are (leaf size,) float64."""
    total = 0.0
    for i in range(len(squares)):
        total += weights[i] * profile(kernel, squares[i])
    return total


@compiled_sums
def _fill_shift_weights(
    kernel: int, weights: np.ndarray, squares: np.ndarray, kernel_weights: np.ndarray
) -> float:
    """Fill `kernel_weights` with wᵢ g(uᵢ), and return their sum. All are (leaf size,) float64."""
    total = 0.0
    for i in range(len(squares)):
        kernel_weights[i] = weights[i] * weight(kernel, squares[i])
        total += kernel_weights[i]
    return total


@inlined
def _fill_hessian_weights(
    kernel: int, weights: np.ndarray, squares: np.ndarray, kernel_weights: np.ndarray
) -> None:
    """Fill `kernel_weights` with wᵢ k''(uᵢ). All are (leaf size,) float64."""
    for i in range(len(squares)):
        kernel_weights[i] = weights[i] * curvature(kernel, squares[i])


@compiled_sums
def _add_first_moment(
    points: np.ndarray, query: np.ndarray, kernel_weights: np.ndarray, moment: np.ndarray
) -> None:
    """Add Σ kernel_weights[i] dᵢ to `moment`, (dimensions,), for a leaf's `points`."""
    for axis in range(len(query)):
        total, origin = 0.0, query[axis]
        for i in range(len(kernel_weights)):
            total += kernel_weights[i] * (points[axis, i] - origin)
        moment[axis] += total


@compiled_sums
def _add_second_moment(
    points: np.ndarray, query: np.ndarray, kernel_weights: np.ndarray, moment: np.ndarray
) -> None:
    """Add Σ kernel_weights[i] dᵢdᵢᵀ to `moment`, (dimensions, dimensions), likewise."""
    for a in range(len(query)):
        for b in range(len(query)):
            total = 0.0
            for i in range(len(kernel_weights)):
                total += kernel_weights[i] * (points[a, i] - query[a]) * (points[b, i] - query[b])
            moment[a, b] += total


@compiled_sums
def sum_polynomials(
    tree: Tree,
    values: np.ndarray,
    queries: np.ndarray,
    baselines: np.ndarray,
    widths: np.ndarray,
    left_out: np.ndarray,
    monomials: np.ndarray,
    equations: int,
) -> np.ndarray:
    """Return the normal equations of a Gaussian-weighted polynomial fit about each query.

    With the window's width h, and the terms tᵢ = (each monomial of dᵢ / h, then the point's value):

        sums[query, a, b] = Σ wᵢ k(uᵢ / h²) tᵢ[a] tᵢ[b]     for b ≥ a

    Args:
        tree: The points and their weights.
        values: (leaves, leaf size) float64: what is fitted, in the order of `tree.rows`.
        queries: (count, dimensions) float64.
        baselines: (count,) float64: b.
        widths: (count,) float64: h.
        left_out: (count,) int64: the row of a point that this query ignores, or `NO_ROW`.
        monomials: (terms, 2) int64: the two axes whose offsets each term multiplies. A linear
            term has one `NO_AXIS`, and the constant has two.
        equations: How many rows to fill, from the first.

    Returns:
        (count, equations, terms + 1) float64: the upper triangle, then the right-hand side.
    """
    count, dimensions = queries.shape
    leaf_size = tree.weights.shape[1]
    sums = np.zeros((count, equations, len(monomials) + 1))
    squares, kernel_weights = np.empty(leaf_size), np.empty(leaf_size)
    offsets = np.ones((dimensions + 1, leaf_size))  # row NO_AXIS stays 1
    terms = np.empty((len(monomials) + 1, leaf_size))
    for index in range(count):
        query, scale = queries[index], 1 / widths[index]
        limit = GAUSSIAN_END / scale**2 + baselines[index]
        node = next_leaf(tree, query, limit, ROOT)
        while node != NO_NODE:
            leaf = leaf_of(tree, node)
            fill_squares(tree.points[leaf], query, baselines[index], squares)
            _fill_fit_weights(tree, leaf, squares, scale, left_out[index], kernel_weights)
            _fill_offsets(tree.points[leaf], query, scale, offsets)
            _fill_terms(monomials, offsets, values[leaf], terms)
            _add_products(terms, kernel_weights, sums[index])
            node = next_leaf(tree, query, limit, skip_subtree(node))
    return sums


@inlined
def _fill_fit_weights(
    tree: Tree,
    leaf: int,
    squares: np.ndarray,
    scale: float,
    left_out: int,
    kernel_weights: np.ndarray,
) -> None:
    """Fill `kernel_weights`, (leaf size,), with wᵢ k(uᵢ scale²); 0 for the row `left_out`."""
    for i in range(len(squares)):
        square = max(squares[i], 0.0) * (scale * scale)
        is_counted = tree.rows[leaf, i] != left_out
        kernel_weights[i] = tree.weights[leaf, i] * profile(GAUSSIAN, square) * is_counted


@inlined
def _fill_offsets(points: np.ndarray, query: np.ndarray, scale: float, offsets: np.ndarray) -> None:
    """Fill the first rows of `offsets`, (dimensions + 1, leaf size), with dᵢ times `scale`."""
    for axis in range(len(query)):
        origin = query[axis]
        for i in range(points.shape[1]):
            offsets[axis, i] = (points[axis, i] - origin) * scale


@inlined
def _fill_terms(
    monomials: np.ndarray, offsets: np.ndarray, values: np.ndarray, terms: np.ndarray
) -> None:
    """Fill `terms`, (monomials + 1, leaf size), with each monomial, then the leaf's `values`."""
    for term in range(len(monomials)):
        first_axis, second_axis = monomials[term]
        first, second = offsets[first_axis], offsets[second_axis]
        for i in range(len(values)):
            terms[term, i] = first[i] * second[i]
    for i in range(len(values)):
        terms[len(monomials), i] = values[i]


@compiled_sums
def _add_products(terms: np.ndarray, kernel_weights: np.ndarray, sums: np.ndarray) -> None:
    """Add Σ kernel_weights[i] terms[a, i] terms[b, i] to `sums[a, b]`, for b ≥ a."""
    for a in range(len(sums)):
        for b in range(a, len(terms)):
            total = 0.0
            for i in range(len(kernel_weights)):
                total += kernel_weights[i] * terms[a, i] * terms[b, i]
            sums[a, b] += total
