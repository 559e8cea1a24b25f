"""Joining neighbouring parts of a scene across their seams: one step of a tree.

A part is a tile, or the result of an earlier step. A step merges as if its parts were the whole
scene. Near its outer edges that may be wrong, since what lies beyond is unknown, so there it hands
on the pieces as they came. The regions that are clear of those edges are finished, and leave the
tree. So what a step is given grows with the length of its edges, and not with its area.
"""

from collections.abc import Sequence

import numpy as np

from segtrack.core import graph
from segtrack.options.images import SegmentOptions
from segtrack.segmentation.hierarchy import Hierarchy, build_hierarchy, make_criterion
from segtrack.segmentation.statistics import ImageStatistics
from segtrack.segmentation.superpixels import count_for
from segtrack.segmentation.weights import load_model
from segtrack.tiles.joining import connect
from segtrack.tiles.numbering import NO_REGION, NOTHING, Fates, Names
from segtrack.tiles.pieces import Faces, Summary, TileJob

# How near to an outer edge a piece's centre may be and still be merged, in pixels of the finest
# axis. It is several times as wide as most of the pieces that a tile leaves.
_MARGIN, _VOLUME_MARGIN = 192, 24


def join_parts(
    parts: Sequence[Summary], job: TileJob, statistics: ImageStatistics
) -> tuple[Summary, Fates]:
    """The joined part, and what has become of each piece of the given ones."""
    whole, labels = _joined(parts, job)
    is_cut = np.zeros(len(whole.firsts) + 1, bool)
    for face in (*whole.heads.values(), *whole.tails.values()):
        is_cut[face] = True
    groups: np.ndarray
    if whole.regions is None:
        groups, is_open, strengths = (
            np.arange(len(is_cut)),
            is_cut,
            np.append(np.nan, whole.strengths),
        )
    else:
        groups, is_open, strengths = _merge(whole, whole.regions, is_cut, job, statistics)

    # The groups that go on are numbered first, and the finished ones after them.
    is_open[0] = True
    numbers = np.empty(len(is_open), np.int32)
    numbers[np.argsort(~is_open, kind="stable")] = np.arange(len(is_open))
    groups, rows = numbers[groups], int(is_open.sum())
    names = _pooled(groups, Names(np.append(NO_REGION, whole.firsts), strengths), len(is_open))

    kept = np.where(groups < rows, groups, 0)
    summary = Summary(
        whole.box,
        names.firsts[1:rows],
        names.strengths[1:rows],
        _renumbered(whole.heads, kept),
        _renumbered(whole.tails, kept),
        whole.regions and graph.pool([whole.regions], [kept], rows),
        whole.finished + len(is_open) - rows,
    )
    finished = Names(names.firsts[rows:], names.strengths[rows:])
    return summary, Fates([groups[own] for own in labels], finished)


def _joined(parts: Sequence[Summary], job: TileJob) -> tuple[Summary, list[np.ndarray]]:
    """With the pieces that a seam cuts made one; and each part's pieces' new labels, from 0.

    They are numbered by their first pixels, as the plain regions of an image in memory are.
    """
    tails = {place: number for number, part in enumerate(parts) for place in part.tails}
    links, inner = [], set()
    for number, part in enumerate(parts):
        for (tile, axis), head in part.heads.items():
            if (facing := (job.tiling.before(tile, axis), axis)) in tails:
                pairs = np.stack([head, parts[tails[facing]].tails[facing]])[:, head > 0]
                links.append((number, tails[facing], pairs[:, np.diff(pairs, prepend=0).any(0)]))
                inner |= {(tile, axis, "head"), (*facing, "tail")}
    groups, count = connect([len(part.firsts) for part in parts], links)

    each = (map(np.append, NOTHING, (part.firsts, part.strengths)) for part in parts)
    pieces = Names(*map(np.concatenate, zip(*each, strict=True)))
    firsts, strengths = _pooled(np.concatenate(groups), pieces, count)
    order = np.argsort(firsts)
    numbers = np.argsort(order).astype(np.int32)
    labels = [numbers[own] for own in groups]

    outer: dict[str, Faces] = {"head": {}, "tail": {}}
    for own, part in zip(labels, parts, strict=True):
        for side, faces in (("head", part.heads), ("tail", part.tails)):
            outer[side] |= {at: own[face] for at, face in faces.items() if (*at, side) not in inner}
    boxes, graphs = (
        np.array([part.box for part in parts]),
        [one.regions for one in parts if one.regions],
    )
    whole = Summary(
        np.column_stack([boxes[..., 0].min(0), boxes[..., 1].max(0)]),
        firsts[order[1:]],
        strengths[order[1:]],
        outer["head"],
        outer["tail"],
        graph.pool(graphs, labels, count) if graphs else None,
        sum(part.finished for part in parts),
    )
    return whole, labels


