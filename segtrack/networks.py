"""Running the shipped networks in `cv2.dnn`."""

import queue
from pathlib import Path
from typing import Any

import cv2
import numpy as np


class Network:
    """An ONNX file with one input and one output, which any number of threads may call."""

    def __init__(self, path: Path, input_name: str, output_name: str) -> None:
        self.path, self.input_name, self.output_name = path, input_name, output_name
        # A loaded network serves one thread at a time, so each call borrows one.
        self._idle: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def __call__(self, pictures: np.ndarray) -> np.ndarray:
        """Both arrays are (pictures, channels, rows, columns) float32."""
        try:
            loaded = self._idle.get_nowait()
        except queue.Empty:
            loaded = cv2.dnn.readNetFromONNX(np.fromfile(self.path, np.uint8))  # at any path
        loaded.setInput(pictures, self.input_name)
        result = loaded.forward(self.output_name)
        self._idle.put(loaded)
        return result
