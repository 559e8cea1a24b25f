"""Stages that filter, segment and quantize each image."""

import itertools
from dataclasses import replace
from typing import Annotated, Any, TypeVar

import msgspec
import numpy as np

from segtrack import defaults
from segtrack.axes import UNNAMED
from segtrack.errors import DataError, require_count, require_positive
from segtrack.io import units
from segtrack.io.description import RGB, RGB_BANDS, Description
from segtrack.options.declaration import Option, Options, documented
from segtrack.options.images import FilterOptions, SegmentOptions
from segtrack.pipeline.frame import Placement
from segtrack.pipeline.rulers import ruler_for
from segtrack.pipeline.stage import BuiltIn, Frames
from segtrack.segmentation.encoding import Encoding
from segtrack.segmentation.filtering import smooth_image
from segtrack.segmentation.in_memory import segment_image
from segtrack.segmentation.result import Segmentation
from segtrack.tiles.tiling import goes_to_dask

Settled = TypeVar("Settled", bound=FilterOptions)


def reconcile(
    options: Settled, description: Description, at: Placement | None = None
) -> tuple[Settled, Description]:
    """Let the description fill in what the options leave open, and take in what they say."""
    description = description.named(options.channel_axis)
    if UNNAMED in description.axes:  # it is refused, with the reason, where its layout is read
        return options, description
    if options.spacing is not None:
        description = _with_spacing(description, np.ravel(options.spacing).tolist(), at)
    if options.color in ("rgb", "bgr") and description.band_count == 3:
        roles = RGB if options.color == "rgb" else RGB[::-1]
        bands = zip(description.bands or RGB_BANDS, roles, strict=True)
        description = replace(description, bands=tuple(b._replace(role=r) for b, r in bands))
    settled = msgspec.structs.replace(
        options,
        channel_axis=description.channel_axis,
        color=description.color if options.color == "auto" else options.color,
        spacing=description.steps,
    )
    return settled, description


def _with_spacing(image: Description, steps: list[float], at: Placement | None) -> Description:
    """`steps` are those of the source's pixels, as all sizes are."""
    spatial = [axis for axis in image.axes if axis in "ZYX"]
    if len(steps) not in (1, len(spatial)):
        raise DataError(f"spacing has {len(steps)} values for {len(spatial)} spatial axes")
    scales = {"X": at.scale_x, "Y": at.scale_y} if at else {}
    given = zip(spatial, itertools.cycle(steps))
    spacing = {axis: step / scales.get(axis, 1) for axis, step in given}
    return replace(image, spacing=spacing, unit=units.PIXELS if set(steps) == {1} else units.CUSTOM)


def segment_described(
    image: Any,
    mask: Any,
    options: SegmentOptions,
    description: Description,
    encoding: Encoding | None = None,
) -> Segmentation:
    """Segment in memory, or in tiles. The options and the description have been reconciled."""
    ruler = ruler_for(description)
    if not goes_to_dask(image, options.tile_size):
        return segment_image(image, mask, options, ruler)
    from segtrack.tiles.result import segment_tiles

    return segment_tiles(image, mask, options, ruler, encoding)


def in_memory(image: Any) -> np.ndarray:
    """Read a lazy image whole, for work that has no tiled form."""
    if isinstance(image, np.ndarray):
        return image
    if np.prod(image.shape[:2]) > defaults.MAX_FRAME_PIXELS:
        raise DataError(f"only segment works past {defaults.MAX_FRAME_PIXELS:,} pixels: crop first")
    return np.asanyarray(image[(slice(None),) * len(image.shape)])


@documented
class Smooth(BuiltIn, FilterOptions, frozen=True):
    """Replace each image by its mean shift filtering, as `segtrack.smooth` gives it.

    Example:
        >>> noisy = np.random.default_rng(0).normal(100, 5, (30, 30))
        >>> (frame,) = segtrack.run(noisy, stages.Smooth(range_bandwidth=30))
        >>> round(noisy.std()), round(frame.image.std())
        (5, 1)
    """

    def __call__(self, frames: Frames) -> Frames:
        for frame in frames:
            options, description = reconcile(self, frame.description, frame.placement)
            image = smooth_image(in_memory(frame.image), None, options)
            yield frame.replace(image=image, description=description)


@documented
class Segment(BuiltIn, SegmentOptions, frozen=True):
    """Set each frame's `segmentation`, as `segtrack.segment` gives it.

    In a clip, each region is carried into the next frame, and keeps its label.

    Example:
        >>> (frame,) = segtrack.run(np.kron([[0, 200]], np.ones((20, 30))), stages.Segment())
        >>> frame.segmentation.count
        2
    """

    gives = ("segmentation", "labels")

    def __call__(self, frames: Frames) -> Frames:
        encoding, clip = None, None
        for frame in frames:
            options, description = reconcile(self, frame.description, frame.placement)
            if frame.origin.is_still or goes_to_dask(frame.image, options.tile_size):
                result = segment_described(frame.image, None, options, description, encoding)
                result = result.persist()
            else:
                from segtrack.segmentation.clips.steady import ClipSegmenter  # which loads SciPy

                clip = clip or ClipSegmenter()
                result = clip.segment(frame.image, options, ruler_for(description))
            encoding = result.encoding  # a clip keeps its first frame's white level
            yield frame.replace(
                segmentation=result, objects=None, description=description, segmented=description
            )


@documented
class Quantize(BuiltIn, Options, frozen=True, kw_only=True):
    """Replace each image's colours by a palette: the modes of the first frame's colour density.

    Example:
        >>> noisy = np.random.default_rng(0).normal(np.kron([[0, 100]], np.ones((30, 30))), 2)
        >>> (frame,) = segtrack.run(noisy, stages.Quantize())
        >>> len(np.unique(frame.image))
        2
    """

    range_bandwidth: Annotated[
        float | None,
        Option(
            "In Lab units for colour, else the data's. Raising it gives fewer colours.",
            check=require_positive,
        ),
    ] = None
    colors: Annotated[
        int | None, Option("Keep at most this many, the most used.", check=require_count)
    ] = None

    def __call__(self, frames: Frames) -> Frames:
        from segtrack.segmentation.palette import Palette

        palette = None
        for frame in frames:
            image = in_memory(frame.image)
            options, _ = reconcile(
                FilterOptions(range_bandwidth=self.range_bandwidth), frame.description
            )
            palette = palette or Palette(image, options, self.colors)
            yield frame.replace(image=palette.apply(image))
