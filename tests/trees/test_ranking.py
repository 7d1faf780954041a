"""Ranks against NumPy's, on columns that repeat, that do not, and that change their habit."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from nearwood.algorithms.trees import ranking
from nearwood.algorithms.trees.ranking import rank_bytes, rank_columns


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("n_rows", [1, 17, 9000, 70_000])
def test_ranks_count_the_distinct_values_from_the_largest(dtype, n_rows):
    rng = np.random.default_rng(n_rows)
    smooth, early = rng.normal(size=n_rows), np.arange(n_rows) < n_rows // 2
    odd = rng.choice([0.0, -0.0, np.nan, -np.nan, 1e-45, -1e-45, 3e38, -3e38], n_rows)
    columns = [smooth, smooth.round(1), smooth.round(3), smooth * early, smooth * ~early, odd]
    X, order = np.column_stack(columns).astype(dtype), rng.permutation(n_rows).astype(np.int32)
    ranks, has_missing, top, levels = rank_columns(X, order, np.zeros(X.shape[1], np.int32), 2)
    expected = [np.unique(-x, return_inverse=True)[1] + 1 for x in X[order].T] * ~np.isnan(
        X[order].T
    )
    assert_array_equal(ranks.cells, expected)
    assert (has_missing, top) == (np.isnan(X).any(), expected.max())
    kept = (expected > 0) & (expected < levels.shape[1])
    assert_array_equal(levels[kept.nonzero()[0], expected[kept]], X[order].T[kept])


@pytest.mark.parametrize("width", [1, 16, 21])
@pytest.mark.parametrize("misfit", [-1, 256, 0.5, 1 + 1e-12, np.nan, np.inf])
def test_one_value_that_is_no_byte_is_noticed(width, misfit):
    X = np.random.default_rng(0).integers(0, 256, (40, width)).astype(np.float64)
    order = np.arange(40, dtype=np.int32)[::-1].copy()
    assert_array_equal(rank_bytes(X, order, 1).cells, 255 - X[::-1])
    X[30, -1] = misfit
    assert rank_bytes(X, order, 1) is None


def test_the_threads_lists_take_at_most_half_the_memory_of_a_large_table(monkeypatch):
    asked, each = [], ranking.each
    monkeypatch.setattr(ranking, "_LIST_BYTES", 0)
    monkeypatch.setattr(ranking, "each", lambda *a: asked.append(a) or each(*a))
    X = np.random.default_rng(0).random((40_000, 30), np.float32)
    rank_columns(X, np.arange(len(X), dtype=np.int32), np.zeros(30, np.int32), 16)
    _, _, threads, make_lists = asked[0]
    lists = make_lists()
    assert threads * (lists.keys.nbytes + lists.places.nbytes + lists.ranks.nbytes) < X.nbytes / 2
