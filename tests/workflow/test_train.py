"""The whole job from Python, on small tables whose right answer is known."""

import pickle
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest

import nearwood
from nearwood.errors import InputError, ModelFileError
from nearwood.runtime import budget
from nearwood.workflow import design, families, jobs, tuning
from nearwood.workflow.assignment import TrainOptions, assign
from nearwood.workflow.columns import ColumnOptions
from nearwood.workflow.reading import ReadOptions
from nearwood.workflow.train import carry_out

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "ignore::UserWarning")


def shops(n_rows=300, seed=0):
    """Numbers, a category and empty cells; `sales` follows from them, and `grade` from `sales`."""
    random = np.random.default_rng(seed)
    area, age = random.uniform(0, 10, (2, n_rows)).round(3)
    town = random.choice(["Hue", "Trat", "Pai"], n_rows)
    sales = 1000 * (area + 4 * (town == "Hue") + random.normal(0, 0.5, n_rows))
    frame = pd.DataFrame({"area": area, "age": np.where(age < 1, np.nan, age), "town": town})
    return frame.assign(sales=sales.round(), grade=np.where(sales > 6000, "high", "low"))


def noise(n_rows, seed=0):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(n_rows, 5)).round(4), columns=list("abcde"))
    return frame.assign(y=random.permutation(n_rows) % 2)


def run(frame, target, runner=None, on_stage=lambda _: None, drop=(), **options):
    job = assign(frame, target, ReadOptions(), ColumnOptions(drop=drop), TrainOptions(**options))
    return carry_out(job, runner or jobs.LocalRunner(2), on_stage)


def saved_bytes(model, folder):
    nearwood.save(model, folder / "model.nw")
    return (folder / "model.nw").read_bytes()


@pytest.mark.parametrize("family", families.NAMES)
def test_each_family_learns_classes_and_answers_alike_once_saved(family, tmp_path):
    model = nearwood.train(shops(), "grade", drop="sales", models=family)
    nearwood.save(model, tmp_path / "model.nw")
    loaded, new = nearwood.load(tmp_path / "model.nw"), shops(seed=1)
    predictions = loaded.predict(pl.DataFrame(new[["town", "age", "area"]].to_dict("list")))
    assert np.mean(predictions == new.grade) == pytest.approx(model.summary["expected"], abs=0.07)
    assert model.summary["expected"] > 0.85
    shares = model.predict_proba(new)
    assert np.array_equal(shares, loaded.predict_proba(new))
    assert np.array_equal(model.classes_[shares.argmax(axis=1)], predictions)
    assert shares.max(axis=1).mean() == pytest.approx(np.mean(predictions == new.grade), abs=0.15)
    assert loaded.summary == model.summary


@pytest.mark.parametrize("family", ["tree", "forest", "neighbors", "svm"])
def test_each_family_learns_numbers_with_honest_intervals(family):
    model, new = nearwood.train(shops(), "sales", drop="grade", models=family), shops(1000, seed=1)
    assert np.mean((model.predict(new) - new.sales) ** 2) < 0.1 * new.sales.var()
    low, high = model.predict_interval(new).T
    assert 0.84 < np.mean((low <= new.sales) & (new.sales <= high)) < 0.97


@pytest.mark.parametrize("family", families.NAMES)
def test_each_family_reads_text_beside_a_number(family):
    random = np.random.default_rng(0)
    words = [f"{a}{b}{c}" for a in "bdgkm" for b in "aeiou" for c in "lnrst"]
    good = random.random(200) < 0.5
    notes = [" ".join([*random.choice(words, 6), "superb" if g else "dismal"]) for g in good]
    frame = pd.DataFrame({"note": notes, "length": random.normal(size=200), "good": good})
    model = nearwood.train(frame, "good", models=family)
    new = pd.DataFrame({"note": ["a superb film", "rather dismal"], "length": [0.1, None]})
    assert model.predict(new).tolist() == [True, False]
    assert model.summary["leaks"] == ["note"]
    assert model.summary["score_without_leaks"] < 0.7


