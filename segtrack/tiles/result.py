"""Segmenting a scene in tiles: the Dask graph, and the lazy result."""

import operator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from segtrack.options.images import SegmentOptions
from segtrack.segmentation.encoding import Encoding
from segtrack.segmentation.labelled import Array
from segtrack.segmentation.modes import Modes
from segtrack.segmentation.pixels import read_layout
from segtrack.segmentation.result import Segmentation
from segtrack.segmentation.statistics import ImageStatistics, estimate_statistics, take_sample
from segtrack.segmentation.table import Ruler, Table, tabulate
from segtrack.tiles.labelled import LabelledTiles
from segtrack.tiles.pieces import TileJob, climb_box, split_tile
from segtrack.tiles.tasks import Scene, compute, opaque, persist, task
from segtrack.tiles.tiling import Tiling, default_size
from segtrack.tiles.tree import Numbering, join_tiles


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
    _numbering: Numbering = field(kw_only=True)

    def _cut(self, options: SegmentOptions) -> "TiledSegmentation":
        return _plan(self._scene, self._statistics_task, options, self._ruler)

    def persist(self) -> Self:
        kept = [self._statistics_task, self._pieces, *self._numbering]
        statistics, pieces, *parts = persist(kept, split_tile.__name__, len(self._pieces))
        numbering = Numbering(*parts)
        return replace(self, _statistics_task=statistics, _numbering=numbering, _pieces=pieces)

    @cached_property
    def _statistics(self) -> ImageStatistics:
        return compute(self._statistics_task)[0]

    @cached_property
    def _labelled(self) -> LabelledTiles:
        black = self._statistics_task.encoding.black
        return LabelledTiles(self.layout, self._scene, self._pieces, self._numbering, black)

    @property
    def labels(self) -> Array:
        return self._labelled.labels

    @cached_property
    def count(self) -> int:
        return compute(self._numbering.total)[0]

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
        totals = self._labelled.totals
        own = {"strength": self._labelled.strengths.copy()}
        return tabulate(totals, own, self.layout, self._ruler, self.labels)

    def __repr__(self) -> str:
        return f"TiledSegmentation({len(self._pieces)} tiles, shape {self.layout.shape})"


def segment_tiles(
    image: Any, mask: Any, options: SegmentOptions, ruler: Ruler, encoding: Encoding | None
) -> TiledSegmentation:
    """As `segment_image`, for an image and a mask that need only have a shape and be sliced."""
    layout = read_layout(tuple(image.shape), image.dtype, options)
    tiling = Tiling(layout, options.tile_size or default_size(layout))
    scene, shared = Scene.open(image, mask, tiling), opaque(layout)
    # Tiles run side by side, so each has one thread.
    options = SegmentOptions.taken_from(options, threads=1)
    samples = [
        scene.on_pixels(take_sample, tiling.to_sample(box), shared, box) for box in tiling.boxes()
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
        _numbering=join_tiles(summaries, tiling, shared, statistics),
    )
