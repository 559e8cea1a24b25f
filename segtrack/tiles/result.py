"""The Dask graph that segments a scene in tiles, and the lazy result."""

import itertools
import math
import operator
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import msgspec
import numpy as np

from segtrack import defaults, scheduling, stopping
from segtrack.drawing.regions import draw_boundaries, encode_png
from segtrack.errors import DataError, import_extra
from segtrack.segmentation.options import SegmentOptions
from segtrack.segmentation.pixels import Layout, Pixels, read_layout, read_pixels
from segtrack.segmentation.survey import Sample, Survey, make_survey, take_sample
from segtrack.segmentation.table import Measures, Ruler, Table, mean_colours, measure, tabulate
from segtrack.tiles.grid import Grid
from segtrack.tiles.pieces import Packed, filter_halo, link_halo, split_tile
from segtrack.tiles.seams import Numbering, join_tiles

import_extra("dask.array", "tiles", "segmenting in tiles")

import dask  # noqa: E402
import dask.array as da  # noqa: E402

_MOST_TILES = 200_000


def _task(function: Callable[..., Any], *arguments: Any) -> Any:
    return dask.delayed(function, pure=False)(*arguments)


def _opaque(value: Any) -> Any:
    """One node for a value that many tasks share, which Dask must not take apart."""
    return dask.delayed(value, traverse=False)


def _compute(*tasks: Any) -> Any:
    return dask.compute(*tasks, scheduler=scheduling.scheduler())


def _read(window: Any, grid: Grid) -> Pixels:
    image, mask = (array if key is None else array[key] for array, key in window)
    return read_pixels(np.asanyarray(image), mask, grid.layout)


@dataclass(frozen=True)
class _Scene:
    image: Any
    mask: Any
    grid: Grid

    def window(self, box: np.ndarray) -> list[Any]:
        """What `_read` takes: for the image and the mask, a part, or an array and a key to read."""
        keys = self.grid.key(box), self.grid.key(box, False)
        parts: list[Any] = []
        for array, node, key in zip((self.image, self.mask), self._nodes, keys, strict=True):
            if array is None or isinstance(array, da.Array):
                parts.append([None if array is None else array[key], None])
            elif isinstance(array, np.ndarray):
                parts.append([_opaque(array[key]), None])
            else:  # it is read inside the task that needs it, and not kept
                parts.append([node, _opaque(key)])
        return parts

    @cached_property
    def _nodes(self) -> list[Any]:
        """One node for each array, so that a worker opens its file once."""
        return [_opaque(array) for array in (self.image, self.mask)]


@dataclass(frozen=True, repr=False, eq=False)
class TiledSegmentation:
    """The segmentation of a scene, which is computed when something is asked of it.

    Every computation starts from the pixels again, so call `persist` before asking for several.
    """

    layout: Layout
    _scene: _Scene = field(kw_only=True)
    _survey: Any = field(kw_only=True)
    _pieces: list[Any] = field(kw_only=True)
    _summaries: list[Any] = field(kw_only=True)
    _numbering: Any = field(kw_only=True)
    _ruler: Ruler = field(kw_only=True)

    def persist(self) -> "TiledSegmentation":
        """Segment now, and keep the tiles' labels, compressed, wherever they were made."""
        advance, tiles = scheduling.tile_listener.get(), len(self._pieces)

        def note(key: Any, *_: Any) -> None:
            stopping.check()
            if advance and str(key).startswith("_split"):
                advance(tiles)

        survey, numbering, *pieces = dask.persist(
            self._survey,
            self._numbering,
            *self._pieces,
            scheduler=scheduling.scheduler(),
            callbacks=[(None, None, None, note, None)],  # the fourth is called after each task
        )
        return replace(self, _survey=survey, _numbering=numbering, _pieces=pieces)

    @cached_property
    def _maps(self) -> list[Any]:
        return [_task(_tile_map, self._numbering, tile) for tile in range(len(self._pieces))]

    @cached_property
    def labels(self) -> Any:
        """A Dask array of int32, numbered as `Segmentation.labels` is."""
        return self._assemble(self._maps, np.dtype(np.int32), ())

    @cached_property
    def _strengths(self) -> np.ndarray:
        return _compute(_task(operator.attrgetter("strengths"), self._numbering))[0]

    @property
    def count(self) -> int:
        return len(self._strengths)

    @property
    def unit(self) -> str:
        """As `Segmentation.unit`."""
        return self._ruler.unit

    def table(self) -> Table:
        """As `Segmentation.table`; with `merge=0`, `strength` is NaN. It reads the pixels again."""
        return self._ruler.apply(dict(self._table), self.labels)

    @cached_property
    def _table(self) -> Table:
        grid = self._scene.grid
        tiles = [
            _task(
                _measure_tile,
                self._scene.window(box),
                pieces,
                labels,
                box,
                _opaque(grid),
                self._survey,
            )
            for box, pieces, labels in zip(grid.boxes(), self._pieces, self._maps, strict=True)
        ]
        survey, strengths, *parts = _compute(self._survey, self._numbering.strengths, *tiles)
        totals = Measures.empty(len(strengths), self.layout.bands)
        while parts:
            totals.add(*parts.pop(0))
        return tabulate(totals, self.layout, survey.encoding.black) | {"strength": strengths}

    def render(self) -> Any:
        """A Dask array like the image, with each region in its mean colour."""
        palette = mean_colours(self._table, self.layout, np.dtype(self._scene.image.dtype))
        shared = _opaque(palette)
        colours = [_task(np.take, shared, labels, 0) for labels in self._maps]
        image = self._assemble(colours, palette.dtype, (self.layout.bands,))
        axis = self.layout.channel_axis
        return image[..., 0] if axis is None else da.moveaxis(image, -1, axis)

    def overlay(self, longest_side: int | None = None) -> np.ndarray:
        """A preview with the boundaries drawn; of a volume, its middle slice."""
        grid, (depth, *shape) = self._scene.grid, self.layout.volume_shape
        stride = math.ceil(max(shape) / (longest_side or defaults.PREVIEW_SIDE))
        parts = [
            _task(_thumbnail, self._scene.window(box), pieces, labels, box, _opaque(grid), stride)
            for box, pieces, labels in zip(grid.boxes(), self._pieces, self._maps, strict=True)
            if box[0, 0] <= depth // 2 < box[0, 1]
        ]
        columns = grid.counts[2]
        image, labels = (
            np.vstack([np.hstack(tiles[at : at + columns]) for at in range(0, len(tiles), columns)])
            for tiles in zip(*_compute(*parts), strict=True)
        )
        return draw_boundaries(image[..., ::-1] if self.layout.color == "bgr" else image, labels)

    def _assemble(self, lookups: list[Any], dtype: np.dtype, bands: tuple[int, ...]) -> Any:
        chunks = self._scene.grid.chunks
        blocks = np.empty(len(lookups), object)
        for tile, shape in enumerate(itertools.product(*chunks)):
            block = _task(_look_up, self._pieces[tile], lookups[tile], (*shape, *bands))
            blocks[tile] = da.from_delayed(block, (*shape, *bands), dtype)
        return da.block(blocks.reshape(*map(len, chunks), *[1] * len(bands)).tolist())

    def _repr_png_(self) -> bytes:
        return encode_png(self.overlay(1024))

    def __repr__(self) -> str:
        return f"TiledSegmentation({len(self._pieces)} tiles, shape {self.layout.shape})"


