"""Stages, pipeline files, and the examples in `data/pipelines`."""

import itertools
import tracemalloc
from pathlib import Path

import cv2
import numpy as np
import pytest
import tifffile
from conftest import DATA
from scenes import (
    BLUE,
    GREEN,
    RED,
    box_of,
    column,
    frame_with,
    ground,
    halves,
    read_rows,
    rolling,
    write_video,
)

import segtrack
from segtrack import stages

EXAMPLES = DATA / "pipelines"


def test_a_generator_is_a_stage_and_all_are_closed():
    closed = []

    def every_other(frames):
        try:
            yield from itertools.islice(frames, 0, None, 2)
        finally:
            closed.append(True)

    def fail(frames):
        yield next(frames)
        raise KeyError("mine")

    assert [frame.index for frame in segtrack.run(rolling(5), every_other)] == [0, 2, 4]
    with pytest.raises(KeyError, match="mine"):
        list(
            segtrack.run(
                rolling(5),
                every_other,
                stages.Track(box=(28, 68, 24, 24)),
                stages.WriteTracks("t.csv"),
                fail,
            )
        )
    assert closed == [True, True]
    assert [path.name for path in Path().iterdir()] == ["t.partial.csv"]


def test_coordinates_are_the_sources_through_crop_and_resize():
    geometry = (
        stages.Crop(box=(20, 40, 160, 100)),
        stages.Resize(scale=2),
        stages.Crop(box=(24, 50, 120, 70)),
    )
    track = stages.Track(box=box_of(40, 80, 12), outline=True)
    *_, last = segtrack.run(rolling(10), *geometry, track, stages.WriteMasks("m"), stages.Draw())
    assert last.image.shape == (140, 240, 3)
    assert last.targets[0].box == pytest.approx(box_of(58, 80, 12), abs=1.5)
    assert cv2.boundingRect(cv2.imread("m/frame_000009.png", 0)) == pytest.approx(
        box_of(58, 80, 12), abs=2
    )


def test_labels_and_tables_are_the_sources_too():
    writers = stages.WriteLabels("l.npy"), stages.WriteTable("t.csv")
    list(
        segtrack.run(
            halves(0, 200, shape=(80, 120)),
            stages.Crop(box=(40, 20, 60, 40)),
            stages.Resize(width=30),
            stages.Segment(),
            *writers,
        )
    )
    expected = np.zeros((80, 120))
    expected[20:60, 40:60], expected[20:60, 60:100] = 1, 2
    assert np.array_equal(np.load("l.npy"), expected)
    row = read_rows("t.csv")[1]
    assert [float(row[key]) for key in ("x", "width", "area", "centroid_x")] == [60, 40, 1600, 79.5]


def test_a_users_detector_starts_bridges_and_ends_tracks():
    def detector(frames):
        for frame in frames:
            n = frame.index
            boxes = [] if 8 <= n < 14 else [box_of(40 + 3 * n, 40, 12)]
            boxes += [box_of(200, 120, 12)] * (4 <= n < 10) + [box_of(100, 130, 9)] * (n == 6)
            yield frame.replace(detections=np.array(boxes))

    images = [
        frame_with((40 + 3 * n, 40, 12, RED), *[(200, 120, 12, BLUE)] * (4 <= n < 10))
        for n in range(25)
    ]
    frames = list(segtrack.run(images, detector, stages.Track(max_gap=8)))
    assert [frame.targets[0].center[0] for frame in frames] == pytest.approx(
        40 + 3 * np.arange(25), abs=1.5
    )
    assert [[target.id for target in frames[n].targets] for n in (0, 8, 24)] == [[1], [1, 2], [1]]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [40, 120, 200]),
        ({"color": BLUE}, [120]),
        ({"max_size": 300}, [200]),
        ({"min_brightness": 102, "max_brightness": 200}, [120]),
    ],
)
def test_detect_filters_regions(options, expected):
    image = np.full((100, 240, 3), 20, np.uint8)
    for x, radius, colour in ((40, 15, RED), (120, 15, BLUE), (200, 7, GREEN)):
        cv2.circle(image, (x, 50), radius, colour, -1)
    (frame,) = segtrack.run(image, stages.Segment(), stages.Detect(**options))
    assert sorted(found.box[0] + found.box[2] // 2 for found in frame.detections) == expected


def test_memory_is_flat_in_the_clips_length():
    peaks = []
    for count in (30, 30, 300):
        write_video(
            "c.mp4", list(itertools.islice(itertools.cycle(rolling(15) + rolling(15)[::-1]), count))
        )
        tracemalloc.start()
        for _ in segtrack.run(
            "c.mp4",
            stages.Track(box=(28, 68, 24, 24)),
            stages.WriteTracks("t.csv"),
            stages.WriteOverlay("o.mp4"),
            overwrite=True,
        ):
            pass
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < peaks[1] + 1e6


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('[[stage]]\nkind = "segmnt"', "stage 1: unknown kind 'segmnt': did you mean 'segment'?"),
        (
            '[[stage]]\nkind = "segment"\nmin_sise = 3',
            "stage 1 (segment): unknown key 'min_sise': did you mean 'min_size'?",
        ),
        ('[[stage]]\nkind = "segment"\nmerge = "lots"', "got `str` - at `merge`"),
        ('[[stage]]\nkind = "segment"\nmerge = 3', "from 0 to 1"),
        (
            '[[stage]]\nkind = "smooth"\n[[stage]]\nkind = "write_labels"\npath = "l.tif"',
            "stage 2 (write_labels) needs labels",
        ),
        (
            '[[stage]]\nkind = "segment"\n[[stage]]\nkind = "resize"\nscale = 2',
            "put it before segment",
        ),
        ('[[stage]]\nkind = "write_image"', "missing required field `path`"),
        ('[[stage]]\nkind = "write_image"\npath = "out\\new.png"', "write / for \\"),
        ('[[stage]]\nkind = "write_image"\npath = "C:\\Users.png"', "write / for \\"),
        ('[[stage]]\nkind = "no_such_module:f"', "cannot use 'no_such_module:f'"),
        ('[stage]\nkind = "segment"', "[[stage]]"),
        ('[[stages]]\nkind = "segment"', "did you mean 'stage'?"),
        ("[[stage]]\nkind = segment", "line 2"),
    ],
)
def test_a_file_is_checked_whole_before_any_work(cli, text, words):
    Path("p.toml").write_text(text)
    message = cli("run p.toml not_even_there.png", status=2).err
    assert message.startswith("error: p.toml: ")
    assert words in message


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_windows_file_with_a_users_function_and_overrides(cli, encoding):
    Path("own_stage.py").write_text(
        "def brighten(frames, by):\n    return (f.replace(image=f.image + by) for f in frames)"
    )
    text = '[[stage]]\nkind = "own_stage:brighten"\nby = 1\n'
    text += '[[stage]]\nkind = "write_image"\npath = "é.npy"\n'
    Path("p.toml").write_text(text, encoding, newline="\r\n")
    np.save("in.npy", np.zeros((4, 4)))
    cli("run p.toml in.npy --set 1.by=5")
    cli("run p.toml in.npy --set write_image.path=out/{stem}.npy")
    assert (np.load("é.npy").max(), np.load("out/in.npy").max()) == (5, 1)


