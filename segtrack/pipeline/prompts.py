"""Which of a user's boxes are due in which frame. None is passed over unless that was asked."""

from collections import defaultdict
from collections.abc import Iterator

from segtrack.errors import DataError, UsageError
from segtrack.io.boxes import Prompt
from segtrack.pipeline.frame import Frame
from segtrack.pipeline.stage import Frames


def when_due(
    frames: Frames, prompts: list[Prompt], file: str | None
) -> Iterator[tuple[Frame, list[Prompt]]]:
    """Yield each frame with its prompts, in the order given. `file` is where their rows are."""
    waiting: dict[int, list[Prompt]] = defaultdict(list)
    last: Frame | None = None
    for frame in frames:
        if last is None:
            for prompt in prompts:
                waiting[frame.index if prompt.frame is None else prompt.frame].append(prompt)
            if (early := min(waiting)) < frame.index:
                raise UsageError(
                    f"{file}: row {waiting[early][0].row} has a box in frame {early}, before the "
                    f"start at {frame.index}: start earlier, or give the box in a later frame"
                )
        due = waiting.pop(frame.index, [])
        # A box in a frame that is stepped over is no loss if its target has a newer one here.
        renewed = {prompt.name for prompt in due if prompt.name}
        for index in range(last.index + 1, frame.index) if last else ():
            for prompt in waiting.pop(index, []):
                if prompt.name not in renewed:
                    raise DataError(
                        f"{file}: row {prompt.row} has a box in frame {index}, which is stepped "
                        f"over: give it in frame {last and last.index} or {frame.index}"
                    )
        yield frame, due
        last = frame
    length = last and last.origin.length
    if length and (late := [index for index in waiting if index >= length]):
        raise DataError(
            f"{file}: row {waiting[min(late)][0].row} has a box in frame {min(late)}, but the "
            f"clip's last frame is {length - 1}: fix the row, or remove it"
        )
