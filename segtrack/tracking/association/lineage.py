"""Divisions: a mother ends, and two daughters start.

A detector often cuts one cell in two for a frame. So two bodies are at first still the mother. They
are daughters once they have been seen again, and sooner if there is a gap between them.
"""

import math
from collections.abc import Sequence

from segtrack.shapes import Outline
from segtrack.tracking.association.config import MaskConfig
from segtrack.tracking.association.regrouping import Piece, Regrouping, as_one, seam
from segtrack.tracking.track import Track


def find_strays(expected: Sequence[Outline], grouping: Regrouping, config: MaskConfig) -> None:
    """Give their mothers the daughters that have already left her mask.

    They move off to both sides, whereas a newcomer leaves its neighbour where it was.
    """
    for stray in list(grouping.unowned):
        options = []
        for own, mother in enumerate(expected):
            reach, bodies = config.most_apart * mother.area**0.5, grouping.owned.get(own)
            if math.dist(mother.centroid, stray.outline.centroid) < reach and len(bodies or ()) < 2:
                for sister in bodies or grouping.unowned:
                    options.append(
                        (_lopsidedness(mother, stray, sister, reach, config), own, sister)
                    )
        lopsidedness, own, sister = min(
            options, key=lambda one: one[0], default=(math.inf, 0, stray)
        )
        if lopsidedness < config.most_lopsided and any(one is stray for one in grouping.unowned):
            grouping.owned[own] = [sister, stray]
            grouping.unowned[:] = [
                one for one in grouping.unowned if one is not stray and one is not sister
            ]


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
    if len(bodies) < 2 or mother.hits <= config.least_age or mother.identity.is_given:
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
