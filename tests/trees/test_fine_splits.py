"""Values that float64 would merge split as the same steps do near zero."""

import pickle
from dataclasses import replace
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import nearwood
from nearwood.algorithms.trees.bisection import count_below
from nearwood.errors import InputError, ModelFileError

BASE = 1_800_000_000_000_000_000
STEPS = np.random.default_rng(0).permutation(300)
NOISE = np.random.default_rng(1).integers(0, 5, 300)
TARGET = np.sin(STEPS / 9) + NOISE / 20


def array(steps, base=BASE, kind=np.int64):
    return np.column_stack([NOISE[: len(steps)].astype(kind), steps.astype(kind) + kind(base)])


def frame(column, library=pd):
    return library.DataFrame({"noise": NOISE[: len(column)] / 2, "serial": column})


def moments(steps, start="2027-01-01"):
    return np.datetime64(start, "ns") + steps.astype("m8[ns]")


FORMS = {
    "int64": array,
    "lowest": lambda s: array(s, -(2**63)),
    "highest": lambda s: array(s, 2**63 - 300),
    "uint64": lambda s: array(s, 2**64 - 300, np.uint64),
    "lists": lambda s: [[0.5, BASE + step] for step in s.tolist()],
    "beyond 64 bits": lambda s: [[0.5, 10**24 + step] for step in s.tolist()],
    "datetime64": lambda s: moments(s)[:, None],
    "pandas": lambda s: frame(BASE + s),
    "nullable": lambda s: frame(pd.array(BASE + s, "Int64")),
    "arrow": lambda s: frame(pd.array(BASE + s, "int64[pyarrow]")),
    "decimals": lambda s: frame([Decimal(BASE + step) for step in s.tolist()]),
    "beside text": lambda s: frame(BASE + s).assign(town="Hue"),
    "dates": lambda s: frame(moments(s)),
    "dates before 1970": lambda s: frame(moments(s - 150, "1969-01-01")),
    "zoned dates": lambda s: frame(pd.DatetimeIndex(moments(s)).tz_localize("Asia/Bangkok")),
    "durations": lambda s: frame((s - 150).astype("m8[ns]")),
    "polars": lambda s: frame(BASE + s, pl),
    "128 bits": lambda s: frame(pl.Series(BASE + s, dtype=pl.Int128), pl),
    "arrow table": lambda s: pa.table({"noise": s * 0.0, "serial": BASE + s}),
    "arrow batch": lambda s: pa.record_batch({"noise": s * 0.0, "serial": BASE + s}),
    "arrow durations": lambda s: frame(
        pd.array((BASE + s).astype("m8[ns]"), "duration[ns][pyarrow]")
    ),
    "polars dates": lambda s: frame(moments(s), pl),
    "polars durations": lambda s: frame((s - 150).astype("m8[ns]"), pl),
}
if np.finfo(np.longdouble).nmant > 60:
    FORMS["longdouble"] = lambda s: 1 + s[:, None].astype(np.longdouble) / 2**60


@pytest.mark.parametrize("form", FORMS)
def test_a_stump_finds_the_one_step_that_matters(form):
    table = FORMS[form]
    for last in (0, 120, 298):
        tree = nearwood.DecisionTreeClassifier(max_depth=1).fit(table(STEPS), last < STEPS)
        assert_array_equal(tree.predict(table(STEPS)), last < STEPS)
        assert tree.predict(table(np.array([last, last + 1]))).tolist() == [False, True]


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.integers(-(2**63), 2**63 - 50), min_size=1, max_size=6), st.integers(0, 99))
def test_a_tree_parts_runs_of_serials_as_it_parts_their_ranks(starts, seed):
    random = np.random.default_rng(seed)
    serials = random.choice(np.array([0, *starts]), 200) + random.integers(0, 50, 200)
    ranks, y = np.unique(serials, return_inverse=True)[1], random.normal(size=200)
    tree = nearwood.DecisionTreeRegressor(min_samples_leaf=3, random_state=0)
    expected = tree.fit(ranks[:, None], y).apply(ranks[:, None])
    assert_array_equal(tree.fit(serials[:, None], y).apply(serials[:, None]), expected)


