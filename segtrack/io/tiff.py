"""TIFF files as sources: their series, the axes of each, and what their samples mean."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from tifffile import EXTRASAMPLE, PHOTOMETRIC

from segtrack.axes import UNNAMED
from segtrack.errors import DataError
from segtrack.io.arrays import Arranged
from segtrack.io.colour import ColourModel, profiled
from segtrack.io.description import ALPHA, RGB, Band, Description
from segtrack.io.files import Handles
from segtrack.io.microscopy import Microscopy
from segtrack.io.source import Source
from segtrack.io.tiff_metadata import GDAL_TAGS
from segtrack.io.tiff_pages import PAGE, OpenTiff, Pages, reading

# tifffile's letters. Any other, such as a stage position or an angle, parts a file into series.
_AXES = {**{axis: axis for axis in "TZYXC"}, "S": "C", "E": "C", "I": UNNAMED, "Q": UNNAMED}
_NARROWEST_PAGE = 17  # anything narrower is more likely a count of bands


class _Stack(NamedTuple):
    """Pages that belong together. `axes` has tifffile's letters for the table, then for a page."""

    series: Any  # the first one
    axes: str
    table: np.ndarray


def open_tiff(path: Path) -> tuple[list[Source], bool]:
    """Return the file's series, and whether it has tags or a mask that are GDAL's to read."""
    handles = Handles(partial(OpenTiff, path.resolve()))
    with reading(path), handles.borrow() as opened:
        stacks = _join(opened, [_as_stack(*item) for item in enumerate(opened.series)])
        metadata = Microscopy(opened.file)
        sources = []
        for stack in itertools.chain.from_iterable(map(_split, stacks)):
            stack, files = _present_part(path, opened, stack)
            if path.resolve() in files:  # other positions are the business of their own files
                layout = stack.series.keyframe
                pages = Pages(path, handles, stack.table, layout.shape, layout.dtype)
                array = Arranged(pages, _name_axes(stack, pages.shape))
                description = metadata.add_to(_describe(opened.file, stack, array), stack.series)
                others = files - {path.resolve()}
                sources.append(Source(path, description, array, handles=handles, siblings=others))
        if not sources:
            raise ValueError("no image inside")
        has_mask = any(series.keyframe.is_mask for series in opened.file.series[1:])
        return sources, has_mask or any(code in opened.file.pages.first.tags for code in GDAL_TAGS)


def _as_stack(index: int, series: Any) -> _Stack:
    page = series.keyframe
    kept = [
        (axis, size)
        for axis, size in zip(series.axes, series.shape, strict=True)
        if size > 1 or axis in "YX"
    ]
    axes, shape = "".join(axis for axis, _ in kept), tuple(size for _, size in kept)
    if shape[-page.ndim :] != page.shape:
        count = math.prod(shape) // page.size
        axes, shape = "I" * (count > 1) + page.axes, (count,) * (count > 1) + page.shape
    table = np.zeros(shape[: -page.ndim], PAGE)
    table["series"], table["number"] = index, np.arange(table.size).reshape(table.shape)
    return _Stack(series, axes, table)


def _join(opened: OpenTiff, stacks: list[_Stack]) -> list[_Stack]:
    """Frames that were appended, singly or in chunks, are a series each to tifffile."""

    def frame_of(stack: _Stack) -> tuple[Any, ...] | None:
        page, shape = stack.series.keyframe, (*stack.table.shape, *stack.series.keyframe.shape)
        if stack.series.kind not in ("shaped", "generic") or "Z" in stack.axes[:1]:
            return None
        skip = int(
            bool(stack.table.ndim) and stack.axes[0] in "TIQ" and not _is_array(stack, shape)
        )
        return (
            stack.axes[skip:],
            shape[skip:],
            stack.table.shape[skip:],
            page.dtype,
            page.photometric,
        )

    frames = set(map(frame_of, stacks))
    if len(stacks) < 2 or len(frames) > 1 or (frame := frames.pop()) is None:
        return stacks
    axes, _, inner, *_ = frame
    table = np.concatenate([stack.table.reshape(-1, *inner) for stack in stacks])
    if stacks[0].series.kind == "generic":  # these were grouped by their compression
        table = table[np.argsort([opened.series[s][n].index for s, n in table.tolist()])]
    return [_Stack(stacks[0].series, ("T" if stacks[0].axes[0] == "T" else "I") + axes, table)]


