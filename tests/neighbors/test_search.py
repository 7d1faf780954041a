"""Every index gives the answer of float64 brute force, with ties to the earlier row."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import haversine_distances, nan_euclidean_distances

from nearwood import NearestNeighbors
from nearwood.algorithms.neighbors import dense, indexed, model, sets, skim, stream


@pytest.fixture
def eager(monkeypatch):
    """Build an index however small the job is."""
    for name in ("WORK_TO_USE", "WORK_TO_BUILD", "QUERIES_TO_BUILD"):
        monkeypatch.setattr(dense, f"_LEAST_{name}", 0)
    monkeypatch.setattr(indexed, "_LEAST_TASK_CYCLES", 1)
    monkeypatch.setattr(dense, "_MOST_VALUES_TO_SKIM", 0)


@pytest.fixture(params=["skimmed", "plain", "guided"])
def any_screen(request, eager, monkeypatch):
    if request.param == "plain":
        monkeypatch.setattr(skim, "MAX_ROWS", 0)
    least = 0 if request.param == "guided" else np.inf
    monkeypatch.setattr(dense, "_LEAST_WORK_TO_GUIDE", least)
    monkeypatch.setattr(dense, "_LEAST_QUERIES_TO_GUIDE", least)


def brute_force(X, Q):
    X = X.astype(np.float64)
    with np.errstate(over="ignore"):
        return np.array([np.sqrt(((X - query) ** 2).sum(axis=1)) for query in Q])


def assert_ranks(search, Q, table, k):
    distances, rows = search.kneighbors(Q, k)
    expected = np.argsort(table, kind="stable")[:, :k]
    assert_array_equal(rows, expected)
    assert_array_equal(distances, np.take_along_axis(table, expected, 1))


def assert_finds_within(search, Q, table, rank=7):
    """The radius is each query's own distance to some row, so that the boundary is tested."""
    radii = np.sort(table)[:, min(rank, table.shape[1] - 1)]
    distances, rows = search.radius_neighbors(Q, radii)
    for i, radius in enumerate(radii):
        assert_array_equal(rows[i], np.flatnonzero(table[i] <= radius))
        assert_array_equal(distances[i], table[i][rows[i]])


def own_table(search, Q):
    """The search's own formula on every pair, with no index."""
    scan = search._model._search._scan
    return scan.tabulate(search._queries(Q), 0, Q.shape[0], 1)


def kinds_built(search):
    return [built.kind for built in search._model._search._scan._built.values()]


def low_rank(rng, n, width):
    return rng.normal(size=(n, 4)) @ rng.normal(size=(4, width)) + 0.05 * rng.normal(
        size=(n, width)
    )


def with_outliers(rng, n, width):
    X = rng.normal(size=(n, width))
    X[rng.choice(n, 12)] *= 1e7
    return X


TABLES = {
    "normal": lambda rng, n, width: rng.normal(size=(n, width)),
    "low rank": low_rank,
    "lattice": lambda rng, n, width: rng.integers(0, 3, (n, width)) * 1.0,
    "tenths": lambda rng, n, width: rng.integers(0, 9, (n, width)) / 10,
    "far from 0": lambda rng, n, width: rng.normal(size=(n, width)) + 1e6,
    "far clusters": lambda rng, n, w: rng.normal(size=(n, w)) + 1e6 * rng.integers(0, 2, (n, 1)),
    "half zeros": lambda rng, n, width: rng.normal(size=(n, width)) * (rng.random((n, 1)) < 0.5),
    "all equal": lambda rng, n, width: np.full((n, width), 3.0),
    "outliers": with_outliers,
    "tiny": lambda rng, n, width: rng.normal(size=(n, width)) * 1e-25,
    "huge": lambda rng, n, width: rng.normal(size=(n, width)) * 1e25,
}


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("width", [3, 12, 21, 70])
@pytest.mark.parametrize("table", TABLES)
def test_euclidean_search_equals_numpy_bit_for_bit(table, width, dtype, any_screen):
    X, Q = np.split(TABLES[table](np.random.default_rng(width), 1270, width).astype(dtype), [1200])
    search, expected = NearestNeighbors(n_jobs=2).fit(X), brute_force(X, Q)
    for k in (1, 5, 40):
        assert_ranks(search, Q, expected, k)
    assert_finds_within(search, Q, expected)
    assert kinds_built(search)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("n_rows", [1, 17, 64, 65, 5000])
