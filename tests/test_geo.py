"""Georeferenced rasters in; placed labels and polygons out."""

import json
import sys
from pathlib import Path

import cv2
import numpy as np
import pyogrio.raw
import pytest
import rasterio
import rasterio.warp
import shapely
from PIL import Image
from rasterio.control import GroundControlPoint
from rasterio.enums import ColorInterp
from scenes import assert_valid_labels, column, halves, read_rows, sliding, write_raster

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
@pytest.mark.parametrize("is_streamed", [False, True])
def test_polygons_are_valid_and_tile_the_scene(cli, photo, name, crs, is_streamed, monkeypatch):
    if is_streamed:
        monkeypatch.setattr("segtrack.io.tracing._STRIP_PIXELS", 5000)
        monkeypatch.setattr("segtrack.io.polygons._FEATURES_AT_ONCE", 70)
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


@pytest.mark.parametrize("rows", [1, 4, 30])
def test_strips_give_each_label_exactly_its_pixels(rows, monkeypatch):
    """Noise has labels in many parts, holes, and corners that touch."""
    from segtrack.io.description import Description
    from segtrack.io.polygons import write_polygons

    monkeypatch.setattr("segtrack.io.tracing._STRIP_PIXELS", 20 * rows)
    labels = np.random.default_rng(rows).integers(4, size=(30, 20), dtype=np.int32)
    labels[10:20][labels[10:20] == 2] = 1
    table, path = {"label": np.arange(1, 5)}, Path("p.gpkg")
    write_polygons(path, path, labels, table, Description.of_array(labels.shape))
    shapes, (y, x) = shapely.from_wkb(pyogrio.raw.read(path)[2]), np.indices(labels.shape) + 0.5
    assert shapely.is_valid(shapes).all() and shapely.coverage_is_valid(shapes)
    for label, shape in enumerate(shapes, 1):
        assert np.array_equal(shapely.contains_xy(shape, x, y), labels == label)
        assert shape.area == np.count_nonzero(labels == label)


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


@pytest.mark.parametrize("tiles", ["", "--tile-size 32"])
def test_tables_and_polygons_are_in_the_crs(cli, tiles):
    write_raster("s.tif", halves((9,), (90,)))
    cli(f"segment s.tif --table t.csv --polygons p.gpkg {tiles}")
    meta, _, shapes, fields = pyogrio.raw.read("p.gpkg")
    shapes, table = shapely.from_wkb(shapes), dict(zip(meta["fields"], fields, strict=True))
    assert table["area"].tolist() == shapely.area(shapes).tolist() == [900 * 1200] * 2
    centres = shapely.get_coordinates(shapely.centroid(shapes))
    assert np.allclose(np.column_stack([table["centroid_x"], table["centroid_y"]]), centres, 0)
    row = read_rows("t.csv")[0]
    assert (row["centroid_x"], row["unit"], row["crs"]) == ("500450", "m", "EPSG:32618")
    assert segtrack.segment("s.tif").cut(regions=1).table()["area"].tolist() == [900 * 2400]


def test_a_crops_table_is_still_on_the_map():
    write_raster("s.tif", halves((9,), (90,)), crs="EPSG:2263")
    first = stages.Crop(box=(20, 0, 40, 20)), stages.Resize(scale=0.5)
    list(segtrack.run("s.tif", *first, stages.Segment(), stages.WriteTable("t.csv")))
    row = read_rows("t.csv")[1]
    assert [float(row[key]) for key in ("area", "centroid_x", "x")] == [900 * 600, 501_350, 30]
    assert row["unit"] == "US survey foot"


@pytest.mark.parametrize("tile_size", [None, 32])
def test_areas_in_degrees_are_true(tile_size):
    """The northern half of the ellipsoid, in two: its area is 510,065,622 km² in all."""
    place = {"crs": "EPSG:4326", "transform": rasterio.Affine(4, 0, 0, 0, -1, 90)}
    write_raster("s.tif", halves((9,), (90,), shape=(90, 90)), **place)
    result = segtrack.segment("s.tif", tile_size=tile_size)
    assert result.unit == "m"
    assert result.table()["area"] == pytest.approx([510_065_622e6 / 4] * 2, rel=5e-4)
    assert result.table()["centroid_x"].tolist() == [90, 270]


def test_scale_and_offset_give_true_values(cli):
    write_raster("s.tif", halves((7000, 1), (8000, 2), np.int16), nodata=-1)
    with rasterio.open("s.tif", "r+") as file:
        file.scales, file.offsets = (1e-4, 10), (1000, 0)
        file.descriptions, file.units = ("heat", "rain"), ("K", "mm")
    cli("segment s.tif --table t.csv --render r.tif")
    assert column(read_rows("t.csv"), "mean_0") == pytest.approx([1000.7, 1000.8], abs=1e-9)
    with rasterio.open("r.tif") as file:
        assert (file.descriptions, file.units) == (("heat", "rain"), ("K", "mm"))
        assert file.read()[:, 0, -1] == pytest.approx([1000.8, 20])


