"""What the neighbour estimators share: the metric, fitting, and the two kinds of search."""

import warnings
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array, csr_matrix, issparse
from sklearn import get_config
from sklearn.base import MultiOutputMixin

from nearwood.algorithms.additive.rows import without_repeats
from nearwood.algorithms.matrices import Matrix, SparseRows
from nearwood.algorithms.neighbors import metrics, model
from nearwood.algorithms.neighbors.neighborhoods import Neighborhoods
from nearwood.algorithms.neighbors.ranking import Neighbors
from nearwood.errors import InputError, ParameterError
from nearwood.estimators import parameters as rules
from nearwood.estimators.base import Estimator
from nearwood.estimators.saved import SavedEstimator
from nearwood.estimators.validation import check_features, fitted_levels
from nearwood.frames import find_layout, is_frame
from nearwood.runtime.threads import thread_count

_KD_TREE_METRICS = ("euclidean", "manhattan", "chebyshev", "minkowski")
_DISTANCE_OBJECT = rules.Rule(lambda value: hasattr(value, "pairwise"), "a DistanceMetric")


class NeighborsEstimator(MultiOutputMixin, Estimator):
    """Base of every neighbour estimator."""

    _rules: ClassVar[dict[str, rules.Rule]] = {
        "n_neighbors": rules.whole(1) | rules.NONE,
        "max_neighbors": rules.whole(1),
        "radius": rules.real(0, ends="[]") | rules.NONE,
        "weights": rules.one_of(*model.WEIGHTINGS) | rules.FUNCTION | rules.NONE,
        "algorithm": rules.one_of("auto", "ball_tree", "kd_tree", "brute"),
        "leaf_size": rules.whole(1),
        "p": rules.real(0, ends="(]") | rules.NONE,
        "metric": rules.one_of(*metrics.NAMES) | rules.FUNCTION | _DISTANCE_OBJECT,
        "metric_params": rules.DICT | rules.NONE,
        "class_weight": rules.one_of("balanced") | rules.DICT | rules.NONE,
        "outlier_label": rules.instance_of(int | float | str | np.generic, "a label")
        | rules.ARRAY
        | rules.NONE,
        "scoring": rules.instance_of(str, "a scorer's name") | rules.FUNCTION | rules.NONE,
        "n_jobs": rules.JOBS,
    }

    def _store_search(
        self, algorithm: str, leaf_size: int, metric: Any, p: Any, metric_params: Any, n_jobs: Any
    ) -> None:
        self.algorithm, self.leaf_size, self.n_jobs = algorithm, leaf_size, n_jobs
        self.metric, self.p, self.metric_params = metric, p, metric_params

    def _training_rows(self, X: Any) -> Matrix:
        """Check the parameters and X, which may also be a fitted search or scikit-learn's tree."""
        self._check_parameters()
        self._check_hint()
        if isinstance(X, NeighborsEstimator):
            if fitted_levels(X) is not None:
                raise InputError("That search holds its categories as codes. Fit on its frame.")
            X = X._fitted.X.to_scipy() if isinstance(X._fitted.X, SparseRows) else X._fitted.X
        elif hasattr(type(X), "query_radius"):
            X = np.asarray(X.data)
        if self.metric == "precomputed":
            return self._distances(X, fitting=True)
        categories = self.metric == "gower"
        try:
            return check_features(self, X, fitting=True, sparse=True, categories=categories)
        except ValueError as error:
            if categories or not (is_frame(X) and find_layout(X)):
                raise
            raise InputError(f'{error}. For text or categories, use metric="gower".') from None

    def _fit(self, X: Matrix, y: Any = None, weights: Any = None) -> None:
        threads, levels = thread_count(self.n_jobs), fitted_levels(self)
        settings = self._settings()
        self._keep(model.fit(X, y, settings, weights=weights, n_levels=levels, threads=threads))

    def _settings(self) -> model.Settings:
        """K and the weighting are passed again at each call, so `set_params` needs no refit."""
        return model.Settings(metric=self.metric, p=self.p, metric_params=self.metric_params)

    def _check_hint(self) -> None:
        """`algorithm` changes no answer, but one that could not serve the metric is a mistake."""
        options = self.metric_params or {}
        if "p" in options and self.p is not None:
            message = "p is given twice. The one in metric_params is used: set p=None."
            warnings.warn(message, SyntaxWarning, stacklevel=5)
        if self.algorithm in ("auto", "brute"):
            return
        name, p = metrics.ALIASES.get(self.metric, self.metric), options.get("p", self.p)
        if name == "minkowski" and rules.real(0, 1).accepts(p):
            raise ParameterError(
                f'algorithm="{self.algorithm}" does not support 0 < p < 1 for the Minkowski '
                'metric. To resolve this problem either set p >= 1 or algorithm="brute".'
            )
        is_boxed = name in _KD_TREE_METRICS and options.get("w") is None
        if self.algorithm == "kd_tree" and not (is_boxed or _DISTANCE_OBJECT.accepts(name)):
            raise ParameterError(
                f"algorithm='kd_tree' is not valid for the metric {self.metric!r}"
                f"{' with weights' * ('w' in options)}. Use algorithm='auto'."
            )

    def _distances(self, X: Any, fitting: bool) -> Matrix:
        """A graph's rows usually come nearest first, so they are left in their order."""
        if issparse(X) and X.format in ("dok", "bsr", "dia"):
            raise ParameterError(
                f"The {X.format!r} format is not supported due to its handling of explicit zeros: "
                "it cannot tell a distance of 0 from none. Use 'csr'."
            )
        return without_repeats(check_features(self, X, fitting=fitting, sparse=True, ordered=False))

    def _queries(self, X: Any) -> Matrix | None:
        if X is None:
            return None
        is_given = self._fitted.metric.name == "precomputed"
        return self._distances(X, False) if is_given else check_features(self, X, sparse=True)

    def to_record(self) -> SavedEstimator:
        """In a model file, even a graph has its columns in order."""
        saved, X = super().to_record(), self._fitted.X
        if isinstance(X, SparseRows):
            return replace(saved, model=replace(self._fitted, X=X.ordered()))
        return saved

    def _graph(self, found: Neighborhoods, mode: str) -> Any:
        values = found.distances if mode == "distance" else np.ones(len(found.rows))
        kind = csr_array if get_config().get("sparse_interface") == "sparray" else csr_matrix
        shape = found.n_queries, self.n_samples_fit_
        return kind((values, found.rows, found.starts), shape=shape)

    @property
    def n_samples_fit_(self) -> int:
        """The number of training rows."""
        return len(self._fitted.X)

    @cached_property
    def effective_metric_(self) -> Any:
        """The metric, with "minkowski" replaced by its usual name where p gives it one."""
        name = self._fitted.metric.name
        is_renamed = self.metric == "minkowski" and name in metrics.MINKOWSKI_NAMES.values()
        return name if is_renamed else self.metric

    @cached_property
    def effective_metric_params_(self) -> dict[str, Any]:
        """The options of `effective_metric_`."""
        options = dict(self.metric_params or {})
        if self.effective_metric_ == "minkowski":
            return {"p": self.p, "w": None} | options
        return {} if self.metric == "minkowski" else options

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        name = metrics.ALIASES.get(self.metric, self.metric) if type(self.metric) is str else None
        if name == "minkowski" and rules.real(2, 2, "[]").accepts(self.p):
            name = None if self.metric_params else "euclidean"
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = tags.input_tags.positive_only = name == "precomputed"
        tags.input_tags.allow_nan = name in metrics.TAKE_MISSING
        return tags


