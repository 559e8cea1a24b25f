"""One frame's work on the tracks: predict, mend the detections, match, bridge and begin."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from segtrack.core.boxes import shared_areas
from segtrack.masks.cutting import cut_out
from segtrack.masks.prompts import CutoutPrompt
from segtrack.shapes import Box, suits
from segtrack.tracking.association import filters
from segtrack.tracking.association.bridging import Bridge, Moment
from segtrack.tracking.association.config import AssociationConfig
from segtrack.tracking.association.identities import Registry
from segtrack.tracking.association.matching import Matcher, Sightings
from segtrack.tracking.association.mending import Mended, mend_boxes, mend_masks
from segtrack.tracking.association.signatures import blended
from segtrack.tracking.detections import Detection
from segtrack.tracking.footage import Footage
from segtrack.tracking.target import Target
from segtrack.tracking.track import Track, shown_boxes

_MOST_FRAMES = 100  # that one step counts as, however long the stream paused
_MOST_WORTH = 5  # frames that one detection counts for, if the detector runs seldom
_MOST_EARLY_MISSES = 1  # in a row, of a track that has no id yet
_NOWHERE = (np.nan,) * 4


class Rules(NamedTuple):
    """As `MultiTracker` has them."""

    cues: Sequence[str]
    outline: bool
    max_gap: int
    divisions: bool


class Associator:
    def __init__(self, frame: np.ndarray, rules: Rules, config: AssociationConfig) -> None:
        self._rules, self._config = rules, config
        self._matcher = Matcher(frame, config)
        self._bridge = Bridge(rules.cues, rules.outline, config.life)
        self._registry = Registry(config.identity, self._matcher.likeness)
        self._usual_dt, self._timed = 1.0, 0  # the geometric mean of so many intervals
        self._idle = _MOST_WORTH  # frames since the detector last ran

    def adopt(self, track: Track, frame: np.ndarray) -> None:
        """Let detections be matched with a track that the user gave, from where it is now."""
        box = (track.latest and track.latest.box) or (0, 0, frame.shape[1], frame.shape[0])
        self._initialise([track], self._matcher.sight(frame, [Detection(box)]), np.zeros(1, int))
        track.strength = self._config.life.most

    @property
    def _worth(self) -> float:
        """Of this run of the detector. The rarer it is, the less each repeats the one before."""
        return min(self._idle, _MOST_WORTH) ** self._config.life.rarity

    def has_earned_id(self, track: Track) -> bool:
        return track.strength >= self._config.life.to_start

    def update(
        self,
        tracks: list[Track],
        footage: Footage,
        detections: Sequence[Detection] | None,
        dt: float | None,
    ) -> list[Track]:
        """Returns the tracks that go on, and then the new ones."""
        frames, self._idle = self._in_frames(dt), self._idle + 1
        now, beliefs = Moment(footage, dt, frames), filters.stacked([one.belief for one in tracks])
        self._matcher.filters.predict(beliefs, footage.step, frames)
        for track, belief in zip(tracks, beliefs.swapaxes(0, 1), strict=True):
            track.belief, track.unseen = belief, track.unseen + frames
        if detections is None:
            self._bridge.while_idle(tracks, now)
            return tracks
        tracks = self._take_in(tracks, beliefs, detections, now)
        tracks, self._idle = self._registry.review(tracks, self._idle), 0
        return tracks

    def _in_frames(self, dt: float | None) -> float:
        if not dt:
            return 1.0
        self._timed = min(self._timed + 1, _MOST_FRAMES)
        self._usual_dt *= (dt / self._usual_dt) ** (1 / self._timed)
        return min(dt / self._usual_dt, _MOST_FRAMES)

    def _take_in(
        self, tracks: list[Track], beliefs: np.ndarray, detections: Sequence[Detection], now: Moment
    ) -> list[Track]:
        carried = np.array([_carried_box(track, now) for track in tracks]).reshape(-1, 4)
        boxes = np.where(np.isnan(carried), filters.boxes_at(filters.expected(beliefs)[0]), carried)
        mended, shown = self._mend(tracks, boxes, detections), [one.is_shown for one in tracks]
        seen = self._matcher.sight(now.footage.frame, mended.detections, boxes[shown])
        own, found = self._matcher.match(
            tracks, beliefs, filters.coordinates(carried), seen, mended
        )
        matched, strengths = [tracks[at] for at in own], [one.strength for one in mended.swallowed]
        self._correct(matched, beliefs[:, own], seen, found, now)
        for track, strength in zip(mended.swallowed, strengths, strict=True):
            track.strength = strength - self._config.life.swallowed_cost
            if track.strength <= 0 and not track.identity.is_given:
                track.latest, track.misses = None, self._rules.max_gap + 1

        tracks = [track for track in tracks if track not in mended.mothers.values()]
        missed = [track for track in tracks if track.unseen and track.id]
        self._bridge.when_missed(missed, matched, mended.grouped, now, self._worth)
        tracks = [track for track in tracks if self._lasts(track)]
        is_new = (seen.scores > self._config.life.par_score) & ~seen.doubles(found)
        is_new[found], is_new[list(mended.mothers)] = False, True
        new = self._begin(tracks, seen, np.flatnonzero(is_new), now)
        for track, number in zip(new, np.flatnonzero(is_new).tolist(), strict=True):
            if mother := mended.mothers.get(number):
                track.identity.parent, track.strength = mother.id, self._config.life.most
        return [*tracks, *new]

    def _mend(self, tracks: list[Track], boxes: np.ndarray, found: Sequence[Detection]) -> Mended:
        if self._rules.divisions:
            return mend_masks(tracks, boxes, found, self._config.masks)
        return mend_boxes(tracks, boxes, found)

    def _correct(
        self,
        tracks: list[Track],
        beliefs: np.ndarray,
        seen: Sightings,
        found: np.ndarray,
        now: Moment,
    ) -> None:
        if not tracks:
            return
        self._matcher.filters.correct(beliefs, seen.coordinates[found], seen.noise[found])
        boxes = map(tuple, filters.boxes_at(filters.expected(beliefs)[0]).tolist())
        rows = zip(tracks, beliefs.swapaxes(0, 1), boxes, found.tolist(), strict=True)
        for track, belief, box, number in rows:
            look, purity = seen.signatures[number], float(seen.purity[number])
            rate = max(self._config.likeness.rate, 1 / (track.hits + 1)) * purity**2
            track.belief, track.signature = belief, blended(track.signature, look, rate)
            self._registry.observe(track, look, purity, self._worth)
            target = self._take(track, seen, number, box, now)
            # A carrier is worth keeping only if the detector will soon be idle again.
            if not (track.identity.is_given or self._idle > 1):
                track.carrier = None
            elif track.carrier and target.box and suits(target.box, now.footage.frame.shape):
                track.carrier.correct(now.footage.frame, target.box, target.outline, now.dt)

    def _take(self, track: Track, seen: Sightings, number: int, box: Box, now: Moment) -> Target:
        life, found, score = self._config.life, seen.detections[number], float(seen.scores[number])
        track.hits, track.misses, track.unseen = track.hits + 1, 0, 0.0
        evidence = (score - life.par_score) * min(self._idle, _MOST_WORTH)
        least = life.to_start if track.id else 0.0
        track.strength = min(max(track.strength, least) + evidence, life.most)
        if found.category is not None:
            votes = track.identity.categories
            votes[found.category] = votes.get(found.category, 0.0) + score
        frame, track.shape = now.footage.frame, found.outline
        outline = found.outline if self._rules.outline else None
        if outline:
            box = found.box
        elif self._rules.outline and suits(box, frame.shape):
            outline = cut_out(frame, CutoutPrompt(box), self._matcher.sampler.limits)[0]
        sureness = 1.0 if found.score is None else found.score
        track.latest = Target(box, sureness, "tracked", outline=outline)
        return track.latest

    def _lasts(self, track: Track) -> bool:
        if track.id:
            return track.identity.is_given or track.misses <= self._rules.max_gap
        if track.unseen:
            track.strength -= self._config.life.par_score
            track.misses, track.latest = track.misses + 1, None
        return not track.unseen or (track.strength > 0 and track.misses <= _MOST_EARLY_MISSES)

    def _begin(
        self, known: list[Track], seen: Sightings, found: np.ndarray, now: Moment
    ) -> list[Track]:
        if not len(found):
            return []
        boxes, taken = seen.boxes[found], np.reshape(shown_boxes(known), (-1, 4))
        shares = shared_areas(boxes, taken).max(1, initial=0) / boxes[:, 2:].prod(1)
        tracks = [Track(None) for _ in found]
        self._initialise(tracks, seen, found)
        for track, number, share in zip(tracks, found.tolist(), shares.tolist(), strict=True):
            self._take(track, seen, number, seen.detections[number].box, now)
            track.strength -= self._config.life.overlap_cost * share * min(self._idle, _MOST_WORTH)
        return tracks

    def _initialise(self, tracks: list[Track], seen: Sightings, found: np.ndarray) -> None:
        beliefs = self._matcher.filters.start(seen.coordinates[found], seen.noise[found])
        for at, track in enumerate(tracks):
            track.belief = beliefs[:, at]
            track.signature = track.recent = track.identity.portrait = seen.signatures[found[at]]


def _carried_box(track: Track, now: Moment) -> Sequence[float]:
    """Where its carrier expects it, if that knows more than its last detection did."""
    carrier, is_stale = track.carrier, track.identity.is_given or track.unseen > now.frames
    if not (is_stale and carrier and carrier.target.box and carrier.target.state == "tracked"):
        return _NOWHERE
    pose, (_, _, width, height) = carrier.predict(now.footage, now.dt), carrier.target.box
    return pose.x - width / 2, pose.y - height / 2, width, height