@pytest.mark.parametrize(("dtype", "nodata"), [("float32", -9999), ("uint16", 0)])
@pytest.mark.parametrize("tiles", ["", "--tile-size 32"])
def test_nodata_hides_where_a_band_in_use_has_it(cli, dtype, nodata, tiles):
    data = halves((100,) * 4, (900,) * 4, dtype)
    data[:5, :, 1], data[-5:, :, 3] = nodata, nodata
    write_raster("s.tif", data, nodata=nodata, photometric="rgb")
    for bands, top, bottom in (("1,2,3,4", 5, 35), ("1,2,3", 5, 40), ("1,3", 0, 40)):
        cli(f"segment s.tif -f --bands {bands} --labels l.npy --render r.tif {tiles}")
        shown = np.zeros((40, 60), bool)
        shown[top:bottom] = True
        assert np.array_equal(np.load("l.npy"), halves(1, 2) * shown)
        with rasterio.open("r.tif") as file:
            assert all(np.array_equal(mask > 0, shown) for mask in file.read_masks())


def test_a_rendering_shows_a_band_that_is_zero(cli):
    data = halves((0, 50, 255), (90, 0, 255))
    data[:5, :, 2] = 0
    write_raster("s.tif", np.dstack([data[..., :2], data]), photometric="minisblack")
    with rasterio.open("s.tif", "r+") as file:
        file.colorinterp = [ColorInterp.undefined] * 4 + [ColorInterp.alpha]
    cli("segment s.tif --render r.tif")
    with rasterio.open("r.tif") as file:
        assert file.count == 4
        assert all(np.array_equal(mask > 0, data[..., 2] > 0) for mask in file.read_masks())


def test_an_alpha_band_that_is_asked_for_is_data():
    write_raster("s.tif", halves((9, 9, 9, 0), (9, 9, 9, 200)), photometric="rgb", alpha="yes")
    (frame,) = segtrack.run("s.tif", stages.Segment(), bands=[4, 1, 2])
    assert np.array_equal(frame.segmentation.labels, halves(1, 2))


