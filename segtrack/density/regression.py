"""Nadaraya-Watson regression, and its bias from the mean shift vector and the curvature.

The estimator is from Nadaraya, "On estimating regression" (1964), and Watson, "Smooth regression
analysis" (1964). Its link to mean shift is the subject of Aliyari Ghassabeh and Rudzicz, "The mean
shift algorithm and its relation to kernel regression" (2016). docs/density.md derives the form
used here.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from segtrack.core.profiles import GAUSSIAN
from segtrack.density.local_fits import fit_locally
from segtrack.density.samples import (
    Samples,
    Whitening,
    are_inliers,
    as_matrix,
    as_points,
    axis_scales,
)
from segtrack.errors import DataError

_MOST_HELD_OUT = 1000
_LOG_STEP = 0.7  # between the widths of the coarse search: about a factor of 2


@dataclass(frozen=True, repr=False, eq=False)
class Regression:
    """The fit at each query, as `regress` returns it.

    Attributes:
        fitted: (queries,): the Nadaraya-Watson estimate, in the units of y.
        bias: (queries,): an estimate of `fitted` minus the true function.
        corrected: (queries,): `fitted - bias`.
        gradient: (queries, dimensions): the slope of a local quadratic fit, in y per unit of x.
        shift: (queries, dimensions): the mean shift vector of the inputs, in the units of x.
        bandwidth: (dimensions, dimensions): the bandwidth matrix H, in the units of x squared.

    Example:
        At the end of a line, all the neighbours lie on one side, so the fit is biased.

        >>> import segtrack
        >>> fit = segtrack.regress([0, 1, 2, 3], [10, 12, 14, 16], at=[0], bandwidth=1)
        >>> fit.fitted.round(2).tolist(), fit.bias.round(2).tolist()
        ([11.04], [1.04])
        >>> fit.corrected.round(2).tolist(), fit.gradient.round(2).tolist()
        ([10.0], [[2.0]])
    """

    fitted: np.ndarray
    bias: np.ndarray
    corrected: np.ndarray
    gradient: np.ndarray
    shift: np.ndarray
    bandwidth: np.ndarray

    def __repr__(self) -> str:
        return f"Regression(at {len(self.fitted)} points in {len(self.bandwidth)} dimensions)"


def regress(
    x: ArrayLike,
    y: ArrayLike,
    at: ArrayLike | None = None,
    *,
    bandwidth: ArrayLike | None = None,
    threads: int | None = None,
) -> Regression:
    """Estimate the mean of `y` given `x` with a Gaussian kernel, and the bias of that estimate.

    Args:
        x: (count, dimensions), or (count,) for a single input.
        y: (count,): the value observed at each row of `x`.
        at: (queries, dimensions): where to estimate, in the units of `x`. The default is `x`.
        bandwidth: The kernel's standard deviation, or (dimensions,) of them, in the units of `x`;
            or the (dimensions, dimensions) matrix H, in those units squared. None chooses by
            leave-one-out cross-validation.
        threads: The default is every core that the process may use. The result is the same.

    Returns:
        A `Regression`, with a row for each query.

    Example:
        >>> import numpy as np
        >>> import segtrack
        >>> x = np.linspace(0, 3, 31)
        >>> fit = segtrack.regress(x, x**2, at=[1, 2], bandwidth=0.2)
        >>> fit.fitted.round(2).tolist(), fit.corrected.round(2).tolist()
        ([1.04, 4.04], [1.0, 4.0])
    """
    inputs, values = as_points("x", x), as_points("y", y, 1)[:, 0]
    if len(values) != len(inputs):
        raise DataError(f"x has {len(inputs)} rows, but y has {len(values)}")
    queries = inputs if at is None else as_points("at", at, inputs.shape[1])
    if bandwidth is None:
        bandwidth = cross_validate(inputs, values, threads=threads)
    whitening = Whitening(as_matrix(bandwidth, inputs.shape[1]), inputs)
    samples = Samples(whitening.apply(inputs), np.ones(len(inputs)), GAUSSIAN, threads)
    fit = fit_locally(samples, values, whitening.apply(queries))
    return Regression(
        fitted=fit.fitted,
        bias=fit.bias,
        corrected=fit.fitted - fit.bias,
        gradient=fit.gradient @ whitening.inverse,
        shift=fit.shift @ whitening.root.T,
        bandwidth=whitening.matrix,
    )


def cross_validate(
    inputs: np.ndarray,
    values: np.ndarray,
    *,
    corrected: bool = False,
    least: float = 0.0,
    threads: int | None = None,
) -> np.ndarray:
    """Return the sigma per axis, not below `least`, whose fit best predicts points left out.

    With `corrected`, the fit that is scored is the one less its bias.
    """
    from scipy.optimize import minimize_scalar

    inputs = inputs - np.median(inputs, axis=0)
    # Nothing predicts a point that lies far from the rest, so it must not sway the bandwidth.
    is_near = are_inliers(inputs).all(1)
    if is_near.sum() >= 3:
        inputs, values = inputs[is_near], values[is_near]
    count, dimensions = inputs.shape
    scales = axis_scales(inputs)
    if count < 3:
        return scales
    rows = np.sort(np.random.default_rng(0).permutation(count)[:_MOST_HELD_OUT])

    unscaled = Samples(inputs / scales, np.ones(count), GAUSSIAN, threads)

    def error(widths: np.ndarray) -> float:
        samples = unscaled.stretched(scales / np.maximum(widths, least))
        fit = fit_locally(samples, values, samples.points[rows], rows, with_bias=corrected)
        return float(((fit.fitted - fit.bias - values[rows]) ** 2).mean())

    def error_after(step: float, widths: np.ndarray, axes: np.ndarray | float) -> float:
        return error(widths * np.exp(step * axes))

    # The error can have several minima, so a coarse search on all axes at once comes first.
    steps = np.arange(np.log(4), np.log(0.5 / count ** (1 / dimensions)), -_LOG_STEP)
    widths = scales * np.exp(min(steps, key=lambda step: error_after(step, scales, 1.0)))
    # Then coordinate descent on the logarithm of each width.
    sweeps, bound = (1, _LOG_STEP) if dimensions == 1 else (2, 2.0)
    for _ in range(sweeps):
        for axis in np.eye(dimensions):
            best = minimize_scalar(
                error_after, bounds=(-bound, bound), args=(widths, axis), options={"xatol": 0.02}
            )
            widths = widths * np.exp(best.x * axis)
    return np.maximum(widths, least)
