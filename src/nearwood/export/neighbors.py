"""Nearest neighbours: for each query, its distance to every training row, and then a vote."""

from typing import Any

import numpy as np

from nearwood.algorithms.matrices import SparseRows
from nearwood.algorithms.neighbors.model import WEIGHTINGS, NeighborsModel
from nearwood.export.graph import Output, Value, refusal

_METRICS = ["euclidean", "sqeuclidean", "manhattan", "chebyshev", "minkowski", "cosine"]
_METRICS += ["hamming", "gower"]


def vote(X: Value, model: NeighborsModel, k: int, weighting: Any) -> Value:
    """Each class's share of the vote, or each output's mean."""
    assert model.targets is not None
    if model.metric.name not in _METRICS:
        raise refusal("it has no operators for this distance", f"Use one of {', '.join(_METRICS)}.")
    if weighting not in WEIGHTINGS:
        raise refusal("its weights come from a Python function", "Use 'uniform' or 'distance'.")
    if not 0 < k <= model.n_voters:
        raise refusal(f"it has {model.n_voters} rows, so not {k} neighbours", "Ask for fewer.")
    row_weights = np.ones(len(model.X)) if model.row_weights is None else model.row_weights
    voters = np.flatnonzero(row_weights)
    distances, rows = _search(X, model, voters, k)
    weights = rows.pick_from(row_weights[voters])
    if weighting == "distance":
        weights = weights * _closeness(distances)
    targets = rows.pick_from(model.targets.reshape(len(model.X), -1)[voters])
    if model.n_classes:
        targets = targets.equals(np.arange(model.n_classes[0], dtype=np.int32)).astype()
    return (weights.expand(2) * targets).reduce("Sum", 1) / weights.reduce("Sum", 1, keep=True)


def _search(X: Value, model: NeighborsModel, voters: Any, k: int) -> list[Value]:
    """TopK gives a tie to the earlier row, as our own search does."""
    stored = model.X[voters]
    if isinstance(stored, SparseRows):
        X.graph.require_room(8 * len(stored) * stored.n_columns)
        stored = stored.to_dense()
    table = X.graph.add("Identity", stored).astype()

    def nearest(query: Value) -> list[Output]:
        distances = _measure(table, query, model)
        found = X.graph.add_many("TopK", [distances, [k]], 2, largest=0)
        return [Output(found[0], np.float64, (k,)), Output(found[1], np.int64, (k,))]

    return X.graph.for_each_row(X, nearest, stored.shape[1])


def _measure(table: Value, query: Value, model: NeighborsModel) -> Value:
    metric, width = model.metric, model.X.shape[1]
    if metric.name == "euclidean" and not model.has_missing:
        return _euclidean_to_whole_rows(table, query, width)
    if metric.name == "cosine":
        squares = (table * table).reduce("Sum", 1) * (query * query).reduce("Sum", 0)
        cosines = (table * query).reduce("Sum", 1) / squares.apply("Sqrt")
        return (1.0 - cosines.fill_missing(0.0)).apply("Clip", 0.0, 2.0)
    gaps = (table - query).apply("Abs")
    match metric.name:
        case "euclidean":
            return _sum_of_present(gaps * gaps, width, np.inf).apply("Sqrt")
        case "gower":
            is_mismatch = (gaps > 0.0) & (metric.weights == 0)
            terms = is_mismatch.choose(1.0, gaps * metric.weights)
            return _sum_of_present(terms, width, float(width)) / float(width)
        case "sqeuclidean":
            return (gaps * gaps).reduce("Sum", 1)
        case "manhattan":
            return gaps.reduce("Sum", 1)
        case "chebyshev":
            return gaps.reduce("Max", 1)
        case "hamming":
            return (gaps > 0.0).astype().reduce("Sum", 1) / float(width)
    return (gaps**metric.p * metric.weights).reduce("Sum", 1) ** (1 / metric.p)


def _euclidean_to_whole_rows(table: Value, query: Value, width: int) -> Value:
    """With gaps in the query alone, three passes over the table are enough."""
    is_present = query.apply("IsNaN").choose(0.0, 1.0)
    squares = ((table - query.fill_missing(0.0)) * is_present).reduce("SumSquare", 1)
    squares = squares * (float(width) / is_present.reduce("Sum", 0))
    return squares.fill_missing(np.inf).apply("Sqrt")


def _sum_of_present(terms: Value, width: int, if_none: float) -> Value:
    """Each row's sum, in which a missing term counts as the mean of the others."""
    is_missing = terms.apply("IsNaN")
    n_present = float(width) - is_missing.astype().reduce("Sum", 1)
    total = is_missing.choose(0.0, terms).reduce("Sum", 1)
    return (total * (float(width) / n_present)).fill_missing(if_none)


def _closeness(distances: Value) -> Value:
    """1 / distance. Rows at 0 take the whole vote, and rows all infinitely far share it."""
    least = distances.reduce("Min", 1, keep=True)
    is_ordinary = (least > 0.0) & (least < np.inf)
    return is_ordinary.choose(1.0 / distances, distances.equals(least).astype())
