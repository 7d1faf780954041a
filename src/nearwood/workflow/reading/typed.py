"""Sources whose columns have types of their own: data frames, arrays and Parquet files."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from nearwood.errors import InputError
from nearwood.workflow.dataset import Kind
from nearwood.workflow.guesses import quoted
from nearwood.workflow.reading.limits import require_size
from nearwood.workflow.reading.options import ReadOptions
from nearwood.workflow.reading.table import Table, distinct_names

_BATCH_CELLS = 2_000_000


def read_frame(source: Any, options: ReadOptions) -> Table:
    """A pandas or polars frame, a dict of columns, a list of dicts, or rows without names."""
    origin, has_header, written = "The data frame", True, []
    if isinstance(source, pl.LazyFrame):
        source = source.collect()
    elif hasattr(source, "iloc") and hasattr(source, "columns"):
        names = distinct_names(written := list(map(str, source.columns)))
        source = [_from_pandas(source.iloc[:, j]).alias(name) for j, name in enumerate(names)]
    elif isinstance(source, list | np.ndarray):
        has_header = not len(source) or isinstance(source[0], dict)
        source = source if has_header else np.asarray(source).reshape(len(source), -1).tolist()
    try:
        orient: Any = None if has_header else "row"
        frame = pl.DataFrame(source, strict=False, orient=orient, infer_schema_length=None)
    except (TypeError, ValueError, pl.exceptions.PolarsError):
        raise InputError(
            f"Cannot read a {type(source).__name__} as a table. Pass a path, or a pandas or polars "
            "data frame."
        ) from None
    table = typed_table(frame, 1, origin, options, has_header=has_header)
    return replace(table, written=written or table.written)


def read_parquet(
    source: Path | bytes, origin: str, options: ReadOptions, *, whole: bool
) -> Iterator[Table]:
    """The batches of a Parquet file; `whole` says that they will all be kept."""
    try:
        scan = pl.scan_parquet(source, glob=False, hive_partitioning=False)
        n_rows, width = scan.select(pl.len()).collect().item(), len(scan.collect_schema())
        require_size(origin, n_rows if whole else 1, width)
        step = max(n_rows if whole else _BATCH_CELLS // max(width, 1), 1)
        for start in range(0, max(n_rows, 1), step):
            yield typed_table(scan.slice(start, step).collect(), start + 1, origin, options)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise InputError(
            f"{origin} is not a whole Parquet file: {quoted(error)}. Export or copy it again."
        ) from None


def typed_table(
    frame: pl.DataFrame, line: int, origin: str, options: ReadOptions, *, has_header: bool = True
) -> Table:
    """A frame, whose first row is numbered `line`, with only text, numbers and booleans."""
    columns = [part for column in frame for part in _plain_columns(column)]
    require_size(origin, len(frame), len(columns))
    written = [column.name if has_header else "" for column in columns]
    names = distinct_names(written)
    columns = [column.alias(name) for column, name in zip(columns, names, strict=True)]
    declared: dict[str, Kind] = {c.name: "category" for c in columns if c.dtype == pl.Categorical}
    lines = np.arange(line, line + len(frame))
    return Table(
        pl.DataFrame(columns),
        lines,
        origin,
        options,
        row_word="row",
        has_header=has_header,
        is_typed=True,
        declared=declared,
        written=written,
    )


def _plain_columns(column: pl.Series) -> Iterator[pl.Series]:
    """The column itself, or one for each field of a nested one."""
    dtype = column.dtype
    if dtype == pl.Struct:
        for part in column.struct.unnest():
            yield from _plain_columns(part.alias(f"{column.name}.{part.name}"))
    elif dtype == pl.Array:
        yield from _plain_columns(column.arr.to_struct())
    elif dtype.is_integer() or dtype in (pl.Float32, pl.Float64, pl.Boolean, pl.Categorical):
        yield column
    elif dtype.is_numeric():
        yield column.cast(pl.Float64)
    elif dtype == pl.Enum:
        yield column.cast(pl.String).cast(pl.Categorical)
    elif dtype == pl.Duration:
        yield column.dt.total_microseconds() / 1e6
    elif dtype == pl.Datetime:
        yield column.dt.replace_time_zone(None).dt.to_string("%F %T%.f")
    elif dtype in (pl.List, pl.Object, pl.Binary):
        yield pl.Series(column.name, [_spell(cell) for cell in column.to_list()], pl.String)
    else:
        yield column.cast(pl.String)


def _spell(cell: object) -> str | None:
    if isinstance(cell, list | np.ndarray):
        return " ".join(map(str, cell))
    return None if cell is None else str(cell)


def _from_pandas(column: Any) -> pl.Series:
    """One column, without the pyarrow that polars' own conversion needs."""
    kind = getattr(column.dtype, "kind", "O")
    if isinstance(column.dtype, np.dtype) and kind in "biuf":
        return pl.Series(column.to_numpy())
    try:
        places, distinct = column.factorize()
    except TypeError:  # Lists and dicts have no hash.
        places, distinct = column.map(_spell, na_action="ignore").factorize()
    values = distinct.tolist()
    if kind == "m":
        values = [value.total_seconds() for value in values]
    types = set(map(type, values))
    plain = types in ({bool}, {int}, {float}) and all(abs(value) < 2**63 for value in values)
    levels = pl.Series([*(values if plain else map(str, values)), None], strict=False)
    cells = levels.gather(np.where(places < 0, len(values), places))
    is_category = column.dtype.name == "category"
    return cells.cast(pl.String).cast(pl.Categorical) if is_category else cells
