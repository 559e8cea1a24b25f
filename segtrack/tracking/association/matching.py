"""Which detection is which track's: the likeliest pairing, against each being something new."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial import KDTree

from segtrack.core.boxes import shared_areas
from segtrack.tracking.association import filters
from segtrack.tracking.association.config import AssociationConfig
from segtrack.tracking.association.mending import Mended
from segtrack.tracking.association.signatures import Likeness, log_distances, signatures_of
from segtrack.tracking.detections import Detection
from segtrack.tracking.pose import Pose
from segtrack.tracking.sampling import Sampler
from segtrack.tracking.track import Track

_NO_BOXES = np.zeros((0, 4))
_NEAREST = 12  # only so many detections are weighed for each track
# By how much a box's coordinates are off, in sides: when a bird opens its wings, and when it darts.
_BLUNDER, _LEAP = np.full(4, 0.35), np.array([2.0, 2.0, 0.5, 0.5])
_FIRST_RUNS, _MOST_RUNS = 3, 100  # over which the new things are counted
_LEAST_BIRTHS, _MOST_BIRTHS = 0.003, 0.3
_DOUBLE = 0.7  # the overlap from which two boxes are of one thing
_SIZE_DENSITY = 0.6  # of a new thing's two log sizes


class Sightings(NamedTuple):
    """One frame's detections, with a row for each in every array."""

    detections: Sequence[Detection]
    boxes: np.ndarray
    coordinates: np.ndarray
    noise: np.ndarray
    scores: np.ndarray
    signatures: np.ndarray
    in_view: np.ndarray  # the share of each box that no nearer one covers
    purity: np.ndarray  # and that no other target is in at all

    def doubles(self, taken: np.ndarray) -> np.ndarray:
        """Whether each is a second box for a thing that has a surer one, or one that is `taken`."""
        is_double = np.zeros(len(self.boxes), bool)
        ranks = self.scores - 1e-9 * np.arange(len(self.scores))
        ranks[taken] += 2
        free, areas = np.flatnonzero(ranks <= 1), self.boxes[:, 2:].prod(1)
        if len(free):
            shared = shared_areas(self.boxes[free], self.boxes)
            is_same = shared > _DOUBLE * (areas[free, None] + areas - shared)
            is_double[free] = (is_same & (ranks > ranks[free, None])).any(1)
        return is_double


