"""The list of suites. Each is the module of its name, whose `run(bench)` yields tables."""

import importlib
from collections.abc import Iterator
from typing import Literal, NamedTuple

from benchmarks.bench import Bench
from benchmarks.figures import Table


class Suite(NamedTuple):
    """A suite's module, and when it runs.

    Attributes:
        kind: The gate runs the "quality" suites, and a full run the "speed" ones too. Those "on
            request" take very long or need special hardware, and run only when named.
    """

    module: str
    kind: Literal["quality", "speed", "on request"]

    def run(self, bench: Bench) -> Iterator[Table]:
        # Imported late, so that the gate does not load what only the other suites need.
        return importlib.import_module(f"{__name__}.{self.module}").run(bench)


SUITES = {
    suite.module: suite
    for suite in (
        Suite("photos", "quality"),
        Suite("nuclei", "quality"),
        Suite("objects", "quality"),
        Suite("fields", "quality"),
        Suite("superpixels", "quality"),
        Suite("steady", "quality"),
        Suite("speed", "speed"),
        Suite("scaling", "speed"),
        Suite("viewer", "speed"),
        Suite("cuda", "on request"),
        Suite("tracking", "quality"),
        Suite("balls", "quality"),
        Suite("cutouts", "quality"),
        Suite("masks", "quality"),
        Suite("walkers", "quality"),
        Suite("crowds", "quality"),
        Suite("cells", "quality"),
        Suite("live", "speed"),
        Suite("videos", "speed"),
        Suite("stacks", "speed"),
        Suite("signals", "on request"),
        Suite("scenes", "speed"),
        Suite("huge_scene", "on request"),
        Suite("points", "quality"),
        Suite("quantizer", "quality"),
    )
}
