"""Carrying a mask from one view to the next by optical flow, and what the flow says of the object.

The flow is that of Kroeger, Timofte, Dai and Van Gool, "Fast optical flow using dense inverse
search" (2016). It runs from patch to patch, so a window that follows the object takes out most of
its motion.
"""

from typing import NamedTuple

import cv2
import numpy as np

from segtrack.masks.networks import CELLS, SIDE
from segtrack.masks.window import View, resized

_JITTER = 0.3  # cells of flow that mean nothing
_FITTED = np.s_[1::3, 1::3]  # the cells to which a motion is fitted
_PLACES = np.dstack(np.meshgrid(*[np.arange(CELLS, dtype=np.float32)] * 2))
_AFFINE = np.dstack([_PLACES / CELLS - 0.5, np.ones((CELLS, CELLS), np.float32)])


class Carried(NamedTuple):
    """Each is (CELLS, CELLS), in the new view."""

    chances: np.ndarray  # of lying on the object
    mismatch: np.ndarray  # from 0 to 1, how unlike each cell is to where it came from
    moving: np.ndarray  # how far it moved against the surroundings, on a logarithmic scale
    moving_along: np.ndarray  # 1 if it moved as the object did, and -1 if as the surroundings did


def carry(old: View, chances: np.ndarray, new: View) -> Carried:
    finder = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    finder.setFinestScale(1)
    greys = (cv2.cvtColor(view.patch, cv2.COLOR_RGB2GRAY) for view in (new, old))
    flow = resized(finder.calc(*greys, None), CELLS, CELLS) * (CELLS / SIDE)
    sources = _PLACES + flow
    carried = cv2.remap(chances, sources, None, cv2.INTER_LINEAR)
    colours = cv2.remap(old.colours, sources, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
    mismatch = cv2.cvtColor(cv2.absdiff(colours, new.colours), cv2.COLOR_RGB2GRAY)
    from_object, from_ground = (_residual(flow, weights) for weights in (carried, 1 - carried))
    return Carried(
        carried,
        np.sqrt(mismatch / np.float32(255)),
        np.log1p(from_ground),
        (from_ground - from_object) / (from_ground + from_object + _JITTER),
    )


def _residual(flow: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """How far each cell's flow is from the affine motion that most of the weight shares."""
    terms, seen = _AFFINE[_FITTED].reshape(-1, 3), flow[_FITTED].reshape(-1, 2)
    weights = trusted = weights[_FITTED].reshape(-1, 1)
    for _ in range(3):  # iteratively reweighted least squares
        weighted = (terms * trusted).T
        motion = np.linalg.solve(weighted @ terms + np.float32(1e-2 * np.eye(3)), weighted @ seen)
        trusted = weights / (np.abs(terms @ motion - seen).sum(1, keepdims=True) + _JITTER)
    # Not `cv2.magnitude`, whose rounding depends on where in memory an array happens to lie.
    across, down = cv2.split(flow - cv2.transform(_AFFINE, motion.T))
    return np.sqrt(across**2 + down**2)
