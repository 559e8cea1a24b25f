"""Plain regions: the classic mean shift result, from which the hierarchy grows."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from segtrack.core import climb
from segtrack.core.feature_maps import FeatureMaps
from segtrack.core.graph import LEANING, LENGTH, RegionGraph
from segtrack.core.graph_sums import build_graph
from segtrack.core.linking import LinkRule, link_regions
from segtrack.core.threads import map_threads
from segtrack.options.images import SegmentOptions
from segtrack.segmentation.feature_maps import blank_maps, make_feature_maps
from segtrack.segmentation.hierarchy import Hierarchy, build_hierarchy, make_criterion
from segtrack.segmentation.modes import Climber, Modes, find_modes, seed_strides, thinning
from segtrack.segmentation.pixels import Layout, Pixels
from segtrack.segmentation.statistics import ImageStatistics
from segtrack.segmentation.superpixels import grid_lines
from segtrack.segmentation.weights import load_model

# In range bandwidths. On a slope the modes of two seeds differ more than those of two pixels do, so
# this grows with the stride, by the power that keeps the number of regions about the same.
LINK_DISTANCE, _STRIDE_POWER = 0.3, 0.4
_MOST_LINK_DISTANCE = 0.6
_VOLUME_LINK_DISTANCE = 0.1  # a voxel has more neighbours through which regions can leak
_LEAST_SHARE = 0.25  # of `size`: `min_size` is lowered to this, to leave pieces to merge


@dataclass(frozen=True, repr=False, eq=False)
class Filtered:
    """An image, and the modes of its pixels."""

    layout: Layout
    pixels: Pixels
    statistics: ImageStatistics
    features: climb.Features
    modes: Modes

    def feature_maps(self, options: SegmentOptions) -> FeatureMaps:
        if options.size:
            return blank_maps(self.features, self.statistics, self.layout)
        return make_feature_maps(self.features, self.pixels.valid, self.statistics, self.layout)


@dataclass(frozen=True, repr=False, eq=False)
class PlainRegions:
    image: Filtered
    options: SegmentOptions
    labels: np.ndarray  # (depth, height, width) int32
    count: int
    maps: FeatureMaps | None = None  # if they were made ahead
    # In a clip, what the frame before adds to the cost of merging each of some pairs of labels.
    leanings: Callable[[np.ndarray], np.ndarray] | None = None

    def graph(self) -> RegionGraph:
        whole = np.array([(0, size) for size in self.labels.shape])
        maps, features = self.maps or self.image.feature_maps(self.options), self.image.features
        graph = build_graph(self.labels, self.count, features, maps, whole, self.options.threads)
        if self.leanings is not None:
            graph.edges[:, LEANING] = graph.edges[:, LENGTH] * self.leanings(graph.pairs)
        return graph

    @cached_property
    def hierarchy(self) -> Hierarchy:
        """Built on first use, so `merge=0` never pays for it."""
        layout, scale = self.image.layout, self.image.statistics.scale
        criterion = make_criterion(layout, scale, load_model(), self.options.size)
        return build_hierarchy(self.graph(), criterion)


def link_rule(image: Filtered, options: SegmentOptions, box: np.ndarray | None = None) -> LinkRule:
    """How to link the modes of an image, or those in a box of it."""
    layout = image.layout
    shape, is_volume = layout.volume_shape, layout.is_volume
    # The modes of a thinned copy are means over a wide window, and so differ less.
    is_thinned = thinning(layout, image.statistics.scale, options)
    stride = 1 if is_thinned else max(seed_strides(layout, options))
    distance = min(LINK_DISTANCE * stride**_STRIDE_POWER, _MOST_LINK_DISTANCE)
    distance = _VOLUME_LINK_DISTANCE if is_volume else distance
    min_size, fences = min(int(options.min_size), math.prod(shape)), [np.zeros(0, int)] * 3
    if options.size:
        min_size = min(min_size, int(_LEAST_SHARE * options.size))
        fences = grid_lines(layout, options.size)
    if box is not None:
        fences = [
            lines[(start <= lines) & (lines < stop)] - start
            for lines, (start, stop) in zip(fences, box, strict=True)
        ]
    return LinkRule(distance, min_size, is_volume, fences)


def find_plain_regions(
    pixels: Pixels,
    layout: Layout,
    statistics: ImageStatistics,
    options: SegmentOptions,
    features: climb.Features,
    climb_from: Climber | None = None,
) -> PlainRegions:
    def climb_and_link() -> PlainRegions:
        modes = find_modes(features, layout, statistics.scale, options, climb_from=climb_from)
        return link_modes(Filtered(layout, pixels, statistics, features, modes), options)

    def make_maps() -> FeatureMaps:
        return make_feature_maps(features, pixels.valid, statistics, layout)

    if options.merge == 0 or options.size:
        return climb_and_link()
    # Both have long serial parts, so they share the cores better side by side than in turn.
    tasks: list[Callable[[], Any]] = [climb_and_link, make_maps]
    plain, maps = map_threads(lambda task: task(), tasks, options.threads)
    return replace(plain, maps=maps)


def link_modes(image: Filtered, options: SegmentOptions) -> PlainRegions:
    modes, rule = image.modes, link_rule(image, options)
    labels, count = link_regions(modes.climbs.values, modes.paths, rule, options.threads)
    return PlainRegions(image, options, labels, count)
