"""Georeferenced rasters in; placed labels and polygons out."""

import json
import sys
from pathlib import Path

import cv2
import numpy as np
import pyogrio.raw
import pytest
import rasterio
import shapely
from rasterio.control import GroundControlPoint
from scenes import assert_valid_labels, halves, write_raster

import segtrack
from segtrack import stages


@pytest.mark.parametrize("tiles", ["", "--tile-size 64"])
@pytest.mark.parametrize("kind", ["nodata", "alpha", "mask band"])
def test_outputs_keep_their_place_and_hidden_pixels_stay_out(cli, photo, kind, tiles):
    shown = np.hypot(*(np.indices(photo.shape[:2]) - 70)) > 40
    data = photo.clip(1) * shown[..., None]
    if kind == "nodata":  # in one band alone, it hides the pixel too
        data[0, :9, 0], shown[0, :9] = 0, False
    if kind == "alpha":
        place = write_raster(
            "s.tif", np.dstack([photo, np.uint8(255 * shown)]), photometric="rgb", alpha="yes"
        )
    else:
        place = write_raster("s.tif", data, nodata=0 if kind == "nodata" else None)
    if kind == "mask band":
        with rasterio.open("s.tif", "r+") as file:
            file.write_mask(shown)
    cli(f"segment s.tif --labels l.tif --render r.tif --overlay o.tif {tiles}")
    for name in ("r.tif", "o.tif", "l.tif"):
        with rasterio.open(name) as file:
            assert (file.crs, file.transform, file.shape) == (
                place["crs"],
                place["transform"],
                shown.shape,
            )
            labels, nodata = file.read(1), file.nodata
    assert nodata == 0
    assert_valid_labels(labels, shown)


def test_control_points_and_world_files_count_as_a_place(cli):
    points = [
        GroundControlPoint(row, column, 10 + column / 100, 50 - row / 100)
        for row, column in ((0, 0), (0, 60), (40, 0))
    ]
    write_raster("g.tif", halves((9,), (90,)), gcps=points, crs="EPSG:4326", transform=None)
    cv2.imwrite("w.png", halves(9, 90))
    Path("w.pgw").write_text("2\n0\n0\n-2\n101\n499\n")
    cli("segment g.tif w.png --labels {stem}_l.tif --polygons {stem}.gpkg")
    with rasterio.open("g_l.tif") as first, rasterio.open("w_l.tif") as second:
        assert [point.x for point in first.gcps[0]] == [10, 10.6, 10]
        assert tuple(second.bounds) == (100, 420, 220, 500)
    assert pyogrio.read_info("g.gpkg")["total_bounds"] == pytest.approx((10, 49.6, 10.6, 50))


def test_a_cropped_and_resized_image_keeps_its_place(photo):
    write_raster("s.tif", photo)
    list(
        segtrack.run(
            "s.tif",
            stages.Crop(box=(100, 50, 100, 100)),
            stages.Resize(scale=0.5),
            stages.WriteImage("c.tif"),
        )
    )
    with rasterio.open("c.tif") as file:
        assert tuple(file.bounds) == (503_000, 3_995_500, 506_000, 3_998_500)


def test_bands_are_selected_from_one(cli):
    write_raster("s.tif", np.dstack([halves(5, 5), halves(5, 90), halves(5, 5)]).astype(np.uint16))
    for bands, count in (("1", 1), ("2", 2), ("1,2,3", 2)):
        assert f"{count} region" in cli(f"segment s.tif -f --bands {bands}").err
    assert "1 to 3" in cli("segment s.tif -f --bands 4", status=1).err


@pytest.mark.parametrize(("name", "crs"), [("p.gpkg", "EPSG:32618"), ("p.geojson", "EPSG:4326")])
def test_polygons_are_valid_and_tile_the_scene(cli, photo, name, crs):
    write_raster("s.tif", photo)
    cli("segment s.tif --merge 0 --labels l.npy --polygons", name)
    meta, _, shapes, fields = pyogrio.raw.read(name)
    shapes, table = shapely.from_wkb(shapes), dict(zip(meta["fields"], fields, strict=True))
    assert meta["crs"] == crs
    assert shapely.is_valid(shapes).all()
    assert shapely.coverage_is_valid(shapes)
    whole = shapely.union_all(shapes)
    assert not whole.interiors
    assert np.array_equal(table["pixels"], np.bincount(np.load("l.npy").ravel())[1:])
    assert np.allclose(shapely.area(shapes) / whole.area, table["pixels"] / 60_000, rtol=2e-3)
    assert whole.bounds[0] == pytest.approx(500_000 if name == "p.gpkg" else -75)


def test_a_photos_polygons_are_in_pixels(cli):
    cv2.imwrite("h.png", halves(9, 90))
    cli("segment h.png --polygons p.geojson")
    feature = json.loads(Path("p.geojson").read_text())["features"][1]
    assert shapely.geometry.shape(feature["geometry"]).equals(shapely.box(30, 0, 60, 40))


def test_without_the_extra_it_is_refused_with_the_install_command(cli, photo, monkeypatch):
    write_raster("s.tif", photo)
    monkeypatch.setitem(sys.modules, "rasterio", None)
    message = cli("segment s.tif", status=1).err
    assert "pip install" in message
    assert "[geo] @ file://" in message
    assert not Path("s_labels.tif").exists()


@pytest.mark.parametrize("dtype", ["uint8", "int16", "float32"])
@pytest.mark.parametrize("suffix", ["tif", "png", "plain.tif"])
def test_written_pictures_hide_just_what_the_input_hid(dtype, suffix):
    data = halves((0,), (100,), dtype)
    data[:5] = 77
    write_raster("s.tif", data, nodata=77)
    source = np.ma.masked_equal(data[..., 0], 77) if suffix == "plain.tif" else "s.tif"
    writers = stages.WriteImage(f"i.{suffix}"), stages.WriteRender(f"r.{suffix}")
    list(segtrack.run(source, stages.Smooth(), stages.Segment(), *writers))
    for name in (f"i.{suffix}", f"r.{suffix}"):
        assert np.array_equal(segtrack.segment(name).labels, halves(1, 2) * (data[..., 0] != 77))
