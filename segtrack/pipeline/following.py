"""The stage that follows objects. What goes in and out is in the source's coordinates."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from segtrack import defaults
from segtrack.errors import DataError, UsageError
from segtrack.io.boxes import Prompt, read_boxes
from segtrack.options.declaration import documented
from segtrack.options.tracks import TrackOptions
from segtrack.pipeline.channels import ThreeChannels
from segtrack.pipeline.frame import Frame
from segtrack.pipeline.prompts import when_due
from segtrack.pipeline.stage import BuiltIn, Frames
from segtrack.shapes import Outline, check_box, check_point, each_of
from segtrack.tracking.detections import Detection

_MOST_CHANNELS = 4  # past which a lone frame is more likely a clip that was saved wrongly


class _Stopwatch:
    """Gives the seconds since the frame before, or None where that is not known."""

    def __init__(self) -> None:
        self._last: float | None = None

    def __call__(self, frame: Frame) -> float | None:
        last, self._last = self._last, frame.time
        is_known = frame.origin.is_timed and last is not None and frame.time > last
        return frame.time - (last or 0) if is_known else None


@documented
class Track(BuiltIn, TrackOptions, frozen=True, dict=True):
    """Set each frame's `targets`.

    They start from `box`, `point`, `first_mask` and the rows of `boxes`. With none of these, they
    start from the frames' `detections`, and follow those.

    Example:
        >>> clip = np.zeros((3, 60, 80), np.uint8)
        >>> clip[:, 20:40, 10:30] = 255
        >>> *_, last = segtrack.run(clip, stages.Track(box=(10, 20, 20, 20)))
        >>> [(target.id, target.state) for target in last.targets]
        [(1, 'tracked')]
    """

    def __post_init__(self) -> None:
        from segtrack.tracking.cues import check_cues

        super().__post_init__()
        check_cues(self.cues)
        if self._target_count > defaults.MAX_TARGETS:
            raise UsageError(f"there can be at most {defaults.MAX_TARGETS} targets")

    @property
    def _target_count(self) -> int:
        return len({prompt.name or number for number, prompt in enumerate(self._prompts)})

    @property
    def _is_outlined(self) -> bool:
        return self.outline or bool(self.first_mask)

    @property
    def needs(self) -> tuple[str, ...]:
        return () if self._prompts else ("detections",)

    def provides(self) -> tuple[str, ...]:
        facts = {
            "targets": True,
            "outlines": self._is_outlined,
            "many targets": self._target_count > 1,
        }
        return tuple(name for name, holds in facts.items() if holds)

    def inputs(self) -> list[Path]:
        return [Path(file) for file in (self.boxes, self.first_mask) if file]

    @cached_property
    def _prompts(self) -> list[Prompt]:
        """Where and when each target starts or is corrected."""
        given = [Prompt(None, "", check_box(box)) for box in each_of(self.box)]
        given += [Prompt(None, "", check_point(point)) for point in each_of(self.point)]
        if self.first_mask:
            from segtrack.io.masks import read_outlines  # which loads SciPy

            given += [Prompt(None, "", outline) for outline in read_outlines(Path(self.first_mask))]
        return given + (read_boxes(Path(self.boxes)) if self.boxes else [])

    def __call__(self, frames: Frames) -> Frames:
        follow = self._follow_prompts if self._prompts else self._follow_detections
        for frame, targets in follow(frames):
            if (at := frame.placement) is not None:
                targets = [
                    replace(
                        target,
                        box=target.box and at.to_source(target.box),
                        outline=target.outline and at.outline_to_source(target.outline),
                    )
                    for target in targets
                ]
            yield frame.replace(targets=tuple(targets), is_tracked=True)

    def _follow_prompts(self, frames: Frames) -> Iterator[tuple[Frame, Any]]:
        from segtrack.tracking.multi import MultiTracker
        from segtrack.tracking.tracker import object_at

        tracker = MultiTracker(cues=self.cues, outline=self._is_outlined)
        ids: dict[str, int] = {}
        image_of, stopwatch = ThreeChannels(), _Stopwatch()
        for frame, due in when_due(frames, self._prompts, self.boxes):
            if frame.origin.is_still and (count := frame.description.band_count) > _MOST_CHANNELS:
                raise DataError(
                    f"this is one frame of {count} channels, so there is nothing to follow: if "
                    "they are frames, save it with that axis called time"
                )
            image, at = image_of(frame), frame.geometry
            tracker.update(image, dt=stopwatch(frame))
            for prompt in due:
                try:
                    if isinstance(prompt.place, Outline):
                        tracker.add(image, mask=self._placed(prompt.place, frame))
                    elif len(prompt.place) == 2:
                        point = at.point_to_image(prompt.place)
                        tracker.add(image, mask=object_at(image, point).mask)
                    elif prompt.name in ids:
                        tracker.correct(ids[prompt.name], image, at.to_image(prompt.place))
                    else:
                        number = tracker.add(image, at.to_image(prompt.place), name=prompt.name)
                        ids |= {prompt.name: number} if prompt.name else {}
                except DataError as error:
                    if prompt.frame is None:
                        raise
                    raise DataError(f"{self.boxes}, frame {prompt.frame}: {error}") from error
            yield frame, tracker.targets

    def _placed(self, outline: Outline, frame: Frame) -> np.ndarray:
        at = frame.geometry
        if outline.frame_shape != at.source_shape:
            sizes = [
                f"{width} x {height}" for height, width in (outline.frame_shape, at.source_shape)
            ]
            raise DataError(f"{self.first_mask} is {sizes[0]}, but the frames are {sizes[1]}")
        placed = at.outline_to_image(outline, frame.image.shape)
        if not placed.pixels.any():
            raise DataError(
                f"{self.first_mask}: nothing is left of the object at {outline.left},{outline.top} "
                "after the crop or resize"
            )
        return placed.mask

    def _follow_detections(self, frames: Frames) -> Iterator[tuple[Frame, Any]]:
        from segtrack.tracking.association import Associator

        associator = Associator(self.cues, self.outline, self.max_gap)
        image_of, stopwatch = ThreeChannels(), _Stopwatch()
        for frame in frames:
            if frame.detections is None:
                raise UsageError(
                    "track has no box, point or detections: set frame.detections before it"
                )
            image, at, found = image_of(frame), frame.geometry, []
            for item in frame.detections:
                box, outline = (
                    (item.box, item.outline) if isinstance(item, Detection) else (item, None)
                )
                outline = outline and at.outline_to_image(outline, image.shape)
                found.append(Detection(at.to_image(check_box(box)), outline))
            yield frame, associator.update(image, found, stopwatch(frame))
