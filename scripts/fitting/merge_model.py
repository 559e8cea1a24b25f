"""Fit the merge model to say how often people put two touching regions in different segments.

Each round adds the pairs of regions that the last round's own merging meets.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from fitting.example import Example
from fitting.mixture import KINDS, Kind, prepare_all
from segtrack.core import graph
from segtrack.core.merge_cost import MergeCriterion, edge_costs
from segtrack.core.merge_inputs import INPUT_NAMES, INPUTS
from segtrack.core.merge_model import SHAPES, MergeModel
from segtrack.core.threads import map_threads
from segtrack.segmentation import hierarchy, weights
from segtrack.segmentation.pixels import Layout

ROUNDS, INPUT_NOISE = 3, 0.02
STEPS, BATCH, LEARNING_RATE, WEIGHT_DECAY = 12_000, 2048, 0.01, 0.15
PAIRS = 1_200_000  # about how many a round keeps


class Votes(NamedTuple):
    """For one person: how many pixels of each plain region lie in each of their segments."""

    regions: np.ndarray
    segments: np.ndarray
    pixels: np.ndarray

    def winners(self, groups: np.ndarray) -> np.ndarray:
        """Each group's segment: the one that has most of it."""
        shape = groups.max() + 1, self.segments.max() + 1
        places = groups[self.regions].astype(int) * shape[1] + self.segments
        return np.bincount(places, self.pixels, np.prod(shape)).reshape(shape).argmax(1)


class Picture(NamedTuple):
    regions: graph.RegionGraph
    layout: Layout
    scale: float
    votes: list[Votes]
    zero_is: str


class Pairs(NamedTuple):
    inputs: np.ndarray  # (pairs, INPUTS): their logarithms
    apart: np.ndarray  # the share of people who part them
    biases: np.ndarray  # its kind's
    weights: np.ndarray


def describe(example: Example) -> Picture:
    plain, votes = example.plain_regions(), []
    for truth in example.truths:
        segments = int(truth.max()) + 1
        counts = np.bincount(plain.labels.ravel().astype(int) * segments + truth.ravel())
        places = np.flatnonzero(counts)
        votes.append(Votes(*np.divmod(places, segments), counts[places]))
    layout, scale = plain.image.layout, plain.image.statistics.scale
    return Picture(plain.graph(), layout, scale, votes, example.zero_is)


def first_model() -> MergeModel:
    """A formula to start from: size, colour difference, and the boundary network's mark."""
    formula = {
        "small.area": 0.3,
        "colour.lightness_difference": 0.2,
        "colour.chroma_difference": 0.2,
        "marks.boundary": 1.0,
    }
    model = MergeModel(**{name: np.zeros(shape, np.float32) for name, shape in SHAPES.items()})
    model.first_weights[:, 0] = [formula.get(name, 0) for name in INPUT_NAMES]
    model.second_weights[0, 0] = model.output_weights[0] = 1
    model.first_biases[0], model.output_bias[0] = 50, -50  # that keeps the one unit switched on
    return model


def meet_pairs(picture: Picture, kind: Kind, model: MergeModel, rng: np.random.Generator) -> Pairs:
    """Draw from the edges at several cuts of the model's merging. The weights add up to 1."""
    criterion = hierarchy.make_criterion(picture.layout, picture.scale, model)
    tree = hierarchy.build_hierarchy(picture.regions.copy(), criterion)
    regions, cuts, count = picture.regions, [], tree.count
    last = np.arange(count + 1, dtype=np.int32)
    while count >= 2:
        groups, onward = tree.groups(tree.count - count), np.zeros(last.max() + 1, np.int32)
        onward[last] = groups
        regions, last = graph.contract(regions, onward), groups
        cuts.append(_label_edges(picture, regions, groups, kind, criterion))
        count = int(count * (rng.uniform(0.4, 0.6) if count > 200 else rng.uniform(0.6, 0.85)))
    if not sum(len(cut.apart) for cut in cuts):
        return Pairs(np.zeros((0, INPUTS), np.float32), *np.zeros((3, 0)))
    inputs, apart, biases, weights = map(np.concatenate, zip(*cuts, strict=True))
    # A heavy pair is kept for certain, and a light one by chance, to stand for several.
    weights, least = weights / weights.sum(), kind.pictures / (PAIRS * kind.merge_share)
    kept = rng.random(len(weights)) * least < weights
    return Pairs(inputs[kept], apart[kept], biases[kept], weights[kept].clip(least))


