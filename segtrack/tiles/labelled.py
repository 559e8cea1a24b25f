"""A scene with its labels, in tiles that are Dask tasks."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from segtrack import defaults
from segtrack.segmentation.labelled import Array, Labelled, Preview
from segtrack.segmentation.perimeters import line_steps
from segtrack.segmentation.pixels import Layout, Pixels
from segtrack.segmentation.table import Measures, Totals, mean_colours
from segtrack.tiles.joining import Packed
from segtrack.tiles.measuring import measure_tile, rim_of
from segtrack.tiles.tasks import Scene, compute, opaque, task
from segtrack.tiles.tree import Numbering


@dataclass(frozen=True, eq=False)
class LabelledTiles(Labelled):
    layout: Layout
    scene: Scene
    # The rest are Dask tasks.
    pieces: list[Any]  # a `Packed` for each tile
    numbering: Numbering
    black: Any  # see `measure`

    def _painted(self, lookups: list[Any]) -> list[Any]:
        return [task(_paint, *tile) for tile in zip(self.pieces, lookups, strict=True)]

    @cached_property
    def labels(self) -> Array:
        return self.scene.assemble(self._painted(self.numbering.lookups), np.int32)

    @property
    def totals(self) -> Totals:
        return self._measured[0]

    @property
    def strengths(self) -> np.ndarray:
        """They come with the totals, since asking the graph again could segment again."""
        return self._measured[1]

    @cached_property
    def _measured(self) -> tuple[Totals, np.ndarray, list[np.ndarray]]:
        """Also the strengths, and the labels in each tile."""
        tiling, axes = self.scene.tiling, len(self.layout.shape)
        tiles = list(zip(self.pieces, self.numbering.lookups, tiling.boxes(), strict=True))
        rims = [task(rim_of, *tile, axes) for tile in tiles]
        measured = [
            self.scene.on_pixels(measure_tile, box, pieces, lookup, box, self.black, near)
            for number, (pieces, lookup, box) in enumerate(tiles)
            for near in [[rims[other] for other in tiling.around(number)]]
        ]
        black, runs, *parts = compute(self.black, self.numbering.strengths, *measured)
        strengths, present = np.concatenate(runs), [labels for labels, _, _ in parts]
        measures = Measures.empty(len(strengths), self.layout.bands)
        crossings = np.zeros((len(strengths) + 1, len(line_steps(axes))), np.int64)
        while parts:
            labels, own_measures, own_crossings = parts.pop(0)
            measures.add(labels, own_measures)
            crossings[labels] += own_crossings
        return Totals(measures, crossings, black), strengths, present

    def render(self) -> Array:
        dtype = np.dtype(self.scene.image.dtype)
        palette = mean_colours(self.totals.measures, self.totals.black, dtype)
        tiles = zip(self.numbering.lookups, self._measured[2], strict=True)
        colours = [task(_colours_of, lookup, opaque(palette[labels])) for lookup, labels in tiles]
        image = self.scene.assemble(self._painted(colours), palette.dtype, (self.layout.bands,))
        axis = self.layout.channel_axis
        return image[..., 0] if axis is None else np.moveaxis(image, -1, axis)

    def preview(self, longest_side: int | None, band: int | None = None) -> Preview:
        tiling, (depth, *shape) = self.scene.tiling, self.layout.volume_shape
        stride = math.ceil(max(shape) / (longest_side or defaults.PREVIEW_SIDE))
        z, bands = depth // 2, opaque(self.shown_bands(band))
        parts = [
            self.scene.on_pixels(_thumbnail, box, pieces, lookup, box, z, stride, bands)
            for box, pieces, lookup in zip(
                tiling.boxes(), self.pieces, self.numbering.lookups, strict=True
            )
            if box[0, 0] <= z < box[0, 1]
        ]
        columns = tiling.counts[2]
        image, labels = (
            np.vstack([np.hstack(tiles[at : at + columns]) for at in range(0, len(tiles), columns)])
            for tiles in zip(*compute(*parts), strict=True)
        )
        return Preview(image, labels)


def _colours_of(lookup: np.ndarray, colours: np.ndarray) -> np.ndarray:
    """Each piece's, given those of the tile's labels in order."""
    return colours[np.unique(lookup, return_inverse=True)[1]]


def _paint(pieces: Packed, lookup: np.ndarray) -> np.ndarray:
    return lookup.take(pieces.unpack(), axis=0)


def _thumbnail(
    pixels: Pixels,
    pieces: Packed,
    lookup: np.ndarray,
    box: np.ndarray,
    z: int,
    stride: int,
    bands: slice,
) -> tuple[np.ndarray, np.ndarray]:
    key = (z - box[0, 0], *(slice(-start % stride, None, stride) for start in box[1:, 0]))
    return pixels.data[key][..., bands].copy(), lookup[pieces.unpack()[key]]
