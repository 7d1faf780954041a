import numpy as np
import pytest
from numpy.testing import assert_array_equal

from nearwood.algorithms.labels import class_totals, class_weights, encode_labels
from nearwood.errors import InputError


@pytest.mark.parametrize("n_rows", [1, 50, 5000])
@pytest.mark.parametrize(
    "choices",
    [
        [False, True],
        np.array([-128, 3, 127], np.int8),
        np.array([2**64 - 1, 0, 5], np.uint64),
        np.array([3, 4, 6], ">i4"),
        [2**53 + 1, -7],
        range(40),
        np.arange(3000) * 10**6,
        [-0.0, 0.0, 2.0],
        ["b", "a", "ab", "", "ดอกไม้"],
        [b"abc", b"x"],
        np.array(["b", "a"], object),
    ],
)
def test_codes_are_those_of_sorting(choices, n_rows):
    labels = np.random.default_rng(0).choice(np.asarray(choices), 2 * n_rows)[::2]
    classes, codes = encode_labels(labels)
    expected = np.unique(labels, return_inverse=True)
    assert (classes.dtype, codes.dtype) == (labels.dtype, np.int32)
    assert_array_equal(classes, expected[0])
    assert_array_equal(codes, expected[1])


def test_a_rare_class_between_the_others_is_found():
    labels = np.tile([0, 3], 5000)
    labels[77] = 1
    assert encode_labels(labels)[0].tolist() == [0, 1, 3]


@pytest.mark.parametrize("weights", [None, np.arange(21.0)])
def test_totals_check_the_codes(weights):
    codes = np.arange(21, dtype=np.int32) % 4
    assert_array_equal(class_totals(codes, 5, weights), np.bincount(codes, weights, 5))
    for wrong, n_classes in ((codes, 3), (codes - 1, 5)):
        with pytest.raises(InputError):
            class_totals(wrong, n_classes, weights)


def test_class_weights():
    classes, codes = np.array(["a", "b"]), np.array([0, 0, 0, 1], np.int32)
    assert class_weights("balanced", classes, codes).tolist() == [2 / 3, 2]
    assert class_weights({"b": 3}, classes, codes).tolist() == [1, 3]
    with pytest.raises(InputError, match="no class"):
        class_weights({"B": 3}, classes, codes)
