"""The rows of a picture, in the user's names, from an array, a data frame or a file."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearwood.errors import InputError
from nearwood.frames import find_layout, is_frame
from nearwood.workflow.dataset import NEW_CLASS, Dataset, Feature
from nearwood.workflow.explain.identity import as_numbers, name_features
from nearwood.workflow.guesses import listed, quoted

_MOST_NUMBERED_CLASSES = 30


@dataclass(frozen=True, eq=False)
class Sample:
    """Typed rows that all have a target: a class code if there are `classes`, else a number."""

    data: Dataset
    classes: tuple[str, ...]
    target: str
    frame: Any = None  #: The data frame that an estimator's rows came in.
    schema: Any = None  #: The description of the file that they came in.

    @property
    def y(self) -> NDArray[Any]:
        assert self.data.y is not None
        return self.data.y

    def find(self, column: str | int) -> int:
        """A column's position, given that or its name."""
        features = self.data.features
        if isinstance(column, int | np.integer) and 0 <= column < len(features):
            return int(column)
        exact = [j for j, feature in enumerate(features) if column == feature.name]
        wanted = str(column).strip().casefold()
        near = [j for j, f in enumerate(features) if wanted in map(str.casefold, f[:2])]
        if exact or near:
            return (exact or near)[0]
        raise InputError(
            f"There is no column {quoted(column)} of numbers or categories in use here. Choose "
            f"from {listed([feature.name for feature in features], 30)}."
        )

    def with_rows(self, X: NDArray[Any]) -> "Sample":
        """Made-up rows with the same columns, and with empty texts."""
        texts = {name: np.full(len(X), "", object) for name in self.data.texts}
        return replace(self, data=Dataset(X, self.data.features, texts, None, np.arange(len(X))))

    def at_most(self, n_rows: int) -> "Sample":
        """A random part of the rows, the same each time."""
        if len(self.data) <= n_rows:
            return self
        rows = np.random.default_rng(0).choice(len(self.data), n_rows, replace=False)
        return replace(self, data=self.data[np.sort(rows)])


def read_sample(
    X: Any, y: Any, names: Sequence[str] | None = None, labels: NDArray[Any] | None = None
) -> Sample:
    """Rows with one y each; or a file or a frame, with y the name of its target.

    `labels` are a classifier's own, which keep their order; empty ones mean a regressor.
    """
    if isinstance(X, Sample):
        return X
    if is_path(X) or (is_frame(X) and isinstance(y, str)):
        from nearwood.workflow.columns import describe
        from nearwood.workflow.reading import read_table

        table = read_table(X)
        return typed_sample(describe(table, y), table)
    values, features = _read_columns(X, names)
    codes, classes = read_target(y, len(values), labels)
    data = Dataset(values, features, {}, codes, np.arange(1, len(values) + 1))
    return Sample(data, classes, target_name(y), X if is_frame(X) else None)


def typed_sample(schema: Any, source: Any, options: Any = None) -> Sample:
    """The rows of a file or a frame that have a target, read by a known description."""
    data = schema.read(source, options).labelled()
    classes, target = schema.classes, schema.target.name
    if data.y is None or not len(data):
        raise InputError(
            f"This picture needs the true {quoted(target)}, and no row has it. Give a table with "
            "that column filled in, such as the one that the model was trained on."
        )
    if classes and (is_new := data.y == NEW_CLASS).any():
        data = replace(data, y=np.where(is_new, len(classes), data.y))
        classes = (*classes, "(a new label)")
    return Sample(data, classes, target, schema=schema)


def read_target(
    y: Any, n_rows: int, labels: NDArray[Any] | None
) -> tuple[NDArray[Any], tuple[str, ...]]:
    """Class codes and the classes' names; or numbers and no names."""
    values = np.asarray(y)
    if values.shape not in ((n_rows,), (n_rows, 1)) or not n_rows:
        raise InputError(f"Give y one label or number for each of the {n_rows:,} rows of X.")
    try:
        distinct, places = np.unique(values.reshape(-1), return_inverse=True)
    except TypeError:
        distinct = np.array([np.nan])
    if distinct.dtype.kind == "f" and not np.isfinite(distinct).all():
        raise InputError("y has gaps, infinities or labels of mixed types. Leave those rows out.")
    if _are_quantities(distinct) if labels is None else len(labels) == 0:
        return as_numbers(values), ()
    every = [*([] if labels is None else labels.tolist()), *distinct.tolist()]
    code_of = {label: code for code, label in enumerate(dict.fromkeys(every))}
    codes = np.array([code_of[label] for label in distinct.tolist()], np.int32)
    return codes[places], tuple(map(str, code_of))


def target_name(y: Any) -> str:
    """The name of a pandas or polars column; else nothing."""
    return str(getattr(y, "name", None) or "")


def is_path(source: object) -> bool:
    """Whether it names a file or a folder."""
    return isinstance(source, str | os.PathLike)


def _read_columns(X: Any, names: Sequence[str] | None) -> tuple[NDArray[Any], tuple[Feature, ...]]:
    layout = find_layout(X) if is_frame(X) else None
    try:
        cells = layout.encode(X) if layout else X.to_numpy() if is_frame(X) else X
        values = np.asarray(cells, np.float64, order="C")
    except (TypeError, ValueError):
        values = np.empty(0)
    if values.ndim != 2 or not values.size or np.isinf(values).any():
        raise InputError(
            "X must be a data frame, or a dense array with a row of finite numbers for each point."
        )
    if names is None and is_frame(X):
        names = list(X.columns)
    return values, name_features(names, values.shape[1], layout)


def _are_quantities(distinct: NDArray[Any]) -> bool:
    if distinct.dtype.kind not in "fiu":
        return False
    return len(distinct) > _MOST_NUMBERED_CLASSES or bool(np.any(distinct % 1))
