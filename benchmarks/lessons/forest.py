"""A random forest, step by step: growing 100 trees on 16,000 letters; asking about 4,000."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

import nearwood
from benchmarks.lessons.ladder import Step, climb, first_rows
from benchmarks.tables import Table, load
from nearwood import textbook
from nearwood.runtime.jit import kernel

N_TREES, SOME = 100, 0.05


def by_the_book(table: Table) -> Any:
    return textbook.RandomForest(n_trees=1).fit(table.X, table.y).predict_batch


def tree_by_tree(table: Table) -> Any:
    """The textbook's loop around nearwood's tree."""
    X, y, random, trees = table.X, table.y, np.random.default_rng(0), []
    for seed in range(N_TREES):
        tree = nearwood.DecisionTreeClassifier(max_features="sqrt", random_state=seed)
        rows = random.integers(len(y), size=len(y))
        trees.append(tree.fit(X[rows], y[rows]))
    return lambda X: vote(np.array([tree.predict(X) for tree in trees]))


def vote(labels: NDArray) -> Any:
    """The commonest label in each column of (trees, rows)."""
    n_rows, n_classes = labels.shape[1], labels.max() + 1
    cells = (labels + n_classes * np.arange(n_rows)).ravel()
    return np.bincount(cells, minlength=n_rows * n_classes).reshape(n_rows, -1).argmax(axis=1)


def tuned(table: Table, n_jobs: int | None) -> Any:
    forest = nearwood.RandomForestClassifier(N_TREES, random_state=0, n_jobs=n_jobs)
    return forest.fit(table.X, table.y)


GROWING = [
    Step("The textbook", by_the_book, 1 / N_TREES),
    Step("The same loop around nearwood's tree", tree_by_tree),
    Step("nearwood, one thread", lambda table: tuned(table, 1).predict),
    Step("nearwood, all threads", lambda table: tuned(table, None).predict),
]


def walk(
    X: Any, feature: Any, threshold: Any, yes: Any, no: Any, label: Any, answers: NDArray
) -> None:
    """The textbook's walk, on a tree that is kept as arrays."""
    for i in range(len(X)):
        node = 0
        while yes[node] >= 0:
            node = yes[node] if X[i][feature[node]] <= threshold[node] else no[node]
        answers[i] = label[node]


compiled_walk = kernel(walk)


@kernel
def walk_together(
    X: Any, feature: Any, threshold: Any, branches: Any, label: Any, answers: NDArray
) -> None:
    """Eight rows step at once, with no jump to mispredict. A leaf's branches lead to itself."""
    for start in range(0, len(X), 8):
        moved = True
        while moved:
            moved = False
            for i in range(start, min(start + 8, len(X))):
                node = answers[i]  # Each row's node, until the last line.
                answers[i] = branches[node, int(X[i, feature[node]] > threshold[node])]
                moved |= answers[i] != node
    for i in range(len(X)):
        answers[i] = label[answers[i]]


def asking(table: Table) -> list[Step]:
    """The steps of predicting, all on the same trees."""
    forest, plain, looping = tuned(table, None), [], []
    for tree in (estimator.tree_ for estimator in forest.estimators_):
        yes, no, labels = tree.children_left, tree.children_right, tree.value[:, 0].argmax(axis=1)
        questions = np.maximum(tree.feature, 0), np.array(tree.threshold)
        plain.append((*questions, np.array(yes), np.array(no), labels))
        branches = np.where(yes < 0, np.arange(len(yes)), [yes, no]).T.copy()
        looping.append((*questions, branches, labels))

    def ask(table: Table, walker: Any, trees: list[Any], share: float = 1.0) -> Any:
        X = first_rows(table, share)
        answers = np.zeros((len(trees), len(X)), np.int64)
        for tree, own in zip(trees, answers, strict=True):
            walker(X, *tree, own)
        return forest.classes_[vote(answers)]

    def predict(table: Table, n_jobs: int | None) -> Any:
        return forest.set_params(n_jobs=n_jobs).predict(table.X_test)

    return [
        Step("The textbook's walk", partial(ask, walker=walk, trees=plain, share=SOME), SOME),
        Step("Compiled", partial(ask, walker=compiled_walk, trees=plain)),
        Step(
            "Eight rows at once, with no jumps", partial(ask, walker=walk_together, trees=looping)
        ),
        Step("nearwood, one thread", partial(predict, n_jobs=1)),
        Step("nearwood, all threads", partial(predict, n_jobs=None)),
    ]


def report() -> Iterator[str]:
    table = load("letter")
    yield from climb(GROWING, table)
    yield ""
    yield from climb(asking(table), table)
