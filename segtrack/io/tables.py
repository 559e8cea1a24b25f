"""Tables as spreadsheets save them, and as they can safely open them."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from segtrack.errors import DataError
from segtrack.io import numbers
from segtrack.io.text import as_text_cell, read_text, tidy_name

TABLE_SUFFIXES = (".csv", ".tsv")
_DELIMITERS = "\t;,|"
_SNIFFED_ROWS = 200
_ROWS_PER_WRITE = 2**16
_ONLY_PLAIN = re.compile(r"[-+.0-9eE]*")


@dataclass(frozen=True)
class Sheet:
    """A table's cells, as text. Column names match whatever their case and their spaces."""

    path: Path
    names: list[str]
    rows: list[list[str]]
    row_numbers: list[int]  # as a spreadsheet shows them
    delimiter: str

    def has(self, name: str) -> bool:
        return tidy_name(name).casefold() in map(str.casefold, self.names)

    def find(self, name: str) -> int:
        name = tidy_name(name)
        matches = [i for i, own in enumerate(self.names) if own == name]
        matches = matches or [
            i for i, own in enumerate(self.names) if own.casefold() == name.casefold()
        ]
        if len(matches) != 1:
            cause = "more than one column is" if matches else "no column is"
            raise DataError(f"{self.path}: {cause} called {name!r}: it has {', '.join(self.names)}")
        return matches[0]

    def where(self, is_kept: Sequence[bool]) -> "Sheet":
        rows = list(itertools.compress(self.rows, is_kept))
        numbers = list(itertools.compress(self.row_numbers, is_kept))
        return replace(self, rows=rows, row_numbers=numbers)

    def text(self, name: str) -> list[str]:
        index = self.find(name)
        return [row[index].strip() for row in self.rows]

    def numbers(self, names: Sequence[str]) -> np.ndarray:
        """Return (rows, names) finite floats, or name the first cell that is not one."""
        mark = self.decimal_mark(names)
        values = np.empty((len(self.rows), len(names)))
        for index, name in enumerate(names):
            cells = self.text(name)
            values[:, index] = list(map(numbers.to_float, self.plain(name, mark)))
            for bad in np.flatnonzero(~np.isfinite(values[:, index]))[:1]:
                cause = f"{cells[bad]!r} is not a number" if cells[bad] else "the cell is empty"
                raise DataError(f"{self.address(bad, name)}: {cause}: fix it, or remove the row")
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
                f"{self.address(row, names[column])}: {error.args[0]!r} is ambiguous: save the "
                "numbers with one decimal mark and no thousands separator"
            ) from None

    def address(self, row: int, name: str) -> str:
        return f"{self.path}: row {self.row_numbers[row]}, column {name}"


@dataclass(slots=True)
class _Row:
    number: int  # as a spreadsheet shows it
    cells: list[str]


def read_table(path: Path) -> Sheet:
    """Read a table that has a header, passing over a title above it, blank rows and comments."""
    rows, delimiter = _read_rows(path, _DELIMITERS)
    rows = rows[_find_header(rows) :]
    if len(rows) < 2:
        raise DataError(f"{path}: there are no rows under a header: check the file")
    header, *body = rows
    _check_header(path, header, body)
    columns = _used_columns(header, body)
    names = [tidy_name(header.cells[column]) for column in columns]
    cells = _take_columns(body, columns)
    return Sheet(path, names, cells, [row.number for row in body], delimiter)


def read_bare_table(path: Path) -> Sheet | None:
    """Read a table that has no header, with its columns named from "1"; or None if it has one."""
    rows, delimiter = _read_rows(path, _DELIMITERS + " ")
    while (
        len(rows) > 1
        and _count_filled(rows[0].cells) == 1
        and not numbers.is_number(rows[0].cells[0])
    ):
        del rows[0]  # a title
    first = rows[0].cells if rows else []
    if 2 * sum(numbers.is_number(cell) or cell.lower() == "nan" for cell in first) <= _count_filled(
        first
    ):
        return None
    width = max(max(at for at, cell in enumerate(row.cells, 1) if cell.strip()) for row in rows)
    cells = [[_cell_at(row, column).strip() for column in range(width)] for row in rows]
    names = [str(column + 1) for column in range(width)]
    return Sheet(path, names, cells, [row.number for row in rows], delimiter)


