"""A region's features: means and shares, worked out from its sums once after each merge."""

from typing import NamedTuple

import numpy as np

from segtrack.core import graph
from segtrack.core.columns import Columns
from segtrack.core.feature_maps import BINS, CHANNELS, FLAT_BINS, GRADIENT, HISTOGRAMS, MARKS
from segtrack.core.graph import RegionGraph
from segtrack.core.jit import inlined

# The columns of the table of region features.
_features = Columns()
ROOT_HISTOGRAMS = _features.add(HISTOGRAMS * BINS)  # the root of each bin's share of the pixels
AREA = _features.add()  # in pixels of a photo of the usual size
PERIMETER = _features.add()  # the length of all its edges
TEXTURE = _features.add()  # this and the next six are means of the graph's sums
SHADING = _features.add()
MEANS = _features.add(CHANNELS)
OUTLINE_STRENGTH = _features.add()
OUTLINE_SALIENCE = _features.add()
OUTLINE_BOUNDARY = _features.add()
MEAN_MARKS = _features.add(MARKS)
VARIANCES = _features.add(CHANNELS)
FLAT_SHARE = _features.add()  # of its pixels that have no gradient
STRUCTURE = _features.add()  # the bands' variance over that of their noise: 1 for white noise
COLUMNS = _features.count

# The columns of the table of outlines, and the edge column that each sums over a region's edges.
OUTLINE_SOURCES = (graph.LENGTH, graph.MIDDLE_STRENGTH, graph.FINE_SALIENCE, graph.EDGE_BOUNDARY)
LENGTH_SUM, _STRENGTH_SUM, _SALIENCE_SUM, _BOUNDARY_SUM = range(len(OUTLINE_SOURCES))

LEAST_VARIANCE = 0.25  # that of rounding, in a picture with no noise


class Extent(NamedTuple):
    """How to bring sizes to those of a photo of the usual size."""

    scale: float  # how many pixels along a side stand for one of those
    is_volume: bool


@inlined
def sum_outlines(regions: RegionGraph, outlines: np.ndarray) -> None:
    """Fill `outlines`, (regions + 1, len(OUTLINE_SOURCES)) float64, which starts as zeros."""
    for edge in range(len(regions.pairs)):
        for side in range(2):
            for column, source in enumerate(OUTLINE_SOURCES):
                outlines[regions.pairs[edge, side], column] += regions.edges[edge, source]


@inlined
def describe_region(
    regions: RegionGraph, outlines: np.ndarray, label: int, extent: Extent, features: np.ndarray
) -> None:
    """Fill row `label` of `features`, which is (regions + 1, COLUMNS) float32."""
    moments, histograms = regions.moments, regions.histograms
    area = max(moments[label, graph.AREA], 1.0)
    per_pixel = np.float32(1 / area)
    for column in range(HISTOGRAMS * BINS):
        features[label, ROOT_HISTOGRAMS + column] = np.sqrt(histograms[label, column] * per_pixel)
    # A volume's regions are judged by their cross-section, which compares with those of pictures.
    features[label, AREA] = (area ** (2 / 3) if extent.is_volume else area) / extent.scale**2
    features[label, TEXTURE] = moments[label, graph.TEXTURE] * per_pixel
    features[label, SHADING] = moments[label, graph.SHADING] * per_pixel
    for channel in range(CHANNELS):
        mean = moments[label, graph.CHANNEL_SUMS + channel] / area
        mean_square = moments[label, graph.CHANNEL_SQUARES + channel] / area
        features[label, MEANS + channel] = mean
        features[label, VARIANCES + channel] = max(mean_square - mean * mean, 0.0)

    perimeter = max(outlines[label, LENGTH_SUM], 1e-3)
    features[label, PERIMETER] = perimeter
    features[label, OUTLINE_STRENGTH] = outlines[label, _STRENGTH_SUM] / perimeter
    features[label, OUTLINE_SALIENCE] = outlines[label, _SALIENCE_SUM] / perimeter
    features[label, OUTLINE_BOUNDARY] = outlines[label, _BOUNDARY_SUM] / perimeter
    for mark in range(MARKS):
        features[label, MEAN_MARKS + mark] = moments[label, graph.MARK_SUMS + mark] * per_pixel

    flat = np.float32(0)
    for column in range(GRADIENT * BINS, GRADIENT * BINS + FLAT_BINS):
        flat += histograms[label, column]
    features[label, FLAT_SHARE] = flat * per_pixel
    variation = 0.0
    for band in range(graph.count_bands(moments)):
        sums, squares = graph.band_columns(band)
        variation += moments[label, squares] - moments[label, sums] ** 2 / area
    noise = moments[label, graph.NOISE] / 2 + area * LEAST_VARIANCE / 4
    features[label, STRUCTURE] = variation / noise
