"""The parts add up to the model's own answer, for every family and task."""

import json
import math
from functools import cache

import numpy as np
import pytest
from scipy.sparse import csr_array

import nearwood
from nearwood.errors import InputError
from tests.explain.shop import reviews, shop, shop_for

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

FAMILIES = ["bayes", "tree", "forest", "neighbors", "svm"]
JOBS = [
    (family, target)
    for family in FAMILIES
    for target in ("dear", "grade", "price")
    if (family, target) != ("bayes", "price")
]


@cache
def trained(family, target):
    return nearwood.train(shop_for(target), target, models=family)


def added_up(reckoning):
    return reckoning.start + math.fsum(part.amount for part in reckoning.parts)


@pytest.mark.parametrize(("family", "target"), JOBS)
def test_the_parts_add_up_to_the_answer_of_a_trained_model(family, target):
    model, new = trained(family, target), shop_for(target, n_rows=8, seed=1)
    new[1, "colour"], new[2, "size"] = "mauve", None
    for row, said in enumerate(model.predict(new)):
        why = nearwood.explain(model, new, row=row)
        (reckoning,) = why.sums
        assert why.prediction == (pytest.approx(said, rel=1e-5) if target == "price" else said)
        assert added_up(reckoning) == pytest.approx(reckoning.total, rel=1e-4, abs=1e-4)
        json.dumps(why.to_dict(), allow_nan=False)
        assert "result" in str(why).splitlines()[-1]
        if target == "price":
            assert added_up(reckoning) == pytest.approx(said, rel=1e-4)
            continue
        shares = dict(zip(model.classes_, model.predict_proba(new)[row], strict=True))
        assert why.probabilities == pytest.approx(shares, abs=1e-5)
        if family == "bayes":
            assert added_up(reckoning) == pytest.approx(np.log(shares[said] / shares[why.rival]))
        elif family != "svm":
            assert added_up(reckoning) == pytest.approx(shares[said])
        elif target == "dear":  # Each class's margin is the other's negative.
            log_odds = 2 * model.readout.sharpness * added_up(reckoning)
            assert log_odds == pytest.approx(np.log(shares[said] / shares[why.rival]), abs=1e-2)


def numbers(target):
    table = shop(120).fill_null(0)
    X = np.column_stack([table["size"] / 30, table["noise"].abs(), table["colour"] == "red"])
    return X, table[target].to_numpy()


def own_figure(estimator, x, why):
    """What the sums must come to, by the estimator's public methods."""
    if not hasattr(estimator, "classes_"):
        return getattr(estimator, "decision_function", estimator.predict)(x)[0]
    labels = estimator.classes_.tolist()
    a = labels.index(why.prediction)
    if why.rival is None:
        return estimator.predict_proba(x)[0, a]
    b = labels.index(why.rival)
    if not hasattr(estimator, "decision_function"):
        return np.subtract(*estimator.predict_log_proba(x)[0, [a, b]])
    decisions = estimator.decision_function(x)[0]
    if len(labels) == 2:
        return decisions if a else -decisions
    if hasattr(estimator, "support_"):  # Pairs (0, 1), (0, 2) and (1, 2).
        return decisions[a + b - 1] * (1 if a < b else -1)
    return decisions[a] - decisions[b]


CLASSIFIERS = {
    "KNeighborsClassifier": {"weights": "distance"},
    "RadiusNeighborsClassifier": {"radius": 1.5},
    "DecisionTreeClassifier": {"max_depth": 3},
    "RandomForestClassifier": {"n_estimators": 7, "max_depth": 4, "random_state": 0},
    "GaussianNB": {},
    "MultinomialNB": {},
    "ComplementNB": {},
    "BernoulliNB": {"binarize": 0.9},
    "MixedNB": {"kinds": {0: "count", 1: "count"}},
    "LinearSVC": {},
    "SVC": {"decision_function_shape": "ovo"},
    "NuSVC": {"decision_function_shape": "ovo", "kernel": "linear", "nu": 0.3},
}
REGRESSORS = {
    "KNeighborsRegressor": {},
    "DecisionTreeRegressor": {"max_depth": 3},
    "RandomForestRegressor": {"n_estimators": 7, "random_state": 0},
    "LinearSVR": {"loss": "squared_epsilon_insensitive"},
    "SVR": {"C": 1000.0},
    "OneClassSVM": {},
}


