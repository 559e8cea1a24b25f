"""Drawn crowds of large people who hide each other, and a detector that misses and invents some."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from benchmarks import detected
from benchmarks.bench import Bench, Method
from benchmarks.detected import MEASURES, PEERS, Detected
from benchmarks.drawn_crowds import Crowd, drawn_crowds
from benchmarks.figures import Table

CROWDS, SEED = 12, 3
METHODS = [Method("segtrack", detected.follow, gated=True), *PEERS]


def score(period: int, method: Callable[..., Any], crowd: Crowd) -> tuple[float, ...]:
    return detected.score(method, Detected.of_crowd(crowd).every(period))


def run(bench: Bench) -> Iterator[Table]:
    crowds = drawn_crowds(bench.data / "bsds" / "val" / "images", CROWDS, SEED)
    for heading, period in (("Drawn crowds", 1), ("With the detector on every fifth frame", 5)):
        table = Table(heading)
        for method, results in bench.compare(METHODS, partial(score, period), crowds, warm_up=True):
            means = np.mean(results, axis=0)
            table.add(method.name, dict(zip(MEASURES, means, strict=True)), gated=method.gated)
        yield table
