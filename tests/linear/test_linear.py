"""The linear machines reach the minimum of their objective, or say that they did not."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import svm
from sklearn.datasets import load_breast_cancer
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import check_estimator

import nearwood
from nearwood import LinearSVC, LinearSVR
from nearwood.algorithms.svm.linear import blame, compact, schedule, strategy

pytestmark = [
    pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning"),
    pytest.mark.filterwarnings("ignore:Liblinear"),
]

PROBLEMS = {
    "squared hinge": ("LinearSVC", {}),
    "hinge": ("LinearSVC", {"loss": "hinge"}),
    "l1": ("LinearSVC", {"penalty": "l1"}),
    "crammer singer": ("LinearSVC", {"multi_class": "crammer_singer"}),
    "absolute": ("LinearSVR", {"epsilon": 0.1}),
    "squared": ("LinearSVR", {"epsilon": 0.1, "loss": "squared_epsilon_insensitive"}),
}
every_problem = pytest.mark.parametrize("problem", PROBLEMS)


def make(problem, library=nearwood, **changes):
    name, parameters = PROBLEMS[problem]
    return getattr(library, name)(random_state=0, **parameters, **changes)


def clouds(n_rows=150, width=5, n_classes=3, apart=1.0):
    rng, y = np.random.default_rng(0), np.arange(n_rows) % n_classes
    return rng.normal(size=(n_rows, width)) + apart * rng.normal(size=(n_classes, width))[y], y


def text(n_classes, n_rows=300, width=2500):
    rng, y = np.random.default_rng(0), np.arange(n_rows) % n_classes
    words = (rng.zipf(1.3, (n_rows, 12)) + 3 * y[:, None]) % width
    entries = np.full(words.size, 0.2), words.ravel(), np.arange(0, words.size + 1, 12)
    return sparse.csr_matrix(entries, (n_rows, width)), y  # Unsorted, and with repeats.


def objective(model, X, y):
    """From the definition, in NumPy."""
    lines = np.column_stack([np.atleast_2d(model.coef_), np.atleast_1d(model.intercept_)])
    scores = X @ lines[:, :-1].T + lines[:, -1]
    is_l1 = getattr(model, "penalty", "l2") == "l1"
    penalty = np.abs(lines).sum() if is_l1 else np.sum(lines**2) / 2
    if not hasattr(model, "classes_"):
        excess = np.abs(y - scores[:, 0]) - model.epsilon
    else:
        own = y[:, None] == model.classes_[-len(lines) :]
        excess = 1 - np.where(own, scores, -scores)
        if model.multi_class == "crammer_singer" and len(lines) > 1:
            return penalty + model.C * np.sum((scores + ~own).max(axis=1) - scores[own])
        if model.multi_class == "crammer_singer":
            return penalty / 2 + model.C * np.maximum(excess, 0).sum()
    return penalty + model.C * np.sum(np.maximum(excess, 0) ** (1 + ("squared" in model.loss)))


def assert_minimal(problem, X, y, slack=1e-4, **changes):
    ours = make(problem, **changes).fit(X, y)
    X = sparse.csr_matrix(X.toarray()) if sparse.issparse(X) else X
    theirs = make(problem, svm, tol=1e-7, max_iter=10**5, **changes).fit(X, y)
    assert objective(ours, X, y) <= objective(theirs, X, y) * (1 + slack)
    return ours, theirs


@every_problem
@pytest.mark.parametrize(("width", "n_classes"), [(1, 2), (7, 3), (8, 2), (9, 3), (55, 3)])
def test_few_columns_reach_the_minimum(problem, width, n_classes):
    X, y = clouds(149, width, n_classes, apart=2 / width)
    ours, theirs = assert_minimal(problem, X, y, 2e-6)
    assert_allclose(ours.coef_, theirs.coef_, atol=0.02)
    assert ours.intercept_.shape == theirs.intercept_.shape


@every_problem
@pytest.mark.parametrize("n_classes", [2, 11])
def test_text_reaches_the_minimum(problem, n_classes):
    assert_minimal(problem, *text(n_classes))


@every_problem
def test_many_dense_columns_reach_the_minimum(problem):
    X, y = clouds(40, 2100, apart=0.1)
    assert_minimal(problem, X / 30, y)


@pytest.mark.parametrize("problem", ["squared hinge", "hinge", "squared"])
def test_a_large_column_beside_text_is_solved(problem):
    X, y = text(2)
    X = sparse.hstack([X, np.random.default_rng(0).normal(3e3 * y, 1e4)[:, None]], format="csr")
    assert_minimal(problem, X, y)


@every_problem
def test_the_form_of_x_does_not_matter(problem):
    X, y = clouds()
    X = X.round(1).astype(np.float32)
    expected = make(problem).fit(X.astype(float), y).coef_
    for form in (X, sparse.csr_array(X)):
        model = make(problem).fit(form, y)
        assert_allclose(model.coef_, expected, atol=2e-3)
        found = getattr(model, "decision_function", model.predict)(form)
        assert_allclose(found, X @ model.coef_.T + model.intercept_, atol=1e-12)


@every_problem
def test_unscaled_columns_reach_the_minimum(problem):
    X, y = load_breast_cancer(return_X_y=True)
    X[:, 3] *= 1e6
    model = make(problem).fit(X, y)
    # In a larger unit a column costs less, so the minimum is no higher than with the old unit.
    smaller = X / np.where(np.arange(30) == 3, 1e6, 1)
    reference = make(problem).fit(smaller, y)
    assert objective(model, X, y) <= objective(reference, smaller, y) * (1 + 1e-4)
    assert model.score(X, y) > (0.95 if hasattr(model, "classes_") else 0.6)


@pytest.mark.parametrize("problem", list(PROBLEMS)[:4])
def test_separable_data_in_large_units_converges(problem):
    X, y = clouds(60, 40, apart=6)
    X *= 10.0 ** np.random.default_rng(0).integers(-4, 7, 40)
    assert make(problem, C=1000).fit(X, y).score(X, y) == 1


@every_problem
@pytest.mark.parametrize("offset", [1e3, -1e9])
@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_data_far_from_the_origin_is_fitted_as_well(problem, offset, form):
    X, y = clouds(width=2, apart=2)
    X -= (X.min(axis=0) + X.max(axis=0)) / 2
    near = make(problem).fit(X, y)
    far = make(problem).fit(form(X + offset), y)
    assert_allclose(far.coef_, near.coef_, atol=5e-3)
    assert_allclose(far.predict(form(X + offset)), near.predict(X), atol=0.02)


def test_targets_far_from_the_origin_are_fitted_as_well():
    X, _ = clouds()
    assert LinearSVR().fit(X, X[:, 0] + 1e9).score(X, X[:, 0] + 1e9) > 0.999


@every_problem
def test_weights_are_repeats_and_zero_leaves_no_trace(problem):
    X, y = clouds()
    weights = np.arange(150) % 4
    repeated = make(problem, tol=1e-8).fit(X.repeat(weights, axis=0), y.repeat(weights))
    X[weights == 0] = 1e200
    assert_allclose(make(problem, tol=1e-8).fit(X, y, weights).coef_, repeated.coef_, atol=1e-4)


@pytest.mark.parametrize("data", [clouds(n_classes=2), clouds(), text(3)])
@pytest.mark.parametrize(
    "changes",
    [
        {"class_weight": {0: 5, 1: 0.3}},
        {"class_weight": {0: 5, 1: 0.3}, "multi_class": "crammer_singer"},
        {"class_weight": "balanced"},
        {"fit_intercept": False},
        {"intercept_scaling": 10},
        {"C": 0.01},
    ],
)
def test_parameters_match_scikit_learn(data, changes):
    X, y = data
    X, y = sparse.csr_matrix(X).toarray()[y + np.arange(len(y)) > 40], y[y + np.arange(len(y)) > 40]
    ours = LinearSVC(tol=1e-6, **changes).fit(X, y)
    theirs = svm.LinearSVC(tol=1e-9, max_iter=10**5, **changes).fit(X, y)
    assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=5e-3)


@every_problem
@pytest.mark.parametrize("data", [clouds(), text(3)])
@pytest.mark.parametrize("max_iter", [0, 2])
def test_an_unfinished_fit_says_so(problem, data, max_iter):
    with pytest.warns(ConvergenceWarning, match="stopped short"):
        assert make(problem, max_iter=max_iter).fit(*data).n_iter_ <= max_iter


@pytest.mark.parametrize("problem", ["squared hinge", "absolute"])
def test_the_solvers_agree(problem, monkeypatch):
    X, y = clouds(200, 30)
    by_matrix = objective(make(problem).fit(X, y), X, y)
    monkeypatch.setattr(compact, "suits", lambda *_: False)
    assert objective(make(problem).fit(X, y), X, y) == pytest.approx(by_matrix, 1e-9)
    monkeypatch.setattr(strategy, "newton_passes", lambda _: np.inf)
    assert objective(make(problem).fit(X, y), X, y) == pytest.approx(by_matrix, 1e-4)


@pytest.mark.parametrize("data", [clouds(70_000, 30, 2, 0.2), text(20, 8000)])
def test_threads_change_no_bit(data):
    one, three = (LinearSVC(n_jobs=n).fit(*data) for n in (1, 3))
    assert_array_equal(one.coef_, three.coef_)


@pytest.mark.parametrize("problem", ["squared hinge", "crammer singer"])
def test_pausing_within_a_pass_changes_no_bit(problem, monkeypatch):
    X, y = text(3)
    whole = make(problem).fit(X, y)
    monkeypatch.setattr(schedule, "ENTRIES_BETWEEN_INTERRUPTS", 400)
    assert_array_equal(make(problem).fit(X, y).coef_, whole.coef_)


def test_the_joint_loss_has_one_hessian(monkeypatch):
    X, y = clouds()
    in_one_call = make("crammer singer").fit(X, y)
    monkeypatch.setattr(blame, "_MOST_CELLS", -1)
    by_pair = make("crammer singer").fit(X, y)
    assert_allclose(by_pair.coef_, in_one_call.coef_, atol=1e-8)


def test_l1_reaches_the_minimum_with_collinear_columns():
    X, y = clouds()
    assert_minimal("l1", np.column_stack([X, X[:, :2], X[:, 0] + X[:, 1], y >= 0, y < 0]), y, 2e-6)


def test_l1_leaves_useless_columns_at_exactly_zero():
    X, y = clouds(n_classes=2, apart=0)
    X[:, 0] += 3 * y
    assert np.flatnonzero(LinearSVC("l1", C=0.02).fit(X, y).coef_).tolist() == [0]


def test_coefficients_can_be_replaced_sparsified_and_saved(tmp_path):
    X, y = clouds()
    model = LinearSVC().fit(X, y)
    before = model.decision_function(X)
    model.coef_, model.intercept_ = 2 * model.coef_, 2 * model.intercept_
    nearwood.save(model.sparsify(), tmp_path / "model.nw")
    loaded = nearwood.load(tmp_path / "model.nw")
    assert sparse.issparse(loaded.coef_)
    assert_allclose(loaded.decision_function(X), 2 * before)
    with pytest.raises(ValueError, match="read-only"):
        loaded.densify().coef_[0, 0] = 1


def test_verbose_shows_progress(capsys):
    LinearSVC(verbose=1).fit(*clouds())
    assert "3/3" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda X, y: LinearSVC().fit(X, 0 * y), "at least 2 classes"),
        (lambda X, y: LinearSVC("l1", "hinge").fit(X, y), "Unsupported"),
        (lambda X, y: LinearSVR(dual=False).fit(X, y), "Unsupported"),
        (lambda X, y: LinearSVC("l1", multi_class="crammer_singer").fit(X, y), "squared loss"),
        (lambda X, y: LinearSVC().fit(X * 1e200, y), "overflow"),
        (lambda X, y: LinearSVC().fit(X, y).predict(X * np.nan), "NaN at row 0"),
    ],
)
def test_refusals(attempt, message):
    with pytest.raises(ValueError, match=message):
        attempt(*clouds())


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", [LinearSVC, LinearSVR])
def test_scikit_learns_common_checks(kind):
    results = check_estimator(kind(), on_fail=None)
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []


@pytest.mark.parametrize("kind", [LinearSVC, LinearSVR])
def test_sparse_rows_of_any_length_get_their_one_score(kind):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(9000, 100)) * (np.arange(100) < rng.integers(101, size=(9000, 1)))
    X[-40:] = 0
    model = kind().fit(X[:50], X[:50, 0] > 0)
    expected = X @ model.coef_.ravel() + model.intercept_
    found = model.predict(sparse.csr_array(X))
    assert_allclose(found, expected > 0 if kind is LinearSVC else expected, atol=1e-12)
    X[77, 99] = np.inf
    with pytest.raises(ValueError, match="infinity at row 77"):
        model.predict(sparse.csr_array(X))
