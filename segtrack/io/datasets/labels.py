"""What the formats share: which targets are labels, and what their classes are called."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from segtrack.shapes import Box, clipped
from segtrack.tracking.target import Target

_UNNAMED = "object"


class Label(NamedTuple):
    target: Target
    box: Box  # within the picture
    number: int  # of its class, from 0


class Classes:
    """Numbers the classes in the order in which they come. A target's name can stand in for one."""

    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}

    @property
    def names(self) -> list[str]:
        return list(self._numbers) or [_UNNAMED]

    def labels(self, targets: Iterable[Target], shape: tuple[int, int]) -> Iterator[Label]:
        """Of those that show in a picture of this shape."""
        for target in targets:
            if target.box and min((box := clipped(target.box, shape))[2:]) > 0:
                name = target.name or _UNNAMED if target.category is None else str(target.category)
                yield Label(target, box, self._numbers.setdefault(name, len(self._numbers)))


def in_sight(targets: Iterable[Target]) -> list[Target]:
    """A guessed box would teach a network to see what is not there."""
    return [target for target in targets if target.state == "tracked"]
