"""What a reader of the scores should be told, in sentences that every view shares."""

import math
from collections.abc import Iterator

import numpy as np

from nearwood.workflow.estimate import CONFIDENCE
from nearwood.workflow.explain.naming import is_day
from nearwood.workflow.families import family_named
from nearwood.workflow.findings import Findings
from nearwood.workflow.guesses import counted, for_the_shell, listed, quoted

_MOST_RARE_CLASSES = 5
_POOR_RECALL = 0.6
_FEWEST_DATES = 20  # For their order to be no accident.
_FOLD_KINDS = {
    "shuffled": "folds",
    "repeats": "folds",
    "groups": "folds by group",
    "time": "later periods",
}


def written(score: float, like: float | None = None) -> str:
    """A score with three decimals, or with as many as suit the size of `like` or its own."""
    size = abs(score if like is None else like)
    if size == 0 or not math.isfinite(size):
        return f"{score:.3f}"
    if not 1e-5 < size < 1e12:
        return f"{score:.3g}"
    return f"{score:,.{min(max(3 - math.floor(math.log10(size)), 0), 3 if size > 0.05 else 8)}f}"


def written_score(findings: Findings, score: float) -> str:
    """A score of this run's metric: in the target's units to four figures, else to three places."""
    comparison = findings.comparison
    has_units = comparison.metric.name in ("mae", "rmse")
    return written(score, comparison.score if has_units else 1.0)


def describe_folds(findings: Findings) -> str:
    """How many folds there are, and of what kind."""
    folds = findings.comparison.folds
    return f"{len(folds)} {_FOLD_KINDS[folds.kind]}"


def describe_baseline(findings: Findings) -> str:
    """What the baseline answers."""
    assignment, comparison = findings.assignment, findings.comparison
    if not assignment.schema.classes:
        return f"always the {'median' if comparison.metric.name == 'mae' else 'mean'}"
    if comparison.metric.needs_probabilities:
        return "always the classes' shares"
    if comparison.folds.kind == "time":
        return "always the commonest class so far"
    return f"always {quoted(assignment.schema.classes[np.bincount(assignment.y).argmax()])}"


def verdict(findings: Findings) -> Iterator[str]:
    """Which models tie, and what to expect of the one that is kept."""
    comparison = findings.comparison
    tied = [standing.label for standing in comparison.standings if standing.ties]
    if len(tied) > 1:
        names = f"{', '.join(tied[:-1])} and {tied[-1]}"
        is_steadier = comparison.chosen is not comparison.standings[0]
        why = ", which depends least on lucky tuning" if is_steadier else ""
        yield f"These rows cannot tell {names} apart. Kept: {comparison.chosen.label}{why}."
    if comparison.expected is None:
        yield "These rows are too few to say what to expect on new ones."
        return
    value, low, high = (written_score(findings, score) for score in comparison.expected)
    yield (
        f"Expected {comparison.metric.label} on new rows, allowing for the winner's luck: {value} "
        f"({CONFIDENCE:.0%} interval {low} to {high})."
    )


def warnings(findings: Findings) -> list[str]:
    """Each reason to doubt the scores, beyond those met while reading the file."""
    return [
        *_leaks(findings),
        *_copies(findings),
        *_time_order(findings),
        *_no_gain(findings),
        *_early_stop(findings),
    ]


def notes(findings: Findings) -> list[str]:
    """What else helps to read the scores."""
    n_rows, chosen = len(findings.assignment.data), findings.comparison.chosen
    found = list(_rare_classes(findings))
    if findings.n_copies and findings.comparison.standings[0].plain is None:
        found.append(
            f"Duplicates: {counted(findings.n_copies, 'row')}, held out with the originals."
        )
    if len(findings.compared) < n_rows:
        found.append(
            f"Compared on a sample of {len(findings.compared):,} of the {n_rows:,} rows; a larger "
            "--time takes more."
        )
    if limit := family_named(chosen.family).limits(chosen.candidate, findings.n_fitted):
        found.append(limit)
    return found