def _pooled(groups: np.ndarray, pieces: Names, count: int) -> Names:
    """A group has the earliest first pixel of its pieces, and the least of their strengths."""
    names = Names(np.full(count, np.iinfo(np.int64).max), np.full(count, np.nan))
    np.minimum.at(names.firsts, groups, pieces.firsts)
    np.fmin.at(names.strengths, groups, pieces.strengths)
    return names


def _renumbered(faces: Faces, labels: np.ndarray) -> Faces:
    return {place: labels[face] for place, face in faces.items()}


def _merge(
    whole: Summary,
    regions: graph.RegionGraph,
    is_cut: np.ndarray,
    job: TileJob,
    statistics: ImageStatistics,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each piece's group, from piece 0; whether each group is open; and each piece's strength."""
    (tiling, options), has_edges = job, bool(whole.heads or whole.tails)
    criterion = make_criterion(tiling.layout, statistics.scale, load_model(), options.size)
    tree = build_hierarchy(regions.copy(), criterion)
    steps = _steps(tree, whole, regions, options)
    merged, pairs = tree.groups(steps), regions.pairs[regions.pairs[:, 0] > 0]
    is_near = _are_near(whole, regions, job)

    # A region is open if it reaches an outer edge, or holds or touches a piece that is near one.
    is_open = np.full(merged.max() + 1, has_edges and options.regions is not None)
    is_open[merged[is_cut | is_near]] = True
    is_open[merged[pairs[is_near[pairs].any(1)]]] = True
    is_open[0] = False

    # An open region will not meet its finished neighbours again, so it notes their levels now.
    strengths, later = np.append(np.nan, whole.strengths), tree.merges[steps:]
    is_last = ~is_open[merged[later]].all(1)
    for side in later[is_last].T:
        np.fmin.at(strengths, side, tree.levels[steps:][is_last])
    if not options.size:
        strengths = np.where(is_open[merged], strengths, np.fmin(strengths, 1))

    # Of an open region, only those pieces are merged that are not near an edge.
    is_merged = (merged[pairs[:, 0]] == merged[pairs[:, 1]]) & ~is_near[pairs].any(1)
    (groups,), count = connect([len(merged) - 1], [(0, 0, pairs[is_merged].T)])
    group_is_open = np.zeros(count, bool)
    group_is_open[groups] = is_open[merged]
    return groups, group_is_open, strengths


def _steps(
    tree: Hierarchy, whole: Summary, regions: graph.RegionGraph, options: SegmentOptions
) -> int:
    """With `size`, the regions that are finished count toward those that the part should have."""
    if not options.size:
        return tree.steps_for(options)
    pixels = tree.pixels + regions.moments[0, graph.AREA]
    return tree.steps_to(None, count_for(pixels, options.size) - whole.finished)


def _are_near(whole: Summary, regions: graph.RegionGraph, job: TileJob) -> np.ndarray:
    """Whether each piece's centre is near an edge past which the scene goes on."""
    layout, moments = job.tiling.layout, regions.moments
    areas = moments[:, [graph.AREA]]
    centres = moments[:, graph.POSITIONS : graph.POSITIONS + 3] / areas.clip(1)
    starts, stops = whole.box.T
    margin = _VOLUME_MARGIN if layout.is_volume else _MARGIN
    is_early = (starts > 0) & (centres < starts * layout.stretch + margin)
    is_late = (stops < layout.volume_shape) & (centres > stops * layout.stretch - margin)
    is_near = (is_early | is_late).any(1)
    is_near[0] = False
    return is_near
