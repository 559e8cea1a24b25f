"""Awkward shapes, strides, types and parameters, in a process with Numba's bounds checks on."""

import os
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from rerun import rerun_with
from scenes import assert_valid_labels

import segtrack
from segtrack.core import lanes
from segtrack.core.jit import compiled

CHECKED = os.environ.get("NUMBA_BOUNDSCHECK") == "1"
checked = pytest.mark.skipif(not CHECKED, reason="test_with_bounds_checks_on runs this")
sides = st.sampled_from([1, 2, 3, 15, 16, 17, 40])
extremes = st.sampled_from([1e-300, 1e-9, 0.4, 0.5, 1, 2.5, 8, 8.01, 30, 1e9, 1e300])
dtypes = st.sampled_from(["?", "u1", "i1", ">u2", "i4", "u8", "i8", "f2", "f4", "f8"])
kernels = st.sampled_from(["epanechnikov", "biweight", "gaussian"])


@st.composite
def images(draw, shape):
    """Any values at all, laid out in memory in any way."""
    image = draw(arrays.arrays(draw(dtypes), shape))
    return draw(
        st.sampled_from([image, image[::-1], np.asfortranarray(image), image.repeat(2, 1)[:, ::2]])
    )


@pytest.mark.skipif(CHECKED, reason="this is that process")
def test_with_bounds_checks_on():
    bounds_checked = rerun_with("NUMBA_BOUNDSCHECK", "-W", "error::RuntimeWarning", __file__)
    assert "9 passed" in bounds_checked.stdout, bounds_checked.stdout
    assert bounds_checked.returncode == 0


@checked
def test_vector_loads_are_checked():
    peek = compiled(lambda values, index: lanes.total(lanes.load(values, index, (0,))))
    assert peek(np.ones(20, np.float32), 4) == 16
    for index in (-1, 5):
        with pytest.raises(IndexError):
            peek(np.ones(20, np.float32), index)


@checked
@settings(max_examples=500)
@given(
    st.data(),
    st.sampled_from([(), (), (1,), (4,)]),
    sides,
    sides,
    extremes,
    st.none() | extremes,
    kernels,
)
def test_segment(data, depth, height, width, spatial, range_, kernel):
    image = data.draw(images((*depth, height, width, 3)))
    options = {
        "spatial_bandwidth": spatial,
        "range_bandwidth": range_,
        "kernel": kernel,
        "tol": data.draw(extremes),
        "max_iter": 6,
        "color": data.draw(st.sampled_from(["rgb", "bands"])),
        "spacing": data.draw(
            st.none() | st.tuples(*[st.sampled_from([0.01, 1, 70])] * (image.ndim - 1))
        ),
    }
    scale, own = data.draw(st.sampled_from([0.25, 2.0, 4.0, 9.0])), {}
    if data.draw(st.booleans()):  # only then can there be a thinned copy
        own["spatial_bandwidth"] = None
    else:
        own["stride"] = data.draw(st.sampled_from([None, 1, 2, 3, 10**12]))
    with mock.patch("segtrack.segmentation.statistics.estimate_scale", return_value=scale):
        result = segtrack.segment(
            image,
            min_size=data.draw(st.sampled_from([0, 1, 5, 10**12])),
            size=data.draw(st.sampled_from([None, None, 1, 7, 10**12])),
            **options | own,
        )
    assert_valid_labels(result.labels, (np.abs(image.astype(float)) < 1e30).all(-1))
    assert result.table()["pixels"].sum() == np.count_nonzero(result.labels)
    assert result.overlay().shape == (height, width, 3)
    assert segtrack.smooth(image, **options).dtype == image.dtype


@checked
@settings(max_examples=60)
@given(st.data(), sides, sides, st.sampled_from([("color",), ("color", "template")]))
def test_track(data, height, width, cues):
    frames = data.draw(images((4, height, width, data.draw(st.sampled_from([1, 3])))))
    size = [data.draw(st.floats(0.5, 4 * side)) for side in (width, height)]
    corner = [
        data.draw(st.floats(0.1 - extent, side - 0.1))
        for extent, side in zip(size, (width, height), strict=True)
    ]
    for target in segtrack.track(list(frames), (*corner, *size), cues=cues, outline=True):
        assert np.isfinite([*target.box, target.score]).all()


