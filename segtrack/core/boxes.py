"""Every pair from two arrays of boxes, which are (boxes, 4) float64: x, y, width and height."""

import numpy as np

from segtrack.core.jit import compiled


def shared_areas(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """(len(first), len(second))"""
    return _shared_areas(np.ascontiguousarray(first, float), np.ascontiguousarray(second.T, float))


@compiled
def _shared_areas(first: np.ndarray, columns: np.ndarray) -> np.ndarray:
    areas = np.empty((len(first), columns.shape[1]))
    xs, ys, widths, heights = columns[0], columns[1], columns[2], columns[3]
    for row in range(len(first)):
        x, y, right, bottom = (
            first[row, 0],
            first[row, 1],
            first[row, 0] + first[row, 2],
            first[row, 1] + first[row, 3],
        )
        for at in range(len(xs)):
            across = min(right, xs[at] + widths[at]) - max(x, xs[at])
            down = min(bottom, ys[at] + heights[at]) - max(y, ys[at])
            areas[row, at] = max(across, 0.0) * max(down, 0.0)
    return areas
