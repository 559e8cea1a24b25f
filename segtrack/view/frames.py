"""Any frame of a clip, exactly. Seeking can miss, so frames are only ever decoded in order."""

import threading
from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np

from segtrack.drawing.regions import display_range, to_rgb
from segtrack.errors import DataError, SegtrackError
from segtrack.io.source import Source

_PREVIEW_SIDE = 1280
_KEPT_BYTES = 2**29


class FrameStore:
    """Reads through the clip once in the background, for its times and as many previews as fit."""

    def __init__(self, clip: Source) -> None:
        self._clip, self._turn = clip, threading.Lock()
        self._cursor: Iterator[Any] = iter(())
        self._latest: tuple[int, Any] | None = None
        first = self.image(0)
        self.shape, self._limits = first.shape[:2], display_range(first)
        self.times: list[float] = []
        self.error: str | None = None
        self.complete, self._closing = threading.Event(), threading.Event()
        self._previews: list[bytes] = []
        self._reader = threading.Thread(target=self._read_through, daemon=True)
        self._reader.start()

    def close(self) -> None:
        self._closing.set()
        self._reader.join()

    def image(self, index: int) -> np.ndarray:
        with self._turn:
            if self._latest is None or index < self._latest[0]:
                self._cursor, self._latest = enumerate(self._clip.frames()), None
            while self._latest is None or self._latest[0] < index:
                self._latest = next(self._cursor, None)
                if self._latest is None:
                    raise DataError(f"the clip has no frame {index}")
            return self._latest[1][1]().image

    def preview(self, index: int) -> bytes:
        return (
            self._previews[index]
            if index < len(self._previews)
            else self._encode(self.image(index))
        )

    def _encode(self, image: np.ndarray) -> bytes:
        picture = to_rgb(np.asarray(image), self._limits)
        if (scale := _PREVIEW_SIDE / max(picture.shape[:2])) < 1:
            picture = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        return cv2.imencode(".jpg", picture[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 88])[1].tobytes()

    def _read_through(self) -> None:
        kept = 0
        try:
            for time, load in self._clip.frames():
                if self._closing.is_set():
                    break
                if kept < _KEPT_BYTES:
                    self._previews.append(self._encode(load().image))
                    kept += len(self._previews[-1])
                self.times.append(time)
        except (SegtrackError, OSError) as error:
            self.error = str(error)
        finally:
            self.complete.set()
