"""The viewer's jobs on a picture and on a volume, in a real browser."""

import mimetypes
import threading
from pathlib import Path

import cv2
import numpy as np
import tifffile
from object_scenes import balls, pictured, touching
from playwright.sync_api import expect
from scenes import BLUE, RED, column, disc, frame_with, iou, read_rows
from viewing import NAME, serving

import segtrack
from segtrack.pipeline import regions


def test_regions(tab, cli, photo, monkeypatch):
    monkeypatch.setattr(
        mimetypes, "guess_type", lambda *_, **__: ("text/plain", None)
    )  # as Windows can
    cv2.imwrite(f"{NAME}.png", photo[..., ::-1])
    with serving(f"{NAME}.png") as viewer:
        view = tab(viewer)
        expect(view["count"]).to_have_text(f"{segtrack.segment(photo).count} regions")
        expect(view["name"]).to_have_text(f"{NAME}.png")
        view.type("Spatial bandwidth", "0")
        expect(view["error"]).to_have_text(
            "Spatial bandwidth must be a finite number above 0, not 0."
        )
        view.type("Spatial bandwidth", "7")
        expect(view["error"]).to_be_hidden()
        view["merge"].fill("0.2")
        expected = segtrack.segment(photo, spatial_bandwidth=7, merge=0.2)
        expect(view["command"]).to_contain_text("--merge 0.2 --spatial-bandwidth 7")

        view.page.reload()
        expect(view["count"]).to_have_text(f"{expected.count} regions")
        expect(view.field("Spatial bandwidth")).to_have_value("7")
        assert np.array_equal(tifffile.imread(view.download("Labels")), expected.labels)
        view.download("Table"), view.download("Overlay")
        view.check_command(cli)
        lines = (
            view["command"]
            .locator("span")
            .evaluate_all("all => all.map((part) => part.offsetHeight)")
        )
        assert len(set(lines)) == 1, "a flag is wrapped"

        view.press("By size")
        view.type("Size", "300")
        expected = segtrack.segment(photo, spatial_bandwidth=7, size=300)
        expect(view["count"]).to_have_text(f"{expected.count} regions")
        view.download("Labels")
        view.check_command(cli)


def test_the_slider_does_not_hide_that_segmenting_goes_on(tab, photo, monkeypatch):
    cv2.imwrite("p.png", photo[..., ::-1])
    with serving("p.png") as viewer:
        view, may_end, segment = tab(viewer).settle(), threading.Event(), regions.segment_described
        monkeypatch.setattr(
            regions, "segment_described", lambda *given: may_end.wait(60) and segment(*given)
        )
        view.type("Least size", "90")
        view["merge"].fill("0.3")
        expect(view["command"]).to_contain_text("--merge 0.3 --min-size 90")
        expect(view["count"]).to_have_text("Segmenting…")
        expect(view["busy"]).to_be_visible()
        may_end.set()
        expect(view["count"]).to_have_text(
            f"{segtrack.segment(photo, merge=0.3, min_size=90).count} regions"
        )
        expect(view["busy"]).to_be_hidden()


def test_seeing_a_faint_band_and_a_regions_figures(tab):
    bands = np.full((7, 160, 240), 100, np.uint16)
    bands[0][disc(60, 80, 20)], bands[1][disc(170, 80, 20)] = 40_000, 130
    bands[0][disc(120, 30, 10)] = 1_000
    tifffile.imwrite(
        "cells.tif", bands, imagej=True, resolution=(2, 2), metadata={"axes": "CYX", "unit": "um"}
    )
    with serving("cells.tif") as viewer:
        view = tab(viewer).settle()
        plain = view.drawing()
        assert view.colour_at(170, 80) == [0, 255, 0]  # for all that the first band is so bright

        view.point_at(60, 80)
        expect(view["figures"]).to_contain_text(f"Area{disc(60, 80, 20).sum() / 4:g} µm²")
        card = view["figures"].bounding_box()
        assert card["y"] + card["height"] < view["look"].bounding_box()["y"]
        assert view.drawing() != plain
        view["name"].hover()
        expect(view["figures"]).to_be_hidden()
        assert view.drawing() == plain

        view.field("Outlines").uncheck()
        assert view.drawing() != plain
        view["band"].select_option("Band 1")
        assert view.settle().colour_at(170, 80) == [0, 0, 0] and view.colour_at(120, 30) == [
            6,
            6,
            6,
        ]
        view.field("Contrast").fill("5")
        assert view.settle().colour_at(120, 30) == [184, 184, 184]
        view.page.reload()
        assert view.settle().colour_at(120, 30) == [184, 184, 184]
        view.page.mouse.move(*view.on_screen(100, 100))
        before = view.drawing()
        view.page.mouse.wheel(0, -400)
        view.until("(before) => stage.toDataURL() !== before", before)


