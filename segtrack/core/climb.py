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

_BATCH = 256  # pixels in flight: their state fits the first-level cache
_SAMPLES_PER_TASK = 2_000_000
_LAYOUT = 4  # a row of sums holds the weight, z, y and x, and then the bands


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
    """Climb from every pixel. No path depends on another, so neither do threads or tiles matter."""
    bands, (depth, height, width) = len(features.padded), features.shape
    pixels = depth * height * width
    drift = np.empty((3 if depth > 1 else 2, pixels), np.float32)
    values = np.empty((bands, pixels), np.float32)
    steps = np.empty(pixels, np.int16)
    # Tuples carry the number of bands in their type, which unrolls the loops over them.
    planes = tuple(band * features.padded[0].size for band in range(bands))
    columns = tuple(range(bands))
    samples = bands * math.prod(2 * radius for radius in window.radii)

    def climb_block(block: slice) -> None:
        _climb(features, planes, columns, window, block.start, block.stop, drift, values, steps)

    map_threads(climb_block, blocks(pixels, max(_BATCH, int(4 * _SAMPLES_PER_TASK / samples))), threads)
    shape = features.shape
    return Climbs(drift.reshape(-1, *shape), values.reshape(-1, *shape), steps.reshape(shape))


@inlined
def _place_windows(
    padded: np.ndarray,
    window: Window,
    origins: np.ndarray,
    points: np.ndarray,
    active: np.ndarray,
    count: int,
    corners: np.ndarray,
    gaps: np.ndarray,
) -> None:
    """Find the first sample of each active point's window, and its offset from the point."""
    strides = (padded.shape[2] * padded.shape[3], padded.shape[3], 1)
    for slot in range(count):
        pixel = active[slot]
        corner = origins[pixel]
        for axis in range(3):
            first = np.floor(points[pixel, axis] - np.float32(window.radii[axis])) + np.float32(1)
            gaps[slot, axis] = first - points[pixel, axis]
            corner += int(first) * strides[axis]
        corners[slot] = corner


