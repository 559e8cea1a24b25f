"""Reading still images as people save them. The content picks the reader, not the suffix."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from segtrack import defaults
from segtrack.errors import DataError, import_extra
from segtrack.io.picture import Picture, Tags, decoding, hide, require_file, turn_upright

IMAGE_SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".bmp", ".heic", ".heif", ".avif"),
    *(".pbm", ".pgm", ".ppm", ".tif", ".tiff", ".jp2", ".npy"),
)
_HEIF_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"mif1")
_ORIENTATION = 0x0112
# Pillow's other plug-ins are for rarities, and one of them runs Ghostscript on the file.
_FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "GIF", "PPM", "AVIF", "HEIF")


def _signature(path: Path) -> bytes:
    require_file(path)
    with path.open("rb") as file:
        return file.read(12)


def is_tiff(path: Path) -> bool:
    return _signature(path)[:4] in (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")


def is_image(path: Path) -> bool:
    start = _signature(path)
    known = start.startswith((b"\x89PNG", b"\x93NUMPY")) or start[8:12] in _HEIF_BRANDS
    return path.suffix.lower() in IMAGE_SUFFIXES or known or is_tiff(path)


def read_image(path: Path, bands: Sequence[int] | None = None, lazy: bool = False) -> Picture:
    """Read an image or a volume. `bands` selects bands, counted from 1.

    A format that can be read in windows is left on disk if it is large, or if `lazy` asks.
    """
    from segtrack.io import rasters

    start = _signature(path)
    with decoding(path, "an image"):
        if rasters.has_sidecar(path) or start[4:8] == b"jP  ":
            return rasters.read_raster(path, bands, lazy)
        if is_tiff(path):
            from segtrack.io import tiff

            if tiff.is_georeferenced(path):
                return rasters.read_raster(path, bands, lazy)
            picture = tiff.read_tiff(path, lazy)
        elif start.startswith(b"\x93NUMPY"):
            picture = Picture(_read_array(path, lazy), Tags())
        else:
            if start[8:12] in _HEIF_BRANDS:
                import_extra("pillow_heif", "heic", f"{path}: HEIC").register_heif_opener()
            picture = _read_everyday(path)
        return picture if bands is None else _select_bands(path, picture, bands)


@dataclass(frozen=True)
class ArrayWindows:
    """A large NumPy file that is read a window at a time, by whichever process holds this."""

    path: Path
    stored_shape: tuple[int, ...]
    dtype: np.dtype
    bands: list[int] | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        return (*self.stored_shape[:-1], len(self.bands)) if self.bands else self.stored_shape

    def __getitem__(self, window: Any) -> np.ndarray:
        stored = np.load(self.path, mmap_mode="r")
        return (
            stored[window[: stored.ndim - 1]][..., self.bands]
            if self.bands
            else np.array(stored[window])
        )


def _read_array(path: Path, lazy: bool) -> Any:
    stored = np.load(path, mmap_mode="r", allow_pickle=False)
    bands = stored.shape[-1] if stored.ndim > 2 and stored.shape[-1] <= 4 else 1
    if lazy or defaults.needs_tiles(stored.size // bands, bands):
        return ArrayWindows(path.resolve(), stored.shape, stored.dtype)
    return np.asarray(stored)


def _read_everyday(path: Path) -> Picture:
    from PIL import Image

    Image.init() if path.suffix.lower() not in (".jpg", ".png") else Image.preinit()
    with Image.open(path, formats=[name for name in _FORMATS if name in Image.OPEN]) as image:
        if image.width * image.height > defaults.MAX_PIXELS_IN_MEMORY:
            raise DataError(
                f"{path}: {image.width} x {image.height} pixels are past the limit of "
                f"{defaults.MAX_PIXELS_IN_MEMORY:,} for this format: convert it to a tiled TIFF"
            )
        is_deep = any(";16" in str(tile.args) or "65535" in str(tile.args) for tile in image.tile)
        is_grey = Image.getmodebase(image.mode) == "L" and image.mode != "P"
        image.load()  # unlike OpenCV, Pillow refuses a truncated file
        if is_deep and not is_grey and image.format in ("PNG", "PPM"):  # Pillow keeps only 8 bits
            data: Any = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)
            data = data[..., [2, 1, 0, 3][: data.shape[2]]]
        elif image.mode.startswith(("I", "F")):
            data = np.asarray(image)
        else:
            alpha = "A" if image.has_transparency_data else ""
            data = np.asarray(image.convert(("L" if is_grey else "RGB") + alpha))
        data = turn_upright(data, image.getexif().get(_ORIENTATION, 1))
    if data.ndim == 3 and data.shape[2] in (2, 4):
        data = hide(data[..., 0] if data.shape[2] == 2 else data[..., :3], data[..., -1] == 0)
    return Picture(data, Tags("rgb", -1) if data.ndim == 3 else Tags("bands", None))


def _select_bands(path: Path, picture: Picture, bands: Sequence[int]) -> Picture:
    data: Any = picture.data
    if picture.tags.channel_axis is None or len(data.shape) == 2:
        check_bands(path, bands, 1)
        return picture
    check_bands(path, bands, data.shape[-1])
    chosen = [band - 1 for band in bands]
    data = data[..., chosen] if isinstance(data, np.ndarray) else replace(data, bands=chosen)
    is_rgb = picture.tags.color == "rgb" and chosen == [0, 1, 2]
    return Picture(data, replace(picture.tags, color="rgb" if is_rgb else "bands", channel_axis=-1))


def check_bands(path: Path, bands: Sequence[int], count: int) -> None:
    if not bands or not all(1 <= band <= count for band in bands):
        raise DataError(
            f"{path}: bands count from 1 to {count} here, so {list(bands)} cannot be read"
        )
