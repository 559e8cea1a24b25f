"""TIFF files as sources: one for each series, with what its samples mean."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from tifffile import EXTRASAMPLE, PHOTOMETRIC

from segtrack.axes import UNNAMED
from segtrack.io.arrays import Arranged
from segtrack.io.colour import ColourModel, profiled
from segtrack.io.description import ALPHA, RGB, Band, Description
from segtrack.io.files import Handles
from segtrack.io.microscopy import Microscopy
from segtrack.io.source import Source
from segtrack.io.tiff_metadata import GDAL_TAGS
from segtrack.io.tiff_pages import PLAIN_KINDS, OpenTiff, Pages, reading
from segtrack.io.tiff_series import Stack, find_stacks

_PLACING_TAGS = (33550, 33922, 34264)  # pixel scale, tie points and transformation


class Tiff(NamedTuple):
    sources: list[Source]
    has_gdal_parts: bool  # tags or a mask that are GDAL's to read
    has_many_places: bool  # its pages are not a stack, but each lies elsewhere


def open_tiff(path: Path) -> Tiff:
    handles = Handles(partial(OpenTiff, path.resolve()))
    with reading(path), handles.borrow() as opened:
        metadata, sources = Microscopy(opened.file), []
        for stack in find_stacks(path, opened):
            layout = stack.series.keyframe
            pages = Pages(path, handles, stack.table, layout.shape, layout.dtype)
            array = Arranged(pages, stack.axes)
            description = metadata.add_to(_describe(opened.file, stack, array), stack.series)
            notes = [stack.note] if stack.note else []
            sources.append(
                Source(
                    path,
                    description,
                    array,
                    handles=handles,
                    name=stack.series.name,
                    siblings=stack.siblings,
                    notes=notes,
                )
            )
        if not sources:
            raise ValueError("no image inside")
        has_mask = any(series.keyframe.is_mask for series in opened.file.series[1:])
        has_tags = any(code in opened.file.pages.first.tags for code in GDAL_TAGS)
        return Tiff(sources, has_tags or has_mask, has_tags and _count_places(opened) > 1)


def _count_places(opened: OpenTiff) -> int:
    plain = (series for series in opened.series if series.kind in PLAIN_KINDS)
    pages = (page.aspage() for series in plain for page in series)
    places = {tuple(str(page.tags.valueof(code, "")) for code in _PLACING_TAGS) for page in pages}
    return sum(map(any, places))


def _describe(file: Any, stack: Stack, array: Arranged) -> Description:
    if array.axes.endswith(UNNAMED):
        return Description.of_array(array.shape)
    page = stack.series.keyframe
    description = Description(
        array.axes, array.shape, has_channel_pages="C" in stack.letters[: stack.table.ndim]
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
    # In microscopy a palette, even an inverting one, only shows measured values in its own way.
    is_measured = file.is_imagej or file.is_ome or file.is_lsm
    if kind == PHOTOMETRIC.PALETTE and not is_measured:
        shift = 8 if page.colormap.max() > 255 else 0  # some programs store 8 bits in the 16
        return ColourModel("palette", (page.colormap.T >> shift).astype(np.uint8))
    if kind == PHOTOMETRIC.MINISWHITE and page.dtype.kind in "bu" and not is_measured:
        return ColourModel("inverted")
    if kind == PHOTOMETRIC.SEPARATED and bands >= 4:
        return profiled("cmyk", profile, page.dtype)
    if kind in (PHOTOMETRIC.CIELAB, PHOTOMETRIC.ICCLAB) and bands >= 3 and page.dtype.kind in "iu":
        return ColourModel("signed lab" if kind == PHOTOMETRIC.CIELAB else "lab")
    if kind in (PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR) and bands >= 3:
        return profiled("rgb", profile, page.dtype)
    return None
