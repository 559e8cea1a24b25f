"""Fit the centre network: a small U-Net that shifts each pixel to its object's centre.

The idea is that of Neven, De Brabandere, Proesmans and Van Gool, "Instance segmentation by jointly
optimizing spatial embeddings and clustering bandwidth" (2019).
"""

import math

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional

from fitting.chance import log_uniform
from fitting.descent import Batch, descend
from fitting.networks import UNet, export, layer
from fitting.objects.crops import as_input, choose, crop, varied
from fitting.objects.pictures import Kind, Picture
from segtrack.objects.contrast import CHANNELS
from segtrack.objects.networks import CENTRE_FOLD, CENTRE_NETWORK

INPUTS = CHANNELS * CENTRE_FOLD**2
WIDTHS = (16, 32, 48, 64)  # channels at 1/2, 1/4, 1/8 and 1/16 of the size
STEPS, LEARNING_RATE = 36_000, 0.006
BATCHES = [(16, 112), (16, 112), (16, 112), (6, 176)]  # crops, and their side
DIAMETER, OCTAVES = 20, 1.05  # a crop's usual diameter, and how far from that it may be
SHIFT_UNIT = 8.0  # pixels, so that the last layer's outputs are about 1
SHIFT_WEIGHT = 1.5  # against the log-odds


class CentreNetwork(UNet):
    def __init__(self) -> None:
        half, quarter, eighth, sixteenth = WIDTHS
        down = [
            layer(INPUTS, half),
            nn.Sequential(layer(half, quarter, 3, 2), layer(quarter, quarter)),
            nn.Sequential(layer(quarter, eighth, 3, 2), layer(eighth, eighth)),
            nn.Sequential(
                layer(eighth, sixteenth, 3, 2),
                layer(sixteenth, sixteenth),
                layer(sixteenth, sixteenth),
            ),
        ]
        super().__init__(down, WIDTHS, 3)


def true_fields(truth: np.ndarray) -> np.ndarray:
    """(5, rows, columns): whether each pixel is on an object, its shift down and across, and the
    weights of its odds and of its shift in the loss.
    """
    flat, places = truth.ravel(), np.indices(truth.shape, np.float32)
    areas = np.bincount(flat).clip(1)
    shifts = [np.float32(np.bincount(flat, axis.ravel()) / areas)[truth] - axis for axis in places]
    # A small object counts as much as a large one, so its pixels, and those beside it, count more.
    radii = np.float32(np.sqrt(areas / np.pi).clip(3))
    weights = 10 / radii
    weights[0] = 0
    near = cv2.dilate(weights[truth], np.ones((3, 3), np.uint8)).clip(0.7)
    shift_weights = (np.sqrt(weights) / radii)[truth]
    return np.stack(
        [truth > 0, shifts[0] / SHIFT_UNIT, shifts[1] / SHIFT_UNIT, near, shift_weights]
    )


def _zoom(picture: Picture, rng: Generator) -> float:
    if math.isnan(picture.diameter):
        return rng.choice([1, log_uniform(rng, 0.1, 3)])
    if abs(math.log2(picture.diameter / DIAMETER)) < 0.5 and rng.random() < 0.3:
        return 1
    # Large objects are shrunk, but small ones are never enlarged by much.
    wanted = DIAMETER * 2 ** rng.triangular(-OCTAVES, 0, OCTAVES)
    return min(wanted / picture.diameter, log_uniform(rng, 1.7, 3))


def _loss(fields: Tensor, true: Tensor) -> Tensor:
    fields = fields.float().contiguous()
    odds = functional.binary_cross_entropy_with_logits(fields[:, 0], true[:, 0], true[:, 3])
    misses = ((fields[:, 1:] - true[:, 1:3]).square().sum(1) + 1e-3).sqrt()
    return odds + SHIFT_WEIGHT * SHIFT_UNIT * (misses * true[:, 4]).mean()


def fit_centre_network(kinds: list[Kind], seed: int) -> None:
    """Fit it, and write it into the package."""
    rng = np.random.default_rng(seed)
    torch.manual_seed(seed)
    model = CentreNetwork()

    def next_batch() -> Batch:
        (count, side), crops, truths = BATCHES[rng.integers(len(BATCHES))], [], []
        for kind, picture in choose(kinds, count, rng):
            planes, truth = crop(picture, _zoom(picture, rng), side, 3, rng)
            crops.append(varied(planes, kind, rng))
            truths.append(true_fields(truth))
        return as_input(crops, CENTRE_FOLD), torch.from_numpy(np.stack(truths))

    descend(model, next_batch, _loss, STEPS, LEARNING_RATE)
    with torch.no_grad():  # so that the shipped network gives its shifts in pixels
        model.head.weight[4:] *= SHIFT_UNIT
        model.head.bias[4:] *= SHIFT_UNIT
    export(model, INPUTS, CENTRE_NETWORK)
