"""Whether the end of a path is a mode, after Aliyari Ghassabeh, "On the convergence of the mean
shift algorithm with the Gaussian kernel". A short step alone proves nothing; the Hessian does.
"""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from segtrack.core.profiles import EPANECHNIKOV, GAUSSIAN, curvature
from segtrack.density.samples import Samples, Whitening

MAXIMUM, SADDLE, DEGENERATE, UNCONVERGED = "maximum", "saddle", "degenerate", "unconverged"

_FLAT = 2e-3  # a rate this near 1 is 1
_CRAWL = 1e-4  # toward a degenerate point, steps shrink too slowly ever to meet a tight tolerance
_EDGE = 1e-9
_NUDGE = 0.05
_MOST_DENSE_DIMENSIONS = 64


@dataclass(frozen=True, repr=False, eq=False)
class Convergence:
    """The evidence for each mode.

    Attributes:
        verdicts: "maximum" (isolated), "saddle" (or a minimum), "degenerate" or "unconverged".
        rates: The largest eigenvalue of the mean shift map's Jacobian: below 1 at an isolated
            maximum, where each step leaves that share of the distance.
        distances: The estimated distance still to go, in bandwidths.
        steps: The length of the longest path.
        lemma9: Whether Lemma 9 proves every stationary point isolated. It and `lemma10` hold only
            for very wide bandwidths, and are None for kernels other than the Gaussian.
    """

    verdicts: tuple[str, ...]
    rates: np.ndarray
    distances: np.ndarray
    steps: int
    lemma9: bool | None
    lemma10: bool | None

    def __repr__(self) -> str:
        counts = Counter(self.verdicts).items()
        return f"Convergence({', '.join(f'{number} {verdict}' for verdict, number in counts)})"


class Findings(NamedTuple):
    heights: np.ndarray
    verdicts: np.ndarray
    rates: np.ndarray
    distances: np.ndarray
    escapes: np.ndarray  # from a saddle, a short move uphill


def examine(samples: Samples, points: np.ndarray, tol: float) -> Findings:
    """Judge each point by the Jacobian of the mean shift map, which is I + H / (2 Σg)."""
    if points.shape[1] <= _MOST_DENSE_DIMENSIONS:
        sums = samples.moments(points, 2)
        values, vectors = np.linalg.eigh(sums.spread)
        spreads, escapes = values[:, -1], vectors[:, :, -1]
    else:
        sums = samples.moments(points, 1)._replace(density=samples.moments(points, 0).density)
        spreads, escapes = _largest_spreads(samples, points)
    steps = np.linalg.norm(sums.shift, axis=1)
    rates = 2 * spreads / np.maximum(sums.mass, 1e-300)
    # An eigenvector's sign is arbitrary: keep to the side that the point is on, or a fixed one.
    generic = np.broadcast_to(0.7 ** np.arange(points.shape[1]), points.shape)
    escapes = (
        escapes * np.where((escapes * (sums.shift + 1e-13 * generic)).sum(1) < 0, -1, 1)[:, None]
    )
    is_saddle = rates > 1 + _FLAT
    if samples.kernel == EPANECHNIKOV:
        # Its Jacobian is 0, but it stalls with a sample on the window's very edge.
        wider = samples.moments(points, 1, _EDGE)
        is_saddle = wider.mass > sums.mass * (1 + 1e-12)
        escapes = wider.shift + 1e-3 * generic
    verdicts = np.select(
        [(np.abs(rates - 1) <= _FLAT) & (steps < max(tol, _CRAWL)), steps >= tol, is_saddle],
        [DEGENERATE, UNCONVERGED, SADDLE],
        MAXIMUM,
    )
    distances = np.divide(steps, 1 - rates, out=np.full(len(steps), np.inf), where=rates < 1)
    escapes = _NUDGE * escapes / np.linalg.norm(escapes, axis=1, keepdims=True)
    return Findings(sums.density, verdicts, rates, distances, escapes)


def _largest_spreads(samples: Samples, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The largest eigenvalue of each point's `Moments.spread`, and its vector, by Lanczos.

    The matrix itself is never formed: in thousands of dimensions it would not fit.
    """
    from scipy.sparse.linalg import svds

    spreads, directions = np.zeros(len(points)), np.ones_like(points)
    if samples.kernel == EPANECHNIKOV:  # its curvature is 0
        return spreads, directions
    for index, point in enumerate(points):
        offsets = samples.points - point
        squares = np.einsum("ij,ij->i", offsets, offsets)
        shares = samples.weights * curvature(samples.kernel, squares)
        roots = offsets[shares > 0] * np.sqrt(shares[shares > 0])[:, None]
        if np.abs(roots).max(initial=0) > _EDGE:
            roots = np.vstack([roots, np.zeros_like(point)])  # svds needs two rows
            _, (value,), (direction,) = svds(roots, 1, tol=1e-8, random_state=0)
            spreads[index], directions[index] = value**2, direction
    return spreads, directions


def sufficient_conditions(
    samples: Samples, whitening: Whitening
) -> tuple[bool | None, bool | None]:
    """Lemmas 9 and 10, about the better of two centres, as the paper's closing remark allows."""
    if samples.kernel != GAUSSIAN:
        return None, None
    precision = whitening.inverse.T @ whitening.inverse
    ninth = tenth = False
    for centre in (samples.points.mean(0), (samples.points.min(0) + samples.points.max(0)) / 2):
        whitened = samples.points - centre
        points = whitened @ whitening.root.T
        radius = np.linalg.norm(points, axis=1).max()
        stretched = np.linalg.norm(points @ precision, axis=1).max()
        if stretched * radius < 1:  # seldom, and the eigenvalues are slow in many dimensions
            ninth |= radius**2 * np.linalg.eigvalsh(precision)[-1] + stretched * radius < 1
        # Whitened, any H is the identity, so Lemma 10 applies to all.
        tenth |= np.linalg.norm(whitened, axis=1).max() < 1
    return bool(ninth), bool(tenth)
