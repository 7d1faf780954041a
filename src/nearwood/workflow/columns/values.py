"""Cells to numbers, by a column's saved kind. Training and prediction share every line of it."""

from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from nearwood.errors import InputError
from nearwood.workflow.columns.column import Column, DatePart
from nearwood.workflow.guesses import quoted
from nearwood.workflow.reading import Table
from nearwood.workflow.spellings import dates, numbers
from nearwood.workflow.spellings.words import (
    ANY_MISSING,
    MISSING,
    TRUTH,
    as_text,
    fold,
    is_among,
    keys_of,
    per_distinct,
)

UNSEEN = -1.0  # In place of a category's code.
_SECONDS_IN_AN_HOUR = 3600


class Values(NamedTuple):
    """A number for each cell, NaN for a gap; and the rows whose cell is neither, NaN as well."""

    numbers: NDArray[np.float64]
    unreadable: NDArray[np.intp]


def given_gaps(table: Table, name: str) -> tuple[str, ...]:
    """The codes that --missing names for this column: CODE for all, or COLUMN=CODE for one."""
    gaps = []
    for code in map(str, table.options.missing):
        column, _, own_code = code.partition("=")
        owner = table.lookup(column) if own_code else None
        if owner in (None, name):
            gaps.append(fold(own_code if owner else code))
    return tuple(gaps)


def read_numbers(table: Table, column: Column) -> Values:
    """A column of numbers. Infinity is refused."""
    cells = table.cells[column.name]
    mark = table.options.decimal or table.decimal or column.decimal or "."
    plain = numbers.read_plain(cells) if mark == "." or cells.dtype != pl.String else None
    if plain is not None:
        values = Values(plain.to_numpy(), np.empty(0, np.intp))
    else:
        bare = numbers.undress(cells, column.unit or numbers.unit_in_name(column.name))
        mark = choose_decimal(table, column, bare) or mark
        values = _with_unreadable(numbers.read_numbers(bare, mark), cells, column)
    found = values.numbers
    if column.gaps:
        codes = numbers.read_numbers(numbers.undress(pl.Series(column.gaps)), ".").drop_nulls()
        found = np.where(np.isin(found, codes.to_numpy()), np.nan, found)
    if (infinite := np.isinf(found)).any():
        raise InputError(
            f"{table.place(infinite.argmax(), column.name)}, which is infinity. Replace it with a "
            "finite number, or read it as missing with --missing=inf and --missing=-inf."
        )
    return Values(found, values.unreadable)


def choose_decimal(table: Table, column: Column, bare: pl.Series) -> numbers.DecimalMark | None:
    """The mark that the user points to; or else the column, the file or the training file."""
    if table.options.decimal:
        return table.options.decimal
    ambiguous = bare.str.contains(numbers.AMBIGUOUS)
    if not ambiguous.any():
        return table.decimal
    mark = numbers.proven_mark(bare) or table.decimal or column.decimal
    with_comma = ambiguous & bare.str.contains(",", literal=True)
    if mark is None and with_comma.any():
        raise InputError(
            f"{table.place(with_comma.arg_max(), column.name)}, and nothing shows whether the "
            "comma is a decimal mark or marks thousands. Pass --decimal comma or --decimal point."
        )
    return mark


def read_truths(table: Table, column: Column) -> Values:
    """1 for yes and 0 for no. Any other number stands for itself."""
    cells = table.cells[column.name]
    if numbers.read_plain(cells) is not None:
        return read_numbers(table, column)

    def read(distinct: pl.Series) -> pl.Series:
        keys = keys_of(distinct)
        truths = keys.replace_strict(TRUTH, default=keys.cast(pl.Float64, strict=False))
        return truths.set(~truths.is_finite().fill_null(False) | _is_gap(keys, column), None)

    return _with_unreadable(per_distinct(cells, read), cells, column)


def read_codes(table: Table, column: Column) -> NDArray[np.float64]:
    """Each cell's position among the column's levels, or NaN, or UNSEEN."""

    def read(distinct: pl.Series) -> pl.Series:
        keys = keys_of(distinct, match_case=column.match_case)
        codes = range(len(column.keys))
        known = keys.replace_strict(column.keys, codes, default=None, return_dtype=pl.Float64)
        is_blank = known.is_null() & is_among(distinct, ANY_MISSING)
        return known.fill_null(UNSEEN).set(is_blank | _is_gap(keys, column), None)

    return per_distinct(table.cells[column.name], read).to_numpy()


