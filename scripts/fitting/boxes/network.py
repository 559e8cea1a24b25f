"""The box network: where a target's edges are in a look, and whether it is there at all.

Each spot of the look is matched with the spots of the first look, and with those of a later clear
one, and learns from them where in the box it should lie. Each then votes for the four edges.
"""

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from fitting.masks.encoder import PRETRAINED
from fitting.networks import export_for, layer
from segtrack.networks import Network
from segtrack.tracking.looks import CELLS, DESCRIPTOR, HINTS, SIDE, SPOTS

FEATURES = 64  # the encoder's channels
KEYS, VALUES, PLACES = 32, 13, 3  # a descriptor's: to match by, to pass on, and where in the box
WIDTHS = 24, 48, 64  # channels at 1/4, 1/8 and 1/16 of a patch's size
DROPOUT = 0.1  # of the encoder's channels, so that it learns less of our few things by heart

_USUAL_VERDICT = torch.tensor([0, 0, *[-2.5] * 4])  # two log-odds, and the edges' log errors
_MIDDLES = (torch.arange(SPOTS) + 0.5) / SPOTS - 0.5
_SPOT_PLACES = torch.stack(torch.meshgrid(_MIDDLES, _MIDDLES, indexing="xy"))[None]


class LookEncoder(nn.Module):
    """The first two stages of the masks' encoder, which are not fitted either."""

    def __init__(self) -> None:
        super().__init__()
        whole = timm.create_model(PRETRAINED, pretrained=True)
        for name in ("mean", "std"):
            self.register_buffer(name, torch.tensor(whole.pretrained_cfg[name])[:, None, None])
        self.stages = nn.Sequential(whole.conv_stem, whole.bn1, *whole.blocks[:2])
        self.eval()

    def forward(self, patches: Tensor) -> Tensor:
        return self.stages((patches - self.mean) / self.std)


