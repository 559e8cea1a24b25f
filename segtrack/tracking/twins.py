"""Twins: other things that the cues cannot tell from the target, and the doubt that they cast.

Only its way through the picture tells a target from its twin. So the nearest twins are followed
too, and the search keeps off them. Where the ways meet, or are lost, the target's identity is in
doubt for a while.
"""

import math
from dataclasses import dataclass

import numpy as np

from segtrack.shapes import overlap
from segtrack.tracking.config import TrackerConfig, learning_rate
from segtrack.tracking.footage import Footage
from segtrack.tracking.fusion import Appearance, Candidate
from segtrack.tracking.motion import Forecast, MotionModel
from segtrack.tracking.pose import Pose
from segtrack.tracking.redetection import Redetector
from segtrack.tracking.similarity import Similarity

_MOST_TWINS = 3
_SAME = 0.3  # the overlap from which two places are one
_JUST_MISSING = 1e-3  # seconds
_TOSS = 0.5  # the identity of one of two that cannot be told apart
_AS_GOOD = 0.8  # a place that had this share of its present confidence has not changed


@dataclass
class _Twin:
    pose: Pose
    motion: MotionModel
    confidence: float  # of the cues in it, when it was last seen
    missing: float = 0.0  # seconds since then
    has_met: bool = False  # whether it has touched the target since then
    has_collided: bool = False  # and deflected it
    last_seen: Pose | None = None


