"""Measurements per region. They are sums and extremes, so tiles can pool them."""

from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from segtrack import defaults
from segtrack.core.measure import PIXEL_COUNT, POSITIONS, VALUES, measure_regions
from segtrack.segmentation.filtering import cast_like
from segtrack.segmentation.perimeters import estimate_perimeters, roundness
from segtrack.segmentation.pixels import Layout

Table = dict[str, np.ndarray]


class Ruler(NamedTuple):
    """What the source says about a table: its unit of length, and the names of its bands.

    A map also converts from pixels.
    """

    unit: str = defaults.PIXEL_UNIT
    band_names: tuple[str, ...] = ()
    to_map: Callable[[Table, Any], Table] | None = None  # takes the table and the labels
    pixel_sizes: Callable[[Table], np.ndarray] | None = None  # (regions, 2): height and width


IN_PIXELS = Ruler()


class Measures(NamedTuple):
    """A row per label, from 0."""

    sums: np.ndarray  # the columns of `core.measure`
    lows: np.ndarray  # the least z, y and x, and then value in each band
    highs: np.ndarray  # the greatest

    @classmethod
    def empty(cls, count: int, bands: int) -> "Measures":
        lows = np.full((count + 1, 3 + bands), np.inf)
        return cls(np.zeros((count + 1, VALUES + 2 * bands)), lows, -lows)

    @property
    def pixels(self) -> np.ndarray:
        """(regions,), without label 0."""
        return self.sums[1:, PIXEL_COUNT]

    def corners(self) -> tuple[np.ndarray, np.ndarray]:
        """Each region's box: its first z, y and x, and those past its last, as (regions, 3)."""
        return self.lows[1:, :3].astype(np.int32), self.highs[1:, :3].astype(np.int32) + 1

    def moments(self) -> list[np.ndarray]:
        """The bands' means and their mean squares, each (regions, bands)."""
        return np.split(self.sums[1:, VALUES:] / self.pixels[:, None], 2, axis=1)

    def add(self, labels: np.ndarray, part: "Measures") -> None:
        """Pool a tile's measures, whose rows are those of these labels."""
        np.add.at(self.sums, labels, part.sums)
        np.minimum.at(self.lows, labels, part.lows)
        np.maximum.at(self.highs, labels, part.highs)


class Totals(NamedTuple):
    """What a table is made from."""

    measures: Measures
    crossings: np.ndarray  # from `count_crossings`
    black: np.ndarray  # see `measure`


def measure(
    labels: np.ndarray, count: int, data: np.ndarray, black: np.ndarray, origin: Any = (0, 0, 0)
) -> Measures:
    """Measure a volume of bands. Values are summed less `black`, which keeps deviations exact."""
    totals = Measures.empty(count, data.shape[-1])
    rows = max(1, 2**18 // data[0, 0].size)
    for z in range(len(data)):
        for top in range(0, data.shape[1], rows):
            with np.errstate(invalid="ignore"):  # masked pixels may hold anything
                values = np.array(data[z, top : top + rows], float, order="C")
            strip, corner = np.array(labels[z, top : top + rows]), np.add(origin, (z, top, 0))
            measure_regions(strip, values, black, corner, *totals)
    return totals


def tabulate(totals: Totals, own: Table, layout: Layout, ruler: Ruler, labels: Any) -> Table:
    """`Segmentation.table`. `own` has the columns that only this kind of result knows."""
    measures, crossings, black = totals
    table = _places(measures, layout)
    spacings = np.tile(layout.spacing, (len(measures.pixels), 1))
    spacings = ruler.pixel_sizes(table) if ruler.pixel_sizes else spacings
    perimeters = estimate_perimeters(crossings[1:], spacings)
    areas = measures.pixels * spacings.prod(1)
    table = ruler.to_map(table, labels) if ruler.to_map else table

    means, squares = measures.moments()
    spread = {"mean": means + black, "std": np.sqrt((squares - means**2).clip(0))}
    extremes = {"min": measures.lows[1:, 3:], "max": measures.highs[1:, 3:]}
    numbers = {str(band): band for band in range(layout.bands)}
    table |= _by_band(spread, numbers)
    table |= own | {"perimeter": perimeters}
    table["roundness"] = roundness(areas, perimeters, len(layout.shape))
    table |= _by_band(extremes, numbers)
    return table | _by_band(spread | extremes, _usable_names(ruler.band_names, numbers))


def _places(measures: Measures, layout: Layout) -> Table:
    """The columns that say where each region is, and how large."""
    sums, pixels = measures.sums[1:], measures.pixels
    starts, stops = measures.corners()
    table = {
        "label": np.arange(1, len(sums) + 1),
        "area": pixels * np.prod(layout.spacing),
        "pixels": pixels.astype(np.int64),
    }
    axes = [(2, "x", "width"), (1, "y", "height"), (0, "z", "depth")][: len(layout.shape)]
    for (axis, name, _), step in zip(axes, layout.spacing[::-1], strict=True):
        table[f"centroid_{name}"] = sums[:, POSITIONS + axis] / pixels * step
    table |= {name: starts[:, axis] for axis, name, _ in axes}
    return table | {extent: stops[:, axis] - starts[:, axis] for axis, _, extent in axes}


def _by_band(statistics: Table, bands: dict[str, int]) -> Table:
    return {
        f"{statistic}_{name}": values[:, band].copy()
        for statistic, values in statistics.items()
        for name, band in bands.items()
    }


def _usable_names(names: tuple[str, ...], numbers: dict[str, int]) -> dict[str, int]:
    """Those that stand for one band alone, even in a database, which ignores case."""
    tidy = [" ".join(name.split()) for name in names]
    uses = Counter(name.casefold() for name in (*tidy, *numbers))
    return {name: band for band, name in enumerate(tidy) if name and uses[name.casefold()] == 1}


def mean_colours(measures: Measures, black: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """Each label's mean values in the image's type, with 0 for label 0."""
    return cast_like(np.pad(measures.moments()[0] + black, ((1, 0), (0, 0))), dtype)
