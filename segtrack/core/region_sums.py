"""The nodes of the region adjacency graph, summed a run at a time.

A run is a stretch of one line of pixels that has one label. `labels` and `box` are as in
`graph_sums`.
"""

import numpy as np

from segtrack.core import graph, lanes
from segtrack.core.climb import Features
from segtrack.core.feature_maps import (
    BINS,
    CHANNELS,
    FINE,
    HISTOGRAMS,
    MARKS,
    MIDDLE,
    TEXTURE_X,
    TEXTURE_Y,
    FeatureMaps,
)
from segtrack.core.jit import compiled, inlined

_Z, _Y, _X = range(3)
_MAP_COLUMNS = graph.BANDS - graph.FIRST_OF_MAPS


@compiled
def sum_regions(
    labels: np.ndarray, count: int, features: Features, maps: FeatureMaps, box: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the `moments` and `histograms` of a `RegionGraph` of `count` regions."""
    moments = np.zeros((count + 1, graph.BANDS + 2 * len(features.padded)))
    histograms = np.zeros((count + 1, HISTOGRAMS * BINS), np.float32)
    columns, cell = maps.planes.shape[3], np.uint32(maps.cell)
    totals = np.zeros((columns + 2, _MAP_COLUMNS))
    shading, stops = np.empty(columns, np.float32), np.empty(labels.shape[2], np.uint32)
    for z in range(box[_Z, 0], box[_Z, 1]):
        for y in range(box[_Y, 0], box[_Y, 1]):
            row, line = y // maps.cell, labels[z, y]
            if y == box[_Y, 0] or y % maps.cell == 0:
                _measure_shading(maps, z, row, shading)
                _accumulate_cells(maps, z, row, shading, totals)
            start = np.uint32(box[_X, 0])
            for stop in stops[: _find_runs(line, start, box[_X, 1], stops)]:
                label, length = line[start], np.int64(stop - start)
                if label:
                    sums = moments[label]
                    sums[graph.AREA] += length
                    sums[graph.POSITIONS + _Z] += length * z
                    sums[graph.POSITIONS + _Y] += length * y
                    sums[graph.POSITIONS + _X] += length * (start + (length - 1) / 2)
                    goes_on = start > 0 and line[start - 1] == label  # from the tile before
                    _add_bands(features, maps, (z, y, np.int64(start)), length, goes_on, sums)
                    _add_cells(totals, cell, start, stop, sums[graph.FIRST_OF_MAPS :])
                    _count_bins(maps, z, row, start, stop, histograms[label])
                start = stop
    return moments, histograms


@inlined
def _find_runs(line: np.ndarray, start: int, stop: int, stops: np.ndarray) -> int:
    """List the x after each run between `start` and `stop`, and return how many there are."""
    count = 0
    for x in range(np.uint64(start + 1), np.uint64(stop)):
        stops[np.uint64(count)] = x  # always written, since a branch would be mispredicted
        count += line[x] != line[x - np.uint64(1)]
    stops[count] = stop
    return count + 1


@inlined
def _measure_shading(maps: FeatureMaps, z: int, row: int, shading: np.ndarray) -> None:
    """For a row of cells, the root of the gradient of lightness at the middle blur."""
    line = maps.planes[MIDDLE, z, row]
    below, beside = maps.planes[MIDDLE, z, min(row + 1, maps.planes.shape[2] - 1)], line[1:]
    shading[-1], per_step = 0, np.float32(1) / maps.steps[_X]
    for column in range(len(beside)):
        shading[column] = beside[column] - line[column]
    for column in range(len(line)):
        dx, dy = shading[column], below[column] - line[column]
        shading[column] = np.sqrt(np.sqrt(dx * dx + dy * dy) * per_step)


@inlined
def _accumulate_cells(
    maps: FeatureMaps, z: int, row: int, shading: np.ndarray, totals: np.ndarray
) -> None:
    """Fill `totals[c]`, the sums of the cells before column c, in the order of the moments."""
    planes, first = maps.planes, graph.FIRST_OF_MAPS
    for column in range(len(shading)):
        before, after = totals[column], totals[column + 1]
        texture = planes[TEXTURE_X, z, row, column] + planes[TEXTURE_Y, z, row, column]
        after[graph.TEXTURE - first] = before[graph.TEXTURE - first] + texture
        after[graph.SHADING - first] = before[graph.SHADING - first] + shading[column]
        for mark in range(MARKS):
            place = graph.MARK_SUMS - first + mark
            after[place] = before[place] + maps.marks[mark, z, row, column]
        for channel in range(CHANNELS):
            value = planes[FINE + channel, z, row, column]
            sums, squares = graph.CHANNEL_SUMS + channel, graph.CHANNEL_SQUARES + channel
            after[sums - first] = before[sums - first] + value
            after[squares - first] = before[squares - first] + value * value


@inlined
def _add_cells(totals: np.ndarray, cell: int, start: int, stop: int, sums: np.ndarray) -> None:
    """Add a run's part of `totals` to `sums`. Each pixel counts the cell that it lies in once."""
    (first, before), (last, within) = divmod(start, cell), divmod(stop, cell)
    past_first, past_last = np.uint64(first + 1), np.uint64(last + 1)
    for column in range(_MAP_COLUMNS):
        head = totals[first, column] * (cell - before) + totals[past_first, column] * before
        tail = totals[last, column] * (cell - within) + totals[past_last, column] * within
        sums[column] += tail - head


@inlined
def _count_bins(
    maps: FeatureMaps, z: int, row: int, start: int, stop: int, counts: np.ndarray
) -> None:
    cell = np.uint32(maps.cell)
    column, x = np.uint64(start // cell), np.uint64(start)
    while x < stop:
        end = min((column + np.uint64(1)) * cell, np.uint64(stop))
        for histogram in range(HISTOGRAMS):
            place = np.uint64(histogram * BINS) + maps.bins[histogram, z, row, column]
            counts[place] += np.float32(np.int32(end - x))
        column, x = column + np.uint64(1), end


@inlined
def _add_bands(
    features: Features,
    maps: FeatureMaps,
    first: tuple[int, int, int],
    length: int,
    goes_on: bool,
    sums: np.ndarray,
) -> None:
    """Add the sums of the image's own bands over a run, whose `first` pixel is (z, y, x)."""
    (padded, (front, top, left), _), (z, y, x) = features, first
    origin = ((front + z) * padded.shape[2] + top + y) * padded.shape[3] + left + x
    numbers = lanes.lane_numbers()
    noise = lanes.zeros_like(numbers)
    plane = padded.shape[1] * padded.shape[2] * padded.shape[3]
    for band in range(len(padded)):
        gain, shift = maps.gain[band], maps.shift[band]
        total = squares = lanes.zeros_like(numbers)
        for offset in range(0, length, lanes.WIDTH):
            index = band * plane + origin + offset
            inside = numbers < length - offset
            here = lanes.load_one(padded, index)
            value = (here * gain - shift) * inside
            has_left = inside * (np.int64(-offset - goes_on) < numbers)
            step = (here - lanes.load_one(padded, index - 1)) * has_left * gain
            total, squares, noise = total + value, squares + value * value, noise + step * step
        column, square_column = graph.band_columns(band)
        sums[column] += lanes.total(total)
        sums[square_column] += lanes.total(squares)
    sums[graph.NOISE] += lanes.total(noise)
