"""Fit the size network, which says how much of each cell lies on objects of a few diameters."""

import math

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional

from fitting.chance import log_uniform
from fitting.descent import Batch, descend
from fitting.networks import export, layer
from fitting.objects.crops import as_input, choose, crop, varied
from fitting.objects.pictures import Kind, Picture
from segtrack.objects.contrast import CHANNELS
from segtrack.objects.networks import COARSEST, DIAMETERS, SIZE_FOLD, SIZE_NETWORK

INPUTS = CHANNELS * SIZE_FOLD**2
STEPS, BATCH, CROP, LEARNING_RATE = 16_000, 24, 96, 0.006
SEEN = (3, 130)  # the range of a crop's usual diameter, so that it also learns what to pass over
_LEAST_ZOOM, _MOST_ZOOM = 1 / 8, 4


class SizeNetwork(nn.Sequential):
    def __init__(self) -> None:
        super().__init__(
            layer(INPUTS, 16, 1),
            layer(16, 16),
            layer(16, 32, 4, 2),
            layer(32, 32),
            layer(32, 32, 4, 2),
            layer(32, 32),
            layer(32, 32),
            nn.Conv2d(32, len(DIAMETERS), 1),
        )


def true_cover(truth: np.ndarray, usual: float) -> np.ndarray:
    """(cells, cells, DIAMETERS). An object is shared between the two diameters nearest its own."""
    diameters = 2 * np.sqrt(np.bincount(truth.ravel()).clip(1) / np.pi)
    # One that the crop cuts is at least as large as it looks, and most likely of the usual size.
    is_cut = np.concatenate([truth[0], truth[-1], truth[:, 0], truth[:, -1]])
    diameters[is_cut] = np.fmax(diameters[is_cut], usual)
    shares = np.float32(1 - np.abs(np.log2(diameters[:, None] / DIAMETERS))).clip(0)
    shares[0] = 0
    cells = len(truth) // COARSEST
    return cv2.resize(shares.take(truth, 0), (cells, cells), interpolation=cv2.INTER_AREA)


def _zoom(picture: Picture, rng: Generator) -> float:
    usual = 20 if math.isnan(picture.diameter) else picture.diameter
    least, most = np.clip(np.divide(SEEN, usual), _LEAST_ZOOM, _MOST_ZOOM)
    # A picture is always looked at in its own size too, where its finest grain could mislead.
    return 1 if rng.random() < 0.3 else log_uniform(rng, least, most)


def _loss(odds: Tensor, cover: Tensor) -> Tensor:
    return functional.binary_cross_entropy_with_logits(odds.float().contiguous(), cover)


def fit_size_network(kinds: list[Kind], seed: int) -> None:
    """Fit it, and write it into the package."""
    rng = np.random.default_rng(seed)
    torch.manual_seed(seed)
    model = SizeNetwork()

    def next_batch() -> Batch:
        crops, covers = [], []
        for kind, picture in choose(kinds, BATCH, rng):
            zoom = _zoom(picture, rng)
            planes, truth = crop(picture, zoom, CROP, 1, rng)
            crops.append(varied(planes, kind, rng))
            covers.append(true_cover(truth, zoom * picture.diameter).transpose(2, 0, 1))
        return as_input(crops, SIZE_FOLD), torch.from_numpy(np.stack(covers))

    descend(model, next_batch, _loss, STEPS, LEARNING_RATE)
    export(nn.Sequential(model, nn.Sigmoid()), INPUTS, SIZE_NETWORK)
