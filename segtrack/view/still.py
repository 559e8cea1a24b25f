"""A picture or a volume, which is read once for all the jobs that take a still."""

import functools
import math
from typing import Any

import numpy as np

from segtrack import defaults
from segtrack.axes import UNNAMED
from segtrack.errors import DataError
from segtrack.pipeline.frame import Frame
from segtrack.pipeline.sources import source_frames
from segtrack.view.reading import Reading
from segtrack.view.screen import Encoded, Look, Screen

_SAMPLED_SLICES = 8


class Still:
    def __init__(self, reading: Reading) -> None:
        self._reading, self._source = reading, reading.opened.source.as_image(reading.channel_axis)
        self.is_volume = self._source.description.sizes.get("Z", 1) > 1

    @property
    def obstacle(self) -> str | None:
        """Why the file cannot be viewed as a still, if it cannot."""
        stored, chosen = self._source.description, self._reading.selection.bands
        if self._source.is_clip:
            return "it is a clip"
        if UNNAMED in stored.axes:
            return (
                f"shape {stored.shape} is ambiguous: say where its bands are, with --channel-axis"
            )
        pixels = math.prod(stored.shape) // max(stored.band_count, 1)
        if defaults.needs_tiles(pixels, len(chosen) if chosen else stored.band_count):
            return "this image is too large for a browser: view a crop of it"
        return None

    @functools.cached_property
    def frame(self) -> Frame:
        reading = self._reading
        (frame,) = source_frames(self._source, reading.opened.stem, reading.selection, lazy=False)
        if not frame.image.size:
            raise DataError(f"{reading.opened.path}: the image is empty")
        return frame

    @functools.cached_property
    def slices(self) -> np.ndarray:
        """(depth, height, width, bands)"""
        image, axes = self.frame.image, self.frame.description.axes
        image = np.moveaxis(image, axes.index("C"), -1) if "C" in axes else image[..., None]
        return image if "Z" in axes else image[None]

    @functools.cached_property
    def screen(self) -> Screen:
        sample = self.slices[:: math.ceil(len(self.slices) / _SAMPLED_SLICES)]
        return Screen(sample.reshape(-1, *sample.shape[2:]), self.frame.description, is_still=True)

    def describe(self) -> dict[str, Any]:
        count, height, width, _ = self.slices.shape
        facts = {"kind": "slices", "count": count, "width": width, "height": height}
        return facts | self.screen.describe()

    def encoded(self, index: int, look: Look, is_full: bool) -> Encoded:
        self.check_voxel(0, 0, index)
        return self.screen.encode(self.slices[index], look, is_full)

    def check_voxel(self, x: int, y: int, index: int = 0) -> None:
        depth, height, width, _ = self.slices.shape
        if not (0 <= x < width and 0 <= y < height and 0 <= index < depth):
            raise DataError("that place lies outside the image")

    def slice_of(self, labels: np.ndarray, index: int) -> np.ndarray:
        self.check_voxel(0, 0, index)
        return labels.reshape(self.slices.shape[:3])[index]

    def label_at(self, labels: np.ndarray, x: int, y: int, index: int = 0) -> int:
        self.check_voxel(x, y, index)
        return int(self.slice_of(labels, index)[y, x])
