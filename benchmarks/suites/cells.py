"""Nuclei followed through two sequences of the Cell Tracking Challenge, and flies in an arena."""

import csv
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

import segtrack
from benchmarks.bench import Bench, Method
from benchmarks.data import find, read_image
from benchmarks.examples import run_example
from benchmarks.figures import Measure, Table, percent, whole
from benchmarks.processes import scratch_folder
from benchmarks.scoring.lineage import count_unbroken, score_lineage
from segtrack import stages

SEQUENCES = ("gowt1", "sim")
UNBROKEN = Measure("Nuclei with one id throughout", whole, better="higher", tolerance=1)
LASTING = Measure("Nuclei in every frame", whole)
TRA = Measure("TRA", better="higher", tolerance=0.01)
DIVISIONS = Measure("Divisions found", percent, better="higher", tolerance=0.04)
TRUE_DIVISIONS = Measure("Of those claimed, true", percent, better="higher", tolerance=0.08)
IDS, WHOLE_FRAMES = (
    Measure("Ids", whole, better="lower"),
    Measure("Frames with all three", percent, better="higher", tolerance=0.02),
)
WRITERS = ({"kind": "write_ctc", "path": "ctc"}, {"kind": "write_tracks", "path": "tracks.csv"})


def example_pipeline(frames: Path, folder: Path) -> None:
    run_example("cells.toml", frames, folder, *WRITERS)


METHODS = [Method("`cells.toml`", example_pipeline, gated=True)]


def read_boxes(tracks: Path) -> np.ndarray:
    """Rows of frame, id, x, y, width and height."""
    rows = csv.DictReader(tracks.read_text("utf-8").splitlines())
    columns = ("frame", "id", "x", "y", "width", "height")
    return np.array([[row[column] for column in columns] for row in rows if row["x"]], float)


def score(method: Callable[[Path, Path], None], sequence: Path) -> tuple[str, dict[Measure, float]]:
    markers = [read_image(path) for path in find(sequence, "markers/*")]
    with scratch_folder() as folder:
        method(sequence / "frames", folder)
        if (lineage := sequence / "man_track.txt").exists():
            values = score_lineage(folder / "ctc", markers, lineage)
            return sequence.name, dict(zip((TRA, DIVISIONS, TRUE_DIVISIONS), values, strict=True))
        unbroken, lasting = count_unbroken(read_boxes(folder / "tracks.csv"), markers)
    return sequence.name, {UNBROKEN: unbroken, LASTING: lasting}


def flies(data: Path) -> Table:
    (video,), table = find(data / "videos", "three_flies.mp4"), Table("Three flies")
    frames = segtrack.run(video, stages.Detect(motion=True), stages.Track())
    ids = [{target.id for target in frame.targets} for frame in frames]
    values = {IDS: len(set().union(*ids)), WHOLE_FRAMES: np.mean([len(one) == 3 for one in ids])}
    table.add("`--detect motion`", values, gated=True)
    return table


def run(bench: Bench) -> Iterator[Table]:
    table = Table("Cell Tracking Challenge")
    sequences = [bench.data / "cells" / name for name in SEQUENCES]
    for method, results in bench.compare(METHODS, score, sequences):
        for name, values in results:
            table.add(f"{name}, {method.name}", values, gated=method.gated)
    yield table
    yield flies(bench.data)
