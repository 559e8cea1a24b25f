"""Colour histograms and gradient cells of the small 8-bit RGB patches that a tracker samples."""

import math
from typing import Any

import numpy as np

from segtrack.core import lanes
from segtrack.core.jit import compiled, compiled_sums, inlined
from segtrack.core.profiles import EPANECHNIKOV, profile, weight

LEVELS = 32
COLOUR_BINS = LEVELS**3
CELL = 4

# A cell is one vector: gradient strength in 12 directions, then lightness and two chroma axes.
DIRECTIONS = 12
CHANNELS = lanes.WIDTH
SPARE = CHANNELS - 1
_SOFTNESS = 2.0  # grey levels: gradients fainter than this are not scaled up
_CAP = 0.5
_ONE = (0,)  # the offsets that load a single vector


def _make_basis() -> np.ndarray:
    """Rows that multiply a pixel's gx, gy and gradient length, then its R, G and B."""
    basis = np.zeros((7, CHANNELS), np.float32)
    angles = np.arange(DIRECTIONS) * math.tau / DIRECTIONS
    basis[:2, :DIRECTIONS] = np.cos(angles), np.sin(angles)
    basis[2, :DIRECTIONS] = -math.cos(math.tau / DIRECTIONS)
    basis[:3] /= 1 + basis[2, 0]
    basis[3:6, DIRECTIONS:SPARE] = (
        np.array([[1 / 3, 1, -0.5], [1 / 3, 0, 1], [1 / 3, -1, -0.5]]) / 255
    )
    basis[6, :DIRECTIONS] = 1
    return basis


_BASIS = _make_basis()


@compiled
def colour_bins(patch: np.ndarray) -> np.ndarray:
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
    kernel: tuple[float, float, float, float],
    reach: float,
    rate: float,
    target: np.ndarray,
    surround: np.ndarray,
) -> None:
    """Blend in the kernel-weighted histogram of an ellipse, and the plain one around its box.

    `kernel` is (x, y, half width, half height). The surround reaches `reach` pixels past the box.
    """
    x0, y0, rx, ry = kernel
    left, right = _span(x0, rx + reach, bins.shape[1])
    top, bottom = _span(y0, ry + reach, bins.shape[0])
    inside = np.float32(rate / (math.pi * rx * ry / 2))
    outside = np.float32(rate / max(1.0, (right - left) * (bottom - top) - 4 * rx * ry))
    for index in range(COLOUR_BINS):
        # Unused bins would otherwise decay into slow subnormal numbers.
        target[index] *= np.float32(1 - rate) * (target[index] > np.float32(1e-12))
        surround[index] *= np.float32(1 - rate) * (surround[index] > np.float32(1e-12))
    per_x = 1 / rx
    for y in range(top, bottom):
        v, row = (y - y0) / ry, bins[y]
        for x in range(left, right):
            u = (x - x0) * per_x
            if abs(u) > 1 or abs(v) > 1:
                surround[row[np.uint64(x)]] += outside
            else:
                target[row[np.uint64(x)]] += inside * profile(EPANECHNIKOV, u * u + v * v)


@compiled
def likelihood_cells(
    bins: np.ndarray, target: np.ndarray, surround: np.ndarray, cell: int
) -> np.ndarray:
    """The mean, over each cell, of the chance that a pixel's colour is the target's."""
    rows, columns = bins.shape[0] // cell, bins.shape[1] // cell
    cells = np.empty((rows, columns), np.float32)
    sums = np.empty(columns * cell, np.float32)
    for row in range(rows):
        sums.fill(0)
        for y in range(row * cell, (row + 1) * cell):
            line = bins[y]
            for x in range(len(sums)):
                own = target[line[x]]
                sums[x] += (own + np.float32(1e-6)) / (own + surround[line[x]] + np.float32(1e-5))
        for column in range(columns):
            total = np.float32(0)
            for x in range(cell):
                total += sums[np.uint64(column * cell + x)]
            cells[row, column] = total / cell**2
    return cells


