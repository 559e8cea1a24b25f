"""An image with its labels: what every result measures and draws from."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from segtrack.segmentation.perimeters import count_crossings
from segtrack.segmentation.pixels import Layout
from segtrack.segmentation.table import Totals, mean_colours, measure

Array = Any  # a NumPy array; or, of a scene in tiles, a Dask array


class Preview(NamedTuple):
    """A picture, or the middle slice of a volume, which may have been shrunk."""

    image: np.ndarray  # (rows, columns, up to 3 bands), with red first
    labels: np.ndarray


class Labelled(ABC):
    layout: Layout

    @property
    @abstractmethod
    def labels(self) -> Array:
        """int32, in the image's spatial shape."""

    @property
    @abstractmethod
    def totals(self) -> Totals: ...

    @abstractmethod
    def render(self) -> Array:
        """The image with each label in its mean colour, and 0 where the label is 0."""

    @abstractmethod
    def preview(self, longest_side: int | None, band: int | None = None) -> Preview:
        """Of the first three bands, or of one."""

    def shown_bands(self, band: int | None) -> slice:
        if band is not None:
            return slice(band, band + 1)
        return slice(None, None, -1) if self.layout.color == "bgr" else slice(3)


@dataclass(frozen=True, eq=False)
class LabelledArray(Labelled):
    """
    Attributes:
        data: (depth, height, width, bands).
        volume: Its labels, (depth, height, width), from 0 to `count`.
        black: See `measure`.
    """

    layout: Layout
    data: np.ndarray
    volume: np.ndarray
    count: int
    black: np.ndarray

    @property
    def labels(self) -> np.ndarray:
        return self.volume.reshape(self.layout.shape)

    @property
    def totals(self) -> Totals:
        crossings = count_crossings(np.pad(self.labels, 1), self.count)
        return Totals(
            measure(self.volume, self.count, self.data, self.black), crossings, self.black
        )

    def render(self) -> np.ndarray:
        measures = measure(self.volume, self.count, self.data, self.black)
        palette = mean_colours(measures, self.black, self.data.dtype)
        return self.layout.from_volume(palette.take(self.volume, axis=0))

    def preview(self, longest_side: int | None, band: int | None = None) -> Preview:
        stride = -(-max(self.volume.shape[1:]) // longest_side) if longest_side else 1
        key = np.s_[len(self.data) // 2, ::stride, ::stride]
        return Preview(self.data[key][..., self.shown_bands(band)], self.volume[key])
