"""Time a TIFF stack against one ten times as long, read alone and tracked.

Usage: python scripts/bench_stacks.py
"""

import tempfile
from collections import deque
from functools import partial
from pathlib import Path
from timeit import repeat

import numpy as np
import tifffile

import segtrack

KINDS = {
    "uncompressed": {},
    "ImageJ": {"imagej": True, "metadata": {"axes": "TYX"}},
    "OME, compressed": {"ome": True, "metadata": {"axes": "TYX"}, "compression": "zlib"},
}


def pass_through(path: Path) -> None:
    deque(segtrack.run(path), maxlen=0)


def track(path: Path) -> None:
    deque(segtrack.track(path, (100, 100, 24, 24)), maxlen=0)


def main() -> None:
    frames = np.random.default_rng(0).integers(200, 260, (300, 256, 256), np.uint16)
    frames[:, 100:124, 100:124] += 500
    with tempfile.TemporaryDirectory() as folder:
        for kind, options in KINDS.items():
            paths = [Path(folder, f"{kind} {copies}.tif") for copies in (1, 10)]
            for path, copies in zip(paths, (1, 10), strict=True):
                tifffile.imwrite(path, np.tile(frames, (copies, 1, 1)), **options)
            # With no axis called time, only a tracker reads a stack frame by frame.
            for work in (pass_through, track) if options else (track,):
                short, long = (min(repeat(partial(work, p), number=1, repeat=3)) for p in paths)
                print(
                    f"{kind}, {work.__name__}: {short:.2f} s and {long:.2f} s: {long / short:.1f}x"
                )


if __name__ == "__main__":
    main()
