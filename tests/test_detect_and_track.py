"""`track --detect`: cells that divide, and things that move before a fixed camera."""

from pathlib import Path

import cv2
import numpy as np
import pytest
import tifffile
from object_scenes import pictured
from scenes import BLUE, RED, column, disc, frame_with, read_rows, write_video

import segtrack
from segtrack import MultiTracker, stages


def labelled(*cells):
    labels = np.zeros((160, 240), np.int32)
    for label, cell in enumerate(cells, 1):
        labels[disc(*cell)] = label
    return labels


def dividing(number, at=6):
    """A cell that drifts, and another that divides."""
    drifting, apart = (40.3 + 0.7 * number, 50.6, 14), 13 + 2 * (number - at)
    if number < at:
        return [drifting, (150, 90, 15)]
    return [drifting, (150 - apart, 90, 11), (150 + apart, 90, 11)]


def lineage(labels):
    tracker = MultiTracker(outline=True, divisions=True)
    frames = [tracker.update(pictured(one), one) for one in labels]
    return [[(target.id, target.parent) for target in targets] for targets in frames]


def test_a_division_ends_the_mother_and_starts_two_daughters():
    frames = lineage([labelled(*dividing(n)) for n in range(10)])
    assert frames == [[(1, None), (2, None)]] * 7 + [[(1, None), (3, 2), (4, 2)]] * 3


def test_daughters_that_have_left_the_mothers_place_are_hers():
    labels = [labelled((150, 90, 15))] * 5 + [labelled((124, 90, 10), (176, 90, 10))] * 3
    assert lineage(labels)[-1] == [(2, 1), (3, 1)]


def test_a_cut_or_a_newcomer_is_no_division_and_a_merger_is_no_end():
    whole = labelled((100, 80, 16))
    cut = whole * (1 + (np.arange(240) > 100))
    pair = labelled((100, 80, 16), (131, 80, 16))
    frames = lineage([whole] * 4 + [cut] * 4 + [whole] + [pair] * 6 + [np.sign(pair)] * 4 + [pair])
    assert frames == [[(1, None)]] * 11 + [[(1, None), (2, None)]] * 9


def test_cells_from_the_command(cli):
    from ctc_metrics.scripts.validate import validate_sequence

    truth = [labelled(*dividing(n)) for n in range(12)]
    stack = [[pictured(one, seed=n), np.uint8(10 + 50 * one)] for n, one in enumerate(truth)]
    tifffile.imwrite("cells.tif", np.array(stack), imagej=True, metadata={"axes": "TCYX"})
    cli("track cells.tif --detect objects --band 1 --tracks t.csv --ctc res")
    rows = read_rows("t.csv")
    assert {(row["id"], row["parent"]) for row in rows} == {
        ("1", ""),
        ("2", ""),
        ("3", "2"),
        ("4", "2"),
    }
    first = [row for row in rows if row["id"] == "1"]
    assert column(first, "center_x") == pytest.approx(40.3 + 0.7 * np.arange(12), abs=0.25)
    assert column(first, "center_y") == pytest.approx(50.6, abs=0.25)
    assert column(first, "mean_0") == pytest.approx(160, abs=8)
    assert column(first, "mean_1") == pytest.approx(60, abs=3)
    assert np.loadtxt("res/res_track.txt").tolist() == [
        [1, 0, 11, 0],
        [2, 0, 6, 0],
        [3, 7, 11, 2],
        [4, 7, 11, 2],
    ]
    assert validate_sequence("res", threads=1)["Valid"]

    cli(
        "track cells.tif --detect objects --band 1 --no-divisions --tracks t.csv --ctc res -f "
        "--end 9"
    )
    assert {row["parent"] for row in read_rows("t.csv")} == {""}
    assert len(list(Path("res").glob("mask*.tif"))) == 9


def test_a_clips_detections_hold_the_doubtful_objects_too(monkeypatch):
    from segtrack.objects.result import only

    image = pictured(labelled(*dividing(8)))
    objects = segtrack.detect(image)
    least = np.sort(objects.scores)[1]
    kept = only(objects, objects.scores >= least)
    again = segtrack.detect(image, min_score=float(least))
    assert kept.count == 2
    assert np.array_equal(kept.labels, again.labels)
    assert kept.table()["area"].tolist() == again.table()["area"].tolist()


def walkers(count=40):
    """Two are there from the start, and touch. One of them waits for most of the clip."""
    return [
        [(60 + 4 * n, 50, 12, RED), (60 + 3 * max(n - 28, 0), 75, 12, BLUE)] for n in range(count)
    ]


