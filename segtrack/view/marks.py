"""What a user draws on one picture to say where an object is."""

from typing import Self

import msgspec

from segtrack.shapes import Box, Point, check_box, check_box_suits, check_point_suits


class Drawing(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    box: Box | None = None
    points: tuple[Point, ...] = ()
    exclude: tuple[Point, ...] = ()

    @property
    def shows_object(self) -> bool:
        return bool(self.box or self.points)

    def without(self, point: Point) -> Self:
        points, exclude = (
            tuple(one for one in some if one != point) for some in (self.points, self.exclude)
        )
        return msgspec.structs.replace(self, points=points, exclude=exclude)

    def clicked(self, point: Point, is_on: bool) -> Self:
        """A click takes the place of an earlier one on its pixel."""
        rest, side = self.without(point), "points" if is_on else "exclude"
        return msgspec.structs.replace(rest, **{side: (*getattr(rest, side), point)})

    def check(self, shape: tuple[int, ...]) -> None:
        if self.box:
            check_box_suits(check_box(self.box), shape)
        for point in (*self.points, *self.exclude):
            check_point_suits(point, shape)
