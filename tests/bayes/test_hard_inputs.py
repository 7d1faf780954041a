"""Inputs on which the plain formulas go wrong, and inputs that must be refused."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from nearwood import BernoulliNB, CategoricalNB, ComplementNB, GaussianNB, MixedNB, MultinomialNB

DISCRETE = [MultinomialNB, ComplementNB, BernoulliNB, CategoricalNB]
y = np.arange(400) % 2


def signal(seed=0):
    return np.random.default_rng(seed).normal(2.0 * y)[:, None]


def in_batches(model, X, y):
    for rows in np.array_split(np.arange(len(y)), 5):
        model.partial_fit(X[rows], y[rows], classes=[0, 1])
    return model


FITS = pytest.mark.parametrize("fit", [lambda model, X, y: model.fit(X, y), in_batches])


@FITS
@pytest.mark.parametrize("kind", [GaussianNB, MixedNB])
@pytest.mark.parametrize(("offset", "unit"), [(1e9, 1), (-1e12, 64), (0, 1e-100), (0, 1e100)])
def test_offsets_and_units_change_nothing(fit, kind, offset, unit):
    X = signal()
    found = fit(kind(), X * unit + offset, y).predict_proba(X * unit + offset)
    assert_allclose(found, GaussianNB().fit(X, y).predict_proba(X), atol=1e-4)


def test_many_float32_rows_are_summed_in_float64():
    labels = np.arange(300_000) % 2
    X = np.random.default_rng(0).normal(2000 + 3 * labels)[:, None].astype(np.float32)
    groups = [X[labels == c].astype(float) for c in (0, 1)]
    model = GaussianNB(var_smoothing=0).fit(X, labels)
    assert_allclose(model.theta_, [group.mean(0) for group in groups], 1e-13)
    assert_allclose(model.var_, [group.var(0) for group in groups], 1e-10)


@FITS
@pytest.mark.parametrize("kind", [GaussianNB, MixedNB])
def test_a_date_column_does_not_drown_a_small_one(fit, kind):
    X = np.column_stack([signal() / 100, np.random.default_rng(1).uniform(1.7e9, 1.73e9, 400)])
    exact = GaussianNB(var_smoothing=0).fit(X, y).predict_proba(X)
    assert_allclose(fit(kind(), X, y).predict_proba(X), exact, atol=0.01)


@FITS
@pytest.mark.parametrize("constant", [0.0, 0.1, 1e9 / 3])
def test_a_constant_column_says_nothing(fit, constant):
    X = signal()
    model = fit(GaussianNB(), np.column_stack([X, np.full(400, constant)]), y)
    found = model.predict_proba(np.column_stack([X, np.full(400, 7.0)]))
    assert_allclose(found, GaussianNB().fit(X, y).predict_proba(X), atol=1e-9)
    only = GaussianNB().fit(np.full((10, 2), constant), [0] * 3 + [1] * 7)
    assert_allclose(only.predict_proba([[5, 5]]), [[0.3, 0.7]])


def test_a_class_without_spread_needs_no_smoothing():
    model = GaussianNB(var_smoothing=0).fit([[1], [1], [2], [4]], [0, 0, 1, 1])
    assert_allclose(model.predict_proba([[1], [1.01]]), np.eye(2), atol=1e-12)


@pytest.mark.parametrize("weight", [0.0, 1e-40])
def test_a_weightless_outlier_leaves_no_trace(weight):
    X = signal()
    model = GaussianNB().fit(np.vstack([[1e12], X]), [0, *y], [weight, *np.ones(400)])
    assert_allclose(model.var_, GaussianNB().fit(X, y).var_, 1e-10)


@pytest.mark.parametrize("kind", [GaussianNB, *DISCRETE])
def test_a_class_without_weight_is_never_predicted(kind):
    X = np.arange(12).reshape(6, 2) % 5
    found = kind().fit(X, [0, 1, 2] * 2, [1, 0, 1] * 2).predict_proba(X)
    kept = [0, 2, 3, 5]
    assert_array_equal(found[:, 1], 0)
    assert_allclose(found[:, [0, 2]], kind().fit(X[kept], [0, 2] * 2).predict_proba(X), atol=0.05)


def test_a_long_document_keeps_its_odds():
    model = MultinomialNB().fit([[2, 0], [0, 2]], [0, 1])
    assert_allclose(model.predict_proba([[4_000_001, 4_000_000]]), [[0.75, 0.25]], atol=1e-6)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", DISCRETE)
@pytest.mark.parametrize("seed", range(6))
def test_no_smoothing_is_the_limit_of_little(kind, seed):
    rng = np.random.default_rng(seed)
    X, rows = rng.poisson(0.4, (6, 5)), rng.integers(0, 2, (40, 5))
    form = sparse.csr_array if seed % 2 and kind is not CategoricalNB else np.array
    none, little = (kind(alpha=alpha).fit(form(X), [0, 1, 2] * 2) for alpha in (0, 1e-13))
    assert_allclose(none.predict_proba(form(rows)), little.predict_proba(rows), atol=1e-6)


def test_an_absent_impossible_word_is_a_factor_of_one():
    model = MultinomialNB(alpha=0).fit([[2, 0, 1], [0, 3, 1]], [0, 1])
    assert_allclose(model.predict_proba([[0, 1, 1], [0, 0, 1]]), [[0, 1], [4 / 7, 3 / 7]])
    assert model.feature_log_prob_[0, 1] == -np.inf


def test_an_unseen_category_is_skipped():
    X, labels = np.array([[0, 0], [1, 1], [1, 0]]), [0, 1, 1]
    found = CategoricalNB().fit(X, labels).predict_proba([[1, 2], [1, 1e18]])
    assert_allclose(found, CategoricalNB().fit(X[:, :1], labels).predict_proba([[1], [1]]))


@pytest.mark.parametrize("kind", DISCRETE[:3])
def test_entries_stored_twice_are_added_up(kind):
    words = np.random.default_rng(0).integers(0, 6, (40, 5))
    X = sparse.csr_array((np.ones(200), words.ravel(), np.arange(0, 201, 5)), shape=(40, 6))
    dense = np.array([np.bincount(row, minlength=6) for row in words])
    expected = kind().fit(dense, y[:40]).predict_proba(dense)
    assert_allclose(kind().fit(X, y[:40]).predict_proba(X), expected)


@pytest.mark.parametrize("kind", [GaussianNB, *DISCRETE])
@pytest.mark.parametrize(("bad", "word"), [(np.nan, "NaN"), (np.inf, "inf"), (-np.inf, "inf")])
@pytest.mark.parametrize("row", [0, 399])
def test_a_bad_cell_is_named(kind, bad, word, row):
    X = np.ones((400, 3))
    model, X[row, 2] = kind().fit(X, y), bad
    for form in (np.array, sparse.csr_array)[: 1 + (kind in DISCRETE[:3])]:
        for attempt in (model.predict, model.predict_proba, lambda X: kind().fit(X, y)):
            with pytest.raises(ValueError, match=f"{word}.* row {row}, column 2"):
                attempt(form(X))


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: GaussianNB().fit([[1e200], [-1e200]], [0, 0]), "overflow"),
        (lambda: GaussianNB().fit([[1e200], [-1e200]], [0, 1]), "overflow"),
        (lambda: GaussianNB().fit(signal(), y).predict([[1e200]]), "overflow"),
        (lambda: MultinomialNB().fit([[1e308, 1e308]] * 2, [0, 0]), "overflow"),
        (lambda: MultinomialNB().fit(sparse.csr_array([[-1.0]]), [0]), "Negative"),
        (lambda: CategoricalNB().fit([[0], [10**12]], [0, 1]), "Number each column"),
        (lambda: MultinomialNB(class_prior=[-1, 2]).fit([[0], [1]], [0, 1]), "non-negative"),
        (lambda: GaussianNB().partial_fit([[0]], [5], classes=[0, 1]), r"\[5\] in y do not exist"),
    ],
)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_refusals(attempt, message):
    with pytest.raises(ValueError, match=message):
        attempt()


def test_a_refused_batch_or_fit_loses_nothing():
    X = signal()
    model = MixedNB().fit(X, y)
    before = model.predict_proba(X)
    with pytest.raises(ValueError, match="infinity"):
        model.partial_fit([[np.inf]], [0])
    with pytest.raises(ValueError, match="inconsistent"):
        model.fit(np.ones((3, 4)), y)
    assert_array_equal(model.predict_proba(X), before)
