"""Telling a file's format from its first bytes."""

import re
from pathlib import Path

from segtrack.errors import DataError
from segtrack.io.files import require_file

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

# The names above are those of Pillow's plug-ins for these formats,
PILLOW = ("Jpeg", "Png", "WebP", "Gif", "Bmp", "Ppm", "Avif", "Heif", "Qoi", "Psd")
# and of GDAL's drivers for these.
GDAL = (
    *("JP2OpenJPEG", "HFA", "netCDF", "AAIGrid", "NITF", "VRT", "ENVI", "EHdr"),
    *("GPKG", "GSAG", "GSBG", "GS7BG", "ERS", "SAGA", "RST"),
)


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
    return name if name in ("TIFF", "NumPy", *PILLOW, *GDAL) else _identify_raw(path) or name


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
