"""Send frames down a pipe to `segtrack track -`, and see when their rows come back."""

import contextlib
import queue
import subprocess
import threading
import time
from collections.abc import Iterator, Sequence
from typing import IO, NamedTuple

import av
import numpy as np

from benchmarks.processes import SEGTRACK


class Coding(NamedTuple):
    container: str
    codec: str
    pixels: str
    options: dict[str, str]


CODINGS = {
    "Raw, in NUT": Coding("nut", "rawvideo", "rgb24", {}),
    "YUV4MPEG": Coding("yuv4mpegpipe", "rawvideo", "yuv420p", {}),
    "Motion JPEG": Coding("mjpeg", "mjpeg", "yuvj420p", {}),
    "H.264, in MPEG-TS": Coding("mpegts", "libx264", "yuv420p", {"tune": "zerolatency"}),
}


class _Chunks:
    def __init__(self) -> None:
        self.written = bytearray()

    def write(self, data: bytes) -> int:
        self.written += data
        return len(data)

    def take(self) -> bytes:
        taken, self.written = bytes(self.written), bytearray()
        return taken


def encoded(frames: Sequence[np.ndarray], coding: Coding, rate: int = 30) -> list[bytes]:
    """The bytes that a camera would send for each frame."""
    sink, chunks = _Chunks(), []
    with av.open(sink, "w", coding.container, {"flush_packets": "1"}) as container:
        stream = container.add_stream(coding.codec, rate, coding.options)
        (stream.height, stream.width), stream.pix_fmt = frames[0].shape[:2], coding.pixels
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "rgb24")))
            chunks.append(sink.take())
    return chunks


class Listener:
    """The frame numbers of the rows that a process prints, each with the time at which it came."""

    def __init__(self, output: IO[bytes]) -> None:
        self._rows: queue.Queue[tuple[int, float]] = queue.Queue()
        self.arrivals: dict[int, float] = {}
        threading.Thread(target=self._listen, args=[output], daemon=True).start()

    def _listen(self, output: IO[bytes]) -> None:
        for line in output:
            if (number := line.split(b",")[0]).isdigit():
                self._rows.put((int(number), time.perf_counter()))

    def wait_for(self, frame: int, seconds: float) -> bool:
        with contextlib.suppress(queue.Empty):
            while frame not in self.arrivals:
                self.arrivals.setdefault(*self._rows.get(timeout=seconds))
        return frame in self.arrivals


@contextlib.contextmanager
def tracking_a_pipe(*arguments: str) -> Iterator[tuple[subprocess.Popen[bytes], Listener]]:
    command = [*SEGTRACK, "track", "-", "--tracks", "-", *arguments]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    process = subprocess.Popen(command, **pipes)
    try:
        yield process, Listener(process.stdout)
    finally:
        process.kill()
        process.wait()


def send(process: subprocess.Popen[bytes], chunk: bytes) -> None:
    process.stdin.write(chunk)
    process.stdin.flush()
