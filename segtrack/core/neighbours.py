"""Kernel-weighted sums over the points near each query. All coordinates are in bandwidths."""

from typing import NamedTuple

import numpy as np

from segtrack.core.jit import compiled_sums, inlined
from segtrack.core.profiles import GAUSSIAN, GAUSSIAN_END, curvature, profile, weight

_LEAF = 64


class Tree(NamedTuple):
    """A complete k-d tree: node 1 is the root, and node n has the children 2n and 2n + 1."""

    points: np.ndarray  # (leaves, dimensions, size)
    weights: np.ndarray  # (leaves, size); 0 for the copies that fill the leaves
    rows: np.ndarray  # (leaves, size): where each point came from
    boxes: np.ndarray  # (2 * leaves, 2, dimensions): each node's lows and highs


def build_tree(points: np.ndarray, weights: np.ndarray) -> Tree:
    count, dimensions = points.shape
    leaves = 1 << max(0, (count - 1) // _LEAF).bit_length()
    slots = -(-count // leaves // 8) * 8 * leaves
    order = np.arange(slots)[None]
    # Filler copies are spread through the data, so that no leaf is all filler.
    source = np.concatenate(
        [np.arange(count), np.linspace(0, count - 1, slots - count).astype(int)]
    )
    values = np.ascontiguousarray(points[source].T)[:, None]
    boxes = np.zeros((2 * leaves, 2, dimensions))
    while True:
        nodes, size = order.shape
        lows, highs = values.min(2).T, values.max(2).T
        boxes[nodes : 2 * nodes, 0], boxes[nodes : 2 * nodes, 1] = lows, highs
        if nodes == leaves:
            break
        halves = values[(highs - lows).argmax(1), np.arange(nodes)].argpartition(size // 2, axis=1)
        moves = (halves + size * np.arange(nodes)[:, None]).reshape(2 * nodes, -1)
        order, values = order.take(moves), values.reshape(dimensions, -1).take(moves, axis=1)
    kept = np.where(order < count, weights[source[order]], 0.0)
    return Tree(np.ascontiguousarray(values.transpose(1, 0, 2)), kept, source[order], boxes)


@inlined
def _next_leaf(boxes: np.ndarray, query: np.ndarray, reach: float, node: int) -> int:
    """From `node` on, the first leaf node within squared distance `reach`; 0 if there is none."""
    while node:
        gap = 0.0
        for axis in range(len(query)):
            gap += (
                max(boxes[node, 0, axis] - query[axis], query[axis] - boxes[node, 1, axis], 0.0)
                ** 2
            )
        if gap > reach:
            node = _after(node)
        elif 2 * node >= len(boxes):
            return node
        else:
            node *= 2
    return 0


@inlined
def _after(node: int) -> int:
    """The next node that is not under this one."""
    while node & 1:
        node >>= 1
    return node + 1 if node else 0


@inlined
def _measure(
    points: np.ndarray, leaf: int, query: np.ndarray, start: float, squares: np.ndarray
) -> None:
    """Fill `squares` with `start` plus each point's squared distance from the query."""
    for i in range(len(squares)):
        squares[i] = start + (points[leaf, 0, i] - query[0]) ** 2
    for axis in range(1, len(query)):
        place = query[axis]
        for i in range(len(squares)):
            squares[i] += (points[leaf, axis, i] - place) ** 2


@compiled_sums
def nearest_squares(tree: Tree, queries: np.ndarray, skipped: np.ndarray) -> np.ndarray:
    """The squared distance from each query to its nearest point, other than row `skipped`."""
    points, _, rows, boxes = tree
    nearest = np.full(len(queries), np.inf)
    squares = np.empty(points.shape[2])
    for index in range(len(queries)):
        query, reach = queries[index], 1 / 16
        while nearest[index] > reach / 16 and reach < 1e300:
            node = _next_leaf(boxes, query, reach, 1)
            while node:
                _measure(points, node - len(points), query, 0.0, squares)
                for i in range(len(squares)):
                    if (
                        squares[i] < nearest[index]
                        and rows[node - len(points), i] != skipped[index]
                    ):
                        nearest[index] = squares[i]
                node = _next_leaf(boxes, query, min(reach, nearest[index]), _after(node))
            reach *= 16
    return nearest


@compiled_sums
def sum_moments(
    tree: Tree, kernel: int, queries: np.ndarray, discounts: np.ndarray, reach: float, order: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Return Σ k, Σ g, Σ g·d and Σ k''·ddᵀ, where d runs from the query to each point.

    `order` 0 gives only the first, 1 only the middle two, and 2 all. Each u is less the query's
    entry in `discounts`, which keeps a far Gaussian from underflowing; leaves past `reach` are left
    out.
    """
    points, weights, _, boxes = tree
    count, dimensions = queries.shape
    size = points.shape[2]
    density, mass, pull = np.zeros(count), np.zeros(count), np.zeros((count, dimensions))
    spread = np.zeros((count * (order == 2), dimensions, dimensions))
    squares, shares = np.empty(size), np.empty(size)
    for index in range(count):
        query, limit = queries[index], reach + discounts[index]
        node = _next_leaf(boxes, query, limit, 1)
        while node:
            leaf = np.uint64(node - len(points))
            _measure(points, leaf, query, -discounts[index], squares)
            if order != 1:
                total = 0.0
                for i in range(size):
                    total += weights[leaf, i] * profile(kernel, squares[i])
                density[index] += total
            if order > 0:
                total = 0.0
                for i in range(size):
                    shares[i] = weights[leaf, i] * weight(kernel, squares[i])
                    total += shares[i]
                mass[index] += total
                for axis in range(dimensions if total > 0 else 0):
                    total, place = 0.0, query[axis]
                    for i in range(size):
                        total += shares[i] * (points[leaf, axis, i] - place)
                    pull[index, axis] += total
            if order == 2:
                for i in range(size):
                    shares[i] = weights[leaf, i] * curvature(kernel, squares[i])
                for a in range(dimensions):
                    for b in range(dimensions):
                        total = 0.0
                        for i in range(size):
                            total += (
                                shares[i]
                                * (points[leaf, a, i] - query[a])
                                * (points[leaf, b, i] - query[b])
                            )
                        spread[index, a, b] += total
            node = _next_leaf(boxes, query, limit, _after(node))
    return density, mass, pull, spread


@compiled_sums
def sum_polynomials(
    tree: Tree,
    values: np.ndarray,
    queries: np.ndarray,
    discounts: np.ndarray,
    widths: np.ndarray,
    skipped: np.ndarray,
    factors: np.ndarray,
    rows_wanted: int,
) -> np.ndarray:
    """Return the Gaussian-weighted sums of products of terms, as (queries, rows_wanted, terms + 1).

    Term t is the product of the offsets along the two axes `factors[t]`, where -1 stands for 1.
    The last column is the points' `values`. Offsets are in units of the query's entry in `widths`,
    and its row in `skipped` is left out.
    """
    points, weights, rows, boxes = tree
    size, count = points.shape[2], len(factors)
    sums = np.zeros((len(queries), rows_wanted, count + 1))
    squares, shares = np.empty(size), np.empty(size)
    offsets, terms = np.ones((queries.shape[1] + 1, size)), np.empty((count + 1, size))
    for index in range(len(queries)):
        query, unit = queries[index], 1 / widths[index]
        limit = GAUSSIAN_END / unit**2 + discounts[index]
        node = _next_leaf(boxes, query, limit, 1)
        while node:
            leaf = np.uint64(node - len(points))
            _measure(points, leaf, query, -discounts[index], squares)
            for i in range(size):
                share = weights[leaf, i] * profile(GAUSSIAN, max(squares[i], 0.0) * unit * unit)
                shares[i] = share * (rows[leaf, i] != skipped[index])
                terms[count, i] = values[leaf, i]
            for axis in range(len(query)):
                for i in range(size):
                    offsets[axis, i] = (points[leaf, axis, i] - query[axis]) * unit
            for term in range(count):
                first, second = offsets[factors[term, 0]], offsets[factors[term, 1]]
                for i in range(size):
                    terms[term, i] = first[i] * second[i]
            for a in range(rows_wanted):
                for b in range(a, count + 1):
                    total = 0.0
                    for i in range(size):
                        total += shares[i] * terms[a, i] * terms[b, i]
                    sums[index, a, b] += total
            node = _next_leaf(boxes, query, limit, _after(node))
    return sums
