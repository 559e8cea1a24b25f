"""Everyday images and animations, through Pillow: JPEG, PNG, WebP, AVIF, HEIC and the like."""

import importlib
import re
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image

from segtrack import defaults
from segtrack.errors import DataError, import_extra
from segtrack.io.colour import profiled
from segtrack.io.description import ALPHA, RGB_BANDS, Band, Description
from segtrack.io.files import decoding, read_tail
from segtrack.io.source import Source, Stream

_ORIENTATION = 0x0112
_LONGEST_EXIF = 2**16
_ANIMATED = ("Png", "WebP", "Avif", "Gif")
_DEFAULT_MILLISECONDS = 100  # how long browsers show a frame that gives no time


def _open(path: Path, plugin: str) -> Any:
    """Open with the one plug-in that the content chose, and under our own limit, not Pillow's."""
    if plugin == "Heif":
        import_extra("pillow_heif", "heic", f"{path}: HEIC").register_heif_opener()
    else:
        importlib.import_module(f"PIL.{plugin}ImagePlugin")
    image = Image.OPEN[plugin.upper()][0](path, None)  # type: ignore[arg-type]
    if image.width * image.height > defaults.MAX_PIXELS_IN_MEMORY:
        image.close()
        raise DataError(
            f"{path}: {image.width} x {image.height} pixels are past the limit of "
            f"{defaults.MAX_PIXELS_IN_MEMORY:,} for this format: convert it to a tiled TIFF"
        )
    return image


def open_image(path: Path, plugin: str) -> list[Source]:
    """`plugin` is Pillow's name for the format."""
    with decoding(path, "an image"), _open(path, plugin) as image:
        if plugin in _ANIMATED and image.is_animated:
            return [_open_animation(path, plugin, image)]
        # The further images of a HEIC burst are photos too; those of a JPEG are maps and previews.
        sources = []
        for number in range(image.n_frames) if plugin == "Heif" else [image.tell()]:
            image.seek(number)
            description, mode = _describe(path, image)
            stream = partial(_read_still, path.resolve(), plugin, number, mode)
            sources.append(Source(path, description, stream=stream))
        return sources


def _describe(path: Path, image: Any) -> tuple[Description, str | None]:
    """Describe the current frame. Also returns the mode to decode it in; None if it is too deep."""
    packing = " ".join(str(tile.args) for tile in image.tile)
    is_grey = Image.getmodebase(image.mode) == "L" and image.mode not in ("P", "PA")
    key = image.info.get("transparency") if is_grey else None
    alpha = [Band(role=ALPHA)] * (image.has_transparency_data and key is None)
    profile, colours = image.info.get("icc_profile"), None
    mode: str | None
    # Pillow would cut deep colour to 8 bits, and stretch a PNM's 10 or 12 bits to 16.
    is_deep = image.format in ("PNG", "PPM") and bool(re.search(r";16|\d{4}", packing))
    is_deep = is_deep and not getattr(image, "is_animated", False)
    if is_grey:
        mode = image.mode if image.mode.startswith(("I", "F")) else "L" + "A" * len(alpha)
        mode = None if is_deep and image.format == "PPM" else mode
        # Pillow stretches 2 and 4 bits to 8, but not the value that stands for transparency.
        top = {"1": 1, "L;2": 3, "L;4": 15}.get(packing, 255)
        bands = [Band(nodata=key * 255 // top if key and key <= top else key), *alpha]
    elif image.mode == "CMYK":
        mode, bands, colours = "CMYK", [Band()] * 4, profiled("cmyk", profile, np.dtype(np.uint8))
    else:
        mode = None if is_deep else "RGB" + "A" * len(alpha)
        bands, colours = [*RGB_BANDS, *alpha], profiled("rgb", profile, np.dtype(np.uint8))
    shape = (image.height, image.width, len(bands))[: 3 if bands[1:] else 2]
    description = Description(
        "YXC"[: len(shape)],
        shape,
        tuple(bands),
        colours=colours,
        orientation=_orientation(path, image),
    )
    return description, mode


def _orientation(path: Path, image: Any) -> int:
    # Pillow decodes a whole PNG to look for EXIF after its pixels, where there is seldom any.
    is_early = image.format == "PNG" and b"eXIf" not in read_tail(path, _LONGEST_EXIF)
    return (Image.Image.getexif(image) if is_early else image.getexif()).get(_ORIENTATION, 1)


def _decode(image: Any, mode: str) -> np.ndarray:
    image.load()
    return np.asarray(image if image.mode == mode else image.convert(mode))


def _read_still(path: Path, plugin: str, number: int, mode: str | None) -> Stream:
    def load() -> np.ndarray:
        with decoding(path, "an image"), _open(path, plugin) as image:
            image.seek(number)
            if mode:
                return _decode(image, mode)
            image.load()  # OpenCV would accept a truncated file
            deep = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)
            return deep if deep.ndim == 2 else deep[..., [2, 1, 0, 3][: deep.shape[2]]]

    yield 0.0, load


def _open_animation(path: Path, plugin: str, image: Any) -> Source:
    if plugin == "Gif":  # FFmpeg is faster, and knows a GIF that was cut between two frames
        from segtrack.io.video import open_video

        return open_video(path)[0]
    first = int(image.info.get("default_image", False))  # a poster, which is not played
    frame, mode = _describe(path, image)
    assert mode is not None
    image.seek(first)
    image.load()
    description = replace(
        frame, axes="T" + frame.axes, shape=(image.n_frames - first, *frame.shape)
    )
    stream = partial(_read_animation, path.resolve(), plugin, first, mode)
    return Source(path, description, stream=stream, rate=1000 / _milliseconds(image))


def _milliseconds(image: Any) -> float:
    return image.info.get("duration") or _DEFAULT_MILLISECONDS


def _read_animation(path: Path, plugin: str, first: int, mode: str) -> Stream:
    with _open(path, plugin) as image:
        elapsed = 0.0
        for index, number in enumerate(range(first, image.n_frames)):
            with decoding(path, f"an animation at frame {index}"):
                image.seek(number)
                frame = _decode(image, mode)  # each frame is painted over the one before
            yield elapsed / 1000, partial(np.asarray, frame)
            elapsed += _milliseconds(image)