class Twins:
    """
    Attributes:
        identity: The chance that what is being followed is the target, and none of them.
    """

    def __init__(
        self, appearance: Appearance, redetector: Redetector, config: TrackerConfig
    ) -> None:
        self._appearance, self._redetector = appearance, redetector
        self._config, self._motion_config = config.twins, config.motion
        # The last frame in which the target was seen, its pose there, and the camera's move since.
        self._last_seen: tuple[np.ndarray, Pose, Similarity]
        self.forget()

    def forget(self) -> None:
        """Start afresh, when the target's place is known."""
        self._twins: list[_Twin] = []
        self._unscouted, self.identity = math.inf, 1.0
        self._standing = 1.0  # how like the first frame the target has been of late

    def note_collision(self) -> None:
        """Those that the target has just met no longer go as they did, and must show themselves."""
        for twin in self._twins:
            if twin.has_met:
                twin.pose, twin.has_collided = twin.last_seen or twin.pose, True
                twin.motion = MotionModel(self._motion_config)

    def note_match(self, first_match: float, dt: float) -> None:
        rate = learning_rate(dt, self._config.standing_memory)
        self._standing += rate * (first_match - self._standing)

    def _may_have_strayed(self, own: Forecast) -> bool:
        """If what was lost was unlike the first frame, a seeming twin may be the target itself."""
        return own.missing > self._config.patience and self._standing < self._config.trusted_match

    def follow(self, footage: Footage, own: Forecast, dt: float) -> list[Pose]:
        """Move on to a new frame. Returns the poses of the twins that the search must keep off."""
        config = self._config
        if own.missing:
            frame, pose, since = self._last_seen
            self._last_seen = frame, pose, since.then(footage.step)
        else:
            self._last_seen = footage.before, own.last, footage.step
            self._twins = [
                twin
                for twin in self._twins
                if twin.missing < config.forget_after
                and twin.pose.distance_to(own.pose) < config.forget_beyond * own.pose.side
            ]
        self.identity += learning_rate(dt, config.doubt_memory) * (1 - self.identity)
        if self._may_have_strayed(own):
            self._twins = []
        poses = []
        for twin in self._twins:
            predicted = twin.motion.predict(twin.pose, footage.step, dt).within(footage.frame.shape)
            if predicted.touches(own.pose) and not (own.missing or twin.has_collided):
                self._meet(twin, predicted, own.pose, dt)
                poses.append(predicted)
            elif self._find(twin, footage, predicted, own, dt):
                poses.append(twin.pose)
            elif twin.has_met and not own.missing:  # it has not come out, so it is still there
                self._mix(twin, dt, config.mixing_time)
        return poses

    def _meet(self, twin: _Twin, predicted: Pose, own: Pose, dt: float) -> None:
        twin.pose, twin.missing, twin.has_met = predicted, twin.missing + dt, True
        self._mix(twin, overlap(predicted.box, own.box) * dt, self._config.crossing_time)

    def _mix(self, twin: _Twin, seconds: float, memory: float) -> None:
        """The longer two lie on each other, the less their velocities say of which is which."""
        config = self._config
        likeness = min((twin.confidence - config.hold_confidence) / (1 - config.hold_confidence), 1)
        rate = learning_rate(likeness * seconds, memory)
        self.identity -= rate * max(self.identity - _TOSS, 0)

    def _find(
        self, twin: _Twin, footage: Footage, predicted: Pose, own: Forecast, dt: float
    ) -> bool:
        taken = [] if own.missing else [own.pose]
        found = self._appearance.find_near(footage.frame, predicted, taken)
        is_own = not own.missing and overlap(found.pose.box, own.pose.box) > _SAME
        if is_own or found.confidence < self._config.hold_confidence:
            twin.pose, twin.missing = predicted, twin.missing + dt
            twin.motion.coast(dt)
            return False
        if not twin.missing:
            twin.motion.observe(twin.pose, found.pose, footage.step, dt)
        twin.pose, twin.confidence, twin.missing = found.pose, found.confidence, 0.0
        twin.last_seen, twin.has_met, twin.has_collided = found.pose, False, False
        return True

    def scout(self, frame: np.ndarray, own: Pose, dt: float) -> None:
        """Now and then, look for a new one around a target that is tracked."""
        self._unscouted += dt
        if self._unscouted <= self._config.scouting_interval:
            return
        self._unscouted = 0.0
        if found := self._look_alike(frame, own, [own, *(twin.pose for twin in self._twins)]):
            self._add(found, own)

    def identify(self, found: Candidate, own: Forecast) -> float:
        """The chance that a place is the target's and not a twin's. If it is none, it is a twin."""
        if self._may_have_strayed(own):
            return _TOSS if self._was_there(found) else 1.0
        if confidence := self._was_there(found):
            self._add(found._replace(confidence=confidence), own.pose)
            return 0.0
        if own.missing and not found.pose.touches(own.pose):
            self._scout_the_past(found.pose)
        # A twin that is in sight elsewhere cannot be this one.
        unseen = [own._replace(pose=twin.pose) for twin in self._twins if twin.missing]
        odds = [math.exp(twin.log_odds(found.pose) - own.log_odds(found.pose)) for twin in unseen]
        return 1 / (1 + sum(odds))

    def _scout_the_past(self, near: Pose) -> None:
        """Look for one that was around a place, and may have moved there since."""
        frame, own, since = self._last_seen
        taken = [own, *(twin.pose.carried(since.inverse) for twin in self._twins)]
        if found := self._look_alike(frame, near.carried(since.inverse), taken):
            self._add(found._replace(pose=found.pose.carried(since)), near, missing=_JUST_MISSING)

    def _look_alike(self, frame: np.ndarray, near: Pose, taken: list[Pose]) -> Candidate | None:
        found = self._redetector.look_alike(frame, near.within(frame.shape), taken)
        if found.confidence < self._config.least_confidence:
            return None
        return None if any(found.pose.touches(pose) for pose in taken) else found

    def _was_there(self, found: Candidate) -> float | None:
        """Its confidence while the target was still seen elsewhere, if that was as good."""
        frame, own, since = self._last_seen
        pose = found.pose.carried(since.inverse)
        if overlap(pose.box, own.box) > _SAME / 2 or pose != pose.within(frame.shape):
            return None
        then = self._appearance.find_near(frame, pose, [own])
        least = max(self._config.hold_confidence, _AS_GOOD * found.confidence)
        is_same = then.confidence > least and overlap(then.pose.box, pose.box) > _SAME
        return then.confidence if is_same else None

    def _add(self, found: Candidate, own: Pose, missing: float = 0.0) -> None:
        twins = [twin for twin in self._twins if not twin.pose.touches(found.pose)]
        twins.append(_Twin(found.pose, MotionModel(self._motion_config), found.confidence, missing))
        twins.sort(key=lambda twin: twin.pose.distance_to(own))
        self._twins = twins[:_MOST_TWINS]
