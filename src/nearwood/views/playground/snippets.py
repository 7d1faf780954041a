"""A panel as a script that gives the same model and the same scores."""

import textwrap
from collections.abc import Iterable

from nearwood.views.playground.models import Model
from nearwood.views.playground.panels import N_FOLDS, folds_of


def as_python(model: Model) -> str:
    """Names from the user's file enter the script only through repr, so they stay text."""
    scene, estimator = model.scene, model.estimators[model.scene.task]
    arguments = ", ".join(f"{name}={value!r}" for name, value in model.parameters().items())
    expression = f"nearwood.{estimator}({arguments})"
    imports = ["import nearwood", "import numpy as np"]
    if model.is_scaled:
        imports.append("from sklearn.pipeline import make_pipeline")
        imports.append("from sklearn.preprocessing import StandardScaler")
        expression = f"make_pipeline(StandardScaler(), {expression})"
    if model.is_scaled and scene.is_regression:
        imports.append("from sklearn.compose import TransformedTargetRegressor")
        expression = f"TransformedTargetRegressor({expression}, transformer=StandardScaler())"

    table = [_array("X", scene.X.tolist()), _array("y", scene.y.tolist())]
    if scene.is_regression:
        notes, metric = f"# X is {scene.axes[0]!r}, and y is {scene.axes[1]!r}.", "r2_score"
    else:
        notes, metric = (
            f"# X is {scene.axes!r}.\nclasses = {list(scene.classes)!r}",
            "accuracy_score",
        )
    scores = [f'print("training", {metric}(y, model.fit(X, y).predict(X)))']
    imports.append(f"from sklearn.metrics import {metric}")
    if len(scene.y) >= N_FOLDS:
        imports.append("from sklearn.model_selection import PredefinedSplit, cross_val_predict")
        table.append(_array("folds", folds_of(scene).tolist()))
        scores.append("held_out = cross_val_predict(model, X, y, cv=PredefinedSplit(folds))")
        scores.append(f'print("cross-validated", {metric}(y, held_out))')
    imports[2:] = sorted(imports[2:])
    blocks = [imports, [f"model = {expression}"], [notes, *table], scores]
    return "\n\n".join("\n".join(lines) for lines in blocks) + "\n"


def _array(name: str, items: Iterable[object]) -> str:
    # Wrap between items only: a tilde stands for the space within a row.
    words = ", ".join(repr(item).replace(" ", "~") for item in items)
    lines = textwrap.indent(textwrap.fill(words, 92, break_on_hyphens=False), "    ")
    return f"{name} = np.array([\n{lines.replace('~', ' ')}\n])"
