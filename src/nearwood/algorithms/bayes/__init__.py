"""Naive Bayes: within a class, the columns are taken to be independent.

    log P(class, row) = log P(class) + sum_j log P(cell j | class)

A fit is one pass that gathers sums for each class: `numbers` for bell curves, `levels` for
categories and `words` for counts. Sums from different rows merge exactly, and smoothing is applied
only when they are turned into scores. `model` puts the pieces together.
"""

from nearwood.algorithms.bayes.model import Evidence, NaiveBayes, fit
from nearwood.algorithms.bayes.settings import Settings

__all__ = ["Evidence", "NaiveBayes", "Settings", "fit"]
