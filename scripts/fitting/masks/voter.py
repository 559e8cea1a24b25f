"""A voter, and its fitting.

It learns from the questions that the product itself asks, given the voter's own earlier answers, so
that it meets its own mistakes (Ross, Gordon and Bagnell, "DAgger", 2011).
"""

import itertools
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional

from fitting.descent import Batch, descend
from fitting.masks.encoder import WIDTHS as FEATURES
from fitting.networks import export_for, layer
from segtrack.masks.networks import CELLS, SIDE
from segtrack.masks.votes import Votes, ask, voter_input
from segtrack.masks.window import View
from segtrack.networks import Network
from segtrack.shapes import Outline

WIDTHS = (24, 40, 64, 64)  # channels at 1/4, 1/8, 1/16 and 1/32 of a patch's size
BATCH, LEARNING_RATE = 16, 0.005
FRESH = 7  # new questions for each batch
KEPT = 6000  # the latest questions, from which batches are drawn
RENEWAL = 200  # steps from one copy of the voter, which answers the questions, to the next
SCORE_WEIGHT = 0.3
DROPOUT = 0.15  # of the encoder's channels, so that it learns less of our few things by heart


class Voter(nn.Module):
    """A small U-Net over the hints, which takes in the encoder's features on its way down."""

    def __init__(self, hints: int) -> None:
        super().__init__()
        self.entries = nn.ModuleList(
            [layer(hints, WIDTHS[0], 2, 2)]
            + [layer(finer, width, 3, 2) for finer, width in itertools.pairwise(WIDTHS)]
        )
        self.features = nn.ModuleList(
            nn.Sequential(nn.Dropout2d(DROPOUT), nn.Conv2d(count, width, 1))
            for count, width in zip(FEATURES, WIDTHS, strict=False)
        )
        self.down = nn.ModuleList(
            [layer(WIDTHS[0], WIDTHS[0], 1)] + [layer(width, width) for width in WIDTHS[1:]]
        )
        self.summary = layer(WIDTHS[-1], WIDTHS[-1], 1)
        self.bottom = layer(WIDTHS[-1], WIDTHS[-1])
        widths = list(zip(WIDTHS[:0:-1], WIDTHS[-2::-1], strict=True))
        self.narrow = nn.ModuleList([nn.Conv2d(wide, narrow, 1) for wide, narrow in widths])
        self.up = nn.ModuleList([layer(narrow, narrow) for _, narrow in widths])
        self.odds = nn.Conv2d(WIDTHS[0], 4, 3, padding=1)
        self.score = nn.Sequential(
            nn.Conv2d(WIDTHS[-1] + 2, 32, 1), nn.ReLU(), nn.Conv2d(32, 1, 1), nn.Sigmoid()
        )

    def forward(self, *inputs: Tensor) -> tuple[Tensor, Tensor]:
        *encoded, flowing = inputs
        skips = []
        for level, (entry, down) in enumerate(zip(self.entries, self.down, strict=True)):
            flowing = entry(flowing)
            if level < len(encoded):
                flowing = flowing + self.features[level](encoded[level])
            flowing = down(flowing)
            skips.append(flowing)
        flowing = self.bottom(flowing + self.summary(_mean(flowing)))
        summary = _mean(flowing)
        for narrow, up, skip in zip(self.narrow, self.up, skips[-2::-1], strict=True):
            flowing = up(skip + functional.interpolate(narrow(flowing), scale_factor=2.0))
        odds = self.odds(flowing)
        # Much doubt over a small area foretells a poor overlap.
        chances = odds.detach().float().sigmoid()
        area, doubt = (_mean(part).mean(1, True) for part in (chances, chances * (1 - chances)))
        facts = torch.cat([summary.float(), area.sqrt(), 8 * doubt / (area + 1e-3)], 1)
        return functional.pixel_shuffle(odds, 2), self.score(facts)


