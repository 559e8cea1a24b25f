"""Stop many runs by a signal at random moments, beside a busy core, and open what each leaves.

Usage: python scripts/stress_signals.py [RUNS] [SEED]
"""

import csv
import json
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import av
import numpy as np
import tifffile
from PIL import Image

DATA = Path(__file__).parents[1] / "data"
CLIP, PHOTO = str(DATA / "box.mp4"), str(DATA / "coffee.png")
TRACK = ["track", CLIP, "--box", "278,20,272,210"]
COMMANDS = [
    [*TRACK, "--tracks", "t.csv", "--tracks", "t.json", "--overlay", "o.mp4"],
    [*TRACK, "--end", "40", "--masks", "masks", "--tracks", "t.csv", "--smooth", "--plot", "p.png"],
    ["segment", CLIP, "--end", "12", "--labels", "l.tif", "--table", "t.csv", "--render", "r.mp4"],
    ["segment", CLIP, "--end", "12", "--labels", "l.npy", "--overlay", "frames"],
    ["segment", PHOTO, "--tile-size", "128", "--labels", "l.tif", "--overlay", "o.png"],
]
SIGNALS = [signal.SIGINT, signal.SIGTERM, signal.SIGHUP]
PATIENCE = 30  # seconds, past which a run has hung


def start(words: list[str], folder: str) -> subprocess.Popen[str]:
    def hear_signals() -> None:  # as in a terminal, even if this script runs under nohup
        for number in SIGNALS:
            signal.signal(number, signal.SIG_DFL)

    command = [sys.executable, "-m", "segtrack", *words]
    return subprocess.Popen(
        command, cwd=folder, stderr=subprocess.PIPE, text=True, preexec_fn=hear_signals
    )


def read_whole(path: Path) -> None:
    """Read a file with the format's own library. Raises if it is not sound."""
    if path.name.startswith("."):
        raise ValueError("a hidden file was left")
    if path.suffix == ".mp4":
        with av.open(path) as container:
            assert sum(1 for _ in container.decode(video=0))
    elif path.suffix == ".csv":
        header, *rows = csv.reader(path.read_text("utf-8").splitlines())
        assert rows and all(len(row) == len(header) for row in rows)
    elif path.is_file():
        readers = {".tif": tifffile.imread, ".npy": np.load}
        readers |= {".png": lambda file: np.asarray(Image.open(file))}
        readers |= {".json": lambda file: json.loads(file.read_text("utf-8"))}
        assert len(readers[path.suffix](path))


def stop_one(words: list[str], number: int, delay: float) -> tuple[str, float]:
    """Return how the run ended, and how long after the signal."""
    with tempfile.TemporaryDirectory() as folder, start(words, folder) as process:
        time.sleep(delay)
        process.send_signal(number)
        sent = time.perf_counter()
        try:
            message = process.communicate(timeout=PATIENCE)[1]
        except subprocess.TimeoutExpired:
            process.kill()
            return "FAULT: hung", PATIENCE
        took, left = time.perf_counter() - sent, list(Path(folder).rglob("*"))
        # Python itself reports a Ctrl-C that comes before it has run the command's first line.
        if "KeyboardInterrupt" in message and ", in start" not in message and not left:
            return "stopped Python's own start-up", took
        if process.returncode not in (0, 128 + number, -number) or "Traceback" in message:
            return f"FAULT: status {process.returncode}: {message}", took
        for path in left:
            try:
                read_whole(path)
            except Exception as error:
                return f"FAULT: {path.name}: {error!r}", took
        if any(".partial" in path.name for path in left):
            return "kept partial files", took
        return "had finished its files" if left else "left nothing", took


def main(runs: int = 500, seed: int = 0) -> int:
    rng, ends, waits = random.Random(seed), Counter[str](), []
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as busy:
        try:
            lengths = []
            for words in COMMANDS * 2:  # the first round compiles
                with tempfile.TemporaryDirectory() as folder:
                    began = time.perf_counter()
                    start(words, folder).communicate()
                    lengths.append(time.perf_counter() - began)
            for _ in range(runs):
                which = rng.randrange(len(COMMANDS))
                delay = rng.uniform(0, lengths[len(COMMANDS) + which])
                end, took = stop_one(COMMANDS[which], rng.choice(SIGNALS), delay)
                if end.startswith("FAULT"):
                    print(f"{COMMANDS[which]} after {delay:.3f} s: {end}", flush=True)
                ends[end.partition(":")[0]] += 1
                waits.append(took)
        finally:
            busy.kill()
    print(dict(ends))
    print(f"seconds to exit: median {np.median(waits):.2f}, longest {max(waits):.2f}")
    return int("FAULT" in ends)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
