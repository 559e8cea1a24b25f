"""Colour histograms of 8-bit RGB patches, and mean shift on them.

The method is that of Comaniciu, Ramesh and Meer, "Kernel-based object tracking" (2003). Throughout,
`bins` is (height, width) uint16 from `colour_bins`, and a histogram is (COLOUR_BINS,) float32:
`target` is the object's, and `background` that of its surroundings.
"""

import math
from typing import NamedTuple

import numpy as np

from segtrack.core.jit import compiled, inlined
from segtrack.core.profiles import EPANECHNIKOV, profile, weight

COLOUR_BINS = 32**3


class Ellipse(NamedTuple):
    """The support of the Epanechnikov kernel, in a patch's pixels."""

    x: float
    y: float
    half_width: float
    half_height: float


@compiled
def colour_bins(patch: np.ndarray) -> np.ndarray:
    """Each pixel's bin, from the top five bits of each channel of (height, width, 3) uint8."""
    height, width, _ = patch.shape
    bins = np.empty(height * width, np.uint16)
    flat = patch.reshape(-1)
    for i in range(len(bins)):
        bins[i] = (flat[3 * i] >> 3 << 10) | (flat[3 * i + 1] >> 3 << 5) | (flat[3 * i + 2] >> 3)
    return bins.reshape(height, width)


@inlined
def _span(centre: float, radius: float, size: int) -> tuple[int, int]:
    return max(0, math.ceil(centre - radius)), min(size, math.floor(centre + radius) + 1)


@compiled
def add_histograms(
    bins: np.ndarray,
    kernel: Ellipse,
    reach: float,
    rate: float,
    target: np.ndarray,
    background: np.ndarray,
) -> None:
    """Move the histograms by `rate` toward those of this patch.

    The target's is weighted by the kernel. The background's is of the pixels outside the kernel's
    box, up to `reach` pixels from it.
    """
    x0, y0, rx, ry = kernel
    left, right = _span(x0, rx + reach, bins.shape[1])
    top, bottom = _span(y0, ry + reach, bins.shape[0])
    inside = np.float32(rate / (math.pi * rx * ry / 2))
    outside = np.float32(rate / max(1.0, (right - left) * (bottom - top) - 4 * rx * ry))
    for index in range(COLOUR_BINS):
        # Unused bins would otherwise decay into slow subnormal numbers.
        target[index] *= np.float32(1 - rate) * (target[index] > np.float32(1e-12))
        background[index] *= np.float32(1 - rate) * (background[index] > np.float32(1e-12))
    per_x = 1 / rx
    for y in range(top, bottom):
        v, row = (y - y0) / ry, bins[y]
        for x in range(left, right):
            u = (x - x0) * per_x
            if abs(u) > 1 or abs(v) > 1:
                background[row[np.uint64(x)]] += outside
            else:
                target[row[np.uint64(x)]] += inside * profile(EPANECHNIKOV, u * u + v * v)


@compiled
def likelihood_cells(
    bins: np.ndarray, target: np.ndarray, background: np.ndarray, cell: int
) -> np.ndarray:
    """Back-project: the chance that a pixel is the target's, as a mean over each square cell.

    Returns (height // cell, width // cell) float32.
    """
    rows, columns = bins.shape[0] // cell, bins.shape[1] // cell
    cells = np.empty((rows, columns), np.float32)
    sums = np.empty(columns * cell, np.float32)
    for row in range(rows):
        sums.fill(0)
        for y in range(row * cell, (row + 1) * cell):
            line = bins[y]
            for x in range(len(sums)):
                own = target[line[x]]
                sums[x] += (own + np.float32(1e-6)) / (own + background[line[x]] + np.float32(1e-5))
        for column in range(columns):
            total = np.float32(0)
            for x in range(cell):
                total += sums[np.uint64(column * cell + x)]
            cells[row, column] = total / cell**2
    return cells


@compiled
def shift_histogram(
    bins: np.ndarray,
    kernel: Ellipse,
    target: np.ndarray,
    background: np.ndarray,
    candidate: np.ndarray,
) -> tuple[float, float, float]:
    """One mean shift step on the Bhattacharyya coefficient: the new x and y, and the coefficient.

    Colours common in the background are played down in the target's histogram alone, since in both
    the factors would cancel. `candidate` is scratch space that starts and ends as zeros.
    """
    x0, y0, rx, ry = kernel
    left, right = _span(x0, rx, bins.shape[1])
    top, bottom = _span(y0, ry, bins.shape[0])
    unit = 1 / (math.pi * rx * ry / 2)  # makes the kernel's weights add up to 1
    for y in range(top, bottom):
        for x in range(left, right):
            candidate[bins[y, np.uint64(x)]] += unit * profile(EPANECHNIKOV, _radius(kernel, x, y))
    total = sum_x = sum_y = coefficient = 0.0
    for y in range(top, bottom):
        for x in range(left, right):
            colour, u = bins[y, np.uint64(x)], _radius(kernel, x, y)
            if u < 1 and target[colour] > 0:
                ratio = np.sqrt(target[colour] / candidate[colour])
                coefficient += unit * profile(EPANECHNIKOV, u) * ratio
                rarity = np.sqrt(target[colour] / (target[colour] + background[colour]))
                share = ratio * rarity * weight(EPANECHNIKOV, u)
                total, sum_x, sum_y = total + share, sum_x + share * x, sum_y + share * y
    for y in range(top, bottom):
        for x in range(left, right):
            candidate[bins[y, np.uint64(x)]] = 0
    return (sum_x / total, sum_y / total, coefficient) if total > 0 else (x0, y0, 0.0)


@inlined
def _radius(kernel: Ellipse, x: int, y: int) -> float:
    """A pixel's squared distance from the centre, where the ellipse itself is at 1."""
    across, down = (
        (x - kernel.x) * (1 / kernel.half_width),
        (y - kernel.y) * (1 / kernel.half_height),
    )
    return across**2 + down**2


@compiled
def stripe_signatures(
    bins: np.ndarray, kernel: np.ndarray, colours: int, surround_weight: float
) -> np.ndarray:
    """The square roots of background-weighted histograms, for many boxes of several stripes each.

    `bins` is (boxes, stripes, samples) uint8, each below `colours`. `kernel`, (stripes, samples),
    has each sample's weight, and 0 for those beside the box. A colour that is common there is
    played down. Returns (boxes, stripes * colours) float32, with rows of length 1.
    """
    boxes, stripes, samples = bins.shape
    signatures = np.empty((boxes, stripes, colours), np.float32)
    inside, beside = np.empty(colours, np.float32), np.empty(colours, np.float32)
    for stripe in range(stripes):
        weights = kernel[stripe]
        mass, unit = 0.0, 0.0
        for sample in range(samples):
            mass, unit = mass + weights[sample], unit + (weights[sample] == 0)
        for box in range(boxes):
            inside.fill(0)
            beside.fill(1e-9)
            for sample in range(samples):
                colour = bins[box, stripe, sample]
                inside[colour] += weights[sample] / mass
                beside[colour] += (weights[sample] == 0) * surround_weight / unit
            total = np.float32(0)
            for colour in range(colours):
                inside[colour] *= inside[colour] / (inside[colour] + beside[colour])
                total += inside[colour] * np.float32(stripes)
            for colour in range(colours):
                signatures[box, stripe, colour] = np.sqrt(inside[colour] / total)
    return signatures.reshape(boxes, stripes * colours)
