"""Naive Bayes: the prior, plus the terms of the numbers, the categories and the counts."""

from functools import reduce
from operator import add

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.bayes import NaiveBayes
from nearwood.algorithms.bayes.shares import LogShares
from nearwood.export.graph import Value, refusal


def log_likelihoods(X: Value, model: NaiveBayes, words: Value | None = None) -> Value:
    """log P(class, row). A mixed model takes its counts as `words`."""
    numbers = codes = X
    if model.is_category is not None:
        numbers, codes = (X.columns(np.flatnonzero(model.is_category == on)) for on in (0, 1))
    terms = []
    if model.moments:
        terms.append(_of_numbers(numbers, model))
    if model.levels:
        terms.append(_of_levels(codes, model))
    if model.word_counts is not None:
        terms.append(_of_words(words or X, model))
    prior = model.log_prior
    if model.settings.kind == "complement":
        prior = np.where(model.priors > 0, 0.0, -np.inf)
    return reduce(add, terms) + prior


def _of_numbers(X: Value, model: NaiveBayes) -> Value:
    centres, scales, heights = model.curves.table.transpose(2, 0, 1)
    steps = (X.expand(2) - centres) * scales
    return (heights - steps * steps).fill_missing(0.0).reduce("Sum", 1)


def _of_levels(X: Value, model: NaiveBayes) -> Value:
    """A missing or unseen code reads a last line of zeros."""
    assert model.levels
    borders, logs = model.levels.borders.astype(np.float64), _logs(model.level_shares)
    is_known = (X >= 0.0) & (X - np.diff(borders) < 0.0)
    lines = is_known.choose(X + borders[:-1], borders[-1]).astype(np.int64)
    return lines.pick_from(np.pad(logs.T, [(0, 1), (0, 0)])).reduce("Sum", 1)


def _of_words(X: Value, model: NaiveBayes) -> Value:
    present, absent = model.word_smoother.weigh()
    if (threshold := model.settings.threshold) is not None:
        X = X.apply("Greater", threshold).astype()
    if absent is None:
        return X @ _logs(present).T
    return X @ (_logs(present) - _logs(absent)).T + _logs(absent).sum(axis=1)


def _logs(shares: LogShares) -> NDArray[np.float64]:
    if shares.orders is not None and shares.orders.any():
        raise refusal("some of its probabilities are 0", "Fit it with an alpha above 0.")
    return shares.logs
