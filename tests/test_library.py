"""segtrack as a guest in someone else's process."""

import os
import subprocess
import sys
from unittest import mock

import numpy as np
import pytest

import segtrack
from segtrack.cli import opencv
from segtrack.segmentation import filtering

SETUP = """
import sys, numpy as np, segtrack
image = np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8)
work = lambda *_: segtrack.segment(image, regions=9, threads=2).labels.tobytes()
"""


def python(code, **environment):
    result = subprocess.run(
        [sys.executable, "-c", code],
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=200,
    )
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def test_help_loads_neither_numpy_nor_numba():
    code = """
import sys
from segtrack.cli.main import commands
for verb in ([], *([name] for name in commands.commands)):
    commands([*verb, "--help"], standalone_mode=False)
assert not {"numpy", "numba", "cv2"} & set(sys.modules)
"""
    assert "--spatial-bandwidth" in python(code)


def test_array_calls_are_silent_change_no_settings_and_load_nothing_needless():
    code = """
import cv2, numba
def settings():
    return cv2.getNumThreads(), np.geterr(), numba.get_num_threads(), np.random.get_state()[2]
before = settings()
work(), segtrack.smooth(image), segtrack.mean_shift(image[0])
list(segtrack.track([image] * 3, (9, 9, 20, 20)))
assert settings() == before
assert not {"av", "dask", "matplotlib", "segtrack.core.climb_cuda", "click"} & set(sys.modules)
"""
    assert python(SETUP + code) == ""


def test_a_second_process_compiles_nothing():
    code = """
from segtrack.core.jit import on_compile
with on_compile(lambda: print("compiling")):
    segtrack.segment(image).table(), segtrack.mean_shift(image[0])
    list(segtrack.track([image] * 3, (9, 9, 20, 20)))
"""
    python(SETUP + code)
    assert python(SETUP + code) == ""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_concurrent_callers_and_forked_workers():
    code = """
import concurrent.futures, multiprocessing
def forked(_): return work()
with concurrent.futures.ThreadPoolExecutor(4) as pool:
    results = set(pool.map(work, range(12)))
with multiprocessing.get_context("fork").Pool(2) as pool:
    print(len(results | set(pool.map(forked, range(4)))))
"""
    assert (
        python(
            SETUP + code,
            NUMBA_THREADING_LAYER="workqueue",
            PYTHONWARNINGS="ignore::DeprecationWarning",
        )
        == "1\n"
    )


@pytest.mark.skipif(sys.platform != "linux", reason="counts threads in /proc")
def test_opencv_has_no_threads_at_the_moment_of_a_fork():
    code = """
import cv2, os, time
def threads(): return len(os.listdir("/proc/self/task"))
cv2.setNumThreads(4)
counts = []
os.register_at_fork(before=lambda: (time.sleep(0.1), counts.append(threads())))
segtrack.segment(np.tile(image, (8, 8, 1)), threads=1)
counts.append(threads())
if not os.fork(): os._exit(0)
print(counts[0] - counts[1], cv2.getNumThreads())
"""
    stopped, setting = python(SETUP + code, PYTHONWARNINGS="ignore::DeprecationWarning").split()
    assert (int(stopped) >= 3, setting) == (True, "4")


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_tiles_work_again_after_a_fork():
    code = """
import multiprocessing, tifffile
tifffile.imwrite("i.tif", image, tile=(16, 16), compression="zlib")
def tiled(): return segtrack.segment("i.tif", tile_size=32).labels.compute().tobytes()
before = tiled()
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(pool.apply_async(tiled).get(60) == before)
"""
    assert python(SETUP + code, PYTHONWARNINGS="ignore::DeprecationWarning") == "True\n"


def test_an_error_on_the_gpu_is_one_line(cli, monkeypatch):
    broken = mock.Mock(side_effect=RuntimeError("[2] CUDA_ERROR_OUT_OF_MEMORY\nin cuMemAlloc"))
    monkeypatch.setattr(filtering, "load_cuda", lambda: mock.Mock(climb_pixels=broken))
    np.save("i.npy", np.zeros((9, 9)))
    message = cli("segment i.npy --device cuda", status=1).err
    assert message.count("\n") == 1
    assert "CUDA_ERROR_OUT_OF_MEMORY" in message


@pytest.mark.parametrize(
    ("installed", "wanted"),
    [
        (["opencv-python", "opencv-python-headless"], "opencv-python-headless"),
        (["opencv-python", "opencv-contrib-python"], "opencv-contrib-python-headless"),
    ],
)
def test_the_advice_for_opencv_removes_every_build_and_keeps_contrib(
    monkeypatch, installed, wanted
):
    monkeypatch.setattr(opencv.metadata, "distributions", lambda name: [name in installed])
    assert opencv.repair_command() == (
        f"pip uninstall -y {' '.join(installed)} && pip install {wanted}"
    )


def test_every_public_name_loads_and_is_documented():
    assert all(getattr(segtrack, name).__doc__ for name in segtrack.__all__)
