"""The stage that finds objects. What goes in and out is in the source's coordinates."""

import math
from typing import Annotated, Any

import numpy as np

from segtrack.errors import DataError
from segtrack.io.arrays import whole
from segtrack.io.description import Description
from segtrack.io.text import tidy_name
from segtrack.objects.regions import objects_among
from segtrack.objects.result import Objects
from segtrack.objects.selection import Request
from segtrack.options.declaration import Option, documented
from segtrack.options.objects import DetectOptions
from segtrack.pipeline.channels import ThreeChannels
from segtrack.pipeline.frame import Frame
from segtrack.pipeline.regions import in_memory, reconcile
from segtrack.pipeline.rulers import ruler_for
from segtrack.pipeline.stage import BuiltIn, Frames
from segtrack.segmentation.pixels import Layout, read_layout, read_pixels
from segtrack.shapes import Outline
from segtrack.tiles.detection import detect_objects
from segtrack.tracking.foreground import MotionDetector
from segtrack.tracking.detections import Detection


def detect_described(
    image: Any, mask: Any, options: DetectOptions, description: Description
) -> Objects:
    """`segtrack.detect`, for an image that has been read."""
    reading, description = reconcile(options.reading, description)
    layout = read_layout(tuple(image.shape), image.dtype, reading)
    request = Request(options, _find_band(options.band, description, layout))
    return detect_objects(image, mask, layout, request, ruler_for(description))


def _find_band(band: int | str | None, description: Description, layout: Layout) -> int | None:
    """From its number or its name, to its place from 0. A name may be a wavelength, such as 647."""
    if band is None:
        return None
    if not isinstance(band, str) and band <= layout.bands:
        return band - 1
    names = [tidy_name(one.name or one.role) for one in description.bands]
    wanted = tidy_name(str(band)).casefold()
    places = [place for place, name in enumerate(names) if name and name.casefold() == wanted]
    if len(places) != 1:
        cause = "several bands are called" if places else "there is no band"
        known = f", or one of {', '.join(filter(None, names))}" if any(names) else ""
        raise DataError(
            f"{cause} {band!r} among those read: give a number from 1 to {layout.bands}{known}"
        )
    return places[0]


@documented
class Detect(BuiltIn, DetectOptions, frozen=True, kw_only=True):
    """Set each frame's `objects`, as `segtrack.detect` gives them, and its `detections`.

    After a segment stage, the objects are that stage's regions instead. The largest of those is
    taken for the background, and is left out unless a brightness or a colour is asked for. Sizes
    are in the source's pixels.

    Example:
        >>> image = 200.0 * (np.hypot(*np.mgrid[-30:30, -40:40]) < 10)
        >>> (frame,) = segtrack.run(image, stages.Detect())
        >>> frame.detections
        [Detection(box=(31.0, 21.0, 19.0, 19.0))]
    """

    motion: Annotated[bool, Option("Find what moves before a fixed camera instead.")] = False

    def provides(self) -> tuple[str, ...]:
        return ("detections", "labels", "motion") if self.motion else ("detections", "labels")

    def __call__(self, frames: Frames) -> Frames:
        label_motion = _MotionLabeller()
        looks = (self.min_brightness, self.max_brightness, self.wanted_colour)
        has_background = not self.motion and all(look is None for look in looks)
        for frame in frames:
            known = frame.description.with_bands_known() if self.motion else frame.description
            reading, description = reconcile(self.reading, known, frame.placement)
            frame = frame.replace(description=description, segmented=description)
            layout = read_layout(tuple(frame.image.shape), frame.image.dtype, reading)
            scale = math.sqrt(frame.geometry.scale_x * frame.geometry.scale_y)
            request = Request(self, _find_band(self.band, description, layout), scale)
            job = layout, request, ruler_for(description)

            regions = None
            if self.motion:
                regions = label_motion(frame, layout, request.band)
            elif frame.segmentation is not None:
                regions = whole(frame.segmentation.numbered)
            if regions is None:
                objects = detect_objects(frame.image, None, *job)
            else:
                pixels = read_pixels(in_memory(frame.image), None, layout)
                objects = objects_among(regions, pixels, *job, has_background=has_background)
            yield frame.replace(objects=objects, detections=_detections(objects, frame))


class _MotionLabeller:
    """Labels what moves in each frame of one clip."""

    def __init__(self) -> None:
        self._detector, self._image_of = MotionDetector(), ThreeChannels()

    def __call__(self, frame: Frame, layout: Layout, band: int | None) -> np.ndarray:
        if frame.origin.is_still or len(layout.shape) > 2:
            raise DataError("motion is found in a clip of pictures, not in one image or in volumes")
        if band is None:
            return self._detector.label(self._image_of(frame))
        return self._detector.label(layout.to_volume(in_memory(frame.image))[0, ..., band])


def _detections(objects: Objects, frame: Frame) -> list[Detection] | None:
    """A volume has none, and those of a scene in tiles have no outlines."""
    if len(objects.layout.shape) > 2:
        return None
    at, labels, found = frame.geometry, objects.labels, []
    for label, (x, y, width, height) in enumerate(objects.boxes.tolist(), 1):
        outline = None
        if isinstance(labels, np.ndarray):
            outline = Outline(x, y, labels[y : y + height, x : x + width] == label, labels.shape)
            outline = at.outline_to_source(outline) if frame.placement else outline
        found.append(Detection(at.to_source((x, y, width, height)), outline))
    return found
