"""Merge touching regions, cheapest pair first, until none touch."""

import numpy as np

from segtrack.core import graph
from segtrack.core.graph import Graph
from segtrack.core.jit import compiled, inlined
from segtrack.core.linking import find_root
from segtrack.core.merge_cost import (
    INPUTS,
    PERIMETER_COLUMNS,
    TRAITS,
    Judge,
    describe_region,
    merge_cost,
    sum_perimeters,
)

# A region's far borders are priced again only once it has grown by this factor, or when they
# come to the front. Otherwise a ground with N neighbours would cost N squared.
REPRICE_GROWTH = 1.15
_NEVER = np.int64(2**62)
_COST_STEPS = 2**20


@inlined
def _set_key(tree: np.ndarray, border: int, key: int) -> None:
    """Update a tournament tree, whose node 1 is the least key of all."""
    node = np.uint64(len(tree) // 2 + border)
    tree[node] = key
    while node > 1:
        key = min(key, tree[node ^ np.uint64(1)])
        node >>= np.uint64(1)
        tree[node] = key


@inlined
def _find_border(
    pairs: np.ndarray, first: np.ndarray, following: np.ndarray, a: int, b: int
) -> int:
    """Walk region `a`'s list of border ends for one that faces `b`, dropping dead ends."""
    end, previous = first[a], -1
    while end >= 0:
        facing = pairs[end >> 1, 1 - (end & 1)]
        if facing == b:
            return end >> 1
        if facing != 0:
            previous = end
        elif previous < 0:
            first[a] = following[end]
        else:
            following[previous] = following[end]
        end = following[end]
    return -1


@compiled
def merge_regions(regions: Graph, judge: Judge, growth: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the merges in order, as (kept, absorbed) labels, and their log-odds.

    This uses up `regions`. With a `growth` of 1 in place of REPRICE_GROWTH, the order is exact.
    """
    moments, histograms, pairs, borders = regions
    count = len(moments)
    perimeters = np.zeros((count, len(PERIMETER_COLUMNS)))
    priced_area = np.empty(count)
    traits = np.zeros((count, TRAITS), np.float32)
    inputs = np.empty(INPUTS, np.float32)
    sum_perimeters(regions, perimeters)
    for label in range(count):
        describe_region(regions, perimeters, label, judge, traits)
        priced_area[label] = moments[label, graph.AREA]

    # Each region has a linked list of its border ends; end 2 * i + side belongs to pairs[i, side].
    first = np.full(count, -1, np.int32)
    following = np.empty(2 * len(pairs), np.int32)
    for end in range(2 * len(pairs)):
        label = pairs[end >> 1, end & 1]
        following[end], first[label] = first[label], end
    leaves = 1
    while leaves < len(pairs):
        leaves *= 2
    tree = np.full(2 * leaves, _NEVER, np.int64)
    changed_at = np.full(count, 0, np.int32)
    priced_at = np.full(len(pairs), 0, np.int32)
    stale = np.empty(len(pairs), np.int32)
    for border in range(len(pairs)):
        stale[border] = border
    waiting = len(pairs)

    merges = np.empty((count, 2), np.int32)
    costs = np.empty(count, np.float32)
    done = 0
    while True:
        for border in stale[:waiting]:
            cost = merge_cost(regions, np.uint64(border), traits, judge, inputs)
            cost = min(cost, 500.0) if cost > -500 else -500.0
            _set_key(tree, border, (int(cost * _COST_STEPS) << 32) + border)
            priced_at[border] = done
        if tree[1] == _NEVER:
            return merges[:done], costs[:done]
        cheapest = tree[1] & (2**32 - 1)
        kept, gone = pairs[cheapest, 0], pairs[cheapest, 1]
        if priced_at[cheapest] < max(changed_at[kept], changed_at[gone]):
            stale[0], waiting = cheapest, 1
            continue
        if moments[kept, graph.AREA] < moments[gone, graph.AREA]:
            kept, gone = gone, kept
        merges[done, 0], merges[done, 1] = kept, gone
        costs[done] = (tree[1] >> 32) / _COST_STEPS
        done += 1

        for column in range(moments.shape[1]):
            moments[kept, column] += moments[gone, column]
        for column in range(histograms.shape[1]):
            histograms[kept, column] += histograms[gone, column]
        for place, column in enumerate(PERIMETER_COLUMNS):
            perimeters[kept, place] += perimeters[gone, place] - 2 * borders[cheapest, column]
        describe_region(regions, perimeters, kept, judge, traits)
        changed_at[kept] = done
        pairs[cheapest, 0] = pairs[cheapest, 1] = 0
        _set_key(tree, cheapest, _NEVER)

        waiting, end = 0, first[gone]
        while end >= 0:
            border, side, after = end >> 1, end & 1, following[end]
            other = pairs[border, 1 - side]
            if other != 0:
                a, b = (
                    (other, kept) if perimeters[other, 0] < perimeters[kept, 0] else (kept, other)
                )
                twin = _find_border(pairs, first, following, a, b)
                if twin < 0:
                    pairs[border, side] = kept
                    following[end], first[kept] = first[kept], end
                else:
                    sign = np.float32(1 if pairs[twin, side] == kept else -1)
                    for column in range(graph.BORDER_COLUMNS):
                        factor = sign if graph.FLUX <= column < graph.SLOPE else np.float32(1)
                        borders[twin, column] += factor * borders[border, column]
                    pairs[border, 0] = pairs[border, 1] = 0
                    _set_key(tree, border, _NEVER)
                stale[waiting] = border if twin < 0 else twin
                waiting += 1
            end = after

        if moments[kept, graph.AREA] > growth * priced_area[kept]:
            priced_area[kept] = moments[kept, graph.AREA]
            _find_border(pairs, first, following, kept, -1)
            waiting, end = 0, first[kept]
            while end >= 0:
                stale[waiting] = end >> 1
                waiting, end = waiting + 1, following[end]


@compiled
def find_basins(pairs: np.ndarray, heights: np.ndarray, prominences: np.ndarray) -> np.ndarray:
    """Return each region's peak, given `pairs` from the highest pass down.

    A peak that rises less than its entry in `prominences` above the pass to a higher one joins it.
    """
    peaks = np.empty(len(heights), np.int32)
    for label in range(len(peaks)):
        peaks[label] = label
    for border in range(len(pairs)):
        a, b = pairs[border, 0], pairs[border, 1]
        high, low = find_root(peaks, a), find_root(peaks, b)
        if heights[high] < heights[low]:
            high, low = low, high
        if heights[low] - min(heights[a], heights[b]) < prominences[low]:
            peaks[low] = high
    for label in range(len(peaks)):
        peaks[label] = find_root(peaks, label)
    return peaks


@compiled
def avoid_regions(merges: np.ndarray, barred: np.ndarray) -> np.ndarray:
    """Which merges involve no `barred` region, nor any that would have joined one before."""
    allowed = np.empty(len(merges), np.bool_)
    for index in range(len(merges)):
        kept, gone = merges[index, 0], merges[index, 1]
        barred[kept] |= barred[gone]
        allowed[index] = not barred[kept]
    return allowed


@compiled
def relabel(labels: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """`groups[labels]`, without NumPy's 64-bit copy of the labels."""
    flat, result = labels.reshape(-1), np.empty(labels.size, np.int32)
    for pixel in range(len(flat)):
        result[pixel] = groups[np.uint32(flat[pixel])]
    return result.reshape(labels.shape)


@compiled
def group_regions(merges: np.ndarray, count: int) -> np.ndarray:
    """Map labels 0..count to what they become after `merges`, numbered by their lowest label."""
    roots = np.empty(count + 1, np.int32)
    for label in range(count + 1):
        roots[label] = label
    for index in range(len(merges) - 1, -1, -1):
        roots[merges[index, 1]] = roots[merges[index, 0]]
    numbers = np.full(count + 1, 0, np.int32)
    used = 0
    for label in range(1, count + 1):
        if numbers[roots[label]] == 0:
            used += 1
            numbers[roots[label]] = used
        roots[label] = numbers[roots[label]]
    return roots
