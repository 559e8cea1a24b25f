"""The result of `segment`. It has the same members whether it was made in memory or in tiles."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from segtrack.drawing.regions import NOTEBOOK_SIDE, draw_boundaries, encode_png
from segtrack.options.images import SegmentOptions
from segtrack.segmentation.encoding import Encoding
from segtrack.segmentation.labelled import Array, Labelled
from segtrack.segmentation.pixels import Layout
from segtrack.segmentation.statistics import ImageStatistics
from segtrack.segmentation.table import Ruler, Table


@dataclass(frozen=True, repr=False, eq=False)
class Segmentation(ABC):
    """One cut through an image's hierarchy of regions, as `segtrack.segment` returns it.

    The arrays of a `TiledSegmentation` are lazy Dask arrays; `numpy.asarray` takes either kind.

    Attributes:
        layout: How the image's axes were read.

    Example:
        >>> result = segtrack.segment(np.kron([[0, 200]], np.ones((20, 30))))
        >>> result.count, result.labels.shape, result.unit
        (2, (20, 60), 'px')
    """

    layout: Layout
    _options: SegmentOptions = field(kw_only=True)
    _ruler: Ruler = field(kw_only=True)

    @property
    @abstractmethod
    def labels(self) -> Array:
        """int32, ([depth,] height, width). Each region is connected, and they are numbered from 1
        in the order of their first pixels. 0 marks masked pixels. In a clip, a region keeps the
        label that it first had, so some numbers are missing.
        """

    @property
    def numbered(self) -> Array:
        """`labels`, but from 1 to `count` even in a clip."""
        return self._labelled.labels

    @property
    @abstractmethod
    def count(self) -> int:
        """The number of regions."""

    @property
    @abstractmethod
    def modes(self) -> Array:
        """float32, ([depth,] height, width, coordinates): where each pixel's climb ended. The
        coordinates are `(z,) y, x` in pixels, and then the range values. NaN if it is masked.
        """

    @property
    @abstractmethod
    def steps(self) -> Array:
        """int16, shaped as `labels`: how many mean shift steps each pixel took."""

    @property
    @abstractmethod
    def converged(self) -> float:
        """The share of the pixels that ended on a step shorter than `tol`."""

    @property
    @abstractmethod
    def _statistics(self) -> ImageStatistics: ...

    @property
    @abstractmethod
    def _labelled(self) -> Labelled: ...

    @property
    def range_bandwidth(self) -> tuple[float, ...]:
        """The range bandwidth of each band, as given or estimated."""
        return tuple(self._statistics.bandwidth.tolist())

    @property
    def encoding(self) -> Encoding:
        """How the image's values were read."""
        return self._statistics.encoding

    @property
    def unit(self) -> str:
        """The unit of length in `table`, such as "µm" or "m"; "px" if the image has none."""
        return self._ruler.unit

    def cut(
        self, *, merge: float | None = None, regions: int | None = None, size: int | None = None
    ) -> Self:
        """Cut the hierarchy somewhere else; with no argument, at the default level.

        In memory, cuts by `merge` and `regions` are nested and take milliseconds. Each `size` has
        a hierarchy of its own, which is built from the same modes. A tiled scene is segmented
        again.

        Args:
            merge: The level, from 0 for the plain regions to 1 for a single one.
            regions: How many regions to aim for, in place of `merge`.
            size: The pixels in each of even, compact regions, in place of either.

        Returns:
            Another result of the same kind.

        Example:
            >>> result = segtrack.segment(np.kron([[0, 100, 200]], np.ones((20, 30))))
            >>> result.count, result.cut(regions=2).count
            (3, 2)
        """
        options = SegmentOptions.taken_from(self._options, merge=merge, regions=regions, size=size)
        return self._cut(options)

    @abstractmethod
    def _cut(self, options: SegmentOptions) -> Self: ...

    def persist(self) -> Self:
        """Do the work now and keep it. A result in memory has done so already.

        Returns:
            The same result, from which later requests do not start at the pixels again.

        Example:
            >>> image = np.kron([[0, 200]], np.ones((20, 30)))
            >>> segtrack.segment(image, tile_size=32).persist().count
            2
        """
        return self

    @abstractmethod
    def table(self) -> Table:
        """Measure the regions.

        Returns:
            A dict with an array of `count` values for each column, which `pandas.DataFrame` takes
            as it is. `area`, `perimeter` and `centroid_*` are in `unit`, and on a map the centroid
            is in its CRS. `roundness` is 1 for a disc. `pixels` and the box (`x`, `y`, `width`,
            `height`) are in pixels. `mean_*`, `std_*`, `min_*` and `max_*` are in the image's own
            values, by each band's number and again by its name in the file, if it has one.
            `strength` is the least `merge` at which the region joins another; it is NaN with
            `size`, and for a tiled scene at `merge=0`.

        Example:
            >>> table = segtrack.segment(np.kron([[0, 200]], np.ones((20, 30)))).table()
            >>> table["pixels"].tolist(), table["mean_0"].tolist()
            ([600, 600], [0.0, 200.0])
        """

    def render(self) -> Array:
        """Paint each region in its mean colour.

        Returns:
            An array of the image's shape and type, with 0 where it is masked.

        Example:
            >>> image = np.kron([[0, 200]], np.ones((20, 30)))
            >>> np.unique(segtrack.segment(image).render()).tolist()
            [0.0, 200.0]
        """
        return self._labelled.render()

    def overlay(self, longest_side: int | None = None) -> np.ndarray:
        """Draw the boundaries on the image; of a volume, on its middle slice.

        Args:
            longest_side: Shrink it to at most this many pixels. For a tiled scene that is 4096 by
                default.

        Returns:
            An 8-bit RGB picture, (height, width, 3).

        Example:
            >>> segtrack.segment(np.kron([[0, 200]], np.ones((20, 30)))).overlay().shape
            (20, 60, 3)
        """
        return draw_boundaries(*self._labelled.preview(longest_side))

    def _repr_png_(self) -> bytes:
        return encode_png(self.overlay(NOTEBOOK_SIDE))
