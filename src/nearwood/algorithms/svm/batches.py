"""Small problems, such as pairs of classes, put together so that one call solves many.

Threads that went back to Python for each would spend a third of their time passing the
interpreter's lock to and fro. A problem's solution does not depend on its batch.
"""

import math
from typing import Any

import numpy as np

from nearwood.algorithms.svm import sweeps
from nearwood.algorithms.svm.dual import Groups
from nearwood.algorithms.svm.problems import Problem
from nearwood.algorithms.svm.similarity import PANEL
from nearwood.algorithms.svm.space import Space
from nearwood.runtime.buffers import round_up

_SMALL, _SMALL_IF_NOT_DENSE, _LOPSIDED = 3072, 1024, 16384
# In multiply-adds: a call is worth sending to a thread, and does not keep Ctrl-C waiting.
_LEAST_WORK, _MOST_WORK, _WORK_TO_POSE = 2e8, 3e10, 1e6
_FILLING = np.zeros(PANEL, np.int64)


def is_small(space: Space, size: int) -> bool:
    """Whether a problem is first tried as one working set."""
    largest = _SMALL if space.layout is sweeps.DENSE else _SMALL_IF_NOT_DENSE
    return size <= largest and size * size * space.work <= _MOST_WORK


def is_lopsided(space: Space, problem: Problem) -> bool:
    """Whether one of two classes is so rare that a long problem is first tried as one working set.

    It has few support vectors, so rounds would cost more to arrange than to compute.
    """
    size, n_first = len(problem.members), int(np.count_nonzero(problem.low == 0))
    fits = size <= _LOPSIDED and size * size * space.work <= _MOST_WORK
    return fits and space.layout is sweeps.DENSE and 0 < 4 * n_first * (size - n_first) <= _SMALL**2


def make_batches(space: Space, sizes: list[int], threads: int) -> list[list[int]]:
    """The numbers of problems of these sizes, largest first, with small ones put together."""
    costs = [size * size * space.work for size in sizes]
    budget = min(max(sum(costs) / (4 * threads), _LEAST_WORK), _MOST_WORK)
    batches: list[list[int]] = []
    spent = math.inf
    for number in sorted(range(len(sizes)), key=sizes.__getitem__, reverse=True):
        joins = space.layout is sweeps.DENSE and is_small(space, sizes[number])
        if spent + costs[number] > budget:
            batches.append([])
            spent = 0
        batches[-1].append(number)
        spent += costs[number] + _WORK_TO_POSE if joins else math.inf
    return batches


def join(problems: list[Problem]) -> tuple[Problem, Groups]:
    """Problems end to end, each group filled up to whole panels with members that cannot move."""
    pieces: list[Any] = []
    groups, start = [], 0
    for problem in problems:
        fields, split = problem[:5], problem.split
        parts: list[Any] = [fields]
        if split < len(problem.members):
            parts = [[field[:split] for field in fields], [field[split:] for field in fields]]
        for group in parts:
            size = len(group[0])
            pieces += group, [_FILLING[: -size % PANEL]] * 5
            groups.append((start, start + size))
            start += round_up(size, PANEL)
    members, target, beta, low, high = map(np.concatenate, zip(*pieces, strict=True))
    return Problem(members, target, beta, low, high, problems[0].epsilon, start), groups
