"""Time a peer inside its own environment. `peers.py` talks to this over a pipe."""

import json
import sys
import time

import numpy as np


def edison(image: np.ndarray, level: int) -> np.ndarray:
    import pymeanshift

    return pymeanshift.segment(image, 8, 7, 100, level)[1]


def graph(image: np.ndarray) -> np.ndarray:
    import cv2

    return cv2.ximgproc.segmentation.createGraphSegmentation(0.8, 400, 2000).processImage(image)


def csrt(frames: np.ndarray, box: list[float]) -> np.ndarray:
    import cv2

    cv2.setNumThreads(1)
    tracker = cv2.TrackerCSRT.create()
    tracker.init(frames[0], [round(value) for value in box])
    boxes = [box]
    for frame in frames[1:]:
        found, box = tracker.update(frame)
        boxes.append(box if found else boxes[-1])
    return np.array(boxes, float)


if __name__ == "__main__":
    for line in sys.stdin:
        name, file, arguments = json.loads(line)
        data = np.load(file)
        began = time.perf_counter()
        result = {"edison": edison, "graph": graph, "csrt": csrt}[name](data, *arguments)
        seconds = time.perf_counter() - began
        np.save(file, result)
        print(seconds, flush=True)
