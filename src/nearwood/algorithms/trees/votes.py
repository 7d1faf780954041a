"""Leaves to answers. Each row's sum runs in the order of the trees, whatever block it is in.

A row's class is *decided* once it has over half of all the trees' votes: the rest cannot change it.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.trees.constants import LANES, Work
from nearwood.runtime.jit import inlined, subroutine
from nearwood.runtime.simd import Memory, at, lane_numbers, store

# What is asked: mean values into `means`, or the likeliest class or all leaves into `indices`.
MEANS, CLASSES, LEAVES = 0, 1, 2


class Answers(NamedTuple):
    """Where the answers of a block go. Bit r of excluded[t] keeps row r from tree t's vote."""

    mode: int
    first_row: int
    means: Memory
    indices: Memory
    excluded: NDArray[np.uint8]
    sums: Memory
    rows: Memory  # Those of the block that are not decided.


@inlined
def _sums_of(model: Work, answers: Answers) -> Memory:
    if answers.mode == MEANS:
        return at(answers.means, answers.first_row * model.width)
    return answers.sums


@inlined
def begin_answers(model: Work, answers: Answers, n: int) -> None:
    if answers.mode == MEANS or (answers.mode == CLASSES and model.n_trees > 1):
        sums = _sums_of(model, answers)
        for i in range(n * model.width):
            sums[i] = 0.0
    for row in range(0, n, LANES):
        store(answers.rows, row, lane_numbers(LANES) + row)


@inlined
def _is_excluded(answers: Answers, tree: int, row: int) -> int:
    row += answers.first_row
    return answers.excluded[tree, row >> 3] >> (row & 7) & 1


@subroutine
def add_leaves(model: Work, answers: Answers, tree: int, leaf: Memory, n: int) -> None:
    """Take in the payloads of the leaves that n rows reached in one tree."""
    width, n_classes = model.width, model.n_classes
    sums, values = _sums_of(model, answers), at(model.values, model.value_starts[tree] * width)
    if answers.mode == LEAVES:
        for row in range(n):
            place = (answers.first_row + row) * model.n_trees + tree
            answers.indices[place] = leaf[row]
    elif answers.mode == CLASSES and model.n_trees == 1:
        for row in range(n):
            label = np.int64(leaf[row])
            if label >= n_classes:
                label = _likeliest(at(values, (label - n_classes) * width), width)
            answers.indices[answers.first_row + row] = label
    elif n_classes == 0 and width == 1 and not len(answers.excluded):
        for row in range(n):
            sums[row] += values[leaf[row]]
    else:
        for i in range(n):
            row, label, vote = answers.rows[i], np.int64(leaf[i]), 1.0
            if len(answers.excluded):
                vote -= _is_excluded(answers, tree, row)
            if label < n_classes:  # A pure leaf is one vote, and needs no table.
                sums[row * width + label] += vote
            else:
                for k in range(width):
                    sums[row * width + k] += vote * values[(label - n_classes) * width + k]


@subroutine
def list_undecided(model: Work, answers: Answers, leaf: Memory, n: int, undecided: Memory) -> int:
    """Of n rows, list and count those still open. Only the class just voted for is looked at."""
    majority, width, kept = model.majority, model.width, 0
    for i in range(n):
        row, label = answers.rows[i], np.int64(leaf[i])
        sums = at(answers.sums, row * width)
        if label >= width:
            label = _likeliest(sums, width)
        undecided[kept], kept = row, kept + (sums[label] <= majority)
    return kept


@inlined
def _likeliest(shares: Memory, n_classes: int) -> int:
    best, top = 0, shares[0]
    for k in range(1, n_classes):
        best, top = best + (k - best) * (shares[k] > top), max(top, shares[k])
    return best


@subroutine
def finish_answers(model: Work, answers: Answers, n: int) -> None:
    sums, width, n_trees = _sums_of(model, answers), model.width, model.n_trees
    if answers.mode == LEAVES or (n_trees == 1 and not len(answers.excluded)):
        return
    if len(answers.excluded):
        for row in range(n):
            voters = float(n_trees)
            for tree in range(n_trees):
                voters -= _is_excluded(answers, tree, row)
            for k in range(width):
                sums[row * width + k] /= voters
        return
    for i in range(n * width):  # Before the choice, so that it agrees with the shares to the bit.
        sums[i] /= n_trees
    for row in range(n if answers.mode == CLASSES else 0):
        answers.indices[answers.first_row + row] = _likeliest(at(sums, row * width), width)
