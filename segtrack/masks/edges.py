"""From votes on coarse cells to an outline that follows the picture's own edges.

The window is divided into plain mean shift regions. Each pixel then leans toward the side that its
region was voted to, which moves a doubtful outline onto the nearest edge.
"""

import math

import cv2
import numpy as np

from segtrack.drawing.regions import to_rgb
from segtrack.masks.votes import SURE, Votes
from segtrack.masks.window import Limits, resized
from segtrack.options.images import SegmentOptions
from segtrack.segmentation.in_memory import segment_image
from segtrack.shapes import Outline

_REGIONS = SegmentOptions(merge=0, spatial_bandwidth=4, min_size=12, channel_axis=-1, threads=1)
_LEANING = 6.0  # in log-odds, toward a region that is all on one side
_FIRM = 3.0  # a part or a hole in which no pixel has these odds is a speck


def outline_of(votes: Votes, image: np.ndarray, limits: Limits, most_pixels: int) -> Outline:
    """It is never empty. A window of more than `most_pixels` is shrunk to be worked on."""
    window = votes.window
    zoom = min(1, math.sqrt(most_pixels / window.width / window.height))
    size = [max(round(zoom * side), 1) for side in (window.width, window.height)]
    odds = cv2.resize(votes.odds.clip(-SURE, SURE), size)
    snapped = odds + _leanings(odds, to_rgb(resized(image[window.slices], *size), limits))
    if snapped.max() <= 0:  # the object is too thin or too doubtful to win any region
        snapped = odds - min(odds.max() - 1, 0)
    mask = ~_firm_parts(~_firm_parts(snapped > 0, snapped), -snapped)
    if zoom < 1:
        smooth = cv2.GaussianBlur(mask.view(np.uint8) * np.uint8(255), (3, 3), 0.6)
        mask = cv2.resize(smooth, (window.width, window.height)) > min(127, smooth.max() // 2)
    return Outline.from_mask(mask, window.left, window.top, image.shape[:2])


def _leanings(odds: np.ndarray, picture: np.ndarray) -> np.ndarray:
    regions = segment_image(picture, None, _REGIONS).labels
    sides = np.bincount(regions.ravel(), np.tanh(odds / 2).ravel())
    means = sides / np.bincount(regions.ravel()).clip(1)
    # The cube leaves a divided region with no say, since it runs across the outline.
    return (_LEANING * means**3).astype(np.float32).take(regions)


def _firm_parts(mask: np.ndarray, odds: np.ndarray) -> np.ndarray:
    """Hysteresis thresholding: the connected parts of a mask that are firm somewhere."""
    count, parts = cv2.connectedComponents(mask.view(np.uint8))
    is_firm = np.zeros(count, bool)
    is_firm[parts[odds >= min(_FIRM, odds.max())]] = True
    return is_firm.take(parts) & mask
