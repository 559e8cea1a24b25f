"""Joining the tiles' pieces across their seams, and merging the scene as a whole."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from segtrack.core import graph
from segtrack.segmentation.hierarchy import build_hierarchy, make_criterion
from segtrack.segmentation.statistics import ImageStatistics
from segtrack.segmentation.weights import load_model
from segtrack.tiles.pieces import Summary, TileJob


class Numbering(NamedTuple):
    labels: list[np.ndarray]  # per tile: the final label of each piece, from piece 0
    strengths: np.ndarray  # per region; NaN if no hierarchy was built


def join_tiles(summaries: list[Summary], job: TileJob, statistics: ImageStatistics) -> Numbering:
    """Number the regions by their first pixel, as those of an image in memory are."""
    tiling, options = job
    sizes = np.array([len(summary.firsts) for summary in summaries])
    offsets = np.cumsum(sizes) - sizes
    # Piece p of a tile is node offset + p, and node 0 is every tile's masked pixels.
    links = [np.zeros((2, 1), np.int64)]
    strides = np.cumprod([1, *tiling.counts[:0:-1]])[::-1]
    for tile, summary in enumerate(summaries):
        for axis, head in enumerate(summary.heads):
            if len(head):
                before = tile - strides[axis]
                pairs = np.stack([head, summaries[before].tails[axis]])[:, head > 0]
                pairs = pairs[:, np.diff(pairs, prepend=0).any(0)]
                links.append(pairs + offsets[[[tile], [before]]])
    nodes, ends = int(sizes.sum()) + 1, np.concatenate(links, axis=1)
    count, components = connected_components(
        coo_array((np.ones(ends.shape[1], bool), tuple(ends)), shape=(nodes, nodes)), directed=False
    )
    firsts = np.full(count, np.iinfo(np.int64).max)
    np.minimum.at(
        firsts, components, np.concatenate([[-1], *(summary.firsts for summary in summaries)])
    )
    labels = np.argsort(np.argsort(firsts)).astype(np.int32)[components]
    per_tile = [
        np.append(np.int32(0), labels[1 + start : 1 + start + size])
        for start, size in zip(offsets, sizes, strict=True)
    ]
    if options.merge == 0:
        return Numbering(per_tile, np.full(count - 1, np.nan))

    parts = [summary.regions for summary in summaries if summary.regions is not None]
    regions = graph.pool(parts, per_tile, count)
    criterion = make_criterion(tiling.layout, statistics.scale, load_model(), options.size)
    tree = build_hierarchy(regions, criterion)
    steps = tree.steps_for(options)
    groups = tree.groups(steps)
    return Numbering([groups[tile] for tile in per_tile], tree.strengths(steps))
