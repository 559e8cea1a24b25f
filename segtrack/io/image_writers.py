"""Writing label images and pictures. Arrays may be lazy: they are read a band of rows at a time."""

import contextlib
import os
import struct
import zlib
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from segtrack.drawing.regions import display_range, to_rgb
from segtrack.errors import DataError
from segtrack.io.arrays import slabs, whole
from segtrack.io.description import ALPHA, RGB_BANDS, Band, Description
from segtrack.io.drafts import SIGNATURE

LABEL_SUFFIXES = (".tif", ".tiff", ".npy", ".png")
PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".bmp", ".tif", ".tiff", ".npy")
STACK_SUFFIXES = (".tif", ".tiff", ".npy")
VIDEO_SUFFIXES = (".mp4", ".mov", ".mkv")

_MOST_16_BIT_LABELS = 65535
_PNG_HEADER_BYTES = 33  # the signature and the first chunk


class NumpyWriter:
    """Writes an image, or a clip whose first axis is time, as `TiffWriter` does."""

    def __init__(self, path: Path, is_clip: bool) -> None:
        self._file, self._is_clip, self.written = path.open("wb"), is_clip, 0

    def write(self, image: Any, time: float | None = None) -> None:
        shape = (self.written + 1, *image.shape) if self._is_clip else image.shape
        header = {"descr": image.dtype.str, "fortran_order": False, "shape": tuple(map(int, shape))}
        self._file.seek(0)  # NumPy pads its header so that the first axis can grow
        np.lib.format.write_array_header_1_0(self._file, header)
        self._file.seek(0, os.SEEK_END)
        self._file.writelines(np.ascontiguousarray(slab).data for slab in slabs(image))
        self.written += 1

    def close(self) -> None:
        self._file.close()


def open_stack(
    path: Path, description: Description, frames: int | None = None, are_labels: bool = False
) -> Any:
    """A writer for a format that keeps values exactly; see `TiffWriter`."""
    if path.suffix.lower() == ".npy":
        return NumpyWriter(path, is_clip=frames is not None)
    from segtrack.io.tiff_writer import TiffWriter

    return TiffWriter(path, description, frames, are_labels)


def describe_labels(image: Description) -> Description:
    return replace(image.without("C"), bands=(Band(nodata=0),))


def write_labels(path: Path, name: Path, labels: Any, count: int, image: Description) -> None:
    """Write the labels of an image to `path`; `name` is what errors call the file."""
    suffix, fits_16_bits = path.suffix.lower(), count <= _MOST_16_BIT_LABELS
    if suffix == ".png":
        if labels.ndim != 2:
            raise DataError(f"{name}: PNG cannot hold a volume: use .tif")
        if not fits_16_bits:
            raise DataError(
                f"{name}: PNG holds {_MOST_16_BIT_LABELS} labels, not {count}: use .tif"
            )
        return _encode(path, name, whole(labels).astype(np.uint16))
    # GIS programs show any type, but few other viewers open 32-bit integers.
    if suffix != ".npy" and fits_16_bits and not image.georeference:
        labels = labels.astype(np.uint16)
    with contextlib.closing(open_stack(path, describe_labels(image), are_labels=True)) as file:
        file.write(labels)


def write_mask(path: Path, name: Path, ids: np.ndarray) -> None:
    if ids.max() > _MOST_16_BIT_LABELS:
        raise DataError(f"{name}: PNG holds ids up to {_MOST_16_BIT_LABELS}: track a shorter part")
    _encode(path, name, ids.astype(np.uint8 if ids.max() < 256 else np.uint16))


def write_picture(
    path: Path, name: Path, image: Any, description: Description, hidden: Any = None
) -> None:
    """Write an image. TIFF and NumPy keep its values; other formats show them.

    Pixels marked in `hidden` become transparent, NaN or nodata, as the format allows.
    """
    image = np.ma.getdata(image) if isinstance(image, np.ndarray) else image
    if path.suffix.lower() in STACK_SUFFIXES:
        return _write_values(path, image, description, hidden)
    image = flatten(image, description)
    hidden = None if hidden is None else flatten(hidden, description.without("C"))
    depths = (np.uint8, np.uint16) if path.suffix.lower() == ".png" else (np.uint8,)
    image = showable(image, None if hidden is None else ~hidden[..., 0], depths)[..., ::-1]
    if hidden is not None and path.suffix.lower() in (".png", ".webp"):
        image = _with_alpha(np.broadcast_to(image, (*image.shape[:2], 3)), hidden)
    _encode(path, name, image)


