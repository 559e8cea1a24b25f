"""The order in which plain regions merge, and cuts through it."""

import functools
from dataclasses import dataclass
from importlib import resources

import numpy as np

from segtrack import defaults
from segtrack.core import graph, merging
from segtrack.core.merge_cost import Judge
from segtrack.segmentation.evidence import picture_scale
from segtrack.segmentation.objects import find_objects
from segtrack.segmentation.pixels import Layout

MODEL_FILE = "merge_model.npy"


@dataclass(frozen=True)
class Hierarchy:
    count: int  # plain regions
    merges: np.ndarray  # (steps, 2): the plain region that is kept, and the one that joins it
    levels: np.ndarray  # (steps,) never falling, strictly between 0 and 1

    def steps_to(self, merge: float | None, regions: int | None) -> int:
        if regions is not None:
            return int(np.clip(self.count - regions, 0, len(self.merges)))
        return int(np.searchsorted(self.levels, defaults.MERGE if merge is None else merge))

    def groups(self, steps: int) -> np.ndarray:
        """Map each plain label to its label after `steps` merges."""
        return merging.group_regions(self.merges[:steps], self.count)

    def strengths(self, steps: int) -> np.ndarray:
        """For each region after `steps` merges, the level at which it next merges, or 1."""
        groups = self.groups(steps)
        strengths = np.ones(groups.max() + 1)
        np.minimum.at(strengths, groups[self.merges[steps:]], self.levels[steps:, None])
        return strengths[1:]


@functools.cache
def load_model() -> np.ndarray:
    """The weights that `scripts/fit_merge_model.py` writes."""
    with (resources.files(__package__) / MODEL_FILE).open("rb") as file:
        return np.load(file)


def make_judge(regions: graph.Graph, layout: Layout, model: np.ndarray) -> Judge:
    is_volume = layout.volume_shape[0] > 1
    return Judge(model, picture_scale(layout), is_volume, find_objects(regions, is_volume))


def build_hierarchy(regions: graph.Graph, judge: Judge) -> Hierarchy:
    """Merge until nothing touches. This uses up `regions`."""
    merges, odds = merging.merge_regions(regions, judge, merging.REPRICE_GROWTH)
    levels = 1 / (1 + np.exp(-np.maximum.accumulate(odds.astype(float)).clip(-30, 30)))
    return Hierarchy(len(regions.moments) - 1, merges, levels)
