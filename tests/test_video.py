"""Clips as people bring them, and the files that `segtrack track` writes."""

import json
from fractions import Fraction
from pathlib import Path
from types import SimpleNamespace

import av
import cv2
import numpy as np
import pytest
import tifffile
from scenes import BLUE, RED, column, frame_with, ground, read_rows, rolling, write_video

import segtrack
from segtrack.io import video

TRACK = "track clip.mp4 --box 28,68,24,24"


@pytest.fixture
def clip():
    return write_video("clip.mp4", rolling(51))


def test_default_outputs(cli, clip):
    assert "51 frames" in cli(TRACK).err
    header = "frame,time,id,x,y,width,height,center_x,center_y,score,state"
    assert Path("clip_tracks.csv").read_text().startswith(header)
    rows = read_rows("clip_tracks.csv")
    assert np.allclose(column(rows, "center_x"), 40 + 2 * np.arange(51), atol=1)
    assert np.allclose(column(rows, "time"), np.arange(51) / 25)
    drawn = [frame.image for frame in segtrack.run("clip_overlay.mp4")]
    assert len(drawn) == 51
    assert np.abs(drawn[0][92, 32:48] - np.array([0, 230, 118])).mean() < 50


def test_uneven_times_are_kept_in_and_out(cli):
    write_video("clip.mp4", rolling(4), [500, 533, 600, 617])
    cli(TRACK)
    for times in (
        column(read_rows("clip_tracks.csv"), "time"),
        [f.time for f in segtrack.run("clip_overlay.mp4")],
    ):
        assert times == pytest.approx([0, 0.033, 0.1, 0.117], abs=1e-4)


def test_shuffled_stamps_are_dealt_out_in_order():
    frames = [
        SimpleNamespace(time=stamp / 25, number=n)
        for n, stamp in enumerate([0, 2, 1, 4, 3, 6, 5, 8, 7, 10, 9])
    ]
    assert [
        (round(25 * time), frame.number) for time, frame in video._sort_stamps(iter(frames))
    ] == [(n, n) for n in range(11)]


