import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import cv2
import pytest
from hypothesis import HealthCheck, settings
from rerun import rerun_with

from segtrack.cli.main import main

DATA = Path(__file__).parents[1] / "data"

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=30,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: "bounds_checked" in item.fixturenames)


@pytest.fixture(scope="session", autouse=True)
def background(request):
    """The run with bounds checks takes a minute, so it goes on beside the other tests."""
    with ThreadPoolExecutor(1) as pool:
        last = request.session.items[-1]
        is_wanted = "bounds_checked" in last.fixturenames and not os.getenv("NUMBA_BOUNDSCHECK")
        words = ("NUMBA_BOUNDSCHECK", "-W", "error::RuntimeWarning", str(last.path))
        yield pool.submit(rerun_with, *words) if is_wanted else None


@pytest.fixture
def bounds_checked(background):
    return background.result()


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def cli(capfd):
    """Run the command in this process. Unless a status is given, it must succeed."""

    def run(line, *more, status=0):
        capfd.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([*line.split(), *map(str, more)])
        out, err = capfd.readouterr()
        err = "".join(line for line in err.splitlines(True) if "compiling" not in line)
        assert status is None or stop.value.code == status, err
        return Outcome(stop.value.code, out, err)

    return run


@pytest.fixture(scope="session")
def photo():
    """The bundled photo at half size. It is read-only, so any call that changes its input fails."""
    image = cv2.imread(str(DATA / "coffee.png"), cv2.IMREAD_COLOR_RGB)
    image = cv2.resize(image, (300, 200), interpolation=cv2.INTER_AREA)
    image.flags.writeable = False
    return image
