"""How a scene is cut into tiles. Boxes are (start, stop) along z, y and x."""

import itertools
import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from segtrack import defaults
from segtrack.segmentation.pixels import Layout
from segtrack.segmentation.scale import variogram_lags


def slices(box: np.ndarray) -> tuple[slice, ...]:
    return tuple(slice(start, stop) for start, stop in box.tolist())


def goes_to_dask(image: Any, tile_size: int | None) -> bool:
    """Dask serves lazy arrays, which is how large files arrive, and whoever sets a tile size."""
    return tile_size is not None or not isinstance(image, np.ndarray)


def default_size(layout: Layout) -> int:
    """A side that gives a tile about the same memory for any number of bands."""
    side = defaults.VOLUME_TILE_SIZE if layout.is_volume else defaults.TILE_SIZE
    return int(side * min(1, 9 / (layout.bands + 5)) ** (1 / len(layout.shape)))


@dataclass(frozen=True)
class Tiling:
    """Tiles of `size` pixels a side, in row-major order."""

    layout: Layout
    size: int

    @property
    def edges(self) -> list[np.ndarray]:
        return [
            np.append(np.arange(0, extent, self.size), extent)
            for extent in self.layout.volume_shape
        ]

    @cached_property
    def counts(self) -> tuple[int, ...]:
        return tuple(len(edges) - 1 for edges in self.edges)

    def boxes(self) -> list[np.ndarray]:
        return [np.array(box) for box in itertools.product(*map(itertools.pairwise, self.edges))]

    def number_of(self, box: np.ndarray) -> int:
        return int(np.ravel_multi_index(tuple(box[:, 0] // self.size), self.counts))

    def before(self, tile: int, axis: int) -> int:
        """The number of the tile before one along an axis."""
        return tile - math.prod(self.counts[axis + 1 :])

    def around(self, tile: int) -> list[int]:
        """The numbers of a tile and of all that touch it, even at a corner."""
        counts = self.counts
        spans = [
            range(max(place - 1, 0), min(place + 2, count))
            for place, count in zip(map(int, np.unravel_index(tile, counts)), counts, strict=True)
        ]
        return [int(np.ravel_multi_index(place, counts)) for place in itertools.product(*spans)]

    def grown(self, box: np.ndarray, before: Any, after: Any) -> np.ndarray:
        """A box with margins, cut off at the scene's edges."""
        stops = np.minimum(box[:, 1] + after, self.layout.volume_shape)
        return np.column_stack([np.maximum(box[:, 0] - before, 0), stops])

    def to_sample(self, box: np.ndarray) -> np.ndarray:
        """The pixels that `take_sample` needs for a tile."""
        return self.grown(box, 0, [0, 0, max(variogram_lags(self.layout))])

    def key(self, box: np.ndarray, with_bands: bool = True) -> tuple[slice, ...]:
        """The index that takes a box out of the image, or out of its mask."""
        key = list(slices(box)[3 - len(self.layout.shape) :])
        if with_bands and self.layout.channel_axis is not None:
            key.insert(self.layout.channel_axis, slice(None))
        return tuple(key)
