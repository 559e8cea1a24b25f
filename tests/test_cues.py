"""Every cue keeps to the protocol, the architecture page's example included."""

import re

import numpy as np
import pytest
from conftest import DATA
from scenes import RED, box_of, frame_with, ground, rolling
from scipy import fft

import segtrack
from segtrack import defaults
from segtrack.shapes import overlap
from segtrack.tracking.config import CONFIG
from segtrack.tracking.cues import CUES
from segtrack.tracking.pose import CellGrid, Pose
from segtrack.tracking.sampling import Sampler, SearchWindow

START = box_of(40, 80, 12)
POSE = Pose.from_box(START)
GRID = CellGrid.around(POSE, CONFIG.fusion.window_cells, CONFIG.fusion.window_margin)
every_cue = pytest.mark.parametrize("name", [*CUES, "example"])


@pytest.fixture(autouse=True)
def _with_the_example(monkeypatch):
    page, names = (DATA.parent / "docs" / "architecture.md").read_text("utf-8"), {}
    exec(re.search(r"```python\n(.*?)```", page, re.S)[1], names)
    monkeypatch.setitem(CUES, "example", names["RednessCue"])


def window_on(x, y):
    """The window at the start, in a frame that has the target at (x, y)."""
    frame = frame_with((x, y, 12, RED))
    return SearchWindow(Sampler(frame, POSE), frame, POSE, GRID)


@every_cue
@pytest.mark.parametrize(("dx", "dy"), [(0, 0), (9, 0), (-7, 5)])
def test_the_response_peaks_at_the_shift(name, dx, dy):
    response = CUES[name](window_on(40, 80), CONFIG).respond(window_on(40 + dx, 80 + dy))
    assert (response.shape, response.dtype) == ((GRID.rows, GRID.columns), np.float32)
    assert 0.2 < response.max() < 1.5
    row, column = np.unravel_index(response.argmax(), response.shape)
    across, down = GRID.shifts()
    peak = GRID.to_frame(POSE, across[column], down[row, 0])
    assert peak == pytest.approx((POSE.x + dx, POSE.y + dy), abs=POSE.width / GRID.width)


@every_cue
@pytest.mark.parametrize("others", [(), defaults.CUES], ids=["alone", "with the others"])
def test_it_tracks_through_an_occlusion(name, others):
    frames = rolling() + [ground()] * 3 + [frame_with((84, 80, 12, RED))] * 3
    targets = list(segtrack.track(frames, START, cues=[name, *others]))
    assert (targets[21].state, targets[-1].state) == ("occluded", "tracked")
    assert overlap(targets[-1].box, box_of(84, 80, 12)) > 0.65


def test_the_order_of_the_cues_does_not_matter():
    first, second = (
        list(segtrack.track(rolling(), START, cues=cues)) for cues in ([*CUES], [*CUES][::-1])
    )
    assert first == second


def test_the_correlation_filter_is_zero_outside_the_box():
    cue = CUES["template"](window_on(40, 80), CONFIG)
    cue.learn(window_on(41, 80), 1.0, 0.1)
    weights = abs(fft.irfft2(cue._filter, (GRID.rows, GRID.columns), axes=(0, 1))).sum(2)
    across, down = GRID.offsets()
    is_outside = (abs(across) > GRID.width / 2 + 0.5) | (abs(down) > GRID.height / 2 + 0.5)
    assert weights[is_outside].sum() < 1e-4 * weights.sum()
