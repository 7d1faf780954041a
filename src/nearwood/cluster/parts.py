"""A Dask array, a Dask frame or a folder of Parquet files as a list of parts.

Nothing is kept between passes: a task reads its part, or has Dask compute it, and lets it go.
"""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, wraps
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from dask import is_dask_collection
from dask.delayed import Delayed
from numpy.typing import NDArray

from nearwood.cluster.parquet import ParquetPart, index_columns, list_parts
from nearwood.cluster.tasks import task
from nearwood.errors import InputError

_SPLIT_ALIKE = "Split X and y at the same rows, or give y as the name of a column of X."


@dataclass
class Part:
    """Some rows on a worker: an Arrow table, a pandas frame, or a dense or sparse array."""

    rows: Any
    features: list[Any] | None  # None for an array.
    target: Any  # A column's name, the values themselves, or None.

    def __len__(self) -> int:
        return self.rows.shape[0]

    @cached_property
    def X(self) -> Any:
        """The features, as an estimator takes them."""
        if self.features is None:
            return self.rows.tocsr() if hasattr(self.rows, "tocsr") else self.rows
        return self._frame(self.features)

    @cached_property
    def y(self) -> NDArray[Any] | None:
        """The target of each row."""
        if isinstance(self.target, str):
            return np.asarray(self._frame([self.target])[self.target])
        if self.target is not None and len(self.target) != len(self):
            raise InputError(f"X has {len(self)} rows and y has {len(self.target)}. {_SPLIT_ALIKE}")
        return None if self.target is None else np.asarray(self.target)

    def only(self, rows: NDArray[np.intp]) -> "Part":
        """The features of some rows. The others are never converted."""
        if self.features is None:
            return Part(self.X[rows], None, None)
        return Part(self.rows.take(rows), self.features, None)

    def _frame(self, names: list[Any]) -> pd.DataFrame:
        if not isinstance(self.rows, pa.Table):
            return self.rows[names]
        if not names:
            return pd.DataFrame(index=range(len(self)))
        table = self.rows.select(names)
        types = [pa.float64() if pa.types.is_decimal(t) else t for t in table.schema.types]
        return table.cast(pa.schema(zip(names, types, strict=True))).to_pandas(
            date_as_object=False, ignore_metadata=True, use_threads=False
        )


@dataclass
class Parts:
    """A table that may fit on no one machine."""

    pieces: Sequence[ParquetPart | Delayed]
    features: list[Any] | None = None
    #: Every column that can be asked for by name, which includes a named index.
    names: list[Any] = field(default_factory=list)
    #: The columns of plain numbers, with their types, where a pass is quicker without them.
    skippable: dict[str, Any] = field(default_factory=dict)
    target: str | Sequence[Delayed] | None = None
    wanted: list[Any] | None = None  # The columns to read from a file; None for all.

    def __len__(self) -> int:
        return len(self.pieces)

    def on(self, number: int, function: Callable[..., Any], *inputs: Any, **constants: Any) -> Any:
        """The task function(a Part, *inputs, **constants)."""
        piece, y = self.pieces[number], self.target
        name = piece.name if isinstance(piece, ParquetPart) else f"part {number} (from 0)"
        target = y if y is None or isinstance(y, str) else y[number]

        @wraps(function)
        def on_part(piece: Any, target: Any, *inputs: Any, read: Any, features: Any) -> Any:
            try:
                rows = piece.read(read) if isinstance(piece, ParquetPart) else piece
                return function(Part(rows, features, target), *inputs, **constants)
            except InputError as error:
                raise type(error)(f"In {name}: {error}") from None

        return task(on_part, piece, target, *inputs, read=self.wanted, features=self.features)

    def narrowed(self, features: list[Any], others: Sequence[Any] = ()) -> "Parts":
        """The same rows with these features. Of a file, only they and `others` are read."""
        target = [self.target] if isinstance(self.target, str) else []
        wanted = list(dict.fromkeys([*features, *others, *target]))
        self.require(wanted)
        return replace(self, features=features, wanted=wanted)

    def require(self, names: Sequence[Any]) -> None:
        """Refuse the name of a column that is not there."""
        if self.features is None and len(names):
            raise InputError(f"An array has no column named {names[0]!r}. Pass a Dask frame.")
        if absent := [name for name in names if name not in self.names]:
            shown = ", ".join(map(str, self.names[:30])) + ", ..." * (len(self.names) > 30)
            raise InputError(f"The table has no column {absent[0]!r}. Its columns are {shown}.")


def open_parts(source: Any) -> Parts:
    """The parts of a source, with every column but the index as a feature."""
    if isinstance(source, str | os.PathLike):
        pieces, schema = list_parts(Path(source))
        features = [name for name in schema.names if name not in index_columns(schema)]
        is_number = pa.types.is_integer, pa.types.is_floating
        numbers = [column for column in schema if any(test(column.type) for test in is_number)]
        skippable = {column.name: column.type.to_pandas_dtype() for column in numbers}
        return Parts(pieces, features, schema.names, skippable)
    if not (is_dask_collection(source) and getattr(source, "ndim", None) == 2):
        raise InputError(
            f"Expected a Dask array of rows by columns, a Dask frame or a folder of Parquet files, "
            f"not this {type(source).__name__}. A table that fits in memory needs no cluster: use "
            "the model's own methods, or wrap it with dask.array.from_array."
        )
    if not hasattr(source, "columns"):
        return Parts(_split(source.rechunk({1: -1}) if source.numblocks[1] > 1 else source))
    features, index = list(source.columns), source.index.name
    return Parts(_split(source), features, features if index is None else [*features, index])


def open_examples(X: Any, y: Any, drop: Sequence[Any]) -> Parts:
    """The parts of a training table. `y` is a column's name, a Dask array or series, or None."""
    parts = open_parts(X)
    left_out = [*drop, y] if isinstance(y, str) else list(drop)
    parts.require(left_out)
    parts.target = y if y is None or isinstance(y, str) else _split_like(y, X, len(parts))
    if parts.features is None:
        return parts
    return parts.narrowed([name for name in parts.features if name not in left_out])


def _split(collection: Any) -> list[Delayed]:
    if hasattr(collection, "chunks"):
        return list(collection.to_delayed().ravel())
    # Optimising a frame joins its parts, by a rule that differs between X and y.
    return collection.to_delayed(optimize_graph=False)


def _split_like(y: Any, X: Any, n_parts: int) -> list[Delayed]:
    if not (is_dask_collection(X) and is_dask_collection(y) and getattr(y, "ndim", None) == 1):
        raise InputError(
            "y must be the name of a column of X or, beside a Dask array or frame, a Dask array "
            "or series with one value for each row."
        )
    if hasattr(X, "chunks") and hasattr(y, "chunks") and not np.isnan(X.shape[0] + y.size):
        if X.shape[0] != y.size:
            raise InputError(f"X has {X.shape[0]:,} rows and y has {y.size:,}. Give one for each.")
        y = y.rechunk((X.chunks[0],))
    pieces = _split(y)
    if len(pieces) != n_parts:
        raise InputError(f"X is in {n_parts} parts and y is in {len(pieces)}. {_SPLIT_ALIKE}")
    return pieces
