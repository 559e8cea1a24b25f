"""One target through frames: predict, search, decide its state, and learn.

Frames have been through `check_frame`. `dt` is the seconds since the frame before, or None.
"""

from collections.abc import Sequence

import numpy as np

from segtrack.errors import DataError
from segtrack.shapes import Box, Outline, check_box_suits, shared_area
from segtrack.tracking.config import CONFIG, TrackerConfig, frame_interval
from segtrack.tracking.fusion import Appearance, Candidate
from segtrack.tracking.motion import MotionModel
from segtrack.tracking.pose import Pose
from segtrack.tracking.redetection import Redetector
from segtrack.tracking.sampling import Sampler
from segtrack.tracking.scale import ScaleEstimator
from segtrack.tracking.state import CERTAIN, expected_overlap, next_status
from segtrack.tracking.target import Target


class KernelTracker:
    """What `Tracker`, `MultiTracker` and the tracking of detections all run.

    Attributes:
        target: The latest result.
    """

    def __init__(
        self,
        frame: np.ndarray,
        box: Box,
        cues: Sequence[str],
        config: TrackerConfig = CONFIG,
    ) -> None:
        check_box_suits(box, frame.shape)
        self._config, self._shape, self._dtype = config, frame.shape, frame.dtype
        self._pose = pose = Pose.from_box(box)
        self._sampler = sampler = Sampler(frame, pose)
        self._motion = MotionModel(config.motion)
        self.appearance = Appearance(sampler, frame, pose, cues, config)
        self.scale = ScaleEstimator(sampler, frame, pose, config.scale)
        self._redetector = Redetector(sampler, self.appearance, frame, pose, config.redetection)
        self.status = CERTAIN
        self.target = Target(box, 1.0, "tracked")

    @property
    def limits(self) -> tuple[float, float]:
        """The values that count as black and white in the latest frame."""
        return self._sampler.limits

    def predict(self, dt: float | None) -> Pose:
        """Where the motion model puts the target in the next frame."""
        dx, dy = self._motion.predict(frame_interval(dt))
        return self._pose.at(self._pose.x + dx, self._pose.y + dy).within(self._shape)

    def update(
        self, frame: np.ndarray, dt: float | None, distractors: Sequence[Pose] = ()
    ) -> Target:
        """Find the target. `distractors` are where other targets that look like it should be."""
        self._admit(frame)
        config, before, dt = self._config, self.status, frame_interval(dt)
        predicted = self.predict(dt)
        is_crowded = any(shared_area(predicted.box, other.box) > 0 for other in distractors)
        found, jumped = self.appearance.find_near(frame, predicted, distractors), None
        if found.confidence < config.redetection.doubt_confidence and not is_crowded:
            jumped = self._redetector.search(frame, self._pose, found, before.missing, distractors)
            found = jumped or found

        self.status = next_status(before, found.confidence, dt, config.state)
        is_step = before.state == "tracked" and not jumped  # so it says something of the velocity
        if self.status.state != "tracked":
            self._pose = predicted
            self._motion.coast(dt)
            self.appearance.fade_baselines(self.status.missing, dt)
        elif is_crowded:  # what is seen belongs to both, so it counts for little and is not learned
            pose = predicted.toward(found.pose, config.motion.crowded_position_gain)
            self._move(pose, dt, config.motion.crowded_velocity_gain, is_step)
        else:
            pose = self.scale.estimate(frame, found.pose, dt)
            self._move(pose, dt, config.motion.velocity_gain, is_step)
            self._learn(frame, found, dt)
        return self._report(expected_overlap(self.status, self.scale.match, config.score))

    def correct(
        self, frame: np.ndarray, box: Box, outline: Outline | None, dt: float | None
    ) -> Target:
        """Take a detector's box as the truth for the next frame, in place of `update`.

        Only a `MaskTracker` has a use for its outline.
        """
        self._admit(frame)
        pose, dt = Pose.from_box(box), frame_interval(dt)
        is_step = self.status.state == "tracked"
        self._move(pose, dt, self._config.motion.detected_velocity_gain, is_step)
        self.status = CERTAIN
        self.scale.observe(frame, pose)
        self._learn(frame, self.appearance.find_near(frame, pose)._replace(confidence=1.0), dt)
        return self._report(1.0)

    def _admit(self, frame: np.ndarray) -> None:
        if (frame.shape, frame.dtype) != (self._shape, self._dtype):
            raise DataError(
                f"a frame is {frame.dtype} of shape {frame.shape}, but the first was "
                f"{self._dtype} of shape {self._shape}: all must be alike"
            )
        self._sampler.follow_level(frame)

    def _move(self, pose: Pose, dt: float, gain: float, is_step: bool) -> None:
        if is_step:
            self._motion.observe(pose.x - self._pose.x, pose.y - self._pose.y, dt, gain)
        self._pose = pose

    def _learn(self, frame: np.ndarray, found: Candidate, dt: float) -> None:
        if found.confidence > self._config.redetection.clear_confidence:
            self._redetector.remember(frame, self._pose)
        trust = min(found.confidence, 1.0)
        self.appearance.learn(frame, self._pose, trust, dt)
        self.scale.learn(trust, dt)
        self.appearance.update_baselines(found, dt)

    def _report(self, score: float) -> Target:
        state = self.status.state
        self.target = Target(None if state == "lost" else self._pose.box, score, state)
        return self.target
