"""Naive Bayes for a table whose columns are of different kinds."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import Tags

from nearwood.algorithms import bayes
from nearwood.algorithms.bayes.levels import levels_in
from nearwood.algorithms.matrices import Matrix, require_finite
from nearwood.algorithms.records import require_shape
from nearwood.errors import InputError, ParameterError
from nearwood.estimators.bayes.base import BaseNB, checked_priors
from nearwood.estimators.parameters import ARRAY, DICT, NONE, is_whole, real
from nearwood.estimators.validation import check_features
from nearwood.frames import FrameLayout, find_layout, is_frame

_KINDS = ("number", "category", "yes/no", "count")


class MixedNB(BaseNB):
    """Naive Bayes for numbers, categories, yes/no columns and counts together.

    Missing cells are skipped, and so are categories that the fit never met. A data frame's text
    and category columns are categories, and a column of only 0 and 1 or booleans is yes/no.

    Parameters
    ----------
    kinds : dict, default=None
        Maps a column's name or position to "number", "category" (whole numbers from 0), "yes/no"
        or "count". The counts form one multinomial, as words do, so there must be two or more.
    alpha : float, default=1.0
        Added to every count, as in `MultinomialNB` and `CategoricalNB`.
    var_smoothing : float, default=1e-9
        As in `GaussianNB`.
    priors : array of shape (n_classes,), default=None
        The probability of each class. None takes the classes' shares of the rows.
    n_jobs : int, default=None
        Threads to use. None is every core.

    Attributes
    ----------
    classes_, class_count_, class_prior_ : ndarray of shape (n_classes,)
    kinds_ : ndarray of shape (n_features,)
        The kind of each column.

    Examples
    --------
    >>> import pandas as pd
    >>> days = pd.DataFrame({"sky": ["sun", "sun", "rain", None], "wind": [3.0, 5.0, 20.0, 26.0]})
    >>> model = MixedNB().fit(days, ["play", "play", "stay", "stay"])
    >>> model.kinds_.tolist()
    ['category', 'number']
    >>> model.predict(pd.DataFrame({"sky": ["rain"], "wind": [float("nan")]}))
    array(['stay'], dtype='<U4')
    """

    _rules: ClassVar = BaseNB._rules | {
        "kinds": NONE | DICT,
        "alpha": real(0),
        "var_smoothing": real(0),
        "priors": NONE | ARRAY,
    }

    kinds_: NDArray[np.str_]

    def __init__(
        self,
        *,
        kinds: dict[Any, str] | None = None,
        alpha: float = 1.0,
        var_smoothing: float = 1e-9,
        priors: ArrayLike | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.kinds = kinds
        self.alpha = alpha
        self.var_smoothing = var_smoothing
        self.priors = priors
        self.n_jobs = n_jobs

    @property
    def class_prior_(self) -> NDArray[np.float64]:
        return self._fitted.priors

    def _settings(self, n_classes: int) -> bayes.Settings:
        priors = checked_priors(self.priors)
        return bayes.Settings("mixed", float(self.alpha), float(self.var_smoothing), priors)

    def _check_loaded(self) -> None:
        super()._check_loaded()
        require_shape("the kinds of columns", self.kinds_, self.n_features_in_)

    def _read(self, X: Any, fitting: bool = False) -> tuple[Matrix, dict[str, Any]]:
        table: Any = check_features(self, X, categories=True)
        is_yes_no = self.kinds_ == "yes/no"
        cells = table[:, is_yes_no]
        if (is_new := (cells != 0) & (cells != 1) & np.isfinite(cells)).any():
            table = table.copy()
            table[:, is_yes_no] = np.where(is_new, np.nan, cells)
        return _part_with_counts(table, self.kinds_ == "count")

    def _read_training_rows(self, X: Any, first: bool) -> tuple[Matrix, dict[str, Any]]:
        if not first and "_layout" in vars(self) and is_frame(X):
            self._layout: FrameLayout = _with_new_levels(self._layout, X)
        table: Any = check_features(self, X, fitting=first, categories=True)
        require_finite(table, allow_missing=True)
        is_binary = _holds_only_0_and_1(table)
        layout = vars(self).get("_layout")
        n_levels = layout.n_levels.astype(float) if layout else np.zeros(table.shape[1])
        kinds = self._choose_kinds(n_levels > 0, is_binary) if first else self.kinds_
        if len(wrong := np.flatnonzero((kinds == "yes/no") & ~is_binary)):
            raise InputError(
                f"Column {wrong[0]} (counting from 0) is yes/no, but holds more than 0 and 1. "
                f"Give its kind, as in kinds={{{wrong[0]}: 'number'}}, and start again."
            )
        n_levels[kinds == "yes/no"] = 2
        if (is_coded := (kinds == "category") & (n_levels == 0)).any():
            codes = table.compress(is_coded, axis=1)
            if np.any(codes % 1 > 0):
                raise InputError("A 'category' column holds fractions. Number its values from 0.")
            n_levels[is_coded] = levels_in(codes, 1)
        self.kinds_ = kinds
        table, extras = _part_with_counts(table, kinds == "count")
        return table, extras | {"n_levels": n_levels[kinds != "count"]}

    def _choose_kinds(
        self, has_levels: NDArray[np.bool_], is_binary: NDArray[np.bool_]
    ) -> NDArray[np.str_]:
        kinds = np.where(has_levels, "category", np.where(is_binary, "yes/no", "number"))
        place_of = {name: j for j, name in enumerate(getattr(self, "feature_names_in_", ()))}
        for column, kind in (self.kinds or {}).items():
            j = column if is_whole(column) else place_of.get(column, -1)
            if not 0 <= j < len(kinds):
                raise ParameterError(f"kinds names {column!r}, which is no column of X.")
            if kind not in (allowed := ("category",) if has_levels[j] else _KINDS):
                raise ParameterError(f"The kind of {column!r} must be in {allowed}, not {kind!r}.")
            kinds[j] = kind
        if np.count_nonzero(kinds == "count") == 1:
            raise ParameterError(
                "Counts are weighed against each other, so a single 'count' column would say "
                "nothing. Make it a 'number'."
            )
        return kinds

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _holds_only_0_and_1(table: NDArray[Any]) -> NDArray[np.bool_]:
    def test(cells: NDArray[Any]) -> NDArray[np.bool_]:
        return ((cells == 0) | (cells == 1) | np.isnan(cells)).all(axis=0)

    found = test(table[:64])  # The first rows rule out most columns.
    found[found] = test(table[:, found])
    return found


def _part_with_counts(table: Any, is_count: NDArray[np.bool_]) -> tuple[Matrix, dict[str, Any]]:
    """The other columns, and the counts as `words`, where to skip a cell is to count nothing."""
    if not is_count.any():
        return table, {}
    counts = table.compress(is_count, axis=1)
    counts[np.isnan(counts)] = 0
    return table.compress(~is_count, axis=1), {"words": counts}


def _with_new_levels(layout: FrameLayout, frame: Any) -> FrameLayout:
    """A later batch's new categories go after the known ones, whose codes must not change."""
    found = find_layout(frame)
    if found is None or len(found.levels) != len(layout.levels):
        return layout
    levels = []
    for old, new in zip(layout.levels, found.levels, strict=True):
        added = () if new is None or new == ("",) else new  # An empty column has the one level "".
        levels.append(old and tuple(dict.fromkeys(old + added)))
    return FrameLayout(tuple(levels))
