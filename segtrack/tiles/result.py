"""Segmenting a scene in tiles: the Dask graph, and the lazy result."""

import math
import operator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from segtrack import defaults, scheduling, stopping
from segtrack.drawing.regions import draw_boundaries
from segtrack.errors import DataError
from segtrack.options.images import SegmentOptions
from segtrack.segmentation.encoding import Encoding
from segtrack.segmentation.modes import Modes
from segtrack.segmentation.perimeters import line_steps
from segtrack.segmentation.pixels import Layout, Pixels, read_layout
from segtrack.segmentation.result import Array, Segmentation
from segtrack.segmentation.scale import variogram_lags
from segtrack.segmentation.statistics import ImageStatistics, estimate_statistics, take_sample
from segtrack.segmentation.table import Measures, Ruler, Table, mean_colours, tabulate
from segtrack.tiles.measuring import measure_tile, rim_of
from segtrack.tiles.pieces import Packed, TileJob, climb_box, split_tile
from segtrack.tiles.seams import Numbering, join_tiles
from segtrack.tiles.tasks import Scene, compute, opaque, persist, task
from segtrack.tiles.tiling import Tiling

_MOST_TILES = 200_000


class _Totals(NamedTuple):
    """What a table is made from; see `tabulate`."""

    measures: Measures
    crossings: np.ndarray
    strengths: np.ndarray
    black: np.ndarray