class Matcher:
    def __init__(self, frame: np.ndarray, config: AssociationConfig) -> None:
        height, width = frame.shape[:2]
        self._config, self.sampler = config, Sampler(frame, Pose.from_box((0, 0, width, height)))
        self.filters, self.likeness = filters.BoxFilters(config.filter), Likeness(config.likeness)
        self._volume = width * height / _SIZE_DENSITY  # in which a new thing's coordinates lie
        self._births, self._runs = config.matching.births, _FIRST_RUNS

    def sight(
        self, frame: np.ndarray, detections: Sequence[Detection], expected: np.ndarray = _NO_BOXES
    ) -> Sightings:
        """`expected` are the boxes of the known targets."""
        self.sampler.follow_level(frame)
        boxes = np.array([one.box for one in detections], float).reshape(-1, 4)
        usual = self._config.life.usual_score
        scores = np.array([usual if one.score is None else one.score for one in detections])
        areas, feet = boxes[:, 2] * boxes[:, 3], boxes[:, 1] + boxes[:, 3]
        # Of two things that stand on the ground, the one that reaches lower is nearer.
        covered = shared_areas(boxes, boxes).sum(1, where=feet > feet[:, None])
        shared = shared_areas(boxes, expected)
        foreign = shared.sum(1) - shared.max(1, initial=0)  # the largest share is likely its own
        in_view, purity = np.maximum(
            1 - np.array([covered, np.maximum(covered, foreign)]) / areas, 0
        )
        seen, looks = filters.coordinates(boxes), signatures_of(self.sampler, frame, boxes)
        noise = self.filters.noise(seen, scores, purity)
        return Sightings(detections, boxes, seen, noise, scores, looks, in_view, purity)

    def match(
        self,
        tracks: Sequence[Track],
        beliefs: np.ndarray,
        carried: np.ndarray,
        seen: Sightings,
        mended: Mended,
    ) -> tuple[np.ndarray, np.ndarray]:
        """The numbers of the tracks that have a detection, and those of their detections.

        `carried` has the coordinates at which each track's carrier expects it, or NaN.
        """
        if not (tracks and seen.detections):
            return np.zeros(0, int), np.zeros(0, int)
        places = np.where(np.isnan(carried), filters.expected(beliefs)[0], carried)
        near, rows = _nearest(places, seen.coordinates), np.arange(len(tracks))[:, None]
        looks = np.array([track.signature for track in tracks])
        distances = log_distances((seen.signatures[near] @ looks[..., None])[..., 0])
        unseen = np.array([[track.unseen] for track in tracks])

        density = self._by_motion(tracks, beliefs, carried, places, seen, near)
        odds = np.log(density * self._volume / self._births + 1e-300)
        odds += self.likeness.evidence(distances, unseen) * seen.in_view[near]
        odds += self._priors(tracks, seen, near)
        gains = np.zeros((len(tracks), len(seen.detections)))
        gains[rows, near] = np.maximum(odds, 0)
        for row, track in enumerate(tracks if mended.owners else ()):
            if track in mended.owners:
                gains[row, mended.owners[track]] += self._config.masks.ownership
        if mothers := mended.mothers:
            gains[:, list(mothers)] = gains[[track in mothers.values() for track in tracks]] = 0
        own, found = linear_sum_assignment(gains, maximize=True)
        own, found = (numbers[gains[own, found] > 0] for numbers in (own, found))

        is_same, is_clear = near[own] == found[:, None], seen.in_view[near[own]] > 0.5
        self.likeness.learn(*(distances[own][is_clear & kind] for kind in (is_same, ~is_same)))
        self._runs = min(self._runs + 1, _MOST_RUNS)
        new = float(seen.scores @ seen.scores - seen.scores[found] @ seen.scores[found])
        self._births += (new - self._births) / self._runs
        self._births = min(max(self._births, _LEAST_BIRTHS), _MOST_BIRTHS)
        return own, found

    def _by_motion(
        self,
        tracks: Sequence[Track],
        beliefs: np.ndarray,
        carried: np.ndarray,
        places: np.ndarray,
        seen: Sightings,
        near: np.ndarray,
    ) -> np.ndarray:
        """The density of each near detection's coordinates, if it is the track's."""
        config, found, noise = self._config.matching, seen.coordinates[near], seen.noise[near]
        density = self.filters.densities(beliefs, found, noise).prod(2)
        # The filters take each coordinate alone, but a surprise often comes in all at once.
        may_surprise = np.array([[not track.misses] for track in tracks]) * seen.purity[near]
        misses, extents = found - places[:, None], filters.extents(places[:, None])
        for share, spread in ((config.blunders, _BLUNDER), (config.leaps, _LEAP)):
            density += share * may_surprise * filters.normal(misses, spread**2 * extents).prod(2)
        if len(rows := np.flatnonzero(~np.isnan(carried[:, 0]))):
            own = filters.normal(
                misses[rows], config.carried_error**2 * extents[rows] + 2 * noise[rows]
            )
            density[rows] += config.carried_trust * (own.prod(2) - density[rows])
        return density

    def _priors(self, tracks: Sequence[Track], seen: Sightings, near: np.ndarray) -> np.ndarray:
        config = self._config.matching
        costs = [
            [config.absence * math.log1p(track.misses) + config.novelty * (not track.id)]
            for track in tracks
        ]
        priors = -np.array(costs) - config.clutter * (1 - seen.scores[near])
        if any(one.category is not None for one in seen.detections):
            codes: dict[object, int] = {None: 0}
            given, known = (
                np.array([codes.setdefault(one.category, len(codes)) for one in some])
                for some in (seen.detections, tracks)
            )
            given, known = given[near], known[:, None]
            priors -= config.other_class * ((given != known) & (given > 0) & (known > 0))
        return priors


def _nearest(tracks: np.ndarray, detections: np.ndarray) -> np.ndarray:
    """For each track, the numbers of the nearest detections."""
    if len(detections) <= _NEAREST:
        return np.broadcast_to(np.arange(len(detections)), (len(tracks), len(detections)))
    return KDTree(detections[:, :2]).query(tracks[:, :2], _NEAREST)[1]
