"""A soft edge at the picture's full size.

A pixel near the outline is taken for a mix of the object's colour nearby and the ground's. Its
alpha is where it lies between the two, and the ground's share is taken out of its colour, so that
no fringe shows on a new background. Where the two are too alike to tell, the outline is only
smoothed.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

from segtrack.masks.window import ViewWindow, resized
from segtrack.shapes import Outline

_SIDES_PER_RADIUS, _LEAST_RADIUS = 250, 2  # the edge's half width, by the object's side in pixels
_REACH = 3  # in radii, how far away a colour still counts as nearby
_LEAST_CONTRAST = 0.06  # of white


class Matte(NamedTuple):
    window: ViewWindow
    alpha: np.ndarray  # (height, width) float32, from 0 to 1
    colours: np.ndarray  # (height, width, 3), in the picture's type


def soften(picture: np.ndarray, outline: Outline) -> Matte:
    """`picture` is (height, width, 3), of uint8 or uint16. The outline has some pixels."""
    radius = max(round(math.sqrt(outline.pixels.size) / _SIDES_PER_RADIUS), _LEAST_RADIUS)
    window = ViewWindow.beyond(outline.box, (1 + _REACH) * radius, picture.shape)
    colours, white = picture[window.slices].copy(), np.iinfo(picture.dtype).max
    mask = outline.within(window).view(np.uint8) * np.uint8(255)
    square = np.ones((2 * radius + 1,) * 2, np.uint8)
    inner, outer = cv2.erode(mask, square), cv2.dilate(mask, square)
    alpha, edge = (mask > 0).astype(np.float32), np.nonzero(inner != outer)

    # Nearby colours change slowly, so they are found on a grid of cells one radius wide.
    size = [math.ceil(side / radius) for side in (window.width, window.height)]
    small = resized(colours, *size) / np.float32(white)
    cells = tuple(
        axis * new // old for axis, new, old in zip(edge, size[::-1], mask.shape, strict=True)
    )
    own, own_spread = _nearby(small, resized(inner, *size), resized(mask, *size), cells)
    other, other_spread = _nearby(small, resized(~outer, *size), resized(~mask, *size), cells)

    seen, gap = colours[edge] / np.float32(white), own - other
    contrast = (gap**2).sum(1)
    mixed = (((seen - other) * gap).sum(1) / (contrast + 1e-6) - 0.5) * 1.2 + 0.5
    trust = contrast / (contrast + _LEAST_CONTRAST**2 + 4 * (own_spread + other_spread))
    smooth, wide = (cv2.blur(mask, (side | 1,) * 2)[edge] / 255 for side in (radius, len(square)))
    trust *= np.minimum(8 * wide * (1 - wide), 1) ** 0.25  # none on the rims of the edge
    alpha[edge] = shares = trust * mixed.clip(0, 1) + (1 - trust) * smooth
    alpha[alpha < 0.04], alpha[alpha > 0.96] = 0, 1
    colours[edge] = np.rint((seen + (1 - shares[:, None]) * gap).clip(0, 1) * white)
    return Matte(window, alpha, colours)


def _nearby(
    colours: np.ndarray, sure: np.ndarray, likely: np.ndarray, cells: tuple[np.ndarray, ...]
) -> tuple[np.ndarray, np.ndarray]:
    """The mean and the variance of one side's colours around these cells.

    A thin part has no pixels that are `sure` to be pure, so `likely` ones count a little too.
    """
    weights = (sure / np.float32(255)) ** 2 + 0.02 * (likely / np.float32(255)) ** 2 + 1e-6
    powers = np.dstack([colours, (colours**2).sum(2)]) * weights[..., None]
    square = (2 * _REACH + 1,) * 2
    means = cv2.blur(powers, square)[cells] / cv2.blur(weights, square)[cells][:, None]
    return means[:, :3], (means[:, 3] - (means[:, :3] ** 2).sum(1)).clip(0)


def on_transparent(picture: np.ndarray, outlines: list[Outline]) -> np.ndarray:
    """(height, width, 4), in the picture's type. Nothing is kept under what is transparent."""
    white = np.iinfo(picture.dtype).max
    result = np.zeros((*picture.shape[:2], 4), picture.dtype)
    for outline in outlines:
        if outline.pixels.any():
            window, alpha, colours = soften(picture, outline)
            part, alpha = result[window.slices], np.rint(alpha * white).astype(picture.dtype)
            total = cv2.add(alpha, part[..., 3])  # two that touch share the pixels of their edge
            cv2.copyTo(np.dstack([colours, alpha]), np.uint8(alpha > part[..., 3]), part)
            part[..., 3] = total
    return result
