"""The region adjacency graph: a node for each region, and an edge where two regions touch.

Nodes and edges hold only sums, so merging two regions is adding their rows.
"""

from typing import NamedTuple

import numpy as np

from segtrack.core import lanes
from segtrack.core.columns import Columns
from segtrack.core.feature_maps import BINS, CHANNELS, HISTOGRAMS, MARKS, PLANES
from segtrack.core.jit import compiled, inlined

# The columns of `RegionGraph.moments`. Each is a sum over a region's pixels.
_moments = Columns()
AREA = _moments.add()  # of 1
POSITIONS = _moments.add(3)  # of z, y and x in the scene, in pixels of the finest axis
NOISE = _moments.add()  # of the squared step from the pixel on the left, if that is in the region
FIRST_OF_MAPS = _moments.count  # from here to BANDS, they are sums of the feature maps
TEXTURE = _moments.add()  # of the two texture planes
SHADING = _moments.add()  # of the root of the gradient of lightness, at the middle blur
MARK_SUMS = _moments.add(MARKS)  # of each of the boundary network's marks
CHANNEL_SUMS = _moments.add(CHANNELS)  # of each channel at the fine blur
CHANNEL_SQUARES = _moments.add(CHANNELS)
BANDS = _moments.count  # this stays last, since the image's own bands follow: see `band_columns`

# The columns of `RegionGraph.edges`. Each is a sum over the pixel faces between two regions,
# weighted by their length. A gradient is that across the face.
_edges = Columns()
LENGTH = _edges.add()  # of 1
_FIRST_SIGNED = _edges.count  # from here, a sum changes sign when the two regions change places
SIGNED_GRADIENTS = _edges.add(PLANES)  # of each plane's, from the first region into the second
NORMAL = _edges.add(3)  # of the unit normal along z, y and x, the same way round
_FIRST_UNSIGNED = _edges.count
LIGHTNESS_GRADIENTS = _edges.add(3)  # of its size, at the fine, middle and coarse blur
CHROMA_GRADIENTS = _edges.add(3)
FINE_SALIENCE = _edges.add()  # of the colour gradient's size over the texture around it
MIDDLE_SALIENCE = _edges.add()
FINE_STRENGTH = _edges.add()  # of the root of the colour gradient's size
MIDDLE_STRENGTH = _edges.add()
EDGE_TEXTURE = _edges.add()  # of the two texture planes
TEXTURE_GRADIENT = _edges.add()  # of the sizes of their gradients
EDGE_LIGHTNESS = _edges.add()  # of the lightness on both sides
EDGE_BOUNDARY = _edges.add()  # of the boundary mark
EDGE_BOUNDARY_ROOT = _edges.add()  # of its root, which says more of the edge's weak parts
EDGE_OBJECT = _edges.add()  # of the object mark
LEANING = _edges.add()  # of what the frame before, in a clip, adds to the cost of merging the two
EDGE_COLUMNS = -(-_edges.count // lanes.WIDTH) * lanes.WIDTH  # rows are added as whole vectors


class RegionGraph(NamedTuple):
    """Row 0 of the region arrays stands for pixels that take no part, such as masked ones.

    An edge to it counts toward a region's outline, but is never merged.
    """

    moments: np.ndarray  # (regions + 1, BANDS + 2 * bands) float64
    histograms: np.ndarray  # (regions + 1, HISTOGRAMS * BINS) float32: counts of pixels
    pairs: np.ndarray  # (edges, 2) int32: the labels that each edge joins, the lower first
    edges: np.ndarray  # (edges, EDGE_COLUMNS) float32

    def copy(self) -> "RegionGraph":
        return RegionGraph(*map(np.copy, self))


@inlined
def count_bands(moments: np.ndarray) -> int:
    return (moments.shape[1] - BANDS) // 2


@inlined
def band_columns(band: int) -> tuple[int, int]:
    """The columns of the moments that hold a band's sum, and its sum of squares."""
    return BANDS + 2 * band, BANDS + 2 * band + 1


@inlined
def is_signed(column: int) -> bool:
    return _FIRST_SIGNED <= column < _FIRST_UNSIGNED


@inlined
def add_edge(edges: np.ndarray, total: int, part: int, is_reversed: bool) -> None:
    """Add one row of `edges` to another, whose two regions may be the other way round."""
    sign = np.float32(-1 if is_reversed else 1)
    for column in range(EDGE_COLUMNS):
        factor = sign if is_signed(column) else np.float32(1)
        edges[total, column] += factor * edges[part, column]


def contract(graph: RegionGraph, groups: np.ndarray) -> RegionGraph:
    """Merge regions into `groups`, which gives each row of the graph its new label."""
    return pool([graph], [groups], int(groups.max()) + 1)


def pool(parts: list[RegionGraph], groups: list[np.ndarray], rows: int) -> RegionGraph:
    """Add graphs into one of `rows` rows. `groups` gives the new label of each row of each part."""
    ends = [labels[part.pairs].astype(np.int64) for part, labels in zip(parts, groups, strict=True)]
    keys = [
        np.where(pairs[:, 0] != pairs[:, 1], pairs.min(1) * rows + pairs.max(1), -1)
        for pairs in ends
    ]
    distinct = np.unique(np.concatenate([[-1], *keys]))  # row 0 gathers the edges that vanish
    moments = np.zeros((rows, parts[0].moments.shape[1]))
    histograms = np.zeros((rows, HISTOGRAMS * BINS), np.float32)
    edges = np.zeros((len(distinct), EDGE_COLUMNS), np.float32)
    for part, labels, pairs, key in zip(parts, groups, ends, keys, strict=True):
        add_rows(moments, labels, part.moments)
        add_rows(histograms, labels, part.histograms)
        facing = part.edges.copy()
        facing[pairs[:, 0] > pairs[:, 1], _FIRST_SIGNED:_FIRST_UNSIGNED] *= -1
        add_rows(edges, np.searchsorted(distinct, key).astype(np.int32), facing)
    pairs = np.stack(np.divmod(distinct[1:], rows), axis=1).astype(np.int32)
    return RegionGraph(moments, histograms, pairs, edges[1:])


@compiled
def add_rows(totals: np.ndarray, rows: np.ndarray, table: np.ndarray) -> None:
    """Add row i of `table` to row `rows[i]` of `totals`: `np.add.at`, which NumPy does slowly."""
    for index in range(len(rows)):
        for column in range(table.shape[1]):
            totals[rows[index], column] += table[index, column]
