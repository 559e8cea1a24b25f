"""What merging two regions costs: a model fitted on photos, overruled where objects are plain."""

from typing import NamedTuple

import numpy as np

from segtrack.core import graph, lanes
from segtrack.core.graph import BINS, HISTOGRAMS, Graph
from segtrack.core.jit import compiled, inlined

INPUTS, HIDDEN = 64, 48
_HIDDEN_OFFSETS = tuple(range(0, HIDDEN, lanes.WIDTH))

# Columns of a region's traits, which are worked out once per merge, after the histograms' roots.
_SIZE, _PERIMETER, _GRAIN, _RELIEF, _STRUCTURE, _MEANS, _SPREADS = 64, 65, 66, 67, 68, 69, 72
_FLATNESS, _OUTLINE, _SHARPNESS, TRAITS = 75, 76, 77, 78

# Two regions of pure noise stand clear at this many deviations apart; structured ones need more.
_CLEAR_DEVIATIONS = 3.0
# Structure is a region's variance over that of its noise: 1 for white noise, with some slack.
_NOISE_ONLY = 1.5
_LEAST_VARIANCE = 0.25
_SLIVER, _WIDE_SURFACE = 100, 5000
# Flat fills: this share of each has no gradient, and the edge climbs this much of the step a pixel.
_FLAT_SHARE, _FLAT_CONTRAST, _CRISP = 0.3, 4.0, 0.15
# What is summed over all of a region's borders.
PERIMETER_COLUMNS = (graph.LENGTH, graph.ROOTS + 1, graph.RATIO)


class Judge(NamedTuple):
    """Everything that a cost depends on besides the two regions and their border."""

    # float32 rows of HIDDEN: the hidden layer's weights and biases, the output's weights, its bias
    model: np.ndarray
    scale: float  # the picture's width over that of the photos that the model was fitted on
    is_volume: bool
    objects: np.ndarray  # each region's object, or empty unless the image is objects on a ground


@inlined
def describe_region(
    regions: Graph, perimeters: np.ndarray, label: int, judge: Judge, traits: np.ndarray
) -> None:
    moments, histograms = regions.moments, regions.histograms
    area, perimeter = max(moments[label, graph.AREA], 1.0), max(perimeters[label, 0], 1e-3)
    share = np.float32(1 / area)
    for column in range(HISTOGRAMS * BINS):
        traits[label, column] = np.sqrt(histograms[label, column] * share)
    # The model knows pictures only, so a volume's regions are judged by their cross-section.
    traits[label, _SIZE] = (area ** (2 / 3) if judge.is_volume else area) / judge.scale**2
    traits[label, _PERIMETER] = perimeter
    traits[label, _OUTLINE] = perimeters[label, 1] / perimeter
    traits[label, _SHARPNESS] = perimeters[label, 2] / perimeter
    traits[label, _GRAIN] = moments[label, graph.GRAIN] * share
    traits[label, _RELIEF] = moments[label, graph.RELIEF] * share
    faint = (HISTOGRAMS - 1) * BINS
    traits[label, _FLATNESS] = (histograms[label, faint] + histograms[label, faint + 1]) * share
    variance = 0.0
    for column in range(graph.BANDS, moments.shape[1], 2):
        variance += moments[label, column + 1] - moments[label, column] ** 2 / area
    traits[label, _STRUCTURE] = variance / (
        moments[label, graph.JITTER] / 2 + area * _LEAST_VARIANCE / 4
    )
    for channel in range(3):
        mean = moments[label, graph.CHANNELS + 2 * channel] / area
        square = moments[label, graph.CHANNELS + 2 * channel + 1] / area
        traits[label, _MEANS + channel] = mean
        traits[label, _SPREADS + channel] = max(square - mean * mean, 0.0)


