"""The pages of a TIFF: which of them are pictures, and reading a window of any."""

import contextlib
import logging
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from segtrack.io.arrays import Key, look_up, shape_of
from segtrack.io.files import Handles, decoding, overhearing

PAGE = np.dtype([("series", int), ("number", int)])
# The kinds of series that tifffile makes from the pages alone, with no metadata to go by.
PLAIN_KINDS = ("generic", "uniform", "geotiff")
# What slide scanners store beside the slide.
_NOT_THE_SLIDE = ("thumbnail", "label", "macro", "overview", "map", "probability")


@contextlib.contextmanager
def reading(path: Path) -> Iterator[None]:
    """Keep tifffile from printing. It only logs a broken chain of pages: make that an error."""
    with overhearing("tifffile") as records, decoding(path, "a TIFF"):
        yield
        for record in records:
            text = record.getMessage().split("> ")[-1]
            if record.levelno >= logging.ERROR and ("offset" in text or "corrupted" in text):
                raise ValueError(text)


class OpenTiff:
    """An open file, with its series that are pictures: not masks, previews or pyramids' levels."""

    def __init__(self, path: Path) -> None:
        self.file = tifffile.TiffFile(path)
        try:
            if companion := self._read_companion(path):
                self.file.close()
                self.file = tifffile.TiffFile(path, omexml=companion)
            self.series: list[Any] = list(self._pictures())
        except BaseException:
            self.close()
            raise

    def _read_companion(self, path: Path) -> str | None:
        """An OME data set of several files may keep its description in just one."""
        if "BinaryOnly" not in (xml := self.file.ome_metadata or ""):
            return None
        name = tifffile.xml2dict(xml)["OME"].get("BinaryOnly", {}).get("MetadataFile", "")
        companion = path.parent / Path(str(name)).name
        if not companion.is_file():
            return None
        if companion.suffix.lower() == ".ome":
            return companion.read_text("utf-8")
        with tifffile.TiffFile(companion) as file:
            return file.ome_metadata

    def _pictures(self) -> Iterator[Any]:
        for series in self.file.series:
            is_slide = series.kind in ("svs", "ndpi", "qpi", "scn", "bif", "philips", "avs")
            # With nothing else to go by, tifffile takes any smaller page for a pyramid's level.
            for level in series.levels if series.kind in PLAIN_KINDS else [series]:
                page = level.keyframe
                is_first = level is self.file.series[0]
                is_extra = page.is_reduced or page.is_mask or page.is_subifd
                if is_first or not (
                    is_extra or (is_slide and level.name.lower() in _NOT_THE_SLIDE)
                ):
                    yield level

    def close(self) -> None:
        self.file.close()


def is_raw_ycbcr(page: Any) -> bool:
    """Whether a page is YCbCr that its codec does not turn to RGB, as JPEG's does."""
    codecs = (tifffile.COMPRESSION.NONE, tifffile.COMPRESSION.LZW, tifffile.COMPRESSION.PACKBITS)
    deflates = (tifffile.COMPRESSION.ADOBE_DEFLATE, tifffile.COMPRESSION.DEFLATE)
    return page.photometric == tifffile.PHOTOMETRIC.YCBCR and page.compression in codecs + deflates