@compiled
def shift_histogram(
    bins: np.ndarray,
    kernel: tuple[float, float, float, float],
    target: np.ndarray,
    surround: np.ndarray,
    candidate: np.ndarray,
) -> tuple[float, float, float]:
    """One mean shift step on the Bhattacharyya coefficient: the new x and y, and the coefficient.

    Colours common in the surround are played down in the target's histogram alone, since in both
    the factors would cancel. `candidate` is scratch space that starts and ends as zeros.
    """
    x0, y0, rx, ry = kernel
    left, right = _span(x0, rx, bins.shape[1])
    top, bottom = _span(y0, ry, bins.shape[0])
    unit = 1 / (math.pi * rx * ry / 2)
    total = sum_x = sum_y = coefficient = 0.0
    for sweep in range(3):
        for y in range(top, bottom):
            for x in range(left, right):
                u = ((x - x0) * (1 / rx)) ** 2 + ((y - y0) * (1 / ry)) ** 2
                colour, share = bins[y, np.uint64(x)], unit * profile(EPANECHNIKOV, u)
                if sweep == 0:
                    candidate[colour] += share
                elif sweep == 2:
                    candidate[colour] = 0
                elif share > 0 and target[colour] > 0:
                    ratio = np.sqrt(target[colour] / candidate[colour])
                    coefficient += share * ratio
                    pull = ratio * np.sqrt(target[colour] / (target[colour] + surround[colour]))
                    pull *= weight(EPANECHNIKOV, u)
                    total, sum_x, sum_y = total + pull, sum_x + pull * x, sum_y + pull * y
    return (sum_x / total, sum_y / total, coefficient) if total > 0 else (x0, y0, 0.0)


@inlined
def _strongest_gradients(planes: np.ndarray, y: int, gradients: np.ndarray) -> None:
    """Fill a row's gx, gy and length, from the colour channel that changes most at each pixel."""
    _, height, span = planes.shape
    for x in range(0, span - 2 - lanes.WIDTH, lanes.WIDTH):
        gx = gy = square = lanes.zeros_like(lanes.lane_numbers())
        for channel in range(3):
            index = (channel * height + y + 1) * span + x + 1
            dx = lanes.load(planes, index + 1, _ONE) - lanes.load(planes, index - 1, _ONE)
            dy = lanes.load(planes, index + span, _ONE) - lanes.load(planes, index - span, _ONE)
            own = dx * dx + dy * dy
            stronger = square < own
            gx, gy, square = (
                gx + stronger * (dx - gx),
                gy + stronger * (dy - gy),
                lanes.maximum(own, square),
            )
        for row, values in enumerate((gx, gy, lanes.square_root(square))):
            lanes.store(gradients, row * span + x, values)


