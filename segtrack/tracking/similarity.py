"""How a whole picture moves when its camera does."""

from typing import NamedTuple

from segtrack.shapes import Point


class Similarity(NamedTuple):
    """A turn and a zoom, and then a shift. Points are complex numbers, x + iy."""

    factor: complex = 1
    shift: complex = 0

    def __call__(self, point: Point) -> Point:
        moved = self.factor * complex(*point) + self.shift
        return moved.real, moved.imag

    def then(self, other: "Similarity") -> "Similarity":
        return Similarity(other.factor * self.factor, other.factor * self.shift + other.shift)

    def mean_with(self, other: "Similarity") -> "Similarity":
        return Similarity((self.factor + other.factor) / 2, (self.shift + other.shift) / 2)

    @property
    def inverse(self) -> "Similarity":
        return Similarity(1 / self.factor, -self.shift / self.factor)


STILL = Similarity()
