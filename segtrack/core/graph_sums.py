"""Build the region adjacency graph from labels, by summing the feature maps.

`labels` is (depth, height, width) uint32, with 0 where masked. Only the pixels in `box`, which is
(start, stop) for each axis, are summed, so that the graphs of tiles add up to that of the whole.
"""

from typing import Any, NamedTuple

import numpy as np

from segtrack.core import graph, lanes
from segtrack.core.climb import Features
from segtrack.core.feature_maps import (
    BOUNDARY,
    CHANNELS,
    FINE,
    MIDDLE,
    OBJECT,
    PLANES,
    TEXTURE_X,
    TEXTURE_Y,
    FeatureMaps,
)
from segtrack.core.graph import RegionGraph
from segtrack.core.jit import compiled, inlined
from segtrack.core.region_sums import sum_regions
from segtrack.core.threads import map_threads

_Z, _Y, _X = range(3)
_NONE = -1
_WHOLE_ROW = tuple(range(0, graph.EDGE_COLUMNS, lanes.WIDTH))


def build_graph(
    labels: np.ndarray,
    count: int,
    features: Features,
    maps: FeatureMaps,
    box: np.ndarray,
    threads: int | None,
    corner: Any = (0, 0, 0),
) -> RegionGraph:
    """`corner` is where a tile's labels begin in the scene."""
    labels = labels.view(np.uint32)

    def all_edges() -> tuple[np.ndarray, np.ndarray]:
        capacity = 3 * count + 1  # enough for any picture, whose graph is planar
        while len((found := _sum_edges(labels, count, maps, box, capacity))[0]) == capacity:
            capacity *= 3
        return found

    halves = (lambda: sum_regions(labels, count, features, maps, box), all_edges)
    nodes, edges = map_threads(lambda half: half(), halves, threads)
    regions = RegionGraph(*nodes, *edges)
    positions = regions.moments[:, graph.POSITIONS : graph.POSITIONS + 3]
    positions[:] = (positions + regions.moments[:, [graph.AREA]] * corner) * maps.stretch
    return regions


class _EdgeIndex(NamedTuple):
    """Finds the edge between two labels. Each region lists its edges to lower labels, which are
    few even for a huge region.
    """

    pairs: np.ndarray  # (capacity, 2) int32, as in `RegionGraph`
    newest: np.ndarray  # (regions + 1,) int32: the head of each region's list, or _NONE
    older: np.ndarray  # (capacity,) int32: the next edge in the same list, or _NONE


@inlined
def _find_edge(index: _EdgeIndex, low: int, high: int) -> int:
    edge = index.newest[high]
    while edge != _NONE and index.pairs[edge, 0] != low:
        edge = index.older[edge]
    return edge


@inlined
def _list_edge(index: _EdgeIndex, edge: int, low: int, high: int) -> None:
    index.pairs[edge, 0], index.pairs[edge, 1] = low, high
    index.older[edge], index.newest[high] = index.newest[high], edge


class _Faces(NamedTuple):
    """What the faces of cells add to an edge, for one line of cells on each axis.

    Several faces of pixels share one of cells, so it is measured when the first of them needs it.
    """

    rows: np.ndarray  # (3, columns, EDGE_COLUMNS) float32: for a unit length, facing onward
    lines: np.ndarray  # (3, columns) int64: where the line starts that each was measured in
    columns: np.ndarray  # (3, width) uint32: the column that each x takes
    wanted: np.ndarray  # (width + 1,) uint32: scratch space
    gradients: np.ndarray  # (PLANES,) float32: scratch space


