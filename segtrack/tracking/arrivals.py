"""Finding a small, fast thing by what it does to the picture, however blurred it is.

The shutter mixes such a thing with what lies behind it, which the frame before shows bare. So its
streak is where the picture has turned toward its colour. That model is from Rozumnyi, Kotera,
Šroubek, Novotný and Matas, "The world of fast moving objects" (2017).
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

from segtrack.core.look_maps import colour_distances
from segtrack.shapes import Point, clipped
from segtrack.tracking.footage import Footage
from segtrack.tracking.pose import CellGrid, Pose
from segtrack.tracking.sampling import Sampler

_SAMPLES_PER_SIDE = 4
_MOST_REACH = 16  # sides
_NOISE = 20  # grey levels: against a background this near to its colour, a streak counts half
_SURROUND = 0.7  # the weight of the same turn around a place, as when the light changes
_FULL, _SLACK = 0.45, 2.5  # the share of its box that a ball usually makes; and how many times that
_RUNNER_UP = 0.6  # a second place must score this share of the first's


class Arrival(NamedTuple):
    place: Point
    fullness: float  # 1 if about as much has arrived as the target has


def find_arrivals(
    sampler: Sampler, footage: Footage, last: Pose, colour: np.ndarray, reach: float, least: float
) -> list[Arrival]:
    """The best two within `reach` pixels, that fill at least this share of the target's box."""
    step = max(last.side / _SAMPLES_PER_SIDE, 1.0)
    reach = min(reach + last.side, _MOST_REACH * last.side)
    area = clipped((last.x - reach, last.y - reach, 2 * reach, 2 * reach), footage.frame.shape)
    grid = CellGrid(math.ceil(area[2] / step), math.ceil(area[3] / step), 1, 1)
    middle = Pose.from_box(area)._replace(width=step, height=step)
    new, old = (
        colour_distances(sampler.patch(frame, pose, grid, cell=1), colour)
        for frame, pose in (
            (footage.frame, middle),
            (footage.before, middle.carried(footage.step.inverse)),
        )
    )
    old = (old + cv2.erode(old, None)) / 2  # so that an edge which slips a little is no arrival
    shares = ((old - new) / (old + _NOISE)).clip(0)
    sides = np.array([max(round(side / step), 1) for side in last.box[2:]])
    scores = cv2.blur(shares, sides | 1) - _SURROUND * cv2.blur(shares, 3 * sides | 1)

    places = []
    for _ in range(2):
        _, best, _, peak = cv2.minMaxLoc(scores)
        if best < least:
            break
        # A streak's score is level along it, so its place is the middle of all that is high.
        flags = 8 | cv2.FLOODFILL_FIXED_RANGE
        x, y, width, height = cv2.floodFill(scores, None, peak, -1, best / 2, best, flags)[3]
        across, down = x + (width - grid.columns) / 2, y + (height - grid.rows) / 2
        # However long a streak is, its shares add up to the area of what made it.
        streak = shares[max(y - 1, 0) : y + height + 1, max(x - 1, 0) : x + width + 1]
        amount = float(streak.sum()) * step**2 / (_FULL * last.side**2)
        places.append(
            Arrival(grid.to_frame(middle, across, down), min(amount, _SLACK / max(amount, _SLACK)))
        )
        least = max(least, _RUNNER_UP * best)
    return places
