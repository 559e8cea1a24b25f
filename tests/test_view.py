"""The viewer's guards, and both of its flows in headless Chromium."""

import contextlib
import http.client
import os
import shlex
import shutil
import threading
from pathlib import Path
from urllib.parse import urlsplit

import cv2
import numpy as np
import pytest
import tifffile
from playwright.sync_api import expect, sync_playwright
from scenes import column, read_rows, rolling, write_video

import segtrack
from segtrack.view.server import open_viewer

NAME = "it's <img src=x> $a" if os.name == "posix" else "it's $a"
expect.set_options(timeout=60_000)  # the first use compiles


@contextlib.contextmanager
def serving(path):
    with open_viewer(Path(path), 0) as viewer:
        thread = threading.Thread(target=viewer.serve)
        thread.start()
        try:
            yield viewer
        finally:
            viewer.server.shutdown()
            thread.join()


@pytest.fixture(scope="module")
def browser():
    found = next(
        filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
    )
    if not found and not os.environ.get("SEGTRACK_REQUIRE_BROWSER"):
        pytest.skip("no Chromium on PATH to test the page in")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=found)


@pytest.fixture
def page(browser):
    page, problems = browser.new_page(viewport={"width": 1280, "height": 800}), []
    page.on(
        "request",
        lambda sent: (
            sent.url.startswith(("http://127.0.0.1", "data:")) or problems.append(sent.url)
        ),
    )
    yield page
    # The page shows every error that it meets; by now only the server's going may be one.
    assert page.locator("#error").is_hidden() or "no longer" in page.locator("#error").inner_text()
    page.close()
    assert not problems


def download(page, text):
    with page.expect_download() as started:
        page.get_by_role("link", name=text).click()
    return started.value


def on_screen(page, shape, x, y):
    area = page.locator("#stage").bounding_box()
    scale = min(area["width"] / shape[1], area["height"] / shape[0])
    return area["x"] + area["width"] / 2 + (x - shape[1] / 2) * scale, area["y"] + area[
        "height"
    ] / 2 + (y - shape[0] / 2) * scale


def drag(page, x, y, width, height):
    page.mouse.move(*on_screen(page, (160, 240), x, y))
    page.mouse.down()
    page.mouse.move(*on_screen(page, (160, 240), x + width, y + height), steps=3)
    page.mouse.up()


def run_shown_command(page, cli):
    program, *words = shlex.split(page.locator("#command").inner_text())
    assert program == "segtrack"
    cli("", *words, "-f")


def test_it_serves_only_its_own_page_on_loopback_with_the_token(photo):
    cv2.imwrite("p.png", photo)
    Path("secret.txt").write_text("secret")
    with serving("p.png") as viewer:
        address = urlsplit(viewer.address)

        def status(path, host="localhost:9"):
            with contextlib.closing(http.client.HTTPConnection(address.netloc)) as connection:
                connection.request("GET", path, headers={"Host": host})
                return connection.getresponse().status

        assert viewer.server.socket.getsockname()[0] == "127.0.0.1"
        assert status(address.path) == status(f"{address.path}picture.png") == 200
        assert {status(path) for path in ("/", "/picture.png", "/wrong/picture.png")} == {403}
        assert status(address.path, host="other.example") == 400
        for path in ("secret.txt", "static/../server.py", "download/..%2Fsecret.txt"):
            assert status(address.path + path) == 404


def test_image_flow(page, cli, photo):
    cv2.imwrite(f"{NAME}.png", photo[..., ::-1])
    with serving(f"{NAME}.png") as viewer:
        page.goto(viewer.address)
        expect(page.locator("#count")).to_have_text(f"{segtrack.segment(photo).count} regions")
        expect(page.locator("#name")).to_have_text(f"{NAME}.png")
        page.get_by_label("Spatial bandwidth").fill("0")
        page.get_by_role("button", name="Segment again").click()
        expect(page.locator("#error")).to_contain_text("above 0")
        page.get_by_label("Spatial bandwidth").fill("7")
        page.get_by_role("button", name="Segment again").click()
        expect(page.locator("#error")).to_be_hidden()
        page.locator("#merge").fill("0.2")
        expected = segtrack.segment(photo, spatial_bandwidth=7, merge=0.2)
        expect(page.locator("#count")).to_have_text(f"{expected.count} regions")
        expect(page.locator("#command")).to_contain_text("--merge=0.2")

        spot = on_screen(page, photo.shape, 145.5, 72.5)
        fitted = page.locator("#stage").screenshot()
        page.mouse.move(*spot)
        expect(page.locator("#region")).to_contain_text(
            f"Area{np.sum(expected.labels == expected.labels[72, 145])}"
        )
        page.mouse.wheel(0, -400)
        assert page.locator("#stage").screenshot() != fitted

        run_shown_command(page, cli)
        assert np.array_equal(
            tifffile.imread(download(page, "Labels").path()), tifffile.imread(f"{NAME}_labels.tif")
        )
        assert download(page, "Table").path().read_text() == Path(f"{NAME}_table.csv").read_text()


def test_video_flow(page, cli):
    write_video(f"{NAME}.mp4", rolling(40))
    with serving(f"{NAME}.mp4") as viewer:
        page.goto(viewer.address)
        expect(page.locator("#scrub")).to_have_attribute("max", "39")
        page.mouse.click(*on_screen(page, (160, 240), 36, 76))
        page.get_by_role("button", name="Track", exact=True).click()
        expect(page.locator("#command")).to_contain_text("--box=2")
        run_shown_command(page, cli)
        assert download(page, "Tracks").path().read_text() == Path(f"{NAME}_tracks.csv").read_text()

        page.get_by_label("Name").fill("=<b>ball</b>")
        page.locator("#scrub").fill("17")
        expect(page.locator("#stage")).to_have_attribute("data-frame", "17")
        expect(page.locator("#time")).to_have_text("0.680 s")
        page.get_by_role("button", name="Redraw").click()
        drag(page, 150, 20, 30, 30)
        page.get_by_role("button", name="Track", exact=True).click()
        expect(page.locator("#command")).to_contain_text("--boxes=")
        download(page, "Boxes").save_as(f"{NAME}_boxes.csv")
        run_shown_command(page, cli)
        assert download(page, "Tracks").path().read_text() == Path(f"{NAME}_tracks.csv").read_text()
        rows = read_rows(f"{NAME}_tracks.csv")
        assert column(rows, "x")[[16, 17, 39]] == pytest.approx([60, 150, 150], abs=2)
        assert rows[0]["name"] == "'=<b>ball</b>"
        assert len(list(segtrack.run(download(page, "Overlay").path()))) == 40
        page.get_by_role("button", name="Play").click()
        expect(page.locator("#stage")).to_have_attribute("data-frame", "39")


def test_stopping_gives_the_tracks_so_far_and_their_command(page, cli):
    write_video("long.mp4", (rolling(20) + rolling(20)[::-1]) * 60)
    with serving("long.mp4") as viewer:
        page.goto(viewer.address)
        expect(page.locator("#name")).to_have_text("long.mp4")
        drag(page, 28, 68, 24, 24)
        page.get_by_role("button", name="Track", exact=True).click()
        page.get_by_role("button", name="Stop").click()
        expect(page.locator("#command")).to_contain_text("--end=")
        run_shown_command(page, cli)
        assert download(page, "Tracks").path().read_text() == Path("long_tracks.csv").read_text()
