"""Correcting a mask by clicks. Each changes only the part that it is on.

A tracked mask knows what the object looked like in earlier frames, so away from the clicks it is
better than a fresh cut-out.
"""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from segtrack.drawing.regions import to_rgb
from segtrack.masks.cutting import checked, cut_out
from segtrack.masks.prompts import CutoutPrompt
from segtrack.options.images import SegmentOptions
from segtrack.segmentation.in_memory import segment_image
from segtrack.shapes import Box, Clicks, Outline, Point

_REACH = 0.15  # of the mask's longer side: how far past a click a missing part may go
_REGIONS = SegmentOptions(merge=0, channel_axis=-1)


def mask_from_clicks(image: np.ndarray, clicks: Clicks, draft: Outline | None = None) -> Outline:
    """With no `draft` to correct, there must be a point on the object. It is never empty."""
    if not (draft and draft.area):
        return cut_out(image, CutoutPrompt(None, clicks.points, clicks.exclude))[0]
    points, exclude = checked(CutoutPrompt(None, clicks.points, clicks.exclude), image.shape)[1:3]
    hint = _without_regions(draft, exclude, image)
    fresh, _ = cut_out(image, CutoutPrompt(_room_for(hint, points), points, exclude, hint))
    old = draft.mask
    added = _parts_under(fresh.mask & ~old, points)
    removed = _parts_under(old & ~fresh.mask, exclude)
    corrected = Outline.from_mask((old | added) & ~removed)
    return corrected if corrected.area else fresh


def _without_regions(draft: Outline, exclude: Sequence[Point], image: np.ndarray) -> Outline:
    """Less the plain region under each point. The voter would fill a box that still held them."""
    inside = [(x - draft.left, y - draft.top) for x, y in exclude if draft.mask[int(y), int(x)]]
    if not inside:
        return draft
    regions = segment_image(to_rgb(image[draft.window]), None, _REGIONS).labels
    is_clicked = np.isin(regions, [regions[int(y), int(x)] for x, y in inside])
    rest = replace(draft, pixels=draft.pixels & ~is_clicked).trimmed()
    return rest if rest.area else draft


def _room_for(draft: Outline, points: Sequence[Point]) -> Box:
    box, reach = np.reshape(draft.box, (2, 2)), _REACH * max(draft.box[2:])
    around = np.reshape(points, (-1, 2))
    corners = np.vstack([box.cumsum(0), around - reach, around + reach])
    (left, top), (right, bottom) = corners.min(0), corners.max(0)
    return left, top, right - left, bottom - top


def _parts_under(mask: np.ndarray, points: Sequence[Point]) -> np.ndarray:
    _, parts = cv2.connectedComponents(mask.view(np.uint8), connectivity=4)
    return mask & np.isin(parts, [parts[int(y), int(x)] for x, y in points])
