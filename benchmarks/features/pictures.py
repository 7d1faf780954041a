"""Plots, from the model to the PNG's bytes; the report; and the playground's requests."""

import io
import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import pyplot
from sklearn import inspection, metrics
from sklearn.tree import plot_tree

from benchmarks.features.inputs import Feature, Jobs, both_fitted, csv_of, numbers
from benchmarks.harness import OURS
from benchmarks.playground import requests_for
from nearwood import plot
from nearwood.views.playground.api import Api
from nearwood.views.playground.models import fit_once
from nearwood.views.plots.canvas import draw_without_a_screen
from nearwood.views.report.recipe import Recipe
from nearwood.views.report.saving import write_report
from nearwood.workflow.assignment import TrainOptions, assign
from nearwood.workflow.columns import ColumnOptions
from nearwood.workflow.jobs import LocalRunner
from nearwood.workflow.reading import ReadOptions
from nearwood.workflow.train import carry_out

FOREST = "RandomForestClassifier"


def drawing(ours: Callable[[Any], Any], theirs: Callable[[Any], Any] | None = None) -> Jobs:
    """Both sides draw on the same axes, laid out by Matplotlib so that no label is cut off."""

    def as_png(draw: Callable[[Any], Any]) -> None:
        figure, ax = pyplot.subplots(layout="constrained")
        draw(ax)
        figure.savefig(io.BytesIO(), format="png")
        pyplot.close(figure)

    draw_without_a_screen()
    return {OURS: partial(as_png, ours)} | ({"sklearn": partial(as_png, theirs)} if theirs else {})


def regions(n_rows: int) -> Jobs:
    (ours, theirs), (X, y) = both_fitted(FOREST, n_rows, 3), numbers(n_rows, 3)
    X = X[:, :2].copy()
    ours, theirs = (type(each)(**each.get_params()).fit(X, y) for each in (ours, theirs))

    def by_sklearn(ax: Any) -> None:
        inspection.DecisionBoundaryDisplay.from_estimator(
            theirs, X, grid_resolution=400, response_method="predict", ax=ax
        )
        ax.legend(*ax.scatter(*X[:3000].T, c=y[:3000], edgecolors="white").legend_elements())

    return drawing(lambda ax: plot.regions(ours, X, y, ax=ax), by_sklearn)


def confusion(n_rows: int) -> Jobs:
    (ours, theirs), (X, y) = both_fitted("DecisionTreeClassifier", n_rows), numbers(n_rows)
    return drawing(
        lambda ax: plot.confusion(ours, X, y, ax=ax),
        lambda ax: metrics.ConfusionMatrixDisplay.from_estimator(theirs, X, y, ax=ax),
    )


def predicted(n_rows: int) -> Jobs:
    (ours, theirs), (X, y) = both_fitted("DecisionTreeRegressor", n_rows), numbers(n_rows)
    options: Any = {"kind": "actual_vs_predicted", "subsample": 3000}
    display, y = metrics.PredictionErrorDisplay, y + X[:, 0]
    return drawing(
        lambda ax: plot.predicted(ours, X, y, ax=ax),
        lambda ax: display.from_estimator(theirs, X, y, ax=ax, **options),
    )


def tree(n_rows: int) -> Jobs:
    ours, theirs = both_fitted("DecisionTreeClassifier", n_rows)
    return drawing(
        lambda ax: plot.tree(ours, ax=ax),
        lambda ax: plot_tree(theirs, max_depth=3, filled=True, ax=ax),
    )


def of_rows(draw: Any, n_rows: int) -> Jobs:
    return drawing(lambda ax: draw(*numbers(n_rows), ax=ax))


def report(n_rows: int) -> Jobs:
    options = ReadOptions(), ColumnOptions(), TrainOptions(("tree", "forest"))
    recipe = Recipe(csv_of(n_rows), "label", *options, Path("report.nw"))
    run = carry_out(assign(*recipe[:5]), LocalRunner(2))
    return {OURS: lambda: write_report(run, recipe, Path("report.html"))}


def requests(question: str, n_points: int) -> Jobs:
    """One request for each of the five panels. Only `panel` must fit its model anew."""
    asked, random = requests_for("moons"), np.random.default_rng(n_points)
    points = np.array(asked[0]["points"])[random.integers(200, size=n_points)]
    points[:, :2] = 0.97 * points[:, :2] + 0.03 * points[:, :2].mean(axis=0)
    points[:, :2] += random.uniform(-0.01, 0.01, (n_points, 2)) * points[:, :2].std(axis=0)
    extras = {
        "points": [[x, y, int(code)] for x, y, code in points],
        "star": points[0, :2].tolist(),
    }
    bodies, answer = [json.dumps(each | extras) for each in asked], Api().questions[question]

    def ask() -> str:
        if question == "panel":
            fit_once.cache_clear()
        return json.dumps([answer(json.loads(body)) for body in bodies])

    return {OURS: ask}


FEATURES = [
    Feature("`plot.regions`", regions),
    Feature("`plot.confusion`", confusion),
    Feature("`plot.predicted`", predicted),
    Feature("`plot.tree`", tree),
    *(
        Feature(f"`plot.{draw.__name__}`", partial(of_rows, draw))
        for draw in (plot.scatter, plot.densities, plot.error_by_k)
    ),
    Feature("The report", report, (150, 1_000, 10_000)),
    Feature("Playground, five panels", partial(requests, "panel"), (20, 200, 2_000), "points"),
    Feature("Playground, five reasons", partial(requests, "why"), (20, 200, 2_000), "points"),
]
