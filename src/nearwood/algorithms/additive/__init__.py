"""Scores that are a sum of one term for each column: naive Bayes and the linear machines.

    score[i, c] = bias[c] + sum_j term(X[i, j], c, j)

`terms` adds them up for a block of rows, and `scorer` turns the block into answers while it is
still in the cache. Sums are float64 whatever X is.
"""

from nearwood.algorithms.additive.kernels import TILE_ROWS
from nearwood.algorithms.additive.scorer import Scorer, UnscorableError
from nearwood.algorithms.additive.terms import Bells, Linear, Lines, Lookup, Term

__all__ = ["TILE_ROWS", "Bells", "Linear", "Lines", "Lookup", "Scorer", "Term", "UnscorableError"]
