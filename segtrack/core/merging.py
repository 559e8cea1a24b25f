"""Agglomerative clustering of a region adjacency graph: merge the cheapest edge until none is left.

The cost is learned, as in Nunez-Iglesias, Kennedy, Parag, Shi and Chklovskii, "Machine learning of
hierarchical clustering to segment 2D and 3D images" (2013).
"""

from typing import NamedTuple

import numpy as np

from segtrack.core import edge_queue, graph, region_features
from segtrack.core.graph import RegionGraph
from segtrack.core.jit import compiled, inlined
from segtrack.core.merge_cost import MergeCriterion, describe_regions, edge_cost
from segtrack.core.merge_model import SCRATCH

# A region's other edges get new costs only once it has grown by this factor, or when they come to
# the front of the queue. Otherwise a ground with N neighbours would take N squared steps.
REFRESH_GROWTH = 1.15
_NONE = -1
_DEAD = 0  # in place of both labels of an edge that is gone


class _Adjacency(NamedTuple):
    """A linked list of each region's half-edges. Half-edge 2e + s is side s of edge e."""

    pairs: np.ndarray  # the graph's own, which is kept up to date
    first: np.ndarray  # (regions + 1,) int32: the head of each region's list, or _NONE
    following: np.ndarray  # (2 * edges,) int32: the next in the same list, or _NONE


@compiled
def merge_regions(
    regions: RegionGraph, criterion: MergeCriterion, growth: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return the merges in order, (steps, 2) labels of the kept and the absorbed, and their costs.

    This uses up `regions`. With a `growth` of 1 in place of REFRESH_GROWTH, the order is exact.
    """
    moments, _, pairs, _ = regions
    count, edges = len(moments), len(pairs)
    outlines, features = describe_regions(regions, criterion.extent)
    lists = _Adjacency(pairs, np.full(count, _NONE, np.int32), np.empty(2 * edges, np.int32))
    stale, waiting = np.empty(edges, np.int32), 0  # the first `waiting` need a new cost
    for edge in range(edges):
        if pairs[edge, 0] != _DEAD:
            _attach(lists, 2 * edge, pairs[edge, 0])
            _attach(lists, 2 * edge + 1, pairs[edge, 1])
            stale[waiting], waiting = edge, waiting + 1
    queue = np.full(edge_queue.size_for(edges), edge_queue.ABSENT, np.int64)
    scratch = np.zeros(SCRATCH, np.float32)

    # A cost is out of date if one of its regions changed at a later step than it was worked out.
    changed_at, costed_at = np.full(count, 0, np.int32), np.full(edges, 0, np.int32)
    refreshed_area = np.empty(count)
    for label in range(count):
        refreshed_area[label] = moments[label, graph.AREA]

    merges, costs, step = np.empty((count, 2), np.int32), np.empty(count, np.float32), 0
    while True:
        for edge in stale[:waiting]:
            cost = edge_cost(regions, features, np.uint64(edge), criterion, scratch)
            edge_queue.put(queue, edge, cost)
            costed_at[edge] = step
        if edge_queue.is_empty(queue):
            return merges[:step], costs[:step]
        cheapest, least_cost = edge_queue.cheapest(queue)
        kept, gone = pairs[cheapest, 0], pairs[cheapest, 1]
        if costed_at[cheapest] < max(changed_at[kept], changed_at[gone]):
            stale[0], waiting = cheapest, 1
            continue

        if moments[kept, graph.AREA] < moments[gone, graph.AREA]:
            kept, gone = gone, kept
        merges[step, 0], merges[step, 1], costs[step] = kept, gone, least_cost
        step += 1
        changed_at[kept] = step
        _add_region(regions, outlines, cheapest, kept, gone)
        region_features.describe_region(regions, outlines, kept, criterion.extent, features)
        _drop(lists, queue, cheapest)
        waiting = _move_edges(regions, lists, outlines, queue, kept, gone, stale)
        if moments[kept, graph.AREA] > growth * refreshed_area[kept]:
            refreshed_area[kept] = moments[kept, graph.AREA]
            waiting = _list_edges(lists, kept, stale)


@inlined
def _add_region(
    regions: RegionGraph, outlines: np.ndarray, edge: int, kept: int, gone: int
) -> None:
    """Add one region's sums to another's. The edge between them is no longer on an outline."""
    moments, histograms, _, edges = regions
    for column in range(moments.shape[1]):
        moments[kept, column] += moments[gone, column]
    for column in range(histograms.shape[1]):
        histograms[kept, column] += histograms[gone, column]
    for column, source in enumerate(region_features.OUTLINE_SOURCES):
        outlines[kept, column] += outlines[gone, column] - 2 * edges[edge, source]


@inlined
def _move_edges(
    regions: RegionGraph,
    lists: _Adjacency,
    outlines: np.ndarray,
    queue: np.ndarray,
    kept: int,
    gone: int,
    changed: np.ndarray,
) -> int:
    """Hand the edges of `gone` to `kept`. List those that changed, and return how many."""
    pairs, length = lists.pairs, region_features.LENGTH_SUM
    count, half = 0, lists.first[gone]
    while half != _NONE:
        edge, side, after = half >> 1, half & 1, lists.following[half]
        other = pairs[edge, 1 - side]
        if other != _DEAD:
            # The region with the shorter outline is likely to have the shorter list.
            is_shorter = outlines[other, length] < outlines[kept, length]
            walked, sought = (other, kept) if is_shorter else (kept, other)
            parallel = _find_edge(lists, walked, sought)
            if parallel == _NONE:
                _attach(lists, half, kept)
            else:
                graph.add_edge(regions.edges, parallel, edge, pairs[parallel, side] != kept)
                _drop(lists, queue, edge)
            changed[count] = edge if parallel == _NONE else parallel
            count += 1
        half = after
    return count


@inlined
def _attach(lists: _Adjacency, half: int, label: int) -> None:
    lists.pairs[half >> 1, half & 1] = label
    lists.following[half], lists.first[label] = lists.first[label], half


@inlined
def _drop(lists: _Adjacency, queue: np.ndarray, edge: int) -> None:
    """Its halves stay in their lists until `_find_edge` next walks past them."""
    lists.pairs[edge, 0] = lists.pairs[edge, 1] = _DEAD
    edge_queue.remove(queue, edge)


@inlined
def _find_edge(lists: _Adjacency, label: int, neighbour: int) -> int:
    """The edge from `label` to `neighbour`, or _NONE. Dead half-edges on the way are unlinked."""
    half, previous = lists.first[label], _NONE
    while half != _NONE:
        facing = lists.pairs[half >> 1, 1 - (half & 1)]
        if facing == neighbour:
            return half >> 1
        if facing != _DEAD:
            previous = half
        elif previous == _NONE:
            lists.first[label] = lists.following[half]
        else:
            lists.following[previous] = lists.following[half]
        half = lists.following[half]
    return _NONE


@inlined
def _list_edges(lists: _Adjacency, label: int, edges: np.ndarray) -> int:
    """List all of a region's edges, and return how many there are."""
    _find_edge(lists, label, _NONE)  # no edge matches, so this unlinks all the dead
    count, half = 0, lists.first[label]
    while half != _NONE:
        edges[count] = half >> 1
        count, half = count + 1, lists.following[half]
    return count
