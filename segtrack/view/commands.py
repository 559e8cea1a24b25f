"""The command line that repeats what the page shows."""

import os
import shlex
from collections.abc import Iterable
from pathlib import Path


def spell_command(verb: str, path: Path, flags: Iterable[str]) -> str:
    name = f".{os.sep}{path}" if str(path).startswith("-") else str(path)
    words = ["segtrack", verb, name, *flags]
    if os.name == "nt":
        return " ".join(word if shlex.quote(word) == word else f'"{word}"' for word in words)
    return shlex.join(words)


def spell_numbers(numbers: Iterable[float]) -> str:
    """Exactly, so that the command gives the same result."""
    return ",".join(repr(float(number)).removesuffix(".0") for number in numbers)
