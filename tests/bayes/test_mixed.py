"""Tables of several kinds of column; evidence, merging and saving."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import naive_bayes

import nearwood
from nearwood import MixedNB
from nearwood.algorithms import bayes
from nearwood.algorithms.matrices import from_scipy
from nearwood.errors import ModelFileError

rng = np.random.default_rng(0)
y = np.arange(120) % 3
PEOPLE = pd.DataFrame(
    {
        "town": np.array(["Hue", "Nan", "Pai", "Vinh"])[(y + rng.integers(0, 2, 120))],
        "age": rng.normal(30 + 5 * y, 4),
        "calls": rng.poisson(1 + y),
        "member": rng.random(120) < 0.2 + 0.3 * y,
        "letters": rng.poisson(3 - y),
    }
)
KINDS = {"calls": "count", "letters": "count"}
TABLE = PEOPLE.assign(town=PEOPLE.town.factorize(sort=True)[0]).to_numpy(float).copy(order="C")
N_LEVELS = np.array([4, 0, 0, 2, 0])
WORDS = from_scipy(sparse.csr_array(rng.poisson(0.3, (120, 11))))


def test_it_is_the_product_of_the_plain_models():
    pieces = [
        (naive_bayes.CategoricalNB(), TABLE[:, [0]]),
        (naive_bayes.GaussianNB(), TABLE[:, [1]]),
        (naive_bayes.BernoulliNB(), TABLE[:, [3]]),
        (naive_bayes.MultinomialNB(), TABLE[:, [2, 4]]),
    ]
    joint = sum(model.fit(X, y).predict_joint_log_proba(X) for model, X in pieces)
    for frame in (PEOPLE, pl.DataFrame(PEOPLE.to_dict("list"))):
        model = MixedNB(kinds=KINDS).fit(frame, y)
        assert model.kinds_.tolist() == ["category", "number", "count", "yes/no", "count"]
        assert_allclose(model.predict_joint_log_proba(frame), joint - 3 * np.log(1 / 3))
    by_position = MixedNB(kinds={0: "category", 2: "count", 4: "count"}).fit(TABLE, y)
    assert_allclose(by_position.predict_proba(TABLE), model.predict_proba(frame))


@pytest.mark.parametrize(
    ("column", "gap"),
    [("town", None), ("town", "Oslo"), ("age", np.nan), ("member", None), ("member", -0.5)],
)
def test_a_missing_or_new_cell_is_skipped(column, gap):
    rest = PEOPLE.drop(columns=column)
    found = MixedNB(var_smoothing=0).fit(PEOPLE, y).predict_proba(PEOPLE.assign(**{column: gap}))
    assert_allclose(found, MixedNB(var_smoothing=0).fit(rest, y).predict_proba(rest))


def test_missing_cells_are_left_out_of_the_sums():
    X = np.where(rng.random(TABLE.shape) < 0.3, np.nan, TABLE)
    X[y == 2, 4] = np.nan
    model = bayes.fit(X, y, bayes.Settings(), n_levels=N_LEVELS)
    assert_allclose(model.moments.means[0], np.nanmean(X[y == 0][:, [1, 2, 4]], axis=0))
    assert_allclose(model.moments.variances[1], np.nanvar(X[y == 1][:, [1, 2, 4]], axis=0))
    assert_array_equal(model.levels.counts[2, :4], [(X[y == 2, 0] == v).sum() for v in range(4)])
    assert_allclose(model.curves.variances[2, 2], np.nanvar(X[:, 4]), 1e-6)


def test_a_later_batch_may_bring_new_categories():
    order = np.argsort(PEOPLE.town.to_numpy())[::-1]
    model = MixedNB(kinds=KINDS)
    for rows in np.array_split(order, 4):
        model.partial_fit(PEOPLE.iloc[rows], y[rows], classes=[0, 1, 2])
    expected = MixedNB(kinds=KINDS).fit(PEOPLE, y).predict_proba(PEOPLE)
    assert_allclose(model.predict_proba(PEOPLE), expected)


@pytest.mark.parametrize(
    ("kinds", "message"),
    [
        ({"agee": "number"}, "no column"),
        ({"town": "number"}, "must be in"),
        ({"age": "yes/no"}, "more than 0 and 1"),
        ({"age": "category"}, "fractions"),
        ({"calls": "count"}, "single"),
    ],
)
def test_wrong_kinds_are_refused(kinds, message):
    with pytest.raises(ValueError, match=message):
        MixedNB(kinds=kinds).fit(PEOPLE, y)


def inputs_for(kind):
    if kind == "mixed":
        return TABLE, WORDS, N_LEVELS
    return (TABLE.round() if kind in ("gaussian", "categorical") else WORDS), None, None


def fit_rows(settings, rows=slice(None)):
    X, words, n_levels = inputs_for(settings.kind)
    words = words and words[rows]
    return bayes.fit(X[rows], y[rows], settings, n_classes=3, n_levels=n_levels, words=words)


EVERY_KIND = pytest.mark.parametrize(
    "kind", ["mixed", "gaussian", "categorical", "multinomial", "complement", "bernoulli"]
)


@EVERY_KIND
@pytest.mark.parametrize("alpha", [1.0, 0.0])
def test_the_evidence_adds_up(kind, alpha):
    model, (X, words, _) = fit_rows(bayes.Settings(kind, alpha), slice(15)), inputs_for(kind)
    joint = model.joint_log_likelihood(X, words=words)
    for i in range(30):
        prior, parts = model.evidence(X[i : i + 1], words=words and words[i : i + 1])
        assert_allclose(prior + parts.sum(axis=0), joint[i], atol=1e-9)


def test_the_evidence_is_in_the_order_of_the_columns():
    model = fit_rows(bayes.Settings())
    whole = model.evidence(TABLE[:1], words=WORDS[:1]).parts
    assert whole.shape == (5 + 11, 3)
    for j in range(5):
        row, expected = TABLE[:1].copy(), whole.copy()
        row[0, j], expected[j] = np.nan, 0
        assert_array_equal(model.evidence(row, words=WORDS[:1]).parts, expected)


@EVERY_KIND
def test_merging_and_smoothing_again_match_a_new_fit(kind):
    first, second = bayes.Settings(kind), bayes.Settings(kind, 0.1, 1e-3)
    merged = fit_rows(first, slice(2)).merged(fit_rows(first, slice(2, None)))
    X, words, _ = inputs_for(kind)
    found = merged.with_settings(second).joint_log_likelihood(X, words=words)
    assert_allclose(found, fit_rows(second).joint_log_likelihood(X, words=words))


def test_unlike_models_and_rows_are_refused():
    mixed, counter = fit_rows(bayes.Settings()), fit_rows(bayes.Settings("multinomial"))
    for attempt in (
        lambda: mixed.merged(counter),
        lambda: counter.with_settings(bayes.Settings("bernoulli")),
        lambda: mixed.predict(TABLE),
        lambda: mixed.predict(TABLE, words=WORDS[:5]),
        lambda: mixed.predict(TABLE[:, :4].copy(), words=WORDS),
        lambda: bayes.fit(TABLE, y, bayes.Settings(), n_classes=2),
    ):
        with pytest.raises(nearwood.errors.InputError):
            attempt()


@pytest.mark.parametrize(
    "name",
    ["GaussianNB", "MultinomialNB", "ComplementNB", "BernoulliNB", "CategoricalNB", "MixedNB"],
)
def test_a_saved_model_predicts_and_goes_on_learning(name, tmp_path):
    X = PEOPLE if name == "MixedNB" else TABLE
    model = getattr(nearwood, name)().fit(X, y)
    nearwood.save(model, tmp_path / "model.nw")
    copies = nearwood.load(tmp_path / "model.nw"), pickle.loads(pickle.dumps(model))
    expected = model.partial_fit(X[:9], y[:9]).predict_proba(X)
    for copy in copies:
        assert_array_equal(copy.partial_fit(X[:9], y[:9]).predict_proba(X), expected)


def test_a_damaged_record_is_refused():
    model = fit_rows(bayes.Settings())
    model.check()
    for damaged in (
        replace(model, class_totals=np.ones(4)),
        replace(model, is_category=np.ones(5, bool)),
        replace(model, word_counts=-model.word_counts),
        replace(model, settings=bayes.Settings("gaussian")),
        replace(model, settings=bayes.Settings(priors=np.ones(2))),
        replace(model.levels, n_levels=np.array([4, 3])),
        replace(model.moments, totals=np.ones((3, 2))),
    ):
        with pytest.raises(ModelFileError):
            damaged.check()
