"""Reading TIFF: planar or interleaved bands, stacks, and ImageJ or OME axes and spacing."""

import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from tifffile import EXTRASAMPLE, PHOTOMETRIC

from segtrack import defaults
from segtrack.errors import DataError
from segtrack.io.picture import Picture, Tags, decoding, hide, turn_upright

# Pixel scale, tie points, transformation, geo keys, GDAL's nodata, RPCs.
GEO_TAGS = (33550, 33922, 34264, 34735, 42113, 50844)


@contextmanager
def _open(path: Path) -> Iterator[tifffile.TiffFile]:
    """Open a file, and treat a broken chain of pages as an error: tifffile only logs it."""
    complaints: list[str] = []

    def note(record: logging.LogRecord) -> bool:
        if record.levelno >= logging.ERROR:
            complaints.append(record.getMessage().split("> ")[-1])
        return False

    logger = logging.getLogger("tifffile")
    logger.addFilter(note)
    try:
        with decoding(path, "a TIFF"), tifffile.TiffFile(path) as file:
            if not file.series or any(
                "offset" in text or "corrupted" in text for text in complaints
            ):
                raise ValueError(complaints[0] if complaints else "no image inside")
            yield file
    finally:
        logger.removeFilter(note)


def is_georeferenced(path: Path) -> bool:
    with _open(path) as file:
        return any(code in file.pages.first.tags for code in GEO_TAGS)


