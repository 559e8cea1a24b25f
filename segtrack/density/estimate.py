"""The kernel density estimate, with its gradient and Hessian.

The gradient's estimate is that of Fukunaga and Hostetler, "The estimation of the gradient of a
density function, with applications in pattern recognition" (1975). Kernels are written by their
profiles, as in Comaniciu and Meer, "Mean shift: a robust approach toward feature space analysis"
(2002).
"""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from segtrack import defaults
from segtrack.core.neighbours import DENSITY, FIRST_MOMENT, SECOND_MOMENT
from segtrack.core.profiles import BIWEIGHT, GAUSSIAN, KERNEL_NUMBERS
from segtrack.density.gauss_transform import (
    Results,
    Term,
    has_lattices,
    in_order,
    powers_of,
    rows_left,
    sum_on_lattices,
)
from segtrack.density.samples import (
    Moments,
    Samples,
    Whitening,
    as_matrix,
    as_points,
    as_weights,
    make_samples,
)
from segtrack.errors import DataError, require_choice

RULES = ("scott", "silverman")


@dataclass(frozen=True, repr=False, eq=False)
class Density:
    """A density estimate at each query, as `kde` returns it.

    Each of its arrays is worked out when it is first read.

    Example:
        >>> import segtrack
        >>> density = segtrack.kde([[0, 0], [2, 0]], at=[[0.5, 0]], bandwidth=2)
        >>> density.value.shape, density.gradient.shape, density.hessian.shape
        ((1,), (1, 2), (1, 2, 2))
        >>> density.bandwidth.tolist()
        [[4.0, 0.0], [0.0, 4.0]]
    """

    _samples: Samples
    _whitening: Whitening
    _queries: np.ndarray  # whitened

    # These are equations 2 and 3 of Aliyari Ghassabeh's paper on convergence, and the Hessian.
    @cached_property
    def value(self) -> np.ndarray:
        """(queries,): the probability per unit volume of the data's space."""
        sums, scale = self._sums(DENSITY)
        return scale * sums.density

    @cached_property
    def gradient(self) -> np.ndarray:
        """(queries, dimensions): the first derivatives of `value`, per unit of each axis."""
        sums, scale = self._sums(FIRST_MOMENT)
        return 2 * scale[:, None] * sums.first_moment @ self._whitening.inverse

    @cached_property
    def hessian(self) -> np.ndarray:
        """(queries, dimensions, dimensions): its second derivatives."""
        (sums, scale), inverse = self._sums(FIRST_MOMENT | SECOND_MOMENT), self._whitening.inverse
        whitened = 4 * sums.second_moment - 2 * sums.weight_sum[:, None, None] * np.eye(
            len(inverse)
        )
        return scale[:, None, None] * (inverse.T @ whitened @ inverse)

    @property
    def bandwidth(self) -> np.ndarray:
        """(dimensions, dimensions): the bandwidth matrix H, in the data's units squared."""
        return self._whitening.matrix

    def _sums(self, wanted: int) -> tuple[Moments, np.ndarray]:
        """And what each query's must be multiplied by, for a density that integrates to 1."""
        samples, root = self._samples, self._whitening.root
        sums, baselines = _sum_moments(samples, self._queries, wanted)
        log_volume = _log_volume(samples.kernel, len(root)) + np.log(root.diagonal()).sum()
        return sums, np.exp(-baselines / 2 - log_volume) / samples.weights.sum()

    def __repr__(self) -> str:
        return f"Density(at {len(self._queries)} points in {len(self.bandwidth)} dimensions)"


