"""What a model says about some rows."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Answers(NamedTuple):
    """One answer a row.

    Attributes
    ----------
    predictions : class codes, or numbers.
    probabilities : (n_rows, n_classes), for classes.
    interval : (n_rows, 2), the low and the high end, for numbers from a saved model.
    """

    predictions: NDArray[Any]
    probabilities: NDArray[np.float64] | None = None
    interval: NDArray[np.float64] | None = None

    @classmethod
    def likeliest(cls, probabilities: NDArray[np.float64]) -> "Answers":
        """Answer with each row's likeliest class."""
        return cls(probabilities.argmax(axis=1).astype(np.int32), probabilities)

    @classmethod
    def trivial(cls, prior: NDArray[np.float64], n_rows: int) -> "Answers":
        """Answer every row alike, from `prior_of` some targets."""
        if len(prior) == 1:
            return cls(np.full(n_rows, prior[0]))
        return cls.likeliest(np.tile(prior, (n_rows, 1)))


def prior_of(y: NDArray[Any], n_classes: int) -> NDArray[np.float64]:
    """Each class's share of the rows or, with no classes, the mean alone."""
    return np.bincount(y, minlength=n_classes) / len(y) if n_classes else np.array([y.mean()])
