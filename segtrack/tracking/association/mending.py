"""Between the detector and the matching: detections that are not one to a thing are made so."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from segtrack.shapes import Outline, centre_of
from segtrack.tracking.association import lineage
from segtrack.tracking.association.config import MaskConfig
from segtrack.tracking.association.groups import find_groups
from segtrack.tracking.association.regrouping import Piece, as_one, regroup
from segtrack.tracking.detections import Detection
from segtrack.tracking.track import Track


@dataclass
class Mended:
    detections: list[Detection]
    owners: dict[Track, int] = field(default_factory=dict)  # the detection that lies on each's mask
    mothers: dict[int, Track] = field(default_factory=dict)  # of the detections that are daughters
    grouped: list[Track] = field(default_factory=list)  # they share a box, which is left out
    swallowed: list[Track] = field(default_factory=list)  # they seem to be only parts of others


def mend_boxes(tracks: Sequence[Track], boxes: np.ndarray, found: Sequence[Detection]) -> Mended:
    """`boxes` are where the tracks should be."""
    others, grouped = find_groups(tracks, boxes, found)
    return Mended(list(others), grouped=grouped)


def mend_masks(
    tracks: Sequence[Track],
    boxes: np.ndarray,
    found: Sequence[Detection],
    config: MaskConfig,
) -> Mended:
    pieces = [Piece(one.outline, one) for one in found if one.outline]
    masks = {
        track: _moved(track.shape, box)
        for track, box in zip(tracks, boxes.tolist(), strict=True)
        if track.shape and track.is_shown
    }
    if not pieces:
        return Mended(list(found))
    known, expected = list(masks), list(masks.values())
    mothers = {own: masks[one] for own, one in enumerate(known) if lineage.can_divide(one, config)}
    grouping = lineage.with_strays(mothers, regroup(expected, pieces, config), config)
    mended = Mended([one for one in found if not one.outline])
    mended.detections += [piece.as_detection() for piece in grouping.unowned]
    mended.swallowed = [known[own] for own in grouping.swallowed]
    for own, bodies in grouping.owned.items():
        track = known[own]
        if daughters := lineage.daughters_of(track, bodies, config):
            for daughter in daughters:
                mended.mothers[len(mended.detections)] = track
                mended.detections.append(daughter.as_detection())
            continue
        whole = as_one(bodies)
        if len(bodies) > 1:  # until she has divided, what lies between is hers
            whole = whole._replace(outline=whole.outline.hull())
        mended.owners[track] = len(mended.detections)
        mended.detections.append(whole.as_detection())
    return mended


def _moved(shape: Outline, box: Sequence[float]) -> Outline:
    (x, y), (to_x, to_y) = centre_of(shape.box), centre_of(box)
    return replace(shape, left=shape.left + round(to_x - x), top=shape.top + round(to_y - y))