@pytest.mark.parametrize("kind", ["M8", "m8"])
@pytest.mark.parametrize("start", [-(10**16), 10**9, BASE])
def test_a_time_has_one_answer_in_every_library_and_unit(kind, start):
    ticks = start + 250 * np.arange(300)
    times = ticks.astype(f"{kind}[ns]")
    tree = nearwood.DecisionTreeRegressor().fit(pd.DataFrame({"t": times}), np.arange(300))
    for unit, size in (("ns", 1), ("us", 10**3), ("ms", 10**6)):
        rows = np.flatnonzero(ticks % size == 0)
        for library in (pd, pl):
            query = library.DataFrame({"t": times[rows].astype(f"{kind}[{unit}]")})
            assert_array_equal(tree.predict(query), rows)
    tree.fit(times[:, None], np.arange(300))
    assert_array_equal(tree.predict(pd.DataFrame(times)), np.arange(300))


def test_whole_microseconds_need_no_fine_split():
    X = pd.DataFrame({"t": (10**6 + STEPS).astype("m8[us]")})
    rules = nearwood.to_rules(nearwood.DecisionTreeRegressor().fit(X, STEPS))
    assert_array_equal(nearwood.from_rules(rules).predict(X), STEPS)


@pytest.mark.parametrize("n_cuts", [0, 1, 2, 3, 8, 45])
def test_the_search_among_pairs_is_numpys(n_cuts):
    pairs = np.random.default_rng(n_cuts).integers(-3, 4, (700, 2)) @ [1, 1j]
    cuts = np.sort(pairs[:n_cuts])
    assert_array_equal(count_below(cuts, pairs), cuts.searchsorted(pairs))


WITH_GAPS = {
    "pandas": lambda cells: frame(pd.array(cells, "Int64")),
    "polars": lambda cells: frame(pl.Series(cells), pl),
    "arrow": lambda cells: pa.table({"serial": cells}),
    "dates": lambda cells: frame(np.array(cells, "M8[ns]")),
    "durations": lambda cells: frame(pl.Series(cells).cast(pl.Duration("ns")), pl),
}


@pytest.mark.parametrize("form", WITH_GAPS)
def test_gaps_keep_their_own_branch(form):
    X = WITH_GAPS[form]([None if step % 7 == 0 else BASE + step for step in STEPS.tolist()])
    y = np.where(STEPS % 7 == 0, 2, STEPS > 120)
    for tree in (nearwood.DecisionTreeClassifier(max_depth=2), nearwood.ExtraTreeClassifier()):
        assert_array_equal(tree.fit(X, y).predict(X), y)


@pytest.mark.parametrize("name", ["RandomForestRegressor", "ExtraTreesRegressor"])
def test_a_forest_and_its_tools_answer_as_near_zero(name):
    options = {"bootstrap": True, "oob_score": True, "quantiles": True, "random_state": 0}
    X, plain = array(STEPS), array(STEPS, 0)
    ours, oracle = (getattr(nearwood, name)(30, **options).fit(x, TARGET) for x in (X, plain))
    for method in ("predict", "apply", "shap_values"):
        assert_allclose(getattr(ours, method)(X), getattr(oracle, method)(plain), atol=1e-12)
    assert ours.oob_score_ == oracle.oob_score_ > 0.9
    assert (ours.decision_path(X)[0] != oracle.decision_path(plain)[0]).nnz == 0
    assert_allclose(
        ours.oob_permutation_importance(X, TARGET), oracle.oob_permutation_importance(plain, TARGET)
    )
    assert_array_equal(ours[7].predict(X), oracle[7].predict(plain))
    for sparse in (scipy.sparse.csr_array(X), pd.DataFrame(X).astype(pd.SparseDtype(int, 0))):
        assert_array_equal(ours.predict(sparse), ours.predict(X))


def test_intervals_widen_where_the_serials_are_noisy():
    random = np.random.default_rng(0)
    steps = random.integers(0, 128, 4000)
    X, y = BASE + steps[:, None], random.normal(size=4000) * np.where(steps < 64, 0.1, 3)
    forest = nearwood.RandomForestRegressor(30, quantiles=True, random_state=0)
    expected = forest.fit(X - BASE, y).predict_interval(X - BASE)
    assert_allclose(found := forest.fit(X, y).predict_interval(X), expected)
    assert np.diff(found)[steps >= 64].mean() > 10 * np.diff(found)[steps < 64].mean()
    forest.estimators_ = forest.estimators_[:2]
    with pytest.raises(InputError, match="not measured its errors"):
        forest.predict_interval(X)


