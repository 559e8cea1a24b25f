"""Gaussian sums in linear time, for many points in up to three dimensions.

Summing over every pair takes a time that grows with their product. Instead, the points are spread
onto a lattice, which is convolved one axis at a time and read at the queries, as in the
particle-mesh methods of Hockney and Eastwood, "Computer simulation using particles" (1981). Space
is cut into tiles, and only those that are crowded get a lattice.

Coordinates are in bandwidths. For a query, and a point at the offset d with the charge c, the sum
for the powers α is Σ c exp(−|d|² / 2) Π dₖ^αₖ.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from segtrack.core.profiles import GAUSSIAN, GAUSSIAN_END
from segtrack.core.spreading import BEFORE, ORDER, gather, spread
from segtrack.core.threads import blocks, map_threads
from segtrack.density.climbing import cell_numbers
from segtrack.density.samples import Samples

Powers = tuple[int, ...]
Results = tuple[np.ndarray, ...]

_REACH = math.sqrt(GAUSSIAN_END)
_STEP = 0.2  # of the lattice. A sum's error falls with its `ORDER`th power
_TILE_SIDES = {1: 100.0, 2: 40.0, 3: 11.5}  # by dimensions; they bound a lattice's memory
_LEAST_PAIRS, _LEAST_QUERIES = 4e6, 64  # in a tile; fewer are summed at once
_PAIRS_PER_NODE = 25  # that take as long to sum as a node of the points' lattice to convolve
_SHARES_PER_NODE = 100  # and shares of a point, to spread
_MOST_MEAN_SQUARE = 16.0  # past this weighted mean of |d|², a query is in a tail: errors grow
_QUERIES_PER_TASK = 4096


class Term(NamedTuple):
    """One sum. Its charge is a point's weight, times the point's value if it `has_value`."""

    powers: Powers
    has_value: bool = False


def powers_of(axes: Sequence[int], dimensions: int) -> Powers:
    """Those of the product of the offsets along these axes."""
    return tuple(list(axes).count(axis) for axis in range(dimensions))


def has_lattices(samples: Samples) -> bool:
    return samples.kernel == GAUSSIAN and samples.points.shape[1] in _TILE_SIDES


def rows_left(batches: Sequence[Results], count: int) -> np.ndarray:
    """Those of `count` queries that none of the batches has answered."""
    is_left = np.ones(count, bool)
    for rows, *_ in batches:
        is_left[rows] = False
    return np.flatnonzero(is_left)


def in_order(batches: Sequence[Results]) -> list[np.ndarray]:
    """Join batches of results, each of which starts with its rows. An array with none stays so."""
    rows, *columns = map(np.concatenate, zip(*batches, strict=True))
    order = np.empty_like(rows)
    order[rows] = np.arange(len(rows))
    return [column[order] if len(column) else column for column in columns]


def sum_on_lattices(
    samples: Samples,
    queries: np.ndarray,
    terms: Sequence[Term],
    finish: Callable[[np.ndarray, np.ndarray], Results],
    values: np.ndarray | None = None,
) -> Iterator[Results]:
    """Answer those queries for which a lattice is both quicker and accurate, in batches.

    Args:
        samples: For which `has_lattices` holds.
        finish: Is given some queries' rows and their (rows, terms) sums. It returns the rows that
            it accepts, and then any arrays of results for those.
        values: One for each sample.

    Yields:
        What `finish` returns. The caller sums over the pairs for all other queries.
    """
    dimensions = queries.shape[1]
    # The weight sum, and the squared offset along each axis, tell whether a query is in a tail.
    squares = [(axis, axis) for axis in range(dimensions)]
    checks = [Term(powers_of(axes, dimensions)) for axes in [(), *squares]]
    distinct = list(dict.fromkeys([*checks, *terms]))
    columns = [distinct.index(term) for term in terms]
    for rows, near, points in _crowded_tiles(samples, queries):
        weights = samples.weights[near]
        charges = [weights] if values is None else [weights, weights * values[near]]
        lattice = _Lattice.around(queries[rows])
        fields = _convolved(points, charges, lattice, distinct)

        def answer(
            some: np.ndarray, lattice: _Lattice = lattice, fields: np.ndarray = fields
        ) -> Results:
            sums = gather(lattice.places(queries[some]), fields)
            total, squares = sums[:, 0], sums[:, 1 : len(checks)].sum(1)
            is_near = (squares >= 0) & (squares < _MOST_MEAN_SQUARE * total)
            return finish(some[is_near], sums[is_near][:, columns])

        batches = [rows[block] for block in blocks(len(rows), _QUERIES_PER_TASK)]
        yield from map_threads(answer, batches, samples.threads)


class _Lattice(NamedTuple):
    corner: np.ndarray
    shape: tuple[int, ...]

    @classmethod
    def around(cls, points: np.ndarray) -> "_Lattice":
        low, high = _bounds(points)
        counts = ((high - low) / _STEP).astype(int) + ORDER + 1
        return cls(low - (BEFORE + 0.5) * _STEP, tuple(counts.tolist()))

    def places(self, points: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray((points - self.corner) / _STEP)

    def in_three_axes(self, array: np.ndarray) -> np.ndarray:
        return array[(None,) * (3 - len(self.shape))]


def _bounds(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Axis by axis, which NumPy does many times faster."""
    return np.array([axis.min() for axis in points.T]), np.array([axis.max() for axis in points.T])


