"""Generated scenes of things that people count, whose true objects are known.

Each gives a float picture, (height, width, 1 or 3), and its labels. Brightness runs from about 0 to
1 until `recorded` turns it into what a camera would store.
"""

import cv2
import numpy as np
from numpy.random import Generator
from scipy import ndimage
from skimage.segmentation import find_boundaries

from fitting.chance import Shape, clouds, log_uniform
from fitting.objects.shapes import Arrangement, arrange
from fitting.objects.surroundings import blurred, grain, ground, lit_unevenly, recorded

Scene = tuple[np.ndarray, np.ndarray]


def _canvas(rng: Generator, room: float = 1) -> tuple[Shape, float]:
    """A picture's shape, and its objects' usual diameter."""
    diameter = log_uniform(rng, *[(6, 16), (16, 45), (45, 200)][rng.choice(3, p=[0.25, 0.55, 0.2])])
    side = int(np.clip(room * diameter * rng.uniform(6, 13), 144, 560))
    return (side, side), diameter


def _per_object(at: Arrangement, values: np.ndarray) -> np.ndarray:
    return np.float32(values)[at.owner]


def _colours(at: Arrangement, behind: np.ndarray, rng: Generator) -> np.ndarray:
    """Each pixel's owner's colour, which differs from the ground's by a clear amount."""
    count, bands = len(at.radii), len(behind)
    step = rng.normal(np.sign(0.5 - behind.mean() + rng.normal(0, 0.15)), 0.7, bands)
    step = step if bands > 1 else np.sign(step)
    steps = step / np.abs(step).max() + rng.normal(0, rng.choice([0, 0.1, 0.25, 2]), (count, bands))
    lengths = np.abs(steps).max(1, keepdims=True)
    steps *= lengths.clip(0.55, 1.3) / lengths * log_uniform(rng, 0.2, 0.6)
    return _per_object(at, behind + steps)


def _photographed(
    at: Arrangement, paint: np.ndarray, behind: np.ndarray, diameter: float, rng: Generator
) -> Scene:
    """Lay painted objects on a ground, perhaps with shadows, and take the picture."""
    cover = at.cover[..., None]
    contrast = float(np.abs(paint - behind)[at.reach < 1].mean()) if at.owner.any() else 0.3
    picture, is_usable = ground(at.owner.shape, behind, contrast, diameter, rng)
    if rng.random() < 0.35:
        shift = np.int32(rng.normal(0, 0.08 * diameter, 2))
        shadow = blurred(np.roll(at.cover, shift, (0, 1)), diameter * rng.uniform(0.02, 0.12))
        picture *= 1 - rng.uniform(0.1, 0.5) * shadow[..., None]
    if rng.random() < 0.08:  # the halo of phase contrast, or of a sharpened photo
        halo = blurred(at.cover, diameter * rng.uniform(0.05, 0.2))[..., None]
        picture -= rng.uniform(0.4, 1.5) * halo * np.mean(paint - behind)
    is_left_out = np.zeros(len(at.radii), bool)
    is_left_out[at.truth[~is_usable]] = True
    is_shown = ~is_left_out[at.owner]
    picture += cover * is_shown[..., None] * (paint - picture)
    picture = lit_unevenly(picture, contrast, diameter, rng)
    return recorded(picture, contrast, diameter, rng), at.truth * is_shown


def _outlines(truth: np.ndarray, width: float) -> np.ndarray:
    """1 on the outlines, fading to 0 over about this many pixels."""
    distances = cv2.distanceTransform(np.uint8(~find_boundaries(truth)), cv2.DIST_L2, 5)
    return np.exp(-((distances / np.float32(width)) ** 2))


def _ground_colour(rng: Generator, grey_share: float = 0.5) -> np.ndarray:
    level = rng.choice([rng.uniform(0.02, 0.3), rng.uniform(0.7, 0.97), rng.uniform(0.2, 0.8)])
    tint = rng.normal(0, rng.choice([0.01, 0.12]), 1 if rng.random() < grey_share else 3)
    return np.float32(level + tint).clip(0.02, 0.98)


