"""Cutting one object out of a picture: votes, then an outline that obeys what the user said."""

import math

import cv2
import numpy as np

from segtrack.drawing.regions import to_rgb
from segtrack.errors import DataError
from segtrack.masks.edges import outline_of
from segtrack.masks.matting import soften
from segtrack.masks.networks import CELLS
from segtrack.masks.prompts import CutoutPrompt, vote_on_prompt
from segtrack.masks.window import Limits, ViewWindow
from segtrack.shapes import Outline, Point, check_box_suits, check_point_suits, clipped

_MOST_PIXELS = 384**2  # of a window that is divided into regions at its full size


def cut_out(
    image: np.ndarray, prompt: CutoutPrompt, limits: Limits = None
) -> tuple[Outline, float]:
    """The outline, and the overlap with the true one that can be expected.

    `image` is grey or RGB, of a type that OpenCV can resize.
    """
    prompt = checked(prompt, image.shape)
    votes = vote_on_prompt(image, prompt, limits)
    outline, window = outline_of(votes, image, limits, _MOST_PIXELS), votes.window
    mask = outline.within(window)
    # The matte places the edge to the pixel, where the picture is large or the edge is blurred.
    matte = soften(to_rgb(image[window.slices], limits), Outline.from_mask(mask))
    if (matte.alpha >= 0.5).any():
        mask[matte.window.slices] = matte.alpha >= 0.5
    mask = _obeying(mask, window, prompt)
    return Outline.from_mask(mask, window.left, window.top, image.shape[:2]), votes.score


def checked(prompt: CutoutPrompt, shape: tuple[int, ...]) -> CutoutPrompt:
    """Points move to the middles of their pixels, and the box grows to hold those on the object."""
    height, width = shape[:2]

    def middle(point: Point) -> Point:
        check_point_suits(point, shape)
        return math.floor(point[0]) + 0.5, math.floor(point[1]) + 0.5

    box, points, exclude = prompt.box, [*map(middle, prompt.points)], [*map(middle, prompt.exclude)]
    for x, y in set(points) & set(exclude):
        raise DataError(f"the pixel {int(x)},{int(y)} is both on and off the object: remove one")
    if box:
        check_box_suits(box, shape)
        x, y, across, down = clipped(box, shape)
        corners = np.array([(x + 0.5, y + 0.5), (x + across - 0.5, y + down - 0.5), *points])
        starts = np.floor(corners.min(0)).clip(0, (width - 1, height - 1))
        ends = np.floor(corners.max(0)).clip(starts, (width - 1, height - 1)) + 1
        box = (*starts.tolist(), *(ends - starts).tolist())
    return CutoutPrompt(box, points, exclude, prompt.draft)


def _obeying(mask: np.ndarray, window: ViewWindow, prompt: CutoutPrompt) -> np.ndarray:
    """The voter seldom gets a point wrong. Where it does, a dot around the point is put right."""
    pixels, radius = mask.view(np.uint8), max(mask.shape) // CELLS
    marks = [
        (int(x) - window.left, int(y) - window.top, value)
        for value, points in enumerate((prompt.exclude, prompt.points))
        for x, y in points
    ]
    marks = [mark for mark in marks if 0 <= mark[0] < window.width and 0 <= mark[1] < window.height]
    for x, y, value in marks:
        if pixels[y, x] != value:
            cv2.circle(pixels, (x, y), radius, value, cv2.FILLED)
    if prompt.box:
        x, y, width, height = map(int, prompt.box)
        inside = Outline(x, y, np.ones((height, width), bool), (0, 0)).within(window)
        mask[:] = mask & inside if (mask & inside).any() else inside
    for x, y, value in marks:  # one dot may have covered another's point
        pixels[y, x] = value
    return mask
