"""The neighbours, with their distances and their votes.

A class's probability is the sum of its neighbours' shares of the vote; a number is the sum of each
neighbour's target times its share.
"""

from typing import Any

import numpy as np

from nearwood.errors import InputError
from nearwood.workflow.explain.kept_rows import dense_row
from nearwood.workflow.explain.reasons import Part, Reasons, Sum, count_votes, describe_kept
from nearwood.workflow.explain.subject import Query, Subject


def reasons(subject: Subject, query: Query) -> Reasons:
    """The nearest row first."""
    model, classes = subject.record, subject.classes
    found, weighting = subject.voters(query)
    rows, distances = found.rows.ravel(), found.distances.ravel()
    if not len(rows):
        raise InputError("No training row lies within the radius of this one. Raise `radius`.")
    weights, targets = model.vote_weights(found, weighting).ravel(), model.targets[rows].ravel()
    parts = []
    for i in np.argsort(distances, kind="stable"):
        share, row = float(weights[i] / weights.sum()), int(rows[i])
        answer: Any = classes[targets[i]] if classes else subject.in_units(targets[i])
        unit, number = subject.place(row, row)
        facts = {unit: number, "distance": float(distances[i]), "answer": answer, "share": share}
        facts |= describe_kept(subject, query, dense_row(model.X, row))
        amount = share * (float(targets[i] == query.code) if classes else answer)
        parts.append(Part(f"{unit} {number}", amount, facts))
    total = Sum("neighbors", subject.quantity(query), "", 0.0, tuple(parts), query.figure)
    return Reasons((total,), count_votes(classes, targets) if classes else None)