def test_objects(tab, cli):
    cv2.imwrite("cells.png", pictured(truth := touching(20, 3, 4)))
    y, x = np.argwhere(truth == 6).mean(0).astype(int).tolist()
    with serving("cells.png") as viewer:
        view = tab(viewer).open("Objects")
        expect(view["object-count"]).to_have_text("12 objects")
        view.click(x, y, click_count=2)
        expect(view["object-count"]).to_have_text("11 objects")
        view.type("Diameter", "2")
        expect(view["error"]).to_contain_text("Diameter must be from 3")
        view.type("Least size", "300.5")
        expect(view["error"]).to_have_text("Least size must be a whole number, not 300.5.")
        view.type("Diameter", "38")
        view.field("Least score").fill("0.3")
        assert len(read_rows(view.download("Table"))) == 11
        assert not tifffile.imread(view.download("Labels"))[y, x]
        view.download("Overlay")
        view.check_command(cli)

        view.click(x + 6, y + 6)
        expect(view["object-count"]).to_have_text("12 objects")
        view.page.keyboard.press("Control+z")
        expect(view["command"]).to_contain_text(f"--exclude {x},{y}")


def test_a_cutout(tab, cli):
    cv2.imwrite("pair.png", frame_with((60, 80, 20, RED), (100, 80, 16, BLUE))[..., ::-1])
    with serving("pair.png") as viewer:
        view = tab(viewer).open("Cut out")
        view.click(60, 80, button="right")
        expect(view["error"]).to_contain_text("First drag a box")
        view.drag(38, 58, 80, 44)
        view.click(56, 76)
        view.press("Click removes")
        view.click(100, 80)
        expect(view["command"]).to_contain_text("--box 38,58,80,44 --point 56,76 --exclude 100,80")
        view.page.reload()
        alpha = cv2.imread(str(view.download("Cut-out")), cv2.IMREAD_UNCHANGED)[..., 3]
        assert iou(alpha > 127, disc(60, 80, 20)) > 0.85
        mask = cv2.imread(str(view.download("Mask")), cv2.IMREAD_GRAYSCALE)
        expect(view["cut-size"]).to_contain_text(f"{np.count_nonzero(mask):,} pixels")
        view.check_command(cli)
        view.press("Delete − 100, 80")
        expect(view["command"]).not_to_contain_text("--exclude")


def test_a_volume_is_paged_through(tab, cli):
    truth = balls()
    metadata = {"axes": "ZYX", "unit": "um", "spacing": 0.5}
    tifffile.imwrite(
        "stack.tif",
        np.uint8(30 + 170 * (truth > 0)),
        imagej=True,
        resolution=(2, 2),
        metadata=metadata,
    )
    z, y, x = np.argwhere(truth == 2).mean(0).astype(int).tolist()
    with serving("stack.tif") as viewer:
        view = tab(viewer)
        expect(view["object-count"]).to_have_text(f"{truth.max()} objects")
        assert view.settle().colour_at(x, y) == [0, 0, 0]
        view.go_to(z)
        assert view.colour_at(x, y) == [255, 255, 255]
        view.point_at(x, y)
        expect(view["figures"]).to_contain_text("µm³")
        view.click(x, y)
        expect(view["command"]).to_contain_text(f"--exclude {x},{y},{z}")
        assert len(column(read_rows(view.download("Table")), "depth")) == truth.max() - 1
        view.download("Labels")
        view.check_command(cli)

        view.open("Regions")
        expect(view["count"]).to_have_text(f"{segtrack.segment('stack.tif').count} regions")
        view.download("Labels")
        view.check_command(cli)
        view.open("Track")
        expect(view["page-kind"]).to_have_text("Frame")
        assert not Path(".data").exists(), "nothing was marked"
