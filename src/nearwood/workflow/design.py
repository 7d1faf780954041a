"""Designing the comparison: how many rows it can afford, and how they are held out.

All of it follows from the table, the seed and the size of the budget, and none from the clock.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearwood.workflow import folds
from nearwood.workflow.assignment import Assignment
from nearwood.workflow.families import Problem
from nearwood.workflow.features import TokenStore
from nearwood.workflow.preparation import tokenise_all
from nearwood.workflow.repeats import find_copies
from nearwood.workflow.text import Analyzer
from nearwood.workflow.trials import Experiment

_ROWS_A_SECOND, _USUAL_WIDTH, _FEWEST_COMPARED = 800, 30, 5000
_FEWEST_OF_A_CLASS = 2 * folds.N_FOLDS
_CHARACTERS_A_COLUMN = 1.5  # That cost as much to learn from.
_MOST_CHARACTERS = 10_000_000  # For n-grams, which take some 60 bytes a character.
_LONGEST_WORD = 20  # On average; more shows a script that is written without spaces.


class Design(NamedTuple):
    """A comparison, ready to run. `plain` is set where copies of rows shaped its folds."""

    experiment: Experiment
    problem: Problem
    plain: Experiment | None
    n_copies: int


def sample_to_compare(assignment: Assignment) -> Assignment:
    """The assignment itself if it is small; else a random part, with some of every class."""
    data = assignment.data
    width = data.X.shape[1] + _n_characters(assignment) / len(data) / _CHARACTERS_A_COLUMN
    slowness = math.sqrt(
        max(width, len(assignment.schema.classes) / 4, _USUAL_WIDTH) / _USUAL_WIDTH
    )
    n_rows = max(round(assignment.options.seconds * _ROWS_A_SECOND / slowness), _FEWEST_COMPARED)
    if len(data) <= n_rows:
        return assignment
    order = np.random.default_rng([assignment.options.seed, 3]).permutation(len(data))
    taken = np.arange(len(data)) < n_rows
    if assignment.schema.classes:
        taken |= _ranks_in_class(assignment.y[order]) < _FEWEST_OF_A_CLASS
    return assignment[np.sort(order[taken])]


def design(sample: Assignment, whole: Assignment) -> Design:
    """The folds and the search for a sample, whose winner must then be fitted to the whole."""
    data, seed, n_classes = sample.data, sample.options.seed, len(sample.schema.classes)
    analyzers, tokens = _analyzers(whole) if data.texts else (), TokenStore()
    for analyzer in analyzers:
        tokens |= tokenise_all(data, analyzer)
    mixture = bool(data.n_levels.any()), bool(np.isnan(data.X).any())
    shape = len(data), n_classes, data.X.shape[1]
    problem = Problem(*shape, *mixture, analyzers)
    codes = sample.y if n_classes else None
    plain = Experiment(
        data, tokens, folds.shuffled(len(data), codes, seed), sample.metric, n_classes, seed
    )
    originals = find_copies(data)
    if sample.times is not None:
        chosen = folds.forward(sample.times, sample.groups, originals)
    elif sample.groups is not None:
        chosen = folds.grouped("groups", sample.groups, codes, seed, originals)
    elif originals is not None:
        n_copies = int(np.count_nonzero(originals != np.arange(len(data))))
        apart = replace(plain, folds=folds.grouped("repeats", originals, codes, seed))
        return Design(apart, problem, plain, n_copies)
    else:
        chosen = plain.folds
    return Design(replace(plain, folds=chosen), problem, None, 0)


def _ranks_in_class(codes: NDArray[np.int32]) -> NDArray[np.intp]:
    """How many rows of its own class stand before each row."""
    order = np.argsort(codes, kind="stable")
    ranks = np.empty(len(codes), np.intp)
    ranks[order] = np.arange(len(codes)) - codes[order].searchsorted(codes[order])
    return ranks


def _n_characters(assignment: Assignment) -> int:
    return sum(sum(map(len, texts)) for texts in assignment.data.texts.values())


def _analyzers(assignment: Assignment) -> tuple[Analyzer, ...]:
    texts = assignment.data.texts.values()
    if not texts:
        return ()
    if _n_characters(assignment) <= _MOST_CHARACTERS:
        return "words", "characters"
    some = " ".join(text for column in texts for text in column[:: 1 + len(column) // 1000])
    return ("words",) if len(some) < _LONGEST_WORD * len(some.split()) else ("characters",)
