"""The graph of touching regions, with statistics that all add up when two regions merge."""

from typing import NamedTuple

import numpy as np

from segtrack.core.climb import FAR, Features
from segtrack.core.jit import compiled, compiled_sums, inlined
from segtrack.core.threads import map_threads

# Evidence planes: three appearance channels at each of three blurs, then local gradient energy.
FINE, MIDDLE, COARSE, ENERGY = 0, 3, 6, 9
PLANES = 11
HISTOGRAMS, BINS = 4, 16  # the three channels, and gradient direction by strength

# Columns of `Graph.moments`: sums of 1, gradient energy, root of the blurred gradient and squared
# step to the next pixel, then a sum and a sum of squares for each channel and for each band.
AREA, GRAIN, RELIEF, JITTER, CHANNELS, BANDS = 0, 1, 2, 3, 4, 10
# Columns of `Graph.borders`. A flux is the step of a plane from the first region to the second;
# the rest are sums of unsigned slopes: plain, over their surroundings, and their roots.
LENGTH, FLUX, NORMAL, SLOPE, RATIO, SURROUND, ROOTS, LEVEL = 0, 1, 12, 15, 21, 23, 24, 27
BORDER_COLUMNS = 28


class Evidence(NamedTuple):
    planes: np.ndarray  # (PLANES, depth, rows of cells, columns of cells)
    bins: np.ndarray  # (HISTOGRAMS, ...) uint8, on the same cells
    cell: int  # a cell's side in pixels
    steps: np.ndarray  # from cell to cell along z, y and x, in reference pixels
    stretch: np.ndarray  # from pixel to pixel along z, y and x
    gain: np.ndarray  # per band: feature * gain - shift spreads over about 100
    shift: np.ndarray


class Graph(NamedTuple):
    """Row 0 of the region arrays stands for the masked pixels, and has no borders."""

    moments: np.ndarray  # (regions + 1, BANDS + 2 * bands) float64
    histograms: np.ndarray  # (regions + 1, HISTOGRAMS * BINS) float32
    pairs: np.ndarray  # (borders, 2) int32, the lower label first
    borders: np.ndarray  # (borders, BORDER_COLUMNS) float32


@compiled
def bin_appearance(
    features: Features,
    gain: np.ndarray,
    shift: np.ndarray,
    axes: np.ndarray,
    cell: int,
    out: np.ndarray,
    coverage: np.ndarray,
) -> None:
    """Project the bands onto three channels, and average the valid pixels of each cell."""
    padded, (front, top, left), (depth, height, width) = features
    columns = out.shape[3]
    sums = np.empty((4, columns * cell), np.float32)
    limit = np.float32(200)
    for z in range(depth):
        for row in range(out.shape[2]):
            sums.fill(0)
            first, second, third, count = sums[0], sums[1], sums[2], sums[3]
            for y in range(row * cell, min(height, (row + 1) * cell)):
                for band in range(len(padded)):
                    line = padded[band, front + z, top + y, left:]
                    scale, offset = gain[band], shift[band]
                    a, b, c = axes[0, band], axes[1, band], axes[2, band]
                    share = np.float32(band == 0)
                    for x in range(width):
                        shown = np.float32(line[x] < np.float32(FAR / 2))
                        value = shown * min(max(line[x] * scale - offset, -limit), limit)
                        first[x] += a * value
                        second[x] += b * value
                        third[x] += c * value
                        count[x] += share * shown
            if cell > 1:
                for channel in range(4):
                    for column in range(columns):
                        total = np.float32(0)
                        for x in range(column * cell, (column + 1) * cell):
                            total += sums[channel, x]
                        sums[channel, column] = total
            for channel in range(3):
                line, target = sums[channel], out[channel, z, row]
                for column in range(columns):
                    target[column] = line[column] / max(count[column], np.float32(1))
            for column in range(columns):
                coverage[z, row, column] = count[column]


