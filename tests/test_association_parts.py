"""The vectorised and compiled parts of tracking detections, against plain loops."""

import numpy as np
import pytest
from scipy.stats import norm

from segtrack.core.background import contrasts, learn_background
from segtrack.core.boxes import shared_areas
from segtrack.core.histograms import stripe_signatures
from segtrack.shapes import shared_area
from segtrack.tracking.association import filters
from segtrack.tracking.association.config import CONFIG
from segtrack.tracking.foreground import _median
from segtrack.tracking.similarity import STILL

RNG = np.random.default_rng


def test_each_filter_is_a_textbook_kalman_filter():
    import msgspec

    bank = filters.BoxFilters(
        msgspec.structs.replace(CONFIG.filter, switching=0.0, outliers=0.0, drag=0.0)
    )
    seen, noise = np.array([[50.0, 60, 3, 3]]), np.full((1, 4), 2.0)
    beliefs, side = bank.start(seen, noise), np.exp(3)
    states = [np.array([50.0, 0])] * len(filters._KINDS)
    covariances = [np.diag([2, (speed * side) ** 2]) for *_, speed in filters._KINDS]
    weights = np.ones(len(states)) / len(states)
    for frames, x in [(1, 53), (2.5, 59), (1, 61)]:
        bank.predict(beliefs, STILL, frames)
        seen[0, 0], move = x, np.array([[1, frames], [0, 1]])
        density = bank.densities(beliefs, seen[None], noise[None])[0, 0, 0]
        bank.correct(beliefs, seen, noise)
        for kind, (push, wander, _) in enumerate((filters._KINDS * side) ** 2):
            process = push * np.array([[frames**3 / 3, frames**2 / 2], [frames**2 / 2, frames]])
            state = move @ states[kind]
            covariance = move @ covariances[kind] @ move.T + process + np.diag([wander * frames, 0])
            gain = covariance[0] / (covariance[0, 0] + 2)
            weights[kind] *= norm.pdf(x, state[0], np.sqrt(covariance[0, 0] + 2))
            states[kind] = state + gain * (x - state[0])
            covariances[kind] = covariance - np.outer(gain, covariance[0])
        assert density == pytest.approx(weights.sum())
        weights /= weights.sum()
        assert pytest.approx(np.array(states)) == beliefs[:2, 0, :, 0].T
        assert beliefs[5, 0, :, 0] == pytest.approx(weights)


def test_signatures():
    bins, kernel = RNG(0).integers(0, 7, (3, 2, 40), np.uint8), RNG(1).random((2, 40))
    kernel[:, ::4] = 0
    expected = np.zeros((3, 2, 7))
    for box, stripe in np.ndindex(3, 2):
        inside = np.bincount(bins[box, stripe], kernel[stripe], 7) / kernel[stripe].sum()
        beside = np.bincount(bins[box, stripe, ::4], minlength=7) / 10
        weighted = inside**2 / (inside + 4 * beside + 1e-9)
        expected[box, stripe] = np.sqrt(weighted / weighted.sum() / 2)
    assert stripe_signatures(bins, kernel, 7, 4.0) == pytest.approx(
        expected.reshape(3, 14), abs=1e-5
    )


def test_shared_areas():
    boxes = RNG(0).uniform(1, 9, (8, 4))
    expected = [[shared_area(one, other) for other in boxes[3:]] for one in boxes[:3]]
    assert shared_areas(boxes[:3], boxes[3:]) == pytest.approx(np.array(expected))


@pytest.mark.parametrize("count", [1, 2, 5, 8, 15])
def test_the_median_of_pictures(count):
    pictures = RNG(count).integers(0, 256, (count, 6, 7, 3), np.uint8)
    assert np.array_equal(_median(list(pictures)), np.sort(pictures, 0)[count // 2])


def test_the_background_model():
    mean, variance = (
        RNG(0).uniform(60, 250, (9, 8, 3)).astype("f"),
        RNG(1).uniform(9, 400, (9, 8)).astype("f"),
    )
    picture = RNG(2).integers(0, 256, mean.shape, np.uint8)
    picture[0], picture[1] = (
        mean[0] * 0.6 / 1.1,
        mean[1] * 0.3,
    )  # a shadow, and something too dark for one
    steps = 1.1 * picture - mean
    distances = (steps**2).mean(2)
    expected = np.sqrt(distances) * (distances > 4 * variance)
    contrast, shade = contrasts(picture, 1.1, mean, variance, 2.0)
    assert contrast == pytest.approx(expected, abs=1)
    assert (shade[0] == (expected[0] > 0)).all()
    assert (shade[0].any(), shade[1].any(), contrast[1].all()) == (True, False, True)

    covered = RNG(3).integers(0, 2, variance.shape, np.uint8)
    rates = np.where(covered, 0.01, 0.2)
    new_mean = mean + rates[..., None] * steps
    new_variance = np.maximum(
        variance + rates * (np.minimum(distances, 9 * variance) - variance), 50
    )
    learn_background(picture, 1.1, covered, (0.2, 0.01), 50.0, mean, variance)
    assert mean == pytest.approx(new_mean, rel=1e-4)
    assert variance == pytest.approx(new_variance, rel=1e-4)