@compiled
def _sum_edges(
    labels: np.ndarray, count: int, maps: FeatureMaps, box: np.ndarray, capacity: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the `pairs` and `edges` of a `RegionGraph`, from the faces before each pixel.

    It stops early, with `capacity` rows, if there are that many edges.
    """
    pairs = np.empty((capacity, 2), np.int32)
    index = _EdgeIndex(pairs, np.full(count + 1, _NONE, np.int32), np.empty(capacity, np.int32))
    edges, found = np.zeros((capacity, graph.EDGE_COLUMNS), np.float32), 0
    width, columns = labels.shape[2], maps.planes.shape[3]
    faces = _Faces(
        np.zeros((3, columns, graph.EDGE_COLUMNS), np.float32),
        np.full((3, columns), _NONE, np.int64),
        np.empty((3, width), np.uint32),
        np.empty(width + 1, np.uint32),
        np.empty(PLANES, np.float32),
    )
    factors = np.empty((3, 2, graph.EDGE_COLUMNS), np.float32)
    _prepare_axes(maps, faces.columns, factors)
    crossings = np.empty(width + 1, np.uint32)
    for z in range(box[_Z, 0], box[_Z, 1]):
        for y in range(box[_Y, 0], box[_Y, 1]):
            for axis in range(3):
                if (axis == _Z and z == 0) or (axis == _Y and y == 0):
                    continue
                line, before = labels[z, y], labels[z - (axis == _Z), y - (axis == _Y)]
                back = np.uint64(axis == _X)
                crossed = _find_crossings(line, before, back, box[_X, 0], box[_X, 1], crossings)
                _measure_faces(maps, axis, z, y, crossings[:crossed], faces)
                for x in crossings[:crossed]:
                    a, b = np.int32(before[x - back]), np.int32(line[x])
                    edge = _find_edge(index, min(a, b), max(a, b))
                    if edge == _NONE:
                        if found == capacity:
                            return pairs, edges
                        edge, found = found, found + 1
                        _list_edge(index, edge, min(a, b), max(a, b))
                    face = _load_row(faces.rows, axis * columns + faces.columns[axis, x])
                    sums = _load_row(edges, edge) + face * _load_row(factors, 2 * axis + (a > b))
                    lanes.store(edges, edge * graph.EDGE_COLUMNS, sums)
    return pairs[:found], edges[:found]


@inlined
def _load_row(table: np.ndarray, row: int) -> Any:
    return lanes.load(table, row * graph.EDGE_COLUMNS, _WHOLE_ROW)


@inlined
def _prepare_axes(maps: FeatureMaps, columns: np.ndarray, factors: np.ndarray) -> None:
    """Fill `_Faces.columns`, and `factors`: by axis, what turns a row of `_Faces.rows` into that
    of a pixel's face, from the lower label into the higher and then the other way.
    """
    stretch, last = maps.stretch, maps.planes.shape[3] - 1
    for x in range(columns.shape[1]):
        columns[_Z, x] = columns[_Y, x] = x // maps.cell
        columns[_X, x] = min(max((x + maps.cell // 2) // maps.cell, 1), last)
    for axis in range(3):
        length = stretch[_Z] * stretch[_Y] * stretch[_X] / stretch[axis]
        for column in range(graph.EDGE_COLUMNS):
            factors[axis, 0, column] = length
            factors[axis, 1, column] = -length if graph.is_signed(column) else length


@inlined
def _find_crossings(
    line: np.ndarray, before: np.ndarray, back: int, start: int, stop: int, crossings: np.ndarray
) -> int:
    """List each x at which `line[x]` and `before[x - back]` are two regions. Returns how many."""
    count = 0
    for x in range(np.uint64(max(start, np.int64(back))), np.uint64(stop)):
        crossings[np.uint64(count)] = x  # always written, since a branch would be mispredicted
        a, b = before[x - back], line[x]
        count += (a != b) & (a != 0) & (b != 0)
    return count


@inlined
def _cells_of_line(maps: FeatureMaps, axis: int, z: int, y: int) -> tuple[int, int]:
    """For the faces before a line of pixels: the flat index at which their row of cells starts,
    and the stride back to the cells on their other side. A face takes the nearest face of cells.
    """
    _, _, rows, columns = maps.planes.shape
    row, stride = y // maps.cell, rows * columns
    if axis == _Y:
        row = min(max((y + maps.cell // 2) // maps.cell, 1), rows - 1)
        stride = columns * (rows > 1)
    elif axis == _X:
        stride = int(columns > 1)
    return (z * rows + row) * columns, stride


@inlined
def _measure_faces(
    maps: FeatureMaps, axis: int, z: int, y: int, crossings: np.ndarray, faces: _Faces
) -> None:
    """Bring the rows of `faces` up to date for the pixels of a line that are at `crossings`."""
    line_start, stride = _cells_of_line(maps, axis, z, y)
    lines, count = faces.lines[axis], 0
    for x in crossings:
        column = faces.wanted[np.uint64(count)] = faces.columns[axis, x]
        count += lines[column] != line_start
        lines[column] = line_start
    cells = maps.planes.shape[1] * maps.planes.shape[2] * maps.planes.shape[3]
    planes, marks, gradients = maps.planes.flat, maps.marks.flat, faces.gradients
    per_step = np.float32(1) / maps.steps[axis]
    for column in faces.wanted[:count]:
        here = line_start + column
        behind, row = here - stride, faces.rows[axis, column]
        for plane in range(PLANES):
            step = planes[plane * cells + here] - planes[plane * cells + behind]
            gradients[plane] = step * per_step
        texture = planes[TEXTURE_X * cells + here] + planes[TEXTURE_Y * cells + here]
        _describe_face(gradients, texture, axis, row)
        row[graph.EDGE_LIGHTNESS] = planes[FINE * cells + here] + planes[FINE * cells + behind]
        half = np.float32(0.5)
        boundary = half * (marks[BOUNDARY * cells + here] + marks[BOUNDARY * cells + behind])
        row[graph.EDGE_BOUNDARY], row[graph.EDGE_BOUNDARY_ROOT] = boundary, np.sqrt(boundary)
        row[graph.EDGE_OBJECT] = half * (
            marks[OBJECT * cells + here] + marks[OBJECT * cells + behind]
        )


@inlined
def _describe_face(gradients: np.ndarray, texture: float, axis: int, row: np.ndarray) -> None:
    """Fill a row of `_Faces.rows` with what follows from `gradients`, one for each plane."""
    row[graph.LENGTH] = 1
    for other in range(3):
        row[graph.NORMAL + other] = other == axis
    for plane in range(PLANES):
        row[graph.SIGNED_GRADIENTS + plane] = gradients[plane]
    for blur in range(3):
        light, chroma_squared = _colour_gradient(gradients, FINE + CHANNELS * blur)
        row[graph.LIGHTNESS_GRADIENTS + blur] = abs(light)
        row[graph.CHROMA_GRADIENTS + blur] = np.sqrt(chroma_squared)
    fine, middle = _gradient_size(gradients, FINE), _gradient_size(gradients, MIDDLE)
    clutter = np.float32(0.3) + np.float32(0.25) * texture * texture
    row[graph.FINE_SALIENCE], row[graph.MIDDLE_SALIENCE] = fine / clutter, middle / clutter
    row[graph.FINE_STRENGTH], row[graph.MIDDLE_STRENGTH] = np.sqrt(fine), np.sqrt(middle)
    row[graph.EDGE_TEXTURE] = texture
    row[graph.TEXTURE_GRADIENT] = abs(gradients[TEXTURE_X]) + abs(gradients[TEXTURE_Y])


@inlined
def _colour_gradient(gradients: np.ndarray, first: int) -> tuple[float, float]:
    """That of lightness, and that of chroma squared, at the blur whose first plane is given."""
    a, b = gradients[first + 1], gradients[first + 2]
    return gradients[first], a * a + b * b


@inlined
def _gradient_size(gradients: np.ndarray, first: int) -> float:
    light, chroma_squared = _colour_gradient(gradients, first)
    return np.sqrt(light * light + chroma_squared)