@dataclass(frozen=True)
class _Axes:
    """How a file's axes become (stack..., y, x, bands), and what its samples mean."""

    order: tuple[int, ...]
    stack: str  # the letters of the axes before y
    shape: tuple[int, ...]  # in the new order, without the bands
    alpha: int | None
    photometric: int
    palette: np.ndarray | None

    def arrange(self, raw: np.ndarray) -> np.ndarray:
        """Reorder the whole array, or a window of it that keeps every axis."""
        data = raw.transpose(self.order)
        data = data.reshape(*data.shape[: len(self.shape)], -1)
        if self.alpha is not None:
            data = hide(np.delete(data, self.alpha, axis=-1), data[..., self.alpha] == 0)
        if self.palette is not None:
            data = self.palette[data[..., 0].astype(int)]
        elif self.photometric == PHOTOMETRIC.MINISWHITE and data.dtype.kind in "bu":
            data = ~data
        elif (
            self.photometric == PHOTOMETRIC.SEPARATED and data.shape[-1] == 4 and data.itemsize == 1
        ):
            from PIL import Image

            inks = Image.frombytes("CMYK", (data.size // 4, 1), np.asarray(data).tobytes())
            data = np.asarray(inks.convert("RGB")).reshape(*data.shape[:-1], 3)
        return data[..., 0] if data.shape[-1] == 1 else data


def _read_axes(file: tifffile.TiffFile) -> tuple[_Axes, tuple[int, ...]]:
    series, page = file.series[0], file.series[0].keyframe
    letters, shape = series.axes, series.shape
    if len(_loose_pages(file)) > 1:
        letters, shape = "I" + letters, (len(file.series), *shape)
    bands = [index for index, letter in enumerate(letters) if letter in "CS"]
    others = [index for index in range(len(letters)) if index not in bands]
    kinds = (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA)
    first_extra = page.samplesperpixel - len(page.extrasamples)
    alphas = [first_extra + n for n, kind in enumerate(page.extrasamples) if kind in kinds]
    # ImageJ stores a display table with measured values; elsewhere a palette is the picture.
    is_palette = page.photometric == PHOTOMETRIC.PALETTE and not file.is_imagej
    axes = _Axes(
        order=(*others, *bands),
        stack="".join(letters[index] for index in others[:-2]),
        shape=tuple(shape[index] for index in others),
        alpha=alphas[0] if alphas and len(bands) == 1 else None,
        photometric=page.photometric,
        palette=(page.colormap.T >> 8).astype(np.uint8)
        if is_palette and page.colormap is not None
        else None,
    )
    return axes, shape


def _loose_pages(file: tifffile.TiffFile) -> list[Any]:
    """Pages appended one by one count as a series each, yet they are one stack."""
    first = file.series[0]
    alike = all((s.shape, s.dtype, len(s)) == (first.shape, first.dtype, 1) for s in file.series)
    return file.series if alike and not file.is_ome else [first]


def _read_tags(file: tifffile.TiffFile, axes: _Axes, sample: np.ndarray, spatial: int) -> Tags:
    has_bands = sample.ndim > len(axes.shape)
    is_colour = axes.photometric not in (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE)
    color = "rgb" if is_colour and has_bands and sample.shape[-1] == 3 else "bands"
    spacing = None
    if file.is_ome:
        images = tifffile.xml2dict(file.ome_metadata or "")["OME"]["Image"]
        pixels = (images[0] if isinstance(images, list) else images)["Pixels"]
        if "PhysicalSizeX" in pixels:
            spacing = [pixels.get(f"PhysicalSize{axis}", pixels["PhysicalSizeX"]) for axis in "ZYX"]
    elif (imagej := file.imagej_metadata) and ("unit" in imagej or "spacing" in imagej):
        per_x, per_y = (value or 1.0 for value in file.pages.first.resolution)
        spacing = [abs(imagej.get("spacing", 1.0)) or 1.0, 1 / per_y, 1 / per_x]
    steps = tuple(map(float, spacing[-spatial:])) if spacing else None
    return Tags(color, -1 if has_bands else None, steps)


def _probe(file: tifffile.TiffFile, axes: _Axes, shape: tuple[int, ...]) -> np.ndarray:
    """One arranged pixel, which shows the type and the bands of them all."""
    spatial = axes.order[: len(axes.shape)]
    single = [1 if index in spatial else size for index, size in enumerate(shape)]
    return axes.arrange(np.zeros(single, file.series[0].dtype))


@dataclass(frozen=True)
class TiffWindows:
    """A large TIFF that is read a window at a time, by whichever process holds this."""

    path: Path
    axes: _Axes
    all_bands: tuple[int, ...]
    dtype: np.dtype
    bands: list[int] | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        return (*self.axes.shape, *([len(self.bands)] if self.bands else self.all_bands))

    def __getitem__(self, window: tuple[slice, ...]) -> np.ndarray:
        key = [slice(None)] * len(self.axes.order)
        for index, part in zip(self.axes.order, window[: len(self.axes.shape)], strict=False):
            key[index] = part
        with _open(self.path) as file:
            if (
                file.series[0].dataoffset is not None
            ):  # plain bytes: decoding a strip would read all
                raw = np.array(tifffile.memmap(self.path, mode="r")[tuple(key)])
            else:
                raw = _decode_window(file, key)
        data = self.axes.arrange(raw)
        return data[..., self.bands] if self.bands else data


def _decode_window(file: tifffile.TiffFile, key: list[slice]) -> np.ndarray:
    """Decode only the tiles or strips that a window touches. `key` takes all samples."""
    series: Any = file.series[0]
    layout, outer = series.keyframe, series.ndim - series.keyframe.ndim
    planes, _, height, width, samples = layout.shaped
    row_axis = series.axes.index("Y")
    rows, columns = range(height)[key[row_axis]], range(width)[key[row_axis + 1]]
    tall, wide = (
        (layout.tilelength, layout.tilewidth) if layout.is_tiled else (layout.rowsperstrip, width)
    )
    segments = np.arange(len(layout.dataoffsets)).reshape(planes, -1, -(-width // wide))
    down, across = (
        range(part[0] // size, part[-1] // size + 1)
        for part, size in ((rows, tall), (columns, wide))
    )
    top, left = down[0] * tall, across[0] * wide
    pages = np.arange(len(series)).reshape(series.shape[:outer])[tuple(key[:outer])]
    out = np.zeros(
        (pages.size, planes, len(down) * tall, len(across) * wide, samples), series.dtype
    )
    for target, number in zip(out, pages.ravel().tolist(), strict=True):
        page = series[number]
        for index in segments[:, down][:, :, across].ravel().tolist():
            file.filehandle.seek(page.dataoffsets[index])
            coded = file.filehandle.read(page.databytecounts[index]) or None
            block, (plane, _, y, x, _), _ = layout.decode(
                coded, index, jpegtables=layout.jpegtables
            )
            if block is not None:
                target[plane, y - top :, x - left :][: block.shape[1], : block.shape[2]] = block[0]
    out = out[:, :, rows[0] - top :, columns[0] - left :][:, :, : len(rows), : len(columns)]
    before, after = series.shape[outer:row_axis], series.shape[row_axis + 2 :]
    return out.reshape(*pages.shape, *before, len(rows), len(columns), *after)


def read_tiff(path: Path, lazy: bool) -> Picture:
    """Read an image, or a stack as a volume."""
    with _open(path) as file:
        axes, shape = _read_axes(file)
        if len(axes.stack) > 1:
            raise DataError(f"{path}: axes {axes.stack}YX are too many: save one volume to a file")
        probe = _probe(file, axes, shape)
        tags = _read_tags(file, axes, probe, len(axes.shape))
        pages = _loose_pages(file)
        orientation = 1 if axes.stack else file.pages.first.tags.valueof("Orientation", 1)
        lazy = lazy or defaults.needs_tiles(math.prod(axes.shape), probe.size)
        if lazy and len(pages) == 1 and orientation == 1:
            bands = probe.shape[len(axes.shape) :]
            return Picture(TiffWindows(path.resolve(), axes, bands, probe.dtype), tags)
        raw = np.stack([page.asarray() for page in pages]) if pages[1:] else pages[0].asarray()
        return Picture(turn_upright(axes.arrange(raw), orientation), tags)


@dataclass(frozen=True)
class Series:
    """A stack read as a clip."""

    count: int
    is_timed: bool  # the file itself calls the axis time
    interval: float | None  # seconds
    tags: Tags


def describe_series(path: Path) -> Series:
    with _open(path) as file:
        axes, shape = _read_axes(file)
        interval = (file.imagej_metadata or {}).get("finterval") or None
        tags = _read_tags(file, axes, _probe(file, axes, shape), len(axes.shape[1:]))
        if len(axes.stack) == 1:
            tags = replace(tags, spacing=tags.spacing and tags.spacing[-2:])
        return Series(axes.shape[0] if axes.stack else 1, axes.stack[:1] == "T", interval, tags)


def read_series(path: Path) -> Iterator[np.ndarray]:
    """Yield a stack's frames, reading only the pages of each."""
    with _open(path) as file:
        axes, shape = _read_axes(file)
        series, loose = file.series[0], _loose_pages(file)
        for index in range(axes.shape[0]):
            if len(loose) > 1:
                raw = loose[index].asarray()
            elif series.dataoffset is not None:
                raw = np.take(tifffile.memmap(path, mode="r"), index, axes.order[0])
            else:
                pages = np.arange(len(series)).reshape(shape[: -series.keyframe.ndim])
                raw = file.asarray(key=pages.take(index, axes.order[0]).ravel().tolist(), series=0)
            single = [1 if axis == axes.order[0] else size for axis, size in enumerate(shape)]
            yield axes.arrange(np.array(raw).reshape(single))[0]
