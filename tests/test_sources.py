"""Series, axes, frames and formats: all that a file holds is read, or the error names it."""

import gzip
import json
import pickle
import struct
from pathlib import Path

import av
import cv2
import numpy as np
import pillow_heif
import pytest
import rasterio
import rasterio.shutil
import tifffile
import zarr
from PIL import Image
from scenes import column, halves, images_of, read_rows, sliding, write_raster, write_video
from scipy.io import netcdf_file

import segtrack
from segtrack import stages
from segtrack.axes import name_axes
from segtrack.io.formats import open_file

BOX = (12, 24, 16, 16)
TRACK = "track --box 12,24,16,16 --tracks t.csv"
FRAMES = sliding()


def assert_follows(count=12, step=1):
    rows = read_rows("t.csv")
    assert column(rows, "frame").tolist() == list(range(0, count, step))
    assert column(rows, "x") == pytest.approx(12 + 2 * column(rows, "frame"), abs=1)


@pytest.mark.parametrize(
    ("shape", "known", "options", "expected"),
    [
        ((9, 9), None, {}, "YX"),
        ((9, 9, 4), None, {}, "YXC"),
        ((9, 9, 5), None, {}, "???"),
        ((9, 9, 5), None, {"is_clip": True}, "TYX"),
        ((9, 9, 5), None, {"channel_axis": None}, "ZYX"),
        ((5, 9, 9), "?YX", {}, "ZYX"),
        ((5, 9, 9), "ZYX", {"channel_axis": 0}, "CYX"),
        ((5, 9, 9, 3), None, {}, "ZYXC"),
        ((5, 2, 9, 9), "??YX", {}, "??YX"),
        ((5, 2, 9, 9), "??YX", {"channel_axis": 1}, "ZCYX"),
        ((5, 2, 9, 9), "??YX", {"is_clip": True}, "TCYX"),
        ((5, 7, 9, 9), "??YX", {"is_clip": True}, "TZYX"),
    ],
)
def test_the_rule_for_axes(shape, known, options, expected):
    assert name_axes(shape, known, **options) == expected


@pytest.mark.parametrize("suffix", ["png", "webp", "avif", "gif"])
def test_every_frame_of_an_animation_is_read_at_its_time(cli, suffix):
    first, *rest = (Image.fromarray(frame).convert("RGB") for frame in FRAMES)
    first.save(f"a.{suffix}", save_all=True, append_images=rest, duration=[40, 80] * 6, quality=95)
    cli(TRACK, f"a.{suffix}")
    assert_follows()
    assert column(read_rows("t.csv"), "time")[:4] == pytest.approx([0, 0.04, 0.12, 0.16])
    assert "12 frames" in cli(f"segment a.{suffix}").err
    with pytest.raises(segtrack.DataError, match="a clip"):
        segtrack.segment(f"a.{suffix}")


def test_a_truncated_animation_names_its_frame(cli):
    first, *rest = map(Image.fromarray, FRAMES)
    first.save("a.png", save_all=True, append_images=rest)
    Path("a.png").write_bytes(Path("a.png").read_bytes()[:20_000])
    message = cli(TRACK, "a.png", status=1).err
    assert f"at frame {len(read_rows('t.partial.csv'))} " in message


def test_jpegs_one_after_another_are_a_clip(cli):
    Path("c.mjpeg").write_bytes(b"".join(cv2.imencode(".jpg", frame)[1] for frame in FRAMES))
    cli(TRACK, "c.mjpeg")
    assert_follows()


@pytest.mark.parametrize("chunks", [(5, 6, 1), (6, 6), (1,) * 12])
@pytest.mark.parametrize("options", [{}, {"compression": "zlib"}, {"metadata": None}])
def test_a_stack_that_was_appended_in_chunks_is_whole(chunks, options):
    for part in np.split(FRAMES, np.cumsum(chunks)[:-1]):
        tifffile.imwrite("s.tif", part.squeeze(), append=True, photometric="minisblack", **options)
    assert np.array_equal(images_of("s.tif")[0], FRAMES)


def test_pages_keep_their_order_whatever_their_compression():
    for index, frame in enumerate(FRAMES):
        compression = "zlib" if index % 2 else None
        tifffile.imwrite("s.tif", frame, append=True, metadata=None, compression=compression)
    assert np.array_equal(images_of("s.tif")[0], FRAMES)


