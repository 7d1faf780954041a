from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import nearwood
from nearwood.errors import InputError, ModelFileError
from nearwood.workflow.explain.terms import typical_terms
from tests.explain.shop import reviews, shop, shop_for

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def losses(found):
    return {each.column: each.loss for each in found.columns}


def test_a_memorised_column_counts_on_training_rows_but_not_on_held_out_ones():
    random = np.random.default_rng(0)
    signal = random.integers(0, 2, 400)
    y = np.where(random.random(400) < 0.2, 1 - signal, signal)
    table = pl.DataFrame({"signal": signal, "serial": random.random(400), "y": y})
    held_out = nearwood.explain(nearwood.train(table, "y", models="forest"))
    assert held_out.leaders() == ["signal"] and abs(losses(held_out)["serial"]) < 0.04
    X = table.drop("y")
    flattered = nearwood.explain(nearwood.DecisionTreeClassifier().fit(X, y), X, y)
    assert losses(flattered)["serial"] > 0.2


def test_the_loss_of_a_linear_model_is_as_theory_says():
    """Shuffling x_j adds 2 w_j^2 var(x_j) to the squared error."""
    X = np.random.default_rng(0).normal(size=(4000, 3))
    y = X @ [3, 1, 0]
    model = nearwood.LinearSVR(loss="squared_epsilon_insensitive").fit(X, y)
    expected = {"x0": 1.8, "x1": 0.2, "x2": 0}
    found = nearwood.explain(model, X, y)
    assert losses(found) == pytest.approx(expected, rel=0.1, abs=1e-3)
    assert 0.01 < found.columns[0].error < 0.1


@pytest.mark.parametrize(
    ("family", "target", "metric"),
    [
        ("bayes", "dear", "auc"),
        ("tree", "grade", "f1"),
        ("forest", "price", "mae"),
        ("neighbors", "price", None),
        ("svm", "grade", "log_loss"),
    ],
)
def test_each_of_the_users_columns_has_one_figure_saved_in_the_model(
    family, target, metric, tmp_path
):
    model = nearwood.train(shop_for(target), target, models=family, metric=metric)
    nearwood.save(model, tmp_path / "shop.nw")
    found = nearwood.explain(nearwood.load(tmp_path / "shop.nw"))
    assert set(losses(found)) == {"size", "colour", "noise", "wrapped"}
    assert [*losses(found)][:2] == ["size", "colour"]
    assert found.to_dict() == model.summary["importances"]


def test_of_many_columns_those_that_matter_are_found():
    X = np.random.default_rng(0).normal(size=(600, 700))
    y = X[:, 123] + X[:, 650] > 0
    found = nearwood.explain(nearwood.GaussianNB().fit(X[:400], y[:400]), X[400:], y[400:])
    assert set(found.leaders(2)) == {"x123", "x650"}
    assert len(found.columns) + found.n_unlisted == 700 and len(found.columns) <= 32


def test_the_result_does_not_depend_on_the_threads():
    one, two = (nearwood.train(shop_for("dear"), "dear", models="rf", n_jobs=n) for n in (1, 2))
    assert one.summary["importances"] == two.summary["importances"]


def test_other_rows_can_be_brought_and_the_training_rows_are_flagged():
    model = nearwood.train(shop_for("dear"), "dear", models="bayes")
    fresh = nearwood.explain(model, shop(100, seed=1))
    assert (fresh.n_rows, fresh.warning, fresh.leaders(1)) == (100, None, ["size"])
    assert "seem to be the training rows" in str(nearwood.explain(model, shop()))
    for rows, cause in [(shop().drop("dear"), "no 'dear' to score"), (shop(5), "at least 10")]:
        with pytest.raises(InputError, match=cause):
            nearwood.explain(model, rows)
    with pytest.raises(ModelFileError, match="damaged"):
        nearwood.explain(replace(model, summary={"importances": {"columns": 3}}))


def test_an_estimator_of_frames_needs_rows_and_names_their_columns():
    X, y = shop().select("size", "colour", "noise"), shop()["dear"]
    model = nearwood.MixedNB().fit(X, y)
    assert nearwood.explain(model, X, y).leaders(2) == ["size", "colour"]
    with pytest.raises(InputError, match="Pass X and y"):
        nearwood.explain(model)


def test_a_text_gives_the_words_of_each_answer():
    model = nearwood.train(reviews(), "mood", models="bayes", kinds={"review": "text"})
    terms = nearwood.explain(model).terms["review"]
    assert (terms["good"][0], terms["bad"][0]) == ("splendid", "dreadful")


def test_runs_of_a_script_without_spaces_are_joined_into_words():
    random, words = np.random.default_rng(0), ["แย่มาก", "รวดเร็ว"]
    codes = np.arange(80) % 2
    fillers = ["".join(random.choice(list("กขคงจฉชซญฎฏฐ"), 8)) for _ in range(160)]
    texts = [fillers[i] + words[code] + fillers[80 + i] for i, code in enumerate(codes)]
    terms = typical_terms({"text": np.array(texts, object)}, codes, ("bad", "good"))["text"]
    assert words[0] in terms["bad"][0] and words[1] in terms["good"][0]
