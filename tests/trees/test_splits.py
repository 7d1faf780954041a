"""Every split is the best one, whichever search found it."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from nearwood.algorithms import trees
from nearwood.algorithms.matrices import from_scipy
from nearwood.algorithms.trees import job
from tests.trees import oracle

CRITERIA = ["gini", "entropy", "squared_error", "absolute_error", "poisson"]


def make(criterion, n, seed=0, outputs=(), classes=3):
    """A continuous column, a tied one and one that is mostly zero; weights that are not whole."""
    rng = np.random.default_rng([seed, n])
    X = rng.normal(size=(n, 3))
    X[:, 1], X[:, 2] = X[:, 1].round(1), np.maximum(X[:, 2] - 0.8, 0)
    signal = (rng.normal(size=(*outputs, n)) + X @ rng.normal(size=3) * (seed % 2)).T
    if criterion in oracle.CLASS_CRITERIA:
        y = np.digitize(signal, np.linspace(-1, 1, classes - 1))
    else:
        y = np.maximum(signal + 1, 0).round(2) + (np.arange(signal.size) < 3).reshape(signal.shape)
    return X, y, rng.uniform(0.1, 3, n)


def check(criterion, X, y, w, n_levels=None, table=None, max_depth=None, **settings):
    chosen = trees.Settings(criterion, max_depth=max_depth, **settings)
    forest = trees.fit(X if table is None else table, y, chosen, weights=w, n_levels=n_levels)
    forest.check()
    nodes = forest.nodes()
    oracle.assert_describes(nodes, criterion, X, y, w)
    limits = {
        "least_rows": chosen.min_samples_leaf,
        "least_weight": chosen.min_weight_fraction_leaf * w.sum(),
    }
    if chosen.splitter == "best":
        oracle.assert_best(nodes, criterion, X, y, w, max_depth, n_levels=n_levels, **limits)
    assert nodes.n_rows.min() >= limits["least_rows"]
    assert_array_equal(forest.apply(X)[:, 0], oracle.leaves_of(nodes, X))
    return nodes


@pytest.mark.parametrize("criterion", CRITERIA)
def test_whole_trees_of_small_tables(criterion):
    for n in (1, 2, 15, 16, 17, 50):
        check(criterion, *make(criterion, n, seed=n))


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize(("n", "depth"), [(96, 1), (97, 1), (1100, 2)])
def test_large_nodes_with_and_without_a_signal(criterion, n, depth):
    for seed in (0, 1):
        check(criterion, *make(criterion, n, seed), max_depth=depth)


@pytest.mark.parametrize("criterion", ["gini", "squared_error"])
def test_counts_as_weights(criterion):
    X, y, w = make(criterion, 900, 1)
    check(criterion, X.astype(np.float32), y, np.ceil(w), max_depth=3)
    check(criterion, X[:40], y[:40], np.ones(40))


@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error"])
def test_nodes_split_in_flocks(criterion, monkeypatch):
    monkeypatch.setattr(job, "_SMALL_TABLE", 0)
    X, y, w = make(criterion, 220, classes=5)
    check(criterion, X, y, w)
    check(criterion, X, y, w, min_weight_fraction_leaf=0.012)


@pytest.mark.parametrize("criterion", ["gini", "squared_error"])
@pytest.mark.parametrize(("n_features", "drawn"), [(3, 3), (16, 4), (37, 20)])
def test_rating_all_features_of_tiny_nodes_changes_no_split(
    criterion, n_features, drawn, monkeypatch
):
    _, y, w = make(criterion, 300)
    X = np.random.default_rng(0).geometric(0.4, (300, n_features)).astype(float)
    settings = trees.Settings(criterion, max_features=drawn)
    rated = trees.fit(X, y, settings, weights=w)
    monkeypatch.setattr(job.Job, "most_rows_rated", 0)
    drawn_one_by_one = trees.fit(X, y, settings, weights=w)
    assert_array_equal(rated.codes, drawn_one_by_one.codes)
    assert_array_equal(rated.thresholds, drawn_one_by_one.thresholds)


@pytest.mark.parametrize("criterion", ["gini", "entropy"])
def test_tallied_columns(criterion):
    X, y, w = make(criterion, 1500, 1)
    check(criterion, np.column_stack([(X * 2).round(), (X[:, :2] * 3).round()]), y, w, max_depth=3)


@pytest.mark.parametrize("criterion", ["gini", "squared_error"])
def test_the_few_rows_that_are_not_zero_can_be_cut_off_whole(criterion):
    X = np.zeros((3000, 2))
    X[:60] = np.random.default_rng(0).random((60, 2)) + 1
    X[:, 1] = np.roll(X[:, 1], 30)
    y = (X[:, 1] > 0) * 1
    assert len(check(criterion, X, y, np.ones(3000))) == 3


@pytest.mark.parametrize("criterion", CRITERIA)
def test_limits_on_leaves(criterion):
    check(criterion, *make(criterion, 70, 1), min_samples_leaf=4)
    check(criterion, *make(criterion, 900), min_samples_leaf=250)
    check(criterion, *make(criterion, 900), min_weight_fraction_leaf=0.3)


def test_a_limit_on_leaves_never_makes_a_missing_value_the_threshold():
    for seed in range(40, 110):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(300, 1))
        X[rng.random(300) < 0.3] = np.nan
        how = trees.Settings("squared_error", min_samples_leaf=5)
        nodes = trees.fit(X, rng.normal(size=300), how).nodes()
        leaves = nodes.left == trees.LEAF
        assert not np.isnan(nodes.threshold[~leaves]).any()
        reached = np.bincount(oracle.leaves_of(nodes, X), minlength=len(nodes))
        assert_array_equal(reached[leaves], nodes.n_rows[leaves])


def test_a_constraint_holds_under_weights_that_drown_each_other():
    for seed in range(100):
        rng = np.random.default_rng(seed)
        X, w = rng.normal(size=(200, 3)), rng.choice([1, 1e15], 200) * rng.uniform(0.1, 10, 200)
        y = (X[:, 0] + X[:, 1] + rng.normal(size=200) > 0) * 1
        tree = trees.fit(X, y, trees.Settings(monotonic=(1, 0, 0)), weights=w)
        tree.check()
        rise = tree.predict_proba(X + np.array([0.5, 0, 0])) - tree.predict_proba(X)
        assert rise[:, 1].min() > -1e-9


@pytest.mark.parametrize("criterion", CRITERIA)
def test_missing_values_are_tried_on_each_side_and_alone(criterion):
    for n, depth, least in [(40, None, 1), (60, None, 3), (700, 2, 1)]:
        X, y, w = make(criterion, n, 1)
        X[np.random.default_rng(n).random(X.shape) < 0.1 + 0.3 * (y > 1)[:, None]] = np.nan
        check(criterion, X, y, w, max_depth=depth, min_samples_leaf=least)


@pytest.mark.parametrize("criterion", ["gini", "absolute_error", "poisson"])
def test_several_outputs(criterion):
    check(criterion, *make(criterion, 25, 1, outputs=(3,)), min_samples_leaf=2)
    check(criterion, *make(criterion, 700, 1, outputs=(2,)), max_depth=1)


def test_mostly_zero_and_few_valued_columns_beside_others():
    for criterion in ("gini", "squared_error"):
        X, y, w = make(criterion, 500, 1)
        X = np.column_stack([X[:, 1].round(), np.maximum(X[:, 0] - 1.3, 0), X[:, 2], X[:, 0] > 0])
        check(criterion, X, y, np.ceil(w), max_depth=4)


def test_hundreds_of_classes():
    check("gini", *make("gini", 500, 1, classes=200), max_depth=2)


@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error"])
def test_the_subset_of_a_category_is_the_best_of_all(criterion):
    for n, depth in [(40, None), (400, 3)]:
        X, y, w = make(criterion, n, classes=2)
        X[:, 0] = np.random.default_rng(n).choice([0, 1, 2, 3, 4, 5, np.nan], n)
        nodes = check(criterion, X, y, w, n_levels=np.int32([6, 0, 0]), max_depth=depth)
        assert nodes.categories


@pytest.mark.parametrize("criterion", ["gini", "squared_error", "absolute_error"])
@pytest.mark.parametrize("splitter", ["best", "random"])
def test_sparse_rows_give_the_tree_of_dense_ones(criterion, splitter):
    rng = np.random.default_rng(0)
    X = rng.exponential(size=(600, 120)) * (rng.random((600, 120)) < 0.04)
    X[:, :10] *= rng.choice([-1, 1], (600, 10))
    _, y, w = make(criterion, 600)
    settings = trees.Settings(criterion, splitter=splitter, max_features=30, min_samples_leaf=4)
    dense, stored = (
        trees.fit(table, np.ceil(y).astype(y.dtype), settings, weights=np.ceil(w * 4) / 4)
        for table in (X, from_scipy(sparse.csr_array(X)))
    )
    assert len(dense.codes) > 50
    assert_array_equal(stored.codes, dense.codes)
    assert_array_equal(stored.thresholds, dense.thresholds)


@pytest.mark.parametrize("criterion", ["gini", "squared_error"])
def test_random_cuts_describe_their_rows_and_fit_them_all(criterion):
    X, y, w = make(criterion, 300, 1)
    X[::5, 1], X[:, 2] = np.nan, np.arange(300) % 7
    nodes = check(criterion, X, y, w, n_levels=np.int32([0, 0, 7]), splitter="random")
    assert nodes.impurity[nodes.left == trees.LEAF].max() == 0


def test_the_best_of_the_random_cuts_is_taken():
    rng = np.random.default_rng(0)
    X = rng.integers(0, 2, (300, 40)).astype(float)  # Each column has only one cut.
    y, w = rng.integers(0, 3, 300), rng.uniform(0.1, 3, 300)
    forest = trees.fit(X, y, trees.Settings(splitter="random", max_depth=3), weights=w)
    oracle.assert_best(forest.nodes(), "gini", X, y, w, max_depth=3)


@pytest.mark.parametrize("criterion", ["gini", "absolute_error"])
def test_a_monotonic_split_is_the_best_that_keeps_the_order(criterion):
    average = oracle.weighted_median if criterion != "gini" else lambda y, w: y @ w / w.sum()
    for n, directions in [
        (40, (1, -1, 1)),
        (40, (-1, 1, -1)),
        (700, (1, 1, -1)),
        (700, (-1, -1, 1)),
    ]:
        X, y, w = make(criterion, n, 1, classes=2)

        def in_order(j, left, y=y, w=w, directions=directions):
            return directions[j] * (average(y[~left], w[~left]) - average(y[left], w[left])) >= 0

        forest = trees.fit(X, y, trees.Settings(criterion, monotonic=directions), weights=w)
        nodes = forest.nodes()
        children = [nodes.left[0], nodes.right[0]]
        best = oracle.least_loss(criterion, X, y, w, allows=in_order)
        assert_allclose(nodes.weight[children] @ nodes.impurity[children], best)
        for j, direction in enumerate(directions):
            moved = X + 0.3 * direction * np.eye(3)[j]
            assert (forest.predict_proba(moved)[:, -1] >= forest.predict_proba(X)[:, -1]).all()
