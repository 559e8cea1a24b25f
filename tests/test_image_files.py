"""Images as people save them, and the files that `segtrack segment` writes."""

from pathlib import Path

import cv2
import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import Image, ImageOps
from scenes import agreement, column, halves, read_rows, rolling, write_video

import segtrack

FLAG = halves((200, 40, 40), (40, 60, 200), shape=(48, 64))
TWO = halves(1, 2, shape=(48, 64))


def save(path, image=FLAG, mode=None, **options):
    picture = Image.fromarray(image)
    (picture.convert(mode, dither=Image.Dither.NONE) if mode else picture).save(path, **options)


SAVERS = {
    "cmyk.jpg": lambda path: save(path, mode="CMYK", quality=95),
    "progressive.JPEG": lambda path: save(path, progressive=True, quality=95, subsampling=0),
    "palette.png": lambda path: save(path, mode="P"),
    "one_bit.png": lambda path: save(path, halves(0, 255, shape=(48, 64)), "1"),
    "deep.png": lambda path: cv2.imwrite(
        path, halves((1000,) * 3, (1020,) * 3, np.uint16, (48, 64))
    ),
    "deep_grey.png": lambda path: cv2.imwrite(path, halves(1000, 1020, np.uint16, (48, 64))),
    "flag.webp": lambda path: save(path, lossless=True),
    "flag.bmp": save,
    "flag.gif": save,
    "flag.heic": lambda path: pillow_heif.from_pillow(Image.fromarray(FLAG)).save(
        path, quality=-1, chroma=444
    ),
    "really_png.jpg": lambda path: save(path, format="PNG"),
    "lzw.tif": lambda path: tifffile.imwrite(path, FLAG, compression="lzw"),
    "cmyk.tif": lambda path: save(path, mode="CMYK"),
    "palette.tif": lambda path: save(path, mode="P"),
    "planar.tif": lambda path: tifffile.imwrite(
        path, np.moveaxis(FLAG, 2, 0), photometric="minisblack", planarconfig="separate"
    ),
    "channels.tif": lambda path: tifffile.imwrite(
        path, np.moveaxis(FLAG, 2, 0), imagej=True, metadata={"axes": "CYX"}
    ),
    "flag.npy": lambda path: np.save(path, FLAG),
}


@pytest.mark.parametrize("name", SAVERS)
def test_every_format_gives_the_two_halves(name, cli):
    SAVERS[name](name)
    cli("segment", name)
    assert agreement(tifffile.imread(f"{Path(name).stem}_labels.tif"), TWO) > 0.98
    assert cv2.imread(f"{Path(name).stem}_overlay.png").shape == FLAG.shape


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("name", ["alpha.png", "deep.png", "photo.jpg", "scan.tif"])
def test_labels_match_the_picture_as_shown(name, orientation):
    image = np.full((48, 64, 4), 255, np.uint8)
    image[:16, :32, :3], image[40:, 48:, 3] = 0, 0
    exif = Image.Exif()
    exif[0x0112] = orientation
    picture = Image.fromarray(image)
    picture.info["exif"] = exif.tobytes()
    shown = np.asarray(ImageOps.exif_transpose(picture))
    if name == "deep.png":
        metadata = [np.frombuffer(exif.tobytes()[6:], np.uint8)]
        cv2.imwriteWithMetadata(
            name, image.astype(np.uint16) * 257, [cv2.IMAGE_METADATA_EXIF], metadata
        )
    elif name == "scan.tif":
        tifffile.imwrite(name, image, extratags=[(274, "H", 1, orientation)])
    else:
        save(name, image[..., : 3 if name == "photo.jpg" else 4], exif=exif)
    result = segtrack.segment(name)
    has_alpha = name != "photo.jpg"
    assert np.array_equal(result.labels == 0, has_alpha & (shown[..., 3] == 0))
    assert (
        agreement(result.labels, shown[..., 0] // 255 + has_alpha * 2 * (shown[..., 3] == 0)) == 1
    )


@pytest.mark.parametrize(
    "options",
    [
        {
            "imagej": True,
            "resolution": (2.5, 2.5),
            "metadata": {"axes": "ZYX", "spacing": 1.4, "unit": "um"},
        },
        {
            "ome": True,
            "metadata": {
                "axes": "ZYX",
                "PhysicalSizeX": 0.4,
                "PhysicalSizeY": 0.4,
                "PhysicalSizeZ": 1.4,
            },
        },
    ],
)
def test_a_stack_is_a_volume_with_its_own_spacing(cli, options):
    volume = np.zeros((8, 20, 24), np.uint16)
    volume[2:6, 5:15, 5:15] = 900
    tifffile.imwrite("stack.tif", volume, **options)
    cli("segment stack.tif --labels l.tif --table t.csv --overlay o.png --render r.tif")
    assert np.array_equal(tifffile.imread("l.tif"), 1 + (volume > 0))
    assert np.array_equal(tifffile.imread("r.tif"), volume)
    assert column(read_rows("t.csv"), "area")[1] == pytest.approx(400 * 1.4 * 0.4**2)


def test_pages_appended_one_by_one_are_one_volume():
    for value in (0, 0, 0, 200, 200, 200):
        tifffile.imwrite("pages.tif", np.full((10, 12), value, np.uint8), append=True)
    assert segtrack.segment("pages.tif").labels[:, 0, 0].tolist() == [1, 1, 1, 2, 2, 2]


def test_many_labels_survive_tiff_and_are_refused_as_png(cli):
    np.save("board.npy", np.indices((300, 300)).sum(0) % 2)
    line = "segment board.npy --min-size 1 --merge 0 --labels"
    cli(line, "l.tif")
    assert tifffile.imread("l.tif").max() == 90_000
    assert ".tif" in cli(line, "l.png", "--overlay", "o.png", status=1).err
    assert sorted(path.name for path in Path().iterdir()) == ["board.npy", "l.tif"]


def test_non_ascii_paths_in_and_out(cli):
    Path("Ö").mkdir()
    save("Ö/图片 1.PNG")
    cli("segment", "Ö/图片 1.PNG", "--labels", "é/{stem}.png", "--render", "é/{stem} r.png")
    assert np.array_equal(Image.open("é/图片 1.png"), TWO)
    assert np.array_equal(Image.open("é/图片 1 r.png"), FLAG)


def test_a_batch_goes_on_past_a_bad_file_and_skips_its_own_outputs(cli):
    save("a.png")
    save("c.v2.png")
    Path("b.png").write_text("not a picture")
    Path("notes.txt").write_text("neither")
    for _ in range(2):
        outcome = cli("segment . -f", status=1)
        assert "b.png" in outcome.err
        assert "2 of 3 inputs" in outcome.err
    assert sorted(path.name for path in Path().glob("*.tif")) == ["a_labels.tif", "c.v2_labels.tif"]


@pytest.mark.parametrize(("name", "read"), [("l.tif", tifffile.imread), ("l.npy", np.load)])
def test_a_video_gets_labels_for_every_frame(cli, name, read):
    write_video("clip.mp4", rolling(4, 20))
    cli("segment clip.mp4 --render r.mp4 --table t.csv --labels", name)
    labels = read(name)
    assert labels.shape == (4, 160, 240)
    assert all(
        300 < np.sum(frame == frame[76, 36 + 20 * n]) < 520 for n, frame in enumerate(labels)
    )
    assert len(list(segtrack.run("r.mp4"))) == 4
    assert set(column(read_rows("t.csv"), "frame")) == {0, 1, 2, 3}
