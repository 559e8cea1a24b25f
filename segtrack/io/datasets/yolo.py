"""A folder that YOLO trains on: `images`, a text file in `labels` for each, and `data.yaml`."""

import json
from collections.abc import Sequence
from pathlib import Path

from segtrack.io.datasets.labels import Classes, in_sight
from segtrack.io.outputs import frame_file, frame_files, is_signed
from segtrack.tracking.target import Target

_INDEX, _PARTS = "data.yaml", {"images": ".jpg", "labels": ".txt"}


def yolo_files(folder: Path) -> list[Path]:
    """Those in a folder that are named as ours would be."""
    parts = [(folder / name, suffix) for name, suffix in _PARTS.items()]
    found = [file for part in parts if part[0].is_dir() for file in frame_files(*part)]
    return [*found, *folder.glob(_INDEX)]


def own_yolo_files(folder: Path) -> list[Path]:
    """Those of them that an earlier run wrote: its images, and the labels of those."""
    images = [
        file for file in yolo_files(folder) if file.suffix == _PARTS["images"] and is_signed(file)
    ]
    labels = [folder / "labels" / (image.stem + _PARTS["labels"]) for image in images]
    return [*images, *filter(Path.is_file, labels)]


def image_file(folder: Path, index: int) -> Path:
    return frame_file(folder / "images", index, _PARTS["images"])


class YoloWriter:
    """It writes all but the images."""

    def __init__(self, folder: Path, shape: tuple[int, int]) -> None:
        self._folder, self._shape, self._classes = folder, shape, Classes()
        for name in _PARTS:
            (folder / name).mkdir()

    def write(self, index: int, targets: Sequence[Target]) -> None:
        rows, columns = self._shape
        lines = []
        for _, (x, y, width, height), number in self._classes.labels(
            in_sight(targets), self._shape
        ):
            shares = (
                (x + width / 2) / columns,
                (y + height / 2) / rows,
                width / columns,
                height / rows,
            )
            lines.append(f"{number} {' '.join(f'{share:.6f}' for share in shares)}\n")
        frame_file(self._folder / "labels", index, _PARTS["labels"]).write_text("".join(lines))

    def close(self) -> None:
        names = json.dumps(self._classes.names, ensure_ascii=False)  # JSON is YAML too
        text = f"train: images\nval: images\nnc: {len(self._classes.names)}\nnames: {names}\n"
        (self._folder / _INDEX).write_text(text, "utf-8")
