"""The nearest-neighbour model: keep the training rows, and let those near a query vote."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.matrices import Matrix, SparseRows, kernel_ready, require_width
from nearwood.algorithms.neighbors import metrics, votes
from nearwood.algorithms.neighbors.neighborhoods import Neighborhoods
from nearwood.algorithms.neighbors.ranking import Neighbors
from nearwood.algorithms.neighbors.search import Search, check_rows
from nearwood.algorithms.neighbors.votes import Found, Weighting
from nearwood.algorithms.records import Record, require, require_indices, require_shape
from nearwood.errors import InputError

WEIGHTINGS = ("uniform", "distance")


@dataclass(frozen=True)
class Settings:
    """How to find neighbours and count their votes. `p` belongs to the "minkowski" metric."""

    n_neighbors: int = 5
    weighting: Weighting = "uniform"
    metric: str | Callable[..., float] = "euclidean"
    p: float | None = 2.0
    metric_params: Mapping[str, Any] | None = None


@dataclass(frozen=True, eq=False)
class NeighborsModel(Record):
    """Training rows and their targets: a column for each output, of class codes or of numbers.

    `n_classes` has an entry for each output of a classifier, and is empty otherwise. A row whose
    weight is 0 is nobody's neighbour. Where a method takes X=None, the queries are the training
    rows, and none is its own neighbour.
    """

    X: Matrix
    has_missing: bool
    metric: metrics.Metric
    targets: NDArray[np.int32] | NDArray[np.float64] | None
    n_classes: tuple[int, ...]
    row_weights: NDArray[np.float64] | None
    n_neighbors: int
    weighting: Any

    @cached_property
    def _search(self) -> Search:
        return self._new_search(frugal=False)

    @cached_property
    def _frugal_search(self) -> Search:
        return self._new_search(frugal=True)

    def _new_search(self, frugal: bool) -> Search:
        weights = self.row_weights
        rows = None if weights is None or weights.all() else np.flatnonzero(weights)
        return Search(self.X, self.has_missing, self.metric, rows, frugal)

    @cached_property
    def n_voters(self) -> int:
        """The number of rows that can be neighbours."""
        return len(self.X) if self.row_weights is None else int(np.count_nonzero(self.row_weights))

    def kneighbors(
        self, X: Matrix | None, k: int | None = None, *, threads: int = 1, frugal: bool = False
    ) -> Neighbors:
        """The distances and rows of each query's k nearest, with ties to the earlier row.

        `frugal` is for a command, where seconds of compiling outweigh milliseconds of searching.
        """
        search = self._frugal_search if frugal else self._search
        k, n_rows = self.n_neighbors if k is None else int(k), self.n_voters
        if not 0 < k <= n_rows - (X is None):
            raise InputError(
                f"Expected n_neighbors {'<' if X is None else '<='} n_samples_fit, but n_neighbors "
                f"= {k}, n_samples_fit = {n_rows}. Ask for fewer neighbours, or fit on more rows."
            )
        if X is not None:
            require_width(X, self.X.shape[1])
            return search.nearest(X, k, threads)
        distances, rows = search.nearest(self.X, k + 1, threads)
        others = rows != np.arange(len(rows))[:, None]
        others[others.all(axis=1), -1] = False  # Earlier copies have pushed the row itself out.
        return Neighbors(distances[others].reshape(-1, k), rows[others].reshape(-1, k))

    def radius_neighbors(self, X: Matrix | None, radius: Any, *, threads: int = 1) -> Neighborhoods:
        """The rows within a radius, or within each query's own radius, in the table's order."""
        queries = self.X if X is None else X
        require_width(queries, self.X.shape[1])
        try:
            radii = np.asarray(radius, np.float64)
        except (TypeError, ValueError):
            radii = np.array(np.nan)
        if radii.shape not in ((), (len(queries),)) or not (radii >= 0).all():
            raise InputError("radius must be a number of 0 or more, or one for each query.")
        found = self._search.within(queries, np.full(len(queries), radii), threads)
        return found.only(found.rows != found.owners()) if X is None else found

    def vote_weights(self, found: Found, weighting: Weighting | None = None) -> NDArray[np.float64]:
        """The weight of each neighbour's vote: that of its distance times that of its row."""
        weights = votes.weigh(found, weighting or self.weighting)
        return weights if self.row_weights is None else weights * self.row_weights[found.rows]

    def shares(self, found: Found, weighting: Weighting | None = None) -> list[NDArray[np.float64]]:
        """For each output, each class's share of the vote."""
        weights = self.vote_weights(found, weighting)
        outputs = zip(self._outputs, self.n_classes, strict=True)
        return [votes.class_shares(found, weights, *output) for output in outputs]

    def vote(
        self, found: Found, weighting: Weighting | None = None, *, threads: int = 1
    ) -> NDArray[Any]:
        """The winning class codes or the means, in the shape of the targets."""
        weighting = weighting or self.weighting
        if not self.n_classes:
            return votes.means(found, self.vote_weights(found, weighting), self._given_targets)
        if isinstance(found, Neighbors) and not callable(weighting):
            return self._running_votes(found, weighting, threads)[:, -1]
        return self._join([shares.argmax(axis=1) for shares in self.shares(found, weighting)])

    def predict(self, X: Matrix | None, *, threads: int = 1) -> NDArray[Any]:
        """Class codes, or numbers."""
        return self.vote(self.kneighbors(X, threads=threads), threads=threads)

    def predict_proba(self, X: Matrix | None, *, threads: int = 1) -> NDArray[np.float64]:
        """Each class's share of the vote, for the first output."""
        return self.shares(self.kneighbors(X, threads=threads))[0]

    def vote_each(
        self, found: Neighbors, ks: Sequence[int], weighting: Weighting | None = None
    ) -> NDArray[Any]:
        """The vote of the K nearest in `found`, for each K in `ks`."""
        weighting = weighting or self.weighting
        if not 0 < min(ks) <= max(ks) <= found.rows.shape[1]:
            raise InputError(f"Each K must be from 1 to {found.rows.shape[1]}, unlike {ks}.")
        if callable(weighting):  # It may weigh a row by the others, so each K needs its own call.
            nearest = (Neighbors(found.distances[:, :k], found.rows[:, :k]) for k in ks)
            return np.array([self.vote(part, weighting) for part in nearest])
        return self._running_votes(found, weighting).swapaxes(0, 1)[np.subtract(ks, 1)]

    def _running_votes(
        self, found: Neighbors, weighting: Weighting, threads: int = 1
    ) -> NDArray[Any]:
        weights = self.vote_weights(found, weighting)
        if not self.n_classes:
            return self._join([votes.running_means(found, weights, y) for y in self._outputs])
        outputs = zip(self._outputs, self.n_classes, strict=True)
        return self._join(
            [votes.running_winners(found, weights, y, n, threads) for y, n in outputs]
        )

    @property
    def _given_targets(self) -> NDArray[Any]:
        if self.targets is None:
            raise InputError("This model was fitted without targets, so it can only search.")
        return self.targets

    @cached_property
    def _outputs(self) -> list[NDArray[Any]]:
        targets = self._given_targets
        return list(kernel_ready(targets.reshape(len(targets), -1).T, targets.dtype))

    def _join(self, outputs: list[NDArray[Any]]) -> NDArray[Any]:
        is_flat = self.targets is not None and self.targets.ndim == 1
        return outputs[0] if is_flat else np.stack(outputs, axis=-1)

    def check(self) -> None:
        X, targets, weights = self.X, self.targets, self.row_weights
        require(len(X.shape) == 2 and min(X.shape) > 0, "the training rows have the wrong shape")
        takes_sparse = self.metric.name in metrics.TAKE_SPARSE
        require(takes_sparse or not isinstance(X, SparseRows), "the metric needs dense rows")
        self.metric.check_width(X.shape[1])
        try:
            has_missing = _check_training_rows(X, self.metric, 1)
        except InputError:
            has_missing = None
        require(has_missing == self.has_missing, "the training rows do not suit the metric")
        known = isinstance(self.weighting, str) and self.weighting in WEIGHTINGS
        require(self.n_neighbors > 0 and known, "the vote is malformed")
        if weights is not None:
            require_shape("the row weights", weights, len(X))
            require(weights.min() >= 0 and 0 < weights.max() < np.inf, "a weight is out of range")
        if targets is None:
            require(not self.n_classes, "the targets are missing")
            return
        fits = targets.ndim in (1, 2) and len(targets) == len(X) and targets.size
        require(fits, "the targets have the wrong shape")
        n_coded = len(self._outputs) if targets.dtype == np.int32 else 0
        require(len(self.n_classes) == n_coded, "the targets do not match the classes")
        for codes, n_classes in zip(self._outputs, self.n_classes, strict=False):
            require(n_classes <= max(len(X), 1 << 20), "there are too many classes")
            require_indices("the targets", codes, n_classes)


