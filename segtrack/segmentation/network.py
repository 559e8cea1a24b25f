"""The boundary network: a small convolutional network that marks a picture for the merge model.

It sees a wider context than two regions' sums do. It decides nothing by itself.
"""

from pathlib import Path

import cv2
import numpy as np

from segtrack.core.feature_maps import MARKS
from segtrack.networks import Network

BOUNDARY_NETWORK = Network(
    Path(__file__).with_name("boundary_network.onnx"),
    ["lightness_chroma_a_chroma_b"],
    ["boundary_object_ground"],
)
COARSEST = 16  # cells to a side of one of its innermost features; the input is a multiple of it
SHRINK = 2  # its marks are this many times coarser than the cells


def mark_cells(channels: np.ndarray) -> np.ndarray:
    """From (CHANNELS, depth, rows, columns), give `FeatureMaps.marks`, a slice at a time."""
    _, depth, rows, columns = channels.shape
    below, beside = -rows % COARSEST, -columns % COARSEST
    padded = np.empty((1, len(channels), rows + below, columns + beside), np.float32)
    marks = np.empty((MARKS, depth, rows, columns), np.float32)
    for z in range(depth):
        for source, target in zip(channels[:, z], padded[0], strict=True):
            cv2.copyMakeBorder(source, 0, below, 0, beside, cv2.BORDER_REFLECT, target)
        (found,) = BOUNDARY_NETWORK(padded)
        for coarse, fine in zip(found[0], marks[:, z], strict=True):
            fine[:] = cv2.resize(coarse, None, None, SHRINK, SHRINK)[:rows, :columns]
    return marks
