"""Writing label images and pictures. Arrays may be lazy: they are read a band of rows at a time."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from segtrack.drawing.regions import display_range, to_rgb
from segtrack.errors import DataError
from segtrack.io.picture import Tags

LABEL_SUFFIXES = (".tif", ".tiff", ".npy", ".png")
PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".bmp", ".tif", ".tiff", ".npy")

STACK_SUFFIXES = (".tif", ".tiff", ".npy")

_COMPRESSION: dict[str, Any] = {"compression": "zlib", "compressionargs": {"level": 1}}
_TIFF_TILE = 256
_BIG_TIFF_BYTES = 2**31
_PNG_LABELS = 65535


def write_labels(path: Path, name: Path, labels: Any, tags: Tags) -> None:
    """Write labels to `path`; `name` is what errors call the file."""
    if path.suffix.lower() != ".png":
        return _write_exact(path, labels, Tags("bands", None, tags.spacing, tags.place), nodata=0)
    if labels.ndim != 2:
        raise DataError(f"{name}: PNG cannot hold a volume: use .tif")
    labels = np.asarray(labels)
    if labels.max() > _PNG_LABELS:
        raise DataError(f"{name}: PNG holds {_PNG_LABELS} labels, not {labels.max()}: use .tif")
    _encode(path, name, labels.astype(np.uint16))


class StackWriter:
    """Appends a clip's label images to one TIFF or NumPy file, whose first axis is time."""

    def __init__(self, path: Path, name: Path) -> None:
        import tifffile

        self._name, self._shape, self.count = name, (0, 0), 0
        self._file = path.open("wb")
        is_tiff = path.suffix.lower() != ".npy"
        self._tiff = tifffile.TiffWriter(self._file, bigtiff=True) if is_tiff else None

    def write(self, labels: np.ndarray) -> None:
        if self.count and labels.shape != self._shape:
            raise DataError(f"{self._name}: the frames differ in size: name a folder instead")
        self._shape, self.count = labels.shape, self.count + 1
        if self._tiff:
            self._tiff.write(labels, photometric="minisblack", metadata=None, **_COMPRESSION)
        else:  # NumPy pads its header so that the first axis can grow
            self._file.seek(0)
            _write_header(self._file, (self.count, *labels.shape), labels.dtype)
            self._file.seek(0, os.SEEK_END)
            self._file.write(np.ascontiguousarray(labels).data)

    def close(self) -> None:
        with self._file:
            if self._tiff:
                self._tiff.close()


def _write_header(file: Any, shape: tuple[int, ...], dtype: np.dtype) -> None:
    header = {"descr": dtype.str, "fortran_order": False, "shape": tuple(map(int, shape))}
    np.lib.format.write_array_header_1_0(file, header)


def write_mask(path: Path, name: Path, ids: np.ndarray) -> None:
    if ids.max() > _PNG_LABELS:
        raise DataError(f"{name}: PNG holds ids up to {_PNG_LABELS}: track a shorter part")
    _encode(path, name, ids.astype(np.uint8 if ids.max() < 256 else np.uint16))


