"""Saving plots."""

import warnings
from pathlib import Path
from typing import Any

PLOT_SUFFIXES = (".png", ".svg", ".pdf")


def write_figure(path: Path, figure: Any) -> None:
    with warnings.catch_warnings():
        warnings.filterwarnings(
            "ignore", "Glyph .* missing"
        )  # a name in a script that the font lacks
        figure.savefig(path)
