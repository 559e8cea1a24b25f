"""`segtrack detect`, its stage in a pipeline, and one table for a batch."""

import csv
import json
import os
from pathlib import Path

import cv2
import numpy as np
import pytest
import tifffile
from object_scenes import balls, pictured, scattered
from skimage import data

import segtrack
from segtrack import stages, stopping


def rows_of(path, delimiter=","):
    with Path(path).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter=delimiter))


@pytest.fixture
def folder():
    """Grey, colour and empty images, with names that a spreadsheet would take for more."""
    Path("in").mkdir()
    cv2.imwrite("in/=a,1.png", pictured(scattered(20, 4)))
    cv2.imwrite("in/b.png", np.dstack([pictured(scattered(20, 6), seed=n) for n in range(3)]))
    cv2.imwrite("in/c.png", np.zeros((50, 50), np.uint8))


def test_the_defaults_write_labels_an_overlay_and_a_table(cli):
    cv2.imwrite("coins.png", data.coins())
    assert "coins.png: 24 objects" in cli("detect coins.png").err
    assert np.array_equal(tifffile.imread("coins_labels.tif"), segtrack.detect("coins.png").labels)
    assert [row["label"] for row in rows_of("coins_objects.csv")] == list(map(str, range(1, 25)))
    assert cv2.imread("coins_overlay.png").shape == (*data.coins().shape, 3)


def test_a_calibrated_stack_with_named_bands(cli):
    truth = balls((2, 1, 1))
    stack = np.stack([np.full(truth.shape, 7), 900 * (truth > 0)], 1).astype(np.uint16)
    sizes = {f"PhysicalSize{axis}": size for axis, size in zip("ZYX", (1, 0.5, 0.5), strict=True)}
    metadata = {"axes": "ZCYX", "Channel": {"Name": ["GFP", "DAPI"]}, **sizes}
    tifffile.imwrite("a.ome.tif", stack, metadata=metadata)
    cli("detect a.ome.tif --band DAPI --table t.csv --labels l.tif --overlay o.png")
    rows = rows_of("t.csv")
    assert [(row["unit"], row["mean_GFP"]) for row in rows] == [("µm", "7")] * 8
    assert [float(row["diameter"]) for row in rows] == pytest.approx([8] * 8, rel=0.1)
    assert tifffile.imread("l.tif").shape == truth.shape
    assert "or one of GFP, DAPI" in cli("detect a.ome.tif --band RFP --table u.csv", status=1).err


@pytest.mark.parametrize("tiles", ["", "--tile-size 64"])
def test_polygons_and_map_units(cli, tiles):
    import rasterio

    image = pictured(scattered(20, 9))
    place = {"crs": "EPSG:32633", "transform": rasterio.Affine(2, 0, 5e5, 0, -2, 5e6)}
    with rasterio.open(
        "a.tif", "w", "GTiff", *image.shape[::-1], 1, dtype="uint8", **place
    ) as file:
        file.write(image, 1)
    cli(f"detect a.tif --polygons p.geojson --labels l.tif --overlay o.png {tiles}")
    found = [one["properties"] for one in json.loads(Path("p.geojson").read_text())["features"]]
    assert [one["area"] / one["pixels"] for one in found] == [4] * 9
    assert all(one["score"] > 0.9 and one["on_border"] is False for one in found)
    with rasterio.open("l.tif") as file:
        assert (file.read(1).max(), file.transform) == (9, place["transform"])


def test_a_folder_gives_one_table_and_a_count_for_each_file(cli, folder):
    said = cli("detect in --table out/all.csv --counts out/counts.tsv --overlay out/{stem}.png").err
    assert "b.png: 6 objects" in said and "c.png: 0 objects" in said and ".parts" not in said
    rows = rows_of("out/all.csv")
    assert [row["file"] for row in rows] == ["'=a,1.png"] * 4 + ["b.png"] * 6
    assert list(rows[0])[-1] == "unit"
    assert [bool(row["mean_2"]) for row in rows] == [False] * 4 + [True] * 6
    counts = [(row["file"], row["count"]) for row in rows_of("out/counts.tsv", "\t")]
    assert counts == [("'=a,1.png", "4"), ("b.png", "6"), ("c.png", "0")]
    assert len(list(Path("out").iterdir())) == 5
    assert "already exists" in cli("detect in --table out/all.csv", status=1).err
    assert "two outputs" in cli("detect in --table t.csv --counts t.csv", status=2).err
    assert "two outputs" in cli("detect in --labels l.tif", status=2).err


def test_segment_gathers_too_and_tells_equal_names_apart(cli, folder):
    Path("more").mkdir()
    Path("in/c.png").rename("more/b.png")
    cli("segment in/b.png more/b.png --table all.csv")
    assert [row["file"] for row in rows_of("all.csv")] == ["in/b.png"] * 7 + ["more/b.png"]
    cli("segment more --table one.csv")
    assert [row["file"] for row in rows_of("one.csv")] == ["b.png"]


def test_a_bad_file_costs_only_its_own_rows(cli, folder):
    Path("in/b.png").write_text("not a picture")
    assert "2 of 3 inputs done" in cli("detect in --counts n.csv", status=1).err
    assert [row["count"] for row in rows_of("n.csv")] == ["4", "0"]
    assert "not written" in cli("detect in --band 9 --counts n.csv -f", status=1).err
    assert len(rows_of("n.csv")) == 2 and sorted(os.listdir()) == ["in", "n.csv"]  # noqa: PTH208


