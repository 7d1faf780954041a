"""The estimators against scikit-learn's, and what they add."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn import neighbors
from sklearn.model_selection import GridSearchCV, GroupKFold, LeaveOneOut, cross_val_predict
from sklearn.utils.estimator_checks import parametrize_with_checks

import nearwood
from nearwood import (
    KNeighborsClassifier,
    KNeighborsClassifierCV,
    KNeighborsRegressor,
    KNeighborsRegressorCV,
    NearestNeighbors,
    RadiusNeighborsClassifier,
    RadiusNeighborsRegressor,
)
from nearwood.algorithms.neighbors import model
from nearwood.algorithms.neighbors.metrics import Metric
from nearwood.errors import InputError, ModelFileError

RNG = np.random.default_rng(0)
X, Q = np.split(RNG.normal(size=(150, 4)), [120])
VALUES = X[:, 0] + RNG.normal(0, 0.5, len(X))
LABELS = np.array(["low", "middle", "high"])[np.digitize(VALUES, [-0.5, 0.5])]
ALL = [KNeighborsClassifier, KNeighborsRegressor, KNeighborsClassifierCV, KNeighborsRegressorCV]
ALL += [RadiusNeighborsClassifier, RadiusNeighborsRegressor, NearestNeighbors]


def target_for(kind):
    return LABELS if "Classifier" in kind.__name__ else VALUES


def expected_failures(estimator):
    reason = "A weight scales a row's vote; copies would also take more of the K places."
    forms = ("dense", "sparse") if type(estimator) in ALL[:2] else ()
    return {f"check_sample_weight_equivalence_on_{form}_data": reason for form in forms}


# Some checks predict far from every row, which is an error unless outliers have a label.
CHECKED = [kind() for kind in ALL if kind is not RadiusNeighborsClassifier]
CHECKED += [RadiusNeighborsClassifier(outlier_label="most_frequent")]


@pytest.mark.filterwarnings("ignore")
@parametrize_with_checks(CHECKED, expected_failed_checks=expected_failures)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("weights", ["uniform", "distance", lambda d: 1 / (1 + d)])
@pytest.mark.parametrize("several", [False, True])
@pytest.mark.parametrize(
    ("kind", "size"),
    [
        (KNeighborsClassifier, 4),
        (KNeighborsRegressor, 4),
        (RadiusNeighborsClassifier, 3.0),
        (RadiusNeighborsRegressor, 3.0),
    ],
)
def test_predictions_equal_scikit_learns(kind, size, several, weights):
    y = target_for(kind)
    y = np.column_stack([y, y[::-1]]) if several else y
    ours = kind(size, weights=weights).fit(X, y)
    theirs = getattr(neighbors, kind.__name__)(size, weights=weights).fit(X, y)
    for queries in (Q, X[:5], None):
        if y.dtype.kind == "f":
            assert_allclose(ours.predict(queries), theirs.predict(queries))
        else:
            assert_array_equal(ours.predict(queries), theirs.predict(queries))
            assert_allclose(ours.predict_proba(queries), theirs.predict_proba(queries))


@pytest.mark.parametrize("mode", ["connectivity", "distance"])
@pytest.mark.parametrize("method", ["kneighbors_graph", "radius_neighbors_graph"])
def test_graphs_equal_scikit_learns(method, mode):
    ours, theirs = NearestNeighbors().fit(X), neighbors.NearestNeighbors().fit(X)
    for queries in (Q, None):
        graph, expected = (getattr(each, method)(queries, mode=mode) for each in (ours, theirs))
        assert type(graph) is type(expected)
        assert_allclose(graph.toarray(), expected.toarray())


def test_given_distances_equal_computed_ones():
    weights = np.arange(len(X)) % 3
    expected = KNeighborsRegressor(p=1).fit(X, VALUES, weights).predict(Q)
    by_function = KNeighborsRegressor(metric=lambda a, b: np.abs(a - b).sum())
    assert_allclose(by_function.fit(X, VALUES, weights).predict(Q), expected)
    given = KNeighborsRegressor(metric="precomputed").fit(cdist(X, X, "cityblock"), VALUES, weights)
    assert_allclose(given.predict(cdist(Q, X, "cityblock")), expected)
    graph = NearestNeighbors(p=1).fit(X).kneighbors_graph(Q, 30, "distance")
    assert_allclose(given.predict(graph), expected)


@pytest.mark.parametrize("columns", [[3, 0, 2, 1], [3, 2, 0, 1], [1, 2, 3, 0]])
def test_a_graph_may_list_its_columns_in_any_order(columns, tmp_path):
    row = np.array([0.5, 2.0, 0.5, 0.0])
    graph = sparse.csr_array((np.tile(row[columns], 4), columns * 4, np.arange(5) * 4))
    fitted = NearestNeighbors(n_neighbors=3, metric="precomputed").fit(graph)
    nearwood.save(fitted, tmp_path / "model.nw")
    for search in (fitted, nearwood.load(tmp_path / "model.nw")):
        assert search.kneighbors(graph)[1].tolist() == [[3, 0, 2]] * 4
        assert search.kneighbors()[1][0].tolist() == [3, 2, 1]
        assert search.radius_neighbors(graph, 1.0)[1][0].tolist() == [0, 2, 3]


def test_copies_of_the_query_share_the_whole_vote():
    rows = np.random.default_rng(3).normal(100, 50, (100, 30)).astype(np.float32)
    y = np.arange(200.0)
    fitted = KNeighborsRegressor(weights="distance").fit(np.vstack([rows, rows]), y)
    assert_array_equal(fitted.predict(rows), y[:100] + 50)


def test_a_row_is_not_its_own_neighbour_even_among_copies():
    rows = NearestNeighbors(n_neighbors=2).fit(np.ones((4, 1))).kneighbors(return_distance=False)
    assert_array_equal(rows, [[1, 2], [0, 2], [0, 1], [0, 1]])


def test_weights_scale_votes_and_zero_leaves_a_row_out():
    rows, y = [[0], [1], [2], [3]], ["a", "a", "b", "b"]
    weighted = KNeighborsClassifier(3).fit(rows, y, sample_weight=[1, 1, 6, 1])
    assert_allclose(weighted.predict_proba([[0]]), [[0.25, 0.75]])
    by_class = KNeighborsClassifier(3, class_weight={"a": 1, "b": 3}).fit(rows, y, [1, 1, 2, 1])
    assert_allclose(by_class.predict_proba([[0]]), [[0.25, 0.75]])
    without_first = KNeighborsClassifier(3).fit(rows, y, sample_weight=[0, 1, 1, 1])
    assert_array_equal(without_first.kneighbors([[0]])[1], [[1, 2, 3]])
    balanced = KNeighborsClassifier(4, class_weight="balanced").fit(rows, ["a", "a", "a", "b"])
    assert_allclose(balanced.predict_proba([[0]]), [[0.5, 0.5]])


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_gower_mixes_numbers_categories_and_gaps(frame):
    people = frame({"age": [20.0, 30.0, 60.0, None], "town": ["Hull", "York", None, "York"]})
    search = NearestNeighbors(n_neighbors=4, metric="gower").fit(people)
    distances, rows = search.kneighbors(frame({"age": [30.0, None], "town": ["Hull", "Bath"]}))
    assert_array_equal(rows, [[0, 1, 2, 3], [0, 1, 2, 3]])
    assert_allclose(distances, [[0.125, 0.5, 0.75, 1], [1, 1, 1, 1]])


@pytest.mark.parametrize("missing", [0, 0.2])
def test_gower_on_a_table_large_enough_to_index(missing):
    rng = np.random.default_rng(0)
    table = np.column_stack([rng.normal(size=(1500, 2)) * [1, 1e4], rng.integers(0, 5, (1500, 2))])
    table[:, 1:][rng.random((1500, 3)) < missing] = np.nan
    rows, queries = np.split(table, [1200])
    terms = np.abs(queries[:, None] - rows)
    terms[..., :2] /= (np.nanmax(rows, axis=0) - np.nanmin(rows, axis=0))[:2]
    terms[..., 2:] = np.sign(terms[..., 2:])
    fitted = model.fit(rows, None, model.Settings(metric="gower"), n_levels=np.array([0, 0, 5, 5]))
    assert_allclose(fitted.kneighbors(queries).distances, np.sort(np.nanmean(terms, 2))[:, :5])


@pytest.mark.parametrize("weights", ["uniform", "distance"])
@pytest.mark.parametrize(
    ("kind", "scoring"),
    [
        (KNeighborsClassifierCV, None),
        (KNeighborsClassifierCV, "neg_log_loss"),
        (KNeighborsRegressorCV, None),
        (KNeighborsRegressorCV, "neg_mean_absolute_error"),
    ],
)
def test_the_curve_equals_a_grid_search(kind, scoring, weights):
    y, plain = target_for(kind), getattr(neighbors, kind.__name__.removesuffix("CV"))
    tuned = kind(8, cv=3, scoring=scoring, weights=weights).fit(X, y)
    grid = GridSearchCV(plain(weights=weights), {"n_neighbors": range(1, 9)}, cv=3, scoring=scoring)
    assert_allclose(tuned.cv_scores_, grid.fit(X, y).cv_results_["mean_test_score"])
    assert tuned.n_neighbors_ == grid.best_params_["n_neighbors"]
    assert tuned.score(X, y) == pytest.approx(grid.best_estimator_.score(X, y))


def test_leave_one_out_equals_refitting_without_each_row():
    rows, y = X[:30].round(), LABELS[:30]
    refits = [cross_val_predict(KNeighborsClassifier(k), rows, y, cv=LeaveOneOut()) for k in (1, 4)]
    curve = KNeighborsClassifierCV(100).fit(rows, y).cv_scores_
    assert len(curve) == 29
    assert_allclose(curve[[0, 3]], np.mean(np.array(refits) == y, axis=1))


def test_folds_take_groups_and_precomputed_distances():
    groups = np.arange(len(X)) // 10
    plain = KNeighborsRegressorCV(cv=GroupKFold(3)).fit(X, VALUES, groups=groups)
    given = KNeighborsRegressorCV(cv=GroupKFold(3), metric="precomputed")
    assert_allclose(given.fit(cdist(X, X), VALUES, groups=groups).cv_scores_, plain.cv_scores_)
    with pytest.raises(InputError, match="groups needs a splitter"):
        KNeighborsRegressorCV().fit(X, VALUES, groups=groups)


@pytest.mark.parametrize("kind", ALL)
def test_saving_and_pickling_keep_the_answers(kind, tmp_path):
    fitted = kind(metric="seuclidean", metric_params={"V": np.arange(9.0, 13)})
    fitted.fit(X, target_for(kind))
    nearwood.save(fitted, tmp_path / "model.nw")
    method = "predict" if hasattr(fitted, "predict") else "kneighbors"
    for again in (nearwood.load(tmp_path / "model.nw"), pickle.loads(pickle.dumps(fitted))):
        assert_array_equal(getattr(again, method)(Q), getattr(fitted, method)(Q))


@pytest.mark.parametrize(
    "damage",
    [
        {"targets": np.full(len(X), 3, np.int32)},
        {"targets": np.zeros(5, np.int32)},
        {"n_classes": ()},
        {"row_weights": np.ones(5)},
        {"metric": Metric("minkowski", 3.0, np.ones(2))},
        {"metric": Metric("precomputed")},
        {"X": X * np.nan},
        {"weighting": "loudest"},
    ],
)
def test_a_damaged_record_is_refused(damage):
    sound = KNeighborsClassifier().fit(X, LABELS)._model
    sound.check()
    with pytest.raises(ModelFileError):
        replace(sound, **damage).check()


@pytest.mark.parametrize(
    ("parameters", "queries", "message"),
    [
        ({}, Q * np.inf, "infinity at row 0"),
        ({"p": 1}, Q * np.nan, "NaN at row 0"),
        ({}, Q[:, :3], "3 features"),
        ({"n_neighbors": 500}, Q, "n_neighbors <= n_samples_fit"),
        ({"metric": "haversine"}, Q, "only valid in 2 dimensions"),
        ({"metric": "seuclidean"}, Q, r"needs metric_params\['V'\]"),
        ({"metric_params": {"colour": 1}}, Q, "takes no"),
        ({"metric": "cosine", "algorithm": "kd_tree"}, Q, "algorithm='auto'"),
        ({"weights": lambda d: d[:, :2]}, Q, "one number for each"),
    ],
)
def test_mistakes_are_named(parameters, queries, message):
    with pytest.raises(ValueError, match=message):
        KNeighborsClassifier(**parameters).fit(X, LABELS).predict(queries)


@pytest.mark.parametrize(
    "estimator",
    [
        NearestNeighbors(),
        KNeighborsClassifier(),
        KNeighborsRegressor(),
        KNeighborsClassifierCV(),
        RadiusNeighborsClassifier(),
    ],
)
def test_a_failed_fit_leaves_the_estimator_as_it_was(estimator):
    before = vars(estimator.fit(X, LABELS == "low")).copy()
    with pytest.raises(InputError):
        estimator.fit(X[:, :2] * np.inf, np.arange(len(X)) % 3)
    assert vars(estimator).keys() == before.keys()
    assert all(vars(estimator)[name] is value for name, value in before.items())


def test_a_search_can_be_fitted_on_itself_unless_it_holds_categories():
    search = NearestNeighbors().fit(X)
    assert search.fit(search).n_samples_fit_ == len(X)
    search = NearestNeighbors(metric="gower").fit(pd.DataFrame({"label": LABELS}))
    with pytest.raises(InputError, match="Fit on its frame"):
        search.fit(search)


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (NearestNeighbors(metric="mahalanobis", metric_params={"V": np.ones((4, 4))}), "inverse"),
        (KNeighborsClassifierCV(cv=[]), "no splits"),
        (KNeighborsClassifierCV(scoring=lambda *_: np.nan), "Every K scored NaN"),
        (KNeighborsClassifierCV(metric=lambda *_: None), "must return one number"),
        (RadiusNeighborsClassifier(outlier_label=-1), "same type"),
    ],
)
def test_fit_names_the_mistake(estimator, message):
    with pytest.raises((ValueError, TypeError), match=message):
        estimator.fit(X, LABELS.astype(str))


def test_bad_input_is_answered_with_its_cure():
    with pytest.raises(InputError, match="gower"):
        NearestNeighbors().fit(pd.DataFrame({"label": LABELS}))
    with pytest.raises(InputError, match="radius must be a number"):
        NearestNeighbors().fit(X).radius_neighbors(Q, "far")
    with pytest.raises(InputError, match="Shuffle"):
        KNeighborsRegressorCV(cv=3).fit(X, X[:, 0], np.arange(len(X)) > len(X) / 2)


def test_queries_with_no_row_in_reach():
    far = np.vstack([X[0], np.full(4, 99)])
    with pytest.raises(InputError, match=r"No neighbors found for test samples \[1\]"):
        RadiusNeighborsClassifier(0.01).fit(X, LABELS).predict(far)
    labelled = RadiusNeighborsClassifier(0.01, outlier_label="nowhere near").fit(X, LABELS)
    with pytest.warns(UserWarning, match="not in training classes"):
        assert labelled.predict(far).tolist() == [LABELS[0], "nowhere near"]
    with pytest.warns(UserWarning, match="predicting NaN"):
        means = RadiusNeighborsRegressor(0.01).fit(X, VALUES).predict(far)
    assert_array_equal(means, [VALUES[0], np.nan])
