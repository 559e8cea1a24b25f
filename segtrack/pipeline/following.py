"""Stages that find objects and follow them. What goes in and out is in the source's coordinates."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from segtrack import defaults
from segtrack.errors import DataError, UsageError, require_count, require_positive
from segtrack.io.boxes import Prompt, read_boxes
from segtrack.pipeline.frame import Frame
from segtrack.pipeline.prompts import when_due
from segtrack.pipeline.regions import in_memory
from segtrack.pipeline.stage import BuiltIn, Frames
from segtrack.segmentation.result import Segmentation
from segtrack.tracking.bands import BandMixer
from segtrack.tracking.target import Detection, check_box, check_numbers

_MOST_CHANNELS = 4  # past which a lone frame is more likely a clip that was saved wrongly


class Detect(BuiltIn, frozen=True, kw_only=True):
    """Set each frame's `detections`: regions, or with `motion` what moves, that pass filters.

    Sizes are in source pixels. Brightness is the mean over the bands, and `color` a value per
    band, both in the image's own values. The largest region is the ground, and is left out unless
    a brightness or a colour is asked for.
    """

    motion: bool = False
    min_size: int = defaults.MIN_SIZE
    max_size: int | None = None
    min_brightness: float | None = None
    max_brightness: float | None = None
    color: Sequence[float] | None = None
    color_tolerance: float = defaults.COLOR_TOLERANCE
    gives = ("detections",)

    def __post_init__(self) -> None:
        require_count("min_size", self.min_size, least=0)
        if self.max_size is not None:
            require_count("max_size", self.max_size, least=self.min_size)
        require_positive("color_tolerance", self.color_tolerance)

    @property
    def needs(self) -> tuple[str, ...]:
        return () if self.motion else ("segmentation",)

    def __call__(self, frames: Frames) -> Frames:
        from segtrack.tracking.detection import MotionDetector, detect_regions

        motion, image_of = MotionDetector(), _three_channels()
        for frame in frames:
            image, at = in_memory(frame.image), frame.geometry
            if self.motion:
                labels = motion.label(image_of(frame))
            elif (
                isinstance(frame.segmentation, Segmentation) and frame.segmentation.labels.ndim == 2
            ):
                labels = frame.segmentation.labels
            else:
                raise DataError("detect needs the segmentation of a picture that is held in memory")
            found = detect_regions(labels, image, lambda *region: self._passes(frame, *region))  # noqa: B023
            detections = [
                Detection(at.to_source(outline.box), at.outline_to_source(outline))
                for outline in found
            ]
            yield frame.replace(detections=detections)

    def _passes(self, frame: Frame, pixels: np.ndarray, means: np.ndarray) -> np.ndarray:
        sizes = pixels / (frame.geometry.scale_x * frame.geometry.scale_y)
        kept = (sizes >= self.min_size) & (sizes <= (self.max_size or np.inf))
        if self.min_brightness is not None:
            kept &= means.mean(1) >= self.min_brightness
        if self.max_brightness is not None:
            kept &= means.mean(1) <= self.max_brightness
        if self.color is not None:
            if len(self.color) != means.shape[1]:
                raise DataError(f"color has {len(self.color)} values for {means.shape[1]} bands")
            kept &= np.linalg.norm(means - self.color, axis=1) <= self.color_tolerance
        by_look = (self.min_brightness, self.max_brightness, self.color) != (None, None, None)
        return kept if self.motion or by_look else kept & (pixels < pixels.max(initial=0))


def _three_channels() -> Callable[[Frame], np.ndarray]:
    """A call that gives each frame of a clip as grey or three channels, with no band left out."""
    mixer = None

    def image_of(frame: Frame) -> np.ndarray:
        nonlocal mixer
        image = in_memory(frame.image)
        bands = image.shape[2] if image.ndim == 3 else 1
        if bands in (1, 3) or (bands == 4 and not frame.description.bands):  # a bare array's RGBA
            return image
        mixer = mixer or BandMixer(image)
        return mixer(image)

    return image_of


def _each(values: Any) -> list[Any]:
    """One box or point, or several."""
    if values is None:
        return []
    is_many = np.iterable(values) and all(np.iterable(value) for value in values)
    return list(values) if is_many and not isinstance(values, str) else [values]


class Track(BuiltIn, frozen=True, kw_only=True):
    """Set each frame's `targets`.

    They start in the first frame from `box` and `point` (one, or a list of them), and from the rows
    of the table `boxes`. With none of these, they start from and follow `detections`, and end after
    `max_gap` frames without one. `outline` also finds each target's pixels.
    """

    box: Sequence[float | Sequence[float]] | None = None
    point: Sequence[float | Sequence[float]] | None = None
    boxes: str | None = None
    cues: Sequence[str] = defaults.CUES
    outline: bool = False
    max_gap: int = defaults.MAX_GAP

    def __post_init__(self) -> None:
        from segtrack.tracking.tracker import check_cues

        check_cues(self.cues)
        require_count("max_gap", self.max_gap, least=0)
        targets = {prompt.name or number for number, prompt in enumerate(self._prompts())}
        if len(targets) > defaults.MAX_TARGETS:
            raise UsageError(f"there can be at most {defaults.MAX_TARGETS} targets")

    @property
    def needs(self) -> tuple[str, ...]:
        return () if self._prompts() else ("detections",)

    def provides(self) -> tuple[str, ...]:
        return ("targets", "outlines") if self.outline else ("targets",)

    def inputs(self) -> list[Path]:
        return [Path(self.boxes)] if self.boxes else []

    def _prompts(self) -> list[Prompt]:
        """Where and when each target starts or is corrected."""
        given = [Prompt(None, "", check_box(box)) for box in _each(self.box)]
        given += [
            Prompt(None, "", check_numbers("point", "x, y", point)) for point in _each(self.point)
        ]
        return given + (read_boxes(Path(self.boxes)) if self.boxes else [])

    def __call__(self, frames: Frames) -> Frames:
        prompts = self._prompts()
        for frame, targets in (
            self._follow_prompts(frames, prompts) if prompts else self._follow_detections(frames)
        ):
            if (at := frame.placement) is not None:
                targets = [
                    replace(
                        target,
                        box=target.box and at.to_source(target.box),
                        outline=target.outline and at.outline_to_source(target.outline),
                    )
                    for target in targets
                ]
            yield frame.replace(targets=tuple(targets))

    def _follow_prompts(self, frames: Frames, prompts: list[Prompt]) -> Iterator[tuple[Frame, Any]]:
        from segtrack.tracking.multi import MultiTracker
        from segtrack.tracking.picking import pick_objects

        tracker = MultiTracker(cues=self.cues, outline=self.outline)
        ids: dict[str, int] = {}
        image_of = _three_channels()
        for frame, due in when_due(frames, prompts, self.boxes):
            if frame.origin.is_still and (count := frame.description.band_count) > _MOST_CHANNELS:
                raise DataError(
                    f"this is one frame of {count} channels, so there is nothing to follow: if "
                    "they are frames, save it with that axis called time"
                )
            image, at = image_of(frame), frame.geometry
            tracker.update(image)
            points = [
                at.to_image((*prompt.place, 0, 0))[:2] for prompt in due if len(prompt.place) == 2
            ]
            masks = iter(pick_objects(image, points))
            for prompt in due:
                try:
                    if len(prompt.place) == 2:
                        tracker.add(image, mask=next(masks))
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

    def _follow_detections(self, frames: Frames) -> Iterator[tuple[Frame, Any]]:
        from segtrack.tracking.association import Associator

        associator = Associator(self.cues, self.outline, self.max_gap)
        image_of = _three_channels()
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
                outline = outline and outline.resampled(at.to_image(outline.box), image.shape[:2])
                found.append(Detection(at.to_image(check_box(box)), outline))
            yield frame, associator.update(image, found)