def _label_edges(
    picture: Picture,
    regions: graph.RegionGraph,
    groups: np.ndarray,
    kind: Kind,
    criterion: MergeCriterion,
) -> Pairs:
    first, second = np.stack([votes.winners(groups) for votes in picture.votes], 1)[regions.pairs.T]
    a, b = regions.moments[regions.pairs.T, graph.AREA]
    is_known = (first + second).any(1) | (picture.zero_is != "unknown")
    inputs, _ = edge_costs(regions, criterion)
    weights = (a * b / (a + b)) ** kind.area_power
    pairs = Pairs(inputs, (first != second).mean(1), np.full(len(a), kind.bias), weights)
    return Pairs(*(column[is_known] for column in pairs))


def fit(pairs: Pairs) -> MergeModel:
    inputs, apart, biases = (torch.from_numpy(column).float() for column in pairs[:3])
    mean, deviation = inputs.mean(0), inputs.std(0) + 0.05
    inputs = (inputs - mean) / deviation
    first, second = (nn.Linear(*SHAPES[name]) for name in ("first_weights", "second_weights"))
    output = nn.Linear(second.out_features, 1)
    model = nn.Sequential(first, nn.ReLU(), second, nn.ReLU(), output, nn.Flatten(0))
    optimiser = torch.optim.AdamW(model.parameters(), weight_decay=WEIGHT_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, LEARNING_RATE, STEPS, pct_start=0.05)
    # Each pair is drawn as often as its weight says, in a random order.
    ends = torch.from_numpy(pairs.weights.cumsum())
    draws = torch.searchsorted(ends, torch.linspace(0, ends[-1], STEPS * BATCH, dtype=ends.dtype))
    draws = draws.clamp(max=len(ends) - 1)[torch.randperm(len(draws))]
    noises = (torch.randn(31, BATCH, INPUTS) * INPUT_NOISE).unbind()
    for step, rows in enumerate(draws.view(STEPS, BATCH)):
        odds = model(inputs.index_select(0, rows) + noises[step % len(noises)]) - biases[rows]
        optimiser.zero_grad()
        nn.functional.binary_cross_entropy_with_logits(odds, apart[rows]).backward()
        optimiser.step()
        schedule.step()
    raw = first.weight / deviation  # so that it takes the inputs as they are
    arrays = raw.T, first.bias - raw @ mean, second.weight.T, second.bias, output.weight[0]
    arrays = (*arrays, output.bias)
    return MergeModel(*(np.ascontiguousarray(array.detach().numpy()) for array in arrays))


def one_round(kinds: list[list[Picture]], model: MergeModel, rng: np.random.Generator) -> Pairs:
    parts = []
    for kind, pictures in zip(KINDS, kinds, strict=True):
        jobs = [(picture, kind, model, *rng.spawn(1)) for picture in pictures]
        for pairs in map_threads(lambda job: meet_pairs(*job), jobs, None):
            parts.append(pairs._replace(weights=pairs.weights * kind.merge_share / kind.pictures))
    return Pairs(*map(np.concatenate, zip(*parts, strict=True)))


def fit_merge_model(data: Path, seed: int) -> None:
    """Fit it to the boundary network that is in the package, and write it there."""
    # The network's marks flatter the pictures that it saw. So the drawn ones are new here, and the
    # real ones, which are the same, are at least varied in other ways.
    kinds = prepare_all(data, seed + 1, describe)
    rng, model, rounds = np.random.default_rng(seed), first_model(), []
    torch.manual_seed(seed)
    torch.set_flush_denormal(True)  # the weights of dead units decay into slow numbers
    for number in range(ROUNDS):
        print(f"merge model: round {number + 1} of {ROUNDS}", flush=True)
        # The formula's pairs serve only to start.
        rounds = [*(rounds if number > 1 else []), one_round(kinds, model, rng)]
        model = fit(Pairs(*map(np.concatenate, zip(*rounds, strict=True))))
    weights.save_model(model)
