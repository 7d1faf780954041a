"""Dense and sparse features, against NumPy and SciPy."""

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_array_equal

from nearwood.algorithms.matrices import as_dense, from_scipy, require_finite

DENSE = np.random.default_rng(0).integers(0, 3, (9, 5)) * (np.arange(9) % 4 > 0)[:, None] * 1.0


@pytest.mark.parametrize(
    "rows", [slice(2, 7), slice(None, None, -2), slice(5, 2), np.array([8, 0, 8]), DENSE[:, 0] > 0]
)
def test_rows_of_a_sparse_matrix(rows):
    picked = from_scipy(scipy.sparse.coo_array(DENSE))[rows]
    picked.check()
    assert_array_equal(picked.to_dense(), DENSE[rows])


def test_repeats_are_added_without_changing_the_callers_matrix():
    given = scipy.sparse.csr_array(([1.0, 2.0, 4.0], [2, 0, 2], [0, 3, 3]), shape=(2, 3))
    assert_array_equal(from_scipy(given).ordered().to_dense(), [[2, 0, 5], [0, 0, 0]])
    assert given.indices.tolist() == [2, 0, 2]


@pytest.mark.parametrize(("part", "value"), [("indices", 5), ("indices", -1), ("indptr", 99)])
def test_a_malformed_sparse_matrix_is_refused(part, value):
    matrix = scipy.sparse.csr_array(DENSE)
    getattr(matrix, part)[1] = value
    with pytest.raises(ValueError, match="malformed"):
        from_scipy(matrix)


def test_dense_input_keeps_its_precision_and_is_not_copied_for_being_read_only():
    assert as_dense(np.array([[2**40 + 1]]))[0, 0] == 2**40 + 1
    assert as_dense(np.ones((2, 2), np.uint8)).dtype == np.float32
    frozen = DENSE.copy()
    frozen.flags.writeable = False
    assert np.shares_memory(as_dense(frozen), frozen)


@pytest.mark.parametrize("form", [as_dense, lambda X: from_scipy(scipy.sparse.csr_array(X))])
def test_the_first_bad_cell_is_named(form):
    X = np.ones((300_000, 2))
    X[200_000, 1], X[250_000, 0] = np.nan, -np.inf
    with pytest.raises(ValueError, match="NaN at row 200000, column 1"):
        require_finite(form(X), threads=2)
    with pytest.raises(ValueError, match="infinity at row 250000, column 0"):
        require_finite(form(X), allow_missing=True)
