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
from segtrack.io.text import as_text_cell, read_text

TABLE_SUFFIXES = (".csv", ".tsv")
_DELIMITERS = "\t;,|"
_SNIFFED_ROWS = 200
_DECIMAL_COMMA = re.compile(r"^(\s*[+-]?\d+),(\d+(?:[eE][+-]?\d+)?\s*)$")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")


@dataclass(frozen=True)
class Table:
    """Cells as text. Names match whatever their case and surrounding space."""

    path: Path
    names: list[str]
    rows: list[list[str]]
    row_numbers: list[int]  # as a spreadsheet shows them
    delimiter: str

    def has(self, name: str) -> bool:
        return name.strip().casefold() in map(str.casefold, self.names)

    def text(self, name: str) -> list[str]:
        name = name.strip()
        places = [i for i, own in enumerate(self.names) if own == name]
        places = places or [
            i for i, own in enumerate(self.names) if own.casefold() == name.casefold()
        ]
        if len(places) != 1:
            cause = "more than one column is" if places else "no column is"
            raise DataError(f"{self.path}: {cause} called {name!r}: it has {', '.join(self.names)}")
        return [row[places[0]].strip() for row in self.rows]

    def numbers(self, names: Sequence[str]) -> np.ndarray:
        """Return (rows, names) finite floats, or name the first cell that is not one."""
        columns = [self.text(name) for name in names]
        has_commas = self._uses_decimal_commas(names, columns)
        values = np.empty((len(self.rows), len(names)))
        for index, (name, cells) in enumerate(zip(names, columns, strict=True)):
            plain = [cell.replace(",", ".") for cell in cells] if has_commas else cells
            values[:, index] = [_number(cell) for cell in plain]
            for bad in np.flatnonzero(~np.isfinite(values[:, index]))[:1]:
                cause = (
                    f"{cells[bad]!r} is not a plain number" if cells[bad] else "the cell is empty"
                )
                raise DataError(f"{self._place(bad, name)}: {cause}: fix it, or remove the row")
        return values

    def _place(self, row: int, name: str) -> str:
        return f"{self.path}: row {self.row_numbers[row]}, column {name}"

    def _uses_decimal_commas(self, names: Sequence[str], columns: list[list[str]]) -> bool:
        """1,234 and 1.234 can each be a thousand or about one; other cells must settle which."""
        marked: dict[str, list[tuple[int, str, str]]] = {",": [], ".": []}
        for name, cells in zip(names, columns, strict=True):
            if self.delimiter == ";" or any("," in cell for cell in cells):
                for mark, found in marked.items():
                    found += [(row, name, cell) for row, cell in enumerate(cells) if mark in cell]
        unsettled = [
            found for found in marked.values() if all(_GROUPED.fullmatch(c) for *_, c in found)
        ]
        suspect = marked[","] if self.delimiter != ";" else marked["."]
        mixed = marked[","] and any("." in cell for cells in columns for cell in cells)
        if mixed or (suspect and suspect in unsettled):
            row, name, cell = (suspect or marked[","])[0]
            raise DataError(
                f"{self._place(row, name)}: {cell!r} is ambiguous: save the numbers with one "
                "decimal mark and no thousands separator"
            )
        return bool(marked[","])


def _number(cell: str) -> float:
    try:
        return float(cell.replace("−", "-")) if "_" not in cell else np.nan
    except ValueError:
        return np.nan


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
        is_words = not any(np.isfinite(_number(cell.replace(",", "."))) for cell in row)
        if index == start and number > above + 1 and is_words:
            start += 1
    if len(numbered) < start + 2:
        raise DataError(f"{path}: there are no rows under a header: check the file")
    header, body = numbered[start][1], numbered[start + 1 :]
    if all(np.isfinite(_number(cell.replace(",", "."))) for cell in header if cell.strip()):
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
    names = [header[i].strip() for i in used]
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
        return f"{value:.10g}" if value == value else ""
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
    added = zip(*(column.tolist() for column in columns.values()), strict=True)
    rows: Iterable[list[str]] = table.rows
    # The new columns have decimal points, so the old ones must too.
    if table.delimiter == ";" or any("," in cell for name in used for cell in table.text(name)):
        rows = ([_DECIMAL_COMMA.sub(r"\1.\2", cell) for cell in row] for row in rows)
    with open_text(path) as file:
        TableWriter(file, path.suffix).write(
            names, ([*row, *more] for row, more in zip(rows, added, strict=True))
        )
