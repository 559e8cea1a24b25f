import os
import shutil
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


def pytest_collection_modifyitems(items):
    """The longest test goes first, so that the others can go on beside it."""
    items.sort(key=lambda item: item.name != "test_with_bounds_checks_on")


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / ".data"))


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


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    names = "chromium", "chromium-browser", "google-chrome"
    found = next(filter(None, map(shutil.which, names)), None)
    if not found and not os.environ.get("SEGTRACK_REQUIRE_BROWSER"):
        pytest.skip("no Chromium on PATH to test the page in")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=found)


@pytest.fixture
def tab(browser):
    """Opens a viewer in a new tab of a small laptop's window."""
    from viewing import Tab

    context, problems = browser.new_context(viewport={"width": 1366, "height": 650}), []
    context.set_default_timeout(60_000)
    context.on(
        "request",
        lambda sent: (
            sent.url.startswith(("http://127.0.0.1", "data:")) or problems.append(sent.url)
        ),
    )
    context.on("weberror", lambda problem: problems.append(problem.error))
    context.on("response", lambda got: got.status < 500 or problems.append(got.url))

    def open_tab(viewer):
        page = context.new_page()
        page.goto(viewer.address)
        return Tab(page)

    yield open_tab
    context.close()
    assert not problems
