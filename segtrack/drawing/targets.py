"""Targets on a picture: box, outline, id, state and trail."""

import itertools
from collections import deque
from collections.abc import Sequence

import cv2
import numpy as np

# None is red or grey, which on the viewer's timeline mean lost and occluded.
PALETTE = (
    (0, 230, 118), (0, 176, 255), (255, 214, 0), (224, 110, 255), (29, 233, 220),
    (255, 170, 60), (198, 255, 0), (140, 158, 255), (255, 170, 230), (170, 235, 255),
)  # fmt: skip
_TRAIL = 60
_SHIFT = 4  # sub-pixel bits, so that slow boxes glide
_DASH = 8
_FONT = cv2.FONT_HERSHEY_SIMPLEX


def colour_of(number: int) -> tuple[int, int, int]:
    return PALETTE[(number - 1) % len(PALETTE)]


class TargetPainter:
    """Draws one frame's targets after another's, and remembers their trails."""

    def __init__(self) -> None:
        self._trails: dict[int, deque[tuple[float, float]]] = {}
        self._lost = 0

    def begin(self, ids: Sequence[int]) -> None:
        self._trails = {number: self._trails.get(number, deque(maxlen=_TRAIL)) for number in ids}
        self._lost = 0

    def draw(
        self, picture: np.ndarray, number: int, label: str, state: str, box: Sequence[float] | None
    ) -> None:
        colour, width = colour_of(number), _line_width(picture)
        if box is None:
            self._trails[number].clear()
            self._lost += 1
            _caption(picture, label, 0, self._lost * 18 * width, colour)
            return
        x, y, across, down = box
        self._trails[number].append((x + across / 2, y + down / 2))
        _lines(picture, [np.array(self._trails[number])], colour, max(1, width - 1))
        draw_box(picture, colour, label, box, is_dashed=state != "tracked")


def draw_box(
    picture: np.ndarray,
    colour: tuple[int, ...],
    label: str,
    box: Sequence[float],
    is_dashed: bool = False,
) -> None:
    (x, y, across, down), width = box, _line_width(picture)
    corners = np.array([(x, y), (x + across, y), (x + across, y + down), (x, y + down), (x, y)])
    sides = _dashes(corners, width) if is_dashed else [corners]
    _lines(picture, sides, colour, max(2, width))  # video halves the colour of a thinner line
    _caption(picture, label, round(x), round(y), colour)


def draw_outline(
    picture: np.ndarray, number: int, window: tuple[slice, slice], pixels: np.ndarray
) -> None:
    if pixels.size:
        part, colour = picture[window], colour_of(number)
        part[pixels] = 0.65 * part[pixels] + 0.35 * np.array(colour)
        inner = cv2.erode(pixels.astype(np.uint8), np.ones((3, 3), np.uint8), borderValue=(0,))
        part[pixels & (inner == 0)] = colour


def _line_width(picture: np.ndarray) -> int:
    return max(1, round(max(picture.shape[:2]) / 700 + 0.6))


def _dashes(corners: np.ndarray, width: int) -> list[np.ndarray]:
    dashes = []
    for start, stop in itertools.pairwise(corners):
        count = int(np.clip(np.abs(stop - start).max() / (2 * _DASH * width), 2, 100))
        dashes += list(np.linspace(start, stop, 2 * count).reshape(-1, 2, 2))
    return dashes


def _lines(
    picture: np.ndarray, lines: list[np.ndarray], colour: tuple[int, ...], width: int
) -> None:
    points = [np.rint((line.clip(-1e6, 1e6) - 0.5) * 2**_SHIFT).astype(np.int32) for line in lines]
    cv2.polylines(picture, points, False, colour, width, cv2.LINE_AA, _SHIFT)


def _caption(picture: np.ndarray, text: str, x: int, y: int, colour: tuple[int, ...]) -> None:
    """Write on a tab whose lower left corner is at (x, y), moved to stay in the picture."""
    size = 0.3 + 0.1 * _line_width(picture) ** 1.3
    (width, height), below = cv2.getTextSize(text, _FONT, size, 1)
    x = max(0, min(x, picture.shape[1] - width - 4))
    y = max(height + below + 2, min(y, picture.shape[0]))
    cv2.rectangle(picture, (x, y - height - below - 2), (x + width + 3, y), colour, cv2.FILLED)
    cv2.putText(picture, text, (x + 2, y - below), _FONT, size, (0, 0, 0), 1, cv2.LINE_AA)
