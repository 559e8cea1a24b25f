"""A file of boxes as prompts, which start targets, correct them and end them."""

from pathlib import Path
from typing import Any, NamedTuple

from segtrack.errors import DataError
from segtrack.io.annotations import Annotation, read_annotations
from segtrack.io.tables import TableWriter, open_text


class Prompt(NamedTuple):
    """A box, a point or an outline, and its frame. None is the first one that is read.

    Attributes:
        place: None ends the target.
        id: What ties one target's prompts together, if its name does not.
        mother: Her `id`.
        is_one_of_many: Whether its file has a box for every frame, so that none needs to be used.
        only_starts: Whether it is passed over once its target has started.
    """

    frame: int | None
    name: str
    place: Any
    row: int | None = None  # in its file
    id: str = ""
    category: str | None = None
    mother: str = ""
    is_one_of_many: bool = False
    only_starts: bool = False

    @property
    def key(self) -> str:
        return self.id or self.name


def read_boxes(path: Path) -> list[Prompt]:
    kind, boxes = read_annotations(path)
    if not boxes:
        raise DataError(f"{path}: there is no box in it: check the file")
    if kind == "tracks" and not any(one.id for one in boxes):
        raise DataError(f"{path}: its boxes have no ids, so they are detections: use --detections")
    prompts: dict[object, Prompt] = {}
    for one in boxes:
        if min(one.box[2:]) <= 0:
            raise DataError(f"{path}: row {one.row}: a box needs a width and height above 0")
        if (one.id, one.frame) in prompts:
            raise DataError(
                f"{path}: row {one.row}: {one.id!r} has two boxes in one frame: remove one"
            )
        place = None if one.is_outside else one.box
        facts = one.frame, one.name, place, one.row, one.id, one.category, one.mother
        # A benchmark's truth would only be copied, if every row corrected its target.
        prompts[(one.id, one.frame) if one.id else one.row] = Prompt(
            *facts, kind != "marks", kind == "truth"
        )
    return [*prompts.values(), *(_ends(boxes) if kind == "tracks" else ())]


def _ends(boxes: list[Annotation]) -> list[Prompt]:
    """A track that stops before the others do has ended. Those that last are followed on."""
    lasts = {one.id: one.frame or 0 for one in sorted(boxes, key=lambda one: one.frame or 0)}
    end = max(lasts.values())
    return [
        Prompt(last + 1, "", None, id=id, is_one_of_many=True)
        for id, last in lasts.items()
        if last < end and id
    ]


def write_boxes(path: Path, prompts: list[Prompt]) -> None:
    with open_text(path) as file:
        rows = ([prompt.name, prompt.frame, *prompt.place] for prompt in prompts)
        TableWriter(file, path.suffix).write(["name", "frame", "x", "y", "width", "height"], rows)
