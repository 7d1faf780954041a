"""The kernel machines: each machine, each kernel, wide and sparse tables, and probabilities."""

from functools import cache, partial
from typing import Any

import numpy as np
from sklearn.datasets import load_iris, make_classification

from benchmarks.harness import Case, same_class, score
from benchmarks.tables import Table, load, load_text, split


@cache
def scaled(name: str, rows: int = 12_000) -> Table:
    return load(name).head(rows, 2_000).standardised()


def wide_two_classes() -> Table:
    """Two groups of five kinds of clothes, with look-alikes on opposite sides."""
    table = scaled("fashion", 10_000)
    y, y_test = (np.isin(part, [0, 1, 2, 5, 8]).astype(int) for part in (table.y, table.y_test))
    return table._replace(y=y, y_test=y_test)


def precomputed() -> Table:
    table = scaled("synth", 6_000).with_features(lambda X: X.astype(np.float64))
    return table.with_features(lambda X: (X @ table.X.T / X.shape[1] + 1) ** 3)


def text(two_classes: bool) -> Table:
    return load_text("fortunes", tfidf=True, two_classes=two_classes).head(5_000, 1_000)


def iris() -> Table:
    return split(*load_iris(return_X_y=True))


def graded(table: Table) -> Table:
    """The class codes as a quantity."""
    return table._replace(y=table.y.astype(float), y_test=table.y_test.astype(float))


def fresh(n_rows: int, n_classes: int = 2) -> Table:
    """A made-up table that nothing was tuned on."""
    X, y = make_classification(
        n_rows * 5 // 4, 20, n_informative=11, n_classes=n_classes, random_state=n_rows
    )
    return split(X, y).standardised()


def products(A: Any, B: Any) -> Any:
    return A @ B.T


def with_one_query(name: str) -> Table:
    return scaled(name, 5_000).head(None, 1)


def share_inside(_: Table, answers: Any) -> float:
    return float(np.mean(answers == 1))


def probability_of_truth(table: Table, answers: Any) -> float:
    """The geometric mean of the probabilities given to the true classes."""
    return float(np.exp(np.log(answers[np.arange(len(answers)), table.y_test]).mean()))


def case(name: str, words: str, table: Any, parameters: Any = None, **options: Any) -> Case:
    contenders = same_class(name, "sklearn", "sklearnex", **parameters or {})
    return Case(f"{name}, {words}", table, contenders, **options)


PROBABILITIES = {
    "parameters": {"probability": True, "random_state": 0},
    "predict": lambda model, table: model.predict_proba(table.X_test),
    "quality": probability_of_truth,
}
WEIGHTS_AND_SCORES = {
    "fit": lambda model, table: model.fit(table.X, table.y, 1.0 + np.arange(len(table.y)) % 3),
    "predict": lambda model, table: model.decision_function(table.X_test),
    "quality": lambda table, scores: score(table, scores.argmax(axis=1)),
}
CASES = [
    *(case("SVC", name, partial(scaled, name)) for name in ("spam", "letter", "synth")),
    case("SVR", "diamonds", partial(scaled, "diamonds")),
    case("SVC", "wide two-class fashion, C=10", wide_two_classes, {"C": 10}),
    *(
        case("SVC", f"{kernel} kernel, {name}", partial(scaled, name, 6_000), {"kernel": kernel})
        for kernel in ("linear", "poly", "sigmoid")
        for name in ("satellite", "synth")
    ),
    case("SVC", "precomputed kernel, synth", precomputed, {"kernel": "precomputed"}),
    case("SVC", "sparse text, 35 classes", partial(text, False)),
    case("SVC", "sparse text, two classes", partial(text, True)),
    case("SVC", "sparse text, linear kernel", partial(text, True), {"kernel": "linear"}),
    case("SVC", "probabilities, spam", partial(scaled, "spam"), **PROBABILITIES),
    case("SVC", "probabilities, letter", partial(scaled, "letter", 6_000), **PROBABILITIES),
    case("NuSVC", "synth", partial(scaled, "synth", 6_000)),
    case("NuSVR", "diamonds", partial(scaled, "diamonds", 6_000)),
    Case(
        "OneClassSVM, synth",
        partial(scaled, "synth", 6_000),
        same_class("OneClassSVM", "sklearn"),
        quality=share_inside,
    ),
    case("SVC", "40,000 fresh rows", partial(fresh, 40_000)),
    case("SVC", "weights, decision_function", partial(fresh, 4_000, 4), **WEIGHTS_AND_SCORES),
    case("SVC", "a function as the kernel", partial(fresh, 2_000), {"kernel": products}),
    *(case(name, "iris", iris) for name in ("SVC", "NuSVC")),
    case("SVC", "probabilities, iris", iris, **PROBABILITIES),
    *(case(name, "iris", lambda: graded(iris())) for name in ("SVR", "NuSVR")),
    Case("OneClassSVM, iris", iris, same_class("OneClassSVM", "sklearn"), quality=share_inside),
    *(
        case("SVC", f"one row, {name}", partial(with_one_query, name), steps=("predict",))
        for name in ("spam", "letter")
    ),
]
