"""The questions that the box network is asked, as rows with their true answers."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np
import torch

from fitting.boxes.clips import Scene
from fitting.boxes.network import FEATURES, LookEncoder
from segtrack.tracking.looks import CELLS, HINTS, SPOTS, Look

EXAMPLE = np.dtype(
    [
        ("features", np.float16, (SPOTS, SPOTS, FEATURES)),
        ("hints", np.uint8, (CELLS, CELLS, len(HINTS))),
        ("shares", np.float32, 2),
        ("references", np.int32, 2),  # how many rows back the first look and the clear one are
        ("edges", np.float32, 4),  # left, top, right and bottom, from -0.5 to 0.5 over the window
        ("is_there", bool),
        ("has_mask", bool),
        ("mask", np.uint8, (2 * SPOTS, 2 * SPOTS)),
    ],
    align=True,
)
LEAST_SHOWN = 0.3  # of a target that counts as there


class Question(NamedTuple):
    look: Look
    hints: np.ndarray
    scene: Scene
    references: tuple[int, int]  # (0, 0) for a look that is only there to be compared with


@torch.no_grad()
def fill_examples(rows: np.ndarray, ask_some: Callable[[], list[Question]]) -> None:
    """Fill an array of `EXAMPLE`. Each call of `ask_some` gives the questions of one clip."""
    encoder, done = LookEncoder().to(memory_format=torch.channels_last), 0
    while done < len(rows):
        if questions := ask_some()[: len(rows) - done]:
            own = rows[done : done + len(questions)]
            for row, question in zip(own, questions, strict=True):
                _write(row, question)
            patches = torch.from_numpy(np.stack([one.look.patch for one in questions]))
            features = [encoder(some.permute(0, 3, 1, 2) / 255) for some in patches.split(4)]
            own["features"] = torch.cat(features).permute(0, 2, 3, 1).half().numpy()
            done += len(questions)


def _write(row: np.void, question: Question) -> None:
    look, hints, (_, box, shown, mask), row["references"] = question
    row["hints"], row["shares"] = (255 * hints + 0.5).transpose(1, 2, 0), look.shares
    corner, sides = np.reshape(look.window, (2, 2))
    if box is not None:
        edges = (np.array([box[:2], box[:2] + box[2:]]) - corner) / sides - 0.5
        row["edges"] = edges.ravel()
        row["is_there"] = shown > LEAST_SHOWN and abs(edges.mean(0)).max() < 0.42
    if mask is not None:
        warp = np.column_stack([np.diag(sides / CELLS), corner + sides / CELLS / 2 - 0.5])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        cover = cv2.warpAffine(mask * np.uint8(255), warp, (CELLS, CELLS), flags=flags)
        row["has_mask"], row["mask"] = True, cv2.resize(cover, row["mask"].shape)
