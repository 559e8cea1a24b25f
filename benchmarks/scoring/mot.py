"""Score the tracks of many objects with TrackEval, MOTChallenge's own evaluator."""

import shutil
from pathlib import Path

import numpy as np

from benchmarks.errors import needs_group
from benchmarks.processes import scratch_folder


def score_tracks(tracks: Path, truth: Path, frames: int) -> tuple[float, float, float]:
    """Return HOTA, MOTA and IDF1. Both files are in MOTChallenge's form."""
    with needs_group():
        import trackeval

    quiet = {"PRINT_CONFIG": False}
    with scratch_folder() as folder:
        (folder / "tracker" / "data").mkdir(parents=True)
        shutil.copy(tracks, folder / "tracker" / "data" / "clip.txt")
        shutil.copy(truth, folder / "clip.txt")
        dataset = trackeval.datasets.MotChallenge2DBox(
            {
                "BENCHMARK": "MOT15",
                "GT_FOLDER": str(folder),
                "GT_LOC_FORMAT": "{gt_folder}/{seq}.txt",
                "TRACKERS_FOLDER": str(folder),
                "TRACKERS_TO_EVAL": ["tracker"],
                "SEQ_INFO": {"clip": frames},
                "SKIP_SPLIT_FOL": True,
                **quiet,
            }
        )
        boxes = dataset.get_raw_seq_data("tracker", "clip")
    pairs = dataset.get_preprocessed_seq_data(boxes, "pedestrian")
    return (
        trackeval.metrics.HOTA().eval_sequence(pairs)["HOTA"].mean(),  # over the IoU thresholds
        trackeval.metrics.CLEAR(dict(quiet)).eval_sequence(pairs)["MOTA"],
        trackeval.metrics.Identity(dict(quiet)).eval_sequence(pairs)["IDF1"],
    )


def score_rows(tracks: np.ndarray, truth: np.ndarray, frames: int) -> tuple[float, float, float]:
    """Likewise for rows of frame, id, x, y, width and height, which count from 0."""
    with scratch_folder() as folder:
        for name, rows in (("tracks", tracks), ("truth", truth)):
            rows = np.reshape(rows, (-1, 6)) + np.array([1, 0, 1, 1, 0, 0])
            np.savetxt(
                folder / name, np.c_[rows, np.tile([1, -1, -1, -1], (len(rows), 1))], "%g", ","
            )
        return score_tracks(folder / "tracks", folder / "truth", frames)
