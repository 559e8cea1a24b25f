"""Opening a file: its content picks the reader, once, and side files add to what that read."""

from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

from segtrack.errors import DataError
from segtrack.io import rasters
from segtrack.io.files import decoding, unreadable
from segtrack.io.numpy_files import open_numpy
from segtrack.io.signatures import GDAL, PILLOW, identify
from segtrack.io.source import Source
from segtrack.io.zarr_stores import is_zarr, open_zarr

# GDAL's drivers for those of Pillow's formats whose side files it reads.
_SIDE_FILE_DRIVERS = {"Jpeg": "JPEG", "Png": "PNG", "WebP": "WEBP", "Gif": "GIF", "Bmp": "BMP"}
_CONVERTERS = {"GRIB": "gdal_translate", "PDF": "pdfimages -tiff", "JPEG XL": "ImageMagick"}
_ARCHIVES = ("gzip", "ZIP")


def open_file(path: Path) -> list[Source]:
    """Open a file, or a Zarr folder. Returns a source for each series in it."""
    if is_zarr(path):
        return open_zarr(path)
    name = identify(path)
    if name == "TIFF":
        return _open_tiff(path)
    if name == "NumPy":
        return open_numpy(path)
    if name in PILLOW:
        from segtrack.io.images import open_image

        sources = open_image(path, name)
        if name in _SIDE_FILE_DRIVERS and _has_side_file(path):
            return rasters.add_georeference(sources, _SIDE_FILE_DRIVERS[name])
        return sources
    if name in GDAL:
        parts = _virtual_parts(path) if name == "VRT" else frozenset()
        return [replace(source, parts=parts) for source in rasters.open_raster(path, name)]
    if name in _ARCHIVES:
        raise DataError(f"{path}: this is a {name} archive: unpack it, and name the file inside")
    if name is not None:
        tool = _CONVERTERS.get(name, "Fiji (Bio-Formats), as OME-TIFF")
        raise unreadable(path, f"a {name} file", tool)
    from segtrack.io.video import open_video

    return open_video(path)


def _open_tiff(path: Path) -> list[Source]:
    from segtrack.io.tiff import open_tiff

    sources, has_gdal_parts, has_many_places = open_tiff(path)
    if has_many_places:
        return rasters.open_raster(path, "GTiff", by_page=True)
    first = sources[0].description
    # GDAL's own files use its own codecs and sparse tiles; but it reads only their first page.
    is_one_page = len(sources) == 1 and first.axes in ("YX", "YXC") and not first.has_channel_pages
    if has_gdal_parts and is_one_page and not (first.colours or first.spacing):
        return rasters.open_raster(path, "GTiff")
    if has_gdal_parts or _has_side_file(path):
        return rasters.add_georeference(sources, "GTiff")
    return sources


def _has_side_file(path: Path) -> bool:
    """Whether a world file, or one of GDAL's side files, lies beside an image."""
    suffix = path.suffix
    worlds = (f".{suffix[1:2]}{suffix[-1:]}w", f"{suffix}w", ".wld")
    ends = (*worlds, *map(str.upper, worlds), f"{suffix}.aux.xml", f"{suffix}.msk")
    return any(path.with_name(path.stem + end).exists() for end in ends)


def _virtual_parts(path: Path, parents: frozenset[Path] = frozenset()) -> frozenset[Path]:
    """The files that a virtual raster names. It could name any address, so each is checked."""
    with decoding(path, "a virtual raster"):
        elements = list(ElementTree.parse(path).iter())
    parts: set[Path] = set()
    for element in elements:
        # GDAL takes an attribute for an element of its name, in any case.
        attributes = {key.lower(): value for key, value in element.attrib.items()}
        for key, text in [(element.tag.lower(), element.text or ""), *attributes.items()]:
            if key.endswith(("filename", "dataset", "path")) and text.strip():
                is_relative = attributes.get("relativetovrt", "0") != "0"
                part = (path.resolve().parent / text if is_relative else Path(text)).resolve()
                is_file = part.is_file() and "://" not in text and part not in parents
                name = identify(part) if is_file else None
                if name not in ("TIFF", *PILLOW, *GDAL):
                    raise DataError(
                        f"{path}: its part {text!r} is not the plain path of a raster on this "
                        "machine: check it, or convert the whole with gdal_translate"
                    )
                parts |= {part, *(_virtual_parts(part, parents | {part}) if name == "VRT" else ())}
    return frozenset(parts)