@inlined
def _spread_pixels(planes: np.ndarray, gradients: np.ndarray, sums: np.ndarray) -> None:
    """Add each pixel's channels to its four nearest cells; `sums` has a border of one cell."""
    height = planes.shape[1]
    columns, stride = sums.shape[1] - 2, sums.shape[1] * CHANNELS
    on_x, on_y, on_length = _basis(0), _basis(1), _basis(2)
    on_r, on_g, on_b = _basis(3), _basis(4), _basis(5)
    floor = _basis(6) - 1  # gradients are cut off at 0; no colour channel reaches -1
    for y in range(height - 2):
        _strongest_gradients(planes, y, gradients)
        index = (y + CELL // 2) // CELL * stride
        lower = np.float32(((y + CELL // 2) % CELL + 0.5) / CELL)
        before = here = zero = lanes.zeros_like(on_x)
        for column in range(columns + 2):
            after = zero
            for part in range(CELL if column < columns else 0):
                x = column * CELL + part
                value = (
                    on_x * gradients[0, x] + on_y * gradients[1, x] + on_length * gradients[2, x]
                )
                colour = (
                    on_r * planes[0, y + 1, x + 1]
                    + on_g * planes[1, y + 1, x + 1]
                    + on_b * planes[2, y + 1, x + 1]
                )
                value = lanes.maximum(value + colour, floor)
                away = (part + 0.5) / CELL - 0.5
                here = here + value * (1 - abs(away))
                if away < 0:
                    before = before + value * -away
                else:
                    after = after + value * away
            lanes.store(sums, index, lanes.load(sums, index, _ONE) + before * (1 - lower))
            lanes.store(
                sums, index + stride, lanes.load(sums, index + stride, _ONE) + before * lower
            )
            before, here, index = here, after, index + CHANNELS


@inlined
def _basis(row: int) -> Any:
    return lanes.load(_BASIS, row * CHANNELS, _ONE)


@compiled
def gradient_cells(patch: np.ndarray) -> np.ndarray:
    """Return (rows, columns, CHANNELS) for a patch whose sides are multiples of CELL.

    Gradients are divided by their local strength and capped, so lighting matters little.
    """
    height, width, _ = patch.shape
    rows, columns = height // CELL, width // CELL
    planes = np.zeros((3, height + 2, width + 2 + lanes.WIDTH), np.float32)
    source = patch.reshape(height, -1)
    for y in range(height + 2):
        line = np.uint64(min(max(y - 1, 0), height - 1))
        for channel in range(3):
            for x in range(width):
                planes[channel, y, x + 1] = source[line, 3 * x + channel]
            planes[channel, y, 0], planes[channel, y, width + 1] = (
                planes[channel, y, 1],
                planes[channel, y, width],
            )
    sums = np.zeros((rows + 2, columns + 2, CHANNELS), np.float32)
    _spread_pixels(planes, np.empty((3, planes.shape[2]), np.float32), sums)

    is_gradient, stride = _basis(6), columns + 2
    energy = np.empty(sums.size // CHANNELS, np.float32)
    for cell in range(len(energy)):
        value = lanes.load(sums, cell * CHANNELS, _ONE) * is_gradient
        energy[cell] = lanes.total(value * value)
    gains = np.empty(len(energy), np.float32)
    for cell in range(len(energy) - 2 * stride - 2):
        local = np.float32((_SOFTNESS * CELL**2) ** 2)
        for dy in range(3):
            for dx in range(3):
                local += energy[np.uint64(cell + dy * stride + dx)] * np.float32(
                    (1 + dx % 2) * (1 + dy % 2) / 16
                )
        gains[cell] = np.float32(1) / np.sqrt(local)
    cells = np.empty((rows, columns, CHANNELS), np.float32)
    for row in range(rows):
        for column in range(columns):
            value = lanes.load(sums, ((row + 1) * stride + column + 1) * CHANNELS, _ONE)
            value = value * (
                is_gradient * gains[row * stride + column] + (1 - is_gradient) * CELL**-2.0
            )
            excess = lanes.maximum(value - _CAP, 0) * is_gradient
            lanes.store(cells, (row * columns + column) * CHANNELS, value - excess)
    return cells


@compiled_sums
def correlate(spectrum: np.ndarray, filters: np.ndarray) -> np.ndarray:
    """The spectrum of the response: features times the filter's conjugate, summed over channels."""
    rows, columns, _ = spectrum.shape
    response = np.empty((rows, columns), np.complex64)
    for row in range(rows):
        for column in range(columns):
            total = np.complex64(0)
            for channel in range(CHANNELS):
                total += spectrum[row, column, channel] * filters[row, column, channel].conjugate()
            response[row, column] = total
    return response


@compiled_sums
def blend_spectrum(
    spectrum: np.ndarray, rate: float, mean: np.ndarray, variance: np.ndarray
) -> None:
    """Move a running mean and variance toward a new sample."""
    sample, average, spread = spectrum.reshape(-1), mean.reshape(-1), variance.reshape(-1)
    share = np.float32(rate)
    for i in range(len(sample)):
        change = sample[i] - average[i]
        average[i] += np.complex64(complex(share * change.real, share * change.imag))
        spread[i] = (np.float32(1) - share) * (
            spread[i] + share * (change.real**2 + change.imag**2)
        )


@compiled_sums
def solve_filter(
    mean: np.ndarray,
    variance: np.ndarray,
    goal: np.ndarray,
    prior: np.ndarray,
    stiffness: float,
    caution: float,
) -> np.ndarray:
    """Return the filter f that, at each frequency, minimises

        |mean·conj(f) − goal|² + caution·variance·|f|² + stiffness·|f − prior|²

    The first term has rank one, so the Sherman-Morrison formula solves it.
    """
    rows, columns, _ = mean.shape
    filters = np.empty_like(mean)
    give = np.empty(CHANNELS, np.float32)
    mu, nu = np.float32(stiffness), np.float32(caution)
    for row in range(rows):
        for column in range(columns):
            x, p = mean[row, column], prior[row, column]
            energy, real, imag = np.float32(1), goal[row, column], np.float32(0)
            for c in range(CHANNELS):
                give[c] = np.float32(1) / (mu + nu * variance[row, column, c])
                energy += give[c] * (x[c].real ** 2 + x[c].imag ** 2)
                real -= mu * give[c] * (x[c].real * p[c].real + x[c].imag * p[c].imag)
                imag -= mu * give[c] * (x[c].real * p[c].imag - x[c].imag * p[c].real)
            real, imag = real / energy, imag / energy
            for c in range(CHANNELS):
                filters[row, column, c] = complex(
                    give[c] * (mu * p[c].real + x[c].real * real - x[c].imag * imag),
                    give[c] * (mu * p[c].imag + x[c].real * imag + x[c].imag * real),
                )
    return filters


@compiled_sums
def centre_cells(cells: np.ndarray, taper: np.ndarray) -> float:
    """In place, take each channel's mean away and multiply by `taper`. Returns the norm."""
    mean = lanes.zeros_like(lanes.load(cells, 0, _ONE))
    energy = mean
    for index in range(0, cells.size, CHANNELS):
        mean = mean + lanes.load(cells, index, _ONE) * (CHANNELS / cells.size)
    for index in range(0, cells.size, CHANNELS):
        value = (lanes.load(cells, index, _ONE) - mean) * lanes.load(taper, index, _ONE)
        lanes.store(cells, index, value)
        energy = energy + value * value
    return np.sqrt(lanes.total(energy))
