"""The targets that a user has marked in a clip, and how they become prompts and come back."""

import functools
import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Self

import msgspec

from segtrack.io.annotations import UNNAMED_PREFIX
from segtrack.io.boxes import Prompt
from segtrack.shapes import Clicks, Point
from segtrack.view.marks import Drawing


class Mark(Drawing, frozen=True, kw_only=True):
    """It starts its target, corrects it or ends it."""

    frame: int
    is_end: bool = False

    def places(self) -> Iterator[Any]:
        """Those of its prompts."""
        if self.box or self.is_end:
            yield self.box
        if self.points or self.exclude:
            yield Clicks(self.points, self.exclude)


class Subject(msgspec.Struct, frozen=True):
    """A target. Its `key` stays the same while its id, which counts starts, may change."""

    key: int
    marks: tuple[Mark, ...] = ()  # by frame; one at least shows the object
    name: str = ""
    category: str = ""
    mother: int | None = None  # her key

    @property
    def start(self) -> int:
        """The frame in which it starts. Any mark before that does nothing."""
        return next(mark.frame for mark in self.marks if mark.shows_object)

    def mark_in(self, frame: int) -> Mark | None:
        return next((mark for mark in self.marks if mark.frame == frame), None)

    def marked(self, marks: Sequence[Mark]) -> Self:
        """With these in place of its own. Those that say nothing are left out."""
        kept = (mark for mark in marks if list(mark.places()))
        return msgspec.structs.replace(self, marks=tuple(sorted(kept, key=lambda mark: mark.frame)))


class Plan(NamedTuple):
    """All that the tracker's results depend on. Each prompt is named by its subject's key."""

    is_outlined: bool
    due: dict[int, list[Prompt]]

    def first_difference(self, other: "Plan") -> float:
        """The first frame whose results may differ."""
        if self.is_outlined != other.is_outlined:
            return 0
        frames = self.due.keys() | other.due.keys() if self is not other else ()
        return min(
            (at for at in frames if self.due.get(at) != other.due.get(at)), default=float("inf")
        )


class TrackWork(msgspec.Struct, frozen=True, forbid_unknown_fields=True, dict=True):
    """
    Attributes:
        line: The ends of the scale, in the first frame. It counts once it has a `length`.
        end: The frame at which tracking stops: 0 until it is asked for, and None for the clip's.
    """

    subjects: tuple[Subject, ...] = ()
    outline: bool = False
    line: tuple[float, float, float, float] | None = None
    length: float | None = None
    unit: str | None = "m"
    origin: Point | None = None
    smooth: bool = False
    end: int | None = 0

    @property
    def settings(self) -> dict[str, Any]:
        """All but the subjects."""
        return {name: getattr(self, name) for name in self.__struct_fields__ if name != "subjects"}

    @property
    def measuring(self) -> dict[str, Any]:
        """As options of the stages that measure tracks."""
        ruler = (*self.line, self.length) if self.line and self.length is not None else None
        unit = self.unit if ruler else None
        return {"ruler": ruler, "unit": unit, "origin": self.origin, "smooth": self.smooth}

    @functools.cached_property
    def ids(self) -> dict[int, int]:
        """By key, in the order in which the track stage gives them."""
        ordered = sorted(self.subjects, key=lambda subject: subject.start)
        return {subject.key: number for number, subject in enumerate(ordered, 1)}

    @functools.cached_property
    def plan(self) -> Plan:
        due = defaultdict[int, list[Prompt]](list)
        for subject in self.subjects:
            key, mother = str(subject.key), str(subject.mother or "")
            for mark in subject.marks:
                due[mark.frame] += [
                    Prompt(mark.frame, key, place, mother=mother) for place in mark.places()
                ]
        return Plan(self.outline, dict(due))

    def prompts(self) -> list[Prompt]:
        """For a boxes file, in which a target with no name needs an id that is no other's name."""
        names = {subject.name for subject in self.subjects}
        ids_in_turn = (f"{UNNAMED_PREFIX}{number}" for number in itertools.count(1))
        free = (text for text in ids_in_turn if text not in names)
        ids: dict[int | None, str] = {one.key: one.name or next(free) for one in self.subjects}
        return [
            Prompt(
                mark.frame,
                one.name,
                place,
                None,
                ids[one.key],
                one.category or None,
                ids.get(one.mother, ""),
            )
            for one in self.subjects
            for mark in one.marks
            for place in mark.places()
        ]

    def with_subject(self, changed: Subject) -> Self:
        """One that has no mark left is removed."""
        by_key = {subject.key: subject for subject in self.subjects} | {changed.key: changed}
        subjects = tuple(subject for subject in by_key.values() if subject.marks)
        return msgspec.structs.replace(self, subjects=subjects)


def subjects_of(prompts: Sequence[Prompt]) -> tuple[Subject, ...]:
    """From a boxes file. Targets that share a name are numbered, and keep it as their class."""
    groups: dict[object, list[Prompt]] = {}
    for prompt in sorted(prompts, key=lambda prompt: prompt.frame or 0):
        groups.setdefault(prompt.key or prompt.row, []).append(prompt)
    keys = {label: key for key, label in enumerate(groups, 1)}
    uses = Counter(group[0].name for group in groups.values())
    subjects = []
    for label, group in groups.items():
        first, key = group[0], keys[label]
        name, category = first.name, first.category or ""
        if name and uses[name] > 1:
            name, category = f"{name} {key}", category or name
        marks = _marks_of([first] if first.only_starts else group)
        subjects.append(Subject(key, (), name, category, keys.get(first.mother)).marked(marks))
    return tuple(one for one in subjects if any(mark.shows_object for mark in one.marks))


def _marks_of(prompts: Sequence[Prompt]) -> list[Mark]:
    fields = defaultdict[int, dict[str, Any]](dict)
    for prompt in prompts:
        own, place = fields[prompt.frame or 0], prompt.place
        if isinstance(place, Clicks):
            own |= {"points": tuple(place.points), "exclude": tuple(place.exclude)}
        else:
            own |= {"box": place, "is_end": place is None}
    return [Mark(frame=frame, **own) for frame, own in fields.items()]
