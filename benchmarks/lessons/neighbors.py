"""Nearest neighbours, step by step: the 5 nearest of 16,000 letters, for each of 4,000."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

import nearwood
from benchmarks.lessons.ladder import Step, climb, first_rows
from benchmarks.tables import Table, load
from nearwood import textbook
from nearwood.runtime.jit import inlined, kernel
from nearwood.runtime.simd import bits, first_bit, get_lane, splat_as
from nearwood.runtime.simd import load as load_lanes

K, LANES = 5, 32
FEW, SOME = 0.005, 0.05


def by_the_book(table: Table) -> Any:
    return (
        textbook.KNN(K, ties="lowest").fit(table.X, table.y).predict_batch(first_rows(table, FEW))
    )


def with_numpy(table: Table) -> Any:
    """All the distances of one query in one expression."""
    nearest = [
        np.argsort(np.square(table.X - query).sum(axis=1), kind="stable")[:K]
        for query in first_rows(table, SOME)
    ]
    return vote(table.y[np.array(nearest)])


def compiled(table: Table, search: Any, layout: Any = np.asarray) -> Any:
    nearest = np.zeros((len(table.X_test), K), np.int64)
    search(layout(table.X), table.X_test, np.full(nearest.shape, np.inf, np.float32), nearest)
    return vote(table.y[nearest])


def vote(labels: NDArray) -> Any:
    return (labels[:, :, None] == np.arange(labels.max() + 1)).sum(axis=1).argmax(axis=1)


@inlined
def offer(distances: NDArray, rows: NDArray, query: int, distance: float, row: int) -> None:
    """Put a row among a query's K best, which are kept in order, if it belongs there."""
    if distance < distances[query, K - 1]:
        place = K - 1
        while place and distance < distances[query, place - 1]:
            distances[query, place] = distances[query, place - 1]
            rows[query, place] = rows[query, place - 1]
            place -= 1
        distances[query, place], rows[query, place] = distance, row


@kernel
def search_rows(X: NDArray, queries: NDArray, distances: NDArray, rows: NDArray) -> None:
    for query in range(len(queries)):
        for row in range(len(X)):
            total = np.float32(0)
            for j in range(X.shape[1]):
                total += (X[row, j] - queries[query, j]) ** 2
            offer(distances, rows, query, total, row)


def as_tiles(X: NDArray) -> NDArray:
    """(tiles, columns, LANES): one column of LANES rows lies side by side."""
    padded = np.pad(X, ((0, -len(X) % LANES), (0, 0)), constant_values=np.inf)
    return np.ascontiguousarray(padded.reshape(-1, LANES, X.shape[1]).swapaxes(1, 2))


@kernel
def search_tiles(tiles: NDArray, queries: NDArray, distances: NDArray, rows: NDArray) -> None:
    width = queries.shape[1]
    for query in range(len(queries)):
        for tile in range(len(tiles)):
            totals = splat_as(tiles, 0, LANES)
            for j in range(width):
                gaps = load_lanes(tiles, (tile * width + j) * LANES, LANES) - queries[query, j]
                totals = totals + gaps * gaps
            nearer = bits(totals < distances[query, K - 1])
            while nearer:
                lane = first_bit(nearer)
                offer(distances, rows, query, get_lane(totals, lane), tile * LANES + lane)
                nearer &= nearer - 1


def tuned(table: Table, n_jobs: int | None) -> Any:
    model = nearwood.KNeighborsClassifier(K, n_jobs=n_jobs)
    return model.fit(table.X, table.y).predict(table.X_test)


STEPS = [
    Step("The textbook", by_the_book, FEW),
    Step("NumPy measures all rows at once", with_numpy, SOME),
    Step("Compiled; keeps the best 5 and sorts nothing", partial(compiled, search=search_rows)),
    Step("32 rows at a time, in vectors", partial(compiled, search=search_tiles, layout=as_tiles)),
    Step("nearwood, one thread", partial(tuned, n_jobs=1)),
    Step("nearwood, all threads", partial(tuned, n_jobs=None)),
]


def report() -> Iterator[str]:
    return climb(STEPS, load("letter"))
