"""A row of a table as the few lines that the page shows, each with its unit."""

import math
from collections.abc import Sequence
from typing import Any

from segtrack.io import units
from segtrack.segmentation.table import Table

Lines = list[tuple[str, str]]

_MOST_BANDS = 4  # so that the lines fit a small window
_SHORT = 16  # letters in the name of a CRS


def brief(*values: float) -> str:
    """With about four digits each, and no exponent for an everyday size."""
    return ", ".join(map(_brief, values))


def _brief(value: float) -> str:
    if abs(value) >= 10_000:
        return f"{value:,.0f}".replace(",", "\N{NARROW NO-BREAK SPACE}")
    return f"{value:.0f}" if abs(value) >= 1000 else f"{value + 0.0:.4g}"


def unit_name(unit: str) -> str:
    return "units" if unit == units.CUSTOM else unit


def region_lines(table: Table, label: int, bands: Sequence[str], shown: int) -> Lines:
    """Of many bands, only some from the one that is `shown` on."""
    row = {name: column[label - 1] for name, column in table.items()}
    unit, is_volume = unit_name(row["unit"]), "depth" in row
    centre = [row[name] for name in row if name in ("centroid_x", "centroid_y", "centroid_z")]
    lines = [("Label", str(label))]
    if is_volume:
        lines += [("Volume", f"{brief(row['area'])} {unit}³")]
        lines += [("Surface", f"{brief(row['perimeter'])} {unit}²")]
    else:
        lines += [("Area", f"{brief(row['area'])} {unit}²")]
        lines += [("Perimeter", f"{brief(row['perimeter'])} {unit}")]
    if "diameter" in row:
        lines += [("Diameter", f"{brief(row['diameter'])} {unit}")]
    lines += [("Roundness", f"{row['roundness']:.2f}")]
    if "crs" in row:
        lines += [
            (
                f"Centre in {row['crs'] if len(row['crs']) < _SHORT else 'the CRS'}",
                ", ".join(f"{value:.7g}" for value in centre),
            )
        ]
    else:
        lines += [("Centre", f"{brief(*centre)} {unit}")]
    box = [row[name] for name in ("x", "y", "z", "width", "height", "depth") if name in row]
    lines += [("Box", f"{brief(*box)} px")]
    first = max(min(shown, len(bands) - _MOST_BANDS), 0)
    for band, name in list(enumerate(bands))[first : first + _MOST_BANDS]:
        mean = f"{brief(row[f'mean_{band}'])} ± {brief(row[f'std_{band}'])}"
        lines.append((name if len(bands) > 1 else "Mean", mean))
    for name, title in (("score", "Score"), ("strength", "Merges at")):
        if not math.isnan(row.get(name, math.nan)):
            lines.append((title, f"{row[name]:.2f}"))
    return lines + [("On the border", "yes")] * bool(row.get("on_border"))


def track_lines(row: dict[str, Any]) -> Lines:
    unit, per = unit_name(row["unit"]), row["time_unit"]
    measures = {
        "Position": (("position_x", "position_y"), unit),
        "Speed": (("speed",), f"{unit}/{per}"),
        "Path so far": (("path_length",), unit),
        "Area": (("area",), f"{unit}²"),
    }
    lines = [(row["name"] or f"Target {row['id']}", row["state"]), ("Score", f"{row['score']:.2f}")]
    for title, (names, suffix) in measures.items():
        if row[names[0]] is not None:
            lines.append((title, f"{brief(*(row[name] for name in names))} {suffix}"))
    return [*lines, ("Against the", row["against"])]
