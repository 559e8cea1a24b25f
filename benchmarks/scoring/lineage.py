"""Score tracked cells. A clip is a list of label images, in which a cell keeps its id."""

import contextlib
import io
import shutil
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import tifffile
from skimage.measure import regionprops

from benchmarks.errors import needs_group
from benchmarks.processes import scratch_folder

DIVISION_SLACK = 1  # frames by which a division may be early or late


def score_lineage(
    results: Path, markers: Sequence[np.ndarray], true_tracks: Path
) -> tuple[float, float, float]:
    """Return the challenge's TRA, the share of divisions found, and the share of those claimed that
    are true, by py-ctcmetrics. `results` is a folder in the challenge's format.
    """
    with needs_group():
        from ctc_metrics.scripts.evaluate import evaluate_sequence

    with scratch_folder() as folder:
        (folder / "TRA").mkdir()
        shutil.copy(true_tracks, folder / "TRA" / "man_track.txt")
        for frame, marks in enumerate(markers):
            tifffile.imwrite(folder / "TRA" / f"man_track{frame:03}.tif", marks)
        with contextlib.redirect_stdout(io.StringIO()):  # it prints its progress
            scores = evaluate_sequence(str(results), str(folder), ["TRA", "BC"], threads=1)
    found, false = (scores[f"{kind}_div({DIVISION_SLACK})"] for kind in ("tp", "fp"))
    return scores["TRA"], found / scores["gt_divisions"], found / max(found + false, 1)


def count_unbroken(boxes: np.ndarray, markers: Sequence[np.ndarray]) -> tuple[int, int]:
    """Return how many cells have one id in every frame, and how many are marked in every frame.

    `boxes` has rows of (frame, id, x, y, width, height). A true cell has the id of the box whose
    middle is nearest to its marker's, measured in box sides, if the marker's lies inside that box.
    """
    ids: dict[int, list[int]] = {}
    for frame, marks in enumerate(markers):
        found = boxes[boxes[:, 0] == frame]
        centres, sides = found[:, 2:4] + found[:, 4:] / 2, found[:, 4:]
        for cell in regionprops(marks):
            centre = np.flip(cell.centroid) + 0.5  # a pixel's middle, as (x, y)
            away = (np.abs(centre - centres) / sides).max(1)
            is_boxed = away.min(initial=np.inf) <= 0.5
            ids.setdefault(cell.label, []).append(found[away.argmin(), 1] if is_boxed else 0)
    lasting = [set(seen) for seen in ids.values() if len(seen) == len(markers)]
    return sum(len(seen) == 1 and 0 not in seen for seen in lasting), len(lasting)