def read_seconds(table: Table, column: Column) -> Values:
    """A column of dates or times, as seconds since 1970."""
    cells = as_text(table.cells[column.name])
    if not column.gaps and (seconds := dates.read_iso(cells)) is not None:
        return _with_unreadable(seconds, cells, column)

    def read(distinct: pl.Series) -> pl.Series:
        order = choose_order(table, column, distinct) or "dmy"
        seconds = dates.read_dates(dates.split_dates(distinct), order)
        serial = distinct.str.strip_chars().str.replace(",", ".").cast(pl.Float64, strict=False)
        seconds = seconds.fill_null(dates.from_spreadsheet(serial))
        return seconds.set(is_among(distinct, column.gaps), None) if column.gaps else seconds

    return _with_unreadable(per_distinct(cells, read), cells, column)


def choose_order(table: Table, column: Column, cells: pl.Series) -> dates.DateOrder | None:
    """The order of day and month that the user, the cells or the training file points to."""
    # Without their times, even a million cells are a few thousand distinct dates.
    days = (
        cells.filter(~cells.str.contains(r"^\s*[0-9]{4}")).str.replace(r" [0-9]+:.*", "").unique()
    )
    parts = dates.split_dates(days)
    fitting = [table.options.dates] if table.options.dates else dates.fitting_orders(parts)
    if column.date_order in fitting:
        return column.date_order
    if len(fitting) < 2:
        return fitting[0] if fitting else None
    differs = dates.read_dates(parts, "dmy") != dates.read_dates(parts, "mdy")
    doubtful = days.filter(differs & ~days.str.contains(r"^\s*[0-9]+\.[0-9]+\."))
    if doubtful.is_empty():  # Dates with points are day-first wherever they are used.
        return "dmy"
    row = as_text(table.cells[column.name]).str.starts_with(doubtful.sort()[0]).arg_max()
    raise InputError(
        f"{table.place(row, column.name)}, and no date in the column shows whether the day or the "
        "month comes first. Pass --dates dmy or --dates mdy."
    )


def date_part(seconds: NDArray[np.float64], part: DatePart) -> NDArray[np.float64]:
    """One feature of a date."""
    if part == "day":
        return seconds / dates.DAY
    if part == "hour":
        return seconds % dates.DAY / _SECONDS_IN_AN_HOUR
    days = seconds // dates.DAY
    if part == "weekday":
        return (days + 3) % 7 + 1  # 1970 began on a Thursday.
    months = np.nan_to_num(days).astype(np.int64).astype("M8[D]").astype("M8[M]").astype(np.int64)
    return np.where(np.isnan(days), np.nan, months % 12 + 1)


def read_texts(table: Table, column: Column) -> NDArray[np.object_]:
    """Free text, with "" for a gap."""
    texts = as_text(table.cells[column.name]).fill_null("").str.strip_chars()
    is_gap = texts.str.head(40).str.to_lowercase().is_in([*MISSING, *column.gaps])
    return texts.set(is_gap, "").to_numpy()


def refuse_unreadable(table: Table, column: Column, values: Values, fix: str = "") -> None:
    """Name the first cell that is neither of the column's kind nor a gap."""
    if len(values.unreadable):
        row = int(values.unreadable[0])
        cell = as_text(table.cells[column.name].slice(row, 1))[0].strip()
        raise InputError(
            f"{table.place(row, column.name)}, which is not a {column.kind}. Mend it, or read it "
            f"as missing with --missing={quoted(cell)}{fix}."
        )


def _is_gap(keys: pl.Series, column: Column) -> pl.Series:
    gaps = keys_of(pl.Series(column.gaps, dtype=pl.String)).to_list() if column.gaps else []
    return keys.str.to_lowercase().is_in(["", *gaps])


def _with_unreadable(found: pl.Series, cells: pl.Series, column: Column) -> Values:
    rows = np.empty(0, np.intp)
    if found.null_count() > cells.null_count():
        rows = np.flatnonzero((found.is_null() & cells.is_not_null()).to_numpy())
        rows = rows[~is_among(cells.gather(rows), [*ANY_MISSING, *column.gaps]).to_numpy()]
    return Values(found.to_numpy(), rows)
