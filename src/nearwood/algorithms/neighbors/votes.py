"""From neighbours to predictions: each has a weight, and votes for its class or its value."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.matrices import kernel_ready
from nearwood.algorithms.neighbors.neighborhoods import Neighborhoods
from nearwood.algorithms.neighbors.ranking import Neighbors
from nearwood.errors import InputError
from nearwood.runtime.jit import kernel
from nearwood.runtime.simd import Memory, at, pointer
from nearwood.runtime.threads import run_in_blocks

_VOTES_IN_A_TASK = 1 << 15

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
        flat = weights.reshape(-1)
        touching = flat == np.inf
        flat[:] = np.where(_any_of_its_query(found, touching), touching, flat)
        flat[~_any_of_its_query(found, flat != 0)] = 1
    return weights


def _any_of_its_query(found: Found, mask: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """For each neighbour, whether the mask holds for any neighbour of the same query."""
    flat = Neighborhoods.of(found)
    return (flat.only(mask).sizes > 0).repeat(flat.sizes)


def _weigh_by_function(found: Found, function: Callable[[Any], Any]) -> NDArray[np.float64]:
    if isinstance(found, Neighbors):
        weights = np.array(function(found.distances.copy()), np.float64, order="C")
    else:
        weights = np.concatenate(list(function(found.split(found.distances.copy()))), dtype=float)
    if weights.shape != found.rows.shape or not (weights > -np.inf).all():
        raise InputError("The weights function must return one number for each distance.")
    if not _any_of_its_query(found, weights.reshape(-1) != 0).all():
        raise InputError(
            "All neighbors of some sample get zero weights from the weights function. Leave at "
            "least one of them a vote."
        )
    return weights


def class_shares(
    found: Found, weights: NDArray[np.float64], codes: NDArray[np.int32], n_classes: int
) -> NDArray[np.float64]:
    """Each class's share of each query's vote; all 0 for a query with no neighbours."""
    _, rows, starts = Neighborhoods.of(found)
    shares = np.zeros((len(starts) - 1, n_classes))
    _share_out(rows, starts, weights.ravel(), codes, shares)
    return shares


@kernel
def _share_out(
    rows: Memory, starts: Memory, weights: Memory, codes: Memory, shares: Memory
) -> None:
    for query in range(len(shares)):
        own, total = at(shares, query * shares.shape[1]), 0.0
        for i in range(pointer(starts)[query], pointer(starts)[query + 1]):
            own[pointer(codes)[pointer(rows)[i]]] += pointer(weights)[i]
        for code in range(shares.shape[1]):
            total += own[code]
        for code in range(shares.shape[1] if total else 0):
            own[code] /= total


def means(found: Found, weights: NDArray[np.float64], values: NDArray[Any]) -> NDArray[np.float64]:
    """The weighted mean of each query's neighbours' values, of any shape; NaN if it has none."""
    _, rows, starts = Neighborhoods.of(found)
    values_by_row = kernel_ready(values, np.float64).reshape(len(values), -1)
    sums = np.zeros((len(starts) - 1, values_by_row.shape[1]))
    _average(rows, starts, weights.ravel(), values_by_row, sums)
    return sums.reshape(-1, *values.shape[1:])


@kernel
def _average(rows: Memory, starts: Memory, weights: Memory, values: Memory, sums: Memory) -> None:
    n_outputs = sums.shape[1]
    for query in range(len(sums)):
        for output in range(n_outputs):
            column, total, weight = at(values, output), 0.0, 0.0
            for i in range(pointer(starts)[query], pointer(starts)[query + 1]):
                total += pointer(weights)[i] * column[pointer(rows)[i] * n_outputs]
                weight += pointer(weights)[i]
            pointer(sums)[query * n_outputs + output] = total / weight


def running_means(found: Neighbors, weights: Any, values: NDArray[Any]) -> NDArray[np.float64]:
    """In column j, the weighted mean of the j + 1 nearest."""
    return np.cumsum(weights * values[found.rows], axis=1) / np.cumsum(weights, axis=1)


def running_winners(
    found: Neighbors, weights: Any, codes: NDArray[np.int32], n_classes: int, threads: int
) -> NDArray[np.int32]:
    """In column j, the class that wins among the j + 1 nearest; in a tie, the lowest."""
    rows, winners = np.ascontiguousarray(found.rows), np.empty(found.rows.shape, np.int32)
    weights = weights.ravel()

    def count(start: int, stop: int) -> None:
        _count_votes(rows, weights, codes, np.zeros(n_classes), winners, start, stop)

    step = 1 + _VOTES_IN_A_TASK // rows.shape[1]
    run_in_blocks(count, n_rows=len(rows), block_rows=step, threads=threads)
    return winners


@kernel
def _count_votes(
    rows: Memory,
    weights: Memory,
    codes: Memory,
    tallies: Memory,
    winners: Memory,
    start: int,
    stop: int,
) -> None:
    """Weights are not negative, so only the class that has just gained can take the lead."""
    k, row, code_of, tally = rows.shape[1], pointer(rows), pointer(codes), pointer(tallies)
    for first in range(start * k, stop * k, k):
        winner, lead = 0, 0.0
        for i in range(first, first + k):
            code = code_of[row[i]]
            tally[code] += pointer(weights)[i]
            if (tally[code] > lead) | ((tally[code] == lead) & (code < winner)):
                winner, lead = code, tally[code]
            pointer(winners)[i] = winner
        for i in range(first, first + k):
            tally[code_of[row[i]]] = 0
