"""Naive Bayes for one kind of column: numbers, counts, presence or categories."""

from nearwood.estimators.bayes.discrete import (
    BernoulliNB,
    CategoricalNB,
    ComplementNB,
    MultinomialNB,
)
from nearwood.estimators.bayes.gaussian import GaussianNB

__all__ = ["BernoulliNB", "CategoricalNB", "ComplementNB", "GaussianNB", "MultinomialNB"]
