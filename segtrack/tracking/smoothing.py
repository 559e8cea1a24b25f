"""Smoothing tracks by a bias-corrected kernel regression on time, from one bounce to the next."""

import itertools
from typing import NamedTuple

import numpy as np

from segtrack.density.regression import cross_validate, regress
from segtrack.tracking.impacts import find_impacts
from segtrack.tracking.measurements import Axes, Row, pair

_LEAST_TO_SMOOTH = 5  # sightings
_LEAST_FRAMES = 2  # a tracker's errors last a few frames, which cross-validation takes for motion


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
    curve = _fit_between_impacts(times, places, np.array([row["time"] for row in filled]))

    for row in track:
        row["path_length"] = None
    length, before = 0.0, complex(curve.places[0])
    for row, place, velocity, acceleration in zip(
        filled, *(a.tolist() for a in curve), strict=True
    ):
        length, before = length + abs(axes.in_units(place - before, place)), place
        x, y = row["to_first"].inverse((place.real, place.imag))
        row |= {"x": x - row["width"] / 2, "y": y - row["height"] / 2, "place": place}
        row |= pair("center", complex(x, y)) | pair("position", axes.position(place))
        row |= pair("velocity", velocity := axes.in_units(velocity, place))
        row |= pair("acceleration", axes.in_units(acceleration, place))
        row |= {"speed": abs(velocity), "path_length": length}
    length = 0.0
    for row in track:
        length = row["path_length"] = length if row["path_length"] is None else row["path_length"]


def _fit_between_impacts(times: np.ndarray, places: np.ndarray, at: np.ndarray) -> _Curve:
    impacts = find_impacts(times, places)
    seen, asked = np.searchsorted(times, impacts), np.searchsorted(at, impacts)
    pieces = zip(np.split(times, seen), np.split(places, seen), np.split(at, asked), strict=True)
    return _Curve(*map(np.concatenate, zip(*itertools.starmap(_fit, pieces), strict=True)))


def _fit(times: np.ndarray, places: np.ndarray, at: np.ndarray) -> _Curve:
    least, parts = _LEAST_FRAMES * float(np.median(np.diff(times))), []
    for values in (places.real, places.imag):
        width = cross_validate(times[:, None], values, corrected=True, least=least)
        parts.append(regress(times, values, at, bandwidth=width))
    x, y = parts
    velocities = x.gradient[:, 0] + 1j * y.gradient[:, 0]
    moments, firsts, repeats = np.unique(at, return_index=True, return_inverse=True)
    accelerations = np.gradient(velocities[firsts], moments)[repeats]
    return _Curve(x.corrected + 1j * y.corrected, velocities, accelerations)
