"""Models keep their answers on the way to scikit-learn and back, or are refused."""

import pickle
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_matrix
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.tree import export_text, plot_tree

import nearwood
from nearwood import from_sklearn, to_sklearn
from nearwood.errors import InputError
from nearwood.estimators.convert.counterparts import THEIRS
from nearwood.precision import as_if_rounded
from tests.interop.cases import (
    COLUMNS,
    LABELS,
    QUERIES,
    VALUES,
    WEIGHTS,
    X,
    assert_same,
    assert_same_answers,
    fitted,
    make,
    new_axes,
    with_gaps,
)

pytestmark = pytest.mark.filterwarnings("ignore:The `probability`", "ignore:Liblinear")
SKLEARN = SimpleNamespace(**THEIRS)
TWO = LABELS == "high"
SPARSE = csr_matrix(X * (X > 1))
VARIANTS = [
    *((name, {}) for name in THEIRS),
    ("DecisionTreeClassifier", {"y": np.column_stack([LABELS, LABELS[::-1]]), "max_depth": 4}),
    ("DecisionTreeRegressor", {"max_leaf_nodes": 12, "monotonic_cst": [1, -1, 0, 0]}),
    ("RandomForestRegressor", {"y": np.column_stack([VALUES, -VALUES])}),
    ("RandomForestClassifier", {"rows": with_gaps(X)}),
    ("KNeighborsClassifier", {"weights": "distance", "p": 1}),
    (
        "KNeighborsRegressor",
        {"rows": np.hstack([with_gaps(X), X], dtype=float), "metric": "nan_euclidean"},
    ),
    ("SVC", {"y": TWO, "kernel": "linear"}),
    ("SVC", {"kernel": "poly", "coef0": 1, "decision_function_shape": "ovo"}),
    ("SVC", {"rows": SPARSE}),
    ("SVC", {"rows": SPARSE, "y": TWO, "kernel": "linear"}),
    ("SVR", {"epsilon": 100}),
    ("LinearSVC", {"y": TWO, "fit_intercept": False}),
    ("GaussianNB", {"rows": X * [1e6, 1, 1e-2, 1], "priors": [0.2, 0.2, 0.6]}),
    ("BernoulliNB", {"binarize": 2.0, "fit_prior": False}),
    ("ComplementNB", {"norm": True}),
]
each_variant = pytest.mark.parametrize(
    ("name", "options"), VARIANTS, ids=["-".join([name, *options]) for name, options in VARIANTS]
)


def queries_for(options):
    rows = options.get("rows", X)
    return QUERIES if rows is X else rows


@each_variant
def test_scikit_learn_answers_as_we_did(name, options):
    ours = fitted(name, **options)
    theirs = pickle.loads(pickle.dumps(to_sklearn(ours)))
    assert type(theirs) is THEIRS[name]
    assert_same_answers(theirs, ours, queries_for(options), 1e-3)


@each_variant
def test_we_answer_as_scikit_learn_did_even_from_a_file(name, options, tmp_path):
    theirs = fitted(name, SKLEARN, **options)
    nearwood.save(from_sklearn(theirs), tmp_path / "model.nw")
    ours = nearwood.load(tmp_path / "model.nw")
    assert type(ours) is getattr(nearwood, name)
    assert_same_answers(ours, theirs, queries_for(options))


@pytest.mark.parametrize("name", ["RandomForestRegressor", "SVC", "KNeighborsClassifier"])
def test_column_names_travel_both_ways(name):
    frame = pd.DataFrame(X, columns=COLUMNS)
    back = from_sklearn(to_sklearn(fitted(name, rows=frame)))
    assert back.feature_names_in_.tolist() == COLUMNS
    with pytest.raises(ValueError, match="feature names should match"):
        back.predict(frame[COLUMNS[::-1]])


def test_a_tuned_k_is_kept():
    ours = fitted("KNeighborsClassifierCV")
    assert to_sklearn(ours).n_neighbors == ours.n_neighbors_
    assert_same_answers(to_sklearn(ours), ours)


def test_kernels_that_are_given_travel_both_ways():
    for kernel, rows in [(np.inner, X), ("precomputed", X @ X.T)]:
        ours, theirs = (fitted("SVC", side, rows, kernel=kernel) for side in (nearwood, SKLEARN))
        assert_same_answers(to_sklearn(ours), ours, rows, 1e-3)
        assert_same_answers(from_sklearn(theirs), theirs, rows, 1e-3)


def test_a_machine_with_probabilities_keeps_its_predictions():
    """scikit-learn's predicts by vote and ours the likeliest class, which differ on some rows."""
    theirs = fitted("SVC", SKLEARN, probability=True, class_weight={"middle": 0.3})
    assert (theirs.classes_[theirs.predict_proba(X).argmax(axis=1)] != theirs.predict(X)).any()
    for converted in (from_sklearn(theirs), to_sklearn(from_sklearn(theirs))):
        assert_same_answers(converted, theirs, X, 5e-3)
    ours = fitted("SVC", y=TWO, probability=True, class_weight={True: 0.2})
    assert_same(to_sklearn(ours).predict(QUERIES), ours.predict(QUERIES))
    assert_same(to_sklearn(ours).predict_proba(QUERIES), ours.predict_proba(QUERIES), 1e-2)


