"""Objects on a picture, outlined and numbered."""

import cv2
import numpy as np

from segtrack.drawing.regions import line_width, to_rgb

_SURE, _UNSURE = (255, 230, 0), (0, 200, 255)
_FONT = cv2.FONT_HERSHEY_SIMPLEX
_LEAST_TYPE = 0.3  # the smallest font scale that can be read
_PIXELS_PER_TYPE = 90  # an object this wide gets a font scale of 1
_MOST_INK = 0.5  # numbers are left out where they would hide more of the picture than this


def draw_objects(image: np.ndarray, labels: np.ndarray, is_unsure: np.ndarray) -> np.ndarray:
    """`is_unsure` has a flag for each label from 1. Returns 8-bit RGB."""
    # Faint objects must show, so 8 bits are stretched too.
    picture = to_rgb(image, (0, max(int(image.max()), 1)) if image.dtype == np.uint8 else None)
    colours = np.where(np.append(False, is_unsure)[:, None], _UNSURE, _SURE).astype(np.uint8)
    # Each outline lies just inside its object, so two that touch both show.
    around = np.ones((2 * line_width(labels.shape) + 1,) * 2, np.uint8)
    around[[0, 0, -1, -1], [0, -1, 0, -1]] = 0
    values = labels.astype(np.float64)
    is_edge = (labels > 0) & (cv2.morphologyEx(values, cv2.MORPH_GRADIENT, around) > 0)
    picture[is_edge] = colours[labels[is_edge]]
    _number(picture, labels)
    return picture


def _number(picture: np.ndarray, labels: np.ndarray) -> None:
    rows, columns = np.nonzero(labels)
    shown, index, areas = np.unique(labels[rows, columns], return_inverse=True, return_counts=True)
    if not len(shown):
        return
    xs, ys = (np.bincount(index, axis) / areas for axis in (columns, rows))
    size = max(float(np.sqrt(np.median(areas))) / _PIXELS_PER_TYPE, _LEAST_TYPE)
    weight = max(round(1.5 * size), 1)
    (widest, tall), _ = cv2.getTextSize(str(shown[-1]), _FONT, size, weight)
    if len(shown) * widest * tall > _MOST_INK * labels.size:
        return
    for label, x, y, side in zip(shown, xs, ys, np.sqrt(areas), strict=True):
        (wide, _), _ = cv2.getTextSize(str(label), _FONT, size, weight)
        left = x - wide / 2 if side > wide + 2 else x + side / 2  # beside a small object, not on it
        left = max(min(round(left), labels.shape[1] - wide), 0)
        bottom = min(max(round(y + tall / 2), tall), len(labels) - 1)
        shadows = [(dx * weight, dy * weight, 0) for dx, dy in ((-1, 0), (1, 0), (0, -1), (0, 1))]
        for dx, dy, ink in (*shadows, (0, 0, 255)):
            place = left + dx, bottom + dy
            cv2.putText(picture, str(label), place, _FONT, size, (ink,) * 3, weight, cv2.LINE_AA)
