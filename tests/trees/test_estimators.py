"""Trees and forests behind scikit-learn's interface."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import tree as theirs

import nearwood
from nearwood.errors import InputError


def make(n=300, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 4)).astype(np.float32)
    return X, X[:, 0] + X[:, 1] ** 2 + rng.normal(size=n) / 2


def test_the_arrays_of_a_tree_are_scikit_learns():
    X, y = make()
    ours, peer = (
        m.DecisionTreeRegressor(min_samples_leaf=12).fit(X, y) for m in (nearwood, theirs)
    )
    names = "children_left children_right feature threshold value impurity n_node_samples max_depth"
    for name in [*names.split(), "weighted_n_node_samples", "missing_go_to_left", "n_leaves"]:
        assert_allclose(getattr(ours.tree_, name), getattr(peer.tree_, name), err_msg=name)
    assert_allclose(ours.feature_importances_, peer.feature_importances_)
    assert_array_equal(ours.decision_path(X).toarray(), peer.decision_path(X).toarray())
    for features in ([1], [3, 0]):
        found, grid = np.ones((2, len(X))), np.ascontiguousarray(X[:, features])
        for tree, out in zip((ours, peer), found, strict=True):
            tree.tree_.compute_partial_dependence(grid, np.array(features), out)
        assert_allclose(*found)


def test_partial_dependence_on_every_feature_is_the_prediction():
    X, y = make()
    codes, sizes = np.digitize(X[:, 1], [-1, 0, 1]), np.where(X[:, 2] > 1, np.nan, X[:, 0])
    table = pd.DataFrame({"kind": pd.Categorical(codes), "size": sizes})
    tree, out = nearwood.DecisionTreeRegressor().fit(table, y), np.zeros(len(y))
    tree.tree_.compute_partial_dependence(np.column_stack([sizes, codes]), [1, 0], out)
    assert_allclose(out, tree.predict(table))
    for features, wrong in (([2], out), (0, out), ([0], list(out)), ([0], out.astype(int))):
        with pytest.raises(InputError, match=r"float array .* position below 2"):
            tree.tree_.compute_partial_dependence(X[:, :1], features, wrong)


@pytest.mark.parametrize("name", ["DecisionTreeRegressor", "RandomForestRegressor"])
def test_a_regressor_has_no_class_weight_to_set(name):
    model = getattr(nearwood, name)()
    assert model.class_weight is None
    assert "class_weight" not in model.get_params()


def test_thousands_of_levels_deep():
    X, y = 1.7e9 + np.arange(2000.0)[:, None], np.arange(2000) % 2
    tree = nearwood.DecisionTreeClassifier().fit(X, y)
    assert_array_equal(tree.predict(X), y)
    assert (tree.get_depth(), tree.get_n_leaves()) == (1999, 2000)


def test_a_missing_value_that_was_never_seen_takes_the_larger_side():
    X = np.arange(10.0)[:, None]
    for cut, larger in [(3, True), (7, False)]:
        assert (
            nearwood.DecisionTreeClassifier().fit(X, X[:, 0] >= cut).predict([[np.nan]]) == larger
        )


def test_text_columns_split_as_subsets_and_unseen_values_join_the_larger_side(tmp_path):
    frame = pd.DataFrame({"animal": ["ant", "bee", "cat", "dog", "eel"] * 4, "size": 1.0})
    y = frame.animal.isin(["bee", "dog"])
    tree = nearwood.DecisionTreeClassifier().fit(frame, y)
    assert tree.get_n_leaves() == 2
    nearwood.save(tree, tmp_path / "tree.nw")
    query = pd.DataFrame({"animal": ["dog", "cat", "yak", None], "size": 1.0})
    assert nearwood.load(tmp_path / "tree.nw").predict(query).tolist() == [
        True,
        False,
        False,
        False,
    ]


@pytest.mark.parametrize("effect", [0, 1])
def test_many_levels_score_no_worse_than_their_codes_or_one_hot(effect):
    rng, (X, y) = np.random.default_rng(1), make(4000)
    codes = rng.integers(0, 300, 4000)
    y = y + effect * rng.normal(size=300)[codes]
    forms = [
        pd.DataFrame(X, columns=[*"abcd"]).assign(level=pd.Categorical(codes)),
        np.column_stack([X, codes]),
        np.column_stack([X, np.eye(300)[codes]]),
    ]
    model = nearwood.RandomForestRegressor(30, random_state=0)
    native, *others = (model.fit(F[:2000], y[:2000]).score(F[2000:], y[2000:]) for F in forms)
    assert native > max(others) - 0.005


def test_a_forest_is_the_mean_of_its_trees_and_takes_a_new_list_of_them():
    X, y = make()
    forest = nearwood.RandomForestClassifier(6, random_state=0).fit(X, np.where(y > 1, "a", "b"))
    shares = [tree.predict_proba(X) for tree in forest]
    assert_allclose(forest.predict_proba(X), np.mean(shares, axis=0))
    forest.estimators_ = forest.estimators_[4:]
    assert_allclose(forest.predict_proba(X), np.mean(shares[4:], axis=0))


def test_a_warm_start_gives_the_same_forest_and_a_refused_one_loses_nothing(capsys):
    X, y = make()
    whole = nearwood.RandomForestClassifier(8, random_state=0).fit(X, y > 1)
    warm = nearwood.RandomForestClassifier(3, random_state=0, warm_start=True).fit(X, y > 1)
    warm.set_params(n_estimators=8, verbose=1).fit(X, y > 1)
    assert "5/5" in capsys.readouterr().err
    with pytest.raises(InputError, match="classes of the first fit"):
        warm.set_params(n_estimators=9).fit(X, np.where(y > 1, 5, 6))
    assert_array_equal(warm.predict(X), whole.predict(X))
    assert_array_equal(warm.predict_proba(X), whole.predict_proba(X))


def test_rows_that_every_tree_drew_are_left_out_of_the_score():
    X = np.repeat([0.0, 1.0], 100)[:, None]
    with pytest.warns(UserWarning, match="do not have OOB"):
        forest = nearwood.RandomForestRegressor(3, oob_score=True, random_state=0).fit(
            X, 9 + X[:, 0]
        )
    assert forest.oob_score_ == 1
    in_all = set.intersection(*map(set, forest.estimators_samples_))
    assert set(np.flatnonzero(np.isnan(forest.oob_prediction_))) == in_all


def test_rows_of_no_weight_are_never_drawn():
    X, weights = make()[0], np.arange(300) < 3
    forest = nearwood.RandomForestRegressor(20).fit(X, np.where(weights, 5, 1000), weights)
    assert_allclose(forest.predict(X), 5)


@pytest.mark.parametrize(
    ("rule", "bootstrap", "shares"),
    [
        ({9: 27, 1: 1}, False, [0.25, 0.75]),
        ("balanced", False, 0.5),
        ("balanced_subsample", True, 0.5),
    ],
)
def test_class_weights_are_keyed_by_label(rule, bootstrap, shares):
    X, y = np.zeros((200, 2)), np.repeat([9, 1], [20, 180])
    forest = nearwood.RandomForestClassifier(
        5, bootstrap=bootstrap, class_weight=rule, random_state=0
    )
    assert_allclose(forest.fit(X, y).predict_proba(X[:1])[0], shares)


def test_six_rows_in_thousands_can_form_a_class():
    X, y = np.arange(5000.0)[:, None], np.arange(5000) // 6 == 417
    found = nearwood.RandomForestClassifier(30, random_state=0).fit(X, y).predict(X)
    assert found[2503:2507].all() and not found[:2500].any() and not found[2510:].any()


def test_a_refused_fit_leaves_the_tree_as_it_was():
    tree = nearwood.DecisionTreeClassifier().fit([[0], [1]], ["a", "b"])
    with pytest.raises(InputError, match="infinity"):
        tree.fit([[0, 0], [1, np.inf]], ["x", "y"])
    assert tree.predict([[1]]) == ["b"]
