"""The Cell Tracking Challenge's results: a label image for each frame, and `res_track.txt`.

A track there has no gaps. So a target that comes back goes on under a new label, whose parent is
its last one.
"""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from segtrack.errors import DataError
from segtrack.io.drafts import SIGNATURE
from segtrack.io.outputs import is_signed
from segtrack.tracking.target import Target

_INDEX, _MASK = "res_track.txt", re.compile(r"mask[0-9]{3,}\.tif")
_MOST_LABELS = 65535


def ctc_files(folder: Path) -> list[Path]:
    """Those in a folder that are named as ours would be."""
    return [path for path in folder.iterdir() if path.name == _INDEX or _MASK.fullmatch(path.name)]


def own_ctc_files(folder: Path) -> list[Path]:
    return list(filter(is_signed, ctc_files(folder)))


class CtcWriter:
    def __init__(self, folder: Path, shape: tuple[int, int]) -> None:
        self._folder, self._shape, self._frames = folder, shape, 0
        self._rows: list[list[int]] = []  # label, first frame, last frame and parent
        self._labels: dict[int, int] = {}  # each id's latest

    def write(self, index: int, targets: Sequence[Target]) -> None:
        """The challenge numbers the frames that there are, so `index` is not used."""
        import tifffile

        labels = np.zeros(self._shape, np.uint16)
        for target in targets:
            if (outline := target.outline) and outline.area:
                labels[outline.window][outline.pixels] = self._label_of(target)
        tifffile.imwrite(self._file(self._frames, 3), labels, compression="lzw", software=SIGNATURE)
        self._frames += 1

    def _label_of(self, target: Target) -> int:
        label = self._labels.get(target.id)
        if label and self._rows[label - 1][2] == self._frames - 1:
            self._rows[label - 1][2] = self._frames
            return label
        if len(self._rows) == _MOST_LABELS:
            raise DataError(
                f"the challenge's masks hold {_MOST_LABELS} tracks: take a shorter part"
            )
        parent = label or self._labels.get(target.parent or 0, 0)
        self._labels[target.id] = label = len(self._rows) + 1
        self._rows.append([label, self._frames, self._frames, parent])
        return label

    def _file(self, frame: int, digits: int) -> Path:
        return self._folder / f"mask{frame:0{digits}d}.tif"

    def close(self) -> None:
        if (digits := len(str(self._frames - 1))) > 3:  # its tools go by the order of the names
            for frame in range(self._frames):
                self._file(frame, 3).rename(self._file(frame, digits))
        lines = (" ".join(map(str, row)) + "\n" for row in self._rows)
        (self._folder / _INDEX).write_text("".join(lines))
