"""The playground's whole redraw: five models on 200 points, each with its regions on a grid of
200 x 200, its training score and its cross-validated score.

Our side answers the page's own requests, JSON included; scikit-learn only computes.
"""

import json
from types import SimpleNamespace
from typing import Any

import numpy as np

from benchmarks.harness import OURS, Case, estimator_class
from benchmarks.tables import Table
from nearwood.views.playground.api import Api
from nearwood.views.playground.models import MODELS, fit_once, read_model
from nearwood.views.playground.panels import SIDE, folds_of
from nearwood.views.playground.presets import PRESETS


def requests_for(preset: str) -> list[dict[str, Any]]:
    scene = json.loads(json.dumps(Api().questions["points"]({"name": preset})))
    return [
        scene | {"model": name, "controls": {each.name: each.default for each in family.controls}}
        for name, family in MODELS.items()
    ]


def ours(preset: str) -> Any:
    requests, panel = [json.dumps(each) for each in requests_for(preset)], Api().questions["panel"]

    def redraw() -> list[float]:
        fit_once.cache_clear()
        answers = [panel(json.loads(request)) for request in requests]
        json.dumps(answers)
        return [answer["scores"][1]["share"] for answer in answers]

    return SimpleNamespace(redraw=redraw)


def theirs(preset: str) -> Any:
    from sklearn.model_selection import PredefinedSplit, cross_val_predict

    scene = PRESETS[preset].scene()
    X, y, grid, folds = scene.X, scene.y, scene.view.grid(SIDE), PredefinedSplit(folds_of(scene))
    models = [
        estimator_class("sklearn", model.estimators[scene.task])(**model.parameters())
        for model in map(read_model, requests_for(preset))
    ]

    def redraw() -> list[float]:
        for model in models:
            model.fit(X, y).score(X, y)
            getattr(
                model, "predict_proba" if hasattr(model, "predict_proba") else "decision_function"
            )(grid)
        return [np.mean(cross_val_predict(model, X, y, cv=folds) == y) for model in models]

    return SimpleNamespace(redraw=redraw)


def case(preset: str) -> Case:
    scene = PRESETS[preset].scene()
    return Case(
        f"five panels, {preset}",
        lambda: Table(scene.X, scene.y, scene.X, scene.y),
        {OURS: lambda: ours(preset), "sklearn": lambda: theirs(preset)},
        steps=("both",),
        fit=lambda page, _: page,
        predict=lambda page, _: page.redraw(),
        quality=lambda _, scores: float(np.mean(scores)),
    )


CASES = [case("moons"), case("clouds")]