@pytest.mark.parametrize("table", TABLES)
def test_a_frugal_search_only_skims_and_is_as_exact(table, n_rows, dtype):
    X, Q = np.split(TABLES[table](np.random.default_rng(0), n_rows + 31, 5).astype(dtype), [n_rows])
    fitted, expected = model.fit(X, None, model.Settings()), brute_force(X, Q)
    for k in {1, min(8, n_rows), min(9, n_rows), min(45, n_rows)}:
        distances, rows = fitted.kneighbors(Q, k, threads=2, frugal=True)
        assert_array_equal(rows, np.argsort(expected, kind="stable")[:, :k])
        assert_array_equal(distances, np.sort(expected)[:, :k])
    assert [built.kind for built in fitted._frugal_search._scan._built.values()] == ["skim"]


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "gower"])
def test_a_tiny_table_is_skimmed_with_any_metric_and_with_gaps(metric):
    X, Q = np.split(TABLES["tenths"](np.random.default_rng(0), 600, 10), [500])
    X[::3, 4] = 0 if metric == "manhattan" else np.nan
    search = NearestNeighbors(metric=metric).fit(X)
    assert_ranks(search, Q, own_table(search, Q), 5)
    assert_finds_within(search, Q, own_table(search, Q))
    assert kinds_built(search) == ["skim"]


@pytest.mark.parametrize("n_rows", [300, 20_000])
def test_a_query_whose_keys_are_all_nan_still_gets_real_rows(n_rows):
    X = np.random.default_rng(0).normal(size=(n_rows, 2))
    search = NearestNeighbors(metric_params={"w": [1, 0]}).fit(X)
    distances, rows = search.kneighbors(X[:300] + np.array([0, 1e200]), 3)
    assert_array_equal(rows, np.tile([0, 1, 2], (300, 1)))
    assert (distances == np.inf).all()


@pytest.fixture
def streaming(eager, monkeypatch):
    monkeypatch.setattr(dense, "_LEAST_VALUES_TO_STREAM", 0)
    monkeypatch.setattr(stream, "_BLOCK_VALUES", 4000)


@pytest.mark.parametrize("n_jobs", [1, 3])
@pytest.mark.parametrize("table", TABLES)
def test_a_first_call_streams_the_rows_exactly(table, n_jobs, streaming):
    X, Q = np.split(TABLES[table](np.random.default_rng(0), 1093, 37).astype(np.float32), [1023])
    expected = brute_force(X, Q)
    for k in (1, 5, 40):
        assert_ranks(NearestNeighbors(n_jobs=n_jobs).fit(X), Q, expected, k)
    assert_finds_within(NearestNeighbors(n_jobs=n_jobs).fit(X), Q, expected)


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "correlation"])
def test_only_the_second_call_stores_an_index(metric, streaming, monkeypatch):
    X, Q = np.split(np.random.default_rng(0).normal(size=(3030, 40)), [3000])
    search = NearestNeighbors(metric=metric, n_jobs=2).fit(X)
    table = own_table(search, Q)
    monkeypatch.setattr(indexed.IndexedScan, "tabulate", None)  # So no query can be scanned.
    for kinds in ([], ["screen"]):
        assert_ranks(search, Q, table, 5)
        assert kinds_built(search) == kinds


def test_a_stream_whose_log_fills_takes_fewer_queries_at_a_time(streaming, monkeypatch):
    monkeypatch.setattr(indexed, "_LARGE_LOG", 1)
    X, Q = np.split(np.random.default_rng(0).normal(size=(3040, 20)), [3000])
    assert_finds_within(NearestNeighbors(n_jobs=2).fit(X), Q, brute_force(X, Q), rank=2500)


@pytest.mark.parametrize("place", [0, 15, 16, 31, 32, 34])
def test_infinity_is_found_in_any_cell(place):
    X = np.ones((7, 5), np.float32)
    X.flat[place] = -np.inf
    with pytest.raises(ValueError, match=f"row {place // 5}, column {place % 5}"):
        NearestNeighbors().fit(X)


