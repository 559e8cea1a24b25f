"""The one value that flows through a pipeline."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import cv2
import numpy as np

from segtrack.io.description import Description
from segtrack.io.georeference import Georeference
from segtrack.masks.result import Cutout
from segtrack.objects.result import Objects
from segtrack.segmentation.result import Segmentation
from segtrack.shapes import Box, Outline, Point
from segtrack.tracking.detections import Detection
from segtrack.tracking.measurements import Viewpoint
from segtrack.tracking.target import Target

Found = TypeVar("Found", Target, Detection)


@dataclass
class Origin:
    """What all the frames of one input share."""

    stem: str = "frames"
    is_still: bool = False
    is_timed: bool = False  # whether times are seconds; if not, they count frames
    count: int | None = None  # a hint at how many frames will be read
    rate: float | None = None  # frames read a second, if the times are fit for playback
    length: int | None = None  # the frames in the whole source, once its end has been reached
    is_live: bool = False  # whether frames come as they are taken, so that none may be waited for
    notes: Sequence[str] = ()  # what the run had to put up with, such as a damaged last frame


@dataclass(frozen=True)
class Placement:
    """Where a cropped or resized image lies in its source, whose shape is `source_shape`."""

    source_shape: tuple[int, int]
    source_georeference: Georeference | None = None
    left: float = 0.0
    top: float = 0.0
    scale_x: float = 1.0  # image pixels to a source pixel
    scale_y: float = 1.0

    def to_image(self, box: Sequence[float]) -> Box:
        x, y, width, height = box
        x, y = (x - self.left) * self.scale_x, (y - self.top) * self.scale_y
        return x, y, width * self.scale_x, height * self.scale_y

    def to_source(self, box: Sequence[float]) -> Box:
        x, y, width, height = box
        x, y = x / self.scale_x + self.left, y / self.scale_y + self.top
        return x, y, width / self.scale_x, height / self.scale_y

    def point_to_image(self, point: Sequence[float]) -> Point:
        return self.to_image((*point, 0, 0))[:2]

    def outline_to_image(self, outline: Outline, shape: Sequence[int]) -> Outline:
        return outline.resampled(self.to_image(outline.box), (shape[0], shape[1]))

    def outline_to_source(self, outline: Outline) -> Outline:
        return outline.resampled(self.to_source(outline.box), self.source_shape)

    def found_to_image(self, found: Found, shape: Sequence[int]) -> Found:
        box = found.box and self.to_image(found.box)
        outline = found.outline and self.outline_to_image(found.outline, shape)
        return dataclasses.replace(found, box=box, outline=outline)

    def found_to_source(self, found: Found) -> Found:
        box = found.box and self.to_source(found.box)
        outline = found.outline and self.outline_to_source(found.outline)
        return dataclasses.replace(found, box=box, outline=outline)

    def labels_to_source(self, labels: np.ndarray) -> np.ndarray:
        """Lay labels over the whole source, with 0 outside the crop."""
        x, y, width, height = map(round, self.to_source((0, 0, *labels.shape[::-1])))
        whole = np.zeros(self.source_shape, labels.dtype)
        window = whole[y : y + max(1, height), x : x + max(1, width)]
        window[:] = cv2.resize(labels, window.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        return whole


@dataclass(frozen=True, repr=False, eq=False)
class Frame:
    """An image, and what the stages so far have found in it.

    Attributes:
        index: The frame's number in its source, from 0.
        time: Seconds from the source's first frame; frames, if it has no times.
        image: ([depth,] height, width[, bands]). It is RGB or grey for a video file, and a masked
            array where a file hides pixels.
        segmentation: From a segment stage. Its labels match `image`.
        detections: From a detect stage, or your own: anything that `MultiTracker.update` takes,
            in source coordinates. None if no detector has run on this frame.
        targets: From a track stage, in source coordinates.
        objects: From a detect stage. Their labels match `image`.
        cutout: From a cutout stage. Its mask matches `image`.
        is_tracked: Whether a track stage has set `targets`, even to none.
        measured_bands: How many `means` each outlined target has; 0 if none is outlined.
        viewpoint: How the camera has moved since the first frame, once a stage that writes tracks
            has measured it.
        description: What the image's axes and values mean, with its units and georeference.
        segmented: The description of the image that a segment or detect stage saw, which later
            stages may have drawn over.
        origin: What all the frames of one input share, such as `notes` of what went amiss.
        placement: Where the image lies in its source, once it has been cropped or resized.

    Example:
        >>> segtrack.Frame(3, 0.1, np.zeros((40, 60)))
        Frame(3, 0.100 s, shape (40, 60))
    """

    index: int
    time: float
    image: Any
    segmentation: Segmentation | None = None
    detections: Any = None
    targets: Sequence[Target] = ()
    objects: Objects | None = field(default=None, kw_only=True)
    cutout: Cutout | None = field(default=None, kw_only=True)
    is_tracked: bool = field(default=False, kw_only=True)
    measured_bands: int = field(default=0, kw_only=True)
    viewpoint: Viewpoint | None = field(default=None, kw_only=True)
    origin: Origin = field(default_factory=Origin, kw_only=True)
    description: Description = field(default=Description.of_array(()), kw_only=True)
    segmented: Description | None = field(default=None, kw_only=True)
    placement: Placement | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        if (shape := np.shape(self.image)) != self.description.shape:
            object.__setattr__(self, "description", self.description.reshaped(shape))

    def replace(self, **changes: Any) -> "Frame":
        """Change some fields, as a stage does.

        Args:
            changes: New values for any of the attributes, by name.

        Returns:
            A new frame. This one stays as it is.

        Example:
            >>> frame = segtrack.Frame(0, 0.0, np.zeros((40, 60)))
            >>> frame.replace(detections=[(5, 5, 10, 10)]).detections
            [(5, 5, 10, 10)]
        """
        return dataclasses.replace(self, **changes)

    @property
    def labelled(self) -> Objects | Segmentation | None:
        """What the writers write: the objects, if a detect stage came last, or else the regions."""
        return self.objects or self.segmentation

    @property
    def geometry(self) -> Placement:
        return self.placement or Placement(self.image.shape[:2], self.description.georeference)

    @property
    def targets_in_image(self) -> list[Target]:
        """In the coordinates of `image`, which a crop or a resize may have changed."""
        return [self.geometry.found_to_image(one, self.image.shape) for one in self.targets]

    def __repr__(self) -> str:
        found = f", {self.segmentation!r}" if self.segmentation else ""
        found += f", {self.objects!r}" if self.objects else ""
        found += f", {self.cutout!r}" if self.cutout else ""
        found += f", {len(self.targets)} targets" if self.targets else ""
        return f"Frame({self.index}, {self.time:.3f} s, shape {self.image.shape}{found})"


def in_source(frame: Frame, description: Description) -> Description:
    """A description of a frame's image, as it was before any crop or resize."""
    if (at := frame.placement) is None:
        return description
    whole = description.moved(at.source_shape, 0, 0, 1 / at.scale_x, 1 / at.scale_y)
    return dataclasses.replace(whole, georeference=at.source_georeference)
