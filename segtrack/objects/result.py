"""The result of `detect`."""

import math
from dataclasses import dataclass, replace

import numpy as np

from segtrack.drawing.objects import draw_objects
from segtrack.drawing.regions import NOTEBOOK_SIDE, encode_png
from segtrack.objects.selection import Candidates, taken
from segtrack.segmentation.labelled import Array, Labelled, LabelledArray
from segtrack.segmentation.pixels import Layout
from segtrack.segmentation.table import Ruler, Table, tabulate

SURE_SCORE = 0.75  # an object with a lower score is drawn in another colour


@dataclass(frozen=True, repr=False, eq=False)
class Objects:
    """The objects in an image or a volume, as `segtrack.detect` returns them.

    Attributes:
        diameter: The usual diameter that was sought, in pixels, as given or estimated. NaN if the
            objects are a segmentation's regions, or what moved.

    Example:
        >>> image = 200.0 * (np.hypot(*np.mgrid[-30:30, -40:40]) < 10)
        >>> objects = segtrack.detect(image)
        >>> objects.count, objects.labels.shape, objects.unit
        (1, (60, 80), 'px')
    """

    diameter: float
    _labelled: Labelled
    _candidates: Candidates
    _ruler: Ruler
    _band: int | None

    @property
    def layout(self) -> Layout:
        """How the image's axes were read."""
        return self._labelled.layout

    @property
    def labels(self) -> Array:
        """int32, ([depth,] height, width). The objects are numbered from 1, from the top of the
        image down (in a volume, from the first slice on), and the background is 0. For a scene in
        tiles, it is a lazy Dask array.
        """
        return self._labelled.labels

    @property
    def count(self) -> int:
        """The number of objects."""
        return len(self.scores)

    @property
    def boxes(self) -> np.ndarray:
        """(count, 4): each object's x, y, width and height, in pixels."""
        starts, stops = (corner[:, :0:-1] for corner in self._candidates.measures.corners())
        return np.hstack([starts, stops - starts])

    @property
    def scores(self) -> np.ndarray:
        """(count,): as in `table`."""
        return self._candidates.scores

    @property
    def unit(self) -> str:
        """The unit of length in `table`, such as "µm" or "m"; "px" if the image has none."""
        return self._ruler.unit

    def table(self) -> Table:
        """Measure the objects.

        Returns:
            A dict with an array of `count` values for each column, which `pandas.DataFrame` takes
            as it is. It has the columns of `Segmentation.table`, without `strength`, and these:
            `diameter`, in `unit`, is that of a disc or a ball of the object's size. `score` is the
            chance, from 0 to 1, that the object is a true one. `on_border` is true where the
            image's edge or its mask cuts the object, so that it is measured too small.

        Example:
            >>> image = 200.0 * (np.hypot(*np.mgrid[-30:30, -40:40]) < 10)
            >>> table = segtrack.detect(image).table()
            >>> table["diameter"].round().tolist(), table["on_border"].tolist()
            ([20.0], [False])
        """
        measures, scores, is_cut = self._candidates
        shape, (starts, stops) = np.array(self.layout.volume_shape), measures.corners()
        at_edge = (((starts == 0) | (stops == shape)) & (shape > 1)).any(1)
        own = {"score": scores.round(3), "on_border": at_edge | is_cut}
        table = tabulate(self._labelled.totals, own, self.layout, self._ruler, self.labels)
        if self.layout.is_volume:
            diameters = np.cbrt(table["area"] * 6 / math.pi)
        else:  # a lone slice has a thickness, which its area includes
            diameters = np.sqrt(table["area"] / math.prod(self.layout.spacing[:-2]) * 4 / math.pi)
        return {"label": table["label"], "area": table["area"], "diameter": diameters} | table

    def render(self) -> Array:
        """Paint each object in its mean colour.

        Returns:
            An array of the image's shape and type, with 0 on the background.

        Example:
            >>> image = 200.0 * (np.hypot(*np.mgrid[-30:30, -40:40]) < 10)
            >>> len(np.unique(segtrack.detect(image).render()))
            2
        """
        return self._labelled.render()

    def overlay(self, longest_side: int | None = None) -> np.ndarray:
        """Outline and number the objects on the image; of a volume, on its middle slice.

        Outlines are yellow, or blue for a score below 0.75.

        Args:
            longest_side: Shrink it to at most this many pixels. For a tiled scene that is 4096 by
                default.

        Returns:
            An 8-bit RGB picture, (height, width, 3).

        Example:
            >>> image = 200.0 * (np.hypot(*np.mgrid[-30:30, -40:40]) < 10)
            >>> segtrack.detect(image).overlay().shape
            (60, 80, 3)
        """
        image, labels = self._labelled.preview(longest_side, self._band)
        return draw_objects(image, labels, self.scores < SURE_SCORE)

    def _repr_png_(self) -> bytes:
        return encode_png(self.overlay(NOTEBOOK_SIDE))

    def __repr__(self) -> str:
        return f"Objects({self.count} found, shape {self.layout.shape})"


def only(objects: Objects, is_kept: np.ndarray) -> Objects:
    """Those that are flagged, numbered afresh. Their labels must be in memory."""
    labelled = objects._labelled
    if is_kept.all() or not isinstance(labelled, LabelledArray):
        return objects
    lookup = np.append(0, is_kept.cumsum() * is_kept).astype(np.int32)
    labelled = replace(labelled, volume=lookup[labelled.volume], count=int(is_kept.sum()))
    return replace(
        objects, _labelled=labelled, _candidates=taken(objects._candidates, np.flatnonzero(is_kept))
    )
