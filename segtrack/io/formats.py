"""Opening a file: its content picks the reader, once, and side files add to what that read."""

import re
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

from segtrack.errors import DataError
from segtrack.io import rasters
from segtrack.io.files import decoding, require_file, unreadable
from segtrack.io.numpy_files import open_numpy
from segtrack.io.source import Source
from segtrack.io.zarr_stores import is_zarr, open_zarr

# How each format starts. What matches none of these is left to FFmpeg.
_SIGNATURES = {
    "TIFF": rb"II[*+]\0|MM\0[*+]",
    "NumPy": rb"\x93NUMPY",
    "Jpeg": rb"\xff\xd8\xff",
    "Png": rb"\x89PNG",
    "WebP": rb"RIFF....WEBP",
    "Gif": rb"GIF8[79]a",
    "Bmp": rb"BM....\0\0\0\0",
    "Ppm": rb"P[1-6f]\s",
    "Avif": rb"....ftyp(avi[fs]|m[is]f1.{4,20}avif)",
    "Heif": rb"....ftyp(hei[cxms]|mif1)",
    "Qoi": rb"qoif",
    "Psd": rb"8BPS",
    "JP2OpenJPEG": rb"....jP  |\xff\x4f\xff\x51",
    "HFA": rb"EHFA_HEADER_TAG",
    "netCDF": rb"CDF[\x01\x02\x05]",
    "AAIGrid": rb"(?i:ncols)\s",
    "NITF": rb"NITF0",
    "GPKG": rb"SQLite format 3\0.{52}GP",
    "GSAG": rb"DSAA\s",
    "GSBG": rb"DSBB",
    "GS7BG": rb"DSRB",
    "ERS": rb"\s*DatasetHeader Begin",
    "VRT": rb"[^\0]*<VRTDataset",
    "HDF5": rb"\x89HDF",
    "DICOM": rb".{128}DICM",
    "NIfTI": rb".{344}n[i+]1\0|....n[i+]2\0",
    "NRRD": rb"NRRD000",
    "MetaImage": rb"ObjectType *=",
    "MRC": rb".{208}MAP ",
    "FITS": rb"SIMPLE  =",
    "Zeiss CZI": rb"ZISRAWFILE",
    "Nikon ND2": rb"\xda\xce\xbe\x0a",
    "Leica LIF": rb"\x70\0\0\0....\x2a",
    "GRIB": rb"GRIB",
    "PDF": rb"%PDF",
    "JPEG XL": rb"\xff\x0a|....JXL ",
    "gzip": rb"\x1f\x8b\x08",
    "ZIP": rb"PK\x03\x04",
}
_HEAD_BYTES = 1024

# The names above are Pillow's for these, each with GDAL's driver if it reads their side files,
_PILLOW = {
    "Jpeg": "JPEG",
    "Png": "PNG",
    "WebP": "WEBP",
    "Gif": "GIF",
    "Bmp": "BMP",
} | dict.fromkeys(("Ppm", "Avif", "Heif", "Qoi", "Psd"), "")
# GDAL's for these,
_GDAL = (
    *("JP2OpenJPEG", "HFA", "netCDF", "AAIGrid", "NITF", "VRT", "ENVI", "EHdr"),
    *("GPKG", "GSAG", "GSBG", "GS7BG", "ERS", "SAGA", "RST"),
)
# and the rest need converting.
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
    if name in _PILLOW:
        from segtrack.io.images import open_image

        sources = open_image(path, name)
        has_more = _PILLOW[name] and _has_side_file(path)
        return rasters.add_georeference(sources, _PILLOW[name]) if has_more else sources
    if name in _GDAL:
        parts = _virtual_parts(path) if name == "VRT" else frozenset()
        return [replace(source, parts=parts) for source in rasters.open_raster(path, name)]
    if name in _ARCHIVES:
        raise DataError(f"{path}: this is a {name} archive: unpack it, and name the file inside")
    if name is not None:
        tool = _CONVERTERS.get(name, "Fiji (Bio-Formats), as OME-TIFF")
        raise unreadable(path, f"a {name} file", tool)
    from segtrack.io.video import open_video

    return open_video(path)


def identify(path: Path) -> str | None:
    """The name of a file's format; None if it can only be a video."""
    require_file(path)
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    name = next((n for n, start in _SIGNATURES.items() if re.match(start, head, re.DOTALL)), None)
    suffix = path.suffix.lower()
    # Some formats start just as another does, so only their suffix can tell them.
    if name == "gzip" and ".nii" in path.suffixes:
        return "NIfTI"
    if name == "Jpeg" and suffix in (".mjpeg", ".mjpg"):
        return None
    if name == "HDF5" and suffix in (".nc", ".nc4"):
        return "netCDF"
    return name if name in ("TIFF", "NumPy", *_PILLOW, *_GDAL) else _identify_raw(path) or name


def _identify_raw(path: Path) -> str | None:
    """Some rasters are bare samples, with their header in a file beside them."""
    for name, suffixes in {"SAGA": (".sdat", ".sgrd"), "RST": (".rst", ".rdc")}.items():
        if path.suffix.lower() == suffixes[0] and path.with_suffix(suffixes[1]).is_file():
            return name
    for header in (path.with_suffix(".hdr"), path.with_name(f"{path.name}.hdr")):
        if header.is_file():
            with header.open("rb") as file:
                head = file.read(_HEAD_BYTES).upper()
            if header == path and (head.startswith(b"ENVI") or b"NCOLS" in head):
                raise DataError(f"{path}: this is only a header: name the data file beside it")
            if head.startswith(b"ENVI"):
                return "ENVI"
            if b"NCOLS" in head:
                return "EHdr"
            if head[:4] in (b"\x5c\x01\0\0", b"\0\0\x01\x5c"):
                return "NIfTI"
    return None


def _open_tiff(path: Path) -> list[Source]:
    from segtrack.io.tiff import open_tiff

    sources, has_gdal_tags, has_many_places = open_tiff(path)
    if has_many_places:
        return rasters.open_raster(path, "GTiff", by_page=True)
    first = sources[0].description
    # GDAL's own files use its own codecs and sparse tiles; but it reads only their first page.
    is_one_page = len(sources) == 1 and first.axes in ("YX", "YXC") and not first.has_channel_pages
    if has_gdal_tags and is_one_page and not (first.colours or first.spacing):
        return rasters.open_raster(path, "GTiff")
    if has_gdal_tags or _has_side_file(path):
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
                if name not in ("TIFF", *_PILLOW, *_GDAL):
                    raise DataError(
                        f"{path}: its part {text!r} is not the plain path of a raster on this "
                        "machine: check it, or convert the whole with gdal_translate"
                    )
                parts |= {part, *(_virtual_parts(part, parents | {part}) if name == "VRT" else ())}
    return frozenset(parts)
