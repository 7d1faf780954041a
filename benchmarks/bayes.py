"""Naive Bayes, on tables of numbers, on real text and on categories."""

from functools import partial
from typing import Any

import numpy as np

from benchmarks.harness import Case, same_class
from benchmarks.tables import Table, load, load_text


def probabilities(model: Any, table: Table) -> Any:
    return model.predict_proba(table.X_test)


def accuracy_of_likeliest(table: Table, answers: Any) -> float:
    return float(np.mean(answers.argmax(axis=1) == table.y_test))


def letter_codes() -> Table:
    return load("letter").with_features(lambda X: X.astype(np.int64))


def named_letters() -> Table:
    table, names = load("letter"), np.array([f"letter {chr(65 + code)}" for code in range(26)])
    return table._replace(y=names[table.y], y_test=names[table.y_test])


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
]
