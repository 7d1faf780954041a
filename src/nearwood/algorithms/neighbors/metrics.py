"""A metric's name and options, checked and reduced to one of a few canonical forms."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.matrices import Matrix, SparseRows
from nearwood.algorithms.records import Record, require, require_shape
from nearwood.errors import InputError, ParameterError

ALIASES = {
    "l2": "euclidean",
    "nan_euclidean": "euclidean",
    "l1": "manhattan",
    "cityblock": "manhattan",
    "infinity": "chebyshev",
    "p": "minkowski",
    "sokalmichener": "rogerstanimoto",
}
PLAIN = (
    *("euclidean", "sqeuclidean", "manhattan", "chebyshev", "cosine", "correlation"),
    *("hamming", "jaccard", "haversine", "precomputed"),
)
WEIGHTED = ("minkowski", "mahalanobis", "gower")
BOOLEAN = ("dice", "rogerstanimoto", "russellrao", "sokalsneath", "yule")
FROM_SCIPY = ("braycurtis", "canberra", *BOOLEAN)
NAMES = tuple(sorted({*ALIASES, *PLAIN, *WEIGHTED, *FROM_SCIPY, "seuclidean", "pyfunc"}))
TAKE_MISSING = ("euclidean", "gower")
TAKE_SPARSE = ("euclidean", "sqeuclidean", "manhattan", "cosine", "precomputed", "function")
MINKOWSKI_NAMES = {1: "manhattan", 2: "euclidean", np.inf: "chebyshev"}
_WORST_CONDITION = 1e7  # Past it, rounding in the Mahalanobis formula outgrows the index's margin.


@dataclass(frozen=True, eq=False)
class Metric(Record):
    """A distance, ready to compute.

    `weights` has a number for each column under "minkowski" and "gower" (1 / range, or 0 where
    values only match or differ), and the inverse covariance under "mahalanobis". "scipy" is what
    cdist gives for `options`. "function" calls `function` on two rows, and "pairwise" on two
    tables.
    """

    name: str
    p: float = 2.0
    weights: NDArray[np.float64] | None = None
    options: dict[str, Any] = field(default_factory=dict)
    function: Any = None

    @property
    def formula(self) -> str:
        """The name of what computes it: a "scipy" metric with no options has a kernel of ours."""
        is_plain = self.name == "scipy" and len(self.options) == 1
        return (
            self.options["metric"]
            if is_plain and self.options["metric"] in FROM_SCIPY
            else self.name
        )

    def check(self) -> None:
        require(self.name in (*PLAIN, *WEIGHTED, "scipy"), "the metric is unknown")
        require(0 < self.p < np.inf and self.function is None, "the metric is malformed")
        require((self.weights is not None) == (self.name in WEIGHTED), "the metric is malformed")
        if self.name == "scipy":
            known = self.options.get("metric") in NAMES and "out" not in self.options
            require(known, "the metric is unknown")

    def check_width(self, width: int) -> None:
        """Require that a loaded metric suits rows of this width."""
        if self.weights is not None:
            is_matrix = self.name == "mahalanobis"
            require_shape("the metric", self.weights, *[width] * (1 + is_matrix))
            sound = np.isfinite(self.weights).all() and (
                _is_well_conditioned(self.weights) if is_matrix else self.weights.min() >= 0
            )
            require(sound, "the metric's weights are out of range")


def resolve(
    metric: str | Callable[..., float],
    p: float | None,
    options: Mapping[str, Any] | None,
    X: Matrix,
    n_levels: NDArray[np.int32] | None = None,
) -> Metric:
    """The canonical form of a metric on the training rows X."""
    options = dict(options or {})
    if metric == "pyfunc":
        metric = options.pop("func", "pyfunc")
    if hasattr(metric, "pairwise"):
        resolved = Metric("pairwise", options=options, function=metric.pairwise)
    elif callable(metric):
        resolved = Metric("function", options=options, function=metric)
    elif metric in NAMES and metric != "pyfunc":
        resolved = _resolve_name(ALIASES.get(metric, metric), p, options, X, n_levels)
    else:
        raise ParameterError(f"metric must be a function or one of {NAMES}, not {metric!r}.")
    if isinstance(X, SparseRows) and resolved.name not in (*TAKE_SPARSE, "pairwise"):
        raise InputError(
            f"Metric {metric!r} not valid for sparse input. Use euclidean, manhattan or cosine, "
            "or make X dense with toarray()."
        )
    return resolved


def _resolve_name(name: str, p: Any, options: dict[str, Any], X: Matrix, n_levels: Any) -> Metric:
    width = X.shape[1]
    if name == "minkowski":
        resolved = _minkowski(options.pop("p", p), options.pop("w", None), width)
    elif name == "seuclidean":
        variances = _array("V", options.pop("V", None), width)
        if variances.min() <= 0:
            raise ParameterError("Every variance in V must be above 0. Drop constant columns.")
        resolved = Metric("minkowski", 2.0, 1 / variances)
    elif name == "mahalanobis":
        resolved = _mahalanobis(options, width)
    elif name == "gower":
        resolved = Metric(name, weights=_gower_weights(X, n_levels))
    elif name in FROM_SCIPY or ("w" in options and name not in ("haversine", "precomputed")):
        column_weights = {"w": _column_weights(options.pop("w"), width)} if "w" in options else {}
        scipy_name = "cityblock" if name == "manhattan" else name
        resolved = Metric("scipy", options={"metric": scipy_name, **column_weights})
    else:
        resolved = Metric(name)
    if options:
        raise ParameterError(f"The {name} metric takes no {list(options)}. Mend metric_params.")
    return resolved


def _minkowski(p: Any, weights: Any, width: int) -> Metric:
    if not isinstance(p, int | float | np.integer | np.floating) or not p > 0:
        raise ParameterError(f"The Minkowski metric needs a p above 0, not {p!r}.")
    if weights is None:
        if p in MINKOWSKI_NAMES:
            return Metric(MINKOWSKI_NAMES[float(p)])
        return Metric("minkowski", float(p), np.ones(width))
    weights = _column_weights(weights, width)
    if p == np.inf:
        return Metric("scipy", options={"metric": "chebyshev", "w": weights})
    return Metric("minkowski", float(p), weights)


def _mahalanobis(options: dict[str, Any], width: int) -> Metric:
    if "V" in options and "VI" not in options:
        try:
            options["VI"] = np.linalg.inv(_array("V", options.pop("V"), width, width))
        except np.linalg.LinAlgError:
            raise ParameterError(
                "The covariance V has no inverse. Drop constant or dependent columns, or pass "
                "VI=numpy.linalg.pinv(V)."
            ) from None
    inverse = _array("VI", options.pop("VI", None), width, width)
    if _is_well_conditioned(inverse):
        return Metric("mahalanobis", weights=inverse)
    return Metric("scipy", options={"metric": "mahalanobis", "VI": inverse})


def _is_well_conditioned(matrix: NDArray[np.float64]) -> bool:
    """Whether it is safely positive definite, whatever the units of the columns."""
    if matrix.diagonal().min() <= 0:
        return False
    units = np.sqrt(matrix.diagonal())
    values = np.linalg.eigvalsh((matrix + matrix.T) / units / units[:, None])
    return bool(values[0] * _WORST_CONDITION > values[-1])


def _gower_weights(X: Matrix, n_levels: NDArray[np.int32] | None) -> NDArray[np.float64]:
    if isinstance(X, SparseRows):
        return np.zeros(0)  # `resolve` refuses it.
    with np.errstate(all="ignore"):
        weights = 1 / (np.fmax.reduce(X).astype(np.float64) - np.fmin.reduce(X))
    is_number = np.isfinite(weights) & (True if n_levels is None else n_levels == 0)
    return np.where(is_number, weights, 0.0)


def _column_weights(weights: Any, width: int) -> NDArray[np.float64]:
    weights = _array("w", weights, width)
    if weights.min() < 0:
        raise ParameterError("w cannot contain negative weights. Use 0 to leave a column out.")
    return weights


def _array(name: str, value: Any, *shape: int) -> NDArray[np.float64]:
    try:
        array = np.array(value, np.float64, order="C")
    except (TypeError, ValueError):
        array = np.empty(0)
    if array.shape != shape or not np.isfinite(array).all():
        raise ParameterError(
            f"This metric needs metric_params[{name!r}]: finite numbers, in the shape {shape}."
        )
    return array
