import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from sklearn.base import clone

import nearwood
from nearwood import cluster
from nearwood.cluster import forests
from nearwood.cluster.sampling import apportion
from nearwood.cluster.tasks import compute, task
from nearwood.errors import InputError

pytestmark = pytest.mark.usefixtures("client")
NUMBERS, OTHERS = ["a", "b", "c"], ["colour", "count"]


def in_parts(X, y, rows=700):
    return da.from_array(X, (rows, 2)), da.from_array(y, 1000)


def test_gaussian_bayes_is_exact_and_is_saved_like_any_other(table, folder, tmp_path):
    model = nearwood.GaussianNB()
    assert cluster.fit(model, folder, "label", drop=OTHERS) is model
    whole = nearwood.GaussianNB().fit(table[NUMBERS], table.label)
    assert_array_equal(model.class_count_, whole.class_count_)
    assert_allclose(model.theta_, whole.theta_, rtol=1e-12)
    assert_allclose(model.var_, whole.var_, rtol=1e-12)
    nearwood.save(model, tmp_path / "model.nw")
    loaded = nearwood.load(tmp_path / "model.nw")
    assert_array_equal(loaded.predict(table[NUMBERS]), whole.predict(table[NUMBERS]))


def test_mixed_bayes_takes_kinds_and_categories_from_the_whole_table(table):
    frame, X = dd.from_pandas(table, 7), table.drop(columns="label")
    model = cluster.fit(nearwood.MixedNB(), frame[list(X)], frame.label)
    whole = nearwood.MixedNB().fit(X, table.label)
    assert model.kinds_.tolist() == ["number"] * 3 + ["category", "number"]
    assert_allclose(model.predict_proba(X), whole.predict_proba(X), rtol=1e-9)


