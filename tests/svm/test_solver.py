"""The optimum is reached on every road through the solver, and never claimed when it is not."""

import gc
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from sklearn import svm as libsvm
from sklearn.exceptions import ConvergenceWarning

import nearwood
from nearwood import SVC, SVR, textbook
from nearwood.algorithms.svm import committee, model
from nearwood.errors import ParameterError
from nearwood.runtime.budget import OutOfTime, clock, time_limit
from tests.svm.oracle import assert_optimal, coefficients, similarities, table

MACHINES = ["SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM"]


def dual_objective(name, fitted, K, y):
    beta = coefficients(fitted, len(y))
    square = beta @ K @ beta / 2
    if name == "NuSVC":  # Its coefficients have been divided by the margin.
        return square / abs(beta).sum() ** 2
    gains = {"SVC": abs(beta).sum(), "SVR": y @ beta - 0.1 * abs(beta).sum(), "NuSVR": y @ beta}
    return gains.get(name, 0) - square


@pytest.mark.parametrize("name", MACHINES)
@pytest.mark.parametrize(
    ("kernel", "n_rows"),
    [("rbf", 150), ("rbf", 700), ("rbf", 3200), ("poly", 600), ("linear", 600)],
)
def test_the_dual_objective_is_libsvms(name, kernel, n_rows):
    X, labels, quantity = table(n_rows)
    X, y = X + 1, quantity if name.endswith("R") else labels
    weights = np.random.default_rng(1).uniform(0.5, 2, n_rows)
    options = {"kernel": kernel, "gamma": 0.2, "coef0": 1.0} | ({"nu": 0.6} if "Nu" in name else {})
    ours, theirs = (getattr(lib, name)(**options).fit(X, y, weights) for lib in (nearwood, libsvm))
    K = similarities(kernel, X, X, 0.2, coef0=1.0)
    found, expected = (dual_objective(name, fitted, K, y) for fitted in (ours, theirs))
    assert found == pytest.approx(expected, rel=1e-4)
    answer = "predict" if name.endswith("R") else "decision_function"
    assert_allclose(getattr(ours, answer)(X), getattr(theirs, answer)(X), rtol=5e-3, atol=0.03)


def test_the_textbook_agrees():
    X, y, quantity = table(60)
    rbf = textbook.svm.rbf(0.3)
    lesson, ours = textbook.svm.SVR(kernel=rbf).fit(X, quantity), SVR(gamma=0.3).fit(X, quantity)
    assert_allclose(ours.predict(X), [lesson.predict(row) for row in X], atol=0.01)
    lesson, ours = textbook.svm.SVC(kernel=rbf).fit(X, y), SVC(gamma=0.3).fit(X, y)
    assert_array_equal(ours.predict(X), [lesson.predict(row) for row in X])


@pytest.mark.parametrize("n_rows", [2, 63, 64, 65, 513, 3100])
@pytest.mark.parametrize("shrinking", [True, False])
def test_optimal_with_repeated_and_contradictory_rows(n_rows, shrinking):
    X, y, _ = table(n_rows, 3)
    X = X.round()
    fitted = SVC(C=3, gamma=0.5, shrinking=shrinking).fit(X, y)
    assert_optimal(fitted, similarities("rbf", X, X, 0.5), y)


@pytest.mark.parametrize("form", ["wide", "sparse", "precomputed"])
def test_neither_cache_nor_threads_change_a_large_fit(form):
    X, y, _ = table(3100, 100, zeros=0.9)
    K = similarities("rbf", X, X, 0.05)
    given = {"wide": X, "sparse": csr_array(X), "precomputed": K}[form]
    kernel = "precomputed" if form == "precomputed" else "rbf"
    first, *others = (
        SVC(kernel=kernel, gamma=0.05, cache_size=megabytes, n_jobs=jobs).fit(given, y)
        for megabytes, jobs in [(200, 1), (8, 2), (0.1, 3)]
    )
    assert_optimal(first, K, y)
    for other in others:
        assert_array_equal(coefficients(other, len(y)), coefficients(first, len(y)))
        assert_array_equal(
            other.decision_function(given[:200]), first.decision_function(given[:200])
        )


def test_neither_cache_nor_threads_change_many_small_fits():
    X, y, _ = table(2000, n_classes=6)
    first, second = SVC(n_jobs=1).fit(X, y), SVC(n_jobs=3, cache_size=0.01).fit(X, y)
    assert_array_equal(first.dual_coef_, second.dual_coef_)
    assert_array_equal(first.intercept_, second.intercept_)


@pytest.mark.parametrize(("n_rows", "width"), [(3000, 5), (4000, 100)])
def test_memory_stays_within_the_cache_and_is_given_back(n_rows, width):
    X, y, _ = table(n_rows, width)
    SVC(cache_size=5).fit(X, y)
    gc.disable()
    tracemalloc.start()
    try:
        SVC(cache_size=5).fit(X, y)
        left, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
        gc.enable()
    assert peak < 7 * 2**20 + 2 * X.nbytes < 4 * n_rows**2
    assert left < 100_000


