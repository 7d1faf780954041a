"""Which cells go to which piece of a model, and what is said when they or the settings are bad."""

import math
from typing import NamedTuple, NoReturn

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.additive.rows import without_repeats
from nearwood.algorithms.bayes.settings import Settings
from nearwood.algorithms.matrices import Dense, Matrix, SparseRows, require_finite
from nearwood.errors import InputError, ParameterError

OVERFLOW = "X holds values so large that their sums overflow. Check the columns' units."


class Inputs(NamedTuple):
    numbers: Dense | None
    codes: Dense | None
    words: Matrix | None


def split(
    X: Matrix, words: Matrix | None, settings: Settings, is_category: NDArray[np.bool_] | None
) -> Inputs:
    """The matrix for each piece that a model of this kind has."""
    kind = settings.kind
    if words is not None and (kind != "mixed" or len(words) != len(X)):
        raise InputError("`words` goes with a mixed model, and must have one row for each of X.")
    if X.shape[1] == 0 and (words is None or words.shape[1] == 0):
        raise InputError("X has no columns. Pass at least one.")
    if kind in ("multinomial", "complement", "bernoulli"):
        return Inputs(None, None, X if settings.threshold is None else without_repeats(X))
    if isinstance(X, SparseRows):
        raise InputError(f"A {kind} naive Bayes model needs a dense X. Use toarray().")
    if is_category is None:
        return Inputs(X, None, None) if kind == "gaussian" else Inputs(None, X, None)
    has_words = words is not None and words.shape[1] > 0
    return Inputs(_pick(X, ~is_category), _pick(X, is_category), words if has_words else None)


def _pick(X: Dense, wanted: NDArray[np.bool_]) -> Dense | None:
    return None if not wanted.any() else X if wanted.all() else X.compress(wanted, axis=1)


def refuse(
    X: Matrix,
    words: Matrix | None,
    settings: Settings,
    is_category: NDArray[np.bool_] | None,
    fitting: bool = False,
) -> NoReturn:
    """Name the reason why a pass over these rows failed."""
    require_finite(X, allow_missing=settings.kind == "mixed")
    if words is not None:
        require_finite(words)
    _, codes, counts = split(X, words, settings, is_category)
    for matrix, advice in (
        (codes, "Number each column's categories from 0."),
        (counts if fitting else None, "Counts cannot be negative; GaussianNB takes any numbers."),
    ):
        cells = matrix.values if isinstance(matrix, SparseRows) else matrix
        if cells is not None and (cells < 0).any():
            name = f"{settings.kind.capitalize()}NB"
            raise InputError(f"Negative values in data passed to {name} (input X). {advice}")
    raise InputError(OVERFLOW)


def require_settings(settings: Settings, n_classes: int, n_words: int) -> None:
    """Refuse smoothing and priors that are out of range or of the wrong length."""
    alpha, priors = settings.alpha, settings.priors
    if isinstance(alpha, np.ndarray):
        if alpha.shape != (n_words,) or settings.kind in ("mixed", "categorical"):
            raise ParameterError(
                "When alpha is an array, it should contains `n_features` numbers, one for each "
                f"column of counts: {n_words}, not the shape {alpha.shape}."
            )
        if not np.all((alpha >= 0) & (alpha < np.inf)):
            raise ParameterError("All values in alpha must be greater than 0. Zero is allowed too.")
    elif not 0 <= alpha < math.inf:
        raise ParameterError(f"alpha must be a finite number of 0 or more, not {alpha}.")
    if not (0 <= settings.var_smoothing < math.inf and 0 <= (settings.binarize or 0) < math.inf):
        raise ParameterError("var_smoothing and binarize must be finite numbers of 0 or more.")
    if priors is not None:
        if priors.shape != (n_classes,):
            raise ParameterError(
                f"Number of priors must match number of classes. Give {n_classes} of them."
            )
        if not (np.all(priors >= 0) and 0 < priors.sum() < np.inf):
            raise ParameterError(f"Priors must be non-negative, finite and not all 0: {priors}.")
