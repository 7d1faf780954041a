"""The five families, with default settings, on real tables: accuracy and time."""

import time
from collections.abc import Callable, Iterator
from typing import Any

import nearwood
from benchmarks.harness import best_time, score
from benchmarks.lessons.ladder import duration
from benchmarks.tables import Table, load

TABLES = ("spam", "satellite", "letter", "shuttle", "flights", "fashion")
MOST_ROWS, MOST_TEST_ROWS = 30_000, 10_000
FAMILIES = {
    "Neighbours": lambda: nearwood.KNeighborsClassifier(),
    "Tree": lambda: nearwood.DecisionTreeClassifier(random_state=0),
    "Forest": lambda: nearwood.RandomForestClassifier(random_state=0),
    "Naive Bayes": lambda: nearwood.GaussianNB(),
    "SVM": lambda: nearwood.SVC(),
}


def prepared(name: str) -> Table:
    """Neighbours and the SVM need columns on one scale, which pixels already have."""
    table = load(name).head(MOST_ROWS, MOST_TEST_ROWS)
    return table if name == "fashion" else table.standardised()


def measure(make: Callable[[], Any], table: Table) -> dict[str, float]:
    """Each run has a new model, so that an index built on first use is paid for."""
    times = []

    def run(table: Table) -> Any:
        start = time.perf_counter()
        model = make().fit(table.X, table.y)
        fitted = time.perf_counter()
        answers = model.predict(table.X_test)
        times.append((fitted - start, time.perf_counter() - fitted))
        return answers

    run(table.head(5_000, 1_000))  # Compile, or load what is compiled.
    answers = best_time(lambda: run(table))[1]
    fit, predict = map(min, zip(*times[1:], strict=True))
    return {"quality": score(table, answers), "fit": fit, "predict": predict}


def report() -> Iterator[str]:
    results = {}
    for name in TABLES:
        table = prepared(name)
        label = f"{name}, {len(table.X):,} x {table.X.shape[1]}"
        results[label] = [measure(make, table) for make in FAMILIES.values()]
    for title, key in (("Accuracy", "quality"), ("Fit", "fit"), ("Predict", "predict")):
        yield f"| {title} | {' | '.join(FAMILIES)} |\n|---|{'--:|' * len(FAMILIES)}"
        spell, choose = ("{:.3f}".format, max) if key == "quality" else (duration, min)
        for label, found in results.items():
            best = spell(choose(each[key] for each in found))
            cells = [spell(each[key]) for each in found]
            yield f"| {label} | {' | '.join(f'**{c}**' if c == best else c for c in cells)} |"
        yield ""
