"""Each vector operation against NumPy."""

import math
from typing import NamedTuple

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from nearwood.runtime import simd
from nearwood.runtime.cpu import CHECKS_BOUNDS
from nearwood.runtime.jit import kernel

LANES = 16
random = np.random.default_rng(0)


@kernel
def calculate(a, b, out):
    x, y = simd.load(a, 0, LANES), simd.load(b, 0, LANES)
    total = x
    total += y
    simd.store(out, 0, total)
    simd.store(out, LANES, 3 - x * y)
    simd.store(out, 2 * LANES, simd.where(x < y, -x, 7))
    simd.store(out, 3 * LANES, simd.maximum(abs(x), simd.minimum(y, 2)))
    simd.store(out, 4 * LANES, simd.running_sum(x))
    simd.store(out, 5 * LANES, simd.with_lane(simd.repeat_last(x), 3, 9))
    simd.store(out, 6 * LANES, simd.shift_in(y, x))
    chosen = (x >= y) & ~(x == 0) & simd.first_lanes(13, LANES)
    folds = simd.lane_sum(x), simd.lane_min(x), simd.lane_max(x), simd.get_lane(x, 5)
    return folds, simd.bits(chosen), simd.count(chosen), simd.first_bit(simd.bits(chosen))


@pytest.mark.parametrize("dtype", [np.int32, np.float32, np.float64])
def test_arithmetic_masks_and_folds(dtype):
    x, y = random.integers(-9, 9, (2, LANES)).astype(dtype)
    out = np.empty((7, LANES), dtype)
    folds, bits, count, first = calculate(x, y, out)
    last = np.where(np.arange(LANES) == 3, 9, x[-1])
    larger = np.maximum(abs(x), np.minimum(y, 2))
    expected = [x + y, 3 - x * y, np.where(x < y, -x, 7), larger, x.cumsum(), last]
    assert_array_equal(out, [*expected, [y[-1], *x[:-1]]])
    assert folds == (x.sum(), x.min(), x.max(), x[5])
    chosen = np.flatnonzero(((x >= y) & (x != 0))[:13])
    assert (bits, count, first) == (sum(1 << chosen), len(chosen), chosen[0])


@kernel
def copy_positive(values, out):
    kept = 0
    for i in range(0, len(values), LANES):
        x = simd.load_first(values, i, len(values) - i, LANES)
        simd.store_selected(out, kept, x, x > 0)
        kept += simd.count(x > 0)
    return kept


@pytest.mark.parametrize("dtype", [np.int32, np.float64])
@pytest.mark.parametrize("size", [1, LANES - 1, LANES, LANES + 1, 500])
def test_store_selected_writes_only_the_chosen_lanes(dtype, size):
    values, out = random.integers(-9, 9, size).astype(dtype), np.full(size, -1, dtype)
    kept = copy_positive(values, out)
    assert_array_equal(out[:kept], values[values > 0])
    assert (out[kept:] == -1).all()


@kernel
def powers(x, narrow, wide):
    for i in range(0, len(x), LANES):
        value = simd.load_first(x, i, len(x) - i, LANES)
        simd.store_first(narrow, i, len(x) - i, simd.exp2_negative(simd.convert(value, np.float32)))
        simd.store_first(wide, i, len(x) - i, simd.exp(-value))


def test_exponentials():
    x = np.append(np.linspace(0, 59, 999, dtype=np.float32), [699.0, 800.0, np.inf])
    narrow, wide = np.empty(len(x), np.float32), np.empty(len(x))
    powers(x, narrow, wide)
    assert narrow[0] == wide[0] == 1
    assert_allclose(narrow, 2 ** -np.minimum(x, 60), rtol=3e-7)
    assert_allclose(wide, [math.exp(-value) for value in x], rtol=2e-15)


@kernel
def multiply_pairs(left, right, out):
    x = simd.reinterpret(simd.load(left, 0, 32), np.int32)
    y = simd.load(simd.recast(right, np.int32), 0, LANES)
    simd.store(out, 0, simd.dot_pairs(x, y, simd.lane_numbers(LANES)))
    simd.store(out, LANES, simd.dot_pairs(x, simd.get_lane(y, 3), x))


def test_dot_pairs():
    left, right = random.integers(-30000, 30000, (2, 2 * LANES), np.int16)
    out = np.empty((2, LANES), np.int32)
    multiply_pairs(left, right, out)
    pairs = left.astype(int).reshape(-1, 2)
    assert_array_equal(out[0], (pairs * right.reshape(-1, 2)).sum(1) + np.arange(LANES))
    assert_array_equal(out[1], (pairs @ right[6:8] + left.view(np.int32)).astype(np.int32))


@kernel
def copy_first(values, count, padded, partial):
    simd.store(padded, 0, simd.load_first(values, 1, count, LANES))
    simd.store_first(partial, 1, count, simd.load(values, 1, LANES))


@pytest.mark.parametrize("dtype", [np.int16, np.float32])
def test_a_partial_access_touches_only_its_lanes(dtype):
    values = np.arange(LANES + 2, dtype=dtype)
    for count in range(-2, LANES + 3):
        padded, partial = np.ones(LANES, dtype), np.zeros_like(values)
        copy_first(values, count, padded, partial)
        expected = np.where(values <= min(count, LANES), values, 0)
        assert_array_equal(padded, expected[1:-1])
        assert_array_equal(partial, expected)


class Block(NamedTuple):
    source: np.ndarray
    starts: np.ndarray
    target: np.ndarray
    column: int


@kernel
def rearrange(arrays, picked):
    block = simd.pointers(arrays)
    simd.transpose_block(simd.at(block.source, block.column), block.starts, block.target, 20)
    simd.store(picked, 0, simd.gather(block.source, simd.load(block.starts, 0, LANES)))
    block.target[19] = block.source[1] + simd.holds(block.source, np.float32)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32, np.float64])
def test_transpose_gather_and_pointers(dtype):
    source, rows = random.integers(250, size=(30, 19)).astype(dtype), random.permutation(30)[:16]
    target, picked = np.zeros((16, 20), dtype), np.empty(LANES, dtype)
    rearrange(Block(source, rows * 19, target, 3), picked)
    assert_array_equal(target[:, :16], source[rows, 3:].T)
    assert_array_equal(picked, source[rows, 0])
    assert target[0, 19] == source[0, 1] + (dtype == np.float32)


@kernel
def touch(values, start, index):
    return simd.lane_sum(simd.load(values, start, LANES)) + simd.at(values, 2)[index]


@pytest.mark.skipif(not CHECKS_BOUNDS, reason="needs NUMBA_BOUNDSCHECK=1")
@pytest.mark.parametrize(("start", "index"), [(5, 0), (-1, 0), (0, 18), (0, -3)])
def test_checked_build_catches_an_access_outside_the_array(start, index):
    assert touch(np.ones(20), 4, 17) == LANES + 1
    with pytest.raises(IndexError, match="outside its array, in touch"):
        touch(np.ones(20), start, index)
