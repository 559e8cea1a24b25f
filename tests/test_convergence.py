"""The results of the convergence paper as properties, and the verdict on each mode."""

import naive
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import nnls

import segtrack

clouds = st.builds(
    lambda seed, count, dimensions: np.random.default_rng(seed).normal(size=(count, dimensions)),
    st.integers(0, 9999),
    st.integers(4, 30),
    st.integers(1, 4),
)
widths = st.floats(0.3, 2)
kernels = st.sampled_from(list(naive.PROFILES))


def kernel_sums(table, points, at, width, kernel):
    return table[kernel]((((points - at[:, None]) / width) ** 2).sum(2)).sum(1)


@given(clouds, widths, kernels)
def test_density_never_falls_by_the_bound_of_section_3(points, width, kernel):
    (path,) = segtrack.mean_shift(points, bandwidth=width, kernel=kernel).paths(points[:1])
    scale = path.densities[0] / kernel_sums(naive.PROFILES, points, path.points[:1], width, kernel)
    steps = (np.diff(path.points, axis=0) ** 2).sum(1) / width**2
    bound = scale * steps * kernel_sums(naive.WEIGHTS, points, path.points[:-1], width, kernel)
    assert (np.diff(path.densities) >= bound - 1e-11 * path.densities[0]).all()


@given(clouds, widths, kernels)
def test_iterates_and_modes_stay_in_the_convex_hull(points, width, kernel):
    result = segtrack.mean_shift(points, bandwidth=width, kernel=kernel)
    corners = np.vstack([points.T, np.ones(len(points))])
    for point in [*result.modes, *result.paths(points[:1])[0].points[:10]]:
        assert nnls(corners, np.append(point, 1))[1] < 1e-7


@given(clouds, widths, st.sampled_from(["gaussian", "biweight"]))
def test_equation_4_matches_a_numerical_gradient(points, width, kernel):
    start = points[:1] + 0.01
    (path,) = segtrack.mean_shift(points, bandwidth=width, kernel=kernel).paths(start)
    ratio = kernel_sums(naive.WEIGHTS, points, start, width, kernel) / kernel_sums(
        naive.PROFILES, points, start, width, kernel
    )
    ahead, behind = (
        segtrack.kde(
            points, start + sign * np.eye(points.shape[1]), bandwidth=width, kernel=kernel
        ).value
        for sign in (1e-6, -1e-6)
    )
    gradient = 2 * path.densities[0] * ratio / width**2 * (path.points[1] - path.points[0])
    assert np.allclose(gradient, (ahead - behind) / 2e-6, atol=1e-6)


@given(clouds, st.floats(0.2, 3))
def test_lemmas_9_and_10_imply_a_full_rank_hessian(points, factor):
    width = factor * np.linalg.norm(points - points.mean(0), axis=1).max()
    result = segtrack.mean_shift(points + 100, bandwidth=width)
    report = result.convergence
    assert report.lemma10 or factor <= 1.001
    assert report.lemma9 or factor <= 1.42
    assert not report.lemma10 or factor > 0.5
    if report.lemma9 or report.lemma10:
        assert (
            np.linalg.eigvalsh(
                segtrack.kde(points + 100, result.modes, bandwidth=width).hessian
            ).max()
            < 0
        )
        assert len(result.modes) == 1


@given(clouds, widths)
def test_theorem_1_iterates_settle_on_one_isolated_point(points, width):
    result = segtrack.mean_shift(points, bandwidth=width, tol=1e-10, max_iter=20_000)
    for path, label in zip(result.paths(points[:3]), result.labels, strict=False):
        assert result.convergence.verdicts[label] == "maximum"
        assert np.linalg.norm(path.points[-3:] - result.modes[label], axis=1).max() < 1e-6


def test_rate_and_distance_describe_the_approach():
    points = np.array([-0.9, 0.9])
    report = (result := segtrack.mean_shift(points, bandwidth=1, tol=1e-3)).convergence
    assert report.rates[0] == pytest.approx(0.81, abs=1e-3)
    assert report.distances[0] == pytest.approx(abs(result.modes[0, 0]), rel=0.01)


@pytest.mark.parametrize(
    ("points", "kernel", "weights"),
    [
        ([-1.5, 0, 1.5], "gaussian", [1, 0.01, 1]),
        ([-0.8, 0, 0.8], "biweight", [1, 0.01, 1]),
        ([-1, 0, 1], "epanechnikov", None),
    ],
)
def test_a_path_is_moved_off_a_saddle(points, kernel, weights):
    options = {"bandwidth": 1, "kernel": kernel, "weights": weights}
    assert "saddle" in segtrack.mean_shift(points, escape=False, **options).convergence.verdicts
    result = segtrack.mean_shift(points, **options)
    assert set(result.convergence.verdicts) == {"maximum"}
    assert np.abs(result.modes).min() > 0.4


def test_degenerate_and_unconverged_are_said():
    assert segtrack.mean_shift([-1, 1], bandwidth=1).convergence.verdicts == ("degenerate",)
    assert set(segtrack.mean_shift([-0.9, 0.9], bandwidth=1, max_iter=2).convergence.verdicts) == {
        "unconverged"
    }
