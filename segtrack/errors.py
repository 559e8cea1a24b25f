"""The errors that segtrack raises on purpose. Each message is one line: cause, then way out."""

import importlib
import json
import math
from collections.abc import Collection
from numbers import Integral, Real
from pathlib import Path
from types import ModuleType
from typing import Any


class SegtrackError(Exception):
    """Base of every error below."""


class UsageError(SegtrackError, ValueError):
    """An option is wrong whatever the data. The command line exits with 2."""


class DataError(SegtrackError, ValueError):
    """The data cannot be read or used. The command line exits with 1."""


class MissingExtraError(SegtrackError, ImportError):
    """An optional dependency is not installed."""


def require_positive(name: str, value: object) -> None:
    if not (isinstance(value, Real) and 0 < float(value) < math.inf):
        raise UsageError(f"{name} must be a finite number above 0, not {value!r}")


def require_count(name: str, value: object, least: int = 1) -> None:
    if not (isinstance(value, Integral) and int(value) >= least):
        raise UsageError(f"{name} must be a whole number of {least} or more, not {value!r}")


def require_threads(threads: object) -> None:
    """None stands for every core."""
    if threads is not None:
        require_count("threads", threads)


def require_choice(name: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise UsageError(f"{name} must be one of {', '.join(choices)}, not {value!r}")


def check_numbers(name: str, form: str, values: Any) -> tuple[float, ...]:
    try:
        numbers = () if isinstance(values, str) else tuple(float(value) for value in values)
    except (TypeError, ValueError):
        numbers = ()
    if len(numbers) != form.count(",") + 1 or not all(map(math.isfinite, numbers)):
        raise UsageError(f"a {name} is the numbers {form}, not {values!r}")
    return numbers


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """Import an optional dependency, or say how to install the extra that brings it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f"{purpose} needs the {extra} extra: pip install {_requirement(extra)}"
        ) from error


def _requirement(extra: str) -> str:
    """Spell an extra with the place that this copy came from: the bare name is not on PyPI."""
    from importlib import metadata

    try:
        origin = json.loads(metadata.distribution("segtrack").read_text("direct_url.json") or "{}")
    except metadata.PackageNotFoundError:
        origin = {}
    if "url" not in origin:
        return f'"{Path(__file__).parents[1]}[{extra}]"'
    editable = "-e " if origin.get("dir_info", {}).get("editable") else ""
    scheme = "git+" if "vcs_info" in origin else ""
    return f'{editable}"segtrack[{extra}] @ {scheme}{origin["url"]}"'