def test_sparse_counts_add_up(table):
    counts = np.random.default_rng(0).poisson(0.1, (3000, 40)).astype(float)
    X = da.from_array(counts, (700, -1)).map_blocks(csr_array)
    model = cluster.fit(nearwood.MultinomialNB(), X, da.from_array(np.arange(3000) // 1000))
    assert_array_equal(model.feature_count_, counts.reshape(3, 1000, 40).sum(axis=1))


def test_neighbours_match_brute_force_with_ties_to_the_earlier_row():
    X = np.random.default_rng(0).integers(4, size=(403, 3)).astype(float)
    search = cluster.fit(nearwood.NearestNeighbors(n_neighbors=9), da.from_array(X, (80, 3)))
    distances, rows = search.kneighbors(X[:50])  # The last part has fewer rows than K.
    every = np.linalg.norm(X[:50, None] - X, axis=2)
    assert_array_equal(rows, every.argsort(axis=1, kind="stable")[:, :9])
    assert_allclose(distances, np.sort(every)[:, :9])
    with pytest.raises(InputError, match="from 1 to 403"):
        search.kneighbors(X[:1], 404)


@pytest.mark.parametrize(
    "options",
    [
        {"metric": "gower", "class_weight": "balanced", "weights": "distance"},
        {"class_weight": {"dog": 0}},
    ],
)
def test_neighbours_vote_as_on_one_machine(table, folder, options):
    drop = [] if "metric" in options else OTHERS
    X, estimator = table.drop(columns=["label", *drop]), nearwood.KNeighborsClassifier(**options)
    model = cluster.fit(estimator, folder, "label", drop=drop)
    whole, queries = clone(estimator).fit(X, table.label), X[::20].assign(a=0.5)
    assert_allclose(model.predict_proba(queries), whole.predict_proba(queries), rtol=1e-12)
    assert_array_equal(model.predict(queries), whole.predict(queries))


def test_neighbours_average_as_on_one_machine(table):
    X, y = table[NUMBERS].to_numpy(), table["count"].to_numpy()
    model = cluster.fit(nearwood.KNeighborsRegressor(), *in_parts(X, y))
    assert_allclose(model.predict(X[:99]), nearwood.KNeighborsRegressor().fit(X, y).predict(X[:99]))


def root_shares(forest):
    return np.array([tree.tree_.value[0, 0] for tree in forest.estimators_])


@pytest.mark.parametrize("bootstrap", [True, False])
def test_each_tree_samples_the_whole_of_a_sorted_table(table, folder, bootstrap, tmp_path):
    forest = nearwood.RandomForestClassifier(20, bootstrap=bootstrap, random_state=0)
    cluster.fit(forest, folder, "label", drop="count", sample_rows=600)
    assert_allclose(root_shares(forest), [[0.1, 0.5, 0.4]] * 20, atol=0.07 if bootstrap else 0.002)
    assert {tree.tree_.weighted_n_node_samples[0] for tree in forest.estimators_} == {600}
    assert len({tree.tree_.threshold[1:4].tobytes() for tree in forest.estimators_}) == 20
    nearwood.save(forest, tmp_path / "model.nw")
    X = table[[*NUMBERS, "colour"]]
    alone = nearwood.RandomForestClassifier(20, max_samples=600, random_state=0).fit(X, table.label)
    score = nearwood.load(tmp_path / "model.nw").score(X, table.label)
    assert score == pytest.approx(alone.score(X, table.label), abs=0.015)


@pytest.mark.parametrize("rule", ["balanced", "balanced_subsample"])
def test_a_forest_balances_the_classes_of_the_whole_table(folder, rule):
    forest = nearwood.RandomForestClassifier(8, class_weight=rule, max_samples=900, random_state=0)
    cluster.fit(forest, folder, "label")
    assert_allclose(root_shares(forest), 1 / 3, atol=0.06)
    assert forest.class_weight == rule


def test_a_forest_of_numbers_learns_a_sorted_target():
    X = np.sort(np.random.default_rng(0).random((3000, 3)), axis=0)
    forest = nearwood.RandomForestRegressor(6, random_state=0)
    assert cluster.fit(forest, *in_parts(X, X[:, 0]), sample_rows=300).score(X, X[:, 0]) > 0.999


def test_a_forest_is_the_same_in_small_waves_and_when_a_worker_dies(
    table, folder, worker_dies, monkeypatch
):
    def grow():
        forest = nearwood.RandomForestClassifier(7, random_state=0)
        return cluster.fit(forest, folder, "label").predict_proba(table.drop(columns="label"))

    expected = grow()
    monkeypatch.setattr(forests, "_capacity", lambda *_: (3, 1))
    with worker_dies("grow", 2):
        assert_array_equal(grow(), expected)


def test_a_forest_on_timestamps_is_not_exported_to_float32(table):
    times = 1.7e9 + np.arange(3000.0)[:, None]
    forest = cluster.fit(
        nearwood.RandomForestClassifier(2), *in_parts(times, table.label.to_numpy(str))
    )
    with pytest.raises(InputError, match="float32"):
        nearwood.to_sklearn(forest)


def test_an_svm_whose_sample_is_the_table_is_the_exact_one(table, folder):
    X, estimator = table[NUMBERS], nearwood.SVC(class_weight="balanced")
    model = cluster.fit(clone(estimator), folder, "label", drop=OTHERS)
    whole = estimator.fit(X, table.label)
    assert_allclose(model.decision_function(X), whole.decision_function(X), atol=1e-6)
    assert_array_equal(model.support_vectors_, X.to_numpy()[model.support_])


@pytest.mark.parametrize("name", ["SVC", "LinearSVC"])
def test_an_svm_on_a_sample_keeps_the_balance_of_the_classes(table, folder, name):
    X, estimator = table[NUMBERS], getattr(nearwood, name)()
    model = cluster.fit(clone(estimator), folder, "label", drop=OTHERS, sample_rows=900)
    ours, exact = model.predict(X), estimator.fit(X, table.label).predict(X)
    assert np.mean(ours == exact) > 0.97
    assert np.mean(ours == "ant") == pytest.approx(np.mean(exact == "ant"), abs=0.015)


def test_an_svm_of_numbers_learns_a_sorted_target():
    X = np.sort(np.random.default_rng(0).normal(size=(3000, 3)), axis=0)
    model = cluster.fit(nearwood.SVR(), *in_parts(X, np.sin(X[:, 0])), sample_rows=500)
    assert model.score(X, np.sin(X[:, 0])) > 0.95


def test_quotas_add_up_in_a_table_of_a_trillion_rows():
    sizes = np.array([7 * 10**11, 0, 1, 3 * 10**11])
    quotas = apportion(10**9, sizes, np.random.default_rng(0))
    assert quotas.sum() == 10**9
    assert np.abs(quotas - sizes / 1000).max() <= 1


def test_subfolders_name_the_class_and_an_index_is_no_feature(table, tmp_path):
    shuffled = table[[*NUMBERS, "label"]].sample(frac=1, random_state=0)
    shuffled.to_parquet(tmp_path / "table", partition_cols=["label"])
    model = cluster.fit(nearwood.GaussianNB(), tmp_path / "table", "label")
    assert model.feature_names_in_.tolist() == NUMBERS
    assert_allclose(model.theta_, table.groupby("label")[NUMBERS].mean())


@pytest.mark.parametrize(
    ("name", "parameters", "options", "words"),
    [
        ("GaussianNB", {}, {"y": "lable"}, "no column 'lable'. Its columns are a, b"),
        ("GaussianNB", {}, {"y": None}, "needs y"),
        ("GaussianNB", {}, {"sample_rows": 10}, "uses every row"),
        ("GaussianNB", {}, {"y": "a"}, r"part\.\d+\.parquet: Unknown label type"),
        ("GaussianNB", {}, {"X": np.ones((3, 2))}, "needs no cluster"),
        ("GaussianNB", {}, {"X": "nowhere"}, "no folder nowhere"),
        ("RandomForestClassifier", {"oob_score": True}, {}, "oob_score needs"),
        ("RandomForestClassifier", {"max_samples": 9}, {"sample_rows": 9}, "Give one"),
        ("SVC", {"kernel": "precomputed"}, {}, "kernel must be"),
        ("SVC", {}, {"sample_rows": 0}, "1 or more"),
        ("NuSVC", {}, {}, "cannot be fitted on a cluster"),
    ],
)
def test_what_cannot_be_done_is_refused(folder, name, parameters, options, words):
    estimator = getattr(nearwood, name)(**parameters)
    with pytest.raises(InputError, match=words):
        cluster.fit(estimator, **{"X": folder, "y": "label", "drop": OTHERS} | options)
    assert not estimator.__sklearn_is_fitted__()


def test_a_column_of_text_is_named_to_a_model_of_numbers(tmp_path):
    rows = pd.DataFrame({"a": [1.0, 2.0], "town": ["Ayr", "Ely"], "label": [0, 1]})
    rows.to_parquet(tmp_path / "1.parquet")
    with pytest.raises(InputError, match=r"drop=\['town'\]"):
        cluster.fit(nearwood.GaussianNB(), tmp_path, "label")


def test_files_that_do_not_belong_together_are_named(table, tmp_path):
    table[:9].to_parquet(tmp_path / "1.parquet")
    table[9:].drop(columns="b").to_parquet(tmp_path / "2.parquet")
    with pytest.raises(InputError, match=r"2\.parquet has the column 'b'"):
        cluster.fit(nearwood.MixedNB(), tmp_path, "label")
    (tmp_path / "2.parquet").write_bytes((tmp_path / "1.parquet").read_bytes()[:-20])
    with pytest.raises(InputError, match=r"only whole Parquet files.*2\.parquet"):
        cluster.fit(nearwood.MixedNB(), tmp_path, "label")


def test_a_table_that_changes_under_a_search_is_refused(tmp_path):
    pd.DataFrame({"a": np.arange(9.0)}).to_parquet(tmp_path / "1.parquet")
    search = cluster.fit(nearwood.NearestNeighbors(), tmp_path)
    pd.DataFrame({"a": np.arange(8.0)}).to_parquet(tmp_path / "1.parquet")
    with pytest.raises(InputError, match=r"1\.parquet"):
        search.kneighbors(pd.DataFrame({"a": [1.0]}))


def test_a_worker_logs_its_own_failures_but_not_bad_input(client):
    def fail(kind):
        raise kind("Mend it.")

    def n_failures_logged():
        logs = client.get_worker_logs().values()
        return sum("Mend it." in message for log in logs for _, message in log)

    for kind, n_logged in [(InputError, 0), (ZeroDivisionError, 1)]:
        with pytest.raises(kind, match="Mend it"):
            compute(client, [task(fail, kind=kind)])
        assert n_failures_logged() == n_logged
