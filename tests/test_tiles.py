"""Tiles give what the whole image gives, on threads and on a cluster."""

import os
from pathlib import Path

import cv2
import dask
import dask.array as da
import distributed
import numpy as np
import pytest
import tifffile
import zarr
from dask.callbacks import Callback
from scenes import agreement, assert_valid_labels, discs, write_raster

import segtrack
from segtrack import defaults
from segtrack.cli import jobs
from segtrack.io.formats import open_file
from segtrack.options.frames import Selection
from segtrack.pipeline.inputs import open_one
from segtrack.pipeline_files import Pipeline

RNG = np.random.default_rng(0)
SNAKE = np.zeros((96, 96))
SNAKE[40, :90] = SNAKE[50, 20:] = 9  # small regions that cross several tiles
CASES = {
    "noise": (RNG.integers(0, 256, (96, 96, 3), np.uint8), {"range_bandwidth": 8}),
    "thin": (SNAKE, {"min_size": 80}),
    "masked": (
        cv2.blur(RNG.random((96, 96)), (5, 5)),
        {"mask": RNG.random((96, 96)) > 0.25, "min_size": 45},
    ),
    "gaussian": (
        RNG.random((3, 70, 96)),
        {
            "kernel": "gaussian",
            "spatial_bandwidth": 2,
            "range_bandwidth": 0.1,
            "channel_axis": 0,
            "color": "bands",
        },
    ),
    "volume": (
        RNG.random((40, 35, 42)),
        {
            "channel_axis": None,
            "spacing": (2, 1, 1),
            "spatial_bandwidth": 2,
            "range_bandwidth": 0.2,
        },
    ),
    "one row": (RNG.random((1, 96)), {"min_size": 3, "range_bandwidth": 0.1}),
}


@pytest.mark.parametrize("size", [32, 37])
@pytest.mark.parametrize("case", CASES)
def test_plain_regions_are_exactly_those_of_the_whole(case, size):
    image, options = CASES[case]
    whole = segtrack.segment(image, merge=0, **options)
    assert whole.count > 1
    assert np.array_equal(
        segtrack.segment(image, merge=0, tile_size=size, **options).labels.compute(), whole.labels
    )


def test_merged_regions_show_no_seam(photo):
    for options in ({}, {"merge": 0.1}, {"regions": 40}):
        whole = segtrack.segment(photo, **options).labels
        labels = segtrack.segment(photo, tile_size=50, **options).labels.compute()
        assert_valid_labels(labels)
        assert agreement(labels, whole) > 0.8
        changes = (np.diff(labels, axis=1) != 0).mean(0)
        assert changes[49::50].mean() < 1.5 * changes.mean()
    assert labels.max() == 40
    assert segtrack.segment(discs()[0], tile_size=128).count == 201


def test_lazy_arrays_give_lazy_results_with_the_same_table(photo):
    def forbid(*_, **__):
        raise AssertionError("computed too early")

    whole = segtrack.segment(photo, merge=0)
    for image in (da.from_array(photo, (70, 70, 3)), zarr.array(photo, chunks=(64, 64, 3))):
        with dask.config.set(scheduler=forbid):
            result = segtrack.segment(image, merge=0, tile_size=128)
            assert isinstance(result.labels, da.Array)
        result = result.persist()
        assert np.array_equal(result.render().compute(), whole.render())
        assert np.array_equal(result.overlay(), whole.overlay())
        for name, values in whole.table().items():
            assert name == "strength" or np.allclose(result.table()[name], values), name


@pytest.mark.parametrize("shape", [(40, 50, 3), (9, 20, 17, 1)])
def test_a_tiled_result_has_every_member_of_one_in_memory(shape):
    image, mask = RNG.normal(50, 10, shape), RNG.random(shape[:-1]) > 0.1
    options = {"mask": mask, "spatial_bandwidth": 2, "max_iter": 3, "regions": 5, "min_size": 4}
    whole = segtrack.segment(image, **options)
    tiled = segtrack.segment(image, tile_size=8 if len(shape) == 4 else 32, **options)
    assert isinstance(tiled, segtrack.Segmentation)
    assert np.allclose(tiled.modes.compute(), whole.modes, atol=1e-4, equal_nan=True)
    assert np.array_equal(tiled.steps.compute(), whole.steps)
    assert 0 < tiled.converged == whole.converged < 1
    assert (tiled.range_bandwidth, tiled.unit) == (whole.range_bandwidth, whole.unit)
    cuts = [result.cut(merge=0).persist() for result in (tiled, whole)]
    assert cuts[0].count == cuts[1].count > whole.count
    assert np.array_equal(cuts[0].labels.compute(), cuts[1].labels)


def test_objects_are_detected_in_tiles_too():
    stages = segtrack.stages
    (frame,) = segtrack.run(discs()[0], stages.Segment(tile_size=256), stages.Detect())
    assert len(frame.detections) == 200


