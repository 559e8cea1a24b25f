"""No pixel belongs to two targets. One that two claim goes to the firmer claim."""

from collections.abc import Iterable

import numpy as np

from segtrack.core.boxes import shared_areas
from segtrack.masks.window import ViewWindow
from segtrack.shapes import Outline
from segtrack.tracking.track import Track

# In log-odds, for each factor of e in area. So a face keeps its pixels within a person's outline.
_SMALLER_FIRST = 1.5


def share_out(tracks: Iterable[Track], newest: Track | None = None) -> None:
    """Settle the latest outlines of those that have any. Only `newest`, if given, has changed."""
    found = {
        one: one.latest.outline for one in tracks if one.id and one.latest and one.latest.outline
    }
    if len(found) < 2:
        return
    claims, lost = list(found.items()), dict[Track, np.ndarray]()
    boxes = np.array([outline.bounds for outline in found.values()])
    rows = (
        np.arange(len(claims))
        if newest is None
        else np.flatnonzero([one is newest for one in found])
    )
    for row, other in np.argwhere(shared_areas(boxes[rows], boxes)).tolist():
        if other < (at := rows[row]) or (newest and other > at):
            start = np.maximum(boxes[at, :2], boxes[other, :2])
            end = np.minimum(boxes[at, :2] + boxes[at, 2:], boxes[other, :2] + boxes[other, 2:])
            _settle(
                claims[other],
                claims[at],
                ViewWindow(*start.tolist(), *(end - start).tolist()),
                lost,
            )
    for track, pixels in lost.items():
        track.give_up(pixels)


def _settle(
    first: tuple[Track, Outline],
    second: tuple[Track, Outline],
    window: ViewWindow,
    lost: dict[Track, np.ndarray],
) -> None:
    """Note in `lost`, within each one's own box, the pixels that the other wins."""
    shared = first[1].within(window) & second[1].within(window)
    if not shared.any():
        return
    one, other = (
        track.claim(window) - _SMALLER_FIRST * np.log(outline.area)
        for track, outline in (first, second)
    )
    for (track, outline), loses in ((first, one < other), (second, one >= other)):
        pixels = lost.setdefault(track, np.zeros_like(outline.pixels))
        own = window._replace(left=window.left - outline.left, top=window.top - outline.top)
        pixels[own.slices] |= shared & loses
