"""From labels to polygons along their pixels' edges, one strip of rows at a time."""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from segtrack import stopping
from segtrack.io.arrays import slabs

_STRIP_PIXELS = 2**24
_BENDS = 16  # along the shorter side
_SHAPES_AT_ONCE = 20_000


def trace(labels: Any, will_bend: bool) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield some labels and their outlines, in pixels, as soon as those are whole.

    Only the outlines that go on into the next strip are held. A label whose parts lie in different
    strips, and do not touch, comes once for each. Edges that `will_bend` get more vertices, so that
    they follow the curve and never seem to span half the globe.
    """
    import shapely

    held: dict[int, list[Any]] = defaultdict(list)
    spacing = max(1, min(labels.shape) // _BENDS) if will_bend else 0
    for top, strip, above, below in _strips(labels):
        stopping.check()
        numbers, shapes = _outlines(strip, top)
        is_corner = _corners(np.vstack([above, strip, below]))
        for part in np.array_split(np.arange(len(shapes)), len(shapes) // _SHAPES_AT_ONCE + 1):
            if len(part):
                shapes[part] = _with_vertices(shapes[part], is_corner, top, spacing)
        for number, shape in zip(numbers, shapes, strict=True):
            held[number].append(shape)
        whole = sorted(held.keys() - set(np.unique(below).tolist()))
        parts = map(held.pop, whole)
        outlines = [some[0] if len(some) == 1 else shapely.union_all(some) for some in parts]
        yield np.array(whole, int), np.array(outlines, object)


def _strips(labels: Any) -> Iterator[tuple[int, np.ndarray, np.ndarray, np.ndarray]]:
    """Each one's first row's number, its labels, and the rows around it; 0 past the edge."""
    parts = (
        part
        for slab in slabs(labels)
        for part in np.array_split(slab, min(math.ceil(slab.size / _STRIP_PIXELS), len(slab)))
    )
    top, strip = 0, next(parts, None)
    above = nothing = np.zeros(labels.shape[1], np.int32)
    while strip is not None:
        following = next(parts, None)
        yield top, strip, above, nothing if following is None else following[0]
        top, above, strip = top + len(strip), strip[-1].copy(), following


def _outlines(strip: np.ndarray, top: int) -> tuple[list[int], np.ndarray]:
    """A polygon for each connected part of a label."""
    import rasterio
    import shapely
    from rasterio import features

    place = rasterio.Affine.translation(0, top)
    traced = features.shapes(np.ascontiguousarray(strip, np.int32), strip > 0, transform=place)
    found = [(int(label), shapely.geometry.shape(outline)) for outline, label in traced]
    shapes = np.array([shape for _, shape in found], object)
    broken = ~shapely.is_valid(shapes)  # a ring may touch itself where two corners meet
    shapes[broken] = shapely.make_valid(shapes[broken])
    return [label for label, _ in found], shapes


def _corners(labels: np.ndarray) -> np.ndarray:
    """Which of a strip's pixels' corners any outline turns at, given a row more on either side.

    Its first and last rows count throughout where an outline crosses them, since it is cut there.
    """
    padded = np.pad(labels, ((0, 0), (1, 1)))
    is_even_across, is_even_down = padded[:, 1:] == padded[:, :-1], padded[1:] == padded[:-1]
    runs_across = is_even_across[1:] & is_even_across[:-1]
    runs_down = is_even_down[:, 1:] & is_even_down[:, :-1]
    runs_down[[0, -1]] = False
    return ~(runs_across | runs_down)


def _with_vertices(shapes: np.ndarray, is_corner: np.ndarray, top: int, spacing: int) -> np.ndarray:
    """With one wherever any outline has one. Or a long edge and its neighbours' short ones would
    part when projected.
    """
    import shapely

    kind, points, (rings, *outer) = shapely.to_ragged_array(shapely.segmentize(shapes, 1 + 1e-9))
    points = np.rint(points)
    x, y = points.astype(np.int64).T
    kept = is_corner[y - top, x]
    if spacing:
        kept |= (x + y) % spacing == 0
    rings = np.concatenate([[0], np.cumsum(kept)])[rings]
    return shapely.from_ragged_array(kind, points[kept], (rings, *outer))
