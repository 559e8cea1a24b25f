"""Comparing a frame of a clip with the one before it. Both are `Features` of the same shape."""

import numpy as np

from segtrack.core.climb import Features
from segtrack.core.columns import Columns
from segtrack.core.jit import compiled, compiled_sums, inlined

BLOCK = 8  # pixels along y and x of the blocks in which change is judged, and flow is given

# The columns of the table of `trace_regions`. Each is a sum over a region's pixels.
_sums = Columns()
AREA = _sums.add()
TRACED = _sums.add()  # of those that were found in the frame before
LEAD = _sums.add()  # at least so many more of those had its old label than had any other
POSITIONS = _sums.add(3)  # z, y and x
VALUES = _sums.count  # each band follows


@compiled_sums
def find_changes(old: Features, new: Features, of_mean: float, of_pixel: float) -> np.ndarray:
    """(depth, rows, columns) of blocks: whether each one's mean, or any one pixel, moved so far."""
    (front, top, left), (depth, height, width) = new.margins, new.shape
    changed = np.zeros((depth, -(-height // BLOCK), -(-width // BLOCK)), np.bool_)
    sums, most = np.empty(width, np.float32), np.empty(width, np.float32)  # down a row of blocks
    for z in range(depth):
        for row in range(changed.shape[1]):
            rows = min(BLOCK, height - row * BLOCK)
            for band in range(len(new.padded)):
                sums[:], most[:] = 0, 0
                for y in range(top + row * BLOCK, top + row * BLOCK + rows):
                    was = old.padded[band, front + z, y, left:]
                    now = new.padded[band, front + z, y, left:]
                    for x in range(width):
                        sums[x] += now[x] - was[x]
                        most[x] = max(most[x], abs(now[x] - was[x]))
                for column in range(changed.shape[2]):
                    start, stop = column * BLOCK, min((column + 1) * BLOCK, width)
                    total, largest = 0.0, 0.0
                    for x in range(start, stop):
                        total, largest = total + sums[x], max(largest, most[x])
                    is_shifted = abs(total) > of_mean * rows * (stop - start)
                    changed[z, row, column] |= is_shifted or largest > of_pixel
    return changed


@compiled
def hold_unchanged(old: Features, new: Features, changed: np.ndarray) -> None:
    """Copy from `old` into `new` each block that has not changed."""
    (front, top, left), (depth, height, width) = new.margins, new.shape
    is_held = np.empty(width, np.bool_)
    for z in range(depth):
        for y in range(height):
            if y % BLOCK == 0:
                for x in range(width):
                    is_held[x] = not changed[z, y // BLOCK, x // BLOCK]
            for band in range(len(new.padded)):
                was = old.padded[band, front + z, top + y, left:]
                now = new.padded[band, front + z, top + y, left:]
                for x in range(width):
                    now[x] = was[x] if is_held[x] else now[x]


@compiled
def trace_regions(
    old: Features,
    old_labels: np.ndarray,
    new: Features,
    labels: np.ndarray,
    count: int,
    flow: np.ndarray,
    reach: float,
    stride: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Find each region's old label: that which most of its pixels had where they came from.

    A pixel came from where the flow points, or else from its own place, if the values there were
    within `reach` of its own. The majority is found in one pass, as by Boyer and Moore (1991).

    Args:
        old_labels, labels: (depth, height, width) int32, with 0 where masked. `labels` are in
            order of their first pixels.
        flow: (rows, columns, 2) int32: for each block, how far along x and y it came from.
        stride: The sums are estimated from a lattice with this step, and each region's first pixel.

    Returns:
        Each region's old label, (count + 1,), and its sums, (count + 1, VALUES + bands).
    """
    (front, top, left), (depth, height, width) = new.margins, new.shape
    bands = len(new.padded)
    leaders, sums = np.zeros(count + 1, np.int32), np.zeros((count + 1, VALUES + bands))
    seen = 0  # the highest label so far
    samples, weights = np.empty(2 * width, np.int64), np.empty(2 * width)
    for z in range(depth):
        for y in range(height):
            line, taken = labels[z, y], 0
            highest = 0
            for x in range(width):
                highest = max(highest, line[x])
            if highest > seen:
                for x in range(width):
                    if line[x] > seen:
                        seen, samples[taken], weights[taken] = line[x], x, 1
                        taken += 1
            for x in range(0, width if y % stride == 0 else 0, stride):
                samples[taken], weights[taken] = x, stride * stride
                taken += line[x] > 0
            for at in range(taken):
                x, weight, label = samples[at], weights[at], np.uint32(line[samples[at]])
                sums[label, AREA] += weight
                for axis, place in enumerate((z, y, x)):
                    sums[label, POSITIONS + axis] += weight * place
                for band in range(bands):
                    value = new.padded[band, front + z, top + y, left + x]
                    sums[label, VALUES + band] += weight * value

                from_x = min(max(x + flow[y // BLOCK, x // BLOCK, 0], 0), width - 1)
                from_y = min(max(y + flow[y // BLOCK, x // BLOCK, 1], 0), height - 1)
                if _distance(old, from_y, from_x, new, z, y, x) > reach * reach:
                    from_y, from_x = y, x
                    if _distance(old, y, x, new, z, y, x) > reach * reach:
                        continue
                source = old_labels[z, from_y, from_x]
                lead = sums[label, LEAD] + (weight if source == leaders[label] else -weight)
                leaders[label] = source if lead < 0 else leaders[label]
                sums[label, LEAD] = abs(lead)
                sums[label, TRACED] += weight
    return leaders, sums


@inlined
def _distance(
    old: Features, from_y: int, from_x: int, new: Features, z: int, y: int, x: int
) -> float:
    """Squared, in bandwidths."""
    (front, top, left), total = new.margins, 0.0
    for band in range(len(new.padded)):
        was = old.padded[band, front + z, top + from_y, left + from_x]
        total += np.float64(new.padded[band, front + z, top + y, left + x] - was) ** 2
    return total
