"""Grids of cells, from text or a sheet, as tables: named, and rid of all that is not data.

Every row that is left out is named or counted in a guess.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, pairwise
from statistics import multimode

import numpy as np
import polars as pl
from numpy.typing import NDArray

from nearwood.errors import InputError
from nearwood.workflow.guesses import Guess, counted, listed, quoted
from nearwood.workflow.reading.header import find_start, is_value
from nearwood.workflow.reading.options import ReadOptions
from nearwood.workflow.reading.splitting import Grid
from nearwood.workflow.reading.table import Table, distinct_names
from nearwood.workflow.spellings.numbers import DecimalMark, proven_mark, undress
from nearwood.workflow.spellings.words import ANY_MISSING, fold

SAMPLE_ROWS = 200
_SAMPLE_CELLS = 50_000
_MOST_ROWS_BELOW = 12
_TOTAL = re.compile(
    r"(grand )?(totals?|sum|summe|gesamt|totale|tổng( cộng)?|รวม|合计|合計|итого):?"
)


def tables_of(
    grids: Iterator[Grid],
    origin: str,
    options: ReadOptions,
    guesses: tuple[Guess, ...],
    row_word: str = "line",
) -> Iterator[Table]:
    """A table for each grid. The first has `guesses`, and each has those about its own rows."""
    n_empty = 0

    def without_empty_rows(grid: Grid) -> Grid:
        nonlocal n_empty
        is_empty = rows_equal(grid.cells, ())
        n_empty += int(np.sum(is_empty & (grid.widths > 1)))  # A blank line is no row at all.
        return grid[~is_empty]

    filled = filter(len, map(without_empty_rows, grids))
    first = next(filled, None)
    if first is None:
        raise InputError(f"{origin} is empty. Check that it was saved or exported in full.")
    blank = Table(pl.DataFrame(), first.lines, origin, options, guesses, row_word)
    model, header, first = _lay_out(first, blank)
    for grid, following in pairwise(chain([first], filled, [None])):
        assert grid is not None
        table = _fill(model, grid, header, is_last=following is None)
        model = replace(model, guesses=())
        if following is None and n_empty:
            skipped = Guess("rows", f"Skipped {counted(n_empty, 'empty row')}")
            table = replace(table, guesses=(*table.guesses, skipped))
        yield table


def rows_equal(cells: pl.DataFrame, texts: Sequence[str]) -> NDArray[np.bool_]:
    """Which rows hold these texts and nothing after them, spaces aside."""
    equal = np.ones(len(cells), bool)
    for j in range(cells.width):
        column = cells.to_series(j).cast(pl.String).fill_null("").str.strip_chars()
        equal &= (column == (texts[j] if j < len(texts) else "")).to_numpy()
        if not equal.any():
            break
    return equal


def _lay_out(grid: Grid, table: Table) -> tuple[Table, list[str], Grid]:
    """A table with names but no rows, the header as written, and the rows below it."""
    sample = grid.cells.head(min(SAMPLE_ROWS, max(10, _SAMPLE_CELLS // grid.cells.width)))
    written = sample.rows()
    folded = [[fold((cell or "").strip()[:200]) for cell in row] for row in written]
    widths = grid.widths[: len(written)].tolist()
    start = find_start(folded, widths, table.options)
    width = max(multimode(widths[start.data :]), default=0)
    header: list[str] = []
    if start.header is None:
        finding = Guess("file", "No header, so the columns go by number", "--header")
    else:
        header = [(cell or "").strip() for cell in written[start.header][: widths[start.header]]]
        body = folded[start.data :]
        # R names the rows in a first column, and leaves that column out of the header.
        if width == len(header) + 1 and _names_its_rows(body, width):
            header = ["", *header]
        elif width == len(header) - 1 and header[0] == "#":  # NumPy writes it as a comment.
            header = header[1:]
        where = f"{table.row_word} {grid.lines[start.header]}"
        finding = Guess("file", f"Header: {where}", "--no-header or --skip-rows")
    names = distinct_names(header or [""] * width)
    skipped = [i for i in range(start.data) if i != start.header]
    notes = _left_out(table, grid, skipped, "above the data", "--skip-rows")
    model = replace(
        table,
        cells=pl.DataFrame(schema=dict.fromkeys(names, pl.String)),
        guesses=(*table.guesses, finding, *notes),
        has_header=bool(header),
        written=header,
        decimal=_decimal_mark(written[start.data :]),
    )
    return model, header, grid[np.arange(len(grid)) >= start.data]


def _names_its_rows(body: list[list[str]], width: int) -> bool:
    firsts = [row[0] for row in body]
    counts = firsts == [str(i + 1) for i in range(len(body))]
    named = len(set(firsts)) == len(body) and not any(map(is_value, firsts))
    return len(body) > 2 and (counts or named) and all(row[width - 1] for row in body)


def _decimal_mark(rows: list[tuple[str | None, ...]]) -> DecimalMark | None:
    marked = [cell for row in rows for cell in row if cell and ("." in cell or "," in cell)]
    return proven_mark(undress(pl.Series(marked, dtype=pl.String)))


def _fill(model: Table, grid: Grid, header: list[str], *, is_last: bool) -> Table:
    """The rows of a grid, under the names of `model`."""
    guesses, width = list(model.guesses), len(model.names)
    if is_last and (footer := _footer(grid)):
        guesses += _left_out(model, grid, footer, "below the data", "")
        grid = grid[np.arange(len(grid)) < footer[0]]
    if len(header) > 1 and (repeats := rows_equal(grid.cells, header)).any():
        guesses += _left_out(
            model, grid, np.flatnonzero(repeats).tolist(), "repeating the header", ""
        )
        grid = grid[~repeats]
    extra = pl.DataFrame([grid.cells.to_series(j) for j in range(width, grid.cells.width)])
    if extra.width and not (fits := rows_equal(extra, ())).all():
        raise InputError(
            f"{model.origin}, {model.row_word} {grid.lines[fits.argmin()]} has more than the "
            f"{counted(width, 'cell')} of the {'header' if header else 'other rows'}. Put quotes "
            "round any cell that holds the separator, or pass --separator or --skip-rows."
        )
    n_named = max((j + 1 for j, name in enumerate(header) if name), default=0) or width
    if len(short := grid.lines[grid.widths < n_named]):
        text = f"{counted(len(short), 'row')} with too few cells (line {listed(short.tolist(), 5)})"
        guesses.append(Guess("rows", f"{text}: the rest were taken as empty", is_warning=True))
    return replace(model, cells=grid.named(model.names), lines=grid.lines, guesses=tuple(guesses))


def _footer(grid: Grid) -> list[int]:
    """The last rows, if they are totals or notes."""
    last = grid.cells.tail(_MOST_ROWS_BELOW).rows()
    if len(last) < 2 or not _may_be_a_remark(last[-1]):
        return []
    rows = [[fold(cell or "") for cell in row] for row in last]
    n_filled = max(len(row) - row.count("") for row in rows)
    n_kept = len(rows)
    while n_kept > 1:
        row, above = rows[n_kept - 1], rows[: n_kept - 1]
        words = [cell for cell in row if cell not in ANY_MISSING and not is_value(cell)]
        is_total = len(words) == 1 and _TOTAL.fullmatch(words[0]) and any(map(is_value, row))
        # "Total" may also be a category like any other.
        is_total = is_total and not any(words[0] in other for other in above)
        is_alone = words == row[:1] and not any(row[1:]) and n_filled > 1
        is_note = is_alone and (is_value(above[-1][0]) or grid.widths[n_kept - 1 - len(rows)] == 1)
        if not (is_total or (is_note and (n_filled > 2 or not words[0][0].isalnum()))):
            break
        n_kept -= 1
    return list(range(len(grid) - len(rows) + n_kept, len(grid)))


def _may_be_a_remark(row: tuple[str | None, ...]) -> bool:
    """A first look at one row, which spares a wide table the look at many."""
    cells = [fold(cell or "") for cell in row]
    return not any(cells[1:]) or any(map(_TOTAL.fullmatch, cells))


def _left_out(table: Table, grid: Grid, rows: list[int], why: str, flag: str) -> list[Guess]:
    if not rows:
        return []
    start = quoted(" ".join(filter(None, grid.cells.row(rows[0]))))
    where = f"{table.row_word} {listed(grid.lines[rows].tolist(), 5)}"
    return [Guess("rows", f"Skipped {counted(len(rows), 'row')} {why} ({where}: {start})", flag)]
