"""Tracking in a clip. Once it has been asked for, the tracks follow every edit."""

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from segtrack import stages
from segtrack.drawing.targets import colour_of
from segtrack.errors import DataError, require_count
from segtrack.io.boxes import write_boxes
from segtrack.pipeline.frame import Frame
from segtrack.shapes import Box, Point
from segtrack.tracking.target import Target
from segtrack.view.changes import Changes
from segtrack.view.clip import Clip
from segtrack.view.commands import Flag, flags_for, spell_command
from segtrack.view.contours import contours_of
from segtrack.view.figures import Lines, track_lines
from segtrack.view.job import Export, Job
from segtrack.view.reading import Reading
from segtrack.view.tracks.edits import EDITS
from segtrack.view.tracks.exports import SHOWING_FRAMES, exports_of, starting_flags
from segtrack.view.tracks.previews import Previewer
from segtrack.view.tracks.record import Record
from segtrack.view.tracks.retracking import Retracker
from segtrack.view.tracks.saving import SavedMarks
from segtrack.view.tracks.work import Mark, Subject, TrackWork

_BOXES = "boxes.csv"


class TracksJob(Job[TrackWork, Record]):
    name, verb, edits, not_undone = "tracks", "track", EDITS, ("end",)
    pictures: Clip

    def __init__(self, reading: Reading, changes: Changes, clip: Clip, start: TrackWork) -> None:
        super().__init__(reading, changes, start)
        self.pictures, self.saved = clip, SavedMarks(reading.opened.stem)
        self._retracker, self._preview = Retracker(clip), Previewer(clip)
        self._keys = itertools.count(max((one.key for one in start.subjects), default=0) + 1)
        self._measured = functools.lru_cache(1)(self._measure)
        self.check(start)
        self.keep(start)

    def check(self, work: TrackWork) -> None:
        require_count("end", work.end or 0, least=0)
        stages.WriteTracks("-", **work.measuring).axes(self.pictures.first)

    def keep(self, work: TrackWork) -> None:
        self.saved.save(work.prompts())

    def compute(self, work: TrackWork) -> Record | None:
        def is_wanted(index: int) -> bool:
            now = self.work  # a new name, say, need not interrupt it
            is_same = now is work or now.plan.first_difference(work.plan) == float("inf")
            return is_same and (now.end is None or index < now.end) and not self.changes.is_closed

        if not self.exports(work):
            return None
        self._retracker.advance(work.plan, is_wanted, self.changes.announce)
        record = self._retracker.record
        if work.end is None and not self.pictures.damage and is_wanted(len(record)):
            _check_within(work, len(record))
        return record

    def describe(self, work: TrackWork, latest: Record | None) -> dict[str, Any]:
        record, count = self._retracker.record, max(len(self.pictures.times), 1)
        tracked = self._frames_in(record, work)
        targets = [
            {
                "key": one.key,
                "id": work.ids[one.key],
                "colour": "#{:02x}{:02x}{:02x}".format(*colour_of(work.ids[one.key])),
                "name": one.name,
                "category": one.category,
                "marks": [(mark.frame, _kind_of(mark)) for mark in one.marks],
                "lane": record.lane(one.key, tracked, count),
            }
            for one in work.subjects
        ]
        fields = {name: getattr(work, name) for name in work.__struct_fields__[1:]}
        carrying_on = flags_for(boxes=str(self.saved.path), outline=work.outline, **work.measuring)
        return {
            "work": fields,
            "targets": targets,
            "tracked": tracked,
            "save_error": self.saved.error,
            "reopening": spell_command("view", self.reading, carrying_on),
        }

    def flags(self, work: TrackWork) -> Iterator[Flag]:
        file = f"{self.reading.opened.stem}_{_BOXES}" if self.saved.error else str(self.saved.path)
        yield from starting_flags(work) or flags_for(boxes=file)
        end = work.end or (self.tracked_frames(work) if self.pictures.damage else None)
        yield from flags_for(outline=work.outline, end=end or None, **work.measuring)

    def exports(self, work: TrackWork) -> Sequence[Export]:
        return exports_of(work) if work.subjects and work.end != 0 else ()

    def write(self, name: str, folder: Path, advance: Callable[[], None]) -> int:
        if name != _BOXES:
            return super().write(name, folder, advance)
        version = self.version  # the marks need not wait for their tracks
        write_boxes(folder / f"{self.reading.opened.stem}_{name}", self.work.prompts())
        return version

    def frames(self, work: TrackWork, result: Record, export: Export) -> Iterator[Frame]:
        subjects, first = {str(one.key): one for one in work.subjects}, self.pictures.first
        images = (
            self.pictures.frames() if export.flag in SHOWING_FRAMES else itertools.repeat(first)
        )
        for index, frame in zip(range(self._frames_in(result, work)), images, strict=False):
            time, targets, viewpoint, bands = result[index]
            named = tuple(_as_named(target, subjects[target.name]) for target in targets)
            yield replace(
                frame,
                index=index,
                time=time,
                targets=named,
                is_tracked=True,
                viewpoint=viewpoint,
                measured_bands=bands,
            )

    @property
    def lookups(self) -> dict[str, Callable[..., Any]]:
        return {"times": self.pictures.times.copy, "shapes": self._shapes, "figures": self._figures}

    # What edits need to know.

    def check_mark(self, mark: Mark) -> None:
        mark.check(self.pictures.first.image.shape)
        require_count("a frame", mark.frame, least=0)

    def new_key(self) -> int:
        return next(self._keys)

    def tracked_frames(self, work: TrackWork) -> int:
        return self._frames_in(self._retracker.record, work)

    def box_at(self, frame: int, point: Point) -> Box:
        return self._preview.box_at(frame, point)

    def is_taken(self, work: TrackWork, frame: int, point: Point) -> bool:
        return any(_holds(target, point) for target in self._targets_in(work, frame)[0])

    @staticmethod
    def _frames_in(record: Record, work: TrackWork) -> int:
        count = record.frames_for(work.plan)
        return count if work.end is None else min(count, work.end)

    def _targets_in(self, work: TrackWork, index: int) -> tuple[Sequence[Target], bool]:
        """And whether the frame has been tracked."""
        record = self._retracker.record
        if 0 <= index < self._frames_in(record, work):
            return record[index].targets, True
        return self._preview.targets_in(work, index), False

    def _shapes(self, index: int) -> dict[str, Any]:
        targets, is_tracked = self._targets_in(work := self.work, index)
        shapes = [
            {"key": int(one.name), "box": one.box, "state": one.state, "score": one.score}
            | {"contours": contours_of(one.outline) if one.outline else []}
            for one in targets
        ]
        marks = {one.key: mark for one in work.subjects if (mark := one.mark_in(index))}
        return {"index": index, "is_tracked": is_tracked, "targets": shapes, "marks": marks}

    def _figures(self, index: int, key: int) -> Lines:
        version, work, result, _ = self.outcome()
        return self._measured(version, work, result).get((index, work.ids.get(key, 0)), [])

    def _measure(
        self, _: int, work: TrackWork, record: Record | None
    ) -> dict[tuple[int, int], Lines]:
        """By frame and id, from the same rows as the tracks file has."""
        rows: list[dict[str, Any]] = []
        if record:
            report = stages.WriteTracks("-", **work.measuring)
            with report.measuring(self.pictures.first, rows.append) as measure:
                for frame in self.frames(work, record, exports_of(work)[0]):
                    measure(frame)
        return {(row["frame"], row["id"]): track_lines(row) for row in rows}


def _as_named(target: Target, subject: Subject) -> Target:
    return replace(target, name=subject.name, category=subject.category or None)


def _kind_of(mark: Mark) -> str:
    clicks = len(mark.points) + len(mark.exclude)
    parts = ["box"] * bool(mark.box) + [f"{clicks} click{'s' * (clicks > 1)}"] * bool(clicks)
    return " and ".join(parts) or "end"


def _holds(target: Target, point: Point) -> bool:
    x, y = map(int, point)
    if target.outline:
        return bool(target.outline.within((x, y, 1, 1)).any())
    left, top, width, height = target.box or (0, 0, 0, 0)
    return left <= x + 0.5 < left + width and top <= y + 0.5 < top + height


def _check_within(work: TrackWork, count: int) -> None:
    for subject in work.subjects:
        if (last := subject.marks[-1].frame) >= count:
            raise DataError(
                f"{subject.name or f'target {work.ids[subject.key]}'} has a mark in frame {last}, "
                f"but the clip's last frame is {count - 1}: delete that mark"
            )
