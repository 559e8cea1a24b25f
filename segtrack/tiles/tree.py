"""The Dask tasks that join a scene's tiles as a tree, and number its regions."""

import itertools
import math
from typing import Any, NamedTuple

import numpy as np

from segtrack import defaults
from segtrack.tiles.numbering import NOTHING, START, name_pieces, number_row
from segtrack.tiles.seams import join_parts
from segtrack.tiles.tasks import opaque, task
from segtrack.tiles.tiling import Tiling

# The first steps join at least this many pixels along a side, so that most lie clear of the edges.
_FIRST_SIDE, _FIRST_VOLUME_SIDE = 2 * defaults.TILE_SIZE, 2 * defaults.VOLUME_TILE_SIZE


class Numbering(NamedTuple):
    """All are Dask tasks."""

    lookups: list[Any]  # per tile: the final label of each piece, from piece 0
    strengths: list[Any]  # in runs, per label from 1: a region's strength or NaN, or a score
    total: Any


class _Part(NamedTuple):
    summary: Any
    tile: int | None = None
    fates: Any = None
    parts: tuple["_Part", ...] = ()


def join_tiles(summaries: list[Any], tiling: Tiling, job: Any, statistics: Any) -> Numbering:
    """`job` and `statistics` are tasks too."""
    parts = {at: _Part(summaries[tile], tile) for tile, at in enumerate(np.ndindex(tiling.counts))}
    side = _FIRST_VOLUME_SIDE if tiling.layout.is_volume else _FIRST_SIDE
    parts = _step_up(parts, max(math.ceil(side / tiling.size), 2), job, statistics)
    while len(parts) > 1:
        parts = _step_up(parts, 2, job, statistics)
    names: dict[int, Any] = {}
    _step_down(parts[0, 0, 0], opaque(NOTHING), names)

    # Pixels are counted along the first axis, so a row has all the tiles at one place on it.
    _, rows, columns = tiling.counts
    length = rows * columns if tiling.layout.is_volume else columns
    register, lookups, strengths = opaque(START), list[Any](), []
    for start in range(0, len(names), length):
        row = task(number_row, [names[start + at] for at in range(length)], register)
        register, own = row[0], row[1]
        lookups += [own[at] for at in range(length)]
        strengths.append(row[2])
    return Numbering(lookups, strengths, register[2])


def _step_up(
    parts: dict[tuple[int, ...], _Part], across: int, job: Any, statistics: Any
) -> dict[tuple[int, ...], _Part]:
    def block_of(place: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(index // across for index in place)

    joined = {}
    for block, places in itertools.groupby(sorted(parts, key=block_of), block_of):
        own = tuple(parts[place] for place in places)
        step = task(join_parts, [part.summary for part in own], job, statistics)
        joined[block] = _Part(step[0], None, step[1], own)
    return joined


def _step_down(part: _Part, own: Any, names: dict[int, Any]) -> None:
    """Fill in `names`, by tile."""
    if part.tile is not None:
        names[part.tile] = own
        return
    each = task(name_pieces, part.fates, own)
    for number, child in enumerate(part.parts):
        _step_down(child, each[number], names)
