"""What the panels say, against the textbook models and the public estimators."""

import json
import re
from base64 import b64decode

import numpy as np
import pytest

from nearwood import textbook
from nearwood.views.playground.api import Api
from nearwood.views.playground.models import MODELS
from nearwood.views.playground.panels import SIDE
from nearwood.views.playground.presets import PRESETS
from nearwood.views.playground.scene import read_scene


def ask(question, request):
    return json.loads(json.dumps(Api().questions[question](request), allow_nan=False))


def regions(request):
    return np.frombuffer(b64decode(ask("panel", request)["regions"]), np.uint8) & 7


def places_of(answer, kind):
    return [mark["places"] for mark in answer["marks"] if mark["kind"] == kind]


@pytest.mark.parametrize(
    ("model", "controls", "oracle"),
    [
        ("neighbors", {"metric": "manhattan"}, textbook.KNN(5, textbook.manhattan, "lowest")),
        ("tree", {"max_depth": 2}, textbook.DecisionTree(2)),
        ("svm", {"C": 10, "gamma": 0.3}, textbook.SVC(10, textbook.rbf(0.3))),
        ("bayes", {"var_smoothing": 0.3}, textbook.GaussianNB(0.3)),
    ],
)
def test_the_regions_are_the_textbook_models(request_for, model, controls, oracle):
    request = request_for(model, "moons", controls)
    scene = read_scene(request)
    expected = oracle.fit(scene.X, scene.y).predict_batch(scene.view.grid(SIDE)[::211])
    np.testing.assert_array_equal(regions(request)[::211], expected)