@inlined
def _bin_of(value: float) -> int:
    return np.uint8(min(max(value + np.float32(BINS / 2), np.float32(0)), np.float32(BINS - 1)))


@inlined
def _chroma_bin(value: float) -> int:
    """Bins are narrow near the picture's own median, where most surfaces differ."""
    return _bin_of(np.float32(9) * value / (abs(value) + np.float32(14)) + np.float32(0.5))


@compiled
def measure_texture(planes: np.ndarray, steps: np.ndarray, bins: np.ndarray) -> None:
    """Fill the histogram bins, and the energy planes with the root of each fine gradient."""
    _, depth, height, width = planes.shape
    across = np.zeros(width, np.float32)
    per_y, per_x = np.float32(0.5) / steps[1], np.float32(0.5) / steps[2]
    for z in range(depth):
        for y in range(height):
            line = planes[FINE, z, y]
            above, below = planes[FINE, z, max(y - 1, 0)], planes[FINE, z, min(y + 1, height - 1)]
            ahead, inner = line[2:], across[1:]
            for x in range(width - 2):
                inner[x] = (ahead[x] - line[x]) * per_x
            along_x, along_y, texture = (
                planes[ENERGY, z, y],
                planes[ENERGY + 1, z, y],
                bins[3, z, y],
            )
            for x in range(width):
                gx, gy = across[x], (below[x] - above[x]) * per_y
                along_x[x], along_y[x] = np.sqrt(abs(gx)), np.sqrt(abs(gy))
                square, skew = gx * gx + gy * gy, np.float32(2.414)
                direction = 0 if abs(gx) > skew * abs(gy) else 2 + (gx * gy > 0)
                direction = 1 if abs(gy) > skew * abs(gx) else direction
                strength = (square > np.float32(1.5**2)) + (square > np.float32(4**2))
                faint = (square > np.float32(0.15**2)) + (square > np.float32(0.3**2))
                faint += square > np.float32(0.45**2)
                texture[x] = 4 + 4 * strength + direction if square > np.float32(0.6**2) else faint
            light = bins[0, z, y]
            for x in range(width):
                light[x] = _bin_of(line[x] * np.float32(1 / 8) + np.float32(0.5))
            for channel in range(1, 3):
                values, chroma = planes[FINE + channel, z, y], bins[channel, z, y]
                for x in range(width):
                    chroma[x] = _chroma_bin(values[x])


