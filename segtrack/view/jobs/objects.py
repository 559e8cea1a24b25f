"""Counting objects. All candidates are found once; the least score and the clicks choose."""

from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np

from segtrack import defaults, stages
from segtrack.objects.result import SURE_SCORE, Objects, only
from segtrack.pipeline.frame import Frame
from segtrack.view.changes import Changes
from segtrack.view.commands import Flag, flags_for, repeated
from segtrack.view.job import Edit, Export
from segtrack.view.jobs.labelling import LABELS, OVERLAY, LabellingJob
from segtrack.view.reading import Reading
from segtrack.view.still import Still

# What the page is told of each candidate, as one letter.
_TOO_DOUBTFUL, _SURE, _UNSURE, _REMOVED = b"-sux"


class ObjectWork(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    min_score: float = defaults.MIN_SCORE
    exclude: tuple[tuple[int, ...], ...] = ()
    band: int | None = None
    diameter: float | None = None
    min_size: int | None = None
    max_size: int | None = None

    @property
    def settings(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("band", "diameter", "min_size", "max_size")}


class Toggle(Edit):
    """Remove the object under a point, or bring it back."""

    x: int
    y: int
    index: int

    def apply(self, job: "ObjectsJob", work: ObjectWork) -> ObjectWork:
        if not (result := job.settled().result):
            return work
        still, found = job.pictures, _objects(result.layer.frame)
        point = (self.x, self.y, self.index)[: 2 + still.is_volume]
        label = still.label_at(found.labels, *point)
        if not label or found.scores[label - 1] < work.min_score:
            return work
        others = tuple(one for one in work.exclude if still.label_at(found.labels, *one) != label)
        exclude = (*others, point) if others == work.exclude else others
        return msgspec.structs.replace(work, exclude=exclude)


class ObjectsJob(LabellingJob[ObjectWork]):
    name, verb, edits = "objects", "detect", (Toggle,)
    own_exports = (
        Export("Table", "--table", "objects.csv", stages.WriteTable, "A row for each object", True),
        LABELS,
        OVERLAY,
    )

    def __init__(self, reading: Reading, changes: Changes, still: Still) -> None:
        super().__init__(reading, changes, still, ObjectWork())

    def check(self, work: ObjectWork) -> None:
        stages.Detect(min_score=work.min_score, **work.settings)
        for point in work.exclude:
            self.pictures.check_voxel(*point)

    def slow_stage(self, work: ObjectWork) -> stages.Detect:
        return stages.Detect(min_score=0, **work.settings, **self.reading.axes)

    def finished(self, work: ObjectWork, layer: Frame) -> Frame:
        found = _objects(layer)
        return layer.replace(
            objects=only(found, np.isin(self._kinds(work, found), (_SURE, _UNSURE)))
        )

    def summary(self, work: ObjectWork, layer: Frame) -> dict[str, Any]:
        found = _objects(layer)
        usual = {"diameter": round(found.diameter)} if found.diameter > 0 else {}
        return {"kinds": self._kinds(work, found).tobytes().decode(), "usual": usual}

    def flags(self, work: ObjectWork) -> Iterator[Flag]:
        least = None if work.min_score == defaults.MIN_SCORE else work.min_score
        yield from self.reading_flags()
        yield from flags_for(**work.settings, min_score=least)
        yield from repeated("exclude", work.exclude)

    def _kinds(self, work: ObjectWork, found: Objects) -> np.ndarray:
        kinds = np.where(found.scores < SURE_SCORE, _UNSURE, _SURE).astype(np.uint8)
        for point in work.exclude:
            if label := self.pictures.label_at(found.labels, *point):
                kinds[label - 1] = _REMOVED
        kinds[found.scores < work.min_score] = _TOO_DOUBTFUL
        return kinds


def _objects(frame: Frame) -> Objects:
    assert frame.objects is not None
    return frame.objects