def test_motion_finds_what_is_there_from_the_start_and_leaves_no_ghost(cli):
    scene = walkers()
    write_video("clip.mp4", [frame_with(*balls) for balls in scene])
    cli("track clip.mp4 --detect motion --tracks t.csv")
    rows = read_rows("t.csv")
    assert [row["id"] for row in rows] == ["1", "2"] * 40
    places = np.column_stack([column(rows, "center_x"), column(rows, "center_y")])
    assert places == pytest.approx(np.array([ball[:2] for balls in scene for ball in balls]), abs=2)


def test_live_motion_waits_for_no_frame_and_ignores_exposure_and_shadows():
    sent = []

    def camera():
        for n in range(30):
            frame = (
                frame_with((30 + 6 * n, 50, 12, RED))
                * np.array([1, 0.9, 0.7])
                * (1 if n < 15 else 1.2)
            )
            frame[disc(30 + 6 * n, 120, 14)] *= 0.7
            sent.append(n)
            yield np.uint8(frame.clip(0, 255))

    for frame in segtrack.run(camera(), stages.Detect(motion=True)):
        assert sent[-1] == frame.index
        if frame.index > 8:
            (found,) = frame.detections
            assert found.box == pytest.approx((18 + 6 * frame.index, 38, 24, 24), abs=2)


def test_specks_are_left_out_unless_a_size_is_given():
    frames = [frame_with((30 + 8 * n, 50, 20, RED), (200 - 8 * n, 130, 4, BLUE)) for n in range(16)]
    counts = [
        list(segtrack.run(frames, stages.Detect(motion=True, min_size=size)))[-1].objects.count
        for size in (None, 10)
    ]
    assert counts == [1, 2]


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--detect motion --box 1,1,9,9", "Give --detect or --box, not both"),
        ("--box 1,1,9,9 --min-size 9", "--min-size is for --detect"),
        ("--box 1,1,9,9 --detections d.txt", "give one kind"),
    ],
)
def test_ways_to_start_do_not_mix(cli, flags, words):
    Path("d.txt").write_text("1,-1,5,5,9,9,1\n")
    assert words in cli(f"track clip.mp4 {flags}", status=2).err


def test_the_printed_pipeline_does_the_same(cli):
    Path("in").mkdir()
    for number, balls in enumerate(walkers(8)):
        cv2.imwrite(f"in/{number}.png", frame_with(*balls))
    command = "track in --detect motion --min-size 50 --max-gap 5 --tracks t.csv"
    Path("p.toml").write_text(cli(f"{command} --print-pipeline").out)
    cli(command)
    expected = Path("t.csv").read_text()
    cli("run p.toml in -f")
    assert Path("t.csv").read_text() == expected


@pytest.mark.parametrize(
    ("ground", "thing", "noise", "dtype"),
    [
        ((230, 220, 200), (150, 143, 130), 1, np.uint8),  # of the ground's hue, but no shadow
        (128, 60, 20, np.uint8),
        (1000, 1200, 20, np.uint16),
    ],
)
def test_motion_finds_what_is_dull_or_noisy(ground, thing, noise, dtype):
    frames = np.full((20, 160, 240, *np.shape(ground)), ground, float)
    for number, frame in enumerate(frames[1:], 1):
        frame[disc(20 + 10 * number, 80, 9)] = thing
    frames = (frames + np.random.default_rng(0).normal(0, noise, frames.shape)).clip(0)
    found = list(
        segtrack.run(list(frames.astype(dtype)), stages.Detect(motion=True), stages.Track())
    )
    assert [[target.id for target in frame.targets] for frame in found[3:]] == [[1]] * 17
    assert found[-1].targets[0].center == pytest.approx((210, 80), abs=1.5)


@pytest.mark.parametrize("dtype", [np.uint16, np.float32])
def test_the_overlay_video_of_a_deep_stack_is_as_bright_as_its_pictures(dtype):
    clip = [200 * pictured(labelled(*dividing(n))).astype(dtype) for n in range(2)]
    steps = stages.Track(box=(135, 75, 30, 30)), stages.WriteOverlay("o.mp4"), stages.Draw()
    _, drawn = segtrack.run(clip, *steps)
    _, coded = segtrack.run("o.mp4")
    assert coded.image[85:95, 145:155].mean() == pytest.approx(
        drawn.image[85:95, 145:155].mean(), abs=5
    )
    assert coded.image.max() > 200


def test_a_run_that_starts_no_track_says_so(cli):
    write_video("clip.mp4", [frame_with()] * 3)
    assert "to start a track" in cli("track clip.mp4 --detect motion --tracks t.csv").err
