"""The stage that follows objects. What goes in and out is in the source's coordinates."""

from functools import cached_property
from pathlib import Path

from segtrack import defaults
from segtrack.errors import DataError, UsageError
from segtrack.io.boxes import Prompt, read_boxes
from segtrack.io.detections import DetectionsFile
from segtrack.options.declaration import documented
from segtrack.options.tracks import TrackOptions
from segtrack.pipeline.follower import Follower
from segtrack.pipeline.frame import Frame
from segtrack.pipeline.prompts import when_due
from segtrack.pipeline.stage import BuiltIn, Frames
from segtrack.shapes import Clicks, check_box, check_point, each_of

_MOST_CHANNELS = 4  # past which a lone frame is more likely a clip that was saved wrongly


@documented
class Track(BuiltIn, TrackOptions, frozen=True, dict=True):
    """Set each frame's `targets`.

    They start from `box`, `point`, `first_mask` and the rows of `boxes`. With none of these, they
    start from the file `detections`, or else from the frames' own, and follow those. A frame whose
    `detections` are None is one on which the detector did not run.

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
        if self._file and self._prompts:
            raise UsageError(
                "targets come from detections, or from boxes, points and masks: give one kind"
            )

    @property
    def _target_count(self) -> int:
        keys = {prompt.key or number for number, prompt in enumerate(self._prompts)}
        return len(keys - {prompt.key for prompt in self._prompts if prompt.place is None})

    @property
    def _is_outlined(self) -> bool:
        return self.outline or bool(self.first_mask)

    @property
    def needs(self) -> tuple[str, ...]:
        return () if self._prompts or self.detections else ("detections",)

    def provides(self) -> tuple[str, ...]:
        facts = {
            "targets": True,
            "outlines": self._is_outlined,
            "many targets": self._target_count > 1,
        }
        return tuple(name for name, holds in facts.items() if holds)

    def inputs(self) -> list[Path]:
        return [Path(file) for file in (self.boxes, self.first_mask, self.detections) if file]

    @cached_property
    def _prompts(self) -> list[Prompt]:
        """Where and when each target starts or is corrected."""
        given = [Prompt(None, "", check_box(box)) for box in each_of(self.box)]
        given += [Prompt(None, "", Clicks([check_point(point)])) for point in each_of(self.point)]
        if self.first_mask:
            from segtrack.io.masks import read_outlines  # which loads SciPy

            given += [Prompt(None, "", outline) for outline in read_outlines(Path(self.first_mask))]
        return given + (read_boxes(Path(self.boxes)) if self.boxes else [])

    @cached_property
    def _file(self) -> DetectionsFile | None:
        return DetectionsFile(Path(self.detections)) if self.detections else None

    def __call__(self, frames: Frames) -> Frames:
        options = TrackOptions.taken_from(self, outline=self._is_outlined)
        follow = Follower(options, takes_detections=not self._prompts)
        frame, has_detected, has_targets = None, False, False
        for frame, due in when_due(frames, self._prompts, self.boxes):
            if frame.origin.is_still and (count := frame.description.band_count) > _MOST_CHANNELS:
                raise DataError(
                    f"this is one frame of {count} channels, so there is nothing to follow: if "
                    "they are frames, save it with that axis called time"
                )
            if self._file:
                frame = frame.replace(detections=self._file.in_frame(frame.index))
            has_detected |= frame.detections is not None
            frame = follow(frame, due)
            has_targets |= bool(frame.targets)
            yield frame
        if frame and self._prompts:
            follow.prompter.check_used(self._prompts)
        elif frame:
            self._check_end(frame, has_detected)
            if not has_targets:
                note = "nothing was detected surely enough, or for long enough, to start a track"
                frame.origin.notes = [*frame.origin.notes, note]

    def _check_end(self, last: Frame, has_detected: bool) -> None:
        length = last.origin.length
        if self._file and length and self._file.last_frame >= length:
            raise DataError(
                f"{self.detections} has boxes for {self._file.last_frame + 1:,} frames, but the "
                f"clip has {length:,}: check that they belong together"
            )
        if self._file and not has_detected:
            raise DataError(f"{self.detections} has no box in any of the frames that were read")
        if not has_detected:
            raise UsageError(
                "track has no box, point or detections: set frame.detections before it"
            )
