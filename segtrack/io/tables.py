"""Tables as spreadsheets save them, and as they can safely open them."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from segtrack.errors import DataError
from segtrack.io import numbers
from segtrack.io.text import as_text_cell, read_text, tidy_name

TABLE_SUFFIXES = (".csv", ".tsv")
_DELIMITERS = "\t;,|"
_SNIFFED_ROWS = 200
_ONLY_PLAIN = re.compile(r"[-+.0-9eE]*")


@dataclass(frozen=True)
class Table:
    """Cells as text. Names match whatever their case and their spaces."""

    path: Path
    names: list[str]
    rows: list[list[str]]
    row_numbers: list[int]  # as a spreadsheet shows them
    delimiter: str

    def has(self, name: str) -> bool:
        return tidy_name(name).casefold() in map(str.casefold, self.names)

    def find(self, name: str) -> int:
        name = tidy_name(name)
        places = [i for i, own in enumerate(self.names) if own == name]
        places = places or [
            i for i, own in enumerate(self.names) if own.casefold() == name.casefold()
        ]
        if len(places) != 1:
            cause = "more than one column is" if places else "no column is"
            raise DataError(f"{self.path}: {cause} called {name!r}: it has {', '.join(self.names)}")
        return places[0]

    def text(self, name: str) -> list[str]:
        place = self.find(name)
        return [row[place].strip() for row in self.rows]

    def numbers(self, names: Sequence[str]) -> np.ndarray:
        """Return (rows, names) finite floats, or name the first cell that is not one."""
        mark = self.decimal_mark(names)
        values = np.empty((len(self.rows), len(names)))
        for index, name in enumerate(names):
            cells = self.text(name)
            values[:, index] = list(map(numbers.to_float, self.plain(name, mark)))
            for bad in np.flatnonzero(~np.isfinite(values[:, index]))[:1]:
                cause = f"{cells[bad]!r} is not a number" if cells[bad] else "the cell is empty"
                raise DataError(f"{self._place(bad, name)}: {cause}: fix it, or remove the row")
        return values

    def plain(self, name: str, mark: str) -> list[str]:
        """A column, with its numbers spelled plainly."""
        cells = self.text(name)
        if mark == "." and _ONLY_PLAIN.fullmatch("".join(cells)):
            return cells
        return [numbers.plain(cell, mark) for cell in cells]

    def decimal_mark(self, names: Sequence[str]) -> str:
        cells = [cell for name in names for cell in self.text(name)]
        if self.delimiter != ";" and "," not in "".join(cells):
            return "."
        try:
            return numbers.find_decimal_mark(cells, "," if self.delimiter == ";" else ".")
        except numbers.AmbiguousError as error:
            column, row = divmod(cells.index(error.args[0]), len(self.rows))
            raise DataError(
                f"{self._place(row, names[column])}: {error.args[0]!r} is ambiguous: save the "
                "numbers with one decimal mark and no thousands separator"
            ) from None

    def _place(self, row: int, name: str) -> str:
        return f"{self.path}: row {self.row_numbers[row]}, column {name}"


def _split(text: str, delimiter: str) -> Any:
    return csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)


def _filled(row: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _usual_width(rows: Iterable[list[str]]) -> tuple[int, int]:
    """The most common number of cells, and how many rows have it."""
    counts = Counter(
        len(row) for row, _ in zip(rows, range(_SNIFFED_ROWS), strict=False) if _filled(row)
    )
    return max(counts.items(), key=lambda item: item[::-1], default=(0, 0))


def read_table(path: Path) -> Table:
    """Read a table that has a header, passing over a title above it, blank rows and comments."""
    text = read_text(path)
    try:
        # Sniffers take the commas of "1,5;2,5" for the delimiter; the true one splits more rows.
        widths = {mark: _usual_width(_split(text, mark)) for mark in _DELIMITERS}
        delimiter = max(_DELIMITERS, key=lambda mark: widths[mark][1] * (widths[mark][0] > 1))
        numbered = [
            (number, row)
            for number, row in enumerate(_split(text, delimiter), 1)
            if any(map(str.strip, row))
            and not (row[0].startswith(("#", "sep=")) and _filled(row) == 1)
        ]
    except csv.Error as error:
        raise DataError(f"{path}: cannot be read as a table ({error}): save it as CSV") from error
    width, _ = _usual_width([cell for cell in row if cell.strip()] for _, row in numbered)
    start = next(
        (
            i
            for i, (_, row) in enumerate(numbered)
            if _filled(row) > max(1, width // 2) or _filled(row) == width
        ),
        0,
    )
    # A title with a comma in it can be as wide as the table, but is set off from the header.
    for index, ((above, _), (number, row)) in enumerate(
        itertools.pairwise(numbered[:_SNIFFED_ROWS])
    ):
        is_words = not any(map(numbers.is_number, row))
        if index == start and number > above + 1 and is_words:
            start += 1
    if len(numbered) < start + 2:
        raise DataError(f"{path}: there are no rows under a header: check the file")
    header, body = numbered[start][1], numbered[start + 1 :]
    if all(numbers.is_number(cell) for cell in header if cell.strip()):
        raise DataError(
            f"{path}: row {numbered[start][0]} holds numbers: add a header that names the columns"
        )
    for number, row in body:
        if len(row) > len(header) and _filled(row[len(header) :]):
            raise DataError(
                f"{path}: row {number} has {len(row)} cells, but the header has {len(header)}"
            )
    used = [
        i
        for i, name in enumerate(header)
        if name.strip() or any(_filled(r[i : i + 1]) for _, r in body)
    ]
    if len(used) < len(header) or any(len(row) != len(header) for _, row in body):
        body = [(number, [row[i] if i < len(row) else "" for i in used]) for number, row in body]
    names = [tidy_name(header[i]) for i in used]
    return Table(path, names, [row for _, row in body], [number for number, _ in body], delimiter)


class TableWriter:
    """Writes CSV or TSV by the suffix, in UTF-8, with decimal points."""

    def __init__(self, file: Any, suffix: str) -> None:
        self._writer = csv.writer(
            file, delimiter="\t" if suffix.lower() == ".tsv" else ",", lineterminator="\n"
        )
        self._names: list[str] | None = None

    def write(self, names: Sequence[str], rows: Iterable[Iterable[Any]]) -> None:
        """Add rows, under a header the first time."""
        if self._names is None:
            self._names = list(names)
            self._writer.writerow(map(as_text_cell, names))
        self._writer.writerows(map(_cell, row) for row in rows)

    def write_columns(self, columns: Mapping[str, np.ndarray]) -> None:
        for start in range(0, max(map(len, columns.values())) or 1, 2**16):
            parts = (column[start : start + 2**16].tolist() for column in columns.values())
            self.write(list(columns), zip(*parts, strict=True))


def _cell(value: Any) -> Any:
    if isinstance(value, float):
        return numbers.spell(value)
    return as_text_cell(value) if isinstance(value, str) else value


def open_text(path: Path) -> Any:
    return path.open("w", encoding="utf-8", newline="")


def write_extended(
    path: Path, table: Table, used: Sequence[str], columns: Mapping[str, np.ndarray]
) -> None:
    """Write a table's own cells, and more columns. A name that is taken gets a number."""
    names = list(table.names)
    for name in columns:
        spellings = itertools.chain([name], (f"{name}_{number}" for number in itertools.count(2)))
        names.append(next(spelling for spelling in spellings if not table.has(spelling)))
    added = [column.tolist() for column in columns.values()]
    # The new columns have decimal points, so the old ones must too.
    mark, measured = table.decimal_mark(used), {table.find(name): name for name in used}
    old = [
        table.plain(measured[index], mark)
        if index in measured
        else [numbers.plain(cell, mark) if mark == "," and "," in cell else cell for cell in cells]
        for index, cells in enumerate(zip(*table.rows, strict=True))
    ]
    with open_text(path) as file:
        TableWriter(file, path.suffix).write(names, zip(*old, *added, strict=True))
