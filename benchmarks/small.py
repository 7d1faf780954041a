"""Where overhead is everything: Iris, a grid search over it, and 100 rows asked one at a time."""

from functools import partial
from typing import Any

import numpy as np
from sklearn.model_selection import GridSearchCV
from sklearn.utils import Tags, TargetTags

from benchmarks.harness import OURS, Case, estimator_class, same_class
from benchmarks.tables import Table, load, split
from nearwood.datasets import load_iris

GRIDS = {
    "KNeighborsClassifier": {"n_neighbors": [1, 5, 15]},
    "DecisionTreeClassifier": {"max_depth": [2, 4, None]},
    "RandomForestClassifier": {"min_samples_leaf": [1, 3]},
    "SVC": {"C": [0.1, 1, 10]},
    "GaussianNB": {"var_smoothing": [1e-9, 1e-6, 1e-3]},
}


def iris() -> Table:
    return split(*load_iris())


def single_rows(as_frames: bool) -> Table:
    table = load("satellite").standardised().head(None, 100)
    if as_frames:
        import pandas as pd

        table = table.with_features(lambda X: pd.DataFrame(X).add_prefix("x"))
    return table._replace(X_test=[table.X_test[i : i + 1].copy() for i in range(100)])


def one_at_a_time(model: Any, table: Table) -> Any:
    return np.concatenate([model.predict(row) for row in table.X_test])


def grid_search(library: str, name: str) -> Any:
    return GridSearchCV(estimator_class(library, name)(), GRIDS[name])


class Idle:
    """An estimator that does nothing, so that a grid search shows only its own cost."""

    def __init__(self, setting: int = 0) -> None:
        self.setting = setting

    def get_params(self, deep: bool = True) -> dict[str, int]:
        return {"setting": self.setting}

    def set_params(self, setting: int) -> "Idle":
        return Idle(setting)

    def __sklearn_clone__(self) -> "Idle":
        return Idle(self.setting)

    def __sklearn_tags__(self) -> Tags:
        return Tags("classifier", TargetTags(required=True))

    def fit(self, X: Any, y: Any) -> "Idle":
        return self

    def predict(self, X: Any) -> Any:
        return np.zeros(len(X))

    def score(self, X: Any, y: Any) -> float:
        return 0.0


class OnnxForest:
    """scikit-learn's forest, run by onnxruntime."""

    def fit(self, X: Any, y: Any) -> "OnnxForest":
        import onnxruntime
        from skl2onnx import to_onnx

        forest = estimator_class("sklearn", "RandomForestClassifier")().fit(X, y)
        graph = to_onnx(forest, X[:1], options={"zipmap": False})
        self._session = onnxruntime.InferenceSession(graph.SerializeToString())
        return self

    def predict(self, X: Any) -> Any:
        return self._session.run(["label"], {"X": X})[0]


def row_case(name: str, form: str, contenders: Any) -> Case:
    table = partial(single_rows, form == "frame")
    title = f"{name}, 100 one-row {form}s"
    return Case(title, table, contenders, ("predict",), predict=one_at_a_time)


CASES = [
    *(Case(f"{name}, Iris", iris, same_class(name, "sklearn")) for name in GRIDS),
    *(
        Case(
            f"{name}, GridSearchCV on Iris",
            iris,
            {library: partial(grid_search, library, name) for library in (OURS, "sklearn")},
            ("fit",),
        )
        for name in GRIDS
    ),
    Case(
        "the floor: GridSearchCV on Iris, of an estimator that does nothing",
        iris,
        {OURS: lambda: GridSearchCV(Idle(), {"setting": [0, 1, 2]})},
        ("fit",),
    ),
    *(row_case(n, form, same_class(n, "sklearn")) for form in ("array", "frame") for n in GRIDS),
    row_case(
        "RandomForestClassifier against ONNX",
        "array",
        same_class("RandomForestClassifier") | {"onnxruntime": OnnxForest},
    ),
]
