"""Synthetic pictures and clips whose truth is known."""

import csv
from fractions import Fraction
from pathlib import Path

import cv2
import numpy as np
from skimage.measure import label

RED, BLUE, GREEN = (220, 40, 40), (40, 60, 220), (40, 200, 60)


def discs(channels=(), contrast=80, noise=8, radius=5):
    truth = np.zeros((250, 500), np.int32)
    for number in range(200):
        cv2.circle(truth, (12 + number % 20 * 25, 12 + number // 20 * 25), radius, number + 1, -1)
    image = np.multiply.outer(70 + contrast * (truth > 0), [1, 0.8, 0.5] if channels else 1)
    return np.uint8(image + np.random.default_rng(0).normal(0, noise, image.shape)), truth


def halves(left, right, dtype=np.uint8, shape=(40, 60)):
    image = np.full((*shape, *np.shape(left)), left, dtype)
    image[:, shape[1] // 2 :] = right
    return image


def ground(shape=(160, 240), seed=0):
    texture = cv2.GaussianBlur(np.random.default_rng(seed).normal(0, 60, shape), (0, 0), 2)
    return np.uint8(np.dstack([110 + texture] * 3))


def frame_with(*balls, shape=(160, 240)):
    """Textured ground, and for each (x, y, radius, colour) a ball with a pale spot."""
    image = ground(shape)
    for x, y, radius, colour in balls:
        for shift, size, paint in ((0, 1, colour), (0.3, 0.3, (240, 230, 200))):
            centre = tuple(round((place - 0.5 + shift * radius) * 16) for place in (x, y))
            cv2.circle(image, centre, round(16 * size * radius), paint, -1, cv2.LINE_AA, 4)
    return image


def box_of(x, y, radius):
    return x - radius, y - radius, 2 * radius, 2 * radius


def disc(x, y, radius, shape=(160, 240)):
    rows, columns = np.indices(shape) + 0.5
    return np.hypot(columns - x, rows - y) < radius


def iou(mask, truth):
    return (mask & truth).sum() / (mask | truth).sum()


def rolling(count=20, step=2):
    """A red ball that starts in the box 28,68,24,24 and moves right."""
    return [frame_with((40 + step * index, 80, 12, RED)) for index in range(count)]


def write_video(path, frames, milliseconds=None, codec="libx264", rotation=0, **options):
    import av

    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream(
            codec, 25, {"crf": "12", "bf": "0"} if codec == "libx264" else {}
        )
        stream.height, stream.width = frames[0].shape[:2]
        stream.pix_fmt = "yuv444p" if stream.width % 2 else "yuv420p"
        stream.bit_rate = 0 if codec == "libx264" else 8_000_000
        if rotation:
            stream.set_display_rotation(rotation)
        if milliseconds:
            stream.codec_context.time_base = Fraction(1, 1000)
        for index, image in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(image), format="rgb24")
            frame.pts, frame.time_base = (
                (milliseconds[index], Fraction(1, 1000))
                if milliseconds
                else (index, Fraction(1, 25))
            )
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def write_raster(path, data, **profile):
    import rasterio

    place = {"crs": "EPSG:32618", "transform": rasterio.Affine(30, 0, 500_000, 0, -30, 4_000_000)}
    height, width, count = data.shape
    with rasterio.open(
        path, "w", "GTiff", width, height, count, dtype=data.dtype, **place | profile
    ) as file:
        file.write(np.moveaxis(data, -1, 0))
    return place


def read_rows(path):
    with Path(path).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def column(rows, name):
    return np.array([float(row[name] or "nan") for row in rows])


def agreement(labels, other):
    """The adjusted Rand index."""
    from sklearn.metrics import adjusted_rand_score

    return adjusted_rand_score(np.ravel(labels), np.ravel(other))


def assert_valid_labels(labels, mask=True):
    assert labels.dtype == np.int32
    assert np.array_equal(labels > 0, np.broadcast_to(mask, labels.shape))
    assert np.array_equal(np.unique(labels[labels > 0]), np.arange(1, labels.max() + 1))
    assert label(labels, connectivity=1).max() == labels.max(), "a region is in pieces"


def sliding(count=12, shape=(64, 96), step=2):
    """Grey frames of a bright square that starts in the box 12,24,16,16 and moves right."""
    frames = np.random.default_rng(0).integers(25, 35, (count, *shape), np.uint8)
    for index, frame in enumerate(frames):
        frame[24:40, 12 + step * index :][:, :16] += 180
    return frames


def images_of(source, **selection):
    import segtrack

    return [frame.image for frame in segtrack.run(source, **selection)]


def with_ball(image, x, y, radius=8, colour=RED, streak=(0, 0)):
    """A copy of a picture with a plain ball on it, smeared along `streak`."""
    cover = np.zeros(image.shape[:2], np.float32)
    for share in np.linspace(-0.5, 0.5, 15 if any(streak) else 1):
        one = np.zeros(image.shape[:2], np.uint8)
        centre = np.round(16 * (np.array([x, y]) + share * np.array(streak) - 0.5)).astype(int)
        cover += cv2.circle(one, centre, round(16 * (radius - 0.5)), 255, -1, cv2.LINE_AA, 4)
    cover /= 255 * (15 if any(streak) else 1)
    return cv2.blendLinear(np.full_like(image, colour), image, cover, 1 - cover)


def filmed(world, x, y, size=(320, 240), turn=0.0, zoom=1.0):
    """What a camera sees whose middle is on (x, y), and the matrix from the world to that."""
    matrix = cv2.getRotationMatrix2D((x, y), turn, zoom)
    matrix[:, 2] += np.divide(size, 2) - (x, y)
    of_indices = np.column_stack([matrix[:, :2], matrix @ (0.5, 0.5, 1) - 0.5])
    return cv2.warpAffine(world, of_indices, size), matrix
