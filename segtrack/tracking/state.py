"""The tracker's state machine, and its score. All are pure functions.

tracked  -> occluded   when confidence falls below `hold_confidence`
occluded -> lost       when it has been missing for longer than `lost_after`
either   -> tracked    when confidence reaches `regain_confidence`
"""

import math
from dataclasses import replace
from typing import NamedTuple

from msgspec.structs import astuple

from segtrack.tracking.config import ScoreConfig, StateConfig
from segtrack.tracking.target import State, Target


class Status(NamedTuple):
    state: State
    confidence: float  # in the best place that was found in the latest frame
    missing: float  # seconds since the target was last tracked


CERTAIN = Status("tracked", 1.0, 0.0)


def next_status(status: Status, confidence: float, dt: float, config: StateConfig) -> Status:
    """The status in a frame `dt` seconds later, in which the best place has this confidence."""
    needed = config.hold_confidence if status.state == "tracked" else config.regain_confidence
    if confidence >= needed:
        return Status("tracked", confidence, 0.0)
    missing = status.missing + dt
    return Status("lost" if missing > config.lost_after else "occluded", confidence, missing)


class Evidence(NamedTuple):
    """What the score is made from. `ScoreConfig` has a weight for each."""

    confidence: float  # up to 1
    worth: float = 0.0  # of the box network's last opinion
    match: float = 0.0  # the scale estimator's correlation with its template
    first_match: float = 0.0  # and with the first frame
    clarity: float = 0.0  # the response that the template cue usually finds
    is_missing: bool = False
    missing: float = 0.0


def expected_overlap(evidence: Evidence, config: ScoreConfig) -> float:
    """A target's score, by logistic regression."""
    base, *weights = astuple(config)
    return chance(base + sum(weight * one for weight, one in zip(weights, evidence, strict=True)))


def chance(log_odds: float) -> float:
    return (1 + math.tanh(log_odds / 2)) / 2


def reported(target: Target, identity: float, config: StateConfig) -> Target:
    """`identity` is the chance that it is not a twin.

    Faint evidence is still the best to follow, but not enough to call a target tracked.
    """
    is_sure = target.score >= config.sure_score and identity >= config.sure_identity
    if is_sure and identity == 1:
        return target
    state = "occluded" if target.state == "tracked" and not is_sure else target.state
    return replace(target, score=identity * target.score, state=state)
