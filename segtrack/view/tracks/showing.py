"""Targets as the page is told of them: in its list, and in one frame."""

from collections.abc import Iterator, Sequence
from typing import Any

from segtrack.drawing.targets import colour_of
from segtrack.shapes import Point
from segtrack.tracking.target import Target
from segtrack.view.contours import contours_of
from segtrack.view.tracks.work import Subject, TrackWork


def listed(work: TrackWork, subject: Subject) -> dict[str, Any]:
    number = work.ids[subject.key]
    return {
        "key": subject.key,
        "id": number,
        "colour": "#{:02x}{:02x}{:02x}".format(*colour_of(number)),
        "name": subject.name,
        "category": subject.category,
        "start": subject.start,
        "marks": list(_parts(subject)),
    }


def _parts(subject: Subject) -> Iterator[tuple[int, str, Point | None]]:
    """Each thing that can be erased: its frame, its kind, and its point if it is a click."""
    for mark in subject.marks:
        if mark.box or mark.is_end:
            yield mark.frame, "end" if mark.is_end else "box", None
        yield from ((mark.frame, "+", point) for point in mark.points)
        yield from ((mark.frame, "−", point) for point in mark.exclude)


def shapes_in(work: TrackWork, index: int, targets: Sequence[Target]) -> dict[str, Any]:
    shapes = [
        {"key": int(one.name), "box": one.box, "state": one.state, "score": one.score}
        | {"contours": contours_of(one.outline) if one.outline else []}
        for one in targets
    ]
    marks = {one.key: mark for one in work.subjects if (mark := one.mark_in(index))}
    return {"index": index, "targets": shapes, "marks": marks}


def holds(target: Target, point: Point) -> bool:
    """Whether a pixel lies on what is drawn of a target."""
    x, y = map(int, point)
    if target.outline:
        return bool(target.outline.within((x, y, 1, 1)).any())
    left, top, width, height = target.box or (0, 0, 0, 0)
    return left <= x + 0.5 < left + width and top <= y + 0.5 < top + height
