"""Boxes that are several known targets run together."""

from collections.abc import Sequence

import numpy as np

from segtrack.core.boxes import shared_areas
from segtrack.shapes import overlap
from segtrack.tracking.detections import Detection
from segtrack.tracking.track import Track

_INSIDE = 0.6  # a track with this share of its box in a detection may be part of that
_LEAST_FIT = 0.55  # the overlap of a group with the box around its members
_LEAST_GAIN = 0.15  # by which that exceeds its overlap with any one of them
_OWN = 0.5  # a track that overlaps another detection by this much is that one's


def find_groups(
    tracks: Sequence[Track], boxes: np.ndarray, detections: Sequence[Detection]
) -> tuple[Sequence[Detection], list[Track]]:
    """Returns the other detections, and the tracks in the groups. `boxes` are the tracks'."""
    shown = [number for number, track in enumerate(tracks) if track.is_shown]
    if len(shown) < 2 or not detections:
        return detections, []
    own, found = boxes[shown], np.array([one.box for one in detections])
    shared, areas = shared_areas(own, found), own[:, 2:].prod(1, keepdims=True)
    is_inside = shared > _INSIDE * areas
    if is_inside.sum(0).max() < 2:
        return detections, []
    overlaps = shared / (areas + found[:, 2:].prod(1) - shared)
    best = overlaps.max(1, keepdims=True)
    is_inside &= (overlaps == best) | (best < _OWN)
    groups, members = set(), []
    for number in np.flatnonzero(is_inside.sum(0) > 1).tolist():
        inside = np.flatnonzero(is_inside[:, number])
        start, end = own[inside, :2].min(0), (own[inside, :2] + own[inside, 2:]).max(0)
        fit = overlap((*start, *(end - start)), found[number])
        if fit > max(_LEAST_FIT, overlaps[inside, number].max() + _LEAST_GAIN):
            groups.add(number)
            members += [tracks[shown[one]] for one in inside]
    return [one for number, one in enumerate(detections) if number not in groups], members
