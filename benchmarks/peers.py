"""Neighbour searches from other libraries, behind the face of NearestNeighbors."""

import os
from typing import Any, Self

import numpy as np
from threadpoolctl import threadpool_info


class Peer:
    """Takes the parameters of NearestNeighbors that the benchmarks set."""

    def __init__(
        self, n_neighbors: int = 5, radius: float = 1.0, metric: str = "euclidean"
    ) -> None:
        self.k, self.radius, self.metric = n_neighbors, radius, metric
        self.index: Any = None


class Faiss(Peer):
    """An exact, flat index. It works in float32, whatever it is given."""

    def fit(self, X: Any, y: Any = None) -> Self:
        faiss = _import_faiss()
        metrics = {"manhattan": faiss.METRIC_L1, "cosine": faiss.METRIC_INNER_PRODUCT}
        self.index = faiss.IndexFlat(X.shape[1], metrics.get(self.metric, faiss.METRIC_L2))
        self.index.add(self._rows(X))
        return self

    def _rows(self, X: Any) -> Any:
        if self.metric != "cosine":
            return np.ascontiguousarray(X, np.float32)
        X = X.astype(np.float32)
        _import_faiss().normalize_L2(X)
        return X

    def kneighbors(self, X: Any) -> Any:
        return self.index.search(self._rows(X), self.k)

    def radius_neighbors(self, X: Any) -> Any:
        starts, distances, rows = self.index.range_search(self._rows(X), self.radius**2)
        borders = starts[1:-1].astype(np.int64)
        return np.split(distances, borders), np.split(rows, borders)


def _import_faiss() -> Any:
    # faiss bundles an OpenBLAS too old to recognise new processors: hand it NumPy's choice.
    if "OPENBLAS_CORETYPE" not in os.environ:
        for library in threadpool_info():
            if library.get("architecture") in ("SkylakeX", "Haswell"):
                os.environ["OPENBLAS_CORETYPE"] = library["architecture"]
    import faiss

    return faiss


class SciPyTree(Peer):
    """SciPy's cKDTree."""

    def fit(self, X: Any, y: Any = None) -> Self:
        from scipy.spatial import cKDTree

        self.index = cKDTree(X)
        return self

    def kneighbors(self, X: Any) -> Any:
        return self.index.query(X, self.k, p=1 if self.metric == "manhattan" else 2, workers=-1)

    def radius_neighbors(self, X: Any) -> Any:
        return None, self.index.query_ball_point(X, self.radius, workers=-1)


class PyKDTree(Peer):
    """pykdtree, which has only the Euclidean metric."""

    def fit(self, X: Any, y: Any = None) -> Self:
        from pykdtree.kdtree import KDTree

        self.index = KDTree(X)
        return self

    def kneighbors(self, X: Any) -> Any:
        return self.index.query(X, self.k)
