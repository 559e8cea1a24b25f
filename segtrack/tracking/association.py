"""Tracks from detections: match them, bridge gaps with the kernel tracker, start and end tracks."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import linear_sum_assignment

from segtrack import defaults
from segtrack.errors import DataError
from segtrack.shapes import Box, Outline, centre_of, shared_area
from segtrack.tracking.exclusion import share_out
from segtrack.tracking.footage import Reel
from segtrack.tracking.multi import find_distractors
from segtrack.tracking.sampling import check_frame
from segtrack.tracking.target import Detection, Target
from segtrack.tracking.tracker import AnyTracker, new_tracker

_HITS_TO_START = 3  # detections running, before a track is reported
_REACH = 1.0  # in sides, from where a track is expected; twice that until it has a velocity
_SIZE_CHANGE = 2.5  # the most that a matched box's area may differ; it widens during a gap
_AREA_RATE = 0.2  # at which a track's area follows its detections'
_INSIDE = 0.5  # a box with this share in a detection is part of that
_TOUCHING = 0.3  # a detection that shares this much with a track starts no other
_GROUP_SIZE = 1.25  # a detection this much larger than any track in it is a group of them
_NO_MATCH = 1e3  # the cost of a pair that is ruled out


@dataclass
class _Track:
    tracker: AnyTracker
    area: float  # that of its recent detections
    id: int = 0  # 0 until it has been seen often enough
    hits: int = 1
    gap: int = 0


class Associator:
    def __init__(self, cues: Sequence[str], outline: bool, max_gap: int) -> None:
        self._cues, self._outline, self._max_gap = cues, outline, max_gap
        self._tracks: list[_Track] = []
        self._ids = self._frames = 0
        self._reel = Reel()

    def update(
        self, frame: np.ndarray, detections: Sequence[Detection], dt: float | None
    ) -> list[Target]:
        image = check_frame(frame)
        whole = (0, 0, image.shape[1], image.shape[0])
        detections = [found for found in detections if shared_area(found.box, whole)]
        if len(detections) > defaults.MAX_TARGETS:
            raise DataError(
                f"{len(detections)} detections are past the limit of {defaults.MAX_TARGETS}: "
                f"raise min_size"
            )
        footage = self._reel.advance(image)
        trackers = {index: track.tracker for index, track in enumerate(self._tracks)}
        poses = {index: tracker.predict(footage, dt) for index, tracker in trackers.items()}
        boxes = [pose.box for pose in poses.values()]
        groups = self._groups(boxes, detections)
        matches = self._match(boxes, detections, groups)
        unmatched = {n: found for n, found in enumerate(detections) if n not in matches.values()}

        for index, track in enumerate(self._tracks):
            if index in matches:
                found = detections[matches[index]]
                track.tracker.correct(footage, found.box, found.outline, dt)
                track.area += _AREA_RATE * (_area(found.box) - track.area)
                track.hits, track.gap = track.hits + 1, 0
            elif track.id:
                target = track.tracker.update(footage, dt, find_distractors(index, trackers, poses))
                # Inside a blob of several, a target is still being detected, only not alone.
                covered = target.box and any(
                    _share(target.box, found.box) > _INSIDE for found in unmatched.values()
                )
                track.gap += not (covered and target.state == "tracked")
            else:
                track.gap = self._max_gap + 1
        lasting = [track for track in self._tracks if track.gap <= self._max_gap]
        self._tracks = self._still_inside(lasting, image.shape)
        self._start_tracks(image, [found for n, found in unmatched.items() if n not in groups])
        for track in self._tracks:
            # Whatever is there from the start needs no proof of lasting.
            if not track.id and (track.hits >= _HITS_TO_START or not self._frames):
                track.id = self._ids = self._ids + 1
        self._frames += 1
        share_out(track.tracker for track in self._tracks if track.id)
        return sorted(
            (replace(t.tracker.target, id=t.id) for t in self._tracks if t.id),
            key=lambda target: target.id,
        )

    def _start_tracks(self, image: np.ndarray, detections: Sequence[Detection]) -> None:
        """Start one on each detection that keeps clear of the tracks that there were."""
        taken = [box for track in self._tracks if (box := track.tracker.target.box)]
        for found in detections:
            if all(
                max(_share(found.box, box), _share(box, found.box)) < _TOUCHING for box in taken
            ):
                start: Box | Outline = found.box
                if self._outline and found.outline and found.outline.pixels.any():
                    start = found.outline.trimmed()
                tracker = new_tracker(image, start, self._cues, self._outline)
                self._tracks.append(_Track(tracker, _area(found.box)))

    def _groups(self, boxes: list[Box], detections: Sequence[Detection]) -> set[int]:
        """The detections that are several known targets run together."""
        known = [(box, track) for box, track in zip(boxes, self._tracks, strict=True) if track.id]
        groups = set()
        for number, found in enumerate(detections):
            inside = [track.area for box, track in known if _share(box, found.box) > _INSIDE]
            if len(inside) > 1 and _area(found.box) > _GROUP_SIZE * max(inside):
                groups.add(number)
        return groups

    def _match(
        self, boxes: list[Box], detections: Sequence[Detection], groups: set[int]
    ) -> dict[int, int]:
        costs = np.full((len(boxes), len(detections)), _NO_MATCH)
        for index, (box, track) in enumerate(zip(boxes, self._tracks, strict=True)):
            for number, found in enumerate(detections):
                distance = math.dist(centre_of(box), centre_of(found.box)) / math.sqrt(track.area)
                if distance < _REACH * (2 if track.hits == 1 else 1) and number not in groups:
                    change = abs(math.log(_area(found.box) / track.area))
                    if change < math.log(_SIZE_CHANGE) * (1 + track.gap / 5):
                        costs[index, number] = distance + change + (not track.id)
        pairs = zip(*linear_sum_assignment(costs), strict=True)
        return {
            int(index): int(number) for index, number in pairs if costs[index, number] < _NO_MATCH
        }

    @staticmethod
    def _still_inside(tracks: list[_Track], shape: tuple[int, ...]) -> list[_Track]:
        """End a bridged track that has slid out of the frame."""
        inner = (2, 2, shape[1] - 4, shape[0] - 4)
        return [
            t
            for t in tracks
            if not (t.gap > 1 and (box := t.tracker.target.box) and _share(box, inner) < 0.95)
        ]


def _area(box: Sequence[float]) -> float:
    return box[2] * box[3]


def _share(box: Sequence[float], other: Sequence[float]) -> float:
    """How much of a box lies in another."""
    return shared_area(box, other) / _area(box)
