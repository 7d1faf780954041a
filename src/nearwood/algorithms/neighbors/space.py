"""Each metric on dense rows, as a formula to measure with and a space to index in.

Where the mathematics allows, that space is Euclidean. Cosine is half the squared distance between
rows of length 1, and correlation is the cosine of centred rows. The haversine angle rises with the
chord through the sphere. Mahalanobis is Euclidean after multiplying by a root of its matrix.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.neighbors import distances, rough, sets
from nearwood.algorithms.neighbors.metrics import Metric
from nearwood.algorithms.neighbors.shortlist import Margins
from nearwood.runtime.jit import Compiled
from nearwood.runtime.threads import single_threaded_blas

Transform = Callable[[NDArray[Any]], NDArray[Any]]


def _unchanged(X: NDArray[Any]) -> NDArray[Any]:
    return X


class Space(NamedTuple):
    """How one metric is measured and indexed."""

    measure: Compiled
    measure_weights: NDArray[np.float64]
    weights: NDArray[np.float64]  # For `step`: one for each column of the points.
    margins: Margins
    p: float
    is_weighted: bool  # False if the weights are all 1.
    cost: int = 1  # Of measuring a pair, roughly, against the Euclidean formula.
    step: Any = None  # None if no box bounds the metric.
    key_of: Transform = _unchanged  # From a distance.
    for_measure: Transform = _unchanged
    points: Transform = _unchanged
    is_euclidean: bool = False  # Whether a key is a weighted squared distance between the points.
    on_sphere: bool = False  # Whether the points are first scaled to length 1.
    unshared: float | None = None  # If cells may be missing: the mean term if none is shared.

    def importance(self) -> NDArray[np.float64]:
        """What each column's variance counts for, in choosing a cut."""
        if not self.is_weighted:
            return self.weights
        with np.errstate(all="ignore"):
            if self.step is rough.share_of_range:
                return np.where(self.weights > 0, self.weights**2, 0.25)
            return self.weights ** (2 / self.p)

    def query_points(self, Q: NDArray[Any], stored: np.dtype[Any]) -> NDArray[Any]:
        """The queries' points, in the type that their keys are to be computed in."""
        points = self.points(Q)
        # A weight could bring back into range a term that float32 has already lost.
        is_narrow = stored == np.float32 and not self.is_weighted
        return points if is_narrow else points.astype(np.float64, copy=False)


def space_of(metric: Metric, X: NDArray[Any], has_gaps: bool) -> Space:
    """The space of a metric on rows like X."""
    width = X.shape[1]
    weights = np.ones(width) if metric.weights is None else metric.weights.reshape(-1)
    is_weighted = metric.name in ("minkowski", "gower")
    margins = Margins(1 + 1e-5 + 3e-7 * width)  # Two sums in float32, with room to spare.

    def space(measure: Compiled, step: Any = None, key_of: Any = _unchanged, **more: Any) -> Space:
        fields: Any = {"weights": weights, "margins": margins, "p": metric.p} | more
        return Space(measure, weights, is_weighted=is_weighted, step=step, key_of=key_of, **fields)

    match metric.formula, has_gaps, metric.p:
        case "euclidean", False, _:
            return space(distances.euclidean, rough.squared, np.square, is_euclidean=True)
        case "euclidean", True, _:
            measure = distances.euclidean_with_gaps
            return space(measure, rough.squared, np.square, unshared=np.inf)
        case "sqeuclidean", _, _:
            return space(distances.squared_euclidean, rough.squared, is_euclidean=True)
        case "manhattan", _, _:
            return space(distances.manhattan, rough.absolute)
        case "chebyshev", _, _:
            return space(distances.chebyshev, rough.largest)
        case "hamming", _, _:
            return space(distances.hamming, rough.unequal, lambda r: r * width)
        case "gower", False, _:
            return space(distances.gower, rough.share_of_range, lambda r: r * width)
        case "gower", True, _:
            measure = distances.gower_with_gaps
            return space(measure, rough.share_of_range, lambda r: r * width, unshared=1.0)
        case "minkowski", _, 1:
            return space(distances.weighted_manhattan, rough.absolute)
        case "minkowski", _, 2:
            measure = distances.weighted_euclidean
            return space(measure, rough.weighted_squared, np.square, is_euclidean=True)
        case "minkowski", _, p:
            wider = Margins(margins.stretch + 3 * rough.POWER_ERROR * p)
            step = rough.whole_power if p in range(3, 9) else rough.power
            return space(distances.minkowski, step, lambda r: r**p, margins=wider, cost=20)
        case "canberra", _, _:
            return space(distances.canberra)
        case "braycurtis", _, _:
            return space(distances.bray_curtis)
        case name, _, _ if name in sets.MEASURES:
            return space(sets.MEASURES[name], for_measure=sets.as_bits)
        case "haversine", _, _:
            return space(
                distances.haversine,
                rough.squared,
                lambda r: (2 * np.sin(np.minimum(r, np.pi) / 2)) ** 2,
                points=_on_globe,
                cost=10,
                weights=np.ones(3),
                # With an angle out of its range, the formula itself cancels.
                margins=margins._replace(floor=1e-14 if (np.abs(X) > (1.571, 7)).any() else 1e-20),
            )
        case "mahalanobis", _, _:
            return _whitened(space(distances.mahalanobis, rough.squared, np.square, cost=10), X)
    cosine = space(distances.cosine, None, lambda r: 2 * r, is_euclidean=True, on_sphere=True)
    if metric.name == "correlation":
        return cosine._replace(measure=distances.correlation, points=_centred)
    return cosine


def _centred(X: NDArray[Any]) -> NDArray[np.float64]:
    centred = np.subtract(X, X[:, :1], dtype=np.float64)  # A constant row becomes exactly 0.
    centred -= centred.mean(axis=1, keepdims=True)
    return centred


def _on_globe(X: NDArray[Any]) -> NDArray[np.float64]:
    latitude, longitude = X.T.astype(np.float64)
    ring = np.cos(latitude)
    return np.column_stack([ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)])


def _whitened(space: Space, X: NDArray[Any]) -> Space:
    width = X.shape[1]
    matrix = space.measure_weights.reshape(width, width)
    root, centre = np.linalg.cholesky((matrix + matrix.T) / 2), X.mean(axis=0, dtype=np.float64)

    def points(rows: NDArray[Any]) -> NDArray[np.float64]:
        with single_threaded_blas():
            return (rows - centre) @ root

    # Rounding moves a point in proportion to the size of the terms that were added up for it.
    largest = np.maximum(X.max(axis=0) - centre, centre - X.min(axis=0)) @ np.abs(root)
    margins = space.margins._replace(floor=1e-36 + 1e-24 * width**2 * (largest @ largest))
    return space._replace(points=points, weights=np.ones(width), margins=margins, is_euclidean=True)
