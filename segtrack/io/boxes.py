"""A table of named boxes, which start targets and correct them."""

from pathlib import Path
from typing import Any, NamedTuple

from segtrack.errors import DataError
from segtrack.io.tables import TableWriter, open_text, read_table
from segtrack.io.text import from_text_cell, tidy_name

_BOX = ("x", "y", "width", "height")


class Prompt(NamedTuple):
    """A box, a point or an outline, and its frame. None is the first one that is read."""

    frame: int | None
    name: str
    place: Any
    row: int | None = None  # in its file


def read_boxes(path: Path) -> list[Prompt]:
    """Read the columns name, frame, x, y, width and height. Only the box is required."""
    sheet = read_table(path)
    boxes = sheet.numbers(_BOX)
    frames = sheet.numbers(["frame"])[:, 0].tolist() if sheet.has("frame") else [None] * len(boxes)
    cells = sheet.text("name") if sheet.has("name") else [""] * len(boxes)
    names = [tidy_name(from_text_cell(cell)) for cell in cells]
    prompts: dict[object, Prompt] = {}
    for row, name, frame, box in zip(sheet.row_numbers, names, frames, boxes.tolist(), strict=True):
        if frame is not None and (frame < 0 or frame % 1):
            raise DataError(f"{path}: row {row}, column frame: {frame:g} is not a frame number")
        if min(box[2:]) <= 0:
            raise DataError(f"{path}: row {row}: a box needs a width and height above 0")
        if (name, frame) in prompts:
            raise DataError(f"{path}: row {row}: {name!r} has two boxes in one frame: remove one")
        prompts[(name, frame) if name else row] = Prompt(
            None if frame is None else int(frame), name, tuple(box), row
        )
    return list(prompts.values())


def write_boxes(path: Path, prompts: list[Prompt]) -> None:
    with open_text(path) as file:
        rows = ([prompt.name, prompt.frame, *prompt.place] for prompt in prompts)
        TableWriter(file, path.suffix).write(["name", "frame", *_BOX], rows)
