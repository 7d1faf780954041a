"""A run as plain JSON data: what `--json` prints, and what the saved model remembers."""

import math
from typing import Any

from nearwood.workflow import remarks
from nearwood.workflow.comparison import Standing
from nearwood.workflow.findings import Findings


def summarise(findings: Findings) -> dict[str, Any]:
    """The keys are listed in docs/train.md. A score that cannot be known is None."""
    assignment, comparison = findings.assignment, findings.comparison
    schema, expected, without = assignment.schema, comparison.expected, findings.suspicion.without
    doubts = [str(guess) for guess in schema.guesses if guess.is_warning]
    return {
        "task": schema.task,
        "target": schema.target.name,
        "classes": list(schema.classes),
        "rows": len(assignment.data),
        "rows_compared": len(findings.compared),
        "rows_fitted": findings.n_fitted,
        "metric": comparison.metric.name,
        "folds": {"kind": comparison.folds.kind, "count": len(comparison.folds)},
        "seed": int(assignment.options.seed),
        "baseline": _number(comparison.baseline.score),
        "best": comparison.chosen.family,
        "score": comparison.score,
        "expected": expected and expected.value,
        "expected_interval": expected and [expected.low, expected.high],
        "models": [_describe(standing) for standing in comparison.standings],
        "recall": findings.recalls(),
        "importances": findings.rehearsal and findings.rehearsal.importances.to_dict(),
        "leaks": findings.suspicion.columns,
        "score_without_leaks": without and without.score,
        "stopped_by": comparison.stopped_by,
        "columns": [
            {
                "name": column.name,
                "kind": column.kind,
                "used": column.is_used,
                "reason": column.reason or None,
                "missing": column.n_missing,
            }
            for column in schema.columns
        ],
        "guesses": [str(guess) for guess in schema.guesses if not guess.is_warning],
        "notes": remarks.notes(findings),
        "warnings": doubts + remarks.warnings(findings),
    }


def _describe(standing: Standing) -> dict[str, Any]:
    plain = standing.plain or standing.result
    return {
        "name": standing.family,
        "settings": standing.description,
        "score": _number(plain.score),
        "spread": _number(plain.spread),
        "fold_scores": [_number(score) for score in plain.scores],
        "score_without_duplicates": standing.plain and _number(standing.result.score),
        "ties": standing.ties,
        "candidates": standing.n_tried,
    }


def _number(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None
