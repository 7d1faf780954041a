"""Naive Bayes: start from how common each class is, and let each feature shift the odds.

Bayes' rule:      P(class | row) = P(class) P(row | class) / P(row)
The naive step:   P(row | class) = P(feature 1 | class) P(feature 2 | class) ...

The step pretends that, within a class, the features are independent. The three models differ
only in what P(feature | class) is: a bell curve, a word's frequency, or a coin's bias.
"""

from abc import abstractmethod
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nearwood.textbook.model import Model


def bayes_rule(priors: ArrayLike, likelihoods: ArrayLike) -> NDArray:
    """P(class | evidence), from P(class) and P(evidence | class).

    One person in 100 is ill. A test finds 90% of the ill, and wrongly 5% of the healthy.
    Most of those who test positive are healthy:

    >>> bayes_rule(priors=[0.01, 0.99], likelihoods=[0.90, 0.05]).round(2).tolist()
    [0.15, 0.85]
    """
    joint = np.multiply(priors, likelihoods)
    return joint / joint.sum()


class NaiveBayes(Model):
    """Bayes' rule over features that are taken to be independent."""

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Count the classes, and describe the rows of each."""
        X, y = self.check_table(X, y)
        self.classes, counts = np.unique(y, return_counts=True)
        self.priors = counts / len(y)
        self.describe([X[y == label] for label in self.classes])
        return self

    @abstractmethod
    def describe(self, groups: list[NDArray]) -> None:
        """Learn P(feature | class) from each class's rows."""

    @abstractmethod
    def evidence(self, row: NDArray) -> NDArray:
        """log P(feature | class), for each class and feature."""

    def probabilities(self, row: ArrayLike) -> NDArray:
        """P(class | row) for each of `classes`."""
        # A long product of small numbers rounds to 0, so add logarithms instead. Dividing every
        # likelihood by the largest then changes nothing, as Bayes' rule divides by their sum.
        logs = self.evidence(self.check_row(row)).sum(axis=1)
        return bayes_rule(self.priors, np.exp(logs - logs.max()))

    def predict(self, row: ArrayLike) -> Any:
        """The most probable class."""
        winner = self.probabilities(row).argmax()
        return self.classes[winner]


class GaussianNB(NaiveBayes):
    """For measurements: within a class, each feature follows a bell curve.

    Every variance is widened by `smoothing` times the table's largest, so that none is 0.

    >>> X, y = [[150], [160], [180], [190]], ["short", "short", "tall", "tall"]
    >>> GaussianNB().fit(X, y).probabilities([169]).round(2).tolist()
    [0.77, 0.23]
    """

    def __init__(self, smoothing: float = 1e-9) -> None:
        self.smoothing = smoothing

    def describe(self, groups: list[NDArray]) -> None:
        widening = self.smoothing * (np.vstack(groups).var(axis=0).max() or 1)
        self.means = np.array([rows.mean(axis=0) for rows in groups])
        self.variances = np.array([rows.var(axis=0) for rows in groups]) + widening

    def evidence(self, row: NDArray) -> NDArray:
        return -((row - self.means) ** 2 / self.variances + np.log(2 * np.pi * self.variances)) / 2


class MultinomialNB(NaiveBayes):
    """For word counts: a class draws each word from a bag of its own.

    Every count starts at `alpha`, so that one unseen word cannot rule a class out.

    >>> counts = [[3, 0], [0, 3]]  # Of "prize" and "lunch".
    >>> MultinomialNB().fit(counts, ["spam", "work"]).probabilities([1, 0]).round(2).tolist()
    [0.8, 0.2]
    """

    def __init__(self, alpha: float = 1.0) -> None:
        self.alpha = alpha

    def describe(self, groups: list[NDArray]) -> None:
        counts = np.array([rows.sum(axis=0) for rows in groups]) + self.alpha
        self.frequencies = counts / counts.sum(axis=1, keepdims=True)

    def evidence(self, row: NDArray) -> NDArray:
        return row * np.log(self.frequencies)


class BernoulliNB(NaiveBayes):
    """For yes-or-no features: each is a coin toss, so a word's absence is evidence too.

    A value above 0 is a yes. Both sides of every coin start with `alpha` tosses.

    >>> present = [[1, 0], [0, 1]]  # "prize" and "lunch".
    >>> BernoulliNB().fit(present, ["spam", "work"]).probabilities([1, 0]).round(2).tolist()
    [0.8, 0.2]
    """

    def __init__(self, alpha: float = 1.0) -> None:
        self.alpha = alpha

    def describe(self, groups: list[NDArray]) -> None:
        self.chances = np.array(
            [
                ((rows > 0).sum(axis=0) + self.alpha) / (len(rows) + 2 * self.alpha)
                for rows in groups
            ]
        )

    def evidence(self, row: NDArray) -> NDArray:
        return np.log(np.where(row > 0, self.chances, 1 - self.chances))