@pytest.mark.parametrize(
    ("name", "target"),
    [(n, t) for n in CLASSIFIERS for t in ("dear", "grade")] + [(n, "price") for n in REGRESSORS],
)
def test_the_parts_add_up_to_the_answer_of_an_estimator(name, target):
    X, y = numbers(target)
    estimator = getattr(nearwood, name)(**(CLASSIFIERS | REGRESSORS)[name]).fit(X[10:], y[10:])
    for row in range(5):
        why, x = nearwood.explain(estimator, X, y, row=row), X[row : row + 1]
        assert (why.prediction, why.actual) == (pytest.approx(estimator.predict(x)[0]), str(y[row]))
        assert len(why.sums) == 1 + (name == "NuSVC")
        for reckoning in why.sums:
            expected = pytest.approx(own_figure(estimator, x, why), rel=1e-4, abs=1e-4)
            assert (added_up(reckoning), reckoning.total) == (expected, expected)
        assert "result" in str(why)


@pytest.mark.parametrize(("family", "target"), [("neighbors", "price"), ("svm", "grade")])
def test_training_rows_are_cited_by_their_line_and_in_their_own_units(family, target, tmp_path):
    table = shop_for(target)
    table[0, target] = None  # So that the model's rows are not the file's.
    if family == "svm":  # No plane parts such classes.
        table = table.with_columns(size=(table["size"] * 2) % 100)
    table.write_csv(path := tmp_path / "shop.csv")
    why = nearwood.explain(nearwood.train(path, target, models=family), path, row=7)
    cited = [part.facts for part in why.sums[0].parts if "line" in part.facts]
    assert why.line == 9 and cited
    for facts in cited:
        row = table.row(facts["line"] - 2, named=True)
        assert facts["answer"] == pytest.approx(row.pop(target))
        spelled = {k: f"{v:g}" if isinstance(v, float) else v for k, v in row.items()}
        assert facts["cells"] == {name: text or "(missing)" for name, text in spelled.items()}


def test_the_support_vectors_of_a_trained_regression_add_up_in_the_targets_units():
    table = shop_for("price")
    table = table.with_columns(price=5000 + 900 * (table["size"] / 15).sin())
    model = nearwood.train(table, "price", models="svm")
    (reckoning,) = nearwood.explain(model, table, row=0).sums
    assert reckoning.over == "support vectors"
    assert added_up(reckoning) == pytest.approx(model.predict(table)[0], rel=1e-4)


def test_a_path_says_what_is_true_of_the_row():
    X = shop().select("size", "colour").to_pandas()
    y = np.where((X["colour"] == "red") & (X["size"] > 30), "in", "out")
    tree = nearwood.DecisionTreeClassifier().fit(X, y)
    first, second = nearwood.explain(tree, X, row=int(np.argmax(y == "in"))).sums[0].parts
    assert (first.name, first.facts["rows"]) == ("colour is red", np.sum(X["colour"] == "red"))
    assert float(second.name.removeprefix("size > ")) == pytest.approx(30, abs=2)
    assert (second.facts["rows"], second.facts["reaches"]) == (np.sum(y == "in"), 1)
    strange = X.head(1).assign(colour="mauve")
    assert nearwood.explain(tree, strange, row=0).sums[0].parts[0].name.startswith("colour is not")


