"""Joining the tiles' pieces across their seams, and merging the scene as a whole."""

import numpy as np

from segtrack.core import graph
from segtrack.segmentation.hierarchy import build_hierarchy, make_criterion
from segtrack.segmentation.statistics import ImageStatistics
from segtrack.segmentation.weights import load_model
from segtrack.tiles.joining import Numbering, join_pieces
from segtrack.tiles.pieces import Summary, TileJob


def join_tiles(summaries: list[Summary], job: TileJob, statistics: ImageStatistics) -> Numbering:
    """Number the regions by their first pixel, as those of an image in memory are."""
    tiling, options = job

    def match(tile: int, before: int, axis: int) -> np.ndarray:
        head = summaries[tile].heads[axis]
        pairs = np.stack([head, summaries[before].tails[axis]])[:, head > 0]
        return pairs[:, np.diff(pairs, prepend=0).any(0)]

    groups, count = join_pieces(tiling, [len(summary.firsts) for summary in summaries], match)
    firsts = np.append(-1, np.full(count - 1, np.iinfo(np.int64).max))
    for own, summary in zip(groups, summaries, strict=True):
        np.minimum.at(firsts, own[1:], summary.firsts)
    labels = np.argsort(np.argsort(firsts)).astype(np.int32)
    per_tile = [labels[own] for own in groups]
    if options.merge == 0:
        return Numbering(per_tile, np.full(count - 1, np.nan))

    parts = [summary.regions for summary in summaries if summary.regions is not None]
    regions = graph.pool(parts, per_tile, count)
    criterion = make_criterion(tiling.layout, statistics.scale, load_model(), options.size)
    tree = build_hierarchy(regions, criterion)
    steps = tree.steps_for(options)
    merged = tree.groups(steps)
    return Numbering([merged[tile] for tile in per_tile], tree.strengths(steps))
