"""Random streams: uniform, distinct and repeatable."""

import numpy as np
from scipy.stats import chisquare, kstest

from nearwood.runtime.jit import kernel
from nearwood.runtime.rng import random_below, random_share, stream_seeds


@kernel
def draw(state, wholes, shares):
    for i in range(len(wholes)):
        state, wholes[i] = random_below(state, 7)
        state, shares[i] = random_share(state)


def test_draws_are_uniform():
    wholes, shares = np.empty(20_000, np.int64), np.empty(20_000)
    draw(stream_seeds(0, 1)[0], wholes, shares)
    assert set(wholes) == set(range(7))
    assert chisquare(np.bincount(wholes)).pvalue > 0.001
    assert kstest(shares, "uniform").pvalue > 0.001


def test_streams_differ_and_do_not_depend_on_their_number():
    assert (stream_seeds(5, 100)[:3] == stream_seeds(5, 3)).all()
    assert len(np.unique([stream_seeds(seed, 100) for seed in range(100)])) == 100 * 100
