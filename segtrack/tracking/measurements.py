"""Targets as rows of a table, with position, velocity, acceleration and path length.

A *place* is a point of the background, in the first frame's pixels. Places, velocities and
accelerations are complex numbers, x + iy.
"""

from collections import OrderedDict
from collections.abc import Callable
from typing import Any, NamedTuple

from segtrack import defaults
from segtrack.shapes import Point
from segtrack.tracking.similarity import STILL, Similarity
from segtrack.tracking.target import Target

Row = dict[str, Any]
PixelSize = Callable[[float, float], tuple[float, float]]  # the width and height of that at (x, y)
_BOX = "x", "y", "width", "height"
# New columns go last, so that programs which count them keep working.
COLUMNS = (
    *("frame", "time", "id", *_BOX, "center_x", "center_y", "score", "state", "name"),
    *("velocity_x", "velocity_y", "speed", "path_length", "area", "unit", "time_unit"),
    *("position_x", "position_y", "acceleration_x", "acceleration_y", "against"),
    *("class", "parent"),
)
_MOST_REMEMBERED = 2 * defaults.MAX_TARGETS  # so that an endless stream takes no more memory
_DECIMALS = {"time": 6, "score": 3, "center_x": 3, "center_y": 3} | dict.fromkeys(_BOX, 2)


def columns_of(bands: int) -> tuple[str, ...]:
    """With the means of so many bands, named as in a table of regions."""
    return (*COLUMNS, *(f"mean_{band}" for band in range(bands)))


class Viewpoint(NamedTuple):
    """How the camera stands in a frame."""

    to_first: Similarity = STILL  # from this frame's pixels to places
    is_held: bool = False  # whether its latest step was measured, or else taken to be none


class Axes(NamedTuple):
    """The user's coordinates. With an `origin`, which is a place, y points up."""

    size: PixelSize
    origin: Point | None = None

    def in_units(self, vector: complex, place: complex) -> complex:
        """A vector of pixels that lies at a place."""
        wide, tall = self.size(place.real, place.imag)
        return complex(vector.real * wide, vector.imag * (-tall if self.origin else tall))

    def position(self, place: complex) -> complex:
        origin = complex(*self.origin or (0, 0))
        return self.in_units(place - origin, (place + origin) / 2)


class _Sighting(NamedTuple):
    time: float
    place: complex
    length: float = 0.0  # of the path so far
    velocity: complex | None = None  # the mean since the sighting before
    since: float = 0.0  # the time of that one


class Odometer:
    """Measures each target from its last tracked position.

    Besides `COLUMNS`, a row has the target's "place", and the frame's "to_first".
    """

    def __init__(self, axes: Axes) -> None:
        self._axes = axes
        self._last = OrderedDict[int, _Sighting]()  # the longest unseen first

    def measure(self, index: int, time: float, target: Target, viewpoint: Viewpoint) -> Row:
        row: Row = dict.fromkeys((*COLUMNS, "place"))
        row |= {"frame": index, "time": time, "id": target.id, "name": target.name}
        row |= {"score": target.score, "state": target.state, "to_first": viewpoint.to_first}
        row |= {"class": target.category, "parent": target.parent}
        row |= {f"mean_{band}": mean for band, mean in enumerate(target.means) if mean == mean}
        row["against"] = "background" if viewpoint.is_held else "picture"
        if target.box and target.center:
            place = row["place"] = complex(*viewpoint.to_first(target.center))
            row |= dict(zip(_BOX, target.box, strict=True)) | pair(
                "center", complex(*target.center)
            )
            row |= pair("position", self._axes.position(place))
            if target.area is not None:
                wide, tall = self._axes.size(place.real, place.imag)
                row["area"] = target.area * wide * tall * abs(viewpoint.to_first.factor) ** 2
            # A prediction is not a measurement: it has no velocity, and adds no length.
            if target.state == "tracked":
                row |= self._advance(target.id, time, place)
        last = self._last.get(target.id)
        return row | {"path_length": last.length if last else 0.0}

    def _advance(self, number: int, time: float, place: complex) -> Row:
        last = self._last.pop(number, _Sighting(time, place))
        if len(self._last) >= _MOST_REMEMBERED:
            self._last.popitem(last=False)
        step = self._axes.in_units(place - last.place, place)
        velocity = step / (time - last.time) if time > last.time else None
        self._last[number] = _Sighting(time, place, last.length + abs(step), velocity, last.time)
        if velocity is None:
            return {}
        row = pair("velocity", velocity) | {"speed": abs(velocity)}
        if last.velocity is not None:  # each velocity is that of the middle of its interval
            row |= pair("acceleration", 2 * (velocity - last.velocity) / (time - last.since))
        return row


def pair(name: str, vector: complex) -> Row:
    return {f"{name}_x": vector.real, f"{name}_y": vector.imag}


def rounded(row: Row) -> Row:
    """Drop digits that mean nothing. Real units can be tiny, so those keep significant digits."""

    def shortened(name: str, value: float) -> float:
        return (round(value, _DECIMALS[name]) if name in _DECIMALS else float(f"{value:.6g}")) + 0.0

    return {
        n: shortened(n, value) if isinstance(value, float) else value for n, value in row.items()
    }
