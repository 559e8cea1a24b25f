"""Giving ids back. Where targets meet, motion often cannot say which came out where.

Their looks can, but only once they have been seen apart for a few frames. So each id keeps a
portrait, and two tracks that have met exchange their ids if each is then clearly the other. A new
track that starts near a missing one takes that one's id in the same way.
"""

import numpy as np

from segtrack.core.boxes import shared_areas
from segtrack.tracking.association import filters
from segtrack.tracking.association.config import IdentityConfig
from segtrack.tracking.association.signatures import Likeness, blended, log_distances
from segtrack.tracking.track import Track

_MOST_LOOKS = 50  # that a portrait is the mean of
_LEAST_LOOKS = 0.3  # so that a poor look never replaces a signature outright
_SURE_LOOKS = 3  # with fewer since a meeting, a track's look counts for less


class Registry:
    def __init__(self, config: IdentityConfig, likeness: Likeness) -> None:
        self._config, self._likeness = config, likeness
        self._met: dict[frozenset[Track], float] = {}  # and the frames since

    def observe(self, track: Track, signature: np.ndarray, purity: float, worth: float) -> None:
        """`purity` is the share of the detection that is free of other targets. One from a detector
        that runs seldom is `worth` several.
        """
        identity, weight = track.identity, purity**self._config.fussiness
        track.looks = weight * (worth + (1 - self._config.rate) ** worth * track.looks)
        weight *= worth
        track.recent = blended(track.recent, signature, weight / max(track.looks, _LEAST_LOOKS))
        if (
            self._evidence(track, track) < 0
        ):  # it may be another's, and must not paint over this one
            weight *= self._config.unlike_weight
        identity.looks = min(identity.looks + weight, _MOST_LOOKS)
        rate = weight / max(identity.looks, _LEAST_LOOKS)
        identity.portrait = blended(identity.portrait, signature, rate)

    def review(self, tracks: list[Track], frames: float) -> list[Track]:
        """Exchange identities where the evidence is clear. Returns the tracks that still count."""
        if not self._likeness.can_tell_apart:
            self._met = {}
            return tracks
        self._note_meetings(tracks, frames)
        config, done = self._config, set[Track]()
        gains = {
            pair: self._gain(*pair) - config.doubt * since / config.memory
            for pair, since in self._met.items()
        }
        clear = [pair for pair, gain in gains.items() if gain > config.exchange]
        for pair in sorted(clear, key=gains.__getitem__, reverse=True):
            if not pair & done:
                self._exchange(pair)
                done |= pair
        # A missing track that is left with a newcomer's identity was that newcomer.
        return [one for one in tracks if not (one in done and one.unseen and self._is_young(one))]

    def _note_meetings(self, tracks: list[Track], frames: float) -> None:
        """A missing track may be anywhere within its spread."""
        config, living = self._config, set(tracks)
        self._met = {
            pair: since + frames
            for pair, since in self._met.items()
            if since < config.memory and pair <= living
        }
        beliefs = filters.stacked([track.belief for track in tracks])
        boxes = filters.boxes_at(filters.expected(beliefs)[0])
        areas = boxes[:, 2:].prod(1, keepdims=True)
        margins = config.reach * np.minimum(filters.spreads(beliefs), 1)[:, None] * np.sqrt(areas)
        wide = np.hstack([boxes[:, :2] - margins, boxes[:, 2:] + 2 * margins])
        shares = shared_areas(wide, boxes) / np.maximum(areas, areas.T)
        for first, second in np.argwhere(shares > config.meeting).tolist():
            if first != second and not tracks[second].unseen:
                self._met[frozenset((tracks[first], tracks[second]))] = 0.0

    def _exchange(self, pair: frozenset[Track]) -> None:
        first, second = pair
        first.identity, second.identity = second.identity, first.identity
        for other, since in list(self._met.items()):  # whoever met one may have met the other
            if len(other & pair) == 1:
                self._met.setdefault(other ^ pair, since)

    def _gain(self, first: Track, second: Track) -> float:
        """The evidence that each is the other."""
        if not _may_be_confused(first, second):
            return 0.0
        gain = 0.0
        for track, other in ((first, second), (second, first)):
            if not track.unseen and track.looks > 1:
                better = self._evidence(track, other) - self._evidence(track, track)
                gain += better * min(track.looks / _SURE_LOOKS, 1)
            if (
                other.unseen
                and not (track.unseen or self._is_young(other))
                and self._is_young(track)
            ):
                gain += self._config.comeback
        return gain

    def _evidence(self, track: Track, holder: Track) -> float:
        if self._is_young(holder):
            return 0.0
        return self._likeness.evidence_later(log_distances(track.recent @ holder.identity.portrait))

    def _is_young(self, track: Track) -> bool:
        return track.identity.looks < self._config.young


def _may_be_confused(first: Track, second: Track) -> bool:
    """Whoever has an identity from the user or from a mother keeps it."""
    is_free = not any(one.identity.is_given or one.identity.parent for one in (first, second))
    return is_free and first.category == second.category
