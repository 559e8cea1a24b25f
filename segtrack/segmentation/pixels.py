"""One layout for every image: a volume of bands, with the pixels that count marked."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from segtrack import defaults
from segtrack.axes import UNNAMED, color_of_unnamed, name_axes
from segtrack.errors import DataError, UsageError
from segtrack.options.images import FilterOptions


@dataclass(frozen=True)
class Layout:
    """What an array's axes mean."""

    shape: tuple[int, ...]  # the spatial axes: two, or three for a volume
    bands: int
    channel_axis: int | None
    color: str  # "rgb", "bgr" or "bands"
    spacing: tuple[float, ...]

    @property
    def volume_shape(self) -> tuple[int, int, int]:
        depth, height, width = (1, *self.shape)[-3:]
        return depth, height, width

    @property
    def is_volume(self) -> bool:
        """A volume of one slice counts as a picture."""
        return self.volume_shape[0] > 1

    @property
    def stretch(self) -> tuple[float, float, float]:
        """The length of a step along z, y and x, in pixels of the finest axis."""
        z, y, x = (1.0, *(step / min(self.spacing) for step in self.spacing))[-3:]
        return z, y, x

    def to_volume(self, image: np.ndarray) -> np.ndarray:
        """View an image, or a tile of it, as (depth, height, width, bands)."""
        axis = self.channel_axis
        data = image[..., None] if axis is None else np.moveaxis(image, axis, -1)
        return data if len(self.shape) == 3 else data[None]

    def from_volume(self, data: np.ndarray) -> np.ndarray:
        data = data if len(self.shape) == 3 else data[0]
        axis = self.channel_axis
        return data[..., 0] if axis is None else np.moveaxis(data, -1, axis)


@dataclass(frozen=True)
class Pixels:
    data: np.ndarray  # (depth, height, width, bands), in the image's own type
    valid: np.ndarray | None  # (depth, height, width); None when every pixel counts

    def part(self, key: tuple[slice, ...]) -> "Pixels":
        return Pixels(self.data[key], None if self.valid is None else self.valid[key])


def read_layout(shape: tuple[int, ...], dtype: Any, options: FilterOptions) -> Layout:
    """Work out an array's axes from its shape alone, and refuse what cannot be segmented."""
    if np.dtype(dtype).kind not in "biuf":
        raise DataError(f"an image must hold real numbers, not {np.dtype(dtype)}: convert it")
    if 0 in shape:
        raise DataError(f"the image is empty: its shape is {shape}")
    axis = _find_channel_axis(shape, options.channel_axis)
    spatial = tuple(size for index, size in enumerate(shape) if index != axis)
    if len(spatial) not in (2, 3):
        raise DataError(
            f"an image has two or three spatial axes, but shape {shape} with "
            f"channel_axis={axis} has {len(spatial)}"
        )
    bands = 1 if axis is None else shape[axis]
    if bands > defaults.MAX_BANDS:
        raise DataError(
            f"{bands} bands are past the limit of {defaults.MAX_BANDS}: "
            "check channel_axis, or select some bands"
        )
    color = options.color
    if color == "auto" or bands == 1:
        color = color_of_unnamed(bands)
    if color != "bands" and bands != 3:
        raise DataError(f"color={color!r} needs 3 channels, not {bands}: use color='bands'")
    spacing = np.ravel(1.0 if options.spacing is None else options.spacing).astype(float)
    return Layout(spatial, bands, axis, color, tuple(np.resize(spacing, len(spatial)).tolist()))


def _find_channel_axis(shape: tuple[int, ...], axis: int | str | None) -> int | None:
    axes = name_axes(shape, channel_axis=axis)
    if axis == "auto" and UNNAMED in axes and len(shape) in (3, 4):
        raise UsageError(
            f"shape {shape} is ambiguous: pass the axis that holds the bands, such as "
            "channel_axis=-1 (--channel-axis=-1), or channel_axis=None (none) for a grey volume"
        )
    return axes.index("C") if "C" in axes else None


def require_fits_memory(shape: tuple[int, ...]) -> None:
    if math.prod(shape) > defaults.MAX_PIXELS_IN_MEMORY:
        raise DataError(
            f"{math.prod(shape):,} pixels are past the limit of "
            f"{defaults.MAX_PIXELS_IN_MEMORY:,} in memory: pass a Dask or Zarr array to use tiles"
        )


def read_pixels(image: np.ndarray, mask: Any, layout: Layout) -> Pixels:
    """Leave out pixels where `mask` is false, or any band is NaN, huge or NumPy-masked."""
    data = layout.to_volume(np.asarray(image))
    if data.dtype == bool:
        data = data.astype(np.uint8)
    hidden = []
    if mask is not None:
        mask, expected = np.asarray(mask), data.shape[3 - len(layout.shape) : 3]
        if mask.shape != expected:
            raise DataError(f"the mask has shape {mask.shape}, but the image's is {expected}")
        hidden.append(mask.reshape(data.shape[:3]) == 0)
    if np.ma.is_masked(image):
        hidden.append(layout.to_volume(np.ma.getmaskarray(image)).any(-1))
    limit = np.float64(defaults.MAX_VALUE)
    if data.dtype.kind == "f" and not -limit < data.min() <= data.max() < limit:
        hidden.append(~(np.abs(data) < limit).all(-1))
    if not any(part.any() for part in hidden):
        return Pixels(data, None)
    return Pixels(data, ~np.logical_or.reduce(hidden))