@dataclass(frozen=True, repr=False, eq=False)
class TiledSegmentation(Segmentation):
    """A `Segmentation` of a scene, which is computed when something is asked of it.

    Its arrays are Dask arrays. Every request starts from the pixels again, so call `persist`
    before asking for several things.

    Attributes:
        layout: How the image's axes were read.

    Example:
        >>> image = np.kron([[0, 200]], np.ones((20, 30)))
        >>> result = segtrack.segment(image, tile_size=32).persist()
        >>> result.count, np.asarray(result.labels[0, ::30]).tolist()
        (2, [1, 2])
    """

    _scene: Scene = field(kw_only=True)
    _job: TileJob = field(kw_only=True)
    # The rest are Dask tasks.
    _statistics_task: Any = field(kw_only=True)
    _pieces: list[Any] = field(kw_only=True)  # a `Packed` for each tile
    _summaries: list[Any] = field(kw_only=True)
    _numbering: Any = field(kw_only=True)

    def _cut(self, options: SegmentOptions) -> "TiledSegmentation":
        return _plan(self._scene, self._statistics_task, options, self._ruler)

    def persist(self) -> Self:
        advance, tiles = scheduling.tile_listener.get(), len(self._pieces)

        def note(name: str) -> None:
            stopping.check()
            if advance and name.startswith(split_tile.__name__):
                advance(tiles)

        kept = [self._statistics_task, self._numbering, *self._pieces]
        statistics, numbering, *pieces = persist(kept, note)
        return replace(self, _statistics_task=statistics, _numbering=numbering, _pieces=pieces)

    @cached_property
    def _statistics(self) -> ImageStatistics:
        return compute(self._statistics_task)[0]

    @cached_property
    def _lookups(self) -> list[Any]:
        """For each tile, the final label of each of its pieces."""
        return [task(_lookup_of, self._numbering, tile) for tile in range(len(self._pieces))]

    def _painted(self, lookups: list[Any]) -> list[Any]:
        return [task(_paint, *tile) for tile in zip(self._pieces, lookups, strict=True)]

    @cached_property
    def labels(self) -> Array:
        return self._scene.assemble(self._painted(self._lookups), np.int32)

    @cached_property
    def count(self) -> int:
        if "_totals" in vars(self):  # without `persist`, asking the graph would segment again
            return len(self._totals.strengths)
        return compute(task(len, self._numbering.strengths))[0]

    @cached_property
    def _modes(self) -> list[Any]:
        """The filter's results are too large to keep, so they are worked out again."""
        job, shared = self._job, opaque(self._job)
        return [
            self._scene.on_pixels(climb_box, job.to_read(box), box, shared, self._statistics_task)
            for box in job.tiling.boxes()
        ]

    @cached_property
    def modes(self) -> Array:
        layout = opaque(self.layout)
        tiles = [
            task(Modes.coordinates, modes, layout, self._statistics_task) for modes in self._modes
        ]
        return self._scene.assemble(
            tiles, np.float32, (len(self.layout.shape) + self.layout.bands,)
        )

    @cached_property
    def steps(self) -> Array:
        tiles = [task(operator.attrgetter("steps"), modes) for modes in self._modes]
        return self._scene.assemble(tiles, np.int16)

    @cached_property
    def converged(self) -> float:
        counts = compute(*(task(Modes.count_converged, modes) for modes in self._modes))
        converged, shown = np.sum(counts, axis=0).tolist()
        return converged / shown if shown else 1.0

    def table(self) -> Table:
        measures, crossings, strengths, black = self._totals
        return tabulate(
            measures, crossings, strengths.copy(), self.layout, black, self._ruler, self.labels
        )

    @cached_property
    def _totals(self) -> _Totals:
        tiling, axes = self._scene.tiling, len(self.layout.shape)
        tiles = list(zip(self._pieces, self._lookups, tiling.boxes(), strict=True))
        rims = [task(rim_of, *tile, axes) for tile in tiles]
        measured = [
            self._scene.on_pixels(
                measure_tile, box, pieces, lookup, box, self._statistics_task, near
            )
            for number, (pieces, lookup, box) in enumerate(tiles)
            for near in [[rims[other] for other in tiling.around(number)]]
        ]
        statistics, strengths, *parts = compute(
            self._statistics_task, self._numbering.strengths, *measured
        )
        measures = Measures.empty(len(strengths), self.layout.bands)
        crossings = np.zeros((len(strengths) + 1, len(line_steps(axes))), np.int64)
        while parts:
            labels, own_measures, own_crossings = parts.pop(0)
            measures.add(labels, own_measures)
            crossings[labels] += own_crossings
        return _Totals(measures, crossings, strengths, statistics.encoding.black)

    def render(self) -> Array:
        dtype = np.dtype(self._scene.image.dtype)
        palette = mean_colours(self._totals.measures, self._totals.black, dtype)
        shared = opaque(palette)
        colours = [task(np.take, shared, lookup, 0) for lookup in self._lookups]
        image = self._scene.assemble(self._painted(colours), palette.dtype, (self.layout.bands,))
        axis = self.layout.channel_axis
        return image[..., 0] if axis is None else np.moveaxis(image, -1, axis)

    def overlay(self, longest_side: int | None = None) -> np.ndarray:
        tiling, (depth, *shape) = self._scene.tiling, self.layout.volume_shape
        stride = math.ceil(max(shape) / (longest_side or defaults.PREVIEW_SIDE))
        parts = [
            self._scene.on_pixels(_thumbnail, box, pieces, lookup, box, depth // 2, stride)
            for box, pieces, lookup in zip(tiling.boxes(), self._pieces, self._lookups, strict=True)
            if box[0, 0] <= depth // 2 < box[0, 1]
        ]
        columns = tiling.counts[2]
        image, labels = (
            np.vstack([np.hstack(tiles[at : at + columns]) for at in range(0, len(tiles), columns)])
            for tiles in zip(*compute(*parts), strict=True)
        )
        return draw_boundaries(image[..., ::-1] if self.layout.color == "bgr" else image, labels)

    def __repr__(self) -> str:
        return f"TiledSegmentation({len(self._pieces)} tiles, shape {self.layout.shape})"


def segment_tiles(
    image: Any, mask: Any, options: SegmentOptions, ruler: Ruler, encoding: Encoding | None
) -> TiledSegmentation:
    """As `segment_image`, for an image and a mask that need only have a shape and be sliced."""
    layout = read_layout(tuple(image.shape), image.dtype, options)
    mask = mask if mask is None or hasattr(mask, "shape") else np.asarray(mask)
    if mask is not None and tuple(mask.shape) != layout.shape:
        raise DataError(
            f"the mask has shape {tuple(mask.shape)}, but the image's is {layout.shape}"
        )
    tiling = Tiling(layout, options.tile_size or _default_size(layout))
    if math.prod(tiling.counts) > _MOST_TILES:
        raise DataError(
            f"{math.prod(tiling.counts):,} tiles are past the limit of {_MOST_TILES:,}: "
            f"raise tile_size"
        )
    # Tiles run side by side, so each has one thread.
    options = SegmentOptions.taken_from(options, threads=1)
    scene, shared = Scene(image, mask, tiling), opaque(layout)
    longest_lag = max(variogram_lags(layout))
    samples = [
        scene.on_pixels(take_sample, tiling.grown(box, 0, [0, 0, longest_lag]), shared, box)
        for box in tiling.boxes()
    ]
    statistics = task(estimate_statistics, samples, shared, opaque(options), opaque(encoding))
    return _plan(scene, statistics, options, ruler)


def _plan(
    scene: Scene, statistics: Any, options: SegmentOptions, ruler: Ruler
) -> TiledSegmentation:
    """Build the graph, given the task that estimates the image's statistics."""
    tiling = scene.tiling
    job = TileJob(tiling, options)
    shared = opaque(job)
    tiles = [
        scene.on_pixels(split_tile, job.to_read(box), box, shared, statistics)
        for box in tiling.boxes()
    ]
    pieces, summaries = [tile[0] for tile in tiles], [tile[1] for tile in tiles]
    return TiledSegmentation(
        tiling.layout,
        _options=options,
        _ruler=ruler,
        _scene=scene,
        _job=job,
        _statistics_task=statistics,
        _pieces=pieces,
        _summaries=summaries,
        _numbering=task(join_tiles, summaries, shared, statistics),
    )


def _default_size(layout: Layout) -> int:
    """A side that gives a tile about the same memory for any number of bands."""
    side = defaults.VOLUME_TILE_SIZE if layout.is_volume else defaults.TILE_SIZE
    return int(side * min(1, 9 / (layout.bands + 5)) ** (1 / len(layout.shape)))


def _lookup_of(numbering: Numbering, tile: int) -> np.ndarray:
    return numbering.labels[tile]


def _paint(pieces: Packed, lookup: np.ndarray) -> np.ndarray:
    return lookup.take(pieces.unpack(), axis=0)


def _thumbnail(
    pixels: Pixels, pieces: Packed, lookup: np.ndarray, box: np.ndarray, z: int, stride: int
) -> tuple[np.ndarray, np.ndarray]:
    key = (z - box[0, 0], *(slice(-start % stride, None, stride) for start in box[1:, 0]))
    return pixels.data[key][..., :3].copy(), lookup[pieces.unpack()[key]]
