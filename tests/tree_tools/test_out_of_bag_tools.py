"""Permutation importance and intervals, on data whose truth is known."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal

import nearwood


def noisy(n_rows, seed):
    """The noise is skewed, and grows with the second column."""
    random = np.random.default_rng(seed)
    X = random.random((n_rows, 3))
    return X, 5 * X[:, 0] + (0.1 + X[:, 1]) * (random.exponential(size=n_rows) - 1)


def test_a_memorised_column_has_no_importance():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"id": np.arange(1500.0), "town": random.choice(list("abcd"), 1500)})
    y = frame.town.isin(["a", "c"]) ^ (random.random(1500) < 0.1)
    model = nearwood.RandomForestClassifier(40, random_state=0).fit(frame, y)
    of_id, of_town = model.oob_permutation_importance(frame, y)
    assert abs(of_id) < 0.03 < 0.2 < model.feature_importances_[0]
    assert of_town > 0.25


def test_importance_is_twice_the_share_of_variance_and_groups_add_up():
    X = np.random.default_rng(1).normal(size=(3000, 3))
    y = 2 * X[:, 0] + X[:, 1]
    model = nearwood.RandomForestRegressor(20, random_state=0).fit(X, y)
    falls = model.oob_permutation_importance(X, y)
    assert_allclose(falls, [1.6, 0.4, 0], atol=0.08)
    assert_allclose(model.oob_permutation_importance(X, y, groups=[[0, 1], [2]]), [2, 0], atol=0.1)
    assert_allclose(model.oob_permutation_importance(X, y, groups=np.arange(3)[:, None]), falls)
    assert_allclose(model.oob_permutation_importance(scipy.sparse.csr_array(X), y), falls)
    with pytest.raises(ValueError, match="very rows"):
        model.oob_permutation_importance(X[:9], y[:9])


@pytest.mark.parametrize("options", [{}, {"min_samples_leaf": 10}, {"max_depth": 3}])
def test_intervals_cover_what_they_promise_where_noise_is_small_and_large(options):
    model = nearwood.RandomForestRegressor(60, quantiles=True, random_state=0, **options)
    model.fit(*noisy(4000, 0))
    X, y = noisy(10_000, 1)
    low, high = model.predict_interval(X, 0.9).T
    inside, is_quiet = (low <= y) & (y <= high), X[:, 1] < 0.5
    assert inside.mean() == pytest.approx(0.9, abs=0.015)
    assert min(inside[is_quiet].mean(), inside[~is_quiet].mean()) > 0.86
    assert (high - low)[~is_quiet].mean() > 1.5 * (high - low)[is_quiet].mean()
    below = y[:, None] <= model.predict_quantiles(X, [0.1, 0.5, 0.75])
    assert_allclose(below.mean(axis=0), [0.1, 0.5, 0.75], atol=0.02)


def test_intervals_ignore_rows_of_no_weight_and_survive_saving(tmp_path):
    X, y = noisy(400, 2)
    weights = np.arange(400) % 2
    both = np.column_stack([np.where(weights, y, 1e6), -y])
    model = nearwood.RandomForestRegressor(20, quantiles=True, random_state=0).fit(X, both, weights)
    intervals = model.predict_interval(X)
    assert intervals.shape == (400, 2, 2)
    assert abs(intervals).max() < 20
    nearwood.save(model, tmp_path / "forest.nw")
    assert_array_equal(nearwood.load(tmp_path / "forest.nw").predict_interval(X), intervals)


def test_intervals_say_what_they_need():
    X, y = noisy(50, 3)
    with pytest.raises(ValueError, match="quantiles=True"):
        nearwood.RandomForestRegressor(3).fit(X, y).predict_interval(X)
    with pytest.raises(ValueError, match="bootstrap=True"):
        nearwood.ExtraTreesRegressor(3, quantiles=True).fit(X, y)
    with pytest.raises(ValueError, match="between 0 and 1"):
        nearwood.RandomForestRegressor(9, quantiles=True).fit(X, y).predict_interval(X, 90)
