"""The cues together: where their responses peak in a search window, and with what confidence.

Adding a template's response to a histogram's is the idea of Bertinetto, Valmadre, Golodetz, Miksik
and Torr, "Staple: complementary learners for real-time tracking" (2016).
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from segtrack.core.responses import climb_response
from segtrack.tracking.config import TrackerConfig
from segtrack.tracking.cues import CUES
from segtrack.tracking.pose import CellGrid, Pose
from segtrack.tracking.sampling import Sampler, SearchWindow

_VISIBLE = 0.3  # a shift leaves this share of the target's size between it and the window's edge
_CLAIMED = 0.7  # a distractor claims the shifts within this share of the target's size
_LEAST_WEIGHT = 1e-6  # so that a lone cue counts, however poor it is
_LEAST_BASELINE = 0.01


class Candidate(NamedTuple):
    """The best place in one search window."""

    pose: Pose
    confidence: float
    responses: dict[str, float]  # each cue's, at that place
    streak: float = 0.0  # the confidence that it has as a streak, of which the cues know nothing


class Appearance:
    """All the cues of one target."""

    def __init__(
        self,
        sampler: Sampler,
        frame: np.ndarray,
        pose: Pose,
        names: Sequence[str],
        config: TrackerConfig,
    ) -> None:
        self._sampler = sampler
        fusion = config.fusion
        cells = fusion.small_window_cells if pose.side < fusion.small_side else fusion.window_cells
        grid = CellGrid.around(pose, cells, fusion.window_margin)
        window = SearchWindow(sampler, frame, pose, grid)
        # Sorted, so that even rounding does not depend on the order in which they are named.
        self.cues = {name: CUES[name](window, config) for name in sorted(set(names))}

        self._grid, (self._across, self._down) = grid, grid.shifts()
        is_visible = abs(self._across) < grid.columns / 2 - _VISIBLE * grid.width
        is_visible = is_visible & (abs(self._down) < grid.rows / 2 - _VISIBLE * grid.height)
        sigma = config.fusion.prior_width * grid.side
        gaussian = np.exp(-(self._across**2 + self._down**2) / (2 * sigma**2))
        self._flat_prior = is_visible.astype(np.float32)
        self._centred_prior = (is_visible * gaussian).astype(np.float32)

    @property
    def clarity(self) -> float:
        """How well the target usually stands out: the template's baseline, or another cue's."""
        return self.cues.get("template", next(iter(self.cues.values()))).baseline

    def find_near(
        self, frame: np.ndarray, pose: Pose, distractors: Sequence[Pose] = ()
    ) -> Candidate:
        """Search the window around a pose, preferring its middle and keeping off distractors."""
        prior = self._centred_prior
        for distractor in distractors:
            prior = prior * ~self._claimed_by(distractor, pose)
        return self._find(frame, pose, prior)

    def find_around(self, frame: np.ndarray, pose: Pose) -> Candidate:
        """Search the window around a pose, with no preference within it."""
        return self._find(frame, pose, self._flat_prior)

    def _claimed_by(self, distractor: Pose, pose: Pose) -> np.ndarray:
        """The shifts that lie on a distractor, and nearer to it than to where this target is."""
        grid = self._grid
        x, y = grid.to_cells(pose, distractor.x, distractor.y)
        dx, dy = self._across - x, self._down - y
        is_on = (abs(dx) < _CLAIMED * grid.width) & (abs(dy) < _CLAIMED * grid.height)
        return is_on & (dx**2 + dy**2 < self._across**2 + self._down**2 - 1)

    def _find(self, frame: np.ndarray, pose: Pose, prior: np.ndarray) -> Candidate:
        window = SearchWindow(self._sampler, frame, pose, self._grid)
        maps = {name: cue.respond(window) for name, cue in self.cues.items()}
        total: Any = sum(
            maps[name]
            * ((cue.response_weight + _LEAST_WEIGHT) / max(cue.baseline, _LEAST_BASELINE))
            for name, cue in self.cues.items()
        )
        row, column, across, down = climb_response(total, prior)
        shift = across + float(self._across[column]), down + float(self._down[row, 0])
        if len(self.cues) == 1:
            (only,) = self.cues.values()
            shift = only.refine(window, shift)
        responses = {name: float(one[row, column]) for name, one in maps.items()}
        found = pose.at(*self._grid.to_frame(pose, *shift)).within(frame.shape)
        return Candidate(found, self._confidence(responses), responses)

    def _confidence(self, responses: dict[str, float]) -> float:
        """The weighted geometric mean of the cues' matches."""
        logarithms = weights = 0.0
        for name, cue in self.cues.items():
            weight = cue.confidence_weight + _LEAST_WEIGHT
            logarithms += weight * math.log(cue.match(responses[name]))
            weights += weight
        return math.exp(logarithms / weights)

    def learn(self, frame: np.ndarray, pose: Pose, trust: float, dt: float) -> None:
        window = SearchWindow(self._sampler, frame, pose, self._grid)
        for cue in self.cues.values():
            cue.learn(window, trust, dt)

    def update_baselines(self, found: Candidate, dt: float) -> None:
        for name, cue in self.cues.items():
            cue.update_baseline(found.responses[name], dt)

    def fade_baselines(self, missing: float, dt: float) -> None:
        for cue in self.cues.values():
            cue.fade_baseline(missing, dt)

    def resembles(self, other: "Appearance") -> bool:
        """Whether no cue can tell two targets apart. Both have the same cues."""
        return all(cue.resembles(other.cues[name]) for name, cue in self.cues.items())
