"""Every command against the same faults: one line, no traceback, nothing lost or half-made."""

import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import pytest
import tifffile
from scenes import ground, read_rows, rolling, write_video

import segtrack

SEGTRACK = [sys.executable, "-m", "segtrack"]
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and limits")


class Command(NamedTuple):
    line: str
    source: str
    output: str

    def words(self, source=None, output=None):
        return self.line.format(source or self.source, output or self.output).split()


COMMANDS = {
    "segment": Command("segment {} --merge 0 --labels {}", "in.png", "out.png"),
    "segment tiff": Command("segment {} --merge 0 --labels {}", "in.tif", "out.tif"),
    "segment tiles": Command("segment {} --tile-size 128 --render {}", "in.jpg", "out.jpg"),
    "track": Command("track {} --box 28,68,24,24 --overlay {}", "in.mp4", "out.mp4"),
    "run": Command("run p.toml {} --set write_image.path={}", "in.npy", "out.npy"),
    "cluster": Command("cluster {} --bandwidth 1 --output {}", "in.csv", "out.csv"),
    "regress": Command("regress {} --x x --y y --bandwidth 1 --output {}", "in.csv", "out.csv"),
}
VIEW = Command("view {} --no-browser", "in.png", "")
every_command = pytest.mark.parametrize("command", COMMANDS.values(), ids=COMMANDS)


@pytest.fixture(autouse=True)
def _inputs(_in_empty_folder):
    image = np.kron(
        np.random.default_rng(0).integers(0, 256, (32, 48, 3), np.uint8),
        np.ones((5, 5, 1), np.uint8),
    )
    for name in ("in.png", "in.jpg"):
        cv2.imwrite(name, image)
    tifffile.imwrite("in.tif", image)
    np.save("in.npy", image)
    write_video("in.mp4", rolling(10))
    np.savetxt(
        "in.csv",
        np.random.default_rng(0).normal(size=(200, 2)),
        delimiter=",",
        header="x,y",
        comments="",
    )
    Path("p.toml").write_text(
        '[[stage]]\nkind = "smooth"\n[[stage]]\nkind = "write_image"\npath = "x.png"'
    )


def snapshot():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def refused(cli, words, naming, statuses=(1,)):
    before = snapshot()
    outcome = cli("", *words, status=None)
    assert outcome.status in statuses, outcome.err
    assert outcome.err.startswith("error: ")
    assert outcome.err.count("\n") == 1
    assert naming in outcome.err
    assert snapshot() == before


def cut_short(path):
    content = path.read_bytes()
    path.write_bytes(
        content[: content.rindex(b",") + 1]
        if path.suffix == ".csv"
        else content[: len(content) // 2]
    )


BAD_INPUTS = {
    "missing": Path.unlink,
    "empty": lambda path: path.write_bytes(b""),
    "truncated": cut_short,
    "prose": lambda path: path.write_text("Dear reader,\nthis is no data at all.\n" * 9),
    "noise": lambda path: path.write_bytes(np.random.default_rng(0).bytes(5000)),
    "folder": lambda path: (path.unlink(), path.mkdir()),
}


@pytest.mark.parametrize("fault", BAD_INPUTS)
@pytest.mark.parametrize("command", [*COMMANDS.values(), VIEW], ids=[*COMMANDS, "view"])
def test_bad_input(cli, command, fault):
    BAD_INPUTS[fault](Path(command.source))
    refused(cli, command.words(), command.source)


@every_command
def test_an_input_is_never_replaced(cli, command):
    os.link(command.source, command.output)
    for output in (command.source, f"sub/../{command.source}", command.output):
        refused(cli, [*command.words(output=output), "-f"], "never replaced", (2,))


@every_command
def test_a_file_is_replaced_only_when_asked(cli, command):
    Path(command.output).write_text("mine")
    refused(cli, command.words(), "--overwrite")
    cli("", *command.words(), "-f")
    assert Path(command.output).stat().st_size > 100


@every_command
def test_an_output_that_cannot_be_written(cli, command, monkeypatch):
    Path(command.output).mkdir()
    refused(cli, [*command.words(), "-f"], "not a file")
    refused(cli, command.words(output=f"p.toml/{command.output}"), "cannot write")
    refused(cli, command.words(output="out.xyz"), "suffix", (2,))
    Path("locked").mkdir(0o555)
    if os.access("locked", os.W_OK):  # root may write anywhere, so stand in for the kernel's answer
        monkeypatch.setattr(os, "access", lambda path, _: Path(path).name != "locked")
    refused(cli, command.words(output=f"locked/{command.output}"), "cannot write")


@pytest.mark.parametrize(
    "line",
    [
        "segment in.png in.jpg",
        "run p.toml in.png in.jpg",
        "segment in.png --labels a.png --overlay a.png",
    ],
)
def test_two_outputs_never_share_a_path(cli, line):
    refused(cli, [*line.split(), "-f"], "share", (2,))


@pytest.mark.parametrize(
    ("line", "naming", "status"),
    [
        ("segment in.png --spatial-bandwidth 0", "spatial_bandwidth", 2),
        ("segment in.png --range-bandwidth x", "--range-bandwidth", 2),
        ("segment in.png --frobnicate", "--frobnicate", 2),
        ("track in.mp4", "--box", 2),
        ("track in.mp4 --box 1,2,3", "x, y, width, height", 2),
        ("track in.mp4 --box 900,900,9,9", "outside the 240 x 160 picture", 1),
        ("track in.mp4 --point 900,900", "outside", 1),
        ("track in.mp4 --box 1,1,9,9 --box 9,9,9,9 --tracks t.otb.txt", "one target", 2),
        ("track in.mp4 --box 1,1,9,9 --cues smell", "color, template", 2),
    ],
)
def test_bad_options(cli, line, naming, status):
    refused(cli, line.split(), naming, (status,))


@posix_only
@every_command
def test_a_full_disk(command):
    import resource

    Path(command.output).write_text("mine")
    before = snapshot()
    result = subprocess.run(
        [*SEGTRACK, *command.words(), "-f"],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)),
    )
    assert result.returncode == 1
    assert f"{command.output}: cannot write" in result.stderr.splitlines()[-1]
    assert "Traceback" not in result.stderr
    assert snapshot() == before


