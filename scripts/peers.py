"""What the benchmarks share: peers in environments of their own, timing, and peak memory.

EDISON needs an old NumPy and OpenCV's contrib build would replace `cv2`, so uv installs each under
`build/peers` on first use. EDISON is compiled there, which takes a C++ compiler.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

SEGTRACK = [sys.executable, "-m", "segtrack"]
ROOT = Path(__file__).resolve().parents[1]
_INSTALLS = {
    "edison": [["numpy<2", "setuptools", "wheel"], ["--no-build-isolation", "pymeanshift"]],
    "contrib": [["opencv-contrib-python-headless"]],
}
# A fresh, small parent: a child's peak memory starts from that of the process that forked it.
_MEASURE = """import resource, subprocess, sys, time
began = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""


class Peer:
    """Calls a function of `peer_worker.py`, and returns its result and the seconds it took."""

    def __init__(self, environment: str) -> None:
        folder = ROOT / "build" / "peers" / environment
        if not (folder / "ready").exists():
            subprocess.run(
                ["uv", "venv", "-q", "--clear", "-p", sys.executable, folder], check=True
            )
            for packages in _INSTALLS[environment]:
                subprocess.run(
                    ["uv", "pip", "install", "-q", "--no-config", "-p", folder, *packages],
                    check=True,
                )
            (folder / "ready").touch()
        command = [folder / "bin" / "python", Path(__file__).with_name("peer_worker.py")]
        self._worker = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )

    def __call__(self, name: str, data: np.ndarray, *arguments: Any) -> tuple[np.ndarray, float]:
        with tempfile.TemporaryDirectory() as folder:
            np.save(file := f"{folder}/data.npy", np.ascontiguousarray(data))
            print(json.dumps([name, file, arguments]), file=self._worker.stdin, flush=True)
            seconds = float(self._worker.stdout.readline())
            return np.load(file), seconds


def timed(function: Callable[..., Any], *arguments: Any, **keywords: Any) -> tuple[Any, float]:
    began = time.perf_counter()
    return function(*arguments, **keywords), time.perf_counter() - began


def measure_process(
    command: Sequence[Any], folder: Any = None, **environment: str
) -> tuple[float, float]:
    """Run a command, and return its seconds and its peak memory in megabytes."""
    result = subprocess.run(
        [sys.executable, "-S", "-c", _MEASURE, *map(str, command)],
        cwd=folder,
        env=os.environ | environment,
        capture_output=True,
        text=True,
        check=False,
    )
    if result.returncode:
        sys.exit(result.stderr)
    seconds, peak = map(float, result.stdout.split())
    return seconds, peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


def data_folder(usage: str | None) -> Path:
    if len(sys.argv) < 2 or not Path(sys.argv[1]).is_dir():
        sys.exit(usage)
    return Path(sys.argv[1]).resolve()
