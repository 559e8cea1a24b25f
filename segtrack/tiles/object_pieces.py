"""Detecting in one tile, and joining the tiles' objects. A small image is a single tile."""

from typing import NamedTuple

import numpy as np

from segtrack.objects.finding import Plan, find_objects
from segtrack.objects.selection import Candidates, rule_out, touch_the_mask
from segtrack.segmentation.pixels import Pixels
from segtrack.segmentation.table import Measures, measure
from segtrack.tiles.joining import connect
from segtrack.tiles.tiling import Tiling, slices

_MASK_GAP = 1.5  # working pixels: an outline along the mask may stop so far short of it


class TileObjects(NamedTuple):
    """All that leaves a tile."""

    candidates: Candidates  # its pieces, measured within the tile
    # Per axis, its pieces in the two layers that meet at the seam before it, and at the one after.
    heads: list[np.ndarray]
    tails: list[np.ndarray]


def window_for(box: np.ndarray, tiling: Tiling, plan: Plan) -> np.ndarray:
    """The pixels that a tile looks at. They start on a whole block, as the image itself does."""
    wide = tiling.grown(box, plan.grid.halo, plan.grid.halo)
    return tiling.grown(wide, wide[:, 0] % plan.grid.blocks, 0)


def detect_in_tile(
    pixels: Pixels, box: np.ndarray, tiling: Tiling, plan: Plan
) -> tuple[np.ndarray, TileObjects]:
    """Find the pieces in `box`, given the pixels of `window_for(box)`."""
    corner = window_for(box, tiling, plan)[:, :1]
    labels, scores = find_objects(pixels, plan)
    inner = slices(box - corner)
    rule_out(scores, labels[inner], plan.excluded, box[:, 0])
    measures = measure(labels[inner], len(scores), pixels.data[inner], plan.black, box[:, 0])
    gaps = np.ceil(_MASK_GAP / plan.grid.zooms).astype(int)
    is_cut = touch_the_mask(labels, len(scores), pixels.valid, gaps)

    def seams(side: int, is_seam: np.ndarray) -> list[np.ndarray]:
        faces = [np.zeros(0, np.int32)] * 3
        for axis in np.flatnonzero(is_seam):
            face = box - corner
            face[axis] = face[axis, side] - 1, face[axis, side] + 1
            faces[axis] = labels[slices(face)].flatten()
        return faces

    heads, tails = seams(0, box[:, 0] > 0), seams(1, box[:, 1] < tiling.layout.volume_shape)
    return labels[inner], TileObjects(Candidates(measures, scores, is_cut), heads, tails)


def join_objects(
    summaries: list[TileObjects], tiling: Tiling
) -> tuple[list[np.ndarray], Candidates]:
    """For each tile, the object that each of its pieces belongs to; and all the objects."""
    pieces = [summary.candidates for summary in summaries]
    if len(pieces) == 1:
        return [np.arange(len(pieces[0].scores) + 1, dtype=np.int32)], pieces[0]

    links = [
        (tile, before, _same_objects(summaries[tile].heads[axis], summaries[before].tails[axis]))
        for tile, place in enumerate(np.ndindex(tiling.counts))
        for axis in np.flatnonzero(place).tolist()
        for before in [tiling.before(tile, axis)]
    ]
    groups, count = connect([len(tile.scores) for tile in pieces], links)
    measures = Measures.empty(count - 1, tiling.layout.bands)
    scores, is_cut = np.zeros(count), np.zeros(count, bool)
    for own, tile in zip(groups, pieces, strict=True):
        measures.add(own, tile.measures)
        np.add.at(scores, own[1:], tile.scores * tile.measures.pixels)
        is_cut[own[1:][tile.is_cut]] = True
    return groups, Candidates(measures, scores[1:] / measures.pixels.clip(1), is_cut[1:])


def _same_objects(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """(2, pairs). Two tiles can differ in a pixel at an outline, so most of a piece must agree."""
    both = np.stack([ours, theirs])
    pairs, shared = np.unique(both[:, both.all(0)], axis=1, return_counts=True)
    smaller = np.minimum(np.bincount(ours)[pairs[0]], np.bincount(theirs)[pairs[1]])
    return pairs[:, 2 * shared > smaller]
