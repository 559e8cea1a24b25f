"""Plots of tracks, clusters and fits. They use no pyplot, so no global state and no window."""

from collections.abc import Mapping, Sequence
from typing import Any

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


def plot_tracks(
    tracks: Mapping[int, tuple[str, np.ndarray]],
    time_unit: str,
    backdrop: np.ndarray,
    box: Sequence[float],
) -> Figure:
    """`tracks` maps an id to a label and rows of time, x, y, score and whether it was tracked."""
    figure, (paths, scores) = _figure(2)
    paths.imshow(backdrop, extent=(box[0], box[0] + box[2], box[1] + box[3], box[1]), alpha=0.5)
    lines = []
    for number, (_, rows) in tracks.items():
        time, x, y, score, tracked = rows.T
        colour = 0.8 * np.array(colour_of(number)) / 255
        paths.plot(x, y, ":", color=colour, linewidth=1)
        lines += paths.plot(np.where(tracked, x, np.nan), y, color=colour)
        paths.plot(x[:1], y[:1], "o", color=colour)
        scores.plot(time, score, color=colour, linewidth=1)
        scores.plot(time[tracked == 0], score[tracked == 0], "x", color=colour, markersize=4)
    paths.set(title="Paths (dotted where predicted)", xlabel="x (px)", ylabel="y (px)")
    scores.set(
        title="Score (crosses where not tracked)", xlabel=f"time ({time_unit})", ylim=(-0.02, 1.02)
    )
    if 0 < len(tracks) <= _MOST_IN_LEGEND:
        scores.legend(lines, [_plain(label) for label, _ in tracks.values()])
    return figure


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
