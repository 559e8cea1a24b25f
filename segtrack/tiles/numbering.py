"""Giving every tile its final labels, with no task that holds all of a scene's regions.

Until then a region is named by its first pixel. The names go down the tree that joined the tiles,
and are then counted off, one row of tiles after another.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

NO_REGION = -1  # the name of masked pixels


class Names(NamedTuple):
    """Of some regions, or of the regions that some pieces lie in."""

    firsts: np.ndarray  # each one's first pixel, as a flat index into the scene
    strengths: np.ndarray  # or NaN


NOTHING = Names(np.array([NO_REGION]), np.array([np.nan]))  # the root hands on only piece 0


class Fates(NamedTuple):
    """What a step of the tree did.

    Attributes:
        rows: For each of its parts, where each piece went, from piece 0: to a piece that the step
            handed on, or past those to one of the `finished`.
    """

    rows: list[np.ndarray]
    finished: Names


def name_pieces(fates: Fates, handed_on: Names) -> list[Names]:
    """For each part of a step, given the names of the pieces that the step handed on."""
    firsts, strengths = map(np.concatenate, zip(handed_on, fates.finished, strict=True))
    return [Names(firsts[rows], strengths[rows]) for rows in fates.rows]


class Register(NamedTuple):
    """The regions that lie in one row of tiles."""

    firsts: np.ndarray  # sorted
    labels: np.ndarray
    total: int  # of all that begin in this row or before it


START = Register(NOTHING.firsts, np.zeros(1, np.int32), 0)


def number_row(
    tiles: Sequence[Names], before: Register
) -> tuple[Register, list[np.ndarray], np.ndarray]:
    """Its register; each tile's labels by piece; and the strengths of the regions that are new.

    A region is connected, so one that began earlier is in the register of the row before.
    """
    every_first, every_strength = map(np.concatenate, zip(*tiles, strict=True))
    firsts, places = np.unique(every_first, return_index=True)
    earlier = np.searchsorted(before.firsts, firsts).clip(max=len(before.firsts) - 1)
    is_new = before.firsts[earlier] != firsts
    labels = np.where(is_new, before.total + is_new.cumsum(), before.labels[earlier]).astype(
        np.int32
    )
    lookups = [labels[np.searchsorted(firsts, tile.firsts)] for tile in tiles]
    register = Register(firsts, labels, before.total + int(is_new.sum()))
    return register, lookups, every_strength[places[is_new]]
