"""The stage that finds objects. What goes in and out is in the source's coordinates."""

import math
from collections import deque
from typing import Annotated, Any

import numpy as np

from segtrack import defaults
from segtrack.errors import DataError, check_numbers
from segtrack.io.arrays import whole
from segtrack.io.description import Description
from segtrack.io.text import tidy_name
from segtrack.objects.regions import objects_among
from segtrack.objects.result import Objects, only
from segtrack.objects.selection import Request, Voxel
from segtrack.options.declaration import Option, documented
from segtrack.options.objects import DetectOptions
from segtrack.pipeline.channels import ThreeChannels
from segtrack.pipeline.frame import Frame, Placement
from segtrack.pipeline.regions import in_memory, reconcile
from segtrack.pipeline.rulers import ruler_for
from segtrack.pipeline.stage import BuiltIn, Frames
from segtrack.segmentation.pixels import Layout, read_layout, read_pixels
from segtrack.shapes import each_of
from segtrack.tiles.detection import detect_objects
from segtrack.tracking.detections import Detection, from_objects
from segtrack.tracking.foreground import MotionDetector

_LEAST_SCORE = 0.1
_MOST_AHEAD, _MOST_BYTES_AHEAD = 64, 2**28


def detect_described(
    image: Any, mask: Any, options: DetectOptions, description: Description
) -> Objects:
    """`segtrack.detect`, for an image that has been read."""
    reading, description = reconcile(options.reading, description)
    layout = read_layout(tuple(image.shape), image.dtype, reading)
    request = _request(options, description, layout, None)
    return detect_objects(image, mask, layout, request, ruler_for(description))


def _request(
    options: DetectOptions, description: Description, layout: Layout, at: Placement | None
) -> Request:
    at = at or Placement(layout.volume_shape[1:])
    band, scale = _find_band(options.band, description, layout), math.sqrt(at.scale_x * at.scale_y)
    excluded = [_find_voxel(point, layout, at) for point in each_of(options.exclude)]
    return Request(options, band, scale, excluded)


def _find_voxel(point: Any, layout: Layout, at: Placement) -> Voxel:
    """From a point in the source to the z, y and x of the image's pixel under it."""
    sizes = [*at.source_shape[::-1], layout.volume_shape[0]][: 2 + layout.is_volume]
    point = check_numbers("point to exclude", "x, y, slice" if layout.is_volume else "x, y", point)
    if not all(0 <= value < size for value, size in zip(point, sizes, strict=True)):
        raise DataError(
            f"the point {','.join(f'{value:g}' for value in point)} lies outside the "
            f"{' x '.join(map(str, sizes))} image: give one within it"
        )
    x, y = at.point_to_image(point[:2])
    return int(point[2]) if layout.is_volume else 0, math.floor(y), math.floor(x)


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
    are in the source's pixels. In a clip, unless `min_score` is changed, the detections also hold
    the objects with scores from 0.1 up, since the track stage weighs each one's score itself.

    Example:
        >>> image = 200.0 * (np.hypot(*np.mgrid[-30:30, -40:40]) < 10)
        >>> (frame,) = segtrack.run(image, stages.Detect())
        >>> [one.box for one in frame.detections]
        [(31.0, 21.0, 19.0, 19.0)]
    """

    motion: Annotated[bool, Option("Find what moves before a fixed camera instead.")] = False

    def provides(self) -> tuple[str, ...]:
        return ("detections", "labels", "motion") if self.motion else ("detections", "labels")

    def __call__(self, frames: Frames) -> Frames:
        motion = _MotionLabeller()
        for frame in motion.primed(frames) if self.motion else frames:
            known = frame.description.with_bands_known() if self.motion else frame.description
            reading, description = reconcile(self.reading, known, frame.placement)
            frame = frame.replace(description=description, segmented=description)
            layout = read_layout(tuple(frame.image.shape), frame.image.dtype, reading)
            request = _request(self, description, layout, frame.placement)
            objects = found = self._find(frame, layout, request, motion)
            if self._keeps_doubts(frame):
                objects = only(found, ~(found.scores < self.min_score))
            yield frame.replace(objects=objects, detections=_detections(found, frame))

    def _keeps_doubts(self, frame: Frame) -> bool:
        """A tracker can tell a doubtful object from a false one, so it gets those too."""
        is_default = self.min_score == defaults.MIN_SCORE and not self.tile_size
        return is_default and isinstance(frame.image, np.ndarray) and not frame.origin.is_still

    def _find(
        self, frame: Frame, layout: Layout, request: Request, motion: "_MotionLabeller"
    ) -> Objects:
        ruler = ruler_for(frame.description)
        if self.motion:
            regions, least = motion(frame, layout, request.band)
            if self.min_size is None:
                least = max(round(least / request.scale**2), defaults.MIN_SIZE)
                request = request.changed(min_size=min(least, self.max_size or least))
        elif frame.segmentation is not None:
            regions = whole(frame.segmentation.numbered)
        else:
            if self._keeps_doubts(frame):
                request = request.changed(min_score=_LEAST_SCORE)
            return detect_objects(frame.image, None, layout, request, ruler)
        looks = (self.min_brightness, self.max_brightness, self.wanted_colour)
        has_background = not self.motion and all(look is None for look in looks)
        pixels = read_pixels(in_memory(frame.image), None, layout)
        return objects_among(regions, pixels, layout, request, ruler, has_background=has_background)


class _MotionLabeller:
    """Labels what moves in each frame of one clip."""

    def __init__(self) -> None:
        self._detector: MotionDetector | None = None
        self._image_of, self._first = ThreeChannels(), deque[Frame]()

    def primed(self, frames: Frames) -> Frames:
        """Read ahead, to see the ground behind what is there at first. A camera cannot wait."""
        held = 0
        for frame in frames:
            self._first.append(frame)
            held += np.size(frame.image) * frame.image.dtype.itemsize
            if frame.origin.is_live or len(self._first) == _MOST_AHEAD or held > _MOST_BYTES_AHEAD:
                break
        while self._first:
            yield self._first[0]
            self._first.popleft()
        yield from frames

    def __call__(self, frame: Frame, layout: Layout, band: int | None) -> tuple[np.ndarray, float]:
        """The labels, and the least size of a thing that is no speck."""
        if frame.origin.is_still or len(layout.shape) > 2:
            raise DataError("motion is found in a clip of pictures, not in one image or in volumes")

        def picture(frame: Frame) -> np.ndarray:
            if band is None:
                return self._image_of(frame)
            return layout.to_volume(in_memory(frame.image))[0, ..., band]

        self._detector = self._detector or MotionDetector(list(map(picture, self._first)))
        return self._detector.label(picture(frame)), self._detector.least_size


def _detections(objects: Objects, frame: Frame) -> list[Detection] | None:
    """A volume has none."""
    if len(objects.layout.shape) > 2:
        return None
    found = from_objects(objects)
    return list(map(frame.placement.found_to_source, found)) if frame.placement else found
