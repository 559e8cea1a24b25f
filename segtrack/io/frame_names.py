"""What the names in a folder of frames count through: one clip, its channels, or something more."""

import itertools
import re
from collections import defaultdict
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Any

from segtrack.errors import DataError

# The words by which microscopes' software numbers channels, and other things that are not time.
_CHANNELS = ("c", "ch", "chan", "channel", "w")
_NOT_TIME = ("z", "slice", "s", "p", "pos", "position", "xy", "site")
_MOST_UNLABELLED_CHANNELS = 4


def split_name(path: Path) -> tuple[Any, ...]:
    """A name's words and numbers in turn: t02_c1.png is ("t", 2, "_c", 1, ".png")."""
    parts = re.split(r"([0-9]+)", path.name.casefold())
    return tuple(int(part) if index % 2 else part for index, part in enumerate(parts))


def group_frames(folder: Path, paths: list[Path]) -> list[list[Path]]:
    """Return each frame's files, one for each channel; or refuse a mixture of series."""
    runs = [run for run in _group(paths, lambda name: name[::2]) if len(run) > 1]
    # Names in different words are one clip, unless they count through the same numbers.
    counts = [count for run in runs for count in _counts(run)]
    if len(set(counts)) < len(counts):
        raise _several_series(folder, runs)
    channel = None
    for run in runs:
        places = _varying_places(run)
        for place in places if len(places) > 1 else ():
            series = _group(run, lambda name, place=place: name[place])  # type: ignore[misc]
            label = re.split(r"[^a-z]", split_name(run[0])[place - 1].rstrip("_- "))[-1]
            is_grid = _is_grid(series, place)
            if label in _CHANNELS and is_grid and run == paths and channel is None:
                channel = place
            elif label in _CHANNELS + _NOT_TIME or (
                is_grid and _takes_turns(series, place, places)
            ):
                raise _several_series(folder, series)
    if channel is None:
        return [[path] for path in paths]
    return _group(paths, lambda name: _without(name, channel))


def _group(paths: list[Path], key: Callable[[tuple[Any, ...]], Hashable]) -> list[list[Path]]:
    groups = defaultdict(list)
    for path in paths:
        groups[key(split_name(path))].append(path)
    return list(groups.values())


def _without(name: tuple[Any, ...], place: int) -> tuple[Any, ...]:
    return name[:place] + name[place + 1 :]


def _varying_places(run: list[Path]) -> list[int]:
    """Where, in names of the same words, the numbers differ."""
    columns = zip(*map(split_name, run), strict=True)
    return [place for place, column in enumerate(columns) if len(set(column)) > 1]


def _counts(run: list[Path]) -> set[tuple[int, ...]]:
    places = _varying_places(run)
    return {tuple(name[place] for place in places) for name in map(split_name, run)}


def _is_grid(series: list[list[Path]], place: int) -> bool:
    """Whether each series has the same names, but for its own number."""
    others = [{_without(split_name(path), place) for path in one} for one in series]
    return all(first == second for first, second in itertools.pairwise(others))


def _takes_turns(series: list[list[Path]], place: int, places: list[int]) -> bool:
    """Whether a last number only goes 0, 1, 0, 1, as a channel's does and a clock's does not."""
    last = max(split_name(one[0])[place] for one in series)
    return place == places[-1] and last <= len(series) <= _MOST_UNLABELLED_CHANNELS


def _several_series(folder: Path, series: list[list[Path]]) -> DataError:
    examples = "; ".join(f"{one[0].name} to {one[-1].name}" for one in series[:3])
    return DataError(
        f"{folder}: the names count through {len(series)} series ({examples}), not one clip: "
        "give each series a folder of its own"
    )
