"""Score and time the tracker beside OpenCV's CSRT, on one core, with decoding left out.

    python scripts/bench_track.py DATA

DATA holds `tracking` and `masks`, laid out as docs/performance.md says.
"""

import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import av
import cv2
import numpy as np
from peers import SEGTRACK, Peer, data_folder, measure_process, timed
from score_tracks import overlaps, read_truth, score
from threadpoolctl import threadpool_limits

import segtrack

TRACKERS = {"default": ("color", "template"), "colour alone": ("color",)}
DECODE = """import av, sys
container = av.open(sys.argv[1])
container.streams.video[0].thread_type = "AUTO"
for frame in container.decode(video=0):
    frame.to_ndarray(format="rgb24")"""


def read_masks(folder: Path) -> list[np.ndarray]:
    return [
        cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) > 0 for path in sorted(folder.glob("*.png"))
    ]


def follow(
    frames: list[np.ndarray], box: np.ndarray, cues: tuple[str, ...]
) -> list[segtrack.Target]:
    tracker = segtrack.Tracker(frames[0], box, cues=cues)
    return [tracker.target, *map(tracker.update, frames[1:])]


def compare(truths: dict[Path, np.ndarray], contrib: Peer) -> None:
    aucs, seconds, rows = defaultdict(list), defaultdict(float), defaultdict(list)
    for clip, truth in truths.items():
        frames = [frame.image for frame in segtrack.run(clip)]
        for name, cues in TRACKERS.items():
            follow(frames[:3], truth[0], cues)
            targets, took = timed(follow, frames, truth[0], cues)
            boxes = np.array([target.box or [np.nan] * 4 for target in targets])
            aucs[name].append(score(boxes, truth)[0])
            seconds[name] += took
            rows[name] += zip(
                overlaps(boxes, truth),
                (t.state == "tracked" for t in targets),
                (t.score for t in targets),
                strict=True,
            )
        boxes, took = contrib("csrt", np.stack(frames)[..., ::-1], truth[0].tolist())
        aucs["CSRT"].append(score(boxes, truth)[0])
        seconds["CSRT"] += took
        print(f"  {clip.stem:16}", *(f"{name} {values[-1]:.3f} " for name, values in aucs.items()))
    count = sum(map(len, truths.values()))
    for name, values in aucs.items():
        print(
            f"{name}: AUC {np.mean(values):.3f}, {count / seconds[name]:.0f} frames/s, "
            f"{seconds['CSRT'] / seconds[name]:.1f}x CSRT"
        )
    for name, table in rows.items():
        overlap, tracked, scores = np.array(table).T
        seen = overlap[tracked > 0]
        print(
            f"{name}: {tracked.mean():.1%} called tracked, "
            f"of which {(seen > 0).mean():.1%} touch the truth and "
            f"{(seen >= 0.3).mean():.1%} have IoU 0.3; "
            f"score and IoU correlate by {np.corrcoef(overlap, scores)[0, 1]:.2f}"
        )


def loop_clip(clip: Path, times: int, looped: Path) -> Path:
    """Repeat a clip's packets, so that start-up counts for less."""
    with av.open(str(looped), "w") as target:
        for lap in range(times):
            with av.open(str(clip)) as source:
                video = source.streams.video[0]
                copy = target.streams[0] if lap else target.add_stream_from_template(video)
                for packet in filter(lambda packet: packet.size, source.demux(video)):
                    packet.pts += lap * video.duration
                    packet.dts += lap * video.duration
                    packet.stream = copy
                    target.mux(packet)
    return looped


def file_to_file(clip: Path, box: np.ndarray, times: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        clip = loop_clip(clip, times, Path(scratch, f"{times} x {clip.name}"))
        track = [
            *SEGTRACK,
            "track",
            clip,
            "--box",
            ",".join(map(str, box)),
            "--tracks",
            "t.csv",
            "-f",
        ]
        ours, decoding = (
            min(measure_process(command, scratch)[0] for _ in range(3))
            for command in (track, [sys.executable, "-c", DECODE, clip])
        )
    print(
        f"{clip.name} to a tracks file: {ours:.2f} s; decoding alone: {decoding:.2f} s; "
        f"{ours / decoding:.2f}x"
    )


def main(data: Path) -> None:
    cv2.setNumThreads(1)
    contrib = Peer("contrib")
    truths = {
        path.with_suffix(".mp4"): read_truth(path) for path in sorted(data.glob("tracking/*.txt"))
    }
    boxed = {
        clip: np.array(
            [cv2.boundingRect(np.uint8(mask)) for mask in read_masks(clip.with_suffix(""))], float
        )
        for clip in sorted(data.glob("masks/*.mp4"))
    }
    with threadpool_limits(1):
        compare(truths, contrib)
        compare(boxed, contrib)
    largest = max(truths, key=lambda clip: next(segtrack.run(clip)).image.size)
    for times in (1, 5):
        file_to_file(largest, truths[largest][0], times)


if __name__ == "__main__":
    main(data_folder(__doc__))
