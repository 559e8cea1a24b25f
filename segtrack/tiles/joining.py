"""Each tile numbers its own pieces from 1. Those that a seam cuts are joined into one."""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from segtrack.tiles.tiling import Tiling


@dataclass(frozen=True)
class Packed:
    """A tile's pieces, compressed. They stay on the worker that made them."""

    data: bytes
    shape: tuple[int, ...]

    @classmethod
    def pack(cls, pieces: np.ndarray) -> "Packed":
        return cls(zlib.compress(np.ascontiguousarray(pieces).data, 1), pieces.shape)

    def unpack(self) -> np.ndarray:
        return np.frombuffer(zlib.decompress(self.data), np.int32).reshape(self.shape)


class Numbering(NamedTuple):
    labels: list[np.ndarray]  # per tile: the final label of each piece, from piece 0
    strengths: np.ndarray  # per label from 1: a region's strength or NaN, or an object's score


def join_pieces(
    tiling: Tiling, counts: Sequence[int], match: Callable[[int, int, int], np.ndarray]
) -> tuple[list[np.ndarray], int]:
    """For each tile, the group of each of its pieces, from piece 0; and the number of groups.

    `match(tile, before, axis)` gives (2, pairs): the pieces of a tile, and of the one before it
    along an axis, that are the same thing. Every tile's piece 0 is in group 0, which is counted.
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    # Piece p of a tile is node offset + p.
    offsets, links = np.cumsum(counts) - counts, [np.zeros((2, 1), np.int64)]
    strides = np.cumprod([1, *tiling.counts[:0:-1]])[::-1]
    for tile, place in enumerate(np.ndindex(tiling.counts)):
        for axis in np.flatnonzero(place).tolist():
            before = tile - strides[axis]
            links.append(match(tile, before, axis) + offsets[[[tile], [before]]])
    nodes, ends = sum(counts) + 1, np.concatenate(links, axis=1)
    count, groups = connected_components(
        coo_array((np.ones(ends.shape[1], bool), tuple(ends)), shape=(nodes, nodes)), directed=False
    )
    parts = np.split(groups[1:], offsets[1:])
    return [np.append(np.int32(0), part) for part in parts], count
