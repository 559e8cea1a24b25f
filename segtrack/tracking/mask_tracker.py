"""One target's mask through frames. The mask leads, and a kernel tracker runs beside it.

Each corrects the other. Where the two disagree, the mask is also sought in the kernel tracker's
box, which is how it comes back after an occlusion. And a clear mask restarts a kernel tracker that
has drifted off it.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from segtrack.masks.cutting import cut_out
from segtrack.masks.edges import outline_of
from segtrack.masks.memory import Memory, Sighting, ask_clip_voter
from segtrack.masks.prompts import CutoutPrompt
from segtrack.masks.votes import SURE, Voter
from segtrack.masks.window import ViewWindow
from segtrack.shapes import Box, Outline, Point, centre_of, overlap
from segtrack.tracking.config import CONFIG, StateConfig, frame_interval, learning_rate
from segtrack.tracking.footage import Footage
from segtrack.tracking.fusion import Appearance
from segtrack.tracking.kernel_tracker import KernelTracker
from segtrack.tracking.pose import Pose
from segtrack.tracking.state import CERTAIN, Status, next_status, reported
from segtrack.tracking.target import Target

# A mask's confidence is its score.
_STATES = StateConfig(0.2, 0.4, CONFIG.state.lost_after, 0.0, CONFIG.state.sure_identity)
_LOOK_MEMORY, _AREA_MEMORY = 0.4, 0.7  # seconds
_CLEAR_SCORE, _CLEAR_AREA = 0.6, 0.75  # a clear mask has these; the latter is of its usual area
_AGREEMENT = 0.35  # the overlap of the two boxes
_LEAST_SIZE = 0.8  # of the last clear mask's box: what shows of a hidden object is not all of it
_LEAST_KEPT = 0.15  # a target that leaves more than the rest of its pixels to others is hidden
_MOST_PIXELS = 208**2  # of a window that is divided into regions at its full size


class MaskTracker:
    """It has the members of a `KernelTracker`, and its targets have outlines."""

    status: Status
    last: Sighting  # the latest in which it was tracked
    _clear: Sighting  # the latest in which it was sure and whole
    _memory: Memory
    _is_given: bool  # whether `last` is the one that it started from, or was corrected to
    _place: Box  # where it is thought to be
    _step: Point  # how far that moved in the latest frame
    _usual_area: float

    def __init__(
        self,
        frame: np.ndarray,
        start: Box | Outline,
        cues: Sequence[str],
        vote: Voter = ask_clip_voter,
    ) -> None:
        box = start.box if isinstance(start, Outline) else start
        self._cues, self._vote, self._kernel = cues, vote, KernelTracker(frame, box, cues)
        outline = self._start(frame, box, start if isinstance(start, Outline) else None)
        self.target = Target(outline.box, 1.0, "tracked", outline=outline)

    @property
    def appearance(self) -> Appearance:
        return self._kernel.appearance

    def predict(self, footage: Footage, dt: float | None) -> Pose:
        return self._kernel.predict(footage, dt)

    def correct(
        self, frame: np.ndarray, box: Box, outline: Outline | None, dt: float | None
    ) -> None:
        self._kernel.correct(frame, box, None, dt)
        self.target = Target(box, 1.0, "tracked", outline=self._start(frame, box, outline))

    def launch(self, step: complex, spread: float, dt: float | None) -> None:
        self._kernel.launch(step, spread, dt)

    def update(
        self, footage: Footage, dt: float | None, distractors: Sequence[Pose] = ()
    ) -> Target:
        self.advance(footage, dt, distractors)
        state, votes = self.status.state, self.last.votes
        if state == "tracked":
            outline = outline_of(votes, footage.frame, self._kernel.limits, _MOST_PIXELS)
            target = Target(outline.box, votes.score, state, outline=outline)
            self.target = reported(target, self._kernel.twins.identity, _STATES)
        else:
            box = None if state == "lost" else self._place
            self.target = Target(box, self.status.confidence if box else 0.0, state)
        return self.target

    def claim(self, part: ViewWindow) -> np.ndarray:
        """The log-odds that each pixel of a part of its outline is the target's."""
        if self._is_given:
            return np.full((part.height, part.width), SURE)
        return self.last.votes.odds_in(part)

    def give_up(self, pixels: np.ndarray) -> None:
        """Leave to other targets these pixels, which are given within the latest outline's box."""
        whole, votes = self.target.outline, self.last.votes
        if whole is None or not pixels.any():
            return
        kept = replace(whole, pixels=whole.pixels & ~pixels).trimmed()
        share = float(kept.pixels.sum() / whole.pixels.sum())
        if share < _LEAST_KEPT:
            self.status = next_status(self.status, 0.0, 0.0, _STATES)
            self.target = Target(self._place, self.target.score * share, "occluded")
            return
        cover = votes.window.cover_of(replace(whole, pixels=pixels))
        odds = np.where(cover > 0.5, np.float32(-SURE), votes.odds)
        self.last = Sighting(self.last.view, votes._replace(odds=odds))
        self.target = Target(kept.box, self.target.score * share, "tracked", outline=kept)

    def advance(self, footage: Footage, dt: float | None, distractors: Sequence[Pose]) -> None:
        """`update`, without the outline, on which nothing later depends."""
        frame, before = footage.frame, self._kernel.target
        now = self._kernel.update(footage, dt, distractors)
        rough, dt = now.box if now.state == "tracked" else None, frame_interval(dt)
        is_missing = self.status.state != "tracked"
        # Learning waits until now, by when other targets have taken their pixels.
        if not (is_missing or self._is_given):
            self._memory.learn(self.last, self.last.votes.score * learning_rate(dt, _LOOK_MEMORY))

        def seek(place: Box, last: Sighting) -> Sighting:
            is_stale = is_missing or last is not self.last
            return self._memory.seek(frame, self._kernel.limits, place, last, is_stale, rough)

        was, step = centre_of(self._place), _step(before, now, self._place) or self._step
        self._place = _at(self._place, (was[0] + step[0], was[1] + step[1]), frame.shape)
        found = seek(self._place, self._clear if is_missing else self.last)
        if rough and overlap(found.votes.box, rough) < _AGREEMENT:
            other = seek(_at(self._clear.votes.box, centre_of(rough), frame.shape), self._clear)
            found = max(found, other, key=lambda sighting: sighting.votes.score)

        self.status = next_status(self.status, found.votes.score, dt, _STATES)
        if self.status.state != "tracked":
            kept = 1 - learning_rate(dt, CONFIG.motion.coasting_memory)
            self._step = kept * step[0], kept * step[1]
            return
        self.last, self._is_given, self._step, box = found, False, step, found.votes.box
        if found.votes.score > _CLEAR_SCORE and found.votes.area > _CLEAR_AREA * self._usual_area:
            self._clear = found
            if not rough or overlap(box, rough) < _AGREEMENT:
                self._kernel = KernelTracker(frame, box, self._cues)
        self._usual_area += learning_rate(dt, _AREA_MEMORY) * (found.votes.area - self._usual_area)
        sides = np.maximum(box[2:], _LEAST_SIZE * np.array(self._clear.votes.box[2:])).tolist()
        self._place = _at((0, 0, *sides), centre_of(box), frame.shape)

    def _start(self, frame: np.ndarray, box: Box, outline: Outline | None) -> Outline:
        limits, score = self._kernel.limits, 1.0
        if outline is None or not outline.pixels.any():
            outline, score = cut_out(frame, CutoutPrompt(box), limits)
        self._clear = self.last = Sighting.known(frame, outline, score, limits)
        self._memory, self._is_given, self.status = Memory(self.last, self._vote), True, CERTAIN
        self._place, self._step, self._usual_area = outline.box, (0.0, 0.0), self.last.votes.area
        return outline


def _step(before: Target, now: Target, place: Box) -> Point | None:
    """How far the kernel tracker moved, if it stayed on something that is where the mask is."""
    if not (before.box and now.box and now.state == before.state == "tracked"):
        return None
    (x, y), (to_x, to_y) = centre_of(before.box), centre_of(now.box)
    is_jump = math.hypot(to_x - x, to_y - y) > 2 * max(place[2:])
    return None if is_jump or not overlap(before.box, place) else (to_x - x, to_y - y)


def _at(box: Sequence[float], centre: Point, shape: tuple[int, ...]) -> Box:
    """A box of the same size, about a centre that is kept in the frame."""
    return Pose(*centre, box[2], box[3]).within(shape).box
