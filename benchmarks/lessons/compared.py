"""The five families, with default settings, on real tables: accuracy and time."""

from collections.abc import Iterator
from functools import partial

import nearwood
from benchmarks.harness import OURS, Case, measure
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


def report() -> Iterator[str]:
    results = {}
    for name in TABLES:
        table = prepared(name)
        label = f"{name}, {len(table.X):,} x {table.X.shape[1]}"
        cases = [Case(name, partial(Table, *table), {OURS: make}) for make in FAMILIES.values()]
        results[label] = [measure(case, OURS) for case in cases]
    for title, key in (("Accuracy", "quality"), ("Fit", "fit"), ("Predict", "predict")):
        yield f"| {title} | {' | '.join(FAMILIES)} |\n|---|{'--:|' * len(FAMILIES)}"
        spell, choose = ("{:.3f}".format, max) if key == "quality" else (duration, min)
        for label, found in results.items():
            best = spell(choose(each[key] for each in found))
            cells = [spell(each[key]) for each in found]
            yield f"| {label} | {' | '.join(f'**{c}**' if c == best else c for c in cells)} |"
        yield ""