def flat(rng: Generator) -> Scene:
    """Shapes of even colour, as in a drawing, a mask or a silhouette."""
    shape, diameter = _canvas(rng)
    form, packing = rng.choice(["disc", "", ""]), rng.choice(["loose", "loose", "tight"])
    at, behind = arrange(shape, diameter, rng, form, packing), _ground_colour(rng, 0.7)
    paint = _colours(at, behind, rng)
    paint = np.broadcast_to(paint[0, 0], paint.shape) if rng.random() < 0.6 else paint
    if rng.random() < 0.3:  # with hard edges, and nothing else at all
        return np.where(at.truth[..., None] > 0, paint, behind), at.truth
    return _photographed(at, paint, behind, diameter, rng)


def solids(rng: Generator) -> Scene:
    """Seeds, pills, fruit and colonies: rounded, lit from one side, mottled and perhaps glossy."""
    shape, diameter = _canvas(rng)
    is_heap = rng.random() < 0.2
    at, behind = (
        arrange(shape, diameter, rng, packing="heap" if is_heap else "loose"),
        _ground_colour(rng, 0.3),
    )
    behind *= rng.uniform(0.1, 0.5) if is_heap else 1
    paint, light = _colours(at, behind, rng), rng.normal(0, 0.3, 2).astype(np.float32)
    height = np.sqrt((1 - at.reach**2).clip(0))
    shade = 1 - rng.uniform(0, 0.55) * (1 - height) + 0.5 * np.tensordot(light, at.offset, 1)
    shade += rng.choice([0, 0.05, 0.12, 0.2]) * grain(shape, diameter, rng)
    if rng.random() < 0.25:  # a crease, or a ring of growth
        line = at.reach - rng.uniform(0.3, 0.7) if rng.random() < 0.5 else at.offset[0]
        shade -= rng.uniform(0.1, 0.35) * np.exp(-((line / 0.08) ** 2)) * (at.reach < 0.85)
    if is_heap:  # each lies in the shade of those around it
        shade *= 1 - rng.uniform(0.3, 0.8) * _outlines(at.truth, diameter * rng.uniform(0.04, 0.1))
    paint = paint * shade[..., None]
    if rng.random() < 0.4:
        away = np.hypot(*(at.offset - light[:, None, None]))
        paint += (rng.uniform(0.2, 0.9) * np.exp(-((away / rng.uniform(0.1, 0.3)) ** 4)))[..., None]
    return _photographed(at, paint, behind, diameter, rng)


def coins(rng: Generator) -> Scene:
    """Discs with a raised rim and a relief, which may be darker than the ground in places."""
    shape, diameter = _canvas(rng)
    at = arrange(shape, diameter, rng, "disc" if rng.random() < 0.8 else "")
    behind = _ground_colour(rng)
    paint = _colours(at, behind, rng)
    relief = np.tanh(3 * clouds(shape, max(diameter / rng.uniform(3, 7), 1.5), rng))
    letters = np.tanh(3 * clouds(shape, max(diameter / rng.uniform(10, 25), 1), rng))
    relief = np.where(at.reach < rng.uniform(0.5, 0.8), relief + 0.3 * letters, 0.7 * letters)
    relief = blurred(np.where(at.reach > rng.uniform(0.85, 1), 1, relief), max(diameter / 90, 0.5))
    slope = np.tensordot(rng.normal(0, 1, 2), np.gradient(relief), 1)
    marks = slope / (slope.std() + 1e-6) + rng.normal(0, 0.7) * relief
    depth = rng.uniform(0.1, 0.55) * np.abs(paint - behind).mean()
    return _photographed(at, paint + depth * np.float32(marks[..., None]), behind, diameter, rng)


def bubbles(rng: Generator) -> Scene:
    """Bubbles, droplets and unstained cells: a rim, around much the same as the ground."""
    shape, diameter = _canvas(rng)
    at = arrange(shape, diameter, rng, rng.choice(["disc", "disc", "disc", "oval", "blob"]))
    behind = _ground_colour(rng, 0.7)
    radius = _per_object(at, at.radii)
    thickness = (radius * log_uniform(rng, 0.06, 0.7)).clip(1.1)
    rim = 1 / (1 + np.exp(((at.depth / thickness - 1) * rng.uniform(3, 10)).clip(-30, 30)))
    rim *= 1 + rng.choice([0, 0, 0, 0.4, 0.4, 1.6]) * at.offset[0]  # lit from one side
    inside = rng.choice([0, 0, rng.uniform(-0.4, 0.5)])
    inside = inside + rng.choice([0, 0.08]) * grain(shape, diameter, rng)
    paint = behind + (rim + (1 - rim) * inside)[..., None] * (_colours(at, behind, rng) - behind)
    if rng.random() < 0.3:
        glint = np.hypot(*(at.offset - rng.normal(0, 0.25, (2, 1, 1))))
        paint += (0.3 * np.exp(-((glint / 0.18) ** 2)))[..., None]
    return _photographed(at, np.float32(paint), behind, diameter, rng)


