"""Files for the browser to save. Each is written when it is asked for, from the work as it is."""

import contextlib
import shutil
import tempfile
import threading
from collections import defaultdict
from pathlib import Path
from typing import Any

from segtrack.view.changes import Superseded
from segtrack.view.job import Job


class Downloads:
    """Those of one job.

    Attributes:
        progress: The frames written so far, by the name of each download that is under way.
    """

    def __init__(self, job: Job[Any, Any], scratch: Path) -> None:
        self.progress: dict[str, int] = {}
        self._job, self._scratch = job, scratch
        self._ready: dict[str, tuple[int, Path]] = {}  # with the version that each is of
        self._turns = defaultdict[str, threading.Lock](threading.Lock)

    def prepare(self, name: str) -> Path:
        """Wait for the work to settle. If it changes meanwhile, start again."""
        with self._turns[name]:
            while name not in self._ready or self._ready[name][0] != self._job.version:
                if name in self._ready:
                    shutil.rmtree(self._ready.pop(name)[1].parent, ignore_errors=True)
                with contextlib.suppress(Superseded):
                    self._ready[name] = self._write(name)
            self._job.downloaded.add(name)
            self._job.changes.announce()
            return self._ready[name][1]

    def close(self) -> None:
        """Wait for the writers, which give up once the changes have been closed."""
        for turn in list(self._turns.values()):
            with turn:
                pass

    def _write(self, name: str) -> tuple[int, Path]:
        def advance() -> None:
            self.progress[name] = self.progress.get(name, 0) + 1
            self._job.changes.announce()

        with tempfile.TemporaryDirectory(dir=self._scratch) as folder:
            try:
                version = self._job.write(name, Path(folder), advance)
            finally:
                self.progress.pop(name, None)
            first, *more = sorted(Path(folder).iterdir())
            kept = Path(tempfile.mkdtemp(dir=self._scratch), first.name)
            if more or first.is_dir():  # a GeoTIFF can have a side file
                return version, Path(shutil.make_archive(str(kept), "zip", folder))
            return version, first.replace(kept)
