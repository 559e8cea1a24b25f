"""The object under a point: of the nested regions that hold it, the one most like a whole thing."""

from collections.abc import Sequence

import cv2
import numpy as np

from segtrack.errors import DataError
from segtrack.segmentation.options import SegmentOptions
from segtrack.segmentation.result import segment_image
from segtrack.tracking.pose import check_frame
from segtrack.tracking.target import Point

_LEVELS = np.linspace(0.1, 0.9, 33)


def pick_objects(image: np.ndarray, points: Sequence[Point]) -> list[np.ndarray]:
    """Return a mask for each point."""
    if not points:
        return []
    height, width = image.shape[:2]
    for x, y in points:
        if not (0 <= x < width and 0 <= y < height):
            raise DataError(f"the point {x:g},{y:g} lies outside the {width} x {height} frame: give x,y within it")
    regions = segment_image(check_frame(image), None, SegmentOptions())
    return [_pick(regions, int(x), int(y)) for x, y in points]


def _pick(regions, x, y):
    return None