def write_positions(kind):
    pictures = [halves(9, 90), halves(9, 90).T.copy()[:40, :40].repeat(2, 1)[:, :60]]
    if kind == "zarr":
        group = zarr.create_group("p.zarr")
        for number, picture in enumerate(pictures):
            group.create_array(str(number), data=picture)
        return "p.zarr", pictures
    if kind == "an axis":
        tifffile.imwrite("p.tif", np.stack(pictures), metadata={"axes": "RYX"})
        return "p.tif", pictures
    if kind == "two sizes":
        pictures[1] = pictures[0][::2, ::2]
    with tifffile.TiffWriter("p.tif", ome=kind == "ome") as file:
        for picture in pictures:
            file.write(picture, metadata={} if kind == "ome" else None)
    return "p.tif", pictures


@pytest.mark.parametrize("kind", ["ome", "an axis", "two sizes", "zarr"])
def test_each_series_is_an_input_of_its_own(cli, kind):
    source, pictures = write_positions(kind)
    assert "2 of 2 inputs" in cli("segment", source).err
    for number, picture in enumerate(pictures, 1):
        assert np.array_equal(tifffile.imread(f"p_{number}_labels.tif"), 1 + (picture > 9))
        assert np.array_equal(segtrack.segment(source, series=number).labels, 1 + (picture > 9))
    assert len(images_of(source)) == 2
    assert "{stem}" in cli("segment --labels l.tif", source, status=2).err
    cli("segment --labels l.tif --series 2", source)
    assert "from 1 to 2" in cli("segment --series 3", source, status=1).err
    with pytest.raises(segtrack.UsageError, match="2 series"):
        segtrack.segment(source)


def write_micromanager(path, planes, planned):
    """`planes` maps (channel, slice, frame, position) to a picture, in Micro-Manager's layout."""
    summary = {"MicroManagerVersion": "2.0", "Interval_ms": 2500, "PixelSize_um": 0.5, **planned}
    text = json.dumps(summary).encode().ljust(256)
    content, index = bytearray(40) + text, []
    for number, (place, plane) in enumerate(planes.items(), 1):
        start, (height, width) = len(content), plane.shape
        tags = {256: width, 257: height, 258: 8, 259: 1, 262: 1, 273: start + 162, 274: 1, 277: 1}
        tags |= {278: height, 279: plane.size, 284: 1, 296: 1}
        content += struct.pack("<H", 13)
        content += b"".join(struct.pack("<HHII", code, 4, 1, value) for code, value in tags.items())
        content += struct.pack("<HHI4s", 51123, 2, 3, b"{}")
        content += struct.pack("<I", (start + 162 + plane.size) * (number < len(planes)))
        content += plane.tobytes()
        index.append(struct.pack("<5I", *place, start))
    header = (b"II*\0", 40 + len(text), 54773648, len(content), 0, 0, 0, 0, 2355492, len(text))
    content[:40] = struct.pack("<4s9I", *header)
    Path(path).write_bytes(content + struct.pack("<II", 3453623, len(index)) + b"".join(index))


