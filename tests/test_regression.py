"""Kernel regression and its bias."""

import runpy

import numpy as np
import pytest
from conftest import DATA
from statsmodels.nonparametric.kernel_regression import KernelReg

import segtrack


def curve(x):
    return np.sin(5 * x[:, 0]) + 2 * x[:, -1] ** 2


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("dimensions", [1, 3])
def test_agrees_with_statsmodels(dimensions):
    rng = np.random.default_rng(0)
    x, at = rng.random((2, 120, dimensions))
    y, widths = curve(x) + rng.normal(0, 0.2, 120), [0.1, 0.3, 0.2][:dimensions]
    expected = KernelReg(y, x, "c" * dimensions, "lc", widths).fit(at)[0]
    assert np.allclose(
        segtrack.regress(x, y, at, bandwidth=widths).fitted, expected, rtol=1e-6, atol=1e-9
    )
    if dimensions == 1:
        assert segtrack.regress(x, y).bandwidth[0, 0] ** 0.5 == pytest.approx(
            KernelReg(y, x, "c", "lc").bw[0], rel=0.05
        )


@pytest.mark.parametrize("bandwidth", [0.02, 0.3, [[0.04, 0.01], [0.01, 0.02]]])
def test_the_bias_of_a_linear_function_is_exact(bandwidth):
    rng = np.random.default_rng(0)
    x, at, slope = rng.beta(2, 5, (150, 2)), rng.uniform(-0.2, 1, (30, 2)), np.array([3, -2])
    fit = segtrack.regress(x, x @ slope + 7, at, bandwidth=bandwidth)
    assert np.allclose(fit.corrected, at @ slope + 7, atol=1e-7, rtol=0)
    assert np.allclose(fit.bias, fit.shift @ slope, atol=1e-7)
    assert np.allclose(fit.gradient, slope, atol=1e-6)


@pytest.mark.parametrize("dimensions", [1, 2])
def test_the_correction_at_least_halves_the_simulated_bias(dimensions):
    rng = np.random.default_rng(0)
    at, errors = rng.uniform(0.02, 0.75, (40, dimensions)), []
    for _ in range(40):
        x = rng.beta(2, 4, (500, dimensions))
        fit = segtrack.regress(x, curve(x) + rng.normal(0, 0.1, 500), at, bandwidth=0.08)
        errors.append([fit.fitted - curve(at), fit.corrected - curve(at)])
    before, after = np.abs(np.mean(errors, axis=0)).mean(1)
    assert after < before / 2


@pytest.mark.parametrize("x", [[1], [1, 1, 1, 1], [0, 1], [0, 0, 0, 1, 1, 1]])
def test_too_few_distinct_points_still_give_numbers(x):
    fit = segtrack.regress(x, np.arange(len(x)), [-50, 0.5, 1])
    assert np.isfinite([fit.fitted, fit.corrected]).all()
    assert 0 <= fit.fitted.min() <= fit.fitted.max() <= len(x) - 1


def test_the_quantizer_gains_from_the_estimate():
    errors = runpy.run_path(str(DATA.parent / "scripts" / "quantize_noisy_source.py"))[
        "distortions"
    ](8, trials=3)
    assert errors["clean"] < errors["corrected"] < errors["fitted"] < errors["noisy"] / 3


@pytest.mark.parametrize("dimensions", [1, 2])
def test_far_points_leave_the_fit_as_it_was(dimensions):
    rng = np.random.default_rng(0)
    x = rng.random((200, dimensions))
    y = np.sin(9 * x[:, 0]) + rng.normal(0, 0.1, 200)
    far = np.full((3, dimensions), 0.5)
    far[:, 0] = 99_999, -9999, 99_999
    with_far = segtrack.regress(np.vstack([far, x]), np.append([0, 1e5, 5], y), at=x)
    assert with_far.fitted == pytest.approx(segtrack.regress(x, y).fitted, abs=0.02)


def test_a_tiny_bandwidth_takes_the_nearest_point():
    at = np.random.default_rng(0).uniform(2.1, 9, (200, 2))
    fit = segtrack.regress([[0, 4], [0, 0]], [1, 2], at, bandwidth=1e-9)
    assert fit.fitted.tolist() == [1] * 200
