"""The constants of tracking detections. `scripts/fit_association.py` sets them, in `config.toml`.

Times are frames, since the filters learn each scene's own pace. Evidence is in natural log-odds.
"""

import tomllib
from pathlib import Path

import msgspec

from segtrack.tracking.config import Section

SHIPPED = Path(__file__).with_name("config.toml")


class FilterConfig(Section, frozen=True):
    switching: float  # the chance, in a frame, that a track takes to another kind of motion
    least_share: float  # that a kind of motion is thought to have in any scene
    drag: float  # the share of a velocity that is lost in a frame
    size_noise: float  # how much a size changes, against a place
    first_jitter: float  # of the detector's boxes, in their own sides, until it has been measured
    doubt_jitter: float  # the jitter grows by this many times what a score lacks from 1
    zigzag: float  # how fast the jitter is raised while the misses alternate
    outliers: float  # the share of detections that are far worse than the rest
    crowd_jitter: float  # and by this many times the share of a box that others are in
    memory: float  # of the scene's statistics, in detections


class LikenessConfig(Section, frozen=True):
    weight: float  # of a signature's evidence, which is less independent than it seems
    most_for: float  # the most that it can say for a match
    most_against: float
    rate: float  # at which a track's signature follows its detections'
    fading: float  # after so long unseen, a target looks somewhat different


class MatchingConfig(Section, frozen=True):
    births: float  # new things in a frame, until they have been counted
    blunders: float  # the share of detections that are only roughly where their tracks expect them
    leaps: float  # and of those that are a few sides away
    clutter: float  # the evidence against a match, for each unit that a score lacks from 1
    absence: float  # and for each factor of e in the misses of a track
    novelty: float  # and if the track has no id yet
    other_class: float
    carried_error: float  # in sides: how far a kernel tracker's box can be expected to be off
    carried_trust: float  # the chance that it is not on something else altogether


class IdentityConfig(Section, frozen=True):
    """When two tracks exchange their ids."""

    meeting: float  # the share of the larger box that two must have in common to have met
    reach: float  # in its spreads, by which a track's box is widened for that
    memory: float  # of a meeting
    doubt: float  # the evidence against an exchange, by the end of that time
    exchange: float  # the evidence that it takes
    comeback: float  # the evidence that a newcomer beside a missing track is that one
    fussiness: float  # the power of a detection's purity, by which its look counts
    rate: float  # at which a track's recent look follows its detections'
    unlike_weight: float  # of a look that is unlike the portrait
    young: float  # with fewer clear looks, an identity has no portrait to go by


class MaskConfig(Section, frozen=True):
    """How a detector's masks are mended, and when a thing has divided."""

    member_share: float  # a track with this share of its mask in a detection is in that one
    piece_share: float  # a detection with this share of its mask in a track's is part of that
    best_share: float  # or with this share, if no other has more of the track's
    broad_seam: float  # against the smaller part's side: a longer one runs through a single body
    crumb: float  # a piece with this share of another's area is no body of its own
    ownership: float  # the evidence for a match that masks give by lying on each other
    least_age: float  # of a mother, in detections
    most_apart: float  # of her daughters, in her sides
    most_lopsided: float  # how far their midpoint is from her place, against their distance
    touching_worth: float  # of a frame in which two bodies touch, against one in which they do not
    to_divide: float  # the worth of such frames that a division takes
    unsure_score: float  # below it, a new detection with a broad seam is part of its neighbour


class LifeConfig(Section, frozen=True):
    """A track's strength is the evidence that it is a true thing, and is still there."""

    par_score: float  # a detection adds what its score has over this
    usual_score: float  # stands in where the detector gives none
    rarity: float  # a look or a miss counts by this power of the frames since the run before
    overlap_cost: float  # less this for its overlap with a known track, whose double it may be
    to_start: float  # the strength at which a track gets an id
    most: float
    miss_cost: float  # of a miss in plain view
    hidden_cost: float  # of one behind another target
    seen_cost: float  # of one that the kernel tracker makes up for
    grouped_cost: float  # of a frame in which it shares a box with others
    swallowed_cost: float  # of a frame in which its mask seems to be part of a larger one
    hidden_share: float  # with more than this behind others, a target is not sought by its look
    most_spread: float  # in sides: a guess that is less sure than this is not reported


class AssociationConfig(Section, frozen=True):
    filter: FilterConfig
    likeness: LikenessConfig
    matching: MatchingConfig
    identity: IdentityConfig
    masks: MaskConfig
    life: LifeConfig


CONFIG = msgspec.convert(tomllib.loads(SHIPPED.read_text("utf-8")), AssociationConfig)
