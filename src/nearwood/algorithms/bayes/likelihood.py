"""A model's smoothed pieces, as the terms of one sum of logarithms."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.additive import Bells, Linear, Lookup, Scorer, Term
from nearwood.algorithms.bayes.numbers import Curves
from nearwood.algorithms.bayes.shares import LimitScorer, LogShares, Table
from nearwood.algorithms.bayes.words import WordWeights


class Factor(NamedTuple):
    """A term, with what is the same for every row and so goes into the bias."""

    term: Term
    bias: Table | float = 0.0  #: For each class.
    unlisted: Table | float = 0.0  #: What `term.parts` lacks, for each class and column.

    def parts(self, row: Table) -> Table:
        return self.term.parts(row) + self.unlisted


class Piece(NamedTuple):
    """The logarithms of one group of columns, and their orders in alpha if any is not 0."""

    logs: Factor
    orders: Factor | None = None


def number_piece(curves: Curves, skip_missing: bool) -> Piece:
    return Piece(Factor(Bells(curves.table, skip_missing), 0.0 if skip_missing else curves.heights))


def level_piece(shares: LogShares, borders: NDArray[np.int64], skip_missing: bool) -> Piece:
    tables = (table for table in shares if table is not None)
    return Piece(*(Factor(Lookup(table, borders, skip_missing)) for table in tables))


def word_piece(weights: WordWeights, threshold: float | None) -> Piece:
    def factor(present: Table | None, absent: Table | None) -> Factor | None:
        if absent is None:
            return None if present is None else Factor(Linear(present, threshold))
        # Every word starts as absent, so that only the present ones need be visited.
        change = -absent if present is None else present - absent
        return Factor(Linear(change, threshold), absent.sum(axis=1), absent)

    logs, orders = map(factor, weights.present, weights.absent or (None, None))
    assert logs is not None
    return Piece(logs, orders)


def join(pieces: Sequence[Piece], log_prior: Table) -> Scorer:
    """The scorer of the joint log-likelihood, which takes one matrix for each piece."""
    terms, bias = [piece.logs.term for piece in pieces], log_prior
    for piece in pieces:
        bias = bias + piece.logs.bias
    orders = {i: piece.orders for i, piece in enumerate(pieces) if piece.orders}
    if not orders:
        return Scorer(terms, bias)
    order_bias = sum((factor.bias for factor in orders.values()), np.zeros(len(bias)))
    order_terms = [factor.term for factor in orders.values()]
    return LimitScorer(terms, bias, Scorer(order_terms, order_bias), list(orders))
