"""Every public estimator, wherever scikit-learn's tools would put one of their own."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from sklearn import ensemble
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler
from sklearn.utils.estimator_checks import check_estimator

from nearwood.runtime.cores import thread_count
from tests.interop.cases import (
    COLUMNS,
    ESTIMATORS,
    LABELS,
    QUERIES,
    WEIGHTS,
    X,
    assert_same,
    assert_same_answers,
    fitted,
    make,
    target_for,
)

CLASSIFIERS = [name for name in ESTIMATORS if is_classifier(make(name))]
PREDICTORS = CLASSIFIERS + [name for name in ESTIMATORS if is_regressor(make(name))]

#: Neighbours, naive Bayes and the machines have these checks among their own tests.
CHECKED_HERE = [n for n in ESTIMATORS if not any(part in n for part in ("Neighbors", "NB", "SV"))]
#: Where rows are drawn at random, a weight is not a repeated row. Nor is it in scikit-learn.
LIKE_REPEATS = {f"check_sample_weight_equivalence_on_{form}_data" for form in ("dense", "sparse")}
EXPECTED_FAILURES = {"RandomForestClassifier": LIKE_REPEATS, "RandomForestRegressor": LIKE_REPEATS}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", CHECKED_HERE)
def test_scikit_learns_common_checks(name):
    results = check_estimator(make(name), on_fail=None)
    failed = {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}
    assert failed.keys() == EXPECTED_FAILURES.get(name, set()), failed


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ESTIMATORS)
def test_frames_give_the_answers_of_arrays(name):
    plain = fitted(name)
    method = "predict" if hasattr(plain, "predict") else "kneighbors"
    for library in (pd, pl):
        rows, queries = (
            library.DataFrame(dict(zip(COLUMNS, a.T, strict=True))) for a in (X, QUERIES)
        )
        model = fitted(name, rows=rows, y=library.Series(target_for(plain)))
        assert model.feature_names_in_.tolist() == COLUMNS
        assert_same(getattr(model, method)(queries), getattr(plain, method)(QUERIES), 0)


@pytest.mark.parametrize("name", ESTIMATORS)
def test_clones_and_pickles_answer_alike(name):
    model = fitted(name)
    assert_same_answers(clone(model).fit(X, target_for(model)), model, tolerance=0)
    assert_same_answers(pickle.loads(pickle.dumps(model)), model, tolerance=0)


@pytest.mark.parametrize("name", PREDICTORS)
def test_a_search_over_a_pipeline_refits_its_best(name):
    model, scalers = make(name), [MinMaxScaler(clip=True), "passthrough"]
    pipeline, y = make_pipeline(scalers[0], model), target_for(model)
    search = GridSearchCV(pipeline, {"minmaxscaler": scalers}, cv=2, error_score="raise").fit(X, y)
    assert_same_answers(search, pipeline.set_params(**search.best_params_).fit(X, y))


@pytest.mark.parametrize("name", PREDICTORS)
def test_routed_weights_reach_the_fit(name):
    model, rows = make(name), np.arange(100)
    y = target_for(model)
    with sklearn.config_context(enable_metadata_routing=True):
        asking = clone(model).set_fit_request(sample_weight=True)
        pipeline = make_pipeline(
            FunctionTransformer(), asking.set_score_request(sample_weight=True)
        )
        options = {"params": {"sample_weight": WEIGHTS}, "return_estimator": True}
        found = cross_validate(pipeline, X, y, cv=[(rows, rows)], error_score="raise", **options)
    assert_same_answers(found["estimator"][0][-1], model.fit(X[rows], y[rows], WEIGHTS[rows]))


def meta_estimators(model):
    task = "Classifier" if is_classifier(model) else "Regressor"
    members = [("one", model), ("other", clone(model))]
    yield getattr(ensemble, f"Voting{task}")(members)
    yield getattr(ensemble, f"Stacking{task}")(members, cv=2)
    yield getattr(ensemble, f"Bagging{task}")(model, n_estimators=3, random_state=0)
    if is_classifier(model):
        yield CalibratedClassifierCV(model, cv=2)


@pytest.mark.filterwarnings("ignore:lbfgs")
@pytest.mark.parametrize("name", PREDICTORS)
def test_as_a_member_it_scores_about_as_it_does_alone(name):
    model = make(name, **{"binarize": 2.0} if name == "BernoulliNB" else {})
    y = target_for(model)
    alone = clone(model).fit(X, y).score(X, y)
    for meta in meta_estimators(model):
        assert meta.fit(X, y).score(X, y) > alone - 0.25, meta


@pytest.mark.parametrize("name", PREDICTORS)
def test_adaboost_beats_guessing(name):
    model = make(name, **{"binarize": 2.0} if name == "BernoulliNB" else {})
    kind = ensemble.AdaBoostClassifier if is_classifier(model) else ensemble.AdaBoostRegressor
    y, guess = target_for(model), max(np.unique(LABELS, return_counts=True)[1]) / len(X)
    boosted = kind(model, n_estimators=3, random_state=0).fit(X, y)
    assert boosted.score(X, y) >= (guess if is_classifier(model) else 0.1)


def test_the_workers_of_a_search_share_out_the_cores(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)

    def threads_in_worker(model, X, y):
        return thread_count(model.n_jobs)

    grid, scoring = {"var_smoothing": [1e-9]}, threads_in_worker
    search = GridSearchCV(make("GaussianNB"), grid, scoring=scoring, cv=2, n_jobs=-1).fit(X, LABELS)
    assert search.best_score_ == 1
