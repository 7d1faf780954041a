"""Where a table starts in a grid of cells, and whether it has a header.

The evidence is a column of numbers or dates with a word on top. Above the first row of data may
stand a title, export details, group names, the header and a row of units: the header is the row
that holds a name which the caller expects, or else the one with the most names.
"""

import re
from statistics import median_low
from typing import NamedTuple

from nearwood.workflow.reading.options import ReadOptions
from nearwood.workflow.spellings.words import ANY_MISSING, fold

MOST_ROWS_ABOVE = 50
_FEWEST_FULL_ROWS = 20  # Beside which a row that is half empty stands out.
_VALUE = re.compile(
    r"[-+−(]?[$€£¥]? ?[-+]?[.,]?\d[\d.,:/ '+tz-]*(e[-+]?\d+|[%)$€£]| [^\W\d]{1,3})?"
    r"|[-+]?inf(inity)?"
)
_BRACKETED = re.compile(r"[(\[].*[)\]]")

Rows = list[list[str]]


class Start(NamedTuple):
    """The places, among the rows given, of the header and of the first row of data."""

    header: int | None
    data: int


def expected_names(options: ReadOptions) -> set[str]:
    """The names to look for. On its own, a small number is a position rather than a name."""
    names = {fold(str(name)) for name in options.names if name is not None}
    positions = {name for name in names if name.isdecimal() and len(name) < 4 and len(names) < 4}
    return names - positions - {""}


def is_value(cell: str) -> bool:
    """Whether a folded cell looks like a number or a date."""
    return len(cell) < 50 and _VALUE.fullmatch(cell) is not None


def find_start(rows: Rows, widths: list[int], options: ReadOptions) -> Start:
    """Find the header and the data among the first rows, which are folded and not empty."""
    numeric = _numeric_columns(rows)
    top = 0 if options.skip_rows is not None else _below_titles(rows, widths, numeric)
    if options.header is False:
        return Start(None, top)
    header = _named_row(rows, top, numeric, options)
    if header is None and _labels_numbers(rows[top], numeric):
        stop = top + 1
        while options.skip_rows is None and stop < min(len(rows) - 1, MOST_ROWS_ABOVE):
            if not _labels_numbers(rows[stop], numeric) or any(map(is_value, rows[stop])):
                break
            stop += 1
        header = max(range(top, stop), key=lambda i: len(set(rows[i]) - {""}))
    if header is None and (options.header or _reads_as_names(rows[top:], options.usual_header)):
        header = top
    if header is None:
        return Start(None, top)
    has_units = header + 2 < len(rows) and _gives_units(rows[header + 1], numeric)
    return Start(header, header + 1 + has_units)


def _numeric_columns(rows: Rows) -> set[int]:
    numeric = set()
    for j, column in enumerate(zip(*rows[len(rows) // 2 :][:40], strict=True)):
        filled = [cell for cell in column if cell not in ANY_MISSING]
        if filled and sum(map(is_value, filled)) >= 0.75 * len(filled):
            numeric.add(j)
    return numeric


def _n_filled(row: list[str]) -> int:
    return len(row) - row.count("")


def _below_titles(rows: Rows, widths: list[int], numeric: set[int]) -> int:
    """The first row that is not a title or a note, which are short and start with a word."""
    usual_width = median_low(widths[len(rows) // 2 :])
    usual_fill = median_low(map(_n_filled, rows[len(rows) // 2 :]))
    for i, row in enumerate(rows[: min(MOST_ROWS_ABOVE, len(rows) - 1)]):
        filled = [j for j, cell in enumerate(row) if cell]
        if all(j in numeric and is_value(row[j]) for j in filled):
            return i
        lone = filled == [0] and usual_fill > 1 and (widths[i] < usual_width or " " in row[0])
        short = len(filled) < usual_fill and filled[-1] < 3
        narrow = short and 2 * widths[i] <= usual_width
        is_note = lone or narrow
        # A row of data with many gaps looks like a note, but for the header that follows a note.
        if not is_note and (short or row[0].startswith("#")):
            is_note = any(_labels_numbers(r, numeric) for r in rows[i + 1 : MOST_ROWS_ABOVE])
        if not (is_note or (not numeric and _names_groups(row, rows[i + 1 :]))):
            return i
    return min(MOST_ROWS_ABOVE, len(rows) - 1)


def _names_groups(row: list[str], below: Rows) -> bool:
    """Whether a few short words, found nowhere below, span columns that have no other gap."""
    if len(below) < _FEWEST_FULL_ROWS or not row[0] or 2 * _n_filled(row) > _n_filled(below[-1]):
        return False
    pairs = zip(row, zip(*below, strict=True), strict=True)
    return all(len(cell) <= 30 and cell not in column for cell, column in pairs if any(column))


def _named_row(rows: Rows, top: int, numeric: set[int], options: ReadOptions) -> int | None:
    """The row with the most expected names, of those that do not look like data."""
    expected = expected_names(options)

    def merit(i: int) -> tuple[int, int]:
        n_named = len(expected.intersection(rows[i]))
        n_values = sum(is_value(rows[i][j]) for j in numeric)
        # A label that is spelled as its column's name, further down, is not the header.
        may_be_header = i <= top or (not n_values and 2 * _n_filled(rows[i]) > _n_filled(rows[-1]))
        return n_named * may_be_header, len(set(rows[i]) - {""})

    n_rows = 1 if options.skip_rows is not None else min(len(rows), MOST_ROWS_ABOVE)
    named = [i for i in range(n_rows) if not expected.isdisjoint(rows[i]) and merit(i)[0]]
    first = next((i for i in named if i >= top), None)
    return max((i for i in named if first is None or i <= first), key=merit, default=None)


def _labels_numbers(row: list[str], numeric: set[int]) -> bool:
    """Whether words stand on at least half of the columns of numbers."""
    n_words = sum(row[j] not in ANY_MISSING and not is_value(row[j]) for j in numeric)
    return n_words > 0 and 2 * n_words >= sum(row[j] != "" for j in numeric)


def _gives_units(row: list[str], numeric: set[int]) -> bool:
    filled = [j for j, cell in enumerate(row) if cell not in ANY_MISSING]
    fits = (
        (j in numeric and not any(map(str.isdigit, row[j][:1]))) or _BRACKETED.fullmatch(row[j])
        for j in filled
    )
    return bool(filled) and all(fits) and not any(is_value(row[j]) for j in filled)


def _reads_as_names(rows: Rows, usual: bool) -> bool:
    """Whether the first row is a header, where few words stand on numbers to show it."""
    first, body = rows[0], rows[1:]
    names = [cell for cell in first if cell]
    n_counting = sum(cell == str(j) for j, cell in enumerate(names))
    if n_counting >= max(3, len(names) - 1) and usual:  # As pandas names columns.
        return True
    if any(cell and cell == row[j] for row in body for j, cell in enumerate(first)):
        return False
    if any(map(is_value, names)):  # Such as "country, 2019, 2020".
        years = [int(cell) for cell in names if re.fullmatch("(19|20)[0-9]{2}", cell)]
        return len(years) > 2 and years == list(range(years[0], years[0] + len(years)))
    are_short = all(len(name) <= 60 and name.count(" ") < 6 for name in names)
    return usual and are_short and len(set(names)) == len(names)
