"""What a detector gives, in any of the forms that detectors have."""

import math
import reprlib
from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from numbers import Real
from typing import Any

import cv2
import numpy as np

from segtrack.errors import DataError, UsageError
from segtrack.objects.result import Objects
from segtrack.shapes import Box, Outline, centre_of, outlines_of, shared_area

_ROW = "x, y, width, height[, score[, class]]"


@dataclass(frozen=True)
class Detection:
    """Something that a detector found in one frame.

    Attributes:
        box: Zero-based (x, y, width, height), in the source's pixels.
        outline: Its pixels, if the detector knows them.
        score: How sure the detector is, from 0 to 1, if it says.
        category: Its class, as a name or a number, if the detector says.

    Example:
        >>> segtrack.Detection((10, 20, 30, 40), score=0.9, category="cat")
        Detection(box=(10, 20, 30, 40), score=0.9, category='cat')
    """

    box: Box
    outline: Outline | None = field(default=None, compare=False)
    _: KW_ONLY
    score: float | None = None
    category: str | int | None = None

    @classmethod
    def from_corners(cls, rows: Iterable[Sequence[Any]]) -> list["Detection"]:
        """Read boxes that are given by their corners, as most networks give them.

        Args:
            rows: Each is (left, top, right, bottom[, score[, class]]), in pixels.

        Returns:
            A `Detection` for each row.

        Example:
            >>> segtrack.Detection.from_corners([(10, 20, 40, 60, 0.9, 2)])
            [Detection(box=(10.0, 20.0, 30.0, 40.0), score=0.9, category=2)]
        """
        return [replace(one, box=_sized(one.box)) for one in map(_from_row, _rows(rows))]

    def __repr__(self) -> str:
        known = {"box": self.box, "score": self.score, "category": self.category}
        parts = (f"{name}={value!r}" for name, value in known.items() if value is not None)
        return f"Detection({', '.join(parts)})"


def read_detections(
    given: Any, shape: Sequence[int], *, may_be_corners: bool = False
) -> list[Detection]:
    """Check a detector's result for a picture of this shape. Empty boxes are left out.

    With `may_be_corners`, rows that seem to be those are refused.
    """
    height, width = shape[:2]
    if isinstance(given, Objects):
        found = from_objects(given)
    elif hasattr(given, "xyxy") and hasattr(given, "confidence"):
        found = _from_supervision(given)
    elif isinstance(given, np.ndarray) and given.shape[-2:] == (height, width):
        found = [Detection(outline.box, outline) for outline in _from_pixels(given)]
    else:
        rows = _rows(given)
        found = [row if isinstance(row, Detection) else _from_row(row) for row in rows]
        if may_be_corners:
            plain = [one.box for one, row in zip(found, rows, strict=True) if one is not row]
            _refuse_corners(plain, width, height)
    found = [_checked(one, (height, width)) for one in found]
    found = [one for one in found if all(map(math.isfinite, one.box)) and min(one.box[2:]) > 0]
    if found and all(max(one.box) <= 1 and min(one.box[2:]) < 1 for one in found):
        raise DataError(
            f"the detection {_spelled(found[0].box)} is in shares of the picture: "
            f"multiply by its size, {width} x {height}, to give pixels"
        )
    return [one for one in found if shared_area(one.box, (0, 0, width, height))]


def from_objects(objects: Objects) -> list[Detection]:
    """Those of a scene in tiles have no outlines."""
    if len(objects.layout.shape) > 2:
        raise DataError("only flat frames can be tracked, not the objects of a volume")
    labels, found = objects.labels, []
    rows = zip(objects.boxes.tolist(), objects.scores.tolist(), strict=True)
    for number, ((x, y, width, height), score) in enumerate(rows, 1):
        outline = None
        if isinstance(labels, np.ndarray):
            outline = Outline(x, y, labels[y : y + height, x : x + width] == number, labels.shape)
        box = float(x), float(y), float(width), float(height)
        found.append(Detection(box, outline, score=None if math.isnan(score) else round(score, 3)))
    return found


def _from_pixels(given: np.ndarray) -> list[Outline]:
    """A label image; one mask, with an object in each of its parts; or a mask for each object."""
    if given.ndim == 3:
        return [Outline.from_mask(mask > 0.5) for mask in given]
    if given.dtype == bool:
        return outlines_of(cv2.connectedComponents(given.astype(np.uint8))[1])
    if given.dtype.kind not in "iu":
        raise DataError(f"a label image must hold whole numbers, not {given.dtype}")
    return outlines_of(given)


def _from_supervision(given: Any) -> list[Detection]:
    def column(values: Any) -> Any:
        return [None] * len(given.xyxy) if values is None else values

    classes = column(given.data.get("class_name", given.class_id))
    columns = given.xyxy.tolist(), column(given.mask), column(given.confidence), classes
    return [
        Detection(
            _sized(corners),
            None if mask is None else Outline.from_mask(np.asarray(mask)),
            score=score,
            category=category,
        )
        for corners, mask, score, category in zip(*columns, strict=True)
    ]


def _rows(given: Any) -> list[Any]:
    if isinstance(given, str) or not np.iterable(given):
        raise UsageError(f"detections are rows of {_ROW}, not {given!r}")
    return given.tolist() if hasattr(given, "tolist") else list(given)


def _from_row(row: Any) -> Detection:
    values = list(row) if np.iterable(row) and not isinstance(row, str) else []
    try:
        x, y, width, height, score, category, *_ = [*values, None, None]
        box = float(x), float(y), float(width), float(height)
        if len(values) <= 6:
            score = None if score is None else float(score)
            return Detection(box, score=score, category=_as_category(category))
    except (TypeError, ValueError) as error:
        if isinstance(error, DataError):
            raise
    raise UsageError(f"each detection is a row of {_ROW}, not {reprlib.repr(row)}")


def _sized(corners: Sequence[float]) -> Box:
    left, top, right, bottom = corners
    return left, top, right - left, bottom - top


def _as_category(given: Any) -> str | int | None:
    """A class in an array of floats is still a whole number."""
    if given is None or isinstance(given, str):
        return None if given is None else str(given)
    if math.isnan(number := float(given)):
        return None
    if number % 1:
        raise DataError(f"a class is a name or a whole number, not {number:g}: a row is {_ROW}")
    return int(number)


def _checked(one: Detection, shape: tuple[int, int]) -> Detection:
    score, outline = one.score, one.outline
    if score is not None and not (isinstance(score, Real) and not (score < 0 or score > 1)):
        raise DataError(f"a detection's score is from 0 to 1, not {score}: a row is {_ROW}")
    if outline and outline.frame_shape != shape:
        raise DataError(f"a mask has shape {outline.frame_shape}, but the frame has {shape}")
    return Detection(
        _from_row(one.box).box,
        outline if outline and outline.pixels.any() else None,
        score=None if score is None or math.isnan(score) else float(score),
        category=_as_category(one.category),
    )


def _refuse_corners(boxes: list[Box], width: int, height: int) -> None:
    """Rows are sizes. But say so if they make sense only as corners, and do not track nonsense."""
    boxes = [box for box in boxes if min(box[2:]) > 0]
    if all(x <= right <= width + 1 and y <= bottom <= height + 1 for x, y, right, bottom in boxes):
        for box in boxes:
            x, y = centre_of(box)
            if x > width or y > height:
                raise DataError(
                    f"the detection {_spelled(box)} seems to give two corners, but a row is "
                    f"{_ROW}: pass corners through segtrack.Detection.from_corners"
                )


def _spelled(box: Box) -> str:
    return ",".join(f"{value:g}" for value in box)
