"""Naive Bayes, on tables of numbers, on real text and on categories."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.naive_bayes import CategoricalNB, GaussianNB

from benchmarks.harness import Case, same_class
from benchmarks.tables import Table, load, load_text
from benchmarks.trees import FLIGHT_CATEGORIES

CODED = [f"x{column}" for column in FLIGHT_CATEGORIES]


def probabilities(model: Any, table: Table) -> Any:
    return model.predict_proba(table.X_test)


def accuracy_of_likeliest(table: Table, answers: Any) -> float:
    return float(np.mean(answers.argmax(axis=1) == table.y_test))


def letter_codes() -> Table:
    return load("letter").with_features(lambda X: X.astype(np.int64))


def named_letters() -> Table:
    table, names = load("letter"), np.array([f"letter {chr(65 + code)}" for code in range(26)])
    return table._replace(y=names[table.y], y_test=names[table.y_test])


def log_probabilities(model: Any, table: Table) -> Any:
    return model.predict_log_proba(table.X_test)


def in_batches(model: Any, table: Table) -> Any:
    model, classes = clone(model), np.unique(table.y[:1000])
    for start in range(0, len(table.y), 10_000):
        batch = slice(start, start + 10_000)
        model.partial_fit(table.X[batch], table.y[batch], classes)
    return model


def with_weights(model: Any, table: Table) -> Any:
    return model.fit(table.X, table.y, np.linspace(1, 2, len(table.y)))


def as_frames(name: str) -> Table:
    return load(name).with_features(lambda X: pd.DataFrame(X.astype(np.float64)).add_prefix("x"))


def text_by_column() -> Table:
    return load_text("glosses").with_features(lambda X: X.tocsc())


def mixed_flights() -> Table:
    return as_frames("flights").with_features(lambda X: X.astype(dict.fromkeys(CODED, "category")))


class TwoModels:
    """What MixedNB does, from scikit-learn's models of numbers and of categories."""

    def fit(self, X: Any, y: Any) -> "TwoModels":
        self._numbers = GaussianNB().fit(X.drop(columns=CODED), y)
        self._codes = CategoricalNB(min_categories=200, fit_prior=False).fit(X[CODED], y)
        return self

    def predict(self, X: Any) -> Any:
        logs = self._numbers.predict_joint_log_proba(X.drop(columns=CODED))
        return (logs + self._codes.predict_joint_log_proba(X[CODED])).argmax(axis=1)


def case(kind: str, words: str, table: Any, **options: Any) -> Case:
    return Case(f"{kind}, {words}", table, same_class(f"{kind}NB", "sklearn"), **options)


NUMBERS = ("spam", "satellite", "letter", "shuttle", "flights", "synth", "fashion")
COUNTERS = ("Multinomial", "Complement", "Bernoulli")
CASES = [
    *(case("Gaussian", name, partial(load, name)) for name in NUMBERS),
    case("Gaussian", "letter, text labels", named_letters),
    case(
        "Gaussian",
        "letter, probabilities",
        partial(load, "letter"),
        predict=probabilities,
        quality=accuracy_of_likeliest,
    ),
    *(case(kind, "fashion", partial(load, "fashion")) for kind in ("Multinomial", "Bernoulli")),
    *(
        case(kind, f"text of {name}", partial(load_text, name))
        for name in ("fortunes", "glosses")
        for kind in COUNTERS
    ),
    *(
        case(kind, "text of glosses, two classes", partial(load_text, "glosses", two_classes=True))
        for kind in ("Multinomial", "Bernoulli")
    ),
    case("Categorical", "letter", letter_codes),
    case("Gaussian", "synth, partial_fit", partial(load, "synth"), fit=in_batches, steps=("fit",)),
    case("Gaussian", "synth, weights", partial(load, "synth"), fit=with_weights, steps=("fit",)),
    case(
        "Gaussian",
        "flights, log probabilities",
        partial(load, "flights"),
        predict=log_probabilities,
        quality=accuracy_of_likeliest,
    ),
    case("Gaussian", "synth as a float64 frame", partial(as_frames, "synth")),
    case("Multinomial", "letter as a float64 frame", partial(as_frames, "letter")),
    case("Multinomial", "text of glosses, stored by column", text_by_column),
    Case("Mixed, flights", mixed_flights, same_class("MixedNB") | {"sklearn": TwoModels}),
]
