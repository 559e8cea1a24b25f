"""A picture's scale: how many of its pixels stand for one pixel of a photo of the usual size.

A larger photo shows the same things in more pixels. A larger microscope field or map shows more
things of the same size. The variogram tells them apart: in a photo, pixels a thirtieth of its width
apart are still alike.
"""

import math
from collections.abc import Iterable

import numpy as np

from segtrack.segmentation.pixels import Layout

_USUAL_PIXELS = 481 * 321
_LEAST_SCALE = 0.25
_FINEST = 1.4  # content lowers no scale past this, at which cells are already single pixels
_MOST_SCALE = 18.0  # that of a 50-megapixel camera
_LEEWAY = 4.5  # a scale is at most this many times below the size's, which bounds time and memory
# In nearly every usual photo, the variogram this many pixels out is under this share of its sill.
_USUAL_LAG, _USUAL_SHARE = 15, 0.7
_NUGGET_SHARE = 0.8  # so much of the noise is left out; the rest lets pure noise count as fine


def scale_limits(layout: Layout) -> tuple[float, float]:
    """The least and the greatest scale that a picture of this size can have."""
    by_size = max(math.sqrt(math.prod(layout.shape[-2:]) / _USUAL_PIXELS), _LEAST_SCALE)
    least = min(by_size, max(_FINEST, min(by_size, _MOST_SCALE) / _LEEWAY))
    # Past any camera, a picture is ever more surely a scene.
    return least, max(least, min(by_size, _MOST_SCALE**3 / by_size**2))


def cell_size(scale: float) -> int:
    """The side of a cell of the feature maps, in pixels."""
    return max(1, round(scale))


def variogram_lags(layout: Layout) -> list[int]:
    """The distances along x at which `estimate_scale` compares pixels. The first is 1."""
    least, most = scale_limits(layout)
    return [1, *(round(_USUAL_LAG * scale) for scale in _candidates(least, most))]


def _candidates(least: float, most: float) -> np.ndarray:
    """They start below the least, since objects in a grid look alike again one spacing apart."""
    return np.geomspace(least / 2, most, 5 if least < most else 0)


def estimate_scale(layout: Layout, lagged: Iterable[np.ndarray]) -> float:
    """The greatest scale at which the picture is as coherent as a usual photo.

    `lagged` has pairs of pixels, (bands, 2, count), for each of `variogram_lags`.
    """
    least, most = scale_limits(layout)
    if least == most:
        return least
    lagged = list(lagged)
    variogram = [np.square(pairs[:, 0] - pairs[:, 1]).sum(0).mean() for pairs in lagged]
    sill = 2 * lagged[0][:, 0].var(1).sum()  # the mean squared difference of any two pixels
    nugget = _NUGGET_SHARE * variogram[0]
    rises = np.maximum.accumulate(variogram[1:]) - nugget
    if rises[0] >= _USUAL_SHARE * (sill - nugget):  # as in a blank picture too
        return least
    scale = np.interp(_USUAL_SHARE * (sill - nugget), rises, _candidates(least, most))
    return round(max(float(scale), least), 3)  # tiles add their samples up in another order
