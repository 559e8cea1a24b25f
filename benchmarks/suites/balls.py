"""Small, fast balls in drawn clips, and the physics that their tracks files give."""

from collections.abc import Callable, Iterator

import numpy as np

import segtrack
from benchmarks.bench import Bench
from benchmarks.data import Clip, ball_clips
from benchmarks.drawn_balls import drawn_balls
from benchmarks.errors import CannotMeasure
from benchmarks.figures import Measure, Table, percent
from benchmarks.processes import scratch_folder
from benchmarks.scoring.boxes import on_target
from benchmarks.suites.tracking import CSRT, DEFAULT, Result, track_clip
from segtrack import stages

PIXELS_A_METRE = 200
DRAWN = 60
ON_BALL_TOLERANCE = 0.04  # one frame of the shortest clip
MEASURED, TRUE = Measure("Measured", "{:.2f}".format), Measure("True", "{:.2f}".format)
ERROR = Measure("Error", percent, better="lower", tolerance=0.02)


def tracked_rows(clip: Clip) -> np.ndarray:
    """The rows of the tracks file, in metres, that have a velocity: the tracked ones."""
    with scratch_folder() as folder:
        path = folder / "tracks.csv"
        track = stages.Track(box=clip.boxes[0].tolist())
        for _ in segtrack.run(
            clip.path, track, stages.WriteTracks(str(path), scale=PIXELS_A_METRE)
        ):
            pass
        columns = ("time", "velocity_y", "speed", "path_length")
        rows = np.genfromtxt(path, delimiter=",", names=True, usecols=columns, encoding="utf-8-sig")
    return rows[np.isfinite(rows["speed"])]


def acceleration(rows: np.ndarray) -> float:
    return abs(np.polyfit(rows["time"], rows["velocity_y"], 1)[0])


def path_length(rows: np.ndarray) -> float:
    return rows["path_length"][-1]


def speed(rows: np.ndarray) -> float:
    return rows["speed"].mean()


# For each clip: what is measured, how, and the value that the clip was drawn with.
QUANTITIES: dict[str, tuple[str, Callable[[np.ndarray], float], float]] = {
    "throw": ("acceleration, m/s²", acceleration, 9.81),
    "drop": ("path length, m", path_length, 7.77),
    "pan": ("speed over the ground, m/s", speed, 2.0),
}


def physics(clips: dict[str, Clip]) -> Table:
    table = Table("From the tracks file")
    for name, (quantity, measure, true) in QUANTITIES.items():
        if name not in clips:
            raise CannotMeasure(f"there is no balls/{name}.mp4")
        rows = tracked_rows(clips[name])
        value = measure(rows) if len(rows) > 1 else 0.0  # a ball lost at once is wholly wrong
        values = {MEASURED: value, TRUE: true, ERROR: abs(value - true) / true}
        table.add(f"{name}: {quantity}", values, gated=True)
    return table


def share_on_ball(results: list[Result]) -> float:
    return float(np.mean([on_target(t.boxes, clip.boxes) for clip, ts, _ in results for t in ts]))


def run(bench: Bench) -> Iterator[Table]:
    table, clips = Table("Frames on the ball"), ball_clips(bench.data)
    drawn = drawn_balls(bench.data / "bsds" / "val" / "images", DRAWN, seed=1)
    for method, results in bench.compare([DEFAULT, CSRT], track_clip, [*clips, *drawn]):
        groups = {result.clip.name: [result] for result in results[: len(clips)]}
        groups[f"{DRAWN} over photos"] = results[len(clips) :]
        values = {
            Measure(name, percent, "higher", ON_BALL_TOLERANCE): share_on_ball(own)
            for name, own in groups.items()
        }
        table.add(method.name, values, gated=method.gated)
    yield table
    yield physics({clip.name: clip for clip in clips})
