"""Asking a voter which cells of a view lie on the object."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from segtrack.masks.networks import CELLS
from segtrack.masks.window import View, ViewWindow
from segtrack.networks import Network
from segtrack.shapes import Box

SURE = 8.0  # the log-odds of what is known


class Votes(NamedTuple):
    window: ViewWindow
    odds: np.ndarray  # (CELLS, CELLS) float32: the log-odds that each cell is on the object
    score: float  # the overlap (IoU) with the true mask that can be expected

    @property
    def chances(self) -> np.ndarray:
        return 0.5 + 0.5 * np.tanh(self.odds / 2)

    @property
    def box(self) -> Box:
        """Around the cells that are more likely on it than not. It is empty if there are none."""
        return self.window.box_of(self.odds > 0)

    @property
    def area(self) -> float:
        """That of those cells, in pixels."""
        return float((self.odds > 0).mean()) * self.window.width * self.window.height

    def odds_in(self, part: ViewWindow) -> np.ndarray:
        """At each pixel of a part of the picture: (height, width)."""
        x, y = self.window.to_cells((part.left + 0.5, part.top + 0.5))
        across, down = CELLS / self.window.width, CELLS / self.window.height
        matrix = np.array([[across, 0, x - 0.5], [0, down, y - 0.5]])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(self.odds, matrix, part[2:], None, flags, cv2.BORDER_REPLICATE)


# The fitting script passes voters of its own, which note what they were asked.
Voter = Callable[[View, Sequence[np.ndarray]], Votes]


def voter_input(view: View, hints: Sequence[np.ndarray]) -> list[np.ndarray]:
    colours = view.colours.transpose(2, 0, 1) / np.float32(128) - 1
    return [*view.features, np.stack([*colours, *hints], dtype=np.float32)[None]]


def ask(network: Network, view: View, hints: Sequence[np.ndarray]) -> Votes:
    odds, score = network(*voter_input(view, hints))
    return Votes(view.window, odds[0, 0], score.item())