def test_trees_of_both_kinds_join_by_warm_start_and_by_assignment():
    X, forest = array(STEPS), nearwood.RandomForestRegressor(warm_start=True, random_state=0)
    answers = []
    for count, table in enumerate([X.astype(float), X, X + 100, X.astype(float)], 1):
        answers.append(forest.set_params(n_estimators=count).fit(table, TARGET)[-1].predict(X))
        assert_allclose(forest.predict(X), np.mean(answers, axis=0))
    assert np.corrcoef(answers[1], TARGET)[0, 1] > 0.98
    forest.estimators_ = [forest[2], forest[0], forest[1]]
    assert_allclose(forest.predict(X), np.mean(answers[:3], axis=0))
    forest.estimators_ = [forest[1]]
    assert_array_equal(nearwood.from_rules(nearwood.to_rules(forest[0])).predict(X), answers[0])


def test_a_query_is_left_as_it_was_and_a_new_fit_forgets():
    tree, floats = nearwood.DecisionTreeRegressor().fit(array(STEPS), TARGET), array(STEPS) / 1
    assert_array_equal(tree.predict(floats), tree.predict(floats.astype(np.int64)))
    assert_array_equal(floats, array(STEPS) / 1)
    assert tree.fit(array(STEPS, 0), TARGET).score(array(STEPS, 0), TARGET) == 1
    with pytest.raises(InputError, match="infinity"):
        tree.fit(frame(BASE + STEPS), TARGET).predict(frame([np.inf]))


def test_the_splits_survive_saving_and_damage_is_noticed(tmp_path):
    X, path = array(STEPS), tmp_path / "model.nw"
    tree = nearwood.DecisionTreeRegressor().fit(X, TARGET)
    nearwood.save(tree, path)
    for copy in (nearwood.load(path), pickle.loads(pickle.dumps(tree))):
        assert_array_equal(copy.predict(X), TARGET)
    saved = tree.to_record()
    for wrong in (tree._remainders[1:], tree._remainders * np.nan, [0.5]):
        with pytest.raises(ModelFileError):
            replace(saved, attributes=saved.attributes | {"_remainders": wrong}).restore()


@pytest.mark.parametrize("form", ["int64", "lists", "dates", "arrow table"])
def test_explanations_see_what_the_tree_does(form):
    X, y = FORMS[form](np.arange(200)), np.arange(200) > 60
    tree = nearwood.DecisionTreeRegressor().fit(X, y)
    for row in (60, 61):
        (path,) = nearwood.explain(tree, X, row=row).sums
        assert path.parts[-1].facts["reaches"] == (row > 60)
    assert nearwood.explain(tree, X, y).columns[0].loss > 1


@pytest.mark.parametrize("export", [nearwood.to_rules, nearwood.to_sklearn, nearwood.to_onnx])
def test_what_reads_floats_refuses_only_a_model_that_needs_more(export):
    X, tree = array(STEPS), nearwood.DecisionTreeClassifier(max_depth=1)
    with pytest.raises(InputError, match=r"column 1 .* than float64.* Round"):
        export(tree.fit(X, STEPS > 60))
    assert export(tree.fit(X, NOISE > 2)) is not None


@pytest.mark.parametrize("form", ["int64", "lists", "pandas", "polars"])
def test_serials_that_float64_holds_split_too_and_a_constant_one_does_not(form):
    table, y, tree = FORMS[form], STEPS > 120, nearwood.DecisionTreeClassifier(max_depth=1)
    for serials in (STEPS, 2**53 - 300 + STEPS, BASE + 1000 * STEPS):
        assert tree.fit(table(serials - BASE), y).score(table(serials - BASE), y) == 1
    assert tree.fit(table(0 * STEPS), y).feature_importances_[1] == 0


def test_a_column_that_loses_nothing_keeps_its_midpoints():
    X = np.array([[0], [2**20], [2**30]]) + BASE + 1
    tree = nearwood.DecisionTreeRegressor(max_depth=1).fit(X, [0, 0, 1])
    assert tree.tree_.threshold[0] == BASE + (2**20 + 2**30) // 2
