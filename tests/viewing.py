"""Driving the viewer: its server in this process, and its page in headless Chromium."""

import contextlib
import os
import re
import shlex
import shutil
import threading
import time
import zipfile
from pathlib import Path

from playwright.sync_api import expect

from segtrack.pipeline.follower import Follower
from segtrack.view.server import open_viewer

NAME = "it's <img src=x> $a" if os.name == "posix" else "it's $a"
_SAFE_NAME = NAME.replace("<", "_").replace(">", "_")  # as a browser saves it
expect.set_options(timeout=60_000)  # the first use compiles


@contextlib.contextmanager
def serving(path, **options):
    with open_viewer(Path(path), 0, **options) as viewer:
        thread = threading.Thread(target=viewer.serve)
        thread.start()
        try:
            yield viewer
        finally:
            viewer.server.shutdown()
            thread.join()


class Tab:
    def __init__(self, page):
        self.page = page

    def __getitem__(self, id):
        return self.page.locator(f"#{id}")

    def settle(self):
        self.page.wait_for_selector('body[aria-busy="false"]')
        return self

    def open(self, job):
        self.page.get_by_role("tab", name=job).click()
        expect(self.page.get_by_role("tab", name=job)).to_have_attribute("aria-selected", "true")
        return self.settle()

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).first.click()

    def field(self, label):
        return self.page.get_by_label(re.compile(rf"^\s*{label}")).locator("visible=true")

    def type(self, label, text):
        self.field(label).first.fill(text)
        self.page.keyboard.press("Enter")

    def until(self, test, argument):
        """Playwright's own wait needs `eval`, which the page forbids."""
        deadline = time.monotonic() + 60
        while not self.page.evaluate(test, argument):
            assert time.monotonic() < deadline, test

    def go_to(self, index):
        self.until("(index) => scrub.max >= index", index)
        self["scrub"].fill(str(index))
        expect(self["stage"]).to_have_attribute("data-index", str(index))

    def on_screen(self, x, y):
        expect(self["stage"]).not_to_have_attribute("data-index", "undefined")
        size = self.page.evaluate("import('./static/server.js').then((it) => it.state.pictures)")
        area = self["stage"].bounding_box()
        scale = min(area["width"] / size["width"], area["height"] / size["height"])
        across, down = (x - size["width"] / 2) * scale, (y - size["height"] / 2) * scale
        return area["x"] + area["width"] / 2 + across, area["y"] + area["height"] / 2 + down

    def point_at(self, x, y):
        self.page.mouse.move(*self.on_screen(x + 0.5, y + 0.5))

    def click(self, x, y, **options):
        self.page.mouse.click(*self.on_screen(x + 0.5, y + 0.5), **options)

    def drag(self, x, y, width, height):
        self.page.mouse.move(*self.on_screen(x, y))
        self.page.mouse.down()
        self.page.mouse.move(*self.on_screen(x + width, y + height), steps=3)
        self.page.mouse.up()

    def colour_at(self, x, y):
        (left, top), area = self.on_screen(x + 0.5, y + 0.5), self["stage"].bounding_box()
        reading = "([x, y]) => [...stage.getContext('2d').getImageData(x, y, 1, 1).data]"
        return self.page.evaluate(reading, [left - area["x"], top - area["y"]])[:3]

    def drawing(self):
        return self.page.evaluate("stage.toDataURL()")

    def download(self, label):
        """Into the folder "downloads", unpacked."""
        with self.page.expect_download() as started:
            self.page.get_by_role("link", name=label, exact=True).click()
        path = Path("downloads", started.value.suggested_filename.replace(_SAFE_NAME, NAME))
        started.value.save_as(path)
        return unpacked(path)

    def check_command(self, cli):
        check_command(self.settle()["command"].text_content(), cli)


def unpacked(path):
    if path.suffix != ".zip":
        return path
    with zipfile.ZipFile(path) as archive:
        archive.extractall(path.parent)
    path.unlink()
    return path.with_suffix("")


def files_in(folder):
    files = (file for file in Path(folder).rglob("*") if file.is_file())
    return {str(file.relative_to(folder)): file.read_bytes() for file in files}


def check_command(command, cli):
    """It gives the downloads, byte for byte: from another folder, and over files that are there."""
    program, *words = shlex.split(command)
    downloaded = files_in("downloads")
    assert program == "segtrack" and downloaded
    Path("elsewhere").mkdir(exist_ok=True)
    for name in downloaded:
        if name == Path(name).name:
            Path("elsewhere", name).write_text("an older run's")
    with contextlib.chdir("elsewhere"):
        cli("", *words)
    written = files_in("elsewhere")
    assert [name for name, content in downloaded.items() if written.get(name) != content] == []
    shutil.rmtree("downloads")


class Gate:
    """Holds the viewer's tracking just before a frame, and notes each frame that is tracked."""

    def __init__(self, monkeypatch, frame=None):
        self.frames, self.is_open, self.is_reached = [], threading.Event(), threading.Event()
        follow = Follower.__call__

        def held(follower, next_frame, due):
            if next_frame.index == frame:
                self.is_reached.set()
                self.is_open.wait(60)
            self.frames.append(next_frame.index)
            return follow(follower, next_frame, due)

        monkeypatch.setattr(Follower, "__call__", held)
