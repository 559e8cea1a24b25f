"""A mask as polygons, which a page can draw at any zoom."""

import cv2
import numpy as np

from segtrack.shapes import Outline


def contours_of(outline: Outline) -> list[list[int]]:
    """Along the pixels' outer edges, as x, y, x, y and so on. Holes have polygons too."""
    if not outline.area:
        return []
    # OpenCV goes through the middles of pixels. In a mask of twice the size, those round outward.
    doubled = outline.pixels.astype(np.uint8).repeat(2, 0).repeat(2, 1)
    found, _ = cv2.findContours(doubled, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    return [((one + 1) // 2 + (outline.left, outline.top)).ravel().tolist() for one in found]
