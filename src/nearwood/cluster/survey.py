"""The first pass over a table: how many rows of each class each part has, and a specimen.

A part may lack a class or a category, so parts fitted alone would number them differently. The
*specimen* is a few rows that together show every class, every category and, where it matters,
each column's extremes. An estimator fitted to it, the *primer*, therefore reads any part as one
fitted to the whole table would, and has its attributes; it lacks only the right fitted record.
"""

import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from dask.delayed import Delayed
from distributed import Client
from numpy.typing import NDArray
from scipy.sparse import issparse, vstack
from sklearn.base import clone, is_classifier

from nearwood.algorithms.labels import class_weights
from nearwood.algorithms.matrices import Matrix
from nearwood.cluster.parts import Part, Parts
from nearwood.cluster.tasks import compute, merged, shared
from nearwood.errors import InputError
from nearwood.estimators.validation import check_features, check_labels, check_targets

MOST_LEVELS = 100_000  # Of one column, or classes.


class _Census(NamedTuple):
    tallies: list[dict[Any, int]]  # For each part, its rows by label; by None without classes.
    X: Any  # The specimen; None if the parts are empty.
    y: NDArray[Any] | None


@dataclass
class Survey:
    """A table, and what a fit must know about the whole before it can work on a part."""

    parts: Parts
    primer: Any
    specimen: Any
    counts: NDArray[np.int64]  # Parts by classes; one column without classes.
    class_weights: NDArray[np.float64]

    @cached_property
    def sizes(self) -> NDArray[np.int64]:
        """The number of rows in each part."""
        return self.counts.sum(axis=1)

    def rows_of(self, number: int) -> range:
        """Where a part stands in the table."""
        start = int(self.sizes[:number].sum())
        return range(start, start + int(self.sizes[number]))

    @property
    def n_rows(self) -> int:
        return int(self.sizes.sum())

    @cached_property
    def shared_primer(self) -> Delayed:
        return shared(self.primer)

    def fitted(self, estimator: Any, model: Any, **attributes: Any) -> Any:
        """Give the caller's estimator the primer's attributes, and this record."""
        estimator.__dict__ = vars(self.primer) | estimator.get_params(deep=False) | attributes
        estimator._keep(model)
        return estimator


def take_survey(
    client: Client, estimator: Any, parts: Parts, *, extremes: bool = False, **changes: Any
) -> Survey:
    """Pass over the table once. The primer is `estimator` with these `changes` of parameters."""
    primer, features = clone(estimator).set_params(**changes), parts.features or []
    if isinstance(getattr(primer, "class_weight", None), list):
        raise InputError("A cluster fits one output. Give class_weight as a dict, not a list.")
    skipped = {} if extremes else {n: parts.skippable[n] for n in features if n in parts.skippable}
    light = parts.narrowed([n for n in features if n not in skipped]) if skipped else parts
    rules = {"classifies": is_classifier(primer), "extremes": extremes}
    found = [light.on(i, _count_part, estimator=primer, **rules) for i in range(len(parts))]
    tallies, X, y = compute(client, [merged(_join, found, **rules)])[0]
    if X is None:
        raise InputError("X has 0 rows. Pass at least one.")
    if skipped:
        X = X.reindex(columns=features, fill_value=0).astype(skipped)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The number of unique classes")
        classes = check_labels(primer, y, len(y))[0] if is_classifier(primer) else np.array([None])
        counts = np.array([[tally.get(c, 0) for c in classes.tolist()] for tally in tallies])
        rule = getattr(primer, "class_weight", None)
        codes = np.arange(len(classes), dtype=np.int32)
        weights = class_weights(rule, classes, codes, counts.sum(axis=0))
        if rule is not None:  # The specimen's own balance is not the table's.
            primer.class_weight = dict(zip(classes.tolist(), weights.tolist(), strict=True))
        return Survey(parts, _fit_specimen(primer, X, y), X, counts, weights)


