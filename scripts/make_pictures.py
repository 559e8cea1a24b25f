"""Draw the pictures of the README and the manual.

    python scripts/make_pictures.py

It needs Chromium on the path.
"""

import os
import shutil
import sys
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from playwright.sync_api import Page, sync_playwright

import segtrack
from segtrack import stages
from segtrack.pipeline_files import load_pipeline
from segtrack.view.server import open_viewer

ROOT = Path(__file__).resolve().parents[1]
PHOTO, CLIP = ROOT / "data" / "coffee.png", ROOT / "data" / "box.mp4"
SAMPLES = ROOT / "data" / "objects"
CUP, SPOON = (75, 15, 410, 375), (360, 280)
MARKS = """name,frame,x,y,width,height
box,0,278,20,272,210
pen,0,205,216,100,14
# viewer: outline=True
"""
IDLE = 'body[aria-busy="false"]'
SWEEPS = {
    "merge": (0, 0.2, 0.5, 0.8),
    "spatial_bandwidth": (2, 5, 12, 30),
    "range_bandwidth": (2, 6, 12, 24),
    "size": (100, 400, 1600, 6400),
    "min_size": (5, 20, 200, 2000),
}


def save(name: str, pictures: list[np.ndarray], height: int = 260) -> None:
    """Write RGB pictures side by side."""
    row = []
    for picture in pictures:
        size = round(picture.shape[1] * height / len(picture)), height
        row += [
            cv2.resize(picture, size, interpolation=cv2.INTER_AREA),
            np.full((height, 6, 3), 255, np.uint8),
        ]
    cv2.imwrite(
        str(ROOT / "docs" / "pictures" / name),
        np.hstack(row[:-1])[..., ::-1],
        [cv2.IMWRITE_JPEG_QUALITY, 85],
    )


def captioned(picture: np.ndarray, text: str) -> np.ndarray:
    picture = cv2.copyMakeBorder(picture, 0, 44, 0, 0, cv2.BORDER_CONSTANT, value=(255, 255, 255))
    return cv2.putText(
        picture,
        text,
        (4, len(picture) - 12),
        cv2.FONT_HERSHEY_SIMPLEX,
        0.9,
        (0, 0, 0),
        1,
        cv2.LINE_AA,
    )


def example(name: str, source: object, **selection: int) -> np.ndarray:
    """The last frame of an example pipeline, drawn."""
    pipeline = load_pipeline(ROOT / "data" / "pipelines" / f"{name}.toml").stages
    *_, last = segtrack.run(source, *pipeline, stages.Draw(), overwrite=True, **selection)
    return last.image


def drawn_clips() -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Drifting nuclei, and balls that cross a textured floor."""
    sys.path.insert(0, str(ROOT / "tests"))
    from scenes import BLUE, GREEN, RED, frame_with

    rng, cells = np.random.default_rng(0), np.zeros((15, 360, 480))
    starts = np.argwhere(np.ones((4, 3))) * 110 + 65 + rng.uniform(-15, 15, (12, 2))
    for number, (start, step) in enumerate(
        zip(starts, rng.uniform(-1.6, 1.6, (12, 2)), strict=True)
    ):
        for index, frame in enumerate(cells):
            cv2.circle(frame, (start + index * step).astype(int).tolist(), 18, 40 + 12 * number, -1)
    balls = [
        [
            (5 * n - 80, 90 + n, 18, RED),
            (560 - 5 * n, 260 - n, 18, BLUE),
            (240, 440 - 2 * n, 18, GREEN),
        ]
        for n in range(90)
    ]
    return list(np.uint8(rng.poisson(cells + 5))), [
        frame_with(*three, shape=(360, 480)) for three in balls
    ]


def cutout_steps() -> list[np.ndarray]:
    """The manual's prompts on the photo, and their results over a chequerboard."""
    photo, (x, y, width, height) = cv2.imread(str(PHOTO), cv2.IMREAD_COLOR_RGB), CUP
    board = 200 + 40 * ((np.indices(photo.shape[:2]) // 16).sum(0) % 2)[..., None]
    results = []
    for exclude in ([], [SPOON]):
        rgba = segtrack.cutout(photo, box=CUP, exclude=exclude).rgba()
        alpha = rgba[..., 3:] / 255
        results.append(np.uint8(alpha * rgba[..., :3] + (1 - alpha) * board))
    cv2.rectangle(photo, (x, y), (x + width, y + height), (0, 230, 118), 3)
    cv2.drawMarker(results[1], SPOON, (0, 90, 255), cv2.MARKER_TILTED_CROSS, 22, 4)
    return [photo, *results]


def browse(name: str, source: Path, use: Callable[[Page], object], **options: Any) -> None:
    """Save the viewer's page, once it shows some figures."""
    path = Path(shutil.copy(source, source.name))  # the page shows the path
    with sync_playwright() as playwright, open_viewer(path, 0, **options) as viewer:
        threading.Thread(target=viewer.serve, daemon=True).start()
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1280, "height": 680})
        page.goto(viewer.address)
        page.wait_for_selector(IDLE, timeout=0)
        use(page)
        page.wait_for_selector(f"{IDLE} #figures dd")
        screenshot = np.frombuffer(page.screenshot(), np.uint8)
        save(name, [cv2.imdecode(screenshot, cv2.IMREAD_COLOR_RGB)], 680)
        viewer.server.shutdown()


def count_cells(page: Page) -> None:
    page.get_by_role("tab", name="Objects").click()
    page.wait_for_selector(f"{IDLE} #object-count")
    page.mouse.click(722, 605)
    page.get_by_text("Restore 1").wait_for()
    page.mouse.move(560, 370)


def review_clip(page: Page) -> None:
    page.get_by_label("Name").first.click()
    page.locator("#scrub").fill("130")
    page.wait_for_selector('#stage[data-index="130"]')


def main() -> None:
    result = segtrack.segment(PHOTO)
    *_, tracked = segtrack.run(CLIP, stages.Track(box=(278, 20, 272, 210)), stages.Draw(), end=100)
    save("overview.jpg", [result.overlay(), tracked.image], 400)
    for name, values in SWEEPS.items():
        is_cut = name in ("merge", "size")
        plain = {} if is_cut else {"merge": 0}
        results = [segtrack.segment(PHOTO, **plain, **{name: value}) for value in values]
        pictures = [r.overlay() if is_cut else r.render() for r in results]
        save(
            f"{name}.jpg",
            [
                captioned(p, f"{v}: {r.count} regions")
                for p, v, r in zip(pictures, values, results, strict=True)
            ],
        )
    save(
        "objects.jpg", [segtrack.detect(path).overlay() for path in sorted(SAMPLES.iterdir())], 380
    )
    save("cutout.jpg", cutout_steps(), 300)
    cells, balls = drawn_clips()
    save(
        "examples.jpg",
        [
            example("posterise", PHOTO),
            example("outline", CLIP, end=60),
            example("cells", cells),
            example("walkers", balls),
        ],
    )
    browse("viewer.jpg", SAMPLES / "nuclei.tif", count_cells)
    Path("marks.csv").write_text(MARKS)
    browse("viewer_clip.jpg", CLIP, review_clip, boxes="marks.csv")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        os.environ["XDG_DATA_HOME"] = scratch  # where the viewer saves its marks
        main()
        os.chdir(ROOT)
