"""A table as it was written: named columns of cells, and the line that each row stood on."""

import difflib
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from nearwood.errors import InputError
from nearwood.workflow.dataset import Kind
from nearwood.workflow.guesses import Guess, listed, quoted
from nearwood.workflow.reading.options import ReadOptions
from nearwood.workflow.spellings.numbers import DecimalMark
from nearwood.workflow.spellings.words import as_text, fold


@dataclass(frozen=True, eq=False)
class Table:
    """A whole file, or one batch of its rows.

    Attributes
    ----------
    cells : text; or numbers and booleans, where the source has types or the file is large.
    lines : each row's line in the file, or its row in a sheet or a frame, from 1.
    origin : what messages call the source.
    options : how the user asked for it to be read.
    guesses : how it was read.
    has_header : whether the names are the user's own, rather than "column 1" and so on.
    is_typed : whether the source tells text from numbers.
    decimal : the decimal mark that the file as a whole points to.
    declared : the kinds that the source itself gives to columns.
    usual_target : the target, in formats that have one by convention.
    written : the names as the source has them, if some may be absent or repeated.
    absent : what a column that the file never mentions means.
    """

    cells: pl.DataFrame
    lines: NDArray[np.int64]
    origin: str
    options: ReadOptions
    guesses: tuple[Guess, ...] = ()
    row_word: str = "line"
    has_header: bool = True
    is_typed: bool = False
    decimal: DecimalMark | None = "."
    declared: dict[str, Kind] = field(default_factory=dict)
    usual_target: str | None = None
    written: Sequence[str] = ()
    absent: Literal["fault", "missing", "zero"] = "fault"

    @cached_property
    def names(self) -> list[str]:
        """The columns' names, in order."""
        return self.cells.columns

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, rows: slice | NDArray[np.bool_]) -> "Table":
        """The rows picked by a slice or a mask."""
        if isinstance(rows, slice):
            return replace(self, cells=self.cells[rows], lines=self.lines[rows])
        if rows.all():
            return self
        return replace(self, cells=self.cells.filter(rows), lines=self.lines[rows])

    def row(self, index: int) -> dict[str, str]:
        """One row, from 0, as the user spells it; "" is an empty cell."""
        cells = self.cells.slice(int(index), 1)
        return {column.name: (as_text(column)[0] or "").strip() for column in cells}

    def lookup(self, name: str) -> str | None:
        """The column of this name: exactly, or else but for case, spacing and underscores."""
        return self._by_name.get(name) or self._by_name.get(_loosely(name))

    def namesakes(self, name: str) -> list[str]:
        """Every column that `lookup` could mean by this name, if there are several."""
        if _loosely(name) not in self._repeated:
            return []
        alike = self._repeated[_loosely(name)]
        found = [own for own, written in alike.items() if written == name] or list(alike)
        return found if len(found) > 1 else []

    def find(self, wanted: str | int) -> str:
        """The column with this name, or this number from 1."""
        text = str(wanted).strip()
        if name := self.lookup(str(wanted)):
            return name
        if text.isdecimal() and len(text) < 10 and 1 <= int(text) <= len(self.names):
            return self.names[int(text) - 1]
        fault = f"{self.origin} has no column {quoted(wanted)}."
        if not self.has_header:
            raise InputError(
                f"{fault} It seems to have no header, so give a number from 1 to "
                f"{len(self.names)}; or pass --header if its first row does name the columns."
            )
        by_fold = {fold(name): name for name in self.names}
        near = [by_fold[name] for name in difflib.get_close_matches(fold(text), by_fold)]
        hint = f" Did you mean {' or '.join(map(quoted, near))}?" if near else ""
        flags = " If it has more, pass --separator or --encoding." if len(self.names) == 1 else ""
        raise InputError(f"{fault}{hint} Its columns are {listed(self.names, 30)}.{flags}")

    def place(self, index: Any, column: str) -> str:
        """Where a cell is and what it holds, for a message."""
        cell = quoted(as_text(self.cells[column].slice(int(index), 1))[0] or "")
        where = f"{self.origin}, {self.row_word} {self.lines[int(index)]}"
        return f"{where}, column {quoted(column)} holds {cell}"

    @cached_property
    def _by_name(self) -> dict[str, str]:
        return {_loosely(name): name for name in self.names[::-1]} | {n: n for n in self.names}

    @cached_property
    def _repeated(self) -> dict[str, dict[str, str]]:
        """For each name that is written more than once, each such column and its spelling."""
        columns: dict[str, dict[str, str]] = {}
        for own, written in zip(distinct_names(self.written), self.written, strict=True):
            columns.setdefault(_loosely(written), {})[own] = " ".join(written.split())
        return {name: alike for name, alike in columns.items() if name and len(alike) > 1}


def _loosely(name: str) -> str:
    return fold(name).replace("_", " ")


def numbered_name(position: int) -> str:
    """The name of a column that has none, by its position from 0."""
    return f"column {position + 1}"


def distinct_names(written: Iterable[str | None]) -> list[str]:
    """Names without stray spaces, and with a number where one is absent or repeated."""
    names: dict[str, None] = {}
    repeats: Counter[str] = Counter()
    for position, text in enumerate(written):
        name = stem = " ".join((text or "").split()) or numbered_name(position)
        while name in names:
            repeats[stem] += 1
            name = f"{stem} ({repeats[stem] + 1})"
        names[name] = None
    return list(names)
