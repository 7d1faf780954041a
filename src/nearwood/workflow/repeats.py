"""Finding rows that are copies of others.

A model that memorises scores well on a held-out row whose copy it was trained on, and no better
on new rows. But where the columns take few values, new rows will repeat old ones too, and holding
the repeats out together would be unfair to every model. Such natural repeats give themselves
away: chance alone would make about as many, or they disagree about the target.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearwood.workflow.dataset import Dataset

_MOST_DISAGREEING = 0.15  # Of the sets of like rows, if those are copies.
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def find_copies(data: Dataset) -> NDArray[np.intp] | None:
    """For each row, the first row that it copies, or itself. None if no row is a copy."""
    assert data.y is not None
    columns = [*data.X.T, *(_number_texts(texts) for texts in data.texts.values())]
    _, first_rows, set_of, sizes = np.unique(_hash_rows(columns), True, True, True)
    n_repeats, originals = len(data) - len(sizes), first_rows[set_of]
    if n_repeats == 0:
        return None
    n_disagreeing = np.count_nonzero(np.bincount(set_of, data.y != data.y[originals]))
    if n_disagreeing > _MOST_DISAGREEING * np.count_nonzero(sizes > 1):
        return None
    # Shuffling a text would keep its repeats, but texts seldom agree by chance.
    random = np.random.default_rng(0)
    if not data.texts:
        by_chance = np.sort(_hash_rows([random.permutation(column) for column in columns]))
        if 2 * np.count_nonzero(by_chance[1:] == by_chance[:-1]) >= n_repeats:
            return None
    return originals


def _number_texts(texts: NDArray[np.object_]) -> NDArray[np.float64]:
    numbers: dict[str, int] = {}
    return np.array([numbers.setdefault(text, len(numbers)) for text in texts], np.float64)


def _hash_rows(columns: list[NDArray[Any]]) -> NDArray[np.uint64]:
    hashes = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        # One bit pattern for both zeros, and one for all NaNs.
        values = np.where(np.isnan(column), np.inf, column + np.float64(0))
        hashes ^= values.view(np.uint64)
        hashes ^= hashes >> np.uint64(32)
        hashes *= _MULTIPLIER
        hashes ^= hashes >> np.uint64(29)
    return hashes
