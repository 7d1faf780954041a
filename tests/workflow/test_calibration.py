import numpy as np
import pytest

from nearwood.workflow.calibration import fit_interval, fit_sharpness, softmax


def test_intervals_cover_nine_tenths_where_errors_are_small_and_where_they_are_large():
    random = np.random.default_rng(0)
    predictions = random.uniform(1, 10, 20_000)
    y = predictions * random.normal(1, 0.1, len(predictions))
    low, high = fit_interval(y[:5000], predictions[:5000]).around(predictions[5000:]).T
    inside = (low <= y[5000:]) & (y[5000:] <= high)
    for rows in (predictions[5000:] < 3, predictions[5000:] > 8):
        assert inside[rows].mean() == pytest.approx(0.9, abs=0.025)


def test_equal_predictions_get_one_band():
    interval = fit_interval(np.random.default_rng(0).normal(size=2000), np.zeros(2000))
    assert interval.around(np.zeros(1))[0] == pytest.approx([-1.64, 1.64], abs=0.12)


def test_the_sharpness_behind_the_labels_is_recovered():
    random = np.random.default_rng(0)
    margins = random.normal(size=(5000, 4))
    codes = np.argmax(2.5 * margins + random.gumbel(size=margins.shape), axis=1)
    assert fit_sharpness(margins, codes) == pytest.approx(2.5, rel=0.06)


def test_a_few_rows_that_are_all_right_do_not_give_certainty():
    margins = np.array([[1.0, -1.0], [-1.0, 1.0]] * 4)
    sharpness = fit_sharpness(margins, margins.argmax(axis=1))
    assert 0.9 < softmax(margins, sharpness).max() < 0.97