def _crowded_tiles(samples: Samples, queries: np.ndarray) -> Iterator[Results]:
    """The rows of each one's queries; and the rows and places of the samples within reach."""
    if len(queries) * len(samples.points) < _LEAST_PAIRS:
        return
    dimensions, tree = queries.shape[1], samples.tree
    side, leaves = _TILE_SIDES[dimensions], len(tree.points)
    middle = np.median(queries[:: len(queries) // 1000 + 1], axis=0)  # of a tile, not at a corner
    _, tiles = cell_numbers(queries - middle + side / 2, side)
    order, counts = np.argsort(tiles, kind="stable"), np.bincount(tiles)
    ends = np.cumsum(counts)
    # How many of each leaf's points can lie in one query's window.
    leaf_lows, leaf_highs = tree.lows[leaves:], tree.highs[leaves:]
    shares = tree.rows.shape[1] * _share_in_window(leaf_highs - leaf_lows)
    # With fewer queries, a tile's pairs are quicker to sum than its leaves are to find.
    for tile in np.flatnonzero(
        (counts * shares.sum() >= _LEAST_PAIRS) & (counts >= _LEAST_QUERIES)
    ):
        rows = order[ends[tile] - counts[tile] : ends[tile]]
        low, high = _bounds(queries[rows])
        low, high = low - _REACH, high + _REACH
        is_met = ((leaf_highs >= low) & (leaf_lows <= high)).all(1)
        if len(rows) * shares[is_met].sum() < _LEAST_PAIRS:
            continue
        coordinates, is_near = tree.points[is_met], tree.weights[is_met] > 0
        is_near &= ((coordinates >= low[:, None]) & (coordinates <= high[:, None])).all(1)
        points = np.array([axis[is_near] for axis in coordinates.swapaxes(0, 1)]).T
        if len(points):
            shape = np.array(_Lattice.around(points).shape)
            pairs = len(rows) * len(points) * _share_in_window(shape * _STEP)
            work = shape.prod() + len(points) * ORDER**dimensions / _SHARES_PER_NODE
            if pairs > _PAIRS_PER_NODE * work:
                yield rows, tree.rows[is_met][is_near], points


def _share_in_window(sides: np.ndarray) -> np.ndarray:
    """The most of a box that one query reaches."""
    return (2 * _REACH / np.maximum(sides, 2 * _REACH)).prod(-1)


def _convolved(
    points: np.ndarray, charges: Sequence[np.ndarray], target: _Lattice, terms: Sequence[Term]
) -> np.ndarray:
    """Each term's sum at the target's nodes, as `gather` takes them."""
    source = _Lattice.around(points)
    partial_sums: dict[Term, np.ndarray] = {}  # by the powers of the axes that are done
    places = source.places(points)
    for has_value, own in enumerate(charges):
        lattice = partial_sums[Term((), bool(has_value))] = np.zeros(source.shape)
        spread(places, own, source.in_three_axes(lattice))
    for axis, (here, there) in enumerate(zip(target.shape, source.shape, strict=True)):
        offsets = source.corner[axis] - target.corner[axis]
        offsets = offsets + _STEP * (np.arange(there)[:, None] - np.arange(here))
        # Numbers that are nearly too small to hold would slow the products a hundredfold.
        gaussian = np.where(abs(offsets) < 2 * _REACH, np.exp(-(offsets**2) / 2), 0)
        wanted = dict.fromkeys(Term(powers[: axis + 1], has_value) for powers, has_value in terms)
        # Each product takes the first axis away, and puts the target's last.
        partial_sums = {
            term: np.tensordot(
                partial_sums[term._replace(powers=term.powers[:-1])],
                gaussian * offsets ** term.powers[-1],
                axes=(0, 0),
            )
            for term in wanted
        }
    return target.in_three_axes(np.stack([partial_sums[term] for term in terms], axis=-1))