def _split(stack: _Stack) -> Iterator[_Stack]:
    apart = [n for n, axis in enumerate(stack.axes[: stack.table.ndim]) if axis not in _AXES]
    axes = "".join(axis for n, axis in enumerate(stack.axes) if n not in apart)
    table = np.moveaxis(stack.table, apart, range(len(apart)))
    for place in np.ndindex(table.shape[: len(apart)]):
        yield _Stack(stack.series, axes, table[(*place, ...)])


def _present_part(path: Path, opened: OpenTiff, stack: _Stack) -> tuple[_Stack, frozenset[Path]]:
    """The pages that exist, and their files. tifffile would fill the others with zeros.

    A recording that was stopped early, and one file of a set on its own, are whole as they are.
    """
    series, table = stack.series, stack.table
    if series.kind not in ("ome", "mmstack", "ndtiff"):
        return stack, frozenset([path.resolve()])
    pages = [series[number] for number in table["number"].ravel().tolist()]
    is_there = np.reshape(
        [page is not None and any(page.dataoffsets) for page in pages], table.shape
    )
    names = {page.parent.filehandle.path for page in pages if page is not None}
    files = frozenset(Path(name).resolve() for name in names)
    if is_there.all() or path.resolve() not in files:
        return stack, files
    box = tuple(slice(where.min(), where.max() + 1) for where in np.nonzero(is_there))
    if len(files) > 1 or not is_there[box].all():
        place = zip(stack.axes, np.argwhere(~is_there)[0].tolist(), strict=False)
        raise DataError(
            f"{path}: the plane at {', '.join(f'{axis}={at}' for axis, at in place)} is missing: "
            "put all the files of this data set in one folder, under their own names"
        )
    table = table[box]
    axes = "".join(axis for axis, size in zip(stack.axes, table.shape, strict=False) if size > 1)
    return _Stack(series, axes + stack.axes[table.ndim :], table.squeeze()), files


def _is_array(stack: _Stack, shape: tuple[int, ...]) -> bool:
    """tifffile saves an untagged (Y, X, C) array as Y pages, each only C wide."""
    is_untagged = stack.series.kind == "shaped" and stack.axes.endswith("QYX")
    return is_untagged and shape[-1] < min(_NARROWEST_PAGE, *shape[-3:-1])


def _name_axes(stack: _Stack, shape: tuple[int, ...]) -> str:
    if _is_array(stack, shape):
        return UNNAMED * len(shape)
    return "".join(_AXES.get(axis, UNNAMED) for axis in stack.axes)


def _describe(file: Any, stack: _Stack, array: Arranged) -> Description:
    if array.axes.endswith(UNNAMED):
        return Description.of_array(array.shape)
    page = stack.series.keyframe
    description = Description(
        array.axes, array.shape, has_channel_pages="C" in stack.axes[: stack.table.ndim]
    )
    bands = [Band()] * description.band_count
    if len(bands) != page.samplesperpixel:  # channels, which are measurements
        return replace(description, bands=tuple(bands))
    for index, kind in enumerate(page.extrasamples, len(bands) - len(page.extrasamples)):
        if kind in (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA):
            bands[index] = Band(role=ALPHA)
    if page.photometric in (PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR) and len(bands) >= 3:
        bands[:3] = [Band(role=role) for role in RGB]
    return replace(
        description,
        bands=tuple(bands),
        colours=_colour_model(file, page, len(bands)),
        orientation=int(page.tags.valueof("Orientation", 1)) if array.axes[0] == "Y" else 1,
    )


def _colour_model(file: Any, page: Any, bands: int) -> ColourModel | None:
    kind, profile = page.photometric, page.tags.valueof("InterColorProfile")
    # In microscopy a palette only tints measured values; elsewhere it is the picture.
    if kind == PHOTOMETRIC.PALETTE and not (file.is_imagej or file.is_ome or file.is_lsm):
        shift = 8 if page.colormap.max() > 255 else 0  # some programs store 8 bits in the 16
        return ColourModel("palette", (page.colormap.T >> shift).astype(np.uint8))
    if kind == PHOTOMETRIC.MINISWHITE and page.dtype.kind in "bu":
        return ColourModel("inverted")
    if kind == PHOTOMETRIC.SEPARATED and bands >= 4:
        return profiled("cmyk", profile, page.dtype)
    if kind in (PHOTOMETRIC.CIELAB, PHOTOMETRIC.ICCLAB) and bands >= 3 and page.dtype.kind in "iu":
        return ColourModel("signed lab" if kind == PHOTOMETRIC.CIELAB else "lab")
    if kind in (PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR) and bands >= 3:
        return profiled("rgb", profile, page.dtype)
    return None
