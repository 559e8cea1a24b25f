"""Georeferences: where a pixel lies on the map, and how large it is there."""

import contextlib
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from segtrack.errors import DataError
from segtrack.io import units

_CRS_UNITS = {"metre": "m", "meter": "m", "foot": "ft", "unknown": units.CUSTOM}
_ELLIPSOID = r'(?:SPHEROID|ELLIPSOID)\["[^"]*",([^,]+),([^,\]]+)'  # its radius, and 1 / flattening


@contextlib.contextmanager
def _locating() -> Iterator[None]:
    import rasterio

    try:
        with rasterio.Env():  # or GDAL prints its errors itself
            yield
    except Exception as error:  # GDAL's have no common type
        raise DataError(
            f"the georeference cannot be used ({error}): fix it, or measure in pixels with "
            "--spacing 1 or --scale 1"
        ) from error


@dataclass(frozen=True)
class Georeference:
    """Where a raster lies, in rasterio's types: by its transform, control points or RPCs."""

    crs: Any
    transform: Any
    gcps: Any = None
    rpcs: Any = None

    @property
    def is_affine(self) -> bool:
        return not (self.transform.is_identity and (self.gcps or self.rpcs))

    @property
    def map_crs(self) -> Any:
        """The CRS of `to_map`, or None. RPCs give longitude and latitude without saying so."""
        from rasterio.crs import CRS

        return self.crs or (CRS.from_epsg(4326) if self.rpcs else None)

    @property
    def crs_name(self) -> str:
        """Its code, such as EPSG:32633, or else its PROJ string."""
        if not self.map_crs:
            return ""
        if code := self.map_crs.to_authority():
            return ":".join(code)
        # PROJ reads it without the plus signs, and a spreadsheet would take one for a formula.
        terms = self.map_crs.to_proj4().replace("=True", "").split()
        return " ".join(term.removeprefix("+") for term in terms)

    @property
    def is_in_degrees(self) -> bool:
        return bool(self.map_crs and self.map_crs.is_geographic)

    @property
    def is_uniform(self) -> bool:
        """Whether all pixels have one size."""
        return self.is_affine and not self.is_in_degrees

    @property
    def unit(self) -> str:
        """The unit of `pixel_sides`."""
        if self.is_in_degrees:
            return "m"
        name = self.crs.linear_units if self.crs else "unknown"
        return _CRS_UNITS.get(name.lower(), name)

    def to_map(self, columns: Any, rows: Any) -> np.ndarray:
        """The map's (x, y), as (2, count), of points counted from the first pixel's corner."""
        from rasterio import transform

        if self.is_affine or not len(columns):
            return np.reshape(self.transform, (3, 3))[:2] @ [columns, rows, np.ones(len(rows))]
        points = self._unwrapped_gcps() if self.gcps else self.rpcs
        with _locating():
            return np.array(transform.xy(points, rows, columns, offset="ul"))

    def _unwrapped_gcps(self) -> list[Any]:
        """Control points on both sides of the antimeridian are near each other, not 359° apart."""
        from rasterio.control import GroundControlPoint

        x = np.array([point.x for point in self.gcps])
        if not (self.is_in_degrees and np.ptp(x) > 180 and 0 < np.ptp(x % 360) < 90):
            return self.gcps
        return [GroundControlPoint(p.row, p.col, p.x % 360, p.y, p.z) for p in self.gcps]

    def pixel_sides(self, columns: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A pixel's sides along the rows and down the columns, as (count, 3) vectors in `unit`."""
        if self.is_uniform:
            a, b, _, d, e, _ = self.transform[:6]
            return np.tile([a, d, 0.0], (len(rows), 1)), np.tile([b, e, 0.0], (len(rows), 1))
        across = self._in_space(columns + 0.5, rows) - self._in_space(columns - 0.5, rows)
        return across, self._in_space(columns, rows + 0.5) - self._in_space(columns, rows - 0.5)

    def _in_space(self, columns: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Degrees are no length, so those points go to metres from the planet's centre."""
        from rasterio import warp
        from rasterio.crs import CRS

        x, y = self.to_map(columns, rows)
        if not self.is_in_degrees:
            return np.column_stack([x, y, np.zeros_like(x)])
        # Only the ellipsoid counts: a rotated pole, or a datum for heights, changes no length.
        with _locating():
            radius, flattening = re.findall(_ELLIPSOID, self.map_crs.to_wkt())[0]
            planet = {"a": float(radius)} | ({"rf": float(flattening)} if float(flattening) else {})
            frames = [CRS.from_dict(planet | {"proj": name}) for name in ("longlat", "geocent")]
            if np.abs(y).max(initial=0) > 180:
                raise ValueError(f"its CRS is in degrees, but a latitude is {y[0]:g}")
            space = warp.transform(
                *frames, (x + 180) % 360 - 180, y.clip(-90, 90), np.zeros_like(x)
            )
        return np.column_stack(space)

    def moved(self, left: float, top: float, scale_x: float, scale_y: float) -> "Georeference":
        """That of a crop that starts at (left, top), and was then enlarged by the scales."""
        moved = self.remapped((1 / scale_x, 0, left, 0, 1 / scale_y, top))
        if not self.rpcs:
            return moved
        shifted = {
            "samp_off": (self.rpcs.samp_off + 0.5 - left) * scale_x - 0.5,
            "line_off": (self.rpcs.line_off + 0.5 - top) * scale_y - 0.5,
            "samp_scale": self.rpcs.samp_scale * scale_x,
            "line_scale": self.rpcs.line_scale * scale_y,
        }
        return replace(moved, rpcs=type(self.rpcs)(**self.rpcs.to_dict() | shifted))

    def remapped(self, to_old: Any) -> "Georeference":
        """That of new pixels, given the six numbers of the affine map to the old ones."""
        from rasterio import Affine
        from rasterio.control import GroundControlPoint

        move = Affine(*to_old)
        gcps = [
            GroundControlPoint(*(~move * (point.col, point.row))[::-1], point.x, point.y, point.z)
            for point in self.gcps or ()
        ]
        transform = self.transform * move if self.is_affine else self.transform
        return replace(self, transform=transform, gcps=gcps or None)
