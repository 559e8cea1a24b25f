"""Flags and value types that several verbs share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from segtrack import defaults

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

PATH = click.Path(path_type=Path, readable=False)


class Numbers(click.ParamType):
    """Numbers separated by commas."""

    name = "numbers"

    def __init__(self, kind: type = float) -> None:
        self._kind = kind

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            return [self._kind(part) for part in value.strip("()[] ").split(",")]
        except ValueError:
            self.fail(f"{value!r} is not a list of numbers, such as 1,2,3.", param, ctx)


def option(*names: str, help: str, default: Any = None, **settings: Any) -> Decorator:
    """A flag that stays None unless given, so the library's default applies. That is only shown."""
    return click.option(
        *names, help=help if default is None else f"{help}  [default: {default}]", **settings
    )


def group(*decorators: Decorator) -> Decorator:
    def apply(command: Callable[..., Any]) -> Callable[..., Any]:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


def given(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value not in (None, ())}


def pop_given(values: dict[str, Any], *names: str) -> dict[str, Any]:
    return given({name: values.pop(name, None) for name in names})


SELECTION = ("start", "end", "step", "fps", "bands", "series")

overwrite = option("-f", "--overwrite", is_flag=True, help="Replace existing output files.")
print_pipeline = option(
    "--print-pipeline",
    is_flag=True,
    help="Print the same job as a file for 'segtrack run', and stop.",
)
scheduler = option(
    "--scheduler", metavar="ADDRESS", help="Run tiles and batches on this Dask cluster."
)
series = option(
    "--series",
    type=int,
    metavar="N",
    help="Which series of a file to read, such as a stage position, counted from 1.",
)
selection = group(
    option("--start", metavar="WHEN", help="First frame (120) or time (4.5s, 1:30)."),
    option("--end", metavar="WHEN", help="Frame or time at which to stop; it is left out."),
    option("--step", type=int, metavar="N", help="Take every Nth frame."),
    option("--fps", type=float, help="Capture rate, in place of the file's own times."),
    option("--bands", type=Numbers(int), metavar="1,2,..", help="Bands to read, counted from 1."),
    series,
)
plot = option("--plot", metavar="PATH", help="Plot the result: .png, .svg or .pdf.")


def kernel(default: str) -> Decorator:
    return option(
        "--kernel", type=click.Choice(defaults.KERNELS), default=default, help="Kernel profile."
    )