def test_characters_are_chosen_for_a_script_without_spaces():
    random = np.random.default_rng(0)
    letters, liked = list("กขคงจฉชซญดตถทนบปผพฟมยรลวสหอ"), random.random(120) < 0.5
    texts = [
        "".join(
            [*random.choice(letters, 20), "ดีมาก" if like else "แย่สุด", *random.choice(letters, 9)]
        )
        for like in liked
    ]
    model = nearwood.train(pd.DataFrame({"text": texts, "liked": liked}), "liked", models="bayes")
    assert "character" in model.summary["models"][0]["settings"]
    assert model.summary["expected"] > 0.95


def test_random_labels_are_expected_at_the_baseline_though_the_winner_looks_better():
    summaries = [nearwood.train(noise(100, seed), "y").summary for seed in range(6)]
    assert np.mean([summary["score"] for summary in summaries]) > 0.56
    assert np.mean([summary["expected"] for summary in summaries]) < 0.54
    for summary in summaries:
        assert summary["expected_interval"][0] <= summary["baseline"] == 0.5
        assert summary["best"] == "forest"
        assert any("No model is clearly better" in warning for warning in summary["warnings"])


def test_the_forest_is_saved_when_it_ties_and_the_score_stays_the_highest():
    summary = nearwood.train(nearwood.datasets.IRIS_PATH, "species").summary
    by_name = {model["name"]: model for model in summary["models"]}
    assert summary["best"] == "forest"
    assert by_name["forest"]["ties"]
    assert (
        summary["score"] == max(m["score"] for m in by_name.values()) > by_name["forest"]["score"]
    )


def test_a_clear_winner_is_saved_over_the_forest():
    frame = noise(400).assign(y=lambda f: 2 * f.a - 3 * f.b + 4 * f.c)
    summary = nearwood.train(frame, "y", models=["forest", "svm"]).summary
    assert (summary["best"], summary["warnings"]) == ("svm", [])


def test_duplicates_flatter_the_plain_score_but_not_the_expected_one():
    summary = nearwood.train(pd.concat([noise(200)] * 3), "y", models="knn,forest").summary
    assert summary["score"] > 0.9
    assert summary["expected"] < 0.6
    assert "Duplicates (400 rows)" in summary["warnings"][0]


def test_groups_are_held_out_whole():
    people = noise(60).reset_index(names="person")
    visits = pd.concat([people] * 5).assign(a=lambda f: f.a + np.linspace(0, 0.01, 300))
    assert nearwood.train(visits, "y", drop="person", models="knn").summary["expected"] > 0.9
    summary = nearwood.train(visits, "y", group="person", models="knn").summary
    assert summary["expected"] < 0.7
    assert not summary["columns"][0]["used"]


def test_rows_in_time_order_get_a_warning_and_then_a_fair_score():
    walk = np.random.default_rng(0).normal(size=400).cumsum()
    frame = noise(400).assign(day=pd.date_range("2020-01-01", periods=400), y=walk)
    shuffled = nearwood.train(frame, "y", models="tree").summary
    assert shuffled["score"] > 0.8
    assert shuffled["warnings"][0].endswith("--time-order day")
    by_column = nearwood.train(frame[::-1], "y", models="tree", time_order="day", keep="day")
    assert by_column.summary["score"] < 0.3
    assert nearwood.train(frame, "y", models="tree", time_order=True).summary["score"] < 0.3


def test_a_leak_is_named_with_its_flag_and_the_score_without_it():
    frame = shops().rename(columns={"sales": "sales total"})
    with pytest.warns(UserWarning, match="leak: sales total .* --drop 'sales total'"):
        summary = nearwood.train(frame, "grade", models="tree").summary
    dropped = nearwood.train(frame, "grade", models="tree", drop="sales total").summary
    assert summary["score"] > 0.99 > summary["score_without_leaks"] == dropped["score"]
    assert dropped["warnings"] == []


def test_a_rare_class_shows_its_recall_which_balanced_accuracy_raises():
    frame = (
        noise(1000).assign(y=lambda f: np.where(f.a + f.e > 2, "fraud", "fine")).drop(columns="e")
    )
    plain = nearwood.train(frame, "y", models="svm").summary
    balanced = nearwood.train(frame, "y", models="svm", metric="balanced_accuracy").summary
    assert "Recall of rare classes: 'fraud'" in plain["notes"][0]
    assert plain["recall"]["fraud"] < 0.5 < 0.7 < balanced["recall"]["fraud"]