def test_a_forest_counts_its_trees_and_credits_the_columns_that_decide():
    new = shop_for("dear", n_rows=2)
    new[0, "size"], new[0, "colour"] = 88.0, "red"
    why = nearwood.explain(trained("forest", "dear"), new, row=0)
    assert sum(why.votes.values()) == 100 and why.votes["dear"] > 90
    top = [(part.name, part.facts["value"]) for part in why.sums[0].parts[:2]]
    assert top == [("size", "88.0"), ("colour", "red")]


@pytest.mark.parametrize("family", FAMILIES)
def test_a_text_is_explained_by_its_words(family):
    model = nearwood.train(reviews(), "mood", models=family, kinds={"review": "text"})
    why = nearwood.explain(model, reviews(), row=3)
    (reckoning,) = why.sums
    assert added_up(reckoning) == pytest.approx(reckoning.total)
    if family in ("bayes", "svm"):
        key = {"good": "splendid", "bad": "dreadful"}[why.actual]
        assert reckoning.parts[0].name == f'review has "{key}"'
    elif family == "neighbors":
        assert set(reckoning.parts[0].facts["shared_terms"]) == set(why.cells["review"].split())


def test_sparse_rows_are_explained_as_dense_ones_are():
    X, y = numbers("grade")
    model = nearwood.MultinomialNB().fit(X, y)
    sparse, dense = (nearwood.explain(model, rows, row=4).sums[0] for rows in (csr_array(X), X))
    assert sparse.parts == dense.parts


@pytest.mark.parametrize(
    ("target_of_gaps", "step", "n_rows"),
    [(0.0, "x0 ≤ 9.5, or missing", 15), (9.0, "x0 is missing", 5)],
)
def test_a_step_names_all_the_rows_that_it_counts(target_of_gaps, step, n_rows):
    X = np.append(np.arange(20.0), [np.nan] * 5)[:, None]
    y = np.repeat([0.0, 1.0, target_of_gaps], [10, 10, 5])
    tree = nearwood.DecisionTreeRegressor(max_depth=1).fit(X, y)
    (part,) = nearwood.explain(tree, X, row=24).sums[0].parts
    assert (part.name, part.facts["rows"]) == (step, n_rows)


def test_a_target_in_one_column_is_one_output():
    X = numbers("dear")[0]
    flat, upright = (nearwood.KNeighborsRegressor().fit(X, y) for y in (X[:, 0], X[:, :1]))
    assert nearwood.explain(upright, X, row=3) == nearwood.explain(flat, X, row=3)


def test_what_cannot_be_explained_is_refused_with_the_cause():
    X, y = numbers("dear")
    bayes = nearwood.GaussianNB().fit(X, y)
    for model, data, row, cause in [
        (bayes, X, 120, "no row 120. Give a number from 0 to 119"),
        (bayes, X, -1, "no row -1"),
        (bayes, X, [0, 1], "one row at a time"),
        (bayes, None, 0, "no row to explain"),
        (bayes, X[0], 0, "a table of rows"),
        (bayes, "rows.csv", 0, "as this GaussianNB took them"),
        (object(), X, 0, "Cannot explain"),
        (nearwood.NearestNeighbors().fit(X), X, 0, "predicts nothing"),
        (nearwood.KNeighborsRegressor().fit(X, X), X, 0, "several outputs"),
        (trained("bayes", "dear"), shop(5), 5, "5 rows, and no row 5"),
    ]:
        with pytest.raises(InputError, match=cause):
            nearwood.explain(model, data, row=row)
    with pytest.raises(ValueError, match="not fitted"):
        nearwood.explain(nearwood.GaussianNB(), X, row=0)


def test_the_verdict_marks_thousands_as_the_table_does():
    tree = nearwood.DecisionTreeRegressor().fit([[0], [1]], [3425.0, 9000.0])
    verdict, *table = repr(nearwood.explain(tree, [[0]], row=0)).split("\n")
    assert verdict.endswith(" is 3,425.")
    assert table[-1].split() == ["result", "3,425"]