class BoxHead(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        fine, middle, coarse = WIDTHS
        self.standardise = nn.BatchNorm2d(FEATURES, affine=False)
        self.describing = nn.Conv2d(FEATURES, KEYS + VALUES, 1)
        self.hinted = nn.Sequential(layer(len(HINTS), fine, 2, 2), layer(fine, middle, 3, 2))
        self.seen = nn.Sequential(nn.Dropout2d(DROPOUT), nn.Conv2d(FEATURES, middle, 1))
        self.matched = layer(3 * (VALUES + PLACES) + 2 * VALUES, middle, 1)
        self.joined = layer(middle, middle)
        self.down = nn.Sequential(layer(middle, coarse, 3, 2), layer(coarse, coarse))
        self.summary, self.bottom = layer(coarse, coarse, 1), layer(coarse, coarse)
        self.narrow, self.up = nn.Conv2d(coarse, middle, 1), layer(middle, middle)
        self.votes = nn.Conv2d(middle, 12, 1)
        self.verdict = nn.Sequential(
            nn.Conv2d(coarse + middle, 48, 1), nn.ReLU(), nn.Conv2d(48, 6, 1)
        )

    def describe(self, features: Tensor, shares: Tensor) -> tuple[Tensor, Tensor]:
        """The standardised features, and the descriptor. `shares` is (looks, 2, 1, 1)."""
        features = self.standardise(features)
        covers = ((shares / 2 - _SPOT_PLACES.abs()) * SPOTS + 0.5).clamp(0, 1)
        places = torch.cat([2 * covers[:, :1] * covers[:, 1:] - 1, 2 * _SPOT_PLACES / shares], 1)
        described = self.describing(features)
        places = places.to(described.dtype).contiguous(memory_format=torch.channels_last)
        return features, torch.cat([described, places], 1)

    def answer(
        self, features: Tensor, hints: Tensor, own: Tensor, references: tuple[Tensor, ...]
    ) -> tuple[Tensor, Tensor]:
        """(looks, 10), laid out as `refiner.py` reads it; and the log-odds of a coarse mask."""
        parts = [own[:, KEYS:]]
        for reference in references:
            read = _attend(own[:, :KEYS], reference[:, :KEYS], reference[:, KEYS:])
            parts += [read, read[:, :VALUES] * own[:, KEYS : KEYS + VALUES]]
        matched = self.matched(torch.cat(parts, 1))
        joined = self.joined(self.hinted(hints) + self.seen(features) + matched)
        coarse = self.down(joined)
        coarse = self.bottom(coarse + self.summary(_mean(coarse)))
        fine = self.up(joined + functional.interpolate(self.narrow(coarse), scale_factor=2.0))
        weights, offsets, mask = self.votes(fine).float().split(4, 1)
        places = torch.cat([_SPOT_PLACES] * 2, 1) + offsets / SPOTS
        edges = (weights.flatten(2).softmax(2) * places.flatten(2)).sum(2)
        verdict = self.verdict(torch.cat([_mean(coarse), _mean(fine)], 1)).flatten(1).float()
        return torch.cat([edges, verdict + _USUAL_VERDICT], 1), functional.pixel_shuffle(mask, 2)

    def forward(self, features: Tensor, shares: Tensor, hints: Tensor) -> tuple[Tensor, Tensor]:
        """`features` and `shares` are of the looks, their first ones and their clear ones."""
        features, descriptors = self.describe(features, shares)
        own, *references = descriptors.chunk(3)
        return self.answer(features[: len(own)], hints, own, tuple(references))


def _mean(maps: Tensor) -> Tensor:
    return functional.adaptive_avg_pool2d(maps, 1)


def _attend(*maps: Tensor) -> Tensor:
    queries, keys, values = (one.permute(0, 2, 3, 1).flatten(1, 2) for one in maps)
    read = (queries / 4 @ keys.transpose(1, 2)).softmax(2) @ values
    return read.reshape(-1, SPOTS, SPOTS, VALUES + PLACES).permute(0, 3, 1, 2)


class _Whole(nn.Module):
    def __init__(self, head: BoxHead) -> None:
        super().__init__()
        self.encoder, self.head = LookEncoder(), head

    def forward(
        self, patch: Tensor, hints: Tensor, shares: Tensor, first: Tensor, clear: Tensor
    ) -> tuple[Tensor, Tensor]:
        features, own = self.head.describe(self.encoder(patch), shares)
        return self.head.answer(features, hints, own, (first, clear))[0], own


def write_network(head: BoxHead, network: Network) -> None:
    shapes = (1, 3, SIDE, SIDE), (1, len(HINTS), CELLS, CELLS), (1, 2, 1, 1), DESCRIPTOR, DESCRIPTOR
    export_for(_Whole(head), [torch.ones(shape) for shape in shapes], network)


def loss_of(output: tuple[Tensor, Tensor], truth: dict[str, Tensor]) -> Tensor:
    (answer, mask), true = output, truth["edges"].clamp(-0.6, 0.6)
    edges, there, quality, log_errors = answer.split([4, 1, 1, 4], 1)
    errors = (edges - true).abs() / truth["shares"].repeat(1, 2)
    overlap, entropy = _overlap(edges, true), functional.binary_cross_entropy_with_logits
    losses = 4 * errors.mean(1) + 2 * (1 - overlap)
    losses += 0.1 * (errors.detach() / log_errors.exp() + log_errors).mean(1)  # Laplace's law
    losses += entropy(quality[:, 0], overlap.detach(), reduction="none")
    # The product has no use for the mask, but it teaches far more about a look than four edges do.
    of_mask = entropy(mask[:, 0], truth["mask"] / 255, reduction="none").mean((1, 2))
    losses += 2 * truth["has_mask"] * of_mask
    is_there = truth["is_there"].float()
    return (losses * is_there).sum() / (is_there.sum() + 1) + entropy(there[:, 0], is_there)


def _overlap(edges: Tensor, true: Tensor) -> Tensor:
    def area(starts: Tensor, ends: Tensor) -> Tensor:
        return (ends - starts).clamp(0).prod(1)

    shared = area(edges[:, :2].maximum(true[:, :2]), edges[:, 2:].minimum(true[:, 2:]))
    return shared / (area(*edges.chunk(2, 1)) + area(*true.chunk(2, 1)) - shared + 1e-6)
