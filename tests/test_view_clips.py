"""The viewer's tracking, in a real browser."""

import re
import shlex
from pathlib import Path

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect
from scenes import BLUE, RED, column, disc, frame_with, iou, read_rows, rolling, write_video
from viewing import NAME, Gate, serving

import segtrack
from segtrack.drawing.targets import PALETTE


def two_balls(count=40):
    return [
        frame_with((40 + 2 * at, 80, 12, RED), (200 - at, 130, 12, BLUE)) for at in range(count)
    ]


def names_in(path):
    return list(dict.fromkeys((row["id"], row["name"]) for row in read_rows(path)))


def test_tracking_and_correcting(tab, cli):
    write_video(f"{NAME}.mp4", rolling(40))
    with serving(f"{NAME}.mp4") as viewer:
        view = tab(viewer).settle()
        view.click(36, 76)
        view.press("Track")
        expect(view["command"]).to_contain_text("--point 36,76")
        view.download("Tracks")
        view.check_command(cli)

        view.type("Name", "=<b>ball</b>")
        expect(view["lanes"]).to_have_text("=<b>ball</b>")
        view.go_to(17)
        expect(view["time"]).to_have_text("0.680 s")
        view.press("Correct")
        view.drag(150, 20, 30, 30)
        rows = read_rows(view.download("Tracks"))
        assert column(rows, "x")[[16, 17, 39]] == pytest.approx([60, 150, 150], abs=2)
        assert rows[0]["name"] == "'=<b>ball</b>"
        assert len(list(segtrack.run(view.download("Overlay")))) == 40
        view.check_command(cli)

        # That was the wrong spot.
        view.press("Undo")
        assert column(read_rows(view.download("Tracks")), "x")[39] == pytest.approx(106, abs=2)
        view.press("Redo")
        view.go_to(30)
        view.press("Frame 17: box")
        expect(view["stage"]).to_have_attribute("data-index", "17")
        view.press("Delete Frame 17: box")
        assert column(read_rows(view.download("Tracks")), "x")[39] == pytest.approx(106, abs=2)

        view.go_to(33)
        view.press("End here")
        assert len(read_rows(view.download("Tracks"))) == 33
        view.check_command(cli)
        view.press("Play")
        expect(view["stage"]).to_have_attribute("data-index", "39")


def test_the_work_outlasts_a_reload_and_downloads_follow_it(tab, cli, monkeypatch):
    write_video("two.mp4", two_balls())
    gate = Gate(monkeypatch, frame=20)
    with serving("two.mp4") as viewer:
        view = tab(viewer).settle()
        view.drag(28, 68, 24, 24)
        view.type("Name", "red")
        view.drag(188, 118, 24, 24)
        view.press("Track")
        expect(view["status"]).to_have_text("20 of 40 frames")

        view.page.reload()
        expect(view["status"]).to_have_text("20 of 40 frames")
        expect(view["busy"]).to_have_text("Tracking…")
        expect(view["lanes"].locator("li")).to_have_text(["red", "Target 2"])
        badges = (
            view["targets"]
            .locator(".badge")
            .evaluate_all("all => all.map((one) => one.style.background)")
        )
        assert badges == [f"rgb{colour}" for colour in PALETTE[:2]]

        # Typing goes on while tracking ends, though the page cannot reach the server for a while.
        view.field("Name").last.click()
        view.page.keyboard.type("blue ")
        view.page.route("**/state?*", lambda route: route.abort(), times=4)
        expect(view["error"]).to_contain_text("keeps trying")
        gate.is_open.set()
        expect(view["status"]).to_have_text("40 of 40 frames")
        expect(view["error"]).to_be_hidden()
        view.page.keyboard.type("ball")
        assert names_in(view.download("Tracks")) == [("1", "red"), ("2", "blue ball")]
        assert gate.frames == list(range(40)), "a name is no reason to track again"

        other = tab(viewer)
        other.field("Name").first.fill("blue ball")
        other.page.keyboard.press("Enter")
        expect(other["error"]).to_contain_text("a name of its own")
        expect(other.field("Name").first).to_have_value("red")
        other.press("Remove the target")
        other.go_to(10)
        other.drag(48, 68, 24, 24)
        other.settle()
        view.page.bring_to_front()
        expect(view["lanes"].locator("li")).to_have_text(["blue ball", "Target 2"])
        assert names_in(view.download("Tracks")) == [("1", "blue ball"), ("2", "")]
        view.check_command(cli)
        tracks, boxes = view.download("Tracks").read_bytes(), view.download("Boxes")
        saved = shlex.split(view["reopening"].text_content())[-1]

    assert Path(saved).read_bytes() == boxes.read_bytes()
    with serving("two.mp4", boxes=saved) as viewer:
        assert tab(viewer).download("Tracks").read_bytes() == tracks


def test_two_clicks_make_one_target(tab, monkeypatch):
    write_video("a.mp4", rolling(5))
    gate = Gate(monkeypatch, frame=0)
    with serving("a.mp4") as viewer:
        view = tab(viewer).settle()
        view.click(36, 76, click_count=2)
        view.click(42, 82)
        assert gate.is_reached.wait(60)
        expect(view["busy"]).to_be_visible()
        gate.is_open.set()
        expect(view.settle()["lanes"].locator("li")).to_have_text(["Target 1"])