def test_an_interrupted_batch_keeps_its_rows(cli, folder, monkeypatch):
    rows = stages.WriteCounts.rows

    def stop_at_b(stage, frame):
        if frame.origin.stem == "b":
            raise stopping.Stopped(2)
        return rows(stage, frame)

    monkeypatch.setattr(stages.WriteCounts, "rows", stop_at_b)
    assert "kept n.partial.csv" in cli("detect in --counts n.csv", status=130).err
    assert [row["count"] for row in rows_of("n.partial.csv")] == ["4"]


def test_a_clip_is_counted_frame_by_frame(cli):
    truth = scattered(20, 4)
    clip = np.stack([pictured(truth * (truth <= count)) for count in (4, 3, 2)])
    tifffile.imwrite("a.tif", clip, imagej=True, metadata={"axes": "TYX"})
    assert "2 to 4 objects each" in cli("detect a.tif --counts n.csv --labels l.tif").err
    assert [row["count"] for row in rows_of("n.csv")] == ["4", "3", "2"]
    assert tifffile.imread("l.tif").max((1, 2)).tolist() == [4, 3, 2]


def test_the_printed_pipeline_does_the_same(cli, folder):
    line = "detect in --diameter 22 --color 160,160,160 --band 1 --counts"
    Path("p.toml").write_text(cli(f"{line} a.csv --print-pipeline").out)
    cli("run p.toml in", status=1)  # the grey images have no three values
    cli(f"{line} b.csv", status=1)
    assert rows_of("a.csv") == rows_of("b.csv") and rows_of("a.csv")[0]["count"] == "6"


@pytest.mark.parametrize("before", [[], [stages.Segment()]], ids=["alone", "after segment"])
def test_the_writers_write_what_was_detected(before):
    truth = scattered(30, 6)
    writers = stages.WriteTable("t.csv"), stages.WriteLabels("l.npy"), stages.WriteOverlay("o.npy")
    (frame,) = segtrack.run(pictured(truth), *before, stages.Detect(), *writers)
    assert len(rows_of("t.csv")) == len(frame.detections) == frame.objects.count == 6
    assert ((np.load("l.npy") > 0) == (truth > 0)).mean() > 0.98
    assert (np.load("o.npy") == (255, 230, 0)).all(2).sum() > 400


def test_sizes_are_the_sources_after_a_resize():
    truth = scattered(60, 4)
    finding = stages.Resize(scale=0.5), stages.Detect(diameter=60, min_size=2000)
    (frame,) = segtrack.run(pictured(truth), *finding, stages.WriteTable("t.csv"))
    assert [float(row["diameter"]) for row in rows_of("t.csv")] == pytest.approx([60] * 4, rel=0.12)
    assert all(
        truth[one.outline.window][one.outline.pixels].astype(bool).mean() > 0.9
        for one in frame.detections
    )


def test_detected_objects_are_tracked():
    image = pictured(scattered(24, 4))
    clip = [np.roll(image, step, 1) for step in range(5)]
    *_, last = segtrack.run(clip, stages.Detect(), stages.Track(outline=True))
    assert [(target.id, target.state) for target in last.targets] == [
        (n, "tracked") for n in (1, 2, 3, 4)
    ]


def test_an_empty_map_in_degrees_is_counted(cli):
    import rasterio

    place = {"crs": "EPSG:4326", "transform": rasterio.Affine(0.01, 0, 5, 0, -0.01, 50)}
    with rasterio.open("a.tif", "w", "GTiff", 40, 40, 1, dtype="uint8", **place) as file:
        file.write(np.ones((40, 40), np.uint8), 1)
    cli("detect a.tif --counts n.csv --polygons p.gpkg")
    assert rows_of("n.csv")[0]["count"] == "0"


def test_regions_are_cut_by_the_mask_and_only_one_is_the_background():
    image = np.kron([[0, 100, 200, np.nan]], np.ones((30, 30)))
    image = np.pad(image, 9, constant_values=np.nan)
    (frame,) = segtrack.run(image, stages.Segment(), stages.Detect())
    assert frame.objects.table()["on_border"].tolist() == [True, True]


def test_motion_takes_a_folder_as_a_clip_in_one_band_and_refuses_a_still(cli):
    Path("in").mkdir()
    for number in range(12):
        frame = np.full((60, 200, 3), 50, np.uint8)
        frame[20:40, 15 * number :][:, :14, 2] = 250 * (number > 5)  # red, as OpenCV writes it
        cv2.imwrite(f"in/{number}.png", np.maximum(frame, 50))
    stage_tables = (
        '[[stage]]\nkind="detect"\nmotion=true\n[[stage]]\nkind="write_counts"\npath="n.csv"'
    )
    Path("p.toml").write_text(stage_tables)
    for band, count in ((1, "1"), (3, "0")):
        cli(f"run p.toml in -f --set detect.band={band}")
        assert rows_of("n.csv")[-1]["count"] == count
    assert "motion is found in a clip" in cli("run p.toml in/0.png -f", status=1).err


def test_a_resize_after_detect_keeps_only_the_boxes():
    image, finding = pictured(scattered(30, 4)), (stages.Detect(), stages.Resize(scale=2))
    with pytest.raises(segtrack.UsageError, match="after any crop or resize"):
        segtrack.run(image, *finding, stages.WriteTable("t.csv"))
    (frame,) = segtrack.run(image, *finding, stages.Draw())
    x, y, _, height = (round(2 * value) for value in frame.detections[0].box)
    assert np.ptp(frame.image[y + height // 2, x]) > 100
