"""COCO's JSON, with masks as run lengths, which keep their holes and every pixel."""

import json
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from segtrack.io.datasets.labels import Classes, Label, in_sight
from segtrack.io.drafts import SIGNATURE
from segtrack.io.outputs import frame_file
from segtrack.tracking.target import Target


class CocoWriter:
    def __init__(self, file: TextIO, shape: tuple[int, int]) -> None:
        self._file, self._shape, self._classes = file, shape, Classes()
        self._images = tempfile.TemporaryFile("w+", encoding="utf-8")  # noqa: SIM115  # they go last
        self.frames = self._annotations = 0
        file.write(f'{{"info": {{"description": "{SIGNATURE}"}}, "licenses": [],\n"annotations": [')

    def write(self, index: int, targets: Sequence[Target]) -> None:
        height, width = self._shape
        name = frame_file(Path(), index, ".png").name
        image = {"id": index + 1, "file_name": name, "width": width, "height": height}
        _append(self._images, self.frames, image)
        self.frames += 1
        for label in self._classes.labels(in_sight(targets), self._shape):
            ids = {"id": self._annotations + 1, "image_id": index + 1}
            _append(self._file, self._annotations, ids | _annotation(label))
            self._annotations += 1

    def close(self) -> None:
        self._file.write('\n],\n"images": [')
        with self._images:
            self._images.seek(0)
            shutil.copyfileobj(self._images, self._file)
        self._file.write('\n],\n"categories": [')
        for count, name in enumerate(self._classes.names):
            _append(self._file, count, {"id": count + 1, "name": name, "supercategory": ""})
        self._file.write("\n]}\n")


def _append(file: Any, count: int, entry: dict[str, Any]) -> None:
    file.write(
        f"{',' * bool(count)}\n{json.dumps(entry)}"
    )  # in ASCII, as pycocotools needs on Windows


def _annotation(label: Label) -> dict[str, Any]:
    target, box = label.target, [round(value, 2) for value in label.box]
    segmentation: Any = []
    if target.area:
        from pycocotools.mask import encode

        runs = encode(np.asfortranarray(target.mask, np.uint8))
        segmentation = {"size": runs["size"], "counts": runs["counts"].decode()}
    own = {"track_id": target.id, "score": round(target.score, 3)}
    return {
        "category_id": label.number + 1,
        "bbox": box,
        "area": target.area or round(box[2] * box[3], 2),
        "segmentation": segmentation,
        "iscrowd": 0,
        **own,
        "attributes": own | ({"name": target.name} if target.name else {}),  # where CVAT looks
    }
