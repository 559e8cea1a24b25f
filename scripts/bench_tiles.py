"""Time scenes beside Orfeo ToolBox (Debian's otb-bin), in tiles, and on a local cluster.

    python scripts/bench_tiles.py DATA/rasters [SIDE]

Scenes are mosaics of the folder's samples. The large one, SIDE (20000) pixels a side, is written
to the temporary folder, where it needs 8 bytes a pixel.
"""

import logging
import pickle
import sys
import tempfile
from pathlib import Path

import dask
import distributed
import numpy as np
import rasterio
from peers import SEGTRACK, data_folder, measure_process, timed

import segtrack

PLAIN = "--spatial-bandwidth 5 --range-bandwidth 15 --min-size 50 --merge 0 --color bands"
ORFEO = "otbcli_LargeScaleMeanShift -spatialr 5 -ranger 15 -minsize 50 -mode raster"


def build_scene(sample: Path, path: Path, side: int, bands: int) -> Path:
    """Mirror a sample's valid middle over a square; a fourth band is the others' mean."""
    with rasterio.open(sample) as source:
        middle = source.read((1, 2, 3))[:, 150:-150, 150:-150]
        profile = {"crs": source.crs, "transform": source.transform, "dtype": middle.dtype}
    middle = np.concatenate([middle, middle.mean(0, keepdims=True).astype(middle.dtype)])[:bands]
    rows, columns = (
        np.pad(np.arange(size), (0, side), "symmetric")[:side] for size in middle.shape[1:]
    )
    with rasterio.open(
        path, "w", "GTiff", side, side, bands, tiled=True, photometric="minisblack", **profile
    ) as scene:
        for top in range(0, side, 1024):
            strip = middle[:, rows[top : top + 1024]][:, :, columns]
            scene.write(strip, window=((top, top + strip.shape[1]), (0, side)))
    return path


def segment(scene: Path, *flags: str) -> tuple[float, float]:
    return measure_process(
        [*SEGTRACK, "segment", scene, "--labels", "labels.tif", "-f", *flags], scene.parent
    )


def against_orfeo(scene: Path) -> None:
    ours = min(segment(scene, *PLAIN.split()) for _ in range(3))
    theirs = measure_process(
        [*ORFEO.split(), "-in", scene, "-mode.raster.out", "orfeo.tif", "uint32"], scene.parent
    )
    print(
        "2000 x 2000: {:.2f} s, {:.0f} MB; Orfeo ToolBox: {:.1f} s, {:.0f} MB;".format(
            *ours, *theirs
        ),
        f"{theirs[0] / ours[0]:.0f}x",
    )


def against_memory(small: Path, large: Path, side: int) -> None:
    for name, flags in (("default", ()), ("plain", ("--merge", "0"))):
        whole = min(segment(small, *flags) for _ in range(2))[0] / 6000**2
        seconds, peak = segment(large, *flags)
        print(
            f"{side} x {side}, {name}: {seconds:.0f} s, {peak:.0f} MB, "
            f"{seconds / side**2 / whole:.2f}x the time a pixel in memory"
        )


def on_cluster(scene: Path) -> None:
    for workers in (1, 2):
        with (
            distributed.LocalCluster(
                n_workers=workers,
                silence_logs=logging.CRITICAL,
                threads_per_worker=1,
                dashboard_address=None,
            ) as cluster,
            distributed.Client(cluster),
        ):
            segtrack.segment(
                np.random.default_rng(0).random((400, 400, 4)), tile_size=50
            ).labels.compute()
            _, seconds = timed(lambda: segtrack.segment(scene, tile_size=1536).persist().count)
        print(f"{workers} worker processes: {seconds:.1f} s")
    for name, merge in (("default", None), ("plain", 0)):
        result = segtrack.segment(scene, tile_size=1536, merge=merge)
        summaries = dask.compute(*result._summaries)
        pieces = dask.compute(*result._pieces)
        sizes = [
            len(pickle.dumps(part)) / np.prod(result.layout.shape) for part in (summaries, pieces)
        ]
        print(
            "{}: {:.2f} bytes a pixel travel, and {:.2f} stay on the workers".format(name, *sizes)
        )


def main(folder: Path, side: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        against_orfeo(
            build_scene(folder / "landsat7_uint8_nodata.tif", Path(scratch, "small.tif"), 2000, 3)
        )
        deep = folder / "scene_uint16_nodata.tif"
        medium = build_scene(deep, Path(scratch, "medium.tif"), 6000, 4)
        against_memory(medium, build_scene(deep, Path(scratch, "large.tif"), side, 4), side)
        on_cluster(medium)


if __name__ == "__main__":
    main(data_folder(__doc__), int(sys.argv[2]) if sys.argv[2:] else 20000)
