"""The time from a move of the viewer's merge slider to the painted frame, in Chromium."""

import shutil
import subprocess
from collections.abc import Iterator

import cv2
import numpy as np
from playwright.sync_api import sync_playwright

from benchmarks.bench import Bench
from benchmarks.data import BUNDLED_PHOTO
from benchmarks.errors import CannotMeasure
from benchmarks.figures import Measure, Table, duration
from benchmarks.processes import SEGTRACK, scratch_folder

SIZE = (1732, 1155)
MEDIAN, WORST = Measure("Median", duration), Measure("Worst", duration)
SLIDE = """async () => {
    const slider = document.getElementById("merge"), times = [];
    for (let step = 0; step <= 20; step++) {
        const began = performance.now();
        slider.value = step / 20;
        slider.dispatchEvent(new Event("input"));
        await new Promise((painted) => requestAnimationFrame(() => setTimeout(painted)));
        times.push((performance.now() - began) / 1000);
    }
    return times;
}"""


def slide(chromium: str, address: str) -> list[float]:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page(viewport={"width": 1280, "height": 720})
        page.goto(address)
        page.wait_for_selector('body[aria-busy="false"]')
        page.mouse.move(470, 230)  # the region under the pointer is redrawn too
        page.wait_for_selector("#figures dd")
        return page.evaluate(SLIDE)


def run(bench: Bench) -> Iterator[Table]:
    if not (chromium := shutil.which("chromium")):
        raise CannotMeasure("chromium is not on the path")
    with scratch_folder() as folder:
        path, photo = str(folder / "photo.png"), cv2.imread(str(BUNDLED_PHOTO))
        cv2.imwrite(path, cv2.resize(photo, SIZE, interpolation=cv2.INTER_CUBIC))
        command = [*SEGTRACK, "view", path, "--no-browser"]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        with subprocess.Popen(command, text=True, **pipes) as server:
            try:
                if not (address := server.stdout.readline().strip()):
                    raise CannotMeasure(f"the viewer did not start: {server.stderr.read()}")
                seconds = slide(chromium, address)
            finally:
                server.terminate()
    table = Table("Viewer")
    table.add("The slider, on 2 megapixels", {MEDIAN: np.median(seconds), WORST: max(seconds)})
    yield table
