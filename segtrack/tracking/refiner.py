"""The box network's opinion of a place, and the correction that it makes to a target's box.

The kernel and the scale estimator measure each frame's change finely, but their errors add up. The
network is coarser, but compares with the first frame, and knows what an object's edge looks like.
So it undoes drift, and follows things that bend and tumble. `scripts/fit_boxes.py` fits it.
"""

import math
from typing import NamedTuple

import numpy as np

from segtrack.shapes import Box
from segtrack.tracking.config import RefinerConfig, learning_rate
from segtrack.tracking.footage import Footage
from segtrack.tracking.looks import DESCRIPTOR, Asker, Hinter, Look
from segtrack.tracking.pose import Pose
from segtrack.tracking.sampling import Sampler
from segtrack.tracking.state import chance

_NO_DESCRIPTOR = np.zeros(DESCRIPTOR, np.float32)
_FIRST_WORTH = 0.9
_DRIFTED = 0.25  # this far below the match of a rigid target, the network is needed in full
_LEAST_NEED = 0.3  # even a rigid target is looked at now and then
_LEAST_SHARE = 0.05  # of the window, that an answer's box spans


class Offset(NamedTuple):
    """How one upright box differs from another: in sides, and in the logarithms of the sizes."""

    across: float = 0.0
    down: float = 0.0
    width: float = 0.0
    height: float = 0.0

    @classmethod
    def between(cls, start: Box, end: Box) -> "Offset":
        old, new = Pose.from_box(start), Pose.from_box(end)
        shift = (new.x - old.x) / old.side, (new.y - old.y) / old.side
        return cls(*shift, math.log(new.width / old.width), math.log(new.height / old.height))

    def scaled(self, shift: float, size: float) -> "Offset":
        return Offset(shift * self.across, shift * self.down, size * self.width, size * self.height)

    def on_pose(self, pose: Pose) -> Pose:
        """A turned pose takes each stretch along whichever of its own axes lies that way."""
        upright = math.cos(pose.angle) ** 2
        return Pose(
            pose.x + self.across * pose.side,
            pose.y + self.down * pose.side,
            pose.width * math.exp(upright * self.width + (1 - upright) * self.height),
            pose.height * math.exp(upright * self.height + (1 - upright) * self.width),
            pose.angle,
        )

    def on_box(self, box: Box) -> Box:
        return self.on_pose(Pose.from_box(box)).box


class Opinion(NamedTuple):
    box: Box
    presence: float  # the chance that the target is there
    quality: float  # the overlap that the box then has with the true one
    error: float  # that of an edge, in the box's own width or height
    look: Look
    descriptor: np.ndarray

    @property
    def worth(self) -> float:
        return self.presence * self.quality