@dataclass(frozen=True, eq=False)
class Pages:
    """Pages that are alike, as one array. Only the pages and tiles that a key touches are read.

    Attributes:
        table: For each place along the leading axes, the page's series and its number in that.
    """

    path: Path
    handles: Handles
    table: np.ndarray  # of PAGE
    page_shape: tuple[int, ...]
    dtype: np.dtype

    @property
    def shape(self) -> tuple[int, ...]:
        return (*self.table.shape, *self.page_shape)

    def __getitem__(self, key: Key) -> np.ndarray:
        wanted, window = look_up(self.table, key), key[self.table.ndim :]
        with reading(self.path), self.handles.borrow() as opened:
            parts = (
                self._read(opened.series[series], number, window)
                for series, number in wanted.ravel().tolist()
            )
            out = np.empty((wanted.size, *shape_of(window, self.page_shape)), self.dtype)
            for target, part in zip(out, parts, strict=True):
                target[...] = part
        return out.reshape(*wanted.shape, *out.shape[1:])

    def _read(self, series: Any, number: int, window: Key) -> np.ndarray:
        layout = series.keyframe
        if is_raw_ycbcr(layout):
            return _decode_ycbcr(series[number])[window]
        if series.dataoffset is not None:  # one run of plain bytes, whose pages may not be listed
            return _map(layout, series.dataoffset + number * layout.nbytes)[window]
        page = series[number]
        with _kept_open(page.parent.filehandle):
            if page.is_final:
                return _map(page.keyframe, page.dataoffsets[0])[window]
            if _spans_page(window, layout) or layout.imagedepth > 1:
                return page.asarray()[window]
            return _decode_window(page, window)


def _spans_page(window: Key, layout: Any) -> bool:
    sizes = zip(layout.axes, shape_of(window, layout.shape), layout.shape, strict=True)
    return all(taken == size for axis, taken, size in sizes if axis in "YX")


def _decode_window(page: Any, window: Key) -> np.ndarray:
    """Have tifffile decode only the tiles or strips that a window touches.

    Its Zarr store would do the same, but fails with releases of Zarr that are newer than it.
    """
    layout = page.keyframe
    planes, _, height, width, samples = layout.shaped
    parts: dict[str, Any] = dict(zip(layout.axes, window, strict=True))
    rows, columns = range(*parts["Y"].indices(height)), range(*parts["X"].indices(width))
    tall, wide = (
        (layout.tilelength, layout.tilewidth) if layout.is_tiled else (layout.rowsperstrip, width)
    )
    down = range(rows[0] // tall, rows[-1] // tall + 1)
    across = range(columns[0] // wide, columns[-1] // wide + 1)
    grid = np.arange(len(page.dataoffsets)).reshape(planes, -1, -(-width // wide))
    touched = grid[:, down][:, :, across].ravel().tolist()
    offsets = [page.dataoffsets[index] for index in touched]
    counts = [page.databytecounts[index] for index in touched]

    top, left = down[0] * tall, across[0] * wide
    covered: Any = np.zeros((planes, len(down) * tall, len(across) * wide, samples), layout.dtype)
    for coded, place in page.parent.filehandle.read_segments(offsets, counts):
        block, where, _ = layout.decode(coded, touched[place], jpegtables=page.jpegtables)
        if block is not None:
            plane, _, y, x, _ = where
            covered[plane, y - top :, x - left :][: block.shape[1], : block.shape[2]] = block[0]
    taken = covered[:, rows[0] - top :, columns[0] - left :][:, : len(rows), : len(columns)]
    sizes = {"S": planes * samples, "Y": len(rows), "X": len(columns)}
    within = tuple(parts[axis] if axis == "S" else slice(None) for axis in layout.axes)
    return taken.reshape([sizes[axis] for axis in layout.axes])[within]


@contextlib.contextmanager
def _kept_open(handle: Any) -> Iterator[None]:
    """The other files of an OME data set are open only while they are read: there may be many."""
    was_closed = handle.closed
    handle.open()
    try:
        yield
    finally:
        if was_closed:
            handle.close()


def _map(layout: Any, offset: int) -> np.ndarray:
    file = layout.parent
    return file.filehandle.memmap_array(file.byteorder + layout.dtype.char, layout.shape, offset)


def _decode_ycbcr(page: Any) -> np.ndarray:
    """libtiff knows the subsampling, the coefficients and the levels of black and white."""
    import imagecodecs

    handle = page.parent.filehandle
    content = handle.memmap_array(np.uint8, (handle.size,), 0)
    rgb = imagecodecs.tiff_decode(content, page.index, asrgb=True)[..., :3]
    return np.moveaxis(rgb, -1, page.keyframe.axes.index("S"))
