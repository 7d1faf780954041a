"""What each part of the report says: the names that `page.html` reads."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from nearwood import __version__
from nearwood.runtime.cores import thread_count
from nearwood.runtime.threads import single_threaded_blas
from nearwood.views.report import charts, tables
from nearwood.views.report.recipe import Recipe
from nearwood.views.report.tree import draw_tree
from nearwood.workflow import remarks
from nearwood.workflow.explain.highlights import curves, small_tree
from nearwood.workflow.findings import Findings
from nearwood.workflow.guesses import counted, for_the_shell, quoted
from nearwood.workflow.train import Run

_MOST_BARS, _MOST_LINES = 15, 5


@single_threaded_blas()
def gather(run: Run, recipe: Recipe) -> dict[str, Any]:
    """Every part, in the order of the page."""
    pipeline, findings = run
    schema, summary = pipeline.schema, pipeline.summary
    return {
        "file": Path(findings.assignment.origin).name,
        "target": schema.target.name,
        "classes": schema.classes,
        "summary": summary,
        "verdict": _verdict(findings),
        "remarks": [*remarks.verdict(findings), *summary["notes"]],
        "columns": tables.column_table(pipeline),
        "models": _models(findings),
        "n_held": len(findings.comparison.held_rows),
        "confusion": tables.confusion_table(findings) if schema.classes else None,
        "scatter": None if schema.classes else _scatter(findings),
        "importance": _importance(findings),
        "tree": _tree(run),
        "mistakes": tables.mistake_table(findings, recipe.file),
        "recipe": recipe,
        "arguments": for_the_shell(str(recipe.model), recipe.file),
        "version": __version__,
        "counted": counted,
    }


def _verdict(findings: Findings) -> str:
    comparison, write = findings.comparison, partial(remarks.written_score, findings)
    chosen, expected = comparison.chosen, comparison.expected
    score = write(chosen.result.score if expected is None else expected.value)
    scores = "scored" if expected is None else "is expected to score"
    baseline = remarks.describe_baseline(findings)
    relation = "against" if comparison.beats_baseline else "not clearly better than"
    return (
        f"The {chosen.label} model {scores} {score} in {comparison.metric.label}, {relation} "
        f"{write(comparison.baseline.score)} for the baseline ({baseline})."
    )


def _models(findings: Findings) -> dict[str, Any]:
    comparison, write = findings.comparison, partial(remarks.written_score, findings)
    entries = [
        (s.label, s.description, s.result, "saved" if s is comparison.chosen else "tie" * s.ties)
        for s in comparison.standings
    ]
    entries.append(("baseline", remarks.describe_baseline(findings), comparison.baseline, ""))
    axis = charts.strip_axis(np.concatenate([entry[2].scores for entry in entries]))
    rows = [
        {
            "label": label,
            "settings": settings,
            "tag": tag,
            "score": f"{write(result.score)} ± {write(result.spread)}",
            "dots": charts.fold_dots(axis, result.scores, result.score, write),
        }
        for label, settings, result, tag in entries
    ]
    return {
        "rows": rows,
        "ruler": charts.ruler(axis),
        "metric": comparison.metric,
        "folds": remarks.describe_folds(findings),
    }


def _scatter(findings: Findings) -> Any:
    comparison, target = findings.comparison, findings.assignment.schema.target.name
    actual = np.asarray(findings.compared.y)[comparison.held_rows]
    return charts.predicted_against_actual(actual, comparison.chosen.predictions, target)


def _importance(findings: Findings) -> dict[str, Any] | None:
    if findings.rehearsal is None:
        return None
    found, schema = findings.rehearsal.importances, findings.assignment.schema
    shown = found.columns[:_MOST_BARS]
    axis = charts.strip_axis([0, *(c.loss + n * c.error for c in shown for n in (-2, 2))])
    write = partial(remarks.written_score, findings)
    outputs, mean = [0], f"predicted {schema.target.name}"
    if schema.classes:
        commonest = np.argsort(-np.bincount(findings.assignment.y), kind="stable").tolist()
        outputs = commonest[1:] if len(commonest) == 2 else sorted(commonest[:_MOST_LINES])
        which = quoted(schema.classes[outputs[0]]) if len(outputs) == 1 else "each class"
        mean = f"probability of {which}"
    return {
        "found": found,
        "bars": [(c.column, write(c.loss), charts.loss_bar(axis, c)) for c in shown],
        "ruler": charts.ruler(axis),
        "n_more": len(found.columns) - len(shown) + found.n_unlisted,
        "curves": charts.curve_charts(curves(findings.rehearsal), outputs),
        "mean": mean,
        "keys": [(schema.classes[c], charts.class_key(c)) for c in outputs if len(outputs) > 1],
    }


def _tree(run: Run) -> dict[str, Any] | None:
    schema = run.pipeline.schema
    tree = small_tree(*run, thread_count())
    if tree is None:
        return None
    with_gaps = {column.name for column in schema.columns if column.n_missing}
    return {"picture": draw_tree(tree, schema.classes, with_gaps), "is_saved": tree.is_saved}
