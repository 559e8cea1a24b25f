"""Cutting an object out of a picture, by the library and by the command."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import pytest
import skimage.data
from conftest import DATA
from scenes import BLUE, RED, box_of, disc, frame_with, ground, iou, rolling, write_video

import segtrack
from segtrack import stages
from segtrack.masks.appearance import Descriptors, MaskAppearance
from segtrack.masks.networks import CELLS
from segtrack.masks.window import ViewWindow
from segtrack.shapes import Outline

BALL = frame_with((100, 80, 30, RED))
ON_BALL, LOOSE = disc(100, 80, 30), box_of(100, 80, 35)


def star(side):
    angles = np.linspace(0, 2 * np.pi, 10, endpoint=False)
    corners = np.c_[np.cos(angles), np.sin(angles)] * np.tile([0.4, 0.22], 5)[:, None] + 0.5
    return cv2.fillPoly(np.zeros((side, side), np.uint8), [np.int32(side * corners)], 1) > 0


@pytest.mark.parametrize(
    "prompt", [{"box": box_of(100, 80, 30)}, {"box": LOOSE}, {"points": [(90, 70)]}]
)
def test_a_ball_of_two_colours_is_taken_whole(prompt):
    cut = segtrack.cutout(BALL, **prompt)
    assert iou(cut.mask, ON_BALL) > 0.93
    assert cut.score > 0.8


def test_a_point_finds_a_small_thing_in_a_large_picture():
    frame = frame_with((900, 200, 9, RED), shape=(720, 1280))
    mask = segtrack.cutout(frame, points=(899, 199)).mask
    assert iou(mask, disc(900, 200, 9, (720, 1280))) > 0.8


def test_people_and_coins_in_real_photos():
    man = segtrack.cutout(skimage.data.camera(), box=(0, 60, 335, 452)).mask
    assert man[[120, 250, 450], [220, 100, 50]].all()  # his head, his coat and its hem
    assert not man[[80, 100, 450], [40, 320, 220]].any()  # the sky and the lawn, within the box
    coin = segtrack.cutout(skimage.data.coins(), points=[(155, 125)])
    coins = segtrack.detect(skimage.data.coins()).labels
    assert iou(coin.mask, coins == coins[125, 155]) > 0.85


def test_the_edge_is_exact_at_full_size():
    truth = star(1600)
    noise = np.random.default_rng(0).normal(0, 4, (1600, 1600, 1))
    image = np.uint8(np.where(truth[..., None], RED, (190, 200, 210)) + noise)
    cut = segtrack.cutout(image, box=(100, 100, 1400, 1400))
    assert iou(cut.mask, truth) > 0.995


def test_the_edge_is_soft_and_has_no_fringe():
    cover = cv2.resize(
        np.float32(disc(400, 400, 250, (800, 800))), (200, 200), None, 0, 0, cv2.INTER_AREA
    )
    image = np.uint8(cover[..., None] * RED + (1 - cover[..., None]) * (30, 220, 60))
    rgba = segtrack.cutout(image, box=(30, 30, 140, 140)).rgba()
    is_mixed = (cover > 0.2) & (cover < 0.8)
    assert np.abs(rgba[..., 3] / 255 - cover)[is_mixed].mean() < 0.1
    assert np.abs(rgba[is_mixed][:, :3] - np.array(RED)).mean() < 20
    assert np.array_equal(rgba[100, 100], [*image[100, 100], 255])
    assert not rgba[rgba[..., 3] == 0].any(), "the ground can be read under what is transparent"


def test_a_further_point_corrects_the_result():
    image = frame_with((80, 80, 30, RED), (135, 80, 30, BLUE))
    right = disc(135, 80, 30)
    left = disc(80, 80, 30) & ~right
    both = segtrack.cutout(image, points=[(70, 70), (130, 70)]).mask
    one = segtrack.cutout(image, points=[(70, 70)], exclude=[(130, 70)]).mask
    assert iou(both, left | right) > 0.9
    assert iou(one, left) > 0.9


def test_every_point_and_the_box_are_obeyed():
    rng = np.random.default_rng(0)
    for box in (None, (40, 30, 100, 90)) * 3:
        on, off = (rng.integers((40, 30), (140, 120), (3, 2)) for _ in range(2))
        mask = segtrack.cutout(ground(), box=box, points=on, exclude=off).mask
        assert mask[*on.T[::-1]].all()
        assert not mask[*off.T[::-1]].any()
        assert box is None or mask.sum() == mask[30:120, 40:140].sum()


def test_a_point_outside_the_box_widens_it():
    mask = segtrack.cutout(BALL, box=(68, 48, 40, 64), points=[(127, 80)]).mask
    assert iou(mask, ON_BALL) > 0.85


def test_each_box_is_an_object():
    image = frame_with((40, 80, 20, RED), (120, 80, 20, RED), (200, 80, 20, BLUE))
    mask = segtrack.cutout(image, box=[box_of(40, 80, 22), box_of(200, 80, 22)]).mask
    assert iou(mask, disc(40, 80, 20) | disc(200, 80, 20)) > 0.9


def test_the_score_is_lower_where_there_is_nothing():
    nothing, ball = (segtrack.cutout(image, points=[(90, 70)]).score for image in (ground(), BALL))
    assert nothing < ball - 0.2


@pytest.mark.parametrize(
    ("image", "options"),
    [
        (BALL[..., ::-1], {"color": "bgr"}),
        (BALL / 255, {}),
        (BALL * np.uint16(257), {}),
        (BALL[..., 0], {}),
        (BALL[..., 0] * 1e-6 - 3, {}),
        (np.dstack([BALL, np.full(BALL.shape[:2], 255, np.uint8)]), {}),
        (np.moveaxis(np.dstack([BALL, BALL[..., :2]]), -1, 0), {"channel_axis": 0}),
    ],
    ids=["bgr", "float", "16 bits", "grey", "faint", "rgba", "bands"],
)
def test_any_kind_of_picture(image, options):
    cut = segtrack.cutout(image, box=LOOSE, **options)
    assert iou(cut.mask, ON_BALL) > 0.9
    assert cut.rgba().shape == (160, 240, 4)


@pytest.mark.parametrize(
    ("image", "options", "white"),
    [
        (BALL[..., ::-1], {"color": "bgr"}, 255),
        (BALL * np.uint16(257), {}, 65535),
        (BALL / 255, {}, 255),
        (BALL * np.uint16(16), {}, 255),
    ],
)
def test_the_colours_are_kept(image, options, white):
    pixel = segtrack.cutout(image, box=LOOSE, **options).rgba()[70, 90]
    assert (pixel / white * 255).tolist() == pytest.approx([*RED, 255], abs=1)


def test_hidden_pixels_are_never_taken():
    image = BALL / 255
    image[70:90, 60:100] = np.nan
    cut = segtrack.cutout(image, box=LOOSE)
    assert not cut.mask[70:90, 60:100].any()
    assert not cut.rgba()[70:90, 60:100].any()
    assert iou(cut.mask, ON_BALL & np.isfinite(image[..., 0])) > 0.85


def test_the_result_outlives_a_change_to_its_input():
    image = BALL.copy()
    cut = segtrack.cutout(image, box=LOOSE)
    image[:] = 0
    assert cut.rgba()[70, 90].tolist() == [*RED, 255]


def test_threads_change_nothing(photo):
    def cut(_):
        return segtrack.cutout(photo, points=[(145, 50)]).rgba()

    before = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        alone = cut(0)
    finally:
        cv2.setNumThreads(before)
    with ThreadPoolExecutor(3) as pool:
        assert all(np.array_equal(alone, other) for other in pool.map(cut, range(3)))


@pytest.mark.parametrize(
    ("image", "prompt", "words"),
    [
        (BALL, {}, "say what to cut out"),
        (BALL, {"exclude": [(1, 1)]}, "say what to cut out"),
        (BALL, {"points": [(240, 3)]}, "240,3 lies outside the 240 x 160"),
        (BALL, {"points": [(1, 2, 3)]}, "x, y"),
        (BALL, {"points": [(5, 7)], "exclude": [(5.2, 7)]}, "5,7 is both on and off"),
        (BALL, {"box": (300, 0, 9, 9)}, "outside"),
        (BALL, {"box": (0.1, 0.1, 0.2, 0.2)}, "in pixels"),
        (np.zeros((9, 20, 20)), {"box": (1, 1, 5, 5), "channel_axis": None}, "not a volume"),
    ],
)
def test_bad_input_is_named(image, prompt, words):
    with pytest.raises(ValueError, match=words):
        segtrack.cutout(image, **prompt)


def test_the_command_writes_what_the_library_gives(cli):
    cv2.imwrite("ball.png", BALL[..., ::-1])
    cut = segtrack.cutout(BALL, box=LOOSE, points=[(90, 70)], exclude=[(68, 48)])
    line = "cutout ball.png --box 65,45,70,70 --point 90,70 --exclude 68,48"
    assert f"score of {cut.score:.2f}" in cli(line).err
    written = cv2.imread("ball_cutout.png", cv2.IMREAD_UNCHANGED)
    assert np.array_equal(cv2.cvtColor(written, cv2.COLOR_BGRA2RGBA), cut.rgba())
    assert "exists" in cli(line, status=1).err

    Path("cut.toml").write_text(
        cli(line, "--mask=m.png", "--overlay=o.jpg", "--print-pipeline").out
    )
    cli("run cut.toml ball.png")
    assert np.array_equal(cv2.imread("m.png", cv2.IMREAD_UNCHANGED), 255 * cut.mask)
    assert cv2.imread("o.jpg").shape == BALL.shape


@pytest.mark.parametrize(
    ("line", "words", "status"),
    [
        ("coffee.png", "--box X,Y,W,H or --point", 2),
        ("coffee.png --point 9,9 -o cut.jpg", ".png", 2),
        ("coffee.png --point 900,9", "outside", 1),
        ("clip.mp4 --point 9,9", "track with --cutouts", 1),
    ],
)
def test_the_command_refuses(cli, line, words, status):
    Path("coffee.png").symlink_to(DATA / "coffee.png")
    write_video("clip.mp4", rolling(2))
    assert words in cli(f"cutout {line}", status=status).err
    assert len(list(Path().iterdir())) == 2


def test_a_prompt_and_a_mask_are_in_the_source_coordinates():
    moved = stages.Crop(box=(40, 20, 160, 120)), stages.Resize(scale=2)
    list(segtrack.run(BALL, *moved, stages.Cutout(box=LOOSE), stages.WriteMasks("mask.png")))
    assert iou(cv2.imread("mask.png", cv2.IMREAD_GRAYSCALE) > 0, ON_BALL) > 0.93


def test_a_window_of_an_outline_matches_its_mask():
    rng = np.random.default_rng(0)
    outline = Outline(7, 5, rng.random((6, 9)) > 0.5, (20, 30))
    whole = np.zeros((60, 60), bool)
    whole[5:11, 7:16] = outline.pixels
    for window in (ViewWindow(*numbers) for numbers in rng.integers((0, 0, 1, 1), 25, (200, 4))):
        assert np.array_equal(outline.within(window), whole[window.slices])


def test_the_classifier_matches_a_ridge_regression():
    from sklearn.linear_model import Ridge

    rng = np.random.default_rng(0)
    features, inside = rng.normal(size=(5, 24, 24)), rng.random((24, 24)) > 0.7
    samples = Descriptors(np.zeros((CELLS, CELLS), int), np.float32(features))
    cells = np.float32(np.kron(inside, np.ones((CELLS // 24,) * 2)))
    weights = np.where(inside, 1 / inside.sum(), 1 / (~inside).sum()).ravel()
    ridge = Ridge(0.5, fit_intercept=False).fit(
        features.reshape(5, -1).T, 2 * inside.ravel() - 1, weights
    )
    ours = MaskAppearance.learned(samples, cells, 1 - cells).classifier().weights
    assert ours == pytest.approx(ridge.coef_, abs=1e-5)
