"""Tracking in a clip. Once it has been asked for, the tracks follow every edit."""

import functools
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from segtrack import stages
from segtrack.errors import DataError, require_count
from segtrack.pipeline.frame import Frame
from segtrack.shapes import Box, Point
from segtrack.tracking.target import Target
from segtrack.view.changes import Changes
from segtrack.view.clip import Clip
from segtrack.view.commands import Flag, flags_for, spell_command
from segtrack.view.figures import Lines, track_lines
from segtrack.view.job import Export, Job
from segtrack.view.reading import Reading
from segtrack.view.tracks.edits import EDITS
from segtrack.view.tracks.exports import SHOWING_FRAMES, exports_of, starting_flags
from segtrack.view.tracks.previews import Previewer
from segtrack.view.tracks.record import Record
from segtrack.view.tracks.retracking import Retracker
from segtrack.view.tracks.saving import SavedWork, write_work
from segtrack.view.tracks.showing import holds, listed, shapes_in
from segtrack.view.tracks.work import Mark, Subject, TrackWork

_BOXES = "boxes.csv"


class TracksJob(Job[TrackWork, Record]):
    name, verb, edits, not_undone = "tracks", "track", EDITS, ("end",)
    pictures: Clip

    def __init__(self, reading: Reading, changes: Changes, clip: Clip, start: TrackWork) -> None:
        super().__init__(reading, changes, start)
        self.pictures, self.saved = clip, SavedWork(reading.opened.stem)
        self._retracker, self._preview = Retracker(clip), Previewer(clip)
        self._keys = itertools.count(max((one.key for one in start.subjects), default=0) + 1)
        self._measured = functools.lru_cache(1)(self._measure)
        self.check(start)
        self.saved.save(start)

    def check(self, work: TrackWork) -> None:
        require_count("end", work.end or 0, least=0)
        stages.WriteTracks("-", **work.measuring).axes(self.pictures.first)

    def adopt(self, work: TrackWork) -> TrackWork:
        """An edit past the frame at which tracking was stopped would otherwise do nothing."""
        if work.end and work.end <= work.plan.first_difference(self.work.plan) < math.inf:
            work = msgspec.structs.replace(work, end=None)
        self.saved.save(work)
        return work

    def compute(self, work: TrackWork) -> Record | None:
        def is_wanted(index: int) -> bool:
            now = self.work  # a new name, say, need not interrupt it
            is_same = now is work or now.plan.first_difference(work.plan) == math.inf
            return is_same and (now.end is None or index < now.end) and not self.changes.is_closed

        if not self.exports(work):
            return None
        self._retracker.advance(work.plan, is_wanted, self.changes.announce)
        record = self._retracker.record
        if work.end is None and not self.pictures.damage and is_wanted(len(record)):
            _check_within(work, len(record))
        return record

    def describe(self, work: TrackWork, latest: Record | None) -> dict[str, Any]:
        record, count = self._retracker.record, self.pictures.count
        tracked = self._frames_in(record, work)
        targets = [
            listed(work, one) | {"lane": record.lane(one.key, tracked, count)}
            for one in work.subjects
        ]
        return {
            "work": work.settings,
            "targets": targets,
            "tracked": tracked,
            "save_error": self.saved.error,
            "reopening": spell_command("view", self.reading, flags_for(boxes=str(self.saved.path))),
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
        write_work(folder / f"{self.reading.opened.stem}_{name}", self.work)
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
        return any(holds(target, point) for target in self._targets_in(work, frame)[0])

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
        return shapes_in(work, index, targets) | {"is_tracked": is_tracked}

    def _figures(self, index: int, key: int) -> Lines:
        _, work, result, _ = self.outcome()
        return self._measured(work, result).get((index, work.ids.get(key, 0)), [])

    def _measure(self, work: TrackWork, record: Record | None) -> dict[tuple[int, int], Lines]:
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


def _check_within(work: TrackWork, count: int) -> None:
    for subject in work.subjects:
        if (last := subject.marks[-1].frame) >= count:
            raise DataError(
                f"{subject.name or f'target {work.ids[subject.key]}'} has a mark in frame {last}, "
                f"but the clip's last frame is {count - 1}: delete that mark"
            )
