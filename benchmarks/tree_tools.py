"""SHAP values against the shap package, on the very same trees, and what intervals cost."""

from functools import partial
from typing import Any

import numpy as np

from benchmarks.harness import OURS, Case, same_class
from benchmarks.tables import Table, load


class Explainer:
    """A scikit-learn forest, with one library's way to its SHAP values."""

    def __init__(self, library: str) -> None:
        self._library = library

    def fit(self, X: Any, y: Any) -> "Explainer":
        from sklearn import ensemble

        kind = "Regressor" if y.dtype.kind == "f" else "Classifier"
        forest = getattr(ensemble, f"RandomForest{kind}")(20, max_features="sqrt", random_state=0)
        self.forest = forest.fit(X, y)
        if self._library == OURS:
            import nearwood

            ours = nearwood.from_sklearn(forest)
            self.predict, self.base = ours.shap_values, ours.expected_value_
        else:
            import shap

            theirs = shap.TreeExplainer(forest)
            self.predict = partial(theirs.shap_values, check_additivity=False)
            self.base = theirs.expected_value
        return self


def explain(model: Explainer, table: Table) -> Any:
    return model, model.predict(table.X_test)


def share_that_adds_up(table: Table, answers: Any) -> float:
    model, shares = answers
    predict = getattr(model.forest, "predict_proba", model.forest.predict)
    return float(np.mean(np.isclose(shares.sum(axis=1) + model.base, predict(table.X_test))))


def shap_case(name: str, n_rows: int) -> Case:
    return Case(
        f"SHAP, {name}, {n_rows} row{'s' * (n_rows > 1)}",
        lambda: load(name).head(10_000, n_rows),
        {library: partial(Explainer, library) for library in (OURS, "shap")},
        ("predict",),
        predict=explain,
        quality=share_that_adds_up,
    )


def coverage(table: Table, intervals: Any) -> float:
    return float(np.mean((intervals[:, 0] <= table.y_test) & (table.y_test <= intervals[:, 1])))


CASES = [
    shap_case("spam", 100),
    shap_case("letter", 20),
    shap_case("diamonds", 20),
    shap_case("diamonds", 1),
    Case(
        "90% intervals, diamonds (quality is coverage)",
        partial(load, "diamonds"),
        same_class("RandomForestRegressor", quantiles=True, random_state=0),
        predict=lambda model, table: model.predict_interval(table.X_test),
        quality=coverage,
    ),
]
