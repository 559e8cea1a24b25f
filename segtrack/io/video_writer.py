"""Writing video that every browser plays: H.264 4:2:0, with its index in front."""

from fractions import Fraction
from pathlib import Path
from typing import Any

import cv2  # before av: the other order hangs a GUI build's imshow

# isort: split
import av
import numpy as np

_TICKS = 90_000
# BT.601's Y, Cb and Cr, from (R, G, B, 1).
_TO_YUV = np.array(
    [[0.2568, 0.5041, 0.0979, 16], [-0.1482, -0.291, 0.4392, 128], [0.4392, -0.3678, -0.0714, 128]]
)


class VideoWriter:
    def __init__(self, path: Path, rate: float) -> None:
        options = {"movflags": "+faststart"} if path.suffix.lower() != ".mkv" else {}
        self._container = av.open(f"file:{path}", "w", options=options)
        rate_hint = Fraction(min(max(rate, 1), 1000)).limit_denominator(1001)
        self._stream = self._container.add_stream(
            "libx264", rate_hint, {"preset": "superfast", "crf": "21"}
        )
        self._stream.pix_fmt = "yuv420p"
        self._stream.time_base = self._stream.codec_context.time_base = Fraction(1, _TICKS)
        self._stream.codec_context.colorspace = (
            6  # BT.601, as converted below; players guess if untagged
        )
        self._stream.codec_context.max_b_frames = 0  # they make uneven times end early
        self._stream.thread_type = "AUTO"
        self._period = round(_TICKS / rate_hint)
        self._last = -1

    def write(self, picture: np.ndarray, time: float) -> None:
        """Add an 8-bit RGB picture. An odd side gains a pixel, since 4:2:0 needs even ones."""
        height, width = picture.shape[:2]
        if height % 2 or width % 2:
            picture = cv2.copyMakeBorder(picture, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
        if self._last < 0:
            self._stream.height, self._stream.width = picture.shape[:2]
        frame = av.VideoFrame.from_ndarray(_to_yuv(picture), format="yuv420p")
        frame.pts = self._last = max(round(time * _TICKS), self._last + 1)
        frame.time_base = Fraction(1, _TICKS)
        self._mux(frame)

    def close(self) -> None:
        with self._container:
            if self._last >= 0:
                self._mux(None)

    def _mux(self, frame: Any) -> None:
        for packet in self._stream.encode(frame):
            packet.duration = self._period
            self._container.mux(packet)


def _to_yuv(picture: np.ndarray) -> np.ndarray:
    """OpenCV gives four pixels the colour of the first, which loses thin lines: use their mean."""
    height, width = picture.shape[:2]
    means = cv2.resize(picture, (width // 2, height // 2), interpolation=cv2.INTER_AREA)
    planes = cv2.cvtColor(picture, cv2.COLOR_RGB2YUV_I420)
    _, *chroma = cv2.split(cv2.transform(means, _TO_YUV))
    planes[height:] = np.reshape(chroma, (-1, width))
    return planes
