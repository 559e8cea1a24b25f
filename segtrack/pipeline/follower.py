"""Following one clip's targets, a frame at a time, in the source's coordinates."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from segtrack.io.boxes import Prompt
from segtrack.options.tracks import TrackOptions
from segtrack.pipeline.channels import ThreeChannels
from segtrack.pipeline.frame import Frame
from segtrack.pipeline.prompts import Prompter
from segtrack.pipeline.regions import in_memory
from segtrack.shapes import Outline
from segtrack.tracking.detections import Detection, read_detections
from segtrack.tracking.target import Target

if TYPE_CHECKING:
    from segtrack.tracking.multi import MultiTracker


class Follower:
    """All that tracking remembers. A deep copy goes on exactly as the original would."""

    def __init__(self, options: TrackOptions, *, takes_detections: bool = False) -> None:
        self.prompter = Prompter(options.boxes, options.first_mask)
        self._options, self._takes_detections = options, takes_detections
        self._image_of, self._stopwatch = ThreeChannels(), _Stopwatch()
        self._tracker: MultiTracker | None = None

    def __call__(self, frame: Frame, due: Sequence[Prompt]) -> Frame:
        """Set the next frame's targets, given the prompts that are due in it."""
        tracker = self._tracker = self._tracker or self._new_tracker(frame)
        image, found = self._image_of(frame), _in_image(frame) if self._takes_detections else None
        targets = tracker.update(image, found, dt=self._stopwatch(frame))
        if due:
            self.prompter.apply(due, tracker, frame, image)
            targets = tracker.targets
        bands = np.atleast_3d(in_memory(frame.image)).shape[2] if self._options.outline else 0
        reported = tuple(_as_reported(target, frame) for target in self.prompter.as_named(targets))
        return frame.replace(targets=reported, is_tracked=True, measured_bands=bands)

    def _new_tracker(self, first: Frame) -> "MultiTracker":
        from segtrack.tracking.multi import MultiTracker

        # The detect stage's network finds things that lie side by side, as cells do.
        objects, options = first.objects, self._options
        are_cells = bool(
            objects and isinstance(objects.labels, np.ndarray) and not math.isnan(objects.diameter)
        )
        divisions = are_cells if options.divisions is None else options.divisions
        return MultiTracker(
            cues=options.cues, outline=options.outline, max_gap=options.max_gap, divisions=divisions
        )


class _Stopwatch:
    """Gives the seconds since the frame before, or None where that is not known."""

    def __init__(self) -> None:
        self._last: float | None = None

    def __call__(self, frame: Frame) -> float | None:
        last, self._last = self._last, frame.time
        is_known = frame.origin.is_timed and last is not None and frame.time > last
        return frame.time - (last or 0) if is_known else None


def _in_image(frame: Frame) -> list[Detection] | None:
    if frame.detections is None or (at := frame.placement) is None:
        return frame.detections
    found = read_detections(frame.detections, at.source_shape)
    return [at.found_to_image(one, frame.image.shape) for one in found]


def _as_reported(target: Target, frame: Frame) -> Target:
    """With its bands' means, and in the source's coordinates."""
    if target.outline and target.area:
        target = replace(target, means=_means(target.outline, frame))
    return frame.placement.found_to_source(target) if frame.placement else target


def _means(outline: Outline, frame: Frame) -> tuple[float, ...]:
    """Pixels that hold no data are left out."""
    bands = np.ma.atleast_3d(in_memory(frame.image)[outline.window])
    values = np.ma.filled(bands[outline.pixels].astype(float), np.nan)
    is_known = np.isfinite(values)
    with np.errstate(invalid="ignore"):
        return tuple((values.sum(0, where=is_known) / is_known.sum(0)).tolist())