@inlined
def _sum_windows(
    kernel: int,
    padded: np.ndarray,
    planes: tuple[int, ...],
    columns: tuple[int, ...],
    window: Window,
    points: np.ndarray,
    active: np.ndarray,
    count: int,
    corners: np.ndarray,
    gaps: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Sum the weights, and the weighted offsets, around each active point.

    Offsets are taken from the point itself, so precision does not depend on where it is.
    """
    unit_z = np.float32(window.bandwidths[0] ** -2)
    unit_y = np.float32(window.bandwidths[1] ** -2)
    unit_x = np.float32(window.bandwidths[2] ** -2)
    slices, rows = math.ceil(2 * window.radii[0]), math.ceil(2 * window.radii[1])
    chunks = math.ceil(2 * window.radii[2] / lanes.WIDTH)
    row_stride, slice_stride = padded.shape[3], padded.shape[2] * padded.shape[3]
    across = lanes.lane_numbers()
    zero = lanes.zeros_like(across)

    for slot in range(count):
        centre = lanes.repeat(points, active[slot] * points.shape[1] + 3, columns)
        total = sum_z = sum_y = sum_x = zero
        sum_range = lanes.zeros_like(centre)
        dz, dx = zero + gaps[slot, 0], across + gaps[slot, 2]
        corner, chunk = corners[slot], 0
        for _ in range(slices * chunks):
            dy = zero + gaps[slot, 1]
            flat = dx * dx * unit_x + dz * dz * unit_z
            index = corner + chunk * lanes.WIDTH
            strip = zero
            for _ in range(rows):
                offsets = lanes.load(padded, index, planes) - centre
                u = lanes.add_squares(dy * dy * unit_y + flat, offsets)
                weights = weight(kernel, u)
                if kernel == GAUSSIAN:
                    weights = weights * (u < GAUSSIAN_CUTOFF**2)
                strip = strip + weights
                sum_y = sum_y + weights * dy
                sum_range = sum_range + weights * offsets
                dy = dy + 1
                index += row_stride
            total = total + strip
            sum_z = sum_z + strip * dz
            sum_x = sum_x + strip * dx
            chunk, dx = chunk + 1, dx + lanes.WIDTH
            if chunk == chunks:
                chunk, dx = 0, across + gaps[slot, 2]
                corner, dz = corner + slice_stride, dz + 1
        moments = lanes.stack((total, sum_z, sum_y, sum_x, sum_range))
        lanes.store_sums(sums, slot * sums.shape[1], moments)


@inlined
def _take_steps(
    bands: int,
    window: Window,
    sums: np.ndarray,
    points: np.ndarray,
    active: np.ndarray,
    count: int,
    step: int,
    steps: np.ndarray,
) -> int:
    """Move each active point to its window's mean; keep in `active` those that must go on."""
    unit_z = np.float32(window.bandwidths[0] ** -2)
    unit_y = np.float32(window.bandwidths[1] ** -2)
    unit_x = np.float32(window.bandwidths[2] ** -2)
    one = np.float32(1)
    remaining = 0
    for slot in range(count):
        pixel = active[slot]
        share = one / max(sums[slot, 0], np.float32(1e-20))
        dz, dy, dx = sums[slot, 1] * share, sums[slot, 2] * share, sums[slot, 3] * share
        z, y, x = points[pixel, 0] + dz, points[pixel, 1] + dy, points[pixel, 2] + dx
        if z * z * unit_z + y * y * unit_y + x * x * unit_x > np.float32(MAX_DRIFT**2):
            continue
        points[pixel, 0], points[pixel, 1], points[pixel, 2] = z, y, x
        length = dz * dz * unit_z + dy * dy * unit_y + dx * dx * unit_x
        for band in range(bands):
            shift = sums[slot, _LAYOUT + band] * share
            points[pixel, 3 + band] += shift
            length += shift * shift
        moving = length >= np.float32(window.tol**2)
        steps[pixel] = step - 2 * step * moving
        active[remaining] = pixel
        remaining += moving
    return remaining


@compiled
def _climb(
    features: Features,
    planes: tuple[int, ...],
    columns: tuple[int, ...],
    window: Window,
    start: int,
    stop: int,
    drift: np.ndarray,
    values: np.ndarray,
    steps: np.ndarray,
) -> None:
    """Climb from pixels `start` to `stop`, a batch in step, which hides each step's latency."""
    padded, margins, (_, height, width) = features
    flat = padded.reshape(-1)
    bands = len(planes)
    origins = np.empty(_BATCH, np.int64)
    active = np.empty(_BATCH, np.uint32)
    corners = np.empty(_BATCH, np.int64)
    gaps = np.empty((_BATCH, 3), np.float32)
    points = np.empty((_BATCH, 3 + bands), np.float32)  # an offset from the origin, then range
    sums = np.empty((_BATCH, -(-(_LAYOUT + bands) // lanes.WIDTH) * lanes.WIDTH), np.float32)

    z, y, x = start // (height * width), start // width % height, start % width
    for first in range(start, stop, _BATCH):
        size = min(_BATCH, stop - first)
        taken = steps[first : first + size]
        count = 0
        for pixel in range(size):
            row = (z + margins[0]) * padded.shape[2] + y + margins[1]
            origin = origins[pixel] = row * padded.shape[3] + x + margins[2]
            points[pixel, 0] = points[pixel, 1] = points[pixel, 2] = 0
            for band in range(bands):
                points[pixel, 3 + band] = flat[np.uint64(origin + planes[band])]
            taken[pixel] = 0
            active[count] = pixel
            count += points[pixel, 3] < FAR / 2
            x += 1
            if x == width:
                x, y = 0, y + 1
                if y == height:
                    y, z = 0, z + 1

        for step in range(1, window.max_iter + 1):
            if count == 0:
                break
            _place_windows(padded, window, origins, points, active, count, corners, gaps)
            batch = (padded, planes, columns, window, points, active, count, corners, gaps, sums)
            # A constant kernel gives each profile a loop of its own, free of branches.
            if window.kernel == EPANECHNIKOV:
                _sum_windows(np.int64(EPANECHNIKOV), *batch)
            elif window.kernel == BIWEIGHT:
                _sum_windows(np.int64(BIWEIGHT), *batch)
            else:
                _sum_windows(np.int64(GAUSSIAN), *batch)
            count = _take_steps(bands, window, sums, points, active, count, step, taken)

        for axis in range(len(drift)):
            for pixel in range(size):
                drift[axis, np.uint64(first + pixel)] = points[pixel, 3 - len(drift) + axis]
        for band in range(bands):
            for pixel in range(size):
                values[band, np.uint64(first + pixel)] = points[pixel, 3 + band]
