"""The merge model's weights file, which names its inputs so that it cannot be misread."""

import functools
from pathlib import Path

import numpy as np

from segtrack.core import lanes
from segtrack.core.merge_inputs import INPUT_NAMES
from segtrack.core.merge_model import SHAPES, MergeModel
from segtrack.errors import DataError

SHIPPED = Path(__file__).with_name("merge_model.npz")
_ADVICE = "fit it again with scripts/fit_segmentation.py"


def save_model(model: MergeModel, path: Path = SHIPPED) -> None:
    np.savez(path, inputs=np.array(INPUT_NAMES), **model._asdict())


@functools.cache
def load_model(path: Path = SHIPPED) -> MergeModel:
    """Compiled code checks no bounds, so everything about the file is checked here."""
    with np.load(path) as file:
        names = file["inputs"].tolist()
        weights = {name: file[name].astype(np.float32) for name in SHAPES}
    if differing := sorted(set(names) ^ set(INPUT_NAMES)):
        raise DataError(
            f"{path} and the code differ in the inputs {', '.join(differing)}: {_ADVICE}"
        )
    for name, values in weights.items():
        if values.shape != SHAPES[name] or not np.isfinite(values).all():
            raise DataError(f"{path}: {name} must be {SHAPES[name]} finite numbers: {_ADVICE}")
    rows = [names.index(name) for name in INPUT_NAMES]
    weights["first_weights"] = weights["first_weights"][rows]
    return MergeModel(**{name: _aligned(values) for name, values in weights.items()})


def _aligned(values: np.ndarray) -> np.ndarray:
    """A copy that starts on a cache line. A vector that straddles two is slower to load."""
    spare = np.empty(values.size + lanes.WIDTH, np.float32)
    start = -spare.ctypes.data // spare.itemsize % lanes.WIDTH
    copy = spare[start : start + values.size].reshape(values.shape)
    copy[:] = values
    return copy
