"""Batches joined into one table that takes about as much memory as its numbers will."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import polars as pl

from nearwood.workflow.reading.layout import rows_equal
from nearwood.workflow.reading.limits import require_size
from nearwood.workflow.reading.table import Table, numbered_name
from nearwood.workflow.spellings.words import as_text

_MOST_TEXT_CELLS = 300_000  # A table with no more cells than this keeps each one's spelling.
_SAMPLED = 200


def join(batches: Iterable[Table]) -> Table | None:
    """All the rows, without the empty columns that have no name; None if there is no batch."""
    tables: list[Table] = []
    names: dict[str, None] = {}
    n_rows = 0
    for table in batches:
        names |= dict.fromkeys(table.names)
        n_rows += len(table)
        require_size(table.origin, n_rows, len(names))
        is_large = n_rows * len(names) > _MOST_TEXT_CELLS and not table.is_typed
        tables.append(_compact(table) if is_large else table)
    if not tables:
        return None
    columns = [_join_column(name, tables) for name in names]
    keep_inner = not tables[0].has_header  # Such columns are known by their position.
    for j in reversed(range(len(columns))):
        may_go = columns[j].name == numbered_name(j) and not (keep_inner and j + 1 < len(columns))
        if may_go and n_rows and rows_equal(columns[j].to_frame(), ()).all():
            del columns[j]
    return replace(
        tables[0],
        cells=pl.DataFrame(columns),
        lines=np.concatenate([table.lines for table in tables]),
        guesses=tuple(guess for table in tables for guess in table.guesses),
    )


def _compact(table: Table) -> Table:
    """Plain numbers as numbers and repeated words as codes, where no meaning can be lost."""
    has_points = (table.options.decimal or table.decimal) == "."
    columns = [
        _compact_column(column, has_points) if column.dtype == pl.String else column
        for column in table.cells
    ]
    return replace(table, cells=pl.DataFrame(columns))


def _compact_column(cells: pl.Series, has_points: bool) -> pl.Series:
    sample = cells.head(_SAMPLED)
    for dtype in (pl.Int64, pl.Float64)[: 1 + has_points]:
        if sample.cast(dtype, strict=False).null_count() > sample.null_count():
            continue
        numbers = cells.cast(dtype, strict=False)
        if numbers.null_count() == cells.null_count():
            # "007" and "+1" are codes or labels, and their spelling matters.
            is_code = cells.str.contains(r"^(?:\+|0[0-9])").any()
            return cells if is_code else numbers
    return cells.cast(pl.Categorical) if 2 * sample.n_unique() < len(sample) else cells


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
    parts = [
        part if part.dtype == dtype else (part if dtype.is_numeric() else as_text(part)).cast(dtype)
        for part in parts
    ]
    return pl.concat(parts, rechunk=False)
