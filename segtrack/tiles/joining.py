"""Each tile numbers its own pieces from 1. Those that a seam cuts are joined into one."""

import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

Link = tuple[int, int, np.ndarray]  # two parts, and (2, pairs): their pieces that are the same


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


def connect(counts: Sequence[int], links: Iterable[Link]) -> tuple[list[np.ndarray], int]:
    """For each part, the group of each of its pieces, from piece 0; and the number of groups.

    Every part's piece 0 is in group 0, which is counted.
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    # Piece p of a part is node offset + p.
    offsets = np.cumsum(counts) - counts
    ends = [
        np.zeros((2, 1), np.int64),
        *(pairs + offsets[[[one], [other]]] for one, other, pairs in links),
    ]
    nodes, (rows, columns) = sum(counts) + 1, np.concatenate(ends, axis=1)
    count, groups = connected_components(
        coo_array((np.ones(len(rows), bool), (rows, columns)), shape=(nodes, nodes)), directed=False
    )
    return [np.append(np.int32(0), part) for part in np.split(groups[1:], offsets[1:])], count
