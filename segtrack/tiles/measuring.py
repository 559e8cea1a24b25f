"""Measuring the regions in one tile, given its final labels."""

from typing import NamedTuple

import numpy as np

from segtrack.segmentation.perimeters import count_crossings
from segtrack.segmentation.pixels import Pixels
from segtrack.segmentation.table import Measures, measure
from segtrack.tiles.joining import Packed


class Rim(NamedTuple):
    """A tile's outermost pixels, which its neighbours need for their perimeters."""

    places: np.ndarray  # (pixels, axes) int32, in the scene
    labels: np.ndarray  # (pixels,)


def rim_of(pieces: Packed, lookup: np.ndarray, box: np.ndarray, axes: int) -> Rim:
    own = pieces.unpack().reshape(pieces.shape[-axes:])
    is_outer = np.ones(own.shape, bool)
    is_outer[(slice(1, -1),) * axes] = False
    return Rim((np.argwhere(is_outer) + box[-axes:, 0]).astype(np.int32), lookup[own[is_outer]])


def measure_tile(
    pixels: Pixels,
    pieces: Packed,
    lookup: np.ndarray,
    box: np.ndarray,
    black: np.ndarray,
    rims: list[Rim],
) -> tuple[np.ndarray, Measures, np.ndarray]:
    """Return the labels in the tile, with their measures and their `count_crossings`.

    `rims` are those of the tile and of all that touch it.
    """
    present, compact = np.unique(lookup, return_inverse=True)
    own, count = compact.astype(np.int32).take(pieces.unpack()), len(present) - 1
    measures = measure(own, count, pixels.data, black, box[:, 0])

    places, labels = map(np.concatenate, zip(*rims, strict=True))
    axes = places.shape[1]
    bordered = np.pad(own.reshape(own.shape[-axes:]), 1)
    places = places - (box[-axes:, 0] - 1)
    matters = ((places >= 0) & (places < bordered.shape)).all(1) & np.isin(labels, present)
    bordered[*places[matters].T] = np.searchsorted(present, labels[matters])
    return present, measures, count_crossings(bordered, count)