@inlined
def describe_pair(
    borders: np.ndarray,
    border: int,
    traits: np.ndarray,
    small: int,
    large: int,
    judge: Judge,
    inputs: np.ndarray,
) -> None:
    """Fill `inputs` with the model's inputs: the logarithms of the quantities below."""
    f = np.float32
    length = borders[border, graph.LENGTH]
    share = f(1) / length
    extent = (f(2) * np.sqrt(length) if judge.is_volume else length) / f(judge.scale)
    inputs[0], inputs[1], inputs[2] = traits[small, _SIZE], traits[large, _SIZE], extent
    inputs[3] = length / traits[small, _PERIMETER]
    inputs[4] = length / traits[large, _PERIMETER]
    inputs[5] = max(f(1) - inputs[3], f(0)) + f(0.05)
    for histogram in range(HISTOGRAMS):
        first, second = small * TRAITS + histogram * BINS, large * TRAITS + histogram * BINS
        own = lanes.load(traits, first, (0,))
        overlap = own * lanes.load(traits, second, (0,))
        shared = lanes.total(overlap)
        inputs[48 + histogram] = lanes.total(overlap * own) + f(0.02)
        inputs[6 + histogram] = max(f(1) - shared, f(0)) + f(0.01)
        inputs[10 + histogram] = shared + f(0.05)
    light = traits[small, _MEANS] - traits[large, _MEANS]
    a = traits[small, _MEANS + 1] - traits[large, _MEANS + 1]
    b = traits[small, _MEANS + 2] - traits[large, _MEANS + 2]
    inputs[14], inputs[15] = light * light + f(2), a * a + b * b + f(1)
    for side, label in enumerate((small, large)):
        inputs[16 + side] = traits[label, _SPREADS] + f(1)
        inputs[18 + side] = traits[label, _SPREADS + 1] + traits[label, _SPREADS + 2] + f(0.5)
        inputs[20 + side] = traits[label, _GRAIN] + f(0.1)
        inputs[22 + side] = traits[label, _RELIEF] + f(0.1)
        inputs[24 + side] = max(traits[label, _MEANS] + f(100), f(10))
        a, b = traits[label, _MEANS + 1], traits[label, _MEANS + 2]
        inputs[26 + side] = a * a + b * b + f(10)
        inputs[52 + side] = max(traits[label, _OUTLINE], f(0)) + f(0.1)
        inputs[54 + side] = max(traits[label, _SHARPNESS], f(0)) + f(0.1)
    for scale in range(3):
        column = graph.FLUX + 3 * scale
        a, b = borders[border, column + 1] * share, borders[border, column + 2] * share
        inputs[28 + scale] = abs(borders[border, column]) * share + f(0.1)
        inputs[31 + scale] = a * a + b * b + f(0.002)
    a, b = (
        borders[border, graph.FLUX + graph.ENERGY],
        borders[border, graph.FLUX + graph.ENERGY + 1],
    )
    inputs[34], inputs[35] = abs(a + b) * share + f(0.01), abs(a - b) * share + f(0.01)
    for column in range(12):
        inputs[36 + column] = borders[border, graph.SLOPE + column] * share + f(0.03)
    straightness = f(0.05)
    for axis in range(3):
        straightness += abs(borders[border, graph.NORMAL + axis]) * share
    inputs[56] = straightness
    inputs[57] = abs(borders[border, graph.NORMAL + 1]) * share + f(0.2)
    level = borders[border, graph.LEVEL] * share * f(0.5)
    dip = (traits[small, _MEANS] + traits[large, _MEANS]) * f(0.5) - level
    inputs[58], inputs[59] = max(dip, f(0)) + f(2), max(-dip, f(0)) + f(2)
    inputs[60] = traits[small, _SIZE] + f(2000)
    for channel in range(3):
        gap = traits[small, _MEANS + channel] - traits[large, _MEANS + channel]
        variance = traits[small, _SPREADS + channel] + traits[large, _SPREADS + channel]
        inputs[61 + channel] = gap * gap / (variance + f(1)) + f(0.3)


@inlined
def predict(inputs: np.ndarray, judge: Judge) -> float:
    """The model's log-odds that people put the two regions in different segments."""
    for first in range(0, INPUTS, lanes.WIDTH):
        lanes.store(inputs, first, lanes.rough_log2(lanes.load(inputs, first, (0,))))
    even = lanes.load(judge.model, INPUTS * HIDDEN, _HIDDEN_OFFSETS)
    odd = lanes.zeros_like(even)
    for row in range(0, INPUTS, 2):  # two sums halve the wait on the adder
        even = even + lanes.load(judge.model, row * HIDDEN, _HIDDEN_OFFSETS) * inputs[row]
        odd = odd + lanes.load(judge.model, (row + 1) * HIDDEN, _HIDDEN_OFFSETS) * inputs[row + 1]
    hidden = even + odd
    weighted = lanes.maximum(hidden, 0) * lanes.load(
        judge.model, (INPUTS + 1) * HIDDEN, _HIDDEN_OFFSETS
    )
    return lanes.total(weighted) + judge.model[INPUTS + 2, 0]


