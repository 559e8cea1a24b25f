"""Setting many constants at once, where one run is too noisy to judge any one of them by.

All are varied together, up or down, in a factorial design in which each one's effect can be told
apart. Those with a clear effect move, if that beats the old values on new runs.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np
import tomli_w
from scipy.linalg import hadamard

Config = TypeVar("Config", bound=msgspec.Struct)
Changes = Mapping[str, Any]  # new values, by names such as "state.hold_confidence"
Merits = Callable[[Sequence[Config]], np.ndarray]  # gives (clips, configurations)

# In standard errors. With dozens of constants, weaker effects are mostly chance: acting on them
# gains on the fitted clips and loses on the others.
CLEAR = 3.0


def constants(config: msgspec.Struct) -> dict[str, float]:
    sections = msgspec.to_builtins(config).items()
    return {f"{section}.{name}": value for section, own in sections for name, value in own.items()}


def changed(config: Config, changes: Changes) -> Config:
    sections = msgspec.to_builtins(config)
    for address, value in changes.items():
        section, name = address.split(".")
        sections[section][name] = value
    return msgspec.convert(sections, type(config))


def rounded(value: float) -> float:
    return round(float(f"{value:.3g}"), 6)


def improve(config: Config, steps: Mapping[str, float], merits: Merits, recheck: Merits) -> Config:
    """`steps` has the factor by which each constant is tried up and down."""
    values = constants(config)
    signs = hadamard(1 << len(steps).bit_length())[:, 1 : len(steps) + 1]
    configs = [
        changed(config, {n: values[n] * steps[n] ** s for n, s in zip(steps, row, strict=True)})
        for row in signs.tolist()
    ]
    effects = merits(configs) @ signs  # (clips, constants)
    effects = dict(zip(steps, (effects.mean(0) / standard_error(effects)).tolist(), strict=True))
    # The best value is known only to lie on one side, so a constant goes half a step that way.
    moves = {
        name: rounded(values[name] * steps[name] ** math.copysign(0.5, effect))
        for name, effect in effects.items()
        if abs(effect) > CLEAR
    }
    for name, value in moves.items():
        print(f"{name}: {values[name]} to {value} ({effects[name]:+.1f} standard errors)")
    if not moves:
        return config
    configs = [config, changed(config, moves)]
    means = recheck(configs).mean(0)
    print("the merit without and with those moves:", means.round(4))
    return configs[means.argmax()]


def save(config: msgspec.Struct, path: Path, script: str) -> None:
    header = f"# Written by scripts/{script}. config.py says what each constant means.\n\n"
    path.write_text(header + tomli_w.dumps(msgspec.to_builtins(config)), "utf-8")
    print(f"wrote {path}")


def standard_error(per_clip: np.ndarray) -> np.ndarray:
    return per_clip.std(0, ddof=1) / np.sqrt(len(per_clip))