class KNearest(NeighborsEstimator):
    """The methods of an estimator that looks for a number of neighbours."""

    n_neighbors: Any

    def _default_k(self) -> Any:
        return self.n_neighbors

    def _find(self, X: Any, k: Any = None) -> Neighbors:
        fitted, k = self._fitted, self._default_k() if k is None else k
        if not rules.is_whole(k):
            raise ParameterError(f"n_neighbors does not take {type(k)} value: pass an int.")
        if k <= 0:
            raise ParameterError(f"Expected n_neighbors > 0. Got {k}.")
        return fitted.kneighbors(self._queries(X), k, threads=thread_count(self.n_jobs))

    def kneighbors(
        self,
        X: ArrayLike | None = None,
        n_neighbors: int | None = None,
        return_distance: bool = True,
    ) -> Any:
        """Find each query's nearest training rows, nearest first, with ties to the earlier row.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_queries, n_features), default=None
            The queries. None stands for the training rows, none being its own neighbour.
        n_neighbors : int, default=None
            How many to find, if not the estimator's own number.
        return_distance : bool, default=True
            Whether to return the distances too.

        Returns
        -------
        distances : ndarray of shape (n_queries, n_neighbors), only if `return_distance`
        rows : ndarray of shape (n_queries, n_neighbors)
        """
        found = self._find(X, n_neighbors)
        return tuple(found) if return_distance else found.rows

    def kneighbors_graph(
        self, X: ArrayLike | None = None, n_neighbors: int | None = None, mode: str = "connectivity"
    ) -> Any:
        """`kneighbors` as a sparse matrix of queries by training rows.

        It holds ones if `mode` is "connectivity", and distances if it is "distance".
        """
        _check_mode(mode)
        return self._graph(Neighborhoods.of(self._find(X, n_neighbors)), mode)


