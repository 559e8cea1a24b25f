"""Pixel sizes and times: read in any unit, measured in the file's own, and written back."""

from pathlib import Path

import numpy as np
import pyogrio.raw
import pytest
import shapely
import tifffile
import zarr
from scenes import column, halves, read_rows, rolling, sliding, write_video

import segtrack
from segtrack import stages

TRACK = "track --box 12,24,16,16 --tracks t.csv"


def imagej(data, axes, resolution=(1, 1), **metadata):
    tifffile.imwrite(
        "s.tif", data, imagej=True, resolution=resolution, metadata={"axes": axes, **metadata}
    )
    return "s.tif"


def ome(data, axes, **metadata):
    tifffile.imwrite("s.ome.tif", data, metadata={"axes": axes, **metadata})
    return "s.ome.tif"


def ome_zarr(data, axes, scale, units, version=3, **more):
    scales = {
        "axes": [{"name": name, "unit": unit} for name, unit in zip(axes, units, strict=True)],
        "datasets": [
            {"path": "0", "coordinateTransformations": [{"type": "scale", "scale": scale}]}
        ],
    }
    attributes = {"multiscales": [scales], **more}
    group = zarr.create_group(
        "s.zarr",
        zarr_format=version,
        attributes={"ome": attributes} if version == 3 else attributes,
    )
    group.create_array("0", shape=data.shape, dtype=data.dtype)[:] = data
    return "s.zarr"


def written(path):
    """The axes, OME's pixels and ImageJ's keys, as tifffile reads them."""
    with tifffile.TiffFile(path) as file:
        pixels = tifffile.xml2dict(file.ome_metadata)["OME"]["Image"]["Pixels"]
        return file.series[0].axes, pixels, file.imagej_metadata, file.pages.first.resolution


UNEVEN = [0, 30, 61, 95, *range(120, 360, 30)]
CLOCKS = {
    "ImageJ, minutes": (lambda: imagej(sliding(), "TYX", finterval=5, tunit="min"), 300),
    "ImageJ, milliseconds": (lambda: imagej(sliding(), "TYX", finterval=40, tunit="msec"), 0.04),
    "ImageJ, as slices": (lambda: imagej(sliding(), "ZYX", finterval=2, tunit="hours"), 7200),
    "OME, seconds": (lambda: ome(sliding(), "TYX", TimeIncrement=30), 30),
    "OME, hours": (lambda: ome(sliding(), "TYX", TimeIncrement=0.5, TimeIncrementUnit="h"), 1800),
    "OME, a time for each plane": (
        lambda: ome(
            sliding(),
            "TYX",
            TimeIncrement=30,
            Plane={"DeltaT": [500 + 1000 * t for t in UNEVEN], "DeltaTUnit": ["ms"] * 12},
        ),
        UNEVEN,
    ),
    "OME-Zarr": (lambda: ome_zarr(sliding(), "tyx", [2, 1, 1], ["minute", None, None]), 120),
}


@pytest.mark.parametrize("clock", CLOCKS)
def test_times_are_seconds_in_tracks_and_in_labels(cli, clock):
    write, step = CLOCKS[clock]
    times, source = step if np.ndim(step) else step * np.arange(12), write()
    cli(TRACK, source)
    rows = read_rows("t.csv")
    assert column(rows, "time") == pytest.approx(times)
    assert column(rows, "speed")[1] == pytest.approx(2 / times[1], rel=0.05)
    assert (rows[0]["unit"], rows[0]["time_unit"]) == ("px", "s")
    if "slices" not in clock:
        cli("segment --labels l.tif", source)
        axes, pixels, keys, _ = written("l.tif")
        assert axes == "TYX"
        assert [plane["DeltaT"] for plane in pixels["Plane"]] == pytest.approx(times)
        assert keys["finterval"] == pixels["TimeIncrement"] == pytest.approx(times[-1] / 11)


def test_a_clip_with_no_times_says_that_it_counts_frames(cli):
    cli(TRACK, imagej(sliding(), "TYX"))
    assert read_rows("t.csv")[0]["time_unit"] == "frame"
    cli("segment s.tif --labels l.tif")
    assert "finterval" not in written("l.tif")[2]
    cli("segment s.tif --labels l.tif -f --fps 4 --step 2")
    assert written("l.tif")[2]["finterval"] == 0.5


def test_a_videos_labels_have_its_times(cli):
    write_video("c.mp4", rolling(4), [0, 40, 100, 120])
    cli("segment c.mp4 --labels l.tif")
    assert [frame.time for frame in segtrack.run("l.tif")] == pytest.approx([0, 0.04, 0.1, 0.12])


