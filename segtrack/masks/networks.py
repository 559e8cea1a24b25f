"""The networks that vote on an object's pixels. `scripts/fit_masks.py` fits them.

The encoder describes a patch, and knows nothing of the object. A voter takes that description and
some hints, which are maps of what is known about the object, and so is cheap to ask again.
"""

from pathlib import Path

from segtrack.networks import Network

SIDE = 192  # pixels to a side of a patch
CELLS = SIDE // 2  # cells to a side of a hint, and of the votes

_FEATURES = ["every_4th", "every_8th", "every_16th"]
_VOTES = ["odds", "score"]

ENCODER = Network(Path(__file__).with_name("encoder.onnx"), ["red_green_blue"], _FEATURES)


def voter(file: str, hints: tuple[str, ...]) -> Network:
    """The hints' names are those of its last input, so weights for other hints do not load."""
    return Network(Path(__file__).with_name(file), [*_FEATURES, ",".join(hints)], _VOTES)
