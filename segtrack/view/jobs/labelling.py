"""What the jobs that label a still share: labels for the page, figures, and downloads."""

import functools
import importlib.util
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from segtrack import stages
from segtrack.io.polygons import POLYGON_TOOLS
from segtrack.pipeline.frame import Frame
from segtrack.pipeline.reports import source_table
from segtrack.pipeline.stage import Stage
from segtrack.pipeline.writers import result_of
from segtrack.segmentation.table import Table
from segtrack.view.changes import Changes, Superseded
from segtrack.view.commands import Flag, axis_flags, flags_for
from segtrack.view.figures import Lines, region_lines
from segtrack.view.history import Work
from segtrack.view.job import Export, Job
from segtrack.view.reading import Reading
from segtrack.view.still import Still

LABELS = Export("Labels", "--labels", "labels.tif", stages.WriteLabels, "A label image", True)
OVERLAY = Export(
    "Overlay", "--overlay", "overlay.png", stages.WriteOverlay, "The picture with its outlines"
)
POLYGONS = Export(
    "Polygons", "--polygons", "polygons.gpkg", stages.WritePolygons, "A GeoPackage, for a map"
)


class Layer(NamedTuple):
    """The slow part of a result. The page holds its labels, and quick edits only regroup them."""

    number: int
    stage: Stage  # that made it
    frame: Frame


@dataclass(frozen=True)
class Labelling:
    layer: Layer
    frame: Frame  # with the result that is downloaded

    @functools.cached_property
    def table(self) -> Table:
        return source_table(self.frame)


class LabellingJob(Job[Work, Labelling]):
    own_exports: Sequence[Export]
    pictures: Still

    def __init__(self, reading: Reading, changes: Changes, still: Still, start: Work) -> None:
        super().__init__(reading, changes, start)
        self.pictures, self._layer = still, Layer(0, iter, Frame(0, 0.0, None))

    @abstractmethod
    def slow_stage(self, work: Work) -> Stage: ...

    @abstractmethod
    def finished(self, work: Work, layer: Frame) -> Frame: ...

    @abstractmethod
    def summary(self, work: Work, layer: Frame) -> dict[str, Any]:
        """What the page needs to show the work from the layer's labels."""

    def compute(self, work: Work) -> Labelling:
        if (stage := self.slow_stage(work)) != self._layer.stage:
            (frame,) = stage(iter([self.pictures.frame]))
            self._layer = Layer(self._layer.number + 1, stage, frame)
        return Labelling(self._layer, self.finished(work, self._layer.frame))

    def describe(self, work: Work, latest: Labelling | None) -> dict[str, Any]:
        if not latest or latest.layer.stage != self.slow_stage(work):
            return {"work": work, "layer": None}
        return {"work": work, "layer": latest.layer.number} | self.summary(work, latest.layer.frame)

    def reading_flags(self) -> Iterator[Flag]:
        yield from axis_flags(self.reading)
        yield from flags_for(spacing=self.reading.spacing)

    def exports(self, work: Work) -> Sequence[Export]:
        has_polygons = not self.pictures.is_volume and _has_geo_extra()
        return [*self.own_exports, *[POLYGONS] * has_polygons]

    def frames(self, work: Work, result: Labelling, export: Export) -> Iterator[Frame]:
        return iter([result.frame])

    @property
    def lookups(self) -> dict[str, Callable[..., Any]]:
        return {"labels": self._labels, "figures": self._figures}

    def layer(self, number: int) -> Frame:
        if (layer := self._layer).number != number:
            raise Superseded
        return layer.frame

    def _labels(self, layer: int, index: int) -> bytes:
        labels = np.asarray(result_of(self.layer(layer)).labels)
        return self.pictures.slice_of(labels, index).astype("<i4").tobytes()

    def _figures(self, x: int, y: int, index: int, band: int) -> Lines:
        if not (result := self.outcome().result):
            return []
        label = self.pictures.label_at(result_of(result.frame).labels, x, y, index)
        return region_lines(result.table, label, self.pictures.screen.names, band) if label else []


@functools.cache
def _has_geo_extra() -> bool:
    return all(map(importlib.util.find_spec, POLYGON_TOOLS))
