"""Stages that filter, segment and quantize each image."""

from typing import Any, TypeVar

import msgspec
import numpy as np

from segtrack import defaults
from segtrack.errors import DataError, require_count, require_positive
from segtrack.io.picture import Tags
from segtrack.pipeline.stage import BuiltIn, Declared, Frames
from segtrack.segmentation.filtering import smooth_image
from segtrack.segmentation.options import FilterOptions, SegmentOptions
from segtrack.segmentation.result import segment_image

Options = TypeVar("Options", bound=FilterOptions)


def apply_tags(options: Options, tags: Tags) -> Options:
    """Let a file's own tags decide whatever the options leave open."""
    changes: dict[str, Any] = {}
    if options.channel_axis == "auto":
        changes["channel_axis"] = tags.channel_axis
    if options.channel_axis in ("auto", tags.channel_axis):
        changes["color"] = tags.color if options.color == "auto" else options.color
        changes["spacing"] = tags.spacing if options.spacing is None else options.spacing
    return msgspec.structs.replace(options, **changes)


def in_memory(image: Any) -> np.ndarray:
    """Read a lazy image whole, for work that has no tiled form."""
    if isinstance(image, np.ndarray):
        return image
    if np.prod(image.shape[:2]) > defaults.MAX_FRAME_PIXELS:
        raise DataError(f"only segment works past {defaults.MAX_FRAME_PIXELS:,} pixels: crop first")
    return np.asanyarray(image[(slice(None),) * len(image.shape)])


class Smooth(Declared, FilterOptions, frozen=True, tag_field="kind", tag="smooth"):
    """Replace each image by its mean shift filtering. The fields are those of `segtrack.smooth`."""

    def __call__(self, frames: Frames) -> Frames:
        for frame in frames:
            options = apply_tags(self, frame.tags)
            yield frame.replace(image=smooth_image(in_memory(frame.image), None, options))


class Segment(Declared, SegmentOptions, frozen=True, tag_field="kind", tag="segment"):
    """Set each frame's `segmentation`. The fields are those of `segtrack.segment`."""

    gives = ("segmentation",)

    def __call__(self, frames: Frames) -> Frames:
        encoding = None
        for frame in frames:
            options = apply_tags(self, frame.tags)
            if wants_tiles(frame.image, options):
                from segtrack.tiles.result import segment_tiles

                yield frame.replace(
                    segmentation=segment_tiles(frame.image, None, options).persist()
                )
            else:
                result = segment_image(frame.image, None, options, encoding)
                encoding = result.encoding  # a clip keeps its first frame's white level
                yield frame.replace(segmentation=result)


def wants_tiles(image: Any, options: SegmentOptions) -> bool:
    """Tiles serve lazy arrays, which is how large files arrive, and whoever sets a tile size."""
    return options.tile_size is not None or not isinstance(image, np.ndarray)


class Quantize(BuiltIn, frozen=True, kw_only=True):
    """Replace each image's colours by a palette: the modes of the first frame's colour density.

    `range_bandwidth` is in the units of `segtrack.segment`, and raising it gives fewer colours.
    `colors` keeps at most that many, the most used.
    """

    range_bandwidth: float | None = None
    colors: int | None = None

    def __post_init__(self) -> None:
        if self.range_bandwidth is not None:
            require_positive("range_bandwidth", self.range_bandwidth)
        if self.colors is not None:
            require_count("colors", self.colors)

    def __call__(self, frames: Frames) -> Frames:
        from segtrack.segmentation.palette import Palette

        palette = None
        for frame in frames:
            image = in_memory(frame.image)
            options = apply_tags(FilterOptions(range_bandwidth=self.range_bandwidth), frame.tags)
            palette = palette or Palette(image, options, self.colors)
            yield frame.replace(image=palette.apply(image))
