"""What a timed feature is, and the made-up tables. Files go in the current folder."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from benchmarks.harness import OURS, estimator_class

Jobs = dict[str, Callable[[], Any]]


class Feature(NamedTuple):
    """`jobs` gives, for one of the sizes, a function to time for nearwood and for each peer."""

    name: str
    jobs: Callable[[int], Jobs]
    sizes: tuple[int, ...] = (150, 5_000, 50_000)
    unit: str = "rows"


@cache
def numbers(n_rows: int, n_columns: int = 12) -> tuple[Any, Any]:
    """Rows, and three classes that follow from their first three columns with some noise."""
    random = np.random.default_rng([n_rows, n_columns])
    X = random.normal(size=(n_rows, n_columns)).round(3)
    signal = X[:, 0] + X[:, 1] * X[:, 2] + random.normal(0, 0.4, n_rows)
    return X.astype(np.float32), np.digitize(signal, [-0.6, 0.6])


@cache
def mixed(n_rows: int) -> pd.DataFrame:
    """Those rows as people keep them: with an ID, categories, gaps and named classes."""
    X, y = numbers(n_rows)
    random = np.random.default_rng(n_rows)
    frame = pd.DataFrame(X.astype(np.float64).round(3)).add_prefix("x")
    frame.loc[random.random(n_rows) < 0.05, "x3"] = np.nan
    frame.insert(0, "id", np.arange(1, n_rows + 1))
    return frame.assign(
        town=random.choice(["Ayr", "Ely", "Hull", "Looe", "Rye"], n_rows),
        member=random.choice(["yes", "no"], n_rows),
        label=np.array(["low", "middle", "high"])[y],
    )


@cache
def csv_of(n_rows: int) -> str:
    mixed(n_rows).to_csv(path := f"table{n_rows}.csv", index=False)
    return path


@cache
def both_fitted(name: str, n_rows: int, n_columns: int = 12) -> tuple[Any, Any]:
    """nearwood's estimator of this name and scikit-learn's, fitted to the same rows."""
    X, y = numbers(n_rows, n_columns)
    parameters = {"n_estimators": 10, "n_jobs": -1} if "Forest" in name else {}
    y = y + X[:, 0] if name.endswith("Regressor") else y
    ours, theirs = (estimator_class(each, name)(**parameters) for each in (OURS, "sklearn"))
    return ours.fit(X, y), theirs.fit(X, y)
