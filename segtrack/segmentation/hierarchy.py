"""The order in which plain regions merge, and cuts through it."""

from dataclasses import dataclass

import numpy as np

from segtrack import defaults
from segtrack.core import grouping, merging
from segtrack.core.graph import AREA, RegionGraph
from segtrack.core.merge_cost import MergeCriterion
from segtrack.core.merge_model import MergeModel
from segtrack.core.region_features import Extent
from segtrack.options.images import SegmentOptions
from segtrack.segmentation.pixels import Layout
from segtrack.segmentation.superpixels import count_for, size_criterion


@dataclass(frozen=True)
class Hierarchy:
    count: int  # plain regions
    merges: np.ndarray  # (steps, 2): the plain region that is kept, and the one that joins it
    levels: np.ndarray  # (steps,) never falling, strictly between 0 and 1; NaN with `size`
    pixels: float  # in all the regions

    def steps_for(self, options: SegmentOptions) -> int:
        regions = count_for(self.pixels, options.size) if options.size else options.regions
        return self.steps_to(options.merge, regions)

    def steps_to(self, merge: float | None, regions: int | None) -> int:
        if regions is not None:
            return int(np.clip(self.count - regions, 0, len(self.merges)))
        return int(np.searchsorted(self.levels, defaults.MERGE if merge is None else merge))

    def groups(self, steps: int) -> np.ndarray:
        """Map each plain label to its label after `steps` merges."""
        return grouping.group_regions(self.merges[:steps], self.count)

    def strengths(self, steps: int) -> np.ndarray:
        """For each region after `steps` merges, the level at which it next merges, or 1."""
        groups = self.groups(steps)
        strengths = np.ones(groups.max() + 1)
        with np.errstate(invalid="ignore"):
            np.minimum.at(strengths, groups[self.merges[steps:]], self.levels[steps:, None])
        return strengths[1:]


def make_criterion(
    layout: Layout, scale: float, model: MergeModel, size: int | None = None
) -> MergeCriterion:
    """That of the merge model; or, given a `size`, that of even and compact regions."""
    extent = Extent(scale, layout.is_volume)
    return MergeCriterion(model, extent, size_criterion(layout, size or 0))


def build_hierarchy(regions: RegionGraph, criterion: MergeCriterion) -> Hierarchy:
    """Merge until nothing touches. This uses up `regions`."""
    pixels = float(regions.moments[1:, AREA].sum())
    merges, odds = merging.merge_regions(regions, criterion, merging.REFRESH_GROWTH)
    levels = 1 / (1 + np.exp(-np.maximum.accumulate(odds.astype(float)).clip(-30, 30)))
    if criterion.even.size:  # its costs are not odds
        levels[:] = np.nan
    return Hierarchy(len(regions.moments) - 1, merges, levels, pixels)
