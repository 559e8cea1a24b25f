"""Streams on standard input, cameras, and frames that bring their own times."""

import signal
import socket
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
from conftest import DATA
from scenes import RED, column, frame_with, read_rows, rolling, write_video

sys.path.insert(0, str(DATA.parent))

import segtrack
from benchmarks.piping import CODINGS, encoded, send, tracking_a_pipe
from benchmarks.processes import SEGTRACK
from segtrack import DataError, stages

START = "28,68,24,24"
RAW = CODINGS["Raw, in NUT"]
PATIENCE = 100  # seconds; only a fault makes a test wait for it


def piped(data, *flags):
    command = [*SEGTRACK, "track", "-", "--box", START, *flags]
    return subprocess.run(command, input=data, capture_output=True, timeout=PATIENCE, check=False)


@pytest.mark.parametrize(
    ("name", "lag"), [("Raw, in NUT", 0), ("Motion JPEG", 2), ("H.264, in MPEG-TS", 2)]
)
def test_each_row_comes_before_later_frames_are_sent(name, lag):
    noise = np.random.default_rng(0).integers(0, 16, (8, 160, 240, 3), np.uint8)
    with tracking_a_pipe("--box", START) as (process, rows):
        for number, chunk in enumerate(
            encoded(list(rolling(8) // np.uint8(2) + noise), CODINGS[name])
        ):
            send(process, chunk)
            assert number < 4 or rows.wait_for(number - lag, PATIENCE)
        process.stdin.close()
        assert process.wait(PATIENCE) == 0
        assert rows.wait_for(7, PATIENCE)


def test_a_stream_that_stops_within_a_frame_ends_cleanly():
    result = piped(b"".join(encoded(rolling(6), RAW))[:-999], "--tracks", "-", "--tracks", "t.csv")
    assert result.returncode == 0
    assert result.stdout == Path("t.csv").read_bytes()
    rows = read_rows("t.csv")
    assert column(rows, "center_x") == pytest.approx([40, 42, 44, 46, 48], abs=0.5)
    assert column(rows, "time") == pytest.approx(np.arange(5) / 30, abs=1e-4)


def test_pictures_with_no_times_count_frames():
    piped(b"".join(encoded(rolling(4), CODINGS["Motion JPEG"])), "--tracks", "t.csv")
    assert [(row["time"], row["time_unit"]) for row in read_rows("t.csv")][-1] == ("3", "frame")


def test_a_silent_sender_does_not_hold_up_a_stop():
    with tracking_a_pipe("--box", START, "--tracks", "t.csv") as (process, rows):
        send(process, b"".join(encoded(rolling(3), RAW)))
        assert rows.wait_for(2, PATIENCE)
        process.send_signal(signal.SIGINT)
        assert process.wait(PATIENCE) == 130
    assert len(read_rows("t.partial.csv")) == 3


def test_a_reader_that_leaves_stops_the_run_without_an_error():
    write_video("clip.mp4", rolling(3))
    command = [*SEGTRACK, "track", "clip.mp4", "--box", START, "--tracks", "-", "--tracks", "t.csv"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.wait(PATIENCE), b"rror" in process.stderr.read()) == (141, False)


def test_a_stream_opens_no_address_and_no_file():
    write_video("clip.ts", rolling(3))
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        address = f"http://127.0.0.1:{server.getsockname()[1]}/a.ts"
        for text in (
            f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{address}\n#EXT-X-ENDLIST\n",
            "ffconcat version 1.0\nfile clip.ts\n",
        ):
            result = piped(text.encode())
            assert result.returncode == 1
            assert result.stderr.decode().startswith("error: standard input: no frame of video")
        with pytest.raises(BlockingIOError):
            server.accept()


def test_a_video_capture_gives_what_its_file_gives():
    write_video("clip.mp4", rolling(5), milliseconds=[0, 40, 120, 160, 200])
    capture, track = cv2.VideoCapture("clip.mp4"), stages.Track(box=(28, 68, 24, 24))
    for ours, theirs in zip(
        segtrack.run("clip.mp4", track), segtrack.run(capture, track), strict=True
    ):
        assert (theirs.time, theirs.origin.is_timed) == (pytest.approx(ours.time), True)
        assert theirs.image[80, 36].tolist() == pytest.approx(ours.image[80, 36].tolist(), abs=25)
        assert theirs.targets[0].center == pytest.approx(ours.targets[0].center, abs=0.5)
    assert capture.isOpened()
    (bgr,) = segtrack.run(cv2.VideoCapture("clip.mp4"), color="bgr", end=1)
    assert bgr.image[80, 36].tolist() == pytest.approx(RED[::-1], abs=12)
    with pytest.raises(DataError, match="not open"):
        list(segtrack.run(cv2.VideoCapture()))


@pytest.mark.parametrize(
    "timed",
    [lambda n, time, image: (time, image), lambda n, time, image: (image, time), segtrack.Frame],
)
def test_frames_with_their_own_times(timed):
    times = [100, 100.02, 100.08, 100.1, 100.16]
    frames = (
        timed(n, time, frame_with((40 + 100 * (time - 100), 80, 12, RED)))
        for n, time in enumerate(times)
    )
    list(segtrack.run(frames, stages.Track(box=(28, 68, 24, 24)), stages.WriteTracks("t.csv")))
    rows = read_rows("t.csv")
    assert (column(rows, "time").tolist(), rows[0]["time_unit"]) == (times, "s")
    assert column(rows, "speed")[1:] == pytest.approx(100, rel=0.15)


@pytest.mark.parametrize(
    ("times", "words"),
    [([1, 0], "go forward"), ([0, np.nan], "go forward"), ([0, None], "every frame a time")],
)
def test_bad_times_are_refused(times, words):
    frames = [np.eye(9) if time is None else (time, np.eye(9)) for time in times]
    with pytest.raises(DataError, match=f"frame 1: .*{words}"):
        list(segtrack.run(frames))
