"""What marks give in their own frame, before the tracker has come that far."""

import functools
from collections.abc import Sequence

from segtrack.io.boxes import Prompt
from segtrack.options.tracks import TrackOptions
from segtrack.pipeline.follower import Follower
from segtrack.shapes import Box, Clicks, Point
from segtrack.tracking.target import Target
from segtrack.view.clip import Clip
from segtrack.view.tracks.work import TrackWork


class Previewer:
    def __init__(self, clip: Clip) -> None:
        self._clip, self._started = clip, functools.lru_cache(8)(self._start)

    def targets_in(self, work: TrackWork, index: int) -> Sequence[Target]:
        """Clicks that correct a tracked mask have no preview, since that mask is not yet known."""
        afresh = {
            str(subject.key)
            for subject in work.subjects
            if (mark := subject.mark_in(index)) and (mark.box or index == subject.start)
        }
        prompts = tuple(one for one in work.plan.due.get(index, ()) if one.name in afresh)
        if work.outline or any(isinstance(one.place, Clicks) for one in prompts):
            return self._started(index, prompts, work.outline) if prompts else ()
        return [Target(one.place, 1.0, "tracked", name=one.name) for one in prompts]

    def box_at(self, index: int, point: Point) -> Box:
        (target,) = self._started(index, (Prompt(None, "", Clicks((point,))),), False)
        assert target.box
        return target.box

    def _start(self, index: int, prompts: Sequence[Prompt], is_outlined: bool) -> Sequence[Target]:
        return Follower(TrackOptions(outline=is_outlined))(self._clip.frame(index), prompts).targets
