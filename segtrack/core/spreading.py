"""Moving sums between scattered points and a regular lattice, by Lagrange interpolation.

A place is in steps of the lattice, along up to three axes. Its stencil is the `ORDER` nodes around
it on each of them, and must lie in the lattice. A lattice always has three axes, of which the
places use the last ones.
"""

import math

import numpy as np

from segtrack.core.jit import compiled_sums, inlined

ORDER = 8
BEFORE = ORDER // 2 - 1  # the nodes of a stencil before the one at or below its place
_DENOMINATORS = np.array(
    [math.prod(node - other for other in range(ORDER) if other != node) for node in range(ORDER)],
    float,
)


@inlined
def _fill_stencil(place: np.ndarray, firsts: np.ndarray, shares: np.ndarray) -> None:
    """Fill each used axis's first node, (3,), and its nodes' Lagrange polynomials, (3, ORDER)."""
    for index in range(len(place)):
        axis = index + 3 - len(place)
        firsts[axis] = int(place[index]) - BEFORE
        offset, product = place[index] - firsts[axis], 1.0
        for node in range(ORDER):
            shares[axis, node] = product / _DENOMINATORS[node]
            product *= offset - node
        product = 1.0
        for node in range(ORDER - 1, -1, -1):
            shares[axis, node] *= product
            product *= offset - node


@compiled_sums
def spread(places: np.ndarray, charges: np.ndarray, lattice: np.ndarray) -> None:
    """Share each point's charge among its stencil, so that smooth sums over them stay the same.

    Args:
        places: (count, axes) float64.
        charges: (count,) float64.
        lattice: (depth, height, width) float64, which is added to.
    """
    firsts, shares = np.zeros(3, np.uint64), np.ones((3, ORDER))
    slices, rows = (ORDER if places.shape[1] > 2 else 1), (ORDER if places.shape[1] > 1 else 1)
    for index in range(len(places)):
        _fill_stencil(places[index], firsts, shares)
        for z in range(slices):
            for y in range(rows):
                share = charges[index] * shares[0, z] * shares[1, y]
                row = lattice[firsts[0] + np.uint64(z), firsts[1] + np.uint64(y)]
                for x in range(ORDER):
                    row[firsts[2] + np.uint64(x)] += share * shares[2, x]


@compiled_sums
def gather(places: np.ndarray, fields: np.ndarray) -> np.ndarray:
    """Interpolate fields at some places.

    Args:
        places: (count, axes) float64.
        fields: (depth, height, width, fields) float64.

    Returns:
        (count, fields) float64.
    """
    firsts, shares = np.zeros(3, np.uint64), np.ones((3, ORDER))
    slices, rows = (ORDER if places.shape[1] > 2 else 1), (ORDER if places.shape[1] > 1 else 1)
    values = np.zeros((len(places), fields.shape[3]))
    for index in range(len(places)):
        _fill_stencil(places[index], firsts, shares)
        for z in range(slices):
            for y in range(rows):
                share = shares[0, z] * shares[1, y]
                row = fields[firsts[0] + np.uint64(z), firsts[1] + np.uint64(y)]
                for field in range(fields.shape[3]):
                    total = 0.0
                    for x in range(ORDER):
                        total += shares[2, x] * row[firsts[2] + np.uint64(x), field]
                    values[index, field] += share * total
    return values
