"""Detecting objects in an image of any size: first a survey of it, and then tile by tile."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from segtrack import defaults, scheduling, stopping
from segtrack.core.grouping import relabel
from segtrack.objects.contrast import estimate_contrast
from segtrack.objects.diameter import estimate_diameter, probe_boxes, vote_on_diameter
from segtrack.objects.finding import Plan
from segtrack.objects.grid import WorkingGrid
from segtrack.objects.result import Objects
from segtrack.objects.selection import Request, select
from segtrack.segmentation.labelled import Labelled, LabelledArray
from segtrack.segmentation.pixels import Layout, Pixels, read_pixels, require_fits_memory
from segtrack.segmentation.statistics import take_sample
from segtrack.segmentation.table import Ruler
from segtrack.tiles.joining import Packed
from segtrack.tiles.object_pieces import TileObjects, detect_in_tile, join_objects, window_for
from segtrack.tiles.tiling import Tiling, default_size, goes_to_dask, slices

Job = tuple[np.ndarray, tuple[Any, ...]]  # the box to read, and the arguments after its pixels

_HALOS_IN_A_TILE = 6  # along a side, so that not too much is looked at twice


class InMemory:
    """Works through the tiles of an array in turn. The networks have threads of their own."""

    def __init__(self, image: np.ndarray, mask: Any, layout: Layout) -> None:
        require_fits_memory(layout.shape)
        # The result reads the image later, by when the caller may have reused its buffer.
        self._layout, self._pixels = layout, read_pixels(image.copy(), mask, layout)
        self._pieces = np.zeros(layout.volume_shape, np.int32)

    def _part(self, box: np.ndarray) -> Pixels:
        stopping.check()
        return self._pixels.part(slices(box))

    def each(self, function: Callable[..., Any], jobs: list[Job]) -> list[Any]:
        return [function(self._part(box), *arguments) for box, arguments in jobs]

    def detect(self, tiling: Tiling, plan: Plan) -> list[TileObjects]:
        boxes, summaries, advance = tiling.boxes(), [], scheduling.tile_listener.get()
        for box in boxes:
            pixels = self._part(window_for(box, tiling, plan))
            self._pieces[slices(box)], summary = detect_in_tile(pixels, box, tiling, plan)
            summaries.append(summary)
            if advance and len(boxes) > 1:
                advance(len(boxes))
        return summaries

    def labelled(
        self, tiling: Tiling, lookups: list[np.ndarray], scores: np.ndarray, black: np.ndarray
    ) -> Labelled:
        labels = self._pieces
        for box, lookup in zip(tiling.boxes(), lookups, strict=True):
            labels[slices(box)] = relabel(np.ascontiguousarray(labels[slices(box)]), lookup)
        return LabelledArray(self._layout, self._pixels.data, labels, len(scores), black)


class OnDask:
    """The same for an image that stays in its file, and whose tiles may go to a cluster."""

    def __init__(self, image: Any, mask: Any, layout: Layout) -> None:
        from segtrack.tiles import tasks  # which needs the tiles extra

        self._tasks = tasks
        self._scene = tasks.Scene.open(image, mask, Tiling(layout, default_size(layout)))

    def _planned(self, function: Callable[..., Any], jobs: list[Job]) -> list[Any]:
        return [
            self._scene.on_pixels(function, box, *map(self._tasks.opaque, arguments))
            for box, arguments in jobs
        ]

    def each(self, function: Callable[..., Any], jobs: list[Job]) -> list[Any]:
        return list(self._tasks.compute(*self._planned(function, jobs)))

    def detect(self, tiling: Tiling, plan: Plan) -> list[TileObjects]:
        self._scene = self._tasks.Scene.open(self._scene.image, self._scene.mask, tiling)
        jobs = [(window_for(box, tiling, plan), (box, tiling, plan)) for box in tiling.boxes()]
        planned = self._planned(_detect_and_pack, jobs)
        tiles = self._tasks.persist(planned, _detect_and_pack.__name__, len(jobs))
        self._pieces = [tile[0] for tile in tiles]
        return list(self._tasks.compute(*(tile[1] for tile in tiles)))

    def labelled(
        self, tiling: Tiling, lookups: list[np.ndarray], scores: np.ndarray, black: np.ndarray
    ) -> Labelled:
        from segtrack.tiles.labelled import LabelledTiles
        from segtrack.tiles.tree import Numbering

        opaque = self._tasks.opaque
        numbering = Numbering([*map(opaque, lookups)], [opaque(scores)], opaque(len(scores)))
        return LabelledTiles(tiling.layout, self._scene, self._pieces, numbering, opaque(black))


def _detect_and_pack(pixels: Pixels, *arguments: Any) -> tuple[Packed, TileObjects]:
    pieces, summary = detect_in_tile(pixels, *arguments)
    return Packed.pack(pieces), summary


def make_plan(worker: InMemory | OnDask, layout: Layout, request: Request) -> Plan:
    """Estimate the image's contrast, and then the objects' diameter unless it is given."""
    parts = Tiling(layout, default_size(layout))
    jobs: list[Job] = [(parts.to_sample(box), (layout, box)) for box in parts.boxes()]
    contrast = estimate_contrast(worker.each(take_sample, jobs), layout, request.band)
    if (diameter := request.diameter) is None:
        jobs = [(box, (contrast, layout)) for box in probe_boxes(layout)]
        diameter = estimate_diameter(np.sum(worker.each(vote_on_diameter, jobs), axis=0), layout)
    grid = WorkingGrid.for_diameter(diameter, layout)
    return Plan(contrast, diameter, grid, request.options.threads, request.excluded)


def detect_objects(
    image: Any, mask: Any, layout: Layout, request: Request, ruler: Ruler
) -> Objects:
    """Lazy arrays, and any array with a `tile_size`, go to Dask and give lazy labels."""
    tile_size = request.options.tile_size
    worker = (OnDask if goes_to_dask(image, tile_size) else InMemory)(image, mask, layout)
    plan = make_plan(worker, layout, request)
    tiling = Tiling(layout, tile_size or _tile_size(layout, plan.grid))
    groups, candidates = join_objects(worker.detect(tiling, plan), tiling)
    lookup, chosen = select(candidates, plan.black, request)
    labelled = worker.labelled(tiling, [lookup[tile] for tile in groups], chosen.scores, plan.black)
    return Objects(plan.diameter / request.scale, labelled, chosen, ruler, request.band)


def _tile_size(layout: Layout, grid: WorkingGrid) -> int:
    """A side that bounds the memory both for the image's pixels and for the working grid's."""
    growth = math.prod(grid.zooms) ** (1 / (2 + layout.is_volume))
    side = (defaults.VOLUME_TILE_SIZE * 1.5 if layout.is_volume else defaults.TILE_SIZE) / growth
    return int(min(side, max(default_size(layout), _HALOS_IN_A_TILE * grid.halo.max())))
