"""Sums and extremes per region."""

import numpy as np

from segtrack.core.jit import compiled


@compiled
def measure_regions(
    labels: np.ndarray,
    values: np.ndarray,
    corner: np.ndarray,
    sums: np.ndarray,
    lows: np.ndarray,
    highs: np.ndarray,
) -> None:
    """Add a strip of rows, whose first pixel is at `corner`, to the totals."""
    rows, width, bands = values.shape
    for row in range(rows):
        for x in range(width):
            label = np.uint32(labels[row, x])
            sums[label, 0] += 1
            for axis, place in enumerate((corner[0], corner[1] + row, corner[2] + x)):
                sums[label, 1 + axis] += place
                lows[label, axis] = min(lows[label, axis], place)
                highs[label, axis] = max(highs[label, axis], place)
            for band in range(bands):
                value = values[row, x, band]
                sums[label, 4 + band] += value
                sums[label, 4 + bands + band] += value * value
