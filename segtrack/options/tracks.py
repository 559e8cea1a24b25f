"""The options of tracking."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated

from segtrack import defaults
from segtrack.errors import require_count
from segtrack.options.declaration import Option, Options


class TrackOptions(Options, frozen=True, kw_only=True):
    box: Annotated[
        Sequence[float | Sequence[float]] | None,
        Option(
            "A target in the first frame.",
            "It is zero-based (x, y, width, height) in source pixels, or a list of such boxes.",
            metavar="X,Y,W,H",
            repeats=True,
        ),
    ] = None
    point: Annotated[
        Sequence[float | Sequence[float]] | None,
        Option(
            "Track the object under this point.",
            "It is (x, y) in source pixels, or a list of such points.",
            metavar="X,Y",
            repeats=True,
        ),
    ] = None
    boxes: Annotated[
        str | None,
        Option(
            "A table of name, frame, x, y, width, height; a repeated name corrects its track.",
            metavar="FILE.csv",
        ),
    ] = None
    first_mask: Annotated[
        str | None,
        Option(
            "A mask, a label image or a cut-out, which marks the targets in the first frame.",
            metavar="FILE",
        ),
    ] = None
    cues: Annotated[
        Sequence[str],
        Option(
            "What to search by: color, template or both.",
            metavar="A[,B]",
        ),
    ] = defaults.CUES
    outline: Annotated[bool, Option("Follow each target's pixels, and not only its box.")] = False
    max_gap: Annotated[
        int,
        Option(
            "A track of detections ends after this many frames without one.",
            check=partial(require_count, least=0),
        ),
    ] = 15
