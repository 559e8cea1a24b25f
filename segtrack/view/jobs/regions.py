"""Dividing a still into regions. The page holds the hierarchy, so its slider answers at once."""

from collections.abc import Callable, Iterator
from typing import Any

import msgspec

from segtrack import defaults, stages
from segtrack.pipeline.frame import Frame
from segtrack.segmentation.in_memory import InMemorySegmentation
from segtrack.view.changes import Changes
from segtrack.view.commands import Flag, flags_for
from segtrack.view.job import Export
from segtrack.view.jobs.labelling import LABELS, OVERLAY, LabellingJob
from segtrack.view.reading import Reading
from segtrack.view.still import Still


class RegionWork(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """With a `size`, the regions are even, and `merge` is only remembered."""

    merge: float = defaults.MERGE
    size: int | None = None
    spatial_bandwidth: float | None = None
    range_bandwidth: tuple[float, ...] | None = None
    min_size: int | None = None

    @property
    def settings(self) -> dict[str, Any]:
        """All that is set, but for `merge`."""
        fields = msgspec.structs.asdict(self).items()
        return {name: value for name, value in fields if name != "merge" and value is not None}


class RegionsJob(LabellingJob[RegionWork]):
    name, verb = "regions", "segment"
    own_exports = (
        LABELS,
        Export("Table", "--table", "table.csv", stages.WriteTable, "A row for each region", True),
        OVERLAY,
    )

    def __init__(self, reading: Reading, changes: Changes, still: Still) -> None:
        super().__init__(reading, changes, still, RegionWork())

    def check(self, work: RegionWork) -> None:
        stages.Segment(merge=work.merge)
        self.slow_stage(work)

    def slow_stage(self, work: RegionWork) -> stages.Segment:
        merge = 0 if work.size is None else None
        return stages.Segment(merge=merge, **work.settings, **self.reading.axes)

    def finished(self, work: RegionWork, layer: Frame) -> Frame:
        return (
            layer
            if work.size
            else layer.replace(segmentation=_regions(layer).cut(merge=work.merge))
        )

    def summary(self, work: RegionWork, layer: Frame) -> dict[str, Any]:
        regions = _regions(layer)
        estimated = [f"{float(f'{value:.3g}'):g}" for value in regions.range_bandwidth]
        estimated = estimated[:1] if len(set(estimated)) == 1 else estimated
        usual = {"range_bandwidth": ", ".join(estimated), "min_size": defaults.MIN_SIZE}
        return {"count": regions.count, "usual": usual}

    def flags(self, work: RegionWork) -> Iterator[Flag]:
        yield from self.reading_flags()
        yield from flags_for(merge=None if work.size else work.merge, **work.settings)

    @property
    def lookups(self) -> dict[str, Callable[..., Any]]:
        return super().lookups | {"hierarchy": self._hierarchy}

    def _hierarchy(self, layer: int) -> dict[str, Any]:
        tree = _regions(self.layer(layer)).hierarchy
        return {"merges": tree.merges.ravel().tolist(), "levels": tree.levels.tolist()}


def _regions(frame: Frame) -> InMemorySegmentation:
    assert isinstance(frame.segmentation, InMemorySegmentation)  # larger images are refused
    return frame.segmentation