def test_no_edit_is_lost_or_done_twice(tab):
    write_video("a.mp4", two_balls(8))
    with serving("a.mp4") as viewer:
        view, lanes = tab(viewer).settle(), ["Target 1", "Target 2", "Target 3"]
        for x, fault in (
            (10, lambda route: route.abort()),
            (60, lambda route: (route.fetch(), route.abort())),
        ):
            view.page.route(
                "**/edit?*", fault, times=1
            )  # the request is lost; then only its answer
            view.drag(x, 10, 24, 24)
            view.settle()
        view.drag(110, 10, 24, 24)
        expect(view.settle()["lanes"].locator("li")).to_have_text(lanes)

        view.type("Name", "a")
        view.field("Name").last.fill("a")
        view.drag(160, 10, 24, 24)
        expect(view["lanes"].locator("li")).to_have_count(4)
        expect(view["error"]).to_contain_text("a name of its own")

        view.page.get_by_label("Remove the target").first.click()
        expect(view["lanes"].locator("li")).to_have_count(3)
        view.page.mouse.down(click_count=2)
        view.page.mouse.up(click_count=2)
        expect(view.settle()["lanes"].locator("li")).to_have_text(lanes)

        view.press("Undo")
        expect(view["undo"]).not_to_be_focused()
        view.page.keyboard.press("Space")
        expect(view["stage"]).to_have_attribute("data-index", "7")
        expect(view["lanes"].locator("li")).to_have_count(4)


def test_stopping_gives_the_tracks_so_far_and_can_go_on(tab, cli, monkeypatch):
    write_video("a.mp4", rolling(30))
    gate = Gate(monkeypatch, frame=12)
    with serving("a.mp4") as viewer:
        view = tab(viewer).settle()
        view.drag(28, 68, 24, 24)
        view.press("Track")
        expect(view["status"]).to_have_text("12 of 30 frames")
        view.press("Stop")
        expect(view["command"]).to_contain_text("--box 28,68,24,24 --end 12")
        gate.is_open.set()
        assert len(read_rows(view.download("Tracks"))) == 12
        view.check_command(cli)
        view.press("Track on")
        assert len(read_rows(view.download("Tracks"))) == 30
        view.check_command(cli)


def test_masks_their_correction_and_every_export(tab, cli):
    write_video(
        "pair.mp4", [frame_with((60 + at, 80, 20, RED), (96 + at, 80, 16, BLUE)) for at in range(6)]
    )
    with serving("pair.mp4") as viewer:
        view = tab(viewer).settle()
        ground = view.colour_at(93, 76)
        view.field("Masks").check()
        view.drag(39, 59, 74, 42)
        expect(view["lanes"]).to_have_text("Target 1")
        assert view.settle().colour_at(93, 76) != ground, "the mask shows before tracking"
        view.type("Class", "ball")
        view.press("Track")
        view.go_to(3)
        view.press("Correct")
        view.click(97, 78, button="right")
        first, *_, last = (
            cv2.imread(str(file), 0) > 0 for file in sorted(view.download("Masks").iterdir())
        )
        assert iou(first, disc(60, 80, 20) | disc(96, 80, 16)) > 0.8 < iou(last, disc(65, 80, 20))
        for label in (
            "Tracks",
            "Overlay",
            "Plot",
            "MOT",
            "CVAT",
            "YOLO",
            "Cut-outs",
            "COCO",
            "Frames",
            "CTC",
        ):
            view.download(label)
        assert "ball" in Path("downloads/pair_yolo/data.yaml").read_text()
        view.check_command(cli)
        view.press("Delete Frame 3: − 97, 78")
        expect(view["targets"].get_by_role("button", name="Delete Frame")).to_have_count(1)


def test_a_scale_and_an_origin_are_drawn(tab, cli):
    write_video("a.mp4", rolling(20))
    with serving("a.mp4") as viewer:
        view = tab(viewer).settle()
        view.drag(28, 68, 24, 24)
        view.press("Track")
        view.go_to(10)
        view.press("Draw a scale")
        expect(view["stage"]).to_have_attribute("data-index", "0")
        view.drag(20, 140, 200, 0)
        expect(view["length"]).to_be_focused()
        view.type("True length", "-2")
        expect(view["error"]).to_contain_text("True length must be")
        view.type("True length", "2,000")
        expect(view["error"]).to_contain_text("could mean two things")
        view.type("True length", "2,0")
        expect(view["error"]).to_be_hidden()
        view.press("Set the origin")
        view.click(40, 150)
        view.field("Smooth").check()
        rows = read_rows(view.download("Tracks"))
        # Two pixels a frame, at 25 frames a second and 100 pixels a metre.
        assert np.nanmean(column(rows, "speed")) == pytest.approx(0.5, rel=0.05)
        assert column(rows, "position_y")[10] == pytest.approx(0.7, abs=0.02)
        view.go_to(10)
        expect(view["figures"]).to_contain_text(f"Speed{column(rows, 'speed')[10]:.4g} m/s")
        view.check_command(cli)


def test_no_targets_colour_is_that_of_a_state():
    style = Path(segtrack.__file__).with_name("view").joinpath("static", "style.css").read_text()
    states = [[*bytes.fromhex(one)] for one in re.findall("--(?:lost|occluded): #(.{6})", style)]
    lab = cv2.cvtColor(np.float32([[*states, *PALETTE]]) / 255, cv2.COLOR_RGB2Lab)[0]
    assert len(states) == 2 and np.linalg.norm(lab[2:, None] - lab[:2], axis=2).min() > 40
