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
        if is_crowded and self._is_deflected(near, forecast):
            return self._after_collision(footage, forecast, near)
        is_erratic = forecast.spread > config.doubt_spread * forecast.pose.side
        is_doubtful = is_erratic or forecast.missing or near.confidence < config.doubt_confidence
        if not (is_doubtful or self._refiner.is_due(near.confidence, dt)):
            return Finding(near, None, self._joint(near, self._refiner.worth))
        if near.confidence < config.least_peak:
            near = near._replace(pose=forecast.pose)
        if forecast.missing > _BRIEF and near.confidence < config.hopeless_peak:
            found = Finding(near, None, self._joint(near, 0.0))
        else:
            found = self._judge(footage, near)
        if is_crowded or not (is_erratic or found.confidence < config.doubt_confidence):
            return found
        return self._search_widely(footage, forecast, distractors, found, is_erratic)

    def _is_deflected(self, near: Candidate, forecast: Forecast) -> bool:
        """Whether it is clearly not where it would be, had it passed its distractor by."""
        miss = near.pose.distance_to(forecast.pose) / forecast.pose.side
        return not forecast.missing and miss > self._config.deflection

    def _after_collision(self, footage: Footage, forecast: Forecast, near: Candidate) -> Finding:
        """A collision spoils the velocity, so the nearest to its last place is likeliest."""
        found = self._appearance.find_near(footage.frame, forecast.last)
        if found.confidence < self._config.doubt_confidence:
            return Finding(near, None, self._joint(near, self._refiner.worth))
        confidence = self._joint(found, self._refiner.worth)
        return Finding(found, None, confidence, self._config.collision_identity, has_collided=True)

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
            return found.confidence + config.distance_weight * forecast.log_odds(
                found.candidate.pose
            )

        # Where the motion is steady, a place elsewhere is more likely a look-alike than the target.
        least = (
            config.least_erratic if is_erratic and not forecast.missing else config.least_elsewhere
        )
        lead = 0 if is_erratic else config.lead
        tried, best = [near.candidate], self._vetted(near, forecast)
        for candidate in self._redetector.search(footage, forecast, near.candidate, distractors):
            box = candidate.pose.box
            if (
                any(
                    overlap(box, one.pose.box) > _SAME and one.streak >= candidate.streak
                    for one in tried
                )
                or any(overlap(box, pose.box) > _TAKEN for pose in distractors)
                or self._joint(candidate, _BEST_WORTH) < max(least, merit(best) + lead)
            ):
                continue
            tried.append(candidate)
            found = self._judge(footage, candidate)
            if found.confidence > least and merit(found) > merit(best) + lead:
                best = max(best, self._vetted(found, forecast), key=merit)
        return best

    def _judge(self, footage: Footage, candidate: Candidate) -> Finding:
        opinion = self._refiner.consult(footage, candidate.pose)
        return Finding(candidate, opinion, self._joint(candidate, opinion.worth))

    def _joint(self, candidate: Candidate, worth: float) -> float:
        config = self._config
        seen = min(max(candidate.confidence, candidate.streak), 1.0)
        return seen + config.worth_weight * (worth - config.par_worth)

    def _vetted(self, found: Finding, forecast: Forecast) -> Finding:
        """With its identity; and with no confidence, if it is more likely a twin."""
        identity = self._twins.identify(found.candidate, forecast)
        confidence = found.confidence if identity > self._config.least_identity else 0.0
        return found._replace(confidence=confidence, identity=identity)