@compiled_sums
def sum_regions(
    labels: np.ndarray, count: int, features: Features, evidence: Evidence, box: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return moments and histograms over the pixels in `box`, which is (start, stop) per axis."""
    padded, (front, top, left), _ = features
    planes, bins, cell = evidence.planes, evidence.bins, evidence.cell
    bands, columns = len(padded), planes.shape[3]
    moments = np.zeros((count + 1, BANDS + 2 * bands))
    histograms = np.zeros((count + 1, HISTOGRAMS * BINS), np.float32)
    cells = np.empty(labels.shape[2], np.uint32)
    for x in range(len(cells)):
        cells[x] = x // cell
    for z in range(box[0, 0], box[0, 1]):
        for y in range(box[1, 0], box[1, 1]):
            row = y // cell
            line = labels[z, y]
            for x in range(np.uint64(box[2, 0]), np.uint64(box[2, 1])):
                label, column = line[x], cells[x]
                moments[label, AREA] += 1
                inside = x > 0 and line[x - np.uint64(1)] == label
                for band in range(bands):
                    value = (
                        padded[band, front + z, top + y, np.uint64(left) + x] * evidence.gain[band]
                    )
                    step = (
                        value
                        - padded[band, front + z, top + y, np.uint64(left - 1) + x]
                        * evidence.gain[band]
                    )
                    moments[label, JITTER] += step * step if inside else 0
                    value -= evidence.shift[band]
                    moments[label, BANDS + 2 * band] += value
                    moments[label, BANDS + 2 * band + 1] += value * value
                for channel in range(3):
                    shade = planes[FINE + channel, z, row, column]
                    moments[label, CHANNELS + 2 * channel] += shade
                    moments[label, CHANNELS + 2 * channel + 1] += shade * shade
                moments[label, GRAIN] += (
                    planes[ENERGY, z, row, column] + planes[ENERGY + 1, z, row, column]
                )
                middle = planes[MIDDLE, z, row, column]
                dx = planes[MIDDLE, z, row, min(column + 1, columns - 1)] - middle
                dy = planes[MIDDLE, z, min(row + 1, planes.shape[2] - 1), column] - middle
                moments[label, RELIEF] += np.sqrt(np.sqrt(dx * dx + dy * dy) / evidence.steps[2])
                for histogram in range(HISTOGRAMS):
                    histograms[
                        label, np.uint64(histogram * BINS) + bins[histogram, z, row, column]
                    ] += 1
    return moments, histograms


@compiled
def sum_borders(
    labels: np.ndarray, count: int, evidence: Evidence, box: np.ndarray, capacity: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return pairs and borders over the links from pixels in `box` to the pixels before them.

    Stops early, with `capacity` rows, if there are that many borders.
    """
    planes, cell, steps, stretch = evidence.planes, evidence.cell, evidence.steps, evidence.stretch
    flat = planes.reshape(PLANES, -1)
    _, _, rows, columns = planes.shape
    pairs = np.empty((capacity, 2), np.int32)
    borders = np.zeros((capacity, BORDER_COLUMNS), np.float32)
    # Each region lists its borders with lower labels, which are few even for a huge region.
    newest = np.full(count + 1, -1, np.int32)
    older = np.empty(capacity, np.int32)
    found = 0
    places = np.empty(labels.shape[2] + 1, np.uint32)
    flux = np.empty(PLANES, np.float32)
    for z in range(box[0, 0], box[0, 1]):
        for y in range(box[1, 0], box[1, 1]):
            for axis in range(3):
                if (axis == 0 and z == 0) or (axis == 1 and y == 0):
                    continue
                back = np.uint64(axis == 2)
                line, before = labels[z, y], labels[z - (axis == 0), y - (axis == 1)]
                crossings = 0
                for x in range(max(np.uint64(box[2, 0]), back), np.uint64(box[2, 1])):
                    places[np.uint64(crossings)] = x
                    a, b = before[x - back], line[x]
                    crossings += (a != b) & (a != 0) & (b != 0)

                face = stretch[0] * stretch[1] * stretch[2] / stretch[axis]
                per_step = np.float32(1) / steps[axis]
                row, stride = y // cell, rows * columns
                if axis == 1:
                    row, stride = (
                        min(max((y + cell // 2) // cell, 1), rows - 1),
                        columns * (rows > 1),
                    )
                elif axis == 2:
                    stride = int(columns > 1)
                for x in places[:crossings]:
                    a, b = np.int32(before[x - back]), np.int32(line[x])
                    border = newest[max(a, b)]
                    while border >= 0 and pairs[border, 0] != min(a, b):
                        border = older[border]
                    if border < 0:
                        if found == capacity:
                            return pairs, borders
                        border, found = found, found + 1
                        pairs[border, 0], pairs[border, 1] = min(a, b), max(a, b)
                        older[border], newest[max(a, b)] = newest[max(a, b)], border
                    column = np.int64(x // np.uint32(cell))
                    if axis == 2:
                        column = min(
                            max(np.int64((x + np.uint32(cell // 2)) // np.uint32(cell)), 1),
                            columns - 1,
                        )
                    here = np.uint64((z * rows + row) * columns + column)
                    for plane in range(PLANES):
                        flux[plane] = (
                            flat[plane, here] - flat[plane, here - np.uint64(stride)]
                        ) * per_step
                    grain = flat[ENERGY, here] + flat[ENERGY + 1, here]
                    borders[border, NORMAL + axis] += face if a < b else -face
                    borders[border, LEVEL] += face * (
                        flat[FINE, here] + flat[FINE, here - np.uint64(stride)]
                    )
                    _add_link(
                        borders, np.uint64(border), flux, grain, face, face if a < b else -face
                    )
    return pairs[:found], borders[:found]


@inlined
def _add_link(
    borders: np.ndarray, border: int, flux: np.ndarray, grain: float, face: float, signed: float
) -> None:
    borders[border, LENGTH] += face
    for plane in range(PLANES):
        borders[border, FLUX + plane] += signed * flux[plane]
    surround = np.float32(0.3) + np.float32(0.25) * grain * grain
    for scale in range(3):
        light, a, b = flux[3 * scale], flux[3 * scale + 1], flux[3 * scale + 2]
        chroma = a * a + b * b
        borders[border, SLOPE + 2 * scale] += face * abs(light)
        borders[border, SLOPE + 2 * scale + 1] += face * np.sqrt(chroma)
        if scale < 2:
            slope = np.sqrt(light * light + chroma)
            borders[border, RATIO + scale] += face * slope / surround
            borders[border, ROOTS + scale] += face * np.sqrt(slope)
    borders[border, SURROUND] += face * grain
    borders[border, ROOTS + 2] += face * (abs(flux[ENERGY]) + abs(flux[ENERGY + 1]))


def summarise(
    labels: np.ndarray,
    count: int,
    features: Features,
    evidence: Evidence,
    box: np.ndarray,
    threads: int | None,
) -> Graph:
    """Build the graph of the pixels in `box`, which is (start, stop) for each axis."""
    labels = labels.view(np.uint32)

    def all_borders() -> tuple[np.ndarray, np.ndarray]:
        capacity = 3 * count + 1  # enough for any picture, whose graph is planar
        while len((found := sum_borders(labels, count, evidence, box, capacity))[0]) == capacity:
            capacity *= 3
        return found

    halves = (lambda: sum_regions(labels, count, features, evidence, box), all_borders)
    regions, borders = map_threads(lambda half: half(), halves, threads)
    return Graph(*regions, *borders)


def contract(graph: Graph, groups: np.ndarray) -> Graph:
    """Merge regions into `groups`, which gives each row of the graph its new label."""
    return pool([graph], [groups], int(groups.max()) + 1)


def pool(parts: list[Graph], groups: list[np.ndarray], rows: int) -> Graph:
    """Add graphs into one of `rows` rows. `groups` gives the new label of each row of each part."""
    ends = [labels[part.pairs].astype(np.int64) for part, labels in zip(parts, groups, strict=True)]
    keys = [
        np.where(pairs[:, 0] != pairs[:, 1], pairs.min(1) * rows + pairs.max(1), -1)
        for pairs in ends
    ]
    distinct = np.unique(np.concatenate([[-1], *keys]))  # row 0 gathers the borders that vanish
    moments = np.zeros((rows, parts[0].moments.shape[1]))
    histograms = np.zeros((rows, HISTOGRAMS * BINS), np.float32)
    borders = np.zeros((len(distinct), BORDER_COLUMNS), np.float32)
    for part, labels, pairs, key in zip(parts, groups, ends, keys, strict=True):
        add_rows(moments, labels, part.moments)
        add_rows(histograms, labels, part.histograms)
        facing = part.borders.copy()
        facing[pairs[:, 0] > pairs[:, 1], FLUX:SLOPE] *= -1
        add_rows(borders, np.searchsorted(distinct, key).astype(np.int32), facing)
    pairs = np.stack(np.divmod(distinct[1:], rows), axis=1).astype(np.int32)
    return Graph(moments, histograms, pairs, borders[1:])


@compiled
def add_rows(totals: np.ndarray, rows: np.ndarray, table: np.ndarray) -> None:
    """`np.add.at` for tables, which NumPy does slowly."""
    for index in range(len(rows)):
        for column in range(table.shape[1]):
            totals[rows[index], column] += table[index, column]
