"""A file of boxes as prompts, which start targets, correct them and end them."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from segtrack.errors import DataError
from segtrack.io.annotations import Annotation, read_annotations
from segtrack.io.tables import TableWriter, open_text
from segtrack.shapes import Clicks

_COLUMNS = "name", "frame", "x", "y", "width", "height"
_OPTIONAL = "mark", "id", "class", "parent"


class Prompt(NamedTuple):
    """A box, `Clicks` or an outline, and its frame. None is the first one that is read.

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
    started = {one.id for one in boxes if one.id and _can_start(one)}
    for one in boxes:
        # A target's clicks in one frame are one prompt.
        slot = (one.id, one.frame, bool(one.click)) if one.id else one.row
        if kind == "marks" and not _can_start(one) and one.id not in started:
            raise DataError(
                f"{path}: row {one.row}: it needs the name of a target with a box or an on click"
            )
        if one.click:
            place: Any = _with_click(prompts[slot].place if slot in prompts else Clicks(), one)
        elif slot in prompts:
            raise DataError(
                f"{path}: row {one.row}: {one.id!r} has two boxes in one frame: remove one"
            )
        elif min(one.box[2:]) <= 0 and not one.is_outside:
            raise DataError(f"{path}: row {one.row}: a box needs a width and height above 0")
        else:
            place = None if one.is_outside else one.box
        facts = one.frame, one.name, place, one.row, one.id, one.category, one.mother
        # A benchmark's truth would only be copied, if every row corrected its target.
        prompts[slot] = Prompt(*facts, kind != "marks", kind == "truth")
    # Clicks correct the mask that a box in their frame gives, whichever row comes first.
    for one in boxes:
        if one.click and (one.id, one.frame, False) in prompts:
            prompts[one.id, one.frame, True] = prompts.pop((one.id, one.frame, True))
    return [*prompts.values(), *(_ends(boxes) if kind == "tracks" else ())]


def _can_start(one: Annotation) -> bool:
    return one.click != "off" and not one.is_outside


def _with_click(clicks: Clicks, one: Annotation) -> Clicks:
    if one.click == "on":
        return Clicks((*clicks.points, one.box[:2]), clicks.exclude)
    return Clicks(clicks.points, (*clicks.exclude, one.box[:2]))


def _ends(boxes: list[Annotation]) -> list[Prompt]:
    """A track that stops before the others do has ended. Those that last are followed on."""
    lasts = {one.id: one.frame or 0 for one in sorted(boxes, key=lambda one: one.frame or 0)}
    end = max(lasts.values())
    return [
        Prompt(last + 1, "", None, id=id, is_one_of_many=True)
        for id, last in lasts.items()
        if last < end and id
    ]


def write_boxes(path: Path, prompts: Sequence[Prompt]) -> None:
    """The table that `read_boxes` reads as these prompts. Optional columns come only if used."""
    rows = [row for prompt in prompts for row in _rows_of(prompt)]
    used = [name for name in _OPTIONAL if any(row.get(name) for row in rows)]
    with open_text(path) as file:
        cells = ([row.get(name) for name in (*_COLUMNS, *used)] for row in rows)
        TableWriter(file, path.suffix).write([*_COLUMNS, *used], cells)


def _rows_of(prompt: Prompt) -> Iterator[dict[str, Any]]:
    row = {"name": prompt.name, "frame": prompt.frame, "id": "" if prompt.name else prompt.id}
    row |= {"class": prompt.category, "parent": prompt.mother}
    if prompt.place is None:
        yield row | {"mark": "end"}
    elif isinstance(prompt.place, Clicks):
        for mark, points in (("on", prompt.place.points), ("off", prompt.place.exclude)):
            yield from (row | {"x": x, "y": y, "mark": mark} for x, y in points)
    else:
        yield row | dict(zip(_COLUMNS[2:], prompt.place, strict=True))
