"""Several targets at once: those that the user gives, and those that a detector finds."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from segtrack import defaults
from segtrack.errors import DataError, UsageError, require_count
from segtrack.masks.correcting import mask_from_clicks
from segtrack.masks.cutting import cut_out
from segtrack.masks.prompts import CutoutPrompt
from segtrack.shapes import Clicks, Outline, Point, check_point, each_of
from segtrack.tracking.carrying import carry
from segtrack.tracking.cues import check_cues
from segtrack.tracking.detections import Detection, read_detections
from segtrack.tracking.exclusion import share_out
from segtrack.tracking.footage import Reel
from segtrack.tracking.sampling import check_frame
from segtrack.tracking.target import Target
from segtrack.tracking.track import Identity, Track
from segtrack.tracking.tracker import check_dt, start_tracker

if TYPE_CHECKING:
    from segtrack.tracking.association.associator import Associator


class MultiTracker:
    """Follows any number of targets: those that you `add`, and those that your detector finds.

    Args:
        cues: What to follow, as for `Tracker`.
        outline: Whether to find each target's pixels too, as `Target.mask`. No two share one.
        max_gap: A detected target keeps its id through this many runs of the detector that miss it.
        divisions: Whether a detected target that comes apart has divided, as a cell does. It then
            ends, and two others start with its id as their `parent`.
            It needs detections with masks.

    Example:
        >>> segtrack.MultiTracker(outline=True)
        MultiTracker(0 targets)
    """

    def __init__(
        self,
        *,
        cues: Sequence[str] = defaults.CUES,
        outline: bool = False,
        max_gap: int = defaults.MAX_GAP,
        divisions: bool = False,
    ) -> None:
        check_cues(cues)
        require_count("max_gap", max_gap, least=0)
        self._cues, self._outline = cues, outline
        self._max_gap, self._divisions = max_gap, divisions
        self._tracks: list[Track] = []
        self._last_id, self._reel = 0, Reel()
        self._gives_sizes = False  # whether the detector has given a box that cannot be corners
        self._associator: Associator | None = None  # from the first detections on

    @property
    def targets(self) -> list[Target]:
        """The latest state of every target, in order of id."""
        return sorted(filter(None, map(Track.report, self._tracks)), key=lambda target: target.id)

    def add(
        self,
        frame: ArrayLike,
        box: Sequence[float] | None = None,
        *,
        mask: ArrayLike | None = None,
        name: str = "",
        category: str | int | None = None,
    ) -> int:
        """Start a target.

        Args:
            frame: The current frame, (height, width[, channels]).
            box: The object's zero-based (x, y, width, height), in pixels.
            mask: In place of the box, (height, width), true on the object.
            name: What its `Target` is called.
            category: Its class, which the exports of labels use.

        Returns:
            Its id. Ids count from 1, and are never reused.

        Example:
            >>> several, frame = segtrack.MultiTracker(), np.eye(60)
            >>> several.add(frame, (10, 10, 20, 20), name="ball"), several.targets[0].name
            (1, 'ball')
        """
        if len(self._tracks) >= defaults.MAX_TARGETS:
            raise UsageError(f"there can be at most {defaults.MAX_TARGETS} targets")
        votes = {} if category is None else {category: math.inf}
        track = self._start(Identity(self._last_id + 1, name, categories=votes), frame, box, mask)
        self._last_id = track.id
        return track.id

    def correct(
        self,
        id: int,
        frame: ArrayLike,
        box: Sequence[float] | None = None,
        *,
        mask: ArrayLike | None = None,
        points: Sequence[Point] = (),
        exclude: Sequence[Point] = (),
    ) -> None:
        """Say where a target truly is. It starts afresh from there, under the same id.

        Like one that you added, it then lasts until you remove it.

        Args:
            id: As `add` returned it.
            frame: The current frame, (height, width[, channels]).
            box: The object's zero-based (x, y, width, height), in pixels.
            mask: In place of the box, (height, width), true on the object.
            points: In place of either, each (x, y) at which a part is missing from its mask.
            exclude: Likewise, where its mask has taken something else. The rest of the mask stays.

        Example:
            >>> several, frame = segtrack.MultiTracker(), np.eye(60)
            >>> ball = several.add(frame, (10, 10, 20, 20))
            >>> several.correct(ball, frame, (30, 30, 20, 20))
            >>> several.targets[0].center
            (40.0, 40.0)
        """
        old = self._track_of(id)
        clicks = Clicks(*([*map(check_point, each_of(given))] for given in (points, exclude)))
        if clicks.points or clicks.exclude:
            if box is not None or mask is not None:
                raise UsageError("a target is corrected by a box, a mask or points: give one kind")
            draft = _seen_outline(old.latest, image := check_frame(frame))
            if not (draft or clicks.points):
                return  # it has no pixel to lose
            mask = mask_from_clicks(image, clicks, draft).mask
        self._start(old.identity, frame, box, mask, replacing=old)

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
        self._tracks.remove(self._track_of(id))

    def update(
        self, frame: ArrayLike, detections: Any = None, *, dt: float | None = None
    ) -> list[Target]:
        """Find every target in the next frame.

        Args:
            frame: Of the same shape and type as those before.
            detections: What your detector found in it: rows of (x, y, width, height[, score[,
                class]]), `Detection`s, a `supervision.Detections`, a label image, masks, or the
                result of `segtrack.detect`. Rows always hold sizes: pass corners through
                `Detection.from_corners`. None says that the detector did not run, and an empty
                list that it found nothing.
            dt: The seconds since the frame before. Without it, there are 30 frames to a second.

        Returns:
            A `Target` for each, in order of id. A detected one that is out of sight is left out.

        Example:
            >>> several, frame = segtrack.MultiTracker(), np.zeros((60, 80), np.uint8)
            >>> frame[20:40, 10:30] = 255
            >>> several.update(frame, [(10, 20, 20, 20, 0.9, "square")])
            [Target(1, tracked, box=(10.0, 20.0, 20.0, 20.0), score=0.90)]
            >>> (target,) = several.update(np.roll(frame, 4, axis=1), None)
            >>> target.id, target.category, round(target.center[0])
            (1, 'square', 24)
        """
        image, dt = check_frame(frame), check_dt(dt)
        found = None if detections is None else self._read(detections, image.shape)
        if self._tracks or self._associator:
            self._reel.check(image)
        footage = self._reel.advance(image)
        if found is not None and not self._associator:
            self._associator = self._new_associator(footage.before)
        if self._associator:
            self._tracks = self._associator.update(self._tracks, footage, found, dt)
            for track in self._tracks:
                if not track.id and self._associator.has_earned_id(track):
                    track.identity.id = self._last_id = self._last_id + 1
        else:
            carry(self._tracks, footage, dt)
            for track in self._tracks:
                track.latest = track.carrier.target if track.carrier else None
        share_out(self._tracks)
        return self.targets

    def _read(self, detections: Any, shape: tuple[int, ...]) -> list[Detection]:
        found = read_detections(detections, shape, may_be_corners=not self._gives_sizes)
        if len(found) > defaults.MAX_TARGETS:
            raise DataError(
                f"{len(found)} detections are past the limit of {defaults.MAX_TARGETS}: "
                "leave out the small or the unsure ones"
            )
        if found and self._divisions and not any(one.outline for one in found):
            raise UsageError("divisions are found from masks, but these detections are only boxes")
        self._gives_sizes |= any(
            one.box[2] < one.box[0] or one.box[3] < one.box[1] for one in found
        )
        return found

    def _new_associator(self, frame: np.ndarray) -> "Associator":
        from segtrack.tracking.association import associator, config  # which load much of SciPy

        rules = associator.Rules(self._cues, self._outline, self._max_gap, self._divisions)
        new = associator.Associator(frame, rules, config.CONFIG)
        for track in self._tracks:
            new.adopt(track, frame)
        return new

    def _start(
        self,
        identity: Identity,
        frame: ArrayLike,
        box: Any,
        mask: Any,
        replacing: Track | None = None,
    ) -> Track:
        carrier = start_tracker(frame, box, mask, self._cues, self._outline)
        track, identity.is_given = Track(carrier.target, identity, carrier), True
        if self._reel.is_empty:
            self._reel.advance(check_frame(frame))
        if self._associator:
            self._associator.adopt(track, check_frame(frame))
        if replacing:
            self._tracks[self._tracks.index(replacing)] = track
        else:
            self._tracks.append(track)
        share_out(self._tracks, track)
        return track

    def _track_of(self, id: int) -> Track:
        tracks = {track.id: track for track in self._tracks if track.id}
        if id not in tracks:
            raise UsageError(f"there is no target {id!r}: the ids are {sorted(tracks)}")
        return tracks[id]

    def __repr__(self) -> str:
        return f"MultiTracker({len(self.targets)} targets)"


def _seen_outline(target: Target | None, frame: np.ndarray) -> Outline | None:
    """That of a target which is in sight, even if only its box is followed."""
    if not (target and target.box and target.state == "tracked"):
        return None
    return target.outline or cut_out(frame, CutoutPrompt(target.box))[0]
