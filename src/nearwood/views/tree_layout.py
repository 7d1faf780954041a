"""Where each box of a tree's drawing goes, and what it says. Plots and the report both draw this.

The drawn leaves stand at x = 0, 1, 2 ..., and a question midway between its two branches, so boxes
up to 1 wide never overlap. The answer "yes" always leads left.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from math import isfinite
from typing import Any, NamedTuple

import numpy as np

from nearwood.workflow.dataset import Feature
from nearwood.workflow.explain.naming import cell_text, is_day, number_text
from nearwood.workflow.guesses import listed

_MOST_LEVELS = 4  # That one question names.


class Box(NamedTuple):
    """One node as it is drawn."""

    node: int
    parent: int | None  #: The node whose question leads here.
    is_yes: bool
    x: float
    depth: int
    question: str  #: Empty where the drawing ends.
    answer: str  #: The commonest class, or the mean.
    code: int | None  #: That class's position; None for a mean.
    shares: tuple[float, ...]  #: Of each class; empty for a mean.
    n_rows: int
    impurity: float
    n_hidden: int  #: Questions below this box that the depth limit hides.


class Drawing(NamedTuple):
    """Every box, each after its branches, so the root is last."""

    boxes: list[Box]
    n_leaves: int
    depth: int


def lay_out(
    nodes: Any,
    features: Sequence[Feature],
    classes: Sequence[str] = (),
    *,
    max_depth: int = 3,
    merge: bool = True,
    with_gaps: Collection[str] = (),
) -> Drawing:
    """Place the top of a tree, given as `Nodes` in preorder.

    With `merge`, a branch whose leaves all answer alike becomes one leaf. Questions about the
    columns in `with_gaps` also say where a missing cell goes.
    """
    layout = _Layout(nodes, features, classes, max_depth, merge, with_gaps)
    layout.place(0, None, False, 0, {})
    return Drawing(layout.boxes, layout.n_leaves, max(box.depth for box in layout.boxes))


@dataclass
class _Layout:
    nodes: Any
    features: Sequence[Feature]
    classes: Sequence[str]
    max_depth: int
    merge: bool
    with_gaps: Collection[str]
    boxes: list[Box] = field(default_factory=list)
    n_leaves: int = 0

    def place(
        self, node: int, parent: int | None, is_yes: bool, depth: int, open_to: dict[int, set[int]]
    ) -> float:
        """Add a node and all below it, and return its x. `open_to`: the levels that get here."""
        n_questions = self._count_questions(node)
        if n_questions and depth < self.max_depth:
            question, branches = self._ask(node, open_to)
            yes, no = (
                self.place(child, node, side == 0, depth + 1, levels)
                for side, (child, levels) in enumerate(branches)
            )
            x, n_questions = (yes + no) / 2, 0
        else:
            question, x = "", float(self.n_leaves)
            self.n_leaves += 1
        rows = int(self.nodes.n_rows[node]), float(self.nodes.impurity[node])
        answer = self._answer(node)
        self.boxes.append(
            Box(node, parent, is_yes, x, depth, question, *answer, *rows, n_questions)
        )
        return x

    def _count_questions(self, node: int) -> int:
        """In this branch; none if it is to be merged. The root keeps its question."""
        last = node
        while self.nodes.right[last] >= 0:
            last = self.nodes.right[last]
        branch = slice(node, last + 1)
        if self.merge and node:
            values = self.nodes.value[branch][self.nodes.left[branch] < 0]
            answers = values.argmax(axis=1) if self.classes else values
            if np.all(answers == answers[0]):
                return 0
        return int(last - node) // 2

    def _answer(self, node: int) -> tuple[str, int | None, tuple[float, ...]]:
        value = self.nodes.value[node]
        if not self.classes:
            return ", ".join(map(number_text, value)), None, ()
        code = int(value.argmax())
        return self.classes[code], code, tuple((value / (value.sum() or 1)).tolist())

    def _ask(
        self, node: int, open_to: dict[int, set[int]]
    ) -> tuple[str, list[tuple[int, dict[int, set[int]]]]]:
        """The question, then the branches for yes and no with the levels that reach each."""
        nodes, j = self.nodes, int(self.nodes.feature[node])
        feature, levels = self.features[j], [open_to, open_to]
        if node in nodes.categories:
            possible = open_to.get(j, set(range(len(feature.levels))))
            left = possible & set(map(int, nodes.categories[node]))
            levels = [open_to | {j: left}, open_to | {j: possible - left}]
            test, yes_is_left = _category_test(feature, left, possible - left)
        else:
            test, yes_is_left = _number_test(feature, float(nodes.threshold[node]))
        if test is None:
            test, yes_is_left = f"{feature.name} is missing", bool(nodes.missing_left[node])
        elif feature.column in self.with_gaps and nodes.missing_left[node] == yes_is_left:
            test += ", or missing"
        branches = [(int(nodes.left[node]), levels[0]), (int(nodes.right[node]), levels[1])]
        return f"{test}?", branches if yes_is_left else branches[::-1]


def _category_test(feature: Feature, left: set[int], right: set[int]) -> tuple[str | None, bool]:
    """Name the side with fewer levels. No test means that only missing cells are parted."""
    yes_is_left = len(left) <= len(right)
    names = [feature.levels[code] for code in sorted(left if yes_is_left else right)]
    if not names:
        return None, True
    text = " or ".join(listed([name]) for name in names)
    if len(names) > 2:
        text = f"one of {listed(names, _MOST_LEVELS)}"
    return f"{feature.name} is {text}", yes_is_left


def _number_test(feature: Feature, threshold: float) -> tuple[str | None, bool]:
    if not isfinite(threshold):
        return None, True
    if feature.kind == "yes/no":
        return f"{feature.name} is yes", False
    if feature.kind == "text":
        return f"{feature.name} (weight over {number_text(threshold, 2)})", False
    name = feature.column if is_day(feature) else feature.name
    return f"{name} ≤ {cell_text(feature, threshold)}", True