@pytest.mark.parametrize("n_rows", [1, 2, 15, 16, 17, 63, 64, 65, 255, 256, 257])
@pytest.mark.parametrize("width", [1, 13, 33])
def test_tables_of_about_one_tile(n_rows, width, any_screen):
    X, Q = np.split(np.random.default_rng(0).normal(size=(n_rows + 9, width)), [n_rows])
    search, expected = NearestNeighbors().fit(X), brute_force(X, Q)
    for k in {1, min(16, n_rows), min(17, n_rows), n_rows}:
        assert_ranks(search, Q, expected, k)


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(
    seed=st.integers(0, 2**32 - 1),
    n_rows=st.integers(1, 900),
    width=st.integers(1, 40),
    power=st.integers(-170, 170),
    table=st.sampled_from(sorted(TABLES)),
)
def test_any_unit_and_shape(seed, n_rows, width, power, table):
    rng = np.random.default_rng(seed)
    X, Q = np.split(TABLES[table](rng, n_rows + 600, width) * 10.0**power, [n_rows])
    search = NearestNeighbors().fit(X)
    k = int(rng.integers(1, min(n_rows, 30) + 1))
    rows = search.kneighbors(Q, k, return_distance=False)
    assert_array_equal(rows[:40], np.argsort(brute_force(X, Q[:40]), kind="stable")[:, :k])


def test_a_wide_table_is_searched_through_its_sketch():
    X, Q = np.split(low_rank(np.random.default_rng(0), 6600, 301).astype(np.float32), [6000])
    X[:3] *= 1e4
    Q[0] *= 1e4
    search = NearestNeighbors().fit(X)
    table = own_table(search, Q)
    assert_allclose(table[:20], brute_force(X, Q[:20]), rtol=1e-14)
    assert_ranks(search, Q, table, 5)
    assert_finds_within(search, Q, table)
    assert search._model._search._scan._built[0].structure._is_sketched


@pytest.mark.parametrize("width", [4, 30])
def test_batch_size_threads_and_query_type_change_nothing(width):
    rng = np.random.default_rng(1)
    X = rng.integers(0, 4, (30_000, width)).astype(np.float32)
    Q = rng.integers(0, 4, (1500, width)) + 0.1
    together = NearestNeighbors(n_jobs=3).fit(X).kneighbors(Q)
    assert_array_equal(together[1][:10], np.argsort(brute_force(X, Q[:10]), kind="stable")[:, :5])
    alone = NearestNeighbors(n_jobs=1).fit(X)
    for stop in (1, 7, 100, 1500):
        assert_array_equal(alone.kneighbors(Q[:stop]), [part[:stop] for part in together])


def test_tight_clusters_far_apart_go_to_the_float_sweep(any_screen, monkeypatch):
    X, Q = np.split(TABLES["far clusters"](np.random.default_rng(0), 4200, 32), [4000])
    monkeypatch.setattr(indexed.IndexedScan, "tabulate", None)  # So no query can be scanned.
    search = NearestNeighbors().fit(X)
    assert_ranks(search, Q, brute_force(X, Q), 5)


@pytest.mark.parametrize(("table", "kind"), [("low rank", "tree"), ("normal", "screen")])
def test_the_data_decides_between_tree_and_screen(table, kind):
    X, Q = np.split(TABLES[table](np.random.default_rng(0), 10_050, 16), [10_000])
    search = NearestNeighbors().fit(X)
    assert_ranks(search, Q, brute_force(X, Q), 5)
    assert kinds_built(search) == [kind]


def test_surplus_copies_are_left_out_and_return_for_a_larger_k(eager):
    X = np.repeat(np.eye(3), 2000, axis=0)
    search, Q = NearestNeighbors().fit(X), np.tile(np.eye(3), (20, 1))
    assert_ranks(search, Q, brute_force(X, Q), 5)
    assert search._model._search._scan._built[0].structure._tree.rows.size == 64
    assert_ranks(search, Q, brute_force(X, Q), 50)
    assert_ranks(search, Q, brute_force(X, Q), 2500)


