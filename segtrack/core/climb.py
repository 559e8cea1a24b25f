"""The mean shift filter: every pixel climbs the density of (position, range values).

An image is always a volume here, of shape (depth, height, width), with depth 1 for a picture.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from segtrack.core import lanes
from segtrack.core.jit import compiled, inlined
from segtrack.core.profiles import BIWEIGHT, EPANECHNIKOV, GAUSSIAN, weight
from segtrack.core.threads import blocks, map_threads

# Borders and masked pixels hold this value, so they fall outside every window with no branch.
FAR = 1e17
# In sigmas. The weight there is 1% of the peak.
GAUSSIAN_CUTOFF = 3.0
# A path stops before it strays this many bandwidths from its pixel, so tiles have a known halo.
MAX_DRIFT = 4.0

_BATCH = 512  # pixels in flight: their state fits the first-level cache
_SAMPLES_PER_TASK = 4_000_000


class Window(NamedTuple):
    """How pixels climb. Per-axis fields are (z, y, x)."""

    kernel: int
    bandwidths: tuple[float, float, float]  # in pixels of each axis
    radii: tuple[float, float, float]  # in pixels of each axis
    tol: float
    max_iter: int


class Features(NamedTuple):
    """Range values in bandwidths: float32 planes, one per band, inside a margin of FAR."""

    padded: np.ndarray  # (bands, depth, height, width), each spatial axis with its margins
    margins: tuple[int, int, int]
    shape: tuple[int, int, int]

    @property
    def values(self) -> np.ndarray:
        """A view of the planes without their margins."""
        inner = (slice(m, m + size) for m, size in zip(self.margins, self.shape, strict=True))
        return self.padded[(slice(None), *inner)]

    def narrowed(self, box: np.ndarray) -> "Features":
        """The same planes, with all outside `box`, (start, stop) per axis, counted as margin."""
        front, top, left = (self.margins + box[:, 0]).tolist()
        depth, height, width = np.diff(box)[:, 0].tolist()
        return Features(self.padded, (front, top, left), (depth, height, width))


class Climbs(NamedTuple):
    """Where each pixel's path ended."""

    drift: np.ndarray  # (axes, depth, height, width): pixels moved along (z,) y and x
    values: np.ndarray  # (bands, depth, height, width), in bandwidths; FAR where masked
    steps: np.ndarray  # (depth, height, width) int16; negative where the path was cut short


def make_window(
    kernel: int,
    bandwidths: tuple[float, ...],
    shape: tuple[int, ...],
    tol: float,
    max_iter: int,
) -> Window:
    """Size the window for an image; it need never be wider than the image is."""
    reach = GAUSSIAN_CUTOFF if kernel == GAUSSIAN else 1.0
    # Under half a pixel a window holds one sample on that axis; flooring avoids overflow.
    z, y, x = (max(float(bandwidth), 0.01) for bandwidth in bandwidths)
    depth, height, width = (
        min(max(reach * bandwidth, 0.5), size - 0.5)
        for bandwidth, size in zip((z, y, x), shape, strict=True)
    )
    return Window(kernel, (z, y, x), (depth, height, width), float(tol), int(max_iter))


def allocate_features(bands: int, shape: tuple[int, int, int], window: Window) -> Features:
    """Return features that are FAR everywhere, for the caller to fill through `values`."""
    z, y, x = (math.ceil(radius) + 1 for radius in window.radii)
    z = z if window.radii[0] > 0.5 else 0
    size = (bands, shape[0] + 2 * z, shape[1] + 2 * y, shape[2] + 2 * x + lanes.WIDTH)
    return Features(np.full(size, FAR, np.float32), (z, y, x), shape)


def climb_pixels(features: Features, window: Window, threads: int | None) -> Climbs:
    """Climb from every pixel. No path depends on another, so neither threads nor tiles matter."""
    bands, shape = len(features.padded), features.shape
    pixels, axes = math.prod(shape), 3 if shape[0] > 1 else 2
    ends, steps = np.empty((axes + bands, pixels), np.float32), np.empty(pixels, np.int16)
    # Tuples carry the number of bands in their type, which unrolls the loops over them.
    planes = tuple(band * features.padded[0].size for band in range(bands))
    rows = tuple((3 + band) * _BATCH for band in range(bands))
    samples = bands * math.prod(2 * radius for radius in window.radii)
    map_threads(
        lambda block: _climb(features, planes, rows, window, block.start, block.stop, ends, steps),
        blocks(pixels, max(_BATCH, int(_SAMPLES_PER_TASK / samples))),
        threads,
    )
    return Climbs(
        ends[:axes].reshape(-1, *shape), ends[axes:].reshape(-1, *shape), steps.reshape(shape)
    )


