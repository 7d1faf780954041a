"""Each family against an oracle, on its main paths: what `.ci/arm` and `.ci/avx2` run."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn import naive_bayes, svm

import nearwood
from nearwood import textbook
from nearwood.algorithms import trees
from tests.trees import oracle


def table(n_rows, width, n_classes=3):
    """Correlated columns, a noisy number that depends on them, and that number as classes."""
    rng = np.random.default_rng([n_rows, width])
    X = rng.normal(size=(n_rows, 5)) @ rng.normal(size=(5, width)) / 2
    X = (X + 0.3 * rng.normal(size=X.shape)).astype(np.float32)
    number = X[:, 0] + np.sin(X[:, 1]) + 0.5 * rng.normal(size=n_rows)
    return X, number, np.argsort(np.argsort(number)) * n_classes // n_rows


@pytest.mark.parametrize(
    ("n_rows", "width", "n_queries", "metric"),
    [
        pytest.param(3000, 3, 300, "euclidean", id="tree"),
        pytest.param(1000, 21, 300, "euclidean", id="skim"),
        pytest.param(3000, 21, 300, "euclidean", id="small screen"),
        pytest.param(6000, 300, 600, "euclidean", id="sketched screen"),
        pytest.param(5000, 37, 100, "cityblock", id="sweep"),
    ],
)
def test_neighbours_are_those_of_brute_force(n_rows, width, n_queries, metric):
    Q, X = np.split(table(n_queries + n_rows, width)[0], [n_queries])
    distances, rows = nearwood.NearestNeighbors(metric=metric).fit(X).kneighbors(Q)
    expected = cdist(Q[::10], X, metric)
    assert_array_equal(rows[::10], np.argsort(expected)[:, :5])
    assert_allclose(distances[::10], np.sort(expected)[:, :5], rtol=1e-12)


@pytest.mark.parametrize("criterion", ["gini", "squared_error"])
@pytest.mark.parametrize(("n_rows", "width", "depth"), [(600, 3, 2), (40, 18, None)])
def test_each_split_of_a_tree_is_the_best(criterion, n_rows, width, depth):
    X, number, label = table(n_rows, width)
    y, weights = label if criterion == "gini" else number, np.ones(n_rows)
    nodes = trees.fit(X, y, trees.Settings(criterion, max_depth=depth)).nodes()
    oracle.assert_describes(nodes, criterion, X, y, weights)
    oracle.assert_best(nodes, criterion, X, y, weights, depth)


@pytest.mark.parametrize("kind", ["Classifier", "Regressor"])
def test_a_forest_is_the_mean_of_its_leaves_and_learns(kind):
    X, number, label = table(6000, 20)
    y, answer = (label, "predict_proba") if kind == "Classifier" else (number, "predict")
    model = getattr(nearwood, f"RandomForest{kind}")(8, random_state=0).fit(X[500:], y[500:])
    leaves = []
    for tree in (each.tree_ for each in model.estimators_):
        node = np.zeros(500, int)
        while (inner := tree.children_left[node] >= 0).any():
            left = X[np.arange(500), tree.feature[node] * inner] <= tree.threshold[node]
            child = np.where(left, tree.children_left[node], tree.children_right[node])
            node = np.where(inner, child, node)
        leaves.append(tree.value[node].squeeze())
    assert_allclose(getattr(model, answer)(X[:500]), np.mean(leaves, axis=0), atol=1e-6)
    assert model.score(X[:500], y[:500]) > 0.65


@pytest.mark.parametrize(("name", "n_rows"), [("SVC", 150), ("SVC", 2500), ("SVR", 400)])
def test_a_kernel_machine_is_libsvms(name, n_rows):
    X, number, label = table(n_rows, 19, n_classes=2)
    y, answer = (label, "decision_function") if name == "SVC" else (number, "predict")
    ours, theirs = (getattr(home, name)().fit(X, y) for home in (nearwood, svm))
    assert_allclose(getattr(ours, answer)(X[:100]), getattr(theirs, answer)(X[:100]), atol=0.01)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_linear_machine_is_liblinears(form):
    X, _, y = table(400, 19)
    ours, theirs = (home.LinearSVC(tol=1e-7).fit(form(X), y) for home in (nearwood, svm))
    assert_allclose(ours.decision_function(form(X)), theirs.decision_function(X), atol=1e-3)


@pytest.mark.parametrize("name", ["GaussianNB", "MultinomialNB", "BernoulliNB"])
def test_naive_bayes_is_the_textbooks(name):
    X, _, y = table(200, 19)
    X = X if name == "GaussianNB" else np.maximum(X, 0).round()
    expected = list(map(getattr(textbook, name)().fit(X, y).probabilities, X))
    assert_allclose(getattr(nearwood, name)().fit(X, y).predict_proba(X), expected, atol=1e-6)


def test_naive_bayes_on_text_is_scikit_learns():
    X, _, y = table(300, 50, n_classes=11)
    X = sparse.csr_array(np.maximum(X, 0).round(), dtype=float)
    ours, theirs = (home.MultinomialNB().fit(X, y) for home in (nearwood, naive_bayes))
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-9)
