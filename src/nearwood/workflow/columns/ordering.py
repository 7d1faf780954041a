"""Columns that choose the folds: groups whose rows stay together, and the order in time."""

import numpy as np
from numpy.typing import NDArray

from nearwood.errors import InputError
from nearwood.workflow.columns import values
from nearwood.workflow.columns.census import Census
from nearwood.workflow.columns.column import Column
from nearwood.workflow.reading import Table
from nearwood.workflow.spellings.words import MISSING, keys_of, per_distinct


def group_codes(table: Table, name: str | int) -> NDArray[np.int64]:
    """A code from 0 for each row's group. A row without a group is one by itself."""
    keys = per_distinct(table.cells[table.find(name)], keys_of)
    codes = keys.rank("dense").to_numpy().astype(np.int64)
    alone = keys.is_in(MISSING).to_numpy()
    codes[alone] = -1 - np.arange(alone.sum())
    return np.unique(codes, return_inverse=True)[1]


def time_order(table: Table, name: str | int) -> NDArray[np.float64]:
    """A number for each row that rises with its date, time or number."""
    census = Census(table, table.find(name))
    if census.looks_like == "numbers":
        column = Column(census.name, 0, "number", gaps=census.gaps, unit=census.unit)
        times = values.read_numbers(table, column).numbers
    else:
        times = values.read_seconds(table, Column(census.name, 0, "date", gaps=census.gaps)).numbers
    if (undated := np.isnan(times)).any():
        raise InputError(
            f"{table.place(undated.argmax(), census.name)}, but --time-order needs a date or a "
            "number in every row. Mend it, or name another column."
        )
    return times
