"""Typed datasets made straight from arrays."""

import numpy as np

from nearwood.workflow.dataset import Dataset, Feature


def dataset(y=None, texts=None, levels=None, **columns):
    """Each keyword is a column: of numbers, or of codes if `levels` gives its number of levels."""
    names = {name: tuple(map(str, range(count))) for name, count in (levels or {}).items()}
    features = tuple(
        Feature(name, name, "category" if name in names else "number", names.get(name, ()))
        for name in columns
    )
    X = np.column_stack(list(columns.values())).astype(np.float64)
    if y is not None:
        y = np.asarray(y)
        y = y if y.dtype.kind == "f" else y.astype(np.int32)
    texts = {name: np.array(cells, object) for name, cells in (texts or {}).items()}
    return Dataset(X, features, texts, y, np.arange(len(X)) + 2)
