"""The kernel density estimate, with its gradient and Hessian."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from segtrack import defaults
from segtrack.core.profiles import BIWEIGHT, GAUSSIAN, KERNELS
from segtrack.density.samples import (
    Samples,
    Whitening,
    as_matrix,
    as_points,
    as_weights,
    make_samples,
)
from segtrack.errors import DataError, require_choice, require_count

RULES = ("scott", "silverman")


@dataclass(frozen=True, repr=False, eq=False)
class Density:
    """The estimate at each of n queries in d dimensions: shapes (n,), (n, d) and (n, d, d)."""

    value: np.ndarray
    gradient: np.ndarray
    hessian: np.ndarray
    bandwidth: np.ndarray  # H, in squared units

    def __repr__(self) -> str:
        return f"Density(at {len(self.value)} points in {len(self.bandwidth)} dimensions)"


def kde(
    points: ArrayLike,
    at: ArrayLike,
    *,
    bandwidth: ArrayLike | str | None = None,
    kernel: str = defaults.POINT_KERNEL,
    weights: ArrayLike | None = None,
    threads: int | None = None,
) -> Density:
    """Estimate the normalised density of `points`, (count, dimensions), at the points `at`.

    Args:
        bandwidth: A width or one per axis, in the data's units; the matrix H, in squared units; or
            "scott" (the default) or "silverman", which scale the data's covariance as SciPy does.
        kernel: "gaussian", whose width is sigma; "epanechnikov" or "biweight", whose is the radius.
        weights: One per point.
    """
    require_choice("kernel", kernel, KERNELS)
    if threads is not None:
        require_count("threads", threads)
    data = as_points("points", points)
    shares, dimensions = as_weights(weights, len(data)), data.shape[1]
    if bandwidth is None or isinstance(bandwidth, str):
        matrix = _rule_of_thumb(data, shares, bandwidth or RULES[0], KERNELS[kernel])
    else:
        matrix = as_matrix(bandwidth, dimensions)
    whitening = Whitening(matrix, data)
    samples = make_samples(data, shares, whitening, KERNELS[kernel], threads)
    return evaluate(samples, whitening, whitening.apply(as_points("at", at, dimensions)))


def evaluate(samples: Samples, whitening: Whitening, queries: np.ndarray) -> Density:
    """Equations 2 and 3 of Aliyari Ghassabeh's paper on convergence, and the Hessian."""
    dimensions, inverse = queries.shape[1], whitening.inverse
    discounts = samples.nearest(queries) if samples.kernel == GAUSSIAN else np.zeros(len(queries))
    sums = samples.moments(queries, 2, discounts)
    volume = _log_volume(samples.kernel, dimensions) + np.log(whitening.root.diagonal()).sum()
    scale = np.exp(-discounts / 2 - volume) / samples.weights.sum()
    hessian = 4 * sums.spread - 2 * sums.mass[:, None, None] * np.eye(dimensions)
    return Density(
        scale * sums.density,
        2 * scale[:, None] * sums.pull @ inverse,
        scale[:, None, None] * (inverse.T @ hessian @ inverse),
        whitening.matrix,
    )


def _log_volume(kernel: int, dimensions: int) -> float:
    """The logarithm of the integral of k(|x|²)."""
    if kernel == GAUSSIAN:
        return dimensions / 2 * math.log(math.tau)
    power = 2 if kernel == BIWEIGHT else 1
    return (
        dimensions / 2 * math.log(math.pi)
        + math.lgamma(power + 1)
        - math.lgamma(dimensions / 2 + power + 1)
    )


def radius_per_sigma(kernel: int, dimensions: int) -> float:
    """The radius at which a kernel has the variance of a unit Gaussian."""
    return 1.0 if kernel == GAUSSIAN else math.sqrt(dimensions + (6 if kernel == BIWEIGHT else 4))


def _rule_of_thumb(points: np.ndarray, weights: np.ndarray, rule: str, kernel: int) -> np.ndarray:
    require_choice("bandwidth", rule, RULES)
    dimensions = points.shape[1]
    count = weights.sum() ** 2 / (weights**2).sum()
    factor = (count * ((dimensions + 2) / 4 if rule == "silverman" else 1)) ** (
        -1 / (dimensions + 4)
    )
    covariance = (
        np.atleast_2d(np.cov(points.T, aweights=weights)) if count > 1 else np.zeros((1, 1))
    )
    deviations = np.sqrt(covariance.diagonal())
    if (
        not deviations.all()
        or np.linalg.eigvalsh(covariance / np.outer(deviations, deviations))[0] < 1e-12
    ):
        raise DataError(
            "the points do not vary in every direction, so no rule applies: give a bandwidth"
        )
    return covariance * (factor * radius_per_sigma(kernel, dimensions)) ** 2
