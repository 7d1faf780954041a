"""A fitted tree's nodes, as rectangles of the view and as words."""

from collections import deque
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearwood.views.playground.marks import HIGHLIGHT, Mark, corners, mark
from nearwood.views.playground.scene import Place, Scene, View


class Diagram(NamedTuple):
    """One tree, by node. A leaf's branches are negative."""

    feature: list[int]
    threshold: list[float]
    yes: list[int]
    no: list[int]
    answer: list[Any]  #: The class, or the mean, of the node's points.


@dataclass(frozen=True, eq=False)
class Node:
    scene: Scene
    diagram: Diagram
    box: View
    index: int = 0
    depth: int = 0
    parent: "Node | None" = None
    is_yes: bool = False  #: The answer to the parent's question that leads here.

    @property
    def is_leaf(self) -> bool:
        return self.diagram.yes[self.index] < 0

    @property
    def feature(self) -> int:
        return self.diagram.feature[self.index]

    @property
    def threshold(self) -> float:
        return self.diagram.threshold[self.index]

    @property
    def answer(self) -> Any:
        return self.diagram.answer[self.index]

    @property
    def label(self) -> int | None:
        return None if self.scene.is_regression else self.answer

    def branch(self, is_yes: bool) -> "Node":
        sides = list(self.box)
        sides[2 * self.feature + is_yes] = self.threshold  # A yes lowers the upper side.
        index = (self.diagram.yes if is_yes else self.diagram.no)[self.index]
        return Node(self.scene, self.diagram, View(*sides), index, self.depth + 1, self, is_yes)

    def branches(self) -> list["Node"]:
        return [self.branch(True), self.branch(False)]

    def path_to(self, place: Place) -> list["Node"]:
        """The nodes from here to the leaf that holds a place."""
        path = [node := self]
        while not node.is_leaf:
            path.append(node := node.branch(place[node.feature] <= node.threshold))
        return path

    def questions(self) -> list["Node"]:
        """The nodes from here down that ask a question, level by level."""
        found, waiting = [], deque([self])
        while waiting:
            if not (node := waiting.popleft()).is_leaf:
                found.append(node)
                waiting += node.branches()
        return found

    def holds(self, X: NDArray[np.float64]) -> NDArray[np.bool_]:
        """Which rows reach this node."""
        held, node = np.ones(len(X), bool), self
        while (parent := node.parent) is not None:
            held &= (X[:, parent.feature] <= parent.threshold) == node.is_yes
            node = parent
        return held

    def cut(self) -> list[Place]:
        """The ends of the line along which the question divides the box."""
        ends = self.box.span(1 - self.feature)
        return [(end, self.threshold) if self.feature else (self.threshold, end) for end in ends]

    def leaf_mark(self, opacity: float) -> Mark:
        """What the node would answer if it were a leaf: a colour, or a level."""
        if self.scene.is_regression:
            return mark(
                "line",
                [(end, self.answer) for end in self.box.span(0)],
                HIGHLIGHT,
                2.5,
                min(1, 3 * opacity),
            )
        return mark("area", corners(self.box), self.label, opacity=opacity)

    def question(self) -> str:
        threshold = self.scene.view.wording(self.feature, self.threshold)
        return f"{self.scene.axes[self.feature]} ≤ {threshold}?"

    def verdict(self) -> str:
        if self.scene.is_regression:
            return f"{self.scene.axes[1]} = {self.scene.view.wording(1, self.answer)}"
        return self.scene.classes[self.answer]
