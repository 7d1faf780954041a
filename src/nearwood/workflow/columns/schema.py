"""The saved description of a table, which turns that table or any like it into a Dataset."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from nearwood.algorithms.records import Record, require
from nearwood.errors import InputError
from nearwood.workflow.columns import values
from nearwood.workflow.columns.column import Column
from nearwood.workflow.columns.matching import locate
from nearwood.workflow.dataset import NEW_CLASS, NO_CLASS, Dataset, Feature, Task
from nearwood.workflow.guesses import Guess, quoted
from nearwood.workflow.reading import ReadOptions, Table, read_table


@dataclass(frozen=True, eq=False)
class Schema(Record):
    """Every column but the target, the target, and the guesses that led to them."""

    columns: tuple[Column, ...]
    target: Column
    label_type: Literal["text", "integer", "float", "boolean"]
    has_header: bool
    guesses: tuple[Guess, ...]

    @property
    def task(self) -> Task:
        return "classification" if self.classes else "regression"

    @property
    def classes(self) -> tuple[str, ...]:
        """The labels as the user spells them, by code; none for regression."""
        return self.target.levels

    @cached_property
    def features(self) -> tuple[Feature, ...]:
        """What each column of a Dataset's matrix is."""
        return tuple(feature for column in self.columns for feature in column.features())

    def labels(self, codes: NDArray[Any]) -> NDArray[Any]:
        """Class codes as labels of the type that the user gave."""
        if self.label_type == "boolean":
            return np.asarray(codes) == 1
        dtype: Any = {"text": object, "integer": np.int64, "float": np.float64}[self.label_type]
        return np.array(self.classes).astype(dtype)[codes]

    def without(self, *names: str) -> "Schema":
        """The same schema with some more columns dropped."""
        columns = [
            Column(c.name, c.position, "dropped", "dropped") if c.name in names else c
            for c in self.columns
        ]
        return replace(self, columns=tuple(columns))

    def expecting(self, options: ReadOptions | None = None) -> ReadOptions:
        """`options`, with what the training file tells about a new one's header."""
        names = [column.name for column in (*self.columns, self.target) if self.has_header]
        return replace(options or ReadOptions(), names=tuple(names), usual_header=self.has_header)

    def read(self, source: Any, options: ReadOptions | None = None) -> Dataset:
        """A whole new file or frame, typed as the training file was."""
        return self.apply(read_table(source, self.expecting(options)))

    def locate(self, table: Table) -> dict[str, str]:
        """The table's name for each column that it has. Refuses one that lacks any in use."""
        return locate(self.columns, self.target, table, self.has_header)

    def apply(self, table: Table) -> Dataset:
        """Every row of a table, with or without a target. Its columns may come in any order."""
        names = self.locate(table)
        is_precise = any(column.is_precise for column in self.columns)
        X = np.empty((len(table), len(self.features)), np.float64 if is_precise else np.float32)
        texts, unseen, start = {}, {}, 0
        for column in (column for column in self.columns if column.is_used):
            source, own = _as_in(table, column, names.get(column.name))
            if column.kind == "text":
                texts[column.name] = values.read_texts(source, own)
                continue
            block, unseen[column.name] = _read_block(source, own)
            _store(block, X[:, start : start + block.shape[1]], source, own)
            start += block.shape[1]
        y = None
        if self.target.name in names:
            y = read_target(*_as_in(table, self.target, names[self.target.name]))
            self._require_aligned(table, y, names[self.target.name])
        return Dataset(
            X, self.features, texts, y, table.lines, {c: n for c, n in unseen.items() if n}
        )

    def _require_aligned(self, table: Table, y: NDArray[Any], name: str) -> None:
        """With no names to go by, a target that holds no known class shows shifted columns."""
        if self.classes and not (table.has_header and self.has_header) and np.all(y == NEW_CLASS):
            raise InputError(
                f"{table.place(0, name)}, where the training file had a class such as "
                f"{quoted(self.classes[0])}. Give the columns in their training order, and leave "
                "the target out or empty; or pass --header or --separator."
            )

    def check(self) -> None:
        every = (*self.columns, self.target)
        require(len({column.name for column in every}) == len(every), "a column is repeated")
        positions = sorted(column.position for column in every)
        require(positions == list(range(len(every))), "a column is out of place")
        is_labelled = self.target.kind in ("category", "yes/no") and len(self.classes) > 1
        require(is_labelled or self.target.kind == "number", "the target is of the wrong kind")
        require(not any(c.levels for c in self.columns if c.kind != "category"), "bad levels")
        self.labels(np.arange(len(self.classes)))  # Raises if a label is not of its type.


def read_target(table: Table, target: Column) -> NDArray[Any]:
    """Class codes as int32, or quantities as float64."""
    if target.kind == "number":
        return np.array(values.read_numbers(table, target).numbers)
    if target.kind == "category":
        codes = values.read_codes(table, target)
    else:
        truths = values.read_truths(table, target)
        is_other = (truths.numbers != 0) & (truths.numbers != 1) & ~np.isnan(truths.numbers)
        is_other[truths.unreadable] = True
        codes = np.where(is_other, values.UNSEEN, truths.numbers)
    codes = np.where(codes == values.UNSEEN, NEW_CLASS, codes)
    return np.nan_to_num(codes, nan=NO_CLASS).astype(np.int32)


def _as_in(table: Table, column: Column, name: str | None) -> tuple[Table, Column]:
    """The column under this table's name for it, and a table that is sure to have it."""
    if name is None:
        filler = pl.Series(column.name, [0.0 if table.absent == "zero" else None], pl.Float64)
        return replace(table, cells=filler.new_from_index(0, len(table)).to_frame()), column
    return table, replace(column, name=name, gaps=column.gaps + values.given_gaps(table, name))


def _read_block(table: Table, column: Column) -> tuple[NDArray[Any], int]:
    """A column's features, and how many of its cells training never saw."""
    if column.kind == "image":
        from nearwood.workflow.reading.images import read_pixels

        return read_pixels(table.cells[column.name].to_list(), column.image_shape), 0
    if column.kind == "category":
        codes = values.read_codes(table, column)
        is_unseen = codes == values.UNSEEN
        return np.where(is_unseen, len(column.keys), codes)[:, None], int(is_unseen.sum())
    if column.kind == "yes/no":
        truths = values.read_truths(table, column)
        return truths.numbers[:, None], len(truths.unreadable)
    found = (values.read_seconds if column.kind == "date" else values.read_numbers)(table, column)
    values.refuse_unreadable(table, column, found)
    if column.kind == "date":
        return np.stack([values.date_part(found.numbers, p) for p in column.date_parts], axis=1), 0
    return found.numbers[:, None], 0


def _store(block: NDArray[Any], out: NDArray[Any], table: Table, column: Column) -> None:
    try:
        with np.errstate(over="raise"):
            out[:] = block
    except FloatingPointError:
        raise InputError(
            f"{table.place(np.nanargmax(np.abs(block[:, 0])), column.name)}, which is too large "
            "for this model. Mend it, or read it as missing with --missing."
        ) from None
