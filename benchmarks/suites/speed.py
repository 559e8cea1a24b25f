"""The time to segment a photo, warm and on two threads, beside the peers."""

import os
import platform
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple
from unittest import mock

import cv2
import numpy as np

import segtrack
from benchmarks.bench import Bench, Method
from benchmarks.data import find, photos, read_rgb
from benchmarks.figures import TIME, Measure, Table, duration, ratio
from benchmarks.processes import worker_pool
from benchmarks.suites.photos import PLAIN, RADII, edison, felzenszwalb, opencv_graph, segment
from benchmarks.timing import limited_threads, timed

THREADS = 2
AVX2 = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "",
    "OPENCV_CPU_DISABLE": "AVX512F,AVX512-SKX,AVX512-CLX",
}
PEER_TIME = Measure("Peer's time", duration)
RATIO, AVX2_RATIO = Measure("Ratio", ratio), Measure("With AVX2", ratio)


def some_photos(bench: Bench, step: int = 3) -> list[np.ndarray]:
    return [read_rgb(photo.image) for photo in photos(bench.data)[::step]]


def frames_at_720p(bench: Bench) -> list[np.ndarray]:
    """The first frame of every third DAVIS clip."""
    clips = find(bench.data / "masks", "*.mp4")[::3]
    frames = [frame.image for clip in clips for frame in segtrack.run(clip, end=1)]
    return [cv2.resize(frame, (1280, 720), interpolation=cv2.INTER_CUBIC) for frame in frames]


class Pair(NamedTuple):
    ours: Method
    peer: Method
    images: Callable[[Bench], list[np.ndarray]] = some_photos


default = partial(segment, threads=THREADS)
plain = partial(default, **PLAIN)
smooth = partial(segtrack.smooth, max_iter=5, threads=THREADS, **RADII)
PAIRS = [
    Pair(Method("Default", default), Method("scikit-image `felzenszwalb`", felzenszwalb)),
    Pair(
        Method("Default at 720p", default), Method("`felzenszwalb`", felzenszwalb), frames_at_720p
    ),
    Pair(Method("Default", default), Method("OpenCV graph segmentation", opencv_graph)),
    Pair(Method("Plain regions", plain), Method("EDISON's fastest level", edison)),
    Pair(
        Method("Plain regions, `tol=0.01`", partial(plain, tol=0.01)),
        Method("EDISON's exact level", partial(edison, exact=True)),
        partial(some_photos, step=15),  # it takes seconds a photo
    ),
    Pair(
        Method("`smooth`, `max_iter=5`", smooth),
        Method("`cv2.pyrMeanShiftFiltering`", partial(cv2.pyrMeanShiftFiltering, sp=8, sr=16)),
    ),
]


def time_photo(method: Callable[[np.ndarray], Any], image: np.ndarray) -> float:
    return timed(method, image).seconds


def mean_time(bench: Bench, method: Method, pair: Pair) -> float | None:
    """Return None for a peer that cannot run."""
    images = pair.images(bench)
    with limited_threads(THREADS):
        runs = dict(bench.compare([method], time_photo, images, warm_up=True))
    return float(np.mean(runs[method])) if runs else None


def our_times(bench: Bench) -> list[float | None]:
    return [mean_time(bench, pair.ours, pair) for pair in PAIRS]


def our_times_with_avx2(bench: Bench) -> list[float | None]:
    if platform.machine() not in ("x86_64", "AMD64"):
        return [None] * len(PAIRS)
    # Numba and OpenCV choose their instructions as they are imported, so this takes a new process.
    with mock.patch.dict(os.environ, AVX2), worker_pool(1) as pool:
        return pool.submit(our_times, bench).result()


def run(bench: Bench) -> Iterator[Table]:
    table = Table("One photo")
    for pair, ours, avx2 in zip(PAIRS, our_times(bench), our_times_with_avx2(bench), strict=True):
        values = {TIME: ours}
        if theirs := mean_time(bench, pair.peer, pair):
            values |= {PEER_TIME: theirs, RATIO: theirs / ours}
            if avx2:
                values[AVX2_RATIO] = theirs / avx2
        table.add(f"{pair.ours.name} against {pair.peer.name}", values)
    yield table
