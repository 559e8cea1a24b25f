"""Reading a video from any frame, with exactly the pixels that reading from its start gives.

A seek can land on the wrong frame, or decode one wrongly. So the first reading notes each frame's
time and a checksum, and what comes after a seek counts only while it matches them.
"""

import itertools
import zlib
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from segtrack.io.source import Source, Stream

_TIME_SLACK = 1e-6
_RUN_UPS = 0, 10  # seconds; in a file with no index, a seek goes on to the next keyframe
_CHECKED_ROWS = np.s_[::4]  # a codec's smallest block is this tall


class FrameIndex:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._seen: list[tuple[float, int]] = []
        self._is_complete = False

    def first_reading(self) -> Source:
        """The source, which fills the index as it is read. Read it once."""
        return replace(self._source, stream=self._noting) if self._source.seek else self._source

    def starting_at(self, start: int) -> Source:
        """The source, whose frames before `start` take no time, and must not be loaded."""
        if not 0 < start < len(self._seen):
            return self._source
        return replace(self._source, stream=partial(self._resuming, start))

    def _in_order(self) -> Stream:
        assert self._source.stream
        return self._source.stream()

    def _noting(self) -> Stream:
        for time, load in self._in_order():
            self._seen.append((time, _checksum(samples := load())))
            yield time, partial(_given, samples)
        self._is_complete = True

    def _resuming(self, start: int) -> Stream:
        yield from ((time, partial(_given, None)) for time, _ in self._seen[:start])
        done = start
        for run_up in _RUN_UPS:
            for frame in self._sought(done, run_up):
                yield frame
                done += 1
        if done < len(self._seen) or not self._is_complete:
            yield from itertools.islice(self._in_order(), done, None)

    def _sought(self, index: int, run_up: float) -> Stream:
        """The frames from `index` on, for as long as they are those of the first reading."""
        if index >= len(self._seen) or not self._source.seek:
            return
        first = self._seen[index][0]
        frames = self._source.seek(first - run_up)
        frames = itertools.dropwhile(lambda frame: frame[0] < first - _TIME_SLACK, frames)
        expected = itertools.islice(self._seen, index, None)  # which may still be growing
        for (stamp, load), (time, checksum) in zip(frames, expected, strict=False):
            if abs(stamp - time) > _TIME_SLACK or _checksum(samples := load()) != checksum:
                return
            yield time, partial(_given, samples)


def _checksum(samples: np.ndarray) -> int:
    return zlib.crc32(samples[_CHECKED_ROWS].tobytes())


def _given(samples: Any) -> Any:
    return samples
