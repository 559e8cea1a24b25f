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
            "A table of name, frame, x, y, width, height; a repeated name corrects its track. "
            "Or tracks that were written before, or a benchmark's truth (OTB, VOT).",
            metavar="FILE",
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
            "A detected target keeps its id through this many runs of the detector that miss it.",
            check=partial(require_count, least=0),
            metavar="N",
        ),
    ] = defaults.MAX_GAP
    detections: Annotated[
        str | None,
        Option(
            "A detector's boxes: MOTChallenge's rows, or a table with a frame column.",
            metavar="FILE",
        ),
    ] = None
    divisions: Annotated[
        bool | None,
        Option(
            "Whether a detected object that comes apart has divided, as a cell does.",
            "By default it has if the detect stage's network found it.",
            when_unset="with --detect objects",
        ),
    ] = None
