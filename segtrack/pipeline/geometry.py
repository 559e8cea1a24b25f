"""Stages that crop and resize, and keep note of where the result lies in the source."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

import cv2
import numpy as np

from segtrack import defaults
from segtrack.errors import DataError, UsageError, require_count, require_positive
from segtrack.io.windows import hide
from segtrack.options.declaration import Option, Options, documented
from segtrack.pipeline.frame import Frame
from segtrack.pipeline.stage import BuiltIn, Frames
from segtrack.segmentation.filtering import cast_like
from segtrack.shapes import check_box


class _MovesPixels(BuiltIn, Options, frozen=True):
    drops = ("labels",)

    def refuses(self) -> dict[str, str]:
        return {
            "segmentation": "would part the image from its labels: put it before segment",
            "cutout": "would part the image from its mask: put it before cutout",
        }


@documented
class Crop(_MovesPixels, frozen=True, kw_only=True):
    """Keep a part of each image. Later results are still in the source's coordinates.

    Example:
        >>> (frame,) = segtrack.run(np.zeros((40, 60)), stages.Crop(box=(10, 5, 30, 20)))
        >>> frame.image.shape
        (20, 30)
    """

    box: Annotated[
        Sequence[float],
        Option(
            "Zero-based (x, y, width, height) in source pixels.",
            check=lambda _, box: check_box(box),
        ),
    ]

    def __call__(self, frames: Frames) -> Frames:
        for frame in frames:
            height, width = _picture_shape(frame)
            x, y, across, down = frame.geometry.to_image(self.box)
            left, right = (min(max(round(edge), 0), width) for edge in (x, x + across))
            top, bottom = (min(max(round(edge), 0), height) for edge in (y, y + down))
            if right <= left or bottom <= top:
                raise DataError(
                    f"the crop {list(self.box)} holds none of the {width} x {height} image"
                )
            yield _moved(frame, frame.image[top:bottom, left:right], left, top, 1, 1)


@documented
class Resize(_MovesPixels, frozen=True, kw_only=True):
    """Scale each image, in proportion. Later results are still in the source's coordinates.

    Example:
        >>> (frame,) = segtrack.run(np.zeros((40, 60)), stages.Resize(width=30))
        >>> frame.image.shape
        (20, 30)
    """

    scale: Annotated[
        float | None, Option("The factor. Give this, or one side.", check=require_positive)
    ] = None
    width: Annotated[int | None, Option("The new width in pixels.", check=require_count)] = None
    height: Annotated[int | None, Option("The new height in pixels.", check=require_count)] = None

    def __post_init__(self) -> None:
        if [self.scale, self.width, self.height].count(None) != 2:
            raise UsageError("resize takes one of scale, width and height")
        super().__post_init__()

    def __call__(self, frames: Frames) -> Frames:
        for frame in frames:
            height, width = _picture_shape(frame)
            scale = self.scale or (self.width or 0) / width or (self.height or 0) / height
            if max(scale**2, 1) * width * height > defaults.MAX_FRAME_PIXELS:
                raise DataError(
                    f"resize is limited to {defaults.MAX_FRAME_PIXELS:,} pixels: crop first"
                )
            size = max(1, round(width * scale)), max(1, round(height * scale))
            image = _resized(
                frame.image[:, :], size, cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
            )
            yield _moved(frame, image, 0, 0, size[0] / width, size[1] / height)


def _picture_shape(frame: Frame) -> tuple[int, int]:
    shape = frame.image.shape
    if frame.description.with_bands_known().axes not in ("YX", "YXC"):
        raise DataError("crop and resize take pictures, not volumes")
    return shape[0], shape[1]


def _resized(image: np.ndarray, size: tuple[int, int], method: int) -> np.ndarray:
    if image.dtype == np.uint8 and image.shape[2:] in ((), (3,)) and not np.ma.is_masked(image):
        return cv2.resize(np.asarray(image), size, interpolation=method)
    bands = np.moveaxis(np.ma.filled(np.ma.atleast_3d(image).astype(float), np.nan), -1, 0)
    values = np.dstack([cv2.resize(band, size, interpolation=method) for band in bands])
    hidden = np.isnan(values.sum(-1))
    values = cast_like(
        np.nan_to_num(values), np.dtype(np.uint8) if image.dtype == bool else image.dtype
    )
    return hide(values.reshape(*hidden.shape, *image.shape[2:]), hidden)


def _moved(
    frame: Frame, image: np.ndarray, left: float, top: float, scale_x: float, scale_y: float
) -> Frame:
    old = frame.geometry
    x, y, _, _ = old.to_source((left, top, 0, 0))
    placement = replace(
        old, left=x, top=y, scale_x=old.scale_x * scale_x, scale_y=old.scale_y * scale_y
    )
    flat = frame.description.with_bands_known()
    description = flat.moved(image.shape[:2], left, top, scale_x, scale_y)
    return frame.replace(image=image, description=description, placement=placement, objects=None)
