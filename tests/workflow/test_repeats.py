import numpy as np

from nearwood.workflow.repeats import find_copies
from tests.workflow.made_up import dataset


def test_copies_point_at_the_first_of_their_kind():
    a = [1.5, np.nan, 0.0, 1.5, np.nan, -0.0, *range(10, 40)]
    b = [1, 2, 3, 1, 2, 3, *range(30)]
    assert find_copies(dataset(np.zeros(36, int), a=a, b=b))[:7].tolist() == [0, 1, 2, 0, 1, 2, 6]


def test_rows_that_differ_in_a_text_or_by_a_swap_are_no_copies():
    assert find_copies(dataset([0, 0], {"note": ["yes", "no"]}, a=[1, 1])) is None
    assert find_copies(dataset([0, 0], a=[1, 2], b=[2, 1])) is None


def test_repeats_that_few_values_make_unavoidable_are_no_copies():
    a, b = np.random.default_rng(0).integers(4, size=(2, 500))
    assert find_copies(dataset(a == b, a=a, b=b)) is None


def test_repeats_that_disagree_about_the_target_are_no_copies():
    town, y = np.random.default_rng(0).integers(20, size=(2, 500))
    assert find_copies(dataset(y % 2, town=town, size=town * 7, height=town**2)) is None
