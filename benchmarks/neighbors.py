"""Nearest neighbours: fit and search, timed together.

The quality of a search is the share of sampled queries for which it is exact.
"""

import pickle
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import issparse
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import cosine_distances, haversine_distances, nan_euclidean_distances

from benchmarks import peers
from benchmarks.harness import OURS, Case, estimator_class, predict, same_class
from benchmarks.tables import Table, load, load_text

BRUTE = ("sklearn", "sklearnex", "faiss")
TREES = ("sklearn", "sklearnex", "cKDTree", "pykdtree")
_WRAPPED = {"faiss": peers.Faiss, "cKDTree": peers.SciPyTree, "pykdtree": peers.PyKDTree}
_SAMPLED_QUERIES = 30


def true_distances(table: Table, metric: str, options: dict[str, Any]) -> tuple[range, Any]:
    """Some of the queries, and their float64 distances to every row."""
    n_queries = table.X_test.shape[0]
    sampled = range(0, n_queries, -(-n_queries // _SAMPLED_QUERIES))
    X, Q = table.X, table.X_test[list(sampled)].astype(np.float64)
    if issparse(X):
        return sampled, cosine_distances(Q, X)
    if metric == "haversine":
        return sampled, haversine_distances(Q, X)
    if metric == "nan_euclidean":
        return sampled, nan_euclidean_distances(Q, X.astype(np.float64))
    if metric == "precomputed":
        return sampled, Q
    return sampled, cdist(Q, X, {"manhattan": "cityblock"}.get(metric, metric), **options)


def share_exact(options: dict[str, Any], table: Table, found: Any) -> float:
    """Ties may be settled in any way, as the peers promise no rule."""
    right, radius, metric = [], options.get("radius"), options.get("metric", "euclidean")
    truth = true_distances(table, metric, options.get("metric_params", {}))
    for query, distances in zip(*truth, strict=True):
        rows = np.unique(found[query]).astype(np.int64)
        if radius is None:
            best = np.sort(distances)[: len(found[query])]
        else:
            best = np.sort(distances[distances <= radius])
        right.append(len(rows) == len(best) and np.allclose(np.sort(distances[rows]), best, 1e-9))
    return float(np.mean(right))


def search(
    name: str, table: Callable[[], Table], libraries: tuple[str, ...], **options: Any
) -> Case:
    """A search with the given parameters of NearestNeighbors; by radius, if it has one."""

    def make(library: str) -> Any:
        if library in _WRAPPED:
            return _WRAPPED[library](**options)
        return estimator_class(library, "NearestNeighbors")(n_jobs=-1, **options)

    method = "radius_neighbors" if "radius" in options else "kneighbors"
    return Case(
        name,
        table,
        {library: partial(make, library) for library in (OURS, *libraries)},
        steps=("both",),
        fit=lambda model, table: model.fit(table.X),
        predict=lambda model, table: getattr(model, method)(table.X_test)[1],
        quality=partial(share_exact, options),
    )


def real(name: str, queries: int = 5000, dtype: type = np.float32) -> Callable[[], Table]:
    def table() -> Table:
        standardised = load(name).head(None, queries).standardised()
        return standardised.with_features(lambda X: np.ascontiguousarray(X, dtype))

    return table


def drawn(
    draw: Callable[..., Any], rows: int, width: int, queries: int, dtype: type = np.float32
) -> Callable[[], Table]:
    def table() -> Table:
        X = draw(np.random.default_rng(0), rows + queries, width).astype(dtype)
        return Table(X[:rows], None, X[rows:], None)

    return table


def normal(rng: np.random.Generator, n: int, width: int) -> Any:
    return rng.standard_normal((n, width), np.float32)


def uniform(rng: np.random.Generator, n: int, width: int) -> Any:
    return rng.random((n, width))


def half_zeros(rng: np.random.Generator, n: int, width: int) -> Any:
    return np.where(rng.random((n, 1)) < 0.5, normal(rng, n, width), 0)


def far_clusters(count: int, rng: np.random.Generator, n: int, width: int) -> Any:
    return 1e5 * rng.choice(rng.standard_normal((count, width)), n) + normal(rng, n, width)


def like_embeddings(rng: np.random.Generator, n: int, width: int) -> Any:
    """Topics, and a spectrum that falls slowly."""
    points = rng.choice(normal(rng, 500, width), n) + 1.5 * normal(rng, n, width)
    rotation = np.linalg.qr(normal(rng, width, width))[0]
    return (points * np.arange(1, width + 1, dtype=np.float32) ** -0.3) @ rotation


def few_members(rng: np.random.Generator, n: int, width: int) -> Any:
    return rng.random((n, width)) < 0.2


def blobs(rng: np.random.Generator, n: int, width: int) -> Any:
    return 2 * rng.choice(normal(rng, 20, width), n) + normal(rng, n, width)


def with_gaps(rng: np.random.Generator, n: int, width: int) -> Any:
    return np.where(rng.random((n, width)) < 0.1, np.nan, blobs(rng, n, width))


def by_metric(metric: str, draw: Any = blobs, width: int = 12, **options: Any) -> Case:
    table = drawn(draw, 10_000, width, 200, bool if draw is few_members else float)
    parameters = {"metric_params": options} if options else {}
    return search(f"{metric}, 10k x {width}", table, ("sklearn",), metric=metric, **parameters)


def labelled(rows: int, queries: int, kind: str, form: Any = np.asarray) -> Table:
    """Three columns of blobs, and a target that follows the first."""
    X, _, Q, _ = drawn(blobs, rows, 3, queries, float)()
    y, truth = ((A[:, 0] > 0).astype(int) if kind == "Classifier" else A[:, 0] for A in (X, Q))
    return Table(form(X), y, form(Q), truth)


def as_frame(X: Any) -> Any:
    import pandas as pd

    return pd.DataFrame(X).add_prefix("x")


def voter(
    name: str, kind: str, words: str, ask: Any, form: Any = np.asarray, **options: Any
) -> Case:
    contenders = same_class(name + kind, "sklearn", n_jobs=-1, **options)
    table = partial(labelled, 20_000, 2000, kind, form)
    return Case(f"{name}{kind}, {words}", table, contenders, ("both",), predict=ask)


def likeliest(model: Any, table: Table) -> Any:
    return model.predict_proba(table.X_test).argmax(axis=1)


def after_pickling(model: Any, table: Table) -> Any:
    return pickle.loads(pickle.dumps(model)).predict(table.X_test)


def from_graph(model: Any, table: Table) -> Any:
    return model.kneighbors_graph(table.X_test) @ table.y / model.n_neighbors


def as_graphs() -> Table:
    """Each row's 20 nearest, as a precomputed sparse graph."""
    table = labelled(5000, 5000, "Regressor")
    finder = estimator_class("sklearn", "NearestNeighbors")(n_neighbors=20).fit(table.X)
    return table.with_features(partial(finder.kneighbors_graph, mode="distance"))


def city_blocks(one: Any, other: Any) -> float:
    return np.abs(one - other).sum()


def grid_search(library: str) -> Any:
    from sklearn.model_selection import GridSearchCV

    model = estimator_class(library, "KNeighborsClassifier")()
    return GridSearchCV(model, {"n_neighbors": range(1, 31)}, cv=5)


def one_row(model: Any, table: Table) -> Any:
    return model.predict(table.X_test[:1])


def iris() -> Table:
    from sklearn.datasets import load_iris

    X, y = load_iris(return_X_y=True)
    return Table(X, y, X[:1], y[:1])


def tfidf() -> Table:
    return load_text("glosses", tfidf=True).head(40_000, 1000)


CASES = [
    *(search(name, real(name), TREES) for name in ("shuttle", "diamonds", "flights")),
    search("letter", real("letter"), (*BRUTE, "pykdtree")),
    *(search(name, real(name), BRUTE) for name in ("synth", "fashion")),
    *(search(f"small table, {name}", real(name), BRUTE) for name in ("satellite", "spam")),
    search("small table, 500 x 10", drawn(normal, 500, 10, 200), (*TREES, "faiss")),
    search("small table, 4k x 2", drawn(normal, 4000, 2, 1000), TREES),
    search("uniform 1M x 3", drawn(uniform, 1_000_000, 3, 100_000), TREES),
    search("identical rows, 20k x 200", drawn(half_zeros, 20_000, 200, 2000), BRUTE),
    search("20 far clusters, 50k x 32", drawn(partial(far_clusters, 20), 50_000, 32, 2000), BRUTE),
    search("3 far clusters, 50k x 32", drawn(partial(far_clusters, 3), 50_000, 32, 2000), BRUTE),
    search("k=100, letter", real("letter"), (*BRUTE, "pykdtree"), n_neighbors=100),
    search("k=100, diamonds", real("diamonds"), TREES, n_neighbors=100),
    search("k=100, fashion", real("fashion", 2000), BRUTE, n_neighbors=100),
    search("100 queries, fashion", real("fashion", 100), BRUTE),
    search("1 query, fashion", real("fashion", 1), BRUTE),
    search("100 queries, flights", real("flights", 100), (*TREES, "faiss")),
    search("nothing to prune, 100k x 128", drawn(normal, 100_000, 128, 2000), BRUTE),
    search("nothing to prune, 20k x 768", drawn(normal, 20_000, 768, 2000), BRUTE),
    search("nothing to prune, 100k x 12", drawn(normal, 100_000, 12, 5000), (*BRUTE, "pykdtree")),
    search("cosine, 50k x 384", drawn(like_embeddings, 50_000, 384, 2000), BRUTE, metric="cosine"),
    search("cosine, sparse tf-idf", tfidf, ("sklearn",), metric="cosine"),
    search("manhattan, diamonds", real("diamonds"), TREES[:3], metric="manhattan"),
    search("manhattan, 20k x 64", drawn(normal, 20_000, 64, 2000), BRUTE, metric="manhattan"),
    search("radius, diamonds", real("diamonds"), TREES[:3], radius=0.5),
    search("radius, letter", real("letter"), (*BRUTE, "cKDTree"), radius=2.0),
    search("float64, diamonds", real("diamonds", dtype=np.float64), TREES),
    search("float64, letter", real("letter", dtype=np.float64), (*BRUTE, "pykdtree")),
    search("float64, fashion", real("fashion", 2000, np.float64), BRUTE),
    search("haversine", drawn(uniform, 100_000, 2, 5000, float), ("sklearn",), metric="haversine"),
    search("hamming", drawn(few_members, 10_000, 64, 500), ("sklearn",), metric="hamming"),
    search("jaccard", drawn(few_members, 10_000, 256, 500, bool), ("sklearn",), metric="jaccard"),
    *map(by_metric, ("chebyshev", "correlation", "canberra", "braycurtis")),
    *(by_metric(metric, few_members, 64) for metric in ("dice", "rogerstanimoto")),
    by_metric("minkowski", p=3),
    by_metric("seuclidean", V=np.arange(1.0, 13)),
    by_metric("mahalanobis", VI=np.eye(12) + 0.1),
    by_metric("nan_euclidean", with_gaps),
    search("precomputed", drawn(uniform, 2000, 2000, 2000), ("sklearn",), metric="precomputed"),
    search("k=500, 3k x 12", drawn(blobs, 3000, 12, 500), ("sklearn", "faiss"), n_neighbors=500),
    search("tiny table, 150 x 4", drawn(blobs, 150, 4, 50), TREES),
    voter("KNeighbors", "Classifier", "probabilities", likeliest, weights="distance"),
    voter("KNeighbors", "Classifier", "pickled", after_pickling),
    voter("KNeighbors", "Regressor", "frames", predict, as_frame),
    voter("KNeighbors", "Regressor", "graph", from_graph),
    voter("RadiusNeighbors", "Classifier", "3 columns", predict, outlier_label=0),
    voter("RadiusNeighbors", "Regressor", "3 columns", predict, radius=2.0),
    Case(
        "precomputed graph",
        as_graphs,
        same_class("KNeighborsRegressor", "sklearn", metric="precomputed"),
        ("both",),
    ),
    Case(
        "a Python function as the metric",
        partial(labelled, 500, 50, "Regressor"),
        same_class("KNeighborsRegressor", "sklearn", metric=city_blocks),
        ("both",),
    ),
    Case(
        "choosing K from 1 to 30, against GridSearchCV",
        real("satellite"),
        {
            OURS: lambda: estimator_class(OURS, "KNeighborsClassifierCV")(30, cv=5),
            "sklearn": partial(grid_search, "sklearn"),
            "sklearnex": partial(grid_search, "sklearnex"),
        },
        steps=("fit",),
    ),
    Case("one row of iris", iris, same_class("KNeighborsClassifier", "sklearn"), predict=one_row),
]
