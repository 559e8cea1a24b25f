"""One target through frames: predict, climb the cues, judge the result, and learn from it."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from segtrack import defaults
from segtrack.core.surfaces import climb_surface
from segtrack.errors import DataError, UsageError
from segtrack.tracking.cues import CUES, ColourCue, Cue, moves
from segtrack.tracking.motion import Motion
from segtrack.tracking.outlining import Outliner
from segtrack.tracking.pose import Grid, Pose, Sampler, View, check_frame
from segtrack.tracking.search import Search
from segtrack.tracking.shape import ShapeModel
from segtrack.tracking.target import Box, Outline, State, Target, check_box, overlap, shared_area

# Confidence is the cues' evidence as a share of what is usual for this target.
_HOLD = 0.42  # below it, a tracked target is occluded
_LEARN = 0.47  # below it, the models are left alone
_REGAIN = 0.57  # a missing target is back, near where it should be
_DOUBT = 0.65  # below it, other places are tried too
_LEAP = 0.7  # one of those must reach this, and beat the near one by the margin
_LEAP_MARGIN = 0.15
_CLEAR = 0.8
_BEST_MATCH = 1.2

_OCCLUDED_FRAMES = 25
_FADING, _FADING_FRAMES = 0.997, 100  # a target may change while hidden, so a little less will do
_PRIOR_WIDTH = 1.2  # in mean sides
_LEAST_SIDE = 4.0
_ALIKE = 0.5


class _Sighting(NamedTuple):
    pose: Pose
    confidence: float
    evidence: list[float]


def check_cues(cues: Any) -> None:
    if isinstance(cues, str) or not cues or not set(cues) <= set(CUES):
        raise UsageError(f"cues must be a list of some of {', '.join(CUES)}, not {cues!r}")


class Tracker:
    """Follows one object by kernel-based mean shift, and says when it cannot.

    Args:
        frame: The first frame: grey or colour, of any real type. RGB and BGR both do, if later
            frames keep to the same.
        box: The object's zero-based (x, y, width, height).
        mask: In place of the box, the object's pixels.
        cues: What to follow. ("color",) alone is the classic histogram tracker.
        outline: Whether to find the target's pixels too, as `Target.mask`.

    Attributes:
        target: The latest `Target`; at first, that of the first frame.
    """

    def __init__(
        self,
        frame: ArrayLike,
        box: Sequence[float] | None = None,
        *,
        mask: ArrayLike | None = None,
        cues: Sequence[str] = defaults.CUES,
        outline: bool = False,
    ) -> None:
        check_cues(cues)
        image = check_frame(frame)
        start, known = _starting_box(image, box, mask)
        self._form = (image.shape, image.dtype)
        self._pose = self._first = Pose.from_box(start)
        self._grid, self._sampler = Grid.around(self._pose), Sampler(image, self._pose)
        view = self._view(image, self._pose)
        self._cues: list[Cue] = [make(view) for name, make in CUES.items() if name in cues]
        self._colour = self._cues[0] if isinstance(self._cues[0], ColourCue) else None
        self._shape = ShapeModel(self._sampler, image, self._pose) if "template" in cues else None
        self._search, self._motion = Search(self._sampler, image, self._pose), Motion()
        self._outliner = Outliner(self._sampler, image, start, known) if outline else None
        self._age = self._missing = 0

        grid = self._grid
        self._across, self._down = across, down = moves(grid)
        self._seen = (
            (abs(across) < grid.columns / 2 - 0.3 * grid.width)
            & (abs(down) < grid.rows / 2 - 0.3 * grid.height)
        ).astype(np.float32)
        self._prior = (
            self._seen
            * np.exp(-(across**2 + down**2) / (2 * _PRIOR_WIDTH**2 * grid.width * grid.height))
        ).astype(np.float32)
        self.target = Target(
            start, 1.0, "tracked", outline=self._outliner.outline if self._outliner else None
        )

    def update(self, frame: ArrayLike) -> Target:
        """Find the target in the next frame. Losing it is a state, never an exception."""
        return self.advance(check_frame(frame), ())

    def __repr__(self) -> str:
        return f"Tracker({self.target!r})"

    @property
    def expected(self) -> Pose:
        """Where the motion model puts the target in the next frame."""
        dx, dy = self._motion.step
        return self._in_frame(self._pose.at(self._pose.x + dx, self._pose.y + dy))

    def resembles(self, other: "Tracker") -> bool:
        return not (self._colour and other._colour) or self._colour.likeness(other._colour) > _ALIKE

    def advance(self, image: np.ndarray, rivals: Sequence[Pose]) -> Target:
        """`update`, keeping off `rivals`: where targets that look alike are expected."""
        self._admit(image)
        expected = self.expected
        crowded = any(shared_area(expected.box, rival.box) > 0 for rival in rivals)
        found, leapt = self._look(image, expected, self._prior, rivals), False
        if found.confidence < _DOUBT and not crowded:
            other = self._look_elsewhere(image, found, rivals)
            found, leapt = other or found, other is not None

        if found.confidence < (_REGAIN if self._missing else _HOLD):
            return self._miss(found, expected)
        if crowded:  # what is seen belongs to both, so it moves this one only a little
            pose = expected.at(
                0.8 * expected.x + 0.2 * found.pose.x, 0.8 * expected.y + 0.2 * found.pose.y
            )
        else:
            pose = self._resized(image, found.pose)
        if not (self._missing or leapt):
            self._motion.observe(
                pose.x - self._pose.x, pose.y - self._pose.y, 0.1 if crowded else 0.5
            )
        self._pose, self._missing = pose, 0
        if not crowded:
            self._learn(image, found)
        outline = self._outliner.follow(image, pose.box) if self._outliner else None
        return self._report("tracked", self._score(found.confidence), outline)

    def settle(self, image: np.ndarray, box: Box, outline: Outline | None) -> Target:
        """Take a detector's box as the truth for the next frame, in place of `advance`."""
        self._admit(image)
        pose = Pose.from_box(box)
        if not self._missing:
            self._motion.observe(pose.x - self._pose.x, pose.y - self._pose.y, 0.3)
        self._pose, self._missing = pose, 0
        if self._shape:
            self._shape.fit(image, pose)
        self._learn(image, self._look(image, pose, self._prior, ())._replace(confidence=1.0))
        if self._outliner and outline is None:
            outline = self._outliner.follow(image, box)
        elif self._outliner and outline:
            self._outliner.outline = outline
        return self._report("tracked", 1.0, outline if self._outliner else None)

    def _admit(self, image: np.ndarray) -> None:
        if (image.shape, image.dtype) != self._form:
            raise DataError(
                f"a frame is {image.dtype} of shape {image.shape}, but the first was "
                f"{self._form[1]} of shape {self._form[0]}: all must be alike"
            )
        self._sampler.adapt(image)

    def _view(self, image: np.ndarray, pose: Pose) -> View:
        return View(self._sampler, image, pose, self._grid)

    def _look(
        self, image: np.ndarray, pose: Pose, prior: np.ndarray, rivals: Sequence[Pose]
    ) -> _Sighting:
        """Climb the weighted sum of the cues' surfaces around a pose."""
        view = self._view(image, pose)
        surfaces, evidences = zip(*(cue.respond(view) for cue in self._cues), strict=True)
        total: Any = sum(
            surface * ((cue.pull + 1e-6) / max(cue.usual, 0.01))
            for cue, surface in zip(self._cues, surfaces, strict=True)
        )
        for rival in rivals:  # a place that is a rival's, and nearer to it, is not ours
            x, y = self._grid.to_cells(pose, rival.x, rival.y)
            dx, dy = self._across - x, self._down - y
            taken = (abs(dx) < 0.7 * self._grid.width) & (abs(dy) < 0.7 * self._grid.height)
            prior = prior * ~(taken & (dx**2 + dy**2 < self._across**2 + self._down**2 - 1))
        row, column, across, down = climb_surface(total, prior)
        across, down = across + float(self._across[column]), down + float(self._down[row, 0])
        if self._colour and not self._shape:
            across, down = self._colour.refine(view, across, down)
        evidence = [float(values[row, column]) for values in evidences]
        logs = [
            math.log(min(cue.match(value), _BEST_MATCH))
            for cue, value in zip(self._cues, evidence, strict=True)
        ]
        says = [cue.say + 1e-6 for cue in self._cues]
        confidence = math.exp(sum(map(float.__mul__, logs, says)) / sum(says))
        return _Sighting(
            self._in_frame(pose.at(*self._grid.to_frame(pose, across, down))), confidence, evidence
        )

    def _look_elsewhere(
        self, image: np.ndarray, near: _Sighting, rivals: Sequence[Pose]
    ) -> _Sighting | None:
        last = self._pose
        # A target cannot be far after a frame or two; a look-alike can.
        reach = (
            max(last.width, last.height) * (1.5 + self._missing / 2)
            if self._missing < _OCCLUDED_FRAMES // 2
            else math.inf
        )
        poses = self._search.propose(image, last, near.pose, self._missing, self._colour)
        sightings = (self._look(image, self._in_frame(pose), self._seen, ()) for pose in poses)
        free = [
            sighting
            for sighting in sightings
            if sighting.confidence > near.confidence
            and math.dist(sighting.pose[:2], last[:2]) < reach
            and all(overlap(sighting.pose.box, rival.box) < 0.2 for rival in rivals)
        ]
        if not free:
            return None
        best = self._look(
            image, max(free, key=lambda sighting: sighting.confidence).pose, self._prior, rivals
        )
        return best if best.confidence > max(_LEAP, near.confidence + _LEAP_MARGIN) else None

    def _resized(self, image: np.ndarray, pose: Pose) -> Pose:
        if self._shape:
            pose = self._shape.fit(image, pose)
        elif self._colour:
            pose = self._colour.resize(self._view(image, pose))
        first, longest = self._first, 1.5 * max(image.shape[:2])
        width = min(max(pose.width, min(_LEAST_SIDE, first.width)), max(longest, first.width))
        return pose._replace(
            width=width,
            height=min(
                max(pose.height, min(_LEAST_SIDE, first.height)), max(longest, first.height)
            ),
        )

    def _in_frame(self, pose: Pose) -> Pose:
        height, width = self._form[0][:2]
        return pose.at(min(max(pose.x, 0.0), float(width)), min(max(pose.y, 0.0), float(height)))

    def _learn(self, image: np.ndarray, found: _Sighting) -> None:
        self._age += 1
        if found.confidence > _CLEAR:
            self._search.remember(image, self._pose)
        if found.confidence > _LEARN:
            view, trust = self._view(image, self._pose), min(found.confidence, 1.0)
            for cue in self._cues:
                cue.learn(view, trust)
            if self._shape:
                self._shape.learn(trust)
        for cue, evidence in zip(self._cues, found.evidence, strict=True):
            cue.expect(evidence, self._age)

    def _miss(self, found: _Sighting, expected: Pose) -> Target:
        self._missing += 1
        self._pose = found.pose if found.confidence > _HOLD and self._missing < 8 else expected
        self._motion.coast()
        if self._missing < _FADING_FRAMES:
            for cue in self._cues:
                cue.usual *= _FADING
        if self._missing > _OCCLUDED_FRAMES:
            return self._report("lost", 0.0, None)
        return self._report(
            "occluded", (0.15 + 0.35 * found.confidence) * 0.95**self._missing, None
        )

    def _score(self, confidence: float) -> float:
        """The overlap to expect, by straight lines fitted to public clips."""
        if self._shape:
            return min(max(0.3 + 0.15 * min(confidence, 1) + 0.5 * self._shape.likeness, 0.35), 1.0)
        return min(0.35 + 0.4 * min(confidence, 1) * min(2 * self._cues[0].usual, 1), 1.0)

    def _report(self, state: State, score: float, outline: Outline | None) -> Target:
        self.target = Target(
            None if state == "lost" else self._pose.box, score, state, outline=outline
        )
        return self.target


def _starting_box(image: np.ndarray, box: Any, mask: Any) -> tuple[Box, Outline | None]:
    height, width = image.shape[:2]
    if (box is None) == (mask is None):
        raise UsageError("a tracker starts from a box or from a mask: give one of them")
    if mask is not None:
        if np.shape(mask) != (height, width) or not np.any(mask):
            raise DataError(
                f"the mask must have the frame's shape, {(height, width)}, and mark some pixels"
            )
        outline = Outline.from_mask(np.asarray(mask) != 0)
        return outline.box, outline
    box = check_box(box)
    spelled = ",".join(f"{value:g}" for value in box)
    if not shared_area(box, (0, 0, width, height)):
        raise DataError(
            f"the box {spelled} lies outside the {width} x {height} frame: "
            f"give x,y,width,height within it"
        )
    if min(box[2:]) < 0.5 or box[2] > 4 * width or box[3] > 4 * height:
        raise DataError(
            f"the box {spelled} does not suit the {width} x {height} frame: give its size in pixels"
        )
    return box, None
