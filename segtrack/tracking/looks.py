"""What the box network sees: an upright patch about a box, and hints from earlier patches."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from segtrack.core import histograms, look_maps
from segtrack.networks import Network
from segtrack.shapes import Box
from segtrack.tracking.footage import Footage
from segtrack.tracking.pose import CellGrid, Pose
from segtrack.tracking.sampling import Sampler

SIDE = 96  # pixels to a side of a patch
CELLS = SIDE // 2  # cells to a side of a hint
SPOTS = SIDE // 8  # spots to a side of a descriptor, which is what the network keeps of a look
DESCRIPTOR = 1, 48, SPOTS, SPOTS
HINTS = (
    *("red", "green", "blue", "box", "first_colours", "usual_colours"),
    *("change_on_target", "change_on_background"),
)
BOX_NETWORK = Network(
    Path(__file__).with_name("box_network.onnx"),
    ["red_green_blue", ",".join(HINTS), "shares", "first", "clear"],
    ["answer", "descriptor"],
)

_MARGIN = 0.5  # a window is longer than its box by this share of the box's width plus height
_GRID = CellGrid(SIDE, SIDE, SIDE, SIDE)
_COARSE = np.uint8(0xF0)  # four bits of each channel


class Look(NamedTuple):
    """A window of one frame, squashed into a square."""

    window: Box
    shares: tuple[float, float]  # of the window's width and height, that the box spans
    patch: np.ndarray  # (SIDE, SIDE, 3) uint8
    cells: np.ndarray  # (CELLS, CELLS, 3) uint8
    bins: np.ndarray  # of those colours
    before: np.ndarray  # like `cells`: the same piece of the background in the frame before

    @classmethod
    def at(cls, sampler: Sampler, footage: Footage, box: Box) -> "Look":
        margin = _MARGIN * (box[2] + box[3])
        window = Pose.from_box(box)._replace(width=box[2] + margin, height=box[3] + margin)
        patch = sampler.patch(footage.frame, window, _GRID, cell=1)
        before = sampler.patch(footage.before, window.carried(footage.step.inverse), _GRID, cell=1)
        cells, before = (
            cv2.resize(one, (CELLS, CELLS), interpolation=cv2.INTER_AREA) for one in (patch, before)
        )
        shares = box[2] / window.width, box[3] / window.height
        bins = histograms.colour_bins(cells & _COARSE)
        return cls(window.box, shares, patch, cells, bins, before)


# Takes a look, its hints, and the first and the clear descriptor. Gives its answer and descriptor.
Asker = Callable[[Look, np.ndarray, np.ndarray, np.ndarray], Sequence[np.ndarray]]


def ask_box_network(
    look: Look,
    hints: np.ndarray,
    first: np.ndarray,
    clear: np.ndarray,
    network: Network = BOX_NETWORK,
) -> Sequence[np.ndarray]:
    shares = np.array(look.shares, np.float32).reshape(1, 2, 1, 1)
    return network(cv2.dnn.blobFromImage(look.patch, 1 / 255), hints[None], shares, first, clear)


class Hinter:
    """Keeps a target's first colours, its usual ones, and the latest look in which it was seen."""

    def __init__(self, first: Look) -> None:
        self.colours = np.zeros((2, histograms.COLOUR_BINS), np.float32)
        self.learn(first, 1.0)
        self._first_colours = self.colours.copy()

    def learn(self, look: Look, rate: float) -> None:
        self._latest, middle = look.cells, CELLS / 2 - 0.5
        ellipse = histograms.Ellipse(middle, middle, *(CELLS * share / 2 for share in look.shares))
        histograms.add_histograms(look.bins, ellipse, float(CELLS), rate, *self.colours)

    def hints(self, look: Look) -> np.ndarray:
        """(len(HINTS), CELLS, CELLS) float32, from 0 to 1."""
        hints = np.empty((len(HINTS), CELLS, CELLS), np.float32)
        hints[:3] = look.cells.transpose(2, 0, 1) / np.float32(255)
        hints[3] = look_maps.box_cover(CELLS, *look.shares)
        for at, (target, background) in enumerate([self._first_colours, self.colours], 4):
            hints[at] = histograms.likelihood_cells(look.bins, target, background, 1)
        hints[6] = look_maps.change(self._latest, look.cells)
        hints[7] = look_maps.change(look.before, look.cells)
        return hints
