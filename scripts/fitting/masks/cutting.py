"""Practice for the cut-out voter: a simulated user draws a box or clicks, and then corrects it."""

from collections.abc import Iterator

import cv2
import numpy as np
from numpy.random import Generator

from benchmarks.scoring.clicks import correcting_click, depths
from fitting.masks.pictures import Subjects
from fitting.masks.voter import Examiner
from segtrack.masks.prompts import CutoutPrompt, vote_on_prompt
from segtrack.masks.votes import Votes
from segtrack.shapes import Box, Outline, Point

BOX_SHARE, EXACT_SHARE = 0.55, 0.5  # of the subjects; and of the boxes, those that are tight
GOING_ON = {"box": 0.25, "points": 0.62}  # the chance of each further click
MOST_CLICKS, GOOD_ENOUGH = 8, 0.93


def practise(subjects: Subjects, examiner: Examiner, rng: Generator) -> Iterator[None]:
    while True:
        (image, thing), is_whole = subjects.any()
        truth = thing.within((0, 0, *image.shape[1::-1]))
        if rng.random() < (BOX_SHARE if is_whole else 0.7):
            prompt, going_on = CutoutPrompt(drawn_box(thing, rng)), GOING_ON["box"]
        else:
            # One click on a part of a thing is taken to mean all of it, so a part needs several.
            count = rng.choice([1, 2, 3], p=[0.85, 0.1, 0.05]) if is_whole else 2
            prompt = CutoutPrompt(None, [_click_on(truth, rng) for _ in range(count)])
            going_on = GOING_ON["points"]
        examiner.truth = thing
        for _ in range(MOST_CLICKS):
            mask = _mask_of(vote_on_prompt(image, prompt, None, examiner), truth.shape)
            yield
            if rng.random() > going_on or (mask & truth).sum() > GOOD_ENOUGH * (mask | truth).sum():
                break
            point, is_on = correcting_click(mask, truth)
            if rng.random() < 0.4:
                point = _click_on((mask != truth) & (truth == is_on), rng)
            name = "points" if is_on else "exclude"
            prompt = prompt._replace(**{name: [*getattr(prompt, name), point]})


def drawn_box(thing: Outline, rng: Generator) -> Box:
    """People leave a gap more often than they cut a thing."""
    if rng.random() < EXACT_SHARE:
        return thing.box
    x, y, width, height = thing.box
    gaps = rng.uniform(0, 0.12) * (width + height) / 2 * rng.uniform(-0.2, 1.5, 4)
    gaps = np.maximum(gaps, -0.04 * np.array([width, height, width, height]))
    left, top = max(x - gaps[0], 0), max(y - gaps[1], 0)
    right, bottom = np.minimum((x + width + gaps[2], y + height + gaps[3]), thing.frame_shape[::-1])
    return float(left), float(top), float(right - left), float(bottom - top)


def _click_on(mask: np.ndarray, rng: Generator) -> Point:
    """Somewhere well inside."""
    depth = depths(mask)
    y, x = rng.choice(np.argwhere(depth >= depth.max() * rng.choice([0.3, 0.6, 0.9, 1])))
    return float(x) + 0.5, float(y) + 0.5


def _mask_of(votes: Votes, shape: tuple[int, ...]) -> np.ndarray:
    mask = np.zeros(shape, bool)
    mask[votes.window.slices] = cv2.resize(votes.odds, votes.window[2:]) > 0
    return mask
