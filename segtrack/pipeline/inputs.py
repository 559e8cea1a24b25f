"""From the paths that a user names to the inputs of a pipeline: one for each series."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from segtrack.errors import DataError, SegtrackError, UsageError, require_count
from segtrack.io.folders import is_folder, open_folder
from segtrack.io.formats import open_file
from segtrack.io.outputs import STANDARD
from segtrack.io.source import Source


class Input(NamedTuple):
    """One series of a file or folder; or the error that opening it gave, to raise in its turn."""

    path: Path
    opened: Source | Exception
    number: int | None = None  # from 1, if the file has several series
    is_listed: bool = False  # whether it was found by listing a folder

    @property
    def is_piped(self) -> bool:
        return str(self.path) == STANDARD

    @property
    def stem(self) -> str:
        if self.is_piped:
            return "stream"
        stem = self.path.resolve().name if is_folder(self.path) else self.path.stem
        return f"{stem}_{self.number}" if self.number else stem

    @property
    def name(self) -> str:
        if self.is_piped:
            return "standard input"
        own = f" ({self.source.name})" if self.number and self.source.name else ""
        return f"{self.path}, series {self.number}{own}" if self.number else str(self.path)

    @property
    def files(self) -> frozenset[Path]:
        """All that reading it touches."""
        if isinstance(self.opened, Exception):
            return frozenset([self.path])
        return self.opened.parts | self.opened.siblings | {self.path}

    @property
    def is_clip(self) -> bool:
        return isinstance(self.opened, Source) and self.opened.is_clip

    @property
    def source(self) -> Source:
        if isinstance(self.opened, Exception):
            raise self.opened
        return self.opened

    def close(self) -> None:
        if isinstance(self.opened, Source):
            self.opened.close()


def open_inputs(path: Path, series: int | None = None) -> list[Input]:
    """Every series of a file, or the one that is asked for. A folder is one clip."""
    if series is not None:
        require_count("series", series)
    try:
        sources = _open_any(path)
        if series is not None and series > len(sources):
            raise DataError(f"{path}: series count from 1 to {len(sources)} here, not to {series}")
    except (SegtrackError, OSError) as error:
        return [Input(path, error)]
    if len(sources) == 1:
        return [Input(path, sources[0])]
    inputs = [Input(path, source, number) for number, source in enumerate(sources, 1)]
    return inputs if series is None else [inputs[series - 1]]


def _open_any(path: Path) -> list[Source]:
    if str(path) == STANDARD:
        from segtrack.io.live import open_standard_input

        return [open_standard_input()]
    return [open_folder(path)] if is_folder(path) else open_file(path)


def open_one(path: Path, series: int | None = None) -> Input:
    """For work that gives one result, and so must be told which series to take."""
    first, *more = open_inputs(path, series)
    if more:
        raise UsageError(
            f"{path} holds {1 + len(more)} series, such as stage positions: choose one with "
            "series=N (--series N), counted from 1"
        )
    return first


def open_batch(paths: Iterable[Path], series: int | None = None) -> Iterator[Input]:
    """The inputs of many paths. A series that lies in several of the files comes once."""
    done: set[Path] = set()
    inputs: list[Input] = []
    for path in paths:
        if path.resolve() not in done:
            for one in inputs:
                one.close()  # a batch can have more files than may be open at once
            inputs = open_inputs(path, series)
            siblings = [getattr(one.opened, "siblings", frozenset[Path]()) for one in inputs]
            done |= {path.resolve(), *frozenset.intersection(*siblings)}
            yield from inputs
