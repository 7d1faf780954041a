"""The estimators give the textbook's neighbours and votes, whatever form the table takes."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from nearwood import KNeighborsClassifier, KNeighborsRegressor, textbook

LAYOUTS = [np.asarray, np.asfortranarray, lambda X: X.repeat(2, axis=1)[:, ::2]]


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(
    seed=st.integers(0, 2**32 - 1),
    n_rows=st.sampled_from([1, 9, 64, 65, 400, 1500]),
    width=st.integers(1, 20),
    n_values=st.sampled_from([2, 9, 1000]),
    metric=st.sampled_from(["euclidean", "manhattan"]),
    dtype=st.sampled_from([np.float32, np.float64]),
    layout=st.sampled_from(LAYOUTS),
    power=st.sampled_from([-120, -20, 0, 20, 110]),
    weighted=st.booleans(),
)
def test_any_table(seed, n_rows, width, n_values, metric, dtype, layout, power, weighted):
    """Few values make ties. The textbook has no weights, but 0 leaves a row out and 3 is even."""
    rng = np.random.default_rng(seed)
    cells = rng.integers(-n_values, n_values, (n_rows + 300, width)) * 2.0**power
    (X, Q), y = np.split(cells, [n_rows]), rng.integers(0, 3, n_rows)
    kept = np.flatnonzero(np.arange(n_rows) % 4 != 1) if weighted else np.arange(n_rows)
    weights = 3 * np.bincount(kept, minlength=n_rows) if weighted else None
    k, distance = int(rng.integers(1, min(len(kept), 40) + 1)), getattr(textbook, metric)
    voter = textbook.KNN(k, distance, "lowest").fit(X[kept], y[kept])

    X, queries = layout(X.astype(dtype)), layout(Q.astype(dtype))
    ours = KNeighborsClassifier(k, metric=metric).fit(X, y, weights)
    nearest = kept[voter.neighbors(Q[-1])]
    assert_array_equal(ours.kneighbors(queries)[1][-1], nearest)
    assert ours.predict(queries)[0] == voter.predict(Q[0])
    means = KNeighborsRegressor(k, metric=metric).fit(X, y, weights).predict(queries)
    assert means[-1] == pytest.approx(y[nearest].mean())
