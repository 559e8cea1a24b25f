from pathlib import Path
from typing import NamedTuple

import cv2
import pytest
from hypothesis import HealthCheck, settings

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
