"""Divisions: a mother ends, and two daughters start.

A detector often cuts one cell in two for a frame. So two bodies are at first still the mother. They
are daughters once they have been seen again, and sooner if there is a gap between them.
"""

import itertools
import math
from collections.abc import Mapping

import numpy as np

from segtrack.shapes import Outline
from segtrack.tracking.association.config import MaskConfig
from segtrack.tracking.association.regrouping import Piece, Regrouping, as_one, seam
from segtrack.tracking.track import Track


def can_divide(track: Track, config: MaskConfig) -> bool:
    return track.hits > config.least_age and not track.identity.is_given


def with_strays(
    mothers: Mapping[int, Outline], grouping: Regrouping, config: MaskConfig
) -> Regrouping:
    """Give their mothers the daughters that have already left her mask.

    They move off to both sides, whereas a newcomer leaves its neighbour where it was.
    """
    strays, owned = grouping.unowned, dict(grouping.owned)
    if not strays:
        return grouping
    places, options = np.array([stray.outline.centroid for stray in strays]), []
    for own, mother in mothers.items():
        reach, bodies = config.most_apart * mother.area**0.5, owned.get(own, [])
        near = np.flatnonzero(np.hypot(*(places - mother.centroid).T) < reach).tolist()
        # It takes two strays if she has no body, one if she has one, and none if she has two.
        for taken in itertools.combinations(near, 2 - len(bodies)) if len(bodies) < 2 else ():
            first, second = bodies + [strays[at] for at in taken]
            options.append((_lopsidedness(mother, first, second, reach, config), own, taken))
    left = set(range(len(strays)))
    for lopsidedness, own, taken in sorted(options):
        if lopsidedness < config.most_lopsided and len(owned.get(own, [])) < 2 and left >= {*taken}:
            owned[own] = [*owned.get(own, []), *(strays[at] for at in taken)]
            left -= {*taken}
    return grouping._replace(owned=owned, unowned=[strays[at] for at in sorted(left)])


def _lopsidedness(
    mother: Outline, first: Piece, second: Piece, reach: float, config: MaskConfig
) -> float:
    ends = [complex(*one.outline.centroid) for one in (first, second)]
    small, large = sorted(one.outline.area for one in (first, second))
    if not 0 < abs(ends[0] - ends[1]) < reach or small < config.crumb * large:
        return math.inf
    return abs(sum(ends) / 2 - complex(*mother.centroid)) / abs(ends[0] - ends[1])


def daughters_of(mother: Track, bodies: list[Piece], config: MaskConfig) -> list[Piece]:
    """Two, if she has now divided; or else none. Call it once for each run of the detector."""
    if len(bodies) < 2 or not can_divide(mother, config):
        mother.parting /= 2
        return []
    first, second, *rest = bodies
    mother.parting += config.touching_worth if seam(first.outline, second.outline) else 1
    if mother.parting < config.to_divide:
        return []
    halves = [first], [second]
    for body in rest:
        min(
            halves, key=lambda half: math.dist(half[0].outline.centroid, body.outline.centroid)
        ).append(body)
    return list(map(as_one, halves))
