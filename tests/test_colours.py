"""Colour models, profiles, HDR and transparency: the picture is read as a viewer shows it."""

import struct
import zlib
from pathlib import Path

import av
import cv2
import imagecodecs
import numpy as np
import pytest
import rasterio
import tifffile
from PIL import Image
from scenes import halves, images_of, write_raster, write_video
from skimage import color

import segtrack

ADOBE_FROM_XYZ = [[2.0414, -0.5649, -0.3447], [-0.9693, 1.876, 0.0416], [0.0134, -0.1184, 1.0154]]
BT2020_FROM_XYZ = [[1.7167, -0.3557, -0.2534], [-0.6667, 1.6165, 0.0158], [0.0176, -0.0428, 0.9421]]
ADOBE = imagecodecs.cms_profile("adobergb")


def light_in(primaries, photo):
    return (color.rgb2xyz(photo) @ np.transpose(primaries)).clip(0)


def distance(image, photo):
    top = np.iinfo(image.dtype).max if image.dtype.kind == "u" else 1
    return np.abs(image / top * 255 - photo).mean()


def saturation(image):
    return cv2.cvtColor(np.asarray(image), cv2.COLOR_RGB2HSV)[..., 1].mean()


def lab(photo, bits):
    values = color.rgb2lab(photo) * [(2**bits - 1) / 100, 2 ** (bits - 8), 2 ** (bits - 8)]
    return np.rint(values).astype(int).astype(f"u{bits // 8}")


def inks(photo, dtype):
    light = photo.max(2, keepdims=True).clip(1)
    shares = np.dstack([1 - photo / light, 1 - light / 255])
    return np.rint(shares * np.iinfo(dtype).max).astype(dtype)


MODELS = {
    "lab": lambda photo: (lab(photo, 8), "cielab"),
    "lab, 16 bits": lambda photo: (lab(photo, 16), "cielab"),
    "icclab": lambda photo: (lab(photo, 8) ^ np.uint8([0, 128, 128]), "icclab"),
    "ycbcr": lambda photo: (np.asarray(Image.fromarray(photo).convert("YCbCr")), "ycbcr"),
    "cmyk": lambda photo: (inks(photo, np.uint8), "separated"),
    "cmyk, 16 bits": lambda photo: (inks(photo, np.uint16), "separated"),
}


@pytest.mark.parametrize("is_planar", [False, True])
@pytest.mark.parametrize("model", MODELS)
def test_a_tiffs_colour_model_becomes_rgb(photo, model, is_planar):
    samples, photometric = MODELS[model](photo)
    samples = np.moveaxis(samples, -1, 0) if is_planar else samples
    layout = "separate" if is_planar else "contig"
    tifffile.imwrite("c.tif", samples, photometric=photometric, planarconfig=layout)
    assert distance(images_of("c.tif")[0], photo) < 2.5
    assert segtrack.segment("c.tif").layout.color == "rgb"


def test_a_palette_is_the_picture_with_or_without_a_place():
    indices, colours = halves((3,), (4,)), {3: (200, 40, 40, 255), 4: (40, 60, 200, 255)}
    write_raster("geo.tif", indices)
    with rasterio.open("geo.tif", "r+") as file:
        file.write_colormap(1, colours)
    table = np.zeros((3, 256), np.uint16)
    table[:, 3:5] = np.transpose([colours[3][:3], colours[4][:3]]) * 257
    tifffile.imwrite("plain.tif", indices[..., 0], colormap=table)
    for name in ("geo.tif", "plain.tif"):
        assert np.array_equal(images_of(name)[0], halves(colours[3][:3], colours[4][:3]))


@pytest.mark.parametrize(
    "name", ["a.jpg", "a.png", "a.webp", "a.avif", "a.tif", "deep.tif", "geo.tif"]
)
def test_a_colour_profile_is_applied(photo, name):
    stored = light_in(ADOBE_FROM_XYZ, photo).clip(max=1) ** (256 / 563)
    if name == "deep.tif":
        tifffile.imwrite(name, np.rint(stored * 65535).astype(np.uint16), iccprofile=ADOBE)
    elif name == "geo.tif":
        scale = [(33550, "d", 3, (2, 2, 0)), (33922, "d", 6, (0, 0, 0, 100, 500, 0))]
        tifffile.imwrite(name, np.uint8(stored * 255 + 0.5), iccprofile=ADOBE, extratags=scale)
    else:
        quality = {} if name == "a.tif" else {"quality": 100, "lossless": True}
        Image.fromarray(np.uint8(stored * 255 + 0.5)).save(name, icc_profile=ADOBE, **quality)
    assert distance(stored, photo) > 7
    assert distance(images_of(name)[0], photo) < 2.5


@pytest.mark.parametrize(
    "profile", [imagecodecs.cms_profile("srgb"), b"junk" * 99], ids=["srgb", "junk"]
)
def test_an_srgb_or_useless_profile_changes_nothing(photo, profile):
    Image.fromarray(photo).save("p.png", icc_profile=profile)
    assert np.array_equal(images_of("p.png")[0], photo)


