"""From a box, and points on and off an object, to votes on its pixels.

With no box, the window starts as the whole picture, and closes in on the voter's answer, which the
voter is shown the next time. The last question is also put in a mirror image, and the two answers
are averaged.
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np

from segtrack.masks.appearance import Descriptors, MaskAppearance
from segtrack.masks.networks import CELLS, voter
from segtrack.masks.votes import SURE, Voter, Votes, ask
from segtrack.masks.window import Limits, View, ViewWindow
from segtrack.shapes import Box, Outline, Point, overlap

_BOX_MARGIN, _MASK_MARGIN = 0.15, 0.25  # around a user's box, and around one of our own
_MOST_WINDOWS = 5
_SETTLED = 0.6  # a window that overlaps the last by this much is not worth encoding
_BENEFIT = 0.7  # of the doubt, in log-odds: the voter takes too little of a thing that is new to it
_MOST_ZOOM = 5  # from one window to the next
_NEAR, _FAR = 2.0, 16.0  # in cells, the reach of a point's two maps
_UNMARKED = 0.3  # the weight of all the rest of a window as ground, where a point's is 1


class CutoutPrompt(NamedTuple):
    """What a user says of one object. There is a box or a point, and all lie in the picture."""

    box: Box | None = None
    points: Sequence[Point] = ()
    exclude: Sequence[Point] = ()
    draft: Outline | None = None  # a mask that the points correct


class CutoutHints(NamedTuple):
    """Each is (CELLS, CELLS), and 0 where there is nothing to say."""

    box: np.ndarray  # 1 inside, and -1 outside
    last_answer: np.ndarray  # from -1 to 1
    near_point: np.ndarray
    around_point: np.ndarray
    near_excluded: np.ndarray
    around_excluded: np.ndarray
    colour_of_answer: np.ndarray  # likeness to the last answer, or else to the middle of the box
    features_of_answer: np.ndarray
    colour_of_points: np.ndarray
    features_of_points: np.ndarray


CUTOUT_VOTER = voter("cutout_voter.onnx", CutoutHints._fields)
ask_cutout_voter: Voter = partial(ask, CUTOUT_VOTER)
_NOTHING = np.zeros((CELLS, CELLS), np.float32)
_MIDDLES = np.arange(CELLS, dtype=np.float32) + 0.5


def vote_on_prompt(
    image: np.ndarray, prompt: CutoutPrompt, limits: Limits, vote: Voter = ask_cutout_voter
) -> Votes:
    """`image` is grey or RGB, of a type that OpenCV can resize."""
    if prompt.box:
        window = ViewWindow.around(prompt.box, _BOX_MARGIN, image.shape)
    else:
        window = ViewWindow.whole(image.shape)
    view = View.of(image, window, limits)
    draft = None
    if prompt.draft:
        draft = Votes(window, SURE * (2 * window.cover_of(prompt.draft) - 1), 1.0)
    last = vote(view, hints := _hints(view, prompt, draft))
    for _ in range(0 if prompt.box else _MOST_WINDOWS - 1):
        window, is_cut = _closer(last, prompt.points, image.shape)
        if overlap(window, view.window) > _SETTLED and not is_cut:
            break
        view = View.of(image, window, limits)
        last = vote(view, hints := _hints(view, prompt, last))
    mirrored = vote(view.mirrored(), [hint[:, ::-1] for hint in hints])
    odds = (last.odds + mirrored.odds[:, ::-1]) / 2 + _BENEFIT
    return Votes(view.window, odds, (last.score + mirrored.score) / 2)


def _closer(votes: Votes, points: Sequence[Point], shape: Sequence[int]) -> tuple[ViewWindow, bool]:
    """A window around the mask's parts that hold the points; and whether the last one cut them."""
    window, on_object = votes.window, votes.odds > -_BENEFIT
    columns, rows = np.array([*map(window.to_cells, points)], int).clip(0, CELLS - 1).T
    on_object[rows, columns] = True
    _, parts = cv2.connectedComponents(on_object.view(np.uint8))
    box = np.reshape(window.box_of(np.isin(parts, parts[rows, columns])), (2, 2))
    # These have a row for the top left corner, and one for the bottom right.
    corners, sides = box.cumsum(0), np.reshape(window, (2, 2)).cumsum(0)
    is_cut = np.isclose(corners, sides) & (sides != [(0, 0), (shape[1], shape[0])])
    least = min(window.width, window.height) / _MOST_ZOOM / (1 + 2 * _MASK_MARGIN)
    gaps = is_cut * box[1] / 2 + max(least - box[1].max(), 0) / 2
    start, end = corners[0] - gaps[0], corners[1] + gaps[1]
    return ViewWindow.around((*start, *(end - start)), _MASK_MARGIN, shape), bool(is_cut.any())


def _hints(view: View, prompt: CutoutPrompt, last: Votes | None) -> CutoutHints:
    window, samples = view.window, Descriptors.of(view)
    box = answer = _NOTHING
    of_answer = of_points = _NOTHING, _NOTHING
    if prompt.box:
        inside = window.cover_of_box(prompt.box)
        box, outside = 2 * inside - 1, 1 - inside
        inside = inside * _middle_of(prompt.box, window)
    if last:
        inside = window.moved_from(last.window, last.chances)
        answer, outside = 2 * inside - 1, 1 - inside
    if prompt.box or last:
        of_answer = MaskAppearance.learned(samples, inside, outside).classifier().likeness(samples)

    on, off = (_distance(points, window) for points in (prompt.points, prompt.exclude))
    near_on, near_off = np.exp(-((on / _NEAR) ** 2) / 2), np.exp(-((off / _NEAR) ** 2) / 2)
    if prompt.points or prompt.exclude:
        ground = near_off + _UNMARKED * 2 * np.pi * _NEAR**2 / CELLS**2
        of_points = MaskAppearance.learned(samples, near_on, ground).classifier().likeness(samples)
    around_on, around_off = np.exp(-on / _FAR), np.exp(-off / _FAR)
    return CutoutHints(
        box, answer, near_on, around_on, near_off, around_off, *of_answer, *of_points
    )


def _middle_of(box: Box, window: ViewWindow) -> np.ndarray:
    """An Epanechnikov kernel that reaches the box's corners."""
    x, y, width, height = box
    (left, top), (right, bottom) = window.to_cells((x, y)), window.to_cells((x + width, y + height))
    across = (2 * _MIDDLES - left - right) / (right - left)
    down = (2 * _MIDDLES - top - bottom) / (bottom - top)
    return np.float32(1 - (across**2 + down[:, None] ** 2) / 2).clip(0)


def _distance(points: Sequence[Point], window: ViewWindow) -> np.ndarray:
    """From each cell to the nearest of the points, in cells."""
    squared = np.full((CELLS, CELLS), np.inf, np.float32)
    for x, y in map(window.to_cells, points):
        np.minimum(squared, (_MIDDLES - x) ** 2 + (_MIDDLES[:, None] - y) ** 2, out=squared)
    return np.sqrt(squared)
