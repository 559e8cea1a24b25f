"""The command line that repeats what the page shows."""

import os
import shlex
from collections.abc import Iterable

from segtrack.pipeline.inputs import Input


def spell_command(verb: str, opened: Input, flags: Iterable[str]) -> str:
    path, series = opened.path, [f"--series={opened.number}"] if opened.number else []
    name = f".{os.sep}{path}" if str(path).startswith("-") else str(path)
    words = ["segtrack", verb, name, *series, *flags]
    if os.name == "nt":
        return " ".join(word if shlex.quote(word) == word else f'"{word}"' for word in words)
    return shlex.join(words)


def spell_numbers(numbers: Iterable[float]) -> str:
    """Exactly, so that the command gives the same result."""
    return ",".join(repr(float(number)).removesuffix(".0") for number in numbers)
