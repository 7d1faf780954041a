"""Trees and forests: the defaults, and each option that could leave the fast path."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from benchmarks.harness import OURS, Case, same_class
from benchmarks.tables import Table, load, load_text

TREES = 20
FLIGHT_CATEGORIES = [4, 6, 7]  # Carrier, origin and destination.


def forest(name: str, *peers: str, **parameters: Any) -> dict[str, Callable[[], Any]]:
    return same_class(name, *peers, n_estimators=TREES, n_jobs=-1, random_state=0, **parameters)


def classifier(*peers: str, **parameters: Any) -> dict[str, Callable[[], Any]]:
    return forest("RandomForestClassifier", "sklearn", *peers, **parameters)


def table(name: str, rows: int | None = None) -> Callable[[], Table]:
    return lambda: load(name).head(rows)


def in_float64() -> Table:
    """Values that no float32 holds."""
    return load("synth").head(20_000).with_features(lambda X: X.astype(np.float64) * np.pi)


def with_gaps() -> Table:
    rng = np.random.default_rng(0)
    punch = lambda X: np.where(rng.random(X.shape) < 0.1, np.float32("nan"), X)  # noqa: E731
    return load("flights").head(50_000).with_features(punch)


def fit_weighted(model: Any, table: Table) -> Any:
    return model.fit(table.X, table.y, np.random.default_rng(0).uniform(0.1, 3, len(table.y)))


def with_categories() -> Table:
    import pandas as pd

    def frame(X: Any) -> Any:
        kinds = dict.fromkeys(FLIGHT_CATEGORIES, "category")
        return pd.DataFrame(X).astype(kinds).rename(columns=str)

    return load("flights").head(50_000).with_features(frame)


def as_codes(model: Any, X: Any) -> Any:
    """The peers cannot split subsets, so they read the codes as numbers."""
    return X if type(model).__module__.startswith(OURS) else X.astype(np.float32)


def fit_categories(model: Any, table: Table) -> Any:
    return model.fit(as_codes(model, table.X), table.y)


def predict_categories(model: Any, table: Table) -> Any:
    return model.predict(as_codes(model, table.X_test))


def predict_one_row(model: Any, table: Table) -> Any:
    return np.concatenate([model.predict(row[None]) for row in table.X_test])


def tree(name: str, **parameters: Any) -> dict[str, Callable[[], Any]]:
    return same_class(f"DecisionTree{name}", "sklearn", random_state=0, **parameters)


CASES = [
    Case("tree, letter", table("letter"), tree("Classifier")),
    Case("tree, diamonds", table("diamonds"), tree("Regressor")),
    Case("tree, 150 rows", table("satellite", 150), tree("Classifier"), steps=("fit",)),
    Case("tree, weights", table("flights", 50_000), tree("Classifier"), fit=fit_weighted),
    Case("forest, letter", table("letter"), classifier("sklearnex")),
    Case("forest, flights", table("flights", 50_000), classifier("sklearnex")),
    Case(
        "forest, diamonds",
        table("diamonds"),
        forest("RandomForestRegressor", "sklearn", "sklearnex"),
    ),
    Case(
        "forest, one row at a time",
        lambda: load("letter").head(None, 50),
        same_class("RandomForestClassifier", "sklearn", "sklearnex", n_estimators=TREES),
        steps=("predict",),
        predict=predict_one_row,
    ),
    Case("forest, entropy", table("letter"), classifier(criterion="entropy")),
    Case("forest, entropy, continuous", table("synth", 20_000), classifier(criterion="entropy")),
    Case("forest, weights", table("flights", 50_000), classifier("sklearnex"), fit=fit_weighted),
    Case(
        "forest, min_samples_leaf",
        table("flights", 50_000),
        classifier("sklearnex", min_samples_leaf=5),
    ),
    Case("forest, missing values", with_gaps, classifier()),
    Case(
        "forest, categories",
        with_categories,
        classifier("sklearnex"),
        fit=fit_categories,
        predict=predict_categories,
    ),
    Case("forest, float64", in_float64, classifier("sklearnex")),
    Case("forest, sparse text", partial(load_text, "fortunes"), classifier()),
    Case(
        "extra trees, letter",
        table("letter"),
        forest("ExtraTreesClassifier", "sklearn", "sklearnex"),
    ),
    Case(
        "extra trees, diamonds",
        table("diamonds"),
        forest("ExtraTreesRegressor", "sklearn", "sklearnex"),
    ),
    Case(
        "forest, absolute error",
        table("diamonds", 10_000),
        forest("RandomForestRegressor", "sklearn", criterion="absolute_error"),
    ),
    Case(
        "forest, Poisson",
        table("diamonds", 10_000),
        forest("RandomForestRegressor", "sklearn", criterion="poisson"),
    ),
]
