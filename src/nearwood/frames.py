"""Any data frame, pandas or polars, as numbers and category codes.

A category column becomes the position of each value among the levels seen in fitting. A missing
cell becomes NaN, and a value that was not seen becomes the number of levels.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.records import Record
from nearwood.errors import InputError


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
        columns = _columns(frame)
        if len(columns) != len(self.levels):
            raise InputError(f"X has {len(columns)} columns; pass the {len(self.levels)} fitted.")
        is_narrow = all(map(_fits_float32, columns, self.levels))
        table = np.empty((len(frame), len(columns)), np.float32 if is_narrow else np.float64)
        for j, (column, code_of) in enumerate(zip(columns, self._codes, strict=True)):
            if self.levels[j] is None:
                table[:, j] = _numbers(column)
            else:
                places, distinct = _factorize(column)
                codes = [code_of.get(level, len(code_of)) for level in distinct]
                table[:, j] = np.array([*codes, np.nan])[places]
        return table


def find_layout(frame: Any) -> FrameLayout | None:
    """The layout of a frame with category, text or date columns; None if it holds only numbers."""
    columns = _columns(frame)
    levels = tuple(
        # A column with no values at all keeps one level, so that it stays a category.
        tuple(sorted(set(_factorize(column)[1]))) or ("",) if _is_category(column) else None
        for column in columns
    )
    plain = all(column.dtype.is_numeric() or column.dtype.is_boolean() for column in columns)
    return None if plain else FrameLayout(levels)


def _columns(frame: Any) -> list[Any]:
    import narwhals

    return list(narwhals.from_native(frame, eager_only=True).iter_columns())


def _is_category(column: Any) -> bool:
    import narwhals

    if column.dtype == narwhals.Object:
        return any(isinstance(value, str) for value in column.to_list())
    return column.dtype in (narwhals.String, narwhals.Categorical, narwhals.Enum)


def _fits_float32(column: Any, levels: tuple[str, ...] | None) -> bool:
    import narwhals

    if levels is not None:
        return len(levels) < 2**24
    return column.dtype in (narwhals.Float32, narwhals.Boolean)


def _numbers(column: Any) -> NDArray[Any]:
    import narwhals

    if column.dtype in (narwhals.Datetime, narwhals.Date):
        column = column.dt.timestamp("us")
    elif column.dtype == narwhals.Duration:
        column = column.dt.total_microseconds()
    values, missing = column.to_numpy(), column.is_null().to_numpy()
    try:
        return np.where(missing, np.nan, values).astype(np.float64)
    except (TypeError, ValueError):
        raise InputError(
            f"Column {column.name!r} should hold numbers, but holds {column.dtype}. Convert it."
        ) from None


def _factorize(column: Any) -> tuple[NDArray[np.intp], Sequence[str]]:
    """Each cell's position among the distinct values (-1 if missing), and those values as text."""
    import narwhals

    native = column.to_native()
    if hasattr(native, "factorize"):
        places, distinct = native.factorize()
        return places, [_spell(value) for value in distinct.tolist()]
    column = column.fill_nan(None) if column.dtype.is_float() else column
    distinct = column.drop_nulls().unique()
    texts = distinct.cast(narwhals.String).to_list()
    places = column.cast(narwhals.String).replace_strict(
        texts, list(range(len(texts))), default=-1, return_dtype=narwhals.Int64
    )
    return places.fill_null(-1).to_numpy(), [_spell(value) for value in distinct.to_list()]


def _spell(value: object) -> str:
    """A gap turns a pandas column of whole numbers into floats, so 2.0 is the level "2"."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)
