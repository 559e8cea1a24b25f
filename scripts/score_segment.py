"""Score the default segmentation on photos and on microscopy.

    python scripts/score_segment.py DATA

DATA holds `bsds/val` and `cells`, laid out as docs/performance.md says.
"""

from pathlib import Path

import cv2
import numpy as np
import tifffile
from peers import data_folder
from scipy import ndimage
from score_bsds import read_truths, score_image, summarise
from skimage.filters import threshold_otsu

import segtrack


def matched(labels: np.ndarray, truth: np.ndarray) -> int:
    """How many true objects some region overlaps with IoU 0.5 or more."""
    joint = np.zeros((labels.max() + 1, truth.max() + 1))
    np.add.at(joint, (labels, truth), 1)
    overlaps = joint / (joint.sum(1)[:, None] + joint.sum(0) - joint).clip(1)
    return int((overlaps[1:, 1:].max(0) >= 0.5).sum())


def score_photos(folder: Path, zoom: int, flag: int) -> np.ndarray:
    rows = []
    for path in sorted((folder / "images").glob("*.jpg")):
        image = cv2.resize(cv2.imread(str(path), flag), None, None, zoom, zoom, cv2.INTER_CUBIC)
        labels = segtrack.segment(image).labels[zoom // 2 :: zoom, zoom // 2 :: zoom]
        rows.append(score_image(labels, read_truths(folder / "truth" / f"{path.stem}.mat")))
    return summarise(np.array(rows))


def main(data: Path) -> None:
    for name, *how in (
        ("photos", 1, cv2.IMREAD_COLOR_RGB),
        ("enlarged 3x", 3, cv2.IMREAD_COLOR_RGB),
        ("in grey", 1, cv2.IMREAD_GRAYSCALE),
    ):
        print(
            "{}: covering {:.3f}, PRI {:.3f}, VI {:.3f}, median regions {:.0f}".format(
                name, *score_photos(data / "bsds" / "val", *how)
            )
        )
    cells = data / "cells"
    pairs = [
        (cells / "gowt1" / "frames" / f"t{path.stem[-3:]}.tif", path)
        for path in sorted(cells.glob("gowt1/outlines/*.tif"))
    ]
    pairs += [
        (cells / "nuclei" / f"img{kind}.tif", cells / "nuclei" / f"mask{kind}.tif")
        for kind in ("2d", "3d")
    ]
    for image_path, truth_path in pairs:
        image, truth = tifffile.imread(image_path), tifffile.imread(truth_path)
        result = segtrack.segment(image, channel_axis=None)
        otsu = matched(ndimage.label(image > threshold_otsu(image))[0], truth)
        print(
            f"{image_path.name}: {matched(result.labels, truth)} of {len(np.unique(truth)) - 1} "
            f"nuclei in {result.count} regions (Otsu: {otsu})"
        )


if __name__ == "__main__":
    main(data_folder(__doc__))