@pytest.mark.parametrize("planned", [12, 50])
def test_micromanagers_positions_are_not_a_volume(cli, planned):
    planes = {(0, 0, t, p): FRAMES[t] // (1 + p) for t in range(12) for p in range(2)}
    write_micromanager("m_MMStack.tif", planes, {"Frames": planned, "Positions": 2})
    cli("track m_MMStack.tif --box 12,24,16,16")
    for number in (1, 2):
        rows = read_rows(f"m_MMStack_{number}_tracks.csv")
        assert (len(rows), rows[1]["time"], rows[1]["unit"]) == (12, "2.5", "µm")
    assert np.array_equal(images_of("m_MMStack.tif", series=2), FRAMES // 2)


def test_a_recording_that_was_stopped_within_a_frame_gives_its_whole_ones(cli):
    planes = {(c, 0, t, 0): FRAMES[t] for t in range(12) for c in range(2)}
    del planes[1, 0, 11, 0]
    write_micromanager("m_MMStack.tif", planes, {"Frames": 50, "Channels": 2})
    assert "only 22 of its" in cli(TRACK, "m_MMStack.tif").err
    assert_follows(11)


def test_both_of_two_bands_show_in_an_overlay():
    (frame,) = segtrack.run(halves((200, 0), (0, 200)), stages.Draw())
    assert frame.image[0, [0, -1]].tolist() == [[200, 0, 200], [0, 200, 0]]


def write_ome_set(axis, companion=False):
    """A file for each of three planes."""
    names = [f"set/{axis}{number}.ome.tif" for number in range(3)]
    data = "".join(
        f'<TiffData First{axis}="{n}" IFD="0" PlaneCount="1">'
        f'<UUID FileName="{Path(name).name}">urn:uuid:{n}</UUID></TiffData>'
        for n, name in enumerate(names)
    )
    sizes = " ".join(f'Size{name}="{3 if name == axis else 1}"' for name in "CZT")
    image = (
        f'<Image ID="Image:0"><Pixels ID="Pixels:0" DimensionOrder="XYCZT" Type="uint8" {sizes} '
        f'SizeX="96" SizeY="64" PhysicalSizeX="2" PhysicalSizeZ="2">{data}</Pixels></Image>'
    )
    root = '<?xml version="1.0"?><OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06"'
    Path("set").mkdir()
    if companion:
        Path("set/all.companion.ome").write_text(f'{root} UUID="urn:uuid:all">{image}</OME>')
        image = '<BinaryOnly MetadataFile="all.companion.ome" UUID="urn:uuid:all"/>'
    for number, name in enumerate(names):
        text = f'{root} UUID="urn:uuid:{number}">{image}</OME>'
        tifffile.imwrite(name, FRAMES[number], description=text, metadata=None)
    return [Path(name) for name in names]


@pytest.mark.parametrize("companion", [False, True])
def test_ome_in_several_files_is_one_source(cli, companion):
    first, second, third = write_ome_set("Z", companion)
    assert np.array_equal(images_of(second)[0], FRAMES[:3])
    cli("segment set --labels {stem}.npy")
    assert [np.load(path).shape for path in Path().glob("*.npy")] == [(3, 64, 96)]
    assert "never replaced" in cli("segment -f", first, "--labels", third, status=2).err
    second.unlink()
    assert "Z=1 is missing" in cli("segment", first, status=1).err
    third.unlink()
    assert np.array_equal(images_of(first)[0], FRAMES[0])
    Path("set/all.companion.ome").unlink(missing_ok=True)
    assert np.array_equal(images_of(first)[0], FRAMES[0])


def test_a_folder_that_is_one_ome_clip(cli):
    write_ome_set("T")
    cli(TRACK, "set")
    assert_follows(3)


def test_previews_and_pyramids_are_not_series():
    with tifffile.TiffWriter("p.tif") as file:
        file.write(FRAMES[0], metadata=None)
        file.write(FRAMES[0, ::2, ::2], metadata=None, subfiletype=1)
        file.write(FRAMES[0, :7, :9], metadata=None, subfiletype=1)
    assert np.array_equal(images_of("p.tif"), FRAMES[:1])


def test_an_untagged_tiff_follows_the_rule_for_arrays(cli):
    two = np.dstack([halves(9, 90), halves(50, 5)])
    tifffile.imwrite("yxc.tif", two)
    assert segtrack.segment("yxc.tif").table()["mean_1"].tolist() == [50, 5]
    tifffile.imwrite("many.tif", two.repeat(4, axis=2))
    assert "ambiguous" in cli("segment many.tif", status=2).err
    assert segtrack.segment("many.tif", channel_axis=-1).labels.shape == (40, 60)

    zcyx = np.stack([FRAMES, 255 - FRAMES], axis=1)
    tifffile.imwrite("zcyx.tif", zcyx, photometric="minisblack")
    assert "--channel-axis" in cli("segment zcyx.tif", status=2).err
    cli("segment zcyx.tif --channel-axis 1 --bands 2 --labels l.tif --table t.csv --render r.npy")
    assert tifffile.imread("l.tif").shape == FRAMES.shape
    assert column(read_rows("t.csv"), "mean_0") == pytest.approx([225.5, 45.5], abs=0.2)
    assert np.load("r.npy").shape == (12, 1, 64, 96)


def test_volumes_over_time_are_segmented_and_not_tracked(cli):
    volumes = FRAMES[:3, None].repeat(5, axis=1)
    tifffile.imwrite("s.tif", volumes, imagej=True, metadata={"axes": "TZYX"})
    cli("segment s.tif --labels l.tif --overlay o.mp4 --render r.mp4")
    with tifffile.TiffFile("l.tif") as file:
        assert file.series[0].axes == "TZYX"
        assert np.array_equal(file.asarray(), 1 + (volumes > 99))
    assert images_of("r.mp4")[0].shape == (64, 96, 3)
    assert "each frame is a volume" in cli(TRACK, "s.tif", status=1).err


def write_folder(pattern, planes=None):
    Path("f").mkdir()
    for index, frame in enumerate(FRAMES):
        for number, plane in enumerate(planes or [frame * 0, frame]):
            name = pattern.format(t=index, n=number, word=["dapi", "gfp"][number])
            cv2.imwrite(f"f/{name}.png", plane)


@pytest.mark.parametrize(
    "kind",
    [
        "imagej",
        "t{t:02}_c{n}",
        "img_channel{n:03}_position000_time{t}",
        "S2_2020{t:02}01_B0{n}",
        "array",
    ],
)
def test_bands_and_step_choose_from_any_clip(cli, kind):
    channels = np.stack([FRAMES * 0, FRAMES], axis=1)
    if kind == "array":
        targets = segtrack.track(np.moveaxis(channels, 1, -1), BOX, bands=[2], step=2)
        assert [t.box[0] for t in targets] == pytest.approx(12 + 4 * np.arange(6), abs=1)
        return
    if kind == "imagej":
        tifffile.imwrite("f", channels, imagej=True, metadata={"axes": "TCYX"})
    else:
        write_folder(kind)
    cli(f"{TRACK} f --bands 2 --step 2")
    assert_follows(step=2)
    assert "1 to 2" in cli(f"{TRACK} f -f --bands 3", status=1).err


@pytest.mark.parametrize(
    "pattern",
    [
        "{word}_{t:02}",
        "a_w{n}{word}_t{t}",
        "t{t}_z{n}",
        "pos{n}_t{t}",
        "img_{t:02}_{n}",
        "cam{n}_{t:03}",
    ],
)
def test_a_folder_of_two_series_is_refused_by_their_names(cli, pattern):
    write_folder(pattern)
    message = cli(TRACK, "f", status=1).err
    for number, word in enumerate(["dapi", "gfp"]):
        assert pattern.format(t=0, n=number, word=word) in message


@pytest.mark.parametrize(
    "name",
    [
        lambda n: f"2026-03-0{1 + n // 6}_{n % 6 // 2}h{n % 2 * 30:02}",
        lambda n: f"ndvi_{2020 + n // 4}_Q{1 + n % 4}",
        lambda n: f"day{n // 6}_{n % 6}",
        lambda n: f"frame_{n / 4}s",
        lambda n: f"take_1.{n}",
    ],
)
def test_names_that_tell_the_time_are_one_clip_in_order(cli, name):
    Path("f").mkdir()
    for index, frame in enumerate(FRAMES):
        cv2.imwrite(f"f/{name(index)}.png", frame)
    cli(TRACK, "f")
    assert_follows()


def test_a_frame_that_does_not_fit_its_folder_is_named(cli):
    write_folder("t{t:02}", [FRAMES[0]])
    cv2.imwrite("f/t05.png", FRAMES[0, :50])
    assert (
        "t05.png: this frame is 96 x 50 pixels of uint8, but t00.png"
        in cli(TRACK, "f", status=1).err
    )
    cv2.imwrite("f/t05.png", FRAMES[0] * np.uint16(257))
    assert "t05.png: this frame is 96 x 64 pixels of uint16" in cli(TRACK, "f", status=1).err
    tifffile.imwrite("f/t05.png", FRAMES)
    assert "t05.png: a frame is one image" in cli(TRACK, "f", status=1).err


@pytest.mark.parametrize(
    ("name", "driver"),
    [
        ("s.vrt", "VRT"),
        ("s.img", "HFA"),
        ("s.dat", "ENVI"),
        ("s.bil", "EHdr"),
        ("s.nc", "netCDF"),
        ("s.asc", "AAIGrid"),
        ("s.j2k", "JP2OpenJPEG"),
        ("s.zarr", "Zarr"),
        ("s.gpkg", "GPKG"),
        ("s.sdat", "SAGA"),
        ("s.ers", "ERS"),
        ("s.rst", "RST"),
        ("s.grd", "GSBG"),
    ],
)
def test_gdals_formats_are_read_with_their_place(cli, name, driver):
    place = write_raster("s.tif", halves((900,), (9000,), np.int16))
    rasterio.shutil.copy("s.tif", name, driver)
    cli("segment --labels l.tif", name)
    with rasterio.open("l.tif") as file:
        assert np.array_equal(file.read(1), halves(1, 2))
        assert file.transform.almost_equals(place["transform"])


def test_netcdfs_time_axis_makes_a_clip(cli):
    write_raster("s.tif", np.moveaxis(FRAMES, 0, -1).astype(np.int16))
    with rasterio.open("s.tif", "r+") as file:
        hours = ",".join(str(6 * step) for step in range(12))
        tags = {"EXTRA": "{time}", "time_DEF": "{12,6}", "time_VALUES": f"{{{hours}}}"}
        file.update_tags(**{f"NETCDF_DIM_{key}": value for key, value in tags.items()})
        file.update_tags(**{"time#units": "hours since 2020-01-01"})
    rasterio.shutil.copy("s.tif", "s.nc", "netCDF")
    cli(TRACK, "s.nc")
    assert_follows()
    row = read_rows("t.csv")[10]
    assert (float(row["time"]), row["unit"]) == (60 * 3600, "m")
    assert float(row["path_length"]) == pytest.approx(600, rel=0.05)


def test_the_content_picks_the_reader():
    Image.fromarray(FRAMES[0]).save("really_webp.jpg", "WEBP", lossless=True)
    tifffile.imwrite("really_tiff.mp4", FRAMES[0])
    assert np.array_equal(images_of("really_webp.jpg")[0][..., 0], FRAMES[0])
    assert np.array_equal(images_of("really_tiff.mp4")[0], FRAMES[0])


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("x.dcm", bytes(128) + b"DICM" + cv2.imencode(".jpg", FRAMES[0])[1].tobytes() * 3, "DICOM"),
        ("x.nii", bytes(344) + b"n+1\0" + bytes(99), "NIfTI"),
        ("x.nrrd", b"NRRD0004\ntype: uint8\n", "NRRD"),
        ("x.czi", b"ZISRAWFILE" + bytes(99), "CZI"),
        ("x.h5", b"\x89HDF\r\n\x1a\n" + bytes(99), "HDF5"),
        ("x.nii.gz", gzip.compress(bytes(344) + b"n+1\0"), "NIfTI"),
        ("x.ras", cv2.imencode(".ras", FRAMES[0])[1].tobytes(), "Sun Raster"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_format_that_is_not_read_is_named_with_a_way_out(cli, name, content, words):
    Path(name).write_bytes(content)
    message = cli("segment", name, status=1).err
    assert words in message
    assert "convert it" in message


STATISTICS = '<PAMDataset><Metadata><MDI key="STATISTICS_MEAN">9</MDI></Metadata></PAMDataset>'


def test_a_side_file_only_adds():
    tifffile.imwrite("s.tif", FRAMES)
    Path("s.tif.aux.xml").write_text(STATISTICS)
    assert np.array_equal(images_of("s.tif")[0], FRAMES)
    Path("s.tfw").write_text("2\n0\n0\n-2\n101\n499\n")
    list(segtrack.run("s.tif", stages.Segment(), stages.WriteLabels("l.tif")))
    assert tifffile.imread("l.tif").shape == FRAMES.shape
    with rasterio.open("l.tif") as file:
        assert tuple(file.bounds) == (100, 372, 292, 500)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_turned_photo_stays_upright_and_in_its_place(orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(FRAMES[0]).save("p.jpg", exif=exif, quality=95)
    upright = images_of("p.jpg")[0]
    Path("p.jpg.aux.xml").write_text(STATISTICS)
    assert np.array_equal(images_of("p.jpg")[0], upright)
    Path("p.jgw").write_text("2\n0\n0\n-2\n101\n499\n")  # it places the pixels as they are stored
    table = segtrack.segment("p.jpg", regions=2).table()
    assert (table["centroid_x"][1], table["centroid_y"][1]) == pytest.approx((140, 436), abs=0.3)


@pytest.mark.parametrize("options", [{}, {"compression": "zlib"}, {"imagej": True}])
def test_a_stack_is_opened_once_and_each_frame_reads_only_itself(monkeypatch, options):
    tifffile.imwrite("s.tif", FRAMES, metadata={"axes": "TYX"}, **options)
    source = open_file(Path("s.tif"))[0]
    copy = pickle.loads(pickle.dumps(source))
    assert np.array_equal(copy.picture().image, FRAMES[0])
    monkeypatch.setattr(tifffile, "TiffFile", None)
    assert np.array_equal([load().image for _, load in source.frames()], FRAMES)


def test_a_users_stage_may_change_the_image_and_keeps_what_is_still_true():
    tifffile.imwrite(
        "s.tif",
        halves((9, 9, 9), (90, 9, 9)),
        imagej=True,
        resolution=(2, 2),
        metadata={"unit": "um"},
    )
    for change, area, unit in ((np.s_[..., 0], 300, "µm"), (np.s_[::2, ::2], 300, "px")):

        def own(frames, change=change):
            return (frame.replace(image=frame.image[change]) for frame in frames)

        (frame,) = segtrack.run("s.tif", own, stages.Segment())
        assert (frame.segmentation.table()["area"][0], frame.segmentation.unit) == (area, unit)


@pytest.mark.parametrize(("count", "band"), [(2, 0), (2, 1), (4, 3), (7, 5)])
def test_a_target_is_followed_in_whichever_band_it_is(cli, count, band):
    """The other bands are brighter, and hold only noise."""
    channels = np.random.default_rng(0).normal(9000, 300, (12, count, 64, 96)).astype(np.uint16)
    channels[:, band] = FRAMES
    tifffile.imwrite("s.tif", channels, imagej=True, metadata={"axes": "TCYX"})
    cli(TRACK, "s.tif")
    assert_follows()


def test_bands_are_chosen_from_a_video():
    write_video("c.mp4", [halves((200, 40, 40), (40, 60, 200))])
    assert np.array_equal(images_of("c.mp4", bands=[3, 1])[0], images_of("c.mp4")[0][..., [2, 0]])


def test_each_photo_of_a_heic_burst_is_a_series():
    burst = pillow_heif.from_pillow(Image.fromarray(FRAMES[0]))
    burst.add_from_pillow(Image.fromarray(FRAMES[11]))
    burst.save("b.heic", quality=-1)
    assert np.abs(np.array(images_of("b.heic"), int) - FRAMES[[0, 11]]).max() <= 1


def test_a_virtual_rasters_part_is_still_an_input_and_never_replaced(cli):
    write_raster("s.tif", halves((9,), (90,)))
    rasterio.shutil.copy("s.tif", "v.vrt", "VRT")
    assert "2 of 2" in cli("segment v.vrt s.tif").err
    assert "never replaced" in cli("segment v.vrt --labels s.tif -f", status=2).err


def test_a_channel_axis_is_counted_as_the_file_has_it(cli):
    tifffile.imwrite("one.tif", FRAMES[:, None])
    for axis in ("auto", 1):
        assert segtrack.segment("one.tif", channel_axis=axis).labels.shape == FRAMES.shape
    cli(TRACK, "one.tif")
    assert_follows()
    tifffile.imwrite("c.tif", FRAMES[:2], imagej=True, metadata={"axes": "CYX"})
    assert segtrack.segment("c.tif", channel_axis=0).labels.shape == (64, 96)


@pytest.mark.parametrize("options", [{"imagej": True}, {"photometric": "rgb", "planarconfig": 2}])
def test_pages_that_were_tagged_as_channels_can_be_a_volume(options):
    tifffile.imwrite("s.tif", FRAMES[:4], **options)
    assert np.array_equal(
        segtrack.segment("s.tif", channel_axis=None).labels, 1 + (FRAMES[:4] > 99)
    )


def test_options_that_would_do_nothing_or_the_wrong_thing_are_refused(cli):
    tifffile.imwrite("c.tif", FRAMES, imagej=True)
    assert "one frame of 12 channels" in cli(TRACK, "c.tif", status=1).err
    tifffile.imwrite("z.tif", FRAMES)
    assert "one volume" in cli("segment z.tif --step 2", status=2).err
    np.save("cyx.npy", FRAMES)
    assert "--channel-axis" in cli("segment cyx.npy --bands 1,2", status=2).err


def test_lower_case_axes_and_a_stray_page_leave_a_clip_whole(cli):
    tifffile.imwrite("lower.tif", FRAMES, metadata={"axes": "tyx"})
    assert len(images_of("lower.tif")) == 12
    for frame in [*FRAMES, FRAMES[0, :9, :9]]:
        tifffile.imwrite("s.tif", frame, append=True)
    assert [image.shape for image in images_of("s.tif")] == [FRAMES.shape, (9, 9)]


@pytest.mark.parametrize("version", [2, 3])
def test_xarrays_zarr_has_its_nodata_scale_times_and_place(cli, version):
    def add(name, data, axes, fill=None, **attributes):
        if version == 2:
            attributes["_ARRAY_DIMENSIONS"] = axes
        elif fill:
            attributes["_FillValue"] = fill
        names = {"dimension_names": axes} if version == 3 else {}
        group.create_array(name, data=data, attributes=attributes, fill_value=fill, **names)

    group, heat = zarr.create_group("x.zarr", zarr_format=version), halves(100, 300, np.int16)
    heat[:10] = -9999
    add(
        "sst",
        np.stack([heat * 2 + 9999 * (heat < 0), heat]),
        ["time", "lat", "lon"],
        -9999,
        scale_factor=0.01,
    )
    add("time", np.array([3, 1]), ["time"], units="days since 2020-01-01")
    add("lat", 0.195 - np.arange(40) / 100, ["lat"], units="degrees_north")
    add("lon", 10.005 + np.arange(60) / 100, ["lon"], units="degrees_east")
    cli("segment x.zarr --table t.csv")
    rows = read_rows("t.csv")
    assert column(rows, "mean_0").tolist() == pytest.approx([1, 3, 2, 6])
    assert column(rows, "time").tolist() == [0, 0, 172_800, 172_800]
    assert column(rows, "centroid_x")[0] == pytest.approx(10.15)
    assert column(rows, "area") == pytest.approx(900 * 1113.2 * 1105.7, rel=1e-3)


@pytest.mark.parametrize("axes", [("lat", "lon"), ("lon", "lat")])
def test_netcdf_on_latitudes_needs_no_crs(cli, axes):
    with netcdf_file("s.nc", "w") as file:
        for name, size in zip(axes, (40, 60), strict=True):
            file.createDimension(name, size)
            coordinate = file.createVariable(name, "d", [name])
            coordinate[:] = np.arange(size) / 100
            coordinate.units = "degrees_north" if name == "lat" else "degrees_east"
        file.createVariable("heat", "h", axes)[:] = halves(9, 90)
    if axes[0] == "lon":
        assert "transpose" in cli("segment s.nc", status=1).err
    else:
        assert segtrack.segment("s.nc").table()["area"] == pytest.approx(
            1200 * 1113 * 1106, rel=1e-3
        )


@pytest.mark.parametrize("name", ["g.pgm", "c.ppm", "inverted.tif", "g.mkv"])
def test_measured_values_stay_as_they_are(name):
    values = halves(*[(100,) * 3, (3000,) * 3] if name == "c.ppm" else (100, 3000), np.uint16)
    if name == "inverted.tif":
        tifffile.imwrite(name, values, imagej=True, photometric="miniswhite")
    elif name == "g.mkv":
        with av.open(name, "w") as container:
            stream = container.add_stream("ffv1", 25, width=60, height=40, pix_fmt="gray12le")
            frame = av.VideoFrame.from_ndarray(values, "gray12le")
            container.mux(stream.encode(frame) + stream.encode())
    else:
        Path(name).write_bytes(
            b"P%d 60 40 4095\n" % (3 + values.ndim) + values.astype(">u2").tobytes()
        )
    assert np.array_equal(images_of(name)[0], values)


def test_a_plain_colour_stack_is_a_volume_or_a_clip(cli):
    tifffile.imwrite("s.tif", FRAMES[..., None].repeat(3, axis=3))
    assert segtrack.segment("s.tif").labels.shape == FRAMES.shape
    cli(TRACK, "s.tif")
    assert_follows()
