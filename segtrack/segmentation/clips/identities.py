"""Which region of one frame is which of the next. An id is never given to another region."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from segtrack.core import frame_pairs
from segtrack.segmentation.statistics import ImageStatistics

_LEAST_OVERLAP = 0.1  # of the larger of two regions; with less, one is not the other
_REMEMBERED = 30  # frames, for which a region that is gone can return under its id
# A region that returns, or that jumped, is known by its place, its values and its area.
_MOST_SIDES, _MOST_UNITS, _MOST_FACTOR = 3.0, 12.0, 6.0
_NEIGHBOURS = 4
_AREA_KEPT = 0.9  # each frame; a region that is slowly hidden is remembered as larger than its end


class Regions(NamedTuple):
    """A row for each."""

    ids: np.ndarray
    areas: np.ndarray
    places: np.ndarray  # (regions, 3)
    values: np.ndarray  # (regions, bands)
    ages: np.ndarray  # frames since it was last seen

    @classmethod
    def from_sums(cls, sums: np.ndarray, statistics: ImageStatistics) -> "Regions":
        areas, unset = sums[:, frame_pairs.AREA].copy(), np.zeros((2, len(sums)), np.int32)
        places, values = np.split(sums[:, frame_pairs.POSITIONS :] / areas[:, None], [3], axis=1)
        values = values * statistics.bandwidth + statistics.encoding.origin
        return cls(unset[0], areas, places, values, unset[1])

    def only(self, chosen: np.ndarray) -> "Regions":
        return Regions(*(column[chosen] for column in self))


class Identities:
    def __init__(self) -> None:
        self._known: Regions | None = None  # the last frame's come first, in order of their labels

    def name(
        self,
        regions: Regions,
        heirs: np.ndarray,
        shared: np.ndarray,
        units: np.ndarray,
        next_id: int,
    ) -> np.ndarray:
        """Return the regions' ids.

        Args:
            heirs: (pairs, 2): a row of `regions`, and one of the last call's, that overlap.
            shared: (pairs,): by how many pixels. A pair may come several times.
            units: Those of `ImageStatistics`.
            next_id: New regions count up from this.
        """
        known = self._known or regions.only(np.zeros(0, int))
        rows = np.full(len(regions.ids), -1)  # each region's in `known`
        keys, inverse = np.unique(heirs[:, 0] * len(known.ids) + heirs[:, 1], return_inverse=True)
        (new, old), shared = np.divmod(keys, len(known.ids) or 1), np.bincount(inverse, shared)
        is_enough = shared > _LEAST_OVERLAP * np.maximum(regions.areas[new], known.areas[old])
        _pair_off(new[is_enough], old[is_enough], -shared[is_enough], rows)
        new, old, costs = _look_alikes(regions, known, rows, units)
        _pair_off(new, old, costs, rows)

        is_old = rows >= 0
        regions.ids[is_old] = known.ids[rows[is_old]]
        regions.ids[~is_old] = next_id + np.arange(np.count_nonzero(~is_old))
        areas = np.maximum(regions.areas[is_old], _AREA_KEPT * known.areas[rows[is_old]])
        regions.areas[is_old] = areas
        gone = known.only(~np.isin(known.ids, regions.ids) & (known.ages < _REMEMBERED))
        gone = gone._replace(ages=gone.ages + 1)
        self._known = Regions(*map(np.concatenate, zip(regions, gone, strict=True)))
        return regions.ids


def _look_alikes(
    regions: Regions, known: Regions, rows: np.ndarray, units: np.ndarray
) -> tuple[np.ndarray, ...]:
    """Pairs of a region and a known one that are both still free, and how unlike they are."""
    new, old = np.flatnonzero(rows < 0), np.setdiff1d(np.arange(len(known.ids)), rows)
    if not (len(new) and len(old)):
        return (np.zeros(0, int),) * 3
    nearest = [*range(1, min(_NEIGHBOURS, len(old)) + 1)]
    distances, found = KDTree(known.places[old]).query(regions.places[new], nearest)
    new, old = new.repeat(len(nearest)), old[found.ravel()]
    differences = [
        distances.ravel() / np.sqrt(known.areas[old]) / _MOST_SIDES,
        np.linalg.norm((regions.values[new] - known.values[old]) / units, axis=1) / _MOST_UNITS,
        np.log(regions.areas[new] / known.areas[old]) / np.log(_MOST_FACTOR),
    ]
    costs = np.linalg.norm(differences, axis=0)
    return new[costs < 1], old[costs < 1], costs[costs < 1]


def _pair_off(new: np.ndarray, old: np.ndarray, costs: np.ndarray, rows: np.ndarray) -> None:
    """Cheapest first, set `rows[new]` to `old` where neither has been taken."""
    order, taken = np.argsort(costs, kind="stable"), set()
    for one, other in zip(new[order].tolist(), old[order].tolist(), strict=True):
        if rows[one] < 0 and other not in taken:
            rows[one] = other
            taken.add(other)
