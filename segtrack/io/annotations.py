"""Reading boxes through time, as people, benchmarks and labelling tools give them."""

import json
import math
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, NamedTuple
from xml.etree import ElementTree

import numpy as np

from segtrack.errors import DataError
from segtrack.io.drafts import SIGNATURE
from segtrack.io.files import decoding
from segtrack.io.tables import Sheet, read_bare_table, read_table
from segtrack.io.text import from_text_cell, read_text, tidy_name
from segtrack.shapes import Box

UNNAMED_PREFIX = "#"  # of an id that stands for a target's name
_BOX = ("x", "y", "width", "height")
_NOT_NEEDED = {"": (), "on": _BOX[2:], "off": _BOX[2:], "end": _BOX}  # by what a row marks
_POLYGON_CELLS, _LEAST_MOT_CELLS, _MOT_CELLS_WITH_CLASS = 8, 6, 9
_OTHER_NAMES = {
    "score": ("confidence", "conf"),
    "class": ("class_name", "label", "category", "class_id", "cls"),
}
_FROM_ONE = (".otb.txt", "groundtruth_rect")  # in the name of a file whose pixels count from 1


class Annotation(NamedTuple):
    """One box. Frames and pixels count from 0."""

    frame: int | None
    box: Box
    row: int  # in its file, for messages
    id: str = ""  # what ties the boxes of one track together
    name: str = ""
    category: str | None = None
    score: float | None = None
    mother: str = ""  # her id
    is_outside: bool = False  # whether it says that its target has gone
    click: str = ""  # "on" or "off" its target, if it is only the point at the box's corner


class Annotations(NamedTuple):
    """
    Attributes:
        kind: "marks" are single boxes that someone chose; "tracks" have one for each frame that a
            target is in; and "truth" is a benchmark's answer for one target.
    """

    kind: Literal["marks", "tracks", "truth"]
    boxes: list[Annotation]


def read_annotations(path: Path, *, with_scores: bool = False) -> Annotations:
    """The suffix tells JSON and XML from a table. Only a .txt may do without a header."""
    suffix = path.suffix.lower()
    if suffix == ".json":
        with decoding(path, "a tracks file or COCO labels"):
            document = json.loads(read_text(path))
            rows = _from_rows(document) if isinstance(document, list) else _from_coco(document)
            return Annotations("tracks", list(rows))
    if suffix == ".xml":
        with decoding(path, "CVAT's XML for video"):
            return Annotations("tracks", list(_from_cvat(ElementTree.fromstring(read_text(path)))))
    bare = read_bare_table(path) if suffix == ".txt" else None
    if bare is None:
        return _from_table(read_table(path), with_scores)
    if (
        len(bare.names) >= _LEAST_MOT_CELLS
        and len(bare.names) != _POLYGON_CELLS
        and not _has_masks(bare)
    ):
        return Annotations("tracks", _from_mot(bare))
    return Annotations("truth", _from_truth(bare))


def _frame_numbers(sheet: Sheet, column: str, first: int) -> list[int]:
    numbers = sheet.numbers([column])[:, 0]
    for bad in np.flatnonzero((numbers < first) | (numbers % 1 > 0))[:1]:
        raise DataError(
            f"{sheet.address(bad, column)}: {numbers[bad]:g} is not a frame number: "
            f"here they count from {first}"
        )
    return (numbers.astype(int) - first).tolist()


def _from_table(sheet: Sheet, with_scores: bool) -> Annotations:
    def found(name: str) -> str | None:
        return next(filter(sheet.has, (name, *_OTHER_NAMES.get(name, ()))), None)

    def texts(name: str) -> list[str]:
        cells = sheet.text(column) if (column := found(name)) else [""] * len(sheet.rows)
        return [tidy_name(from_text_cell(cell)) for cell in cells]

    is_tracks = sheet.has("state") and sheet.has("id") and sheet.has("frame")
    if is_tracks:
        sheet = sheet.where([not _is_guess(state) for state in texts("state")])
    sheet, marks = _with_marks_filled(sheet)
    nothing = [None] * len(sheet.rows)
    frames = _frame_numbers(sheet, "frame", 0) if sheet.has("frame") else nothing
    is_scored = with_scores and any(texts("score"))
    scores = sheet.numbers([found("score") or ""])[:, 0].tolist() if is_scored else nothing
    boxes, classes = (
        map(tuple, sheet.numbers(_BOX).tolist()),
        [one or None for one in texts("class")],
    )
    ids = list(map(_as_id, texts("id")))
    if sheet.has("name") and not is_tracks:  # where an id may be no more than a row's number
        own = (id if id.startswith(UNNAMED_PREFIX) else "" for id in ids)
        ids = [name or id for name, id in zip(texts("name"), own, strict=True)]
    rows = map(
        Annotation,
        frames,
        boxes,
        sheet.row_numbers,
        ids,
        texts("name"),
        classes,
        scores,
        map(_as_id, texts("parent")),
        [mark == "end" for mark in marks],
        ["" if mark == "end" else mark for mark in marks],
    )
    return Annotations("tracks" if is_tracks else "marks", list(rows))


def _with_marks_filled(sheet: Sheet) -> tuple[Sheet, list[str]]:
    """A row with no size may say what it marks instead. The numbers that it lacks become 0."""
    if not sheet.has("mark"):
        return sheet, [""] * len(sheet.rows)
    rows, marks = [list(row) for row in sheet.rows], []
    for number, (row, mark) in enumerate(zip(rows, sheet.text("mark"), strict=True)):
        is_sized = any(row[sheet.find(name)].strip() for name in _BOX[2:])
        marks.append("" if is_sized else tidy_name(mark).lower())
        if marks[-1] not in _NOT_NEEDED:
            raise DataError(
                f"{sheet.address(number, 'mark')}: {mark!r} needs a width and a height: "
                "only on, off and end do without"
            )
        for name in _NOT_NEEDED[marks[-1]]:
            row[sheet.find(name)] = "0"
    return replace(sheet, rows=rows), marks


