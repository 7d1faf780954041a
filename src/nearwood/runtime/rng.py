"""Random numbers for kernels.

A stream is one 64-bit state that the kernel carries along, stepped as a linear congruential
generator with Knuth's constants; only the high bits, which are the good ones, are used. Each
piece of work, such as a tree, has its own stream, so no answer depends on the thread that ran it.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearwood.runtime.jit import inlined

#: In annotations, a uint64 or a vector of them.
State = Any

_FACTOR, _ADDEND = np.uint64(6364136223846793005), np.uint64(1442695040888963407)


def stream_seeds(seed: int, count: int) -> NDArray[np.uint64]:
    """Starting states for `count` streams, by SplitMix64. Stream i does not depend on `count`."""
    states = np.arange(1, count + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    states += np.uint64(seed * 0xD1342543DE82EF95 % 2**64)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        states = (states ^ (states >> np.uint64(shift))) * np.uint64(factor)
    return states ^ (states >> np.uint64(31))


@inlined
def scramble(state: State) -> State:
    """SplitMix64, which makes unrelated states of related numbers."""
    state = (state + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    state = (state ^ state >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ state >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return state ^ state >> np.uint64(31)


@inlined
def _step(state: State) -> State:
    return state * _FACTOR + _ADDEND


@inlined
def step_twice(state: np.uint64) -> np.uint64:
    """The state after two numbers, in the time of one step."""
    return state * (_FACTOR * _FACTOR) + _step(_ADDEND)


@inlined
def step_below(state: State, limit: int) -> tuple[State, State]:
    """`random_below` for one state or a vector of them, with the number as a uint64."""
    state = _step(state)
    return state, (state >> np.uint64(32)) * np.uint64(limit) >> np.uint64(32)


@inlined
def random_below(state: np.uint64, limit: int) -> tuple[np.uint64, np.int64]:
    """The next state, and a whole number in [0, limit), for a limit of at most 2**31."""
    state, number = step_below(state, limit)
    return state, np.int64(number)


@inlined
def random_share(state: np.uint64) -> tuple[np.uint64, np.float64]:
    """The next state, and a number in [0, 1)."""
    state = _step(state)
    return state, np.int64(state >> np.uint64(11)) * 2.0**-53
