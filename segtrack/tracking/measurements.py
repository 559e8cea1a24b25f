"""Targets as rows of a table, with velocity and path length, raw or smoothed."""

import itertools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from segtrack.shapes import Point
from segtrack.tracking.target import Target

Row = dict[str, Any]
PixelSize = Callable[[float, float], tuple[float, float]]  # the width and height of that at (x, y)
COLUMNS = (
    *("frame", "time", "id", "x", "y", "width", "height", "center_x", "center_y", "score", "state"),
    *("name", "velocity_x", "velocity_y", "speed", "path_length"),
)
_DECIMALS = {
    "time": 6,
    "score": 3,
    "x": 2,
    "y": 2,
    "width": 2,
    "height": 2,
    "center_x": 3,
    "center_y": 3,
}
_LEAST_TO_SMOOTH = 5
_LEAST_FRAMES = 2


class Odometer:
    """Measures each target from its last tracked position."""

    def __init__(self, size: PixelSize) -> None:
        self._size = size
        self._last: dict[int, tuple[float, Point, float]] = {}

    def measure(self, index: int, time: float, target: Target) -> Row:
        row: Row = dict.fromkeys(COLUMNS)
        row |= {"frame": index, "time": time, "id": target.id, "name": target.name}
        row |= {"score": target.score, "state": target.state}
        wide, tall = self._size(*(target.center or (0, 0)))
        row["area"] = None if target.area is None else target.area * wide * tall
        if target.box and target.center:
            row |= dict(zip(COLUMNS[3:9], (*target.box, *target.center), strict=True))
        then, place, length = self._last.get(target.id, (time, target.center, 0.0))
        # A prediction is not a measurement: it has no velocity, and adds no length.
        if target.state == "tracked" and target.center and place:
            dx, dy = (target.center[0] - place[0]) * wide, (target.center[1] - place[1]) * tall
            length += math.hypot(dx, dy)
            self._last[target.id] = (time, target.center, length)
            if time > then:
                row |= _velocity(dx / (time - then), dy / (time - then))
        return row | {"path_length": length}


def _velocity(x: float, y: float) -> Row:
    return {"velocity_x": x, "velocity_y": y, "speed": math.hypot(x, y)}


def smooth_rows(rows: list[Row], size: PixelSize) -> None:
    """Replace positions and velocities, in place, by a bias-corrected kernel regression on time."""
    from segtrack.density.regression import cross_validate, regress

    by_id = itertools.groupby(sorted(rows, key=lambda row: row["id"]), key=lambda row: row["id"])
    for _, group in by_id:
        track = list(group)
        seen = [row for row in track if row["state"] == "tracked"]
        if len(seen) < _LEAST_TO_SMOOTH:
            continue
        # Occluded frames between two sightings are filled in; past the last one, nothing is known.
        filled = [row for row in track if row["x"] is not None and row["time"] <= seen[-1]["time"]]
        times, at = np.array([[row["time"]] for row in seen]), [row["time"] for row in filled]
        # A tracker's errors last a few frames, which cross-validation would take for motion.
        least = _LEAST_FRAMES * float(np.median(np.diff(times[:, 0])))
        fits = []
        for axis in ("center_x", "center_y"):
            places = np.array([row[axis] for row in seen])
            width = cross_validate(times, places, corrected=True, least=least)
            fits.append(regress(times, places, at, bandwidth=width))
        centres = np.column_stack([fit.corrected for fit in fits])
        sizes = np.array([size(x, y) for x, y in centres.tolist()])
        velocities = np.column_stack([fit.gradient[:, 0] for fit in fits]) * sizes
        moves = np.diff(centres, axis=0, prepend=centres[:1]) * sizes
        lengths = np.linalg.norm(moves, axis=1).cumsum()
        for row in track:
            row["path_length"] = None
        for row, (x, y), velocity, length in zip(
            filled, centres.tolist(), velocities.tolist(), lengths.tolist(), strict=True
        ):
            row |= {
                "center_x": x,
                "center_y": y,
                "x": x - row["width"] / 2,
                "y": y - row["height"] / 2,
            }
            row |= _velocity(*velocity) | {"path_length": length}
        for before, row in itertools.pairwise(track):
            row["path_length"] = (
                before["path_length"] if row["path_length"] is None else row["path_length"]
            )


def rounded(row: Row) -> Row:
    """Drop digits that mean nothing. Real units can be tiny, so those keep significant digits."""
    return {
        name: value
        if not isinstance(value, float)
        else round(value, _DECIMALS[name]) + 0.0
        if name in _DECIMALS
        else float(f"{value:.6g}")
        for name, value in row.items()
    }
