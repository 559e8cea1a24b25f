"""The kernel profiles, defined once for images and points, on the CPU and the GPU.

`u` is a squared distance in bandwidths. Each function is plain arithmetic, so it takes a number,
a NumPy array or `Lanes`. A kernel is passed as its number, since a function would defeat the cache.
"""

import math
from typing import Any

from segtrack.core.jit import inlined

EPANECHNIKOV, BIWEIGHT, GAUSSIAN = range(3)
KERNELS = {"epanechnikov": EPANECHNIKOV, "biweight": BIWEIGHT, "gaussian": GAUSSIAN}

_ROOT_E = math.exp(0.5)


@inlined
def profile(kernel: int, u: Any) -> Any:
    """k(u): what a sample adds to the density."""
    if kernel == GAUSSIAN:
        return _ROOT_E ** (0 - u)
    inside = (u < 1) * (1 - u)
    return inside * inside if kernel == BIWEIGHT else inside


@inlined
def weight(kernel: int, u: Any) -> Any:
    """g(u) = -k'(u): a sample's weight in the mean shift step."""
    if kernel == GAUSSIAN:
        return 0.5 * _ROOT_E ** (0 - u)
    if kernel == BIWEIGHT:
        return (u < 1) * (2 - 2 * u)
    return (u < 1) * 1.0