def write_picture(path: Path, name: Path, image: Any, tags: Tags, hidden: Any = None) -> None:
    """Write an image whose bands are last. TIFF and NumPy keep its values; others show them.

    Pixels marked in `hidden` become transparent, NaN or nodata, as the format allows.
    """
    suffix, has_bands = path.suffix.lower(), tags.channel_axis is not None
    if suffix in STACK_SUFFIXES:
        nodata, alpha = None, False
        if hidden is not None:
            image, hidden = (image if has_bands else image[..., None]), hidden[..., None]
            alpha = suffix != ".npy" and not tags.place and image.dtype.kind != "f"
            image, nodata = _with_alpha(image, hidden) if alpha else _with_nodata(image, hidden)
            image = image if has_bands or alpha else image[..., 0]
            tags = replace(tags, channel_axis=-1) if alpha else tags
        return _write_exact(path, image, tags, nodata, alpha)
    if image.ndim - has_bands > 2:
        image, hidden = (part if part is None else part[len(part) // 2] for part in (image, hidden))
    image = np.atleast_3d(np.asarray(image))
    depths = (np.uint8, np.uint16) if suffix == ".png" else (np.uint8,)
    if image.dtype not in depths or image.shape[2] not in (1, 3):
        image = to_rgb(image, display_range(image, None if hidden is None else ~np.asarray(hidden)))
    image = image if tags.color == "bgr" else image[..., ::-1]
    if hidden is not None and suffix in (".png", ".webp"):
        colours = np.broadcast_to(image, (*image.shape[:2], 3))
        image, _ = _with_alpha(colours, np.asarray(hidden)[..., None])
    _encode(path, name, image)


def _with_alpha(image: Any, hidden: Any) -> tuple[Any, None]:
    opaque = image.dtype.type(1 if image.dtype == bool else np.iinfo(image.dtype).max)
    return np.concatenate([image, (~hidden).astype(image.dtype) * opaque], axis=-1), None


def _with_nodata(image: Any, hidden: Any) -> tuple[Any, float]:
    """Use NaN, or the type's least value; a shown pixel that has it in every band gains 1."""
    if image.dtype.kind in "fb":
        return np.where(hidden, np.float32("nan"), image), np.nan
    least = image.dtype.type(np.iinfo(image.dtype).min)
    clashes = (image == least).all(-1, keepdims=True)
    return np.where(hidden, least, image + clashes.astype(image.dtype)), int(least)


def _encode(path: Path, name: Path, image: np.ndarray) -> None:
    longest = {".webp": 16383, ".jpg": 65500, ".jpeg": 65500}.get(path.suffix.lower(), 1_000_000)
    if max(image.shape[:2]) > longest:
        raise DataError(f"{name}: this format holds {longest} pixels a side: use .tif")
    path.write_bytes(cv2.imencode(path.suffix, image)[1].data)


def slabs(array: Any) -> Iterator[np.ndarray]:
    """Yield a lazy array in the order of its first axis, a row of chunks at a time."""
    stops = np.cumsum(array.chunks[0]) if hasattr(array, "chunks") else [len(array)]
    for start, stop in zip([0, *stops], stops, strict=False):
        yield np.asarray(array[start:stop])


def _tiles(array: Any) -> Iterator[np.ndarray]:
    """Yield a picture's TIFF tiles in file order, whatever its chunks are."""
    waiting = np.empty((0, *array.shape[1:]), array.dtype)
    rows_left = array.shape[0]
    for slab in slabs(array):
        waiting = np.concatenate([waiting, slab]) if len(waiting) else slab
        while rows_left and len(waiting) >= min(_TIFF_TILE, rows_left):
            band, waiting = waiting[:_TIFF_TILE], waiting[_TIFF_TILE:]
            rows_left -= len(band)
            for left in range(0, array.shape[1], _TIFF_TILE):
                yield band[:, left : left + _TIFF_TILE]


def _write_exact(
    path: Path, array: Any, tags: Tags, nodata: float | None, alpha: bool = False
) -> None:
    if path.suffix.lower() == ".npy":
        with path.open("wb") as file:
            _write_header(file, array.shape, array.dtype)
            file.writelines(np.ascontiguousarray(slab).data for slab in slabs(array))
        return
    import tifffile

    from segtrack.io.rasters import place_tags

    if tags.channel_axis is not None and array.shape[-1] == 1:
        array, tags = array[..., 0], Tags("bands", None, tags.spacing, tags.place)
    has_bands = tags.channel_axis is not None
    is_volume = array.ndim - has_bands == 3
    pages = (page for slab in slabs(array) for page in slab)
    options: dict[str, Any] = {"data": pages}
    if not is_volume:
        options = {"data": _tiles(array), "tile": (_TIFF_TILE, _TIFF_TILE)}
    if tags.place:
        options |= {"extratags": place_tags(tags.place, nodata), "metadata": None}
    elif tags.spacing:
        names = "ZYX"[-len(tags.spacing) :]
        sizes = {
            f"PhysicalSize{axis}": step for axis, step in zip(names, tags.spacing, strict=True)
        }
        options |= {"ome": True, "metadata": {"axes": names + "S" * has_bands, **sizes}}
    is_rgb = tags.color == "rgb" and has_bands
    extras = array.shape[-1] - (3 if is_rgb else 1) if has_bands else 0
    tifffile.imwrite(
        path,
        shape=array.shape,
        dtype=array.dtype,
        photometric="rgb" if is_rgb else "minisblack",
        planarconfig="contig" if has_bands else None,
        extrasamples=[0] * (extras - alpha) + [2] * alpha or None,
        buffersize=2**25,
        bigtiff=array.nbytes > _BIG_TIFF_BYTES,
        **_COMPRESSION,
        **options,
    )