def test_a_full_log_takes_fewer_queries_at_a_time(eager, monkeypatch):
    monkeypatch.setattr(indexed, "_LARGE_LOG", 1)
    X, Q = np.split(np.random.default_rng(0).normal(size=(3100, 14)), [3000])
    assert_finds_within(NearestNeighbors().fit(X), Q, brute_force(X, Q), rank=2500)


def metric_options(name, width):
    rng = np.random.default_rng(0)
    weights, root = rng.random(width), rng.normal(size=(width, width))
    return {
        "seuclidean": ("seuclidean", {"V": weights}),
        "mahalanobis": ("mahalanobis", {"VI": root @ root.T + np.eye(width)}),
        "weighted canberra": ("canberra", {"w": weights}),
        "p=2.5": ("minkowski", {"p": 2.5}),
        "p=0.5": ("minkowski", {"p": 0.5}),
        "weighted p=3": ("minkowski", {"p": 3, "w": weights}),
        "weighted p=1": ("minkowski", {"p": 1, "w": weights}),
    }.get(name, (name, {}))


METRICS = ["cityblock", "chebyshev", "sqeuclidean", "cosine", "correlation", "hamming"]
METRICS += [
    "seuclidean",
    "mahalanobis",
    "p=0.5",
    "weighted p=3",
    "weighted p=1",
    "canberra",
    "braycurtis",
    "weighted canberra",
    "p=2.5",
    *sets.MEASURES,
]


@pytest.mark.parametrize("name", METRICS)
def test_named_metrics_agree_with_scipy(name, eager):
    for width in (5, 70) if name in ("cityblock", "cosine", "jaccard", "mahalanobis") else (9,):
        rng, (metric, options) = np.random.default_rng(2), metric_options(name, width)
        values = rng.integers(0, 3, (760, width)) * 1.5
        values[:, :2] = rng.permuted(np.tile([1.0, 0.0], (760, 1)), axis=1)
        X, Q = np.split(values, [700])
        search = NearestNeighbors(metric=metric, p=None, metric_params=options).fit(X)
        table = own_table(search, Q)
        pair = (Q != 0, X != 0) if name in sets.MEASURES else (Q, X)
        assert_allclose(table, cdist(*pair, metric, **options), rtol=1e-12, atol=1e-15)
        assert_ranks(search, Q, table, 6)
        assert_finds_within(search, Q, table)


@pytest.mark.parametrize("metric", [*sets.MEASURES, "canberra", "braycurtis"])
def test_empty_and_full_rows_are_as_in_scipy_and_nan_ranks_last(metric):
    X = np.array([[0, 0, 0], [1, 1, 1], [1, 0, 0], [0, 1, 1]], bool)
    table = np.nan_to_num(cdist(X, X, metric), nan=np.inf)
    assert_ranks(NearestNeighbors(metric=metric).fit(X), X, table, 4)


@pytest.mark.parametrize("table", ["normal", "lattice", "tenths", "all equal"])
def test_long_lists_are_sorted_with_ties_to_the_earlier_row(table):
    X, Q = np.split(TABLES[table](np.random.default_rng(0), 1360, 3), [1300])
    search, expected = NearestNeighbors(n_jobs=2).fit(X), brute_force(X, Q)
    for k in (511, 1025, 1300):
        assert_ranks(search, Q, expected, k)
    for rows, row in zip(search.radius_neighbors(Q, 2, True, True)[1], expected, strict=True):
        assert_array_equal(rows, np.argsort(row, kind="stable")[: np.sum(row <= 2)])


def test_cosine_puts_a_row_of_zeros_at_1_and_a_row_at_0_from_itself(any_screen):
    X = np.random.default_rng(0).normal(size=(400, 2)) * np.logspace(-90, 90, 400)[:, None]
    X[::7] = 0
    search = NearestNeighbors(metric="cosine").fit(X)
    table = own_table(search, X)
    assert_array_equal(table.diagonal(), np.arange(400) % 7 == 0)
    assert_ranks(search, X, table, 200)


