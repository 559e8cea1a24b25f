"""What all the targets of a clip share: its latest two frames, and the camera's step between."""

from typing import NamedTuple

import numpy as np

from segtrack.errors import DataError
from segtrack.tracking.camera import ROUGH, Camera
from segtrack.tracking.similarity import STILL, Similarity


class Footage(NamedTuple):
    """The frames have been through `check_frame`, and nothing changes them."""

    frame: np.ndarray
    before: np.ndarray
    step: Similarity = STILL  # how the background moved from `before` to `frame`


def require_alike(frame: np.ndarray, shape: tuple[int, ...], dtype: np.dtype) -> None:
    if (frame.shape, frame.dtype) != (shape, dtype):
        raise DataError(
            f"a frame is {frame.dtype} of shape {frame.shape}, but the first was "
            f"{dtype} of shape {shape}: all must be alike"
        )


class Reel:
    """Turns frames into footage. It copies them, since callers reuse their buffers."""

    def __init__(self) -> None:
        self._latest: Footage | None = None
        self._camera: Camera

    @property
    def is_empty(self) -> bool:
        return self._latest is None

    def check(self, frame: np.ndarray) -> None:
        if self._latest:
            require_alike(frame, self._latest.frame.shape, self._latest.frame.dtype)

    def advance(self, frame: np.ndarray) -> Footage:
        frame, latest = frame.copy(), self._latest
        if latest and (latest.frame.shape, latest.frame.dtype) == (frame.shape, frame.dtype):
            self._latest = Footage(frame, latest.frame, self._camera.update(frame))
        else:  # each tracker refuses a frame that is unlike its own first one
            self._latest, self._camera = Footage(frame, frame), Camera(frame, ROUGH)
        return self._latest
