"""Searches on dense rows."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.neighbors import distances
from nearwood.algorithms.neighbors.metrics import Metric
from nearwood.algorithms.neighbors.ranking import tabulator
from nearwood.algorithms.neighbors.scan import Scan


class DenseSearch(Scan):
    least_queries = 8

    def __init__(self, X: Any, has_missing: bool, metric: Metric) -> None:
        self.n_rows, self._X, self._metric = len(X), X, metric
        name = metric.name + "_with_gaps" * has_missing
        self._measure = getattr(distances, name)
        self._weights = np.ones(X.shape[1]) if metric.weights is None else metric.weights.ravel()

    @cached_property
    def with_gaps(self) -> "DenseSearch":
        return DenseSearch(self._X, True, self._metric)

    def tabulate(self, Q: Any, start: int, stop: int, threads: int) -> NDArray[np.float64]:
        table = np.empty((stop - start, self.n_rows))
        arguments = self._X, Q, self._weights, self._metric.p, start, table
        tabulator(self._measure)(*arguments, 0, self.n_rows)
        return table
