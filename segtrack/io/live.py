"""A video stream on standard input. Each frame is handed on as soon as it has decoded.

A stream is not a file that may be damaged: it can start and stop anywhere, and lose packets on the
way. So what does not decode is passed over and noted.
"""

import contextlib
import itertools
import os
import queue
import sys
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2  # noqa: F401  # before av: the other order hangs a GUI build's imshow

# isort: split
import av

from segtrack import stopping
from segtrack.errors import DataError, UsageError
from segtrack.io.source import Source, Stream
from segtrack.io.video import open_container, rate_of, timed_frames
from segtrack.io.video_display import Display

NAME = Path("standard input")
_CHUNK_BYTES, _MOST_CHUNKS = 2**20, 16
_PATIENCE = 0.1  # seconds between looks at whether the run should stop
# FFmpeg would otherwise hold back seconds of video, to study it. A stream may name no other input.
_OPTIONS = {
    "formatprobesize": "8192",
    "probesize": "2048",
    "analyzeduration": "1",
    "fpsprobesize": "0",
    "protocol_whitelist": "none",
}
_ADVICE = "send it as in 'ffmpeg -i CAMERA -f nut -c:v rawvideo -'"


class _Pipe:
    """Standard input, read on a thread of its own so that a silent sender cannot hold up a stop."""

    def __init__(self) -> None:
        self._chunks: queue.Queue[bytes] = queue.Queue(_MOST_CHUNKS)
        self._rest, self._has_ended = memoryview(b""), False
        threading.Thread(target=self._pump, args=[sys.stdin.fileno()], daemon=True).start()

    def _pump(self, descriptor: int) -> None:
        with contextlib.suppress(OSError):
            while chunk := os.read(descriptor, _CHUNK_BYTES):
                self._chunks.put(chunk)
        self._chunks.put(b"")

    def read(self, size: int) -> bytes:
        while not (self._rest or self._has_ended or stopping.is_requested()):
            with contextlib.suppress(queue.Empty):
                self._rest = memoryview(self._chunks.get(timeout=_PATIENCE))
                self._has_ended = not self._rest
        taken, self._rest = self._rest[:size], self._rest[size:]
        return bytes(taken)


def open_standard_input() -> Source:
    """It waits for the first frame."""
    if sys.stdin is None or sys.stdin.isatty():
        raise UsageError(f"- reads a video from a pipe, but there is none: {_ADVICE}")
    notes: list[str] = []
    try:
        container = open_container(NAME, _Pipe(), _OPTIONS, buffer_size=_CHUNK_BYTES)
        stream = container.streams.best("video")
        frames = _decode(container, stream, notes)
        first = next(frames)
    except (DataError, StopIteration) as error:
        stopping.check()
        raise DataError(f"{NAME}: no frame of video arrived: {_ADVICE}") from error
    is_timed = _has_times(container.format)

    def read() -> Stream:
        stamped = ((frame.time, frame) for frame in itertools.chain([first], frames))
        for index, (time, load) in enumerate(timed_frames(NAME, stream, stamped)):
            yield time if is_timed else float(index), load

    description, rate = (
        Display(NAME, stream, first).describe(0),
        rate_of(stream) if is_timed else None,
    )
    return Source(NAME, description, stream=read, rate=rate, notes=notes, is_live=True)


def _has_times(kind: Any) -> bool:
    """For a bare run of pictures FFmpeg makes up a rate, which would make every speed wrong."""
    return not (kind.flags & av.format.Flags.no_timestamps.value or kind.name.endswith("_pipe"))


def _decode(container: Any, stream: Any, notes: list[str]) -> Iterator[Any]:
    stream.thread_type = "SLICE"  # with frame threads, each would hold one back
    lost, has_started = 0, False
    with container, contextlib.suppress(av.FFmpegError):  # a stream that stops within a header
        for packet in container.demux(stream):
            stopping.check()
            try:
                frames = packet.decode()
            except av.FFmpegError:
                lost += has_started  # a stream that is joined late begins with what cannot decode
                notes[:] = [f"damaged frames were left out: {lost:,}"] if lost else []
                continue
            has_started = has_started or bool(frames)
            yield from frames
    stopping.check()
