"""Small maps that say where a target may be. Patches are (rows, columns, 3) uint8."""

import numpy as np

from segtrack.core.jit import compiled_sums


@compiled_sums
def box_cover(side: int, across: float, down: float) -> np.ndarray:
    """(side, side) float32: how much of each cell lies in a centred box of these shares."""
    cover = np.empty((side, side), np.float32)
    for row in range(side):
        tall = min(max(side * down / 2 + 0.5 - abs(row + 0.5 - side / 2), 0.0), 1.0)
        for column in range(side):
            wide = min(max(side * across / 2 + 0.5 - abs(column + 0.5 - side / 2), 0.0), 1.0)
            cover[row, column] = tall * wide
    return cover


@compiled_sums
def change(before: np.ndarray, now: np.ndarray) -> np.ndarray:
    """The mean difference, from 0 to 1. Its root, since a faint change tells much too."""
    old, new = before.reshape(-1), now.reshape(-1)
    changes = np.empty(len(new) // 3, np.float32)
    for pixel in range(len(changes)):
        total = np.float32(0)
        for channel in range(3):
            total += abs(
                np.float32(new[3 * pixel + channel]) - np.float32(old[3 * pixel + channel])
            )
        changes[pixel] = np.sqrt(total / np.float32(3 * 255))
    return changes.reshape(now.shape[:2])


@compiled_sums
def colour_distances(patch: np.ndarray, colour: np.ndarray) -> np.ndarray:
    """How far each pixel is from a (3,) float32 colour, in grey levels."""
    values = patch.reshape(-1)
    distances = np.empty(len(values) // 3, np.float32)
    for pixel in range(len(distances)):
        total = np.float32(0)
        for channel in range(3):
            total += (np.float32(values[3 * pixel + channel]) - colour[channel]) ** 2
        distances[pixel] = np.sqrt(total)
    return distances.reshape(patch.shape[:2])
