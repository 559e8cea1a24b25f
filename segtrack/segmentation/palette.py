"""A palette from the modes of an image's colours, with position left out."""

import numpy as np
from scipy.spatial import KDTree

from segtrack.density.clustering import mean_shift
from segtrack.options.images import FilterOptions
from segtrack.segmentation.filtering import cast_like
from segtrack.segmentation.pixels import read_layout, read_pixels
from segtrack.segmentation.statistics import estimate_statistics, take_sample

_BANDWIDTH = 8.0  # in hundredths of the image's spread
_LEAST_SHARE = 0.002
_ROWS_AT_ONCE = 2**18


class Palette:
    """Fitted to one image, and then applied to any of its kind, so a clip does not flicker."""

    def __init__(self, image: np.ndarray, options: FilterOptions, most: int | None) -> None:
        self._options = options
        layout = read_layout(image.shape, image.dtype, options)
        sample = take_sample(read_pixels(image, None, layout), layout)
        statistics = estimate_statistics([sample], layout, options)
        self._encoding = statistics.encoding
        self._unit = (
            statistics.bandwidth if options.range_bandwidth else _BANDWIDTH * statistics.units
        )
        sampled, _ = sample.pairs[0]
        values = sampled if sampled.size else np.zeros((1, layout.bands), image.dtype)
        points = self._features(values)
        clusters = mean_shift(points, bandwidth=1.0, kernel="biweight", tol=1e-3)
        common = np.count_nonzero(np.bincount(clusters.labels) >= _LEAST_SHARE * len(points))
        modes = clusters.modes[: min(max(common, 1), most or common or 1)]
        self._tree = KDTree(modes)
        planes = (modes * self._unit).astype(np.float32).T[:, None]
        self._colours = self._encoding.decode(planes)[0]

    def _features(self, values: np.ndarray) -> np.ndarray:
        return self._encoding.encode(values[None])[:, 0].T / self._unit

    def apply(self, image: np.ndarray) -> np.ndarray:
        """Give each pixel its nearest palette colour. Masked pixels keep their own."""
        layout = read_layout(image.shape, image.dtype, self._options)
        pixels = read_pixels(image, None, layout)
        shown = np.ones(pixels.data.shape[:3], bool) if pixels.valid is None else pixels.valid
        values, colours = pixels.data[shown], cast_like(self._colours, pixels.data.dtype)
        for start in range(0, len(values), _ROWS_AT_ONCE):
            part = values[start : start + _ROWS_AT_ONCE]
            part[:] = colours[self._tree.query(self._features(part))[1]]
        result = image.copy()
        layout.to_volume(np.asarray(result))[shown] = values
        return result
