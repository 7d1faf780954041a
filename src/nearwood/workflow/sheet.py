"""Answers as CSV that is safe to open in a spreadsheet."""

from collections.abc import Sequence

import polars as pl

from nearwood.workflow.answers import Answers
from nearwood.workflow.reading.table import distinct_names
from nearwood.workflow.spellings.words import as_text, evaluate

_STARTS_A_FORMULA = r"^\s*[=+\-@＝＋－＠][\s\S]"
_NUMBER = r"^[+-](?:[0-9]+(?:[.,][0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?$"
_DECIMALS = 6  # Of a probability.
_DIGITS = 12  # Of a quantity: enough for any measurement, and short of float64's noise.


def write_sheet(
    copied: Sequence[pl.Series], answers: Answers, classes: Sequence[str], *, header: bool
) -> bytes:
    """Some of the user's columns, the prediction, and each class's probability or an interval."""
    if classes:
        labels = keep_as_text(pl.Series("prediction", classes))
        own = [labels.gather(answers.predictions)]
        if answers.probabilities is not None:
            shares = zip(classes, answers.probabilities.T.round(_DECIMALS), strict=True)
            own += [pl.Series(f"probability_{label}", share) for label, share in shares]
    else:
        own = [pl.Series("prediction", answers.predictions)]
        if answers.interval is not None:
            own += map(pl.Series, ("lower", "upper"), answers.interval.T)
        own = [column.cast(pl.Float64).round_sig_figs(_DIGITS) for column in own]
    columns = [*own, *(keep_as_text(as_text(column).str.strip_chars()) for column in copied)]
    # Our columns take their names first, so that `prediction` is never one of the user's.
    names = distinct_names(keep_as_text(pl.Series([column.name for column in columns])))
    columns = [column.alias(name) for column, name in zip(columns, names, strict=True)]
    frame = pl.DataFrame(columns[len(own) :] + columns[: len(own)])
    return frame.write_csv(include_header=header).encode()


def keep_as_text(cells: pl.Series) -> pl.Series:
    """Cells with an apostrophe before any that would run as a formula; -1 and +1 are not such.

    >>> keep_as_text(pl.Series(["=1+1", "-1", "@home", "a-b", "+"])).to_list()
    ["'=1+1", '-1', "'@home", 'a-b', '+']
    """
    text = pl.first()
    would_run = text.str.contains(_STARTS_A_FORMULA) & ~text.str.contains(_NUMBER)
    return evaluate(cells, pl.when(would_run).then("'" + text).otherwise(text))
