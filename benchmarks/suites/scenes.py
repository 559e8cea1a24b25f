"""Satellite scenes: beside Orfeo ToolBox, and in tiles on a local cluster."""

import contextlib
import logging
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

import cloudpickle
import dask
import distributed
import numpy as np
import rasterio

import segtrack
from benchmarks import internals
from benchmarks.bench import Bench, left_out
from benchmarks.data import find
from benchmarks.errors import CannotMeasure
from benchmarks.figures import SLOWER, TIME, Measure, Table, ratio, whole
from benchmarks.processes import SEGTRACK, Cost, measure_process, scratch_folder
from benchmarks.timing import timed

PLAIN = "--spatial-bandwidth 5 --range-bandwidth 15 --min-size 50 --merge 0 --color bands"
ORFEO = "otbcli_LargeScaleMeanShift -spatialr 5 -ranger 15 -minsize 50 -mode raster"
SMALL_SIDE, MEDIUM_SIDE, TILE_SIZE = 2000, 6000, 1536
NODATA_MARGIN, STRIP_ROWS = 150, 1024
OTHER_TILE_SIZE = 1700  # whose seams lie elsewhere
BLOCK_SIDE = 2 * TILE_SIZE  # of what one task first joins
REGIONS, LARGEST = Measure("Regions", whole), Measure("Largest input to a task", "{:.1f} MB".format)
HELD = Measure("Bytes a pixel held on the workers", "{:.2f}".format)
SEAMS = Measure("Boundaries on the seams, against other tiles'", ratio)


def build_scene(sample: Path, folder: Path, side: int, bands: int) -> Path:
    """Mirror a sample's valid middle over a square; a fourth band is the others' mean."""
    with rasterio.open(sample) as source:
        valid = slice(NODATA_MARGIN, -NODATA_MARGIN)
        middle = source.read((1, 2, 3))[:, valid, valid]
        profile = {"crs": source.crs, "transform": source.transform, "dtype": middle.dtype}
    middle = np.concatenate([middle, middle.mean(0, keepdims=True).astype(middle.dtype)])[:bands]
    rows, columns = (
        np.pad(np.arange(size), (0, side), "symmetric")[:side] for size in middle.shape[1:]
    )
    path = folder / f"{sample.stem}_{side}.tif"
    with rasterio.open(
        path, "w", "GTiff", side, side, bands, tiled=True, photometric="minisblack", **profile
    ) as scene:
        for top in range(0, side, STRIP_ROWS):
            strip = middle[:, rows[top : top + STRIP_ROWS]][:, :, columns]
            scene.write(strip, window=((top, top + strip.shape[1]), (0, side)))
    return path


def deep_scene(data: Path, folder: Path, side: int) -> Path:
    """A scene of four 16-bit bands."""
    (sample,) = find(data, "rasters/scene_uint16_nodata.tif")
    return build_scene(sample, folder, side, 4)


def segment_file(scene: Path, *flags: str, runs: int = 1) -> Cost:
    command = [*SEGTRACK, "segment", scene, "--labels", "labels.tif", "-f", *flags]
    return measure_process(command, scene.parent, runs=runs)


def against_orfeo(scene: Path) -> Table:
    table = Table(f"{SMALL_SIDE}², plain regions")
    ours = segment_file(scene, *PLAIN.split(), runs=3)
    table.add("segtrack", ours.values)
    command = [*ORFEO.split(), "-in", scene, "-mode.raster.out", "orfeo.tif", "uint32"]
    if shutil.which(command[0]):
        theirs = measure_process(command, scene.parent)
        table.add("Orfeo ToolBox", theirs.values | {SLOWER: theirs.seconds / ours.seconds})
    else:
        left_out("Orfeo ToolBox", "it is not on the path; Debian has it as otb-bin")
    return table


@contextlib.contextmanager
def local_cluster(workers: int) -> Iterator[distributed.Client]:
    cluster = distributed.LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        silence_logs=logging.CRITICAL,
        dashboard_address=None,
    )
    with cluster, distributed.Client(cluster) as client:
        yield client


def on_cluster(scene: Path) -> Table:
    table = Table(f"{MEDIUM_SIDE}² on a local cluster")
    for name, workers in (("One worker process", 1), ("Two worker processes", 2)):
        with local_cluster(workers):
            noise = np.random.default_rng(0).random((400, 400, 4))
            segtrack.segment(noise, tile_size=200).labels.compute()  # every worker loads its code
            _, seconds = timed(lambda: segtrack.segment(scene, tile_size=TILE_SIZE).persist().count)
        table.add(name, {TIME: seconds})
    return table


class InputMeter(distributed.WorkerPlugin):
    """Notes the bytes that each task is given. The first to join tiles kills its worker."""

    def __init__(self, folder: Path) -> None:
        self._log, self._tombstone = folder / "inputs.txt", folder / "killed"

    def setup(self, worker: distributed.Worker) -> None:
        self._worker = worker

    def transition(self, key: object, start: str, finish: str, **_: object) -> None:
        if finish != "executing":
            return
        given = [self._worker.data[task.key] for task in self._worker.state.tasks[key].dependencies]
        with self._log.open("a") as log:
            log.write(f"{len(cloudpickle.dumps(given))}\n")
        if str(key).startswith("join_parts") and not self._tombstone.exists():
            self._tombstone.touch()
            os._exit(1)

    def largest(self) -> int:
        if not self._tombstone.exists():
            raise CannotMeasure("no worker was killed")
        return max(map(int, self._log.read_text().split()))


def boundary_share(result: segtrack.Segmentation) -> float:
    """How often a boundary lies on the lines at which tiles of `TILE_SIZE` meet."""
    labels = result.labels
    seams = np.arange(TILE_SIZE, len(labels), TILE_SIZE)
    before, after, above, below = dask.compute(
        labels[:, seams - 1], labels[:, seams], labels[seams - 1], labels[seams]
    )
    return np.mean([before != after, (above != below).T])


def growth(data: Path) -> Table:
    table = Table("On two workers, of which one is killed")
    for times in (1, 2, 4):
        with scratch_folder() as folder, local_cluster(2) as client:
            scene, meter = deep_scene(data, folder, times * BLOCK_SIDE), InputMeter(folder)
            client.register_plugin(meter)
            result = segtrack.segment(scene, tile_size=TILE_SIZE).persist()
            values = {REGIONS: result.count, LARGEST: meter.largest() / 1e6}
            held = internals.held_bytes(result) / (times * BLOCK_SIDE) ** 2
            elsewhere = segtrack.segment(scene, tile_size=OTHER_TILE_SIZE).persist()
            values |= {HELD: held, SEAMS: boundary_share(result) / boundary_share(elsewhere)}
        table.add(f"{times * BLOCK_SIDE:,}²", values)
    return table


def run(bench: Bench) -> Iterator[Table]:
    (landsat,) = find(bench.data, "rasters/landsat7_uint8_nodata.tif")
    with scratch_folder() as folder:
        yield against_orfeo(build_scene(landsat, folder, SMALL_SIDE, 3))
        medium = deep_scene(bench.data, folder, MEDIUM_SIDE)
        yield on_cluster(medium)
    yield growth(bench.data)