@pytest.mark.parametrize(("C", "tol"), [(1, 1e-8), (1e5, 1e-3)])
def test_float64_takes_over_where_float32_cannot_tell(C, tol):
    X, y, _ = table(600, 3)
    fitted, K = SVC(C=C, gamma=0.5, tol=tol).fit(X, y), similarities("rbf", X, X, 0.5)
    assert_optimal(fitted, K, y, slack=2 * tol)
    expected = K @ coefficients(fitted, len(y)) + fitted.intercept_
    assert_allclose(fitted.decision_function(X), expected, atol=tol)


@pytest.mark.parametrize("n_rows", [200, 600])
@pytest.mark.parametrize("offsets", [(1e8, 1e8), (1.2e9, 1.7e9)])
def test_rbf_far_from_the_origin(n_rows, offsets):
    X, y, _ = table(n_rows, 2)
    X[:, 1] += np.resize(offsets, n_rows)
    fitted, K = SVC(gamma=0.5).fit(X, y), similarities("rbf", X, X, 0.5)
    assert_optimal(fitted, K, y)
    expected = K @ coefficients(fitted, n_rows) + fitted.intercept_
    assert_allclose(fitted.decision_function(X), expected, atol=1e-4)


@pytest.mark.parametrize("name", ["SVC", "NuSVC", "SVR", "NuSVR"])
@pytest.mark.parametrize(("n_rows", "unit"), [(200, 2e4), (1000, 1e8)])
def test_linear_fits_of_a_column_in_huge_units(name, n_rows, unit):
    """Such a column's weight is as good as free, and is nearly so at a unit of 100."""
    X, labels, quantity = table(n_rows, 2)
    y, answer = (quantity, "predict") if name.endswith("R") else (labels, "decision_function")
    options = {"kernel": "linear", "tol": 1e-4} | ({"nu": 0.6} if "Nu" in name else {})
    mild, harsh = X * [1, 100], (X + 50) * [1, unit]
    expected = getattr(getattr(nearwood, name)(**options).fit(mild, y), answer)(mild)
    fitted = getattr(nearwood, name)(**options).fit(harsh, y)
    assert fitted.fit_status_ == 0
    assert_allclose(getattr(fitted, answer)(harsh), expected, atol=0.02)


def test_polynomial_fit_of_unscaled_columns():
    X, y, _ = table(600, 2)
    X = X * [10, 1] + [40, 3]
    fitted = SVC(kernel="poly", degree=2, gamma=1).fit(X, y)
    assert_optimal(fitted, similarities("poly", X, X, 1, 2), y)
    assert fitted.n_iter_[0] < 10**6


@pytest.mark.parametrize("n_rows", [100, 3500])
def test_max_iter_is_kept_and_reported(n_rows):
    X, y, _ = table(n_rows)
    with pytest.warns(ConvergenceWarning, match="max_iter=7"):
        fitted = SVC(max_iter=7).fit(X, y)
    assert fitted.n_iter_.tolist() == [7] and fitted.fit_status_ == 1


@pytest.mark.parametrize("options", [{"tol": 1e-30}, {"C": np.inf}])
def test_an_impossible_fit_ends_with_a_warning(options):
    X, y, _ = table(40, 1)
    with pytest.warns(ConvergenceWarning, match="out of its reach"):
        assert SVC(**options).fit(np.vstack([X, X[:5]]), np.append(y, 1 - y[:5])).fit_status_ == 1


def test_a_deadline_stops_a_fit():
    X, y, _ = table(3500)
    with pytest.raises(OutOfTime), time_limit(clock()):
        model.fit(X, y.astype(np.int32), model.Settings(), threads=2)


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_a_committee_beats_one_part_and_nears_an_exact_fit(task):
    X, labels, quantity = table(5000, n_classes=3)
    y, settings = (
        (quantity if task == "regression" else labels.astype(np.int32)),
        model.Settings(task),
    )
    exact = model.fit(X[:4000], y[:4000], settings)
    one, two = (
        committee.fit(X[:4000], y[:4000], settings, part_rows=700, threads=t) for t in (1, 2)
    )
    one.check()
    assert_array_equal(one.coefficients, two.coefficients)
    errors = [np.mean((m.predict(X[4000:]) - y[4000:]) ** 2) for m in (one, exact)]
    assert errors[0] < 1.3 * errors[1]
    lone = model.fit(X[:700], y[:700], settings)
    assert errors[0] < np.mean((lone.predict(X[4000:]) - y[4000:]) ** 2)
    assert_array_equal(committee.fit(X[:4000], y[:4000], settings).coefficients, exact.coefficients)


def test_a_committee_keeps_a_rare_class():
    X = table(3000, 2)[0]
    X[:4] = X[:4] / 10 + 6
    y = (np.arange(3000) < 4).astype(np.int32)
    fitted = committee.fit(X, y, model.Settings(), part_rows=300, most_parts=5)
    assert_array_equal(fitted.predict(X), y)
    with pytest.raises(ParameterError, match="exact fit"):
        committee.fit(X, y, model.Settings(nu=0.001))


@pytest.mark.parametrize(("gamma", "C"), [(0.2, 1), (20, 100)])
def test_optimal_when_one_class_of_a_long_table_is_rare(gamma, C):
    X, _, quantity = table(3300)
    y = quantity > np.sort(quantity)[-40]
    fitted = SVC(C=C, gamma=gamma, cache_size=5).fit(X, y)
    assert_optimal(fitted, similarities("rbf", X, X, gamma), y)
