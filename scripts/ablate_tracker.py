"""Turn each of the tracker's rules off in turn, and print what that costs.

    uv run python scripts/ablate_tracker.py DATA

DATA is as for `fit_tracker.py`. It takes about ten minutes on two cores. A rule earns its place by
a loss, on the public clips or on the drawn ones, or by a test that needs it.
"""

import sys
from pathlib import Path

import numpy as np
from drawn_clips import DrawnClip
from factorial import Changes, changed, standard_error
from tracker_trials import all_clips, run_trials, tabulate

from benchmarks.drawn_balls import BallClip
from segtrack.tracking.config import CONFIG

NEVER = 1e9
# Each rule, and the constants that turn it off.
RULES: dict[str, Changes] = {
    "(nothing: rounding alone)": {"template.penalty": 1.001 * CONFIG.template.penalty},
    "a higher bar to regain a target": {"state.regain_confidence": CONFIG.state.hold_confidence},
    "the template's warm-up": {"template.warm_up": 0.0},
    "the box network's corrections": {"refiner.gain": 0.0, "refiner.urgency": 0.0},
    "the box network's second opinion": {"search.worth_weight": 0.0},
    "catching up with the network": {"learning.haste": 0.0},
    "the velocity": {"motion.quick_gain": 0.0, "motion.slow_gain": 0.0},
    "the acceleration": {"motion.acceleration_gain": 0.0},
    "searching by the motion's spread": {"search.doubt_spread": NEVER},
    "arrivals": {"redetection.least_arrival": NEVER},
    "the prior on a place": {"search.distance_weight": 0.0},
    "twins": {"twins.least_confidence": NEVER, "twins.hold_confidence": NEVER},
    "doubting a poor track's twins": {"twins.trusted_match": 0.0},
    "slowing down while missing": {"motion.coasting_memory": NEVER},
    "the prior on the shift": {"fusion.prior_width": NEVER},
    "fading baselines": {"baseline.fading_for": 0.0},
    "no veto by one cue": {"baseline.least_match": 1e-3},
    "learning the colours": {"colour.memory": NEVER},
    "returning to the first colours": {"colour.anchor_memory": NEVER},
    "scanning by colour": {"colour.scan_baseline": NEVER},
    "learning the template": {"template.memory": NEVER, "template.warm_up": 0.0},
    "a lower first baseline": {"template.first_baseline": 1.0},
    "regularising by the variance": {"template.regularisation": 0.0},
    "colour in the template": {"template.chroma_gain": 0.0},
    "the size": {"scale.size_gain": 0.0, "scale.zoom_gain": 0.0},
    "the aspect": {"scale.aspect_gain": 0.0},
    "the angle": {"scale.angle_gain": 0.0},
    "catching up with a zoom": {"scale.zoom_gain": CONFIG.scale.size_gain},
    "less change at a poor match": {"scale.full_match": 1e-6},
    "returning to the first shape": {"scale.return_memory": NEVER},
    "returning to the first tight template": {"scale.anchor_memory": NEVER},
    "re-detection": {"redetection.enough_confidence": 0.0},
    "searching with the last clear pose": {"learning.clear_confidence": 0.0},
    "a limit on the first jumps": {"redetection.anywhere_after": 0.0},
    "the prior on a scan": {"redetection.scan_prior": NEVER},
}
# These guard against drift and cover for one another, so that none shows a loss by itself.
_GUARDS = (
    "the prior on the shift",
    "less change at a poor match",
    "returning to the first shape",
    "returning to the first colours",
    "returning to the first tight template",
    "searching with the last clear pose",
    "the prior on a scan",
)
RULES["all the guards against drift"] = {
    name: value for rule in _GUARDS for name, value in RULES[rule].items()
}


def spelled(changes: np.ndarray) -> str:
    return f"{changes.mean():+.3f} ± {standard_error(changes):.3f}"


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    clips = all_clips(Path(sys.argv[1]))
    trials = run_trials(clips, [CONFIG, *(changed(CONFIG, off) for off in RULES.values())])
    is_drawn = np.array([isinstance(clip, DrawnClip | BallClip) for clip in clips])
    columns = {
        f"{measure}, {kind}": tabulate(trials, measure)[chosen]
        for measure in ("auc", "honesty")
        for kind, chosen in (("public", ~is_drawn), ("drawn", is_drawn))
    }
    print(f"{'Without':40}", *(f"{name:>16}" for name in columns))
    for number, rule in enumerate(RULES, 1):
        changes = (table[:, number] - table[:, 0] for table in columns.values())
        print(f"{rule:40}", *(f"{spelled(change):>16}" for change in changes))
