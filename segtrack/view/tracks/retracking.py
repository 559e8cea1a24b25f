"""Tracking that goes on from the first frame that an edit changes.

Copies of the tracker are kept along the way. Going on from one gives exactly what a run from the
start gives, so the command that the page shows has the same result.
"""

import contextlib
import copy
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from segtrack.options.tracks import TrackOptions
from segtrack.pipeline.follower import Follower
from segtrack.pipeline.stabilizing import Surveyor
from segtrack.view.clip import Clip
from segtrack.view.tracks.record import Record
from segtrack.view.tracks.work import Plan

_FIRST_SPACING = 16  # frames between copies; it doubles whenever there are too many
_MOST_COPIES, _MOST_BYTES = 64, 2**29


class _Checkpoint(NamedTuple):
    """The state just before a frame."""

    state: tuple[Follower, Surveyor]
    size: int


class Retracker:
    def __init__(self, clip: Clip) -> None:
        self.record = Record(Plan(False, {}))
        self._clip, self._spacing = clip, _FIRST_SPACING
        self._checkpoints: dict[int, _Checkpoint] = {}
        self._length: int | None = None  # once the clip's end has been reached

    def advance(
        self, plan: Plan, is_wanted: Callable[[int], bool], tell: Callable[[], None]
    ) -> None:
        """Track by this plan, for as long as the next frame `is_wanted`."""
        record = self.record = self.record.kept_for(plan)
        changed = len(record)
        self._checkpoints = {at: one for at, one in self._checkpoints.items() if at <= changed}
        if changed == self._length or not is_wanted(changed):
            return
        index = max(self._checkpoints, default=0)
        if index:
            follow, survey = state = copy.deepcopy(self._checkpoints[index].state)
        else:
            follow, survey = state = Follower(TrackOptions(outline=plan.is_outlined)), Surveyor()
        with contextlib.closing(self._clip.frames(index)) as frames:
            for frame in frames:
                is_over = not is_wanted(index)
                # The next edit is likely to be in the same frame, and a stop to be followed up.
                if index % self._spacing == 0 or index == changed or is_over:
                    self._remember(index, state)
                if is_over:
                    return
                frame = follow(frame, plan.due.get(index, ()))
                frame = frame.replace(viewpoint=survey(frame))
                if index == len(record):
                    record.append(frame)
                    tell()
                index += 1
        self._length = index

    def _remember(self, index: int, state: tuple[Follower, Surveyor]) -> None:
        if not index or index in self._checkpoints:
            return
        parts: dict[int, Any] = {}
        copied = copy.deepcopy(state, parts)
        size = sum(part.nbytes for part in parts.values() if isinstance(part, np.ndarray))
        if self._is_full(size):  # first of those that were kept for an edit
            self._thin()
        while self._checkpoints and self._is_full(size):
            self._spacing *= 2
            self._thin()
        self._checkpoints[index] = _Checkpoint(copied, size)

    def _is_full(self, more: int) -> bool:
        size = more + sum(one.size for one in self._checkpoints.values())
        return len(self._checkpoints) >= _MOST_COPIES or size > _MOST_BYTES

    def _thin(self) -> None:
        kept = self._checkpoints.items()
        self._checkpoints = {at: one for at, one in kept if at % self._spacing == 0}
