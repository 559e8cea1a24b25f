"""The result of segmenting an image, and the steps that lead to it."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from segtrack.core.merging import relabel
from segtrack.drawing.regions import draw_boundaries, encode_png
from segtrack.segmentation.encoding import Encoding
from segtrack.segmentation.filtering import make_window
from segtrack.segmentation.hierarchy import Hierarchy
from segtrack.segmentation.options import SegmentOptions, check_cut
from segtrack.segmentation.pixels import Layout, read_layout, read_pixels, require_fits_memory
from segtrack.segmentation.plain import PlainRegions, find_plain_regions
from segtrack.segmentation.survey import make_survey, take_sample
from segtrack.segmentation.table import PIXELS, Ruler, Table, mean_colours, measure, tabulate

_NOTEBOOK_SIDE = 1024


@dataclass(frozen=True, repr=False, eq=False)
class Segmentation:
    """One cut through an image's hierarchy of regions.

    Attributes:
        labels: int32, with the image's spatial shape. Regions are connected and numbered from 1
            to `count`; 0 marks masked pixels.
        count: The number of regions.
    """

    labels: np.ndarray
    count: int
    _plain: PlainRegions = field(kw_only=True)
    _merges: int = field(kw_only=True)
    _ruler: Ruler = field(kw_only=True)

    def cut(self, *, merge: float | None = None, regions: int | None = None) -> "Segmentation":
        """Return another cut of the same hierarchy. Cuts are nested, and take milliseconds."""
        check_cut(merge, regions)
        return _cut(self._plain, self._ruler, merge, regions)

    @cached_property
    def modes(self) -> np.ndarray:
        """Where each climb ended: `(z,) y, x` in pixels, then range values; NaN if masked."""
        plain = self._plain
        survey, drift, axes = plain.survey, plain.climbs.drift, len(plain.layout.shape)
        modes = np.empty((*plain.labels.shape, axes + plain.layout.bands), np.float32)
        starts: Any = np.indices(plain.labels.shape, sparse=True)
        for back, start in enumerate(starts[::-1][:axes]):
            modes[..., axes - 1 - back] = start + (drift[-1 - back] if back < len(drift) else 0)
        with np.errstate(over="ignore"):
            for band, values in enumerate(plain.climbs.values):
                modes[..., axes + band] = (
                    values * survey.bandwidth[band] + survey.encoding.origin[band]
                )
        modes[plain.labels == 0] = np.nan
        return modes.reshape(*plain.layout.shape, -1)

    @property
    def steps(self) -> np.ndarray:
        """How many mean shift steps each pixel took."""
        return np.abs(self._plain.climbs.steps).reshape(self.labels.shape)

    @property
    def converged(self) -> float:
        """The share of pixels that ended on a step shorter than `tol`."""
        shown = np.count_nonzero(self._plain.labels)
        return np.count_nonzero(self._plain.climbs.steps > 0) / shown if shown else 1.0

    @property
    def range_bandwidth(self) -> tuple[float, ...]:
        """The range bandwidth of each band, as given or estimated."""
        return tuple(self._plain.survey.bandwidth.tolist())

    @property
    def layout(self) -> Layout:
        """How the image's axes were read."""
        return self._plain.layout

    @property
    def hierarchy(self) -> Hierarchy:
        """The order and the levels at which the plain regions, those of `cut(merge=0)`, merge."""
        return self._plain.hierarchy

    @property
    def encoding(self) -> Encoding:
        """How its values were read."""
        return self._plain.survey.encoding

    @property
    def unit(self) -> str:
        """The unit of length in `table`, such as "µm" or "m"; "px" if the image has none."""
        return self._ruler.unit

    def table(self) -> Table:
        """Return one array per column and one row per region; `pandas.DataFrame` takes it as is.

        `area` and `centroid_*` are in `unit`, and on a map the centroid is in its CRS. `pixels` and
        the box (`x`, `y`, `width`, `height`) are in pixels. `mean_*` and `std_*` are per band, in
        the image's own values. `strength` is the least `merge` at which the region joins another.
        """
        table = self._ruler.apply(self._measure(), self.labels)
        return table | {"strength": self._plain.hierarchy.strengths(self._merges)}

    def render(self) -> np.ndarray:
        """Return the image with each region in its mean colour, and 0 where it is masked."""
        data = self._plain.pixels.data
        palette = mean_colours(self._measure(), self.layout, data.dtype)
        return self.layout.from_volume(palette.take(self.labels.reshape(data.shape[:3]), axis=0))

    def overlay(self, longest_side: int | None = None) -> np.ndarray:
        """Return an 8-bit RGB picture with the boundaries drawn; of a volume, its middle slice."""
        data = self._plain.pixels.data
        middle = len(data) // 2
        image = data[middle, ..., ::-1] if self.layout.color == "bgr" else data[middle]
        return draw_boundaries(image, self.labels.reshape(data.shape[:3])[middle], longest_side)

    def _measure(self) -> Table:
        data, black = self._plain.pixels.data, self._plain.survey.encoding.black
        measures = measure(self.labels.reshape(data.shape[:3]), self.count, data, black)
        return tabulate(measures, self.layout, black)

    def _repr_png_(self) -> bytes:
        return encode_png(self.overlay(_NOTEBOOK_SIDE))

    def __repr__(self) -> str:
        return f"Segmentation({self.count} regions, shape {self.labels.shape})"


def segment_image(
    image: np.ndarray,
    mask: Any,
    options: SegmentOptions,
    ruler: Ruler = PIXELS,
    encoding: Encoding | None = None,
) -> Segmentation:
    """Segment an array in memory. A clip passes each frame the `encoding` of its first."""
    layout = read_layout(image.shape, image.dtype, options)
    require_fits_memory(layout.shape)
    make_window(layout, options)  # refuses a window past the limit before anything is allocated
    # The result reads the image later, by when the caller may have reused its buffer.
    pixels = read_pixels(image.copy(), mask, layout)
    survey = make_survey([take_sample(pixels, layout)], layout, options, encoding)
    plain = find_plain_regions(pixels, layout, survey, options)
    return _cut(plain, ruler, options.merge, options.regions)


def _cut(
    plain: PlainRegions, ruler: Ruler, merge: float | None, regions: int | None
) -> Segmentation:
    merges = 0 if merge == 0 else plain.hierarchy.steps_to(merge, regions)
    labels = (
        relabel(plain.labels, plain.hierarchy.groups(merges)) if merges else plain.labels.copy()
    )
    return Segmentation(
        labels.reshape(plain.layout.shape),
        plain.count - merges,
        _plain=plain,
        _merges=merges,
        _ruler=ruler,
    )
