"""Georeferenced rasters, through rasterio: their place, and the pixels that they hide."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from segtrack import defaults
from segtrack.errors import import_extra
from segtrack.io.picture import Picture, Place, Tags, decoding, hide

# Formats that hold their own pixels. Others, such as VRT, can point at a network address.
_DRIVERS = ["GTiff", "JP2OpenJPEG", "PNG", "JPEG"]
_CACHE_BYTES = 64 * 2**20  # GDAL's default is a twentieth of the machine's memory
# Pixel scale, tie points, transformation, geo keys and their parameters, nodata, RPCs.
_PLACE_TAGS = (33550, 33922, 34264, 34735, 34736, 34737, 42113, 50844)


def has_sidecar(path: Path) -> bool:
    """Whether a world file or a GDAL side file lies beside an image."""
    suffix = path.suffix
    if suffix.lower() not in (".tif", ".tiff", ".png", ".jpg", ".jpeg"):
        return False
    worlds = (f".{suffix[1]}{suffix[-1]}w", f"{suffix}w", ".wld")
    ends = (*worlds, *map(str.upper, worlds), f"{suffix}.aux.xml", f"{suffix}.msk")
    return any(path.with_name(path.stem + end).exists() for end in ends)


@contextmanager
def _open(path: Path) -> Iterator[Any]:
    rasterio = import_extra("rasterio", "geo", f"{path}: a georeferenced image")
    with (
        decoding(path, "a raster"),
        warnings.catch_warnings(),
        rasterio.Env(GDAL_CACHEMAX=_CACHE_BYTES),
    ):
        warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
        with rasterio.io.DatasetReader(str(path.resolve()), driver=_DRIVERS) as dataset:
            yield dataset


@dataclass(frozen=True)
class RasterWindows:
    """A raster that is read a window at a time, by whichever process holds this."""

    path: Path
    bands: tuple[int, ...]  # from 1
    shape: tuple[int, ...]
    dtype: np.dtype

    def __getitem__(self, window: tuple[slice, ...]) -> np.ndarray:
        spans = tuple(
            part.indices(size)[:2] for part, size in zip(window, self.shape[:2], strict=False)
        )
        with _open(self.path) as dataset:
            data = np.moveaxis(dataset.read(self.bands, window=spans), 0, -1)
            return hide(np.ascontiguousarray(data), dataset.dataset_mask(window=spans) == 0)


def read_raster(path: Path, bands: Sequence[int] | None, lazy: bool) -> Picture:
    from segtrack.io.images import check_bands

    with _open(path) as dataset:
        roles = [role.name for role in dataset.colorinterp]
        if bands is None:
            bands = [index for index, role in enumerate(roles, 1) if role != "alpha"]
        check_bands(path, bands, dataset.count)
        is_rgb = [roles[band - 1] for band in bands] == ["red", "green", "blue"]
        gcps, gcp_crs = dataset.gcps
        place = Place(dataset.crs or gcp_crs, dataset.transform, gcps or None, dataset.rpcs)
        is_placed = place.crs or place.gcps or place.rpcs or not place.transform.is_identity
        shape = (*dataset.shape, len(bands))
        windows = RasterWindows(path.resolve(), tuple(bands), shape, np.dtype(dataset.dtypes[0]))
    tags = Tags("rgb" if is_rgb else "bands", -1, None, place if is_placed else None)
    if lazy or defaults.needs_tiles(shape[0] * shape[1], shape[2]):
        return Picture(windows, tags)
    return Picture(windows[slice(None), slice(None)], tags)


def move_place(place: Place, left: float, top: float, scale_x: float, scale_y: float) -> Place:
    """The place of a crop that starts at (left, top) and was then enlarged by the scales."""
    from rasterio import Affine
    from rasterio.control import GroundControlPoint

    move = Affine.translation(left, top) * Affine.scale(1 / scale_x, 1 / scale_y)
    if move.is_identity:
        return place
    gcps = [
        GroundControlPoint(*(~move * (point.col, point.row))[::-1], point.x, point.y, point.z)
        for point in place.gcps or ()
    ]
    rpcs = place.rpcs and type(place.rpcs)(
        **place.rpcs.to_dict()
        | {
            "samp_off": (place.rpcs.samp_off + 0.5 - left) * scale_x - 0.5,
            "line_off": (place.rpcs.line_off + 0.5 - top) * scale_y - 0.5,
            "samp_scale": place.rpcs.samp_scale * scale_x,
            "line_scale": place.rpcs.line_scale * scale_y,
        }
    )
    transform = place.transform if place.transform.is_identity else place.transform * move
    return replace(place, transform=transform, gcps=gcps or None, rpcs=rpcs)


def place_tags(place: Place, nodata: float | None) -> list[tuple[Any, ...]]:
    """The TIFF tags that give a file this place, as GDAL spells them."""
    import io

    import rasterio
    import tifffile

    where = {"gcps": place.gcps} if place.gcps else {"transform": place.transform}
    shape = {"width": 1, "height": 1, "count": 1, "dtype": "float64"}
    with rasterio.MemoryFile() as memory, warnings.catch_warnings():
        warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
        memory.open(
            driver="GTiff", crs=place.crs, rpcs=place.rpcs, nodata=nodata, **shape, **where
        ).close()
        with tifffile.TiffFile(io.BytesIO(memory.read())) as file:
            return [tag.astuple() for tag in file.pages.first.tags if tag.code in _PLACE_TAGS]
