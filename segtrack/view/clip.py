"""Any frame of a clip, exactly as the command reads it; and previews that come at once."""

import contextlib
import threading
from collections.abc import Generator
from typing import Any

import msgspec
import numpy as np

from segtrack.errors import DataError, SegtrackError
from segtrack.io.seeking import FrameIndex
from segtrack.io.source import Source
from segtrack.pipeline.frame import Frame
from segtrack.pipeline.sources import source_frames
from segtrack.view.changes import Changes
from segtrack.view.reading import Reading
from segtrack.view.screen import Encoded, Look, Screen

_KEPT_BYTES = 2**27  # of previews; later frames are sought when they are asked for
_NEAR = 30  # frames; to one further on, a seek is quicker than decoding


class Clip:
    """Reads through once in the background, for the times and as many previews as fit.

    Attributes:
        times: Of the frames found so far.
        damage: Why the clip ends before its file does.
    """

    def __init__(self, source: Source, reading: Reading, changes: Changes) -> None:
        self.times: list[float] = []
        self.damage: str | None = None
        self._reading, self._changes, self._index = reading, changes, FrameIndex(source)
        self._previews: list[Encoded] = []
        self._is_complete, self._turn = False, threading.Lock()
        self._cursor = self._frames_from(0)
        self.first = self._latest = next(self._cursor)
        self._screen = Screen(
            np.ma.atleast_3d(self.first.image), self.first.description, is_still=False
        )
        self._reader = threading.Thread(target=self._read_through, daemon=True)
        self._reader.start()

    @property
    def count(self) -> int:
        """Of the frames found so far. The first has been read, whatever the background does."""
        return max(len(self.times), 1)

    def close(self) -> None:
        """The changes have been closed."""
        self._reader.join()
        with self._turn:
            self._cursor.close()

    def frames(self, start: int = 0) -> Generator[Frame, None, None]:
        """Those before any damage, which are still worth having."""
        try:
            yield from self._frames_from(start)
        except DataError as error:
            self.damage = self.damage or str(error)

    def frame(self, index: int) -> Frame:
        with self._turn:
            try:
                if not 0 <= index - self._latest.index <= _NEAR:
                    self._cursor.close()
                    self._cursor = self._frames_from(index)
                    self._latest = next(self._cursor)
                while self._latest.index < index:
                    self._latest = next(self._cursor)
            except (StopIteration, SegtrackError) as error:
                self._cursor = self._frames_from(0)
                self._latest = next(self._cursor)
                raise DataError(str(error) or f"the clip has no frame {index}") from error
            return self._latest

    def describe(self) -> dict[str, Any]:
        height, width = self.first.image.shape[:2]
        origin = self.first.origin
        return self._screen.describe() | {
            "kind": "frames",
            "is_complete": self._is_complete,
            "count": self.count,
            "width": width,
            "height": height,
            "is_timed": origin.is_timed,
            "plays_in_time": origin.rate is not None,
            "damage": self.damage and self.damage.removeprefix(f"{self._reading.opened.path}: "),
        }

    def encoded(self, index: int, look: Look, is_full: bool) -> Encoded:
        if look == Look() and not is_full and index < len(self._previews):
            return self._previews[index]
        return self._screen.encode(self.frame(index).image, look, is_full)

    def _frames_from(self, start: int) -> Generator[Frame, None, None]:
        selection = msgspec.structs.replace(self._reading.selection, start=start)
        return source_frames(
            self._index.starting_at(start), self._reading.opened.stem, selection, lazy=False
        )

    def _read_through(self) -> None:
        kept, selection = 0, self._reading.selection
        frames: Any = self._index.first_reading().frames(selection.bands)
        try:
            with contextlib.closing(frames):
                for index, (time, load) in enumerate(frames):
                    if self._changes.is_closed:
                        break
                    if kept < _KEPT_BYTES:
                        self._previews.append(
                            self._screen.encode(load().image, Look(), is_full=False)
                        )
                        kept += len(self._previews[-1][0])
                    self.times.append(index / selection.fps if selection.fps else time)
                    self._changes.announce()
        except (SegtrackError, OSError) as error:
            self.damage = str(error)
        finally:
            self._is_complete = True
            self._changes.announce()
