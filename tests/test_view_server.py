"""The viewer's server: its guards, the files that it opens, and tracking again after an edit."""

import contextlib
import http.client
import shutil
from pathlib import Path
from urllib.parse import urlsplit

import cv2
import numpy as np
import pytest
import tifffile
from scenes import column, disc, read_rows, rolling, sliding, write_raster, write_video
from viewing import Gate, check_command, serving, unpacked

import segtrack
from segtrack.options.frames import Selection
from segtrack.shapes import Outline
from segtrack.view.contours import contours_of
from segtrack.view.screen import Look
from segtrack.view.server import open_viewer
from segtrack.view.tracks import retracking


class Desk:
    """The open job of a viewer, with no page."""

    def __init__(self, bench):
        self.bench, self.job = bench, bench.jobs[bench.state()["job"]]

    def edit(self, kind, **fields):
        self.job.edit({"kind": kind, **fields})

    def set(self, **values):
        self.edit("Set", values=values)

    def download(self, name):
        Path("downloads").mkdir(exist_ok=True)
        file = self.bench.downloads[self.job.name].prepare(name)
        return unpacked(Path(shutil.copy(file, "downloads")))

    def check(self, cli, *names):
        for name in names:
            self.download(name)
        check_command(" ".join(self.bench.state()["command"]), cli)


@contextlib.contextmanager
def working_on(path, *selection, **options):
    with open_viewer(Path(path), 0, *selection, **options) as viewer:
        yield Desk(viewer.bench)


def test_it_serves_only_its_own_page_on_loopback_with_the_token(photo):
    cv2.imwrite("p.png", photo)
    Path("secret.txt").write_text("secret")
    with serving("p.png") as viewer:
        address = urlsplit(viewer.address)

        def status(path, host="localhost:9", method="GET", body=None):
            with contextlib.closing(http.client.HTTPConnection(address.netloc)) as connection:
                connection.request(method, path, body, {"Host": host})
                return connection.getresponse().status

        assert viewer.server.socket.getsockname()[0] == "127.0.0.1"
        assert status(address.path) == status(f"{address.path}regions/picture/0") == 200
        assert {status(path) for path in ("/", "/state", "/wrong/state")} == {403}
        assert status(address.path, host="other.example") == 400
        for path in ("secret.txt", "static/../server.py", "regions/download/..%2Fsecret.txt"):
            assert status(address.path + path) == 404
        for body in ("", "[]", '{"kind": "Add"}', '{"kind": "Set", "values": {"merge": 2}}'):
            assert status(f"{address.path}regions/edit?id=1", method="POST", body=body) == 400


