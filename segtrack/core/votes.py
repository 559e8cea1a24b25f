"""Pixels vote for their objects' centres. All arrays are on one grid, (depth, rows, columns)."""

import math

import numpy as np

from segtrack.core.columns import Columns
from segtrack.core.jit import compiled, inlined

NO_VOTE = -1
# A shift from an object's rim is only roughly right, but it ends where the next one is better.
HOPS = 3

# The columns of `sum_evidence`.
_evidence = Columns()
PIXELS = _evidence.add()
CHANCE = _evidence.add()  # the probability of being on an object
ODDS = _evidence.add()  # its log-odds
PLACE = _evidence.add(3)  # z, y and x
PLACE_SQUARED = _evidence.add()
TARGET = _evidence.add(3)  # where the pixel's own shift ends
TARGET_SQUARED = _evidence.add()
FREE_SIDES = _evidence.add()  # sides of pixels that face the ground
SHARED_SIDES = _evidence.add()  # those that face another object
FALL = _evidence.add()  # of the log-odds, across the free sides
EVIDENCE = _evidence.count


@inlined
def _nearest(place: float, size: int) -> int:
    return min(max(int(place + np.float32(0.5)), 0), size - 1)


@compiled
def cast_votes(odds: np.ndarray, shifts: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Follow the shifts from each pixel whose odds are above 0, and count the votes by pixel.

    Args:
        odds: float32 log-odds of being on an object.
        shifts: (3, depth, rows, columns) float32: along z, y and x to the object's centre.

    Returns:
        Each pixel's bin as int32, or NO_VOTE; the bins' places, (bins, 3); and their votes.
    """
    depth, rows, columns = odds.shape
    bins = np.full(odds.shape, NO_VOTE, np.int32)
    bin_at = np.full(odds.shape, NO_VOTE, np.int32)
    places, votes = np.empty((odds.size, 3), np.int32), np.empty(odds.size, np.int32)
    count = 0
    for z in range(depth):
        for y in range(rows):
            for x in range(columns):
                if not odds[z, y, x] > 0:
                    continue
                k, j, i = z, y, x
                for _ in range(HOPS):
                    k, j, i = (
                        _nearest(k + shifts[0, k, j, i], depth),
                        _nearest(j + shifts[1, k, j, i], rows),
                        _nearest(i + shifts[2, k, j, i], columns),
                    )
                    if not odds[k, j, i] > 0:  # the ground's shifts mean nothing
                        break
                if bin_at[k, j, i] == NO_VOTE:
                    bin_at[k, j, i], votes[count] = count, 0
                    places[count, 0], places[count, 1], places[count, 2] = k, j, i
                    count += 1
                bins[z, y, x] = bin_at[k, j, i]
                votes[bins[z, y, x]] += 1
    return bins, places[:count], votes[:count]


@compiled
def label_voters(bins: np.ndarray, modes: np.ndarray) -> tuple[np.ndarray, int]:
    """Number from 1 each connected set of pixels whose bins climbed to one mode, and count them."""
    depth, rows, columns = bins.shape
    labels, waiting = np.zeros(bins.shape, np.int32), np.empty((bins.size, 3), np.int32)
    count = 0
    for z in range(depth):
        for y in range(rows):
            for x in range(columns):
                if bins[z, y, x] == NO_VOTE or labels[z, y, x]:
                    continue
                count += 1
                mode, labels[z, y, x], left = modes[bins[z, y, x]], count, 1
                waiting[0, 0], waiting[0, 1], waiting[0, 2] = z, y, x
                while left:
                    left -= 1
                    k, j, i = waiting[left, 0], waiting[left, 1], waiting[left, 2]
                    for side in range(6 if depth > 1 else 4):
                        near = _beside(k, j, i, side, bins.shape)
                        if not labels[near] and bins[near] != NO_VOTE and modes[bins[near]] == mode:
                            labels[near] = count
                            waiting[left, 0], waiting[left, 1], waiting[left, 2] = near
                            left += 1
    return labels, count


@inlined
def _beside(z: int, y: int, x: int, side: int, shape: tuple[int, ...]) -> tuple[int, int, int]:
    """The neighbour on one of six sides, of which the last two are along z; at an edge, itself."""
    step = 2 * (side % 2) - 1
    return (
        min(max(z + step * (side // 2 == 2), 0), shape[0] - 1),
        min(max(y + step * (side // 2 == 1), 0), shape[1] - 1),
        min(max(x + step * (side // 2 == 0), 0), shape[2] - 1),
    )


@compiled
def sum_evidence(
    labels: np.ndarray, count: int, odds: np.ndarray, shifts: np.ndarray
) -> np.ndarray:
    """(count + 1, EVIDENCE) float64: sums over each object's pixels, from which it is scored."""
    sums = np.zeros((count + 1, EVIDENCE))
    depth, rows, columns = labels.shape
    for z in range(depth):
        for y in range(rows):
            for x in range(columns):
                label = labels[z, y, x]
                if not label:
                    continue
                sums[label, PIXELS] += 1
                sums[label, CHANCE] += 1 / (1 + math.exp(-odds[z, y, x]))
                sums[label, ODDS] += odds[z, y, x]
                for axis, place in enumerate((z, y, x)):
                    target = place + np.float64(shifts[axis, z, y, x])
                    sums[label, PLACE + axis] += place
                    sums[label, PLACE_SQUARED] += place * place
                    sums[label, TARGET + axis] += target
                    sums[label, TARGET_SQUARED] += target * target
                for side in range(6 if depth > 1 else 4):
                    near = _beside(z, y, x, side, labels.shape)
                    if not labels[near]:
                        sums[label, FREE_SIDES] += 1
                        sums[label, FALL] += odds[z, y, x] - odds[near]
                    elif labels[near] != label:
                        sums[label, SHARED_SIDES] += 1
    return sums
