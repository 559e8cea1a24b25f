"""The jobs that a file allows, and which of them is open."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from segtrack.errors import DataError, UsageError
from segtrack.view.changes import Changes
from segtrack.view.clip import Clip
from segtrack.view.downloads import Downloads
from segtrack.view.job import Job
from segtrack.view.jobs.cutout import CutoutJob
from segtrack.view.jobs.objects import ObjectsJob
from segtrack.view.jobs.regions import RegionsJob
from segtrack.view.jobs.tracks import TracksJob
from segtrack.view.reading import Reading
from segtrack.view.still import Still
from segtrack.view.tracks.saving import read_work
from segtrack.view.tracks.work import TrackWork


class Workbench:
    def __init__(self, jobs: list[Job[Any, Any]], scratch: Path) -> None:
        """The first job is open at first."""
        self.jobs = {job.name: job for job in jobs}
        self.downloads = {job.name: Downloads(job, scratch) for job in jobs}
        self.changes, self._open = jobs[0].changes, jobs[0]
        self.open(self._open.name)

    @property
    def notes(self) -> list[str]:
        """For the terminal."""
        saved = [job.saved.path for job in self.jobs.values() if isinstance(job, TracksJob)]
        return [f"your work is saved as you go, for --boxes {path}" for path in saved]

    def open(self, name: str) -> None:
        job = self.jobs[name]
        job.pictures.describe()  # which reads the file, and may fail
        self._open = job
        job.start()
        self.changes.announce()

    def state(self) -> dict[str, Any]:
        revision, job = self.changes.revision, self._open
        return job.state() | {
            "revision": revision,
            "name": job.reading.path.name,
            "job": job.name,
            "jobs": list(self.jobs),
            "exporting": dict(self.downloads[job.name].progress),
        }


@contextlib.contextmanager
def open_workbench(reading: Reading, scratch: Path, boxes: str | None) -> Iterator[Workbench]:
    """`boxes` is a file to carry on from. Leaving stops all work."""
    changes = Changes()
    with contextlib.ExitStack() as stack:
        try:
            jobs = _jobs_for(reading, changes, boxes, stack)
            for job in jobs:
                stack.callback(job.close)
            bench = Workbench(jobs, scratch)
            for downloads in bench.downloads.values():
                stack.callback(downloads.close)
            yield bench
        finally:
            changes.close()


def _jobs_for(
    reading: Reading, changes: Changes, boxes: str | None, stack: contextlib.ExitStack
) -> list[Job[Any, Any]]:
    """A stack that does not call its axis time can be a volume or a clip, so it has both kinds."""
    path, source, still = reading.opened.path, reading.opened.source, Still(reading)
    if source.is_live:
        raise UsageError("a stream cannot be viewed, since it cannot be read twice: name a file")
    jobs: list[Job[Any, Any]] = []
    if not still.obstacle:
        kinds = (ObjectsJob, RegionsJob) if still.is_volume else (RegionsJob, ObjectsJob, CutoutJob)
        jobs += [kind(reading, changes, still) for kind in kinds]
    if (still.obstacle or still.is_volume) and (as_clip := source.as_clip()).is_clip:
        clip = stack.enter_context(contextlib.closing(Clip(as_clip, reading, changes)))
        has_depth = "Z" in source.description.spacing or reading.spacing is not None
        place = len(jobs) if has_depth and not boxes else 0
        jobs.insert(place, TracksJob(reading, changes, clip, _carried_on(clip, boxes)))
    elif boxes and jobs:
        raise UsageError(f"{path} is one picture, but --boxes is for a clip")
    if not jobs:
        raise DataError(f"{path}: {still.obstacle}")
    return jobs


def _carried_on(clip: Clip, boxes: str | None) -> TrackWork:
    work = read_work(Path(boxes)) if boxes else TrackWork()
    for mark in (mark for subject in work.subjects for mark in subject.marks):
        try:
            mark.check(clip.first.image.shape)
        except DataError as error:
            raise DataError(f"{boxes}, frame {mark.frame}: {error}") from error
    return work