@inlined
def _place_windows(
    padded: np.ndarray,
    window: Window,
    origins: np.ndarray,
    points: np.ndarray,
    count: int,
    corners: np.ndarray,
    gaps: np.ndarray,
) -> None:
    """Find the first sample of each point's window, and its offset from the point."""
    strides = (padded.shape[2] * padded.shape[3], padded.shape[3], 1)
    for slot in range(count):
        corners[slot] = origins[slot]
    for axis in range(3):
        radius, stride = np.float32(window.radii[axis]), strides[axis]
        for slot in range(count):
            first = np.floor(points[axis, slot] - radius) + np.float32(1)
            gaps[axis, slot] = first - points[axis, slot]
            corners[slot] += np.int32(first) * stride


@inlined
def _sum_window(
    kernel: int,
    padded: np.ndarray,
    planes: tuple[int, ...],
    window: Window,
    centre: Any,
    corner: int,
    gap: tuple[float, float, float],
    row_terms: np.ndarray,
) -> Any:
    """Sum the weights around a point, and the weighted offsets along z, y, x and each band.

    Offsets are taken from the point itself, so precision does not depend on where it is.
    """
    unit_z, unit_y, unit_x = _units(window)
    slices, rows = math.ceil(2 * window.radii[0]), math.ceil(2 * window.radii[1])
    chunks = math.ceil(2 * window.radii[2] / lanes.WIDTH)
    row_stride, slice_stride = padded.shape[3], padded.shape[2] * padded.shape[3]
    numbers = lanes.lane_numbers()
    for first in range(0, rows, lanes.WIDTH):
        dy = numbers + np.float32(first) + gap[1]
        lanes.store(row_terms, first, dy * dy * unit_y)

    total = sum_z = sum_y = sum_x = zero = lanes.zeros_like(numbers)
    sum_range = lanes.zeros_like(centre)
    dz, dx, chunk = zero + gap[0], numbers + gap[2], 0
    for _ in range(slices * chunks):
        flat = dx * dx * unit_x + dz * dz * unit_z
        index = corner + chunk * lanes.WIDTH
        strip = stacked = zero
        for row in range(rows):
            offsets = lanes.load(padded, index, planes) - centre
            u = lanes.add_squares(flat + row_terms[row], offsets)
            weights = weight(kernel, u)
            if kernel == GAUSSIAN:
                weights = weights * (u < GAUSSIAN_CUTOFF**2)
            strip = strip + weights
            stacked = stacked + strip  # counts each row once for itself and each one below
            sum_range = sum_range + weights * offsets
            index += row_stride
        total, sum_z, sum_x = total + strip, sum_z + strip * dz, sum_x + strip * dx
        sum_y = sum_y + (strip * (gap[1] + np.float32(rows)) - stacked)
        chunk, dx = chunk + 1, dx + lanes.WIDTH
        if chunk == chunks:
            chunk, dx = 0, numbers + gap[2]
            corner, dz = corner + slice_stride, dz + 1
    return lanes.stack((total, sum_z, sum_y, sum_x, sum_range))


@inlined
def _units(window: Window) -> tuple[float, float, float]:
    """What turns a squared offset in pixels into squared bandwidths, per axis."""
    z, y, x = window.bandwidths
    return np.float32(1 / (z * z)), np.float32(1 / (y * y)), np.float32(1 / (x * x))


@inlined
def _take_steps(
    window: Window, sums: np.ndarray, points: np.ndarray, count: int, lengths: np.ndarray
) -> None:
    """Move each point to its window's mean. Note the squared step, or -1 if it strays too far."""
    unit_z, unit_y, unit_x = _units(window)
    for slot in range(count):
        share = np.float32(1) / max(sums[0, slot], np.float32(1e-20))
        dz, dy, dx = sums[1, slot] * share, sums[2, slot] * share, sums[3, slot] * share
        z, y, x = points[0, slot] + dz, points[1, slot] + dy, points[2, slot] + dx
        near = z * z * unit_z + y * y * unit_y + x * x * unit_x <= np.float32(MAX_DRIFT**2)
        sums[0, slot] = share if near else np.float32(0)
        lengths[slot] = (
            dz * dz * unit_z + dy * dy * unit_y + dx * dx * unit_x if near else np.float32(-1)
        )
    for field in range(len(points)):
        is_band = np.float32(field >= 3)
        for slot in range(count):
            shift = sums[1 + field, slot] * sums[0, slot]
            points[field, slot] += shift
            lengths[slot] += is_band * shift * shift


