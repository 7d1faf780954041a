"""A single decision tree: one is grown for each depth, and serves every amount of pruning."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms import trees
from nearwood.workflow.families.base import Candidate, Grid, Lesson, Problem
from nearwood.workflow.families.growing import TreeFamily, grow
from nearwood.workflow.features import Inputs

_DEPTHS = (1, 2, 3, 4, 6, 9, 14, 30)
_PRUNINGS = (30, 10, 4, 2, 0)  # A leaf must remove the impurity of this many average rows.
_ROWS_A_PRUNING = 10  # Harder pruning than the rows can afford leaves only the root.


class DecisionTree(TreeFamily):
    name = "tree"
    label = "decision tree"

    def grids(self, problem: Problem) -> list[Grid]:
        start = Candidate(self.name).having(depth=6, pruning=0, text=problem.first_text)
        return [Grid(start, [problem.text_axis, ("depth", _DEPTHS)])]

    def fit(self, candidate: Candidate, lesson: Lesson, threads: int) -> trees.Forest:
        tree = grow(lesson, threads, max_depth=candidate["depth"])
        return _prune(tree, candidate["pruning"], lesson)

    def describe(self, candidate: Candidate) -> list[str]:
        pruned = ["pruned"] if candidate["pruning"] else []
        return [f"depth up to {candidate['depth']}", *pruned]

    def variants(
        self, candidate: Candidate, lesson: Lesson, held: Inputs, threads: int
    ) -> Iterator[tuple[Candidate, NDArray[np.float64]]]:
        tree = self.fit(candidate.having(pruning=0), lesson, threads)
        for pruning in _PRUNINGS:
            if pruning * _ROWS_A_PRUNING <= len(lesson.y):
                outputs = self.outputs(_prune(tree, pruning, lesson), held, threads)
                yield candidate.having(pruning=pruning), outputs


def _prune(tree: trees.Forest, pruning: int, lesson: Lesson) -> trees.Forest:
    if not pruning:
        return tree
    if lesson.n_classes:
        totals = np.bincount(lesson.y, lesson.weights)
        impurity = 1 - np.sum((totals / totals.sum()) ** 2)
    else:
        impurity = lesson.y.var()
    return trees.prune(tree, float(pruning * impurity / len(lesson.y)))


FAMILY = DecisionTree()
