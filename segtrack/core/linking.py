"""Plain regions from modes: link close neighbours, then absorb what is too small.

Absorption is single linkage: links open in order of length, and one is taken if either side is
still below `min_size`. A small region has taken every link offered to it, so whether a link is
taken depends only on the pixels within `min_size` steps of it: not on scan order, threads or tiles.
"""

from typing import NamedTuple

import numpy as np

from segtrack.core.climb import FAR
from segtrack.core.jit import compiled, inlined
from segtrack.core.threads import map_threads, strips

# Links are sorted by rank: the leading bits of the float32 that is their squared length, counted
# from those of the link distance. Lengths within about 0.2% share a rank, and then go by position.
_JOINED, _ABSENT = 0, 2**13 - 1
_RANK_SHIFT = 15
_PIXELS_PER_TASK = 2**18
_CHUNK = 4096  # pixels whose temporaries stay in the first-level cache


class LinkRule(NamedTuple):
    distance: float  # neighbours whose modes are closer than this many bandwidths are one region
    min_size: int
    is_volume: bool
    # Along z, y and x: the places before which a link is taken only to absorb a small region.
    fences: list[np.ndarray]


def link_regions(
    values: np.ndarray, paths: np.ndarray, rule: LinkRule, threads: int | None
) -> tuple[np.ndarray, int]:
    """Label the regions from 1, in order of first pixel, and count them.

    `values`, (bands, paths), are the modes; `paths`, (depth, height, width), picks each pixel's.
    """
    ranks, is_shown = _rank_all(values, paths, rule, threads), _find_shown(values, paths)
    labels, sizes = _label(is_shown, ranks)
    count = _absorb_small(labels, sizes, *_flat(ranks), rule.min_size)
    return labels.view(np.int32).reshape(paths.shape), count


def link_part(
    values: np.ndarray, paths: np.ndarray, rule: LinkRule, box: np.ndarray, is_cut: np.ndarray
) -> tuple[np.ndarray | None, int]:
    """Label the pieces into which `box` cuts the regions of a larger image, given modes around it.

    `is_cut` marks, as (before, after) per axis, the faces past which pixels might still matter.
    The links are worked out for regions at those faces being as small as they look, and as being
    large. If that makes a difference inside the box, the labels are None.
    """
    ranks, is_shown = _rank_all(values, paths, rule, 1), _find_shown(values, paths)
    labels, sizes = _label(is_shown, ranks)
    inside = tuple(slice(start, stop) for start, stop in box.tolist())
    enlarged = sizes.copy()
    for axis, side in np.argwhere(is_cut):
        enlarged[labels.reshape(paths.shape).take(-side, axis)] = rule.min_size
    outcomes = []
    for assumed in (sizes, enlarged)[: 1 + is_cut.any()]:
        taken = ranks.copy()
        _absorb_small(labels.copy(), assumed, *_flat(taken), rule.min_size)
        outcomes.append(_cut_off(taken[:, *inside].copy()))
    if not np.array_equal(outcomes[0], outcomes[-1]):
        return None, 0
    labels, sizes = _label(np.ascontiguousarray(is_shown[inside]), outcomes[0])
    count = _absorb_small(labels, sizes, *_flat(outcomes[0]), 0)
    return labels.view(np.int32).reshape(outcomes[0].shape[1:]), count


def _find_shown(values: np.ndarray, paths: np.ndarray) -> np.ndarray:
    is_shown = values[0] < FAR / 2
    return np.ones(paths.shape, bool) if is_shown.all() else is_shown[paths]


