"""The decision tree and its path; the forest and its votes."""

from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms import trees
from nearwood.views.playground.marks import corners, mark
from nearwood.views.playground.models.base import Control, Model, Reasons, Rows
from nearwood.views.playground.models.nodes import Diagram, Node
from nearwood.views.playground.scene import Place
from nearwood.workflow.guesses import counted

_CLASSES_ONLY = {"task": ("classification",)}
_DEPTHS = (*range(1, 13), None)
_DEPTH_HELP = "The most questions that are asked about one place"
_MOST_LEAVES_DRAWN = 10


class Trees(Model):
    """One tree or many."""

    def fit(self, X: Rows, y: NDArray[Any]) -> None:
        chosen = self.parameters()
        settings = trees.Settings(
            chosen.get("criterion", "squared_error" if self.scene.is_regression else "gini"),
            n_trees=chosen.get("n_estimators", 1),
            bootstrap="n_estimators" in chosen,
            max_features=chosen.get("max_features"),
            max_depth=chosen["max_depth"],
            seed=chosen["random_state"],
        )
        self.settings, self.fitted = settings, trees.fit(X, y, settings)

    def answers(self, X: Rows) -> NDArray[Any]:
        predict = self.fitted.predict if self.scene.is_regression else self.fitted.predict_proba
        return predict(X, threads=self.threads)

    def parameters(self) -> dict[str, Any]:
        return super().parameters() | {"random_state": 0}

    @cached_property
    def roots(self) -> list[Node]:
        """Each tree's first question."""
        return [self._root(self.fitted.nodes(tree)) for tree in range(self.fitted.n_trees)]

    def sample(self, tree: int) -> NDArray[np.int32]:
        """How often a tree drew each point."""
        if self.settings.bootstrap:
            return self.fitted.in_bag(tree)
        return np.ones(len(self.scene.y), np.int32)

    def _root(self, nodes: trees.Nodes) -> Node:
        values = nodes.value
        answers = values[:, 0] if self.scene.is_regression else self.labels[values.argmax(axis=1)]
        columns = nodes.feature, nodes.threshold, nodes.left, nodes.right, answers
        return Node(self.scene, Diagram(*(column.tolist() for column in columns)), self.scene.view)


class Tree(Trees):
    title = "Decision tree"
    idea: ClassVar = {
        "classification": "Asks yes-or-no questions, each about one axis, until a box holds mostly "
        "one class. A deep tree builds a box for every stray point.",
        "regression": "Cuts the axis into pieces, and answers with each piece's mean height. A "
        "deep tree makes a step for every point.",
    }
    estimators: ClassVar = {
        "classification": "DecisionTreeClassifier",
        "regression": "DecisionTreeRegressor",
    }
    controls = (
        Control("max_depth", "Depth", _DEPTHS, 4, _DEPTH_HELP),
        Control(
            "criterion",
            "Impurity",
            ("gini", "entropy"),
            "gini",
            "How mixed a box is",
            _CLASSES_ONLY,
        ),
    )

    def reasons(self, star: Place) -> Reasons:
        *asked, leaf = path = self.roots[0].path_to(star)
        sentences = [
            f"{node.question()} {'Yes' if branch.is_yes else 'No'}"
            for node, branch in zip(asked, path[1:], strict=True)
        ]
        marks = [mark("line", node.cut(), width=1.5) for node in asked]
        held = self.scene.y[leaf.holds(self.scene.X)]
        if self.scene.is_regression:
            sentences.append(f"The mean of the leaf's {counted(len(held), 'point')}.")
            marks.append(mark("area", corners(leaf.box), opacity=0.1))
        else:
            agreeing = np.sum(held == leaf.label)
            sentences.append(f"In this leaf, {agreeing} of {len(held)} are {leaf.verdict()}.")
            marks += [leaf.leaf_mark(0.3), mark("line", corners(leaf.box), width=2.5)]
        return Reasons(sentences, marks)


class Forest(Trees):
    title = "Random forest"
    idea: ClassVar = {
        "classification": "Grows many trees, each on a random sample of the points, and lets them "
        "vote. Their mistakes differ, so many cancel out.",
        "regression": "Grows many trees, each on a random sample of the points, and averages them. "
        "Their steps fall in different places, so the curve is smoother.",
    }
    estimators: ClassVar = {
        "classification": "RandomForestClassifier",
        "regression": "RandomForestRegressor",
    }
    controls = (
        Control(
            "n_estimators", "Trees", (1, 2, 3, 5, 10, 25, 50, 100, 200), 100, "How many trees vote"
        ),
        Control("max_depth", "Depth", _DEPTHS, None, _DEPTH_HELP),
        Control(
            "max_features",
            "Features",
            (1, 2),
            1,
            "How many of the two axes are drawn for each split",
            _CLASSES_ONLY,
        ),
    )

    def reasons(self, star: Place) -> Reasons:
        leaves = [root.path_to(star)[-1] for root in self.roots]
        forest = counted(len(leaves), "tree")
        if self.scene.is_regression:
            heights = [leaf.answer for leaf in leaves]
            low, high = (self.scene.view.wording(1, end(heights)) for end in (min, max))
            marks = [leaf.leaf_mark(0.25) for leaf in leaves[:_MOST_LEAVES_DRAWN]]
            return Reasons(
                [f"The mean of {forest}, whose answers run from {low} to {high}."], marks
            )
        marks = [
            mark("line", corners(leaf.box), leaf.label, 1.2, 0.6)
            for leaf in leaves[:_MOST_LEAVES_DRAWN]
        ]
        shares, votes = self.answers(self.row_at(star))[0], [leaf.answer for leaf in leaves]
        are_whole = np.allclose(shares * len(votes), [votes.count(label) for label in self.labels])
        sentence = (
            f"The vote of {forest}; the boxes are some of their leaves."
            + " A mixed leaf splits its vote." * (not are_whole)
        )
        return Reasons([sentence], marks, self.class_bars(shares), sorted(votes))
