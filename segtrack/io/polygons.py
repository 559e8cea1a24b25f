"""Regions as polygons that follow pixel edges, in GeoPackage or GeoJSON."""

import io
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from segtrack.errors import DataError, import_extra
from segtrack.io.image_writers import slabs
from segtrack.io.picture import Place

POLYGON_SUFFIXES = (".gpkg", ".geojson", ".json")


def require_polygon_tools() -> None:
    for module in ("rasterio", "pyogrio", "shapely"):
        import_extra(module, "geo", "writing polygons")


def write_polygons(
    path: Path, name: Path, labels: Any, table: dict[str, np.ndarray], place: Place | None
) -> None:
    """Write a feature per row of `table`. GeoJSON is in WGS 84; with no place, pixels serve."""
    import pyogrio.raw
    import shapely
    from rasterio import warp

    if labels.ndim != 2:
        raise DataError(f"{name}: polygons need a picture, not a volume: write labels instead")
    is_json = path.suffix.lower() != ".gpkg"
    crs = place and (place.crs or ("EPSG:4326" if place.rpcs else None))
    if place and is_json and not crs:
        raise DataError(f"{name}: the image has no CRS to convert to WGS 84: use .gpkg")

    def locate(points: np.ndarray) -> np.ndarray:
        if place is None:
            return points
        x, y = _to_map(place, *points.T)
        return np.column_stack(warp.transform(crs, "EPSG:4326", x, y) if is_json else (x, y))

    shapes = shapely.orient_polygons(shapely.transform(_trace(labels, table["label"]), locate))
    written = io.BytesIO()  # GDAL does not report every failed write to a file
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*crs.*")
        pyogrio.raw.write(
            written,
            shapely.to_wkb(shapes),
            list(table.values()),
            list(table),
            layer="regions",
            driver="GeoJSON" if is_json else "GPKG",
            geometry_type="Polygon" if (shapely.get_type_id(shapes) == 3).all() else "Unknown",
            crs=None if is_json or not crs else getattr(crs, "wkt", crs),
        )
    path.write_bytes(written.getbuffer())


def _to_map(place: Place, columns: np.ndarray, rows: np.ndarray) -> tuple[Any, Any]:
    from rasterio import transform

    if not place.transform.is_identity or not (place.gcps or place.rpcs):
        return place.transform * (columns, rows)
    return transform.xy(place.gcps or place.rpcs, rows, columns, offset="ul")


def _trace(labels: Any, wanted: np.ndarray) -> np.ndarray:
    """Return each label's outline in pixels, with a vertex wherever any outline has one.

    Without those, a long edge and its neighbours' short ones would part when projected.
    """
    import rasterio
    import shapely
    from rasterio import features

    shapes = np.full(int(wanted.max(initial=0)) + 1, shapely.Polygon())
    with warnings.catch_warnings(), rasterio.MemoryFile() as memory:
        warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
        with memory.open(
            driver="GTiff", width=labels.shape[1], height=labels.shape[0], count=1, dtype="int32",
            compress="deflate", zlevel=1, bigtiff="yes",
        ) as dataset:  # fmt: skip
            top = 0
            for slab in slabs(labels):
                dataset.write(slab, 1, window=((top, top + len(slab)), (0, labels.shape[1])))
                top += len(slab)
        with memory.open() as dataset:
            for outline, label in features.shapes(rasterio.band(dataset, 1)):
                if label:
                    shape, known = shapely.geometry.shape(outline), shapes[int(label)]
                    shapes[int(label)] = shape if known.is_empty else known.union(shape)
    shapes = shapes[wanted]
    if not len(shapes):
        return shapes
    broken = ~shapely.is_valid(shapes)  # a ring may touch itself where two corners meet
    shapes[broken] = shapely.make_valid(shapes[broken])
    stride = np.array([1, labels.shape[1] + 1])
    corners = np.unique(shapely.get_coordinates(shapes).astype(np.int64) @ stride)
    for part in np.array_split(np.arange(len(shapes)), -(-len(shapes) // 20_000)):
        kind, points, (rings, *outer) = shapely.to_ragged_array(
            shapely.segmentize(shapes[part], 1 + 1e-9)
        )
        points = np.rint(points)
        keys = points.astype(np.int64) @ stride
        kept = corners[np.searchsorted(corners, keys).clip(max=len(corners) - 1)] == keys
        rings = np.concatenate([[0], np.cumsum(kept)])[rings]
        shapes[part] = shapely.from_ragged_array(kind, points[kept], (rings, *outer))
    return shapes
