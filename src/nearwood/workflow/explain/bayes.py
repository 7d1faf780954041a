"""Bayes' rule, as the odds of the predicted class a against the next likeliest, b:

    P(a | row) / P(b | row)  =  P(a) / P(b)  *  product over cells of  P(cell | a) / P(cell | b).

The sum is of the logarithms of these factors.
"""

import numpy as np

from nearwood.workflow.explain.reasons import Reasons, Sum, by_column, runner_up
from nearwood.workflow.explain.subject import Query, Subject


@np.errstate(invalid="ignore")
def reasons(subject: Subject, query: Query) -> Reasons:
    """The prior, and each column's or word's evidence."""
    model, (X, words), winner = subject.record, query.inputs, query.code
    # A model whose probabilities are calibrated raises every factor to this power.
    power = subject.readout.sharpness or 1.0
    scores = power * model.joint_log_likelihood(X, words=words)[0]
    rival = runner_up(scores, winner)
    prior, evidence = model.evidence(X, words=words)
    parts = by_column(subject, query, power * (evidence[:, winner] - evidence[:, rival]))
    odds = Sum(
        "evidence",
        f"log odds of {subject.contest(winner, rival)}",
        "prior",
        float(power * (prior[winner] - prior[rival])),
        parts,
        float(scores[winner] - scores[rival]),
    )
    return Reasons((odds,), rival=subject.classes[rival])