def _mean(maps: Tensor) -> Tensor:
    return functional.adaptive_avg_pool2d(maps, 1)


class Examiner:
    """Answers the product's questions, and keeps each with its true answer.

    Attributes:
        truth: The object that is being asked about, or None if its mask is not known.
    """

    def __init__(self, hints: int, rng: Generator) -> None:
        sides = [SIDE // 4, SIDE // 8, SIDE // 16, CELLS]
        self.shapes = [(n, side, side) for n, side in zip([*FEATURES, hints], sides, strict=True)]
        self._inputs = [
            torch.zeros(KEPT, side, side, count, dtype=torch.bfloat16)
            for count, side, _ in self.shapes
        ]
        self._covers, self._areas = torch.zeros(KEPT, 1, CELLS, CELLS), torch.zeros(KEPT)
        self._rng, self.asked = rng, 0
        self.network: Network
        self.truth: Outline | None = None

    def __call__(self, view: View, hints: Sequence[np.ndarray]) -> Votes:
        if self.truth is not None:
            at, window = self.asked % KEPT, view.window
            for kept, array in zip(self._inputs, voter_input(view, hints), strict=True):
                kept[at] = torch.from_numpy(array[0]).permute(1, 2, 0)
            cover = torch.from_numpy(window.cover_of(self.truth))
            self._covers[at] = cover.flip(1) if view.is_mirrored else cover
            pixels = np.count_nonzero(self.truth.pixels)  # also those outside the window
            self._areas[at] = pixels * CELLS**2 / (window.width * window.height)
            self.asked += 1
        return ask(self.network, view, hints)

    def batch(self) -> Batch:
        chosen = torch.from_numpy(self._rng.integers(min(self.asked, KEPT), size=BATCH))
        inputs = [kept.index_select(0, chosen).permute(0, 3, 1, 2) for kept in self._inputs]
        return inputs, (self._covers[chosen], self._areas[chosen])


def _loss(output: tuple[Tensor, Tensor], truth: tuple[Tensor, Tensor]) -> Tensor:
    """Cross-entropy and the overlap of the chances, and how far off the score is."""
    (odds, score), (cover, whole_area) = (part.float().contiguous() for part in output), truth

    def overlap(mask: Tensor, area: Tensor) -> Tensor:
        shared = (mask * cover).sum((1, 2, 3))
        return shared / (mask.sum((1, 2, 3)) + area - shared + 1)

    entropy = functional.binary_cross_entropy_with_logits(odds, cover)
    missed = 1 - overlap(odds.sigmoid(), cover.sum((1, 2, 3))).mean()
    reached = overlap((odds > 0).float(), whole_area)
    return 2 * entropy + missed + SCORE_WEIGHT * (4 * (score.flatten() - reached).square()).mean()


def fit_voter(
    shipped: Network,
    practise: Callable[[Examiner, Generator], Iterator[None]],
    steps: int,
    seed: int,
) -> None:
    """Fit it, and write it into the package. Each turn of `practise` asks a few more questions."""
    rng = np.random.default_rng(seed)
    torch.manual_seed(seed)
    hints = 3 + len(shipped.inputs[-1].split(","))  # the colours come first
    model, examiner = Voter(hints), Examiner(hints, rng)
    example = [torch.zeros(1, *shape) for shape in examiner.shapes]
    turns, due = practise(examiner, rng), 10 * BATCH

    def next_batch() -> Batch:
        nonlocal due
        due += FRESH
        while examiner.asked < due:
            next(turns)
        return examiner.batch()

    def renew(step: int) -> None:
        if step % RENEWAL == 0:
            examiner.network = Network(Path(folder, "voter.onnx"), shipped.inputs, shipped.outputs)
            export_for(model, example, examiner.network)
            model.train()

    with tempfile.TemporaryDirectory() as folder:
        renew(0)
        descend(model, next_batch, _loss, steps, LEARNING_RATE, renew)
    export_for(model, example, shipped)
