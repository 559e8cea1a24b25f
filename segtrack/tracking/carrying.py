"""Following several targets by their look, so that they keep off each other."""

from collections.abc import Sequence

import numpy as np

from segtrack.tracking.footage import Footage
from segtrack.tracking.pose import Pose
from segtrack.tracking.track import Track
from segtrack.tracking.tracker import AnyTracker

_NEAR = 2.0  # in the box's longer side: about as far as a search window reaches


def carry(
    tracks: Sequence[Track], footage: Footage, dt: float | None, others: Sequence[Pose] = ()
) -> None:
    """Update the tracks' carriers. `others` are targets whose places in this frame are known."""
    carriers = [track.carrier for track in tracks if track.carrier]
    poses = [*(carrier.predict(footage, dt) for carrier in carriers), *others]
    centres = np.array([pose[:2] for pose in poses])
    is_there = np.array([one.target.state != "lost" for one in carriers] + [True] * len(others))

    def distractors(number: int, carrier: AnyTracker) -> list[Pose]:
        is_near = is_there
        if carrier.target.state == "tracked":  # or else it is searched for everywhere
            reach = _NEAR * max(poses[number].width, poses[number].height)
            is_near = is_there & (abs(centres - centres[number]).max(1) < reach)
        return [
            poses[other]
            for other in np.flatnonzero(is_near).tolist()
            if other != number
            and (other >= len(carriers) or carrier.appearance.resembles(carriers[other].appearance))
        ]

    # Those in sight go first, so that a missing one cannot claim their places.
    for number, carrier in sorted(enumerate(carriers), key=lambda pair: _is_missing(pair[1])):
        was_missing = _is_missing(carrier)
        target = carrier.update(footage, dt, distractors(number, carrier))
        if was_missing and target.box and target.state == "tracked":
            poses[number], is_there[number] = Pose.from_box(target.box), True
            centres[number] = poses[number][:2]


def _is_missing(carrier: AnyTracker) -> bool:
    return carrier.target.state != "tracked"
