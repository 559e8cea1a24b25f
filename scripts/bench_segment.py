"""Time segmentation beside its peers, warm, photo by photo, on two threads.

    python scripts/bench_segment.py BSDS/val [EVERY]

The folder holds `images/<id>.jpg` and `truth/<id>.mat`. EVERY takes only each nth photo.
"""

import sys
from collections import defaultdict
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from peers import Peer, data_folder, timed
from score_bsds import read_truths, score_image, summarise
from skimage.segmentation import felzenszwalb

import segtrack

THREADS = 2
CLASSIC = {"spatial_bandwidth": 8, "range_bandwidth": 7, "threads": THREADS}
EXACT_EVERY = 5  # EDISON's exact level takes seconds a photo
PAIRS = [
    ("plain", "EDISON fastest"),
    ("plain, tol 0.01", "EDISON exact"),
    ("smooth", "pyrMeanShiftFiltering"),
    ("default", "felzenszwalb"),
    ("default", "OpenCV graph"),
]


def main(folder: Path, every: int) -> None:
    cv2.setNumThreads(THREADS)
    edison, contrib = Peer("edison"), Peer("contrib")
    plain = partial(segtrack.segment, min_size=100, merge=0, **CLASSIC)
    runs = {
        "plain": partial(timed, lambda image: plain(image).labels),
        "EDISON fastest": lambda image: edison("edison", image, 1),
        "plain, tol 0.01": partial(timed, lambda image: plain(image, tol=0.01).labels),
        "EDISON exact": lambda image: edison("edison", image, 0),
        "smooth": partial(timed, partial(segtrack.smooth, max_iter=5, **CLASSIC)),
        "pyrMeanShiftFiltering": partial(
            timed, lambda image: cv2.pyrMeanShiftFiltering(image, 8, 16)
        ),
        "default": partial(timed, lambda image: segtrack.segment(image, threads=THREADS).labels),
        "felzenszwalb": partial(timed, lambda image: felzenszwalb(image, 400, 0.8, 2000)),
        "OpenCV graph": lambda image: contrib("graph", image),
    }
    paths = sorted((folder / "images").glob("*.jpg"))[::every]
    images = [cv2.imread(str(path), cv2.IMREAD_COLOR_RGB) for path in paths]
    seconds, scores = defaultdict(list), defaultdict(list)
    for name, run in runs.items():
        run(images[0])
        results = []
        for image in images[:: EXACT_EVERY if name in PAIRS[1] else 1]:
            result, took = run(image)
            seconds[name].append(took)
            results.append(result)
        if name not in PAIRS[1] + PAIRS[2]:
            truths = (read_truths(folder / "truth" / f"{path.stem}.mat") for path in paths)
            scores[name] = list(map(score_image, results, truths))

    print(f"{len(paths)} photos")
    for ours, theirs in PAIRS:
        own, other = np.mean(seconds[ours]), np.mean(seconds[theirs])
        print(f"{ours}: {1e3 * own:.1f} ms; {theirs}: {1e3 * other:.0f} ms; {other / own:.1f}x")
    for name, rows in scores.items():
        print(
            "{}: covering {:.3f}, PRI {:.3f}, VI {:.3f}, median regions {:.0f}".format(
                name, *summarise(np.array(rows))
            )
        )


if __name__ == "__main__":
    main(data_folder(__doc__), int(sys.argv[2]) if sys.argv[2:] else 1)
