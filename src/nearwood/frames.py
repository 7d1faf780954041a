"""Any data frame, pandas or polars, as numbers and category codes.

A category column becomes the position of each value among the levels seen in fitting. A missing
cell becomes NaN, and a value that was not seen becomes the number of levels.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.records import Record
from nearwood.errors import InputError
from nearwood.runtime.threads import blocks

_BLOCK_CELLS = 1 << 17
_FEW_CELLS = 100  # So many are looked up one by one in the time that a library takes to start.


def is_frame(table: object) -> bool:
    """Whether this looks like a data frame, without importing any library to ask."""
    return hasattr(type(table), "columns") and hasattr(table, "to_numpy")


@dataclass(frozen=True, eq=False)
class FrameLayout(Record):
    """The sorted levels of each column, as text; None for a column of numbers."""

    levels: tuple[tuple[str, ...] | None, ...]

    @cached_property
    def n_levels(self) -> NDArray[np.int32]:
        """How many levels each column has; 0 stands for numbers."""
        return np.array([len(levels or ()) for levels in self.levels], np.int32)

    @cached_property
    def _codes(self) -> list[dict[str, int]]:
        return [{level: code for code, level in enumerate(each or ())} for each in self.levels]

    def encode(self, frame: Any) -> NDArray[Any]:
        """The frame's columns, in their order, as one table."""
        columns = columns_of(frame)
        if len(columns) != len(self.levels):
            raise InputError(f"X has {len(columns)} columns; pass the {len(self.levels)} fitted.")
        sources = list(map(self._source, range(len(columns)), columns))
        is_narrow = all(np.can_cast(values.dtype, np.float32) for values, _ in sources)
        table = np.empty((len(frame), len(columns)), np.float32 if is_narrow else np.float64)
        # A column is written with a stride, so its block of rows had better be in the cache.
        for start, stop in blocks(len(table), max(1024, _BLOCK_CELLS // len(columns))):
            for target, (values, places) in zip(table[start:stop].T, sources, strict=True):
                target[:] = (
                    values[start:stop] if places is None else values.take(places[start:stop])
                )
        return table

    def _source(self, j: int, column: Any) -> tuple[NDArray[Any], NDArray[np.integer] | None]:
        """Some numbers and, unless there is one for each cell, each cell's position among them."""
        if self.levels[j] is None:
            return _numbers(column), None
        (places, distinct), code_of = _factorize(column), self._codes[j]
        codes = [code_of.get(level, len(code_of)) for level in distinct]
        return np.array(
            [*codes, np.nan], np.float32 if len(code_of) < 2**24 else np.float64
        ), places


def find_layout(frame: Any) -> FrameLayout | None:
    """The layout of a frame with category, text or date columns; None if it holds only numbers."""
    columns = columns_of(frame)
    kinds = [_wrapped(column).dtype for column in columns]
    if all(kind.is_numeric() or kind.is_boolean() for kind in kinds):
        return None
    return FrameLayout(tuple(map(_levels, columns, kinds)))


def columns_of(frame: Any) -> list[Any]:
    """A frame's columns, as its own library's series."""
    if hasattr(type(frame), "get_columns"):
        return frame.get_columns()
    return [column for _, column in frame.items()]


def cells_at(native: Any, rows: NDArray[np.bool_]) -> NDArray[Any]:
    """Some cells of a column, none of them missing, in a type that does not round them."""
    import narwhals

    column = _wrapped(native)[np.flatnonzero(rows)]
    is_wide = column.dtype in (narwhals.Int128, narwhals.UInt128)
    return np.array(column.to_list(), object) if is_wide else column.to_numpy()


def ticks_of(native: Any) -> tuple[NDArray[np.int64], int] | None:
    """The known cells of a date or duration column, and how many of their units make 1 µs."""
    import narwhals

    column = _wrapped(native)
    kind = column.dtype
    if kind not in (narwhals.Datetime, narwhals.Date, narwhals.Duration):
        return None
    column = column.drop_nulls() if column.null_count() else column
    unit: Any = "ns" if getattr(kind, "time_unit", None) == "ns" else "us"
    if kind == narwhals.Duration:  # `total_microseconds` would round, by way of seconds.
        ticks = column.to_numpy().astype(f"m8[{unit}]")
    else:
        ticks = column.dt.timestamp(unit).to_numpy()
    return ticks.astype(np.int64, copy=False), 1000 if unit == "ns" else 1


def _wrapped(column: Any) -> Any:
    """The column behind one interface for both libraries. Each call of that takes tens of µs."""
    import narwhals

    return narwhals.from_native(column, series_only=True)


def _levels(column: Any, kind: Any) -> tuple[str, ...] | None:
    """None for numbers. A column with no values keeps one level, so that it stays a category."""
    import narwhals

    has_text = kind == narwhals.Object and any(isinstance(cell, str) for cell in column.to_list())
    if not (has_text or kind in (narwhals.String, narwhals.Categorical, narwhals.Enum)):
        return None
    places, values = _factorize(column)
    is_met = np.zeros(len(values) + 1, bool)
    is_met[places] = True
    return tuple(sorted(set(compress(values, is_met)))) or ("",)


def _numbers(native: Any) -> NDArray[Any]:
    if (values := native.to_numpy()).dtype.kind in "fiub" and values.ndim == 1:
        return values
    if times := ticks_of(native):
        known = times[0] // times[1]
        if len(known) == len(native):
            return known
        values = np.full(len(native), np.nan)
        values[~_wrapped(native).is_null().to_numpy()] = known
        return values
    import narwhals

    column = _wrapped(native)
    try:
        values = np.where(column.is_null().to_numpy(), np.nan, column.to_numpy())
        values = values.reshape(len(column))  # This fails for cells of several numbers.
        return values.astype(np.float32 if column.dtype == narwhals.Boolean else np.float64)
    except (TypeError, ValueError):
        raise InputError(
            f"Column {column.name!r} should hold numbers, but holds {column.dtype}. Convert it."
        ) from None


def _factorize(column: Any) -> tuple[NDArray[np.integer], list[str]]:
    """Each cell's position in a list of values (-1 if it is missing), and those values as text."""
    is_pandas = hasattr(column, "factorize")
    places, values = _factorize_pandas(column.array) if is_pandas else _factorize_polars(column)
    return places, [_spell(value) for value in values]


def _factorize_pandas(cells: Any) -> tuple[NDArray[np.integer], list[Any]]:
    """A category column comes numbered, which helps unless it lists far more than it holds."""
    is_numbered = hasattr(cells, "codes") and len(cells.categories) <= len(cells) + _FEW_CELLS
    places, values = (cells.codes, cells.categories) if is_numbered else cells.factorize()
    # pandas would list a float32 as NumPy's scalar, which is spelled unlike Python's.
    return places, (np.asarray(values) if values.dtype.kind == "f" else values).tolist()


def _factorize_polars(column: Any) -> tuple[NDArray[np.integer], list[Any]]:
    import narwhals

    kind = _wrapped(column).dtype if len(column) > _FEW_CELLS else None
    if kind not in (narwhals.String, narwhals.Categorical, narwhals.Enum):
        column = column.fill_nan(None) if column.dtype.is_float() else column
        return np.where(column.is_null(), -1, np.arange(len(column))), column.to_list()
    distinct = column.unique().drop_nulls()
    if kind == narwhals.String:
        column = _wrapped(column).cast(narwhals.Enum(distinct.to_list())).to_native()
        distinct = distinct.cast(column.dtype)
    codes, cells = (each.to_physical().cast(int).fill_null(-1) for each in (distinct, column))
    place_of = np.full((codes.max() or 0) + 2, -1)
    place_of[codes.to_numpy()] = np.arange(len(codes))
    return place_of.take(cells.to_numpy()), distinct.to_list()


def _spell(value: object) -> str:
    """A gap turns a pandas column of whole numbers into floats, so 2.0 is the level "2"."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)
