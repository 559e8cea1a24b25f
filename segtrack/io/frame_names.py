"""What the names in a folder of frames count through: one clip, its channels, or something more."""

import itertools
import re
from collections import defaultdict
from collections.abc import Callable, Hashable
from decimal import Decimal
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

from segtrack.errors import DataError

# The words by which microscopes and satellites number their files.
_CHANNELS = ("c", "ch", "chan", "channel", "w", "b", "band")
_PLACES = ("z", "slice", "s", "p", "pos", "position", "xy", "site")
_TIMES = ("t", "time", "frame", "sk", "day", "d", "hour", "h", "min")
_MOST_UNLABELLED_CHANNELS = 4


def in_natural_order(paths: list[Path]) -> list[Path]:
    """2 comes before 10, and 0.25 before 0.5; but 1.9 before 1.10, which no decimal would be."""
    fractions = [re.findall(r"[0-9]\.([0-9]+)", path.name) for path in paths]
    are_decimals = all(len(found) == 1 and found[0][1:][-1:] != "0" for found in fractions)
    number = r"([0-9]+\.[0-9]+|[0-9]+)" if are_decimals else r"([0-9]+)"
    return sorted(paths, key=lambda path: (_split(path, number), path.name))


def _split(path: Path, number: str = r"([0-9]+)") -> tuple[Any, ...]:
    """A name's words and numbers in turn: t02_c1.png is ("t", 2, "_c", 1, ".png")."""
    parts = re.split(number, path.name.casefold())
    return tuple(Decimal(part) if index % 2 else part for index, part in enumerate(parts))


class _Counter(NamedTuple):
    """A number that varies among names of the same words."""

    place: int  # among a name's parts
    before: str  # the text before it
    series: list[list[Path]]  # the files that have each of its values

    @property
    def word(self) -> str:
        return re.split(r"[^a-z]", self.before.rstrip("_- "))[-1]

    @property
    def values(self) -> list[Any]:
        return [_split(one[0])[self.place] for one in self.series]

    def others(self, name: tuple[Any, ...]) -> tuple[Any, ...]:
        return name[: self.place] + name[self.place + 1 :]

    @property
    def is_complete(self) -> bool:
        """Whether each of its values comes with all the same other numbers."""
        names = [{self.others(_split(path)) for path in one} for one in self.series]
        return all(first == second for first, second in itertools.pairwise(names))


def group_frames(folder: Path, paths: list[Path]) -> list[list[Path]]:
    """Return each frame's files, one for each channel; or refuse a mixture of series."""
    runs = [run for run in _group(paths, lambda name: name[::2]) if len(run) > 1]
    counters = [_find_counters(run) for run in runs]
    # Names in different words are one clip, unless they count through the same numbers.
    counts = [
        count
        for run, own in zip(runs, counters, strict=True)
        for count in {tuple(name[counter.place] for counter in own) for name in map(_split, run)}
    ]
    if len(set(counts)) < len(counts):
        raise _several_series(folder, runs)
    channel = None
    if runs == [paths] and len(counters[0]) > 1:
        channel = next((c for c in counters[0] if c.word in _CHANNELS and c.is_complete), None)
    for own in counters:
        rest = [counter for counter in own if counter is not channel]
        for counter in rest if len(rest) > 1 else ():
            if _is_not_time(counter, rest):
                raise _several_series(folder, counter.series)
    return _group(paths, channel.others) if channel else [[path] for path in paths]


def _group(paths: list[Path], key: Callable[[tuple[Any, ...]], Hashable]) -> list[list[Path]]:
    groups = defaultdict(list)
    for path in paths:
        groups[key(_split(path))].append(path)
    return list(groups.values())


def _find_counters(run: list[Path]) -> list[_Counter]:
    columns = list(zip(*map(_split, run), strict=True))
    return [
        _Counter(place, columns[place - 1][0], _group(run, itemgetter(place)))
        for place, column in enumerate(columns)
        if len(set(column)) > 1
    ]


def _is_not_time(counter: _Counter, counters: list[_Counter]) -> bool:
    """Several numbers can all tell the time, as a date's do. Cameras and channels count from 0."""
    if counter.word in _CHANNELS + _PLACES:
        return True
    is_grid = counter.is_complete and all(min(one.values) <= 1 for one in counters)
    if counter.word in _TIMES or not is_grid:
        return False
    if counter is counters[-1]:  # as in img_07_0 and img_07_1
        return max(counter.values) <= _MOST_UNLABELLED_CHANNELS
    return counter.before[-1:].isalpha()  # as in cam1_07 and cam2_07


def _several_series(folder: Path, series: list[list[Path]]) -> DataError:
    examples = "; ".join(f"{one[0].name} to {one[-1].name}" for one in series[:3])
    return DataError(
        f"{folder}: the names count through {len(series)} series ({examples}), not one clip: "
        "give each series a folder of its own"
    )
