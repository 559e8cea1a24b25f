"""What the tracks file says of a motion whose law is known."""

from pathlib import Path

import numpy as np
import pytest
from scenes import box_of, column, filmed, ground, read_rows, rolling, with_ball, write_video
from scipy import ndimage

import segtrack
from segtrack import stages
from segtrack.drawing import plots
from segtrack.tracking.impacts import find_impacts

RATE, METRE, GRAVITY = 30, 100, 9.81
WORLD = ground((400, 900))


def measured(frames, box, **options):
    track, write = stages.Track(box=box), stages.WriteTracks("t.csv", **options)
    *_, last = segtrack.run(frames, track, write, fps=RATE, overwrite=True)
    return read_rows("t.csv"), last.origin.notes


def given(places, times=None, **options):
    """The rows for a target whose centres are known, and which is occluded where they are NaN."""

    def place(frames):
        for frame, one in zip(frames, places, strict=True):
            state, one = ("occluded", 0j) if np.isnan(one) else ("tracked", one)
            target = segtrack.Target(box_of(one.real, one.imag, 10), 1.0, state)
            time = frame.time if times is None else float(times[frame.index])
            yield frame.replace(targets=[target], time=time)

    write = stages.WriteTracks("t.csv", **options)
    list(segtrack.run(np.zeros((len(places), 9, 9)), place, write, fps=RATE, overwrite=True))
    return read_rows("t.csv")


def bouncing(count=70, noise=0.0):
    """Times, places, true vertical velocities and the bounces' times, of a ball dropped 2 m."""
    times, pull = np.arange(count) / RATE, GRAVITY * METRE
    speeds = np.sqrt(2 * pull * 2 * METRE) * 0.8 ** np.arange(6)
    bounces = np.cumsum(2 * speeds / pull) - speeds[0] / pull
    flight = np.searchsorted(bounces, times)
    since = times - (bounces - 2 * speeds / pull)[flight]
    places = 50 * times + 1j * (300 - speeds[flight] * since + pull * since**2 / 2)
    jitter = np.random.default_rng(0).normal(0, noise, (count, 2)) @ (1, 1j)
    return times, places + jitter, pull * since - speeds[flight], bounces[bounces < times[-1]]


def panning():
    """A ball that goes 10 pixels a frame, and a camera that follows it at 9."""
    return [filmed(with_ball(WORLD, 200 + 10 * n, 200, 14), 200 + 9 * n, 200)[0] for n in range(25)]


def test_a_throw_gives_gravity_in_the_users_own_axes():
    times = np.arange(24) / RATE
    x, y = 60 + 7 * METRE * times, 360 - METRE * (4.5 * times - GRAVITY * times**2 / 2)
    frames = [with_ball(WORLD, *place) for place in zip(x, y, strict=True)]
    axes = {"ruler": (0, 0, 120, 160, 2), "unit": "m", "origin": (60, 360)}
    for smooth in (False, True):
        rows, notes = measured(frames, box_of(60, 360, 8), smooth=smooth, **axes)
        assert (notes, rows[5]["unit"], rows[5]["against"]) == ((), "m", "background")
        assert column(rows, "position_x") == pytest.approx(7 * times, abs=0.015)
        assert column(rows, "position_y") == pytest.approx((360 - y) / METRE, abs=0.015)
        assert column(rows, "velocity_y")[2] > 3
        assert np.nanmean(column(rows, "acceleration_y")) == pytest.approx(-GRAVITY, rel=0.03)
    assert column(rows, "acceleration_y") == pytest.approx(-GRAVITY, rel=0.1)


@pytest.mark.parametrize("smooth", [False, True])
def test_speed_is_against_the_background_and_the_box_stays_in_the_picture(smooth):
    frames = panning()
    rows, _ = measured(frames, box_of(160, 120, 14), smooth=smooth)
    assert np.nanmean(column(rows, "speed")) == pytest.approx(10 * RATE, rel=0.01)
    assert column(rows, "path_length")[-1] == pytest.approx(240, rel=0.01)
    assert column(rows, "center_x") == pytest.approx(160 + np.arange(25), abs=1)
    rows, _ = measured(frames, box_of(160, 120, 14), smooth=smooth, stabilize=False)
    assert np.nanmean(column(rows, "velocity_x")) == pytest.approx(RATE, rel=0.05)
    assert {row["against"] for row in rows} == {"picture"}


