"""Plain regions: the classic mean shift result, from which the hierarchy grows."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from segtrack.core import climb, graph
from segtrack.core.linking import link_regions
from segtrack.core.threads import map_threads
from segtrack.segmentation.evidence import gather_evidence
from segtrack.segmentation.filtering import climb_features, make_features, make_window
from segtrack.segmentation.hierarchy import Hierarchy, build_hierarchy, load_model, make_judge
from segtrack.segmentation.options import SegmentOptions
from segtrack.segmentation.pixels import Layout, Pixels
from segtrack.segmentation.survey import Survey


@dataclass(frozen=True, repr=False, eq=False)
class PlainRegions:
    layout: Layout
    pixels: Pixels
    survey: Survey
    features: climb.Features
    climbs: climb.Climbs
    labels: np.ndarray  # (depth, height, width) int32
    count: int
    threads: int | None
    evidence: graph.Evidence | None  # if it was gathered ahead

    def summarise(self) -> graph.Graph:
        whole = np.array([(0, size) for size in self.labels.shape])
        evidence = self.evidence or gather_evidence(
            self.features, self.pixels.valid, self.survey, self.layout
        )
        return graph.summarise(
            self.labels, self.count, self.features, evidence, whole, self.threads
        )

    @cached_property
    def hierarchy(self) -> Hierarchy:
        """Built on first use, so `merge=0` never pays for it."""
        regions = self.summarise()
        return build_hierarchy(regions, make_judge(regions, self.layout, load_model()))


def find_plain_regions(
    pixels: Pixels, layout: Layout, survey: Survey, options: SegmentOptions
) -> PlainRegions:
    window = make_window(layout, options)
    features = make_features(pixels, survey, window, options.threads)
    climbs = climb_features(features, window, options)
    min_size = min(int(options.min_size), climbs.steps.size)
    # Linking is mostly serial, so another thread meanwhile gathers what merging will need.
    tasks: list[Callable[[], Any]] = [
        lambda: link_regions(climbs.values, min_size, options.threads)
    ]
    if options.merge != 0:
        tasks.append(lambda: gather_evidence(features, pixels.valid, survey, layout))
    (labels, count), evidence, *_ = *map_threads(lambda task: task(), tasks, options.threads), None
    return PlainRegions(
        layout, pixels, survey, features, climbs, labels, count, options.threads, evidence
    )
