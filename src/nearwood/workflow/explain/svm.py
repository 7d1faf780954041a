"""The margin by which the predicted class beats its closest rival, or the predicted number.

It is an intercept plus a weight times each column, for a linear machine; and an intercept plus a
coefficient times the row's similarity to each support vector, for a kernel machine.
"""

from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from nearwood.workflow.explain.kept_rows import dense_row
from nearwood.workflow.explain.reasons import (
    Over,
    Part,
    Reasons,
    Sum,
    by_column,
    describe_kept,
    runner_up,
    whole_row,
)
from nearwood.workflow.explain.subject import Query, Subject
from nearwood.workflow.guesses import counted

_MOST_VECTORS = 10  # That are described one by one.


class _Reading(NamedTuple):
    """The figure to explain is `offset` + `factors` @ the machine's decisions."""

    quantity: str
    factors: Any
    offset: float = 0.0
    rival: str | None = None


def reasons(subject: Subject, query: Query) -> Reasons:
    """The columns' parts where there is a plane, and the support vectors' where there are some."""
    machine = subject.record
    decisions = machine.decisions(query.inputs.X)[0]
    quantity, factors, offset, rival = _read(subject, query, decisions)

    def sum_of(over: Over, parts: tuple[Part, ...]) -> Sum:
        start, total = (float(offset + factors @ v) for v in (machine.intercepts, decisions))
        return Sum(over, quantity, "intercept", start, parts, total)

    sums, has_vectors = [], hasattr(machine, "support")
    if (planes := machine.planes if has_vectors else machine.coefficients) is not None:
        sums.append(
            sum_of("columns", by_column(subject, query, factors @ planes * whole_row(query)))
        )
    if has_vectors:
        problem = int(np.flatnonzero(factors)[0])
        amounts = factors[problem] * machine.contributions(query.inputs.X, problem)
        sums.append(sum_of("support vectors", _weightiest(subject, query, amounts)))
    return Reasons(tuple(sums), rival=rival)


def _read(subject: Subject, query: Query, decisions: Any) -> _Reading:
    classes, readout = subject.classes, subject.readout
    if getattr(subject.record, "task", None) == "novelty":
        return _Reading("margin inside the boundary", np.ones(1))
    if not classes:
        return _Reading(subject.target, np.array([readout.scale]), readout.centre)
    winner, factors = query.code, np.zeros(len(decisions))
    if hasattr(subject.record, "support"):  # A decision for each pair, positive for its first.
        pairs = list(combinations(range(len(classes)), 2))
        signs = {p: 1 if a == winner else -1 for p, (a, b) in enumerate(pairs) if winner in (a, b)}
        problem = min(signs, key=lambda p: signs[p] * decisions[p])
        rival, factors[problem] = sum(pairs[problem]) - winner, signs[problem]
    elif len(decisions) == 1:  # Positive for the second class.
        rival, factors[0] = 1 - winner, 1 if winner else -1
    else:
        rival = runner_up(decisions, winner)
        factors[[winner, rival]] = 1, -1
    return _Reading(f"margin of {subject.contest(winner, rival)}", factors, rival=classes[rival])


def _weightiest(subject: Subject, query: Query, amounts: Any) -> tuple[Part, ...]:
    machine, parts = subject.record, []
    order = np.argsort(-np.abs(amounts), kind="stable")[: np.count_nonzero(amounts)]
    for i in order[:_MOST_VECTORS].tolist():
        unit, number = subject.place(i, int(machine.support[i]))
        facts: dict[str, Any] = {unit: number}
        if subject.classes:
            facts["answer"] = subject.classes[machine.n_support.cumsum().searchsorted(i, "right")]
        if machine.vectors.shape[1]:
            facts |= describe_kept(subject, query, dense_row(machine.vectors, i))
        parts.append(Part(f"{unit} {number}", float(amounts[i]), facts))
    if len(rest := order[_MOST_VECTORS:]):
        name = counted(len(rest), "other vector")
        parts.append(Part(name, float(amounts[rest].sum()), {"count": len(rest)}))
    return tuple(parts)