@pytest.mark.parametrize("rotation", [90, 180, 270])
def test_rotation_tags_are_applied(rotation):
    write_video("clip.mp4", rolling(2), rotation=rotation)
    shown = np.rot90(rolling(1)[0], rotation // 90)
    assert np.abs(next(segtrack.run("clip.mp4")).image - shown.astype(int)).mean() < 3


def test_wide_pixels_are_made_square():
    with av.open("clip.mp4", "w") as container:
        stream = container.add_stream("libx264", 25, width=240, height=160)
        stream.codec_context.sample_aspect_ratio = Fraction(3, 2)
        container.mux([*stream.encode(av.VideoFrame.from_ndarray(ground())), *stream.encode()])
    assert next(segtrack.run("clip.mp4")).image.shape == (160, 360, 3)


def test_an_odd_size_plays_in_a_browser(cli):
    write_video("clip.mp4", [frame[50:99, 10:75] for frame in rolling(5)])
    cli("track clip.mp4 --box 18,18,24,24")
    with av.open("clip_overlay.mp4") as container:
        frames = list(container.decode(video=0))
        assert container.streams.video[0].codec_context.name == "h264"
    assert [(f.format.name, f.width, f.height) for f in frames] == [("yuv420p", 66, 50)] * 5
    content = Path("clip_overlay.mp4").read_bytes()
    assert content.index(b"moov") < content.index(b"mdat")


@pytest.mark.parametrize(("start", "end"), [(17, 20), ("0.68s", "0.8s"), ("0:00.67", "20")])
def test_start_and_end_are_exact(clip, start, end):
    whole, part = list(segtrack.run(clip)), list(segtrack.run(clip, start=start, end=end))
    assert [(frame.index, frame.time) for frame in part] == [
        (frame.index, frame.time) for frame in whole[17:20]
    ]
    assert np.array_equal(part[0].image, whole[17].image)


@pytest.mark.parametrize(
    ("flags", "status"),
    [("--start 99", 1), ("--start 5 --end 5", 2), ("--start 1.5", 2), ("--fps 0", 2)],
)
def test_a_bad_range_is_refused(cli, clip, flags, status):
    cli(f"{TRACK} {flags}", status=status)
    assert not list(Path().glob("clip_*"))


@pytest.mark.parametrize("smooth", ["", "--smooth"])
def test_time_lapse_speed_and_real_units(cli, clip, smooth):
    cli(f"{TRACK} --fps 1 --scale 10 --tracks t.csv {smooth}")
    rows = read_rows("t.csv")
    assert np.nanmedian(column(rows, "speed")) == pytest.approx(0.2, rel=0.03)
    assert column(rows, "path_length")[-1] == pytest.approx(10, rel=0.03)
    if smooth:  # a plain kernel mean would halve it at the ends
        assert column(rows, "velocity_x")[[0, -1]] == pytest.approx(0.2, rel=0.2)


def test_exports_follow_their_own_indexing(cli):
    write_video("clip.mp4", [frame_with((12, 12, 12, RED))] * 2)
    cli(
        "track clip.mp4 --box 0,0,24,24 --tracks m.txt --tracks t.otb.txt --tracks t.json --plot "
        "p.png"
    )
    assert Path("m.txt").read_text().startswith("1,1,1,1,24,24,1.0,-1,-1,-1\n2,1,")
    assert Path("t.otb.txt").read_text().startswith("1,1,24,24\n")
    first = json.loads(Path("t.json").read_text())[0]
    assert (first["frame"], first["x"], first["state"]) == (0, 0, "tracked")
    assert cv2.imread("p.png").std() > 10


def test_named_boxes_start_late_correct_and_stay_text(cli):
    write_video(
        "clip.mp4",
        [frame_with((40 + 2 * n, 40, 12, RED), (40 + 2 * n, 120, 12, BLUE)) for n in range(12)],
    )
    Path("b.csv").write_text(
        "Name;Frame;X;Y;Width;Height\n=cmd();0;28;28;24;24\nblå;3;34,0;108;24;24\n=cmd();8;180;20;24;24\n",
        "cp1252",
    )
    cli("track clip.mp4 --boxes b.csv")
    rows = read_rows("clip_tracks.csv")
    first, second = ([row for row in rows if row["id"] == number] for number in "12")
    assert (first[0]["name"], second[0]["name"], second[0]["frame"]) == ("'=cmd()", "blå", "3")
    assert column(first, "x")[[7, 8, 11]] == pytest.approx([42, 180, 180], abs=1.5)


def test_a_point_gives_a_box_masks_and_areas(cli, clip):
    cli("track clip.mp4 --point 36,76 --end 6 --masks m --tracks t.csv")
    rows, masks = (
        read_rows("t.csv"),
        [cv2.imread(str(path), -1) for path in sorted(Path("m").iterdir())],
    )
    assert [float(rows[0][key]) for key in ("x", "y", "width", "height")] == pytest.approx(
        [28, 68, 24, 24], abs=2
    )
    assert [np.sum(mask == 1) for mask in masks] == column(rows, "area").tolist()
    assert column(rows, "area") == pytest.approx(np.pi * 144, rel=0.2)


def test_replacing_masks_leaves_no_stale_frame_and_nothing_else_is_touched(cli, clip):
    cli(f"{TRACK} --end 5 --masks m")
    Path("m/mine.png").write_text("mine")
    cli(f"{TRACK} --end 3 --masks m", status=1)
    cli(f"{TRACK} --end 3 --masks m -f")
    assert len(list(Path("m").iterdir())) == 4
    assert Path("m/mine.png").read_text() == "mine"


@pytest.mark.parametrize("kind", ["folder", "stack", "compressed", "imagej"])
def test_folders_and_stacks_are_clips(cli, kind):
    frames = np.array(rolling(12))[..., 1].astype(np.uint16) * 16
    source = Path("frames" if kind == "folder" else "frames.tif")
    if kind == "folder":
        source.mkdir()
        for index, frame in enumerate(frames):
            cv2.imwrite(f"frames/t{index}.png", frame)
    else:
        timed = {"imagej": True, "metadata": {"axes": "TYX", "finterval": 0.5}}
        tifffile.imwrite(
            source,
            frames,
            **{"stack": {}, "compressed": {"compression": "zlib"}, "imagej": timed}[kind],
        )
    cli("track --box 28,68,24,24", source)
    rows = read_rows("frames_tracks.csv")
    assert np.allclose(column(rows, "center_x"), 40 + 2 * np.arange(12), atol=1)
    assert column(rows, "time")[-1] == (5.5 if kind == "imagej" else 11)


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("c.mp4", "libx264", {"movflags": "faststart"}),
        ("c.mkv", "libx264", {}),
        ("c.avi", "mpeg4", {}),
    ],
)
def test_a_truncated_clip_keeps_what_came_before(cli, name, codec, options):
    rng = np.random.default_rng(0)
    write_video(
        name,
        [np.uint8(frame + rng.integers(0, 9, frame.shape)) for frame in rolling(40)],
        codec=codec,
        **options,
    )
    Path(name).write_bytes(Path(name).read_bytes()[: Path(name).stat().st_size * 7 // 10])
    message = cli("track --box 28,68,24,24", name, status=1).err
    rows = read_rows("c_tracks.partial.csv")
    assert 5 < len(rows) < 40
    assert f"at frame {len(rows)} " in message
    assert "c_tracks.partial.csv" in message
    assert len(list(segtrack.run("c_overlay.partial.mp4"))) == len(rows)
    assert not Path("c_tracks.csv").exists()


def test_every_row_of_a_boxes_file_is_used_or_named(cli):
    write_video("clip.mp4", rolling(10))
    header = "name,frame,x,y,width,height\na,0,28,68,24,24\n"
    Path("late.csv").write_text(header + "b,400,28,68,24,24\n")
    assert "row 3 has a box in frame 400" in cli("track clip.mp4 --boxes late.csv", status=1).err
    cli("track clip.mp4 --boxes late.csv --end 5")
    Path("odd.csv").write_text(header + "a,3,34,68,24,24\n")
    assert "row 3" in cli("track clip.mp4 --boxes odd.csv --step 2 -f", status=1).err
    Path("all.csv").write_text(header + "".join(f"a,{n},{n},9,24,24\n" for n in range(1, 10)))
    cli("track clip.mp4 --boxes all.csv --step 2 -f")
    assert column(read_rows("clip_tracks.csv"), "x").tolist() == [28, 2, 4, 6, 8]


def test_the_limit_is_on_targets_and_not_on_rows():
    rows = "".join(f"t{n % 51},{n // 51},1,1,9,9\n" for n in range(2040))
    Path("b.csv").write_text("name,frame,x,y,width,height\n" + rows)
    assert segtrack.stages.Track(boxes="b.csv").needs == ()
    with pytest.raises(segtrack.UsageError, match="at most 2000 targets"):
        segtrack.stages.Track(box=[(1, 1, 9, 9)] * 2001)


def test_a_step_keeps_the_sources_numbers_and_times(cli, clip):
    cli(f"{TRACK} --start 1 --step 3 --end 12")
    assert column(read_rows("clip_tracks.csv"), "frame").tolist() == [1, 4, 7, 10]
    assert [f.time for f in segtrack.run("clip_overlay.mp4")] == pytest.approx(
        [0, 0.12, 0.24, 0.36]
    )


def joined(name, *parts, **options):
    """Write recordings one after another into one file, as `cat` would."""
    Path(name).write_bytes(
        b"".join(Path(write_video(name, p, **options)).read_bytes() for p in parts)
    )
    return name


def test_joined_recordings_are_one_clip():
    frames = rolling(20)
    times = [
        f.time for f in segtrack.run(joined("c.ts", frames[:7], frames[7:], codec="mpeg2video"))
    ]
    assert times == pytest.approx(np.arange(20) / 25, abs=1e-3)


def test_a_change_of_shape_names_its_frame_and_one_of_resolution_is_followed(cli):
    first = rolling(5)
    joined("wide.h264", first, [np.hstack([frame] * 2) for frame in first])
    assert "at frame 5 " in cli("track wide.h264 --box 28,68,24,24", status=1).err
    assert next(segtrack.run("wide.h264", start=5)).image.shape == (160, 480, 3)
    joined("large.h264", first, [frame.repeat(2, 0).repeat(2, 1) for frame in first])
    assert [frame.image.shape for frame in segtrack.run("large.h264")] == [(160, 240, 3)] * 10


@pytest.mark.parametrize(("size", "status"), [(2048 * 30 + 409, 1), (2048 * 30, 0)])
def test_a_stream_that_stops_within_a_frame_names_it(cli, size, status):
    rng = np.random.default_rng(0)
    noisy = [np.uint8(frame + rng.integers(0, 30, frame.shape)) for frame in rolling(20)]
    Path("c.mpg").write_bytes(
        Path(write_video("c.mpg", noisy, codec="mpeg1video")).read_bytes()[:size]
    )
    message = cli("track c.mpg --box 28,68,24,24", status=status).err
    rows = read_rows("c_tracks.partial.csv" if status else "c_tracks.csv")
    assert f"frame {len(rows) - 1 + status}" in message


def test_a_hot_pixel_beside_a_deep_target_changes_nothing():
    frames = np.uint16(np.array(rolling(12))[..., 1] * 2.0 + 100)
    hot = frames.copy()
    hot[:, 60, 40] = 65535
    clean, spoilt = (list(segtrack.track(clip, (28, 68, 24, 24))) for clip in (frames, hot))
    assert spoilt[-1].box == pytest.approx(clean[-1].box, abs=0.5)
    assert spoilt[-1].score == pytest.approx(clean[-1].score, abs=0.05)