def test_float64_rows_beside_a_threshold_go_as_scikit_learn_rounds_them():
    theirs = fitted("DecisionTreeRegressor", SKLEARN, X[:, :1])
    cuts = theirs.tree_.threshold
    cuts = np.concatenate([cuts, as_if_rounded(cuts), cuts * (1 + 4e-8), cuts * (1 - 4e-8)])
    rows = np.concatenate([cuts, np.nextafter(cuts, np.inf)])[:, None]
    assert_array_equal(from_sklearn(theirs).predict(rows), theirs.predict(rows))


def test_a_converted_model_can_learn_more():
    theirs = fitted("MultinomialNB", SKLEARN)
    ours = from_sklearn(theirs).partial_fit(QUERIES, LABELS)
    assert_same_answers(ours, theirs.partial_fit(QUERIES, LABELS))
    forest = from_sklearn(fitted("RandomForestClassifier", SKLEARN, warm_start=True))
    assert len(forest.set_params(n_estimators=7).fit(X, LABELS)) == 7


def test_a_forest_from_train_converts_if_it_takes_numbers():
    frame = pd.DataFrame(X, columns=COLUMNS)
    trained = nearwood.train(frame.assign(y=LABELS), "y", models="forest")
    assert_same_answers(to_sklearn(trained), trained, frame)
    trained = nearwood.train(frame.assign(y=VALUES, size=LABELS), "y", models="tree")
    with pytest.raises(InputError, match="reads 'size' natively"):
        to_sklearn(trained)


def test_shap_explains_the_converted_forest():
    import shap

    forest = fitted("RandomForestClassifier", max_depth=4)
    explainer = shap.TreeExplainer(to_sklearn(forest))
    totals = explainer.shap_values(QUERIES).sum(axis=1) + explainer.expected_value
    assert_allclose(totals, forest.predict_proba(QUERIES), atol=1e-6)


@pytest.mark.parametrize("name", ["RandomForestClassifier", "ExtraTreesRegressor"])
def test_treelite_runs_the_converted_forest(name):
    import treelite

    forest = fitted(name)
    found = treelite.gtil.predict(treelite.sklearn.import_model(to_sklearn(forest)), QUERIES)
    assert_same(found.squeeze(), getattr(forest, "predict_proba", forest.predict)(QUERIES))


def test_scikit_learn_draws_the_converted_tree():
    tree = to_sklearn(nearwood.DecisionTreeClassifier().fit([[1], [2], [8]], ["a", "a", "b"]))
    assert "x[0] <= 5.0" in plot_tree(tree, ax=new_axes())[0].get_text()
    assert "class: b" in export_text(tree)
    assert tree.feature_importances_.tolist() == [1]


SECONDS = 1.7e9 + np.arange(150.0)[:, None]
WORDS = pd.DataFrame({"size": LABELS})
REFUSED = {
    "natively": lambda: fitted("DecisionTreeRegressor", rows=WORDS),
    "no Gower": lambda: fitted("KNeighborsClassifier", metric="gower"),
    "no such class": lambda: fitted("MixedNB"),
    "more finely than float32": lambda: fitted("RandomForestRegressor", rows=SECONDS),
    "splits column 0": lambda: fitted("DecisionTreeRegressor", rows=SECONDS, max_depth=1),
    "splits column 1": lambda: fitted(
        "DecisionTreeRegressor", rows=np.r_[0, SECONDS[1:, 0]][:, None] * [0, 1]
    ),
    "no sample or class weights": lambda: make("KNeighborsRegressor").fit(X, VALUES, WEIGHTS),
    "count votes": lambda: fitted("SVC", probability=True),
    "alpha above 0": lambda: make("MultinomialNB", alpha=0).fit(np.eye(2), [0, 1]),
    "not a sklearn SVC": lambda: fitted("SVC", SKLEARN),
}


@pytest.mark.parametrize("reason", REFUSED)
def test_what_scikit_learn_cannot_hold_is_refused(reason):
    model = REFUSED[reason]()
    with pytest.raises(InputError, match=reason):
        to_sklearn(model)


def test_what_we_cannot_hold_is_refused():
    with pytest.raises(InputError, match=r"pipeline\[-1\]"):
        from_sklearn(make_pipeline(fitted("SVC", SKLEARN)))
    edited = fitted("MultinomialNB", SKLEARN)
    edited.class_log_prior_ = np.log([0.9, 0.05, 0.05])
    with pytest.raises(InputError, match="do not follow"):
        from_sklearn(edited)
    for convert, library in [(from_sklearn, SKLEARN), (to_sklearn, nearwood)]:
        with pytest.raises(NotFittedError):
            convert(make("SVC", library))
