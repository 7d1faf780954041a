"""What a benchmark case is, and how one contender is timed on it."""

import importlib
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from benchmarks.tables import Table

OURS = "nearwood"
_SKLEARN_MODULES = ("neighbors", "tree", "ensemble", "svm", "naive_bayes")


def predict(model: Any, table: Table) -> Any:
    return model.predict(table.X_test)


def score(table: Table, answers: Any) -> float:
    """R2 for a target of floats, else accuracy."""
    truth = table.y_test
    if truth.dtype.kind == "f":
        return float(1 - np.mean((answers - truth) ** 2) / truth.var())
    return float(np.mean(answers == truth))


@dataclass(frozen=True)
class Case:
    """One workload. `contenders` maps a library's name to a maker of its unfitted model.

    `steps` says what is reported: "fit", "predict", or "both" as one time.
    """

    name: str
    table: Callable[[], Table]
    contenders: dict[str, Callable[[], Any]]
    steps: tuple[str, ...] = ("fit", "predict")
    fit: Callable[[Any, Table], Any] = lambda model, table: model.fit(table.X, table.y)
    predict: Callable[[Any, Table], Any] = predict
    quality: Callable[[Table, Any], float] = score


def estimator_class(library: str, name: str) -> Any:
    """A class with scikit-learn's name, from nearwood, sklearn or sklearnex."""
    modules = [OURS] if library == OURS else [f"{library}.{part}" for part in _SKLEARN_MODULES]
    for module in modules:
        if importlib.util.find_spec(module) and hasattr(importlib.import_module(module), name):
            return getattr(importlib.import_module(module), name)
    raise LookupError(f"{library} has no {name}")


def same_class(name: str, *peers: str, **parameters: Any) -> dict[str, Callable[[], Any]]:
    """Contenders that share scikit-learn's class name and parameters: nearwood and `peers`."""
    return {
        library: lambda library=library: estimator_class(library, name)(**parameters)
        for library in (OURS, *peers)
    }


def best_time(job: Callable[[], Any]) -> tuple[float, Any]:
    """The best of as many runs as fit in half a second, nine at most, and the last result."""
    times: list[float] = []
    while sum(times) < 0.5 and len(times) < 9:
        start = time.perf_counter()
        result = job()
        times.append(time.perf_counter() - start)
    return min(times), result


def measure(case: Case, library: str) -> dict[str, float]:
    """Seconds for each step, and the quality of the answers."""
    table, model = case.table(), case.contenders[library]()
    if library == OURS:  # Compiling is measured apart, by the cold cases.
        case.predict(case.fit(model, table), table)
    if case.steps == ("both",):
        seconds, answers = best_time(lambda: case.predict(case.fit(model, table), table))
        return {"both": seconds, "quality": case.quality(table, answers)}
    fit_seconds, fitted = best_time(lambda: case.fit(model, table))
    predict_seconds, answers = best_time(lambda: case.predict(fitted, table))
    return {"fit": fit_seconds, "predict": predict_seconds, "quality": case.quality(table, answers)}
