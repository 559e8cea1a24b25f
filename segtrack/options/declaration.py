"""How an option is declared, and how a call gets its keywords and their docs from that."""

import functools
import inspect
import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from typing import (
    Any,
    Concatenate,
    Generic,
    NamedTuple,
    ParamSpec,
    Self,
    TypeVar,
    get_args,
    overload,
)

import msgspec

from segtrack.errors import require_choice

Keywords = ParamSpec("Keywords")
Subject = TypeVar("Subject")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Option:
    """What a field of an `Options` struct is annotated with: `Annotated[float, Option(...)]`.

    Attributes:
        help: The flag's help, which also starts the keyword's entry in a docstring.
        more: What the docstring adds.
        check: Raises `UsageError`, given the name and a bad value. A default is not checked.
        choices: The only values allowed.
        metavar: How the flag's help spells the value.
        when_unset: What a default of None means, for the flag's help.
        repeats: Whether the flag may be given several times.
        flag: Its name, where a list's is in the plural.
    """

    help: str
    more: str = ""
    check: Callable[[str, Any], object] | None = None
    choices: tuple[str, ...] = ()
    metavar: str | None = None
    when_unset: str | None = None
    repeats: bool = False
    flag: str | None = None


class Field(NamedTuple):
    name: str
    type: Any
    default: Any  # `inspect.Parameter.empty` if it must be given
    option: Option


@functools.cache
def fields_of(struct: Any) -> tuple[Field, ...]:
    return tuple(
        Field(
            field.name, kind, inspect.Parameter.empty if field.required else field.default, option
        )
        for field in msgspec.structs.fields(struct)
        for kind, option in [get_args(field.type)]
    )


class Options(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A group of options, which are checked when it is made."""

    def __post_init__(self) -> None:
        for name, _, default, option in fields_of(type(self)):
            if (value := getattr(self, name)) is default:
                continue
            if option.choices:
                require_choice(name, value, option.choices)
            if option.check:
                option.check(name, value)

    @classmethod
    def taken_from(cls, wider: "Options", **changes: Any) -> Self:
        """This group alone, out of a stage or a call's keywords that has more."""
        return cls(**{name: getattr(wider, name) for name in cls.__struct_fields__} | changes)


def documented(target: Subject, struct: Any = None) -> Subject:
    """Add a struct's options to the `Args` of a docstring; by default, to the struct's own."""
    entries = [
        textwrap.fill(
            f"{name}: {option.help} {option.more}".rstrip(),
            width=96,
            initial_indent=" " * 4,
            subsequent_indent=" " * 8,
        )
        for name, _, _, option in fields_of(struct or target)
    ]
    paragraphs = inspect.cleandoc(target.__doc__ or "").split("\n\n")
    if not any(paragraph.startswith("Args:") for paragraph in paragraphs):
        paragraphs.insert(len(paragraphs) - 1, "Args:")  # the example comes last
    target.__doc__ = "\n\n".join(
        "\n".join([paragraph, *entries]) if paragraph.startswith("Args:") else paragraph
        for paragraph in paragraphs
    )
    return target


class with_options(Generic[Keywords]):
    """Give a function a keyword for each field of a struct, in place of its parameter `options`.

    `help` and `inspect.signature` show the keywords, and type checkers know them too when the
    function has one other parameter.
    """

    def __init__(self, struct: Callable[Keywords, Options]) -> None:
        self._struct: Any = struct

    @overload
    def __call__(
        self, function: Callable[[Subject, Any], Result]
    ) -> Callable[Concatenate[Subject, Keywords], Result]: ...

    @overload
    def __call__(self, function: Callable[..., Result]) -> Callable[..., Result]: ...

    def __call__(self, function: Callable[..., Any]) -> Any:
        declared = fields_of(self._struct)
        names = {field.name for field in declared}

        @functools.wraps(function)
        def call(*arguments: Any, **keywords: Any) -> Any:
            given = {name: keywords.pop(name) for name in names & set(keywords)}
            return function(*arguments, **keywords, options=self._struct(**given))

        signature = inspect.signature(function)
        parameters = [own for own in signature.parameters.values() if own.name != "options"]
        parameters += [
            inspect.Parameter(
                name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=kind
            )
            for name, kind, default, _ in declared
        ]
        call.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
        return documented(call, self._struct)
