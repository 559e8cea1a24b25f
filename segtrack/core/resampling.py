"""Labels from the grid on which objects were found, to the image's own."""

import numpy as np

from segtrack.core.jit import compiled


@compiled
def resample_labels(
    labels: np.ndarray, odds: np.ndarray, cells: np.ndarray, shares: np.ndarray, result: np.ndarray
) -> None:
    """Interpolate linearly, so that outlines come out smooth and not in steps.

    A pixel is on an object where the interpolated odds are above 0. It takes the label that has
    the most weight among the grid points around it.

    Args:
        labels: (depth, rows, columns) int32, with 0 for the ground.
        odds: float32 of that shape: the log-odds of an object, which are below 0 on the ground.
        cells: (3, the longest side of `result`, 2) int64: along z, y and x, the grid points before
            and after each pixel.
        shares: float32, shaped as `cells`: their weights.
        result: (depth, height, width) int32 zeros, which are filled in.
    """
    near, weights = np.empty(8, np.int32), np.empty(8, np.float32)
    is_used = np.empty(labels.shape[2], np.bool_)
    corners = 8 if len(labels) > 1 else 4
    for z in range(result.shape[0]):
        for y in range(result.shape[1]):
            is_used[:] = False  # most of a picture is ground, which this passes over quickly
            for corner in range(0, corners, 2):
                line = labels[cells[0, z, corner // 4], cells[1, y, corner // 2 % 2]]
                for column in range(len(line)):
                    is_used[column] |= line[column] > 0
            for x in range(result.shape[2]):
                if not (is_used[cells[2, x, 0]] or is_used[cells[2, x, 1]]):
                    continue
                total, is_mixed, best = np.float32(0), False, 0
                for corner in range(corners):
                    k, j, i = corner // 4, corner // 2 % 2, corner % 2
                    point = cells[0, z, k], cells[1, y, j], cells[2, x, i]
                    near[corner] = labels[point]
                    weights[corner] = shares[0, z, k] * shares[1, y, j] * shares[2, x, i]
                    total += weights[corner] * odds[point]
                    is_mixed |= best > 0 and near[corner] > 0 and near[corner] != best
                    best = max(best, near[corner])
                if total > 0:
                    result[z, y, x] = _heaviest(near[:corners], weights) if is_mixed else best


@compiled
def _heaviest(labels: np.ndarray, weights: np.ndarray) -> int:
    best, most = 0, np.float32(-1)
    for label in labels:
        weight = np.float32(0)
        for other in range(len(labels)):
            weight += weights[other] * (labels[other] == label)
        if label > 0 and weight > most:
            best, most = label, weight
    return best
