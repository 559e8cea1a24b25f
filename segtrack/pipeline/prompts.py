"""A user's boxes, points and masks: in which frame each is due, and what it does to the tracker.

None is passed over unless that was asked.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import astuple, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from segtrack.errors import DataError, UsageError
from segtrack.io.boxes import Prompt
from segtrack.pipeline.frame import Frame
from segtrack.pipeline.stage import Frames
from segtrack.shapes import Clicks, Outline
from segtrack.tracking.target import Target

if TYPE_CHECKING:
    from segtrack.tracking.multi import MultiTracker


def when_due(
    frames: Frames, prompts: list[Prompt], file: str | None
) -> Iterator[tuple[Frame, list[Prompt]]]:
    """Yield each frame with its prompts, in the order given. `file` is where their rows are."""
    waiting: dict[int, list[Prompt]] = defaultdict(list)
    last: Frame | None = None
    for frame in frames:
        if last is None:
            for prompt in prompts:
                waiting[frame.index if prompt.frame is None else prompt.frame].append(prompt)
            for early in sorted(index for index in waiting if index < frame.index):
                for prompt in waiting.pop(early):
                    if not prompt.is_one_of_many:
                        raise UsageError(
                            f"{file}: row {prompt.row} has a box in frame {early}, before the "
                            f"start at {frame.index}: start earlier, or give the box in a later "
                            "frame"
                        )
        due = waiting.pop(frame.index, [])
        # A box in a frame that is stepped over is no loss if its target has a newer one here.
        renewed = {prompt.key for prompt in due if prompt.key}
        for index in range(last.index + 1, frame.index) if last else ():
            for prompt in waiting.pop(index, []):
                if prompt.place is None:
                    due.insert(0, prompt)
                elif not (prompt.key in renewed or prompt.is_one_of_many):
                    raise DataError(
                        f"{file}: row {prompt.row} has a box in frame {index}, which is stepped "
                        f"over: give it in frame {last and last.index} or {frame.index}"
                    )
        yield frame, due
        last = frame
    length = last and last.origin.length
    if length and (late := [index for index in waiting if index >= length]):
        raise DataError(
            f"{file}: row {waiting[min(late)][0].row} has a box in frame {min(late)}, but the "
            f"clip's last frame is {length - 1}: fix the row, or remove it"
        )


class Prompter:
    """Applies one clip's prompts. Errors name the files that they came from."""

    def __init__(self, boxes: str | None, first_mask: str | None) -> None:
        self._boxes, self._first_mask = boxes, first_mask
        self._ids: dict[str, int] = {}  # the tracker's, of those that it now has, by their keys
        self._keys: dict[int, str] = {}  # and the other way
        # A target that ends and comes back is a new one to the tracker, but keeps its number.
        self._numbers: dict[object, int] = {}
        self._mothers: dict[str, str] = {}

    def as_named(self, targets: list[Target]) -> list[Target]:
        if not self._keys:
            return targets
        named = []
        for target in targets:
            key = self._keys.get(target.id, "")
            parent = self._numbers.get(self._mothers.get(key))
            named.append(replace(target, id=self._numbers[key or target.id], parent=parent))
        return sorted(named, key=lambda target: target.id)

    def check_used(self, prompts: list[Prompt]) -> None:
        frames = [prompt.frame or 0 for prompt in prompts if prompt.is_one_of_many and prompt.place]
        if frames and not self._numbers:
            raise DataError(
                f"{self._boxes} has boxes from frame {min(frames)} to {max(frames)}, but none in a "
                "frame that was read: start on one that has a box"
            )

    def apply(
        self, prompts: Sequence[Prompt], tracker: "MultiTracker", frame: Frame, image: np.ndarray
    ) -> None:
        for prompt in prompts:
            try:
                self._apply(prompt, tracker, frame, image)
            except DataError as error:
                if prompt.frame is None:
                    raise
                file = f"{self._boxes}, " if self._boxes else ""
                raise DataError(f"{file}frame {prompt.frame}: {error}") from error

    def _apply(
        self, prompt: Prompt, tracker: "MultiTracker", frame: Frame, image: np.ndarray
    ) -> None:
        id, place = self._ids.get(prompt.key), self._in_image(prompt.place, frame)
        if place is None:
            if id:
                tracker.remove(self._ids.pop(prompt.key))
        elif not id:
            self._add(prompt, place, tracker, image)
        elif isinstance(place, Clicks):
            tracker.correct(id, image, points=place.points, exclude=place.exclude)
        elif not prompt.only_starts:
            tracker.correct(id, image, place)

    def _add(self, prompt: Prompt, place: Any, tracker: "MultiTracker", image: np.ndarray) -> None:
        from segtrack.masks.correcting import mask_from_clicks
        from segtrack.tracking.sampling import check_frame

        if isinstance(place, Clicks):
            if not place.points:  # a target that is not there has no pixel to lose
                return
            place = mask_from_clicks(check_frame(image), place).mask
        box, mask = (None, place) if isinstance(place, np.ndarray) else (place, None)
        id = tracker.add(image, box, mask=mask, name=prompt.name, category=prompt.category)
        self._numbers.setdefault(prompt.key or id, len(self._numbers) + 1)
        if prompt.key:
            self._ids[prompt.key], self._keys[id] = id, prompt.key
            self._mothers[prompt.key] = prompt.mother

    def _in_image(self, place: Any, frame: Frame) -> Any:
        """From the source's coordinates. An outline becomes a mask."""
        at = frame.geometry
        if isinstance(place, Outline):
            return self._placed(place, frame)
        if isinstance(place, Clicks):
            return Clicks(*([*map(at.point_to_image, some)] for some in astuple(place)))
        return place and at.to_image(place)

    def _placed(self, outline: Outline, frame: Frame) -> np.ndarray:
        at = frame.geometry
        if outline.frame_shape != at.source_shape:
            sizes = [
                f"{width} x {height}" for height, width in (outline.frame_shape, at.source_shape)
            ]
            raise DataError(f"{self._first_mask} is {sizes[0]}, but the frames are {sizes[1]}")
        placed = at.outline_to_image(outline, frame.image.shape)
        if not placed.area:
            raise DataError(
                f"{self._first_mask}: nothing is left of the object at "
                f"{outline.left},{outline.top} after the crop or resize"
            )
        return placed.mask
