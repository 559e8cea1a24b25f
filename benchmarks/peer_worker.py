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


def many(
    frames: np.ndarray, name: str, detections: list[list[list[float]] | None], rate: float
) -> np.ndarray:
    """Takes rows of x, y, width, height and score, and returns rows of frame, id and box.

    Where the detector is idle, each box goes on at the velocity of its last two.
    """
    import cv2
    import supervision
    import trackers

    cv2.setNumThreads(1)
    runs = sum(found is not None for found in detections)
    tracker = getattr(trackers, name)(frame_rate=rate * runs / len(detections))
    rows, last_run, boxes, steps = [], 0, {}, {}
    for frame, found in enumerate(detections):
        if found is not None:
            found = np.reshape(found, (-1, 5))
            given = supervision.Detections(
                supervision.xywh_to_xyxy(found[:, :4]), confidence=found[:, 4]
            )
            seen = tracker.update(given, frames[frame] if len(frames) else None)
            pairs = zip(seen.tracker_id, supervision.xyxy_to_xywh(seen.xyxy), strict=True)
            new = {id: box for id, box in pairs if id >= 0}  # -1 is a detection with no track
            steps = {
                id: (new[id] - boxes[id]) * (1, 1, 0, 0) / (frame - last_run)
                for id in new.keys() & boxes
            }
            last_run, boxes = frame, new
        rows += [
            [frame, id + 1, *(box + steps.get(id, 0) * (frame - last_run))]
            for id, box in boxes.items()
        ]
    return np.array(rows)


FUNCTIONS = {function.__name__: function for function in (edison, graph, csrt, many)}

if __name__ == "__main__":
    for line in sys.stdin:
        name, file, arguments = json.loads(line)
        data = np.load(file)
        began = time.perf_counter()
        result = FUNCTIONS[name](data, *arguments)
        seconds = time.perf_counter() - began
        np.save(file, result)
        print(seconds, flush=True)