@pytest.mark.parametrize(
    ("metric", "low", "high"),
    [
        ("f1", 0.9, 1),
        ("auc", 0.97, 1),
        ("log_loss", 0.03, 0.25),
        ("mae", 350, 480),
        ("rmse", 450, 580),
    ],
)
def test_each_metric_ranks_the_models_its_own_way_round(metric, low, high):
    target, other = ("sales", "grade") if metric in ("mae", "rmse") else ("grade", "sales")
    summary = nearwood.train(shops(), target, drop=other, metric=metric, models="tree,svm").summary
    assert low < summary["expected"] < high
    assert summary["best"] == "svm"
    assert summary["score"] == summary["models"][0]["score"]


class Elsewhere:
    """A runner of three machines, which get and return only what pickle can carry."""

    n_machines = 3

    def map(self, function, shared, work):
        function, shared, work = pickle.loads(pickle.dumps((function, shared, work)))
        return [pickle.loads(pickle.dumps(function(shared, job, 1))) for job in work]


@pytest.mark.parametrize("models", [["forest"], ["bayes", "tree", "neighbors", "svm"]])
def test_a_seed_fixes_the_file_wherever_the_jobs_run(models, tmp_path):
    def file(runner, seed=0):
        found = run(shops(), "grade", runner, drop=["sales"], models=models, seed=seed)
        return saved_bytes(found.pipeline, tmp_path)

    here = jobs.LocalRunner(1)
    assert file(here) == file(jobs.LocalRunner(3)) == file(Elsewhere()) != file(here, seed=1)


def test_held_out_predictions_line_up_with_their_rows():
    findings = run(shops(), "grade", drop=["sales"], models=["bayes", "tree"]).findings
    held = findings.held_out
    assert sorted(held.lines) == sorted(findings.assignment.data.lines)
    for standing in findings.comparison.standings:
        assert np.mean(standing.predictions == held.y) == pytest.approx(standing.result.score)


@pytest.mark.parametrize(("family", "note"), [("forest", "tree draws"), ("svm", "approximate")])
def test_a_large_table_is_compared_on_a_part_and_fitted_whole(family, note, monkeypatch):
    monkeypatch.setattr(design, "_FEWEST_COMPARED", 400)
    monkeypatch.setattr(design, "_ROWS_A_SECOND", 1)
    monkeypatch.setattr(tuning, "_SMALL_TABLE", 100)
    monkeypatch.setattr(tuning, "_PILOT_ROWS", 200)
    frame = noise(3000).assign(y=lambda f: np.where(f.a**2 + f.b**2 < 1.4, "in", "out"))
    frame.loc[5, "y"] = "unheard of"
    pipeline, findings = run(frame, "y", models=[family])
    assert len(findings.compared) in (400, 401)
    assert len(set(findings.compared.y)) == 3
    assert pipeline.summary["rows_fitted"] == 3000
    assert note in pipeline.summary["notes"][-1]
    assert 0.85 < pipeline.summary["expected"] < np.mean(pipeline.predict(frame) == frame.y)


def stop_at(words, stop):
    """A listener that calls `stop` as a stage with these words begins."""
    return lambda stage: stop() if words in stage else None


def interrupt():
    raise KeyboardInterrupt


def test_ctrl_c_keeps_the_best_model_so_far():
    found = run(shops(), "grade", on_stage=stop_at("random forest", interrupt), drop=["sales"])
    summary = found.pipeline.summary
    assert {model["name"] for model in summary["models"]} == {"bayes", "tree"}
    assert summary["warnings"][0].startswith("Interrupted before random forest")
    assert np.mean(found.pipeline.predict(shops(seed=1)) == shops(seed=1).grade) > 0.85
    with pytest.raises(KeyboardInterrupt):
        run(shops(), "grade", on_stage=stop_at("Bayes", interrupt))


