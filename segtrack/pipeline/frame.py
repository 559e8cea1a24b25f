"""The one value that flows through a pipeline."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np

from segtrack.io.picture import Tags
from segtrack.tracking.target import Box, Outline, Target

if TYPE_CHECKING:
    from segtrack.segmentation.result import Segmentation
    from segtrack.tiles.result import TiledSegmentation


@dataclass(frozen=True)
class Source:
    """What all the frames of one input share."""

    stem: str = "frames"
    path: Path | None = None
    is_still: bool = False
    count: int | None = None  # a hint
    rate: float | None = None  # frames a second, if the times are fit for playback


@dataclass(frozen=True)
class Placement:
    """Where a cropped or resized image lies in its source, whose shape is `source_shape`."""

    source_shape: tuple[int, int]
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

    def outline_to_source(self, outline: Outline) -> Outline:
        return outline.resampled(self.to_source(outline.box), self.source_shape)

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
        time: Seconds from the source's first frame.
        image: RGB or grey for video; a masked array where a file hides pixels.
        segmentation: From a segment stage. Its labels match `image`.
        detections: From a detect stage, or your own: `Detection`s or boxes, in source coordinates.
        targets: From a track stage, in source coordinates.
    """

    index: int
    time: float
    image: Any
    segmentation: "Segmentation | TiledSegmentation | None" = None
    detections: Sequence[Any] | None = None
    targets: Sequence[Target] = ()
    source: Source = field(default_factory=Source, kw_only=True)
    tags: Tags = field(default_factory=Tags, kw_only=True)
    placement: Placement | None = field(default=None, kw_only=True)  # None until cropped or resized

    def replace(self, **changes: Any) -> "Frame":
        """Return a copy with some fields changed."""
        return dataclasses.replace(self, **changes)

    @property
    def geometry(self) -> Placement:
        return self.placement or Placement(self.image.shape[:2])

    def __repr__(self) -> str:
        found = f", {self.segmentation!r}" if self.segmentation else ""
        found += f", {len(self.targets)} targets" if self.targets else ""
        return f"Frame({self.index}, {self.time:.3f} s, shape {self.image.shape}{found})"