def test_the_camera_is_measured_through_a_crop_and_a_resize():
    steps = stages.Crop(box=(20, 10, 280, 220)), stages.Resize(scale=0.7)
    track, write = stages.Track(box=box_of(160, 120, 14)), stages.WriteTracks("t.csv")
    list(segtrack.run(panning(), *steps, track, write))
    assert column(read_rows("t.csv"), "position_x")[[0, -1]] == pytest.approx([160, 400], abs=2)


def test_a_fixed_camera_changes_no_figure():
    steady, plain = (measured(rolling(), (28, 68, 24, 24), stabilize=on)[0] for on in (True, False))
    assert [row | {"against": "picture"} for row in steady] == plain


def test_a_target_at_rest_goes_nowhere():
    rng, frame = np.random.default_rng(0), rolling(1)[0]
    frames = [np.uint8((frame + rng.normal(0, 2, frame.shape)).clip(0, 255)) for _ in range(60)]
    rows, _ = measured(frames, (28, 68, 24, 24))
    assert column(rows, "path_length")[-1] < 3


def test_the_command_says_when_the_background_is_blank(cli):
    blank = np.full((160, 240, 3), 90, np.uint8)
    write_video("c.mp4", [with_ball(blank, 40 + 2 * n, 80, 12) for n in range(10)])
    line = "track c.mp4 --box 28,68,24,24 -f --tracks t.csv --tracks t.json --plot p.png"
    assert cli(line).err.count("in every frame the background gives nothing to hold on to") == 1
    assert {row["against"] for row in read_rows("t.csv")} == {"picture"}
    assert "background" not in cli(f"{line} --no-stabilize").err


def test_acceleration_is_exact_with_uneven_times_and_across_a_gap():
    times = np.cumsum(np.random.default_rng(0).uniform(0.02, 0.06, 20))
    places = 30 * times + 4j * times**2
    places[8:11] = np.nan
    accelerations = column(given(places, times), "acceleration_y")
    assert np.flatnonzero(np.isnan(accelerations)).tolist() == [0, 1, 8, 9, 10]
    assert accelerations[np.isfinite(accelerations)] == pytest.approx(8)


def test_smoothing_a_track_holds_at_its_ends_and_across_a_gap():
    rng = np.random.default_rng(0)
    times = np.cumsum(rng.uniform(0.02, 0.06, 90))
    truth, places = 30 * times + 8 * times**2, np.full(90, np.nan, complex)
    is_seen = (np.arange(90) < 40) | (np.arange(90) >= 55)
    places[is_seen] = truth[is_seen] + rng.normal(0, 0.5, 75)
    rows = given(places, times, smooth=True)
    assert np.abs(column(rows, "center_x") - truth).max() < 0.7
    assert np.allclose(column(rows, "velocity_x"), 30 + 16 * times, rtol=0.08)


@pytest.mark.parametrize("noise", [0, 0.3, 1])
def test_smoothing_keeps_a_bounce_sharp(noise):
    times, places, velocities, bounces = bouncing(noise=noise)
    assert find_impacts(times, places) == pytest.approx(bounces, abs=0.3 / RATE)
    rows = given(places, smooth=True)
    assert column(rows, "center_y") == pytest.approx(bouncing()[1].imag, abs=0.01 + 2 * noise)
    assert column(rows, "velocity_y") == pytest.approx(velocities, abs=1 + 25 * noise)
    assert column(rows, "acceleration_y") == pytest.approx(GRAVITY * METRE, rel=0.01 + 0.15 * noise)


@pytest.mark.parametrize("noise", [0, 0.5])
@pytest.mark.parametrize("period", [12, 40, 1e9])
def test_a_swing_has_no_impacts(period, noise):
    frames, rng = np.arange(300), np.random.default_rng(0)
    places = 100 * np.sin(frames * 2 * np.pi / period) + rng.normal(0, noise, (300, 2)) @ (1, 1j)
    assert find_impacts(frames / RATE, places) == []


