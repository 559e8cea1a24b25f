"""Fit the boundary network: a U-Net, after Ronneberger, Fischer and Brox (2015), but tiny."""

import math
from pathlib import Path

import numpy as np
import torch
from skimage.measure import block_reduce
from skimage.segmentation import find_boundaries
from torch import Tensor, nn
from torch.nn import functional

from fitting.example import Example
from fitting.mixture import KINDS, prepare_all
from fitting.networks import UNet, export, layer
from segtrack.core.feature_maps import BOUNDARY, CHANNELS, MARKS
from segtrack.segmentation import network
from segtrack.segmentation.feature_maps import bin_picture
from segtrack.segmentation.scale import cell_size

WIDTHS = (8, 16, 32, 48)  # channels at 1/2, 1/4, 1/8 and 1/16 of the size
STEPS, BATCH, CROP, LEARNING_RATE, WEIGHT_DECAY = 16_000, 16, 128, 0.008, 0.1
BOUNDARY_WEIGHT = 4.0  # against the other marks, which are easier

Crop = tuple[np.ndarray, np.ndarray]  # the channels; and the true marks, then where they are known


class BoundaryNetwork(UNet):
    """It gives the log-odds of each mark."""

    def __init__(self) -> None:
        half, quarter, eighth, sixteenth = WIDTHS
        down = [
            nn.Sequential(
                layer(CHANNELS, half, 4, 2), layer(half, quarter, 4, 2), layer(quarter, quarter)
            ),
            nn.Sequential(layer(quarter, eighth, 3, 2), layer(eighth, eighth)),
            nn.Sequential(
                layer(eighth, sixteenth, 3, 2),
                layer(sixteenth, sixteenth),
                layer(sixteenth, sixteenth),
            ),
        ]
        super().__init__(down, WIDTHS[1:], MARKS)


def true_marks(example: Example) -> Crop:
    """One slice of a picture as the network is given it, and what it should say."""
    image = example.plain_regions().image
    channels = bin_picture(image.features, None, image.statistics, image.layout)
    middle = channels.shape[1] // 2
    truths = [truth.reshape(image.layout.volume_shape)[middle] for truth in example.truths]
    block, is_zero = network.SHRINK * cell_size(image.statistics.scale), truths[0] == 0
    boundary = np.mean([block_reduce(find_boundaries(truth), block, np.max) for truth in truths], 0)
    zero = block_reduce(is_zero, block, np.mean)
    on_ground = example.zero_is == "ground"
    known = (zero < 1) | (boundary > 0) | (example.zero_is != "unknown")
    marks = np.stack([boundary, (1 - zero) * on_ground, zero * on_ground, known])
    return channels[:, middle].astype(np.float16), marks.astype(np.float16)


def _random_crop(picture: Crop, side: int, rng: np.random.Generator) -> Crop:
    """A square of `side` marks, mirrored and turned at random."""
    (channels, marks), cells = picture, network.SHRINK * side
    # Crops are drawn past the edges and moved in, so that the edges are seen as often as the rest.
    spare = np.maximum(np.array(marks.shape[1:]) - side, 0)
    top, left = rng.integers(-side // 4, spare + side // 4).clip(0, spare)
    marks = marks[:, top:, left:][:, :side, :side]
    channels = channels[:, network.SHRINK * top :, network.SHRINK * left :][:, :cells, :cells]
    if marks.shape[1:] != (side, side) or channels.shape[1:] != (cells, cells):
        marks = np.pad(marks, [(0, 0), *((0, side - size) for size in marks.shape[1:])])
        gaps = [(0, 0), *((0, cells - size) for size in channels.shape[1:])]
        channels = np.pad(channels, gaps, "symmetric")
    step, turns = rng.choice([-1, 1]), rng.integers(4)
    channels, marks = (np.rot90(part[..., ::step], turns, (1, 2)) for part in (channels, marks))
    return channels, marks


def _random_batch(kinds: list[list[Crop]], rng: np.random.Generator) -> tuple[Tensor, Tensor]:
    """There are few photos, so without all this variety it would learn them by heart."""
    wanted = CROP // network.SHRINK
    side = wanted if rng.random() < 0.4 else round(wanted * rng.uniform(0.7, 1.35))
    chosen = [
        kinds[kind] for kind in rng.choice(len(kinds), BATCH, p=[k.network_share for k in KINDS])
    ]
    crops = [_random_crop(kind[rng.integers(len(kind))], side, rng) for kind in chosen]
    channels, marks = (
        torch.from_numpy(np.stack(part)).float() for part in zip(*crops, strict=True)
    )
    if side != wanted:
        channels = functional.interpolate(channels, CROP, mode="bilinear")
        marks = functional.interpolate(marks, wanted, mode="bilinear").clamp(0, 1)
    return _recoloured(channels).contiguous(memory_format=torch.channels_last), marks


def _recoloured(batch: Tensor) -> Tensor:
    """Vary each picture's contrast, saturation, hue and level."""
    count = len(batch)
    gain, saturation = torch.exp(torch.randn(2, count) * 0.25)
    angle = torch.randn(count)
    mix = torch.zeros(count, CHANNELS, CHANNELS)
    mix[:, 0, 0] = 1
    mix[:, 1, 1] = mix[:, 2, 2] = saturation * angle.cos()
    mix[:, 1, 2], mix[:, 2, 1] = saturation * angle.sin(), -saturation * angle.sin()
    mixed = torch.bmm(mix * gain[:, None, None], batch.flatten(2)).view_as(batch)
    mixed[:, 0] += torch.randn(count, 1, 1) * 8
    return mixed


def fit_network(data: Path, seed: int) -> None:
    """Fit it, and write it into the package."""
    kinds = prepare_all(data, seed, true_marks)
    rng = np.random.default_rng(seed)
    torch.manual_seed(seed)
    model = BoundaryNetwork().to(memory_format=torch.channels_last)
    optimiser = torch.optim.AdamW(model.parameters(), weight_decay=WEIGHT_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, LEARNING_RATE, STEPS, pct_start=0.1)
    weights, usual_loss = torch.ones(MARKS, 1, 1), math.nan
    weights[BOUNDARY] = BOUNDARY_WEIGHT
    for step in range(STEPS):
        channels, marks = _random_batch(kinds, rng)
        with torch.autocast("cpu", torch.bfloat16):
            odds = model(channels)
        known = marks[:, MARKS:] * weights
        loss = functional.binary_cross_entropy_with_logits(odds.float(), marks[:, :MARKS], known)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
        usual_loss = 0.998 * usual_loss + 0.002 * loss.item() if step else loss.item()
        if (step + 1) % 2000 == 0:
            print(
                f"boundary network: step {step + 1} of {STEPS}, loss {usual_loss:.4f}", flush=True
            )
    export(nn.Sequential(model, nn.Sigmoid()), CHANNELS, network.BOUNDARY_NETWORK)