def _is_guess(state: str) -> bool:
    return state.strip().lower() in ("occluded", "lost")


def _as_id(value: object) -> str:
    """Programs that hold a column as floats write 1.0. Detections have -1."""
    text = str(value).removesuffix(".0")
    return "" if text == "-1" else text


def _from_mot(sheet: Sheet) -> list[Annotation]:
    """Frame, id, x, y, width, height and score; and in the truth of MOT16 and later, the class."""
    frames, names, nothing = _frame_numbers(sheet, "1", 1), sheet.names, [None] * len(sheet.rows)
    boxes = map(tuple, (sheet.numbers(names[2:6]) - (1, 1, 0, 0)).tolist())
    ids = list(map(_as_id, sheet.numbers(["2"])[:, 0]))
    scores = sheet.numbers(["7"])[:, 0].tolist() if len(names) > _LEAST_MOT_CELLS else nothing
    has_class = len(names) == _MOT_CELLS_WITH_CLASS
    classes = [None if one == "-1" else one for one in sheet.text("8")] if has_class else nothing
    return list(
        map(Annotation, frames, boxes, sheet.row_numbers, ids, [""] * len(ids), classes, scores)
    )


def _has_masks(sheet: Sheet) -> bool:
    return any(row[0].startswith("m") for row in sheet.rows)


def _from_truth(sheet: Sheet) -> list[Annotation]:
    """A row for each frame: OTB's box; or VOT's box, polygon or mask, which starts with its box."""
    if len(sheet.names) < len(_BOX):
        raise DataError(f"{sheet.path}: a row needs the numbers x, y, width and height")
    is_boxed = [row[3].lower() not in ("", "nan") for row in sheet.rows]
    is_polygon = len(sheet.names) == _POLYGON_CELLS and not _has_masks(sheet)
    sheet = sheet.where(is_boxed)
    for row in sheet.rows:
        row[0] = row[0].removeprefix("m")
    if is_polygon:
        corners = sheet.numbers(sheet.names).reshape(-1, 4, 2)
        boxes = np.hstack([corners.min(1), np.ptp(corners, axis=1)])
    else:
        boxes = sheet.numbers(sheet.names[:4])
        boxes[:, :2] -= any(part in sheet.path.name.lower() for part in _FROM_ONE)
    rows = zip(np.flatnonzero(is_boxed).tolist(), boxes.tolist(), sheet.row_numbers, strict=True)
    return [Annotation(frame, tuple(box), row, "1") for frame, box, row in rows if min(box[2:]) > 0]


def _from_rows(rows: list[dict[str, Any]]) -> Iterator[Annotation]:
    for number, row in enumerate(rows, 1):
        if "image_id" in row:
            raise ValueError("a list of COCO results does not say which frame each picture is")
        if not _is_guess(str(row["state"])):
            box, category = _finite(row[name] for name in _BOX), row.get("class")
            names = _as_id(row["id"]), str(row["name"]), None if category is None else str(category)
            mother = _as_id(row.get("parent") or "")
            yield Annotation(int(row["frame"]), box, number, *names, float(row["score"]), mother)


def _from_coco(document: dict[str, Any]) -> Iterator[Annotation]:
    images, is_ours = document["images"], document.get("info") == {"description": SIGNATURE}
    frames = _frames_of([image["file_name"] for image in images], is_ours)
    frame_of = {image["id"]: frame for image, frame in zip(images, frames, strict=True)}
    classes = {one["id"]: str(one["name"]) for one in document["categories"]}
    for number, one in enumerate(document["annotations"], 1):
        own = one.get("attributes", {}) | one
        names = str(own.get("track_id", "")), str(own.get("name", "")), classes[one["category_id"]]
        yield Annotation(
            frame_of[one["image_id"]], _finite(one["bbox"]), number, *names, own.get("score")
        )


def _frames_of(names: list[str], counts_from_zero: bool) -> list[int]:
    """The last number in each name that differs between them. Many tools count from 1."""
    numbers = [re.findall("[0-9]+", Path(name).stem)[::-1] for name in names]
    for column in zip(*numbers, strict=False):
        if len(frames := list(map(int, column))) == len(set(frames)):
            first = int(min(frames) == 1 and not counts_from_zero)
            return [frame - first for frame in frames]
    if len(names) > 1:
        raise ValueError(f"the names of its pictures, such as {names[0]!r}, hold no frame number")
    return [0] * len(names)


def _from_cvat(root: ElementTree.Element) -> Iterator[Annotation]:
    """In a track that a program made, an occluded box is a guess. A person's is a label."""
    boxes = ((track, box) for track in root.findall("track") for box in track.findall("box"))
    for number, (track, box) in enumerate(boxes, 1):
        is_outside = box.get("outside") == "1"
        if is_outside or (box.get("occluded"), track.get("source")) != ("1", "auto"):
            left, top, right, bottom = _finite(
                box.attrib[key] for key in ("xtl", "ytl", "xbr", "ybr")
            )
            name = tidy_name(box.findtext("attribute[@name='name']") or "")
            place = int(box.attrib["frame"]), (left, top, right - left, bottom - top), number
            yield Annotation(
                *place, track.attrib["id"], name, track.get("label"), is_outside=is_outside
            )


def _finite(values: Any) -> Box:
    x, y, width, height = box = [float(value) for value in values]
    if not all(map(math.isfinite, box)):
        raise ValueError(f"the box {box} is not four numbers")
    return x, y, width, height