@compiled
def _climb(
    features: Features,
    planes: tuple[int, ...],
    rows: tuple[int, ...],
    window: Window,
    start: int,
    stop: int,
    ends: np.ndarray,
    steps: np.ndarray,
) -> None:
    """Climb from pixels `start` to `stop`, in batches that move in step and so vectorise."""
    padded, margins, (_, height, width) = features
    flat, fields = padded.reshape(-1), 3 + len(planes)
    # A point is an integer origin, and a column of an offset along z, y and x and its range values.
    origins, points = np.empty(_BATCH, np.int64), np.empty((fields, _BATCH), np.float32)
    pixels, corners = np.empty(_BATCH, np.uint64), np.empty(_BATCH, np.int64)
    gaps, lengths = np.empty((3, _BATCH), np.float32), np.empty(_BATCH, np.float32)
    going, done = np.empty(_BATCH, np.uint32), np.empty(_BATCH, np.uint32)
    unsummed = np.zeros((lanes.WIDTH, 1 + fields, lanes.WIDTH), np.float32)
    sums = np.empty((1 + fields, _BATCH), np.float32)
    row_terms = np.empty(math.ceil(2 * window.radii[1]) + lanes.WIDTH, np.float32)
    tol = np.float32(window.tol**2)

    z, y, x = start // (height * width), start // width % height, start % width
    pixel = start
    while pixel < stop:
        count = 0
        while count < _BATCH and pixel < stop:
            origin = (
                ((z + margins[0]) * padded.shape[2] + y + margins[1]) * padded.shape[3]
                + x
                + margins[2]
            )
            if flat[origin] < FAR / 2:
                origins[count], pixels[count] = origin, pixel
                count += 1
            else:
                steps[pixel] = 0
                for field in range(len(ends)):
                    ends[field, pixel] = FAR * (field >= len(ends) - len(planes))
            pixel, x = pixel + 1, x + 1
            if x == width:
                x, y = 0, y + 1
                if y == height:
                    y, z = 0, z + 1
        for field in range(fields):
            for slot in range(count):
                points[field, slot] = (
                    flat[np.uint64(origins[slot] + planes[field - 3])] if field >= 3 else 0
                )

        step = 0
        while count:
            step += 1
            _place_windows(padded, window, origins, points, count, corners, gaps)
            for first in range(0, count, lanes.WIDTH):
                for slot in range(np.uint64(first), np.uint64(min(first + lanes.WIDTH, count))):
                    gap = (gaps[0, slot], gaps[1, slot], gaps[2, slot])
                    around = (
                        padded,
                        planes,
                        window,
                        lanes.repeat(points, slot, rows),
                        corners[slot],
                        gap,
                        row_terms,
                    )
                    # A constant kernel gives each profile a loop of its own, free of branches.
                    if window.kernel == EPANECHNIKOV:
                        moments = _sum_window(np.int64(EPANECHNIKOV), *around)
                    elif window.kernel == BIWEIGHT:
                        moments = _sum_window(np.int64(BIWEIGHT), *around)
                    else:
                        moments = _sum_window(np.int64(GAUSSIAN), *around)
                    lanes.store(
                        unsummed, (np.int64(slot) - first) * (1 + fields) * lanes.WIDTH, moments
                    )
                for row in range(1 + fields):
                    totals = lanes.load_totals(
                        unsummed, row * lanes.WIDTH, (1 + fields) * lanes.WIDTH
                    )
                    lanes.store(sums, row * _BATCH + first, totals)
            _take_steps(window, sums, points, count, lengths)

            # Sorting the slots without a branch is faster than mispredicting which go on.
            moving = finished = 0
            for slot in range(count):
                goes_on = (lengths[slot] >= tol) & (step < window.max_iter)
                going[np.uint64(moving)] = done[np.uint64(finished)] = slot
                moving, finished = moving + goes_on, finished + (not goes_on)
            for slot in done[:finished]:
                has_drifted = lengths[slot] < 0
                steps[pixels[slot]] = (
                    has_drifted - step if has_drifted or lengths[slot] >= tol else step
                )
                for field in range(len(ends)):
                    ends[field, pixels[slot]] = points[np.uint64(fields - len(ends) + field), slot]
            for slot in range(moving):
                origins[slot], pixels[slot] = origins[going[slot]], pixels[going[slot]]
                for field in range(fields):
                    points[field, slot] = points[field, going[slot]]
            count = moving
