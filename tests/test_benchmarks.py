"""The benchmarks' scorers, gate and tables. The suites themselves need data that does not ship."""

import json
import math
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import av
import cv2
import numpy as np
import pytest
from click.testing import CliRunner
from conftest import DATA
from scipy.io import savemat

sys.path.insert(0, str(DATA.parent))  # the benchmarks are not installed with the package

from benchmarks import __main__ as runner
from benchmarks import data, report
from benchmarks.bench import Bench, Method
from benchmarks.errors import CannotMeasure
from benchmarks.figures import TIME, Measure, Table
from benchmarks.scoring import boxes, bsds, lineage, objects
from benchmarks.suites import SUITES

SCORE = Measure("Score", better="higher", tolerance=0.01)
ERROR = Measure("Error", better="lower", tolerance=0.01)


def test_bsds_measures():
    truth, labels = np.array([[1, 1, 2, 2]]), np.array([[1, 1, 1, 2]])
    savemat("truth.mat", {"groundTruth": [[{"Segmentation": truth}, {"Segmentation": labels}]]})
    truths = bsds.read_truths(Path("truth.mat"))
    # The best IoUs are 2/3 and 1/2, three of the six pairs agree, and the joint entropy is 1.5.
    variation = 2 * 1.5 - 1 - (2 - 0.75 * math.log2(3))
    assert bsds.compare(labels, truths[0]) == pytest.approx((7 / 12, 0.5, variation))
    assert bsds.score_image(labels, truths) == pytest.approx([19 / 24, 0.75, variation / 2, 2, 2])


def test_bsds_pools_covering_over_truths_and_the_rest_over_images():
    rows = np.array([[1, 1, 0, 3, 10], [0, 0, 2, 1, 20]])
    assert bsds.summarise(rows) == pytest.approx([0.75, 0.5, 1, 15])


def test_object_measures():
    truth = np.array([[5, 5, 5, 5, 0, 9, 9, 0, 0, 0]])
    labels = np.array([[2, 2, 2, 0, 0, 7, 0, 0, 4, 4]])  # IoU 3/4; 1/2, too little; and no object
    assert objects.count_matches(labels, truth) == (1, 2, 3)
    assert objects.f1(labels, truth) == pytest.approx(2 / 5)
    assert objects.covering(labels, truth) == pytest.approx((4 * 0.75 + 2 * 0.5) / 6)
    assert objects.f1(0 * labels, truth) == objects.covering(0 * labels, truth) == 0
    assert objects.f1(np.array([[1, 2]]), np.array([[4, 3]])) == 1  # with no background at all
    assert objects.without_largest(np.array([[1, 2, 2, 3]])).tolist() == [[1, 0, 0, 3]]


def test_mask_iou():
    truth = np.array([[True, True, False, False]])
    assert objects.mask_iou(np.roll(truth, 1), truth) == pytest.approx(1 / 3)
    assert objects.mask_iou(None, truth) == 0
    assert objects.mask_iou(None, np.zeros_like(truth)) == 1


def test_box_measures():
    truth = np.array([[0, 0, 10, 10]] * 4, float)
    found = np.array([[0, 0, 10, 10], [4, 0, 10, 10], [20, 20, 10, 10], [np.nan] * 4])
    assert boxes.overlaps(found, truth) == pytest.approx([1, 3 / 7, 0, 0])
    # Of the 21 thresholds, an IoU of 1 exceeds 20, and one of 3/7 exceeds 9.
    assert boxes.success_auc(found, truth) == pytest.approx(29 / 84)
    assert boxes.on_target(found, truth).tolist() == [True, True, False, False]


def test_unbroken_cells():
    markers = np.array([[[1, 2, 3, 4]], [[1, 2, 3, 0]]])
    # The first keeps its id, the second changes it, the third is missed, and the fourth leaves.
    found = [(0, 5, 0), (1, 5, 0), (0, 6, 1), (1, 7, 1), (0, 8, 3)]
    rows = np.array([(frame, number, x, 0, 1, 1) for frame, number, x in found])
    assert lineage.count_unbroken(rows, markers) == (1, 3)


def test_clips_are_read_with_their_rate_and_boxes():
    Path("masks/a").mkdir(parents=True)
    mask = np.zeros((32, 48), np.uint8)
    mask[4:10, 20:28] = 255
    for number in (1, 2):
        cv2.imwrite(f"masks/a/{number:04}.png", np.roll(mask, number, axis=1))
    red = np.full((32, 48, 3), (255, 0, 0), np.uint8)
    with av.open("masks/a.mp4", "w") as container:
        stream = container.add_stream("mpeg4", 12, width=48, height=32)
        for frame in (av.VideoFrame.from_ndarray(red), av.VideoFrame.from_ndarray(red), None):
            container.mux(stream.encode(frame))

    (clip,) = data.mask_clips(Path())
    assert (clip.name, clip.rate) == ("a", 12)
    assert clip.boxes.tolist() == [[21, 4, 8, 6], [22, 4, 8, 6]]
    assert np.allclose(clip.frames(), [red, red], atol=8)
    with pytest.raises(CannotMeasure, match="tracking"):
        data.tracking_clips(Path())


