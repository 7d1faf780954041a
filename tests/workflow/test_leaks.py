import numpy as np
import pytest

from nearwood.workflow.leaks import Leak, find_leaks
from tests.workflow.made_up import dataset

N = 600
a, b, c, noise = np.random.default_rng(0).normal(size=(4, N))
classes = np.digitize(a + noise, [-0.5, 0.5])


@pytest.mark.parametrize(
    ("y", "leak", "levels"),
    [
        (classes, 2 - classes, 3),  # The target in other words.
        (classes, classes * 10 + np.arange(N) % 10, 30),  # A finer label.
        (classes, a + noise, 0),  # The number that the classes were cut from.
        (classes == 0, np.where(classes == 0, b, np.nan), 0),  # Filled in for one class only.
        (np.exp(2 * noise), noise, 0),  # The target's logarithm.
        (noise * 100, np.round(noise * 180 + 32), 0),  # In other units, and rounded.
    ],
)
def test_a_copy_of_the_target_is_found(y, leak, levels):
    data = dataset(y, levels={"leak": levels} if levels else {}, a=a, leak=leak, c=c)
    assert find_leaks(data) == [Leak(("leak",), "copy")]


@pytest.mark.parametrize("y", [a + 3 * c, a - 3 * c, (a + 3 * c) / 2, np.round(a + 3 * c, 2)])
def test_columns_that_add_up_to_the_target_are_found_among_others_like_them(y):
    data = dataset(y, near=y + noise, a=a, b=b, c=3 * c)
    assert find_leaks(data) == [Leak(("a", "c"), "sum")]


@pytest.mark.parametrize("gap_counts_as_zero", [True, False])
def test_a_sum_is_found_despite_empty_parts(gap_counts_as_zero):
    part = np.where(np.arange(N) % 7, b + 5, np.nan)
    y = a + (np.nan_to_num(part) if gap_counts_as_zero else b + 5)
    assert find_leaks(dataset(y, a=a, b=part, c=c)) == [Leak(("a", "b"), "sum")]


@pytest.mark.parametrize(
    "y",
    [
        (a > 0) ^ (b > 0),  # Perfectly learnable, but not from one column.
        a + noise / 10 > 0,  # One column is 97% right.
        2 * a - 3 * b,  # A law, and not a total.
        a + b + noise / 10,
        np.arange(N) // 200,  # Sorted rows.
        np.arange(N) == 7,  # So rare that any column nearly agrees with it.
    ],
)
def test_honest_problems_are_left_alone(y):
    assert find_leaks(dataset(y, a=a, b=b, flag=c > 2)) == []


@pytest.mark.parametrize("jitter", [0, 1])
def test_subjects_that_recur_do_not_make_their_own_columns_leaks(jitter):
    rows = np.arange(3000) % 60
    visit = jitter * np.arange(3000)
    assert find_leaks(dataset(classes[rows], b=b[rows], c=c[rows], visit=visit)) == []


@pytest.mark.parametrize(
    ("forms", "right", "is_leak"),
    [
        (("case {} was Lost", "case {} was won", "case {} was dropped"), 1, True),
        (("", "sent back by {}", "case {} is open"), 1, True),
        (("case {} was lost", "case {} was won", "case {} was dropped"), 0.9, False),
    ],
)
def test_a_text_leaks_only_if_a_word_of_it_settles_the_target(forms, right, is_leak):
    told = np.where(np.arange(N) < right * N, classes, np.arange(N) % 3)
    notes = [forms[code].format(row) for row, code in enumerate(told)]
    leaks = find_leaks(dataset(classes, texts={"note": notes}, b=b))
    assert leaks == [Leak(("note",), "copy")] * is_leak


def test_a_text_with_no_column_beside_it_is_no_leak():
    notes = [f"case {row} was {('lost', 'won', 'dropped')[c]}" for row, c in enumerate(classes)]
    assert find_leaks(dataset(classes, texts={"note": notes}, b=b).without("b")) == []
