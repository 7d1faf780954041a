"""A random forest: many different trees, whose mistakes cancel in a vote (Breiman, 2001).

One deep tree learns its table's noise. Two kinds of chance make the trees learn different noise:
each gets a bootstrap sample (as many rows as the table has, drawn with replacement), and each
question is chosen from a few features drawn at random.
"""

from math import isqrt
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nearwood.textbook.model import Model
from nearwood.textbook.tree import DecisionTree, RegressionTree


class RandomForest(Model):
    """Predict the label that most trees choose.

    Parameters
    ----------
    n_trees : int
        More trees make the vote steadier.
    max_depth : int, optional
        The most questions that one tree asks of a row.
    max_features : int, optional
        The features drawn for each question; by default, the square root of their number.
    seed : int
        Fixes every draw.
    vote : {"majority", "mean"}
        One vote a tree, or the mean of the trees' probabilities, as in scikit-learn.

    Examples
    --------
    >>> X, y = [[1], [2], [3], [7], [8], [9]], ["low"] * 3 + ["high"] * 3
    >>> print(RandomForest(n_trees=25).fit(X, y).predict([2.5]))
    low
    """

    def __init__(
        self,
        n_trees: int = 100,
        max_depth: int | None = None,
        max_features: int | None = None,
        seed: int = 0,
        vote: str = "majority",
    ) -> None:
        if vote not in ("majority", "mean"):
            raise ValueError(f"vote must be 'majority' or 'mean'; got {vote!r}.")
        self.n_trees, self.max_depth, self.max_features = n_trees, max_depth, max_features
        self.seed, self.vote = seed, vote

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Grow each tree on a bootstrap sample of its own."""
        X, y = self.check_table(X, y)
        self.classes, random = np.unique(y), np.random.default_rng(self.seed)
        self.samples = random.integers(len(X), size=(self.n_trees, len(X)))
        self.trees = [self.seedling(random).fit(X[rows], y[rows]) for rows in self.samples]
        return self

    def seedling(self, random: np.random.Generator) -> DecisionTree:
        """A tree that has yet to be fitted."""
        max_features = self.max_features or isqrt(self.n_features)
        return DecisionTree(self.max_depth, max_features=max_features, seed=random)

    def probabilities(self, row: ArrayLike) -> NDArray:
        """The share of the vote that each of `classes` gets."""
        row = self.check_row(row)
        votes = np.zeros(len(self.classes))
        for tree in self.trees:
            if self.vote == "majority":
                votes[self.classes == tree.predict(row)] += 1
            else:  # A tree's sample may have missed a class.
                votes[np.isin(self.classes, tree.classes)] += tree.probabilities(row)
        return votes / len(self.trees)

    def predict(self, row: ArrayLike) -> Any:
        """The label with the largest share."""
        winner = self.probabilities(row).argmax()
        return self.classes[winner]


class RegressionForest(RandomForest):
    """Predict a number: the mean of the trees' answers. By default a question sees every feature.

    >>> forest = RegressionForest(n_trees=25).fit([[x] for x in range(20)], range(20))
    >>> round(forest.predict([7]))
    7
    """

    def __init__(
        self,
        n_trees: int = 100,
        max_depth: int | None = None,
        max_features: int | None = None,
        seed: int = 0,
    ) -> None:
        super().__init__(n_trees, max_depth, max_features, seed)

    def seedling(self, random: np.random.Generator) -> DecisionTree:
        """A tree that has yet to be fitted."""
        return RegressionTree(self.max_depth, self.max_features, random)

    def predict(self, row: ArrayLike) -> float:
        """The trees' mean."""
        row = self.check_row(row)
        return float(np.mean([tree.predict(row) for tree in self.trees]))
