"""From pixels to the source's own unit, for regions and for tracks alike."""

from functools import partial
from typing import Any

import numpy as np

from segtrack.io import units
from segtrack.io.arrays import slabs
from segtrack.io.description import Description
from segtrack.io.georeference import Georeference
from segtrack.pipeline.frame import Frame
from segtrack.segmentation.table import Ruler, Table

# A pixel's area changes slowly over a map, so it is measured at this many points and interpolated.
_LATTICE = (513, 33)
_PIXELS_AT_ONCE = 2**20


def measuring_georeference(image: Description) -> Georeference | None:
    """The georeference, if lengths come from it. A spacing overrules it, and it has no depth."""
    return None if image.spacing or "Z" in image.axes else image.georeference


def unit_of(image: Description) -> str:
    if georeference := measuring_georeference(image):
        return georeference.unit
    return image.unit if image.steps else units.PIXELS


def time_unit(frame: Frame) -> str:
    return units.SECONDS if frame.origin.is_timed else "frame"


def pixel_size(image: Description, x: float, y: float) -> tuple[float, float]:
    """The width and height of the pixel at (x, y), in `unit_of(image)`."""
    if georeference := measuring_georeference(image):
        ((height, width),) = _sizes_at(georeference, np.array([x]), np.array([y])).tolist()
        return width, height
    *_, height, width = image.steps or (1.0, 1.0)
    return width, height


def ruler_for(image: Description) -> Ruler:
    ruler = Ruler(unit_of(image), tuple(band.name for band in image.bands))
    if not (georeference := measuring_georeference(image)):
        return ruler
    return ruler._replace(
        to_map=partial(_to_map, georeference), pixel_sizes=partial(_pixel_sizes, georeference)
    )


def _pixel_sizes(georeference: Georeference, table: Table) -> np.ndarray:
    return _sizes_at(georeference, table["centroid_x"] + 0.5, table["centroid_y"] + 0.5)


def _sizes_at(georeference: Georeference, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """(count, 2): the height and width of the pixel at each place."""
    across, down = georeference.pixel_sides(x, y)
    return np.linalg.norm([down, across], axis=2).T


def _to_map(georeference: Georeference, table: Table, labels: Any) -> Table:
    x, y = georeference.to_map(table["centroid_x"] + 0.5, table["centroid_y"] + 0.5)
    if georeference.is_uniform:
        area = table["pixels"] * abs(georeference.transform.determinant)
    else:
        area = _sum_areas(georeference, labels, len(x))
    return table | {"area": area, "centroid_x": x, "centroid_y": y}


def _sum_areas(georeference: Georeference, labels: Any, count: int) -> np.ndarray:
    """Each region's area, where pixels differ in size: as in degrees, toward the poles."""
    rows, columns = (
        np.linspace(0.5, size - 0.5, min(size, most))
        for size, most in zip(labels.shape, _LATTICE, strict=True)
    )
    across, down = georeference.pixel_sides(*(grid.ravel() for grid in np.meshgrid(columns, rows)))
    lattice = np.linalg.norm(np.cross(across, down), axis=1).reshape(len(rows), -1)
    height, width = labels.shape
    by_row = np.column_stack([np.interp(np.arange(height) + 0.5, rows, line) for line in lattice.T])
    shares = np.array(
        [np.interp(np.arange(width) + 0.5, columns, one) for one in np.eye(len(columns))]
    )
    totals, top = np.zeros(count + 1), 0
    for slab in slabs(labels):
        for part in np.array_split(slab, -(-slab.size // _PIXELS_AT_ONCE)):
            areas = by_row[top : top + len(part)] @ shares
            totals += np.bincount(part.ravel(), areas.ravel(), count + 1)
            top += len(part)
    return totals[1:]