def test_only_a_peer_is_left_out_when_it_cannot_run(capsys):
    def missing(item):
        raise CannotMeasure("not installed")

    def compare(*methods):
        return dict(Bench(Path()).compare(methods, lambda run, item: run(item), [-1, 2]))

    ours = Method("Ours", abs, gated=True)
    assert compare(Method("Peer", missing), ours) == {ours: [1, 2]}
    assert "Peer is left out: not installed" in capsys.readouterr().err
    with pytest.raises(CannotMeasure):
        compare(Method("Ours", missing, gated=True))


def test_the_gate_runs_the_gated_rows_of_a_full_run_and_nothing_else():
    methods = [Method("Ours", abs, True), Method("Slow", abs, True, 2), Method("Peer", abs)]

    def compare(pool):
        runs = Bench(Path(), pool).compare(methods, lambda run, item: run(item), [-1, -2, -3])
        return [(method.name, method.gated, results) for method, results in runs]

    ours, part = ("Ours", True, [1, 2, 3]), ("Slow (one in 2)", True, [1, 3])
    assert compare(None) == [ours, ("Slow", False, [1, 2, 3]), part, ("Peer", False, [1, 2, 3])]
    with ThreadPoolExecutor(1) as pool:
        assert compare(pool) == [ours, part]


@pytest.fixture
def benchmark(monkeypatch):
    """Run the command on one suite that reports the given values, with its files in this folder."""
    monkeypatch.setattr(runner, "BASELINES", Path("baselines.json"))
    monkeypatch.setattr(runner, "PAGE", Path("page.md"))

    def invoke(flags, values):
        def run(bench):
            if values is None:
                raise CannotMeasure("there is no data")
            table = Table("Toys")
            table.add("Ours", values, gated=True)
            if bench.is_full:
                table.add("Peer", {SCORE: 0.25})
            yield table

        monkeypatch.setattr(runner, "SUITES", {"toy": SimpleNamespace(kind="quality", run=run)})
        return CliRunner().invoke(runner.main, [".", *flags.split()], catch_exceptions=False)

    return invoke


@pytest.mark.parametrize(
    ("values", "faults"),
    [
        ({SCORE: 0.9, ERROR: 0.1, TIME: 1}, []),
        ({SCORE: 0.495, ERROR: 0.505, TIME: 100}, []),
        ({SCORE: 0.485, ERROR: 0.5}, ["Score got worse, from 0.5000 to 0.4850"]),
        ({SCORE: math.nan, ERROR: 0.515}, ["Score got worse", "Error got worse"]),
        ({SCORE: 0.5}, ["Error was not measured"]),
        ({SCORE: 0.5, ERROR: 0.5, Measure("New", better="higher"): 1}, ["New has no baseline"]),
        (None, ["there is no data", "Score was not measured", "Error was not measured"]),
    ],
    ids=["risen", "within tolerance", "fallen", "both fallen", "missing", "unknown", "no data"],
)
def test_the_gate(benchmark, values, faults):
    assert benchmark("--record", {SCORE: 0.5, ERROR: 0.5, TIME: 1}).exit_code == 0
    result = benchmark("--gate", values)
    assert result.exit_code == (1 if faults else 0)
    for line, fault in zip(result.stderr.splitlines()[1:], faults, strict=True):
        assert fault in line


def test_recording_keeps_other_suites_and_the_gate_misses_them(benchmark):
    Path("baselines.json").write_text('{"gone": {"Old": 1}, "toy": {"Stale": 1}}')
    benchmark("--record", {SCORE: 0.5, TIME: 1})
    recorded = json.loads(Path("baselines.json").read_text())
    assert recorded == {"gone": {"Old": 1}, "toy": {"Toys / Ours / Score": 0.5}}
    assert "gone: Old was not measured" in benchmark("--gate", {SCORE: 0.5}).stderr


def test_writing_replaces_only_the_tables_of_the_suite(benchmark):
    page = "A\n<!-- suite: toy -->\n{}<!-- end -->\nB\n<!-- suite: other -->\nkept\n<!-- end -->\n"
    Path("page.md").write_text(page.format("old\n"))
    table = "\n| Toys | Score | Time |\n|---|---|---|\n"
    table += "| Ours | 0.500 | 20 ms |\n| Peer | 0.250 |  |\n\n"
    for _ in range(2):
        assert benchmark("--write", {SCORE: 0.5, TIME: 0.02}).exit_code == 0
        assert Path("page.md").read_text() == page.format(table)

    assert benchmark("--write", None).exit_code == 1
    assert benchmark("--write --every 2", {SCORE: 1}).exit_code == 2
    assert Path("page.md").read_text() == page.format(table)
    Path("page.md").write_text("No markers\n")
    assert "<!-- suite: toy -->" in benchmark("--write", {SCORE: 0.5}).stderr


def test_the_page_and_the_baselines_have_the_suites_that_are_listed():
    assert sorted(report.marked_suites(runner.PAGE.read_text("utf-8"))) == sorted(SUITES)
    modules = {path.stem for path in data.ROOT.glob("benchmarks/suites/[a-z]*.py")}
    assert modules == set(SUITES)
    gated = {name for name, suite in SUITES.items() if suite.kind == "quality"}
    assert set(json.loads(runner.BASELINES.read_text("utf-8"))) == gated
