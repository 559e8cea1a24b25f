"""A stream on standard input: how soon each row comes back, and whether memory grows."""

import itertools
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import segtrack
from benchmarks.bench import Bench
from benchmarks.data import BUNDLED_CLIP
from benchmarks.figures import Measure, Table, duration, whole
from benchmarks.piping import CODINGS, encoded, send, tracking_a_pipe

BOX, RATE, PATIENCE = "278,20,272,210", 30, 60
SETTLED = 90  # frames, by when the process has started and caught up
USUAL, WORST = Measure("Usual delay", duration), Measure("Longest", duration)
MEGABYTES = Measure("Memory, MB", whole)


def delays(frames: list[np.ndarray]) -> Table:
    table = Table(f"From a frame to its row, at {RATE} frames a second")
    for name, coding in CODINGS.items():
        chunks, sent = encoded(frames, coding, RATE), []
        with tracking_a_pipe("--box", BOX) as (process, rows):
            for chunk in chunks:
                time.sleep(max(sent[-1] + 1 / RATE - time.perf_counter(), 0) if sent else 0)
                sent.append(time.perf_counter())
                send(process, chunk)
            process.stdin.close()
            rows.wait_for(len(chunks) - 1, PATIENCE)
        seconds = [rows.arrivals[at] - sent[at] for at in range(SETTLED, len(chunks))]
        table.add(name, {USUAL: np.median(seconds), WORST: max(seconds)})
    return table


def memory(frames: list[np.ndarray]) -> Table:
    """The clip at a quarter of its size, played to and fro. It reads Linux's own account."""
    table, small = Table("`--detect motion` on a pipe"), [one[::4, ::4].copy() for one in frames]
    head, *lap = encoded([small[0], *small, *small[::-1]], CODINGS["YUV4MPEG"])
    with tracking_a_pipe("--detect", "motion") as (process, _):
        send(process, head)
        for count, chunk in enumerate(itertools.islice(itertools.cycle(lap), 20_000), 1):
            send(process, chunk)
            if count in (2_000, 20_000):
                status = Path(f"/proc/{process.pid}/status").read_text().split()
                table.add(
                    f"After {count:,} frames",
                    {MEGABYTES: int(status[status.index("VmRSS:") + 1]) / 1000},
                )
    return table


def run(bench: Bench) -> Iterator[Table]:
    frames = [frame.image for frame in segtrack.run(BUNDLED_CLIP)]
    yield delays(frames)
    yield memory(frames)