BLOCK = np.zeros((8, 20, 24), np.uint16)
BLOCK[2:6, 5:15, 5:15] = 900
VOXELS = {  # each 0.25 µm wide, 0.5 µm tall and 2 µm deep
    "ImageJ": lambda: imagej(BLOCK, "ZYX", (4, 2), spacing=2, unit="micron"),
    "ImageJ, escaped": lambda: imagej(BLOCK, "ZYX", (4, 2), spacing=2, unit="\\u00B5m"),
    "ImageJ, mixed": lambda: imagej(
        BLOCK, "ZYX", (4, 0.002), spacing=0.002, unit="um", yunit="nm", zunit="mm"
    ),
    "OME, mixed": lambda: ome(
        BLOCK,
        "ZYX",
        **{"PhysicalSizeX": 250, "PhysicalSizeXUnit": "nm", "PhysicalSizeZ": 2},
        **{"PhysicalSizeY": 5000, "PhysicalSizeYUnit": "Å"},
    ),
    "OME-Zarr 0.4": lambda: ome_zarr(
        BLOCK[None, None], "tczyx", [1, 1, 2, 0.5, 0.25], [None, None] + ["micrometer"] * 3, 2
    ),
}


@pytest.mark.parametrize("voxel", VOXELS)
def test_lengths_in_any_units_give_one_volume_and_are_written_back(cli, voxel):
    source = VOXELS[voxel]()
    cli("segment --labels l.tif --render r.tif --table t.csv", source)
    row = read_rows("t.csv")[1]
    assert (float(row["area"]), float(row["centroid_z"]), row["unit"]) == (100, 7, "µm")
    assert segtrack.segment(source).unit == "µm"
    for name in ("l.tif", "r.tif"):
        axes, pixels, keys, resolution = written(name)
        assert (axes, keys["unit"], keys["spacing"], resolution) == ("ZYX", "um", 2, (4, 2))
        assert [pixels[f"PhysicalSize{axis}"] for axis in "XYZ"] == [0.25, 0.5, 2]
        assert {pixels[f"PhysicalSize{axis}Unit"] for axis in "XYZ"} == {"µm"}


@pytest.mark.parametrize("unit", ["nm", "mm", "inch", "a.u."])
def test_a_unit_that_all_axes_share_stays(cli, unit):
    cli("segment --labels l.tif --table t.csv", imagej(halves(9, 90), "YX", (2, 2), unit=unit))
    assert (column(read_rows("t.csv"), "area")[0], read_rows("t.csv")[0]["unit"]) == (300, unit)
    assert written("l.tif")[2]["unit"] == unit


def test_a_volume_with_no_depth_is_measured_in_pixels_and_keeps_what_it_has(cli):
    cli("segment --labels l.tif --table t.csv", ome(BLOCK, "ZYX", PhysicalSizeX=0.5))
    assert (column(read_rows("t.csv"), "area")[1], read_rows("t.csv")[1]["unit"]) == (400, "px")
    assert written("l.tif")[1]["PhysicalSizeY"] == 0.5
    assert "PhysicalSizeZ" not in written("l.tif")[1]


@pytest.mark.parametrize("first", [[], [stages.Crop(box=(4, 8, 80, 48)), stages.Resize(scale=2)]])
@pytest.mark.parametrize("smooth", [False, True])
def test_table_and_tracks_share_one_unit(first, smooth):
    source = imagej(sliding(), "TYX", (2, 4), unit="um", finterval=10)
    finding = stages.Segment(regions=2), stages.Detect(), stages.Track(outline=True)
    writers = stages.WriteTable("r.csv"), stages.WriteTracks("t.csv", smooth=smooth)
    list(segtrack.run(source, *first, *finding, *writers, stages.WriteLabels("l.tif")))
    region, track = read_rows("r.csv")[0], read_rows("t.csv")
    assert region["unit"] == track[0]["unit"] == "µm"
    assert [float(region["area"]), float(track[0]["area"])] == pytest.approx([32, 32], rel=0.07)
    assert float(region["centroid_x"]) == pytest.approx(19.5 / 2, abs=0.15)
    assert float(track[5]["speed"]) == pytest.approx(0.1, rel=0.1)
    assert float(track[5]["center_x"]) == pytest.approx(30, abs=0.5)
    assert written("l.tif")[3] == (2, 4)


def test_polygons_are_in_the_tables_unit(cli):
    cli("segment --polygons p.gpkg", imagej(halves(9, 90), "YX", (2, 4), unit="um"))
    meta, _, shapes, fields = pyogrio.raw.read("p.gpkg")
    table = dict(zip(meta["fields"], fields, strict=True))
    assert shapely.from_wkb(shapes)[1].equals(shapely.box(15, 0, 30, 10))
    assert (table["area"][1], table["unit"][1]) == (150, "µm")


