"""Measure how segmentation scales, whole processes, and the filter against the CPU's limit.

    python scripts/bench_scaling.py BSDS/val

Large pictures are mosaics of the folder's photos, so every pixel has real detail.
"""

import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np
from peers import ROOT, SEGTRACK, data_folder, measure_process, timed

import segtrack
from segtrack.core import climb, lanes
from segtrack.core.jit import compiled

CLASSIC = {"spatial_bandwidth": 8, "range_bandwidth": 7, "min_size": 100, "merge": 0}
ROW_OPERATIONS = 15  # the vector arithmetic in one row of a three-band Epanechnikov window


def mosaic(folder: Path, rows: int, columns: int) -> np.ndarray:
    photos = [
        cv2.imread(str(path), cv2.IMREAD_COLOR_RGB) for path in sorted(folder.glob("images/*.jpg"))
    ]
    photos = [photo if photo.shape[0] < photo.shape[1] else np.rot90(photo) for photo in photos]
    return np.vstack([np.hstack(photos[row * columns :][:columns]) for row in range(rows)])


def best(function, *arguments, **keywords) -> float:  # noqa: ANN001, ANN002, ANN003
    return min(timed(function, *arguments, **keywords)[1] for _ in range(5))


@compiled
def spin(rounds: int, start: np.ndarray) -> float:
    """As many independent multiply-adds and adds as the CPU can take: 16 to a round."""
    products = sums = lanes.load(start, 0, (0, 1, 2, 3, 4, 5, 6, 7))
    step = lanes.load(start, 8, (0,))
    for _ in range(rounds):
        products, sums = products * step + step, sums + step
    return lanes.total(products + sums)


def arithmetic_limit(photo: np.ndarray) -> None:
    plain = segtrack.segment(photo, **CLASSIC)._plain
    window = climb.make_window(0, (8, 8, 8), plain.features.shape, 0.1, 100)
    operations = np.abs(plain.climbs.steps).sum() * 16 * ROW_OPERATIONS
    rate = operations / best(climb.climb_pixels, plain.features, window, 1)
    limit = 16 * 10**7 / best(spin, 10**7, np.linspace(0.1, 0.9, 32, dtype=np.float32))
    print(
        f"filter on one core: {rate / 1e9:.1f} of {limit / 1e9:.1f} G vector operations/s "
        f"({rate / limit:.0%})"
    )


def main(folder: Path) -> None:
    small = mosaic(folder, 2, 2)
    large = np.tile(small, (2, 5, 1))
    for name, options in (("plain", CLASSIC), ("default", {})):
        ratio = best(segtrack.segment, large, **options) / best(segtrack.segment, small, **options)
        print(f"{name}: 10 times the pixels take {ratio:.1f} times the time")
    arithmetic_limit(small[:321, :481])

    with tempfile.TemporaryDirectory() as scratch:
        photo = mosaic(folder, 10, 8)[:3120]
        np.save(f"{scratch}/photo.npy", photo)
        cv2.imwrite(f"{scratch}/photo.jpg", photo[..., ::-1])
        pixels = photo[..., 0].size
        code = "import numpy, segtrack; segtrack.segment(numpy.load('photo.npy')[:{}], **{})"
        for name, options in (("plain", CLASSIC), ("default", {})):
            base, peak = (
                measure_process([sys.executable, "-c", code.format(rows, options)], scratch)[1]
                for rows in (20, None)
            )
            took = best(segtrack.segment, photo, **options)
            print(
                f"{name}, {pixels / 1e6:.0f} megapixels: {took:.2f} s, {peak:.0f} MB, "
                f"{(peak - base) * 1e6 / pixels:.0f} bytes a pixel"
            )

        command = [*SEGTRACK, "segment", "-f"]
        demo = ROOT / "data" / "coffee.png"
        cold = measure_process([*command, demo], scratch, NUMBA_CACHE_DIR=f"{scratch}/cache")
        print(f"first run: {cold[0]:.1f} s")
        for name, words in (
            ("photo", [*command, demo]),
            ("12 megapixels", [*command, "photo.jpg"]),
            ("--help", [*SEGTRACK, "--help"]),
        ):
            print(
                "{}, whole process: {:.2f} s, {:.0f} MB".format(
                    name, *min(measure_process(words, scratch) for _ in range(4))
                )
            )


if __name__ == "__main__":
    main(data_folder(__doc__))
