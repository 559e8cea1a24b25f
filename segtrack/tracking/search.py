"""Where else a doubtful or missing target might be, at a cost bounded for any size of frame."""

import math

import cv2
import numpy as np

from segtrack.core.patches import colour_bins
from segtrack.tracking.cues import ColourCue
from segtrack.tracking.pose import Grid, Pose, Sampler

_SAMPLES_PER_SIDE = 8
_MOST_SAMPLES = 256  # along each side of a swept area
_TELLING_COLOUR = 0.3
_TURNS = (0.6, -0.6, 1.4, -1.4, 2.2, -2.2, math.pi)
_GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))


class Search:
    def __init__(self, sampler: Sampler, frame: np.ndarray, pose: Pose) -> None:
        self._sampler, self._count = sampler, 0
        self.remember(frame, pose)

    def remember(self, frame: np.ndarray, pose: Pose) -> None:
        """Keep the pose, and a thumbnail, of a frame in which the target was clear."""
        self.pose = pose
        _, _, width, height = pose.box
        # A little of the surround gives even a flat target something to match.
        columns, rows = (
            min(max(3, round(1.3 * side / self._step)), 64) for side in (width, height)
        )
        self._thumbnail = self._sample(frame, pose.x, pose.y, columns, rows)

    @property
    def _step(self) -> float:
        return max(1.0, self.pose.side / _SAMPLES_PER_SIDE)

    def _sample(self, frame: np.ndarray, x: float, y: float, columns: int, rows: int) -> np.ndarray:
        return self._sampler.patch(
            frame, Pose(x, y, self._step, self._step), Grid(columns, rows, 1, 1), 1
        )

    def propose(
        self, frame: np.ndarray, last: Pose, best: Pose, missing: int, colour: ColourCue | None
    ) -> list[Pose]:
        """Poses to try, given where the target should be and the `best` that was found there."""
        self._count += 1
        radius = (
            1.3
            * self.pose.side
            * (1 + min(missing, 60) / 10)
            * math.sqrt(0.2 + 0.8 * (self._count * 0.7548 % 1))
        )
        angle = self._count * _GOLDEN_ANGLE
        places = [(last.x + radius * math.cos(angle), last.y + radius * math.sin(angle))]
        colour = colour if colour and colour.usual > _TELLING_COLOUR else None
        if colour or missing:
            places += self._sweep(frame, last, missing, colour)
        poses = [self.pose.at(*place) for place in places]
        turned = (poses[-1] if colour else best)._replace(
            angle=self.pose.angle + _TURNS[self._count % len(_TURNS)]
        )
        return [*poses, turned]

    def _sweep(
        self, frame: np.ndarray, last: Pose, missing: int, colour: ColourCue | None
    ) -> list[tuple[float, float]]:
        """Look coarsely over a wide area: around the last place, and by turns all the frame."""
        step, extents = self._step, np.array(frame.shape[1::-1])
        most = min(_MOST_SAMPLES, (6 + 2 * missing) * _SAMPLES_PER_SIDE)
        size = np.maximum(
            np.minimum(extents / step + 1, most), self._thumbnail.shape[1::-1]
        ).astype(int)
        spare = (extents - size * step).clip(0)
        corner = np.clip((last.x, last.y) - size * step / 2, 0, spare)
        if most == _MOST_SAMPLES and self._count % 4:
            counts = np.ceil(spare / (0.9 * size * step)).astype(int) + 1
            turn = np.array(
                np.unravel_index((self._count - self._count // 4) % counts.prod(), tuple(counts))
            )
            corner = spare * turn / np.maximum(counts - 1, 1)
        patch = self._sample(frame, *(corner + size * step / 2).tolist(), *size.tolist())

        def peak(scores: np.ndarray) -> tuple[float, float]:
            xs, ys = (
                start + (np.arange(n) + (whole - n + 1) / 2) * step
                for start, n, whole in zip(corner, scores.shape[::-1], size, strict=True)
            )
            away = ((xs - last.x) ** 2 + (ys[:, None] - last.y) ** 2) / (
                self.pose.side * (4 + missing**1.5)
            ) ** 2
            row, column = np.unravel_index((scores / (1 + away)).argmax(), scores.shape)
            return float(xs[column]), float(ys[row])

        places = []
        if missing:
            grey = (cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) for image in (patch, self._thumbnail))
            places.append(peak(cv2.matchTemplate(next(grey), next(grey), cv2.TM_CCOEFF_NORMED)))
        if colour:
            cells = colour.likelihood(colour_bins(patch), 1)
            width, height = (max(1, int(side / step)) for side in self.pose.box[2:])
            places.append(
                peak(
                    cv2.blur(cells, (width, height))
                    - cv2.blur(cells, (2 * width + 1, 2 * height + 1))
                )
            )
        return places
