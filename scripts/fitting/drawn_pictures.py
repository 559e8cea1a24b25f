"""Generated pictures of the other things that people bring, whose true regions are known."""

import string

import cv2
import numpy as np
from numpy.random import Generator
from scipy import ndimage

from fitting.chance import Shape, clouds, log_uniform
from fitting.example import Example


def scatter(rng: Generator) -> Example:
    """Discs, ellipses and boxes of like or mixed sizes on one ground, grey or in many bands."""
    bands = rng.choice([1, 1, 1, 3, 3, 3, 2, 5, 20])
    return _objects(_canvas(rng, 2400 if bands <= 3 else 400), bands, None, rng)


def volume(rng: Generator) -> Example:
    shape = (int(rng.integers(10, 40)), *rng.integers(40, 100, 2).tolist())
    return _objects(shape, rng.choice([1, 1, 2]), (rng.choice([1.0, 1.0, 2.0, 3.0]), 1, 1), rng)


def _objects(
    shape: Shape, bands: int, spacing: tuple[float, ...] | None, rng: Generator
) -> Example:
    widest = max(min(shape[-2:]) / 5, 4)
    usual = log_uniform(rng, 3, min(widest, 70))
    variety, slimness = rng.choice([0, 0.15, 0.3, 0.7]), rng.choice([0, 0.15, 0.4])
    room = np.prod(shape) / (2 * usual) ** len(shape)
    count = int(np.clip(room * log_uniform(rng, 0.02, 4), 1, 700))
    radii = (usual * np.exp(rng.normal(0, variety, count))).clip(3, widest)
    large = rng.uniform(0.4, 1.4, rng.choice([0, 0, 1, 3])) * widest
    gap, box_share = rng.choice([0.85, 1.3, 1.3]), rng.choice([0, 0, 0.3, 1])
    shading, mixing = rng.choice([0, 0, 0.3, 0.6]), rng.choice([0, 0.15, 0.3, 0.5, 2])

    hue, dimmest = _direction(bands, rng), rng.choice([1, 1, 1, 0.4, 0.06])
    truth, picture = np.zeros(shape, np.int32), np.zeros((*shape, bands), np.float32)
    for label, radius in enumerate([*large, *radii], 1):
        is_box = rng.random() < (0.6 if label <= len(large) else box_share)
        box, reach = _blob(shape, spacing, radius, slimness, is_box, rng)
        if not truth[box][reach < gap].any():
            inside = (reach < 1) & (truth[box] == 0)
            colour = hue + mixing * _direction(bands, rng)
            colour *= np.clip(length := np.linalg.norm(colour), 0.5, 1.5) / (length + 1e-6)
            colour *= dimmest ** rng.random()
            truth[box][inside] = label
            picture[box][inside] = np.outer(1 - shading * reach[inside] ** 2, colour)

    unevenness = rng.choice([0, 0, 0.05, 0.2]) * clouds(shape, max(shape) / 3, rng)
    grain = rng.choice([0, 0, 0, 0.04, 0.1]) * clouds(shape, rng.uniform(2, 6), rng)
    picture += (unevenness + grain)[..., None] * hue * dimmest
    if rng.random() < (0.5 if spacing else 0.15):  # light from what is out of focus
        picture += rng.uniform(0.3, 1) * ndimage.gaussian_filter(
            picture, [min(usual, 12)] * len(shape) + [0]
        )
    contrast = log_uniform(rng, 25, 150)
    picture = rng.uniform(90, 165, bands) + contrast * (picture - hue / 2)
    blur = rng.choice([0, 0, 0.6, *rng.uniform(0, usual / 3.5, 3 if spacing else 1)])
    noise = dimmest * contrast * rng.choice([0, 0.02, 0.06, 0.12, 0.2, 0.3]) / bands**0.25
    return Example(_recorded(picture, blur, noise, rng), [truth], "ground", spacing)


