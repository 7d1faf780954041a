"""The target: classes or a quantity, and which rows have one."""

import re
from dataclasses import replace
from typing import Literal

import numpy as np
import polars as pl

from nearwood.errors import InputError
from nearwood.workflow.columns import values
from nearwood.workflow.columns.census import Census, Levels
from nearwood.workflow.columns.column import Column
from nearwood.workflow.columns.kinds import Examiner
from nearwood.workflow.guesses import Guess, listed, quoted
from nearwood.workflow.reading.limits import MAX_CLASSES, require_within
from nearwood.workflow.spellings.words import MISSING_AMONG_NUMBERS, TRUTH, is_yes_or_no

LabelType = Literal["text", "integer", "float", "boolean"]

_FEW_CLASSES = 10
_MOST_NUMBERED_CLASSES = 200


def examine_target(census: Census, position: int, examiner: Examiner) -> Column:
    """The target as a number, or as a category whose levels are the classes."""
    column = Column(census.name, position, "category", gaps=census.gaps)
    task = examiner.options.task
    is_numeric = census.looks_like == "numbers" and not census.has_codes
    is_declared = census.name in census.table.declared
    if task == "regression" or (not task and is_numeric and not is_declared):
        number = examiner.spelled_numbers(census, column)
        found = values.read_numbers(census.table, number)
        distinct, counts = np.unique(found.numbers[~np.isnan(found.numbers)], return_counts=True)
        if task or not _are_classes(distinct, counts):
            values.refuse_unreadable(census.table, number, found, ", or pass --task classification")
            _require_variety(census, [f"{value:g}" for value in distinct[:2]], "value")
            text = (
                f"Regression: {quoted(column.name)} runs from {distinct[0]:g} to {distinct[-1]:g}"
            )
            examiner.guesses.append(Guess("task", text, "--task"))
            return number
    return _classes(census, column, examiner, is_numeric)


def label_type(census: Census, target: Column) -> LabelType:
    """The type in which Python callers get the classes back."""
    dtype, labels = census.cells.dtype, target.levels
    if dtype == pl.Boolean:
        return "boolean"
    if dtype == pl.String and census.table.is_typed:
        return "text"
    if all(re.fullmatch(r"[+-]?(0|[1-9][0-9]{0,17})", label) for label in labels):
        return "integer"
    is_float = all(re.fullmatch(r"-?[0-9]+\.[0-9]+", label) for label in labels)
    return "float" if is_float or dtype.is_float() else "text"


def _are_classes(distinct: np.ndarray, counts: np.ndarray) -> bool:
    """Whether numbers look like the codes of classes rather than amounts."""
    if len(distinct) <= 2:
        return True
    if not np.array_equal(distinct, np.round(distinct)) or counts.mean() < 2:
        return False
    if len(distinct) <= _FEW_CLASSES:
        return True
    # Classes numbered in a row come in similar sizes; counts and ages thin out towards an end.
    in_a_row = distinct[0] in (0, 1) and distinct[-1] - distinct[0] + 1 == len(distinct)
    is_even = counts.min() >= max(5, 0.5 * counts.mean())
    return bool(in_a_row and is_even and len(distinct) <= _MOST_NUMBERED_CLASSES)


def _classes(census: Census, column: Column, examiner: Examiner, is_numeric: bool) -> Column:
    # "-" may be a class, as it is beside "+".
    missing = examiner.missing | (MISSING_AMONG_NUMBERS if is_numeric else set())
    if len(census.sample) < 2:
        missing = missing - MISSING_AMONG_NUMBERS
    n_distinct = len(census.distinct)
    subject = f"The target {quoted(column.name)}"
    fix = "Pass --task regression if it is a quantity, or merge some, or choose another --target"
    require_within(n_distinct // 10, MAX_CLASSES, subject, "classes", fix)
    levels = examiner.spelled_levels(census, missing)
    require_within(len(levels.keys), MAX_CLASSES, subject, "classes", fix)
    _require_variety(census, levels.spellings, "class")
    if is_yes_or_no(set(levels.keys)):
        column, classes = replace(column, kind="yes/no"), _no_and_yes(levels)
    else:
        classes = sorted(zip(levels.keys, levels.spellings, levels.counts, strict=True), key=_rank)
    keys, spellings, counts = zip(*classes, strict=True)
    shares = [
        f"{label} ({n / sum(counts):.0%})" for label, n in zip(spellings, counts, strict=True)
    ]
    examiner.guesses.append(Guess("task", f"Classification: {listed(shares)}", "--task"))
    return replace(column, keys=keys, levels=spellings, match_case=levels.match_case)


def _no_and_yes(levels: Levels) -> list[tuple[str, str, int]]:
    """Two classes, each under its commonest spelling."""
    classes = []
    for truth in (0, 1):
        same = [i for i, key in enumerate(levels.keys) if TRUTH[key] == truth]
        classes.append((str(truth), levels.spellings[same[0]], sum(levels.counts[i] for i in same)))
    return classes


def _rank(level: tuple[str, str, int]) -> tuple[float, str]:
    """Numbers by value, then words by the alphabet."""
    key = level[0]
    return float(key) if re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", key) else np.inf, key


def _require_variety(census: Census, found: list[str], noun: str) -> None:
    if len(found) < 2:
        holds = f"only one {noun}, {quoted(found[0])}" if found else "no values"
        raise InputError(
            f"The target {quoted(census.name)} has {holds}, so there is nothing to learn. Add rows "
            "with other outcomes, or choose another --target."
        )
