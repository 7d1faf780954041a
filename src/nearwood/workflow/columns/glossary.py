"""A column's spellings as plain tables, for a program that can only look words up."""

from collections.abc import Iterable

import numpy as np
import polars as pl
from numpy.typing import NDArray

from nearwood.workflow.columns import values
from nearwood.workflow.columns.column import Column
from nearwood.workflow.reading import ReadOptions, Table
from nearwood.workflow.spellings import numbers
from nearwood.workflow.spellings.words import ANY_MISSING, TRUTH


def glossary(column: Column) -> dict[str, float]:
    """What each usual spelling in a category or yes/no column is read as; NaN is missing."""
    is_category = column.kind == "category"
    words = [*column.levels, *column.keys] if is_category else list(TRUTH)
    spellings = sorted(_usual_forms([*words, *column.gaps, *ANY_MISSING, "NaN", "NaT"]))
    cells = pl.DataFrame({column.name: spellings})
    table = Table(cells, np.arange(1, len(cells) + 1), "the glossary", ReadOptions())
    if is_category:
        found = values.read_codes(table, column)
    else:
        found = values.read_truths(table, column).numbers
    pairs = zip(spellings, found.tolist(), strict=True)
    return {spelling: value for spelling, value in pairs if value != values.UNSEEN}


def missing_codes(column: Column) -> NDArray[np.float64]:
    """The numbers, such as -999, that stand for a gap in a column of numbers."""
    codes = numbers.undress(pl.Series(column.gaps, dtype=pl.String))
    return numbers.read_numbers(codes, ".").drop_nulls().to_numpy()


def _usual_forms(words: Iterable[str]) -> set[str]:
    """Each word in each common case, also with a stray space; a whole number also as a float."""
    forms = set()
    for word in words:
        forms |= {word, word.lower(), word.upper(), word.title(), word.capitalize()}
        if word.lstrip("-").isdecimal():
            forms.add(f"{word}.0")
    return {padded for form in forms for padded in (form, f" {form}", f"{form} ")}
