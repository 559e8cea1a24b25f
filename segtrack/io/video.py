"""Video through PyAV: frames as a player shows them, with their true times, and H.264 out."""

import heapq
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

import cv2  # before av: the other order hangs a GUI build's imshow

# isort: split
import av
import numpy as np

from segtrack import defaults
from segtrack.errors import DataError
from segtrack.io.picture import decoding, require_file

# Some files hold their frames in order but their timestamps shuffled, by at most this many.
_SHUFFLE = 8
_RAGGED_END = 3  # frames
_FALLBACK_RATE = 25
# These name other files or addresses, or show any text file as a picture.
_NOT_VIDEO = frozenset(["hls", "dash", "concat", "sdp", "tty", "bin", "imf"])
_TICKS = 90_000


@dataclass(frozen=True)
class Header:
    rate: float
    count: int | None  # only a hint: healthy files miscount
    is_still: bool


def _open(path: Path) -> Any:
    require_file(path)
    with decoding(path, "a video or an image"):
        options = {"protocol_whitelist": "file"}
        container = av.open(f"file:{path.resolve()}", options=options, metadata_errors="replace")
    stream = container.streams.best("video")
    problem = None
    if container.format.name in _NOT_VIDEO or stream is None or stream.codec_context is None:
        problem = "there is no video or image in this file: check the path"
    elif stream.width * stream.height > defaults.MAX_FRAME_PIXELS:
        problem = f"frames are limited to {defaults.MAX_FRAME_PIXELS:,} pixels: shrink the video"
    if problem:
        container.close()
        raise DataError(f"{path}: {problem}")
    return container


def read_header(path: Path) -> Header:
    with _open(path) as container:
        stream = container.streams.best("video")
        rate = float(stream.average_rate or stream.guessed_rate or _FALLBACK_RATE)
        count = stream.frames or round((container.duration or 0) / av.time_base * rate) or None
        name = container.format.name
        return Header(rate, count, name.endswith("_pipe") or (name == "gif" and count == 1))


class Undecoded:
    """A frame that is converted to RGB only if it is wanted."""

    def __init__(self, frame: Any, display: "_Display") -> None:
        self._frame, self._display = frame, display

    def __call__(self) -> np.ndarray:
        return self._display.show(self._frame)


class _Display:
    """The shape in which a player shows a stream: square pixels, turned and mirrored upright."""

    def __init__(self, stream: Any, first: Any) -> None:
        aspect = stream.sample_aspect_ratio or stream.codec_context.sample_aspect_ratio or 1
        self._size = {"width": max(1, round(first.width * aspect)), "height": first.height}
        is_deep_grey = first.format.name.startswith("gray") and first.format.components[0].bits > 8
        self._format = "gray16le" if is_deep_grey else "rgb24"
        self._reformatter = av.video.reformatter.VideoReformatter()
        matrix = first.side_data.get("DISPLAYMATRIX")
        a, b, _, c, d = (1, 0, 0, 0, 1) if matrix is None else np.frombuffer(matrix, np.int32)[:5]
        self._transposed = abs(b) > abs(a)
        mirrors = (c < 0, b < 0) if self._transposed else (a < 0, d < 0)
        self._flip = {(True, True): -1, (True, False): 1, (False, True): 0}.get(mirrors)

    def show(self, frame: Any) -> np.ndarray:
        image = self._reformatter.reformat(frame, format=self._format, **self._size).to_ndarray()
        image = cv2.transpose(image) if self._transposed else image
        return image if self._flip is None else cv2.flip(image, self._flip)


