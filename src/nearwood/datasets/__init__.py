"""The one table that ships with nearwood: 150 iris flowers, 50 of each of three species.

Edgar Anderson measured them, in centimetres, and R. A. Fisher published them in "The use of
multiple measurements in taxonomic problems" (1936). The rows are sorted by species, so shuffle
them before splitting.
"""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

__all__ = ["IRIS_CREDIT", "IRIS_FEATURES", "IRIS_PATH", "IRIS_TARGET", "load_iris"]

IRIS_PATH = Path(__file__).with_name("iris.csv")
IRIS_FEATURES = ("sepal_length", "sepal_width", "petal_length", "petal_width")
IRIS_TARGET = "species"
IRIS_CREDIT = "Iris, measured by Edgar Anderson and published by R. A. Fisher (1936)"


def load_iris(*features: str) -> tuple[NDArray[np.float64], NDArray[np.str_]]:
    """Return the measurements `X`, of all four features or of those named, and the species `y`.

    >>> X, y = load_iris("sepal_length", "petal_length")
    >>> X.shape, X[0].tolist(), str(y[0])
    ((150, 2), [5.1, 1.4], 'Setosa')
    """
    for name in features:
        if name not in IRIS_FEATURES:
            raise ValueError(f"Iris has no feature {name!r}. Choose from {IRIS_FEATURES}.")
    columns = [IRIS_FEATURES.index(name) for name in features or IRIS_FEATURES]
    cells = np.loadtxt(IRIS_PATH, dtype=str, delimiter=",", skiprows=1, encoding="utf-8")
    return np.ascontiguousarray(cells[:, columns], dtype=np.float64), cells[:, -1].copy()
