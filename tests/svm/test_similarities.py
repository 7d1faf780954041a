"""Values of K and sums of them, for each layout and precision, at the edges of a panel."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array

from nearwood.algorithms.matrices import from_scipy
from nearwood.algorithms.svm.scaling import choose_centre, variance
from nearwood.algorithms.svm.similarity import DIFFERENCES, NORMS, Similarity
from nearwood.algorithms.svm.space import Space
from tests.svm.oracle import similarities, table

SHAPES = [(1, 1), (63, 15), (64, 16), (65, 17), (130, 64), (70, 131)]


def whole_matrix(space):
    rows = np.arange(len(space.X))
    return space.matrix(space.points, rows, rows, 2)[:, : len(rows)]


@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf", "sigmoid"])
@pytest.mark.parametrize(("dtype", "error"), [(np.float32, 2e-5), (np.float64, 1e-12)])
@pytest.mark.parametrize("sparse", [False, True])
def test_values_and_sums_follow_the_formulas(kernel, dtype, error, sparse):
    for n_rows, width in SHAPES:
        X, _, weights = table(n_rows, width, zeros=0.7)
        X[n_rows // 2] = 0
        similarity = Similarity(kernel, 1 / width, 3, 0.5)
        space = Space(similarity, from_scipy(csr_array(X)) if sparse else X, None, dtype, 2)
        K, expected = whole_matrix(space), similarities(kernel, X, X, 1 / width, 3, 0.5)
        assert_allclose(K, expected, rtol=error, atol=error)
        assert_array_equal(K, K.T)
        assert_allclose(space.diagonal, expected.diagonal(), rtol=error, atol=error)
        sums, rows = np.zeros(192), np.arange(n_rows)
        space.add_sum(rows, weights, rows, sums, 2)
        assert_allclose(sums[:n_rows], weights @ expected, rtol=error, atol=20 * error)


@pytest.mark.parametrize("degree", range(7))
def test_every_power(degree):
    X = table(10)[0]
    space = Space(Similarity("poly", 0.3, degree, -1.0), X, None, np.float64, 1)
    assert_allclose(whole_matrix(space), similarities("poly", X, X, 0.3, degree, -1.0), atol=1e-12)


@pytest.mark.parametrize("sparse", [False, True])
def test_distances_are_expanded_only_near_the_origin(sparse):
    for offset, form in [(0, NORMS), (1e7, DIFFERENCES)]:
        X = table(40, 30, zeros=0.8)[0]
        X[::2, 0] += offset
        stored = from_scipy(csr_array(X)) if sparse else X
        space = Space(Similarity("rbf", 0.1, 3, 0.0), stored, None, np.float64, 1)
        assert space.formula.form == form
        assert_allclose(whole_matrix(space), similarities("rbf", X, X, 0.1), atol=1e-8)


def test_the_variance_does_not_cancel():
    X = table(3000, 100, zeros=0.5)[0]
    assert variance(X + 1e9, 2) == pytest.approx(X.var(), rel=1e-6)
    assert variance(from_scipy(csr_array(X)), 1) == pytest.approx(X.var(), rel=1e-12)


def test_a_common_value_becomes_the_centre():
    X = table(200, 30, zeros=0.9)[0] + 5
    centre = choose_centre(X)
    assert_array_equal(centre[1:-1], 5)
    assert centre[0] == pytest.approx(X[:, 0].mean())


@pytest.mark.parametrize("kernel", ["rbf", "poly"])
def test_skipping_zeros_changes_no_value(kernel):
    for zeros in (0.0, 0.8):
        X = table(70, 70, zeros=zeros)[0]
        space = Space(Similarity(kernel, 0.01, 3, 0.5), X, None, np.float32, 1)
        assert space.formula.skips_zeros == (zeros > 0)
        K = whole_matrix(space)
        space.formula = space.formula._replace(skips_zeros=not zeros)
        assert_array_equal(whole_matrix(space), K)
