"""Trees and forests ask questions as good as the textbook's, whatever form the table takes.

Equally good questions are settled differently, so the textbook is asked about each of our nodes.
"""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import nearwood
from nearwood import textbook
from nearwood.textbook.tree import Leaf

LAYOUTS = [np.asarray, np.asfortranarray, lambda X: X.repeat(2, axis=1)[:, ::2], sparse.csc_array]
UNITS = {  # Offsets and steps that each type holds exactly.
    np.float64: [(0, 1.0), (0, 2.0**-1000), (0, 2.0**1000), (2.0**52, 1.0)],
    np.float32: [(0, 1.0), (0, 2.0**-140), (0, 2.0**115), (2.0**23, 1.0)],
    np.int16: [(0, 1), (100, 1)],
    np.int64: [(0, 1), (1_700_000_000_000, 1)],
}
TEXTBOOK = {
    "gini": textbook.DecisionTree(1, textbook.gini),
    "entropy": textbook.DecisionTree(1, textbook.entropy),
    "squared_error": textbook.RegressionTree(1),
}
CRITERIA = st.sampled_from(list(TEXTBOOK))
any_table = settings(max_examples=30, deadline=None, derandomize=True, database=None)


@st.composite
def tables(draw):
    """Rows in float64, the same as a user might hold them, and targets. Few values make ties."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32 - 1)))
    n_rows, width = draw(st.sampled_from([(1, 1), (2, 17), (17, 16), (40, 3), (97, 1), (300, 2)]))
    n_values, dtype = draw(st.sampled_from([1, 4, 40])), draw(st.sampled_from(list(UNITS)))
    offset, step = draw(st.sampled_from(UNITS[dtype]))
    steps = rng.integers(-n_values, n_values, (n_rows, width))
    X, y = offset + steps * float(step), rng.integers(0, 3, n_rows) + (steps[:, 0] > 0)
    return X, draw(st.sampled_from(LAYOUTS))(X.astype(dtype)), y


def follow(tree, criterion, X, y, queries):
    """Check each node against the textbook's stump on its rows. Give the queries' leaf values."""
    stump, answers = TEXTBOOK[criterion], np.zeros((len(queries), tree.value.shape[2]))
    waiting = [(0, 0, X, y, np.arange(len(queries)))]
    for node, depth, rows, targets, asking in waiting:
        assert tree.weighted_n_node_samples[node] == len(rows)
        best = stump.fit(rows, targets).root if depth < 3 else Leaf(targets)
        assert (tree.children_left[node] < 0) == isinstance(best, Leaf)
        if isinstance(best, Leaf):
            shares = np.bincount(targets, minlength=answers.shape[1]) / len(rows)
            answers[asking] = targets.mean() if criterion == "squared_error" else shares
            continue
        feature, threshold = tree.feature[node], tree.threshold[node]
        ours, theirs = rows[:, feature] <= threshold, rows[:, best.feature] <= best.threshold
        gains = [stump.gain(targets, targets[yes], targets[~yes]) for yes in (ours, theirs)]
        assert gains[0] == pytest.approx(gains[1], abs=1e-12)
        assert (feature, threshold) in stump.questions(rows)
        left = queries[asking, feature] <= threshold
        waiting += [
            (tree.children_left[node], depth + 1, rows[ours], targets[ours], asking[left]),
            (tree.children_right[node], depth + 1, rows[~ours], targets[~ours], asking[~left]),
        ]
    return answers


def answers_of(model, X):
    return model.predict_proba(X) if hasattr(model, "classes_") else model.predict(X)[:, None]


@any_table
@given(tables(), CRITERIA, st.booleans())
def test_a_tree_of_any_table(table, criterion, weighted):
    """The textbook has no weights, so it gets each row that many times."""
    X, held, y = table
    y = np.unique(y, return_inverse=True)[1]
    counts = (np.arange(len(X)) + 1) % 4 if weighted else np.ones(len(X), int)
    regression = criterion == "squared_error"
    kind = nearwood.DecisionTreeRegressor if regression else nearwood.DecisionTreeClassifier
    model = kind(criterion=criterion, max_depth=3, random_state=0)
    model.fit(held, y, counts if weighted else None)
    expected = follow(model.tree_, criterion, X.repeat(counts, axis=0), y.repeat(counts), X)
    assert_allclose(answers_of(model, held), expected, atol=1e-12)


@any_table
@given(tables(), CRITERIA, st.booleans())
def test_a_forest_of_any_table_is_the_mean_of_such_trees(table, criterion, weighted):
    X, held, y = table
    y = np.unique(y, return_inverse=True)[1]
    weights = (np.arange(len(X)) + 1) % 4 / 7 if weighted else None
    regression = criterion == "squared_error"
    kind = nearwood.RandomForestRegressor if regression else nearwood.RandomForestClassifier
    model = kind(2, criterion=criterion, max_depth=3, max_features=None, random_state=0)
    model.fit(held, y, weights)
    samples = zip(model.estimators_, model.estimators_samples_, strict=True)
    expected = [follow(tree.tree_, criterion, X[rows], y[rows], X) for tree, rows in samples]
    assert_allclose(answers_of(model, held), np.mean(expected, axis=0), atol=1e-12)


@pytest.mark.parametrize(("offset", "unit"), [(0, 1), (2.0**40, 1), (0, 2.0**-600), (0, 2.0**600)])
def test_without_ties_the_answers_are_the_textbooks_in_any_unit(offset, unit):
    rng = np.random.default_rng(0)
    (X, queries), y = rng.normal(size=(2, 150, 2)), rng.integers(0, 1000, 150)
    slow = textbook.RegressionTree(2).fit(X, y)
    fast = nearwood.DecisionTreeRegressor(max_depth=2).fit(X, offset + y * unit)
    expected = [slow.predict(row) for row in queries]
    assert_array_equal(fast.tree_.threshold[0], slow.root.threshold)
    assert_allclose((fast.predict(queries) - offset) / unit, expected, atol=1e-3)
