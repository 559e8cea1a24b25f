"""The stage that cuts an object out of a picture. Prompts are in the source's coordinates."""

import math
from typing import Any

import numpy as np

from segtrack.drawing.regions import to_rgb
from segtrack.errors import DataError, UsageError
from segtrack.io.description import Description
from segtrack.io.image_writers import showable
from segtrack.masks import result
from segtrack.masks.cutting import cut_out
from segtrack.masks.prompts import CutoutPrompt
from segtrack.options.cutouts import CutoutOptions
from segtrack.options.declaration import documented
from segtrack.options.images import FilterOptions
from segtrack.pipeline.channels import needs_mixing
from segtrack.pipeline.frame import Placement
from segtrack.pipeline.regions import in_memory, reconcile
from segtrack.pipeline.stage import BuiltIn, Frames
from segtrack.segmentation.encoding import choose_encoding
from segtrack.segmentation.pixels import read_layout, read_pixels
from segtrack.shapes import Box, Outline, Point, centre_of, check_box, check_point, each_of
from segtrack.tracking.bands import BandMixer
from segtrack.tracking.sampling import check_frame

_SAMPLED_ROWS = 32
_DEEP_WHITE = 2**14


def cut_out_described(
    image: Any, options: CutoutOptions, description: Description, at: Placement | None = None
) -> result.Cutout:
    """`segtrack.cutout`, for an image that has been read."""
    reading = FilterOptions(color=options.color, channel_axis=options.channel_axis)
    reading, description = reconcile(reading, description)
    layout = read_layout(tuple(image.shape), image.dtype, reading)
    if len(layout.shape) > 2:
        raise DataError("cutout takes a picture, not a volume: save one slice, or use detect")
    prompts = _prompts(options, at or Placement((layout.shape[0], layout.shape[1])))
    pixels = read_pixels(in_memory(image), None, layout)
    bands = pixels.data[0, ..., ::-1] if layout.color == "bgr" else pixels.data[0]
    bands = bands * np.uint8(255) if image.dtype == bool else bands
    valid = None if pixels.valid is None else pixels.valid[0]
    if valid is not None:  # what lies under a mask could be anything
        bands = np.where(valid[..., None], bands, bands[valid].min(0) if valid.any() else 0)
    # A picture that fills only a part of its 16 bits would look black.
    depths = (np.uint8, np.uint16) if bands.max() >= _DEEP_WHITE else (np.uint8,)
    if layout.color != "bands" and bands.dtype not in depths:
        bands = _in_eight_bits(bands)
    seen = check_frame(
        BandMixer(bands)(bands) if needs_mixing(layout.bands, description) else bands
    )
    seen = seen.astype(np.float32) if seen.ndim == 2 else seen  # so that dim grey is stretched

    outlines, scores = zip(*(cut_out(seen, prompt) for prompt in prompts), strict=True)
    mask = np.zeros(layout.shape, bool)
    for outline in outlines:
        mask[outline.window] |= outline.pixels
    outline = Outline.from_mask(mask if valid is None else mask & valid)
    shown = showable(bands, valid, depths)
    picture = shown.repeat(3 // shown.shape[2], axis=2)  # a copy, even of colour
    return result.Cutout(min(scores), _outline=outline, _picture=picture, _valid=valid)


def _in_eight_bits(colour: np.ndarray) -> np.ndarray:
    """With the same white as `segment` takes, so that its colours are kept."""
    sample = colour[:: len(colour) // _SAMPLED_ROWS + 1].reshape(-1, 3)
    encoding = choose_encoding("rgb", sample, float(colour.max()))
    return to_rgb(colour, (float(encoding.black[0]), encoding.white))


def _prompts(options: CutoutOptions, at: Placement) -> list[CutoutPrompt]:
    """One for each box, with the points that are nearest to it."""
    boxes = [at.to_image(check_box(box)) for box in each_of(options.box)]
    points, exclude = (
        [at.point_to_image(check_point(point)) for point in each_of(given)]
        for given in (options.points, options.exclude)
    )
    if not (boxes or points):
        raise UsageError("say what to cut out: give box=(x, y, width, height) or points=[(x, y)]")
    if not boxes:
        return [CutoutPrompt(None, points, exclude)]
    nearest = [min(boxes, key=lambda box: _distance(point, box)) for point in points]
    return [
        CutoutPrompt(
            box, [point for point, own in zip(points, nearest, strict=True) if own is box], exclude
        )
        for box in boxes
    ]


def _distance(point: Point, box: Box) -> tuple[float, float]:
    """To the box, and then to its centre."""
    inside = np.clip(point, box[:2], np.add(box[:2], box[2:]))
    return math.dist(point, inside), math.dist(point, centre_of(box))


@documented
class Cutout(BuiltIn, CutoutOptions, frozen=True):
    """Set a still picture's `cutout`, as `segtrack.cutout` gives it.

    Example:
        >>> disc = np.hypot(*np.mgrid[-30:30, -40:40]) < 15
        >>> (frame,) = segtrack.run(disc, stages.Cutout(points=[(40, 30)]))
        >>> frame.cutout.mask[30, [10, 40]].tolist()
        [False, True]
    """

    gives = ("cutout", "outlines")

    def __post_init__(self) -> None:
        super().__post_init__()
        _prompts(self, Placement((0, 0)))  # refuses bad ones before any work

    def __call__(self, frames: Frames) -> Frames:
        for frame in frames:
            if not frame.origin.is_still:
                raise DataError(
                    "cutout takes one picture: for a clip, use track with --cutouts "
                    "(a track stage with outline = true, and write_cutouts)"
                )
            yield frame.replace(
                cutout=cut_out_described(frame.image, self, frame.description, frame.placement)
            )
