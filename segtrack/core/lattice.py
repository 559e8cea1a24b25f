"""Choose which pixels climb. Similar neighbours reach the same mode, so most need not.

Seeds lie on a lattice that starts at the first pixel, and they all climb. Every other pixel follows
the seed around it whose range values are nearest its own. If none is within a bandwidth, it climbs
itself, which is how thin lines and specks between the seeds survive.
"""

import math
from typing import NamedTuple

import numpy as np

from segtrack.core.climb import Features
from segtrack.core.jit import compiled, inlined
from segtrack.core.threads import map_threads, strips

# Whole numbers are often equally far from two seeds. Rounding must not choose between those, or a
# picture would segment differently in other units.
_TIE = np.float32(0.999)
_UNLED = np.uint32(2**32 - 1)
_PIXELS_PER_TASK = 2**16

Strides = tuple[int, int, int]  # from seed to seed along z, y and x, in pixels


class Lattice(NamedTuple):
    starts: np.ndarray  # (paths,) uint32: the flat index of the pixel at which each path starts
    paths: np.ndarray  # (depth, height, width) uint32: the path whose end each pixel takes
    seeds: int  # this many paths are the seeds', in row-major order


def plant_seeds(features: Features, strides: Strides, threads: int | None) -> Lattice:
    """The seeds' paths come first, and then those of the pixels that follow no seed."""
    _, height, width = features.shape
    z, y, x = (
        np.arange(0, size, stride, dtype=np.uint32)
        for size, stride in zip(features.shape, strides, strict=True)
    )
    seeds = ((z[:, None, None] * height + y[:, None]) * width + x).ravel()
    if len(seeds) == math.prod(features.shape):
        return Lattice(seeds, seeds.reshape(features.shape), len(seeds))

    paths = np.empty(features.shape, np.uint32)
    map_threads(
        lambda strip: _follow_seeds(features, strides, strip[0], strip[1].start, paths[strip]),
        strips(features.shape, _PIXELS_PER_TASK),
        threads,
    )
    unled = np.flatnonzero(paths == _UNLED)
    paths.reshape(-1)[unled] = np.arange(len(seeds), len(seeds) + len(unled), dtype=np.uint32)
    return Lattice(np.concatenate([seeds, unled.astype(np.uint32)]), paths, len(seeds))


@compiled
def _follow_seeds(features: Features, strides: Strides, z: int, top: int, out: np.ndarray) -> None:
    """Fill `out`, the (rows, width) of slice `z` from row `top` on, with seeds' numbers or _UNLED.

    The seeds around a pixel are those less than a stride away on every axis. The first wins a tie.
    """
    padded, (front, above, left), (depth, height, width) = features
    (step_z, step_y, step_x), bottom = strides, top + len(out)
    seed_rows, seed_columns = -(-height // step_y), -(-width // step_x)
    nearest = np.empty(out.shape, np.float32)  # the squared distance to the best seed so far
    nearest.fill(1)
    out.fill(_UNLED)
    # For each x, the lattice's column at or before it, and that at or after it.
    columns = np.empty((2, width), np.uint32)
    for x in range(width):
        columns[0, x], columns[1, x] = x // step_x, min(-(-x // step_x), seed_columns - 1)
    seeds = np.empty((len(padded), width), np.float32)  # the values of one seed for each x
    squares = np.empty(width, np.float32)

    for seed_z in range(z - z % step_z, min(z + step_z, depth), step_z):
        for seed_y in range(top - top % step_y, min(bottom - 1 + step_y, height), step_y):
            first = np.uint32((seed_z // step_z * seed_rows + seed_y // step_y) * seed_columns)
            for side in columns:
                for band in range(len(padded)):
                    line = padded[band, front + seed_z, above + seed_y, left:]
                    for x in range(width):
                        seeds[band, x] = line[side[x] * np.uint32(step_x)]
                for y in range(max(seed_y - step_y + 1, top), min(seed_y + step_y, bottom)):
                    _measure_distances(features, z, y, seeds, squares)
                    best, paths = nearest[y - top], out[y - top]
                    for x in range(width):
                        is_nearer = squares[x] < best[x]
                        paths[x] = np.uint32(first + side[x]) if is_nearer else paths[x]
                        best[x] = squares[x] * _TIE if is_nearer else best[x]


@inlined
def _measure_distances(
    features: Features, z: int, y: int, seeds: np.ndarray, squares: np.ndarray
) -> None:
    """Fill `squares` with the squared distances from a line of pixels to the columns of `seeds`."""
    padded, (front, top, left), (_, _, width) = features
    for x in range(width):
        squares[x] = 0
    for band in range(len(padded)):
        line, seed = padded[band, front + z, top + y, left:], seeds[band]
        for x in range(width):
            squares[x] += (line[x] - seed[x]) * (line[x] - seed[x])