def test_correlation_puts_a_constant_row_at_1_and_a_row_at_0_from_itself(eager):
    X = np.random.default_rng(0).normal(size=(300, 11)) + 1e9
    X[::7] = 0.1
    search = NearestNeighbors(metric="correlation").fit(X)
    table = own_table(search, X)
    assert_array_equal(table.diagonal(), np.arange(300) % 7 == 0)
    assert_allclose(table[1:7, 8:14], cdist(X[1:7] - 1e9, X[8:14] - 1e9, "correlation"))
    assert_ranks(search, X, table, 20)


def test_haversine_tells_apart_places_a_metre_from_each_other(eager):
    rng = np.random.default_rng(0)
    cities = rng.uniform(-1, 1, (20, 2)) * [np.pi / 2, np.pi]
    X, Q = np.split(rng.choice(cities, 900) + rng.normal(0, 1e-7, (900, 2)), [800])
    search = NearestNeighbors(metric="haversine").fit(X)
    table = own_table(search, Q)
    assert_allclose(table, haversine_distances(Q, X), rtol=1e-9)
    assert_ranks(search, Q, table, 60)
    assert_finds_within(search, Q, table)


@pytest.mark.parametrize("where", ["rows", "queries", "both"])
def test_missing_cells_count_as_the_mean_of_the_others(where, eager):
    rng = np.random.default_rng(0)
    X, Q = np.split(low_rank(rng, 3060, 9), [3000])
    for table in {"rows": [X], "queries": [Q], "both": [X, Q]}[where]:
        table[::2, :3][rng.random((len(table) // 2, 3)) < 0.3] = np.nan
        table[2] = np.nan
    search = NearestNeighbors().fit(X)
    table = np.nan_to_num(nan_euclidean_distances(Q, X), nan=np.inf, posinf=np.inf)
    distances, rows = search.kneighbors(Q)
    assert_array_equal(rows, np.argsort(table, kind="stable")[:, :5])
    assert_allclose(distances, np.sort(table)[:, :5], rtol=1e-6)
    assert_array_equal(search.kneighbors(Q[1:2])[0], distances[1:2])
    assert_array_equal(search.radius_neighbors(Q, 2.0)[1][0], np.flatnonzero(table[0] <= 2))


@pytest.mark.parametrize("metric", ["cosine", "euclidean", "manhattan"])
@pytest.mark.parametrize("n_columns", [300, 2**30])
def test_sparse_rows_give_the_dense_answer(metric, n_columns):
    rng = np.random.default_rng(0)
    values = rng.integers(-2, 4, (560, 300)) * (rng.random((560, 300)) < 0.02) * 1.0
    values[::9] = 0
    narrow = sparse.csr_array(values)
    columns = narrow.indices * (n_columns // 300)
    wide = sparse.csr_array((narrow.data, columns, narrow.indptr), (560, n_columns))
    reference = NearestNeighbors(metric=metric).fit(values[:500])
    table = own_table(reference, values[500:])
    search = NearestNeighbors(metric=metric).fit(wide[:500])
    for k in (5, 100, 500):
        assert_ranks(search, wide[500:], table, k)
    assert_finds_within(search, wide[500:], table)
    if n_columns == 300:
        assert_ranks(search, values[500:], table, 5)
        assert_ranks(reference, narrow[500:], table, 5)


@pytest.mark.parametrize("metric", ["euclidean", "correlation"])
def test_the_index_of_a_wide_table_is_small_and_the_search_keeps_no_table(metric):
    X = low_rank(np.random.default_rng(0), 8000, 400).astype(np.float32)
    NearestNeighbors(metric=metric).fit(X).kneighbors(X[:600])
    tracemalloc.start()
    search = NearestNeighbors(metric=metric, n_jobs=2).fit(X)
    search.kneighbors(X)
    kept, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert kept < X.nbytes
    assert peak < len(X) ** 2  # A byte for each pair.


def test_few_queries_build_no_index():
    X = np.random.default_rng(0).normal(size=(20_000, 30))
    search = NearestNeighbors(n_jobs=2).fit(X)
    assert_ranks(search, X[:3], brute_force(X, X[:3]), 5)
    assert not kinds_built(search)
