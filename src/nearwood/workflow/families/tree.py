"""A single decision tree, tuned for depth and for the size of its leaves."""

from nearwood.algorithms import trees
from nearwood.workflow.families.base import Candidate, Grid, Lesson, Problem
from nearwood.workflow.families.growing import TreeFamily, describe_leaf, grow


class DecisionTree(TreeFamily):
    name = "tree"
    label = "decision tree"

    def grids(self, problem: Problem) -> list[Grid]:
        start = Candidate(self.name).having(depth=6, leaf=1, text=problem.first_text)
        return [
            Grid(
                start,
                [problem.text_axis, ("depth", (2, 3, 4, 6, 9, 14, None)), ("leaf", (1, 3, 8, 20))],
            )
        ]

    def fit(self, candidate: Candidate, lesson: Lesson, threads: int) -> trees.Forest:
        return grow(
            lesson, threads, max_depth=candidate["depth"], min_samples_leaf=candidate["leaf"]
        )

    def describe(self, candidate: Candidate) -> list[str]:
        return [f"depth {candidate['depth']}", *describe_leaf(candidate["leaf"])]


FAMILY = DecisionTree()
