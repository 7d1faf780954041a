"""The record and the walker: predictions, sampling, joining, pruning and saving."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import nearwood
from nearwood.algorithms import trees
from nearwood.algorithms.matrices import from_scipy
from nearwood.algorithms.trees import branches, crops, fitting, job, layout, table, walker
from nearwood.algorithms.trees.constants import EFFORT
from nearwood.algorithms.trees.sampling import make_bag
from nearwood.errors import InputError, ModelFileError
from tests.trees import oracle

FOREST = trees.Settings(n_trees=9, bootstrap=True, max_features=2, min_samples_leaf=2, seed=5)
LEVELS = np.int32([0, 0, 5, 1200])


def make(n, seed=0, gaps=0.0):
    rng = np.random.default_rng(seed)
    X = np.column_stack(
        [*rng.normal(size=(2, n)), rng.integers(0, 5, n), 6 * rng.integers(0, 200, n)]
    )
    y = (X[:, 0] + X[:, 2] % 2 + X[:, 3] % 18 / 6 + rng.normal(size=n)).clip(0, 3).astype(int)
    X[rng.random(X.shape) < gaps] = np.nan
    return X, y


@pytest.fixture(scope="module")
def forest():
    return trees.fit(*make(1500, gaps=0.1), FOREST, n_levels=LEVELS)


def mean_value(forest, X):
    views = map(forest.nodes, range(forest.n_trees))
    return np.mean([nodes.value[oracle.leaves_of(nodes, X)] for nodes in views], axis=0)


def assert_same(first, second):
    for name in ("seeds", "starts", *first.offsets):
        assert_array_equal(getattr(first, name), getattr(second, name), err_msg=name)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("gaps", [0, 0.2])
def test_the_walker_agrees_with_the_nodes(forest, dtype, gaps):
    X = make(4000, 1, gaps)[0].astype(dtype)
    X[:3, 2:] = [[-1], [2.5], [1e9]]  # No code, so an unseen level.
    expected = mean_value(forest, X)
    for n in (1, 15, 16, 17, 65, 4000):
        assert_allclose(forest.predict_proba(X[:n], threads=2), expected[:n], atol=1e-12)
    shares = forest.predict_proba(X)
    assert_array_equal(forest.predict_proba(X, threads=3), shares)
    assert_array_equal(forest.predict(X, threads=2), shares.argmax(axis=1))
    assert_array_equal(forest.apply(X)[:, 4], oracle.leaves_of(forest.nodes(4), X))
    one = forest.take(range(4, 5))
    assert_array_equal(one.predict(X), mean_value(one, X).argmax(axis=1))


def test_a_few_levels_walk_by_their_filters_alone():
    X, y = make(600, gaps=0.1)
    X[:, 3] %= 70
    forest = trees.fit(X, y, FOREST, n_levels=np.int32([0, 0, 5, 70]))
    X[:9, 2:] = 5, 70
    assert_allclose(forest.predict_proba(X), mean_value(forest, X), atol=1e-12)


def test_sparse_rows_walk_like_dense_ones():
    X, y = make(700)
    X[np.abs(X) < 0.7] = 0
    X = np.hstack([np.zeros((700, 30)), X])
    forest = trees.fit(X, y, FOREST, n_levels=np.append([0] * 30, LEVELS))
    stored = from_scipy(sparse.csr_array(X))
    assert_array_equal(forest.predict_proba(stored, threads=2), forest.predict_proba(X))


def test_a_tree_too_large_for_32_bits_takes_the_wide_layout(forest, monkeypatch):
    assert layout.fits_32_bits(forest)
    assert not layout.fits_32_bits(replace(forest, starts=np.array([0, 1 << 23])))
    X = make(50, 2)[0].astype(np.float32)
    monkeypatch.setattr(walker, "fits_32_bits", lambda _: False)
    assert_array_equal(replace(forest).predict_proba(X), forest.predict_proba(X))


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.data(), st.sampled_from([32, 64]), st.sampled_from(["best", "random"]))
def test_any_distinct_values_are_separated(data, width, splitter):
    numbers = st.floats(allow_nan=False, allow_infinity=False, width=width)
    x = np.array(data.draw(st.lists(numbers, min_size=1, max_size=20)), f"f{width // 8}")
    x = np.unique([x, np.nextafter(x, x.dtype.type(0))])
    y = np.arange(len(x)) % 2
    tree = trees.fit(x[:, None], y, trees.Settings(splitter=splitter))
    assert_array_equal(tree.predict(x[:, None]), y)
    assert_array_equal(tree.predict(x[:, None].astype(np.float64)), y)


@pytest.mark.parametrize("criterion", ["squared_error", "absolute_error", "poisson"])
@pytest.mark.parametrize(("offset", "step"), [(1e8, 1), (0, 1e-9), (1e200, 1e199), (0, 1e-200)])
def test_a_step_in_the_target_is_found_at_any_offset_and_unit(criterion, offset, step):
    X = np.random.default_rng(0).random((400, 3))
    y = offset + step * (1 + (X[:, 1] > 0.5))
    weights = np.full(400, 1e-250)
    tree = trees.fit(X, y, trees.Settings(criterion, max_depth=1), weights=weights)
    assert_array_equal(tree.predict(X), y)


def test_threads_and_parts_do_not_change_the_forest(forest):
    X, y = make(1500, gaps=0.1)
    assert_same(trees.fit(X, y, FOREST, n_levels=LEVELS, threads=3), forest)
    parts = [trees.fit(X, y, FOREST, n_levels=LEVELS, numbers=r) for r in (range(4), range(4, 9))]
    assert_same(trees.join(parts), forest)
    with pytest.raises(InputError, match="same columns"):
        trees.join([forest, trees.fit(X[:, :2], y, FOREST)])


@pytest.mark.parametrize(
    ("changes", "n_outputs"),
    [
        ({}, 1),
        ({"min_impurity_decrease": 1e-4, "min_weight_fraction_leaf": 0.002}, 2),
        ({"criterion": "squared_error", "monotonic": (1, 0, 0, 0), "max_depth": 9}, 1),
        ({"criterion": "absolute_error", "max_depth": 6}, 2),
        ({"splitter": "random", "ccp_alpha": 1e-4}, 1),
    ],
)
def test_threads_that_share_a_tree_grow_the_same_one(changes, n_outputs, monkeypatch):
    monkeypatch.setattr(job, "_SHARED_CELLS", 0)
    grafted, graft = [], branches.SharedTree._graft
    monkeypatch.setattr(branches.SharedTree, "_graft", lambda *a: grafted.append(1) or graft(*a))
    X, y = make(9000, gaps=0.1)
    y = np.column_stack([y, X[:, 1] > 0])[:, :n_outputs]
    how = replace(FOREST, n_trees=2, **changes)
    alone, shared = (trees.fit(X, y, how, n_levels=LEVELS, threads=n) for n in (1, 5))
    assert len(grafted) > 8
    assert_same(alone, shared)
    grafted.clear()
    monkeypatch.setattr(fitting, "_WORKSPACE_BYTES", 0)  # As for a table that fills the memory.
    monkeypatch.setattr(fitting, "_LEAST_SPARE_ROOM", 1 / 4)
    assert_same(alone, trees.fit(X, y, how, n_levels=LEVELS, threads=2))
    assert len(grafted) > 4


@pytest.mark.parametrize("criterion", ["gini", "squared_error"])
def test_a_node_splits_alike_in_any_flock(criterion, monkeypatch):
    monkeypatch.setattr(job, "_SHARED_CELLS", 0)
    X, y = make(9000)
    y, weights = y if criterion == "gini" else y + X[:, 1], np.abs(X[:, 0]) + 0.1
    how = trees.Settings(criterion, max_features=2)
    assert_same(*(trees.fit(X.round(1), y, how, weights=weights, threads=n) for n in (1, 5)))


@pytest.mark.parametrize("shortcut", ["has_flocks", "least_rows_tallied"])
@pytest.mark.parametrize(
    ("n_rows", "n_features", "drawn", "unit"),
    [(2000, 3, 1, 1), (2000, 40, 7, 1), (2000, 20, 6, 0.5), (70_000, 7, 2, 0.5)],
)
def test_a_shortcut_changes_no_split(shortcut, n_rows, n_features, drawn, unit, monkeypatch):
    """Counts, mostly zero, in ranks of each width."""
    rng = np.random.default_rng(n_features)
    X = (rng.geometric(0.6, (n_rows, n_features)) - 1.0) * unit
    X[:, 0] = rng.integers(0, 200, n_rows) if unit == 1 else rng.random(n_rows)
    y = (X[:, 1:3].sum(axis=1) + rng.integers(0, 2, n_rows)).clip(0, 4).astype(int)
    how = trees.Settings(n_trees=2, bootstrap=True, max_features=drawn)
    applies, answers = getattr(job.Job, shortcut).func, []
    spy = property(lambda self: answers.append(applies(self)) or answers[-1])
    monkeypatch.setattr(job.Job, shortcut, spy)
    taken = trees.fit(X, y, how)
    assert answers and all(answers)
    monkeypatch.setattr(job.Job, shortcut, 0)
    assert_same(trees.fit(X, y, how), taken)


def test_tallies_pass_over_categories_and_columns_with_gaps(monkeypatch):
    X, y = make(4000)
    X[:, :2] = X[:, :2].round()
    X[::7, 1] = np.nan
    how = replace(FOREST, n_trees=2, min_samples_leaf=1, max_features=3)
    tallied = trees.fit(X, y, how, n_levels=LEVELS)
    monkeypatch.setattr(job.Job, "least_rows_tallied", 0)
    assert_same(trees.fit(X, y, how, n_levels=LEVELS), tallied)


@pytest.mark.parametrize(
    "changes",
    [
        {"max_samples": 30},
        {"bootstrap": False, "splitter": "random"},
        {"criterion": "squared_error", "max_leaf_nodes": 9},
        {"criterion": "absolute_error", "max_depth": 3},
    ],
)
def test_trees_grown_in_runs_are_those_grown_one_by_one(changes):
    X, y = make(200)
    how, weights = replace(FOREST, n_trees=40, **changes), np.ceil(np.abs(X[:, 1]) * 2)
    singly = [trees.fit(X, y, how, weights=weights, numbers=range(t, t + 1)) for t in range(40)]
    counted = []
    forest = trees.fit(X, y, how, weights=weights, threads=2, on_tree=lambda: counted.append(1))
    assert_same(forest, trees.join(singly))
    assert len(counted) == 40


def test_a_run_goes_on_with_a_tree_that_did_not_fit_its_crop(monkeypatch):
    X, y = make(600)
    how = trees.Settings(n_trees=12, bootstrap=True)
    expected = trees.fit(X, y, how)
    harvest, counts = crops._harvest, []
    monkeypatch.setattr(crops, "_ROOM", 0)
    monkeypatch.setattr(crops, "_harvest", lambda *a: counts.append(len(a[1])) or harvest(*a))
    assert_same(trees.fit(X, y, how), expected)
    assert counts == list(range(12, 0, -1))


@pytest.mark.parametrize("n_draws", [1, 6, 301])
def test_a_seed_draws_the_sample_that_saved_forests_rely_on(n_draws):
    state, expected = 77 ^ 0x5DEECE66D, np.zeros(50, int)
    state = (state ^ state << 29) * 0x9E3779B97F4A7C15 % 2**64
    for _ in range(n_draws):
        state = (state * 6364136223846793005 + 1442695040888963407) % 2**64
        expected[(state >> 32) * 50 >> 32] += 1
    counts = make_bag(50, n_draws, None).count_draws(77, np.empty(50, np.int32))
    assert_array_equal(counts, expected)


@pytest.mark.parametrize("padding", [0, 200])  # Wide rows go without caps.
@pytest.mark.parametrize(("n_trees", "depth"), [(2, None), (12, None), (31, None), (20, 3)])
def test_a_class_decided_early_is_the_one_that_all_trees_choose(n_trees, depth, padding):
    X, y = make(3000)
    X, y = np.hstack([X, np.zeros((3000, padding))]), y // 2 if n_trees == 12 else y
    how = trees.Settings(n_trees=n_trees, bootstrap=True, max_features=0.5, max_depth=depth)
    forest = trees.fit(X[:400], y[:400], how)
    scaled = [replace(forest, values=forest.values * a + b) for a, b in ((9.0, 0), (9.0, -2))]
    for model in (forest, *scaled):  # A file may hold any numbers as shares.
        for n in (1, 20, 3000):
            expected = model.predict_proba(X[:n]).argmax(axis=1)
            assert_array_equal(model.predict(X[:n], threads=2), expected)


@pytest.mark.parametrize("error", [KeyboardInterrupt, MemoryError])
def test_what_stops_one_branch_stops_the_fit(error, monkeypatch):
    def fail(*_):
        raise error

    monkeypatch.setattr(job, "_SHARED_CELLS", 0)
    monkeypatch.setattr(branches.SharedTree, "_graft", fail)
    with pytest.raises(error):
        trees.fit(*make(9000, gaps=0.1), replace(FOREST, n_trees=1), n_levels=LEVELS, threads=4)


@pytest.mark.parametrize("splitter", ["best", "random"])
def test_a_table_too_large_for_a_second_copy_gives_the_same_trees(splitter, monkeypatch):
    (X, y), how = make(20_000, gaps=0.1), replace(FOREST, n_trees=1, splitter=splitter)
    expected = trees.fit(X, y, how, n_levels=LEVELS)
    monkeypatch.setattr(table, "_MAX_BY_ROW_BYTES", 0)
    monkeypatch.setattr(table, "transposed", None)
    assert_same(trees.fit(X, y, how, n_levels=LEVELS, threads=2), expected)


def test_a_tree_is_the_one_that_its_seed_and_its_bag_give(forest):
    X, y = make(1500, gaps=0.1)
    alone = replace(FOREST, n_trees=1, bootstrap=False, seed=int(forest.seeds[3]))
    counts = forest.in_bag(3)
    assert counts.sum() == 1500 and 0.33 < np.mean(counts == 0) < 0.41
    assert_same(
        trees.fit(X, y, alone, weights=counts * 1.0, n_levels=LEVELS), forest.take(range(3, 4))
    )


def test_rows_are_drawn_in_proportion_to_their_weights():
    weights = np.array([0, 1, 8, 0, 0.5, 30, 0.5])
    counts = make_bag(7, 400_000, weights).count_draws(1, np.empty(7, np.int32))
    assert_allclose(counts, weights * 10_000, rtol=0.05)


def test_out_of_bag_means_use_only_the_trees_that_left_a_row_out(forest):
    X = make(1500, gaps=0.1)[0]
    left_out = np.array([forest.in_bag(t) == 0 for t in range(9)])[..., None]
    values = np.array([mean_value(forest.take(range(t, t + 1)), X) for t in range(9)])
    with np.errstate(invalid="ignore"):
        expected = (values * left_out).sum(axis=0) / left_out.sum(axis=0)
    assert_allclose(forest.predict_out_of_bag(X, threads=2), expected, atol=1e-12)


def test_a_limit_on_leaves_takes_the_best_splits_first():
    from sklearn.tree import DecisionTreeRegressor

    X = make(500)[0].astype(np.float32)
    y = np.random.default_rng(0).normal(X[:, 0])
    for limit in ({"max_leaf_nodes": 23}, {"min_impurity_decrease": 0.004}, {"ccp_alpha": 0.006}):
        ours = trees.fit(X, y, trees.Settings("squared_error", **limit))
        assert_allclose(ours.predict(X), DecisionTreeRegressor(**limit).fit(X, y).predict(X))
    path = DecisionTreeRegressor().cost_complexity_pruning_path(X, y)
    found = trees.pruning_path(trees.fit(X, y, trees.Settings("squared_error")).nodes())
    assert_allclose(found, [path.ccp_alphas, path.impurities], atol=1e-12)


@pytest.mark.parametrize("criterion", [None, "gini"])
def test_nodes_go_back_into_a_forest(forest, criterion):
    views = [forest.nodes(t) for t in range(9)]
    kind = {"n_features": 4, "n_classes": (4,), "n_levels": LEVELS, "criterion": criterion}
    again, X = trees.from_nodes(views, **kind), make(300, 3, 0.1)[0]
    assert_array_equal(again.predict_proba(X), forest.predict_proba(X))
    assert_allclose(again.importances, forest.importances)
    with pytest.raises(InputError, match="cycle"):
        trees.from_nodes([replace(views[0], right=views[0].right * 0)], **kind)


def test_a_saved_forest_is_the_same_and_damage_to_any_array_is_noticed(forest, tmp_path):
    nearwood.save(forest, tmp_path / "forest.nw")
    assert_same(nearwood.load(tmp_path / "forest.nw"), forest)
    damaged = [{name: getattr(forest, name)[1:]} for name in forest.offsets if name != "impurities"]
    damaged += [
        {"codes": np.roll(forest.codes, 1)},
        {"codes": np.where(forest.codes == 0, 8, forest.codes)},
        {"codes": np.where(forest.codes == -2, -6, forest.codes)},
        {"starts": forest.starts + (np.arange(10) == 3)},
        {"subset_levels": forest.subset_levels + 1200},
        {"thresholds": forest.thresholds * np.nan},
        {"n_classes": (5,)},
        {"criterion": None},
    ]
    for fields in damaged:
        with pytest.raises(ModelFileError):
            replace(forest, **fields).check()


@pytest.mark.parametrize("name", ["RandomForestClassifier", "RandomForestRegressor"])
def test_a_file_is_a_fifth_of_the_size_of_scikit_learns_pickle(name, tmp_path):
    from sklearn import ensemble

    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(3000, 4)), rng.normal(size=3000)
    y = y if name.endswith("Regressor") else y > 0
    nearwood.save(getattr(nearwood, name)(5, random_state=0).fit(X, y), tmp_path / "ours.nw")
    theirs = pickle.dumps(getattr(ensemble, name)(5, random_state=0).fit(X, y))
    assert 5 * (tmp_path / "ours.nw").stat().st_size < len(theirs)


def test_a_long_fit_can_be_left_and_taken_up_again_inside_a_node(monkeypatch):
    from nearwood.algorithms.trees import workspace

    pauses = []
    monkeypatch.setattr(workspace, "check_interrupt", lambda: pauses.append(1))
    X = np.random.default_rng(0).integers(0, 9, (60_000, 150)).astype(np.float32)
    y = (X[:, 7] > 3) * 1
    assert_array_equal(trees.fit(X, y, trees.Settings(max_depth=1)).predict(X), y)
    assert len(pauses) >= 2


def test_a_sparse_node_with_more_rows_than_one_effort_gets_searched():
    n = EFFORT + 1
    X = sparse.csr_array((np.ones(200), (np.arange(200), np.arange(200) // 100)), shape=(n, 2))
    y = (np.arange(n) < 100).astype(np.int8)
    assert trees.fit(from_scipy(X), y, trees.Settings()).nodes().feature[0] == 0


def test_bad_rows_are_refused(forest):
    X, y = make(100)
    with pytest.raises(InputError, match="3 features"):
        forest.predict(X[:, :3])
    with pytest.raises(InputError, match="Column 2 is a category"):
        trees.fit(X + 0.5, y, FOREST, n_levels=LEVELS)
    X[98, 0], X[99, 1] = np.nan, -np.inf
    for refuse in (
        forest.predict,
        lambda X: trees.fit(X, y, FOREST),
        lambda X: trees.fit(X, y, trees.Settings(splitter="random")),
    ):
        with pytest.raises(InputError, match="infinity at row 99, column 1"):
            refuse(X)
