"""From patches of changed pixels to objects: those that touch are parted, and scraps are joined."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from segtrack.core.boxes import shared_areas

_MARGIN = 4  # pixels of ground around a blob
_SOLID = 0.35  # of a blob's peak contrast: fainter parts, such as legs and wings, join nothing
_NECKS = np.array([0.15, 0.35, 0.55])  # the thicknesses at which it is tried, against its greatest
_BODY = 0.6  # a thinner part is a limb
_BULGE = 1.3  # a body is this much thicker than its neck

_SCRAP, _NEAR = 0.25, 0.25  # a scrap has this share of another's pixels, within this of its side
_DUST = 0.04  # with less, it is more likely something else that the other has disturbed
_FAINT = 25  # levels: a blob that nowhere differs by more is a change of light


class Blob(NamedTuple):
    window: tuple[slice, slice]  # in the frame
    pixels: np.ndarray  # uint8, 1 on the blob


def patches_of(mask: np.ndarray) -> Iterator[Blob]:
    """The connected parts of a mask, with their holes filled."""
    for contour in cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        x, y, width, height = cv2.boundingRect(contour)
        left, top = max(x - _MARGIN, 0), max(y - _MARGIN, 0)
        window = slice(top, y + height + _MARGIN), slice(left, x + width + _MARGIN)
        pixels = np.zeros_like(mask[window])
        cv2.drawContours(pixels, [contour], 0, (1,), cv2.FILLED, offset=(-left, -top))
        yield Blob(window, pixels)


def blobs_of(mask: np.ndarray, contrast: np.ndarray, least_body: float) -> Iterator[Blob]:
    """Those that are distinct, each parted into bodies if it has room for two of `least_body`."""
    for window, pixels in patches_of(mask):
        if (own := contrast[window] * pixels).max() > _FAINT:
            yield from (Blob(window, body) for body in _bodies(pixels, own, least_body))


def label_objects(blobs: Sequence[Blob], shape: tuple[int, ...]) -> np.ndarray:
    parts = blobs
    labels = np.zeros(shape, np.int32)
    if not parts:
        return labels
    boxes = np.array([cv2.boundingRect(part) for _, part in parts], float)
    boxes[:, :2] += [(columns.start, rows.start) for (rows, columns), _ in parts]
    sizes = np.array([cv2.countNonZero(part) for _, part in parts])
    reach = _NEAR * np.sqrt(boxes[:, 2:].prod(1, keepdims=True))
    nearness = shared_areas(boxes, np.hstack([boxes[:, :2] - reach, boxes[:, 2:] + 2 * reach]))
    nearness *= (sizes[:, None] < _SCRAP * sizes) & (sizes[:, None] > _DUST * sizes)
    for number, (window, part) in enumerate(parts):
        while nearness[number].any():
            number = int(nearness[number].argmax())
        labels[window][part > 0] = number + 1
    return labels


def _bodies(pixels: np.ndarray, contrast: np.ndarray, least: float) -> list[np.ndarray]:
    """Part a blob at its necks, which are the saddles of the depth within its solid part."""
    if cv2.countNonZero(pixels) < 2 * least:
        return [pixels]
    contrast = cv2.blur(contrast, (3, 3))
    solid = np.uint8(contrast > _SOLID * np.quantile(contrast[pixels > 0], 0.95))
    depth = cv2.distanceTransform(solid, cv2.DIST_L2, 3)
    cores, bodies = pixels, np.ones(1, int)
    for level in _NECKS * depth.max():
        labels = cv2.connectedComponents(np.uint8(depth > level))[1]
        found = np.unique(labels[depth > max(_BODY * depth.max(), _BULGE * level)])
        if len(found) > len(bodies):
            cores, bodies = labels, found
    if len(bodies) < 2:
        return [pixels]
    from skimage.segmentation import watershed

    depth += cv2.distanceTransform(pixels, cv2.DIST_L2, 3)
    parted = watershed(-depth, cores * np.isin(cores, bodies), connectivity=2, mask=pixels > 0)
    return [(parted == body).view(np.uint8) for body in bodies]
