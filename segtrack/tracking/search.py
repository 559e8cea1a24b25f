"""The search in one frame: where the target should be, and then as widely as its motion allows.

The cues find places, and the box network gives a second opinion of the few that matter.
"""

from collections.abc import Sequence
from typing import NamedTuple

from segtrack.shapes import overlap
from segtrack.tracking.config import SearchConfig
from segtrack.tracking.footage import Footage
from segtrack.tracking.fusion import Appearance, Candidate
from segtrack.tracking.motion import Forecast
from segtrack.tracking.pose import Pose
from segtrack.tracking.redetection import Redetector
from segtrack.tracking.refiner import Opinion, Refiner
from segtrack.tracking.twins import Twins

_SAME = 0.5  # the overlap from which two places are one
_TAKEN = 0.2  # a place that overlaps a distractor by this much is the distractor's
_BRIEF = 0.2  # seconds
_BEST_WORTH = 0.9  # about the most that the network gives


class Finding(NamedTuple):
    """A place that may be the target's."""

    candidate: Candidate
    opinion: Opinion | None  # if the network was asked
    confidence: float  # of both together
    identity: float = 1.0  # the chance that it is the same thing as before, and no twin
    has_collided: bool = False  # with a distractor, so that its velocity no longer holds


class Search:
    def __init__(
        self,
        appearance: Appearance,
        refiner: Refiner,
        redetector: Redetector,
        twins: Twins,
        config: SearchConfig,
    ) -> None:
        self._appearance, self._refiner, self._redetector = appearance, refiner, redetector
        self._twins, self._config = twins, config

    def find(
        self,
        footage: Footage,
        forecast: Forecast,
        distractors: Sequence[Pose],
        is_crowded: bool,
        dt: float,
    ) -> Finding:
        """The best place. A target that `is_crowded` by a distractor is only sought nearby."""
        config = self._config
        near = self._appearance.find_near(footage.frame, forecast.pose, distractors)
        miss = near.pose.distance_to(forecast.pose) / forecast.pose.side
        if is_crowded and not forecast.missing and miss > config.deflection:
            return self._after_collision(footage, forecast, near)
        is_erratic = forecast.spread > config.doubt_spread * forecast.pose.side
        is_odd = is_erratic or miss > config.doubt_miss  # what is found may be a look-alike
        is_doubtful = is_odd or forecast.missing or near.confidence < config.doubt_confidence
        if not (is_doubtful or self._refiner.is_due(near.confidence, dt)):
            return self._unjudged(near)
        if near.confidence < config.least_peak:
            near = near._replace(pose=forecast.pose)
        if forecast.missing > _BRIEF and near.confidence < config.hopeless_peak:
            found = Finding(near, None, self._joint(near, 0.0))
        else:
            found = self._judge(footage, near)
        if is_crowded:
            return self._vetted(found, forecast) if forecast.missing else found
        if is_odd or found.confidence < config.doubt_confidence:
            return self._search_widely(footage, forecast, distractors, found, is_erratic)
        return found

    def _after_collision(self, footage: Footage, forecast: Forecast, near: Candidate) -> Finding:
        """It is not where it would be, had it passed its distractor by.

        A collision spoils the velocity, so the nearest to its last place is likeliest.
        """
        config = self._config
        again = self._appearance.find_near(footage.frame, forecast.last)
        found = self._vetted(self._unjudged(again), forecast)
        if min(found.confidence, again.confidence) < config.doubt_confidence:
            return self._vetted(self._unjudged(near), forecast)
        return found._replace(identity=config.collision_identity, has_collided=True)

    def _search_widely(
        self,
        footage: Footage,
        forecast: Forecast,
        distractors: Sequence[Pose],
        near: Finding,
        is_erratic: bool,
    ) -> Finding:
        config = self._config

        def merit(found: Finding) -> float:
            log_odds = forecast.log_odds(found.candidate.pose)
            return found.confidence + config.distance_weight * log_odds

        def is_new(place: Candidate) -> bool:
            """A place is worth a second look only if it has turned out to be a streak."""
            same = [one for one in tried if overlap(place.pose.box, one.pose.box) > _SAME]
            is_taken = any(overlap(place.pose.box, pose.box) > _TAKEN for pose in distractors)
            return not is_taken and all(place.streak > one.streak for one in same)

        # Where the motion is steady, a place elsewhere is more likely a look-alike than the target.
        is_expected = is_erratic and not forecast.missing
        least = config.least_erratic if is_expected else config.least_elsewhere
        tried, best = [near.candidate], self._vetted(near, forecast)
        for candidate in self._redetector.search(footage, forecast, near.candidate, distractors):
            can_win = self._joint(candidate, _BEST_WORTH) > max(least, merit(best))
            if can_win and is_new(candidate):
                tried.append(candidate)
                found = self._judge(footage, candidate)
                if found.confidence > least and merit(found) > merit(best):
                    best = max(best, self._vetted(found, forecast), key=merit)
        return best

    def _unjudged(self, candidate: Candidate) -> Finding:
        """The network's last opinion stands."""
        return Finding(candidate, None, self._joint(candidate, self._refiner.worth))

    def _judge(self, footage: Footage, candidate: Candidate) -> Finding:
        opinion = self._refiner.consult(footage, candidate.pose)
        return Finding(candidate, opinion, self._joint(candidate, opinion.worth))

    def _joint(self, candidate: Candidate, worth: float) -> float:
        config = self._config
        seen = min(max(candidate.confidence, candidate.streak), 1.0)
        return seen + config.worth_weight * (worth - config.par_worth)

    def _vetted(self, found: Finding, forecast: Forecast) -> Finding:
        """With its identity; and with no confidence, if it is more likely a twin."""
        if found.confidence < self._config.least_peak:  # nothing is there
            return found
        identity = self._twins.identify(found.candidate, forecast)
        confidence = found.confidence if identity > self._config.least_identity else 0.0
        return found._replace(confidence=confidence, identity=identity)
