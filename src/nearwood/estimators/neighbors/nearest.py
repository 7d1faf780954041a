"""Searching for neighbours, and predicting from the K nearest."""

from typing import Any, Self

from numpy.typing import ArrayLike

from nearwood.algorithms.neighbors.ranking import Neighbors
from nearwood.estimators.neighbors.base import KNearest, WithinRadius
from nearwood.estimators.neighbors.voting import Voter, VotingClassifier, VotingRegressor
from nearwood.estimators.undo import undone_on_failure


class NearestNeighbors(KNearest, WithinRadius):
    """Exact search for the nearest rows, or for those within a radius.

    Answers are those of float64 brute force, with ties going to the earlier training row.

    Parameters
    ----------
    n_neighbors : int, default=5
        How many rows `kneighbors` finds.
    radius : float, default=1.0
        How far `radius_neighbors` looks.
    algorithm : {"auto", "ball_tree", "kd_tree", "brute"}, default="auto"
        A hint, which changes no answer. The search is chosen from the data and the queries.
    leaf_size : int, default=30
        A hint, likewise.
    metric : str or callable, default="minkowski"
        Any of scikit-learn's names, "gower", "precomputed", or a function of two rows. The
        Euclidean and Gower metrics take missing cells, and Gower's takes a frame's categories.
    p : float, default=2
        The power of the Minkowski metric: 1 is Manhattan, 2 Euclidean and infinity Chebyshev.
    metric_params : dict, default=None
        The metric's options, such as `w`, `V` or `VI`, or a function's keyword arguments.
    n_jobs : int, default=None
        The number of threads. None uses every core.

    Attributes
    ----------
    effective_metric_ : str or callable
    effective_metric_params_ : dict
    n_features_in_ : int
    feature_names_in_ : ndarray of str, if X had column names
    n_samples_fit_ : int

    Examples
    --------
    >>> search = NearestNeighbors(n_neighbors=2).fit([[0, 0], [3, 4], [6, 8]])
    >>> search.kneighbors([[3, 4]])
    (array([[0., 5.]]), array([[1, 0]]))
    """

    def __init__(
        self,
        *,
        n_neighbors: int = 5,
        radius: float = 1.0,
        algorithm: str = "auto",
        leaf_size: int = 30,
        metric: Any = "minkowski",
        p: float | None = 2,
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors, self.radius = n_neighbors, radius
        self._store_search(algorithm, leaf_size, metric, p, metric_params, n_jobs)

    @undone_on_failure
    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Keep the rows to search. `y` is there only for pipelines."""
        self._fit(self._training_rows(X))
        return self


class KNearestVoter(KNearest, Voter):
    """An estimator whose K nearest rows vote."""

    def _voters(self, X: Any) -> Neighbors:
        return self._find(X)


class KNeighborsClassifier(KNearestVoter, VotingClassifier):
    """Give each query the class that wins the vote of its K nearest training rows.

    Parameters
    ----------
    n_neighbors : int, default=5
        K, the number of rows that vote.
    weights : {"uniform", "distance"} or callable, default="uniform"
        A vote counts 1, or 1 / distance, or what a function of the distances returns.
    class_weight : dict or "balanced", default=None
        Multiplies the votes of each class. "balanced" gives every class the same total.
    algorithm, leaf_size, p, metric, metric_params, n_jobs
        As in `NearestNeighbors`.

    Attributes
    ----------
    classes_ : ndarray, or a list with one for each output
    outputs_2d_ : bool
        Whether there are several outputs. The attributes of `NearestNeighbors` are here too.

    Examples
    --------
    >>> model = KNeighborsClassifier(3).fit([[0], [1], [2], [9]], ["a", "a", "b", "b"])
    >>> model.predict([[0.5]]).tolist()
    ['a']
    """

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        weights: Any = "uniform",
        algorithm: str = "auto",
        leaf_size: int = 30,
        p: float | None = 2,
        metric: Any = "minkowski",
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
        class_weight: Any = None,
    ) -> None:
        self.n_neighbors, self.weights, self.class_weight = n_neighbors, weights, class_weight
        self._store_search(algorithm, leaf_size, metric, p, metric_params, n_jobs)


class KNeighborsRegressor(KNearestVoter, VotingRegressor):
    """Give each query the mean target of its K nearest training rows.

    Parameters
    ----------
    n_neighbors, weights
        As in `KNeighborsClassifier`.
    algorithm, leaf_size, p, metric, metric_params, n_jobs
        As in `NearestNeighbors`, whose attributes are here too.

    Examples
    --------
    >>> KNeighborsRegressor(2).fit([[0], [1], [9]], [10, 20, 90]).predict([[0.2]])
    array([15.])
    """

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        weights: Any = "uniform",
        algorithm: str = "auto",
        leaf_size: int = 30,
        p: float | None = 2,
        metric: Any = "minkowski",
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors, self.weights = n_neighbors, weights
        self._store_search(algorithm, leaf_size, metric, p, metric_params, n_jobs)
