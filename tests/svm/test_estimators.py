"""The five estimators as a user meets them."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array, issparse
from sklearn import svm as libsvm
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import nearwood
from nearwood import SVC, SVR, NuSVC, NuSVR, OneClassSVM
from nearwood.algorithms.svm import model, training
from nearwood.errors import InputError, ModelFileError
from tests.svm.oracle import similarities, table

MACHINES = [SVC, NuSVC, SVR, NuSVR, OneClassSVM]


def answers(fitted, X):
    return getattr(fitted, "decision_function", fitted.predict)(X)


def expected_failures(estimator):
    reason = 'gamma="scale" ignores the size of weights, and two fits agree only to within tol'
    unequal = {"check_class_weight_classifiers": "such unequal weights leave no feasible nu"}
    return (unequal if isinstance(estimator, NuSVC) else {}) | {
        f"check_sample_weight_equivalence_on_{form}_data": reason for form in ("dense", "sparse")
    }


@parametrize_with_checks(
    [SVC(), SVC(probability=True), NuSVC(nu=0.3), SVR(), NuSVR(), OneClassSVM()],
    expected_failed_checks=expected_failures,
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("machine", MACHINES)
def test_parameters_are_scikit_learns(machine):
    theirs = getattr(libsvm, machine.__name__)().get_params() | {"n_jobs": None}
    assert machine().get_params() == theirs | (
        {"probability": False} if "probability" in theirs else {}
    )


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf", "sigmoid"])
def test_attributes_and_answers_are_scikit_learns(n_classes, kernel):
    X, y, _ = table(120, n_classes=n_classes)
    options = {"kernel": kernel, "tol": 1e-7, "class_weight": {1: 2}, "gamma": 0.1, "coef0": 0.1}
    ours, theirs = SVC(**options).fit(X, y), libsvm.SVC(**options).fit(X, y)
    names = ["support_", "support_vectors_", "n_support_", "dual_coef_", "intercept_", "shape_fit_"]
    for name in [*names, "class_weight_", *(["coef_"] if kernel == "linear" else [])]:
        assert_allclose(getattr(ours, name), getattr(theirs, name), atol=2e-3, err_msg=name)
    for choice in [
        {},
        {"break_ties": True},
        {"break_ties": False, "decision_function_shape": "ovo"},
    ]:
        ours.set_params(**choice), theirs.set_params(**choice)
        assert_allclose(ours.decision_function(X + 1), theirs.decision_function(X + 1), atol=1e-3)
        assert_array_equal(ours.predict(X + 1), theirs.predict(X + 1))


@pytest.mark.parametrize("width", [5, 40])
def test_a_rows_answer_does_not_depend_on_its_companions(width):
    X, y, _ = table(700, width, n_classes=4, zeros=0.6)
    fitted = SVC(decision_function_shape="ovo").fit(X, y)
    together, labels = fitted.decision_function(X), fitted.predict(X)
    for count in (1, 8, 9, 65):
        assert_array_equal(fitted.decision_function(X[-count:]), together[-count:])
        assert_array_equal(fitted.predict(X[-count:]), labels[-count:])


@pytest.mark.parametrize("machine", MACHINES)
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_sparse_precomputed_and_callable_kernels_agree_with_dense(machine, kernel):
    X, y, _ = table(300, 300, zeros=0.97)
    X[:, 0] += 1
    X[7] = 0

    def function(A, B):
        return similarities(kernel, A, B, 0.05)

    expected = answers(machine(kernel=kernel, gamma=0.05, tol=1e-7).fit(X, y), X)
    sparse = machine(kernel=kernel, gamma=0.05, tol=1e-7).fit(csr_array(X), y)
    assert issparse(sparse.support_vectors_) and issparse(sparse.dual_coef_)
    K = function(X, X)
    for found in (
        answers(sparse, csr_array(X)),
        answers(sparse, X),
        answers(machine(kernel="precomputed", tol=1e-7).fit(K, y), K),
        answers(machine(kernel=function, tol=1e-7).fit(X, y), X),
        *([X @ sparse.coef_.toarray()[0] + sparse.intercept_] if kernel == "linear" else []),
    ):
        assert_allclose(found, expected, atol=1e-4)


@pytest.mark.parametrize("machine", MACHINES)
def test_weights_act_as_copies_of_rows(machine):
    X, y, _ = table(80)
    counts = np.arange(80) % 3 + 1
    weighted = machine(gamma=0.3, tol=1e-8).fit(X, y, counts)
    repeated = machine(gamma=0.3, tol=1e-8).fit(X.repeat(counts, axis=0), y.repeat(counts))
    assert_allclose(answers(weighted, X), answers(repeated, X), atol=1e-6)


@pytest.mark.parametrize("machine", MACHINES)
def test_rows_of_weight_zero_leave_no_trace(machine):
    X, y, _ = table(80)
    X[:20] *= 1000
    weighted, cut = machine().fit(X, y, np.arange(80) >= 20), machine().fit(X[20:], y[20:])
    assert_array_equal(weighted.support_, cut.support_ + 20)
    assert_array_equal(weighted.support_vectors_, X[weighted.support_])
    assert_array_equal(answers(weighted, X), answers(cut, X))


@pytest.mark.parametrize("probability", [False, True])
@pytest.mark.parametrize("absent", [[0], [1], [0, 3]])
def test_a_class_of_weight_zero_is_never_predicted(probability, absent):
    y = np.arange(80) % 4
    X, kept = table(80, 4)[0] + 10 * np.eye(4)[y], ~np.isin(y, absent)
    found = SVC(probability=probability, random_state=0).fit(X, y, kept).predict(X)
    assert_array_equal(found[kept], y[kept])
    assert not np.isin(found, absent).any()


@pytest.mark.parametrize("n_classes", [2, 4])
def test_probabilities_are_calibrated_and_decide_the_prediction(n_classes):
    X, y, _ = table(5000, n_classes=n_classes)
    fitted = SVC(probability=True, random_state=0).fit(X[:1000], y[:1000])
    found, truth = fitted.predict_proba(X[1000:]), np.eye(n_classes)[y[1000:]]
    assert_allclose(found.sum(axis=1), 1)
    assert_array_equal(fitted.predict(X[1000:]), found.argmax(axis=1))
    for low in np.arange(0, 1, 0.2):
        band = (low <= found) & (found < low + 0.2)
        assert found[band].mean() == pytest.approx(truth[band].mean(), abs=0.07)


@pytest.mark.parametrize("each", [1, 2, 3, 10])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_probabilities_point_the_right_way_however_few_the_rows(each, n_classes):
    y = np.tile(np.arange(n_classes), each)
    X = table(len(y), n_classes)[0] + 50 * np.eye(n_classes)[y]
    assert_array_equal(SVC(probability=True, random_state=0).fit(X, y).predict(X), y)


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_a_small_table_is_calibrated_as_a_large_one_is(kernel, monkeypatch):
    X, y, _ = table(90, n_classes=3)
    fitted, weights = SVC(kernel=kernel, probability=True, random_state=0), np.arange(90) % 4
    at_once = fitted.fit(X, y, weights).predict_proba(X)
    monkeypatch.setattr(training, "_FEW_PROBLEMS", 0)
    assert_allclose(fitted.fit(X, y, weights).predict_proba(X), at_once, atol=1e-8)


def test_calibrating_recovers_a_known_sigmoid():
    X, y, _ = table(50)
    rng = np.random.default_rng(0)
    values = rng.normal(size=(20_000, 1))
    codes = (rng.random(20_000) > 1 / (1 + np.exp(-2 * values[:, 0] + 0.5))).astype(np.int32)
    fitted = model.fit(X, y.astype(np.int32), model.Settings()).calibrated(values, codes)
    assert_allclose(fitted.sigmoids, [[-2, 0.5]], atol=0.08)


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_contributions_add_up_to_each_decision(kernel):
    X, y, _ = table(90, n_classes=3)
    fitted = model.fit(X, y.astype(np.int32), model.Settings(kernel=kernel))
    totals = [fitted.contributions(X[4:5], pair).sum() for pair in range(3)]
    assert_allclose(totals + fitted.intercepts, fitted.decisions(X[4:5])[0], atol=1e-9)


def test_a_tube_that_holds_every_row_needs_no_vectors():
    X, _, quantity = table(50)
    for given in (X, csr_array(X)):
        fitted = SVR(epsilon=100).fit(given, quantity)
        assert len(fitted.support_) == 0
        for count in (1, 50):
            assert_allclose(fitted.predict(given[:count]), (quantity.min() + quantity.max()) / 2)


def test_a_distant_row_gets_the_intercept():
    X, _, quantity = table(600, 30)
    fitted = SVR().fit(X, quantity)
    assert_allclose(fitted.predict(X[:20] * 1e40), fitted.intercept_[0])


def test_pipelines_and_searches():
    X, y, _ = table(120)
    search = GridSearchCV(make_pipeline(StandardScaler(), SVC()), {"svc__gamma": [0.1, 1000]})
    assert search.fit(X, y).best_params_ == {"svc__gamma": 0.1}


@pytest.mark.parametrize(
    "estimator", [SVC(probability=True), NuSVR(kernel="linear"), OneClassSVM(kernel="precomputed")]
)
def test_saving_and_pickling_keep_the_answers(estimator, tmp_path):
    X, y, _ = table(60, n_classes=3)
    X = X @ X.T if estimator.kernel == "precomputed" else csr_array(X)
    expected = answers(estimator.fit(X, y), X)
    nearwood.save(estimator, tmp_path / "model.nw")
    for copy in nearwood.load(tmp_path / "model.nw"), pickle.loads(pickle.dumps(estimator)):
        assert_array_equal(answers(copy, X), expected)
        assert_array_equal(copy.predict(X), estimator.predict(X))


def test_a_damaged_machine_is_refused():
    X, y, _ = table(30, n_classes=3)
    sound = model.fit(X @ X.T, y.astype(np.int32), model.Settings(kernel="precomputed"))
    sound.check()
    for damage in [
        {"support": sound.support + 30},
        {"n_support": sound.n_support + 1},
        {"coefficients": sound.coefficients[:1]},
        {"intercepts": sound.intercepts[:2]},
        {"vectors": X},
        {"task": "regression"},
        {"planes": np.zeros((3, 30))},
        {"sigmoids": np.zeros((2, 2))},
    ]:
        with pytest.raises(ModelFileError):
            replace(sound, **damage).check()


@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly", "precomputed"])
@pytest.mark.parametrize("gamma", ["scale", 0.0])
@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (np.inf, "infinity")])
def test_a_bad_cell_is_named(kernel, gamma, value, word):
    X, y, _ = table(70, 70)
    X = X @ X.T
    fitted, bad = SVC(kernel=kernel, gamma=gamma, degree=0).fit(X, y), X.copy()
    bad[66, 3] = value
    for job in (lambda: fitted.predict(bad), lambda: fitted.fit(bad, y)):
        with pytest.raises(InputError, match=f"{word} at row 66, column 3"):
            job()


@pytest.mark.parametrize(
    ("estimator", "scale", "message"),
    [
        (NuSVC(nu=0.9, class_weight={0: 3}), 1, "at most 0.5"),
        (NuSVR(C=np.inf), 1, "finite C"),
        (SVC(class_weight={0: 0}), 1, "same class"),
        (SVC(kernel="precomputed"), 1, "square"),
        (SVC(kernel=lambda A, B: A), 1, "returned shape"),
        (SVC(), 1e200, "overflow"),
        (SVC(kernel="poly", gamma=1, degree=9), 1e50, "overflow"),
        (SVC(C=0), 1, "'C' parameter"),
    ],
)
def test_refusals_name_the_cause(estimator, scale, message):
    X, y, _ = table(40)
    with pytest.raises(InputError, match=message):
        estimator.fit(X * scale, y)


def test_verbose_shows_progress(capsys):
    SVC(verbose=True).fit(*table(30, n_classes=3)[:2])
    assert "3/3" in capsys.readouterr().err


@pytest.mark.parametrize("kind", MACHINES)
def test_a_refused_fit_leaves_the_earlier_model_whole(kind):
    X, y, _ = table(60)
    fitted = kind().fit(X, y)
    before = fitted.predict(X)
    with pytest.raises(InputError, match="infinity"):
        fitted.fit(np.full((60, 2), np.inf), y + 5)
    assert_array_equal(fitted.predict(X), before)
