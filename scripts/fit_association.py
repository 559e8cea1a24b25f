"""Set the constants of tracking detections, in `segtrack/tracking/association/config.toml`.

    uv run --group benchmarks python scripts/fit_association.py DATA

DATA holds `bsds/train` and `walkers`, as docs/performance.md lays them out. It fits on drawn crowds
alone, and the real walkers only report. It takes about ten minutes on two cores.

It starts from the shipped values, and moves them as `factorial.py` describes. Run it again to move
further.
"""

import os
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from factorial import constants, improve, save

from benchmarks import detected
from benchmarks.detected import Detected
from benchmarks.drawn_crowds import Crowd, drawn_crowds
from benchmarks.processes import worker_pool
from benchmarks.suites.walkers import read_walkers
from segtrack.tracking.association import config as shipped
from segtrack.tracking.association.config import CONFIG, SHIPPED, AssociationConfig

CROWDS, STEP = 10, 1.5
# Drawn crowds cannot judge these, so they keep their values.
KEPT = {
    "masks.": "it needs cells",
    "life.swallowed_cost": "it needs cells",
    "life.grouped_cost": "it needs a detector of motion",
    "life.usual_score": "it needs a detector with no scores",
    "life.par_score": "the manual promises it",
    "life.to_start": "the manual promises it",
    "life.seen_cost": "the manual promises it",
    "life.most_spread": "a drawn person is a label even while hidden, which rewards long guesses",
    "life.most": "the manual promises it",
    "filter.least_share": "it needs things that go several widths in a frame",
    "filter.first_jitter": "it keeps exact boxes exact",
    "matching.births": "it needs things that go several widths in a frame",
    "matching.leaps": "it needs things that dart",
    "matching.other_class": "it needs classes",
}


def hotas(configs: Sequence[AssociationConfig], read: Callable[[], Detected]) -> list[float]:
    clip, results = read(), []
    for config in configs:
        shipped.CONFIG = config  # which each new MultiTracker reads
        results.append(detected.score(detected.follow, clip)[0])
    return results


def merits(
    clips: Sequence[Callable[[], Detected]], configs: Sequence[AssociationConfig]
) -> np.ndarray:
    with worker_pool(os.cpu_count() or 1) as pool:
        return np.array(list(pool.map(partial(hotas, configs), clips)))


def drawn(crowd: Crowd, period: int) -> Detected:
    return Detected.of_crowd(crowd).every(period)


def crowds(data: Path, seed: int) -> list[Callable[[], Detected]]:
    """In the first two, the detector runs on every fifth frame."""
    some = drawn_crowds(data / "bsds" / "train" / "images", CROWDS, seed)
    return [partial(drawn, crowd, 5 if at < 2 else 1) for at, crowd in enumerate(some)]


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    data = Path(sys.argv[1])
    steps = {name: STEP for name in constants(CONFIG) if not name.startswith(tuple(KEPT))}
    fitted = improve(CONFIG, steps, *(partial(merits, crowds(data, seed)) for seed in (1, 2)))
    save(fitted, SHIPPED, Path(__file__).name)
    walkers = merits([partial(read_walkers, data / "walkers")], [CONFIG, fitted])
    print("HOTA on the walkers, before and after:", walkers[0].round(3))
