"""An explanation of one answer: sums whose parts have the user's own names."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from nearwood.workflow.explain.kept_rows import dense_row
from nearwood.workflow.explain.naming import cell_text
from nearwood.workflow.explain.subject import Query, Subject

Over: TypeAlias = Literal["neighbors", "questions", "columns", "evidence", "support vectors"]

_MOST_SHARED = 20


class Part(NamedTuple):
    """One term of a sum. `facts` says more about it, under keys that docs/explain.md lists."""

    name: str
    amount: float
    facts: dict[str, Any]


@dataclass(frozen=True)
class Sum:
    """`start` and the amounts of the `parts` add up to `total`, which is the model's `quantity`."""

    over: Over
    quantity: str
    start_name: str
    start: float
    parts: tuple[Part, ...]
    total: float


class Reasons(NamedTuple):
    """What a family has to say. `votes` counts neighbours or trees by their answer."""

    sums: tuple[Sum, ...]
    votes: dict[str, int] | None = None
    rival: str | None = None


@dataclass(frozen=True)
class Explanation:
    """Why a model answered as it did for one row.

    Attributes
    ----------
    model, target : their names.
    row, line : the row's number as it was asked for, and its line if it came from a file.
    cells : the row as the user spells it; the columns that matter most first, if that is known.
    prediction, actual : a label or a number. `actual` is None if the row has no target.
    probabilities : of each class, the likeliest first, if the model gives them.
    interval : for a number from a model of `train`, the ends of its 90% interval.
    sums : the reasons. The total of each is the prediction, its probability, odds or margin.
    votes : how many neighbours or trees gave each answer.
    rival : the class against which odds and margins are taken.
    """

    model: str
    target: str
    row: int
    line: int | None
    cells: dict[str, str] = field(repr=False)
    prediction: str | float
    actual: str | None
    probabilities: dict[str, float] | None
    interval: tuple[float, float] | None
    sums: tuple[Sum, ...]
    votes: dict[str, int] | None
    rival: str | None

    def to_dict(self) -> dict[str, Any]:
        """Plain JSON data, in which a number that is not finite is None."""
        return _plain(self)


def _plain(value: Any) -> Any:
    if isinstance(value, Part):
        value = {"name": value.name, "amount": value.amount, **value.facts}
    elif isinstance(value, Explanation | Sum):
        value = vars(value)
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def largest_first(parts: Iterable[Part]) -> tuple[Part, ...]:
    """The parts in the order of their size."""
    return tuple(sorted(parts, key=lambda part: -abs(part.amount)))


def whole_row(query: Query) -> NDArray[np.float64]:
    """The value in each of the model's slots."""
    return np.concatenate([dense_row(matrix) for matrix in query.inputs if matrix is not None])


def by_column(subject: Subject, query: Query, amounts: NDArray[np.float64]) -> tuple[Part, ...]:
    """An amount for each slot, added up by the user's columns and by the words of their texts."""
    totals: dict[str, float] = {}
    facts: dict[str, dict[str, Any]] = {}

    def credit(name: str, amount: float, **about: Any) -> None:
        totals[name] = totals.get(name, 0.0) + float(amount)
        facts.setdefault(name, about)

    row, words_of = whole_row(query), cache(partial(subject.word_finder, query))
    for j in np.flatnonzero(amounts).tolist():
        feature, name, term = subject.slots[j]
        if feature.kind == "image":
            credit(name, amounts[j], column=feature.column)
        elif term is None:
            value = query.cells.get(name) or cell_text(feature, row[j])
            credit(name, amounts[j], column=name, value=value)
        elif row[j]:
            for word in (words := words_of(name)(term)):
                credit(f'{name} has "{word}"', amounts[j] / len(words), column=name, term=word)
        else:
            credit(f"terms that {name} lacks", amounts[j], column=name)
    return largest_first(Part(name, total, facts[name]) for name, total in totals.items())


def count_votes(classes: tuple[str, ...], codes: Any) -> dict[str, int]:
    """How often each class occurs, the commonest first."""
    counts = np.bincount(np.asarray(codes, np.intp))
    return {classes[c]: int(counts[c]) for c in np.argsort(-counts, kind="stable") if counts[c]}


def runner_up(scores: NDArray[np.float64], winner: int) -> int:
    """The class with the highest score but for the winner."""
    return next((int(c) for c in np.argsort(-scores, kind="stable") if c != winner), winner)


def describe_kept(subject: Subject, query: Query, kept: NDArray[np.float64]) -> dict[str, Any]:
    """A training row's cells, and the terms that it shares with the query, the weightiest first."""
    facts: dict[str, Any] = {"cells": subject.cells(kept)}
    if subject.slots[-1].term is not None:
        shared = kept * whole_row(query)
        order = np.flatnonzero(shared)[np.argsort(-shared[shared != 0], kind="stable")]
        words_of = cache(partial(subject.word_finder, query))
        slots = (subject.slots[j] for j in order)
        words = (w for _, name, term in slots if term is not None for w in words_of(name)(term))
        facts["shared_terms"] = [*dict.fromkeys(words)][:_MOST_SHARED]
    return facts