def _blob(
    shape: Shape,
    spacing: tuple[float, ...] | None,
    radius: float,
    slimness: float,
    is_box: bool,
    rng: Generator,
) -> tuple[tuple[slice, ...], np.ndarray]:
    """A box somewhere in the picture, and its pixels' distances, which are 1 on the outline."""
    axes, steps = len(shape), np.array(spacing or (1, 1))
    centre = rng.uniform(0, shape)
    radii = (radius * np.exp(rng.normal(0, slimness, axes).clip(-0.6, 0.6))).clip(2.8)
    margin = 1.9 * radii.max() / steps
    starts, stops = np.int32(centre - margin).clip(0), np.int32(centre + margin + 1).clip(1, shape)
    box = tuple(map(slice, starts, stops))
    offsets = (np.moveaxis(np.mgrid[box], 0, -1) - centre) * steps
    is_upright = is_box and rng.random() < 0.6
    turn = np.eye(axes) if is_upright else np.linalg.qr(rng.normal(size=(axes, axes)))[0]
    return box, np.linalg.norm(offsets @ turn / radii, np.inf if is_box else 2, axis=-1)


def drawing(rng: Generator) -> Example:
    """Flat fills that may overlap: stripes, boxes, discs, polygons and thin lines."""
    height, width = shape = _canvas(rng, 1800)
    fineness = 1 if rng.random() < 0.4 or height * width > 6e5 else 3  # 3 smooths the edges
    truth = np.zeros((height * fineness, width * fineness), np.uint8)
    if rng.random() < 0.4:
        stripes = truth if rng.random() < 0.5 else truth.T
        stripes[:] = (np.arange(len(stripes)) * rng.integers(2, 9) // len(stripes))[:, None]
    for label in range(10, 10 + rng.choice([0, 1, 3, 6, 12, 30])):
        centre = rng.uniform(0, truth.shape[::-1])
        radius = fineness * log_uniform(rng, 4, max(min(shape) / 2.5, 5))
        corners = np.int32(centre + radius * rng.normal(0, 1, (rng.integers(3, 7), 2)))
        form = rng.choice(["box", "box", "disc", "polygon", "line"])
        if form == "box":
            half = radius * rng.uniform(0.5, 1.5, 2)
            cv2.rectangle(truth, np.int32(centre - half), np.int32(centre + half), label, -1)
        elif form == "disc":
            cv2.circle(truth, np.int32(centre), int(radius), label, -1)
        elif form == "polygon":
            cv2.fillConvexPoly(truth, cv2.convexHull(corners), label)
        else:
            end = rng.uniform(0, truth.shape[::-1])
            end = np.where(rng.permutation([rng.random() < 0.6, False]), centre, end)
            cv2.line(
                truth, np.int32(centre), np.int32(end), label, fineness * int(rng.integers(1, 5))
            )
    palette = _palette(40, rng.choice([1, 3, 3, 3]), rng)
    picture = cv2.resize(palette[truth], (width, height), interpolation=cv2.INTER_AREA)
    truth = truth[fineness // 2 :: fineness, fineness // 2 :: fineness]
    blur, noise = rng.choice([0, 0, 0, 0.8, 1.5]), rng.choice([0, 0, 0, 2, 6, 12])
    return Example(
        _recorded(np.atleast_3d(picture), blur, noise, rng), [_by_colour(truth, palette)]
    )


def screenshot(rng: Generator) -> Example:
    """Cards, bars and buttons; or a page. Small print belongs to what it is printed on."""
    height, width = _canvas(rng, 2000, least=260)
    is_dark, is_page = rng.random() < 0.25, rng.random() < 0.2
    paper = np.full(3, rng.uniform(15, 40) if is_dark else rng.uniform(222, 245)) + rng.normal(
        0, 3, 3
    )
    card, ink = (paper + rng.uniform(10, 28)).clip(0, 255), 255 - paper.clip(30, 225)
    picture = np.full((height, width, 3), paper).round().astype(np.uint8)
    truth, accents = np.zeros((height, width), np.int32), _palette(6, 3, rng)
    rounding, has_border = int(rng.choice([0, 0, 4, 10])), rng.random() < 0.4
    print_size = rng.choice([0, 0.35, 0.45, 0.6]) if not is_page else rng.uniform(0.35, 0.8)

    def panel(x: int, y: int, wide: int, tall: int, colour: np.ndarray) -> None:
        inset = min(rounding, wide // 3, tall // 3)
        mask = np.zeros((tall + 1, wide + 1), np.uint8)
        corners = (
            np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * (wide - 2 * inset, tall - 2 * inset)
            + inset
        )
        cv2.fillConvexPoly(mask, np.int32(corners), 1)
        cv2.polylines(mask, [np.int32(corners)], True, 1, 2 * inset or 1)
        part = np.s_[y : y + tall + 1, x : x + wide + 1]
        inside = mask[: height - y, : width - x] > 0
        picture[part][inside], truth[part][inside] = colour, truth.max() + 1
        if has_border:
            picture[part][inside & ~ndimage.binary_erosion(inside)] = 0.85 * colour + 0.15 * ink

    def write(x: int, y: int, wide: int, tall: int, colour: np.ndarray) -> None:
        if not print_size:
            return
        part = picture[y : y + tall, x : x + wide]
        for line in range(int(30 * print_size), tall - 4, int(42 * print_size))[:99]:
            letters = rng.choice(
                list(string.ascii_lowercase + "     ET"),
                int(wide / 16 / print_size * rng.uniform(0.5, 1)),
            )
            cv2.putText(
                part, "".join(letters), (6, line), 0, print_size, colour.tolist(), 1, cv2.LINE_AA
            )

    top = int(rng.integers(24, 70)) * (not is_page and rng.random() < 0.7)
    if top:
        panel(0, 0, width, top, accents[0])
        write(10, top // 4, width // 3, 3 * top // 4, card)
    columns, rows = (
        (1, 1) if is_page else (rng.integers(1, 2 + side // 170) for side in (width, height))
    )
    gap, is_coloured = int(rng.integers(8, 36)), rng.random() < 0.3
    wide, tall = (width - gap) // columns - gap, (height - top - gap) // rows - gap
    for row, column in np.ndindex(rows, columns):
        x, y = gap + column * (wide + gap), top + gap + row * (tall + gap)
        if not is_page:
            panel(x, y, wide, tall, accents[rng.integers(6)] if is_coloured else card)
        write(x + 4, y + 8, wide - 8, tall // 2, ink)
        for share in (0.08, 0.55)[: rng.integers(3)]:
            box = (
                x + int(share * wide),
                y + int(0.65 * tall),
                int(0.35 * wide),
                int(rng.uniform(0.12, 0.28) * tall),
            )
            panel(*box, accents[rng.integers(1, 6)] * rng.uniform(0.55, 0.8))
            write(*box, card)
    picture = picture.mean(2, keepdims=True) if rng.random() < 0.15 else picture
    blur, noise = (rng.choice([0, 0.7]), rng.choice([0, 4])) if is_page else (0, 0)
    return Example(_recorded(picture, blur, noise, rng), [truth])


def landscape(rng: Generator) -> Example:
    """Land cover as a satellite sees it: textured patches, rivers and lakes, and bright clouds."""
    shape, bands = _canvas(rng, 1100, least=200), rng.choice([1, 3, 3, 4, 8])
    side = max(shape)
    sites = np.ones(shape, bool)
    sites[*rng.integers(0, shape, (int(log_uniform(rng, 4, 120)), 2)).T] = False
    _, truth = cv2.distanceTransformWithLabels(np.uint8(sites), cv2.DIST_L2, 5)
    bends = [
        sum(rng.random() * size / 5 * clouds(shape, size, rng) for size in (side / 10, side / 50))
        for _ in shape
    ]
    truth = ndimage.map_coordinates(
        truth, np.indices(shape) + np.array(bends), order=0, mode="nearest"
    )
    water, cloud = truth.max() + 1, truth.max() + 2
    heights = clouds(shape, side / 2.5, rng) + 0.08 * clouds(shape, side / 20, rng)
    truth[abs(heights - 0.3) < rng.choice([0, 0.015, 0.03, 0.06])] = water
    truth[clouds(shape, side / 14, rng) > rng.uniform(1.4, 3)] = water
    cover = clouds(shape, side / 4, rng) + 0.6 * clouds(shape, side / rng.uniform(20, 150), rng)
    cover = (cover - rng.choice([1.0, 1.6, 2.2, 9])).clip(0)

    colours = rng.uniform(-1, 1, (cloud + 1, 1)) + rng.normal(0, 0.45, (cloud + 1, bands))
    roughness = rng.choice([0.5, 1, 2]) * rng.choice([0.05, 0.12, 0.25, 0.4], cloud + 1)
    colours[water], roughness[water] = -rng.uniform(1.1, 2), 0.03
    grain = sum(clouds(shape, size, rng) for size in (1, 2, 4, 12)) / 2
    picture = colours[truth] + (roughness[truth] * grain)[..., None] * rng.normal(1, 0.2, bands)
    picture += (rng.uniform(6, 25) * cover.clip(max=1))[..., None]
    # Neighbours that look alike are one cover, and a cloud's faint rim is the land beneath it.
    truth = np.where(cover > 0.12, cloud, _by_colour(truth, 60 * colours))
    picture = 60 + rng.uniform(7, 22) * picture
    return Example(_recorded(picture, rng.choice([0, 0.6]), rng.uniform(0.3, 1.5), rng), [truth])


def blank(rng: Generator) -> Example:
    """Nothing to see: noise, with or without a slow change of light."""
    shape, bands = _canvas(rng, 900), rng.choice([1, 1, 3, 3, 6])
    light = rng.choice([0, 0, 5, 25]) * clouds(shape, 2 * max(shape), rng)
    picture = rng.uniform(70, 180, bands) + light[..., None]
    picture = picture + rng.choice([0, 1]) * rng.uniform(1, 8) * clouds(shape, 1.5, rng)[..., None]
    image = _recorded(picture, 0, log_uniform(rng, 1, 30), rng)
    return Example(image, [np.zeros(shape, np.uint8)], "ground")


def _canvas(rng: Generator, most: int, least: int = 20) -> Shape:
    """Most are of a usual size, and a few tiny or huge."""
    low, high = [(least, 160), (160, 640), (640, most)][rng.choice(3, p=[0.17, 0.73, 0.1])]
    low, high = np.clip([low, high], least, most)
    side = log_uniform(rng, low, high)
    return tuple(rng.permutation([int(side), max(int(side * rng.uniform(0.5, 1)), least)]).tolist())


def _direction(bands: int, rng: Generator) -> np.ndarray:
    vector = rng.normal(rng.choice([-1, 1]), 0.8, bands)
    return vector / np.linalg.norm(vector) * min(bands, 3) ** 0.25


def _palette(count: int, bands: int, rng: Generator) -> np.ndarray:
    greys = rng.uniform(10, 245, (count, 1))
    colours = greys + rng.choice([0.3, 1]) * (rng.uniform(0, 255, (count, bands)) - greys)
    return colours.astype(np.float32)


def _by_colour(truth: np.ndarray, palette: np.ndarray) -> np.ndarray:
    """Give one label to fills that hardly differ, since nobody could tell them apart."""
    distances = np.linalg.norm(palette[:, None] - palette, axis=2) / palette.shape[1] ** 0.5
    labels = np.arange(len(palette))
    for pairs in (np.stack([truth[1:], truth[:-1]]), np.stack([truth[:, 1:], truth[:, :-1]])):
        for first, second in np.unique(pairs[:, pairs[0] != pairs[1]], axis=1).T:
            if distances[first, second] < 6:
                labels[labels == labels[second]] = labels[first]
    return labels[truth]


def _recorded(picture: np.ndarray, blur: float, noise: float, rng: Generator) -> np.ndarray:
    """Blur and add noise to (..., bands). Grey and colour pictures become 8-bit, and some JPEG."""
    picture = ndimage.gaussian_filter(np.float32(picture), [blur] * (picture.ndim - 1) + [0])
    picture += np.float32(noise) * rng.standard_normal(picture.shape, np.float32)
    is_ordinary = picture.ndim == 3 and picture.shape[2] in (1, 3)
    picture = picture[..., 0] if picture.shape[-1] == 1 else picture
    if not is_ordinary:
        return picture
    picture = np.uint8(picture.round().clip(0, 255))
    if rng.random() < 0.3:
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(55, 96))]
        picture = cv2.imdecode(cv2.imencode(".jpg", picture, quality)[1], cv2.IMREAD_UNCHANGED)
    return picture
