"""What a page can do to the targets of a clip."""

from typing import Protocol

import msgspec

from segtrack import defaults
from segtrack.errors import DataError
from segtrack.io.text import tidy_name
from segtrack.shapes import Box, Point
from segtrack.view.job import Edit
from segtrack.view.tracks.work import Mark, Subject, TrackWork


class Footing(Protocol):
    """What an edit needs to know of the clip, and of the tracks so far."""

    def check_mark(self, mark: Mark) -> None: ...
    def new_key(self) -> int: ...
    def is_taken(self, work: TrackWork, frame: int, point: Point) -> bool: ...
    def box_at(self, frame: int, point: Point) -> Box: ...
    def tracked_frames(self, work: TrackWork) -> int: ...


class Add(Edit):
    """A new target, from a box or a click. A click on one that is there already adds none."""

    frame: int
    box: Box | None = None
    point: Point | None = None

    def apply(self, job: Footing, work: TrackWork) -> TrackWork:
        mark = Mark(frame=self.frame, box=self.box, points=(self.point,) if self.point else ())
        job.check_mark(mark)
        if self.point and job.is_taken(work, self.frame, self.point):
            return work
        if len(work.subjects) >= defaults.MAX_TARGETS:
            raise DataError(f"there can be at most {defaults.MAX_TARGETS} targets")
        return work.with_subject(Subject(job.new_key()).marked([mark]))


class Stop(Edit):
    def apply(self, job: Footing, work: TrackWork) -> TrackWork:
        return msgspec.structs.replace(work, end=job.tracked_frames(work))


class _SubjectEdit(Edit):
    key: int

    def changed(self, job: Footing, work: TrackWork, subject: Subject) -> Subject:
        raise NotImplementedError

    def apply(self, job: Footing, work: TrackWork) -> TrackWork:
        for subject in work.subjects:
            if subject.key == self.key:
                return work.with_subject(self.changed(job, work, subject))
        raise DataError("that target has been removed")


class Rename(_SubjectEdit):
    name: str

    def changed(self, job: Footing, work: TrackWork, subject: Subject) -> Subject:
        name = tidy_name(self.name)
        if name and any(other.name == name for other in work.subjects if other is not subject):
            raise DataError(f"another target is called “{name}”: give each a name of its own")
        return msgspec.structs.replace(subject, name=name)


class Classify(_SubjectEdit):
    category: str

    def changed(self, job: Footing, work: TrackWork, subject: Subject) -> Subject:
        return msgspec.structs.replace(subject, category=tidy_name(self.category))


class Unmark(_SubjectEdit):
    """Delete its marks from one frame to another. With the last of them, the target goes."""

    first: int = 0
    last: float = float("inf")

    def changed(self, job: Footing, work: TrackWork, subject: Subject) -> Subject:
        return subject.marked(
            [one for one in subject.marks if not self.first <= one.frame <= self.last]
        )


class _Marking(_SubjectEdit):
    """It replaces the target's mark in one frame."""

    frame: int

    def mark(self, job: Footing, work: TrackWork, subject: Subject) -> Mark:
        raise NotImplementedError

    def changed(self, job: Footing, work: TrackWork, subject: Subject) -> Subject:
        job.check_mark(mark := self.mark(job, work, subject))
        if not mark.shows_object and not any(one.frame < self.frame for one in subject.marks):
            raise DataError(f"this target starts in frame {subject.marks[0].frame}: go past that")
        return subject.marked([*(one for one in subject.marks if one.frame != self.frame), mark])


class Redraw(_Marking):
    box: Box

    def mark(self, job: Footing, work: TrackWork, subject: Subject) -> Mark:
        return Mark(frame=self.frame, box=self.box)


class Pick(_Marking):
    """With masks, a click adds a part or removes one. Without, it says where the target is."""

    point: Point
    is_on: bool = True

    def mark(self, job: Footing, work: TrackWork, subject: Subject) -> Mark:
        if not work.outline:
            return Mark(frame=self.frame, box=job.box_at(self.frame, self.point))
        old = subject.mark_in(self.frame)
        return (old if old and not old.is_end else Mark(frame=self.frame)).clicked(
            self.point, self.is_on
        )


class End(_Marking):
    def mark(self, job: Footing, work: TrackWork, subject: Subject) -> Mark:
        return Mark(frame=self.frame, is_end=True)


EDITS = Add, Stop, Rename, Classify, Unmark, Redraw, Pick, End