@pytest.mark.parametrize("outline", [False, True])
def test_a_correction_tracks_again_from_its_frame_with_the_commands_result(
    outline, cli, monkeypatch
):
    count, late = (24, 19) if outline else (100, 85)
    write_video("a.mp4", rolling(count, step=1))
    gate = Gate(monkeypatch)
    with working_on("a.mp4") as desk:
        desk.edit("Add", frame=0, box=(28, 68, 24, 24))
        desk.edit("Add", frame=2, box=(150, 20, 30, 30))
        desk.set(outline=outline, end=None)
        desk.job.settled()
        for shift, first in ((0, late // 16 * 16), (1, late)):
            gate.frames.clear()
            desk.edit("Redraw", key=1, frame=late, box=(28 + late + shift, 67, 25, 25))
            desk.job.settled()
            assert gate.frames == list(range(first, count))
        desk.check(cli, "tracks.csv")


def test_few_copies_of_the_tracker_are_kept_in_a_long_clip(cli, monkeypatch):
    monkeypatch.setattr(retracking, "_MOST_COPIES", 4)
    tifffile.imwrite("a.tif", np.concatenate([sliding(30), sliding(30)[::-1]] * 3))
    gate = Gate(monkeypatch)
    with working_on("a.tif", Selection(fps=12.5)) as desk:
        desk.edit("Add", frame=0, box=(12, 24, 16, 16))
        desk.set(end=None)
        desk.job.settled()
        gate.frames.clear()
        desk.edit("End", key=1, frame=175)
        desk.job.settled()
        assert gate.frames == list(range(gate.frames[0], 180)) and gate.frames[0] >= 128
        assert len(desk.job._retracker._checkpoints) <= 4
        desk.check(cli, "tracks.csv")


def test_any_edits_give_the_commands_result(cli):
    write_video("a.mp4", rolling(40))
    rng = np.random.default_rng(0)
    with working_on("a.mp4") as desk:
        desk.set(end=None)
        for step in range(60):
            keys = [subject.key for subject in desk.job.work.subjects]
            frame, box = int(rng.integers(40)), [*rng.integers(100, size=2).tolist(), 24, 24]
            key = {"key": int(rng.choice(keys))} if keys else {}
            kind, fields = [
                ("Add", {"frame": frame, "box": box}),
                ("Redraw", key | {"frame": frame, "box": box}),
                ("End", key | {"frame": frame}),
                ("Rename", key | {"name": str(rng.integers(4))}),
                ("Remove", key | {"after": frame}),
            ][rng.integers(5) if keys else 0]
            with contextlib.suppress(segtrack.DataError):  # a name that is taken, or an early end
                desk.job.undo() if rng.random() < 0.2 else desk.edit(kind, **fields)
            if step % 15 == 14:
                desk.check(cli, "tracks.csv")


def test_a_sliders_drag_is_one_step_and_undo_does_not_stop_tracking(photo):
    cv2.imwrite("p.png", photo)
    with working_on("p.png") as desk:
        for gesture, merge in (("a", 0.4), ("a", 0.3), ("b", 0.2), ("b", 0.1)):
            desk.edit("Set", values={"merge": merge}, gesture=gesture)
        merges = [desk.job.undo() or desk.job.work.merge for _ in range(3)]
        assert merges == [0.3, 0.5, 0.5]
    with working_on(write_video("a.mp4", rolling(3))) as desk:
        desk.edit("Add", frame=0, box=(28, 68, 24, 24))
        desk.edit("Rename", key=1, name="ball")
        desk.set(end=None)
        desk.job.undo()
        assert [row["name"] for row in read_rows(desk.download("tracks.csv"))] == [""] * 3


@pytest.mark.parametrize("suffix", [".csv", ".cvat.xml", ".txt", ".otb.txt"])
def test_it_carries_on_from_tracks_as_the_command_does(suffix, cli):
    write_video("a.mp4", rolling(12))
    rows = "ball,0,28,68,24,24,\n" + "patch,1,150,20,30,30,\npatch,3,,,,,end\n" * (
        suffix != ".otb.txt"
    )
    Path("marks.csv").write_text(f"name,frame,x,y,width,height,mark\n{rows}")
    cli(f"track a.mp4 --boxes marks.csv --end 6 --tracks old{suffix}")
    cli(f"track a.mp4 --boxes old{suffix} --tracks new.csv")
    before = Path(f"old{suffix}").read_bytes()
    with working_on("a.mp4", boxes=f"old{suffix}") as desk:
        assert desk.download("tracks.csv").read_text() == Path("new.csv").read_text()
        desk.edit("Rename", key=1, name="other")
        desk.check(cli, "tracks.csv")
    assert Path(f"old{suffix}").read_bytes() == before


def test_saved_work_holds_the_settings_even_after_a_spreadsheet(cli):
    write_video("a.mp4", rolling(4))
    with working_on("a.mp4") as desk:
        desk.edit("Add", frame=0, point=(36, 76))
        desk.set(
            outline=True, line=(0, 0, 9.5, 0), length=0.25, unit="µm, or; so", origin=(3, 4), end=3
        )
        work, saved = desk.job.work, desk.download("boxes.csv")
    sheet = "".join(f"{line.replace(',', ';')};;\r\n" for line in saved.read_text().splitlines())
    Path("sheet.csv").write_text(sheet, encoding="utf-16", newline="")
    for boxes in (str(saved), "sheet.csv"):
        with working_on("a.mp4", boxes=boxes) as desk:
            assert desk.job.work == work
    cli(f"track a.mp4 --boxes {saved} --tracks t.csv")


def test_a_mark_past_a_stop_goes_on_and_no_mark_is_lost_with_another():
    with working_on(write_video("a.mp4", rolling(12))) as desk:
        desk.edit("Add", frame=0, box=(28, 68, 24, 24))
        desk.set(end=5)
        desk.edit("Redraw", key=1, frame=4, box=(36, 68, 24, 24))
        assert len(read_rows(desk.download("tracks.csv"))) == 5
        desk.edit("End", key=1, frame=9)
        assert len(read_rows(desk.download("tracks.csv"))) == 9
        desk.edit("Erase", key=1, frame=0)
        with pytest.raises(segtrack.DataError, match="other marks would be lost"):
            desk.edit("Erase", key=1, frame=4)


def test_what_is_not_a_number_is_black():
    np.save("a.npy", np.float32([[np.nan, 0, 1, np.inf]] * 4))
    with working_on("a.npy") as desk:
        png, _ = desk.job.pictures.encoded(0, Look(), False)
    assert cv2.imdecode(np.frombuffer(png, np.uint8), 0)[0].tolist() == [0, 0, 255, 255]


def test_saved_work_that_does_not_fit_is_named(cli, photo):
    write_video("a.mp4", rolling(5))
    cv2.imwrite("p.png", photo)
    Path("far.csv").write_text("frame,x,y,width,height\n2,900,5,20,20\n")
    assert "far.csv, frame 2: the box 900" in cli("view a.mp4 --boxes far.csv", status=1).err
    assert "--boxes is for a clip" in cli("view p.png --boxes far.csv", status=2).err
    Path("late.csv").write_text("name,frame,x,y,width,height\na,0,28,68,24,24\na,9,5,5,20,20\n")
    with working_on("a.mp4", boxes="late.csv") as desk:
        with pytest.raises(
            segtrack.DataError, match="a has a mark in frame 9, but the clip's last"
        ):
            desk.download("tracks.csv")
        desk.edit("Erase", key=1, frame=9)
        desk.check(cli, "tracks.csv")


def test_a_damaged_clip_is_tracked_as_far_as_it_goes(cli):
    whole = write_video(Path("a.mkv"), rolling(40), codec="mpeg4").read_bytes()
    Path("cut.mkv").write_bytes(whole[: len(whole) // 2])
    with working_on("cut.mkv") as desk:
        desk.edit("Add", frame=0, box=(28, 68, 24, 24))
        desk.set(end=None)
        assert 5 < column(read_rows(desk.download("tracks.csv")), "frame").max() < 39
        assert "breaks at frame" in desk.bench.state()["pictures"]["damage"]
        desk.check(cli, "overlay.mp4")


def test_where_marks_cannot_be_saved_the_command_reads_the_download(cli):
    Path(".data").write_text("not a folder")
    with working_on(write_video("a.mp4", rolling(3))) as desk:
        desk.edit("Add", frame=1, box=(28, 68, 24, 24))
        desk.set(end=None)
        assert desk.bench.state()["save_error"]
        Path("elsewhere").mkdir()
        desk.download("boxes.csv").rename("elsewhere/a_boxes.csv")
        desk.check(cli, "tracks.csv")


def test_a_map_and_the_flags_that_say_how_to_read_a_file(cli):
    bands = np.dstack([20 + 40 * band * disc(60, 80, 20) for band in range(6)]).astype(np.uint8)
    write_raster("map.tif", bands)
    with working_on("map.tif", Selection(bands=[2, 5])) as desk:
        desk.job.settled()
        assert dict(desk.job.lookups["figures"](60, 80, 0, 0))["Area"].endswith("0 m²")
        assert desk.download("polygons.gpkg").stat().st_size
        shutil.rmtree("downloads")  # a GeoPackage holds the time at which it was written
        desk.check(cli, "labels.tif", "table.csv")
    np.save("bands.npy", bands)
    with working_on("bands.npy", channel_axis=-1, spacing=[0.5]) as desk:
        assert list(desk.bench.jobs) == ["regions", "objects", "cutout"]
        desk.check(cli, "labels.tif", "table.csv")


def test_contours_enclose_exactly_the_masks_pixels():
    from matplotlib.path import Path as Polygon

    mask = cv2.blur(np.random.default_rng(0).random((30, 40)), (3, 3)) > 0.5
    middles = np.argwhere(np.ones_like(mask))[:, ::-1] + 0.5
    polygons = [Polygon(np.reshape(one, (-1, 2))) for one in contours_of(Outline.from_mask(mask))]
    crossings = sum(one.contains_points(middles) for one in polygons)
    assert np.array_equal(crossings.reshape(mask.shape) % 2, mask)
