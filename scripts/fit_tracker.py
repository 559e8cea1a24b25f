"""Set the tracker's constants, and write them to `segtrack/tracking/config.toml`.

    uv run python scripts/fit_tracker.py DATA

DATA holds `tracking`, `masks` and `bsds/train`, as docs/performance.md lays them out. Every second
clip is fitted on, and the others only report. It takes about twenty minutes on two cores.

It starts from the shipped values, and moves them as `factorial.py` describes. The new runs that
check a move start from boxes that are slightly off. Run it again to move further.
"""

import sys
from pathlib import Path

import msgspec
import numpy as np
from factorial import constants, improve, rounded, save, standard_error
from scipy.optimize import least_squares
from tracker_trials import Run, Trials, all_clips, run_trials, tabulate

from benchmarks.data import Clip
from benchmarks.suites import tracking
from segtrack.tracking.config import CONFIG, SHIPPED, ScoreConfig, TrackerConfig
from segtrack.tracking.state import expected_overlap

HONESTY_WEIGHT = 0.25  # against the AUC's 1, since a wrong state misleads even with the same box
NUDGES = tracking.NUDGES[1:]  # without the run that is not nudged, which finds the effects
# These are not judged by the overlap with one target, so they keep their values.
KEPT = {
    "state.lost_after": "the manual promises it",
    "fusion.window_cells": "it buys accuracy with time",
    "fusion.small_window_cells": "it buys accuracy with time",
    "fusion.small_side": "it buys accuracy with time",
    "scale.busy_share": "it buys accuracy with time",
    "search.hopeless_peak": "it buys accuracy with time",
    "refiner.rigid_match": "it keeps jitter out of measured speeds",
    "search.deflection": "it needs twins that collide",
    "search.collision_identity": "it needs twins that collide",
    "search.doubt_confidence": "it buys accuracy with time",
    "redetection.enough_confidence": "it buys accuracy with time",
    "refiner.interval": "it buys accuracy with time",
    "refiner.oddness_haste": "it buys accuracy with time",
    "refiner.change_haste": "it buys accuracy with time",
    "learning.interval": "it buys accuracy with time",
    "learning.eager_confidence": "it buys accuracy with time",
    "twins.scouting_interval": "it buys accuracy with time",
    "refiner.dead_zone": "it keeps jitter out of measured speeds",
    "state.sure_score": "the manual promises it",
    "state.sure_identity": "the manual promises it",
    "motion.crowded_trust": "it needs several targets",
    "motion.crowded_position_gain": "it needs several targets",
    "colour.distractor_similarity": "it needs several targets",
    "baseline.least": "it needs a clip of pure noise",
}


def step_of(name: str) -> float:
    """The factor by which a constant is tried up and down."""
    if name.endswith("memory"):
        return 2.0
    return (
        1.12
        if name.endswith(
            ("confidence", "context", "window_margin", "worth", "score", "elsewhere", "erratic")
        )
        else 1.35
    )


def merit(trials: Trials) -> np.ndarray:
    """(clips, configurations)"""
    return tabulate(trials, "auc") + HONESTY_WEIGHT * tabulate(trials, "honesty")


def fit_behaviour(clips: list[Clip], config: TrackerConfig) -> TrackerConfig:
    names = [
        name for name in constants(config) if name not in KEPT and not name.startswith("score.")
    ]
    return improve(
        config,
        {name: step_of(name) for name in names},
        lambda configs: merit(run_trials(clips, configs)),
        lambda configs: merit(run_trials(clips, configs, NUDGES)),
    )


def score_errors(runs: list[Run], config: ScoreConfig) -> np.ndarray:
    """Each frame's score less its true overlap. A lost frame's score is 0."""
    errors = []
    for run in runs:
        scores = np.array([expected_overlap(evidence, config) for evidence in run.evidence])
        errors.append(scores * run.identity * ~run.is_lost - run.overlap)
    return np.concatenate(errors)


def fit_score(clips: list[Clip], config: TrackerConfig) -> TrackerConfig:
    runs = [run for (own,) in run_trials(clips, [config]) for run in own]
    fitted = least_squares(
        lambda values: score_errors(runs, ScoreConfig(*values)),
        msgspec.structs.astuple(config.score),
    )
    return msgspec.structs.replace(config, score=ScoreConfig(*map(rounded, fitted.x)))


def report(title: str, clips: list[Clip], configs: list[TrackerConfig]) -> None:
    trials = run_trials(clips, configs, NUDGES)
    print(f"{title}, {len(clips)} clips, before and after:")
    for measure in ("auc", "honesty"):
        table = tabulate(trials, measure)
        error = standard_error(np.diff(table))[0]
        print(f"  {measure}: {table[:, 0].mean():.3f}, {table[:, 1].mean():.3f} ± {error:.3f}")
    errors = [
        score_errors([run for clip in trials for run in clip[number]], config.score)
        for number, config in enumerate(configs)
    ]
    print(
        "  RMS error of the score: {:.3f}, {:.3f}".format(*(np.mean(e**2) ** 0.5 for e in errors))
    )


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    clips = all_clips(Path(sys.argv[1]))
    fitting = [clip for clip in clips if not clip.is_held_out]
    held_out = [clip for clip in clips if clip.is_held_out]
    fitted = fit_score(fitting, fit_behaviour(fitting, CONFIG))
    save(fitted, SHIPPED, Path(__file__).name)
    report("fitted on", fitting, [CONFIG, fitted])
    report("held out", held_out, [CONFIG, fitted])