def fit(
    X: Matrix,
    y: NDArray[Any] | None,
    settings: Settings,
    *,
    weights: NDArray[np.float64] | None = None,
    n_levels: NDArray[np.int32] | None = None,
    n_classes: int | Sequence[int] | None = None,
    threads: int = 1,
) -> NeighborsModel:
    """Keep X, without a copy; an index is built when queries have made it worth its cost.

    Whole numbers in y are class codes, and floats are values to average; y may have a column for
    each of several outputs. Give `n_classes` if the highest class may be absent from y. Only the
    "gower" metric reads `n_levels`.
    """
    metric = metrics.resolve(settings.metric, settings.p, settings.metric_params, X, n_levels)
    has_missing = _check_training_rows(X, metric, threads)
    if not (callable(settings.weighting) or settings.weighting in WEIGHTINGS):
        raise InputError(f"weighting must be one of {WEIGHTINGS}, not {settings.weighting!r}.")
    if any(column is not None and len(column) != len(X) for column in (y, weights)):
        raise InputError("y and the weights must have one entry for each row of X.")
    if weights is not None and not weights.any():
        raise InputError("Every row has a weight of zero. Give at least one a positive weight.")
    counts: tuple[int, ...] = ()
    if y is not None and y.dtype.kind != "f":
        y = kernel_ready(y, np.int32)
        least = y.reshape(len(y), -1).max(axis=0) + 1
        counts = tuple(np.maximum(least, n_classes or 0).tolist())
        if y.min() < 0:
            raise InputError("Class codes must be 0 or more.")
    elif y is not None:
        y = np.array(y, np.float64)
    weights = None if weights is None else np.array(weights, np.float64)
    k = int(settings.n_neighbors)
    return NeighborsModel(X, has_missing, metric, y, counts, weights, k, settings.weighting)


def _check_training_rows(X: Matrix, metric: metrics.Metric, threads: int) -> bool:
    if len(X) == 0:
        raise InputError("X has 0 rows. Pass at least one.")
    if metric.name == "precomputed" and len(X) != X.shape[1]:
        raise InputError(
            f"Precomputed matrix must be square, but its shape is {X.shape}. Fit on the distances "
            "between the training rows."
        )
    return check_rows(X, metric, threads)