def test_the_grid_starts_at_the_top_left_and_keeps_the_classes_that_were_drawn(request_for):
    cells = regions(request_for("tree", "blank", points=[[0, 2, 2], [0, -2, 0]]))
    assert cells.tolist() == [2] * (SIDE**2 // 2) + [0] * (SIDE**2 // 2)


@pytest.mark.parametrize("scaled", [False, True])
@pytest.mark.parametrize(
    ("model", "preset"),
    [(model, "iris") for model in MODELS]
    + [(model, "wave") for model in MODELS if model != "bayes"],
)
def test_the_copied_python_gives_the_panels_picture_and_scores(
    request_for, capsys, model, preset, scaled
):
    request = request_for(model, preset, scaled=scaled, axes=["'\nraise SystemExit #", '"""\r\0'])
    panel, names = ask("panel", request), {}
    exec(ask("python", request)["code"], names)
    printed = [float(line.split()[-1]) for line in capsys.readouterr().out.splitlines()]
    assert printed == pytest.approx([bar["share"] for bar in panel["scores"]], abs=1e-3)
    if preset == "wave":
        curve = np.array(panel["marks"][-1]["places"])
        np.testing.assert_allclose(names["model"].predict(curve[:, :1]), curve[:, 1], atol=5e-3)
    else:
        grid = read_scene(request).view.grid(SIDE)
        assert np.mean(names["model"].predict(grid) == regions(request)) > 0.9995


def test_overfitting_shows(request_for):
    panel = ask("panel", request_for("neighbors", "clouds", {"n_neighbors": 1}))
    training, held_out = (bar["share"] for bar in panel["scores"])
    assert (training, held_out < 0.85) == (1, True)
    assert "Overfitting" in panel["remark"]


def test_scaling_rescues_neighbours_from_unequal_units(request_for):
    panels = [ask("panel", request_for("neighbors", "units", scaled=on)) for on in (False, True)]
    unscaled, scaled = (panel["scores"][1]["share"] for panel in panels)
    assert unscaled < 0.7 < 0.85 < scaled


def test_lines_lead_to_the_nearest_points(request_for):
    request = request_for("neighbors", "moons")
    scene = read_scene(request)
    nearest = scene.X[textbook.KNN(5).fit(scene.X, scene.y).neighbors(request["star"])]
    lines = [line for line in places_of(ask("why", request), "line") if line[0] == request["star"]]
    assert [line[-1] for line in lines] == nearest.tolist()


def test_the_trees_path_is_spoken_in_the_users_names(request_for):
    answer = ask("why", request_for("tree", star=[5, 1.5]))
    assert (answer["verdict"], answer["sentences"][0]) == ("Setosa", "petal length ≤ 2.45? Yes")


def test_each_tree_of_the_forest_votes(request_for):
    answer = ask("why", request_for("forest", "clouds", {"n_estimators": 50}))
    shares = np.bincount(answer["votes"], minlength=2) / 50
    assert len(answer["votes"]) == 50
    assert [bar["share"] for bar in answer["bars"]] == pytest.approx(sorted(shares)[::-1])


def test_the_ringed_points_are_the_support_vectors(request_for):
    points = [[-2, 0, 0], [-1, 0, 0], [1, 0, 1], [2, 1, 1]]
    request = request_for("svm", "blank", {"kernel": "linear", "C": 100}, points=points)
    assert places_of(ask("panel", request), "rings") == [[[-1, 0], [1, 0]]]


def test_the_bell_curves_peak_at_the_class_means(request_for):
    request = request_for("bayes")
    scene, curves = read_scene(request), np.array(places_of(ask("why", request), "area"))
    peaks = [c[c[:, 1 - i // 3].argmax(), i // 3] for i, c in enumerate(curves)]
    assert peaks == pytest.approx(
        [scene.X[scene.y == c, j].mean() for j in (0, 1) for c in range(3)]
    )


@pytest.mark.parametrize(
    ("model", "preset", "controls"),
    [
        ("tree", "iris", {"criterion": "entropy"}),
        ("tree", "wave", {}),
        ("forest", "moons", {"max_features": 1}),
        ("forest", "moons", {"max_features": 2}),
        ("forest", "step", {}),
    ],
)
def test_each_question_asked_has_the_best_gain_among_the_drawn_features(
    request_for, model, preset, controls
):
    for step in range(1, 6):
        answer = ask("growth", request_for(model, preset, controls, member=3, step=step))
        drawn = [chart for chart in answer["gains"] if "Not drawn" not in chart["caption"]]
        gains = [gain for chart in drawn for _, gain in places_of(chart, "dots")[0]]
        [[[(_, chosen)]]] = [rings for chart in drawn if (rings := places_of(chart, "rings"))]
        assert chosen == pytest.approx(max(gains))
        assert len(drawn) == controls.get("max_features", len(answer["gains"]))
        assert len(answer["outline"]) == 2 * step + 1


def test_a_bootstrap_sample_repeats_some_points_and_misses_about_a_third(request_for):
    first, second = (ask("growth", request_for("forest", "moons", member=i)) for i in (0, 1))
    assert sum(first["counts"]) == 200
    assert 55 < first["counts"].count(0) < 90
    assert first["counts"] != second["counts"]


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(
    ("points", "hint"),
    [([], "add a point"), ([[0, 0, 1]], "one class"), ([[0, 0, 1], [1, 1, 1]], "one class")],
)
def test_too_few_points_get_a_hint(request_for, model, points, hint):
    for question in ("panel", "why", "python", "growth"):
        assert hint in ask(question, request_for(model, "blank", points=points))["hint"]


@pytest.mark.parametrize("model", MODELS)
def test_every_preset_and_every_setting_gives_a_picture(request_for, model):
    requests = [request_for(model, name) for name in PRESETS if "blank" not in name]
    for control in MODELS[model].controls:
        values = (
            control.values
            if isinstance(control.default, str)
            else control.values[:: len(control.values) - 1]
        )
        requests += [
            request_for(model, name, {control.name: v})
            for v in values
            for name in ("outlier", "step")
        ]
    for request in requests:
        if request["task"] in MODELS[model].estimators:
            assert len(ask("panel", request)["scores"]) == 2
            assert re.match(r"\w", ask("why", request)["verdict"])


@pytest.mark.parametrize("model", MODELS)
def test_tiny_heaps_of_repeated_points_never_fail(request_for, model):
    random = np.random.default_rng(0)
    for preset in ["blank", "blank-curve"] * 15:
        points = random.integers(
            0, (2, 2, 3 if preset == "blank" else 1), (random.integers(2, 8), 3)
        )
        request = request_for(
            model, preset, points=points.tolist(), scaled=bool(random.integers(2))
        )
        for question, key in (("panel", "scores"), ("why", "verdict"), ("growth", "story")):
            assert ask(question, request).keys() & {key, "hint"}
