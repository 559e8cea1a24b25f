"""Plots of tracks, clusters and fits. They use no pyplot, so no global state and no window."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from segtrack.drawing.targets import colour_of

_MOST_POINTS = 50_000
_MOST_IN_LEGEND = 12


def _figure(panels: int) -> tuple[Figure, list[Any]]:
    figure = Figure((6 * panels, 4.8), dpi=130, layout="constrained")
    return figure, list(figure.subplots(1, panels, squeeze=False)[0])


def _plain(text: str) -> str:
    """Keep matplotlib from reading a name as mathematics."""
    return text.replace("$", r"\$")


class TrackSeries(NamedTuple):
    """One target, with a value for each frame; NaN where it has none."""

    label: str
    time: np.ndarray
    column: np.ndarray  # where it is over the first frame, in pixels
    row: np.ndarray
    is_tracked: np.ndarray  # 1 or 0
    x: np.ndarray  # in the user's axes and unit
    y: np.ndarray
    speed: np.ndarray
    score: np.ndarray


def plot_tracks(
    tracks: Mapping[int, TrackSeries],
    backdrop: np.ndarray,
    box: Sequence[float],
    origin: Sequence[float] | None,
    unit: str,
    time_unit: str,
) -> Figure:
    """The paths over the first frame, which fills `box`, and the rest over time."""
    figure = Figure((12, 7.5), dpi=130, layout="constrained")
    panels = figure.subplot_mosaic([["paths", "x"], ["paths", "y"], ["score", "speed"]])
    paths, unit = panels["paths"], _plain(unit)
    paths.imshow(backdrop, extent=(box[0], box[0] + box[2], box[1] + box[3], box[1]), alpha=0.5)
    lines = []
    for number, track in tracks.items():
        colour, missed = 0.8 * np.array(colour_of(number)) / 255, track.is_tracked == 0
        lines += _plot_seen(paths, track.column, track.row, missed, colour)
        paths.plot(track.column[:1], track.row[:1], "o", color=colour)
        for name in ("x", "y", "speed"):
            _plot_seen(panels[name], track.time, getattr(track, name), missed, colour)
        panels["score"].plot(track.time, track.score, color=colour, linewidth=1)
        panels["score"].plot(track.time[missed], track.score[missed], "x", color=colour, ms=4)
    if origin:
        paths.plot(*origin, "k+", markersize=14)
    paths.set(title="Paths (dotted where not tracked)", xlabel="x (px)", ylabel="y (px)")
    labels = {
        "x": f"x ({unit})",
        "y": f"y, {'up' if origin else 'down'} ({unit})",
        "speed": f"speed ({unit}/{time_unit})",
        "score": "score",
    }
    for name, label in labels.items():
        panels[name].set(xlabel=f"time ({time_unit})", ylabel=label)
        panels[name].grid(alpha=0.3)
    panels["y"].yaxis.set_inverted(not origin)  # so that a fall looks like one
    panels["speed"].set_ylim(0, 1.08 * panels["speed"].get_ylim()[1])
    panels["score"].set(title="Crosses where not tracked", ylim=(-0.02, 1.02))
    if 0 < len(tracks) <= _MOST_IN_LEGEND:
        panels["score"].legend(lines, [_plain(track.label) for track in tracks.values()])
    return figure


def _plot_seen(
    panel: Any, x: np.ndarray, y: np.ndarray, missed: np.ndarray, colour: np.ndarray
) -> list[Any]:
    panel.plot(x, y, ":", color=colour, linewidth=1)
    return panel.plot(x, np.where(missed, np.nan, y), color=colour)


def plot_clusters(
    points: np.ndarray,
    labels: np.ndarray,
    modes: np.ndarray,
    names: Sequence[str],
    paths: Sequence[tuple[np.ndarray, np.ndarray]],
) -> Figure:
    """Show the first two axes. `paths` holds the positions and densities of any recorded climbs."""
    figure, panels = _figure(2 if paths else 1)
    stride, flat = -(-len(points) // _MOST_POINTS), points.shape[1] == 1
    points, labels = points[::stride], labels[::stride]
    heights = labels if flat else points[:, 1]
    panels[0].scatter(
        points[:, 0], heights, s=7, c=colormaps["tab20"](labels * 7 % 20), linewidths=0
    )
    panels[0].plot(modes[:, 0], np.arange(len(modes)) if flat else modes[:, 1], "k+", markersize=9)
    panels[0].set(xlabel=_plain(names[0]), ylabel="cluster" if flat else _plain(names[1]))
    panels[0].set_title(f"{len(modes)} clusters")
    for positions, densities in paths:
        if not flat:
            panels[0].plot(positions[:, 0], positions[:, 1], "k", linewidth=0.5, alpha=0.6)
        panels[1].plot(densities, linewidth=0.7)
    if paths:
        panels[1].set(title="Density along each path", xlabel="step", xscale="symlog", xlim=0)
    return figure


def plot_fit(
    x: np.ndarray, y: np.ndarray, fitted: np.ndarray, bias: np.ndarray, names: Sequence[str]
) -> Figure:
    """With one input, the fit along it; with more, the fit against the data."""
    figure, (fits, biases) = _figure(2)
    single = x.shape[1] == 1
    along = x[:, 0] if single else fitted - bias
    order = np.argsort(along)[:: -(-len(y) // _MOST_POINTS)]
    style = "-" if single else "."
    fits.plot(along[order], y[order], ".", color="0.7", markersize=3, label="data")
    fits.plot(along[order], fitted[order], style, label="fitted")
    fits.plot(along[order], (fitted - bias)[order], label="corrected")
    biases.plot(along[order], bias[order], style)
    label = _plain(names[0]) if single else "corrected"
    fits.set(xlabel=label, ylabel=_plain(names[-1]))
    biases.set(xlabel=label, ylabel="estimated bias")
    fits.legend()
    return figure
