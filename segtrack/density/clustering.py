"""Clustering by the basins of a density's modes."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from segtrack import defaults
from segtrack.core.profiles import KERNELS
from segtrack.density.climbing import MODE_RADIUS, Climber, Ends, climb, group_modes
from segtrack.density.convergence import (
    SADDLE,
    Convergence,
    Findings,
    examine,
    sufficient_conditions,
)
from segtrack.density.estimate import evaluate
from segtrack.density.samples import Whitening, as_matrix, as_points, as_weights, make_samples
from segtrack.errors import require_choice, require_count, require_positive

_MOST_ESCAPES = 20


class Path(NamedTuple):
    """One climb: (steps + 1, dimensions) points, and the density at each."""

    points: np.ndarray
    densities: np.ndarray


@dataclass(frozen=True, repr=False, eq=False)
class Clustering:
    """Clusters, from the one with the most points down.

    Attributes:
        labels: Each point's cluster, from 0.
        modes: (clusters, dimensions).
        convergence: For each mode, whether it is a maximum and how near it the climb came.
        bandwidth: The matrix H, in squared units.
    """

    labels: np.ndarray
    modes: np.ndarray
    convergence: Convergence
    bandwidth: np.ndarray
    _whitening: Whitening = field(kw_only=True)
    _climber: Climber = field(kw_only=True)
    _escape: bool = field(kw_only=True)
    _ends: np.ndarray = field(kw_only=True)
    _end_labels: np.ndarray = field(kw_only=True)

    def predict(self, points: ArrayLike) -> np.ndarray:
        """Climb from new points. One with an empty window takes the nearest cluster."""
        from scipy.spatial import KDTree

        (ends, numbers, _), _ = _settle(self._climber, self._whiten(points), self._escape)
        return self._end_labels[KDTree(self._ends).query(ends)[1]][numbers]

    def paths(self, points: ArrayLike) -> list[Path]:
        """Record every step of the plain iteration from each of these points."""
        samples, tol = self._climber.samples, self._climber.tol
        paths = []
        for start in self._whiten(points):
            steps = [start]
            while len(steps) <= self._climber.max_iter:
                steps.append(climb(samples, steps[-1][None], tol, 1).points[0])
                if np.linalg.norm(steps[-1] - steps[-2]) < tol:
                    break
            densities = evaluate(samples, self._whitening, np.array(steps)).value
            paths.append(Path(self._whitening.undo(np.array(steps)), densities))
        return paths

    def _whiten(self, points: ArrayLike) -> np.ndarray:
        return self._whitening.apply(as_points("points", points, self.modes.shape[1]))

    def __repr__(self) -> str:
        return f"Clustering({len(self.labels)} points, {len(self.modes)} clusters)"


def mean_shift(
    points: ArrayLike,
    *,
    bandwidth: ArrayLike | None = None,
    kernel: str = defaults.POINT_KERNEL,
    weights: ArrayLike | None = None,
    tol: float = defaults.POINT_TOL,
    max_iter: int = defaults.POINT_MAX_ITER,
    escape: bool = True,
    threads: int | None = None,
) -> Clustering:
    """Label each of `points`, (count, dimensions), by the mode of their density that it climbs to.

    Args:
        bandwidth: A width or one per axis, in the data's units; or the matrix H, in squared units.
            Raising it gives fewer clusters. None chooses one per axis, to show the most modes that
            are not noise.
        kernel: "gaussian", whose width is sigma; "epanechnikov" or "biweight", whose is the radius.
        weights: One per point.
        tol: A path stops when its step is shorter than this many bandwidths.
        max_iter: The most steps that a path takes.
        escape: Whether a path that stops on a saddle or a minimum is moved off it and goes on.
    """
    require_choice("kernel", kernel, KERNELS)
    require_positive("tol", tol)
    require_count("max_iter", max_iter)
    if threads is not None:
        require_count("threads", threads)
    data = as_points("points", points)
    shares, dimensions = as_weights(weights, len(data)), data.shape[1]
    if bandwidth is None:
        from segtrack.density.bandwidths import choose_widths

        bandwidth = choose_widths(data[shares > 0], shares[shares > 0], KERNELS[kernel], threads)
    whitening = Whitening(as_matrix(bandwidth, dimensions), data)
    samples = make_samples(data, shares, whitening, KERNELS[kernel], threads)
    climber = Climber(samples, tol, max_iter)

    (ends, numbers, steps), found = _settle(climber, samples.points, escape)
    rows, groups = group_modes(ends, found.heights, MODE_RADIUS[samples.kernel])
    modes = whitening.undo(ends[rows])
    order = np.lexsort([*modes.T[::-1], -np.bincount(groups[numbers])])
    rows, end_labels = rows[order], np.argsort(order)[groups]
    convergence = Convergence(
        tuple(found.verdicts[rows].tolist()),
        found.rates[rows],
        found.distances[rows],
        steps,
        *sufficient_conditions(samples, whitening),
    )
    result = Clustering(
        np.zeros(len(data), np.int64),
        modes[order],
        convergence,
        whitening.matrix,
        _whitening=whitening,
        _climber=climber,
        _escape=escape,
        _ends=ends,
        _end_labels=end_labels,
    )
    result.labels[shares > 0] = end_labels[numbers]
    if not shares.all():
        result.labels[shares == 0] = result.predict(data[shares == 0])
    return result


def _settle(climber: Climber, starts: np.ndarray, escape: bool) -> tuple[Ends, Findings]:
    """Climb, and go on from saddles."""
    samples, tol = climber.samples, climber.tol
    ends, numbers, steps = climber(starts)
    found = examine(samples, ends, tol)
    for _ in range(_MOST_ESCAPES * escape):
        stuck = found.verdicts == SADDLE
        if not stuck.any():
            break
        further, which, _ = climb(
            samples, ends[stuck] + found.escapes[stuck], tol, climber.max_iter
        )
        ends[stuck] = further[which]
        found = examine(samples, ends, tol)
    return Ends(ends, numbers, steps), found
