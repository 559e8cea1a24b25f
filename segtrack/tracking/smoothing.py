"""Smoothing tracks by a bias-corrected kernel regression on time, from one bounce to the next."""

import itertools
from typing import NamedTuple

import numpy as np
from scipy.interpolate import CubicSpline

from segtrack.density.regression import cross_validate, regress
from segtrack.tracking.impacts import find_impacts
from segtrack.tracking.measurements import Axes, Row, pair

_LEAST_TO_SMOOTH = 5  # sightings
# Kernel widths, in frames. A tracker's errors last a few frames, which cross-validation takes for
# motion. So the kernel is widened from there, for as long as the curve stays near the track.
_WIDTHS = 0.5 * 2 ** np.arange(0, 6.1, 0.5)
_MOST_CHECKED = 1000
_USUAL_WIDTH = 2.01
_USUAL_ERROR = 0.02  # sides: how near, up to the usual width
_LEAST_ERROR, _SHARE_OF_MOTION = 0.2, 0.05  # past it: in pixels, and of the track's own deviation


class _Curve(NamedTuple):
    """Complex numbers, in pixels and seconds."""

    places: np.ndarray
    velocities: np.ndarray
    accelerations: np.ndarray


def smooth_rows(rows: list[Row], axes: Axes) -> None:
    """Replace the positions of an `Odometer`'s rows, and all that follows from them, in place."""
    by_id = itertools.groupby(sorted(rows, key=lambda row: row["id"]), key=lambda row: row["id"])
    for _, group in by_id:
        _smooth_track(list(group), axes)


def _smooth_track(track: list[Row], axes: Axes) -> None:
    seen = [row for row in track if row["state"] == "tracked"]
    times, firsts = np.unique([row["time"] for row in seen], return_index=True)
    if len(times) < _LEAST_TO_SMOOTH:
        return
    # Occluded frames between two sightings are filled in; past the last one, nothing is known.
    filled = [row for row in track if row["x"] is not None and row["time"] <= times[-1]]
    places = np.array([seen[first]["place"] for first in firsts])
    side = float(np.median([row["width"] * row["height"] for row in seen])) ** 0.5
    curve = _fit_between_impacts(times, places, np.array([row["time"] for row in filled]), side)

    for row in track:
        row["path_length"] = None
    length, before = 0.0, complex(curve.places[0])
    for row, place, velocity, acceleration in zip(
        filled, *(a.tolist() for a in curve), strict=True
    ):
        length, before = length + abs(axes.in_units(place - before, place)), place
        x, y = row["to_first"].inverse((place.real, place.imag))
        row |= {
            "x": row["x"] + x - row["center_x"],
            "y": row["y"] + y - row["center_y"],
            "place": place,
        }
        row |= pair("center", complex(x, y)) | pair("position", axes.position(place))
        row |= pair("velocity", velocity := axes.in_units(velocity, place))
        row |= pair("acceleration", axes.in_units(acceleration, place))
        row |= {"speed": abs(velocity), "path_length": length}
    length = 0.0
    for row in track:
        length = row["path_length"] = length if row["path_length"] is None else row["path_length"]


def _fit_between_impacts(
    times: np.ndarray, places: np.ndarray, at: np.ndarray, side: float
) -> _Curve:
    impacts = find_impacts(times, places)
    seen, asked = np.searchsorted(times, impacts), np.searchsorted(at, impacts)
    pieces = zip(np.split(times, seen), np.split(places, seen), np.split(at, asked), strict=True)
    curves = [_fit(*piece, side) for piece in pieces]
    return _Curve(*map(np.concatenate, zip(*curves, strict=True)))


def _fit(times: np.ndarray, places: np.ndarray, at: np.ndarray, side: float) -> _Curve:
    moments = np.unique(at)
    x, y = (
        regress(times, values, moments, bandwidth=_choose_width(times, values, side)).corrected
        for values in (places.real, places.imag)
    )
    # The regression's own slopes have more bias than those of the corrected curve.
    curve = CubicSpline(moments, x + 1j * y)
    return _Curve(curve(at), curve(at, 1), curve(at, 2))


def _choose_width(times: np.ndarray, values: np.ndarray, side: float) -> float:
    interval = float(np.median(np.diff(times)))
    width = cross_validate(
        times[:, None], values, corrected=True, least=_WIDTHS[0] * interval
    ).item()
    some = slice(None, None, -(-len(times) // _MOST_CHECKED))
    for frames in _WIDTHS[(width < _WIDTHS * interval) & (len(times) > _WIDTHS)]:
        fit = regress(times, values, times[some], bandwidth=frames * interval)
        allowed = min(_LEAST_ERROR, _SHARE_OF_MOTION * values.std())
        allowed = max(allowed, _USUAL_ERROR * side * (frames < _USUAL_WIDTH))
        if np.sqrt(np.mean((fit.corrected - values[some]) ** 2)) > allowed:
            break
        width = frames * interval
    return width
