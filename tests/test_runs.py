"""Runs that meet a signal, another run, or other people's files. None hangs or loses data."""

import contextlib
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import cv2
import pytest
from scenes import read_rows, rolling, write_video

import segtrack
from segtrack import stages

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
BOX = (28, 68, 24, 24)
# A stage that waits at the third frame until it is told to go on, and holds a lock meanwhile.
GATE = """
import pathlib, threading, time
lock = threading.Lock()
def gate(frames):
    for frame in frames:
        if frame.index == 2:
            lock.acquire()
            pathlib.Path("waiting").touch()
            while not pathlib.Path("go").exists():
                time.sleep(0.01)
            lock.release()
        yield frame
"""
PIPELINE = """
stage = [
    {kind = "track", box = [28, 68, 24, 24]},
    {kind = "write_tracks", path = "out/t.csv"},
    {kind = "write_overlay", path = "out/frames"},
    {kind = "gated:gate"},
]
"""


@contextlib.contextmanager
def waiting_run(hang_up=signal.SIG_DFL):
    write_video("c.mp4", rolling(6))
    Path("gated.py").write_text(GATE)
    Path("p.toml").write_text(PIPELINE)
    with subprocess.Popen(
        [sys.executable, "-m", "segtrack", "run", "p.toml", "c.mp4"],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGHUP, hang_up),
    ) as process:
        try:
            while not Path("waiting").exists():
                assert process.poll() is None, process.stderr.read()
                time.sleep(0.01)
            yield process
        finally:
            process.kill()


def finish(process):
    Path("go").touch()
    return process.wait(60)


def outputs():
    return sorted(path.name for path in Path("out").iterdir())


@posix_only
def test_a_signal_waits_for_the_end_of_the_frame():
    with waiting_run() as process:
        for _ in range(2):  # a terminal that closes may say so twice
            process.send_signal(signal.SIGHUP)
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(0.4)
        assert finish(process) == 129
    assert outputs() == ["frames.partial", "t.partial.csv"]
    assert len(read_rows("out/t.partial.csv")) == len([*Path("out/frames.partial").iterdir()]) == 3


@posix_only
def test_a_second_signal_stops_at_once():
    with waiting_run() as process:
        process.send_signal(signal.SIGINT)
        process.send_signal(signal.SIGTERM)
        assert process.wait(60) in (130, 143)
        assert "Traceback" not in process.stderr.read()
    assert outputs() == []


@posix_only
def test_a_second_run_is_refused_and_nohup_is_obeyed(cli):
    with waiting_run(signal.SIG_IGN) as process:
        process.send_signal(signal.SIGHUP)
        for flag in ("", "-f"):
            line = f"track c.mp4 --box 1,1,9,9 --tracks out/t.csv {flag}"
            assert "another run is writing it" in cli(line, status=1).err
        cli("track c.mp4 --box 1,1,9,9 --tracks out/other.csv")  # it must leave live drafts alone
        assert finish(process) == 0
    assert outputs() == ["frames", "other.csv", "t.csv"]
    assert len(read_rows("out/t.csv")) == 6


def test_a_file_that_appears_after_the_check_is_not_replaced():
    frames = segtrack.run(rolling(2), stages.Track(box=BOX), stages.WriteTracks("t.csv"))
    Path("t.csv").write_text("another run's")
    with pytest.raises(segtrack.DataError, match="already exists"):
        list(frames)
    assert Path("t.csv").read_text() == "another run's"


@posix_only
def test_a_later_run_clears_dead_drafts(cli):
    with waiting_run():
        pass
    assert any("writing" in name for name in outputs())
    Path("out/.mine").touch()
    cli("track c.mp4 --box 1,1,9,9 --tracks out/other.csv")
    assert outputs() == [".mine", "other.csv"]


@posix_only
def test_ctrl_c_while_the_command_loads_is_no_traceback():
    Path("click.py").write_text("import os, signal, time\nos.kill(os.getpid(), 2)\ntime.sleep(60)")
    result = subprocess.run([sys.executable, "-m", "segtrack", "--help"], capture_output=True)
    assert (result.returncode, result.stderr) == (130, b"")


def test_only_our_own_frames_are_cleared_from_a_folder(cli):
    write_video("c.mp4", rolling(5))
    Path("m").mkdir()
    theirs = [Path("m", name) for name in ("frame_000001.jpg", "frame_000001.txt")]
    for path in theirs:
        path.write_text("theirs")
    cli("track c.mp4 --box 28,68,24,24 --masks m")
    cli("segment c.mp4 --labels m")
    theirs.append(Path("m/frame_000900.png"))
    cv2.imwrite(theirs[-1], rolling(1)[0])
    before = [path.read_bytes() for path in theirs]
    cli("track c.mp4 --box 28,68,24,24 --masks m --end 2 -f")
    assert [path.read_bytes() for path in theirs] == before
    assert (len(list(Path("m").glob("*.png"))), len(list(Path("m").glob("*.tif")))) == (3, 5)
    cli("segment c.mp4 --labels m --end 1 -f")
    assert len(list(Path("m").glob("*.tif"))) == 1


def test_an_output_on_a_missing_drive_is_one_line(cli, monkeypatch):
    write_video("c.mp4", rolling(1))
    # As on Windows, where not even the root of such a path exists.
    for test in ("exists", "is_dir"):
        real = getattr(Path, test)
        monkeypatch.setattr(Path, test, lambda p, real=real: p != Path(p.anchor) and real(p))
    path = Path(Path.cwd().anchor, "no such drive", "t.csv")
    assert "cannot write in" in cli("track c.mp4 --box 1,1,9,9 --tracks", path, status=1).err
