"""The tracker's constants. `scripts/fit_tracker.py` sets their values, in `config.toml`.

Times are seconds. A "memory" is the time constant of a running mean: after that long, the old
value has a weight of 1/e. Lengths are in sides, the root of the target's area, unless they say
otherwise. Confidence is about 1 while a target looks as it usually does.
"""

import math
import tomllib
from pathlib import Path

import msgspec

SHIPPED = Path(__file__).with_name("config.toml")
_USUAL_DT = 1 / 30
_LONGEST_DT = 0.25


def frame_interval(dt: float | None) -> float:
    """The seconds to count for a frame that came `dt` after the last.

    A clip with no rate counts as ordinary video. So does a time-lapse, whose interval was chosen so
    that things change about as much from frame to frame.
    """
    return _USUAL_DT if dt is None or dt > _LONGEST_DT else dt


def learning_rate(dt: float, memory: float) -> float:
    """The weight of a new sample in a running mean."""
    return -math.expm1(-dt / memory)


class Section(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    pass


class StateConfig(Section, frozen=True):
    """When a target counts as tracked, occluded or lost."""

    hold_confidence: float  # below it, a tracked target becomes occluded
    regain_confidence: float  # from it up, a missing target is tracked again
    lost_after: float  # a target that has been missing for longer is lost
    sure_score: float  # below it, a target that is still followed is reported as occluded
    sure_identity: float  # a target that is less sure not to be a twin is reported as occluded


class ScoreConfig(Section, frozen=True):
    """The weights of the `Evidence` in `state.py`, in its order, for the log-odds of the score."""

    base: float
    confidence: float
    worth: float
    match: float
    first_match: float
    clarity: float
    is_missing: float
    missing: float


class MotionConfig(Section, frozen=True):
    """A gain is the share of the way that an estimate moves toward each measurement.

    Gains are not times, because a box jitters as much from frame to frame at any rate.
    """

    quick_gain: float  # of the velocity, for the guesses that follow it quickly
    slow_gain: float
    acceleration_gain: float
    crowded_trust: float  # and while the target overlaps a distractor
    crowded_position_gain: float  # it then also moves only part of the way to the peak
    miss_memory: float  # of how far each guess has missed
    sharpness: float  # a guess's weight is its mean squared miss to the power of minus this
    first_miss: float  # the share of the first step by which its velocity is expected to miss
    first_spread: float  # how far the first two steps are expected to miss
    wander: float  # how far a target may swerve, past what its misses and its step suggest
    wander_speed: float  # that grows by this much a second while it is missing
    coasting_memory: float  # a missing target's velocity dies away


class FusionConfig(Section, frozen=True):
    """The search window, and how the cues' responses in it are combined."""

    window_cells: float  # along the side of a square search window
    small_window_cells: float  # for a small target, which is cheap to sample and is often measured
    small_side: float  # in pixels
    window_margin: float  # how far the window reaches past the box
    prior_width: float  # sigma of the Gaussian prior on the target's shift


class BaselineConfig(Section, frozen=True):
    """A cue's baseline is the response that it usually finds for the target."""

    memory: float
    fading_memory: float  # a target may change while it is hidden, so the baseline dies away
    fading_for: float  # but only for this long
    least: float  # so that the response to noise never passes for a target
    least_match: float  # the least share of it that counts, so that no cue can veto the others


class ColourConfig(Section, frozen=True):
    memory: float  # of the histograms
    anchor_memory: float  # the target's also returns to the first frame's, which undoes drift
    background_margin: float  # how far past the box the background's histogram reaches
    ring_margin: float  # the same for the ring that the target is contrasted with
    response_weight: float  # times the cube of the baseline; the template's is 1
    confidence_weight: float  # times the baseline; likewise
    scan_baseline: float  # below it, colour says too little to scan the frame with
    distractor_similarity: float  # above this Bhattacharyya coefficient, two targets look alike


class TemplateConfig(Section, frozen=True):
    memory: float  # of the features' mean and variance
    warm_up: float  # the nth frame is learned at no less than this over n
    first_baseline: float  # a share of the first frame's response, which flatters the filter
    peak_width: float  # sigma of the Gaussian response that the filter is fitted to
    penalty: float  # ADMM's, on the distance from the last filter
    regularisation: float  # on frequencies that vary from frame to frame
    lightness_gain: float  # the weight of the lightness channel, where a gradient channel's is 1
    chroma_gain: float  # that of the two colour channels


class ScaleConfig(Section, frozen=True):
    """Size and aspect are logarithms, and angles are radians."""

    context: float  # the template's size over the box's
    memory: float  # of the template
    anchor_memory: float  # it also returns to the first frame's
    size_step: float  # how far each is tried either way
    aspect_step: float
    angle_step: float
    size_gain: float  # what share of the way to the best match each then moves
    aspect_gain: float
    angle_gain: float
    busy_share: float  # one that has changed by this share of its step is tried again at once
    zoom_gain: float  # in place of `size_gain`, while the target grows by over a step a frame
    zoom_match: float  # the least correlation with the template at which that is believed
    full_match: float  # below this correlation, as when partly hidden, all three move less
    return_memory: float  # aspect and angle return to the first frame's


class RefinerConfig(Section, frozen=True):
    """When the box network is asked, and how far it is followed."""

    interval: float  # between two questions, about a target that is steady
    oddness_haste: float  # time counts this much more for each unit of confidence short of 1
    change_haste: float  # and for each side by which the last answer differed from the box
    gain: float  # the share of the way that the box moves toward an answer with no error
    halving_error: float  # the error at which that is halved
    rigid_match: float  # a target that matches the first frame so well has not drifted
    dead_zone: float  # and it is halved for a difference of this many errors
    urgent_confidence: float  # below it, the kernel is failing
    urgency: float  # the gains then grow by this for each unit of confidence
    size_urgency: float  # times this, for the size
    pose_memory: float  # the kernel's pose follows the box
    colour_memory: float  # of the network's hint of the usual colours
    clear_worth: float  # an answer that is worth more is kept to compare with
    clear_confidence: float  # and so is one about a place in which the cues have more than this


class LearningConfig(Section, frozen=True):
    """When the cues learn."""

    interval: float  # between two times
    eager_confidence: float  # below it, they learn in every frame
    haste: float  # time counts this much more for each unit of confidence that the network adds
    clear_confidence: float  # above it, the target's pose and thumbnail are kept to search with


class SearchConfig(Section, frozen=True):
    """Choosing among places. A worth is the overlap that the box network expects."""

    worth_weight: float  # confidence is the cues' own, plus this for each unit of worth
    par_worth: float  # above this one
    least_peak: float  # with less confidence, the cues' peak says less than the prediction
    hopeless_peak: float  # and with less than this, the network is not asked about a missing target
    doubt_confidence: float  # below it, other places are tried
    doubt_spread: float  # and so they are if the motion is erratic: it may miss by this much
    doubt_miss: float  # or if the best place is this far from the predicted one
    least_erratic: float  # the confidence that another place then needs
    least_elsewhere: float  # and otherwise: the re-detection threshold
    distance_weight: float  # the confidence that a unit of a place's log-odds is worth
    deflection: float  # a target that misses its prediction by this beside a distractor has hit it
    collision_identity: float  # the chance that the nearer of the two is then the target
    least_identity: float  # a place that is less sure not to be a twin's is passed over


class RedetectionConfig(Section, frozen=True):
    """Looking elsewhere than where the target should be."""

    least_arrival: float  # the share of a box that must have turned to the target's colour
    streak_confidence: float  # what such a place counts for, if all of the target has arrived
    enough_confidence: float  # from it up, only such places are tried
    reach: float  # how far a target can jump at once, in its longer side
    reach_speed: float  # that grows by this much a second while it is missing
    hit_reach: float  # a small target can jump this far, as when it is hit
    anywhere_after: float  # and after this long it may be anywhere
    scan_size: float  # the side of the area that is scanned coarsely
    scan_speed: float  # that grows by this much a second
    scan_prior: float  # how far from the last place a scanned place's score is halved
    scan_prior_speed: float  # that grows by (this times the seconds missing) to the power 1.5
    scouting_size: float  # the side of the area that is scanned for twins


class TwinsConfig(Section, frozen=True):
    """Other things that look like the target."""

    scouting_interval: float  # between two looks for a new one
    least_confidence: float  # of the cues in a new one
    hold_confidence: float  # and in one that is still in sight
    forget_after: float  # while the target is tracked, one that is unseen for this long is dropped
    forget_beyond: float  # and so is one that is this far from it
    crossing_time: float  # after so long on top of each other, it is nearly a toss which is which
    mixing_time: float  # the same, from when the twin should have come out again and has not
    patience: float  # they are passed over for this long while the target is missing
    trusted_match: float  # and for ever, if it had matched the first frame so well
    standing_memory: float  # of that match
    doubt_memory: float  # of that doubt


class TrackerConfig(Section, frozen=True):
    state: StateConfig
    score: ScoreConfig
    motion: MotionConfig
    fusion: FusionConfig
    baseline: BaselineConfig
    colour: ColourConfig
    template: TemplateConfig
    scale: ScaleConfig
    refiner: RefinerConfig
    learning: LearningConfig
    search: SearchConfig
    redetection: RedetectionConfig
    twins: TwinsConfig


CONFIG = msgspec.convert(tomllib.loads(SHIPPED.read_text("utf-8")), TrackerConfig)
