"""Reading video through PyAV: every frame with its true time, or an error that names the frame."""

import contextlib
import heapq
import itertools
from collections import deque
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import cv2  # noqa: F401  # before av: the other order hangs a GUI build's imshow

# isort: split
import av

from segtrack import defaults
from segtrack.errors import DataError
from segtrack.io.files import decoding, read_tail, unreadable
from segtrack.io.source import Source, Stream
from segtrack.io.video_display import Display

# Some files hold their frames in order but their timestamps shuffled, by at most this many.
_SHUFFLE = 8
_RAGGED_END = 3  # frames
_FALLBACK_RATE = 25
# These name other files or addresses, or show any text file as a picture.
_NOT_VIDEO = frozenset(["hls", "dash", "concat", "sdp", "tty", "bin", "imf"])
# The sizes of the packets in which recorders write MPEG streams.
_PACKET_BYTES = {"mpeg": (2048,), "mpegts": (188, 192)}


class _DamageError(Exception):
    pass


def _open(path: Path) -> Any:
    return open_container(path, f"file:{path.resolve()}", {"protocol_whitelist": "file"})


def open_container(path: Path, file: Any, options: dict[str, str], **more: Any) -> Any:
    """`path` is what errors call the file."""
    with decoding(path, "a video or an image"):
        container = av.open(file, "r", options=options, metadata_errors="replace", **more)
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


def rate_of(stream: Any) -> float:
    return float(stream.average_rate or stream.guessed_rate or _FALLBACK_RATE)


def open_video(path: Path) -> list[Source]:
    notes: list[str] = []
    with _open(path) as container:
        stream, name = container.streams.best("video"), container.format.name
        try:
            first = next(_decode(container, stream, []), None)
        except (av.FFmpegError, _DamageError) as error:
            raise _broken(path, "before its first frame", error) from error
        if first is None:
            raise DataError(f"{path}: no frame of this video decodes: copy or export it again")
        # FFmpeg would cut a still's depth to 8 bits, and lose all that it says of itself.
        if (name.endswith("_pipe") or name == "image2") and stream.codec.name != "mjpeg":
            raise unreadable(path, stream.codec.long_name, "ImageMagick")
        rate = rate_of(stream)
        # Only a hint: healthy files miscount.
        count = stream.frames or round((container.duration or 0) / av.time_base * rate)
        description = Display(path, stream, first).describe(count)
    frames, seek = partial(_read_frames, path, notes), partial(_read_from, path)
    return [Source(path, description, stream=frames, seek=seek, rate=rate, notes=notes)]


def _broken(path: Path, where: str, error: Exception) -> DataError:
    cause = getattr(error, "strerror", error)
    return DataError(f"{path}: the video breaks {where} ({cause}): copy it again")


def _read_frames(path: Path, notes: list[str]) -> Stream:
    """Yield each frame with its time from the first. Damage raises after the frames before it."""
    with _open(path) as container:
        stream = container.streams.best("video")
        stream.thread_type = "AUTO"
        count, time = 0, 0.0
        try:
            for time, load in timed_frames(
                path, stream, _sort_stamps(_decode(container, stream, notes))
            ):
                yield time, load
                count += 1
        except (av.FFmpegError, _DamageError) as error:
            raise _broken(path, f"at frame {count} ({time:.2f} s)", error) from error


def _read_from(path: Path, seconds: float) -> Stream:
    """Yield frames from the keyframe before a time, with their own timestamps, until any fault."""
    with _open(path) as container, contextlib.suppress(av.FFmpegError):
        stream = container.streams.best("video")
        stream.thread_type = "AUTO"
        for origin, first in itertools.islice(_sort_stamps(container.decode(stream)), 1):
            display = Display(path, stream, first)
            container.seek(round((origin + seconds) / stream.time_base), stream=stream)
            for stamp, frame in _sort_stamps(container.decode(stream)):
                yield stamp - origin, partial(display.show, frame, 0)


def timed_frames(path: Path, stream: Any, stamped: Iterable[tuple[float | None, Any]]) -> Stream:
    """Turn timestamps into times from the first, and decoded frames into calls that show them."""
    period, display, time, origin = 1 / rate_of(stream), None, 0.0, 0.0
    for index, (stamp, frame) in enumerate(stamped):
        display = display or Display(path, stream, frame)
        if index and stamp is not None and stamp - origin > time:
            time = stamp - origin
        else:  # the first frame, or one whose stamp is missing, repeated or restarted
            time += period * bool(index)
            origin = origin if stamp is None else stamp - time
        yield time, partial(display.show, frame, index)


def _decode(container: Any, stream: Any, notes: list[str]) -> Iterator[Any]:
    """Yield frames until one is damaged.

    A recorder that is switched off stops within a frame, but on a whole packet. All that it
    recorded is there, so its damaged last frames are only noted.
    """
    size = container.size
    is_whole = any(size % packet == 0 for packet in _PACKET_BYTES.get(container.format.name, ()))
    damaged = None
    for index, frame in enumerate(_decode_packets(container, stream)):
        # Recordings often begin in the middle of a group of pictures.
        if frame.is_corrupt and index and damaged is None:
            damaged = index
        if damaged is not None and (not is_whole or index >= damaged + _RAGGED_END):
            raise _DamageError("its data is damaged or cut short")
        yield frame
    if damaged is not None:
        notes[:] = [f"the recording stops within frame {damaged}, which is damaged"]


def _decode_packets(container: Any, stream: Any) -> Iterator[Any]:
    """Yield frames, and raise where the file ends before it should."""
    reached, packets, started, held = 0.0, 0, False, []
    for packet in container.demux():
        if packet.pts is not None:  # of any stream: sound may outlast the picture
            reached = max(reached, float((packet.pts + (packet.duration or 0)) * packet.time_base))
        if packet.stream is not stream or not packet.size:
            continue
        # The packet at each join of joined recordings is flagged too, so only a last one is cut.
        held.append(packet)
        while held and not packet.is_corrupt:
            packets += 1
            try:
                frames = held.pop(0).decode()
            except av.InvalidDataError:
                if started:
                    raise
                continue
            started = started or bool(frames)
            yield from frames
    yield from stream.codec_context.decode(None)
    promised = (container.duration or 0) / av.time_base
    if "avi" in container.format.name:  # its duration is guessed again from what is left
        promised = float(stream.frames * stream.time_base)
    slack = 0.05 + 3 / float(stream.average_rate or _FALLBACK_RATE)
    if reached and packets != stream.frames and reached < promised - slack:
        raise _DamageError(f"it falls short of the {promised:.2f} s in its header")
    if held or (container.format.name == "gif" and not _has_gif_trailer(container)):
        raise _DamageError("it is cut short")


def _has_gif_trailer(container: Any) -> bool:
    tail = read_tail(Path(container.name.removeprefix("file:")), 512)
    return tail.rstrip(b"\0\r\n ").endswith(b";")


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
