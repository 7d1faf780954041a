"""What a server needs of every family: one model for many threads, and memory that stays flat."""

import gc
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone

import nearwood

# The interpreter keeps a few thousand names that Numba has looked up, which is no leak.
clear_name_cache = getattr(sys, "_clear_internal_caches", None) or sys._clear_type_cache

every_family = pytest.mark.parametrize(
    "model",
    [
        nearwood.KNeighborsClassifier(),
        nearwood.DecisionTreeClassifier(random_state=0),
        nearwood.RandomForestClassifier(4, random_state=0),
        nearwood.SVC(),
        nearwood.GaussianNB(),
    ],
    ids=lambda model: type(model).__name__,
)


def table(n_rows, width):
    X = np.random.default_rng(0).normal(size=(n_rows, width))
    return X, np.digitize(X[:, 0] + X[:, 1], [-1, 1])


@every_family
@pytest.mark.parametrize("width", [4, 20])
def test_one_model_serves_many_threads_from_its_first_call(model, width):
    """The threads race to build whatever a model builds on demand."""
    X, y = table(3000, width)
    expected, shared = clone(model).fit(X, y).predict(X), clone(model).fit(X, y)
    sizes, together = [1, 3000, 9, 700] * 2, threading.Barrier(8)

    def serve(size):
        together.wait()
        return [shared.predict(X[-size:]) for _ in range(3)]

    with ThreadPoolExecutor(8) as pool:
        for size, answers in zip(sizes, pool.map(serve, sizes), strict=True):
            assert_array_equal(answers, [expected[-size:]] * 3)


@every_family
def test_memory_is_flat_over_repeated_fits_and_predictions(model):
    (X, y), lasting = table(150, 4), clone(model)

    def traced_after(repeats):
        for _ in range(repeats):
            clone(model).fit(X, y).predict(X)
            lasting.fit(X, y).predict(X[:1])
        gc.collect()
        clear_name_cache()
        return tracemalloc.get_traced_memory()[0]

    traced_after(1)  # It may compile.
    tracemalloc.start()
    try:
        levels = [traced_after(repeats) for repeats in (10, 50, 50, 50)]
    finally:
        tracemalloc.stop()
    # A leak shows in every stretch, unlike another thread's allocation or a table that doubles.
    assert np.diff(levels).min() < 50 * 100  # One leaked array for each repeat would be more.
