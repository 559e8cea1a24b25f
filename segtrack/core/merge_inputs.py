"""The merge model's inputs: what it is told about an edge and the two regions that it joins.

The model sees the logarithm of each input, so each is above 0. The small constant that is added
to most sets the size below which differences stop mattering. Colours spread over about 100.
"""

from typing import Any, NamedTuple, get_type_hints

import numpy as np
from numpy import float32 as f

from segtrack.core import graph, lanes
from segtrack.core import region_features as region
from segtrack.core.feature_maps import (
    BINS,
    BOUNDARY,
    CHANNELS,
    CHROMA_A,
    CHROMA_B,
    FINE,
    GRADIENT,
    GROUND,
    LIGHTNESS,
    OBJECT,
    TEXTURE_X,
    TEXTURE_Y,
)
from segtrack.core.graph import RegionGraph
from segtrack.core.jit import inlined
from segtrack.core.region_features import Extent

# The model saw hardly a picture of a higher scale. Told of one, it keeps every speck of a photo.
MOST_FITTED_SCALE = 5.0


class RegionInputs(NamedTuple):
    """One of the two regions."""

    area: float
    edge_share: float  # of its perimeter
    lightness: float
    chroma: float  # squared
    lightness_variance: float
    chroma_variance: float
    texture: float
    shading: float
    outline_strength: float
    outline_salience: float
    outline_boundary: float  # the mean of that mark along its whole outline
    inner_boundary: float  # and over its area
    object_odds: float
    ground_odds: float
    flat_share: float
    structure: float  # 1 if it holds nothing but white noise


@inlined
def _describe_region(own: np.ndarray, length: float) -> RegionInputs:
    """`own` is its row of the region features, and `length` is the edge's."""
    a, b = own[region.MEANS + CHROMA_A], own[region.MEANS + CHROMA_B]
    chroma_variance = own[region.VARIANCES + CHROMA_A] + own[region.VARIANCES + CHROMA_B]
    return RegionInputs(
        area=own[region.AREA],
        edge_share=length / own[region.PERIMETER],
        lightness=max(own[region.MEANS + LIGHTNESS] + f(100), f(10)),
        chroma=a * a + b * b + f(10),
        lightness_variance=own[region.VARIANCES + LIGHTNESS] + f(1),
        chroma_variance=chroma_variance + f(0.5),
        texture=own[region.TEXTURE] + f(0.1),
        shading=own[region.SHADING] + f(0.1),
        outline_strength=max(own[region.OUTLINE_STRENGTH], f(0)) + f(0.1),
        outline_salience=max(own[region.OUTLINE_SALIENCE], f(0)) + f(0.1),
        outline_boundary=_odds(own[region.OUTLINE_BOUNDARY]),
        inner_boundary=_odds(own[region.MEAN_MARKS + BOUNDARY]),
        object_odds=_odds(own[region.MEAN_MARKS + OBJECT]),
        ground_odds=_odds(own[region.MEAN_MARKS + GROUND]),
        flat_share=own[region.FLAT_SHARE] + f(0.05),
        structure=min(max(own[region.STRUCTURE], f(0)), f(30)) + f(0.3),
    )


@inlined
def _odds(chance: float) -> float:
    chance = min(max(chance, f(0)), f(1))
    return (chance + f(0.01)) / (f(1.01) - chance)


class ShapeInputs(NamedTuple):
    """How the two regions lie."""

    edge_length: float
    free_share: float  # of the small region's perimeter, what is not this edge
    straightness: float  # 1 for an edge that never turns back, 0 for a closed one
    levelness: float  # 1 for a horizontal edge
    bulk: float  # the small region's area again, but only thousands of pixels count
    scale: float  # the picture's, where a usual photo's is 1
    axes: float  # 2, or 3 in a volume


@inlined
def _describe_shape(edge: np.ndarray, small: np.ndarray, extent: Extent) -> ShapeInputs:
    length = edge[graph.LENGTH]
    per_length = f(1) / length
    straightness = f(0.05)
    for axis in range(3):
        straightness += abs(edge[graph.NORMAL + axis]) * per_length
    return ShapeInputs(
        edge_length=(f(2) * np.sqrt(length) if extent.is_volume else length) / f(extent.scale),
        free_share=max(f(1) - length / small[region.PERIMETER], f(0)) + f(0.05),
        straightness=straightness,
        levelness=abs(edge[graph.NORMAL + 1]) * per_length + f(0.2),
        bulk=small[region.AREA] + f(2000),
        scale=f(min(extent.scale, MOST_FITTED_SCALE)),
        axes=f(2 + extent.is_volume),
    )


