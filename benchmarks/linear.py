"""LinearSVC and LinearSVR, on standardised tables and on real text as tf-idf."""

from functools import partial
from typing import Any

from benchmarks.harness import Case, same_class
from benchmarks.svm import WEIGHTS_AND_SCORES, fresh, graded, iris
from benchmarks.tables import Table, load, load_text


def numbers(name: str, rows: int | None = None) -> Table:
    return load(name).head(rows).standardised()


def case(name: str, words: str, table: Any, **parameters: Any) -> Case:
    settings = "".join(f", {key}={value}" for key, value in parameters.items())
    contenders = same_class(name, "sklearn", random_state=0, **parameters)
    return Case(f"{name}, {words}{settings}", table, contenders)


fortunes = partial(load_text, "fortunes", tfidf=True)
glosses = partial(load_text, "glosses", tfidf=True)
classify, regress = partial(case, "LinearSVC"), partial(case, "LinearSVR")
CASES = [
    *(classify(name, partial(numbers, name)) for name in ("spam", "letter", "shuttle", "synth")),
    classify("fashion 500", partial(numbers, "fashion", 500)),
    classify("spam", partial(numbers, "spam"), loss="hinge"),
    classify("spam", partial(numbers, "spam"), penalty="l1"),
    classify("satellite", partial(numbers, "satellite"), multi_class="crammer_singer"),
    classify("text of fortunes, 36 classes", fortunes),
    classify("text of fortunes, two classes", partial(fortunes, two_classes=True)),
    # With more rows than columns, scikit-learn's "auto" picks its slower solver.
    classify("text of glosses, 45 classes", glosses, dual=True),
    classify("text of glosses, two classes", partial(glosses, two_classes=True), dual=True),
    classify("counts of fortunes, two classes", partial(load_text, "fortunes", two_classes=True)),
    classify("text of glosses, two classes", partial(glosses, two_classes=True), loss="hinge"),
    classify("text of glosses, two classes", partial(glosses, two_classes=True), penalty="l1"),
    regress("diamonds", partial(numbers, "diamonds")),
    regress("diamonds", partial(numbers, "diamonds"), loss="squared_epsilon_insensitive"),
    regress("text of glosses", lambda: graded(glosses(two_classes=True))),
    classify("500,000 fresh rows", partial(fresh, 500_000)),
    Case(
        "LinearSVC, weights, decision_function",
        partial(fresh, 20_000, 4),
        same_class("LinearSVC", "sklearn"),
        **WEIGHTS_AND_SCORES,
    ),
    classify("iris", iris),
    classify("iris", iris, loss="hinge"),
    classify("iris", iris, penalty="l1"),
    classify("iris", iris, multi_class="crammer_singer"),
    regress("iris", lambda: graded(iris())),
]
