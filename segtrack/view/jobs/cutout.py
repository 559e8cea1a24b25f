"""Cutting an object out of a picture, by a box and clicks."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from segtrack import stages
from segtrack.errors import DataError
from segtrack.pipeline.frame import Frame
from segtrack.shapes import Outline, Point
from segtrack.view.changes import Changes
from segtrack.view.commands import Flag, axis_flags, flags_for, repeated
from segtrack.view.contours import contours_of
from segtrack.view.job import Edit, Export, Job
from segtrack.view.marks import Drawing
from segtrack.view.reading import Reading
from segtrack.view.still import Still

_EXPORTS = (
    Export(
        "Cut-out",
        "--output",
        "cutout.png",
        stages.WriteCutouts,
        "The object on a transparent ground",
        True,
    ),
    Export("Mask", "--mask", "mask.png", stages.WriteMasks, "The object in white on black"),
    Export(
        "Overlay",
        "--overlay",
        "overlay.png",
        stages.WriteOverlay,
        "The picture with the object outlined",
    ),
)


class Click(Edit):
    point: Point
    is_on: bool

    def apply(self, job: Any, work: Drawing) -> Drawing:
        if not (self.is_on or work.shows_object):
            raise DataError("first drag a box around the object, or click on it")
        return work.clicked(self.point, self.is_on)


class Unclick(Edit):
    point: Point

    def apply(self, job: Any, work: Drawing) -> Drawing:
        return work.without(self.point)


class CutoutJob(Job[Drawing, Frame]):
    name, verb, edits = "cutout", "cutout", (Click, Unclick)
    pictures: Still

    def __init__(self, reading: Reading, changes: Changes, still: Still) -> None:
        super().__init__(reading, changes, Drawing())
        self.pictures = still

    def check(self, work: Drawing) -> None:
        work.check(self.pictures.slices.shape[1:])

    def compute(self, work: Drawing) -> Frame | None:
        if not work.shows_object:
            return None
        prompts: dict[str, Any] = {
            "box": work.box,
            "points": work.points or None,
            "exclude": work.exclude or None,
        }
        (frame,) = stages.Cutout(**prompts, channel_axis=self.reading.channel_axis)(
            iter([self.pictures.frame])
        )
        return frame

    def describe(self, work: Drawing, latest: Frame | None) -> dict[str, Any]:
        return {"work": work}

    def flags(self, work: Drawing) -> Iterator[Flag]:
        yield from axis_flags(self.reading)
        yield from flags_for(box=work.box)
        yield from repeated("point", work.points)
        yield from repeated("exclude", work.exclude)

    def exports(self, work: Drawing) -> Sequence[Export]:
        return _EXPORTS if work.shows_object else ()

    def frames(self, work: Drawing, result: Frame, export: Export) -> Iterator[Frame]:
        return iter([result])

    @property
    def lookups(self) -> dict[str, Callable[..., Any]]:
        return {"mask": self._mask}

    def _mask(self) -> dict[str, Any] | None:
        frame = self.outcome().result
        if not (frame and frame.cutout):
            return None
        outline = Outline.from_mask(frame.cutout.mask)
        return {
            "contours": contours_of(outline),
            "pixels": outline.area,
            "score": frame.cutout.score,
        }
