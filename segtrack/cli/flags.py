"""Flags and value types that several verbs share."""

from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin

import click

from segtrack.options.declaration import Field, Options, fields_of
from segtrack.options.frames import Selection

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

PATH = click.Path(path_type=Path, readable=False, allow_dash=True)


class Numbers(click.ParamType):
    """Numbers separated by commas."""

    name = "numbers"

    def __init__(self, kind: type = float, or_word: bool = False) -> None:
        self._kind, self._or_word = kind, or_word

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if self._or_word and value.isalpha():
            return value.lower()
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


def of(struct: type[Options], *, without: Collection[str] = ()) -> Decorator:
    """A flag for each of a struct's options, the most specific first."""
    fields = [field for field in fields_of(struct) if field.name not in without]
    base = getattr(struct.__base__, "__struct_fields__", ())
    return group(*map(_flag, sorted(fields, key=lambda field: field.name in base)))


def some_of(struct: type[Options], *names: str) -> Decorator:
    return of(struct, without=set(struct.__struct_fields__) - set(names))


def _flag(field: Field) -> Decorator:
    name, declared = f"--{field.option.flag or field.name}".replace("_", "-"), field.option
    if field.type == bool | None:
        shown = f"{declared.help}  [default: {declared.when_unset}]"
        return click.option(f"{name}/--no-{name[2:]}", default=None, help=shown)
    if field.type is bool:
        names = f"{name}/--no-{name[2:]}" if field.default else name
        return click.option(
            names,
            is_flag=True,
            default=field.default,
            show_default=field.default,
            help=declared.help,
        )
    default = ",".join(field.default) if isinstance(field.default, tuple) else field.default
    return option(
        name,
        field.name,
        help=declared.help + " Repeat for more." * declared.repeats,
        default=declared.when_unset or default,
        type=click.Choice(declared.choices) if declared.choices else _reader(field.type),
        metavar=declared.metavar,
        multiple=declared.repeats,
    )


def _reader(annotation: Any) -> Any:
    """What turns a flag's text into a value of this type."""
    kinds = (
        set(get_args(annotation)) - {NoneType}
        if get_origin(annotation) in (Union, UnionType)
        else {annotation}
    )
    items = [get_args(kind)[0] for kind in kinds if get_origin(kind) is Sequence]
    if items == [str]:
        return lambda text: text.split(",")
    if items:
        return Numbers(int if items == [int] else float, or_word=str in kinds)
    return _number_or_word if kinds == {int, str} else kinds.pop()


def _number_or_word(text: str) -> int | str:
    try:
        return int(text)
    except ValueError:
        return text.lower()


def given(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value not in (None, ())}


def pop_given(values: dict[str, Any], *names: str) -> dict[str, Any]:
    return given({name: values.pop(name, None) for name in names})


def pop_options(values: dict[str, Any], struct: type[Options]) -> dict[str, Any]:
    """Take out the flags that were given for a struct's options."""
    return pop_given(values, *struct.__struct_fields__)


overwrite = option("-f", "--overwrite", is_flag=True, help="Replace existing output files.")
print_pipeline = option(
    "--print-pipeline",
    is_flag=True,
    help="Print the same job as a file for 'segtrack run', and stop.",
)
scheduler = option(
    "--scheduler", metavar="ADDRESS", help="Run tiles and batches on this Dask cluster."
)
selection = of(Selection)
counts = option("--counts", metavar="PATH", help="A row per image, with its count: .csv or .tsv.")
plot = option("--plot", metavar="PATH", help="Plot the result: .png, .svg or .pdf.")
