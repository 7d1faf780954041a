"""A decision tree: a game of twenty questions, learnt from a table (Breiman et al., CART, 1984).

Try every question of the form "is feature j <= t?", keep the one that unmixes the targets most,
and do the same again on each side of it. To predict, answer the questions down to a leaf.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nearwood.textbook.impurity import Impurity, gini, information_gain
from nearwood.textbook.model import Model


@dataclass
class Leaf:
    """The targets of the training rows that end here."""

    targets: NDArray


@dataclass
class Question:
    """Is row[feature] <= threshold?"""

    feature: int
    threshold: float
    yes: "Question | Leaf"
    no: "Question | Leaf"


class DecisionTree(Model):
    """Predict the most common label in a row's leaf.

    Parameters
    ----------
    max_depth : int, optional
        The most questions that a row is asked. Without it, the tree learns the table by heart.
    impurity : function of class shares
        `gini` or `entropy`.
    max_features : int, optional
        Choose each question from only this many features, drawn at random, as a forest does.
    seed : int or Generator
        Fixes those draws.

    Examples
    --------
    >>> tree = DecisionTree().fit([[1], [2], [8], [9]], ["low", "low", "high", "high"])
    >>> print(tree.root.threshold, tree.predict([3]))
    5.0 low
    """

    def __init__(
        self,
        max_depth: int | None = None,
        impurity: Impurity = gini,
        max_features: int | None = None,
        seed: int | np.random.Generator = 0,
    ) -> None:
        self.max_depth, self.impurity = max_depth, impurity
        self.max_features, self.seed = max_features, seed

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Grow the tree from its root."""
        X, y = self.check_table(X, y)
        self.classes, self.random = np.unique(y), np.random.default_rng(self.seed)
        self.root = self.grow(X, y, depth=0)
        return self

    def grow(self, X: NDArray, y: NDArray, depth: int) -> Question | Leaf:
        """Ask the best question of these rows, then grow a tree for each answer."""
        if depth == self.max_depth or (y == y[0]).all() or (X[0] == X).all():
            return Leaf(y)

        def worth(question: tuple[int, float]) -> float:
            yes = X[:, question[0]] <= question[1]
            return self.gain(y, y[yes], y[~yes])

        feature, threshold = max(self.questions(X), key=worth)
        yes = X[:, feature] <= threshold
        branches = [self.grow(X[side], y[side], depth + 1) for side in (yes, ~yes)]
        return Question(feature, threshold, *branches)

    def questions(self, X: NDArray) -> Iterator[tuple[int, float]]:
        """Each (feature, threshold) worth trying: halfway between neighbouring values."""
        features = np.flatnonzero(np.ptp(X, axis=0) > 0)
        if self.max_features is not None:
            features = self.random.permutation(features)[: self.max_features]
        for feature in features:
            values = np.unique(X[:, feature])
            for low, high in pairwise(values):
                middle = (low + high) / 2  # Between adjacent floats, this may round up to high.
                yield int(feature), float(middle if middle < high else low)

    def gain(self, y: NDArray, yes: NDArray, no: NDArray) -> float:
        """How much impurity a question removes."""
        return information_gain(y, [yes, no], self.impurity)

    def leaf(self, row: ArrayLike) -> Leaf:
        """Answer the questions until there are no more."""
        row = self.check_row(row)
        node = self.root
        while isinstance(node, Question):
            node = node.yes if row[node.feature] <= node.threshold else node.no
        return node

    def probabilities(self, row: ArrayLike) -> NDArray:
        """The share of each of `classes` in the row's leaf."""
        targets = self.leaf(row).targets
        return np.array([np.mean(targets == label) for label in self.classes])

    def predict(self, row: ArrayLike) -> Any:
        """The leaf's most common label."""
        winner = self.probabilities(row).argmax()
        return self.classes[winner]


class RegressionTree(DecisionTree):
    """Predict a number: the same tree, with variance for impurity and the mean for an answer.

    >>> RegressionTree(max_depth=1).fit([[1], [2], [8], [9]], [10, 20, 80, 90]).predict([3])
    15.0
    """

    def __init__(
        self,
        max_depth: int | None = None,
        max_features: int | None = None,
        seed: int | np.random.Generator = 0,
    ) -> None:
        super().__init__(max_depth, max_features=max_features, seed=seed)

    def gain(self, y: NDArray, yes: NDArray, no: NDArray) -> float:
        """How much variance a question removes."""
        return float(y.var() - (len(yes) * yes.var() + len(no) * no.var()) / len(y))

    def predict(self, row: ArrayLike) -> float:
        """The leaf's mean."""
        return float(self.leaf(row).targets.mean())