def read_video(path: Path) -> Iterator[tuple[float, Undecoded]]:
    """Yield each frame with its time from the first. Damage raises after the frames before it."""
    with _open(path) as container:
        stream = container.streams.best("video")
        stream.thread_type = "AUTO"
        period = 1 / float(stream.average_rate or stream.guessed_rate or _FALLBACK_RATE)
        display, count, time, origin = None, 0, 0.0, 0.0
        try:
            for stamp, frame in _sort_stamps(_decode(container, stream)):
                display = display or _Display(stream, frame)
                if count and stamp - origin > time:
                    time = stamp - origin
                else:  # the first frame, or one whose stamp is missing, repeated or restarted
                    time += period * bool(count)
                    origin = stamp - time
                yield time, Undecoded(frame, display)
                count += 1
        except (av.FFmpegError, _DamageError) as error:
            cause = getattr(error, "strerror", error)
            where = f"at frame {count} ({time:.2f} s)" if count else "before its first frame"
            raise DataError(f"{path}: the video breaks {where} ({cause}): copy it again") from error
        if not count:
            raise DataError(f"{path}: no frame of this video decodes: copy or export it again")


class _DamageError(Exception):
    pass


def _decode(container: Any, stream: Any) -> Iterator[Any]:
    """Yield frames, and raise where the file is damaged or ends before its header says."""
    reached, packets, since_damage, started, problem = 0.0, 0, 0, False, None
    for packet in container.demux():
        if packet.pts is not None:  # of any stream: sound may outlast the picture
            reached = max(reached, float((packet.pts + (packet.duration or 0)) * packet.time_base))
        if packet.stream is not stream or not packet.size:
            continue
        if packet.is_corrupt:
            problem = "it is cut short"
            break
        packets += 1
        try:
            frames = packet.decode()
        except av.InvalidDataError:
            if started:
                raise
            continue  # recordings often begin in the middle of a group of pictures
        for frame in frames:
            # Recorders often stop within a frame, so damage counts only if the video goes on.
            since_damage += bool(since_damage or (frame.is_corrupt and started))
            if since_damage > _RAGGED_END:
                raise _DamageError("its data is damaged")
            started = True
            yield frame
    yield from stream.codec_context.decode(None)
    promised = (container.duration or 0) / av.time_base
    if "avi" in container.format.name:  # its duration is guessed again from what is left
        promised = float(stream.frames * stream.time_base)
    slack = 0.05 + 3 / float(stream.average_rate or _FALLBACK_RATE)
    if reached and packets != stream.frames and reached < promised - slack:
        problem = f"it falls short of the {promised:.2f} s in its header"
    if container.format.name == "gif" and not _ends_with(
        container.name.removeprefix("file:"), b";"
    ):
        problem = "it is cut short"
    if problem:
        raise _DamageError(problem)


def _ends_with(path: str, trailer: bytes) -> bool:
    with Path(path).open("rb") as file:
        file.seek(max(0, Path(path).stat().st_size - 512))
        return file.read().rstrip(b"\0\r\n ").endswith(trailer)


def _sort_stamps(frames: Iterator[Any]) -> Iterator[tuple[float, Any]]:
    """Keep the frames' order, but deal their timestamps out in rising order."""
    waiting: deque[Any] = deque()
    stamps: list[float] = []
    failure, latest, offset = None, 0.0, 0.0
    try:
        for frame in frames:
            stamp = latest if frame.time is None else frame.time + offset
            if stamps and stamp < stamps[0] - 1:  # joined recordings start their clock again
                offset, stamp = offset + latest - stamp, latest
            latest = max(latest, stamp) if stamps else stamp
            waiting.append(frame)
            heapq.heappush(stamps, stamp)
            if len(waiting) > _SHUFFLE:
                yield heapq.heappop(stamps), waiting.popleft()
    except (av.FFmpegError, _DamageError) as error:
        failure = error
    yield from zip(sorted(stamps), waiting, strict=True)
    if failure:
        raise failure


class VideoWriter:
    """H.264 4:2:0 with its index in front, which every browser plays."""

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
        planes = cv2.cvtColor(picture, cv2.COLOR_RGB2YUV_I420)
        frame = av.VideoFrame.from_ndarray(planes, format="yuv420p")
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
