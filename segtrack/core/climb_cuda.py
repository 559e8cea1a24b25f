"""The mean shift filter on an NVIDIA GPU: one thread climbs from each pixel.

It reads the same features and the same profiles as `climb`. The CPU path never imports this.
"""

import functools
import math
import threading
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import cuda, float32, int32

from segtrack.core.climb import FAR, GAUSSIAN_CUTOFF, MAX_DRIFT, Climbs, Features, Window
from segtrack.core.profiles import GAUSSIAN, weight

_BLOCK = (16, 8)  # neighbours read nearly the same window, which the cache then holds


@functools.cache
def build_kernel(bands: int, kernel: int) -> Callable[..., None]:
    """The kernel for this many bands, whose sums then stay in registers."""
    end = np.float32(GAUSSIAN_CUTOFF**2 if kernel == GAUSSIAN else 1)

    def climb(padded: Any, sizes: Any, reals: Any, drift: Any, values: Any, steps: Any) -> None:
        front, top, left, depth, height, width = (
            sizes[0],
            sizes[1],
            sizes[2],
            sizes[3],
            sizes[4],
            sizes[5],
        )
        plane, slice_stride, row_stride, max_iter = sizes[6], sizes[7], sizes[8], sizes[9]
        radius_z, radius_y, radius_x = reals[0], reals[1], reals[2]
        unit_z, unit_y, unit_x, tol_squared = reals[3], reals[4], reals[5], reals[6]
        zero, one, two = float32(0), float32(1), float32(2)

        # Blocks are numbered along one axis, since the others are limited to 65,535.
        across = (width + _BLOCK[0] - 1) // _BLOCK[0]
        column = cuda.blockIdx.x % across * _BLOCK[0] + cuda.threadIdx.x
        row = cuda.blockIdx.x // across * _BLOCK[1] + cuda.threadIdx.y
        if column >= width or row >= depth * height:
            return
        pixel, pixels = row * width + column, depth * height * width
        origin = (
            (front + row // height) * slice_stride
            + (top + row % height) * row_stride
            + left
            + column
        )

        centre = cuda.local.array(bands, float32)
        offsets = cuda.local.array(bands, float32)
        sums = cuda.local.array(bands, float32)
        for band in range(bands):
            centre[band] = padded[origin + band * plane]
        z = y = x = zero
        taken = 0
        while centre[0] < float32(FAR / 2) and taken <= 0 and -taken < max_iter:
            first_z = float32(math.floor(z - radius_z)) + one
            first_y = float32(math.floor(y - radius_y)) + one
            first_x = float32(math.floor(x - radius_x)) + one
            corner = (
                origin
                + int32(first_z) * slice_stride
                + int32(first_y) * row_stride
                + int32(first_x)
            )
            total = sum_z = sum_y = sum_x = zero
            for band in range(bands):
                sums[band] = zero
            dz = first_z - z
            for layer in range(int32(math.ceil(two * radius_z))):
                dy = first_y - y
                for line in range(int32(math.ceil(two * radius_y))):
                    index, dx = corner + layer * slice_stride + line * row_stride, first_x - x
                    flat = dz * dz * unit_z + dy * dy * unit_y
                    for step in range(int32(math.ceil(two * radius_x))):
                        u = flat + dx * dx * unit_x
                        for band in range(bands):
                            offsets[band] = padded[index + step + band * plane] - centre[band]
                            u += offsets[band] * offsets[band]
                        if u < end:
                            share = weight(kernel, u)
                            total += share
                            sum_z, sum_y, sum_x = (
                                sum_z + share * dz,
                                sum_y + share * dy,
                                sum_x + share * dx,
                            )
                            for band in range(bands):
                                sums[band] += share * offsets[band]
                        dx += one
                    dy += one
                dz += one

            scale = one / max(total, float32(1e-20))
            dz, dy, dx = sum_z * scale, sum_y * scale, sum_x * scale
            next_z, next_y, next_x = z + dz, y + dy, x + dx
            if (
                next_z * next_z * unit_z + next_y * next_y * unit_y + next_x * next_x * unit_x
                > float32(MAX_DRIFT**2)
            ):
                break
            z, y, x = next_z, next_y, next_x
            length = dz * dz * unit_z + dy * dy * unit_y + dx * dx * unit_x
            for band in range(bands):
                shift = sums[band] * scale
                centre[band] += shift
                length += shift * shift
            taken = taken - 1 if length >= tol_squared else 1 - taken

        steps[pixel] = taken
        if depth > 1:
            drift[pixel] = z
            pixel_y = pixel + pixels
        else:
            pixel_y = pixel
        drift[pixel_y], drift[pixel_y + pixels] = y, x
        for band in range(bands):
            values[band * pixels + pixel] = centre[band]

    return climb


@functools.cache
def _compiled_kernel(bands: int, kernel: int) -> Any:
    return cuda.jit(build_kernel(bands, kernel))


class _Buffers:
    """Device arrays that only ever grow, so that frames and tiles reuse them."""

    def __init__(self) -> None:
        self.arrays: dict[str, Any] = {}

    def get(self, name: str, size: int, dtype: Any) -> Any:
        if name not in self.arrays or self.arrays[name].size < size:
            self.arrays.pop(name, None)
            self.arrays[name] = cuda.device_array(size, dtype)
        return self.arrays[name][:size]

    def upload(self, name: str, array: np.ndarray) -> Any:
        on_device = self.get(name, array.size, array.dtype)
        on_device.copy_to_device(array.reshape(-1))
        return on_device


_buffers = _Buffers()
_turn = threading.Lock()  # tiles share one device and one set of buffers


def is_available() -> bool:
    try:
        return bool(cuda.is_available())
    except Exception:  # a missing or mismatched driver fails in many ways
        return False


def climb_pixels(features: Features, window: Window) -> Climbs:
    """As `climb.climb_pixels`."""
    padded, shape = features.padded, features.shape
    bands, pixels = len(padded), math.prod(shape)
    strides = (padded[0].size, padded[0, 0].size, padded.shape[3])
    sizes = np.array([*features.margins, *shape, *strides, window.max_iter], np.int64)
    reals = np.array(
        [*window.radii, *(width**-2 for width in window.bandwidths), window.tol**2], np.float32
    )
    result = Climbs(
        np.empty((3 if shape[0] > 1 else 2, *shape), np.float32),
        np.empty((bands, *shape), np.float32),
        np.empty(shape, np.int16),
    )
    blocks = math.ceil(shape[2] / _BLOCK[0]) * math.ceil(pixels // shape[2] / _BLOCK[1])
    with _turn, warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*Grid size")  # a small image cannot fill the GPU
        inputs = [
            _buffers.upload(*item)
            for item in (("padded", padded), ("sizes", sizes), ("reals", reals))
        ]
        outputs = [
            _buffers.get(name, host.size, host.dtype) for name, host in result._asdict().items()
        ]
        _compiled_kernel(bands, window.kernel)[blocks, _BLOCK](*inputs, *outputs)
        for on_device, host in zip(outputs, result, strict=True):
            on_device.copy_to_host(host.reshape(-1))
    return result