def _read_rows(path: Path, delimiters: str) -> tuple[list[_Row], str]:
    text = read_text(path)
    try:
        delimiter = _find_delimiter(text, delimiters)
        return _content_rows(text, delimiter), delimiter
    except csv.Error as error:
        raise DataError(f"{path}: cannot be read as a table ({error}): save it as CSV") from error


def _split(text: str, delimiter: str) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)


def _count_filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _commonest_width(widths: Iterable[int]) -> tuple[int, int]:
    """The most common width, and how many rows have it. Of equally common ones, the widest."""
    counts = Counter(widths)
    width = max(sorted(counts, reverse=True), key=lambda width: counts[width], default=0)
    return width, counts[width]


def _find_delimiter(text: str, delimiters: str) -> str:
    """The delimiter that splits the most rows into the same number of cells."""

    # No library sniffer: CleverCSV's is misled by decimal commas under a header like "x, mm;y, mm",
    # and DuckDB's by a title with a comma. DuckDB also loses the row numbers that errors give.
    def count_even_rows(delimiter: str) -> int:
        rows = itertools.islice(_split(text, delimiter), _SNIFFED_ROWS)
        width, count = _commonest_width(len(cells) for cells in rows if _count_filled(cells))
        return count if width > 1 else 0

    return max(delimiters, key=count_even_rows)


def _content_rows(text: str, delimiter: str) -> list[_Row]:
    """All rows but blank ones, comments and Excel's "sep=" line."""
    return [
        _Row(number, cells)
        for number, cells in enumerate(_split(text, delimiter), 1)
        if any(map(str.strip, cells))
        and not (cells[0].startswith(("#", "sep=")) and _count_filled(cells) == 1)
    ]


