"""Where a user clicks, as in Sofiiuk, Petrov and Konushin, "Reviving iterative training" (2022)."""

import cv2
import numpy as np


def depths(mask: np.ndarray) -> np.ndarray:
    """How far each pixel is from the outside of a mask. What is past the picture is outside."""
    x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
    box, found = np.s_[y : y + height, x : x + width], np.zeros(mask.shape, np.float32)
    padded = np.pad(mask[box], 1).view(np.uint8)
    found[box] = cv2.distanceTransform(padded, cv2.DIST_L2, cv2.DIST_MASK_5)[1:-1, 1:-1]
    return found


def deepest_point(mask: np.ndarray) -> tuple[int, int]:
    return cv2.minMaxLoc(depths(mask))[3]


def correcting_click(mask: np.ndarray, truth: np.ndarray) -> tuple[tuple[int, int], bool]:
    """The point that is deepest in an error, and whether it is on the object."""
    missed, extra = (cv2.minMaxLoc(depths(error)) for error in (truth & ~mask, mask & ~truth))
    is_on = missed[1] >= extra[1]
    return (missed if is_on else extra)[3], is_on