def packed(rng: Generator) -> Scene:
    """A foam, or a sheet of cells, of which only the walls show."""
    shape, diameter = _canvas(rng)
    diameter = max(diameter, 12)
    at = arrange(shape, 0.9 * diameter, rng, rng.choice(["disc", "oval"]), packing="heap")
    truth = np.where(at.reach < rng.choice([1.15, 1.4, 2]), at.owner, 0)
    walls = _outlines(truth, diameter * rng.uniform(0.03, 0.1))
    walls *= np.exp(rng.choice([0, 0.3]) * clouds(shape, diameter / 2, rng))
    walls += rng.choice([0, 0.08, 0.15]) * grain(shape, diameter, rng)
    walls += _per_object(at, rng.uniform(0, rng.choice([0, 0.4]), len(at.radii))) * (truth > 0)
    behind = _ground_colour(rng, 0.7)
    picture = behind + np.where(behind.mean() < 0.5, 0.4, -0.4) * walls[..., None]
    return recorded(lit_unevenly(picture, 0.2, diameter, rng), 0.2, diameter / 2, rng), truth


def _nuclei(at: Arrangement, diameter: float, rng: Generator) -> np.ndarray:
    """How much dye each pixel holds, up to about 1."""
    shape = at.owner.shape
    dye = _per_object(at, rng.choice([1, 0.6, 0.35, 0.12]) ** rng.random(len(at.radii)))
    dye *= 1 - rng.choice([0, 0.3, 0.55, -0.5]) * at.reach.clip(max=1) ** 2
    dye *= np.exp(rng.choice([0, 0.1, 0.2, 0.35]) * grain(shape, diameter, rng))
    if rng.random() < 0.35:  # nucleoli, which are dark, or foci, which are bright
        spots = (3 * clouds(shape, max(diameter / rng.uniform(4, 8), 2), rng) - 3.6).clip(0, 1)
        dye *= 1 + rng.choice([-0.9, -0.6, 1.2]) * spots * (at.reach < 0.8)
    return dye * at.cover


def glowing(rng: Generator) -> Scene:
    """Fluorescent nuclei, beads and spots, with haze from out of focus."""
    shape, diameter = _canvas(rng)
    at = arrange(shape, diameter, rng, rng.choice(["disc", "oval", "oval", "blob", "blob", ""]))
    light = _nuclei(at, diameter, rng)
    if rng.random() < 0.2:  # with no edge: the outline is at half the peak
        light = _per_object(at, rng.uniform(0.5, 1, len(at.radii))) * 0.5 ** (at.reach**2)
        light = blurred(light * (at.reach < 1.95), diameter / 12)
    contrast = float(np.median(light[at.reach < 1])) if at.owner.any() else 1.0
    light += rng.choice([0, 0.2, 0.6]) * blurred(light, diameter * rng.uniform(0.3, 1))
    hue = rng.permutation([1, rng.random(), 0.2 * rng.random()]) if rng.random() < 0.15 else [1]
    picture = lit_unevenly(0.05 + 0.6 * light[..., None] * np.float32(hue), contrast, diameter, rng)
    return recorded(picture, 0.6 * contrast, diameter, rng), at.truth


