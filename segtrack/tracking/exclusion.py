"""No pixel belongs to two targets. One that two claim goes to the firmer claim."""

from collections.abc import Iterable

import numpy as np

from segtrack.masks.window import ViewWindow
from segtrack.shapes import Outline
from segtrack.tracking.mask_tracker import MaskTracker

# In log-odds, for each factor of e in area. So a face keeps its pixels within a person's outline.
_SMALLER_FIRST = 1.5


def share_out(trackers: Iterable[object], newest: object = None) -> None:
    """Settle the latest outlines of those that have any. Only `newest`, if given, has changed."""
    found = {
        one: one.target.outline
        for one in trackers
        if isinstance(one, MaskTracker) and one.target.outline
    }
    claims = list(found.items())
    boxes = np.array([outline.box for outline in found.values()], int).reshape(-1, 4)
    starts, ends = boxes[:, :2], boxes[:, :2] + boxes[:, 2:]
    lost: dict[MaskTracker, np.ndarray] = {}
    for at, (tracker, outline) in enumerate(claims):
        if newest not in (None, tracker):
            continue
        shared_starts = np.maximum(starts, starts[at])
        sizes = np.minimum(ends, ends[at]) - shared_starts
        for other_at in np.flatnonzero((sizes > 0).all(1)):
            if other_at < at or (newest and other_at > at):
                window = ViewWindow(*shared_starts[other_at].tolist(), *sizes[other_at].tolist())
                _settle(claims[other_at], (tracker, outline), window, lost)
    for tracker, pixels in lost.items():
        tracker.give_up(pixels)


def _settle(
    first: tuple[MaskTracker, Outline],
    second: tuple[MaskTracker, Outline],
    window: ViewWindow,
    lost: dict[MaskTracker, np.ndarray],
) -> None:
    """Note in `lost`, within each one's own box, the pixels that the other wins."""
    shared = first[1].within(window) & second[1].within(window)
    if not shared.any():
        return
    one, other = (
        tracker.claim(window) - _SMALLER_FIRST * np.log(outline.pixels.sum())
        for tracker, outline in (first, second)
    )
    for (tracker, outline), loses in ((first, one < other), (second, one >= other)):
        pixels = lost.setdefault(tracker, np.zeros_like(outline.pixels))
        own = window._replace(left=window.left - outline.left, top=window.top - outline.top)
        pixels[own.slices] |= shared & loses
