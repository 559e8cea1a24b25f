"""One target through frames: predict, search, decide its state, correct its box, and learn.

Frames have been through `check_frame`. `dt` is the seconds since the frame before, or None.
"""

from collections.abc import Sequence

import numpy as np

from segtrack.shapes import Box, Outline, check_box_suits
from segtrack.tracking.config import CONFIG, TrackerConfig, frame_interval
from segtrack.tracking.footage import Footage, require_alike
from segtrack.tracking.fusion import Appearance
from segtrack.tracking.looks import Asker, ask_box_network
from segtrack.tracking.motion import MotionModel
from segtrack.tracking.pose import Pose
from segtrack.tracking.redetection import Redetector
from segtrack.tracking.refiner import Refiner
from segtrack.tracking.sampling import Sampler
from segtrack.tracking.scale import ScaleEstimator
from segtrack.tracking.search import Finding, Search
from segtrack.tracking.state import CERTAIN, Evidence, expected_overlap, next_status, reported
from segtrack.tracking.target import Target
from segtrack.tracking.twins import Twins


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
        asker: Asker = ask_box_network,
    ) -> None:
        check_box_suits(box, frame.shape)
        self._config, self._shape, self._dtype = config, frame.shape, frame.dtype
        self._pose = pose = Pose.from_box(box)
        self._sampler = sampler = Sampler(frame, pose)
        self._motion = MotionModel(config.motion)
        self.appearance = appearance = Appearance(sampler, frame, pose, cues, config)
        self._scale = ScaleEstimator(sampler, frame, pose, config.scale)
        self._refiner = Refiner(sampler, frame, box, config.refiner, asker)
        self._redetector = Redetector(sampler, appearance, frame, pose, config.redetection)
        self.twins = Twins(appearance, self._redetector, config)
        self._search = Search(
            appearance, self._refiner, self._redetector, self.twins, config.search
        )
        self._unlearned = 0.0  # seconds since the cues last learned
        self.status = CERTAIN
        self.target = Target(box, 1.0, "tracked")

    @property
    def limits(self) -> tuple[float, float]:
        """The values that count as black and white in the latest frame."""
        return self._sampler.limits

    def predict(self, footage: Footage, dt: float | None) -> Pose:
        """Where the motion model puts the target in this frame, which it has not yet seen."""
        pose = self._motion.predict(self._pose, footage.step, frame_interval(dt))
        return pose.within(self._shape)

    def update(
        self, footage: Footage, dt: float | None, distractors: Sequence[Pose] = ()
    ) -> Target:
        """Find the target. `distractors` are where other targets that look like it should be."""
        self._admit(footage.frame)
        config, dt, was_seen = self._config, frame_interval(dt), self.status.state == "tracked"
        forecast = self._motion.forecast(self._pose, footage, dt, self.status.missing)
        distractors = [*distractors, *self.twins.follow(footage, forecast, dt)]
        is_crowded = any(forecast.pose.touches(other) for other in distractors)
        found = self._search.find(footage, forecast, distractors, is_crowded, dt)

        self.status = next_status(self.status, found.confidence, dt, config.state)
        if self.status.state != "tracked":
            self._pose = forecast.pose
            self._motion.coast(dt)
            self.appearance.fade_baselines(self.status.missing, dt)
            return self._report()
        self.twins.identity *= found.identity
        if found.has_collided:
            self._motion = MotionModel(config.motion)
            self._move(footage, found.candidate.pose, dt, 1.0, was_seen)
            self.twins.note_collision()
        elif is_crowded:  # what is seen belongs to both, so it counts for little and is not learned
            pose = forecast.pose.toward(found.candidate.pose, config.motion.crowded_position_gain)
            self._move(footage, pose, dt, config.motion.crowded_trust, was_seen)
        else:
            pose = self._scale.estimate(footage.frame, found.candidate.pose, dt)
            matches = found.candidate.confidence, self._scale.first_match
            pose = self._refiner.correct(pose, found.opinion, *matches, dt)
            self._move(footage, pose.within(self._shape), dt, 1.0, was_seen)
            self._learn(footage.frame, found, dt)
            self.twins.note_match(self._scale.first_match, dt)
            self.twins.scout(footage.frame, self._pose, dt)
        return self._report()

    def correct(
        self, frame: np.ndarray, box: Box, outline: Outline | None, dt: float | None
    ) -> None:
        """Take a detector's box as the truth for a frame, in place of `update`.

        Only a `MaskTracker` has a use for its outline.
        """
        self._admit(frame)
        pose, dt = Pose.from_box(box), frame_interval(dt)
        self._pose, self.status = pose, CERTAIN
        self.twins.forget()
        self._scale = ScaleEstimator(self._sampler, frame, pose, self._config.scale)
        self._refiner.take(frame, box, dt)
        self._learn(frame, Finding(self.appearance.find_near(frame, pose), None, 1.0), dt)
        self.target = Target(box, 1.0, "tracked")

    def launch(self, step: complex, spread: float, dt: float | None) -> None:
        """Say how far it should go against the background in the next frame, give or take."""
        self._motion.launch(step / frame_interval(dt), spread, frame_interval(dt))

    def _admit(self, frame: np.ndarray) -> None:
        require_alike(frame, self._shape, self._dtype)
        self._sampler.follow_level(frame)

    def _move(self, footage: Footage, pose: Pose, dt: float, trust: float, was_seen: bool) -> None:
        if was_seen:  # or else the step says nothing of the velocity
            self._motion.observe(self._pose, pose, footage.step, dt, trust)
        self._pose = pose

    def _learn(self, frame: np.ndarray, found: Finding, dt: float) -> None:
        config, trust = self._config.learning, min(found.confidence, 1.0)
        self._unlearned += dt
        # A target that looks as it usually does has little to teach, and learning takes time.
        if (
            self._unlearned > config.interval
            or found.candidate.confidence < config.eager_confidence
        ):
            if found.confidence > config.clear_confidence:
                self._redetector.remember(frame, self._pose)
            # Where the network is surer than the cues, the target has changed: they catch up.
            haste = 1 + config.haste * max(found.confidence - found.candidate.confidence, 0)
            self.appearance.learn(frame, self._pose, trust, haste * self._unlearned)
            self._unlearned = 0.0
        self._scale.learn(trust, dt)
        self.appearance.update_baselines(found.candidate, dt)

    @property
    def evidence(self) -> Evidence:
        _, confidence, missing = self.status
        if missing:  # the rest would be of when it was last seen
            return Evidence(min(confidence, 1.0), is_missing=True, missing=missing)
        matches = self._scale.match, self._scale.first_match, self.appearance.clarity
        return Evidence(min(confidence, 1.0), self._refiner.worth, *matches)

    def _report(self) -> Target:
        state, config = self.status.state, self._config
        target = Target(None, 0.0, state)
        if state != "lost":
            score = expected_overlap(self.evidence, config.score)
            target = Target(self._refiner.box_of(self._pose), score, state)
        self.target = reported(target, self.twins.identity, config.state)
        return self.target
