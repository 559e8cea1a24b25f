"""Score outlines, picking, and the example pipelines for cells and for people.

    uv run --with motmetrics python scripts/bench_pipelines.py DATA

DATA holds `masks`, `cells` and `walkers`, laid out as docs/performance.md says.
"""

import csv
import tempfile
from collections import defaultdict
from pathlib import Path

import av
import cv2
import motmetrics
import numpy as np
import tifffile
from bench_track import read_masks
from peers import ROOT, SEGTRACK, data_folder, measure_process, timed
from scipy import ndimage

import segtrack
from segtrack.stages import Track
from segtrack.tracking.target import overlap

PIPELINES = ROOT / "data" / "pipelines"
GRABCUT_EVERY = 5  # it takes about a second a frame


def mask_overlap(mask: np.ndarray | None, truth: np.ndarray) -> float:
    return 0.0 if mask is None else (mask & truth).sum() / max((mask | truth).sum(), 1)


def grabcut(image: np.ndarray, box: tuple[float, ...] | None) -> np.ndarray | None:
    if box is None:
        return None
    labels = np.zeros(image.shape[:2], np.uint8)
    cv2.grabCut(
        image, labels, [round(value) for value in box], None, None, 3, cv2.GC_INIT_WITH_RECT
    )
    return labels & 1 > 0


def outlines(folder: Path) -> None:
    ours, sampled, theirs, picks, frames_done, seconds = [], [], [], [], 0, 0.0
    for clip in sorted(folder.glob("*.mp4")):
        frames, masks = (
            [frame.image for frame in segtrack.run(clip)],
            read_masks(clip.with_suffix("")),
        )
        box = cv2.boundingRect(np.uint8(masks[0]))
        list(segtrack.track(frames[:3], box, outline=True))
        targets, took = timed(list, segtrack.track(frames, box, outline=True))
        frames_done, seconds = frames_done + len(frames), seconds + took
        each = [
            mask_overlap(target.mask, mask) for target, mask in zip(targets, masks, strict=True)
        ]
        some = list(zip(frames, targets, masks, strict=True))[::GRABCUT_EVERY]
        ours.append(np.mean(each))
        sampled.append(np.mean(each[::GRABCUT_EVERY]))
        theirs.append(
            np.mean(
                [mask_overlap(grabcut(image, target.box), mask) for image, target, mask in some]
            )
        )
        y, x = np.unravel_index(ndimage.distance_transform_edt(masks[0]).argmax(), masks[0].shape)
        picks.append(
            overlap(next(segtrack.run(frames[:1], Track(point=(x, y)))).targets[0].box, box)
        )
    print(
        f"mask IoU {np.mean(ours):.3f} at {frames_done / seconds:.0f} frames/s; "
        f"on every {GRABCUT_EVERY}th frame {np.mean(sampled):.3f}, GrabCut {np.mean(theirs):.3f}"
    )
    print("first box from a point, IoU:", *(f"{value:.2f}" for value in picks))


def cells(folder: Path, scratch: Path) -> None:
    seconds, _ = measure_process(
        [*SEGTRACK, "run", PIPELINES / "cells.toml", folder / "frames"], scratch
    )
    boxes = defaultdict(list)
    with (scratch / "out" / "frames_cells.csv").open() as file:
        for row in csv.DictReader(file):
            if row["x"]:
                boxes[int(row["frame"])].append(
                    [float(row[key]) for key in ("id", "center_x", "center_y", "width", "height")]
                )
    markers, ids = sorted(folder.glob("markers/*.tif")), defaultdict(list)
    for index, path in enumerate(markers):
        marks, found = tifffile.imread(path), np.array(boxes[index])
        for nucleus in np.unique(marks)[1:]:
            away = (
                np.abs(np.argwhere(marks == nucleus).mean(0)[::-1] - found[:, 1:3]) / found[:, 3:]
            ).max(1)
            ids[nucleus].append(found[away.argmin(), 0] if away.min() <= 0.5 else 0)
    lasting = [np.array(seen) for seen in ids.values() if len(seen) == len(markers)]
    one_id = [seen for seen in lasting if len(set(seen) - {0}) == 1]
    print(
        f"cells: of {len(lasting)} nuclei, {sum(seen.all() for seen in one_id)} have one id in "
        f"every frame and "
        f"{sum((seen > 0).mean() >= 0.9 for seen in one_id)} in nine frames of ten; {seconds:.1f} s"
    )


def walkers(folder: Path, scratch: Path) -> None:
    (clip,) = folder.glob("*.avi")
    seconds, _ = measure_process([*SEGTRACK, "run", PIPELINES / "walkers.toml", clip], scratch)
    np.asfarray = lambda values: np.asarray(values, float)  # motmetrics predates NumPy 2
    truth = motmetrics.io.loadtxt(folder / "gt.txt", min_confidence=1)
    ours = motmetrics.io.loadtxt(scratch / "out" / f"{clip.stem}_walkers.txt")
    matches = motmetrics.utils.compare_to_groundtruth(truth, ours, "iou", distth=0.5)
    figures = motmetrics.metrics.create().compute(matches, metrics=["mota", "idf1"]).iloc[0]
    with av.open(str(clip)) as container:
        print(
            f"walkers: MOTA {figures.mota:.3f}, IDF1 {figures.idf1:.3f}; "
            f"{seconds:.0f} s for a clip of {container.duration / av.time_base:.0f} s"
        )


def memory(scratch: Path) -> None:
    """Peak memory for the bundled clip, and for it played to and fro ten times as long."""
    frames = [frame.image for frame in segtrack.run(ROOT / "data" / "box.mp4")]
    for name, images in (("once", frames), ("ten times", (frames + frames[::-1]) * 5)):
        list(segtrack.run(images, segtrack.stages.WriteImage(str(scratch / f"{name}.mp4"))))
        _, peak = measure_process(
            [*SEGTRACK, "run", PIPELINES / "outline.toml", f"{name}.mp4"], scratch
        )
        print(f"{len(images)} frames: {peak:.0f} MB")


if __name__ == "__main__":
    data = data_folder(__doc__)
    outlines(data / "masks")
    with tempfile.TemporaryDirectory() as folder:
        cells(data / "cells" / "gowt1", Path(folder))
        walkers(data / "walkers", Path(folder))
        memory(Path(folder))
