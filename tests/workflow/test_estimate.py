import numpy as np
import pytest

from nearwood.workflow.estimate import Estimate, Resampling
from nearwood.workflow.metrics import METRICS

BLOCKS = 200
EVERY_BLOCK = np.ones(BLOCKS, bool)
resampling = Resampling(METRICS["accuracy"], BLOCKS, seed=0)


def tallies(hits):
    return [np.column_stack([row, np.ones(BLOCKS)]) for row in hits]


def test_the_best_of_many_coin_flippers_is_expected_to_score_a_half():
    winners, estimates = [], []
    for seed in range(30):
        hits = np.random.default_rng(seed).random((40, BLOCKS)) < 0.5
        winners.append(hits.mean(axis=1).max())
        estimates.append(resampling.corrected(tallies(hits), EVERY_BLOCK))
    assert np.mean(winners) > 0.56
    assert np.mean([estimate.value for estimate in estimates]) == pytest.approx(0.5, abs=0.012)
    assert sum(low <= 0.5 <= high for _, low, high in estimates) >= 28


def test_a_clear_winner_keeps_its_score():
    hits = np.random.default_rng(0).random((3, BLOCKS)) < np.array([[0.5], [0.9], [0.6]])
    estimate = resampling.corrected(tallies(hits), EVERY_BLOCK)
    assert estimate.value == pytest.approx(hits[1].mean(), abs=0.005)


def test_blocks_that_shortlisted_the_models_are_not_scored():
    fresh = np.arange(BLOCKS) >= 40
    assert resampling.corrected(tallies([~fresh]), fresh) == (0, 0, 0)


def test_a_small_gap_is_a_tie_unless_it_runs_one_way_row_by_row():
    rows = np.arange(BLOCKS)
    leader, like, unlike = tallies([rows < 120, rows < 112, rows >= 88])
    assert not resampling.ties(like, leader)
    assert resampling.ties(unlike, leader)
    assert resampling.ties(leader, leader)


def test_twenty_right_answers_do_not_promise_perfection():
    estimate = Estimate(1.0, 1.0, 1.0).tempered(METRICS["accuracy"], 1.0, 20)
    assert estimate == pytest.approx((1, 0.8316, 1), abs=1e-4)  # As Clopper and Pearson have it.
