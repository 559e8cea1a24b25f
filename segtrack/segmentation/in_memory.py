"""Segmenting an image that is held in memory."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np

from segtrack.core.grouping import relabel
from segtrack.options.images import SegmentOptions
from segtrack.segmentation.filtering import make_features, make_window
from segtrack.segmentation.hierarchy import Hierarchy
from segtrack.segmentation.labelled import LabelledArray
from segtrack.segmentation.pixels import (
    Layout,
    Pixels,
    read_layout,
    read_pixels,
    require_fits_memory,
)
from segtrack.segmentation.plain import PlainRegions, find_plain_regions, link_modes
from segtrack.segmentation.result import Segmentation
from segtrack.segmentation.statistics import ImageStatistics, estimate_statistics, take_sample
from segtrack.segmentation.table import (
    IN_PIXELS,
    Ruler,
    Table,
    tabulate,
)

# glibc returns freed memory to the system, until it has once freed a larger block than that. A
# photo would otherwise spend a quarter of its time faulting the same pages in again.
np.empty(31 * 2**20, np.uint8)


@dataclass(frozen=True, repr=False, eq=False)
class InMemorySegmentation(Segmentation):
    """A `Segmentation` that keeps its whole hierarchy."""

    _plain: PlainRegions = field(kw_only=True)
    _merges: int = field(kw_only=True)
    _labels: np.ndarray = field(kw_only=True)

    @classmethod
    def cut_from(cls, plain: PlainRegions, options: SegmentOptions, ruler: Ruler) -> Self:
        merges = 0 if options.merge == 0 else plain.hierarchy.steps_for(options)
        labels = (
            relabel(plain.labels, plain.hierarchy.groups(merges)) if merges else plain.labels.copy()
        )
        return cls(
            plain.image.layout,
            _options=options,
            _ruler=ruler,
            _plain=plain,
            _merges=merges,
            _labels=labels.reshape(plain.image.layout.shape),
        )

    def _cut(self, options: SegmentOptions) -> Any:
        plain = self._plain
        if options.size != self._options.size:
            plain = link_modes(plain.image, options)
        return InMemorySegmentation.cut_from(plain, options, self._ruler)

    @property
    def labels(self) -> np.ndarray:
        return self._labels

    @property
    def groups(self) -> np.ndarray:
        """For each plain label from 0, the number of its region."""
        if not self._merges:
            return np.arange(self._plain.count + 1, dtype=np.int32)
        return self.hierarchy.groups(self._merges)

    @property
    def count(self) -> int:
        return self._plain.count - self._merges

    @cached_property
    def modes(self) -> np.ndarray:
        modes = self._plain.image.modes.coordinates(self.layout, self._statistics)
        return modes.reshape(*self.layout.shape, -1)

    @property
    def steps(self) -> np.ndarray:
        return self._plain.image.modes.steps.reshape(self.layout.shape)

    @property
    def converged(self) -> float:
        converged, shown = self._plain.image.modes.count_converged()
        return converged / shown if shown else 1.0

    @property
    def _statistics(self) -> ImageStatistics:
        return self._plain.image.statistics

    @property
    def hierarchy(self) -> Hierarchy:
        """The order and the levels at which the plain regions, those of `cut(merge=0)`, merge."""
        return self._plain.hierarchy

    def table(self) -> Table:
        own = {"strength": self.hierarchy.strengths(self._merges)}
        return tabulate(self._labelled.totals, own, self.layout, self._ruler, self._labels)

    @property
    def _labelled(self) -> LabelledArray:
        data, black = self._plain.image.pixels.data, self.encoding.black
        return LabelledArray(
            self.layout, data, self._labels.reshape(data.shape[:3]), self.count, black
        )

    def __repr__(self) -> str:
        return f"Segmentation({self.count} regions, shape {self.labels.shape})"


def read_image(image: np.ndarray, mask: Any, options: SegmentOptions) -> tuple[Layout, Pixels]:
    layout = read_layout(image.shape, image.dtype, options)
    require_fits_memory(layout.shape)
    make_window(layout, options)  # refuses a window past the limit before anything is allocated
    # The result reads the image later, by when the caller may have reused its buffer.
    return layout, read_pixels(image.copy(), mask, layout)


def segment_image(
    image: np.ndarray, mask: Any, options: SegmentOptions, ruler: Ruler = IN_PIXELS
) -> InMemorySegmentation:
    layout, pixels = read_image(image, mask, options)
    statistics = estimate_statistics([take_sample(pixels, layout)], layout, options)
    features = make_features(pixels, statistics, make_window(layout, options), options.threads)
    plain = find_plain_regions(pixels, layout, statistics, options, features)
    return InMemorySegmentation.cut_from(plain, options, ruler)