@pytest.mark.parametrize(
    ("line", "output"),
    [
        ("segment c.mp4 --end 2 --regions 5 --range-bandwidth 9 --table t.csv", "t.csv"),
        (
            "track c.mp4 --box 28,68,24,24 --box 100,20,30,30 --start 2 --fps 5 --smooth --tracks "
            "t.csv",
            "t.csv",
        ),
    ],
)
def test_a_printed_pipeline_does_the_same(cli, line, output):
    write_video("c.mp4", rolling(10))
    Path("p.toml").write_text(cli(line, "--print-pipeline").out)
    cli(line)
    expected = Path(output).read_text()
    Path(output).unlink()
    cli("run p.toml c.mp4")
    assert Path(output).read_text() == expected


def test_example_posterise(cli):
    cli("run", EXAMPLES / "posterise.toml", DATA / "coffee.png")
    poster, photo = cv2.imread("out/coffee_poster.png"), cv2.imread(str(DATA / "coffee.png"))
    assert 5 <= len(np.unique(poster.reshape(-1, 3), axis=0)) <= 10
    assert np.abs(poster - photo.astype(int)).mean() < 16


def test_example_outline(cli):
    cli("run --end 10", EXAMPLES / "outline.toml", DATA / "box.mp4")
    mask = cv2.imread("out/box_masks/frame_000009.png", 0)
    assert (mask[110, 420], mask[400, 300], mask[215, 300]) == (1, 0, 0)
    assert 25_000 < column(read_rows("out/box_outline.csv"), "area")[-1] < 48_000


def test_example_cells(cli):
    rng, frames = np.random.default_rng(0), np.zeros((8, 240, 320))
    starts, steps = np.argwhere(np.ones((4, 3))) * 75 + 45, rng.uniform(-2, 2, (12, 2))
    for index, frame in enumerate(frames):
        for number, centre in enumerate(starts + index * steps):
            cv2.circle(frame, centre.round().astype(int).tolist(), 14, 40 + 12 * number, -1)
    tifffile.imwrite("cells.tif", rng.poisson(frames + 5).astype(np.uint16))
    cli("run", EXAMPLES / "cells.toml", "cells.tif")
    rows = read_rows("out/cells_cells.csv")
    tracks = np.column_stack([column(rows, "center_x"), column(rows, "center_y")]).reshape(8, 12, 2)
    owners = np.linalg.norm(tracks[0][:, None] - starts, axis=2).argmin(1)
    assert np.abs(tracks[-1] - (starts + 7 * steps)[owners]).max() < 2.5
    assert column(rows, "area") == pytest.approx(np.pi * 14**2, rel=0.15)


def test_example_walkers(cli):
    paths = [((-20 + 4 * n, 70), (260 - 4 * n, 84)) for n in range(60)]
    write_video(
        "w.mp4", [ground()] * 30 + [frame_with((*a, 15, RED), (*b, 15, BLUE)) for a, b in paths]
    )
    cli("run", EXAMPLES / "walkers.toml", "w.mp4")
    rows = read_rows("out/w_walkers.csv")
    ends = {row["id"]: (float(row["center_x"]), float(row["center_y"])) for row in rows}
    starts = {row["id"]: float(row["center_x"]) for row in reversed(rows)}
    assert len(ends) == 2
    assert np.allclose(
        [ends[number] for number in sorted(starts, key=starts.get)], paths[-1], atol=3
    )
