"""Saving, converting and explaining a fitted model. Forests have ten trees."""

import pickle
from copy import copy
from functools import partial
from pathlib import Path

import joblib
import shap
import skl2onnx
import treelite
from sklearn.inspection import permutation_importance
from sklearn.tree import export_text

import nearwood
from benchmarks.features.inputs import Feature, Jobs, both_fitted, numbers
from benchmarks.harness import OURS

FOREST, TREE = "RandomForestClassifier", "DecisionTreeClassifier"
NEIGHBOURS = "KNeighborsClassifier"
SMALLER = (150, 1_000, 10_000)


def save(name: str, n_rows: int) -> Jobs:
    ours, theirs = both_fitted(name, n_rows)
    return {
        OURS: lambda: nearwood.save(ours, "model.nw"),
        "pickle": lambda: Path("model.pickle").write_bytes(pickle.dumps(theirs, 5)),
        "joblib": lambda: joblib.dump(theirs, "model.joblib"),
    }


def load(name: str, n_rows: int) -> Jobs:
    for job in save(name, n_rows).values():
        job()
    return {
        OURS: lambda: nearwood.load("model.nw"),
        "pickle": lambda: pickle.loads(Path("model.pickle").read_bytes()),
        "joblib": lambda: joblib.load("model.joblib"),
    }


def to_onnx(name: str, n_rows: int) -> Jobs:
    (ours, theirs), row = both_fitted(name, n_rows), numbers(n_rows)[0][:1]
    return {OURS: lambda: nearwood.to_onnx(ours), "skl2onnx": lambda: skl2onnx.to_onnx(theirs, row)}


def from_sklearn(n_rows: int) -> Jobs:
    _, theirs = both_fitted(FOREST, n_rows)
    return {
        OURS: lambda: nearwood.from_sklearn(theirs),
        "treelite": lambda: treelite.sklearn.import_model(theirs),
    }


def to_sklearn(n_rows: int) -> Jobs:
    return {OURS: partial(nearwood.to_sklearn, both_fitted(FOREST, n_rows)[0])}


def to_rules(n_rows: int) -> Jobs:
    ours, theirs = both_fitted(TREE, n_rows)
    return {
        OURS: lambda: nearwood.to_rules(ours),
        "sklearn": lambda: export_text(theirs, max_depth=999, show_weights=True),
    }


def from_rules(n_rows: int) -> Jobs:
    return {OURS: partial(nearwood.from_rules, nearwood.to_rules(both_fitted(TREE, n_rows)[0]))}


def explain_row(n_rows: int) -> Jobs:
    (ours, theirs), row = both_fitted(FOREST, n_rows), numbers(n_rows)[0][:1]
    explainer = shap.TreeExplainer(theirs)  # Like ours, it unfolds the trees only once.
    return {
        OURS: lambda: nearwood.explain(ours, row, row=0),
        "shap": lambda: explainer.shap_values(row),
    }


def importances(n_rows: int) -> Jobs:
    """The peer gets as many rows and repeats as nearwood chooses."""
    (ours, theirs), (X, y) = both_fitted(FOREST, n_rows), numbers(n_rows + 1)
    n_scored = nearwood.explain(ours, X, y).n_rows
    n_repeats = min(10, 3000 // n_scored) or 1
    forests = {"sklearn": theirs, "sklearn, one thread": copy(theirs).set_params(n_jobs=None)}
    return {OURS: lambda: nearwood.explain(ours, X, y)} | {
        name: partial(permutation_importance, each, X[:n_scored], y[:n_scored], n_repeats=n_repeats)
        for name, each in forests.items()
    }


FEATURES = [
    Feature("`save`, forest", partial(save, FOREST)),
    Feature("`load`, forest", partial(load, FOREST)),
    Feature("`save`, neighbours", partial(save, NEIGHBOURS)),
    Feature("`load`, neighbours", partial(load, NEIGHBOURS)),
    Feature("`to_onnx`, forest", partial(to_onnx, FOREST), SMALLER),
    Feature("`to_onnx`, `SVC`", partial(to_onnx, "SVC"), (150, 500, 5_000)),
    Feature("`from_sklearn`, forest", from_sklearn),
    Feature("`to_sklearn`, forest", to_sklearn),
    Feature("`to_rules`", to_rules),
    Feature("`from_rules`", from_rules),
    Feature("`explain` a row, forest", explain_row),
    Feature("`explain` what matters, forest", importances),
]