class Refiner:
    """Keeps the box that is reported, as an offset from that of the kernel's pose.

    Attributes:
        worth: That of the opinion that it last took.
    """

    def __init__(
        self, sampler: Sampler, frame: np.ndarray, box: Box, config: RefinerConfig, asker: Asker
    ) -> None:
        self._sampler, self._config, self._asker = sampler, config, asker
        look = Look.at(sampler, Footage(frame, frame), box)
        self._hinter = Hinter(look)
        # Descriptors are made when first needed, which is never while a detector gives every box.
        self._undescribed: Look | None = look
        self._first = self._clear = _NO_DESCRIPTOR
        self._offset, self.worth = Offset(), _FIRST_WORTH
        self._unasked = self._impatience = 0.0  # seconds since the last opinion: true, and as felt
        self._restlessness = 0.0  # by how much that differed from the box
        self._need = 0.0  # how far the target may have drifted, from 0 to 1

    def box_of(self, pose: Pose) -> Box:
        return self._offset.on_box(pose.box)

    def is_due(self, confidence: float, dt: float) -> bool:
        """Whether to ask now. It is sooner if the target looks odd, or has been changing."""
        config = self._config
        oddness = config.oddness_haste * max(1 - confidence, 0)
        usual = max(self._need, _LEAST_NEED) * (1 + config.change_haste * self._restlessness)
        self._impatience += dt * (usual + oddness)
        return self._impatience > config.interval

    def consult(self, footage: Footage, pose: Pose) -> Opinion:
        if self._undescribed:
            given = self._ask(self._undescribed, _NO_DESCRIPTOR, _NO_DESCRIPTOR)
            self._first, self._clear, self._undescribed = given.descriptor, given.descriptor, None
        look = Look.at(self._sampler, footage, self.box_of(pose))
        return self._ask(look, self._first, self._clear)

    def _ask(self, look: Look, first: np.ndarray, clear: np.ndarray) -> Opinion:
        answer, descriptor = self._asker(look, self._hinter.hints(look), first, clear)
        left, top, right, bottom, presence, quality, *log_errors = answer[0].tolist()
        window = Pose.from_box(look.window)
        found = Pose(
            window.x + (left + right) / 2 * window.width,
            window.y + (top + bottom) / 2 * window.height,
            max(right - left, _LEAST_SHARE) * window.width,
            max(bottom - top, _LEAST_SHARE) * window.height,
        )
        error = math.exp(sum(log_errors) / 4)
        return Opinion(found.box, chance(presence), chance(quality), error, look, descriptor)

    def correct(
        self, pose: Pose, opinion: Opinion | None, confidence: float, first_match: float, dt: float
    ) -> Pose:
        """Move the box toward an opinion, if there is one, and the pose toward the box.

        The pose follows slowly, so that the kernel's templates can keep up; but at once where the
        kernel has little `confidence`. `first_match` is the scale estimator's.
        """
        config, box = self._config, self.box_of(pose)
        urgency = config.urgency * max(config.urgent_confidence - confidence, 0)
        self._need = min(max((config.rigid_match - first_match) / _DRIFTED, 0), 1)
        self._unasked += dt
        if opinion:
            box = self._step_toward(opinion, box, urgency).on_box(box)
            self._learn(opinion, confidence)
        pull = min(learning_rate(dt, config.pose_memory) + urgency, 1)
        pose = Offset.between(pose.box, box).scaled(pull, pull).on_pose(pose)
        self._offset = Offset.between(pose.box, box)
        return pose

    def take(self, frame: np.ndarray, box: Box, dt: float) -> None:
        """Take a box that is known to be right, and is the pose's own, in place of the first."""
        self._undescribed = look = Look.at(self._sampler, Footage(frame, frame), box)
        self._hinter.learn(look, learning_rate(dt, self._config.colour_memory))
        self._offset, self.worth, self._impatience = Offset(), _FIRST_WORTH, 0.0

    def _step_toward(self, opinion: Opinion, box: Box, urgency: float) -> Offset:
        """Most of the way if it is sure, but hardly at all within its own error.

        So a rigid thing keeps the kernel's finer track, with none of the network's jitter.
        """
        config, step = self._config, Offset.between(box, opinion.box)
        gain = self._need * config.gain / (1 + (opinion.error / config.halving_error) ** 2)
        noise = (config.dead_zone * opinion.error) ** 2
        shift, size = step.across**2 + step.down**2, step.width**2 + step.height**2
        shift_gain = gain * shift / (shift + noise) + urgency
        size_gain = gain * size / (size + noise) + config.size_urgency * urgency
        self._restlessness = math.sqrt(shift + size)
        return step.scaled(*(opinion.presence * min(one, 1) for one in (shift_gain, size_gain)))

    def _learn(self, opinion: Opinion, confidence: float) -> None:
        self._hinter.learn(opinion.look, learning_rate(self._unasked, self._config.colour_memory))
        self.worth, self._unasked, self._impatience = opinion.worth, 0.0, 0.0
        if opinion.worth > self._config.clear_worth or confidence > self._config.clear_confidence:
            self._clear = opinion.descriptor