def stained(rng: Generator) -> Scene:
    """Tissue: dark nuclei in fibres and cytoplasm of a second stain, with clear gaps."""
    shape, diameter = _canvas(rng, room=2)
    at = arrange(shape, diameter, rng, rng.choice(["oval", "blob", "blob", "seed"]))
    fibres = clouds((shape[0], shape[1] // rng.choice([1, 4])), max(diameter / 3, 2), rng)
    tissue = cv2.resize(fibres, shape[::-1]) / 4 + grain(shape, diameter, rng) / 5 + 1
    extent = clouds(shape, diameter * log_uniform(rng, 1, 10), rng) + rng.uniform(-0.5, 2)
    extent += rng.choice([0, 4]) * blurred(at.cover, diameter / 3)
    tissue *= (extent * rng.uniform(1, 8)).clip(0.1, 1) * rng.uniform(0.1, 1)
    tissue *= 1 - rng.uniform(0, 0.9) * at.cover
    haematoxylin = np.float32([0.65, 0.70, 0.29])  # optical densities of Ruifrok and Johnston
    eosin, dab = np.float32([0.07, 0.99, 0.11]), np.float32([0.27, 0.57, 0.78])
    is_brown = rng.random(len(at.radii)) < rng.choice([0, 0, 0.5])
    stain = _per_object(at, np.where(is_brown[:, None], dab, haematoxylin))
    dye = np.sqrt(_nuclei(at, diameter, rng)) * rng.uniform(0.5, 2)
    second = dab if rng.random() < 0.45 else eosin
    density = dye[..., None] * stain + tissue[..., None] * (second + 0.25 * haematoxylin)
    picture = 0.95 * np.exp(-density)
    picture = picture.mean(2, keepdims=True) if rng.random() < 0.15 else picture
    return recorded(picture, 0.12, diameter, rng), at.truth


def empty(rng: Generator) -> Scene:
    """A ground with nothing on it."""
    shape, diameter = _canvas(rng)
    contrast = log_uniform(rng, 0.02, 0.4)
    picture, _ = ground(shape, _ground_colour(rng, 0.7), contrast, diameter, rng)
    picture = lit_unevenly(picture, contrast, diameter, rng)
    if rng.random() < 0.3:  # a lens's vignette, or the pool of a lamp
        y, x = np.indices(shape) / shape[0] - rng.normal(0.5, 0.07, (2, 1, 1))
        falloff = rng.uniform(0.2, 3) * (y**2 + x**2)[..., None]
        picture = np.float32(
            picture * (1 - falloff / 3 if rng.random() < 0.6 else np.exp(-falloff))
        )
    noise = rng.standard_normal(picture.shape) if rng.random() < 0.7 else rng.random(picture.shape)
    noise = blurred(noise, rng.choice([0, log_uniform(rng, 0.6, 4)]))  # as if it was enlarged
    picture += noise / noise.std() * rng.choice([0, 0.003, 0.02, 0.1])
    return recorded(picture, contrast, diameter, rng), np.zeros(shape, np.int32)


def volume(rng: Generator) -> Scene:
    """Nuclei in a confocal stack, (depth, height, width, 1), resampled to cubic voxels."""
    shape, diameter = (56, 112, 112), rng.uniform(11, 24)
    truth, reaches = np.zeros(shape, np.int32), np.full(shape, 2, np.float32)
    count = int(np.prod(shape) / diameter**3 * log_uniform(rng, 0.3, 8))
    flattening, room = rng.uniform(0.65, 1.15), rng.choice([0.7, 0.85, 1.1])
    for label in range(1, count + 1):
        centre, radii = rng.uniform(0, shape), diameter / 2 * np.exp(rng.normal(0, 0.15, 3))
        if truth[*np.int32(centre)]:
            continue
        starts, stops = (np.int32(centre + side * diameter).clip(0, shape) for side in (-1, 1))
        box = tuple(map(slice, starts, stops))
        offsets = (np.moveaxis(np.mgrid[box], 0, -1) - centre) / (flattening, 1, 1)
        reach = np.linalg.norm(offsets @ np.linalg.qr(rng.normal(size=(3, 3)))[0] / radii, axis=-1)
        if not truth[box][reach < room].any():
            wins = reach < reaches[box].clip(max=1)
            truth[box][wins], reaches[box][wins] = label, reach[wins]
    dye = (rng.choice([0.8, 0.5, 0.3]) ** rng.random(count + 1))[truth] * (truth > 0)
    dye *= 1 - rng.choice([0, 0.3, 0.6]) * reaches**2
    dye *= np.exp(rng.choice([0, 0.15, 0.3]) * clouds(shape, diameter / 4, rng))
    blur = diameter * rng.uniform(0.02, 0.11) * np.array([rng.uniform(1, 2.2), 1, 1])
    light = ndimage.gaussian_filter(np.float32(dye), blur)
    light += rng.uniform(0, 1.5) * ndimage.uniform_filter(light, [2 * diameter, diameter, diameter])
    slices = ndimage.zoom(light, (1 / rng.choice([1, 1, 1.5, 2, 3, 4]), 1, 1), order=1)
    slices += log_uniform(rng, 0.02, 0.2) * np.sqrt(slices + 0.2) * rng.normal(size=slices.shape)
    return ndimage.zoom(slices, (shape[0] / len(slices), 1, 1), order=1)[..., None], truth
