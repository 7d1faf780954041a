"""Neighbours, exactly: every part is searched, and the parts' K nearest are merged.

A row among the K nearest in the table is among the K nearest in its own part. Parts are merged in
the table's order by a stable sort, so ties go to the earlier row, as they do on one machine.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, NoReturn

import numpy as np
from dask.delayed import Delayed
from distributed import Client
from numpy.typing import ArrayLike, NDArray
from sklearn.base import is_classifier, is_regressor

from nearwood.algorithms.matrices import Matrix
from nearwood.algorithms.neighbors import model as neighbors
from nearwood.algorithms.neighbors.ranking import Neighbors
from nearwood.cluster.connection import connect
from nearwood.cluster.parts import Part, Parts
from nearwood.cluster.survey import (
    Survey,
    read_features,
    read_targets,
    require_unchanged,
    take_survey,
)
from nearwood.cluster.tasks import compute, merged, shared, task
from nearwood.errors import InputError, ParameterError
from nearwood.estimators.parameters import whole
from nearwood.estimators.validation import check_features
from nearwood.runtime.threads import thread_count


class _Nearest(NamedTuple):
    """Three arrays of queries by neighbours, nearest first."""

    distances: NDArray[np.float64]
    rows: NDArray[np.int64]
    targets: NDArray[Any]


def fit(client: Client, estimator: Any, parts: Parts) -> "ShardedNeighbors":
    """A model that searches the table where it lies."""
    if estimator.metric == "precomputed":
        raise ParameterError("A table of distances cannot be searched in parts. Name a metric.")
    # Gower's metric divides by each column's range.
    return ShardedNeighbors(
        take_survey(client, estimator, parts, extremes=estimator.metric == "gower")
    )


class ShardedNeighbors:
    """K nearest neighbours in a table that stays in parts, as `nearwood.cluster.fit` returns it.

    Each call passes over the table once, so ask many queries at a time. For more than fit in
    memory, use `nearwood.cluster.predict`.

    Attributes
    ----------
    cluster : str, Client or None
        Where searches run, as in `connect`. It may be changed.
    n_samples_fit_, n_features_in_, feature_names_in_, classes_
        As in the estimator.
    """

    def __init__(self, survey: Survey) -> None:
        self._survey, self.n_samples_fit_ = survey, survey.n_rows
        self.cluster: Any = None
        known = ("n_features_in_", "feature_names_in_", "classes_")
        vars(self).update((n, value) for n, value in vars(survey.primer).items() if n in known)

    def kneighbors(
        self, X: ArrayLike, n_neighbors: int | None = None, return_distance: bool = True
    ) -> Any:
        """The distances to each query's nearest rows, and those rows' numbers in the table."""
        distances, rows, _ = self._poll(X, n_neighbors).nearest
        return (distances, rows) if return_distance else rows

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The label that wins each query's vote, or its neighbours' mean."""
        return self._poll(X).predict(X)

    def predict_proba(self, X: ArrayLike) -> NDArray[np.float64]:
        """Each class's share of each query's vote."""
        if not is_classifier(self._survey.primer):
            raise InputError("Only a KNeighborsClassifier has probabilities. Use predict.")
        return self._poll(X).predict_proba(X)

    def to_record(self) -> NoReturn:
        raise InputError("This model is its table, so it is not saved. Keep the table, and refit.")

    def polling(self, queries: Delayed, k: int | None = None) -> Delayed:
        """The task of a `Poll` for the queries that another task gives."""
        survey, primer = self._survey, self._survey.shared_primer
        k = survey.primer.n_neighbors if k is None else k
        n_voters = int(survey.counts[:, survey.class_weights > 0].sum())
        if not whole(1, n_voters).accepts(k):
            raise ParameterError(f"n_neighbors must be an int from 1 to {n_voters}, not {k!r}.")
        table, weights = task(_read_queries, queries, primer), survey.class_weights
        search = {"k": k, "class_weights": weights}
        found = [
            survey.parts.on(i, _search_part, table, primer, rows=survey.rows_of(i), **search)
            for i in np.flatnonzero(survey.counts @ weights).tolist()
        ]
        return task(Poll, merged(_merge_nearest, found, k=k), primer, class_weights=weights)

    def _poll(self, X: ArrayLike, k: int | None = None) -> "Poll":
        if hasattr(X, "dask"):
            raise InputError("For a Dask collection, use nearwood.cluster.predict(model, X, out).")
        check_features(self._survey.primer, X, sparse=True)  # Before any worker is troubled.
        polling = self.polling(shared(X), k)
        with connect(self.cluster) as client:
            return compute(client, [polling])[0]


@dataclass
class Poll:
    """The neighbours of some queries. For those same queries, it answers as a model does."""

    nearest: _Nearest
    primer: Any
    class_weights: NDArray[np.float64]

    @property
    def classes_(self) -> NDArray[Any]:
        return self.primer.classes_

    def predict(self, _: ArrayLike) -> NDArray[Any]:
        if not _has_targets(self.primer):
            raise InputError("NearestNeighbors has no targets to predict. Use kneighbors.")
        voters, found = self._voters()
        return self.primer._labels(voters.vote(found, self.primer._weighting))

    def predict_proba(self, _: ArrayLike) -> NDArray[np.float64]:
        voters, found = self._voters()
        return voters.shares(found, self.primer._weighting)[0]

    def _voters(self) -> tuple[neighbors.NeighborsModel, Neighbors]:
        """A model whose rows are the neighbours alone, so that the vote is the usual one."""
        distances, _, targets = self.nearest
        weights = self.class_weights[targets.ravel()] if is_classifier(self.primer) else None
        voters = replace(self.primer._fitted, targets=targets.ravel(), row_weights=weights)
        return voters, Neighbors(distances, np.arange(targets.size).reshape(targets.shape))


def _has_targets(primer: Any) -> bool:
    return is_classifier(primer) or is_regressor(primer)


def _read_queries(X: Any, primer: Any) -> Matrix | None:
    return check_features(primer, X, sparse=True) if np.shape(X)[0] else None


def _search_part(
    part: Part, queries: Matrix | None, primer: Any, k: int, rows: range, class_weights: NDArray
) -> _Nearest:
    if queries is None:
        return _Nearest(*np.empty((3, 0, k)))
    require_unchanged(len(part) == len(rows))
    X, threads = read_features(part, primer), thread_count(primer.n_jobs)
    y = read_targets(part, primer) if _has_targets(primer) else np.zeros(len(X), np.int8)
    weights = None if class_weights.all() else class_weights[y]  # Weight 0 is nobody's neighbour.
    shard = neighbors.fit(X, None, primer._settings(), weights=weights, threads=threads)
    shard = replace(shard, metric=primer._fitted.metric)
    distances, places = shard.kneighbors(queries, min(k, shard.n_voters), threads=threads)
    return _Nearest(distances, rows.start + places, y[places])


def _merge_nearest(found: list[_Nearest], k: int) -> _Nearest:
    joined = [np.hstack(arrays) for arrays in zip(*found, strict=True)]
    nearest = joined[0].argsort(axis=1, kind="stable")[:, :k]
    return _Nearest(*(np.take_along_axis(array, nearest, axis=1) for array in joined))