class ColourInputs(NamedTuple):
    """How the two regions' mean colours differ."""

    lightness_difference: float  # squared
    chroma_difference: float
    lightness_separation: float  # Fisher's ratio: the squared difference over both variances
    chroma_a_separation: float
    chroma_b_separation: float


@inlined
def _compare_colours(small: np.ndarray, large: np.ndarray) -> ColourInputs:
    light = small[region.MEANS + LIGHTNESS] - large[region.MEANS + LIGHTNESS]
    a = small[region.MEANS + CHROMA_A] - large[region.MEANS + CHROMA_A]
    b = small[region.MEANS + CHROMA_B] - large[region.MEANS + CHROMA_B]
    return ColourInputs(
        lightness_difference=light * light + f(2),
        chroma_difference=a * a + b * b + f(1),
        lightness_separation=_separation(small, large, LIGHTNESS),
        chroma_a_separation=_separation(small, large, CHROMA_A),
        chroma_b_separation=_separation(small, large, CHROMA_B),
    )


@inlined
def _separation(small: np.ndarray, large: np.ndarray, channel: int) -> float:
    gap = small[region.MEANS + channel] - large[region.MEANS + channel]
    variance = small[region.VARIANCES + channel] + large[region.VARIANCES + channel]
    return gap * gap / (variance + f(1)) + f(0.3)


class HistogramInputs(NamedTuple):
    """How one histogram, p in the small region and q in the large one, differs."""

    overlap: float  # the Bhattacharyya coefficient, Σ √(pq)
    distance: float  # 1 less that: the squared Hellinger distance
    likelihood: float  # Σ p √q: how usual the small region's values are in the large one


@inlined
def _compare_histograms(small: np.ndarray, large: np.ndarray, histogram: int) -> HistogramInputs:
    first = region.ROOT_HISTOGRAMS + histogram * BINS
    root_p, root_q = lanes.load_one(small, first), lanes.load_one(large, first)
    overlap = lanes.total(root_p * root_q)
    return HistogramInputs(
        overlap=overlap + f(0.05),
        distance=max(f(1) - overlap, f(0)) + f(0.01),
        likelihood=lanes.total(root_p * root_q * root_p) + f(0.02),
    )


class GradientInputs(NamedTuple):
    """The mean gradient across the edge, at one blur. In a step, opposite signs cancel."""

    lightness_step: float
    chroma_step: float  # squared
    lightness_gradient: float
    chroma_gradient: float


@inlined
def _describe_gradients(edge: np.ndarray, blur: int) -> GradientInputs:
    per_length = f(1) / edge[graph.LENGTH]
    signed = graph.SIGNED_GRADIENTS + FINE + CHANNELS * blur
    a, b = edge[signed + CHROMA_A] * per_length, edge[signed + CHROMA_B] * per_length
    return GradientInputs(
        lightness_step=abs(edge[signed + LIGHTNESS]) * per_length + f(0.1),
        chroma_step=a * a + b * b + f(0.002),
        lightness_gradient=edge[graph.LIGHTNESS_GRADIENTS + blur] * per_length + f(0.03),
        chroma_gradient=edge[graph.CHROMA_GRADIENTS + blur] * per_length + f(0.03),
    )


class BorderInputs(NamedTuple):
    """The rest of what lies along the edge. The first six are means of the graph's sums."""

    fine_salience: float
    middle_salience: float
    fine_strength: float
    middle_strength: float
    texture: float
    texture_gradient: float
    texture_step: float  # in the amount of texture
    direction_step: float  # in its direction
    darkness: float  # how much darker the edge is than the two regions, as a drawn line is
    brightness: float