@pytest.mark.parametrize("period", [8, 15, 30])
def test_smoothing_keeps_a_quick_swing(period):
    turns, rng = np.arange(90) * 2 * np.pi / period, np.random.default_rng(0)
    rows = given(40 * np.sin(turns) + rng.normal(0, 0.15, 90), smooth=True)
    pace = 2 * np.pi * RATE / period
    for name, true, peak in (
        ("center_x", np.sin(turns), 40),
        ("velocity_x", np.cos(turns), 40 * pace),
        ("acceleration_x", -np.sin(turns), 40 * pace**2),
    ):
        assert column(rows, name)[4:-4] / peak == pytest.approx(true[4:-4], abs=0.12)


def test_smoothing_takes_out_lasting_errors_at_a_high_rate():
    times = np.arange(480) / 240
    errors = ndimage.gaussian_filter1d(np.random.default_rng(0).normal(0, 0.3, 480), 1.5)
    rows = given(100 * np.sin(3 * times) + errors, times, smooth=True)
    assert np.median(abs(column(rows, "acceleration_x") + 900 * np.sin(3 * times))) < 30


def test_the_plot_shows_what_the_file_holds(cli, monkeypatch):
    figures, plot = [], plots.plot_tracks
    monkeypatch.setattr(plots, "plot_tracks", lambda *a: figures.append(plot(*a)) or figures[-1])
    write_video("c.mp4", rolling())
    cli(
        "track c.mp4 --box 28,68,24,24 --scale 4 --unit cm --origin 0,160",
        "--tracks=t.csv",
        "--plot=p.svg",
    )
    panels, rows = {axes.get_ylabel(): axes for axes in figures[0].axes}, read_rows("t.csv")
    for label, name in (
        ("x (cm)", "position_x"),
        ("y, up (cm)", "position_y"),
        ("speed (cm/s)", "speed"),
    ):
        drawn = panels[label].lines[-1].get_ydata()
        assert drawn == pytest.approx(column(rows, name), rel=1e-4, nan_ok=True)


def test_the_flags_go_into_a_pipeline_file(cli):
    write_video("c.mp4", panning()[:6])
    line = "track c.mp4 --box 146,106,28,28 --tracks t.csv"
    line += " --ruler 0,0,30,40,2 --origin 1,2 --no-stabilize"
    Path("p.toml").write_text(cli(f"{line} --print-pipeline").out)
    cli(line)
    direct = read_rows("t.csv")
    cli("run p.toml c.mp4 -f")
    assert read_rows("t.csv") == direct


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--ruler 1,2,3,4", "x1, y1, x2, y2, length"),
        ("--ruler 1,2,1,2,5", "must differ"),
        ("--ruler 1,2,3,4,0", "above 0"),
        ("--ruler 1,2,3,4,5 --scale 2", "not both"),
        ("--unit m", "scale or a ruler"),
        ("--origin 3", "x, y"),
    ],
)
def test_bad_axes_are_refused(cli, flags, words):
    assert words in cli(f"track c.mp4 --box 28,68,24,24 {flags}", status=2).err


def test_a_ruler_must_lie_in_the_picture():
    with pytest.raises(segtrack.DataError, match="240 x 160"):
        measured(rolling(2), (28, 68, 24, 24), ruler=(0, 0, 900, 0, 1))


def test_opencvs_order_gives_the_same_tracks_and_pictures():
    results = []
    for color, frames in (("rgb", rolling(5)), ("bgr", [f[..., ::-1] for f in rolling(5)])):
        steps = stages.Track(box=(28, 68, 24, 24)), stages.WriteOverlay(color)
        *_, last = segtrack.run(frames, *steps, color=color)
        assert np.array_equal(last.image, frames[-1])
        results.append((last.targets, Path(color, "frame_000004.png").read_bytes()))
    assert results[0] == results[1]
    with pytest.raises(segtrack.UsageError, match="a file says its own order"):
        segtrack.run("rgb", color="bgr")
    with pytest.raises(segtrack.DataError, match="three channels"):
        next(segtrack.run([np.zeros((9, 9, 4))], color="bgr"))
