"""The stage that finds objects. What goes in and out is in the source's coordinates."""

import math
from typing import Annotated, Any

import numpy as np

from segtrack import defaults
from segtrack.errors import DataError
from segtrack.io.arrays import whole
from segtrack.io.description import Description
from segtrack.io.text import tidy_name
from segtrack.objects.result import Objects
from segtrack.objects.selection import Candidates, Request, select
from segtrack.options.declaration import Option, documented
from segtrack.options.objects import DetectOptions
from segtrack.pipeline.channels import ThreeChannels
from segtrack.pipeline.frame import Frame
from segtrack.pipeline.regions import in_memory, reconcile
from segtrack.pipeline.rulers import ruler_for
from segtrack.pipeline.stage import BuiltIn, Frames
from segtrack.segmentation.labelled import LabelledArray
from segtrack.segmentation.pixels import Layout, read_layout, read_pixels
from segtrack.segmentation.table import measure
from segtrack.tiles.detection import detect_objects
from segtrack.tracking.target import Detection, Outline


def detect_described(
    image: Any, mask: Any, options: DetectOptions, description: Description
) -> Objects:
    """`segtrack.detect`, for an image that has been read."""
    reading, description = reconcile(options.reading, description)
    layout = read_layout(tuple(image.shape), image.dtype, reading)
    request = Request(options, _find_band(options.band, description, layout))
    return detect_objects(image, mask, layout, request, ruler_for(description))


def _find_band(band: int | str | None, description: Description, layout: Layout) -> int | None:
    """From its number or its name, to its place from 0."""
    if not isinstance(band, str):
        if band is not None and band > layout.bands:
            raise DataError(f"bands count from 1 to {layout.bands} here, not to {band}")
        return band and band - 1
    names = [tidy_name(one.name or one.role) for one in description.bands]
    places = [at for at, name in enumerate(names) if name.casefold() == tidy_name(band).casefold()]
    if len(places) != 1:
        known = ", ".join(filter(None, names)) or "none"
        raise DataError(
            f"{len(places)} bands are called {band!r} (names: {known}): give its number"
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
    gives = ("detections", "segmentation")

    def __call__(self, frames: Frames) -> Frames:
        from segtrack.tracking.detection import MotionDetector

        motion, image_of = MotionDetector(), ThreeChannels()
        for frame in frames:
            reading, description = reconcile(self.reading, frame.description, frame.placement)
            layout = read_layout(tuple(frame.image.shape), frame.image.dtype, reading)
            scale = math.sqrt(frame.geometry.scale_x * frame.geometry.scale_y)
            request = Request(self, _find_band(self.band, description, layout), scale)
            frame = frame.replace(description=description, segmented=description)
            if self.motion:
                objects = self._among(motion.label(image_of(frame)), frame, layout, request)
            elif frame.segmentation is not None:
                objects = self._among(whole(frame.segmentation.labels), frame, layout, request)
            else:
                objects = detect_objects(frame.image, None, layout, request, ruler_for(description))
            yield frame.replace(objects=objects, detections=_detections(objects, frame))

    def _among(
        self, regions: np.ndarray, frame: Frame, layout: Layout, request: Request
    ) -> Objects:
        """The regions that pass the filters."""
        data = read_pixels(in_memory(frame.image), None, layout).data
        regions, black = regions.reshape(layout.volume_shape), np.zeros(layout.bands)
        count = int(regions.max())
        measures = measure(regions, count, data, black)
        looks = (self.min_brightness, self.max_brightness, self.wanted_colour)
        if not self.motion and all(look is None for look in looks):
            measures.pixels[measures.pixels == measures.pixels.max(initial=0)] = 0
        least = defaults.MIN_SIZE if self.min_size is None else self.min_size
        measures.pixels[measures.pixels < least * request.scale**2] = 0

        candidates = Candidates(measures, np.full(count, np.nan), np.zeros(count, bool))
        lookup, chosen = select(candidates, black, request)
        labelled = LabelledArray(layout, data, lookup[regions], len(chosen.scores), black)
        return Objects(math.nan, labelled, chosen, ruler_for(frame.description), request.band)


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
