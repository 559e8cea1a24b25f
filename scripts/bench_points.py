"""Score and time clustering beside scikit-learn.

    python scripts/bench_points.py DATA/points

Each CSV file in the folder has coordinates and then a `truth` column.
"""

import sys
from pathlib import Path

import numpy as np
from peers import data_folder, measure_process, timed
from scipy.spatial import KDTree
from sklearn.cluster import MeanShift
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

import segtrack

MILLION = """import numpy as np, segtrack
rng = np.random.default_rng(0)
points = rng.uniform(-10, 10, (8, 3))[rng.integers(8, size=10**6)] + rng.normal(size=(10**6, 3))
segtrack.mean_shift(points)"""


def main(folder: Path) -> None:
    scores = []
    for path in sorted(folder.glob("*.csv")):
        table = np.loadtxt(path, delimiter=",", skiprows=1)
        points, truth = table[:, :-1], table[:, -1]
        labels = segtrack.mean_shift(points).labels, MeanShift(bin_seeding=True).fit(points).labels_
        scores.append([adjusted_rand_score(truth, found) for found in labels])
        print("  {:12} {:.3f}  scikit-learn {:.3f}".format(path.stem, *scores[-1]))
    print("mean adjusted Rand index: {:.3f}; scikit-learn {:.3f}".format(*np.mean(scores, axis=0)))

    points, _ = make_blobs(10000, 3, centers=8, random_state=0)
    runs = [
        timed(segtrack.mean_shift, points, bandwidth=2, kernel="epanechnikov") for _ in range(5)
    ]
    ours, seconds = runs[0][0], min(took for _, took in runs)
    main_modes = ours.modes[np.bincount(ours.labels) > 100]
    for binned in (False, True):
        fits = [
            timed(MeanShift(bandwidth=2, bin_seeding=binned).fit, points)
            for _ in range(1 + 2 * binned)
        ]
        apart = KDTree(fits[0][0].cluster_centers_).query(main_modes)[0].max()
        took = min(took for _, took in fits)
        print(
            f"{1e3 * seconds:.0f} ms; bin_seeding={binned}: {took:.2f} s; {took / seconds:.0f}x; "
            f"{len(main_modes)} main modes within {apart:.3f}"
        )
    print(
        "a million points, whole process: {:.1f} s, {:.0f} MB".format(
            *measure_process([sys.executable, "-c", MILLION])
        )
    )


if __name__ == "__main__":
    main(data_folder(__doc__))
