"""What is estimated once for an image, from a fixed lattice of its pixels.

The lattice depends only on the image's shape, so tiles pool exactly the sample of the whole.
"""

import math
from dataclasses import dataclass

import numpy as np

from segtrack.errors import DataError
from segtrack.options.images import FilterOptions
from segtrack.segmentation.encoding import (
    Encoding,
    choose_encoding,
    count_past_whites,
    highest_but_hot,
)
from segtrack.segmentation.pixels import Layout, Pixels
from segtrack.segmentation.scale import estimate_scale, variogram_lags

_SAMPLE_SIZE = 6000
_LEAST_BANDWIDTH = 0.025  # as a rule, and of the data's spread in one band
_FAINTEST = 0.4  # of that
_NOTHING = 1e-24  # a smaller spread would underflow float32
_NOISE_QUANTILE = 0.25


@dataclass(frozen=True)
class Sample:
    # For each of `variogram_lags`, (2, count, bands): lattice pixels, and those so far right.
    pairs: list[np.ndarray]
    extremes: np.ndarray  # (2, bands) over all pixels; empty if none is valid
    past_whites: np.ndarray  # over all pixels of colour; see `count_past_whites`


@dataclass(frozen=True)
class ImageStatistics:
    encoding: Encoding
    bandwidth: np.ndarray  # per band, in range units
    centre: np.ndarray  # per band, encoded
    units: np.ndarray  # per band: in these, the data spread over about 100
    axes: np.ndarray  # (up to 3, bands): lightness, then what is left, for the hierarchy's model
    scale: float  # see `scale.py`


