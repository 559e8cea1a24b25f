"""One table for a batch of inputs, with a `file` column.

Each input writes its own part, wherever it runs, and the parts are put together at the end.
"""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec

from segtrack import stopping
from segtrack.errors import DataError
from segtrack.io.drafts import draft_file
from segtrack.io.outputs import Output, claimed
from segtrack.io.tables import stack_tables
from segtrack.pipeline.inputs import Input
from segtrack.pipeline.reports import TableReport
from segtrack.pipeline.stage import Stage

_PARTS = ".parts"  # ends the name of the hidden folder that holds them


def gathering_stages(inputs: Sequence[Input], stages: Sequence[Stage]) -> list[TableReport]:
    """The stages whose one path all the inputs of a batch would share."""
    is_batch = len(inputs) > 1 or any(one.is_listed for one in inputs)
    return [s for s in stages if is_batch and isinstance(s, TableReport) and "{stem}" not in s.path]


def output_of(stage: TableReport) -> Output:
    return stage.outputs("")[0]


def is_part(path: Path) -> bool:
    return path.parent.name.startswith(".") and path.parent.suffix == _PARTS


@contextlib.contextmanager
def gathered(stage: TableReport, inputs: Sequence[Input], overwrite: bool) -> Iterator[list[Stage]]:
    """Yield what stands in for the stage, for each input. An input that fails has no rows."""
    output = output_of(stage)
    with (
        claimed([output], overwrite),
        draft_file(output.path, lambda: draft.stat().st_size > 0) as draft,
        stopping.scratch(draft.with_name(f"{draft.name}{_PARTS}")) as folder,
    ):
        parts = [folder / f"{number}{draft.suffix}" for number in range(len(inputs))]
        try:
            yield [msgspec.structs.replace(stage, path=str(part)) for part in parts]
        finally:
            done = [pair for pair in zip(_names(inputs), parts, strict=True) if pair[1].exists()]
            stack_tables(draft, "file", done)
        if not done:  # an empty table must not take the place of an earlier one
            raise DataError(f"{output.path} was not written, since no input could be measured")


def _names(inputs: Sequence[Input]) -> list[str]:
    """The paths without the folders that they all share."""
    paths = [one.path.absolute().parts for one in inputs]
    while all(len(path) > 1 and path[0] == paths[0][0] for path in paths):
        paths = [path[1:] for path in paths]
    names = [Path(*path).as_posix() for path in paths]
    return [
        f"{name}, series {one.number}" if one.number else name
        for name, one in zip(names, inputs, strict=True)
    ]
