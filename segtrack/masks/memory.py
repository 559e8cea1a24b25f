"""What is remembered of an object in a clip, and how it is sought in a new frame."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from segtrack.masks.appearance import Classifier, Descriptors, MaskAppearance
from segtrack.masks.flow import carry
from segtrack.masks.networks import voter
from segtrack.masks.votes import SURE, Voter, Votes, ask
from segtrack.masks.window import Limits, View, ViewWindow
from segtrack.shapes import Box, Outline

_MARGIN = 0.3


class ClipHints(NamedTuple):
    """Each is (CELLS, CELLS). See `Carried` for those from the flow."""

    carried: np.ndarray
    mismatch: np.ndarray
    moving: np.ndarray
    moving_along: np.ndarray
    last_mask: np.ndarray  # moved only as the window was
    colour_at_first: np.ndarray  # likeness to the object in its first frame
    features_at_first: np.ndarray
    colour_lately: np.ndarray
    features_lately: np.ndarray
    box: np.ndarray  # the kernel tracker's: 1 inside, -1 outside, and 0 if it has none
    first_score: np.ndarray  # the same in every cell, as is the next
    is_stale: np.ndarray  # whether the last mask is from longer ago than the frame before


CLIP_VOTER = voter("clip_voter.onnx", ClipHints._fields)
ask_clip_voter: Voter = partial(ask, CLIP_VOTER)


@dataclass(frozen=True)
class Sighting:
    """An object in one frame."""

    view: View
    votes: Votes

    @classmethod
    def known(cls, frame: np.ndarray, outline: Outline, score: float, limits: Limits) -> "Sighting":
        window = ViewWindow.around(outline.box, _MARGIN, frame.shape)
        cover = window.cover_of(outline)
        odds = SURE * (2 * cover / cover.max() - 1)  # so that a hairline keeps some cells
        return cls(View.of(frame, window, limits), Votes(window, odds, score))

    def appearance(self) -> MaskAppearance:
        chances = self.votes.chances
        return MaskAppearance.learned(Descriptors.of(self.view), chances, 1 - chances)


class Memory:
    """The first frame's look is kept as it was, which undoes drift. Another follows the object."""

    def __init__(self, first: Sighting, vote: Voter) -> None:
        self._first, self._vote = first, vote
        self._learned: MaskAppearance | None = None

    # These wait until they are needed, since a detector may give the mask in every frame.
    @cached_property
    def _first_look(self) -> MaskAppearance:
        return self._first.appearance()

    @cached_property
    def _first_classifier(self) -> Classifier:
        return self._first_look.classifier()

    def learn(self, sighting: Sighting, rate: float) -> None:
        self._learned = (self._learned or self._first_look).blended(sighting.appearance(), rate)

    def seek(
        self,
        frame: np.ndarray,
        limits: Limits,
        place: Box,
        last: Sighting,
        is_stale: bool,
        rough: Box | None,
    ) -> Sighting:
        """Look around `place` for what was `last` seen. `rough` is the kernel tracker's box."""
        window = ViewWindow.around(place, _MARGIN, frame.shape)
        view, chances = View.of(frame, window, limits), last.votes.chances
        samples, ones = Descriptors.of(view), np.ones_like(chances)
        carried = carry(last.view, chances, view)
        hints = ClipHints(
            2 * carried.chances - 1,
            *carried[1:],
            2 * chances - 1,
            *self._first_classifier.likeness(samples),
            *(self._learned or self._first_look).classifier().likeness(samples),
            2 * window.cover_of_box(rough) - 1 if rough else 0 * ones,
            self._first.votes.score * ones,
            is_stale * ones,
        )
        votes = self._vote(view, hints)
        return Sighting(view, votes if votes.area else votes._replace(score=0.0))
