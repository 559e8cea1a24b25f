"""What becomes of the tracks that have no detection in a frame.

A kernel tracker carries those that are in plain view. Those behind others coast on their filters,
and are shown for as long as that guess is worth something.
"""

import math
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace as changed

from segtrack.core.boxes import shared_areas
from segtrack.shapes import Box, suits
from segtrack.tracking.association import filters
from segtrack.tracking.association.config import LifeConfig
from segtrack.tracking.carrying import carry
from segtrack.tracking.config import CONFIG
from segtrack.tracking.footage import Footage
from segtrack.tracking.pose import Pose
from segtrack.tracking.target import Target
from segtrack.tracking.track import Track, shown_boxes
from segtrack.tracking.tracker import new_tracker

_LEAVING, _GONE = 0.6, 0.2  # shares of a missed target's box that are still in the picture
_MOST_LAUNCH_SPREAD = 0.2  # sides; past it, a kernel tracker would search widely in every frame
_BEST_GUESS = 0.4  # the score of a box that has only just begun to coast
_FOR_EVER = 10**9  # misses
# The detector finds the twins, and will soon say which is which. So a carrier does not scout for
# them, and goes more by what it sees while it is beside one.
_CARRIER = changed(
    CONFIG,
    twins=changed(CONFIG.twins, scouting_interval=math.inf),
    motion=changed(CONFIG.motion, crowded_position_gain=0.6, crowded_trust=0.5),
)


class Moment(NamedTuple):
    footage: Footage
    dt: float | None
    frames: float  # since the one before, which is 1 at the usual rate


class _Guess(NamedTuple):
    """What a track's filter says."""

    box: Box
    step: complex  # in a frame
    spread: float  # in sides
    covered: float  # the share of the box that is behind detected targets
    inside: float  # and that which is in the picture


class Bridge:
    def __init__(self, cues: Sequence[str], outline: bool, config: LifeConfig) -> None:
        self._kind, self._config = (cues, outline, _CARRIER), config

    def while_idle(self, tracks: Sequence[Track], now: Moment) -> None:
        """The detector has not run."""
        for track, guess in self._carry(tracks, [], (), now):
            self._report(track, guess)
            if not track.latest and track.carrier and guess.inside > _GONE:
                track.latest = track.carrier.target if track.carrier.target.box else None

    def when_missed(
        self,
        tracks: Sequence[Track],
        detected: Sequence[Track],
        grouped: Collection[Track],
        now: Moment,
        worth: float,
    ) -> None:
        """Each miss is `worth` so many. The `grouped` were detected too, only not alone."""
        config = self._config
        for track, guess in self._carry(tracks, shown_boxes(detected), grouped, now):
            is_seen = bool(track.carrier and track.carrier.target.state == "tracked")
            if is_seen and track in grouped:
                track.strength -= config.grouped_cost
            else:
                is_hidden = guess.covered > config.hidden_share
                unseen_cost = config.hidden_cost if is_hidden else config.miss_cost
                track.strength -= worth * (config.seen_cost if is_seen else unseen_cost)
                track.strength *= guess.inside > _LEAVING
                track.misses += 1 if guess.inside > _GONE else _FOR_EVER
            self._report(track, guess)
            if not track.latest:
                track.carrier = None

    def _carry(
        self, tracks: Sequence[Track], known: list[Box], grouped: Collection[Track], now: Moment
    ) -> list[tuple[Track, _Guess]]:
        if not tracks:
            return []
        pairs = list(zip(tracks, _guesses(tracks, known, now.footage.frame.shape), strict=True))
        for track, guess in pairs:
            is_hidden = guess.covered > self._config.hidden_share and track not in grouped
            if not track.identity.is_given and (is_hidden or not track.id or not guess.inside):
                track.carrier = None
            elif track.unseen == now.frames:  # it was detected in the frame before
                self._launch(track, guess, now)
        carry(tracks, now.footage, now.dt, list(map(Pose.from_box, known)))
        return pairs

    def _launch(self, track: Track, guess: _Guess, now: Moment) -> None:
        last, frame = track.latest, now.footage.before
        if not track.carrier and last and last.box and suits(last.box, frame.shape):
            start = last.outline if last.outline and last.area else last.box
            track.carrier = new_tracker(frame, start, *self._kind)
        if track.carrier:
            spread = min(guess.spread, _MOST_LAUNCH_SPREAD) * Pose.from_box(guess.box).side
            track.carrier.launch(guess.step * now.frames, spread, now.dt)

    def _report(self, track: Track, guess: _Guess) -> None:
        carried = track.carrier.target if track.carrier else None
        doubt = guess.spread / self._config.most_spread
        if track.identity.is_given:
            track.latest = carried
        elif track.strength <= 0:
            track.latest = None
        elif carried and carried.state == "tracked":
            track.latest = carried
        elif track.latest and doubt < 1:
            track.latest = Target(guess.box, _BEST_GUESS * (1 - doubt), "occluded")
        else:
            track.latest = None


def _guesses(tracks: Sequence[Track], known: list[Box], shape: tuple[int, ...]) -> list[_Guess]:
    beliefs = filters.stacked([track.belief for track in tracks])
    places, velocities = filters.expected(beliefs)
    boxes = filters.boxes_at(places)
    shares = shared_areas(boxes, np.array([(0, 0, shape[1], shape[0]), *known]))
    shares /= boxes[:, 2:].prod(1, keepdims=True)
    steps = velocities[:, 0] + 1j * velocities[:, 1]
    columns = steps, filters.spreads(beliefs), shares[:, 1:].sum(1), shares[:, 0]
    return list(map(_Guess, map(tuple, boxes.tolist()), *(one.tolist() for one in columns)))
