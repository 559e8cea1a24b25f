"""What every image reader returns, and the checks that they share."""

import contextlib
import errno
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from segtrack.errors import DataError, SegtrackError


@dataclass(frozen=True)
class Place:
    """Where a raster lies on Earth, in rasterio's types."""

    crs: Any
    transform: Any
    gcps: Any = None
    rpcs: Any = None


@dataclass(frozen=True)
class Tags:
    """What a file says about its pixels. Bands, if any, are the last axis."""

    color: str = "auto"
    channel_axis: int | str | None = "auto"
    spacing: tuple[float, ...] | None = None
    place: Place | None = None


@dataclass(frozen=True)
class Picture:
    # A NumPy array, masked where the file hides pixels. A large file gives an object that has
    # `shape` and `dtype`, and reads a window when sliced.
    data: Any
    tags: Tags


def hide(data: np.ndarray, hidden: np.ndarray) -> np.ndarray:
    """Mask all bands of the hidden pixels."""
    if not hidden.any():
        return data
    hidden = hidden if hidden.ndim == data.ndim else hidden[..., None]
    return np.ma.masked_array(data, np.broadcast_to(hidden, data.shape))


def turn_upright(data: np.ndarray, orientation: int) -> np.ndarray:
    """Apply an EXIF or TIFF orientation, so that the array is the picture as it is shown."""
    if orientation in (5, 6, 7, 8):
        data = data.swapaxes(0, 1)
    return data[
        :: -1 if orientation in (3, 4, 7, 8) else 1, :: -1 if orientation in (2, 3, 6, 7) else 1
    ]


def require_file(path: Path) -> None:
    if not path.exists():
        raise FileNotFoundError(errno.ENOENT, "no such file: check the path", os.fspath(path))
    if not path.is_file():
        raise DataError(
            f"{path}: this is {'a folder' if path.is_dir() else 'a device'}: name a file"
        )
    if not path.stat().st_size:
        raise DataError(f"{path}: the file is empty: copy or export it again")


@contextlib.contextmanager
def decoding(path: Path, what: str) -> Iterator[None]:
    """Decoders fail on damaged files with errors of every type; give them all one form."""
    try:
        yield
    except (SegtrackError, MemoryError, PermissionError):
        raise
    except Exception as error:
        cause = getattr(error, "strerror", None) or str(error.__cause__ or error)
        cause = cause.replace(f" {str(path)!r}", "").splitlines()[0] if cause else "damaged"
        raise DataError(
            f"{path}: cannot be read as {what} ({cause}): check that it is one, and complete"
        ) from error
