"""Random crops of the pictures, at any zoom and angle, and with varied contrast and noise."""

import math

import cv2
import numpy as np
import torch
from numpy.random import Generator
from skimage.measure import label

from fitting.chance import clouds, log_uniform
from fitting.objects.pictures import Kind, Picture
from segtrack.objects.contrast import CHANNELS, MOST, network_input


def choose(kinds: list[Kind], count: int, rng: Generator) -> list[tuple[Kind, Picture]]:
    chosen = [kinds[at] for at in rng.choice(len(kinds), count, p=[kind.share for kind in kinds])]
    return [(kind, kind.pictures[rng.integers(len(kind.pictures))]) for kind in chosen]


def crop(
    picture: Picture, zoom: float, side: int, tries: int, rng: Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Planes, (side, side, 1 or 3), and labels. The picture is mirrored where it is too small.

    A crop that misses all objects is drawn again, up to so many `tries` in all.
    """
    is_turned = zoom != 1 and rng.random() < 0.6
    angle = rng.uniform(-45, 45) * is_turned
    cover = side * (math.cos(math.radians(angle)) + abs(math.sin(math.radians(angle))))
    zooms = zoom * np.exp(rng.normal(0, 0.08, 2) * (zoom != 1))
    shape = np.array(picture.truth.shape)
    spans = np.minimum(np.ceil(cover / zooms), shape).astype(int)
    # Crops are drawn past the edges and moved in, so that the edges are seen as often as the rest.
    for _ in range(tries):
        corner = rng.integers(-spans // 4, shape - spans + spans // 4 + 1).clip(0, shape - spans)
        box = tuple(map(slice, corner, corner + spans))
        if picture.truth[box][::3, ::3].any():
            break
    size = np.maximum(np.rint(spans * zooms), 2).astype(int)[::-1].tolist()
    method = cv2.INTER_AREA if zooms.max() <= 1 else rng.choice([cv2.INTER_LINEAR, cv2.INTER_CUBIC])
    planes = cv2.resize(np.float32(picture.planes[box]), size, interpolation=int(method))
    truth = picture.truth[box]

    turn = cv2.getRotationMatrix2D(((size[0] - 1) // 2, (size[1] - 1) // 2), angle, 1)
    turn[:, 2] += (side - 1) // 2 - (np.array(size) - 1) // 2
    planes = cv2.warpAffine(planes, turn, (side, side), None, cv2.INTER_CUBIC, cv2.BORDER_REFLECT)
    # The labels are sampled once, straight from the picture, which keeps small ones in shape.
    factors = np.divide(size, spans[::-1])
    direct = turn @ np.vstack([np.column_stack([np.diag(factors), (factors - 1) / 2]), [0, 0, 1]])
    truth = cv2.warpAffine(truth, direct, (side, side), None, cv2.INTER_NEAREST, cv2.BORDER_REFLECT)
    step, turns = rng.choice([-1, 1]), rng.integers(4)
    planes, truth = (np.rot90(part[::step], turns) for part in (np.atleast_3d(planes), truth))
    return planes, label(truth, connectivity=2)


def as_input(crops: list[np.ndarray], fold: int) -> list[torch.Tensor]:
    """From planes of (rows, columns, 1 or 3) each, with the channels left last in memory."""
    inputs = [network_input(np.float32(crop).transpose(2, 0, 1)[None], fold) for crop in crops]
    return [torch.from_numpy(np.concatenate(inputs)).contiguous(memory_format=torch.channels_last)]


def varied(planes: np.ndarray, kind: Kind, rng: Generator) -> np.ndarray:
    """The same planes, as another camera or another stain might have given them."""
    planes, shape, is_real = planes.copy(), planes.shape[:2], not kind.name.startswith("drawn")
    if planes.shape[2] == CHANNELS:
        if rng.random() < 0.12:
            planes = planes.mean(2, keepdims=True)
        elif "stained" not in kind.name or rng.random() < 0.15:
            planes = planes[..., rng.permutation(CHANNELS)]
        else:
            planes = planes @ np.float32(np.eye(3) + rng.normal(0, 0.1, (3, 3)))
    if is_real:
        if rng.random() < 0.15:
            planes = np.atleast_3d(cv2.GaussianBlur(planes, (0, 0), rng.uniform(0.5, 1.3)))
        if rng.random() < 0.25:
            planes += log_uniform(rng, 0.01, 0.12) * rng.standard_normal(planes.shape, np.float32)
        if rng.random() < 0.1:  # noise that has been enlarged
            planes += (
                log_uniform(rng, 0.01, 0.08) * clouds(shape, rng.uniform(1.5, 4), rng)[..., None]
            )
        if rng.random() < 0.3:
            planes *= np.exp(0.3 * clouds(shape, 50, rng))[..., None]
        if rng.random() < 0.25:
            planes += rng.uniform(0, 0.3) * clouds(shape, 110, rng)[..., None]
    if kind.name in ("fluorescence", "drawn glowing", "drawn volume"):
        planes *= -1 if rng.random() < 0.12 else 1
        if planes.shape[2] == 1 and rng.random() < 0.1:  # as microscopes show a dye
            planes = planes * np.float32(rng.permutation([1, rng.random(), 0.3 * rng.random()]))
    # Where objects are rare, or crowd out the ground, the contrast is estimated far off.
    if rng.random() < 0.15:
        planes += np.float32(rng.normal(0, 0.2))
    elif rng.random() < (0.03 if is_real else 0.15):
        planes = planes - planes[*rng.integers(shape)]
    planes *= log_uniform(rng, 0.25, 12) if rng.random() < 0.12 else log_uniform(rng, 0.65, 1.5)
    return planes.clip(-MOST, MOST)
