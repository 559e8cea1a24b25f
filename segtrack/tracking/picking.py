"""The object under a point: of the nested regions that hold it, the one most like a whole thing."""

from collections.abc import Sequence

import numpy as np

from segtrack.errors import DataError
from segtrack.options.images import SegmentOptions
from segtrack.segmentation.in_memory import segment_image
from segtrack.shapes import Point
from segtrack.tracking.sampling import check_frame

_LEVELS = np.linspace(0.35, 0.85, 21)
_SAME = 1.1  # a region that has grown by less than this factor is still the same one
_LARGEST = 0.4  # a greater share of the frame is the background


def pick_objects(image: np.ndarray, points: Sequence[Point]) -> list[np.ndarray]:
    """Return a mask for each point."""
    if not points:
        return []
    height, width = image.shape[:2]
    for x, y in points:
        if not (0 <= x < width and 0 <= y < height):
            raise DataError(
                f"the point {x:g},{y:g} lies outside the {width} x {height} frame: "
                f"give x,y within it"
            )
    regions = segment_image(check_frame(image), None, SegmentOptions())
    tree, plain = regions.hierarchy, regions.cut(merge=0).labels
    sizes = np.bincount(plain.ravel(), minlength=tree.count + 1)
    cuts = [tree.groups(tree.steps_to(level, None)) for level in _LEVELS]
    return [_pick(plain, sizes, cuts, int(x), int(y)) for x, y in points]


def _pick(
    plain: np.ndarray, sizes: np.ndarray, cuts: list[np.ndarray], x: int, y: int
) -> np.ndarray:
    """A whole thing lasts for a long stretch of the hierarchy; a part soon joins the rest."""
    if not (seed := plain[y, x]):
        raise DataError(f"the pixel at {x},{y} has no value: point at the object")
    members = [groups == groups[seed] for groups in cuts]
    areas = np.array([sizes[member].sum() for member in members])
    lives = ((areas >= areas[:, None]) & (areas <= _SAME * areas[:, None])).sum(1)
    # Between equally lasting ones the larger is the whole.
    scores = np.where(areas <= _LARGEST * plain.size, lives * areas**0.1, 0)
    return members[int(scores.argmax())][plain]
