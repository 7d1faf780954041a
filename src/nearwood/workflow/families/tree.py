"""A single decision tree, tuned for depth and pruning."""

import numpy as np

from nearwood.algorithms import trees
from nearwood.workflow.families.base import Candidate, Grid, Lesson, Problem
from nearwood.workflow.families.growing import TreeFamily, grow

_DEPTHS = (1, 2, 3, 4, 6, 9, 14, 30)
_PRUNINGS = (0, 2, 5, 12, 30)  # A split must remove the impurity of this many average rows.


class DecisionTree(TreeFamily):
    name = "tree"
    label = "decision tree"

    def grids(self, problem: Problem) -> list[Grid]:
        start = Candidate(self.name).having(depth=6, pruning=2, text=problem.first_text)
        depth = "depth", _DEPTHS
        return [Grid(start, [problem.text_axis, depth, ("pruning", _PRUNINGS), depth])]

    def fit(self, candidate: Candidate, lesson: Lesson, threads: int) -> trees.Forest:
        cost = candidate["pruning"] * _impurity(lesson) / len(lesson.y)
        return grow(lesson, threads, max_depth=candidate["depth"], min_impurity_decrease=cost)

    def describe(self, candidate: Candidate) -> list[str]:
        pruned = ["pruned"] if candidate["pruning"] else []
        return [f"depth up to {candidate['depth']}", *pruned]


def _impurity(lesson: Lesson) -> float:
    """Of all the rows together: their Gini impurity, or their variance."""
    if not lesson.n_classes:
        return float(lesson.y.var())
    totals = np.bincount(lesson.y, lesson.weights)
    return float(1 - np.sum((totals / totals.sum()) ** 2))


FAMILY = DecisionTree()
