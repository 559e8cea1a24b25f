"""The tracker's compiled loops against slow, obvious versions."""

import naive
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from segtrack.core import correlation, histograms, hog, look_maps
from segtrack.core.histograms import Ellipse
from segtrack.core.responses import climb_response


def test_hog_cells_match_the_oracle():
    patch = np.random.default_rng(0).integers(0, 256, (24, 44, 3), np.uint8)
    assert np.allclose(hog.hog_cells(patch), naive.hog_cells(patch), atol=1e-4)


def test_the_filter_solves_its_normal_equations():
    rng = np.random.default_rng(0)
    mean, prior = np.complex64(rng.normal(size=(2, 1, 1, 16)) + 1j * rng.normal(size=(2, 1, 1, 16)))
    variance = np.float32(rng.random((1, 1, 16)))
    solved = correlation.solve_filter(mean, variance, np.float32([[0.7]]), prior, 0.3, 2.0)
    x = mean.ravel()
    matrix = np.outer(x, x.conj()) + np.diag(0.3 + 2 * variance.ravel())
    assert np.allclose(
        solved.ravel(), np.linalg.solve(matrix, 0.7 * x + 0.3 * prior.ravel()), atol=1e-4
    )
    assert correlation.correlate(mean, solved)[0, 0] == pytest.approx(
        np.vdot(solved, mean), abs=1e-4
    )


def test_the_histogram_step_is_that_of_the_paper():
    rng = np.random.default_rng(0)
    bins = rng.integers(0, 6, (30, 40)).astype(np.uint16)
    target, background, scratch = np.zeros((3, histograms.COLOUR_BINS), np.float32)
    histograms.add_histograms(bins, Ellipse(15.2, 14.1, 9.0, 7.0), 5.0, 1.0, target, background)
    y, x = np.indices(bins.shape)

    def histogram(x0, y0):
        kernel = naive.PROFILES["epanechnikov"](((x - x0) / 9) ** 2 + ((y - y0) / 7) ** 2)
        return np.bincount(bins.ravel(), kernel.ravel()) / kernel.sum(), kernel > 0

    q, (p, inside) = histogram(15.2, 14.1)[0], histogram(20.5, 12.3)
    assert np.allclose(target[:6], q, atol=2e-3)
    weights = np.sqrt(q / p * q / (q + background[:6]))[bins] * inside
    expected = np.average(x, weights=weights), np.average(y, weights=weights), np.sqrt(p * q).sum()
    assert histograms.shift_histogram(
        bins, Ellipse(20.5, 12.3, 9.0, 7.0), target, background, scratch
    ) == pytest.approx(expected, abs=0.01)
    assert not scratch.any()
    chances = (q / (q + background[:6]))[bins[:28]].reshape(7, 4, 10, 4).mean((1, 3))
    assert np.allclose(histograms.likelihood_cells(bins, target, background, 4), chances, atol=2e-3)


def test_a_response_is_climbed_to_between_its_cells():
    y, x = np.indices((20, 20))
    response = np.float32(np.exp(-((x - 7.3) ** 2 + (y - 11.6) ** 2) / 6))
    row, column, across, down = climb_response(response, np.ones_like(response))
    assert (column + across, row + down) == pytest.approx((7.3, 11.6), abs=0.05)


@given(side=st.integers(4, 12), across=st.floats(0.25, 1), down=st.floats(0.25, 1))
def test_a_boxs_cover_is_its_share_of_each_cell(side, across, down):
    def shares(length):
        start, end = side * (1 - length) / 2, side * (1 + length) / 2
        return [max(min(cell + 1, end) - max(cell, start), 0) for cell in range(side)]

    cover = look_maps.box_cover(side, across, down)
    assert cover == pytest.approx(np.outer(shares(down), shares(across)), abs=1e-5)


def test_changes_and_distances_match_numpy():
    before, now = np.random.default_rng(0).integers(0, 256, (2, 7, 9, 3), np.uint8)
    change = np.sqrt(abs(now.astype(int) - before).mean(2) / 255)
    assert look_maps.change(before, now) == pytest.approx(change, abs=1e-6)
    colour = np.float32([200, 10.5, 90])
    distances = np.linalg.norm(now - colour, axis=2)
    assert look_maps.colour_distances(now, colour) == pytest.approx(distances, rel=1e-5)
