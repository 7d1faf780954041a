"""SHAP values against Shapley's own formula, summed over every subset of the features."""

import tracemalloc
from itertools import combinations
from math import comb

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal

import nearwood
from nearwood.algorithms.trees import shapley

random = np.random.default_rng(0)
X = random.integers(0, 6, (150, 4)).astype(float)
y = X[:, 0] * X[:, 1] - X[:, 2] + random.normal(size=150)


def answer_knowing(nodes, row, known, node=0):
    left, right, j = nodes.left[node], nodes.right[node], nodes.feature[node]
    if left < 0:
        return nodes.value[node]
    if j not in known:
        both = [nodes.weight[c] * answer_knowing(nodes, row, known, c) for c in (left, right)]
        return sum(both) / nodes.weight[node]
    goes_left = row[j] <= nodes.threshold[node] or row[j] in nodes.categories.get(node, ())
    goes_left = nodes.missing_left[node] if np.isnan(row[j]) else goes_left
    return answer_knowing(nodes, row, known, left if goes_left else right)


def by_subsets(forest, row):
    d, trees = len(row), [forest.nodes(t) for t in range(forest.n_trees)]
    subsets = [frozenset(s) for size in range(d + 1) for s in combinations(range(d), size)]
    worth = {s: np.mean([answer_knowing(nodes, row, s) for nodes in trees], 0) for s in subsets}
    return [
        sum((worth[s | {j}] - worth[s]) / d / comb(d - 1, len(s)) for s in subsets if j not in s)
        for j in range(d)
    ]


@pytest.mark.parametrize("n_rows", [1, 15, 16, 17])
def test_regression_forest(n_rows):
    model = nearwood.RandomForestRegressor(3, random_state=0).fit(X, y)
    shares = model.shap_values(X[:n_rows])
    assert_allclose(shares[-1, :, None], by_subsets(model._fitted, X[n_rows - 1]), atol=1e-12)
    assert_allclose(shares.sum(1) + model.expected_value_, model.predict(X[:n_rows]), atol=1e-12)


def test_classes_with_categories_and_missing_cells():
    frame = pd.DataFrame(np.where(random.random(X.shape) < 0.15, np.nan, X), columns=list("abcd"))
    frame["a"] = frame["a"].astype("category")
    model = nearwood.RandomForestClassifier(3, min_samples_leaf=2, random_state=0)
    shares = model.fit(frame, np.digitize(y, [0, 5])).shap_values(frame)
    for i in range(8):
        assert_allclose(shares[i], by_subsets(model._fitted, frame.to_numpy(float)[i]), atol=1e-12)
    assert_allclose(shares.sum(1) + model.expected_value_, model.predict_proba(frame), atol=1e-12)


def test_threads_and_sparse_input_change_nothing():
    model = nearwood.RandomForestRegressor(5, random_state=0, n_jobs=1).fit(X, y)
    alone = model.shap_values(X)
    assert_array_equal(model.set_params(n_jobs=3).shap_values(scipy.sparse.csr_array(X)), alone)


def test_a_tree_that_is_one_leaf_explains_nothing():
    model = nearwood.DecisionTreeRegressor().fit(X, np.full(len(X), 3.0))
    assert (model.expected_value_, model.shap_values(X).any()) == (3, False)


def test_one_wide_row_takes_no_memory_for_each_batch_of_trees(monkeypatch):
    wide = np.hstack([X, np.zeros((len(X), 2000))])
    model = nearwood.RandomForestRegressor(40, random_state=0).fit(wide, y)
    monkeypatch.setattr(shapley, "_BATCH_NODES", 1)
    expected = model.shap_values(wide[:1])
    monkeypatch.setattr(shapley, "_MOST_PART_BYTES", 1 << 19)
    tracemalloc.start()
    shares = model.shap_values(wide[:1])
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert_allclose(shares, expected, atol=1e-12)
    assert peak < 1 << 21


def test_what_is_kept_between_calls_follows_the_trees():
    model = nearwood.RandomForestRegressor(2, warm_start=True, random_state=0)
    for n_trees, targets in [(2, y), (4, -y)]:
        shares = model.set_params(n_estimators=n_trees).fit(X, targets).shap_values(X[:3])
        assert_allclose(model.expected_value_ + shares.sum(axis=1), model.predict(X[:3]))