@posix_only
@pytest.mark.parametrize(
    ("name", "limit"),
    [("p.gpkg", 1000), ("p.gpkg", 70_000), ("p.gpkg", 130_000), ("p.geojson", 90_000)],
)
def test_a_disk_that_fills_while_polygons_are_written(name, limit, photo):
    import resource

    cv2.imwrite("photo.png", photo[:100])
    before = snapshot()
    result = subprocess.run(
        [*SEGTRACK, "segment", "photo.png", "--size", "150", "--polygons", name],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
    )
    assert result.returncode == 1
    assert result.stderr.count("\n") == 1 and f"{name}: cannot write" in result.stderr
    assert snapshot() == before


@posix_only
@every_command
def test_a_closed_pipe_does_not_stop_the_work(command):
    reader, writer = os.pipe()
    os.close(reader)
    assert (
        subprocess.run([*SEGTRACK, *command.words()], stdout=writer, stderr=writer).returncode == 0
    )
    os.close(writer)
    assert Path(command.output).stat().st_size > 100


def interrupt(words, number, is_under_way):
    process = subprocess.Popen(
        [*SEGTRACK, *words],
        stderr=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        text=True,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),  # in case of nohup
    )
    deadline = time.monotonic() + 90
    while not is_under_way(process) and process.poll() is None and time.monotonic() < deadline:
        time.sleep(0.02)
    process.send_signal(number)
    message = process.communicate(timeout=60)[1]
    assert process.returncode == 128 + number, message
    assert "Traceback" not in message
    return message


@posix_only
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_a_stopped_track_keeps_partial_files(name):
    number = getattr(signal, name)
    write_video("long.mp4", (rolling(20) + rolling(20)[::-1]) * 40)
    words = ["track", "long.mp4", "--box", "28,68,24,24"]
    message = interrupt(
        words, number, lambda _: any(path.stat().st_size for path in Path().glob(".*.csv"))
    )
    assert "long_tracks.partial.csv" in message
    rows, frames = (
        read_rows("long_tracks.partial.csv"),
        list(segtrack.run("long_overlay.partial.mp4")),
    )
    assert 50 < len(rows) < 1600
    assert abs(len(rows) - len(frames)) <= 1
    assert not [
        *Path().glob("long_tracks.csv"),
        *Path().glob("long_overlay.mp4"),
        *Path().glob(".*"),
    ]


@pytest.mark.skipif(sys.platform != "linux", reason="watches the process through /proc")
@pytest.mark.parametrize(
    "name", ["segment tiff", "segment tiles", "run", "cluster", "regress", "view"]
)
def test_other_stopped_commands_leave_nothing(name):
    command, rng = COMMANDS.get(name, VIEW), np.random.default_rng(0)
    if command.source == "in.csv":
        np.savetxt("in.csv", rng.normal(size=(60_000, 2)), delimiter=",", header="x,y", comments="")
    elif name != "view":
        image = ground((2000, 2000))
        np.save("in.npy", image) if name == "run" else cv2.imwrite(command.source, image)
    slow = {
        "run": "--set smooth.spatial_bandwidth=60",
        "cluster": "--bandwidth 0.02",
        "regress": "",
        "view": "",
    }
    words = [*command.words(), *slow.get(name, "--spatial-bandwidth 40").split()]
    before = snapshot()
    number = signal.SIGINT if len(name) % 2 else signal.SIGTERM
    interrupt(
        words,
        number,
        lambda process: (
            "_helperlib" in Path(f"/proc/{process.pid}/maps").read_text() and not time.sleep(1)
        ),
    )
    assert snapshot() == before


@pytest.mark.parametrize("verb", ["segment", "track --box 1,1,9,9"])
def test_no_input_makes_the_decoder_open_an_address(cli, verb):
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"http://127.0.0.1:{server.getsockname()[1]}/a.ts"
        Path("list.m3u8").write_text(
            f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{address}\n#EXT-X-ENDLIST\n"
        )
        Path("list.mp4").write_text(f"ffconcat version 1.0\nfile {address}\n")
        Path("v.tif").write_text(
            '<VRTDataset rasterXSize="9" rasterYSize="9"><VRTRasterBand dataType="Byte" '
            'band="1"><SimpleSource>'
            f"<SourceFilename>/vsicurl/{address}</SourceFilename></SimpleSource></VRTRasterBand></VRTDataset>"
        )
        Path("v.tfw").write_text("1\n0\n0\n-1\n0\n0\n")
        Path("outer.vrt").write_text(
            Path("v.tif").read_text().replace(f"/vsicurl/{address}", "v.tif")
        )
        for source in (address, "list.m3u8", "list.mp4", "v.tif", "outer.vrt"):
            cli(verb, source, status=1)
        # GDAL would take this side file for a mask.
        flags = '<Metadata><MDI key="INTERNAL_MASK_FLAGS_1">2</MDI></Metadata><VRTRasterBand'
        mask = Path("v.tif").read_text().replace("<VRTRasterBand", flags)
        Path("in.tif.msk").write_text(
            mask.replace('XSize="9"', 'XSize="240"').replace('"9"', '"160"')
        )
        cli(verb, "in.tif", status=1)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
