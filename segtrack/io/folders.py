"""A folder of images: listed for a batch, or read as the frames of one clip."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from segtrack.errors import DataError
from segtrack.io.description import Band, Description
from segtrack.io.formats import open_file
from segtrack.io.frame_names import group_frames, in_natural_order
from segtrack.io.source import Picture, Source, Stream
from segtrack.io.zarr_stores import is_zarr

_FRAME_SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".bmp", ".heic", ".heif", ".avif"),
    *(".pbm", ".pgm", ".ppm", ".pnm", ".tif", ".tiff", ".jp2", ".j2k", ".npy"),
)
# A batch also takes these, even those that it must refuse, so that none is passed over unsaid.
_OTHER_SUFFIXES = (
    *(".gif", ".apng", ".qoi", ".psd", ".btf", ".tf8", ".lsm", ".stk", ".svs", ".ndpi", ".zarr"),
    *(".img", ".nc", ".nc4", ".asc", ".bil", ".bip", ".bsq", ".ntf", ".sdat", ".ers"),
    *(".dcm", ".nii", ".nrrd", ".mrc", ".czi", ".nd2", ".lif", ".jxl"),
)
# What the commands write by default, so that a second run on a folder does not read the first's.
_OWN_OUTPUT = re.compile(r".*_(labels\.tif|overlay\.png)")


def is_folder(path: Path) -> bool:
    return path.is_dir() and not is_zarr(path)


def list_images(folder: Path, *, as_frames: bool = False) -> list[Path]:
    """The images in a folder in natural order, where 2 comes before 10."""
    suffixes = _FRAME_SUFFIXES if as_frames else _FRAME_SUFFIXES + _OTHER_SUFFIXES
    paths = [
        path
        for path in folder.iterdir()
        if path.suffix.lower() in suffixes
        and not (path.name.startswith(".") or _OWN_OUTPUT.fullmatch(path.name) or is_folder(path))
    ]
    if not paths:
        raise DataError(f"{folder}: there are no images in this folder: check the path")
    return in_natural_order(paths)


@dataclass(frozen=True, eq=False, kw_only=True)
class Folder(Source):
    """A clip with a file for each frame, or for each channel of each frame."""

    members: Sequence[Sequence[Path]]
    is_tracked: bool = False

    def as_image(self, channel_axis: int | str | None = "auto") -> Source:
        return self

    def as_clip(self) -> Source:
        members = group_frames(self.path, [path for (path,) in self.members])
        description = replace(self.description, shape=(len(members), *self.description.shape[1:]))
        return replace(self, description=description, members=members, is_tracked=True)

    def frames(self, bands: Sequence[int] | None = None, lazy: bool = False) -> Stream:
        first: tuple[str, str] | None = None  # the name and kind of the first frame that is read

        def load(paths: Sequence[Path]) -> Picture:
            nonlocal first
            picture = self._load(paths, bands)
            kind = _kind(picture)
            first = first or (paths[0].name, kind)
            if self.is_tracked and kind != first[1]:
                raise DataError(
                    f"{paths[0]}: this frame is {kind}, but {first[0]} is {first[1]}: "
                    "convert it, or move it out of the folder"
                )
            return picture

        for index, paths in enumerate(self.members):
            yield float(index), partial(load, paths)

    def _load(self, paths: Sequence[Path], bands: Sequence[int] | None) -> Picture:
        if len(paths) == 1:
            return self._open(paths[0]).picture(bands)
        pictures = [self._open(path).picture() for path in paths]
        for path, picture in zip(paths, pictures, strict=True):
            if picture.image.shape[:2] != pictures[0].image.shape[:2]:
                raise DataError(f"{path}: it differs in size from {paths[0].name}: resize it")
        image = np.ma.dstack([picture.image for picture in pictures])
        stored = replace(
            pictures[0].description, axes="YXC", shape=image.shape, bands=(Band(),) * image.shape[2]
        )
        return Picture(image if np.ma.is_masked(image) else image.data, stored).select(
            bands, self.path
        )

    def _open(self, path: Path) -> Source:
        source, *more = open_file(path)
        source = source.as_image()
        if self.is_tracked:
            source = replace(source, description=source.description.with_bands_known())
        if more or source.is_clip or (self.is_tracked and "Z" in source.description.axes):
            raise DataError(
                f"{path}: a frame is one image, but this holds several: name it as the input, "
                "or move it out of the folder"
            )
        return source


def _kind(picture: Picture) -> str:
    """What all of a clip's frames must share. Grey and colour may mix, as JPEG coders mix them."""
    height, width = picture.image.shape[:2]
    count = picture.description.band_count
    bands = "" if count in (1, 3) else f" in {count} bands"
    return f"{width} x {height} pixels of {picture.image.dtype.name}{bands}"


def open_folder(folder: Path) -> Source:
    paths = list_images(folder, as_frames=True)
    first = open_file(paths[0])[0]
    if first.siblings and {path.resolve() for path in paths[1:]} <= first.siblings:
        return replace(first, path=folder, parts=frozenset(paths))  # they are one OME data set
    frame = first.as_image().description.with_bands_known()
    description = Description("T" + frame.axes, (len(paths), *frame.shape))
    return Folder(folder, description, parts=frozenset(paths), members=[[path] for path in paths])