def kde(
    points: ArrayLike,
    at: ArrayLike,
    *,
    bandwidth: ArrayLike | str | None = None,
    kernel: str = defaults.POINT_KERNEL,
    weights: ArrayLike | None = None,
    threads: int | None = None,
) -> Density:
    """Estimate the probability density of some points, with its gradient and Hessian.

    Args:
        points: (count, dimensions), or (count,) for points on a line.
        at: (queries, dimensions): where to estimate, in the units of `points`.
        bandwidth: A width, or (dimensions,) widths, in the data's units; the (dimensions,
            dimensions) matrix H, in those units squared; or "scott" (the default) or "silverman",
            which scale the data's covariance as SciPy does.
        kernel: "gaussian", whose width is its standard deviation; or "epanechnikov" or
            "biweight", whose width is the window's radius.
        weights: (count,), none below 0. Only their ratios matter. By default they are equal.
        threads: The default is every core that the process may use. The result is the same.

    Returns:
        A `Density`, with a row for each query. The density integrates to 1.

    Example:
        >>> import segtrack
        >>> density = segtrack.kde([-1, 1], at=[0, 1], bandwidth=1)
        >>> density.value.round(3).tolist()
        [0.242, 0.226]
    """
    require_choice("kernel", kernel, KERNEL_NUMBERS)
    data = as_points("points", points)
    point_weights, dimensions = as_weights(weights, len(data)), data.shape[1]
    if bandwidth is None or isinstance(bandwidth, str):
        matrix = _rule_of_thumb(data, point_weights, bandwidth or RULES[0], KERNEL_NUMBERS[kernel])
    else:
        matrix = as_matrix(bandwidth, dimensions)
    whitening = Whitening(matrix, data)
    samples = make_samples(data, point_weights, whitening, KERNEL_NUMBERS[kernel], threads)
    density = Density(samples, whitening, whitening.apply(as_points("at", at, dimensions)))
    _ = density.value  # which every caller wants, so its time belongs to this call
    return density


def _sum_moments(samples: Samples, queries: np.ndarray, wanted: int) -> tuple[Moments, np.ndarray]:
    """On lattices where that pays, and elsewhere over the pairs. Also each query's baseline."""
    batches = list(_on_lattices(samples, queries, wanted))
    baselines, rows = np.zeros(len(queries)), rows_left(batches, len(queries))
    if samples.kernel == GAUSSIAN:
        baselines[rows] = samples.nearest_squares(queries[rows])
    exact = samples.moments(queries[rows], wanted, baselines[rows])
    if not batches:
        return exact, baselines
    return Moments(*in_order([*batches, (rows, *exact)])), baselines


def _on_lattices(samples: Samples, queries: np.ndarray, wanted: int) -> Iterator[Results]:
    dimensions = queries.shape[1]

    def finish(rows: np.ndarray, sums: np.ndarray) -> Results:
        # For the Gaussian, g is half of k, and k'' a quarter.
        first = (
            sums[:, 1 : 1 + dimensions]
            if wanted & FIRST_MOMENT
            else np.zeros((len(rows), dimensions))
        )
        second = sums[:, 1 + dimensions :].reshape(-1, dimensions, dimensions)
        return rows, sums[:, 0], sums[:, 0] / 2, first / 2, second / 4

    if has_lattices(samples):
        degree = 2 if wanted & SECOND_MOMENT else 1 if wanted & FIRST_MOMENT else 0
        factors = (itertools.product(range(dimensions), repeat=n) for n in range(degree + 1))
        terms = [Term(powers_of(axes, dimensions)) for axes in itertools.chain(*factors)]
        yield from sum_on_lattices(samples, queries, terms, finish)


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
    """The matrix H by Scott's or Silverman's rule."""
    require_choice("bandwidth", rule, RULES)
    dimensions = points.shape[1]
    effective_count = weights.sum() ** 2 / (weights**2).sum()
    correction = (dimensions + 2) / 4 if rule == "silverman" else 1
    factor = (effective_count * correction) ** (-1 / (dimensions + 4))
    covariance = np.zeros((1, 1))
    if effective_count > 1:
        covariance = np.atleast_2d(np.cov(points.T, aweights=weights))
    deviations = np.sqrt(covariance.diagonal())
    if (
        not deviations.all()
        or np.linalg.eigvalsh(covariance / np.outer(deviations, deviations))[0] < 1e-12
    ):
        raise DataError(
            "the points do not vary in every direction, so no rule applies: give a bandwidth"
        )
    return covariance * (factor * radius_per_sigma(kernel, dimensions)) ** 2