def take_sample(pixels: Pixels, layout: Layout, box: np.ndarray | None = None) -> Sample:
    """Sample an image, or its tile in `box`, whose pixels go on along x by the longest lag."""
    shape = layout.volume_shape
    box = np.array([(0, size) for size in shape]) if box is None else box
    axes = max(1, sum(size > 32 for size in shape))
    # An odd stride does not lock onto JPEG blocks or doubled pixels.
    stride = int((math.prod(shape) / _SAMPLE_SIZE) ** (1 / axes)) | 1
    steps = [min(stride, max(1, size // 8)) for size in shape]
    z, y, x = (slice((s // 2 - o) % s, None, s) for s, o in zip(steps, box[:, 0], strict=True))
    width, rows = box[2, 1] - box[2, 0], pixels.data[z, y]
    pairs = []
    for lag in np.minimum(variogram_lags(layout), shape[2] - 1):
        here = np.arange(min(width, rows.shape[2] - lag))[x]
        columns = np.stack([here, here + lag])
        both = np.moveaxis(rows.take(columns, 2), 2, 0)
        if pixels.valid is not None:
            both = both[:, pixels.valid[z, y].take(columns, 2).all(2)]
        pairs.append(both.reshape(2, -1, layout.bands))

    own = pixels.data[:, :, :width]
    if pixels.valid is not None:
        own = own[pixels.valid[:, :, :width]][None, None]
    extremes = _extremes(own) if own.size else own[0, 0]
    return Sample(pairs, extremes, count_past_whites(_deep_colour(own, layout)))


def _deep_colour(data: np.ndarray, layout: Layout) -> np.ndarray:
    """The samples that a white level must hold: none, unless they are integers past 8 bits."""
    is_deep = layout.color != "bands" and data.dtype.kind != "f" and data.itemsize > 1
    return data if is_deep else np.zeros(0)


def _extremes(data: np.ndarray) -> np.ndarray:
    # Reducing the outer axes first is many times faster than striding over one band.
    return np.stack([data.min((0, 1)).min(0), data.max((0, 1)).max(0)])


def estimate_statistics(
    samples: list[Sample], layout: Layout, options: FilterOptions, encoding: Encoding | None = None
) -> ImageStatistics:
    extremes = np.concatenate([sample.extremes for sample in samples])
    if not len(extremes):  # all is masked, so any values will do
        extremes = np.zeros((2, layout.bands), extremes.dtype)
    extremes = _extremes(extremes[None, None])
    lagged = [np.hstack(parts) for parts in zip(*(one.pairs for one in samples), strict=True)]
    lagged = [pairs if pairs.size else np.stack([extremes, extremes]) for pairs in lagged]
    pairs = lagged[0]

    counts = np.sum([sample.past_whites for sample in samples], axis=0)
    brightest = highest_but_hot(float(extremes.max()), counts)
    # A clip keeps its white level while it fits; 8-bit data needs none.
    if (
        encoding is None
        or encoding.eight_bit
        or layout.color == "bands"
        or brightest > encoding.white
    ):
        encoding = choose_encoding(layout.color, pairs[0], brightest)
    values, neighbours = np.moveaxis(encoding.encode(pairs), 1, 0)
    ordered = np.sort(values, axis=1)
    low, centre, high = (_quantile(ordered, share) for share in (0.005, 0.5, 0.995))
    steps = np.abs(values - neighbours).astype(float)
    full_range = np.abs(np.diff(encoding.encode(extremes[None])[:, 0].astype(float))[:, 0])
    # Rare objects on a constant ground escape the sample, but not the extremes.
    spread = np.where(high - low > _NOTHING, high - low, full_range * (full_range > _NOTHING))
    if layout.color != "bands":
        spread = np.full(3, spread.max())
    spread = np.where(spread > 0, spread, spread.max() or 1.0)
    least = _least_bandwidth(ordered, steps, spread)
    estimate = _estimate_bandwidth(steps, spread, least, shared=layout.color != "bands")
    # Bands count by how far their signal stands above their noise.
    units = estimate * (spread / estimate).max() / 100

    if options.range_bandwidth is not None:
        bandwidth = np.ravel(options.range_bandwidth).astype(float)
        if bandwidth.size not in (1, layout.bands):
            raise DataError(f"range_bandwidth has {bandwidth.size} values for {layout.bands} bands")
        # Past these, a bandwidth takes in nothing or everything anyway.
        bandwidth = np.resize(bandwidth, layout.bands).clip(
            1e-9 * units, (1e9 * units).clip(max=1e35)
        )
    else:
        bandwidth = estimate

    def in_units(planes: np.ndarray) -> np.ndarray:
        return ((planes.T - centre) / units).T.clip(-100, 100)

    axes = np.eye(3) if layout.color != "bands" else _principal_axes(in_units(values))
    scale = estimate_scale(layout, (in_units(encoding.encode(pairs)) for pairs in lagged))
    return ImageStatistics(encoding, bandwidth, centre, units, axes, scale)


def _quantile(ordered: np.ndarray, share: float) -> np.ndarray:
    return ordered[..., round(share * (ordered.shape[-1] - 1))].astype(float)


def _least_bandwidth(ordered: np.ndarray, steps: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """A share of the spread, so that shading does not break a clean surface into many regions.

    It is less where faint differences are what there is to see: if most pixels lie in a small part
    of the range, as land does under clouds, or equal their neighbours, as in a screenshot.
    """
    bulk = ((_quantile(ordered, 0.9) - _quantile(ordered, 0.1)) / spread).max()
    shaded = steps.any(0).mean()
    share = _LEAST_BANDWIDTH * np.clip(min(3 * bulk, 2 * shaded), _FAINTEST, 1)
    return share * spread * math.sqrt(min(len(steps), 3))


def _estimate_bandwidth(
    steps: np.ndarray, spread: np.ndarray, least: np.ndarray, shared: bool
) -> np.ndarray:
    """Span the noise, which a low quantile of the steps between neighbours tells from texture."""
    scale = least if shared else np.maximum(least, 2 * _quantile(np.sort(steps, axis=1), 0.5))
    lengths = np.sqrt(((steps / scale[:, None]) ** 2).sum(0))
    # Noise in few bands varies more about its typical length, so it needs more room.
    noise = scale * _quantile(np.sort(lengths), _NOISE_QUANTILE) * (0.9 + 2.8 / len(steps))
    return noise.clip(least, 0.9 * spread * (1 if shared else math.sqrt(len(steps))))


def _principal_axes(values: np.ndarray) -> np.ndarray:
    """Project bands onto three axes, scaled so that the first spreads over about 100."""
    _, vectors = np.linalg.eigh(np.atleast_2d(np.cov(values, bias=True)))
    axes = vectors.T[::-1][:3]
    largest = axes[np.arange(len(axes)), np.abs(axes).argmax(1)]
    return axes * np.sign(largest)[:, None] / np.abs(axes[0]).sum()