def _find_header(rows: list[_Row]) -> int:
    """The index of the first row that is not a title."""
    sniffed = rows[:_SNIFFED_ROWS]
    width, _ = _commonest_width(_count_filled(row.cells) for row in sniffed)

    def is_wide(row: _Row) -> bool:
        filled = _count_filled(row.cells)
        return filled == width or filled > max(1, width // 2)

    start = next((index for index, row in enumerate(sniffed) if is_wide(row)), 0)
    # A title with a comma in it can be as wide as the table, but a gap and more words follow it.
    for row, following in itertools.pairwise(sniffed[start:]):
        if following.number == row.number + 1 or any(map(numbers.is_number, following.cells)):
            break
        start += 1
    return start


def _check_header(path: Path, header: _Row, body: list[_Row]) -> None:
    """The header must hold names, and reach as far as every row."""
    if all(numbers.is_number(cell) for cell in header.cells if cell.strip()):
        raise DataError(
            f"{path}: row {header.number} holds numbers: add a header that names the columns"
        )
    width = len(header.cells)
    for row in body:
        if len(row.cells) > width and _count_filled(row.cells[width:]):
            raise DataError(
                f"{path}: row {row.number} has {len(row.cells)} cells, but the header has {width}"
            )


def _used_columns(header: _Row, body: list[_Row]) -> list[int]:
    """The columns that have a name or a value. Spreadsheets pad a table with empty ones."""
    return [
        column
        for column, name in enumerate(header.cells)
        if name.strip() or any(_cell_at(row, column).strip() for row in body)
    ]


def _take_columns(body: list[_Row], columns: list[int]) -> list[list[str]]:
    if columns == list(range(len(columns))) and all(len(row.cells) == len(columns) for row in body):
        return [row.cells for row in body]  # most files need no copy
    return [[_cell_at(row, column) for column in columns] for row in body]


def _cell_at(row: _Row, column: int) -> str:
    """A row that ends early has empty cells."""
    return row.cells[column] if column < len(row.cells) else ""


class TableWriter:
    """Writes CSV or TSV by the suffix, in UTF-8, with decimal points."""

    def __init__(self, file: Any, suffix: str) -> None:
        self._writer = csv.writer(file, delimiter=_delimiter(suffix), lineterminator="\n")
        self._names: list[str] | None = None

    def write(self, names: Sequence[str], rows: Iterable[Iterable[Any]]) -> None:
        """Add rows, under a header the first time."""
        if self._names is None:
            self._names = list(names)
            self._writer.writerow(map(as_text_cell, names))
        self._writer.writerows(map(_spell_cell, row) for row in rows)

    def write_columns(self, columns: Mapping[str, np.ndarray]) -> None:
        for start in range(0, max(map(len, columns.values())) or 1, _ROWS_PER_WRITE):
            parts = (
                column[start : start + _ROWS_PER_WRITE].tolist() for column in columns.values()
            )
            self.write(list(columns), zip(*parts, strict=True))


def _delimiter(suffix: str) -> str:
    return "\t" if suffix.lower() == ".tsv" else ","


def _spell_cell(value: Any) -> Any:
    if isinstance(value, float):
        return numbers.spell(value)
    return as_text_cell(value) if isinstance(value, str) else value


def open_text(path: Path) -> Any:
    return path.open("w", encoding="utf-8", newline="")


def stack_tables(path: Path, column: str, parts: Sequence[tuple[str, Path]]) -> None:
    """Put tables that `TableWriter` wrote under one another, with each one's name in a new column.

    A column that a table lacks is left empty in its rows.
    """

    def rows_of(part: Path) -> Iterator[list[str]]:
        with part.open(encoding="utf-8", newline="") as file:
            yield from csv.reader(file, delimiter=delimiter)

    delimiter = _delimiter(path.suffix)
    names: list[str] = []
    for _, part in parts:
        place = 0  # a new column goes after the one that it follows in its own table
        for name in next(rows_of(part)):
            if name not in names:
                names.insert(place, name)
            place = names.index(name) + 1
    with open_text(path) as file:
        writer = csv.DictWriter(file, [column, *names], delimiter=delimiter, lineterminator="\n")
        if parts:
            writer.writeheader()
        for name, part in parts:
            rows = rows_of(part)
            # A file's name need not be valid text.
            header, cell = next(rows), as_text_cell(name.encode(errors="backslashreplace").decode())
            writer.writerows({column: cell, **dict(zip(header, row, strict=True))} for row in rows)


def write_extended(
    path: Path, sheet: Sheet, used: Sequence[str], columns: Mapping[str, np.ndarray]
) -> None:
    """Write a sheet's own cells, and more columns. `used` names those that were read as numbers."""
    names = sheet.names + [_free_name(sheet, name) for name in columns]
    added = [column.tolist() for column in columns.values()]
    rows = zip(*_with_decimal_points(sheet, used), *added, strict=True)
    with open_text(path) as file:
        TableWriter(file, path.suffix).write(names, rows)


def _free_name(sheet: Sheet, name: str) -> str:
    """The name, with a number after it if it is taken."""
    spellings = itertools.chain([name], (f"{name}_{number}" for number in itertools.count(2)))
    return next(spelling for spelling in spellings if not sheet.has(spelling))


def _with_decimal_points(sheet: Sheet, used: Sequence[str]) -> list[Sequence[str]]:
    """A sheet's columns, with the decimal mark that new columns have."""
    mark = sheet.decimal_mark(used)
    columns: list[Sequence[str]] = list(zip(*sheet.rows, strict=True))
    if mark == ",":
        columns = [
            [numbers.plain(cell, mark) if "," in cell else cell for cell in cells]
            for cells in columns
        ]
    for name in used:
        columns[sheet.find(name)] = sheet.plain(name, mark)
    return columns
