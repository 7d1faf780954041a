"""From neighbours to predictions: each has a weight, and votes for its class or its value."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.neighbors.ranking import Neighborhoods, Neighbors
from nearwood.errors import InputError
from nearwood.runtime.jit import kernel
from nearwood.runtime.simd import Memory

Found: TypeAlias = Neighbors | Neighborhoods
Weighting: TypeAlias = str | Callable[[Any], Any]


def weigh(found: Found, weighting: Weighting) -> NDArray[np.float64]:
    """The weight that each neighbour's distance earns it."""
    if weighting == "uniform":
        return np.ones(found.rows.shape)
    if callable(weighting):
        weights = _weigh_by_function(found, weighting)
    else:
        with np.errstate(divide="ignore", over="ignore"):
            weights = 1 / found.distances
    if weights.size and not 0 < weights.min() <= weights.max() < np.inf:
        # Rows of infinite weight take the whole vote. Rows that are all infinitely far share it.
        owners, flat = found.owners(), weights.reshape(-1)
        touching = flat == np.inf
        flat[:] = np.where(_any_by_query(found, touching)[owners], touching, flat)
        flat[~_any_by_query(found, flat != 0)[owners]] = 1
    return weights


def _any_by_query(found: Found, mask: NDArray[np.bool_]) -> NDArray[np.bool_]:
    return np.bincount(found.owners()[mask], minlength=found.n_queries) > 0


def _weigh_by_function(found: Found, function: Callable[[Any], Any]) -> NDArray[np.float64]:
    if isinstance(found, Neighbors):
        weights = np.array(function(found.distances.copy()), np.float64, order="C")
    else:
        weights = np.concatenate(list(function(found.split(found.distances.copy()))), dtype=float)
    if weights.shape != found.rows.shape or not (weights > -np.inf).all():
        raise InputError("The weights function must return one number for each distance.")
    if not _any_by_query(found, weights.reshape(-1) != 0)[found.owners()].all():
        raise InputError(
            "All neighbors of some sample get zero weights from the weights function. Leave at "
            "least one of them a vote."
        )
    return weights


def class_shares(
    found: Found, weights: NDArray[np.float64], codes: NDArray[np.int32], n_classes: int
) -> NDArray[np.float64]:
    """Each class's share of each query's vote; all 0 for a query with no neighbours."""
    cells = found.owners() * n_classes + codes[found.rows.reshape(-1)]
    tallies = np.bincount(cells, weights.reshape(-1), found.n_queries * n_classes)
    tallies = tallies.reshape(-1, n_classes).astype(np.float64, copy=False)
    totals = tallies.sum(axis=1, keepdims=True)
    return np.divide(tallies, totals, out=tallies, where=totals != 0)


def means(found: Found, weights: NDArray[np.float64], values: NDArray[Any]) -> NDArray[np.float64]:
    """The weighted mean of each query's neighbours; NaN if it has none."""
    owners, weights = found.owners(), weights.reshape(-1)
    totals = np.bincount(owners, weights * values[found.rows.reshape(-1)], found.n_queries)
    with np.errstate(invalid="ignore"):
        return totals / np.bincount(owners, weights, found.n_queries)


def running_means(found: Neighbors, weights: Any, values: NDArray[Any]) -> NDArray[np.float64]:
    """In column j, the weighted mean of the j + 1 nearest."""
    return np.cumsum(weights * values[found.rows], axis=1) / np.cumsum(weights, axis=1)


def running_winners(
    found: Neighbors, weights: Any, codes: NDArray[np.int32], n_classes: int
) -> NDArray[np.int32]:
    """In column j, the class that wins among the j + 1 nearest; in a tie, the lowest."""
    votes = codes[found.rows]
    winners = np.empty_like(votes)
    _count_votes(votes, weights, np.zeros(n_classes), winners)
    return winners


@kernel
def _count_votes(votes: Memory, weights: Memory, tallies: Memory, winners: Memory) -> None:
    """Weights are not negative, so only the class that has just gained can take the lead."""
    for query in range(len(votes)):
        winner, lead = 0, 0.0
        for j in range(votes.shape[1]):
            code = votes[query, j]
            tally = tallies[code] = tallies[code] + weights[query, j]
            if (tally > lead) | ((tally == lead) & (code < winner)):
                winner, lead = code, tally
            winners[query, j] = winner
        for j in range(votes.shape[1]):
            tallies[votes[query, j]] = 0
