"""Regions as polygons that follow pixel edges, in GeoPackage or GeoJSON."""

import io
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np

from segtrack.errors import DataError, import_extra
from segtrack.io.description import Description
from segtrack.io.georeference import Georeference
from segtrack.io.tracing import trace

POLYGON_SUFFIXES = (".gpkg", ".geojson", ".json")
POLYGON_TOOLS = ("rasterio", "pyogrio", "shapely")
_LAYER = "regions"
_FEATURES_AT_ONCE = 20_000

Batch = tuple[np.ndarray, list[np.ndarray], list[str]]  # shapes as WKB, columns and their names


def require_polygon_tools() -> None:
    for module in POLYGON_TOOLS:
        import_extra(module, "geo", "writing polygons")


def write_polygons(
    path: Path, name: Path, labels: Any, table: dict[str, np.ndarray], image: Description
) -> None:
    """Write a feature per row of `table`: on the map, or else in the image's own unit.

    The polygons wait in a scratch file, so that only a few are in memory at a time.
    """
    if labels.ndim != 2:
        raise DataError(f"{name}: polygons need a picture, not a volume: write labels instead")
    is_json, georeference = path.suffix.lower() != ".gpkg", image.georeference
    with tempfile.TemporaryFile(dir=path.parent) as file, warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*crs.*")
        spool = _Spool(file)
        for numbers, shapes in trace(labels, will_bend=bool(georeference) and is_json):
            if len(numbers):
                spool.add(numbers, _placed(name, shapes, image, is_json))
        batches = spool.batches(table)
        if is_json:
            _write_geojson(path, batches)
        else:
            crs = georeference and georeference.map_crs
            kind = "Polygon" if spool.has_only_polygons else "Unknown"
            _write_geopackage(path, batches, kind, crs and crs.to_wkt(version="WKT2_2019"))


class _Spool:
    """Shapes as WKB in a file, by label."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._are_polygons = file, True
        self._labels, self._lengths = [np.zeros(0, int)], [np.zeros(0, int)]

    def add(self, labels: np.ndarray, shapes: np.ndarray) -> None:
        import shapely

        encoded = shapely.to_wkb(shapely.orient_polygons(shapes))
        self._file.writelines(encoded)
        self._labels.append(labels)
        self._lengths.append(np.array([*map(len, encoded)]))
        self._are_polygons &= bool(
            (shapely.get_type_id(shapes) == shapely.GeometryType.POLYGON).all()
        )

    @property
    def has_only_polygons(self) -> bool:
        """A label that came more than once is in several parts."""
        labels = np.concatenate(self._labels)
        return self._are_polygons and len(np.unique(labels)) == len(labels)

    def batches(self, table: dict[str, np.ndarray]) -> Iterator[Batch]:
        """In the order of the table's rows. There is one even if it has none."""
        labels, lengths = np.concatenate(self._labels), np.concatenate(self._lengths)
        order, starts = np.argsort(labels, kind="stable"), np.cumsum(lengths) - lengths
        firsts, ends = (
            np.searchsorted(labels[order], table["label"], side) for side in ("left", "right")
        )
        for start in range(0, max(len(firsts), 1), _FEATURES_AT_ONCE):
            rows = slice(start, start + _FEATURES_AT_ONCE)
            parts = (order[first:end] for first, end in zip(firsts[rows], ends[rows], strict=True))
            shapes = np.array([self._read(starts[own], lengths[own]) for own in parts], object)
            yield shapes, [column[rows] for column in table.values()], list(table)

    def _read(self, starts: np.ndarray, lengths: np.ndarray) -> bytes:
        """A label has one part; but none if a resize has lost it, and more if they lie apart."""
        import shapely

        parts = []
        for start, length in zip(starts.tolist(), lengths.tolist(), strict=True):
            self._file.seek(start)
            parts.append(self._file.read(length))
        if len(parts) == 1:
            return parts[0]
        whole = shapely.union_all(shapely.from_wkb(parts)) if parts else shapely.Polygon()
        return shapely.to_wkb(shapely.orient_polygons(whole))


