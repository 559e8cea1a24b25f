"""No pixel belongs to two targets. One that two claim goes to the firmer claim."""

from collections.abc import Iterable

import numpy as np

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
    claims = list(found.items())
    boxes = np.array([outline.box for outline in found.values()], int).reshape(-1, 4)
    starts, ends = boxes[:, :2], boxes[:, :2] + boxes[:, 2:]
    lost: dict[Track, np.ndarray] = {}
    for at, (track, outline) in enumerate(claims):
        if newest not in (None, track):
            continue
        shared_starts = np.maximum(starts, starts[at])
        sizes = np.minimum(ends, ends[at]) - shared_starts
        for other_at in np.flatnonzero((sizes > 0).all(1)):
            if other_at < at or (newest and other_at > at):
                window = ViewWindow(*shared_starts[other_at].tolist(), *sizes[other_at].tolist())
                _settle(claims[other_at], (track, outline), window, lost)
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
