"""Running the shipped networks in `cv2.dnn`."""

import queue
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from segtrack import forking  # noqa: F401


class Network:
    """An ONNX file with named inputs and outputs, which any number of threads may call."""

    def __init__(self, path: Path, inputs: Sequence[str], outputs: Sequence[str]) -> None:
        self.path, self.inputs, self.outputs = path, inputs, outputs
        # A loaded network serves one thread at a time, so each call borrows one.
        self._idle: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def __call__(self, *arrays: np.ndarray) -> Sequence[np.ndarray]:
        """Every input and output is (pictures, channels, rows, columns) float32."""
        try:
            loaded = self._idle.get_nowait()
        except queue.Empty:
            loaded = cv2.dnn.readNetFromONNX(np.fromfile(self.path, np.uint8))  # at any path
        for array, name in zip(arrays, self.inputs, strict=True):
            loaded.setInput(array, name)
        results = loaded.forward(self.outputs)
        self._idle.put(loaded)
        return results

    def __deepcopy__(self, memo: object) -> "Network":
        """It remembers nothing, so a tracker's copy shares it."""
        return self
