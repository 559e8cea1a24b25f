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
        subject = next((one for one in work.subjects if one.key == self.key), None)
        if subject is None:
            raise DataError("that target has been removed")
        changed = self.changed(job, work, subject)
        if changed.marks and not any(mark.shows_object for mark in changed.marks):
            raise DataError(
                "that is all that starts this target, and its other marks would be lost: "
                "press Correct and drag its true box instead, or remove the whole target"
            )
        return work.with_subject(changed)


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


class Remove(_SubjectEdit):
    """Delete its marks after a frame; by default all of them, and so the target."""

    after: int = -1

    def changed(self, job: Footing, work: TrackWork, subject: Subject) -> Subject:
        return subject.marked([mark for mark in subject.marks if mark.frame <= self.after])


class Erase(_SubjectEdit):
    """Delete one click; or with no point, that frame's box or end."""

    frame: int
    point: Point | None = None

    def changed(self, job: Footing, work: TrackWork, subject: Subject) -> Subject:
        def erased(mark: Mark) -> Mark:
            if self.point:
                return mark.without(self.point)
            return msgspec.structs.replace(mark, box=None, is_end=False)

        return subject.marked(
            [erased(one) if one.frame == self.frame else one for one in subject.marks]
        )


class _Marking(_SubjectEdit):
    """It replaces the target's mark in one frame."""

    frame: int

    def mark(self, job: Footing, work: TrackWork, subject: Subject) -> Mark:
        raise NotImplementedError

    def changed(self, job: Footing, work: TrackWork, subject: Subject) -> Subject:
        job.check_mark(mark := self.mark(job, work, subject))
        if not mark.shows_object and self.frame <= subject.start:
            raise DataError(f"this target starts in frame {subject.start}: go past that")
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


EDITS = Add, Stop, Rename, Classify, Remove, Erase, Redraw, Pick, End
