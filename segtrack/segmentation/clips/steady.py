"""Each frame is segmented as a still is, but leans toward the regions of the frame before.

Optical flow says where each plain region was. Merging two that were in one region is then cheaper,
and merging two that were apart is dearer, so a border comes or goes only on clear evidence.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from segtrack.core.frame_pairs import AREA, LEAD, TRACED
from segtrack.core.graph import add_rows
from segtrack.core.grouping import relabel
from segtrack.options.images import SegmentOptions
from segtrack.segmentation.clips.identities import Regions
from segtrack.segmentation.clips.shot import Shot
from segtrack.segmentation.in_memory import InMemorySegmentation, read_image
from segtrack.segmentation.pixels import Layout, Pixels
from segtrack.segmentation.plain import find_plain_regions
from segtrack.segmentation.table import Ruler, Table

LEANING = 0.9  # the most by which the past moves an edge's cost, in log-odds
_LONGEST_BREAK = 2  # frames


@dataclass(frozen=True, repr=False, eq=False)
class SteadySegmentation(InMemorySegmentation):
    """A frame's regions, labelled with the ids that they have throughout the clip."""

    _ids: np.ndarray = field(kw_only=True)  # of each label from 0, as a still would number them

    @cached_property
    def labels(self) -> np.ndarray:
        return relabel(self._labels, self._ids)

    def table(self) -> Table:
        table, order = super().table() | {"label": self._ids[1:]}, self._ids[1:].argsort()
        return {name: column[order] for name, column in table.items()}


class ClipSegmenter:
    def __init__(self) -> None:
        self._frames, self._next_id = 0, 1
        self._shots: list[Shot] = []  # those of the last few frames, the latest first

    def segment(
        self, image: np.ndarray, options: SegmentOptions, ruler: Ruler
    ) -> SteadySegmentation:
        layout, pixels = read_image(image, None, options)
        if self._shots and self._shots[0].layout != layout:  # another picture, and no frame at all
            self._shots, self._next_id = [], 1
        shot = self._shot_of(pixels, layout, options)

        picture = shot.picture
        plain = find_plain_regions(
            pixels, layout, shot.statistics, options, picture.features, picture.climb
        )
        old_labels, sums = shot.trace(plain)
        certainty = (old_labels > 0) * sums[:, LEAD] / sums[:, AREA].clip(1)
        plain = replace(plain, leanings=partial(_leanings, old_labels, certainty))
        result = InMemorySegmentation.cut_from(plain, options, ruler)
        shot.labels, groups = result.labels.reshape(layout.volume_shape), result.groups

        totals = np.zeros((result.count + 1, sums.shape[1]))
        add_rows(totals, groups, sums)
        heirs = np.column_stack([groups, old_labels])[old_labels > 0].astype(np.int64) - 1
        shared = sums[old_labels > 0][:, [LEAD, TRACED]].mean(1)
        regions = Regions.from_sums(totals[1:], shot.statistics)
        ids = shot.identities.name(regions, heirs, shared, shot.statistics.units, self._next_id)
        self._next_id = max(self._next_id, int(ids.max(initial=0)) + 1)
        return SteadySegmentation(**vars(result), _ids=np.pad(ids, (1, 0)))

    def _shot_of(self, pixels: Pixels, layout: Layout, options: SegmentOptions) -> Shot:
        """The shot that a frame carries on, even after a flash or a blank frame; or a new one."""
        self._frames += 1
        recent = [one for one in self._shots if self._frames - one.last_frame <= _LONGEST_BREAK + 1]
        shot = next((one for one in recent if one.advance(pixels)), None)
        shot = shot or Shot(pixels, layout, options, recent[0].statistics if recent else None)
        shot.last_frame = self._frames
        self._shots = [shot, *(one for one in recent if one is not shot)]
        return shot


def _leanings(old_labels: np.ndarray, certainty: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """The first two have a row for each plain label: the region that it was in, and how surely."""
    first, second = old_labels[pairs.T]
    return np.where(first == second, -LEANING, LEANING) * certainty[pairs].prod(1)
