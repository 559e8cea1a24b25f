"""Clustering by the basins of attraction of a density's modes.

See Cheng, "Mean shift, mode seeking, and clustering" (1995), and Comaniciu and Meer, "Mean shift:
a robust approach toward feature space analysis" (2002).
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from segtrack.core.profiles import KERNEL_NUMBERS
from segtrack.density.climbing import MODE_RADIUS, EndPoints, ModeSeeker, climb, group_modes
from segtrack.density.convergence import (
    SADDLE,
    Convergence,
    Diagnostics,
    examine,
    sufficient_conditions,
)
from segtrack.density.estimate import Density
from segtrack.density.samples import Whitening, as_matrix, as_points, as_weights, make_samples
from segtrack.options.declaration import with_options
from segtrack.options.points import ClusterOptions

_MOST_ESCAPES = 20


class Trajectory(NamedTuple):
    """The positions that mean shift passes through from one start.

    Attributes:
        points: (steps + 1, dimensions), in the data's units. The first is the start.
        densities: (steps + 1,): the density at each, as `kde` gives it.
    """

    points: np.ndarray
    densities: np.ndarray


@dataclass(frozen=True, repr=False, eq=False)
class Clustering:
    """The clusters that `mean_shift` found, from the one with the most points down.

    Attributes:
        labels: (count,) integers: each point's cluster, from 0.
        modes: (clusters, dimensions): each cluster's peak of density, in the data's units.
        convergence: A `Convergence`: whether each mode is a true maximum.
        bandwidth: (dimensions, dimensions): the bandwidth matrix H, in the data's units squared.
            The square roots of its diagonal are the widths.

    Example:
        >>> import segtrack
        >>> clusters = segtrack.mean_shift([1, 2, 3, 20, 21], bandwidth=2)
        >>> clusters
        Clustering(5 points, 2 clusters)
        >>> clusters.modes.round(2).tolist(), clusters.bandwidth.tolist()
        ([[2.0], [20.5]], [[4.0]])
    """

    labels: np.ndarray
    modes: np.ndarray
    convergence: Convergence
    bandwidth: np.ndarray
    _whitening: Whitening = field(kw_only=True)
    _seeker: ModeSeeker = field(kw_only=True)
    _escape: bool = field(kw_only=True)
    _ends: np.ndarray = field(kw_only=True)
    _end_labels: np.ndarray = field(kw_only=True)

    def predict(self, points: ArrayLike) -> np.ndarray:
        """Label new points by the mode that mean shift takes each one to.

        A point with no data in its window cannot move, and takes the nearest cluster.

        Args:
            points: (count, dimensions), in the data's units.

        Returns:
            (count,) integers: each point's cluster.

        Example:
            >>> import segtrack
            >>> clusters = segtrack.mean_shift([1, 2, 3, 20, 21], bandwidth=2)
            >>> clusters.predict([0, 18]).tolist()
            [0, 1]
        """
        from scipy.spatial import KDTree

        ends, _ = _seek_maxima(self._seeker, self._whiten(points), self._escape)
        _, nearest = KDTree(self._ends).query(ends.points)
        return self._end_labels[nearest][ends.rows]

    def paths(self, points: ArrayLike) -> list[Trajectory]:
        """Record every step of mean shift from each point, with no merging and no escapes.

        Args:
            points: (count, dimensions): the starts, in the data's units.

        Returns:
            A `Trajectory` for each start. Its `points` are (steps + 1, dimensions), and its
            `densities` are (steps + 1,).

        Example:
            >>> import segtrack
            >>> clusters = segtrack.mean_shift([1, 2, 3], bandwidth=1.8, kernel="epanechnikov")
            >>> (path,) = clusters.paths([1])
            >>> path.points.round(2).tolist()
            [[1.0], [1.5], [2.0], [2.0]]
        """
        return [self._trace(start) for start in self._whiten(points)]

    def _trace(self, start: np.ndarray) -> Trajectory:
        samples, tol = self._seeker.samples, self._seeker.tol
        positions = [start]
        for _ in range(self._seeker.max_iter):
            positions.append(climb(samples, positions[-1][None], tol=tol, max_iter=1).points[0])
            if np.linalg.norm(positions[-1] - positions[-2]) < tol:
                break
        whitened = np.array(positions)
        densities = Density(samples, self._whitening, whitened).value
        return Trajectory(self._whitening.undo(whitened), densities)

    def _whiten(self, points: ArrayLike) -> np.ndarray:
        return self._whitening.apply(as_points("points", points, self.modes.shape[1]))

    def __repr__(self) -> str:
        return f"Clustering({len(self.labels)} points, {len(self.modes)} clusters)"


@with_options(ClusterOptions)
def mean_shift(points: ArrayLike, options: ClusterOptions) -> Clustering:
    """Cluster points by the mode of their density that mean shift takes each one to.

    Args:
        points: (count, dimensions), or (count,) for points on a line.

    Returns:
        A `Clustering`, with a label for each point and a mode for each cluster.

    Example:
        >>> import segtrack
        >>> points = [[0, 0], [1, 0], [0, 1], [9, 9], [9, 8]]
        >>> segtrack.mean_shift(points, bandwidth=2).labels.tolist()
        [0, 0, 0, 1, 1]
    """
    kernel, bandwidth, threads = KERNEL_NUMBERS[options.kernel], options.bandwidth, options.threads
    data = as_points("points", points)
    point_weights, dimensions = as_weights(options.weights, len(data)), data.shape[1]
    is_counted = point_weights > 0
    if bandwidth is None:
        from segtrack.density.bandwidths import choose_widths

        bandwidth = choose_widths(data[is_counted], point_weights[is_counted], kernel, threads)
    whitening = Whitening(as_matrix(bandwidth, dimensions), data)
    samples = make_samples(data, point_weights, whitening, kernel, threads)
    seeker = ModeSeeker(samples, options.tol, options.max_iter)

    ends, diagnostics = _seek_maxima(seeker, samples.points, options.escape)
    mode_rows, groups = group_modes(ends.points, diagnostics.densities, MODE_RADIUS[samples.kernel])
    modes = whitening.undo(ends.points[mode_rows])
    # The largest cluster first; equal ones by their modes' coordinates.
    sizes = np.bincount(groups[ends.rows])
    order = np.lexsort([*modes.T[::-1], -sizes])
    mode_rows, end_labels = mode_rows[order], np.argsort(order)[groups]
    lemma9, lemma10 = sufficient_conditions(samples, whitening)
    convergence = Convergence(
        verdicts=tuple(diagnostics.verdicts[mode_rows].tolist()),
        rates=diagnostics.rates[mode_rows],
        distances=diagnostics.distances[mode_rows],
        steps=ends.steps,
        lemma9=lemma9,
        lemma10=lemma10,
    )
    result = Clustering(
        labels=np.zeros(len(data), np.int64),
        modes=modes[order],
        convergence=convergence,
        bandwidth=whitening.matrix,
        _whitening=whitening,
        _seeker=seeker,
        _escape=options.escape,
        _ends=ends.points,
        _end_labels=end_labels,
    )
    result.labels[is_counted] = end_labels[ends.rows]
    if not is_counted.all():
        result.labels[~is_counted] = result.predict(data[~is_counted])
    return result


def _seek_maxima(
    seeker: ModeSeeker, starts: np.ndarray, escape: bool
) -> tuple[EndPoints, Diagnostics]:
    """Run mean shift. With `escape`, perturb the points that stop on saddles and run it again."""
    samples, tol = seeker.samples, seeker.tol
    ends = seeker.seek(starts)
    diagnostics = examine(samples, ends.points, tol)
    for _ in range(_MOST_ESCAPES if escape else 0):
        is_saddle = diagnostics.verdicts == SADDLE
        if not is_saddle.any():
            break
        restarts = ends.points[is_saddle] + diagnostics.perturbations[is_saddle]
        further = climb(samples, restarts, tol=tol, max_iter=seeker.max_iter)
        ends.points[is_saddle] = further.points[further.rows]
        diagnostics = examine(samples, ends.points, tol)
    return ends, diagnostics