def _fit_specimen(primer: Any, X: Any, y: Any) -> Any:
    """NumPy's error for text names a value, but a folder's columns are not in view."""
    try:
        return primer.fit(X, y)
    except ValueError as error:
        if isinstance(error, InputError) or not isinstance(X, pd.DataFrame):
            raise
        if not (names := X.select_dtypes(exclude=["number", "bool"]).columns.tolist()):
            raise
        raise InputError(
            f"{error}. These columns are not numbers: encode them, or pass drop={names}."
        ) from None


def read_features(part: Part, primer: Any) -> Matrix:
    """A part's features as the primer's model takes them."""
    return check_features(primer, part.X, sparse=True)


def read_targets(part: Part, primer: Any) -> NDArray[Any]:
    """A part's numbers, or its labels as positions in the primer's classes."""
    if not is_classifier(primer):
        return check_targets(primer, part.y, len(part))
    labels, codes = check_labels(primer, part.y, len(part))
    places = pd.Index(primer.classes_).get_indexer(labels)
    require_unchanged(places.min() >= 0)
    return places.astype(np.int32).take(codes)


def require_unchanged(condition: object) -> None:
    """Refuse a part that is not as the survey found it."""
    if not condition:
        raise InputError(
            "The rows have changed since they were counted. Leave the files as they are, or seed "
            "or persist a Dask collection that is random, and fit again."
        )


def _count_part(part: Part, estimator: Any, classifies: bool, extremes: bool) -> _Census:
    if not len(part):
        return _Census([{}], None, None)
    y, tally = part.y, {None: len(part)}
    if classifies:
        labels, codes = check_labels(estimator, y, len(part))
        tally = dict(zip(labels.tolist(), np.bincount(codes).tolist(), strict=True))
    elif y is not None:
        y = check_targets(estimator, y, len(part))
    return _Census([tally], *_specimen(part.X, y, classifies, extremes))


def _join(found: list[_Census], classifies: bool, extremes: bool) -> _Census:
    tallies = [tally for census in found for tally in census.tallies]
    found = [census for census in found if census.X is not None]
    if not found:
        return _Census(tallies, None, None)
    first, tables = found[0], [census.X for census in found]
    if isinstance(first.X, pd.DataFrame):
        # Categories that differ between the parts would be joined as plain values.
        kinds = dict.fromkeys(first.X.select_dtypes("category").columns, "category")
        X = pd.concat(tables, ignore_index=True).astype(kinds)
    else:
        X = vstack(tables, format="csr") if issparse(first.X) else np.concatenate(tables)
    y = None if first.y is None else np.concatenate([census.y for census in found])
    return _Census(tallies, *_specimen(X, y, classifies, extremes))


def _specimen(X: Any, y: Any, classifies: bool, extremes: bool) -> tuple[Any, Any]:
    shown: list[Any] = [[0]]
    if y is not None:
        shown.append(_first_of_each(pd.Series(y, name="y")) if classifies else [y.argmax()])
    is_frame = isinstance(X, pd.DataFrame)
    if is_frame or (extremes and not issparse(X)):
        for _, column in pd.DataFrame(X, copy=False).reset_index(drop=True).items():
            if column.dtype.kind in "OU":
                shown.append(_first_of_each(column))
            elif extremes and len(present := column.dropna()):
                not_yes_or_no = (present != 0) & (present != 1)
                shown.append([present.idxmin(), present.idxmax(), not_yes_or_no.idxmax()])
    rows = np.unique(np.concatenate(shown))
    return X.iloc[rows] if is_frame else X[rows], None if y is None else y[rows]


def _first_of_each(column: pd.Series) -> NDArray[np.intp]:
    rows = np.flatnonzero(~column.duplicated())
    if len(rows) > MOST_LEVELS:
        raise InputError(
            f"{column.name!r} has over {MOST_LEVELS:,} different values, which is the limit for "
            "categories and classes. Leave out a column of identifiers with drop=[NAME]."
        )
    return rows