def write_transparent(path: Path, name: Path, rgba: np.ndarray) -> None:
    _encode(path, name, cv2.cvtColor(rgba, cv2.COLOR_RGBA2BGRA))


def showable(image: np.ndarray, valid: np.ndarray | None, depths: tuple[type, ...]) -> np.ndarray:
    """(Y, X, C) as it is, if it is grey or colour of one of these types; or else as 8-bit RGB."""
    if image.dtype in depths and image.shape[2] in (1, 3):
        return image
    return to_rgb(image, display_range(image, valid))


def flatten(image: Any, description: Description) -> np.ndarray:
    """An image as (Y, X, C) in memory, with colour as RGB; of a volume, its middle slice."""
    image = _bands_last(image, description)
    image = whole(image[len(image) // 2] if "Z" in description.axes else image)
    return image[..., ::-1] if description.color == "bgr" else image


def _bands_last(image: Any, description: Description) -> Any:
    axis = description.channel_axis
    return image[..., None] if axis is None else np.moveaxis(image, axis, -1)


def _write_values(path: Path, image: Any, description: Description, hidden: Any) -> None:
    is_tiff, count = path.suffix.lower() != ".npy", description.band_count
    bands = description.bands or (RGB_BANDS if description.color == "rgb" else (Band(),) * count)
    values = _bands_last(image, description)
    if is_tiff and description.color == "bgr":
        values, bands = values[..., ::-1], bands[::-1]
    if hidden is not None and is_tiff and not description.georeference and values.dtype.kind != "f":
        values, bands = _with_alpha(values, hidden[..., None]), (*bands, Band(role=ALPHA))
    elif hidden is not None:
        values, nodata = _with_nodata(values, hidden[..., None])
        bands = tuple(band._replace(nodata=nodata) for band in bands)
    flat = description.without("C")
    described = replace(flat, axes=flat.axes + "C", shape=values.shape, bands=bands)
    if not is_tiff:  # an array keeps its own axes
        axis = description.channel_axis
        values = values[..., 0] if axis is None else np.moveaxis(values, -1, axis)
    with contextlib.closing(open_stack(path, described)) as file:
        file.write(values)


def _with_alpha(image: Any, hidden: Any) -> Any:
    opaque = image.dtype.type(1 if image.dtype == bool else np.iinfo(image.dtype).max)
    return np.concatenate([image, (~hidden).astype(image.dtype) * opaque], axis=-1)


def _with_nodata(image: Any, hidden: Any) -> tuple[Any, float]:
    """Use NaN, or the type's least value. A shown sample of that value gains 1, to stay shown."""
    if image.dtype.kind in "fb":
        return np.where(hidden, np.float32("nan"), image), np.nan
    least = image.dtype.type(np.iinfo(image.dtype).min)
    return np.where(hidden, least, np.maximum(image, least + 1)), int(least)


def _encode(path: Path, name: Path, image: np.ndarray) -> None:
    longest = {".webp": 16383, ".jpg": 65500, ".jpeg": 65500}.get(path.suffix.lower(), 1_000_000)
    if max(image.shape[:2]) > longest:
        raise DataError(f"{name}: this format holds {longest} pixels a side: use .tif")
    content = cv2.imencode(path.suffix, image)[1].tobytes()
    sign = {".png": _signed_png, ".jpg": _signed_jpeg}.get(path.suffix.lower(), bytes)
    path.write_bytes(sign(content))


def _signed_png(png: bytes) -> bytes:
    """Name the software in a PNG, so that a later run can tell our frames from other people's."""
    chunk = b"tEXtSoftware\0" + SIGNATURE.encode()
    framed = struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
    return png[:_PNG_HEADER_BYTES] + framed + png[_PNG_HEADER_BYTES:]


def _signed_jpeg(jpeg: bytes) -> bytes:
    """Likewise, in a comment after the first segment."""
    end = 4 + int.from_bytes(jpeg[4:6])
    comment = b"\xff\xfe" + struct.pack(">H", 2 + len(SIGNATURE)) + SIGNATURE.encode()
    return jpeg[:end] + comment + jpeg[end:]
