"""What has been tracked so far, small enough to keep for every frame of a long clip."""

import pickle
import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from segtrack.pipeline.frame import Frame
from segtrack.tracking.measurements import Viewpoint
from segtrack.tracking.target import Target
from segtrack.view.tracks.work import Plan

# A lane has a letter for each frame: these, or a score's first digit. The worst comes first.
_LOST, _OCCLUDED, _ABSENT = b"!-_"
_COLUMNS = 600


class Entry(NamedTuple):
    time: float
    targets: Sequence[Target]  # each named by its subject's key
    viewpoint: Viewpoint | None
    measured_bands: int


class Record:
    """The first frames of a plan's tracks. It only grows, so any thread may read it."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self._packed: list[bytes] = []  # since masks take much room
        self._lanes: dict[int, bytearray] = {}

    def __len__(self) -> int:
        return len(self._packed)

    def __getitem__(self, index: int) -> Entry:
        return pickle.loads(zlib.decompress(self._packed[index]))

    def append(self, frame: Frame) -> None:
        for target in frame.targets:
            lane = self._lanes.setdefault(int(target.name), bytearray())
            lane += bytes([_ABSENT] * (frame.index - len(lane)) + [_letter(target)])
        entry = Entry(frame.time, frame.targets, frame.viewpoint, frame.measured_bands)
        self._packed.append(zlib.compress(pickle.dumps(entry), 1))

    def frames_for(self, plan: Plan) -> int:
        """How many of its frames hold for another plan too."""
        return int(min(len(self), self.plan.first_difference(plan)))

    def kept_for(self, plan: Plan) -> "Record":
        count, record = self.frames_for(plan), Record(plan)
        record._packed = self._packed[:count]
        record._lanes = {key: lane[:count] for key, lane in self._lanes.items()}
        return record

    def lane(self, key: int, tracked: int, count: int) -> str:
        """A target's timeline over `count` frames. Where they share a letter, it is the worst."""
        letters = bytes(self._lanes.get(key, b"")[: min(tracked, count)]).ljust(
            count, bytes([_ABSENT])
        )
        columns = min(count, _COLUMNS)
        starts = np.arange(columns) * count // columns
        return np.minimum.reduceat(np.frombuffer(letters, np.uint8), starts).tobytes().decode()


def _letter(target: Target) -> int:
    by_state = {"lost": _LOST, "occluded": _OCCLUDED}
    return by_state.get(target.state, ord("0") + min(int(10 * target.score), 9))
