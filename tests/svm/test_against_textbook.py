"""On tables of any shape, type, layout and scale, the machines answer as the textbook does."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array

from nearwood import SVC, SVR, LinearSVC, LinearSVR, textbook
from tests.svm.oracle import table

seeded = settings(max_examples=40, deadline=None, derandomize=True, database=None)

LAYOUTS = {
    "rows": np.ascontiguousarray,
    "columns": np.asfortranarray,
    "strided": lambda X: X.repeat(2, axis=1)[:, ::2],
    "read-only": lambda X: np.broadcast_to(X, X.shape),
    "sparse": csr_array,
}


@st.composite
def tables(draw):
    """Whole numbers, which every type holds exactly; with few levels, rows tie and contradict."""
    n_rows, width = draw(st.integers(4, 24)), draw(st.sampled_from([1, 2, 7, 8, 17, 33, 65]))
    levels, rng = draw(st.sampled_from([2, 40])), np.random.default_rng(draw(st.integers(0, 999)))
    X = rng.integers(levels, size=(n_rows, width)).astype(float)
    weights = rng.integers(3, size=n_rows) if draw(st.booleans()) else np.ones(n_rows, int)
    weights[:3] = 1
    dtype = draw(st.sampled_from([np.float64, np.float32, np.int16]))
    layout = LAYOUTS[draw(st.sampled_from(list(LAYOUTS)))]
    return X, weights, lambda X: layout(X.astype(dtype)), 1 / (width * levels**2)


def repeated(weights, *arrays):
    return (array.repeat(weights, axis=0) for array in arrays)


def assert_same_but_for_a_constant(found, expected):
    """With no free support vector, a whole range of intercepts is optimal."""
    assert_allclose(found - found.mean(axis=0), expected - expected.mean(axis=0), atol=2e-3)


@seeded
@given(tables(), st.sampled_from(["rbf", "poly"]), st.sampled_from([2, 3]))
def test_classifiers(drawn, kernel, n_classes):
    X, weights, form, gamma = drawn
    y = np.arange(len(X)) % n_classes
    formula = textbook.rbf(9 * gamma) if kernel == "rbf" else textbook.polynomial(2, 9 * gamma)
    lesson = textbook.SVC(0.5, formula).fit(*repeated(weights, X, y))
    model = SVC(C=0.5, kernel=kernel, gamma=9 * gamma, degree=2, coef0=1, tol=1e-6)
    model.set_params(decision_function_shape="ovo").fit(form(X), y, weights)
    found = model.decision_function(form(X)).reshape(len(X), -1) * (1 if n_classes == 2 else -1)
    expected = np.array([lesson.scores(row) for row in X])
    assert_same_but_for_a_constant(found, expected)
    for pair, (coefficients, _) in enumerate(lesson.machines):
        if (abs(abs(coefficients) - 0.25) < 0.24).any():
            assert_allclose(found[:, pair], expected[:, pair], atol=2e-3)


@seeded
@given(tables(), st.sampled_from([(1, 0), (1e-120, 0), (1e120, 0), (1, 2.0**50)]))
def test_regression_in_any_unit_and_at_any_offset(drawn, change):
    (X, weights, _, gamma), (unit, offset) = drawn, change
    y, moved = np.sin(np.arange(len(X))), X * unit + offset
    lesson = textbook.SVR(kernel=textbook.rbf(9 * gamma)).fit(*repeated(weights, X, y))
    model = SVR(gamma=9 * gamma / unit**2, tol=1e-6).fit(moved, y, weights)
    assert_same_but_for_a_constant(model.predict(moved), lesson.predict_batch(X))


@seeded
@given(tables(), st.booleans())
def test_linear_machines(drawn, classifies):
    """Rows and their mirror images need no intercept, which the textbook would not penalise."""
    X, weights, form, gamma = drawn
    y = np.resize([1.0, -1.0], len(X)) if classifies else np.sin(np.arange(len(X)))
    X, y, weights = np.vstack([X, -X]), np.append(y, -y), np.tile(weights, 2)
    if classifies:
        lesson, model = textbook.SVC(gamma), LinearSVC(C=gamma, loss="hinge", tol=1e-9)
    else:
        lesson, model = textbook.SVR(gamma), LinearSVR(C=gamma, epsilon=0.1, tol=1e-9)
    lesson.fit(*repeated(weights, X, y))
    model.fit(form(X), y, weights)
    found = (model.decision_function if classifies else model.predict)(form(X))
    expected = np.ravel([(lesson.scores if classifies else lesson.predict)(row) for row in X])
    assert_same_but_for_a_constant(found, expected)


@pytest.mark.parametrize(
    "model", [SVC(probability=True), SVR(), LinearSVC(), LinearSVR()], ids=repr
)
@pytest.mark.parametrize("form", [np.array, csr_array])
def test_one_new_model_serves_many_threads_at_once(model, form):
    X, y, _ = table(300, 6, 3)
    queries = [form(X[start : start + size]) for start in range(16) for size in (1, 40, 280)]
    answer = getattr(model, "decision_function", model.predict)
    model.fit(form(X), y)
    with ThreadPoolExecutor(8) as pool:  # They also race to build what a model derives.
        found = list(pool.map(answer, queries))
    for query, values in zip(queries, found, strict=True):
        assert_array_equal(values, answer(query))