def test_the_users_own_scale_overrules_the_files(cli):
    source = imagej(sliding(), "TYX", (2, 2), unit="um")
    for flag, speed, unit in (("", 1, "µm"), ("--scale 1", 2, "px"), ("--scale 4", 0.5, "custom")):
        cli(f"{TRACK} -f {flag}", source)
        row = read_rows("t.csv")[3]
        assert (float(row["speed"]), row["unit"]) == (pytest.approx(speed, rel=0.05), unit)
    for spacing, area, unit in (("1", 256, "px"), ("3", 2304, "custom")):
        cli(f"segment s.tif --end 1 -f --table r.csv --spacing {spacing}")
        assert (float(read_rows("r.csv")[1]["area"]), read_rows("r.csv")[1]["unit"]) == (area, unit)


def test_calibrated_values_are_true_ones():
    source = imagej(halves(32668, 32868, np.uint16), "YX", cf=0, c0=-32768, c1=1)
    assert segtrack.segment(source).table()["mean_0"].tolist() == [-100, 100]


def test_a_rendering_keeps_channels_and_their_names(cli):
    planes = np.stack([halves(5, 90), halves(70, 7), halves(1, 1)])
    names = ["DAPI", "GFP <&>", "Cy5"]
    source = ome(planes, "CYX", Channel={"Name": names})
    cli("segment --render r.tif --bands 2,1", source)
    axes, pixels, *_ = written("r.tif")
    assert (axes, [channel["Name"] for channel in pixels["Channel"]]) == ("CYX", names[1::-1])
    assert np.array_equal(tifffile.imread("r.tif"), planes[1::-1])


def test_labels_open_in_imagej_and_show_there(cli, photo, monkeypatch):
    tifffile.imwrite("p.tif", photo)
    cli("segment p.tif --labels l.tif")
    with tifffile.TiffFile("l.tif") as file:
        labels = file.asarray()
        assert not (file.is_bigtiff or file.pages.first.is_tiled)
        assert (labels.dtype, file.imagej_metadata["max"]) == (np.uint16, labels.max())
    monkeypatch.setattr("segtrack.io.tiff_writer._MOST_BYTES_IN_STRIPS", 1000)
    monkeypatch.setattr("segtrack.io.tiff_writer._TILE", 48)
    cli("segment p.tif --merge 0 --tile-size 70 --labels huge.tif")
    with tifffile.TiffFile("huge.tif") as file:
        assert file.pages.first.is_tiled
        assert np.array_equal(file.asarray(), segtrack.segment(photo, merge=0).labels)


def test_labels_that_the_first_release_wrote_open_whole():
    labels = np.int32(1 + (BLOCK > 0))
    sizes = {"PhysicalSizeZ": 2.0, "PhysicalSizeY": 0.5, "PhysicalSizeX": 0.5}
    tifffile.imwrite(
        "v.tif", labels, ome=True, compression="zlib", metadata={"axes": "ZYX", **sizes}
    )
    assert segtrack.segment("v.tif").table()["area"][1] == 200
    with tifffile.TiffWriter("clip.tif", bigtiff=True) as file:
        for frame in labels:
            file.write(frame, photometric="minisblack", metadata=None, compression="zlib")
    assert np.array_equal(next(segtrack.run(Path("clip.tif"))).image, labels)


def test_results_keep_their_description_when_the_image_is_drawn_over():
    source = imagej(BLOCK, "ZYX", (4, 2), spacing=2, unit="um")
    writers = stages.WriteLabels("l.tif"), stages.WriteRender("r.tif"), stages.WriteImage("i.png")
    list(segtrack.run(source, stages.Segment(), stages.Draw(), *writers))
    assert np.array_equal(tifffile.imread("r.tif"), BLOCK)
    assert (written("l.tif")[0], written("l.tif")[2]["spacing"]) == ("ZYX", 2)


def test_a_users_own_segmentation_is_written():
    def own(frames):
        for frame in frames:
            yield frame.replace(segmentation=segtrack.segment(frame.image, channel_axis=None))

    np.save("v.npy", BLOCK)
    list(segtrack.run("v.npy", own, stages.WriteLabels("l.tif"), stages.WriteRender("r.tif")))
    assert np.array_equal(tifffile.imread("l.tif"), 1 + (BLOCK > 0))
    assert np.array_equal(tifffile.imread("r.tif"), BLOCK)
