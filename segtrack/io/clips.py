"""Any file or folder as a stream of timed images: a video, a folder of frames, a stack, a still."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from segtrack.errors import DataError, SegtrackError, UsageError
from segtrack.io.images import IMAGE_SUFFIXES, is_image, is_tiff, read_image
from segtrack.io.picture import Tags

VIDEO_SUFFIXES = (".mp4", ".mov", ".mkv")
# What the commands write by default, so that a second run on a folder does not read the first's.
_OWN_OUTPUT = re.compile(r".*_(labels\.tif|overlay\.png)")

Loader = Callable[[], np.ndarray]


@dataclass(frozen=True)
class Clip:
    """An opened source. Its images load only when called for, so skipping them is cheap."""

    frames: Callable[[], Iterator[tuple[float, Loader]]]
    tags: Tags
    count: int | None = None  # a hint, for progress
    rate: float | None = None  # frames a second, if the times are fit for playback
    is_still: bool = False


def list_images(folder: Path) -> list[Path]:
    """The images in a folder in natural order, where 2 comes before 10."""

    def natural(path: Path) -> tuple[list[int | str], str]:
        parts = re.split(r"([0-9]+)", path.name.casefold())
        return [int(part) if odd % 2 else part for odd, part in enumerate(parts)], path.name

    paths = [
        path
        for path in folder.iterdir()
        if path.suffix.lower() in IMAGE_SUFFIXES
        and not (path.name.startswith(".") or _OWN_OUTPUT.fullmatch(path.name) or path.is_dir())
    ]
    if not paths:
        raise DataError(f"{folder}: there are no images in this folder: check the path")
    return sorted(paths, key=natural)


def open_clip(
    path: Path, *, stacks_are_clips: bool, bands: Sequence[int] | None = None, lazy: bool = False
) -> Clip:
    """Open a source. A stack with no time axis is a volume, unless `stacks_are_clips`."""
    if path.is_dir():
        paths = list_images(path)
        loaders = [partial(lambda file: read_image(file, bands).data, file) for file in paths]
        return Clip(lambda: enumerate(loaders), read_image(paths[0], bands).tags, len(paths))
    clip = _open_stack(path, stacks_are_clips) if is_image(path) else _open_video(path)
    if clip is not None:
        if bands is not None:
            raise UsageError(f"{path}: bands can be selected in an image, but not in a clip")
        return clip
    picture = read_image(path, bands, lazy)
    data = picture.data
    if (
        stacks_are_clips
        and picture.tags.channel_axis == "auto"
        and (len(data.shape) == 4 or data.shape[2:] > (4,))
    ):
        loaders = [partial(data.__getitem__, index) for index in range(data.shape[0])]
        return Clip(lambda: enumerate(loaders), Tags(), len(loaders))
    return Clip(lambda: iter([(0.0, lambda: data)]), picture.tags, 1, is_still=True)


def _open_video(path: Path) -> Clip | None:
    from segtrack.io import video

    header = video.read_header(path)
    # A GIF of one frame, or a photo under a strange suffix, is a still.
    if header.is_still:
        return None
    return Clip(partial(video.read_video, path), Tags(), header.count, header.rate)


def _open_stack(path: Path, stacks_are_clips: bool) -> Clip | None:
    if not is_tiff(path):
        return None
    from segtrack.io import tiff

    series = tiff.describe_series(path)
    if series.count == 1 or not (series.is_timed or stacks_are_clips):
        return None

    def frames() -> Iterator[tuple[float, Loader]]:
        for index, image in enumerate(tiff.read_series(path)):
            yield index * (series.interval or 1.0), partial(np.asanyarray, image)

    return Clip(frames, series.tags, series.count)


def holds_many_frames(path: Path) -> bool:
    """Whether `segment` would read a file as a clip. One that cannot be read fails later."""
    try:
        return (_open_stack(path, False) if is_image(path) else _open_video(path)) is not None
    except (SegtrackError, OSError):
        return False
