"""Tracks files. Each format gets its own indexing rule; rows come in counted from 0."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TextIO

from segtrack.errors import UsageError
from segtrack.io.outputs import STANDARD
from segtrack.io.tables import TableWriter
from segtrack.tracking.measurements import Row

ONE_TARGET_ONLY = "OTB holds one target: use .csv, or .txt for MOTChallenge"
_BOX = ("x", "y", "width", "height")
_FORMATS = {
    ".coco.json": "coco",
    ".cvat.xml": "cvat",
    ".otb.txt": "otb",
    ".txt": "mot",
    ".csv": "table",
    ".tsv": "table",
    ".json": "json",
}


def track_format(path: Path | str) -> str:
    if str(path) == STANDARD:
        return "table"
    for ending, name in _FORMATS.items():
        if str(path).lower().endswith(ending):
            return name
    raise UsageError(
        f"{path}: the suffix picks the format of tracks: use .csv, .tsv, .json, "
        ".txt for MOTChallenge, .otb.txt, .coco.json or .cvat.xml"
    )


class TrackWriter:
    """Streams rows to an open file."""

    def __init__(self, file: TextIO, name: Path, columns: Sequence[str]) -> None:
        self._file, self._name, self._columns = file, name, columns
        self._table = TableWriter(file, name.suffix)
        self.rows = 0
        self._format = track_format(name)
        if self._format == "table":
            self._table.write(columns, [])
        elif self._format == "json":
            file.write("[")

    def write(self, row: Row) -> None:
        if self._format == "table":
            self._table.write(self._columns, [[row.get(column) for column in self._columns]])
        elif self._format == "json":
            entry = json.dumps(
                {column: row.get(column) for column in self._columns}, ensure_ascii=False
            )
            self._file.write(f"{',' * bool(self.rows)}\n{entry}")
        elif self._format == "otb":
            if row["id"] != 1:  # how many a detector finds is not known before the run
                self.rows = 0  # so that half a file is not kept
                raise UsageError(f"{self._name}: {ONE_TARGET_ONLY}")
            self._file.write(f"{_one_based(row)}\n")
        elif row["x"] is not None:
            self._file.write(
                f"{row['frame'] + 1},{row['id']},{_one_based(row)},{row['score']},-1,-1,-1\n"
            )
        self.rows += 1

    def close(self) -> None:
        if self._format == "json":
            self._file.write("\n]\n")


def _one_based(row: Row) -> str:
    if row["x"] is None:
        return "NaN,NaN,NaN,NaN"
    return ",".join(f"{row[name] + (name in 'xy'):.10g}" for name in _BOX)