@inlined
def stand_clear(moments: np.ndarray, traits: np.ndarray, a: int, b: int) -> bool:
    """Whether two regions differ by far more than their noise, and hold little else than noise."""
    share_a, share_b = 1 / moments[a, graph.AREA], 1 / moments[b, graph.AREA]
    separation = 0.0
    for column in range(graph.BANDS, moments.shape[1], 2):
        mean_a, mean_b = moments[a, column] * share_a, moments[b, column] * share_b
        variance_a = moments[a, column + 1] * share_a - mean_a * mean_a
        variance_b = moments[b, column + 1] * share_b - mean_b * mean_b
        separation += (mean_a - mean_b) ** 2 / (max(variance_a, variance_b) + _LEAST_VARIANCE)
    structure = max(traits[a, _STRUCTURE], traits[b, _STRUCTURE], _NOISE_ONLY)
    return separation > _CLEAR_DEVIATIONS**2 * structure / _NOISE_ONLY


@inlined
def flat_shapes(borders: np.ndarray, border: int, traits: np.ndarray, a: int, b: int) -> bool:
    """Whether two regions are flat fills with a crisp edge, even if smoothed or compressed."""
    contrast = slope = np.float32(0)
    for channel in range(3):
        contrast += (traits[a, _MEANS + channel] - traits[b, _MEANS + channel]) ** 2
        slope += (borders[border, graph.FLUX + channel] / borders[border, graph.LENGTH]) ** 2
    flat = min(traits[a, _FLATNESS], traits[b, _FLATNESS]) > _FLAT_SHARE
    return flat and contrast > _FLAT_CONTRAST**2 and slope > _CRISP**2 * contrast


@inlined
def _above_zero(odds: float) -> float:
    """Squeeze log-odds to the far side of the default cut, keeping their order."""
    return odds if odds > 1 else np.float32(1) / (np.float32(2) - odds)


@inlined
def merge_cost(
    regions: Graph, border: int, traits: np.ndarray, judge: Judge, inputs: np.ndarray
) -> float:
    """The log-odds that a border should stay. `inputs` is scratch space."""
    a, b = np.uint64(regions.pairs[border, 0]), np.uint64(regions.pairs[border, 1])
    small, large = (a, b) if traits[a, _SIZE] <= traits[b, _SIZE] else (b, a)
    describe_pair(regions.borders, border, traits, small, large, judge, inputs)
    odds = predict(inputs, judge)
    is_scatter = len(judge.objects) > 0
    is_ground = is_scatter and judge.objects[a] == judge.objects[b] == 0
    # A sliver between an object and the ground is the object's blur, however clear it stands.
    is_island = regions.borders[border, graph.LENGTH] > 0.9 * traits[small, _PERIMETER]
    is_skirt = is_ground and not is_island and regions.moments[small, graph.AREA] < _SLIVER
    if not is_skirt and (
        stand_clear(regions.moments, traits, a, b)
        or flat_shapes(regions.borders, border, traits, a, b)
    ):
        return _above_zero(odds)
    # A ground that is two wide surfaces may still be parted, if the model is sure.
    if not is_scatter or (is_ground and odds > 1 and traits[small, _SIZE] > _WIDE_SURFACE):
        return odds
    return -_above_zero(-odds) if judge.objects[a] == judge.objects[b] else _above_zero(odds)


@inlined
def sum_perimeters(regions: Graph, perimeters: np.ndarray) -> None:
    for border in range(len(regions.pairs)):
        for side in range(2):
            for place, column in enumerate(PERIMETER_COLUMNS):
                perimeters[regions.pairs[border, side], place] += regions.borders[border, column]


@compiled
def price_borders(regions: Graph, judge: Judge) -> tuple[np.ndarray, np.ndarray]:
    """Return every border's model inputs, to fit it on, and its cost."""
    perimeters = np.zeros((len(regions.moments), len(PERIMETER_COLUMNS)))
    traits = np.zeros((len(regions.moments), TRAITS), np.float32)
    inputs = np.empty((len(regions.pairs), INPUTS), np.float32)
    sum_perimeters(regions, perimeters)
    for label in range(len(traits)):
        describe_region(regions, perimeters, label, judge, traits)
    costs = np.empty(len(inputs), np.float32)
    for border in range(len(inputs)):
        costs[border] = merge_cost(regions, border, traits, judge, inputs[border])
    return inputs, costs
