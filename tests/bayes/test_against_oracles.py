"""On ordinary data, every model gives scikit-learn's answers and the textbook's."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import naive_bayes
from sklearn.utils.estimator_checks import check_estimator

import nearwood
from nearwood.textbook import bayes as textbook

NAMES = ["GaussianNB", "MultinomialNB", "ComplementNB", "BernoulliNB", "CategoricalNB"]
COUNTERS = NAMES[1:4]


def counts(n_rows, width, n_classes, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.permutation(n_rows) % n_classes
    return rng.poisson(rng.uniform(0.2, 3, (n_classes, width))[y]).astype(float), y


def assert_same_answers(ours, theirs, X):
    for method in ("predict_joint_log_proba", "predict_log_proba", "predict_proba"):
        found, expected = getattr(ours, method)(X), getattr(theirs, method)(X.astype(float))
        assert_allclose(found, expected, rtol=1e-6, atol=1e-6)
    assert_array_equal(ours.predict(X), ours.predict_joint_log_proba(X).argmax(axis=1))


@pytest.mark.parametrize("name", NAMES)
@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    n_rows=st.sampled_from([63, 64, 65, 97, 300]),
    width=st.sampled_from([1, 7, 8, 9, 16, 17, 64, 65, 130]),
    n_classes=st.sampled_from([1, 2, 3, 8, 9, 17]),
    dtype=st.sampled_from([np.float32, np.float64]),
    weighted=st.booleans(),
)
def test_any_shape_matches_scikit_learn(name, n_rows, width, n_classes, dtype, weighted):
    X, y = counts(n_rows, width, n_classes)
    if name == "GaussianNB":
        X += np.random.default_rng(1).integers(0, 64, X.shape) / 64
    weights = np.random.default_rng(2).uniform(0.1, 3, n_rows) if weighted else None
    ours = getattr(nearwood, name)().fit(X.astype(dtype), y, weights)
    theirs = getattr(naive_bayes, name)().fit(X, y, weights)
    if name == "GaussianNB" and weighted:  # scikit-learn's smoothing takes no notice of weights.
        theirs.var_ += ours.epsilon_ - theirs.epsilon_
    assert_same_answers(ours, theirs, X.astype(dtype))
    assert_same_answers(ours, theirs, X[:1].astype(dtype))


@pytest.mark.parametrize("name", COUNTERS)
@pytest.mark.parametrize("n_classes", [2, 5, 20])
def test_sparse_text_matches_scikit_learn(name, n_classes):
    rng = np.random.default_rng(0)
    X = sparse.random_array((400, 9000), density=0.002, rng=rng, format="csr") * 3
    y, alpha = (
        np.arange(400) % n_classes,
        0.3 if name == "BernoulliNB" else rng.uniform(0.1, 2, 9000),
    )
    ours, theirs = (getattr(lib, name)(alpha=alpha).fit(X, y) for lib in (nearwood, naive_bayes))
    assert_allclose(ours.feature_count_, theirs.feature_count_)
    assert_allclose(ours.feature_log_prob_, theirs.feature_log_prob_)
    assert_same_answers(ours, theirs, X)


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("GaussianNB", {"var_smoothing": 0.1, "priors": [0.2, 0.3, 0.5]}),
        ("MultinomialNB", {"fit_prior": False}),
        ("MultinomialNB", {"class_prior": [0.2, 0.3, 0.5], "alpha": 1e-3}),
        ("ComplementNB", {"norm": True}),
        ("BernoulliNB", {"binarize": 1.5}),
        ("CategoricalNB", {"min_categories": 30, "alpha": 0.5}),
    ],
)
def test_parameters_match_scikit_learn(name, parameters):
    X, y = counts(100, 6, 3)
    ours, theirs = (getattr(lib, name)(**parameters).fit(X, y) for lib in (nearwood, naive_bayes))
    assert_same_answers(ours, theirs, X)
    for attribute in (name for name in vars(theirs) if name.endswith("_")):
        assert_allclose(getattr(ours, attribute), getattr(theirs, attribute), err_msg=attribute)


@pytest.mark.parametrize("name", ["GaussianNB", "MultinomialNB", "BernoulliNB"])
@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(
    n_rows=st.integers(20, 200),
    width=st.integers(1, 40),
    n_classes=st.integers(1, 9),
    dtype=st.sampled_from([np.float32, np.float64]),
    layout=st.sampled_from([np.asarray, np.asfortranarray, lambda X: X.repeat(2, 1)[:, ::2]]),
    power=st.sampled_from([-100, -9, 0, 9, 100]),
    weighted=st.booleans(),
)
def test_matches_the_textbook(name, n_rows, width, n_classes, dtype, layout, power, weighted):
    """A weight stands for copies. Small counts tie often, and leave some classes no spread."""
    X, y = counts(n_rows, width, n_classes)
    X *= 2.0 ** (min(power, 9) if name == "MultinomialNB" else power)
    weights = np.arange(n_rows) % 3 + 1 if weighted else np.ones(n_rows, int)
    lesson = getattr(textbook, name)().fit(X.repeat(weights, axis=0), y.repeat(weights))
    X = layout(X.astype(dtype))
    ours = getattr(nearwood, name)().fit(X, y, weights if weighted else None)
    expected = [lesson.probabilities(row) for row in X[:9]]
    assert_allclose(ours.predict_proba(X)[:9], expected, atol=1e-6)


@pytest.mark.parametrize("name", [*NAMES, "MixedNB"])
def test_batches_add_up_to_one_fit(name):
    X, y = counts(200, 6, 4)
    X, y = X[np.argsort(y)], np.sort(y)  # So that most batches lack most classes.
    whole, batched = getattr(nearwood, name)().fit(X, y), getattr(nearwood, name)()
    for rows in np.array_split(np.arange(200), 7):
        batched.partial_fit(X[rows], y[rows], classes=range(4))
    assert_allclose(batched.predict_joint_log_proba(X), whole.predict_joint_log_proba(X), 1e-10)


@pytest.mark.parametrize(
    ("name", "form"), [*((name, np.array) for name in NAMES), ("BernoulliNB", sparse.csr_array)]
)
def test_threads_change_no_bit(name, form):
    X, y = counts(70_000, 9, 3)
    weights = np.random.default_rng(0).uniform(size=len(y))
    one, three = (getattr(nearwood, name)(n_jobs=n).fit(form(X), y, weights) for n in (1, 3))
    assert_array_equal(one.predict_proba(form(X)), three.predict_proba(form(X)))
    theirs = getattr(naive_bayes, name)().fit(X, y, weights)
    assert_allclose(three.predict_proba(form(X)), theirs.predict_proba(X), atol=1e-8)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", [*NAMES, "MixedNB"])
def test_scikit_learns_common_checks(name):
    results = check_estimator(getattr(nearwood, name)(), on_fail=None)
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []
