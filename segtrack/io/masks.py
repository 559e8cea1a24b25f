"""Reading the objects that a mask or a label image marks."""

import contextlib
from pathlib import Path
from typing import Any

import numpy as np
from scipy import ndimage

from segtrack import defaults
from segtrack.errors import DataError
from segtrack.io.formats import open_file
from segtrack.io.image_writers import flatten
from segtrack.shapes import Outline, outlines_of

_LEAST_LEVELS = 3  # of a soft mask, besides black
_NEARLY_WHITE = 0.9
_MOST_GREY = 0.2  # of a soft mask's pixels, which are neither nearly black nor nearly white


def read_outlines(path: Path) -> list[Outline]:
    """An outline for each value or colour but black, in order of value.

    Where some pixels are transparent, those are the ground instead. A cut-out, a JPEG or a mask
    with soft edges is one object.
    """
    source = open_file(path)[0].as_image()
    if source.is_clip or "Z" in source.description.axes:
        raise DataError(f"{path}: a first mask is one picture, not a stack: save its first frame")
    with contextlib.closing(source):
        image, description = source.picture()
        image = image[(slice(None),) * len(image.shape)]
    values = flatten(np.ma.filled(image, 0), description)
    shown = ~flatten(np.ma.getmaskarray(image), description).any(2)
    is_opaque = bool(shown.all())
    labels = _by_value(values, np.nan_to_num(values).any(2) if is_opaque else shown)
    if _could_be_soft(values, is_opaque) and _is_soft(labels):
        labels = np.array(_bright(path, values) if is_opaque else shown, np.int32)
    if labels.all() or not labels.any():
        raise DataError(
            f"{path}: it marks {'every' if labels.any() else 'no'} pixel: make the ground black "
            "or transparent, and each object another value"
        )
    if labels.max() > defaults.MAX_TARGETS:
        raise DataError(
            f"{path}: {labels.max()} objects are past the limit of {defaults.MAX_TARGETS}"
        )
    return outlines_of(labels)


def _by_value(values: np.ndarray, is_marked: Any) -> np.ndarray:
    """Number from 1 the distinct values, (height, width, bands), of the marked pixels."""
    labels = np.zeros(values.shape[:2], np.int32)
    _, numbers = np.unique(values[is_marked][:, ::-1], axis=0, return_inverse=True)
    labels[is_marked] = 1 + numbers.ravel()
    return labels


def _could_be_soft(values: np.ndarray, is_opaque: bool) -> bool:
    """A soft mask reaches white, and a cut-out holds a picture. Labels count up from 1."""
    if values.dtype.kind not in "ui":
        return bool(np.nanmax(values) <= 1)
    is_cutout = not is_opaque and (values.shape[2] > 1 or values.dtype == np.uint8)
    return is_cutout or values.max() > _NEARLY_WHITE * np.iinfo(values.dtype).max


def _is_soft(labels: np.ndarray) -> bool:
    """Most labels fill some area. Most of the levels of a soft edge only lie between others."""
    is_flat = ndimage.minimum_filter(labels, 3) == ndimage.maximum_filter(labels, 3)
    return labels.max() >= max(2 * len(np.unique(labels[is_flat & (labels > 0)])), _LEAST_LEVELS)


def _bright(path: Path, values: np.ndarray) -> np.ndarray:
    levels = np.nan_to_num(values).max(2) / np.nanmax(values)
    if (np.abs(levels - 0.5) < 0.3).mean() > _MOST_GREY:
        raise DataError(f"{path}: this is a picture, not a mask: 'segtrack cutout' can make one")
    return levels > 0.5