def encode_pq(light):
    power = (light * 203 / 10_000) ** 0.1593
    return ((0.8359 + 18.8516 * power) / (1 + 18.6875 * power)) ** 78.8438


def encode_hlg(light):
    light = light * 0.203
    scene = light * (light @ [0.2627, 0.678, 0.0593]).clip(1e-9)[..., None] ** (-1 / 6)
    high = 0.1788 * np.log((12 * scene - 0.2847).clip(1e-9)) + 0.5599
    return np.where(scene < 1 / 12, np.sqrt(3 * scene), high)


def write_tagged(path, signal, **tags):
    with av.open(path, "w") as container:
        stream = container.add_stream("ffv1", 25, width=signal.shape[1], height=signal.shape[0])
        stream.pix_fmt = "yuv444p10le"
        frame = av.VideoFrame.from_ndarray(np.uint16(signal * 65535), "rgb48le")
        frame = frame.reformat(format=stream.pix_fmt, dst_colorspace="BT2020")
        for name, value in tags.items():
            setattr(stream.codec_context, name, value)
            setattr(frame, name, value)
        container.mux([*stream.encode(frame), *stream.encode(frame), *stream.encode()])


@pytest.mark.parametrize(("curve", "encode"), [(16, encode_pq), (18, encode_hlg)])
def test_hdr_video_has_its_colours_back(photo, curve, encode):
    dull = np.uint8(photo[:199, :299] // 2 + 40)
    signal = encode(light_in(BT2020_FROM_XYZ, dull))
    write_tagged("hdr.mkv", signal, color_trc=curve, color_primaries=9, colorspace=9)
    (image, _) = images_of("hdr.mkv")
    assert image.shape == dull.shape
    assert saturation(np.uint8(signal * 255)) < 0.85 * saturation(dull)
    assert saturation(image) == pytest.approx(saturation(dull), rel=0.12)


def test_a_colour_matrix_that_is_not_read_is_named(cli, photo):
    write_tagged("odd.mkv", photo / 255, colorspace=8)
    assert "odd.mkv: its colours are stored as YCgCo" in cli("segment odd.mkv", status=1).err


@pytest.mark.parametrize("column", [20, 21])
def test_a_thin_line_keeps_its_colour_in_video(column):
    picture = np.full((40, 40, 3), 128, np.uint8)
    picture[:, column] = (255, 230, 0)
    list(segtrack.run([picture] * 2, segtrack.stages.WriteImage("v.mp4")))
    red, green, blue = images_of("v.mp4")[0][20, column].tolist()
    assert min(red, green) - blue > 80


def write_grey_png(path, values, bits, key):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    digits = (values[..., None].astype(int) >> np.arange(bits)[::-1]) & 1
    rows = np.pad(np.packbits(digits.reshape(len(values), -1), axis=1), ((0, 0), (1, 0)))
    chunks = [
        b"IHDR" + struct.pack(">IIB4x", *values.shape[::-1], bits),
        b"tRNS" + struct.pack(">H", key),
        b"IDAT" + zlib.compress(rows.tobytes()),
        b"IEND",
    ]
    Path(path).write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, chunks)))


HIDDEN = halves(True, False, bool)


@pytest.mark.parametrize("bits", [1, 2, 4, 8, 16])
def test_a_grey_pngs_transparent_value_hides(bits):
    write_grey_png("g.png", HIDDEN * (2**bits - 1), bits, 2**bits - 1)
    assert np.array_equal(segtrack.segment("g.png").labels == 0, HIDDEN)


@pytest.mark.parametrize(
    "name",
    ["p.png", "key.png", "grey.png", "p.gif", "clip.gif", "clip.webp", "clip.mov", "grey.tif"],
)
def test_transparency_hides_in_any_format(name):
    rgba = halves((9, 9, 9, 0), (200, 40, 40, 255))
    picture, other = Image.fromarray(rgba), Image.fromarray(rgba[..., [1, 0, 2, 3]])
    if name == "key.png":
        picture.convert("RGB").save(name, transparency=(9, 9, 9))
    elif name.startswith("grey"):
        picture.convert("LA").save(name)
    elif name == "clip.mov":
        with av.open(name, "w") as container:
            stream = container.add_stream("png", 25, width=60, height=40, pix_fmt="rgba")
            container.mux(stream.encode(av.VideoFrame.from_ndarray(rgba, "rgba")) + stream.encode())
    elif name.startswith("clip"):
        picture.save(name, save_all=True, append_images=[other], lossless=True)
    else:
        (picture if name == "p.gif" else picture.quantize()).save(name)
    for frame in segtrack.run(name, segtrack.stages.Segment()):
        assert np.array_equal(frame.segmentation.labels == 0, HIDDEN)


def test_ordinary_video_is_a_plain_array():
    write_video("c.mp4", [halves((9, 9, 9), (90, 9, 9))])
    assert type(images_of("c.mp4")[0]) is np.ndarray