@checked
@given(st.data(), sides, sides, st.booleans())
def test_cutout(data, height, width, has_box):
    image = data.draw(images((height, width, data.draw(st.sampled_from([1, 3, 5])))))
    x, y = (data.draw(st.floats(0, side - 0.01)) for side in (width, height))
    box = (x - 1, y - 30, 2, 30.5) if has_box and height > 7 else None
    cut = segtrack.cutout(image, box=box, points=[(x, y)], channel_axis=-1)
    assert 0 <= cut.score <= 1
    assert cut.rgba().shape[:2] == cut.mask.shape == cut.overlay().shape[:2] == (height, width)


@checked
@given(st.data(), sides, sides, st.sampled_from([{}, {"merge": 0, "min_size": 0}, {"size": 9}]))
def test_clips(data, height, width, options):
    frames = data.draw(images((3, height, width, 3)))
    for frame in segtrack.run(list(frames), segtrack.stages.Segment(channel_axis=-1, **options)):
        labels = frame.segmentation.labels
        assert np.array_equal(np.unique(labels[labels > 0]), frame.segmentation.table()["label"])


@checked
@settings(max_examples=40)
@given(st.data(), sides, sides, st.sampled_from([1, 3]), st.booleans())
def test_tracking_and_measuring(data, height, width, bands, smooth):
    frames = list(data.draw(images((7, height, width, bands))))
    x, y, *sides = (data.draw(st.floats(0.25, 0.9)) * side for side in (width, height) * 2)
    track = segtrack.stages.Track(box=(x, y, *np.maximum(sides, 0.5)))
    write = segtrack.stages.WriteTracks("t.csv", smooth=smooth)
    for frame in segtrack.run(frames, track, write, overwrite=True):
        (target,) = frame.targets
        assert target.box is None or (np.isfinite(target.box).all() and min(target.box[2:]) > 0)
        assert 0 <= target.score <= 1


@checked
@settings(max_examples=40)
@given(st.data(), sides, sides, st.sampled_from([1, 3]), st.booleans(), st.booleans())
def test_tracking_detections(data, height, width, bands, moves, outline):
    frames = list(data.draw(images((6, height, width, bands))))
    rows = st.tuples(
        *[st.floats(-3, 30, width=16)] * 2, *[st.sampled_from([0, 0.3, 2, 9, 500])] * 2
    )
    found = st.none() | st.lists(rows.map(segtrack.Detection), max_size=4)

    def detector(frames):
        for frame in frames:
            yield frame.replace(
                detections=[segtrack.Detection((0, 0, 2, 2)), *(data.draw(found) or ())]
                if data.draw(st.booleans()) or not frame.index
                else None
            )

    steps = segtrack.stages.Detect(motion=True, min_size=0, channel_axis=-1) if moves else detector
    for frame in segtrack.run(
        frames, steps, segtrack.stages.Track(outline=outline, divisions=outline and moves)
    ):
        for target in frame.targets:
            assert np.isfinite(target.box).all()
            assert min(target.box[2:]) > 0
            assert 0 <= target.score <= 1


@checked
@settings(max_examples=60)
@given(
    arrays.arrays(
        float,
        st.tuples(st.sampled_from([1, 2, 8, 9, 65]), st.integers(1, 3)),
        elements=st.floats(-1e6, 1e6, width=32),  # queries 1e100 bandwidths away are refused
    ),
    st.none() | st.sampled_from([1e-9, 1, 1e9]),
    kernels,
)
def test_points(points, bandwidth, kernel):
    result = segtrack.mean_shift(points, bandwidth=bandwidth, kernel=kernel, max_iter=30)
    assert np.array_equal(np.unique(result.labels), np.arange(len(result.modes)))
    assert np.isfinite(
        segtrack.kde(points, points + 1, bandwidth=bandwidth or 1, kernel=kernel).hessian
    ).all()
    assert np.isfinite(
        segtrack.regress(points, points[:, 0], points + 1, bandwidth=bandwidth).corrected
    ).all()


@checked
@settings(max_examples=60)
@given(
    st.data(), st.sampled_from([(), (), (1,), (3,)]), sides, sides, st.sampled_from([None, 3, 99])
)
def test_detect(data, depth, height, width, diameter):
    shape = (*depth, height, width)
    image = data.draw(images((*shape, data.draw(st.sampled_from([1, 3, 5])))))
    spacing = data.draw(
        st.lists(st.sampled_from([1e-9, 1, 3, 1e9]), min_size=len(shape), max_size=len(shape))
    )
    found = segtrack.detect(image, channel_axis=-1, spacing=spacing, diameter=diameter, min_score=0)
    assert found.labels.shape == shape
    assert np.bincount(found.labels.ravel())[1:].tolist() == found.table()["pixels"].tolist()
