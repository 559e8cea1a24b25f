"""What `cluster` and `regress` share: a table in, and the same rows out with more columns."""

import contextlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np

from segtrack.cli.console import describe
from segtrack.errors import DataError
from segtrack.io.drafts import draft_file
from segtrack.io.figures import PLOT_SUFFIXES, write_figure
from segtrack.io.outputs import Output, claimed, expand, prepare_outputs, require_suffix
from segtrack.io.tables import TABLE_SUFFIXES, read_table, write_extended


class TableJob:
    """Checks the outputs, then reads the table. Inside the block, data errors name the file."""

    def __init__(self, file: Path, output: str, plot: str | None, overwrite: bool) -> None:
        require_suffix(output, TABLE_SUFFIXES, "a table")
        if plot:
            require_suffix(plot, PLOT_SUFFIXES, "a plot")
        self._paths = [expand(path, file.stem) for path in (output, plot) if path]
        outputs = [Output(path) for path in self._paths]
        prepare_outputs([file], outputs, overwrite)
        self.table = read_table(file)
        self._claim = claimed(outputs, overwrite)

    def __enter__(self) -> Self:
        self._claim.__enter__()
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        self._claim.__exit__(None, None, None)
        if isinstance(error, DataError):
            raise DataError(describe(error, self.table.path)) from error

    def split_names(self, names: str) -> list[str]:
        """Split a list of columns, unless it is one name with a comma in it."""
        return [names] if self.table.has(names) else names.split(",")

    def write(self, used: list[str], columns: Mapping[str, np.ndarray], figure: Any) -> str:
        with contextlib.ExitStack() as stack:
            write_extended(
                stack.enter_context(draft_file(self._paths[0])), self.table, used, columns
            )
            if figure is not None:
                write_figure(stack.enter_context(draft_file(self._paths[1])), figure)
        return f"wrote {', '.join(map(str, self._paths))}"
