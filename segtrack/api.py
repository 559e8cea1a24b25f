"""The public calls that take arrays, lazy arrays or paths, and hand them to the right layer."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from segtrack import defaults
from segtrack.errors import DataError
from segtrack.io.description import Description
from segtrack.pipeline.following import Track
from segtrack.pipeline.inputs import open_one
from segtrack.pipeline.regions import in_memory, reconcile, segment_described
from segtrack.pipeline.runner import flow
from segtrack.pipeline.sources import Selection
from segtrack.segmentation.filtering import smooth_image
from segtrack.segmentation.options import FilterOptions, SegmentOptions
from segtrack.segmentation.result import Segmentation
from segtrack.tracking.target import Target, check_box

ImageOrPath = ArrayLike | str | os.PathLike[str]


def segment(
    image: ImageOrPath,
    *,
    merge: float | None = None,
    regions: int | None = None,
    spatial_bandwidth: float = defaults.SPATIAL_BANDWIDTH,
    range_bandwidth: float | Sequence[float] | None = None,
    min_size: int = defaults.MIN_SIZE,
    kernel: str = defaults.IMAGE_KERNEL,
    tol: float = defaults.IMAGE_TOL,
    max_iter: int = defaults.IMAGE_MAX_ITER,
    color: str = defaults.COLOR,
    channel_axis: int | str | None = defaults.CHANNEL_AXIS,
    spacing: Sequence[float] | None = None,
    mask: ArrayLike | None = None,
    series: int | None = None,
    tile_size: int | None = None,
    threads: int | None = None,
    device: str = defaults.DEVICE,
) -> Segmentation:
    """Split an image or a volume into connected regions (Comaniciu and Meer, 2002), and merge them.

    Args:
        image: An array of shape ([depth,] height, width[, bands]) and any real type, or a path. A
            Dask or Zarr array, or a very large file, gives a `TiledSegmentation` with lazy labels.
        merge: Where to cut the hierarchy. 0 keeps the plain mean shift regions, 1 merges all that
            touch, and the default is 0.5.
        regions: How many regions to aim for, in place of `merge`.
        min_size: The least pixels in a region.
        tile_size: Work in tiles of this side, as lazy arrays do anyway.

    The other arguments are those of `smooth`.
    """
    options = SegmentOptions(**_keywords(locals()))
    data, options, description = _load(image, series, options)
    return segment_described(data, mask, options, description)


def smooth(
    image: ImageOrPath,
    *,
    spatial_bandwidth: float = defaults.SPATIAL_BANDWIDTH,
    range_bandwidth: float | Sequence[float] | None = None,
    kernel: str = defaults.IMAGE_KERNEL,
    tol: float = defaults.IMAGE_TOL,
    max_iter: int = defaults.IMAGE_MAX_ITER,
    color: str = defaults.COLOR,
    channel_axis: int | str | None = defaults.CHANNEL_AXIS,
    spacing: Sequence[float] | None = None,
    mask: ArrayLike | None = None,
    series: int | None = None,
    threads: int | None = None,
    device: str = defaults.DEVICE,
) -> np.ndarray:
    """Smooth an image and keep its edges: each pixel takes its mode's values.

    Args:
        image: An array of shape ([depth,] height, width[, bands]) and any real type, or a path.
        spatial_bandwidth: The window's radius in pixels of the finest axis; sigma for the Gaussian
            kernel. Raising it flattens wider areas, at a cost that grows with the window.
        range_bandwidth: Values farther apart than this do not mix. It is in CIELAB units for
            colour, and otherwise in the data's own, as one number or one per band. None estimates
            it.
        kernel: "epanechnikov", "biweight" or "gaussian".
        tol: A pixel stops when its step is shorter than this many bandwidths.
        max_iter: The most steps that a pixel takes.
        color: "rgb", "bgr" or "bands" for no conversion. With "auto", a file's tags decide, and an
            array of three channels is RGB.
        channel_axis: The axis of the bands, or None. With "auto", it is a last axis of up to four.
        spacing: The size of a pixel along each spatial axis, in place of the file's own.
        mask: True where pixels count. Those left out, and any with NaN, have no effect.
        series: Which to read, counted from 1, if the file holds several, such as stage positions.
        threads: The default is every core that the process may use. The result is the same.
        device: "cpu", or "cuda" with the cuda extra.

    Returns:
        An array of the same shape and type.
    """
    options = FilterOptions(**_keywords(locals()))
    data, options, _ = _load(image, series, options)
    return smooth_image(in_memory(data), mask, options)


def track(
    source: str | os.PathLike[str] | Iterable[ArrayLike],
    box: Sequence[float],
    *,
    cues: Sequence[str] = defaults.CUES,
    outline: bool = False,
    start: int | str | None = None,
    end: int | str | None = None,
    step: int = 1,
    fps: float | None = None,
    bands: Sequence[int] | None = None,
    series: int | None = None,
) -> Iterator[Target]:
    """Follow one object, and yield its `Target` for every frame, the first included.

    Args:
        source: A video, a folder of frames, a TIFF stack, or an iterable of arrays.
        box: The object's zero-based (x, y, width, height) in the first frame read.

    `cues` and `outline` are those of `Tracker`; the others those of `run`.
    """
    stage = Track(box=check_box(box), cues=cues, outline=outline)
    selection = Selection(start=start, end=end, step=step, fps=fps, bands=bands, series=series)
    opened = open_one(Path(source), series) if isinstance(source, str | os.PathLike) else source
    return (frame.targets[0] for frame in flow(opened, [stage], selection, overwrite=False))


def _keywords(arguments: dict[str, Any]) -> dict[str, Any]:
    return {
        name: value for name, value in arguments.items() if name not in ("image", "mask", "series")
    }


def _load(image: Any, series: int | None, options: Any) -> tuple[Any, Any, Description]:
    """The pixels, with the options and the description reconciled."""
    if isinstance(image, str | os.PathLike):
        source = open_one(Path(image), series).source.as_image(options.channel_axis)
        if source.is_clip:
            raise DataError(
                f"{image}: this is a clip, not one image: pass it to segtrack.run, with a stage"
            )
        data, description = source.picture(lazy=bool(getattr(options, "tile_size", None)))
    else:
        image = getattr(image, "data", image) if hasattr(image, "dims") else image  # xarray
        is_lazy = hasattr(image, "chunks") and hasattr(image, "dtype")
        data = image if is_lazy else np.asanyarray(image)
        description = Description.of_array(data.shape)
    return data, *reconcile(options, description)
