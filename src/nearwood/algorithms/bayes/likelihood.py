"""A model's smoothed pieces, as the terms of one sum of logarithms."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.additive import Bells, Linear, Lines, Lookup, Scorer, Term
from nearwood.algorithms.bayes.numbers import Curves
from nearwood.algorithms.bayes.shares import LimitScorer, LogShares, Table
from nearwood.algorithms.bayes.words import WordSmoother
from nearwood.runtime.threads import run_in_blocks

_STRIP_CELLS = 1 << 16


class Factor(NamedTuple):
    """A term, with what is the same for every row and so goes into the bias."""

    term: Term
    bias: Table | float = 0.0  #: For each class.
    unlisted: Callable[[], Table | float] = float  #: What `term.parts` lacks.

    def parts(self, row: Table) -> Table:
        return self.term.parts(row) + self.unlisted()


class Piece(NamedTuple):
    """The logarithms of one group of columns, and their orders in alpha if any is not 0."""

    logs: Factor
    orders: Factor | None = None


def number_piece(curves: Curves, skip_missing: bool) -> Piece:
    return Piece(Factor(Bells(curves.table, skip_missing), 0.0 if skip_missing else curves.heights))


def level_piece(shares: LogShares, borders: NDArray[np.int64], skip_missing: bool) -> Piece:
    tables = (table for table in shares if table is not None)
    return Piece(*(Factor(Lookup(table, borders, skip_missing)) for table in tables))


def word_piece(smoother: WordSmoother, threads: int) -> Piece:
    """The table is built a strip at a time, in the cache: it can be far larger than X."""
    (n_classes, n_words), settings = smoother.counts.shape, smoother.settings
    strip = n_words if smoother.is_scaled else 1 + _STRIP_CELLS // n_classes

    def factor(field: str) -> Factor:
        lines = Lines(n_classes, n_words)

        def tables(words: slice) -> list[Table]:
            sides = [side for side in smoother.weigh(words) if side]
            found = [getattr(side, field) for side in sides]
            return [np.zeros_like(sides[0].logs) if table is None else table for table in found]

        def fill(start: int, stop: int) -> Table | float:
            present, *absent = tables(slice(start, stop))
            # Every word starts as absent, so that only the present ones need be visited.
            lines.fill(start, present - absent[0] if absent else present)
            return absent[0].sum(axis=1) if absent else 0.0

        bias = sum(run_in_blocks(fill, n_rows=n_words, block_rows=strip, threads=threads))
        return Factor(Linear(lines, settings.threshold), bias, lambda: sum(tables(slice(None))[1:]))

    return Piece(factor("logs"), None if np.all(settings.alpha) else factor("orders"))


class Likelihood(NamedTuple):
    """The pieces, and the scorer of their sum, which takes one matrix for each."""

    pieces: list[Piece]
    scorer: Scorer


def join(pieces: list[Piece], log_prior: Table) -> Likelihood:
    terms, bias = [piece.logs.term for piece in pieces], log_prior
    for piece in pieces:
        bias = bias + piece.logs.bias
    orders = {i: piece.orders for i, piece in enumerate(pieces) if piece.orders}
    if not orders:
        return Likelihood(pieces, Scorer(terms, bias))
    order_bias = np.zeros(len(bias)) + sum(factor.bias for factor in orders.values())
    order_scorer = Scorer([factor.term for factor in orders.values()], order_bias)
    return Likelihood(pieces, LimitScorer(terms, bias, order_scorer, list(orders)))
