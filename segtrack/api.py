"""The public calls that take arrays, lazy arrays or paths, and hand them to the right layer."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from segtrack import defaults
from segtrack.io.images import read_image
from segtrack.pipeline.following import Track
from segtrack.pipeline.regions import apply_tags, in_memory, wants_tiles
from segtrack.pipeline.runner import run
from segtrack.segmentation.filtering import smooth_image
from segtrack.segmentation.options import FilterOptions, SegmentOptions
from segtrack.segmentation.result import Segmentation, segment_image
from segtrack.tracking.target import Target, check_box

Source = ArrayLike | str | os.PathLike[str]


def segment(
    image: Source,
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
    data, options = _load(image, options)
    if not wants_tiles(data, options):
        return segment_image(data, mask, options)
    from segtrack.tiles.result import segment_tiles

    return segment_tiles(data, mask, options)  # type: ignore[return-value]


def smooth(
    image: Source,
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
        spacing: The size of a pixel along each spatial axis.
        mask: True where pixels count. Those left out, and any with NaN, have no effect.
        threads: The default is every core that the process may use. The result is the same.
        device: "cpu", or "cuda" with the cuda extra.

    Returns:
        An array of the same shape and type.
    """
    options = FilterOptions(**_keywords(locals()))
    data, options = _load(image, options)
    return smooth_image(in_memory(data), mask, options)


def track(
    source: str | os.PathLike[str] | Iterable[ArrayLike],
    box: Sequence[float],
    *,
    cues: Sequence[str] = defaults.CUES,
    outline: bool = False,
    start: int | str | None = None,
    end: int | str | None = None,
    fps: float | None = None,
) -> Iterator[Target]:
    """Follow one object, and yield its `Target` for every frame, the first included.

    Args:
        source: A video, a folder of frames, a TIFF stack, or an iterable of arrays.
        box: The object's zero-based (x, y, width, height) in the first frame read.

    `cues` and `outline` are those of `Tracker`; `start`, `end` and `fps` those of `run`.
    """
    stage = Track(box=check_box(box), cues=cues, outline=outline)
    return (frame.targets[0] for frame in run(source, stage, start=start, end=end, fps=fps))


def _keywords(arguments: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in arguments.items() if name not in ("image", "mask")}


def _load(image: Any, options: Any) -> tuple[Any, Any]:
    if isinstance(image, str | os.PathLike):
        picture = read_image(Path(image), lazy=bool(getattr(options, "tile_size", None)))
        return picture.data, apply_tags(options, picture.tags)
    image = getattr(image, "data", image) if hasattr(image, "dims") else image  # xarray
    is_lazy = hasattr(image, "chunks") and hasattr(image, "dtype")
    return (image if is_lazy else np.asanyarray(image)), options
