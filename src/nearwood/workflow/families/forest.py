"""A random forest, tuned for the columns that a split may choose from and the size of a leaf."""

import math
from itertools import pairwise

from nearwood.algorithms import trees
from nearwood.workflow.families.base import Candidate, Grid, Lesson, Problem
from nearwood.workflow.families.growing import TreeFamily, grow

_N_TREES = 100
_LEAVES = (1, 3, 8, 20, 50)
_FEWEST_LEAVES = 20  # With fewer, a forest may win by luck while it says next to nothing.
_FEWEST_FOR_A_THIRD, _MOST_FOR_SHARES = 14, 300  # Columns. Below, a third is about the root.
_ROWS_A_LEAF_ROW = 60_000  # Leaves grow with the table, which bounds the size of the model.


class RandomForest(TreeFamily):
    name = "forest"
    label = "random forest"

    def grids(self, problem: Problem) -> list[Grid]:
        shares: list[str | float] = ["sqrt"]
        if not problem.analyzers and 1 < problem.n_columns <= _MOST_FOR_SHARES:
            shares += [0.33, 0.6] if problem.n_columns >= _FEWEST_FOR_A_THIRD else [0.6, 1.0]
        start = Candidate(self.name).having(
            features=shares[0] if problem.n_classes else shares[:2][-1],
            leaf=1,
            trees=range(_N_TREES),
            most_rows=problem.most_rows,
            text=problem.first_text,
        )
        leaves = [leaf for leaf in _LEAVES if leaf == 1 or leaf * _FEWEST_LEAVES <= problem.n_rows]
        return [Grid(start, [problem.text_axis, ("features", shares), ("leaf", leaves)])]

    def fit(self, candidate: Candidate, lesson: Lesson, threads: int) -> trees.Forest:
        drawn = min(len(lesson.y), candidate["most_rows"])
        return grow(
            lesson,
            threads,
            candidate["trees"],
            n_trees=_N_TREES,
            bootstrap=True,
            max_samples=drawn if drawn < len(lesson.y) else None,
            max_features=candidate["features"],
            min_samples_leaf=_leaf(candidate, drawn),
        )

    def describe(self, candidate: Candidate) -> list[str]:
        share = candidate["features"]
        features = [] if share == "sqrt" else [f"{share:.0%} of the columns a split"]
        leaf = [f"at least {candidate['leaf']} rows a leaf"] if candidate["leaf"] > 1 else []
        return [f"{_N_TREES} trees", *features, *leaf]

    def parts(self, candidate: Candidate, n_parts: int) -> list[Candidate]:
        borders = sorted({_N_TREES * part // n_parts for part in range(n_parts + 1)})
        return [candidate.having(trees=range(*ends)) for ends in pairwise(borders)]

    def join(self, models: list[trees.Forest]) -> trees.Forest:
        return models[0] if len(models) == 1 else trees.join(models)

    def limits(self, candidate: Candidate, n_rows: int) -> str | None:
        drawn = min(n_rows, candidate["most_rows"])
        leaf = _leaf(candidate, drawn)
        if (drawn, leaf) == (n_rows, candidate["leaf"]):
            return None
        return (
            f"To bound its time and size, each tree draws {drawn:,} rows, at least {leaf} a leaf."
        )


def _leaf(candidate: Candidate, n_rows: int) -> int:
    return max(candidate["leaf"], math.ceil(n_rows / _ROWS_A_LEAF_ROW))


FAMILY = RandomForest()
