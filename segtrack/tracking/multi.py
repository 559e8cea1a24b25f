"""Several targets at once, which keep off each other."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from segtrack import defaults
from segtrack.errors import UsageError
from segtrack.tracking.pose import Pose, check_frame
from segtrack.tracking.target import Target
from segtrack.tracking.tracker import Tracker, check_cues

_NEAR = 2.0  # in box sizes


def find_rivals(
    number: int, trackers: Mapping[int, Tracker], places: Mapping[int, Pose]
) -> list[Pose]:
    """The places of the other targets that look like this one, and that it might be drawn to."""
    tracker = trackers[number]
    own = tracker.expected
    # A missing target is searched for everywhere.
    reach = (
        _NEAR * max(own.width, own.height) * (1 if tracker.target.state == "tracked" else np.inf)
    )
    return [
        place
        for other, place in places.items()
        if other != number
        and abs(place.x - own.x) < reach > abs(place.y - own.y)
        and tracker.resembles(trackers[other])
    ]


class MultiTracker:
    """Follows any number of targets, which can be added, corrected and removed at any frame.

    `cues` and `outline` are those of `Tracker`. Targets that do not meet have no effect on each
    other.
    """

    def __init__(self, *, cues: Sequence[str] = defaults.CUES, outline: bool = False) -> None:
        check_cues(cues)
        self._cues, self._outline = cues, outline
        self._trackers: dict[int, Tracker] = {}
        self._names: list[str] = []

    @property
    def targets(self) -> list[Target]:
        """The latest state of every target, in order of id."""
        return [
            replace(tracker.target, id=number, name=self._names[number - 1])
            for number, tracker in self._trackers.items()
        ]

    def add(
        self,
        frame: ArrayLike,
        box: Sequence[float] | None = None,
        *,
        mask: ArrayLike | None = None,
        name: str = "",
    ) -> int:
        """Start a target in the current frame, and return its id: from 1, and never reused."""
        if len(self._trackers) >= defaults.MAX_TARGETS:
            raise UsageError(f"there can be at most {defaults.MAX_TARGETS} targets")
        self._trackers[len(self._names) + 1] = Tracker(
            frame, box, mask=mask, cues=self._cues, outline=self._outline
        )
        self._names.append(name)
        return len(self._names)

    def correct(
        self,
        id: int,
        frame: ArrayLike,
        box: Sequence[float] | None = None,
        *,
        mask: ArrayLike | None = None,
    ) -> None:
        """Say where a target truly is in the current frame. It goes on from there, under its id."""
        self._require(id)
        self._trackers[id] = Tracker(frame, box, mask=mask, cues=self._cues, outline=self._outline)

    def remove(self, id: int) -> None:
        self._require(id)
        del self._trackers[id]

    def update(self, frame: ArrayLike) -> list[Target]:
        """Find every target in the next frame."""
        image, trackers = check_frame(frame), self._trackers
        places = {
            n: tracker.expected for n, tracker in trackers.items() if tracker.target.state != "lost"
        }
        # Those in sight go first, so that a missing one cannot claim their places.
        for number in sorted(trackers, key=lambda n: trackers[n].target.state != "tracked"):
            was_missing = trackers[number].target.state != "tracked"
            target = trackers[number].advance(image, find_rivals(number, trackers, places))
            if was_missing and target.box and target.state == "tracked":
                places[number] = Pose.from_box(target.box)
        return self.targets

    def _require(self, id: int) -> None:
        if id not in self._trackers:
            raise UsageError(f"there is no target {id!r}: the ids are {list(self._trackers)}")

    def __repr__(self) -> str:
        return f"MultiTracker({len(self._trackers)} targets)"
