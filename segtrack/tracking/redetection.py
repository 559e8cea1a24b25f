"""Re-detection: finding a doubtful or missing target elsewhere than where it should be.

A few more search windows are tried in each frame, so the cost is bounded for any size of frame.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np

from segtrack.shapes import Point
from segtrack.tracking.arrivals import find_arrivals
from segtrack.tracking.config import RedetectionConfig, frame_interval
from segtrack.tracking.footage import Footage
from segtrack.tracking.fusion import Appearance, Candidate
from segtrack.tracking.motion import Forecast, small_side
from segtrack.tracking.pose import CellGrid, Pose
from segtrack.tracking.sampling import Sampler

_SAMPLES_PER_SIDE = 8  # a scan shrinks the frame until the target is this many pixels across
_MOST_SAMPLES = 256  # along each side of a scanned area
_THUMBNAIL_CONTEXT = 1.3  # a little of the background gives even a flat target something to match
_THUMBNAIL_SIDES = 3, 64  # the least and the most
_NEAR_EVERY = 4  # while the whole frame is scanned by parts, every so many scans stay near
_OVERLAP = 0.1  # of those parts
_TURNS = (0.6, -0.6, 1.4, -1.4, 2.2, -2.2, math.pi)  # radians, tried one after another


class _Area(NamedTuple):
    """A part of the frame that is scanned."""

    corner: np.ndarray  # x and y in the frame
    size: np.ndarray  # width and height, in samples


class Redetector:
    def __init__(
        self,
        sampler: Sampler,
        appearance: Appearance,
        frame: np.ndarray,
        pose: Pose,
        config: RedetectionConfig,
    ) -> None:
        self._sampler, self._appearance, self._config = sampler, appearance, config
        self._attempts = self._scoutings = 0
        self.remember(frame, pose)

    def remember(self, frame: np.ndarray, pose: Pose) -> None:
        """Keep the pose, and a thumbnail, from a frame in which the target was clear."""
        self._clear_pose = pose
        self._step = max(1.0, pose.side / _SAMPLES_PER_SIDE)  # frame pixels to a sample
        least, most = _THUMBNAIL_SIDES
        columns, rows = (
            min(max(least, round(_THUMBNAIL_CONTEXT * side / self._step)), most)
            for side in pose.box[2:]
        )
        self._thumbnail = self._sample(frame, pose.x, pose.y, columns, rows)
        middle = self._thumbnail[
            rows // 3 : rows - rows // 3, columns // 3 : columns - columns // 3
        ]
        self._colour = np.array(cv2.mean(middle)[:3], np.float32)

    def _sample(self, frame: np.ndarray, x: float, y: float, columns: int, rows: int) -> np.ndarray:
        one_sample = Pose(x, y, self._step, self._step)
        return self._sampler.patch(frame, one_sample, CellGrid(columns, rows, 1, 1), cell=1)

    def search(
        self, footage: Footage, forecast: Forecast, near: Candidate, taken: Sequence[Pose]
    ) -> Iterator[Candidate]:
        """A few places that may beat `near`, the best around the predicted one."""
        config, last, missing = self._config, forecast.last, forecast.missing
        self._attempts += 1
        # A target cannot be far after a frame or two; a look-alike can.
        reach = max(last.width, last.height) * (config.reach + config.reach_speed * missing)
        reach += 2 * forecast.pose.distance_to(last) + 3 * forecast.spread * (
            1 + missing / frame_interval(None)
        )
        reach = max(reach, config.hit_reach * small_side(last, footage.frame))
        reach = reach if missing < config.anywhere_after else math.inf

        for place, fullness in find_arrivals(
            self._sampler, footage, last, self._colour, reach, config.least_arrival
        ):
            pose = last.at(*place).within(footage.frame.shape)
            if pose.distance_to(last) < reach:
                found = self._appearance.find_near(footage.frame, pose)
                # The cues may make nothing of a streak, and peak elsewhere.
                is_on_it = found.pose.distance_to(pose) < last.side / 2
                found = found._replace(streak=config.streak_confidence * fullness)
                found = found if is_on_it else found._replace(confidence=0.0)
                yield found if found.confidence > found.streak else found._replace(pose=pose)
        if near.confidence < config.enough_confidence:
            poses = self._propose(footage.frame, last, near.pose, missing, reach, taken)
            tried = [self._appearance.find_around(footage.frame, pose) for pose in poses]
            tried = [found for found in tried if found.pose.distance_to(last) < reach]
            best = max([near, *tried], key=lambda found: found.confidence)
            if best is not near:  # off a window's middle a target looks worse than it is
                yield self._appearance.find_near(footage.frame, best.pose, taken)

    def look_alike(self, frame: np.ndarray, own: Pose, taken: Sequence[Pose]) -> Candidate:
        """The best place around a target, by its thumbnail or by a cue's scan. They take turns."""
        area = self._choose_area(frame, own, self._config.scouting_size)
        scanners = [self._match_thumbnail, *self._cue_scanners()]
        self._scoutings += 1
        scores = scanners[-self._scoutings % len(scanners)](self._sample_area(frame, area))
        place = self._best_place(scores, area, own, self._config.scouting_size, taken)
        return self._appearance.find_near(frame, own.at(*place).within(frame.shape), taken)

    def _propose(
        self,
        frame: np.ndarray,
        last: Pose,
        near: Pose,
        missing: float,
        reach: float,
        taken: Sequence[Pose],
    ) -> list[Pose]:
        """Where to put the windows: at the best places of a scan, and one turned."""
        places = self._scan(frame, last, missing, reach, taken)
        poses = [self._clear_pose.at(*place).within(frame.shape) for place in places]
        # A cue's scan finds a target at any angle, so its place is the one to turn.
        can_scan = any(cue.can_scan for cue in self._appearance.cues.values())
        angle = self._clear_pose.angle + _TURNS[self._attempts % len(_TURNS)]
        return [*poses, (poses[-1] if can_scan else near)._replace(angle=angle)]

    def _scan(
        self, frame: np.ndarray, last: Pose, missing: float, reach: float, taken: Sequence[Pose]
    ) -> list[Point]:
        """The best place in a wide area by the thumbnail, and by each cue that can scan."""
        config, scanners = self._config, [self._match_thumbnail, *self._cue_scanners()]
        sides = min(config.scan_size + config.scan_speed * missing, 2 * reach / last.side + 1)
        area = self._choose_area(frame, last, sides)
        patch = self._sample_area(frame, area)
        halving = config.scan_prior + (config.scan_prior_speed * missing) ** 1.5
        return [self._best_place(scan(patch), area, last, halving, taken) for scan in scanners]

    def _cue_scanners(self) -> list[Callable[[np.ndarray], np.ndarray]]:
        width, height = (max(1, int(side / self._step)) for side in self._clear_pose.box[2:])
        cues = self._appearance.cues.values()
        return [partial(cue.scan, width=width, height=height) for cue in cues if cue.can_scan]

    def _sample_area(self, frame: np.ndarray, area: _Area) -> np.ndarray:
        middle = area.corner + area.size * self._step / 2
        return self._sample(frame, *middle.tolist(), *area.size.tolist())

    def _match_thumbnail(self, patch: np.ndarray) -> np.ndarray:
        grey = [cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) for image in (patch, self._thumbnail)]
        return cv2.matchTemplate(*grey, cv2.TM_CCOEFF_NORMED)

    def _choose_area(self, frame: np.ndarray, last: Pose, sides: float) -> _Area:
        """About the last place. One that is wanted larger than it may be roams the frame."""
        step, extents = self._step, np.array(frame.shape[1::-1])
        wanted = round(sides * _SAMPLES_PER_SIDE)
        size = np.minimum(extents / step + 1, min(wanted, _MOST_SAMPLES))
        size = np.maximum(size, self._thumbnail.shape[1::-1]).astype(int)
        spare = (extents - size * step).clip(0)
        if wanted < _MOST_SAMPLES or self._attempts % _NEAR_EVERY == 0:
            return _Area(np.clip((last.x, last.y) - size * step / 2, 0, spare), size)
        parts = np.ceil(spare / ((1 - _OVERLAP) * size * step)).astype(int) + 1
        turn = (self._attempts - self._attempts // _NEAR_EVERY) % parts.prod()
        part = np.array(np.unravel_index(turn, tuple(parts)))
        return _Area(spare * part / np.maximum(parts - 1, 1), size)

    def _best_place(
        self, scores: np.ndarray, area: _Area, last: Pose, halving: float, taken: Sequence[Pose]
    ) -> Point:
        """`scores` is centred on the area, and may be smaller.

        A place that is `halving` sides from the last one counts half.
        """
        xs, ys = (
            start + (np.arange(count) + (whole - count + 1) / 2) * self._step
            for start, count, whole in zip(area.corner, scores.shape[::-1], area.size, strict=True)
        )
        away = ((xs - last.x) ** 2 + (ys[:, None] - last.y) ** 2) / self._clear_pose.side**2
        scores = scores / (1 + away / halving**2)
        for pose in taken:
            _, _, width, height = pose.box
            scores[np.ix_(abs(ys - pose.y) < height, abs(xs - pose.x) < width)] = -1
        row, column = np.unravel_index(scores.argmax(), scores.shape)
        return float(xs[column]), float(ys[row])
