"""The mean shift filter on an image: build the features, climb, and turn modes back to pixels."""

import dataclasses
import functools
import math
from types import ModuleType

import numpy as np
from numpy.typing import ArrayLike

from segtrack import defaults
from segtrack.core import climb, climb_cpu
from segtrack.core.jit import is_cuda_simulated
from segtrack.core.profiles import KERNEL_NUMBERS
from segtrack.core.threads import map_threads, strips
from segtrack.errors import DataError, UsageError, import_extra
from segtrack.options.images import FilterOptions
from segtrack.segmentation.pixels import (
    Layout,
    Pixels,
    read_layout,
    read_pixels,
    require_fits_memory,
)
from segtrack.segmentation.statistics import ImageStatistics, estimate_statistics, take_sample

_VALUES_PER_STRIP = 2**17  # small enough for a strip's temporaries to stay in cache
_SMOOTH_WIDENING = 2
_FEATURE_LIMIT = climb.FAR / 1e5


def make_window(layout: Layout, options: FilterOptions) -> climb.Window:
    bandwidths = tuple(options.window_radius / stretch for stretch in layout.stretch)
    window = climb.make_window(
        KERNEL_NUMBERS[options.kernel],
        bandwidths,
        layout.volume_shape,
        options.tol,
        options.max_iter,
    )
    samples = math.prod(math.ceil(2 * radius) for radius in window.radii)
    if samples > defaults.MAX_WINDOW_SAMPLES:
        raise UsageError(
            f"spatial_bandwidth={options.window_radius:g} makes a window of {samples:,} "
            f"pixels, "
            f"past the limit of {defaults.MAX_WINDOW_SAMPLES:,}: lower it, or shrink the image"
        )
    return window


def make_features(
    pixels: Pixels, statistics: ImageStatistics, window: climb.Window, threads: int | None
) -> climb.Features:
    depth, height, width, bands = pixels.data.shape
    features = climb.allocate_features(bands, (depth, height, width), window)
    gain = (1 / statistics.bandwidth).astype(np.float32)[:, None, None]

    def fill(strip: tuple[int, slice]) -> None:
        data, out = pixels.data[strip], features.values[:, *strip]
        valid = None if pixels.valid is None else pixels.valid[strip]
        planes = statistics.encoding.encode(
            data if valid is None else np.where(valid[..., None], data, 0)
        )
        with np.errstate(over="ignore"):
            planes *= gain
        np.clip(planes, -_FEATURE_LIMIT, _FEATURE_LIMIT, out=out)
        if valid is not None:
            out[:, ~valid] = climb.FAR

    map_threads(fill, strips(pixels.data.shape, _VALUES_PER_STRIP), threads)
    return features


def climb_features(
    features: climb.Features, starts: np.ndarray, window: climb.Window, options: FilterOptions
) -> climb.Climbs:
    if options.device == "cuda":
        cuda = load_cuda()
        try:
            return cuda.climb_pixels(features, starts, window)
        except Exception as error:  # the driver and the compiler each have errors of many types
            cause = str(error).strip().partition("\n")[0] or type(error).__name__
            raise DataError(
                f"the GPU failed ({cause}): use device cpu, or tile_size if it is out of memory"
            ) from error
    return climb_cpu.climb_pixels(features, starts, window, options.threads)


@functools.cache
def load_cuda() -> ModuleType:
    """The GPU's filter, or an error that says what is missing. There is no falling back."""
    if not is_cuda_simulated():
        import_extra("numba_cuda", "cuda", "device cuda")
    module = import_extra("segtrack.core.climb_cuda", "cuda", "device cuda")
    if not module.is_available():
        raise DataError(
            "device cuda needs an NVIDIA GPU and its driver, and none answers: use device cpu"
        )
    return module


def smooth_image(image: np.ndarray, mask: ArrayLike | None, options: FilterOptions) -> np.ndarray:
    """Give each pixel its mode's range values. Masked pixels keep their own."""
    layout = read_layout(image.shape, image.dtype, options)
    require_fits_memory(layout.shape)
    window = make_window(layout, options)
    pixels = read_pixels(image, mask, layout)
    statistics = estimate_statistics([take_sample(pixels, layout)], layout, options)
    # 8-bit Lab is too coarse to convert back from.
    encoding = dataclasses.replace(statistics.encoding, eight_bit=False)
    # The estimate errs narrow, since merging can mend a split but not a leak. Here none follows.
    widen = _SMOOTH_WIDENING if options.range_bandwidth is None else 1
    statistics = dataclasses.replace(
        statistics, encoding=encoding, bandwidth=widen * statistics.bandwidth
    )
    features = make_features(pixels, statistics, window, options.threads)
    every_pixel = np.arange(math.prod(features.shape), dtype=np.uint32)
    modes = climb_features(features, every_pixel, window, options).values
    modes = modes.reshape(features.values.shape)
    bandwidth = statistics.bandwidth.astype(np.float32)[:, None, None]
    result = image.copy()
    out = layout.to_volume(np.asarray(result))

    def restore(strip: tuple[int, slice]) -> None:
        start, end, data = features.values[:, *strip], modes[:, *strip], pixels.data[strip]
        unmoved = (start == end).all(0)
        with np.errstate(over="ignore"):
            values = encoding.decode(np.where(unmoved, 0, end) * bandwidth)
        np.copyto(out[strip], cast_like(values, data.dtype), "unsafe", ~unmoved[..., None])

    map_threads(restore, strips(pixels.data.shape, _VALUES_PER_STRIP), options.threads)
    return result


def cast_like(values: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """Round and clip floats to what a type can hold."""
    if dtype.kind == "f":
        return values.clip(np.finfo(dtype).min, np.finfo(dtype).max).astype(dtype)
    if dtype.kind == "b":
        return values > 0.5
    limits = np.iinfo(dtype)
    values = values.astype(float, copy=False) if dtype.itemsize > 2 else values
    return np.rint(values).clip(limits.min, np.nextafter(limits.max + 1.0, 0) // 1).astype(dtype)
