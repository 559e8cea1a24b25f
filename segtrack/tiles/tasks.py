"""Dask tasks on a scene's tiles."""

import math
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from segtrack import scheduling, stopping
from segtrack.errors import DataError, import_extra
from segtrack.segmentation.pixels import Layout, read_pixels
from segtrack.tiles.tiling import Tiling

import_extra("dask.array", "tiles", "working in tiles")

import dask  # noqa: E402
import dask.array as da  # noqa: E402

_MOST_TILES = 200_000


def task(function: Callable[..., Any], *arguments: Any) -> Any:
    return dask.delayed(function, pure=False)(*arguments)


def opaque(value: Any) -> Any:
    """One node for a value that many tasks share, which Dask must not take apart."""
    return dask.delayed(value, traverse=False)


def compute(*tasks: Any) -> Any:
    return dask.compute(*tasks, scheduler=scheduling.scheduler())


def persist(tasks: list[Any], tile_task: str, tiles: int) -> Any:
    """Compute and keep the results where they were made. Tasks of that name count as progress."""
    advance = scheduling.tile_listener.get()

    def after_each(name: str) -> None:
        stopping.check()
        if advance and name.startswith(tile_task):
            advance(tiles)

    # Dask's hooks are start, start_state, pretask, posttask and finish.
    hooks = (None, None, None, lambda key, *_: after_each(str(key)), None)
    return dask.persist(*tasks, scheduler=scheduling.scheduler(), callbacks=[hooks])


@dataclass(frozen=True)
class Scene:
    """An image and its mask, which are anything with a shape that can be sliced."""

    image: Any
    mask: Any
    tiling: Tiling

    @classmethod
    def open(cls, image: Any, mask: Any, tiling: Tiling) -> "Scene":
        """Refuses a mask that does not fit, and too many tiles."""
        shape, tiles = tiling.layout.shape, math.prod(tiling.counts)
        mask = mask if mask is None or hasattr(mask, "shape") else np.asarray(mask)
        if mask is not None and tuple(mask.shape) != shape:
            raise DataError(f"the mask has shape {tuple(mask.shape)}, but the image's is {shape}")
        if tiles > _MOST_TILES:
            raise DataError(
                f"{tiles:,} tiles are past the limit of {_MOST_TILES:,}: raise tile_size"
            )
        return cls(image, mask, tiling)

    def on_pixels(self, function: Callable[..., Any], box: np.ndarray, *arguments: Any) -> Any:
        """A task, named after the function, that calls it with a box's `Pixels` and `arguments`."""
        keys = self.tiling.key(box), self.tiling.key(box, with_bands=False)
        parts: list[Any] = []
        for array, node, key in zip((self.image, self.mask), self._nodes, keys, strict=True):
            if array is None or isinstance(array, da.Array):
                parts.append([None if array is None else array[key], None])
            elif isinstance(array, np.ndarray):
                parts.append([opaque(array[key]), None])
            else:  # it is read inside the task that needs it, and not kept
                parts.append([node, opaque(key)])
        call, name = dask.delayed(_read_and_call), f"{function.__name__}-{uuid.uuid4()}"
        return call(function, parts, self._layout, *arguments, dask_key_name=name)

    @cached_property
    def _nodes(self) -> list[Any]:
        """One node for each array, so that a worker opens its file once."""
        return [opaque(array) for array in (self.image, self.mask)]

    @cached_property
    def _layout(self) -> Any:
        return opaque(self.tiling.layout)

    def assemble(self, tiles: list[Any], dtype: Any, bands: tuple[int, ...] = ()) -> Any:
        """A Dask array from a task for each tile, which gives (depth, height, width, *bands)."""
        tiling, blocks = self.tiling, np.empty(len(tiles), object)
        for number, (tile, box) in enumerate(zip(tiles, tiling.boxes(), strict=True)):
            shape = (*np.diff(box)[-len(tiling.layout.shape) :, 0].tolist(), *bands)
            blocks[number] = da.from_delayed(task(np.reshape, tile, shape), shape, dtype)
        counts = tiling.counts[-len(tiling.layout.shape) :]
        return da.block(blocks.reshape(*counts, *[1] * len(bands)).tolist())


def _read_and_call(
    function: Callable[..., Any], parts: list[Any], layout: Layout, *arguments: Any
) -> Any:
    """`parts` has, for the image and the mask, an array and the key to read from it, if any."""
    image, mask = (array if key is None else array[key] for array, key in parts)
    pixels = read_pixels(np.asanyarray(image), mask, layout)
    return function(pixels, *arguments)
