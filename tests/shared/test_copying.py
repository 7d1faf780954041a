"""Long inputs are converted in blocks, with the result of one pass."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from nearwood import GaussianNB
from nearwood.estimators.copying import as_dense_on_threads, decode_on_threads, encode_on_threads

ON_THREADS = GaussianNB(n_jobs=3)


@pytest.mark.parametrize(
    ("given", "expected"), [("f4", "f4"), ("i2", "f4"), ("?", "f4"), ("i8", "f8"), (">f8", "f8")]
)
def test_a_table_of_columns_becomes_rows(given, expected):
    table = np.random.default_rng(0).integers(0, 999, (7, 50_001)).astype(given).T
    dense = as_dense_on_threads(table, ON_THREADS)
    assert dense.flags.c_contiguous
    assert_array_equal(dense, table.astype(expected), strict=True)


@pytest.mark.parametrize("names", [[-5, 0, 7, 9], [0.0, 1.0, 2.0, 3.0], ["a", "bb", "c", "d"]])
def test_blocks_that_lack_a_class_get_the_same_codes(names):
    expected = np.random.default_rng(0).integers(2, 4, 600_000)
    expected[[0, 1, -1]] = 0, 1, 1
    labels = np.array(names)[expected]
    classes, codes = encode_on_threads(labels, ON_THREADS)
    assert_array_equal(classes, np.array(names), strict=True)
    assert_array_equal(codes, expected)
    assert_array_equal(decode_on_threads(expected, classes, ON_THREADS), labels, strict=True)
