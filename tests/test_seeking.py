"""Reading a video from any frame, against reading it from its start."""

import itertools
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from conftest import DATA
from scenes import images_of, rolling, write_video

import segtrack
from segtrack.io.seeking import FrameIndex
from segtrack.pipeline.inputs import open_one


def read(source, start=0, end=None):
    frames = itertools.islice(source.frames(), start, end)
    return [(time, load().image.tobytes()) for time, load in frames]


def counting_passes(source):
    passes = []
    return replace(source, stream=lambda: passes.append(1) or source.stream()), passes


@pytest.mark.parametrize(
    ("name", "codec"), [("a.mp4", "libx264"), ("a.mkv", "mpeg4"), ("a.ts", "mpeg2video")]
)
def test_a_seek_gives_the_same_frames_without_reading_from_the_start(name, codec):
    source, passes = counting_passes(
        open_one(write_video(Path(name), rolling(40), codec=codec)).source
    )
    index = FrameIndex(source)
    truth = read(index.first_reading())
    for start in (1, 12, 25, 39):
        assert read(index.starting_at(start), start) == truth[start:]
    assert len(passes) == 1


def test_shuffled_timestamps_need_no_second_pass():
    source, passes = counting_passes(open_one(DATA / "box.mp4").source)
    index = FrameIndex(source)
    truth = read(index.first_reading(), 0, 90)
    assert read(index.starting_at(80), 80, 90) == truth[80:] and len(passes) == 1
    assert read(index.starting_at(85), 85, 95) == read(source, 85, 95)  # past what was noted


@pytest.mark.parametrize("fault", ["late", "wrong pixels", "nothing"])
def test_a_seek_that_misses_is_not_believed(fault):
    source = open_one(write_video(Path("a.mp4"), rolling(20))).source

    def seek(seconds):
        for number, (time, load) in enumerate(source.stream()):
            if fault == "wrong pixels":
                yield time, (load if number < 12 else lambda load=load: np.roll(load(), 1, 1))
            elif fault == "late" and number > 12:
                yield time, load

    index = FrameIndex(replace(source, seek=seek))
    truth = read(index.first_reading())
    assert read(index.starting_at(10), 10) == truth[10:]


def test_an_end_at_the_damaged_frame_reads_all_before_it():
    whole = write_video(Path("a.mkv"), rolling(40), codec="mpeg4").read_bytes()
    Path("cut.mkv").write_bytes(whole[: len(whole) // 2])
    frames = []
    with pytest.raises(segtrack.DataError, match="breaks at frame"):
        frames.extend(segtrack.run("cut.mkv"))
    assert len(images_of("cut.mkv", end=len(frames))) == len(frames) > 0