class WithinRadius(NeighborsEstimator):
    """The methods of an estimator that looks for the rows within a distance."""

    radius: Any

    def _find_within(self, X: Any, radius: Any = None, sort: bool = False) -> Neighborhoods:
        fitted, radius = self._fitted, self.radius if radius is None else radius
        threads = thread_count(self.n_jobs)
        found = fitted.radius_neighbors(self._queries(X), radius, threads=threads)
        return found.nearest_first(threads) if sort else found

    def radius_neighbors(
        self,
        X: ArrayLike | None = None,
        radius: float | NDArray[np.float64] | None = None,
        return_distance: bool = True,
        sort_results: bool = False,
    ) -> Any:
        """Find the training rows within a distance of each query, the boundary included.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_queries, n_features), default=None
            The queries. None stands for the training rows, none being its own neighbour.
        radius : float or array of shape (n_queries,), default=None
            The distance, if not the estimator's own.
        return_distance : bool, default=True
            Whether to return the distances too.
        sort_results : bool, default=False
            Whether to put the nearest first, rather than keep the training order.

        Returns
        -------
        distances : ndarray of n_queries arrays, only if `return_distance`
        rows : ndarray of n_queries arrays
        """
        if sort_results and not return_distance:
            raise InputError("return_distance must be True when sort_results is.")
        found = self._find_within(X, radius, sort_results)
        rows = found.split(found.rows)
        return (found.split(found.distances), rows) if return_distance else rows

    def radius_neighbors_graph(
        self,
        X: ArrayLike | None = None,
        radius: float | NDArray[np.float64] | None = None,
        mode: str = "connectivity",
        sort_results: bool = False,
    ) -> Any:
        """`radius_neighbors` as a sparse matrix of queries by training rows.

        It holds ones if `mode` is "connectivity", and distances if it is "distance".
        """
        _check_mode(mode)
        return self._graph(self._find_within(X, radius, sort_results), mode)


def _check_mode(mode: str) -> None:
    if mode not in ("connectivity", "distance"):
        raise ParameterError(
            f'Unsupported mode, must be one of "connectivity", or "distance" but got "{mode}" '
            "instead."
        )