@pytest.mark.parametrize("kind", ["geotiff", "tiled", "plain", "npy"])
def test_a_large_file_switches_to_tiles_by_itself(cli, photo, monkeypatch, kind):
    monkeypatch.setattr(defaults, "MOST_PIXELS_UNTILED", 1000)
    monkeypatch.setattr(defaults, "TILE_SIZE", 110)
    name = "s.npy" if kind == "npy" else "s.tif"
    if kind == "geotiff":
        write_raster(name, photo)
    elif kind == "npy":
        np.save(name, photo)
    else:
        tifffile.imwrite(
            name, photo, **({"tile": (64, 64), "compression": "zlib"} if kind == "tiled" else {})
        )
    assert isinstance(segtrack.segment(name), segtrack.TiledSegmentation)
    cli("segment --merge 0", name)
    assert np.array_equal(tifffile.imread("s_labels.tif"), segtrack.segment(photo, merge=0).labels)


def test_forced_tiles_leave_the_pixels_in_their_file(photo):
    write_raster("s.tif", photo)
    (frame,) = segtrack.run("s.tif", segtrack.stages.Segment(tile_size=128))
    assert not isinstance(frame.image, np.ndarray)
    assert not isinstance(segtrack.segment("s.tif", tile_size=128)._scene.image, np.ndarray)


@pytest.fixture(scope="module")
def cluster():
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as cluster:
        yield cluster


def test_a_cluster_gives_the_same_scene_and_runs_batches(cli, photo, cluster):
    write_raster("s.tif", photo)
    cv2.imwrite("p.png", photo[..., ::-1])
    Path("bad.png").write_text("no")
    address = f"--scheduler {cluster.scheduler_address}"
    cli("segment s.tif --tile-size 64 --labels here.npy")
    cli(f"segment s.tif --tile-size 64 --labels there.npy {address}")
    assert np.array_equal(np.load("here.npy"), np.load("there.npy"))
    assert (
        "2 of 3"
        in cli(f"segment s.tif bad.png p.png --labels {{stem}}.npy {address}", status=1).err
    )
    assert np.array_equal(np.load("p.npy"), segtrack.segment(photo).labels)


def test_a_job_on_a_worker_changes_no_setting_of_dasks(photo):
    def spy(frames):
        seen.append((dask.config.get("scheduler", None), set(Callback.active)))
        return frames

    def forbid(*_, **__):
        raise AssertionError("tiles left their worker")

    write_raster("s.tif", photo)
    stages, seen = segtrack.stages, []
    work = [
        spy,
        stages.Segment(tile_size=128),
        stages.WriteLabels("l.tif"),
        stages.WriteTable("t.csv"),
    ]
    work += [stages.WriteOverlay("o"), stages.WriteRender("r.png")]
    with dask.config.set(scheduler=forbid):
        jobs._run_on_worker(open_one(Path("s.tif")), Pipeline(work, Selection()), False)
    assert seen == [(forbid, set())]


@pytest.mark.parametrize("step", ["split_tile", "join_parts"])
def test_a_worker_killed_midway_changes_nothing(photo, cluster, tmp_path, step, monkeypatch):
    monkeypatch.setattr("segtrack.tiles.tree._FIRST_SIDE", 1)
    marker = tmp_path / "died"

    class DieOnce(distributed.WorkerPlugin):
        finished = 0

        def transition(self, key, start, finish, **_):
            self.finished += finish == "memory" and str(key).startswith(step)
            if self.finished == 2 and not marker.exists():
                marker.touch()
                os._exit(1)

    expected = segtrack.segment(photo, tile_size=64).labels.compute()
    with distributed.Client(cluster) as client:
        client.register_plugin(DieOnce(), name=step)
        assert np.array_equal(
            segtrack.segment(photo, tile_size=64).persist().labels.compute(), expected
        )
    assert marker.exists()


@pytest.mark.parametrize(
    ("shape", "options"),
    [
        ((70, 90, 3), {"tile": (32, 16), "compression": "jpeg"}),
        ((3, 70, 90), {"rowsperstrip": 9, "planarconfig": "separate", "photometric": "rgb"}),
        ((40, 70, 90), {"rowsperstrip": 32}),
        ((40, 2, 70, 90), {"imagej": True, "metadata": {"axes": "ZCYX"}}),
    ],
)
def test_a_window_of_a_compressed_tiff_is_that_of_the_whole(monkeypatch, shape, options):
    tifffile.imwrite(
        "s.tif", RNG.integers(0, 256, shape, np.uint8), **{"compression": "lzw"} | options
    )
    source = open_file(Path("s.tif"))[0].as_image()
    whole = source.picture().image
    monkeypatch.setattr(defaults, "MOST_PIXELS_UNTILED", 1000)
    window = (slice(20, 70), slice(17, 66), slice(None))
    assert np.array_equal(source.picture().image[window], whole[window])
    if source.description.channel_axis is not None:
        assert np.array_equal(source.picture([2, 1]).image[window], whole[window][..., [1, 0]])
