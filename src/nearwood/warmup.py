"""Small jobs that make the usual kernels compile: `python -m nearwood.warmup FAMILY TASK`.

They go through the public interface, so they compile exactly what users' calls need: each model
with its default settings, on float32 and float64, and `train` on each usual kind of table.
"""

import sys
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

import nearwood

_ESTIMATORS = {
    ("forest", "classification"): ["RandomForestClassifier", "DecisionTreeClassifier"],
    ("forest", "regression"): ["RandomForestRegressor", "DecisionTreeRegressor"],
    ("neighbors", "classification"): ["KNeighborsClassifier"],
    ("neighbors", "regression"): ["KNeighborsRegressor"],
    ("svm", "classification"): ["SVC", "LinearSVC"],
    ("svm", "regression"): ["SVR", "LinearSVR"],
    ("bayes", "classification"): ["GaussianNB", "MultinomialNB", "BernoulliNB"],
}
_TAKE_TEXT = ("LinearSVC", "MultinomialNB", "BernoulliNB")
# Rows, columns and classes. Each model chooses its method by these.
_SHAPES = ((60, 2, 2), (5000, 4, 2), (3000, 20, 12), (1500, 200, 3))
_LONG = (70_000, 32, 2)


def warm_up(family: str, task: str) -> None:
    """Fit and ask one family's models, and throw the answers away."""
    warnings.simplefilter("ignore")
    for name in _ESTIMATORS[family, task]:
        model = getattr(nearwood, name)()
        model.set_params(**{"n_estimators": 3} if "Forest" in name else {})
        for X, y in _arrays(task, family, name in _TAKE_TEXT):
            model.fit(X, y).predict(X[:100])
            model.predict(X[:5000])
            getattr(model, "predict_proba", model.predict)(X[:1])
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for text in _tables(task):
            path.write_text(text)
            models = ["tree", "forest"] if family == "forest" else [family]
            nearwood.train(path, "y", task=task, models=models).predict(path)


def _make(n_rows: int, n_columns: int, n_classes: int, task: str) -> tuple[NDArray, NDArray]:
    X = np.random.default_rng(0).random((n_rows, n_columns))
    return X, X[:, 0] + X[:, 1] if task == "regression" else (X[:, 0] * n_classes).astype(int)


def _arrays(task: str, family: str, with_sparse: bool) -> Iterator[tuple[Any, NDArray]]:
    for shape in (*_SHAPES, _LONG) if family != "svm" else _SHAPES:
        X, y = _make(*shape, task)
        for values in (X, np.floor(X * 9)):
            yield values, y
            yield values.astype(np.float32), y
        if with_sparse:
            yield csr_array(X * (X > 0.9)), y


def _tables(task: str) -> Iterator[str]:
    """CSV of numbers, alone or with categories, gaps or text."""
    sizes = [(150, 4, 3), (3000, 16, 2)]
    extras = [[], ["category"], ["gaps"], ["category", "gaps"], ["text"]]
    for size, extra in ((size, extra) for size in sizes for extra in extras):
        X, y = _make(*size, task)
        cells = {
            "category": [f"kind {int(x * 5)}" for x in X[:, 1]],
            "gaps": [f"{x:.2f}" if x > 0.2 else "" for x in X[::-1, 2]],
            "text": [" ".join(f"word{int(x * 99)}" for x in row[:4]) for row in X],
        }
        columns = {"y": y, **{f"x{j}": x for j, x in enumerate(X.round(3).T)}}
        columns |= {name: np.array(cells[name]) for name in extra}
        rows = [columns, *zip(*columns.values(), strict=True)]
        yield "\n".join(",".join(map(str, row)) for row in rows)


if __name__ == "__main__":
    warm_up(*sys.argv[1:])