def _flat(ranks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Ranks of shape (axes, depth, height, width) as rows, and the stride of each axis: x, y, z."""
    axes, _, height, width = ranks.shape
    return ranks.reshape(axes, -1), np.array([1, width, height * width][:axes])


def _cut_off(ranks: np.ndarray) -> np.ndarray:
    ranks[0, :, :, 0] = ranks[1, :, 0] = ranks[2:, 0] = _ABSENT
    return ranks


def _rank_all(
    values: np.ndarray, paths: np.ndarray, rule: LinkRule, threads: int | None
) -> np.ndarray:
    ranks = np.empty((2 + rule.is_volume, *paths.shape), np.uint16)
    base = int(np.float32(rule.distance**2).view(np.int32))

    def rank(strip: tuple[int, slice]) -> None:
        z, rows = strip
        _rank_links(values, paths, base, z, (rows.start, rows.stop), ranks)

    paths = np.ascontiguousarray(paths)
    map_threads(rank, strips(paths.shape, _PIXELS_PER_TASK), threads)
    for axis, own in zip((2, 1, 0), ranks, strict=False):
        across = np.moveaxis(own, axis, 0)
        across[rule.fences[axis]] = across[rule.fences[axis]].clip(_JOINED + 1)
    return _cut_off(ranks)


def _label(is_shown: np.ndarray, ranks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return _label_joined(is_shown.reshape(-1), *_flat(ranks))


@compiled
def _rank_links(
    values: np.ndarray,
    paths: np.ndarray,
    base: int,
    z: int,
    rows: tuple[int, int],
    ranks: np.ndarray,
) -> None:
    """Rank the link to the pixel before, on each axis, for some rows of slice `z`.

    Args:
        values: (bands, paths) float32: the modes.
        paths: (depth, height, width) uint32: each pixel's column of `values`.
        base: The bits of the squared link distance. Shorter links are _JOINED.
        rows: The first, and the one after the last.
        ranks: (axes, depth, height, width) uint16, which is filled, for x, y and perhaps z. A link
            to a masked pixel is _ABSENT. Those of an axis's first pixels mean nothing.
    """
    width = paths.shape[2]
    here = np.empty((len(values), width), np.float32)
    before, squares = np.empty_like(here), np.empty(width, np.float32)
    _look_up(values, paths[z, max(rows[0] - 1, 0)], here)
    for y in range(rows[0], rows[1]):
        here, before = before, here
        _look_up(values, paths[z, y], here)
        for axis in range(len(ranks)):
            if axis == 2:
                _look_up(values, paths[max(z - 1, 0), y], before)
            other, back = (here, 1) if axis == 0 else (before, 0)
            _rank_line(here, other, back, base, squares, ranks[axis, z, y, back:])


@inlined
def _look_up(values: np.ndarray, paths: np.ndarray, line: np.ndarray) -> None:
    for band in range(len(values)):
        source, target = values[band], line[band]
        for x in range(len(paths)):
            target[x] = source[paths[x]]


@inlined
def _rank_line(
    here: np.ndarray, other: np.ndarray, back: int, base: int, squares: np.ndarray, out: np.ndarray
) -> None:
    """Rank the links from `here[:, back:]` to `other`, which are both (bands, width) modes."""
    for x in range(len(out)):
        squares[x] = 0
    for band in range(len(here)):
        first, second = here[band, back:], other[band]
        for x in range(len(out)):
            squares[x] += (first[x] - second[x]) * (first[x] - second[x])
    first, second = here[0, back:], other[0]
    for x in range(len(out)):
        bits = np.float32(squares[x]).view(np.int32)
        rank = min(max(np.int32((bits - base) >> _RANK_SHIFT) + 1, _JOINED), _ABSENT - 1)
        out[x] = rank if max(first[x], second[x]) < np.float32(FAR / 2) else _ABSENT


@inlined
def _find_root(parents: np.ndarray, node: int) -> int:
    """Union-find's look-up, with path halving."""
    parent = parents[node]
    while parents[parent] != parent:
        parents[node] = parents[parent]
        node = parents[node]
        parent = parents[node]
    return parent


@compiled
def _label_joined(
    is_shown: np.ndarray, ranks: np.ndarray, strides: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Label the connected components of the joined links, by union-find on runs along x.

    `is_shown` is (pixels,), and false where masked; `ranks` and `strides` are as in `_rank_links`.
    Returns (pixels,) uint32 labels, 0 where masked, and the size of each label.
    """
    pixels = len(is_shown)
    labels = np.empty(pixels, np.uint32)
    lasts = np.empty(pixels + 1, np.int32)  # each run's last pixel; they are numbered from 1
    runs, lasts[0] = np.uint32(0), -1
    for pixel in range(pixels):
        runs = np.uint32(runs + np.uint32(ranks[0, pixel] != _JOINED))
        labels[pixel], lasts[runs] = runs, pixel
    parents = np.empty(runs + 1, np.uint32)
    for run in range(runs + 1):
        parents[run] = run
    pending = np.empty(_CHUNK, np.uint32)
    for axis in range(1, len(strides)):
        stride = np.uint32(strides[axis])
        for first in range(stride, pixels, len(pending)):
            # Gathering without branches first is faster than mispredicting on every pixel.
            count = 0
            for pixel in range(np.uint64(first), np.uint64(min(first + len(pending), pixels))):
                pending[np.uint64(count)] = pixel
                repeated = (
                    ranks[0, pixel] | ranks[0, pixel - stride] | ranks[axis, pixel - np.uint64(1)]
                )
                count += (ranks[axis, pixel] == _JOINED) & (repeated != _JOINED)
            for pixel in pending[:count]:
                a, b = (
                    _find_root(parents, labels[pixel]),
                    _find_root(parents, labels[pixel - stride]),
                )
                parents[max(a, b)] = min(a, b)
    # A parent comes before its children, so one pass numbers the roots and flattens the trees.
    count = 0
    for run in range(1, runs + 1):
        is_root = parents[run] == run
        count += is_root
        parents[run] = count if is_root else parents[parents[run]]
    sizes = np.zeros(count + 1, np.uint32)
    for run in range(1, runs + 1):
        parents[run] *= is_shown[np.uint32(lasts[run])]  # a masked pixel is a run of its own
        sizes[parents[run]] += lasts[run] - lasts[run - 1]
    for pixel in range(pixels):
        labels[pixel] = parents[labels[pixel]]
    return labels, sizes


@compiled
def _absorb_small(
    labels: np.ndarray, sizes: np.ndarray, ranks: np.ndarray, strides: np.ndarray, min_size: int
) -> int:
    """Join small components across their shortest links, and return how many regions there are.

    The arrays are those of `_label_joined`. In place, the labels are renumbered, and the links
    that were taken are ranked as joined.
    """
    firsts, seconds, places = _sorted_links(labels, sizes, ranks, strides, min_size)
    parents, all_ranks = np.empty(len(sizes), np.uint32), ranks.reshape(-1)
    for label in range(len(sizes)):
        parents[label] = label
    for link in range(len(places)):
        a, b = _find_root(parents, firsts[link]), _find_root(parents, seconds[link])
        a, b = min(a, b), max(a, b)
        if a != b and min(sizes[a], sizes[b]) < min_size:
            parents[b] = a
            sizes[a] += sizes[b]
            all_ranks[places[link]] = _JOINED

    regions = 0
    for label in range(1, len(sizes)):
        is_root = (parents[label] == label) & (sizes[label] > 0)
        regions += is_root
        parents[label] = regions if is_root else parents[parents[label]]
    for pixel in range(len(labels)):
        labels[pixel] = parents[labels[pixel]]
    return regions


@compiled
def _sorted_links(
    labels: np.ndarray, sizes: np.ndarray, ranks: np.ndarray, strides: np.ndarray, min_size: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The links out of small components, from the lowest rank up, by a counting sort.

    Returns three uint32 arrays: the labels at their two ends, and their flat places in `ranks`.
    """
    pixels, all_ranks = len(labels), ranks.reshape(-1)
    found, pending = np.empty(ranks.size + 1, np.uint32), np.empty(_CHUNK, np.uint32)
    ends = np.zeros(len(strides) + 1, np.int64)  # each axis has one stretch of `found`
    count = 0
    for axis, stride in enumerate(strides):
        here, before, rank = labels[stride:], labels, ranks[axis, stride:]
        for first in range(0, pixels - stride, _CHUNK):
            # Neither loop branches, which would be mispredicted. The first does the least.
            crossings = 0
            for i in range(np.uint64(first), np.uint64(min(first + _CHUNK, pixels - stride))):
                pending[np.uint64(crossings)] = i
                crossings += here[i] != before[i]
            for i in pending[:crossings]:
                found[np.uint64(count)] = axis * pixels + stride + i
                count += (rank[i] != _ABSENT) & (min(sizes[here[i]], sizes[before[i]]) < min_size)
        ends[axis + 1] = count

    starts = np.zeros(_ABSENT + 2, np.int64)
    for place in found[:count]:
        starts[np.uint64(all_ranks[place] + 1)] += 1
    for rank_number in range(_ABSENT):
        starts[rank_number + 1] += starts[rank_number]
    links = np.empty((count, 3), np.uint32)  # side by side, so that each is one cache miss
    firsts, seconds, places = links[:, 0], links[:, 1], links[:, 2]
    for axis, stride in enumerate(strides):
        for place in found[ends[axis] : ends[axis + 1]]:
            pixel, link = np.uint64(place - axis * pixels), np.uint64(starts[all_ranks[place]])
            firsts[link], seconds[link] = labels[pixel - np.uint64(stride)], labels[pixel]
            places[link] = place
            starts[all_ranks[place]] += 1
    return firsts, seconds, places
