"""A k-d tree of weighted points, and the walk through the leaves that are near a query."""

from typing import NamedTuple

import numpy as np

from segtrack.core.jit import compiled_sums, inlined

NO_ROW = -1  # in `left_out`: every point counts
ROOT, NO_NODE = 1, 0
_MOST_LEAF_SIZE = 64
_VECTOR_SIZE = 8  # a leaf holds whole SIMD vectors
_MANY_DIMENSIONS, _GROUP = 8, 32


class Tree(NamedTuple):
    """A complete k-d tree: node 1 is the root, and node n has the children 2n and 2n + 1.

    Leaf i is node `leaves + i`. All leaves have the same size, padded with copies of weight 0.

    Attributes:
        points: (leaves, dimensions, leaf size) float64: the coordinates.
        weights: (leaves, leaf size) float64.
        rows: (leaves, leaf size) int64: each point's row in the input.
        lows: (2 * leaves, dimensions) float64: the low corner of each node's bounding box.
        highs: Likewise, the high corner.
    """

    points: np.ndarray
    weights: np.ndarray
    rows: np.ndarray
    lows: np.ndarray
    highs: np.ndarray


def build_tree(points: np.ndarray, weights: np.ndarray) -> Tree:
    """Halve (count, dimensions) points along their widest axis, a whole level at a time."""
    count, dimensions = points.shape
    leaves = 2 ** ((count - 1) // _MOST_LEAF_SIZE).bit_length()
    leaf_size = _VECTOR_SIZE * -(-count // (leaves * _VECTOR_SIZE))
    # The padding is spread through the data, so that no leaf is all padding.
    padding = np.linspace(0, count - 1, leaves * leaf_size - count).astype(int)
    rows = np.concatenate([np.arange(count), padding])

    order = np.arange(len(rows))[None]  # (nodes of this level, size): indices into `rows`
    values = np.ascontiguousarray(points[rows].T)[:, None]  # (dimensions, nodes, size)
    lows, highs = np.zeros((2, 2 * leaves, dimensions))
    while True:
        nodes, size = order.shape
        level = slice(nodes, 2 * nodes)
        lows[level], highs[level] = values.min(2).T, values.max(2).T
        if nodes == leaves:
            break
        widest_axes = (highs[level] - lows[level]).argmax(1)
        halves = values[widest_axes, np.arange(nodes)].argpartition(size // 2, axis=1)
        moves = (halves + size * np.arange(nodes)[:, None]).reshape(2 * nodes, -1)
        order, values = order.take(moves), values.reshape(dimensions, -1).take(moves, axis=1)
    leaf_points = np.ascontiguousarray(values.transpose(1, 0, 2))
    leaf_weights = np.where(order < count, weights[rows[order]], 0.0)
    return Tree(leaf_points, leaf_weights, rows[order], lows, highs)


@inlined
def _square_to(tree: Tree, query: np.ndarray, node: int) -> float:
    """The squared distance to a node's box."""
    square = 0.0
    for axis in range(len(query)):
        below, above = tree.lows[node, axis] - query[axis], query[axis] - tree.highs[node, axis]
        square += max(below, above, 0.0) ** 2
    return square


@inlined
def next_leaf(tree: Tree, query: np.ndarray, cutoff: float, node: int) -> int:
    """From `node` on, depth first, the first leaf node whose box is near enough; else `NO_NODE`.

    `query` is (dimensions,) float64, and `cutoff` is a squared distance from it.
    """
    while node != NO_NODE:
        if _square_to(tree, query, node) > cutoff:
            node = skip_subtree(node)
        elif node >= len(tree.points):
            return node
        else:
            node *= 2
    return NO_NODE


@inlined
def skip_subtree(node: int) -> int:
    """The next node, depth first, that is not under this one; else `NO_NODE`."""
    while node & 1:  # a right child: its parent is done too
        node >>= 1
    return node + 1 if node != NO_NODE else NO_NODE


@inlined
def leaf_of(tree: Tree, node: int) -> int:
    """A leaf node's index in the tree's arrays. Unsigned, it needs no test for being negative."""
    return np.uint64(node - len(tree.points))


@inlined
def fill_squares(
    points: np.ndarray, query: np.ndarray, baseline: float, squares: np.ndarray
) -> None:
    """Fill `squares`, (leaf size,), with the squared distances to a leaf's `points`,
    (dimensions, leaf size), less `baseline`.
    """
    for i in range(len(squares)):
        squares[i] = (points[0, i] - query[0]) ** 2 - baseline
    # Four axes at a time spare most of the loads and stores of `squares`.
    rest = 1 + (len(query) - 1) % 4
    for axis in range(1, rest):
        origin = query[axis]
        for i in range(len(squares)):
            squares[i] += (points[axis, i] - origin) ** 2
    for axis in range(rest, len(query), 4):
        a, b, c, d = query[axis], query[axis + 1], query[axis + 2], query[axis + 3]
        for i in range(len(squares)):
            first = (points[axis, i] - a) ** 2 + (points[axis + 1, i] - b) ** 2
            squares[i] += first + (points[axis + 2, i] - c) ** 2 + (points[axis + 3, i] - d) ** 2


@inlined
def group_size(dimensions: int) -> int:
    """How many queries walk the tree side by side.

    In many dimensions each visits most leaves, so several use a leaf while it is cached.
    """
    return _GROUP if dimensions >= _MANY_DIMENSIONS else 1


@inlined
def earliest(nodes: np.ndarray) -> int:
    """The first leaf, depth first, that any of a group waits at; else `NO_NODE`."""
    first = NO_NODE
    for node in nodes:
        if node != NO_NODE and (first == NO_NODE or node < first):
            first = node
    return first


@compiled_sums
def nearest_squares(tree: Tree, queries: np.ndarray, left_out: np.ndarray) -> np.ndarray:
    """Return the squared distance from each query to its nearest point.

    Args:
        tree: The points.
        queries: (count, dimensions) float64.
        left_out: (count,) int64: the row of a point that this query ignores, or `NO_ROW`.

    Returns:
        (count,) float64.
    """
    nearest = np.full(len(queries), np.inf)
    squares, size = np.empty(tree.weights.shape[1]), group_size(queries.shape[1])
    waiting = np.full(size, NO_NODE)
    for start in range(0, len(queries), size):
        members = range(start, min(start + size, len(queries)))
        # Leaves come in the tree's order, not by distance, so a likely one gives the first bound.
        for index in members:
            query, node = queries[index], ROOT
            while node < len(tree.points):
                is_right = _square_to(tree, query, 2 * node + 1) < _square_to(tree, query, 2 * node)
                node = 2 * node + is_right
            nearest[index] = _nearest_in(tree, node, query, left_out[index], squares)
            waiting[index - start] = next_leaf(tree, query, nearest[index], ROOT)
        node = earliest(waiting)
        while node != NO_NODE:
            for index in members:
                if waiting[index - start] == node:
                    query = queries[index]
                    own = _nearest_in(tree, node, query, left_out[index], squares)
                    nearest[index] = min(nearest[index], own)
                    waiting[index - start] = next_leaf(
                        tree, query, nearest[index], skip_subtree(node)
                    )
            node = earliest(waiting)
    return nearest


@inlined
def _nearest_in(
    tree: Tree, node: int, query: np.ndarray, left_out: int, squares: np.ndarray
) -> float:
    leaf, nearest = leaf_of(tree, node), np.inf
    fill_squares(tree.points[leaf], query, 0.0, squares)
    for i in range(len(squares)):
        if squares[i] < nearest and tree.rows[leaf, i] != left_out:
            nearest = squares[i]
    return nearest
