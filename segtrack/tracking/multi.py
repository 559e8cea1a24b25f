"""Several targets at once, which keep off each other."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from numpy.typing import ArrayLike

from segtrack import defaults
from segtrack.errors import UsageError
from segtrack.tracking.cues import check_cues
from segtrack.tracking.exclusion import share_out
from segtrack.tracking.footage import Reel
from segtrack.tracking.pose import Pose
from segtrack.tracking.sampling import check_frame
from segtrack.tracking.target import Target
from segtrack.tracking.tracker import AnyTracker, check_dt, start_tracker

_NEAR = 2.0  # in the box's longer side: about as far as a search window reaches


def find_distractors(
    number: int, trackers: Mapping[int, AnyTracker], poses: Mapping[int, Pose]
) -> list[Pose]:
    """Of the predicted `poses`, those of other targets that this one could be drawn to."""
    tracker, own = trackers[number], poses.get(number)

    def is_near(pose: Pose) -> bool:
        if own is None or tracker.target.state != "tracked":  # it is searched for everywhere
            return True
        return max(abs(pose.x - own.x), abs(pose.y - own.y)) < _NEAR * max(own.width, own.height)

    return [
        pose
        for other, pose in poses.items()
        if other != number
        and is_near(pose)
        and tracker.appearance.resembles(trackers[other].appearance)
    ]


class MultiTracker:
    """Follows any number of targets, which can be added, corrected and removed at any frame.

    Targets that do not meet have no effect on each other.

    Args:
        cues: What to follow, as for `Tracker`.
        outline: Whether to find each target's pixels too, as `Target.mask`. No two share one.

    Example:
        >>> segtrack.MultiTracker(outline=True)
        MultiTracker(0 targets)
    """

    def __init__(self, *, cues: Sequence[str] = defaults.CUES, outline: bool = False) -> None:
        check_cues(cues)
        self._cues, self._outline = cues, outline
        self._trackers: dict[int, AnyTracker] = {}
        self._names: list[str] = []
        self._reel = Reel()

    @property
    def targets(self) -> list[Target]:
        """The latest state of every target, in order of id."""
        return [
            replace(tracker.target, id=number, name=self._names[number - 1])
            for number, tracker in self._trackers.items()
        ]

    def add(
        self,
        frame: ArrayLike,
        box: Sequence[float] | None = None,
        *,
        mask: ArrayLike | None = None,
        name: str = "",
    ) -> int:
        """Start a target.

        Args:
            frame: The current frame, (height, width[, channels]).
            box: The object's zero-based (x, y, width, height), in pixels.
            mask: In place of the box, (height, width), true on the object.
            name: What its `Target` is called.

        Returns:
            Its id. Ids count from 1, and are never reused.

        Example:
            >>> several, frame = segtrack.MultiTracker(), np.eye(60)
            >>> several.add(frame, (10, 10, 20, 20), name="ball"), several.targets[0].name
            (1, 'ball')
        """
        if len(self._trackers) >= defaults.MAX_TARGETS:
            raise UsageError(f"there can be at most {defaults.MAX_TARGETS} targets")
        number = len(self._names) + 1
        self._trackers[number] = start_tracker(frame, box, mask, self._cues, self._outline)
        self._names.append(name)
        if self._reel.is_empty:
            self._reel.advance(check_frame(frame))
        share_out(self._trackers.values(), self._trackers[number])
        return number

    def correct(
        self,
        id: int,
        frame: ArrayLike,
        box: Sequence[float] | None = None,
        *,
        mask: ArrayLike | None = None,
    ) -> None:
        """Say where a target truly is. It starts afresh from there, under the same id.

        Args:
            id: As `add` returned it.
            frame: The current frame, (height, width[, channels]).
            box: The object's zero-based (x, y, width, height), in pixels.
            mask: In place of the box, (height, width), true on the object.

        Example:
            >>> several, frame = segtrack.MultiTracker(), np.eye(60)
            >>> ball = several.add(frame, (10, 10, 20, 20))
            >>> several.correct(ball, frame, (30, 30, 20, 20))
            >>> several.targets[0].center
            (40.0, 40.0)
        """
        self._require(id)
        self._trackers[id] = start_tracker(frame, box, mask, self._cues, self._outline)
        share_out(self._trackers.values(), self._trackers[id])

    def remove(self, id: int) -> None:
        """Stop following a target.

        Args:
            id: As `add` returned it.

        Example:
            >>> several = segtrack.MultiTracker()
            >>> several.remove(several.add(np.eye(60), (10, 10, 20, 20)))
            >>> several.targets
            []
        """
        self._require(id)
        del self._trackers[id]

    def update(self, frame: ArrayLike, *, dt: float | None = None) -> list[Target]:
        """Find every target in the next frame.

        Args:
            frame: Of the same shape and type as those before.
            dt: The seconds since the frame before. Without it, there are 30 frames to a second.

        Returns:
            A `Target` for each, in order of id.

        Example:
            >>> several, frame = segtrack.MultiTracker(), np.zeros((60, 80), np.uint8)
            >>> frame[20:40, 10:30] = 255
            >>> square = several.add(frame, (10, 20, 20, 20))
            >>> [round(target.center[0]) for target in several.update(np.roll(frame, 4, axis=1))]
            [24]
        """
        image, dt, trackers = check_frame(frame), check_dt(dt), self._trackers
        footage = self._reel.advance(image)
        poses = {
            number: tracker.predict(footage, dt)
            for number, tracker in trackers.items()
            if tracker.target.state != "lost"
        }
        # Those in sight go first, so that a missing one cannot claim their places.
        for number in sorted(trackers, key=lambda n: trackers[n].target.state != "tracked"):
            was_missing = trackers[number].target.state != "tracked"
            target = trackers[number].update(footage, dt, find_distractors(number, trackers, poses))
            if was_missing and target.box and target.state == "tracked":
                poses[number] = Pose.from_box(target.box)
        share_out(trackers.values())
        return self.targets

    def _require(self, id: int) -> None:
        if id not in self._trackers:
            raise UsageError(f"there is no target {id!r}: the ids are {list(self._trackers)}")

    def __repr__(self) -> str:
        return f"MultiTracker({len(self._trackers)} targets)"
