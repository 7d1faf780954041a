"""Batches joined into one table that takes about as much memory as its numbers will."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import polars as pl

from nearwood.workflow.reading.layout import rows_equal
from nearwood.workflow.reading.limits import require_size
from nearwood.workflow.reading.table import Table, numbered_name
from nearwood.workflow.spellings.numbers import DecimalMark
from nearwood.workflow.spellings.words import as_text

_MOST_TEXT_CELLS = 300_000  # A table with no more cells than this keeps each one's spelling.
_MOST_WIDE_TEXT_CELLS = 8_000_000
_LEAST_ROWS = 2000
_SAMPLED = 200
_CODE = r"^ *(?:\+|0[0-9]|[0-9]{19})"  # The spelling of "+1", "007" or a long ID matters.
_GAPS = ["", "NA", "N/A", "n/a", "#N/A", "null", "NULL", "\\N", "?"]


def join(batches: Iterable[Table]) -> Table | None:
    """All the rows, without the empty columns that have no name; None if there is no batch."""
    parts = _parts(batches)
    first = next(parts, None)
    if first is None:
        return None
    if not _is_large([first]):
        return _without_padding(_stack([first, *parts]))
    with ThreadPoolExecutor(1) as pool:  # One part is compacted while the next is being split.
        jobs = [pool.submit(_compact, first)]
        for part in parts:
            jobs[-1].result()
            jobs.append(pool.submit(_compact, part))
    return _without_padding(_stack([job.result() for job in jobs]))


def _parts(batches: Iterable[Table]) -> Iterator[Table]:
    """Batches stacked until they are large, within the limits on the whole."""
    pending: list[Table] = []
    names: set[str] = set()
    n_rows = 0
    for table in batches:
        names.update(table.names)
        n_rows += len(table)
        require_size(table.origin, n_rows, len(names))
        pending.append(table)
        if _is_large(pending):
            yield _stack(pending)
            pending = []
    if pending:
        yield _stack(pending)


def _is_large(tables: list[Table]) -> bool:
    # Compacting has a cost for each column, so a wide table waits until it has more rows.
    n_rows, width = sum(map(len, tables)), max(table.cells.width for table in tables)
    return n_rows * width > (_MOST_TEXT_CELLS if n_rows > _LEAST_ROWS else _MOST_WIDE_TEXT_CELLS)


def _stack(tables: list[Table]) -> Table:
    first = tables[0]
    if len(tables) == 1:
        return first
    if all(table.cells.schema == first.cells.schema for table in tables):
        cells = pl.concat([table.cells for table in tables], rechunk=False)
    else:
        names = dict.fromkeys(name for table in tables for name in table.names)
        cells = pl.DataFrame([_join_column(name, tables) for name in names])
    lines = np.concatenate([table.lines for table in tables])
    guesses = tuple(guess for table in tables for guess in table.guesses)
    return replace(first, cells=cells, lines=lines, guesses=guesses)


def _without_padding(table: Table) -> Table:
    names = table.names
    padding: list[str] = []
    for j in reversed(range(len(names))):
        # Without a header a column is known by its position, so only the last ones may go.
        is_last = j + 1 + len(padding) == len(names)
        may_go = names[j] == numbered_name(j) and (table.has_header or is_last)
        if may_go and rows_equal(table.cells.to_series(j).to_frame(), ()).all():
            padding.append(names[j])
    return replace(table, cells=table.cells.drop(padding)) if padding else table


def _compact(table: Table) -> Table:
    """Plain numbers as numbers and repeated words as codes, where no meaning can be lost.

    Each step works on all the columns at once, as there may be thousands.
    """
    mark = table.options.decimal or table.decimal
    text = table.cells.select(pl.col(pl.String))
    if table.is_typed or not text.width:
        return table
    sample = text.head(_SAMPLED)
    is_code = sample.select(pl.all().str.contains(_CODE).any()).row(0)
    left = [name for name, skip in zip(text.columns, is_code, strict=True) if not skip]
    numbers: dict[str, pl.Series] = {}
    for tidied in _tidyings(mark):
        for dtype in (pl.Int64, pl.Float64) if mark else (pl.Int64,):
            likely = _convertible(sample, [n for n in left if n not in numbers], tidied, dtype)
            numbers |= _convertible(text, list(likely), tidied, dtype)
    words = _only(sample, [n for n in text.columns if n not in numbers]).select(
        pl.all().n_unique() < len(sample) // 2
    )
    compact = numbers | {c.name: text[c.name].cast(pl.Categorical) for c in words if c.item()}
    return replace(table, cells=pl.DataFrame([compact.get(c.name, c) for c in table.cells]))


def _tidyings(mark: DecimalMark | None) -> tuple[pl.Expr, pl.Expr]:
    """The cells as they are, which is quickest; and without spaces and words for gaps."""
    cells = pl.all().str.replace_many([",", "."], [".", ","]) if mark == "," else pl.all()
    return cells, cells.str.strip_chars().replace(_GAPS, None)


def _convertible(
    text: pl.DataFrame, names: list[str], tidied: pl.Expr, dtype: type[pl.DataType]
) -> dict[str, pl.Series]:
    """Those of some columns of which every cell converts."""
    if not names:
        return {}
    text = _only(text, names).select(tidied)
    pairs = zip(text.cast(dtype, strict=False), text, strict=True)
    return {new.name: new for new, old in pairs if new.null_count() == old.null_count()}


def _only(cells: pl.DataFrame, names: list[str]) -> pl.DataFrame:
    """Some columns. polars' own ways to pick them would take a name such as "^a$" for a pattern."""
    return pl.DataFrame([cells.get_column(name) for name in names])


def _join_column(name: str, tables: list[Table]) -> pl.Series:
    filler = 0.0 if tables[0].absent == "zero" else None
    parts = [
        table.cells[name]
        if table.lookup(name) == name
        else pl.Series(name, [filler]).new_from_index(0, len(table))
        for table in tables
    ]
    dtypes = {part.dtype for part in parts if part.null_count() < len(part)} or {pl.String()}
    if len(dtypes) == 1:
        dtype = dtypes.pop()
    else:
        dtype = pl.Float64() if all(dtype.is_numeric() for dtype in dtypes) else pl.String()
    mark = tables[0].options.decimal or tables[0].decimal
    return pl.concat([_convert(part, dtype, mark) for part in parts], rechunk=False)


def _convert(part: pl.Series, dtype: pl.DataType, mark: DecimalMark | None) -> pl.Series:
    if part.dtype.is_numeric() and not dtype.is_numeric():  # Spell numbers as the file does.
        part = as_text(part).str.replace(".", mark or ".", literal=True)
    return part.cast(dtype)