def _write_geopackage(path: Path, batches: Iterator[Batch], kind: str, crs: Any) -> None:
    import pyogrio
    import pyogrio.errors as errors

    count = 0
    try:
        path.unlink(missing_ok=True)  # an empty draft is no GeoPackage
        for batch in batches:
            pyogrio.raw.write(
                path,
                *batch,
                layer=_LAYER,
                driver="GPKG",
                geometry_type=kind,
                crs=crs,
                append=count > 0,
            )
            count += len(batch[0])
        # GDAL does not report every failed write.
        found = pyogrio.read_info(path, force_feature_count=True)
        if found["features"] != count or not found["capabilities"]["fast_spatial_filter"]:
            raise OSError("some polygons, or their index, were not written")
    except (errors.DataSourceError, errors.DataLayerError) as error:
        raise OSError(str(error).replace(str(path), "the file")) from error


def _write_geojson(path: Path, batches: Iterator[Batch]) -> None:
    """GDAL spells each batch, and their lists of features are joined."""
    import pyogrio.raw

    with path.open("wb") as file:
        for number, batch in enumerate(batches):
            written = io.BytesIO()
            pyogrio.raw.write(
                written, *batch, layer=_LAYER, driver="GeoJSON", geometry_type="Unknown"
            )
            head, opening, rest = written.getvalue().partition(b'"features": [')
            features, closing, tail = rest.rpartition(b"]")
            file.write((b"," if number else head + opening) + features.rstrip())
        file.write(b"\n" + closing + tail)


def _placed(name: Path, shapes: np.ndarray, image: Description, is_json: bool) -> np.ndarray:
    import shapely

    if (georeference := image.georeference) is None:
        return shapely.transform(shapes, lambda points: points * (image.steps or (1, 1))[::-1])
    shapes = shapely.transform(shapes, lambda points: georeference.to_map(*points.T).T)
    return _to_wgs84(name, shapes, georeference) if is_json else shapes


def _to_wgs84(name: Path, shapes: np.ndarray, georeference: Georeference) -> np.ndarray:
    """From the map to longitude and latitude, cut at the antimeridian as RFC 7946 asks."""
    import rasterio
    import shapely
    from rasterio import warp

    def project(points: np.ndarray) -> np.ndarray:
        return np.column_stack(warp.transform(georeference.map_crs, "EPSG:4326", *points.T))

    try:
        with rasterio.Env():  # or GDAL prints its errors itself
            projected = shapely.transform(shapes, project)
        west, _, east, _ = shapely.bounds(projected).T
        if not np.isfinite([west, east]).all():
            raise ValueError("some of it is off the globe")
        if ((west < -180) | (east > 180) | (east - west > 180)).any():
            return _cut_at_antimeridian(shapes, georeference)
    except Exception as error:  # there is no CRS, or it is another planet's, or a view from space
        raise DataError(
            f"{name}: GeoJSON is in WGS 84, which this image's CRS does not convert to: use .gpkg"
        ) from error
    return projected


def _cut_at_antimeridian(shapes: np.ndarray, georeference: Georeference) -> np.ndarray:
    """GDAL does this, and closes shapes over the poles, only as it writes GeoJSON."""
    import pyogrio.raw
    import shapely

    written = io.BytesIO()
    pyogrio.raw.write(
        written,
        shapely.to_wkb(shapes),
        [],
        [],
        driver="GeoJSON",
        geometry_type="Unknown",
        crs=georeference.map_crs.to_wkt(version="WKT2_2019"),
        layer_options={"RFC7946": "YES", "COORDINATE_PRECISION": 10},
    )
    cut = shapely.from_wkb(pyogrio.raw.read(written.getvalue())[2])
    return shapely.buffer(shapely.make_valid(cut), 0)  # the cut can leave stray lines