def segment_tiles(
    image: Any, mask: Any, options: SegmentOptions, ruler: Ruler
) -> TiledSegmentation:
    """Build the graph. `image` and `mask` may be anything with a shape that can be sliced."""
    layout = read_layout(tuple(image.shape), image.dtype, options)
    mask = mask if mask is None or hasattr(mask, "shape") else np.asarray(mask)
    if mask is not None and tuple(mask.shape) != layout.shape:
        raise DataError(
            f"the mask has shape {tuple(mask.shape)}, but the image's is {layout.shape}"
        )
    grid = Grid(layout, options.tile_size or _default_size(layout))
    if math.prod(grid.counts) > _MOST_TILES:
        raise DataError(
            f"{math.prod(grid.counts):,} tiles are past the limit of {_MOST_TILES:,}: "
            f"raise tile_size"
        )
    halo = filter_halo(grid, options) + min(link_halo(options), max(layout.shape)) + 1
    # Tiles run side by side, so each has one thread. A stage is not sent, only its options.
    fields = {name: getattr(options, name) for name in SegmentOptions.__struct_fields__}
    settings = _opaque(msgspec.structs.replace(SegmentOptions(**fields), threads=1))
    scene, shared = _Scene(image, mask, grid), _opaque(grid)

    samples = [
        _task(_sample, scene.window(grid.grown(box, 0, [0, 0, 1])), box, shared)
        for box in grid.boxes()
    ]
    survey = _task(make_survey, samples, _opaque(layout), settings)
    tiles = [
        _task(_split, scene.window(wide), wide, box, shared, survey, settings)
        for box in grid.boxes()
        for wide in [grid.grown(box, halo, halo)]
    ]
    pieces, summaries = [tile[0] for tile in tiles], [tile[1] for tile in tiles]
    numbering = _task(join_tiles, summaries, shared, settings)
    return TiledSegmentation(
        layout,
        _scene=scene,
        _survey=survey,
        _pieces=pieces,
        _summaries=summaries,
        _numbering=numbering,
        _ruler=ruler,
    )


def _default_size(layout: Layout) -> int:
    """A side that gives a tile about the same memory for any number of bands."""
    side = defaults.VOLUME_TILE_SIZE if layout.volume_shape[0] > 1 else defaults.TILE_SIZE
    return int(side * min(1, 9 / (layout.bands + 5)) ** (1 / len(layout.shape)))


def _sample(window: Any, box: np.ndarray, grid: Grid) -> Sample:
    return take_sample(_read(window, grid), grid.layout, tuple(box[:, 0].tolist()))


def _split(window: Any, *arguments: Any) -> Any:
    return split_tile(_read(window, arguments[2]), *arguments)


def _tile_map(numbering: Numbering, tile: int) -> np.ndarray:
    return numbering.labels[tile]


def _look_up(pieces: Packed, values: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    return values.take(pieces.unpack(), axis=0).reshape(shape)


def _measure_tile(
    window: Any, pieces: Packed, labels: np.ndarray, box: np.ndarray, grid: Grid, survey: Survey
) -> tuple[np.ndarray, Measures]:
    present, compact = np.unique(labels, return_inverse=True)
    own = compact.astype(np.int32).take(pieces.unpack())
    return present, measure(
        own, len(present) - 1, _read(window, grid).data, survey.encoding.black, box[:, 0]
    )


def _thumbnail(
    window: Any, pieces: Packed, labels: np.ndarray, box: np.ndarray, grid: Grid, stride: int
) -> tuple[np.ndarray, np.ndarray]:
    middle = grid.layout.volume_shape[0] // 2 - box[0, 0]
    key = (middle, *(slice(-start % stride, None, stride) for start in box[1:, 0]))
    return _read(window, grid).data[key][..., :3].copy(), labels[pieces.unpack()[key]]
