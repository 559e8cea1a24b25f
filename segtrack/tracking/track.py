"""One of several targets, through time."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np

from segtrack.masks.votes import SURE
from segtrack.masks.window import ViewWindow
from segtrack.shapes import Box, Outline
from segtrack.tracking.mask_tracker import MaskTracker
from segtrack.tracking.target import Target
from segtrack.tracking.tracker import AnyTracker


@dataclass(eq=False, slots=True)
class Identity:
    """Who a track is. Two tracks that were mixed up can exchange theirs."""

    id: int = 0  # 0 until there is enough evidence that it is a true thing
    name: str = ""
    is_given: bool = False  # by the user, so that it lasts until it is removed
    parent: int | None = None
    categories: dict[str | int, float] = field(default_factory=dict)  # the detector's votes
    portrait: np.ndarray = field(init=False)  # its signature over a long time
    looks: float = 0.0  # how many clear ones that is made of


@dataclass(eq=False, slots=True)
class Track:
    """A target that the user gave always has a `carrier`. One that a detector found has it only
    while the detector is idle or misses it, since a kernel tracker takes time and memory.

    `association.filters` describes the belief, and `association.signatures` the signatures.
    """

    latest: Target | None  # None while it is only remembered
    identity: Identity = field(default_factory=Identity)
    carrier: AnyTracker | None = None  # what follows it by its look

    belief: np.ndarray = field(init=False)
    signature: np.ndarray = field(init=False)  # to match detections by
    recent: np.ndarray = field(init=False)  # its signature since it last met another
    looks: float = 0.0  # how many clear ones that is made of
    shape: Outline | None = None  # its pixels when it was last seen, if the detector gives them
    strength: float = 0.0  # the evidence that it is a true thing, and is still there
    hits: int = 0  # detections in all
    misses: int = 0  # runs of the detector since it last found it
    unseen: float = 0.0  # frames since then
    parting: float = 0.0  # the evidence that it is dividing

    @property
    def id(self) -> int:
        return self.identity.id

    @property
    def is_shown(self) -> bool:
        return bool(self.identity.id and self.latest)

    @property
    def category(self) -> str | int | None:
        votes = self.identity.categories
        return max(votes, key=votes.__getitem__) if votes else None

    def report(self) -> Target | None:
        if not (self.latest and (who := self.identity).id):
            return None
        box, score, state = self.latest.box, self.latest.score, self.latest.state
        facts = box, score, state, who.id, who.name, self.latest.outline
        return Target(*facts, category=self.category, parent=who.parent)

    def claim(self, part: ViewWindow) -> np.ndarray:
        """The log-odds that each pixel of a part of its outline is its own."""
        if isinstance(self.carrier, MaskTracker) and self.latest is self.carrier.target:
            return self.carrier.claim(part)
        return np.full((part.height, part.width), 2 * SURE)  # a detector's word counts for more

    def give_up(self, pixels: np.ndarray) -> None:
        """Leave to other targets these pixels, which are given within the latest outline's box."""
        if isinstance(self.carrier, MaskTracker) and self.latest is self.carrier.target:
            self.carrier.give_up(pixels)
            self.latest = self.carrier.target
        elif self.latest and (whole := self.latest.outline):
            kept = replace(whole, pixels=whole.pixels & ~pixels).trimmed()
            self.latest = replace(self.latest, outline=kept if kept.pixels.size else None)


def shown_boxes(tracks: Iterable[Track]) -> list[Box]:
    return [one.latest.box for one in tracks if one.id and one.latest and one.latest.box]
