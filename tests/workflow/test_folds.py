import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nearwood.errors import InputError
from nearwood.workflow import folds

few_values = st.lists(st.integers(0, 30), min_size=4, max_size=200).map(np.array)
seeded = settings(derandomize=True, deadline=None, max_examples=60)


def test_shuffled_folds_spread_sorted_classes_evenly():
    codes = np.repeat(np.arange(3, dtype=np.int32), [100, 45, 5])
    dealt = folds.shuffled(len(codes), codes, seed=0)
    for fold in range(5):
        assert np.bincount(codes[dealt.held(fold)]).tolist() == [20, 9, 1]
        assert sorted([*dealt.held(fold), *dealt.training(fold)]) == list(range(150))


@seeded
@given(few_values.filter(lambda groups: len(set(groups)) > 1))
def test_a_group_is_never_parted_by_a_fold_or_a_block(groups):
    dealt = folds.grouped("groups", groups, None, seed=1)
    assert len(set(zip(groups, dealt.fold_of, dealt.block_of, strict=True))) == len(set(groups))
    for fold in range(len(dealt)):
        assert np.bincount(dealt.block_of[dealt.held(fold)]).min() > 0


@seeded
@given(few_values)
def test_forward_folds_learn_from_strictly_earlier_rows(times):
    try:
        dealt = folds.forward(times, None)
    except InputError:
        assert np.mean(times == times.max()) > 0.5
        return
    for fold in range(len(dealt)):
        assert times[dealt.training(fold)].max() < times[dealt.held(fold)].min()


def test_forward_folds_keep_groups_whole():
    groups = np.arange(120) // 2 % 40
    dealt = folds.forward(np.arange(120.0), groups)
    assert len(set(zip(groups, dealt.fold_of, strict=True))) == 40


def test_a_copy_in_another_group_is_not_learnt_from():
    originals = np.arange(100) % 50
    dealt = folds.grouped("groups", np.arange(100) // 4, None, 0, originals)
    for fold in range(5):
        assert not set(originals[dealt.training(fold)]) & set(originals[dealt.held(fold)])


def test_one_group_is_refused():
    with pytest.raises(InputError, match="same group"):
        folds.grouped("groups", np.zeros(10), None, 0)
