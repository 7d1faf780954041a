"""A decision tree, step by step: growing one in full on 16,000 letters.

With n rows on a side and c of a class there, the best Gini question is the one with the largest
sum, over both sides and all classes, of c^2 / n.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

import nearwood
from benchmarks.lessons.ladder import Step, climb
from benchmarks.tables import Table, load
from nearwood import textbook
from nearwood.textbook.tree import Leaf, Question


def by_the_book(table: Table) -> Any:
    return textbook.DecisionTree().fit(table.X, table.y).predict_batch


class SweepingTree(textbook.DecisionTree):
    """Sort a column, and running counts give the worth of all its questions."""

    def grow(self, X: NDArray, y: NDArray, depth: int) -> Question | Leaf:
        if (y == y[0]).all() or (X[0] == X).all():
            return Leaf(y)
        order = X.T.argsort(axis=1)
        values, n_left = np.take_along_axis(X.T, order, axis=1), np.arange(1, len(y))
        counts = (y[order][:, :, None] == np.unique(y)).cumsum(axis=1)
        left, right = counts[:, :-1], counts[:, -1:] - counts[:, :-1]
        worth = (left**2).sum(axis=2) / n_left + (right**2).sum(axis=2) / n_left[::-1]
        worth[values[:, 1:] == values[:, :-1]] = 0
        feature, cut = np.unravel_index(worth.argmax(), worth.shape)
        threshold = values[feature, cut : cut + 2].mean()
        yes = X[:, feature] <= threshold
        branches = [self.grow(X[side], y[side], depth + 1) for side in (yes, ~yes)]
        return Question(int(feature), threshold, *branches)


def with_numpy(table: Table) -> Any:
    return SweepingTree().fit(table.X, table.y).predict_batch


@njit(cache=True)
def worth_of(left: NDArray, totals: NDArray, n_left: int, n_rows: int) -> float:
    left_squares = right_squares = 0
    for c in range(len(left)):
        left_squares += left[c] ** 2
        right_squares += (totals[c] - left[c]) ** 2
    return left_squares / n_left + right_squares / (n_rows - n_left)


@njit(cache=True)
def cut_by_sorting(column: NDArray, y: NDArray, rows: NDArray, totals: NDArray) -> tuple:
    """The worth of the column's best question, and the values on either side of its threshold."""
    rows, left, best = rows[column[rows].argsort()], np.zeros_like(totals), (0.0, 0, 0)
    for i in range(1, len(rows)):
        left[y[rows[i - 1]]] += 1
        if column[rows[i - 1]] < column[rows[i]]:
            worth = worth_of(left, totals, i, len(rows))
            if worth > best[0]:
                best = worth, column[rows[i - 1]], column[rows[i]]
    return best


@njit(cache=True)
def cut_by_counting(
    column: NDArray, y: NDArray, rows: NDArray, totals: NDArray, tally: NDArray
) -> tuple:
    """The same, from a tally with a line for each rank, whose last cell is the line's sum."""
    for row in rows:
        tally[column[row], y[row]] += 1
        tally[column[row], -1] += 1
    left, n_left, last, best = np.zeros_like(totals), 0, 0, (0.0, 0, 0)
    for rank in range(len(tally)):
        if tally[rank, -1]:
            worth = worth_of(left, totals, n_left, len(rows)) if n_left else 0.0
            if worth > best[0]:
                best = worth, last, rank
            for c in range(len(left)):
                left[c] += tally[rank, c]
            n_left, last = n_left + tally[rank, -1], rank
            tally[rank] = 0
    return best


@njit(cache=True)
def grow(ranks: NDArray, y: NDArray, counting: bool) -> NDArray:
    """For each node: its label, column, the ranks about its threshold, and its first branch."""
    n_classes, nodes = y.max() + 1, np.zeros((2 * len(y), 5), np.int64)
    tally = np.zeros((ranks.max() + 1, n_classes + 1), np.int64)
    waiting, n_nodes = [(0, np.arange(len(y)))], 1
    while waiting:
        node, rows = waiting.pop()
        totals, most = np.bincount(y[rows], minlength=n_classes), 0.0
        nodes[node, 0] = totals.argmax()
        for j in range(len(ranks) if totals.max() < len(rows) else 0):
            if counting:
                worth, low, high = cut_by_counting(ranks[j], y, rows, totals, tally)
            else:
                worth, low, high = cut_by_sorting(ranks[j], y, rows, totals)
            if worth > most:
                most, nodes[node, 1:] = worth, (j, low, high, n_nodes)
        if most:
            yes = ranks[nodes[node, 1]][rows] <= nodes[node, 2]
            waiting += [(n_nodes, rows[yes]), (n_nodes + 1, rows[~yes])]
            n_nodes += 2
    return nodes


def compiled(table: Table, counting: bool) -> Any:
    values, ranks = zip(*(np.unique(c, return_inverse=True) for c in table.X.T), strict=True)
    nodes = grow(np.array(ranks), table.y.astype(np.int64), counting)

    def predict(row: NDArray) -> int:
        label, j, low, high, first = nodes[0]
        while first:
            is_no = row[j] > (values[j][low] + values[j][high]) / 2
            label, j, low, high, first = nodes[first + is_no]
        return label

    return lambda X: np.array([predict(row) for row in X])


def tuned(table: Table) -> Any:
    return nearwood.DecisionTreeClassifier(random_state=0).fit(table.X, table.y).predict


STEPS = [
    Step("The textbook", by_the_book),
    Step("Sort each column, and keep running counts", with_numpy),
    Step("Compiled", partial(compiled, counting=False)),
    Step("Count by rank, and sort nothing in a node", partial(compiled, counting=True)),
    Step("nearwood", tuned),
]


def report() -> Iterator[str]:
    return climb(STEPS, load("letter"))