def _leaks(findings: Findings) -> Iterator[str]:
    suspicion, target = findings.suspicion, findings.assignment.schema.target.name
    if not suspicion.leaks:
        return
    causes = [
        f"{listed(leak.columns, 16)} {'add up to' if leak.kind == 'sum' else 'alone gives away'} "
        f"{listed([target])}"
        for leak in suspicion.leaks
    ]
    them = "it" if len(suspicion.columns) == 1 else "them"
    if suspicion.without is not None:
        score = written_score(findings, suspicion.without.score)
        caveat = " (in a search that was cut short)" if suspicion.without.stopped_by else ""
        rescored = f"Without {them}, {findings.comparison.metric.label} is {score}{caveat}. "
    else:
        rescored = ""
    flags = " ".join(f"--drop {for_the_shell(column)}" for column in suspicion.columns)
    yield (
        f"Suspected leak: {'; '.join(causes)}. {rescored}If new rows will not have {them} "
        f"before the answer is known, pass {flags}"
    )


def _copies(findings: Findings) -> Iterator[str]:
    if findings.comparison.standings[0].plain is not None:
        yield (
            f"Duplicates ({counted(findings.n_copies, 'row')}) flatter plain shuffled folds. The "
            "choice and the expected score hold each duplicate out with its original."
        )


def _time_order(findings: Findings) -> Iterator[str]:
    data = findings.compared
    if findings.comparison.folds.kind == "time":
        return
    for feature, values in zip(data.features, data.X.T, strict=True):
        if is_day(feature):
            steps = np.diff(values[~np.isnan(values)])
            rises, falls = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
            if max(rises, falls) >= _FEWEST_DATES and min(rises, falls) == 0:
                yield (
                    f"The rows are in the order of {listed([feature.column])}, and shuffled folds "
                    "flatter a forecast. To score on later rows only, pass --time-order "
                    f"{for_the_shell(feature.column)}"
                )
                return


def _no_gain(findings: Findings) -> Iterator[str]:
    if not findings.comparison.beats_baseline:
        yield (
            "No model is clearly better than the baseline. More rows, or more telling columns, "
            "may help."
        )


def _early_stop(findings: Findings) -> Iterator[str]:
    assignment, comparison = findings.assignment, findings.comparison
    if comparison.stopped_by is not None:
        tried = {standing.family for standing in comparison.standings}
        untried = [family_named(name).label for name in assignment.families if name not in tried]
        what = f"before {listed(untried)} had a score" if untried else "before tuning was done"
        if comparison.stopped_by == "interrupt":
            yield f"Interrupted {what}; this is the best model so far."
        else:
            budget = f"{assignment.options.seconds:g}"
            yield f"The {budget} s budget ran out {what}, so a rerun may differ. Raise --time."
    if findings.n_fitted < len(assignment.data):
        yield (
            f"The last fit was cut short, so the model has learnt from {findings.n_fitted:,} of "
            f"the {len(assignment.data):,} rows. A larger --time allows more."
        )


def _rare_classes(findings: Findings) -> Iterator[str]:
    rare, recalls = findings.rare_classes(), findings.recalls()
    shown = [label for label in rare if label in recalls][:_MOST_RARE_CLASSES]
    if not shown:
        return
    each = [f"{quoted(label)} ({rare[label]:.1%} of rows) {recalls[label]:.3f}" for label in shown]
    more = f" and {len(rare) - len(shown):,} more" if len(rare) > len(shown) else ""
    text = f"Recall of rare classes: {', '.join(each)}{more}."
    text += f" Balanced accuracy: {np.mean(list(recalls.values())):.3f}."
    is_poor = min(recalls[label] for label in shown) < _POOR_RECALL
    if is_poor and not findings.comparison.metric.balance:
        text += " To find more of them, pass --metric balanced_accuracy"
    yield text
