"""Make the feature maps: the picture at three blurs, its texture, its marks and histogram bins.

A picture is binned by its scale, so the merge model sees the same structures at any resolution.
"""

import math

import cv2
import numpy as np

from segtrack.core import feature_maps as maps
from segtrack.core.climb import Features
from segtrack.segmentation.network import mark_cells
from segtrack.segmentation.pixels import Layout
from segtrack.segmentation.scale import cell_size
from segtrack.segmentation.statistics import ImageStatistics

_SIGMAS = (0.7, 2.0, 5.0)  # in pixels of a usual photo
_TEXTURE_SIGMA = 3.0


def bin_picture(
    features: Features, valid: np.ndarray | None, statistics: ImageStatistics, layout: Layout
) -> np.ndarray:
    """The three channels in each cell: (CHANNELS, depth, rows, columns) float32."""
    cell, (depth, height, width) = cell_size(statistics.scale), features.shape
    axes = np.zeros((maps.CHANNELS, layout.bands), np.float32)
    axes[: len(statistics.axes)] = statistics.axes
    coverage = np.empty((depth, -(-height // cell), -(-width // cell)), np.float32)
    channels = np.empty((maps.CHANNELS, *coverage.shape), np.float32)
    gain, shift = _gain_and_shift(statistics)
    maps.bin_channels(features, gain, shift, axes, cell, channels, coverage)
    if valid is not None:  # continue the picture into hidden cells, so the mask is not an edge
        hidden, steps = coverage == 0, _cell_steps(layout, statistics)
        weight = np.maximum(_blur((~hidden).astype(np.float32), _SIGMAS[1], steps), 1e-6)
        for plane in channels:
            plane[hidden] = (_blur(plane, _SIGMAS[1], steps) / weight)[hidden]
    return channels


def make_feature_maps(
    features: Features, valid: np.ndarray | None, statistics: ImageStatistics, layout: Layout
) -> maps.FeatureMaps:
    channels = bin_picture(features, valid, statistics, layout)
    steps, cells = _cell_steps(layout, statistics), channels.shape[1:]
    planes = np.empty((maps.PLANES, *cells), np.float32)
    for channel in range(maps.CHANNELS):
        source, blurred = channels[channel], 0.0
        for first, sigma in zip((maps.FINE, maps.MIDDLE, maps.COARSE), _SIGMAS, strict=True):
            source = _blur(source, math.sqrt(sigma**2 - blurred**2), steps, planes[first + channel])
            blurred = sigma
    bins = np.empty((maps.HISTOGRAMS, *cells), np.uint8)
    maps.measure_texture(planes, np.array(steps, np.float32), bins)
    for plane in planes[maps.TEXTURE_X :]:
        _blur(plane, _TEXTURE_SIGMA, steps, plane)
    return blank_maps(features, statistics, layout)._replace(
        planes=planes, marks=mark_cells(channels), bins=bins, cell=cell_size(statistics.scale)
    )


def blank_maps(features: Features, statistics: ImageStatistics, layout: Layout) -> maps.FeatureMaps:
    """One empty cell to a slice, for a cost that reads only the graph's shapes and bands."""
    cells = (features.shape[0], 1, 1)
    return maps.FeatureMaps(
        np.zeros((maps.PLANES, *cells), np.float32),
        np.zeros((maps.MARKS, *cells), np.float32),
        np.zeros((maps.HISTOGRAMS, *cells), np.uint8),
        max(features.shape),
        np.array(_cell_steps(layout, statistics), np.float32),
        np.array(layout.stretch, np.float32),
        *_gain_and_shift(statistics),
    )


def _gain_and_shift(statistics: ImageStatistics) -> tuple[np.ndarray, np.ndarray]:
    gain, shift = statistics.bandwidth / statistics.units, statistics.centre / statistics.units
    return gain.astype(np.float32), shift.astype(np.float32)


def _cell_steps(layout: Layout, statistics: ImageStatistics) -> tuple[float, float, float]:
    """From cell to cell along z, y and x, in pixels of the reference."""
    cell, (z, y, x) = cell_size(statistics.scale), layout.stretch
    zoom = max(1.0, statistics.scale) / cell
    return z / cell / zoom, y / zoom, x / zoom


def _blur(
    volume: np.ndarray, sigma: float, steps: tuple[float, ...], out: np.ndarray | None = None
) -> np.ndarray:
    out = np.empty_like(volume) if out is None else out
    z, y, x = (
        cv2.getGaussianKernel(2 * math.ceil(2.2 * sigma / step) + 1, sigma / step, cv2.CV_32F)
        for step in (max(steps[0], 0.5), *steps[1:])
    )
    for source, target in zip(volume, out, strict=True):
        cv2.sepFilter2D(source, -1, x, y, dst=target, borderType=cv2.BORDER_REFLECT)
    if len(out) > 1:
        flat = out.reshape(len(out), -1)
        cv2.sepFilter2D(
            flat, -1, np.ones(1, np.float32), z, dst=flat, borderType=cv2.BORDER_REFLECT
        )
    return out