@pytest.mark.parametrize(
    ("crs", "transform"),
    [
        ("EPSG:32660", (2000, 0, 780_000, 0, -2000, 1e6)),
        ("EPSG:4326", (0.5, 0, 170, 0, -0.5, 10)),
        ("EPSG:4326", (6, 0, 0, 0, -4, 80)),
        ("EPSG:3857", (667_916, 0, -20_037_480, 0, -1e5, 2e6)),
        ("EPSG:3413", (25_000, 0, -5e5, 0, -25_000, 5e5)),
    ],
)
def test_geojson_is_cut_at_the_antimeridian(cli, crs, transform):
    write_raster("s.tif", halves((9,), (90,)), crs=crs, transform=rasterio.Affine(*transform))
    cli("segment s.tif --polygons p.geojson")
    features = json.loads(Path("p.geojson").read_text())["features"]
    shapes = [shapely.geometry.shape(feature["geometry"]) for feature in features]
    assert {shape.geom_type for shape in shapes} <= {"Polygon", "MultiPolygon"}
    assert shapely.is_valid(shapes).all()
    assert np.abs(shapely.get_coordinates(shapes)[:, 0]).max() <= 180
    # Every pixel lies in its own region alone, and the rows above and below lie in none.
    rows, columns = np.mgrid[-3:43, :60].reshape(2, -1)
    x, y = rasterio.transform.xy(rasterio.Affine(*transform), rows, columns)
    longitude, latitude = np.array(rasterio.warp.transform(crs, "EPSG:4326", x, y))
    for side, shape in enumerate(shapes):
        inside = shapely.intersects_xy(shape, (longitude + 180) % 360 - 180, latitude)
        assert np.array_equal(inside, (rows >= 0) & (rows < 40) & (columns // 30 == side))


@pytest.mark.parametrize("crs", ["+proj=eqc +R=1560800", "+proj=geos +h=35785831 +datum=WGS84"])
def test_what_wgs_84_cannot_hold_names_geopackage(cli, crs):
    place = {"crs": crs, "transform": rasterio.Affine(2e5, 0, -6e6, 0, -2e5, 4e6)}
    write_raster("s.tif", halves((9,), (90,)), **place)
    message = cli("segment s.tif --polygons p.geojson", status=1).err
    assert message.count("\n") == 1
    assert ".gpkg" in message
    cli("segment s.tif --polygons p.gpkg")


@pytest.mark.parametrize(
    "crs", ["+proj=eqearth +datum=WGS84", "+proj=ob_tran +o_proj=longlat +o_lat_p=40 +R=6371229"]
)
def test_a_crs_that_tiff_keys_cannot_hold_is_kept(cli, crs):
    place = {"crs": crs, "transform": rasterio.Affine(0.1, 0, -3, 0, -0.1, 2)}
    write_raster("s.tif", halves((9,), (90,)), **place)
    cli("segment s.tif --labels l.tif --table t.csv --polygons p.gpkg")
    with rasterio.open("s.tif") as source, rasterio.open("l.tif") as labels:
        assert source.crs
        assert (labels.crs, labels.transform) == (source.crs, source.transform)
    area = 12 * (111_195**2 if "ob_tran" in crs else 1)
    assert column(read_rows("t.csv"), "area") == pytest.approx([area] * 2, rel=1e-3)
    write_raster("other.tif", halves((9,), (90,)))
    cli("segment other.tif --labels l.tif -f")
    with rasterio.open("l.tif") as labels:
        assert labels.crs == "EPSG:32618"


def test_a_folder_of_scenes_gives_placed_labels_and_tracks_in_metres():
    Path("f").mkdir()
    for index, frame in enumerate(sliding(4)):
        place = write_raster(f"f/{index}.tif", frame[..., None])
    writers = stages.WriteLabels("l.tif"), stages.WriteTracks("t.csv")
    list(segtrack.run("f", stages.Segment(), stages.Track(box=(12, 24, 16, 16)), *writers))
    with rasterio.open("l.tif") as file:
        assert (file.crs, file.transform) == (place["crs"], place["transform"])
    assert len(list(segtrack.run("l.tif"))) == 4
    assert column(read_rows("t.csv"), "speed")[2] == pytest.approx(60, rel=0.05)


@pytest.mark.parametrize("crs", ["EPSG:4326+3855", "EPSG:4269+5703", "EPSG:4979"])
def test_a_datum_for_heights_changes_no_area(crs):
    write_raster(
        "s.tif", halves((9,), (90,)), crs=crs, transform=rasterio.Affine(0.01, 0, 0, 0, -0.01, 0)
    )
    assert segtrack.segment("s.tif").table()["area"] == pytest.approx(1200 * 1113 * 1106, rel=1e-3)


def test_control_points_across_the_antimeridian_or_with_no_crs(cli):
    corners = ((0, 0, 179.7, 0), (0, 60, -179.7, 0), (40, 0, 179.7, -0.4))
    for crs, area in (("EPSG:4326", 1200 * 1113 * 1106), (rasterio.CRS(), 30 * 0.4 * 359.4 / 60)):
        points = [GroundControlPoint(*corner) for corner in corners]
        write_raster("g.tif", halves((9,), (90,)), gcps=points, crs=crs, transform=None)
        cli("segment g.tif --table t.csv --labels l.tif -f")
        assert column(read_rows("t.csv"), "area") == pytest.approx(area, rel=1e-3)


@pytest.mark.parametrize(
    "place", [{}, {"gcps": [GroundControlPoint(0, 0, 1, 1)], "transform": None}]
)
def test_a_georeference_that_cannot_be_right_is_one_line(cli, place):
    write_raster("s.tif", halves((9,), (90,)), crs="EPSG:4326", **place)
    message = cli("segment s.tif --table t.csv", status=1).err
    assert message.count("\n") == 1
    assert "--spacing 1" in message
    cli("segment s.tif --table t.csv --spacing 1")


def test_pages_in_different_places_are_series(cli):
    write_raster("s.tif", halves((9,), (90,)))
    elsewhere = rasterio.Affine(10, 0, 0, 0, -10, 0)
    write_raster("s.tif", halves((9,), (90,)), transform=elsewhere, APPEND_SUBDATASET="YES")
    cli("segment s.tif --table {stem}.csv")
    assert [read_rows(f"s_{n}.csv")[0]["centroid_x"] for n in (1, 2)] == ["500450", "150"]


def test_side_files_give_a_palette_its_nodata_and_a_world_file_its_crs():
    Image.fromarray(halves((200, 0, 0), (0, 0, 200))).quantize(2).save("p.png")
    Path("p.pgw").write_text("2\n0\n0\n-2\n101\n499\n")
    Path("p.prj").write_text(rasterio.CRS.from_epsg(32618).to_wkt(version="WKT1_ESRI"))
    band = '<PAMRasterBand band="1"><NoDataValue>0</NoDataValue></PAMRasterBand>'
    Path("p.png.aux.xml").write_text(f"<PAMDataset>{band}</PAMDataset>")
    result = segtrack.segment("p.png")
    assert np.array_equal(result.labels == 0, np.asarray(Image.open("p.png")) == 0)
    assert result.unit == "m"


def test_a_virtual_raster_may_mix_types():
    write_raster("a.tif", halves((9,), (90,)))
    write_raster("b.tif", halves((0.5,), (1.5,), np.float32))
    bands = "".join(
        f'<VRTRasterBand dataType="{kind}" band="{number}"><SimpleSource>'
        f"<SourceFilename>{name}</SourceFilename></SimpleSource></VRTRasterBand>"
        for number, kind, name in ((1, "Byte", "a.tif"), (2, "Float32", "b.tif"))
    )
    Path("v.vrt").write_text(f'<VRTDataset rasterXSize="60" rasterYSize="40">{bands}</VRTDataset>')
    assert segtrack.segment("v.vrt").table()["mean_1"].tolist() == [0.5, 1.5]
