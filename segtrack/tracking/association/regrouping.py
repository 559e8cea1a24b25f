"""Mending a detector's masks by the tracks' own: pieces of one thing are joined, and things that
have run together are parted.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from segtrack.core.boxes import shared_areas
from segtrack.shapes import Outline, joined
from segtrack.tracking.association.config import MaskConfig
from segtrack.tracking.detections import Detection


class Piece(NamedTuple):
    """A detection that has a mask."""

    outline: Outline
    detection: Detection

    def as_detection(self) -> Detection:
        return replace(self.detection, box=self.outline.box, outline=self.outline)


class Regrouping(NamedTuple):
    """Tracks are numbered as their expected masks were."""

    owned: dict[int, list[Piece]]  # the bodies that lie where each track should be, largest first
    unowned: list[Piece]
    swallowed: list[int]  # the tracks that seem to be only parts of others


def regroup(expected: Sequence[Outline], pieces: Sequence[Piece], config: MaskConfig) -> Regrouping:
    if not expected:
        return Regrouping({}, _attach_unsure(list(pieces), [], config), [])
    shared = _shared_pixels(expected, [piece.outline for piece in pieces])
    members, best = defaultdict(list), shared.argmax(1).tolist()
    for own, found in enumerate(best):
        if shared[own, found] > config.member_share * expected[own].area:
            members[found].append(own)

    owned: dict[int, list[Piece]] = defaultdict(list)
    unowned, swallowed = [], []
    for found, (piece, own) in enumerate(zip(pieces, shared.argmax(0).tolist(), strict=True)):
        if len(group := sorted(members[found], key=lambda one: -expected[one].area)) > 1:
            parts = _parted(piece.outline, [expected[one] for one in group])
            for one, part in zip(group, parts, strict=True):
                owned[one] += [piece._replace(outline=part)] if part.area else []
                if part is not parts[0] and seam(parts[0], part) > config.broad_seam:
                    swallowed.append(one)
        elif group or shared[own, found] > piece.outline.area * (
            config.best_share if best[own] == found else config.piece_share
        ):
            owned[group[0] if group else own].append(piece)
        else:
            unowned.append(piece)
    others = _attach_unsure(unowned, list(owned.values()), config)
    bodies = {own: _bodies(some, config) for own, some in owned.items() if some}
    return Regrouping(bodies, others, swallowed)


def _attach_unsure(new: list[Piece], owned: list[list[Piece]], config: MaskConfig) -> list[Piece]:
    """Add to its neighbour each new piece that is doubtful and has no neck. Returns the others."""
    homes = [[piece] for piece in new]
    known = [(piece, home) for home in (*owned, *homes) for piece in home]
    boxes = np.array([piece.outline.box for piece, _ in known]).reshape(-1, 4)
    boxes += (-1, -1, 2, 2)  # so that neighbours overlap
    for piece, own in sorted(zip(new, homes, strict=True), key=lambda pair: _score(pair[0])):
        if _score(piece) < config.unsure_score:
            near = [
                known[at]
                for at in np.flatnonzero(shared_areas(np.array([piece.outline.box]), boxes))
            ]
            seams = [
                seam(other.outline, piece.outline) * (home is not own and bool(home))
                for other, home in near
            ]
            if max(seams) > config.broad_seam:
                near[int(np.argmax(seams))][1].extend(own)
                own.clear()
    return [as_one(home) for home in homes if home]


def _score(piece: Piece) -> float:
    return 1.0 if piece.detection.score is None else piece.detection.score


def as_one(pieces: Sequence[Piece]) -> Piece:
    if len(pieces) == 1:
        return pieces[0]
    surest = max(pieces, key=_score)
    return surest._replace(outline=joined([piece.outline for piece in pieces]))


def _shared_pixels(first: Sequence[Outline], second: Sequence[Outline]) -> np.ndarray:
    shared = shared_areas(*(np.array([one.box for one in some]) for some in (first, second)))
    for row, column in np.argwhere(shared).tolist():
        own = first[row]
        shared[row, column] = np.count_nonzero(own.pixels & second[column].within(own.bounds))
    return shared


def _parted(whole: Outline, seeds: list[Outline]) -> list[Outline]:
    """Give each pixel to the seed that it lies deepest in, or nearest to."""
    depths = []
    for seed in seeds:
        inside = seed.within(whole.bounds).view(np.uint8)
        within, without = (
            cv2.distanceTransform(one, cv2.DIST_L2, 3) for one in (inside, 1 - inside)
        )
        depths.append(within - without)
    owners = np.argmax(depths, 0)
    return [
        replace(whole, pixels=whole.pixels & (owners == number)).trimmed()
        for number in range(len(seeds))
    ]


def _bodies(pieces: list[Piece], config: MaskConfig) -> list[Piece]:
    """Join the pieces between which there is no neck, and the crumbs."""
    largest, *others = sorted(pieces, key=lambda piece: -piece.outline.area)
    bodies = [largest]
    for piece in others:
        seams = [seam(body.outline, piece.outline) for body in bodies]
        if (
            max(seams) > config.broad_seam
            or piece.outline.area < config.crumb * largest.outline.area
        ):
            at = int(np.argmax(seams))
            bodies[at] = as_one([bodies[at], piece])
        else:
            bodies.append(piece)
    return sorted(bodies, key=lambda body: -body.outline.area)


def seam(large: Outline, small: Outline) -> float:
    """The length along which two touch, against the side of a square of the smaller's area."""
    x, y, width, height = small.bounds
    bounds = x - 1, y - 1, width + 2, height + 2
    rim = cv2.dilate(small.within(bounds).view(np.uint8), np.ones((3, 3), np.uint8))
    return np.count_nonzero(rim & large.within(bounds)) / max(min(large.area, small.area), 1) ** 0.5