@inlined
def _describe_border(edge: np.ndarray, small: np.ndarray, large: np.ndarray) -> BorderInputs:
    per_length = f(1) / edge[graph.LENGTH]
    step_x = edge[graph.SIGNED_GRADIENTS + TEXTURE_X]
    step_y = edge[graph.SIGNED_GRADIENTS + TEXTURE_Y]
    inside = (small[region.MEANS + LIGHTNESS] + large[region.MEANS + LIGHTNESS]) * f(0.5)
    dip = inside - edge[graph.EDGE_LIGHTNESS] * per_length * f(0.5)
    return BorderInputs(
        fine_salience=edge[graph.FINE_SALIENCE] * per_length + f(0.03),
        middle_salience=edge[graph.MIDDLE_SALIENCE] * per_length + f(0.03),
        fine_strength=edge[graph.FINE_STRENGTH] * per_length + f(0.03),
        middle_strength=edge[graph.MIDDLE_STRENGTH] * per_length + f(0.03),
        texture=edge[graph.EDGE_TEXTURE] * per_length + f(0.03),
        texture_gradient=edge[graph.TEXTURE_GRADIENT] * per_length + f(0.03),
        texture_step=abs(step_x + step_y) * per_length + f(0.01),
        direction_step=abs(step_x - step_y) * per_length + f(0.01),
        darkness=max(dip, f(0)) + f(2),
        brightness=max(-dip, f(0)) + f(2),
    )


class MarkInputs(NamedTuple):
    """The boundary network's marks along the edge, each as odds."""

    boundary: float
    boundary_root: float
    object: float


@inlined
def _describe_marks(edge: np.ndarray) -> MarkInputs:
    per_length = f(1) / edge[graph.LENGTH]
    return MarkInputs(
        boundary=_odds(edge[graph.EDGE_BOUNDARY] * per_length),
        boundary_root=_odds(edge[graph.EDGE_BOUNDARY_ROOT] * per_length),
        object=_odds(edge[graph.EDGE_OBJECT] * per_length),
    )


class BandInputs(NamedTuple):
    """How the regions differ in the image's own bands and pixels, which show more than the maps."""

    difference: float  # squared, in the band where that is greatest
    separation: float  # each band's squared difference over the greater variance, added up


@inlined
def _compare_bands(moments: np.ndarray, small: int, large: int) -> BandInputs:
    per_a, per_b = (
        1 / max(moments[small, graph.AREA], 1.0),
        1 / max(moments[large, graph.AREA], 1.0),
    )
    difference = separation = 0.0
    for band in range(graph.count_bands(moments)):
        sums, squares = graph.band_columns(band)
        mean_a, mean_b = moments[small, sums] * per_a, moments[large, sums] * per_b
        variance_a = moments[small, squares] * per_a - mean_a * mean_a
        variance_b = moments[large, squares] * per_b - mean_b * mean_b
        difference = max(difference, (mean_a - mean_b) ** 2)
        separation += (mean_a - mean_b) ** 2 / (
            max(variance_a, variance_b, 0.0) + region.LEAST_VARIANCE
        )
    return BandInputs(
        difference=f(min(difference, 4e4) + 2), separation=f(min(separation, 1e3) + 0.5)
    )


class MergeInputs(NamedTuple):
    """All of them. An input's name is its group's and its own, such as "small.area"."""

    small: RegionInputs
    large: RegionInputs
    shape: ShapeInputs
    colour: ColourInputs
    lightness_histogram: HistogramInputs
    chroma_a_histogram: HistogramInputs
    chroma_b_histogram: HistogramInputs
    gradient_histogram: HistogramInputs
    fine: GradientInputs
    middle: GradientInputs
    coarse: GradientInputs
    border: BorderInputs
    marks: MarkInputs
    bands: BandInputs


@inlined
def describe_edge(
    regions: RegionGraph,
    number: int,
    features: np.ndarray,
    small_label: int,
    large_label: int,
    extent: Extent,
) -> Any:
    """The `MergeInputs` of one of the graph's edges. `features` is the table of region features."""
    edge, small, large = regions.edges[number], features[small_label], features[large_label]
    return MergeInputs(
        small=_describe_region(small, edge[graph.LENGTH]),
        large=_describe_region(large, edge[graph.LENGTH]),
        shape=_describe_shape(edge, small, extent),
        colour=_compare_colours(small, large),
        lightness_histogram=_compare_histograms(small, large, LIGHTNESS),
        chroma_a_histogram=_compare_histograms(small, large, CHROMA_A),
        chroma_b_histogram=_compare_histograms(small, large, CHROMA_B),
        gradient_histogram=_compare_histograms(small, large, GRADIENT),
        fine=_describe_gradients(edge, 0),
        middle=_describe_gradients(edge, 1),
        coarse=_describe_gradients(edge, 2),
        border=_describe_border(edge, small, large),
        marks=_describe_marks(edge),
        bands=_compare_bands(regions.moments, small_label, large_label),
    )


INPUT_NAMES = tuple(
    f"{group}.{name}"
    for group, inputs in get_type_hints(MergeInputs).items()
    for name in inputs._fields
)
INPUTS = len(INPUT_NAMES)