@pytest.mark.parametrize(
    ("stage", "n_models", "warning"),
    [("Tuning decision", 1, "ran out before decision tree"), ("Fitting", 2, "from 400 of the 900")],
)
def test_a_spent_budget_still_gives_a_model(stage, n_models, warning, monkeypatch):
    def use_up_the_time():
        monkeypatch.setattr(budget._compile_timer, "state", (-1e6, None))

    monkeypatch.setattr(design, "_FEWEST_COMPARED", 400)
    monkeypatch.setattr(design, "_ROWS_A_SECOND", 0)
    listener = stop_at(stage, use_up_the_time)
    found = run(
        shops(900), "grade", None, listener, ["sales"], models=["bayes", "tree"], seconds=1e4
    )
    assert len(found.pipeline.summary["models"]) == n_models
    assert warning in found.pipeline.summary["warnings"][0]


@pytest.mark.parametrize(
    "y", ["abab", "aaab", "aaaaaaaaab", "abcde" + "a" * 9, [1.5, 2.5, 9.1, 4.2]]
)
@pytest.mark.parametrize("time_order", [False, True])
def test_tiny_and_lopsided_tables_give_a_model(y, time_order):
    frame = noise(len(y)).assign(y=list(y))
    task = "classification" if isinstance(y, str) else "regression"
    model = nearwood.train(frame, "y", task=task, time_order=time_order)
    assert np.isfinite(model.summary["score"])
    assert len(model.predict(frame)) == len(y)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"models": "boost"}, "Choose --models from bayes, tree"),
        ({"models": "bayes"}, "Naive Bayes predicts classes"),
        ({"metric": "auc"}, "not a metric for regression"),
        ({"time": 0}, "--time must be"),
        ({"time": float("nan")}, "--time must be"),
        ({"seed": -1}, "--seed must be"),
        ({"group": "twon"}, "town"),
    ],
)
def test_a_bad_option_names_its_fix(options, message):
    with pytest.raises(InputError, match=message):
        nearwood.train(shops(), "sales", **options)


def test_too_few_rows_extreme_targets_and_unknown_options_are_refused():
    with pytest.raises(InputError, match="at least 4"):
        nearwood.train(shops(3), "sales", task="regression")
    for unit in (1e-200, 1e200):
        with pytest.raises(InputError, match="Change its units"):
            nearwood.train(noise(50).assign(y=noise(50, 1).a * unit), "y")
    with pytest.raises(TypeError, match="'folds'"):
        nearwood.train(shops(), "sales", folds=3)


def test_a_model_whose_parts_disagree_is_refused(tmp_path):
    with warnings.catch_warnings(action="error"):
        model = nearwood.train(shops(), "grade", drop="sales", models="svm")
    other = nearwood.train(shops(), "town", drop=["sales", "grade"], models="svm")
    scaling = replace(model.features.scaling, sources=model.features.scaling.sources + 1)
    for change in (
        {"family": "bayes"},
        {"family": "base"},
        {"model": other.model},
        {"metric": "r2"},
        {"readout": replace(model.readout, sharpness=-1.0)},
        {"features": replace(model.features, scaling=scaling)},
    ):
        nearwood.save(replace(model, **change), tmp_path / "model.nw")
        with pytest.raises(ModelFileError, match="damaged"):
            nearwood.load(tmp_path / "model.nw")


def test_a_number_too_large_to_square_is_named_by_its_column():
    table = {"size": [1.5, 2.5] * 5, "mass": [1.0, 3e200, *range(8)], "label": ["a", "b"] * 5}
    with pytest.raises(InputError, match=r"row 2, column 'mass' holds '3e\+?200'.*--missing"):
        nearwood.train(table, "label")


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_scaled_model_of_categories_alone_can_be_loaded(tmp_path):
    table = {"colour": list("rgbrgbrrgb") * 3, "label": list("xyyxyyxxyy") * 3}
    model = nearwood.train(table, "label", models="svm")
    scaling = model.features.scaling
    as_first_released = replace(scaling, centres=scaling.centres.astype(np.int64))
    assert scaling.centres.dtype == np.float64
    for each in (scaling, as_first_released):
        saved = replace(model, features=replace(model.features, scaling=each))
        nearwood.save(saved, tmp_path / "model.nw")
        assert nearwood.load(tmp_path / "model.nw").predict(table).tolist() == table["label"]
