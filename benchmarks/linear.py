"""LinearSVC and LinearSVR, on standardised tables and on real text as tf-idf."""

from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from benchmarks.harness import Case, same_class
from benchmarks.svm import WEIGHTS_AND_SCORES, fresh, graded, iris
from benchmarks.tables import Table, load, load_text


def numbers(name: str, rows: int | None = None) -> Table:
    return load(name).head(rows).standardised()


def fresh_words(n_rows: int, n_columns: int, is_graded: bool = False) -> Table:
    """Made-up text of 20 words a row, some far more common than others."""
    random, n_all = np.random.default_rng(n_rows), n_rows * 5 // 4
    places = np.arange(n_all).repeat(20), (random.random(20 * n_all) ** 3 * n_columns).astype(int)
    X = sparse.csr_matrix((0.4 * random.random(20 * n_all), places), (n_all, n_columns))
    y = X @ random.normal(size=n_columns)
    y = y if is_graded else (y > np.median(y)).astype(int)
    return Table(X[:n_rows], y[:n_rows], X[n_rows:], y[n_rows:])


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
    classify("300 fresh rows", partial(fresh, 300, 4), penalty="l1"),
    classify("300 rows of words", partial(fresh_words, 300, 2_000)),
    classify("300 rows of words", partial(fresh_words, 300, 2_000), penalty="l1"),
    classify("3,000 rows of words", partial(fresh_words, 3_000, 4_000), penalty="l1"),
    regress("300 rows of words", partial(fresh_words, 300, 2_000, True)),
    regress("3,000 rows of words", partial(fresh_words, 3_000, 4_000, True)),
    classify("iris", iris),
    classify("iris", iris, loss="hinge"),
    classify("iris", iris, penalty="l1"),
    classify("iris", iris, multi_class="crammer_singer"),
    regress("iris", lambda: graded(iris())),
]
