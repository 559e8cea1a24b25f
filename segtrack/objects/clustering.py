"""From fields to objects: each mode of the density of the pixels' votes is one."""

import numpy as np

from segtrack.core.profiles import EPANECHNIKOV
from segtrack.core.votes import cast_votes, label_voters
from segtrack.density.climbing import MODE_RADIUS, climb, group_modes
from segtrack.density.samples import Samples
from segtrack.objects.fields import Fields

# In working pixels. No two bins lie exactly this far apart, so rounding decides nothing.
BANDWIDTH = 4.3
_TOL, _MAX_ITER = 1e-3, 30
_SAME_PLACE = 1e-6  # in bandwidths


def cluster_votes(fields: Fields, threads: int | None) -> tuple[np.ndarray, int]:
    """Connected objects numbered from 1, as (depth, rows, columns) int32, and their count."""
    bins, places, votes = cast_votes(*fields)
    if not len(votes):
        return np.zeros(bins.shape, np.int32), 0
    samples = Samples(places / BANDWIDTH, votes.astype(float), EPANECHNIKOV, threads)
    ends = climb(samples, samples.points, tol=_TOL, max_iter=_MAX_ITER, cell=_SAME_PLACE)
    _, modes = group_modes(ends.points, samples.density(ends.points), MODE_RADIUS[EPANECHNIKOV])
    return label_voters(bins, modes[ends.rows])
