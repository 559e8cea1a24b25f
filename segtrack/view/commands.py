"""The command line that repeats what the page shows, from any folder."""

import os
import shlex
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from segtrack.io import numbers
from segtrack.view.reading import Reading

Flag = tuple[str, ...]  # a flag and its value, which the page keeps on one line


def flags_for(**options: Any) -> Iterator[Flag]:
    """One for each option that is set. Numbers are exact, so that the result is the same."""
    for name, value in options.items():
        flag = f"--{name.replace('_', '-')}"
        if value is True:
            yield (flag,)
        elif isinstance(value, str):
            yield flag, value
        elif value is not None and value is not False:
            yield flag, ",".join(map(numbers.spell, np.ravel(value)))


def repeated(name: str, values: Iterable[Any]) -> Iterator[Flag]:
    for value in values:
        yield from flags_for(**{name: value})


def axis_flags(reading: Reading) -> Iterator[Flag]:
    return flags_for(channel_axis=None if reading.channel_axis == "auto" else reading.channel_axis)


def spell_command(verb: str, reading: Reading, flags: Iterable[Flag]) -> list[str]:
    """In parts, which make the command when they are joined by spaces."""
    opened, selection = reading.opened, reading.selection
    chosen = flags_for(series=opened.number, bands=selection.bands, fps=selection.fps)
    parts = [("segtrack", verb), (str(reading.path),), *chosen, *flags]
    return [" ".join(map(_quoted, part)) for part in parts]


def _quoted(word: str) -> str:
    if os.name == "nt" and shlex.quote(word) != word:
        return f'"{word}"'
    return shlex.quote(word)
