"""Climbing the surface that a tracker's cues add up to."""

import math

import numpy as np

from segtrack.core.jit import compiled
from segtrack.core.profiles import GAUSSIAN, weight

_BANDWIDTH = 1.5  # in cells
_REACH = 3
_SHOULDER = 0.5  # only what rises past this share of the peak pulls


@compiled
def climb_surface(surface: np.ndarray, prior: np.ndarray) -> tuple[int, int, float, float]:
    """Start at the cell that is highest under the prior, and go on by mean shift between cells.

    Cell (0, 0) stands for no movement, and the surface wraps around. Returns the starting row and
    column, and how far across and down from that cell the climb ended.
    """
    rows, columns = surface.shape
    level = 0.0
    for value in surface.reshape(-1):
        level += value / surface.size
    best, row, column = 0.0, 0, 0
    for y in range(rows):
        for x in range(columns):
            if (surface[y, x] - level) * prior[y, x] > best:
                best, row, column = (surface[y, x] - level) * prior[y, x], y, x
    shoulder = level + _SHOULDER * (surface[row, column] - level)
    across = down = 0.0
    for _ in range(10):
        total = pull_x = pull_y = 0.0
        for dy in range(-_REACH, _REACH + 1):
            for dx in range(-_REACH, _REACH + 1):
                height = surface[(row + dy) % rows, (column + dx) % columns] - shoulder
                if height > 0:
                    u = ((dx - across) ** 2 + (dy - down) ** 2) / _BANDWIDTH**2
                    share = height * weight(GAUSSIAN, u)
                    total, pull_x, pull_y = total + share, pull_x + share * dx, pull_y + share * dy
        if total <= 0:
            break
        step = math.hypot(pull_x / total - across, pull_y / total - down)
        across, down = pull_x / total, pull_y / total
        if step < 0.005:
            break
    return row, column, across, down
