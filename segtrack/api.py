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
from segtrack.masks.result import Cutout
from segtrack.objects.result import Objects
from segtrack.options.cutouts import CutoutKeywords
from segtrack.options.declaration import with_options
from segtrack.options.frames import Selection
from segtrack.options.images import FilterOptions, SegmentKeywords, SegmentOptions, SmoothKeywords
from segtrack.options.objects import DetectKeywords, DetectOptions
from segtrack.pipeline.cutting import cut_out_described
from segtrack.pipeline.detecting import detect_described
from segtrack.pipeline.following import Track
from segtrack.pipeline.inputs import open_one
from segtrack.pipeline.regions import in_memory, reconcile, segment_described
from segtrack.pipeline.runner import flow
from segtrack.segmentation.filtering import smooth_image
from segtrack.segmentation.result import Segmentation
from segtrack.shapes import check_box
from segtrack.tracking.target import Target

ImageOrPath = ArrayLike | str | os.PathLike[str]


@with_options(SegmentKeywords)
def segment(image: ImageOrPath, options: SegmentKeywords) -> Segmentation:
    """Split an image or a volume into connected regions by mean shift, and merge them.

    The plain regions are those of Comaniciu and Meer (2002). They are merged into a hierarchy, of
    which the result is one cut. Change `merge` or `regions` first; the rest seldom need it.

    Args:
        image: An array of shape ([depth,] height, width[, bands]) and any real type, or a path.

    Returns:
        A `Segmentation`. A Dask or Zarr array, or a very large file, gives a `TiledSegmentation`,
        which has the same members but lazy arrays.

    Example:
        >>> image = np.zeros((40, 60, 3), np.uint8)
        >>> image[10:30, 20:40] = 200, 30, 30
        >>> result = segtrack.segment(image)
        >>> result.count, result.table()["pixels"].tolist()
        (2, [2000, 400])
    """
    data, description = _load(image, options, lazy=options.tile_size is not None)
    return segment_described(
        data, options.mask, *reconcile(SegmentOptions.taken_from(options), description)
    )


@with_options(DetectKeywords)
def detect(image: ImageOrPath, options: DetectKeywords) -> Objects:
    """Find the separate objects in an image or a volume, such as cells, seeds or coins.

    They may be bright or dark, may touch, and may be from 6 to 200 pixels across. A small network
    shifts each pixel toward its object's centre, and mean shift finds where the pixels gather.

    Args:
        image: An array of shape ([depth,] height, width[, bands]) and any real type, or a path.

    Returns:
        The `Objects`. For a Dask or Zarr array, or a very large file, their labels are lazy.

    Example:
        >>> y, x = np.mgrid[:60, :80]
        >>> touching = (np.hypot(y - 30, x - 28) < 12) | (np.hypot(y - 30, x - 50) < 12)
        >>> objects = segtrack.detect(touching)
        >>> objects.count, sorted(objects.table()["centroid_x"].round().tolist())
        (2, [28.0, 50.0])
    """
    data, description = _load(image, options, lazy=options.tile_size is not None)
    return detect_described(data, options.mask, DetectOptions.taken_from(options), description)


@with_options(CutoutKeywords)
def cutout(image: ImageOrPath, options: CutoutKeywords) -> Cutout:
    """Cut an object out of a picture, given a box around it or points on it.

    If the result is not right, add a point where it is most wrong and call again: to `points` if
    the object is missing there, and to `exclude` if the ground was taken. The mask stays within a
    box.

    Args:
        image: An array of shape (height, width[, bands]) and any real type, or a path.

    Returns:
        A `Cutout`, with its `mask`, its `score`, and `rgba()` for a transparent picture.

    Example:
        >>> image = np.zeros((60, 80, 3), np.uint8)
        >>> image[20:40, 10:50] = 200, 30, 30
        >>> cut = segtrack.cutout(image, box=(6, 16, 48, 28))
        >>> cut.box, int(cut.mask.sum())
        ((10.0, 20.0, 40.0, 20.0), 800)
    """
    data, description = _load(image, options, lazy=False)
    return cut_out_described(data, options, description)


@with_options(SmoothKeywords)
def smooth(image: ImageOrPath, options: SmoothKeywords) -> np.ndarray:
    """Smooth an image and keep its edges: each pixel takes the values of the mode it climbs to.

    Args:
        image: An array of shape ([depth,] height, width[, bands]) and any real type, or a path.

    Returns:
        An array of the same shape and type.

    Example:
        >>> noisy = np.random.default_rng(0).normal(np.kron([[0, 100]], np.ones((30, 30))), 5)
        >>> smoothed = segtrack.smooth(noisy, range_bandwidth=30)
        >>> round(noisy[:, :30].std()), round(smoothed[:, :30].std())
        (5, 1)
    """
    data, description = _load(image, options, lazy=False)
    settled, _ = reconcile(FilterOptions.taken_from(options), description)
    return smooth_image(in_memory(data), options.mask, settled)


@with_options(Selection)
def track(
    source: str | os.PathLike[str] | Iterable[ArrayLike],
    box: Sequence[float],
    *,
    cues: Sequence[str] = defaults.CUES,
    outline: bool = False,
    options: Selection,
) -> Iterator[Target]:
    """Follow one object through a clip.

    Args:
        source: A video, a folder of frames, a TIFF stack, or an iterable of arrays of shape
            (height, width[, channels]).
        box: The object's zero-based (x, y, width, height) in pixels, in the first frame read.
        cues: What to follow, as for `Tracker`.
        outline: Whether to find the object's pixels too, as `Target.mask`.

    Returns:
        An iterator with a `Target` for every frame read, the first included.

    Example:
        >>> frames = np.zeros((5, 60, 80), np.uint8)
        >>> for number, frame in enumerate(frames):
        ...     frame[20:40, 10 + 3 * number : 30 + 3 * number] = 255
        >>> [round(target.center[0]) for target in segtrack.track(frames, (10, 20, 20, 20))]
        [20, 23, 26, 29, 32]
    """
    stage = Track(box=check_box(box), cues=cues, outline=outline)
    opened: Any = source
    if isinstance(source, str | os.PathLike):
        opened = open_one(Path(source), options.series)
    return (frame.targets[0] for frame in flow(opened, [stage], options, overwrite=False))


def _load(
    image: Any,
    options: SegmentKeywords | SmoothKeywords | DetectKeywords | CutoutKeywords,
    lazy: bool,
) -> tuple[Any, Description]:
    if isinstance(image, str | os.PathLike):
        source = open_one(Path(image), options.series).source.as_image(options.channel_axis)
        if source.is_clip:
            raise DataError(
                f"{image}: this is a clip, not one image: pass it to segtrack.run, with a stage"
            )
        return source.picture(lazy=lazy)
    image = getattr(image, "data", image) if hasattr(image, "dims") else image  # xarray
    is_lazy = hasattr(image, "chunks") and hasattr(image, "dtype")
    data = image if is_lazy else np.asanyarray(image)
    return data, Description.of_array(data.shape)
